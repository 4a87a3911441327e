"""`torch.cuda` and `torch.accelerator`, as a ROCm build with one GPU has them.

Where it can, this replaces the functions of `torch._C` beneath them. The public ones then stay those that Dynamo knows
and that other modules have imported. All work is done when it is asked for, so nothing ever has to wait.
"""

import ctypes
import dataclasses
import itertools
import sys
import time
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn, Self
from uuid import UUID

import torch

from .._errors import Error
from .._processors import Processor
from .._session import Session
from ._classes import is_cuda, stand_in
from ._memory import DEVICE, check_index, usage

#: The first release of ROCm that has every processor of the simulator's.
_ROCM = "7.0.0"
_CUDA = int(torch._C._autograd.DeviceType.CUDA)
_current_stream = torch._C._accelerator_getStream
_set_stream = torch._C._accelerator_setStream


@dataclasses.dataclass(frozen=True)
class DeviceProperties:
    name: str
    gcnArchName: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    warp_size: int
    max_threads_per_block: int
    max_threads_per_multi_processor: int
    regs_per_multiprocessor: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    L2_cache_size: int
    clock_rate: int
    memory_clock_rate: int
    memory_bus_width: int
    uuid: UUID
    is_integrated: int = 0
    is_multi_gpu_board: int = 0
    pci_bus_id: int = 0
    pci_device_id: int = 0
    pci_domain_id: int = 0

    @classmethod
    def of(cls, processor: Processor) -> Self:
        return cls(
            name=f"AMD {processor.name} simulated by planish",
            gcnArchName=processor.name,
            major=processor.capability[0],
            minor=processor.capability[1],
            total_memory=processor.memory_bytes,
            multi_processor_count=processor.compute_units,
            warp_size=processor.wave_size,
            max_threads_per_block=processor.max_group_size,
            max_threads_per_multi_processor=processor.max_threads_per_unit,
            regs_per_multiprocessor=processor.registers,
            shared_memory_per_block=processor.lds_bytes,
            shared_memory_per_block_optin=processor.lds_bytes,
            shared_memory_per_multiprocessor=processor.lds_bytes,
            L2_cache_size=processor.l2_bytes,
            clock_rate=processor.clock_khz,
            memory_clock_rate=processor.memory_clock_khz,
            memory_bus_width=processor.memory_bus_bits,
            uuid=UUID(int=0),
        )


