import os
import signal
import tempfile

import pytest

# Set before either front end is imported, so that no test reads or leaves a cache of the user's.
_cache = tempfile.TemporaryDirectory()
os.environ.update(TRITON_CACHE_DIR=_cache.name, XDG_CACHE_HOME=_cache.name)
# Triton 3.9 warns unless this is set.
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and so would the processes that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def triton_plug_in():
    from planish.triton import disable, enable

    enable()
    yield
    disable()


@pytest.fixture
def triton_session():
    """Call it with a processor and settings, and a simulated GPU is Triton's until the test ends."""
    from planish._session import Session, Settings
    from planish.triton import install, uninstall

    def start(cpu="gfx942", **settings):
        session = Session(Settings(cpu, **settings))
        install(session)
        return session

    yield start
    uninstall()
