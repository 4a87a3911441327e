"""Triton's driver for a simulated GPU."""

import functools
import importlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from triton.backends.amd.driver import HIPDriver
from triton.backends.compiler import GPUTarget
from triton.runtime import _allocation

from .._errors import LaunchError
from .._launch import Argument, Pointer, Statistics
from .._session import Session
from ._arguments import Policy, arguments, pointer
from ._kernel import LoadedKernel


class _Thread(threading.local):
    #: Inside `simulate`, its driver.
    driver: "Driver | None" = None
    #: Launches stop short of running.
    dry = False
    #: While launches are timed, the cycles of each.
    cycles: list[int] | None = None


thread = _Thread()


@contextmanager
def in_this_thread(**values: Any) -> Iterator[None]:
    before = {name: getattr(thread, name) for name in values}
    vars(thread).update(values)
    try:
        yield
    finally:
        vars(thread).update(before)


def current() -> "Driver | None":
    return thread.driver or Driver.installed


class UnreachableTensor(LaunchError, ValueError):
    """Triton's own launcher raises ValueError."""


class Driver(HIPDriver):
    """It stands where the driver of a real GPU would, as device 0, and is its own `utils`."""

    installed: "Driver | None" = None
    #: As Triton's own launcher does.
    truncates = True

    def __init__(self, session: Session) -> None:
        self.session, self.utils, self.launcher_cls = session, self, Launcher
        #: Of the last launch.
        self.statistics = Statistics(0, 0, None)
        self.timed = False

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_device(self) -> Any:
        return 0

    def set_current_device(self, device: Any) -> None:
        if device != self.get_current_device():
            raise LaunchError(f"there is one simulated GPU, and no device {device}")

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.session.processor.name, self.session.processor.wave_size)

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return self.session.processor.capability

    def get_device_properties(self, device: Any = None) -> dict[str, Any]:
        processor = self.session.processor
        return {
            "arch": processor.name,
            "warpSize": processor.wave_size,
            "max_shared_mem": processor.lds_bytes,
            "max_num_regs": processor.registers,
            "multiprocessor_count": processor.compute_units,
            "max_threads_per_sm": processor.max_threads_per_unit,
            "sm_clock_rate": processor.clock_khz,
            "mem_clock_rate": processor.memory_clock_khz,
            "mem_bus_width": processor.memory_bus_bits,
            "cooperativeLaunch": 1,
        }

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device(self.session.torch_device)

    def get_device_interface(self) -> Any:
        return _DeviceInterface()

    def get_benchmarker(self) -> Callable[..., Any]:
        return modelled_time

    def get_empty_cache_for_benchmark(self) -> None:
        """The simulator models no cache."""

    def clear_cache(self, cache: None) -> None:
        pass

    def load(self, name: str, code: bytes) -> LoadedKernel:
        return LoadedKernel(self.session, name, code)

    def load_binary(self, name: str, code: bytes, shared: int, device: Any) -> tuple[Any, LoadedKernel, int, int, int]:
        """The module, the function, and three figures as the HIP runtime gives them."""
        loaded = self.load(name, code)
        kernel = loaded.kernel
        threads = min(kernel.max_group_size, self.session.processor.max_group_size)
        return loaded, loaded, kernel.vgprs, kernel.scratch_bytes // 4, threads

    def unload_module(self, module: Any) -> None:
        """It goes with its last reference."""

    def admit(self, name: str, tensor: Any) -> None:
        """A tensor that was left on the CPU is a mistake on a real GPU, so it is one here."""
        device = str(tensor.device)
        if device != self.session.torch_device and not (device == "cpu" and tensor.is_pinned()):
            raise UnreachableTensor(f"{name} is on {device}, and the kernel runs on {self.session.torch_device}")

    def scratch(self, kind: str, size: int, alignment: int) -> Any:
        if kind == "global":
            return _allocation._allocator.get()(size, alignment, 0)
        allocator = _allocation._profile_allocator.get()
        if isinstance(allocator, _allocation.NullAllocator):
            return _zeros(size, alignment)
        return allocator(size, alignment, 0)


