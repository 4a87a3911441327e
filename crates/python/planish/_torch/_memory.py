"""The device's memory. Each CUDA storage points into a CPU storage, which it keeps alive."""

import functools
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .._errors import Error
from .._launch import Pointer
from . import _c10
from ._classes import is_cuda


def key_set(key: str) -> Any:
    return torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))


DEVICE, HOST = torch.device("cuda", 0), torch.device("cpu")
#: These kernels only describe a tensor, so the CPU's serve any device.
CPU_KERNEL = key_set("CPU")
_QUANTIZED_KERNEL = key_set("QuantizedCPU")
_alias = torch.ops.aten.alias.default._handle.redispatch_boxed
_set = torch.ops.aten.set_.source_Storage_storage_offset._handle.redispatch_boxed


class Usage:
    """Bytes in live storages."""

    def __init__(self) -> None:
        # The collector may free a storage in the middle of `add`.
        self._lock = threading.RLock()
        self.current = self.peak = self.allocated = self.freed = 0

    def add(self, size: int) -> None:
        with self._lock:
            self.current += size
            self.peak = max(self.peak, self.current)
            self.allocated += max(size, 0)
            self.freed -= min(size, 0)


usage = Usage()
#: By their ids. Unlike a WeakSet, a dict can be copied while other threads add to it.
_allocations: dict[int, "weakref.ref[_Allocation]"] = {}


class _Allocation:
    """An attribute of a CUDA storage. torch keeps a storage's Python object for as long as C++ uses the storage."""

    __slots__ = ("__weakref__", "host", "size", "vacated")

    def __init__(self, host: UntypedStorage) -> None:
        self.host, self.size = host, host.nbytes()
        self.vacated: UntypedStorage | None = None
        usage.add(self.size)
        _allocations[id(self)] = weakref.ref(self)

    def __del__(self, usage: Usage = usage, allocations: dict[int, Any] = _allocations) -> None:
        usage.add(-self.size)
        del allocations[id(self)]


def live_memory() -> Iterator[Pointer]:
    for reference in _allocations.copy().values():
        if (allocation := reference()) and allocation.size:
            start = allocation.host.data_ptr()
            yield Pointer(start, start, allocation.size)


def is_pinned(tensor: Tensor, device: Any = None) -> bool:
    return _c10.deleter(tensor.untyped_storage()) == _pinned_deleter()


@functools.cache
def _pinned_deleter() -> int:
    return _c10.deleter(torch.empty(1, device=HOST, pin_memory=True).untyped_storage())


def check_index(index: int | None) -> None:
    if index is not None and index > 0:
        raise RuntimeError(f"invalid device ordinal: planish simulates one GPU, and there is no cuda:{index}")


def device_storage(host: UntypedStorage) -> UntypedStorage:
    storage = torch._C._construct_storage_from_data_pointer(host.data_ptr(), DEVICE, host.nbytes())
    storage._planish = _Allocation(host)
    return storage


def host_storage(storage: UntypedStorage) -> UntypedStorage:
    if allocation := getattr(storage, "_planish", None):
        return allocation.host
    # A slice of a storage, or one from DLPack.
    return torch._C._construct_storage_from_data_pointer(storage.data_ptr(), HOST, storage.nbytes())


def follow(storage: UntypedStorage) -> None:
    """Catch up with a host storage that may have been resized."""
    allocation = getattr(storage, "_planish", None)
    if allocation and (allocation.host.data_ptr(), allocation.host.nbytes()) != (storage.data_ptr(), allocation.size):
        _c10.point(storage, allocation.host)
        usage.add(storage.nbytes() - allocation.size)
        allocation.size = storage.nbytes()


def relocate(storage: UntypedStorage, host: UntypedStorage) -> None:
    """Move to a copy. The old memory stays taken, so that a stale address faults and never reaches another tensor."""
    if not (allocation := getattr(storage, "_planish", None)):
        raise Error("planish cannot share a storage that does not own its memory, such as one from DLPack")
    allocation.vacated, allocation.host = allocation.host, host
    follow(storage)


@functools.cache
def _blank(on_device: bool, dtype: torch.dtype, inference: bool) -> Tensor:
    """A tensor takes its dispatch keys from the one that it is an alias of, and inference tensors have fewer."""
    with torch._C._InferenceMode(inference), torch._C._DisableFuncTorch(), torch._C._DisableTorchDispatch():
        blank = torch.empty(16, dtype=torch.uint8, device=HOST)
        return torch.ops.aten.view.dtype.redispatch(CPU_KERNEL, _c10.as_cuda(blank) if on_device else blank, dtype)


def describe(tensor: Tensor, storage: UntypedStorage, like: Tensor) -> None:
    kernel = _QUANTIZED_KERNEL if tensor.is_quantized else CPU_KERNEL
    _set(kernel, tensor, storage, like.storage_offset(), like.shape, like.stride())


def twin(tensor: Tensor, storage: UntypedStorage) -> Tensor:
    """The same elements on the other side, where `storage` is."""
    if tensor.is_quantized:
        # Only an alias of its own has its scales and zero points.
        result = _alias(CPU_KERNEL, tensor)
        _set(_QUANTIZED_KERNEL, result, UntypedStorage(device=tensor.device), 0, [0], [1])
        _c10.switch_side(result)
    else:
        result = _alias(CPU_KERNEL, _blank(tensor.is_cpu, tensor.dtype, torch.is_inference_mode_enabled()))
    describe(result, storage, tensor)
    if tensor.is_conj():
        torch._C._set_conj(result, True)
    if tensor.is_neg():
        torch._C._set_neg(result, True)
    return result


def install() -> None:
    """A storage calls the allocator with no operator in between."""
    base = torch._C.StorageBase
    # Now, while no mode is in force that would fake the tensor.
    _pinned_deleter()

    def new(cls: type, *args: Any, **keywords: Any) -> UntypedStorage:
        device = keywords.get("device")
        if device is None or not is_cuda(device):
            return base.__new__(cls, *args, **keywords)
        check_index(torch.device(device).index)
        return device_storage(UntypedStorage(*args, device=HOST))

    def resize(storage: UntypedStorage, size: int) -> UntypedStorage:
        if storage.device.type != "cuda":
            return base.resize_(storage, size)
        host_storage(storage).resize_(size)
        follow(storage)
        return storage

    UntypedStorage.__new__, UntypedStorage.resize_ = staticmethod(new), resize
    UntypedStorage.new = lambda storage: UntypedStorage(device=storage.device)
    UntypedStorage.resizable = lambda storage: hasattr(storage, "_planish") or base.resizable(storage)
