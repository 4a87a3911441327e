"""The two ways to make a simulated GPU Triton's own: until further notice, or for one call in one thread."""

import functools
import gc
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import triton
from triton.compiler.compiler import CompiledKernel, max_shared_mem
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from .._launch import Level, Statistics, checked_rules
from .._session import Session, Settings
from ._autotune import take_over_autotuners
from ._driver import CallDriver, Driver, in_this_thread, thread
from ._kernel import LoadedKernel
from ._release import warn_if_newer
from ._stages import disable, enable, restorer
from ._view import View

_undo = ExitStack()


def install(session: Session) -> None:
    """Run every later launch of this process on the session's device, with the code generator that it asks for."""
    uninstall()
    warn_if_newer()
    take_over_autotuners()
    drivers = triton.runtime.driver
    _forget_device_zero()
    _undo.callback(restorer())
    _undo.callback(vars(drivers).update, dict(vars(drivers)))
    _undo.callback(setattr, Driver, "installed", None)
    _undo.callback(_forget_device_zero)
    Driver.installed = drivers._default = drivers._active = Driver(session)
    if session.settings.generator == "planish":
        enable(fallback=session.settings.fallback, optimizer=session.settings.optimizer)
    else:
        disable()


def uninstall() -> None:
    """Bring back the driver and the code generator from before `install`."""
    _undo.close()


def _forget_device_zero() -> None:
    """Triton believes that a device never changes, and keeps no list of the objects that remember it."""
    max_shared_mem.cache_clear()
    for each in [each for each in gc.get_objects() if issubclass(type(each), (JITFunction, Autotuner, CompiledKernel))]:
        if isinstance(each, JITFunction):
            getattr(each, "device_caches", {}).pop(0, None)
        elif isinstance(each, Autotuner):
            # A subclass may keep its choices elsewhere, such as in a file.
            if type(getattr(each, "cache", None)) is dict:
                each.cache.clear()
        elif isinstance(getattr(each, "module", None), LoadedKernel):
            each.module = each.function = each._run = None


class _Drivers:
    """Triton's one driver while any thread simulates. Each such thread sees its simulator, and the others their GPU."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users, self._previous = 0, None

    def __getattr__(self, name: str) -> Any:
        return getattr(thread.driver or self._previous or triton.runtime.driver.default, name)

    @contextmanager
    def using(self, driver: Driver) -> Iterator[None]:
        drivers = triton.runtime.driver
        with self._lock:
            if not self._users:
                # Asking for the active driver would look for a real GPU.
                self._previous = drivers._active
                drivers.set_active(self)
            self._users += 1
        try:
            with in_this_thread(driver=driver):
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    drivers.set_active(self._previous)


_drivers = _Drivers()


@functools.lru_cache(32)
def _call_driver(owner: int, cpu: str, strict: bool, timed: bool, step_limit: int | None) -> CallDriver:
    """Kept for each thread, so that a kernel is decoded once and not at each call."""
    driver = CallDriver(Session(Settings(cpu, autotune="all", strict=strict, step_limit=step_limit)))
    driver.timed = timed
    return driver


def simulate(
    launch: Callable[..., Any],
    cpu: str,
    *,
    strict: bool = False,
    timed: bool = False,
    step_limit: int | None = None,
    rules: Mapping[str, Level] | None = None,
) -> Callable[..., Statistics]:
    """Make `kernel[grid]` take numpy arrays and torch tensors on the CPU, and run its GPU code in the simulator.

        simulate(add[(4,)], "gfx942")(x, y, out, x.size, BLOCK=256)

    The code is planish's after `enable()`, and otherwise Triton's own. An autotuner compares modelled cycles.
    The keywords are those of `planish.run`.
    """
    warn_if_newer()
    take_over_autotuners()
    levels = checked_rules(rules)

    def call(*args: Any, **keywords: Any) -> Statistics:
        driver = _call_driver(threading.get_ident(), cpu, strict, timed, step_limit)
        driver.statistics, driver.session.device.rules = Statistics(0, 0, None), levels
        with _drivers.using(driver):
            launch(*map(_wrapped, args), **{name: _wrapped(value) for name, value in keywords.items()})
        return driver.statistics

    return call


def _wrapped(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_wrapped, value))
    if isinstance(value, np.generic):
        return value.item()
    return View(value) if isinstance(value, np.ndarray) else value
