"""The parts of PyTorch's C++ that a device needs and that Python cannot reach: all that depends on its binary layout.

Each fact is from the header that is named beside it, and holds from torch 2.10 to 2.16.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch

from .._errors import Error

#: Looking a name up in a library searches those that it needs too, and so finds libc10's and libtorch_cpu's.
_torch = ctypes.CDLL(torch._C.__file__)
#: c10/core/DeviceType.h.
_CPU, _CUDA = 0, 1
#: ATen/dlpack.h. A real ROCm build takes only its own type, and calls that "cuda".
_DLPACK_CUDA = 10 if torch.version.hip else 2
#: Slots of the table of virtual functions: ATen/detail/AcceleratorHooksInterface.h.
_IS_BUILT, _IS_AVAILABLE, _HAS_PRIMARY_CONTEXT, _INIT, _GET_PINNED_MEMORY_ALLOCATOR = 2, 3, 4, 5, 12
#: More than either interface has.
_SLOTS = 96

#: C++ holds their addresses until the process ends.
_immortal: list[Any] = []
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_immortal))


class _StorageImpl(ctypes.Structure):
    """The start of the class in c10/core/StorageImpl.h."""

    _fields_ = (
        ("header", ctypes.c_void_p * 2),
        ("data", ctypes.c_size_t),
        ("deleter", ctypes.c_size_t),
        ("owner", ctypes.c_void_p),
        ("device", ctypes.c_uint16),
        ("size", ctypes.c_int64),
    )


def install() -> None:
    probe = torch.UntypedStorage(24, device="cpu")
    fields = _StorageImpl.from_address(probe._cdata)
    if (fields.data, fields.size) != (probe.data_ptr(), probe.nbytes()):
        raise Error(f"planish does not know how torch {torch.__version__} lays out a storage")
    _install_guard()
    _install_hooks()


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


def _install_guard() -> None:
    """Have torch keep the current device and stream in the guard that it has for tracing with no GPU.

    It takes that one only in place of a guard that counts no devices, and a build for the CPU has none at all.
    """
    zero = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
    table = (ctypes.c_void_p * _SLOTS)(*[_address(zero)] * _SLOTS)
    guard = ctypes.c_void_p(ctypes.addressof(table))
    _immortal.extend((zero, table, guard))
    register = _torch["_ZN3c104impl19registerDeviceGuardENS_10DeviceTypeEPKNS0_24DeviceGuardImplInterfaceE"]
    register(_CUDA, ctypes.byref(guard))
    torch._C._ensureCUDADeviceGuardSet()


def _install_hooks() -> None:
    """Make CUDA the accelerator, and one that has started. Autograd's engine asks before it runs anything."""
    get_hooks = _torch["_ZN2at6detail12getCUDAHooksEv"]
    get_hooks.restype = ctypes.POINTER(ctypes.c_size_t)
    hooks = get_hooks()
    # Two words before the slots say what type the object has.
    before = 2 * ctypes.sizeof(ctypes.c_void_p)
    table = (ctypes.c_void_p * (2 + _SLOTS))()
    ctypes.memmove(table, hooks[0] - before, ctypes.sizeof(table))
    # It returns true and needs no interpreter lock, which a thread of the engine must not wait for.
    true = _address(ctypes.pythonapi.Py_IsInitialized)
    for slot in _IS_BUILT, _IS_AVAILABLE, _HAS_PRIMARY_CONTEXT, _INIT:
        table[2 + slot] = true
    # Nothing else uses this one on Linux, so its deleter marks memory as pinned.
    table[2 + _GET_PINNED_MEMORY_ALLOCATOR] = _address(_torch["_ZN3c1028GetDefaultMobileCPUAllocatorEv"])
    _immortal.append(table)
    hooks[0] = ctypes.addressof(table) + before


def as_cuda(tensor: torch.Tensor) -> torch.Tensor:
    """A CUDA tensor on the same memory. DLPack is the one way to get a first one with no kernel and no allocator."""
    capsule = torch._C._to_dlpack(tensor)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    description = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # A DLTensor starts with its address, and then the type and the index of its device.
    (ctypes.c_int32 * 2).from_address(description + ctypes.sizeof(ctypes.c_void_p))[:] = [_DLPACK_CUDA, 0]
    return torch._C._from_dlpack(capsule)


def switch_side(tensor: torch.Tensor) -> None:
    """Relabel a tensor and its storage, which no other has, from the host's to the device's or back."""
    # A Device has its type in the low byte, and then its index, which is -1 for none.
    device = _CUDA if tensor.is_cpu else 0xFF00 | _CPU
    _StorageImpl.from_address(tensor.untyped_storage()._cdata).device = device
    # c10/core/TensorImpl.h.
    change_keys = _torch["_ZN3c1010TensorImpl30_change_backend_component_keysENS_6DeviceE"]
    change_keys(ctypes.c_void_p(tensor._cdata), device)


def set_compressed_parts(tensor: torch.Tensor, parts: Sequence[torch.Tensor], shape: Sequence[int]) -> None:
    """ATen/SparseCsrTensorImpl.h. A Tensor is one pointer, and a list of sizes is a pointer and a count."""
    set_members = _torch["_ZN2at19SparseCsrTensorImpl18set_member_tensorsERKNS_6TensorES3_S3_N3c108ArrayRefIlEE"]
    references = [ctypes.byref(ctypes.c_void_p(part._cdata)) for part in parts]
    sizes = (ctypes.c_int64 * len(shape))(*shape)
    set_members(ctypes.c_void_p(tensor._cdata), *references, sizes, ctypes.c_size_t(len(shape)))


def deleter(storage: torch.UntypedStorage) -> int:
    return int(_StorageImpl.from_address(storage._cdata).deleter)


def point(storage: torch.UntypedStorage, at: torch.UntypedStorage) -> None:
    """Move a storage that owns nothing, and with it all its tensors, to the memory of another."""
    fields = _StorageImpl.from_address(storage._cdata)
    fields.data, fields.size = at.data_ptr(), at.nbytes()
