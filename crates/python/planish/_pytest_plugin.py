"""`pytest --planish=CPU`. Every run of pytest loads this, so until it is asked it imports nothing of weight."""

import os
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from . import _options
from ._errors import Error

if TYPE_CHECKING:
    from ._session import Session

__tracebackhide__ = True
_PREFIX = "planish-"
_BAD_MARK = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("planish", "a simulated GPU")
    group.addoption(
        "--planish", metavar="CPU", help="simulate this GPU, such as gfx942, for torch, Triton and tinygrad"
    )
    for name, option in _options.OPTIONS.items():
        group.addoption(f"--{_PREFIX}{name}", default=None, **option)
    parser.addini("planish_rules", "the simulator's rules, as NAME=error, NAME=warn or NAME=off", type="linelist")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest file may ask which GPU there is."""
    _start(early_config, early_config.known_args_namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "planish_rules(*settings): set the simulator's rules, as in 'global-race=off'")
    # A worker of xdist has its options only now.
    _start(config, config.option)


def _start(config: pytest.Config, arguments: Any) -> None:
    options = _options.given(arguments, _PREFIX)
    if arguments.planish is None:
        if needless := [name for name in options if name != "kernels"]:
            raise pytest.UsageError(f"--{_PREFIX}{needless[0]} needs --planish=CPU")
        return
    from ._use import use

    try:
        use(arguments.planish, **_options.keywords(options, config.getini("planish_rules")))
    except Error as error:
        raise pytest.UsageError(f"planish: {error}") from None


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """A conftest file may have called `planish.use` itself."""
    if (module := sys.modules.get("planish._use")) and (simulation := module.current()):
        session.config.pluginmanager.register(_Reporter(simulation, session.config), "planish-reporter")


class _Reporter:
    def __init__(self, session: "Session", config: pytest.Config) -> None:
        from ._progress import Progress

        self.session, self.config = session, config
        # pytest is not capturing now, and will be during a launch.
        if os.isatty(2) and not hasattr(config, "workerinput"):
            terminal = os.fdopen(os.dup(2), "w")
            config.add_cleanup(terminal.close)
            session.progress = Progress(terminal)

    def pytest_report_header(self) -> str:
        settings = self.session.settings
        code = "planish's code" if settings.generator == "planish" else "Triton's own code"
        return f"planish: simulating {settings.cpu}, with {code}" + ", compared with Triton's own" * settings.compare

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        marks = reversed(list(item.iter_markers("planish_rules")))
        try:
            self._set_rules(_options.rules(setting for mark in marks for setting in _settings(mark)))
        except Error as error:
            self._set_rules({})
            item.stash[_BAD_MARK] = str(error)
        return (yield from self._watch())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if _BAD_MARK in item.stash:
            pytest.fail(f"planish_rules: {item.stash[_BAD_MARK]}", pytrace=False)
        return (yield from self._watch())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, Any]:
        try:
            return (yield from self._watch())
        finally:
            self._set_rules({})

    def _set_rules(self, rules: dict[str, Any]) -> None:
        from ._launch import checked_rules

        self.session.device.rules = checked_rules({**self.session.rules, **rules})

    def _watch(self) -> Generator[None, Any, Any]:
        """A test that catches any exception must not hide a difference."""
        from ._report import trim

        known = len(self.session.differences)
        try:
            result = yield
        except KeyboardInterrupt as interrupt:
            trim(interrupt)
            raise
        if differences := self.session.differences[known:]:
            pytest.fail("\n".join(map(str, differences)), pytrace=False)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        from ._report import trim

        if call.excinfo and not self.config.option.fulltrace:
            trim(call.excinfo.value)
            call.excinfo = pytest.ExceptionInfo.from_exception(call.excinfo.value)

    def pytest_sessionfinish(self) -> None:
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["planish"] = self.session.export()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if exported := getattr(node, "workeroutput", {}).pop("planish", None):
            self.session.merge(exported)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from ._report import summary

        if not self.config.option.collectonly:
            terminalreporter.section(f"planish: {self.session.settings.cpu}")
            for line in summary(self.session, self.config.option.planish_kernels):
                terminalreporter.write_line(line)


def _settings(mark: pytest.Mark) -> tuple[str, ...]:
    if mark.kwargs:
        raise Error("it takes no keywords, but settings such as 'global-race=off'")
    return tuple(mark.args)
