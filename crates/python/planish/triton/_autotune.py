"""Triton's autotuner on a simulated GPU. On a real one it stays as it is."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from triton.runtime.autotuner import Autotuner

from ._driver import current, in_this_thread, modelled_time


class _Settled(dict[str, Any]):
    """An autotuner's `nargs`, which last for one call, once that call has found a configuration that fits."""


def _fits(call: Callable[[], Any], quantiles: Sequence[float]) -> list[float]:
    """Triton compiles and loads the kernel, and raises if it is too large."""
    with in_this_thread(dry=True):
        call()
    return [1.0] * len(quantiles)


@functools.cache
def take_over_autotuners() -> None:
    bench, check_disk_cache = Autotuner._bench, Autotuner.check_disk_cache

    @functools.wraps(bench)
    def simulated_bench(tuner: Any, *args: Any, **keywords: Any) -> Any:
        if (driver := current()) is None:
            return bench(tuner, *args, **keywords)
        if isinstance(tuner.nargs, _Settled):
            return [math.inf] * 3
        first = driver.session.settings.autotune == "first"
        own = vars(tuner).pop("do_bench", None)
        tuner.do_bench = _fits if first else modelled_time
        try:
            times = bench(tuner, *args, **keywords)
        finally:
            del tuner.do_bench
            if own:
                tuner.do_bench = own
        if first and math.isfinite(times[0]):
            tuner.nargs = _Settled(tuner.nargs)
        return times

    @functools.wraps(check_disk_cache)
    def past_the_disk(tuner: Any, key: Any, configs: Any, benchmark: Callable[[], None]) -> Any:
        """A real GPU of the same name would take our choice for its own."""
        if current() is None:
            return check_disk_cache(tuner, key, configs, benchmark)
        benchmark()
        return False

    Autotuner._bench, Autotuner.check_disk_cache = simulated_bench, past_the_disk