class Event(torch.Event):
    _time: float | None

    def __new__(
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False, external: bool = False
    ) -> Self:
        event: Self = super().__new__(cls, DEVICE)
        event._timed, event._time = enable_timing, None
        return event

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def wait(self, stream: Any = None) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: Self) -> float:
        """Milliseconds on the host, which say nothing of a GPU's."""
        if not (self._timed and end_event._timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._time is None or end_event._time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return float(end_event._time - self._time) * 1e3


class Stream(torch.Stream):
    _ids = itertools.count(1)

    def __new__(cls, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_: Any) -> Self:
        check_index(torch.cuda._get_device_index(device, optional=True))
        number = next(cls._ids) if stream_id is None else stream_id
        stream: Self = super().__new__(cls, stream_id=number, device_index=0, device_type=_CUDA)
        stream.priority, stream.cuda_stream, stream._as_parameter_ = priority, number, ctypes.c_void_p(number)
        return stream

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        pass

    def wait_stream(self, stream: Any) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def query(self) -> bool:
        return True


def _construct_event(device: Any = None, **keywords: Any) -> Event | None:
    return Event(**keywords) if device is None or is_cuda(device) else None


def _construct_stream(*args: Any, **keywords: Any) -> Stream | None:
    """It takes a device and a priority, or else an id, a device's index and a device's type."""
    if len(args) == 3 or "stream_id" in keywords:
        given = dict(zip(("stream_id", "device_index", "device_type"), args, strict=False), **keywords)
        return Stream(stream_id=given["stream_id"]) if given["device_type"] == _CUDA else None
    device = args[0] if args else keywords.get("device")
    return Stream(*args, **keywords) if device is None or is_cuda(device) else None


def _nothing(*args: Any, **keywords: Any) -> None:
    pass


def _refuse(what: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **keywords: Any) -> NoReturn:
        raise Error(f"planish does not simulate {what}")

    return refuse


def _exchange_device(index: int) -> int:
    check_index(index)
    return min(index, 0)


def _memory_statistics(index: int) -> dict[str, Any]:
    """Nothing is cached, so what is reserved is what is allocated."""
    figures = {name: getattr(usage, name) for name in ("current", "peak", "allocated", "freed")}
    sizes = {f"{kind}_bytes": {"all": figures} for kind in ("allocated", "reserved", "active", "requested")}
    return {**sizes, "num_alloc_retries": 0, "num_ooms": 0}


def _reset_peak(index: int) -> None:
    usage.peak = usage.current


def _reset_sums(index: int) -> None:
    usage.allocated = usage.freed = 0


def _replace(module: ModuleType, **functions: Callable[..., Any]) -> None:
    """Dynamo tells these functions apart by their identity, so each gets a copy of its own."""
    for name, function in functions.items():
        copy = FunctionType(function.__code__, function.__globals__, name, function.__defaults__, function.__closure__)
        setattr(module, name, copy)


def install(session: Session) -> None:
    processor = session.processor
    properties = DeviceProperties.of(processor)

    def memory_info(device: Any = None) -> tuple[int, int]:
        return max(processor.memory_bytes - usage.current, 0), processor.memory_bytes

    vars(torch.version).update(hip=_ROCM, rocm=_ROCM, cuda=None)
    torch._C._has_cuda = True
    # Dynamo imports it from any build that has CUDA.
    vars(torch._C).setdefault("_cuda_CUDAAllocator_AllocatorState", type("AllocatorState", (), {}))
    _replace(
        torch._C,
        _cuda_getDeviceCount=lambda: 1,
        _cuda_getDevice=lambda: 0,
        _cuda_setDevice=check_index,
        _cuda_hasPrimaryContext=lambda index: True,
        _cuda_canDeviceAccessPeer=lambda index, peer: False,
        _cuda_getArchFlags=lambda: processor.name,
        _cuda_getCurrentStream=lambda index: (_current_stream(0).stream_id, 0, _CUDA),
        _cuda_getCurrentRawStream=lambda index: _current_stream(0).stream_id,
        _cuda_getDefaultStream=lambda index: (0, 0, _CUDA),
        _cuda_setStream=lambda **stream: _set_stream(torch._C.Stream(**stream)),
        _cuda_isCurrentStreamCapturing=lambda: False,
        _cuda_getAllocatorBackend=lambda: "native",
        _cuda_cudaCachingAllocator_is_enabled=lambda: True,
        _cuda_memoryStats=_memory_statistics,
        _cuda_resetPeakMemoryStats=_reset_peak,
        _cuda_resetAccumulatedMemoryStats=_reset_sums,
        _cuda_synchronize=_nothing,
        _cuda_sleep=_nothing,
        _cuda_emptyCache=_nothing,
        _cuda_ipc_collect=_nothing,
        _cuda_clearCublasWorkspaces=_nothing,
        _cuda_setMemoryFraction=_nothing,
        _set_cached_tensors_enabled=_nothing,
        _accelerator_setDeviceIndex=check_index,
        _accelerator_exchangeDevice=_exchange_device,
        _accelerator_getStream=lambda index: Stream(index, stream_id=_current_stream(0).stream_id),
        _accelerator_isAllocatorInitialized=lambda: True,
        _accelerator_getDeviceStats=_memory_statistics,
        _accelerator_getMemoryInfo=memory_info,
        _accelerator_resetPeakStats=_reset_peak,
        _accelerator_resetAccumulatedStats=_reset_sums,
        _accelerator_synchronizeDevice=_nothing,
        _accelerator_emptyCache=_nothing,
        _accelerator_emptyHostCache=_nothing,
    )
    vars(torch.cuda).update(_initialized=True, _cached_device_count=1)
    _replace(
        torch.cuda,
        _is_in_bad_fork=lambda: False,
        _exchange_device=_exchange_device,
        _maybe_exchange_device=_exchange_device,
        _get_device_properties=lambda index: properties,
        mem_get_info=memory_info,
    )
    for module in torch.cuda, torch.cuda.streams:
        module.Stream, module.Event = Stream, Event
    stand_in(torch.Event, _construct_event)
    stand_in(torch.Stream, _construct_stream)
    torch.cuda.memory.mem_get_info = torch.cuda.mem_get_info
    torch.cuda.graphs._cuda_isCurrentStreamCapturing = lambda: False
    torch.cuda.nvtx._nvtx = type("_nvtx", (), {"__getattr__": lambda self, name: _nothing})()
    if interfaces := sys.modules.get("torch._dynamo.device_interface"):
        cuda = interfaces.CudaInterface
        cuda.Stream, cuda.Event = Stream, Event
        cuda.exchange_device = cuda.maybe_exchange_device = staticmethod(_exchange_device)
        cuda.get_raw_stream = staticmethod(torch._C._cuda_getCurrentRawStream)

    # Capturing would run the work at once, and replaying would run none.
    for graph in filter(None, (torch.cuda.CUDAGraph, getattr(torch.accelerator, "Graph", None))):
        graph.__new__ = _refuse("CUDA graphs")
    torch.cuda.ExternalStream.__new__ = _refuse("external streams")
    torch.cuda.MemPool.__new__ = _refuse("memory pools")
