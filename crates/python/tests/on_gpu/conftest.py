"""These are tests as a user with a GPU writes them. `test_use.py` runs them under `pytest --planish`."""

import pytest


@pytest.fixture
def launched():
    """Gives the names of the kernels that the test has launched on the simulator so far."""
    from planish._session import session

    before = {key: record.launches for key, record in session().kernels.items()}
    return lambda: [record.name for key, record in session().kernels.items() if record.launches > before.get(key, 0)]


def pytest_ignore_collect(config):
    return None if config.getoption("planish") else True