class CallDriver(Driver):
    """For `simulate`. It is gone when the call returns, so it leaves nothing for another driver to trip on."""

    truncates = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._load = functools.lru_cache(64)(super().load)

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels by device, so each processor is one."""
        return f"planish:{self.session.processor.name}"

    def load(self, name: str, code: bytes) -> LoadedKernel:
        return self._load(name, code)

    def load_binary(self, name: str, code: bytes, shared: int, device: Any) -> tuple[Any, LoadedKernel, int, int, int]:
        """With no module, Triton asks again at each launch, and never tries to unload one."""
        return None, *super().load_binary(name, code, shared, device)[1:]

    def admit(self, name: str, tensor: Any) -> None:
        if str(tensor.device) != "cpu":
            Driver.admit(Driver.installed or self, name, tensor)

    def scratch(self, kind: str, size: int, alignment: int) -> Any:
        """The program's allocators, if it has any, are for its real GPU."""
        return _zeros(size, alignment)


def _zeros(size: int, alignment: int) -> np.ndarray[Any, Any]:
    memory = np.zeros(size + alignment, np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self.source, self.metadata = source, metadata
        # A kernel that came as IR numbers its parameters.
        self.names = [name if isinstance(name, str) else f"args[{name}]" for name in source.signature]
        self.scratch = [
            (kind, getattr(metadata, f"{kind}_scratch_size", 0), getattr(metadata, f"{kind}_scratch_align", 1))
            for kind in ("global", "profile")
        ]

    def __call__(self, x: int, y: int, z: int, stream: Any, kernel: LoadedKernel, packed: Any, *rest: Any) -> None:
        description, enter, leave, *values = rest
        driver = current()
        if driver is None:
            raise LaunchError(f"{kernel.name} was loaded on a simulated GPU, and none is in use now")
        if thread.dry:
            return
        if kernel.session is not driver.session:
            kernel = driver.load(kernel.name, kernel.code)
        args = list(arguments(self.names, self.source.signature.values(), values, driver))
        groups = int(x) * int(y) * int(z)
        # The list keeps the buffers alive until the launch has ended.
        buffers = []
        for kind, size, alignment in self.scratch:
            buffers.append(driver.scratch(kind, groups * size, alignment) if size else None)
            args.append(_scratch(kind, groups * size, buffers[-1], driver))
        if enter is not None:
            enter(description)
        if groups:
            timed = driver.timed or thread.cycles is not None
            driver.statistics = kernel.launch(self.source, self.metadata, (x, y, z), args, timed)
            if thread.cycles is not None:
                thread.cycles.append(driver.statistics.cycles or 0)
        if leave is not None:
            leave(description)


def _scratch(kind: str, size: int, buffer: Any, policy: Policy) -> Argument:
    name = f"{kind} scratch"
    if isinstance(buffer, np.ndarray):
        return Pointer.of(buffer, name)
    known = pointer(name, "*u8", buffer, policy)
    return Pointer(known, known, size, name, (size,), (1,)) if isinstance(known, int) else known


def modelled_time(call: Callable[[], Any], quantiles: Sequence[float] | None = None, **_: Any) -> float | list[float]:
    """A benchmarker: the modelled cycles of one call, as milliseconds."""
    driver, cycles = current(), list[int]()
    if driver is None:
        raise LaunchError("this benchmarker needs a simulated GPU, and none is in use now")
    with in_this_thread(cycles=cycles):
        call()
    milliseconds = sum(cycles) / driver.session.processor.clock_khz
    return milliseconds if quantiles is None else [milliseconds] * len(quantiles)


class _Event:
    """It reads the host's clock, so `do_bench` repeats a call only for as long as it says."""

    def __init__(self, enable_timing: bool = False) -> None:
        self.time = 0.0

    def record(self, stream: Any = None) -> None:
        self.time = time.perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, end: "_Event") -> float:
        return 1000 * (end.time - self.time)


class _DeviceInterface:
    """`torch.cuda`, with the part that Triton's benchmarks need made to work without torch."""

    Event = _Event

    def synchronize(self, device: Any = None) -> None:
        """A launch has ended when it returns."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("torch").cuda, name)
