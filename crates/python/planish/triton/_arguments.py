"""From the values that Triton's launcher is given to the arguments of the kernel's code."""

import contextlib
import gc
import operator
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from triton._utils import type_canonicalisation_dict
from triton.runtime.jit import TensorWrapper, mangle_type

from .._errors import LaunchError
from .._launch import Argument, Pointer
from ._release import RELEASE
from ._view import View

_FLOATS: dict[str, type[np.floating[Any]]] = {
    "fp16": np.float16,
    "fp32": np.float32,
    "f32": np.float32,
    "fp64": np.float64,
}


class Policy(Protocol):
    #: An integer that is too large for its parameter loses its high bits, and is not an error.
    truncates: bool

    def admit(self, name: str, tensor: Any) -> None:
        """Raise unless the device can reach this torch tensor."""


class TypedPointer(Pointer):
    #: As Triton spells it, such as "bf16".
    element: str


def typed(pointer: Pointer, element: str) -> TypedPointer:
    result = TypedPointer._make(pointer)
    result.element = element
    return result


def arguments(names: Iterable[Any], types: Iterable[Any], values: Sequence[Any], policy: Policy) -> Iterator[Argument]:
    """Hold each value to the kernel's signature, which an annotation may have fixed."""
    for name, ty, value in zip(names, types, values, strict=True):
        if isinstance(ty, tuple):
            yield from arguments([f"{name}[{index}]" for index in range(len(ty))], ty, value, policy)
        elif ty[0] == "*":
            yield pointer(name, ty, value, policy)
        elif ty.startswith("tensordesc"):
            yield from _descriptor(name, ty, value, policy)
        elif ty != "constexpr":
            yield _number(name, ty, value, policy.truncates)


def pointer(name: str, ty: str, value: Any, policy: Policy) -> TypedPointer | int | None:
    element = ty.lstrip("*k")
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, TensorWrapper):
        value = value.base
    elif isinstance(value, View):
        given = mangle_type(value).lstrip("*k")
        if given.replace("u", "i") != element.replace("u", "i"):
            raise LaunchError(f"{name} is an array of {given}, and the kernel takes {ty}")
    if isinstance(value, View):
        # Arrays often lie side by side, as the rows of one do.
        return typed(Pointer.of(value.array, name, relocated=True), element)
    # Libraries make pointers that have a part of a tensor's methods.
    if all(hasattr(value, part) for part in ("untyped_storage", "device", "stride")):
        policy.admit(name, value)
        return _tensor(name, element, value)
    if hasattr(value, "data_ptr"):
        return operator.index(value.data_ptr())
    raise LaunchError(f"{name} is a {type(value).__name__}, and the kernel takes {ty}")


def _tensor(name: str, element: str, tensor: Any) -> TypedPointer:
    """The kernel may reach the whole storage: code for a GPU often steps from a view to its neighbours."""
    storage, size = tensor.untyped_storage(), tensor.element_size()
    # An empty view has a null pointer, whatever its storage.
    address, strides = tensor.data_ptr(), tuple(stride * size for stride in tensor.stride())
    start, length = (storage.data_ptr(), storage.nbytes()) if address else (0, 0)
    return typed(Pointer(address, start, length, name, tuple(tensor.shape), strides, size), element)


def live_tensors(device: str) -> Iterator[TypedPointer]:
    """Slow, but the only way to the type of memory that a kernel reached through a table of pointers."""
    if torch := sys.modules.get("torch"):
        for tensor in [each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter)]:
            element = type_canonicalisation_dict.get(str(tensor.dtype).removeprefix("torch."))
            if element and str(tensor.device) == device and torch._C._has_storage(tensor):
                # Those that torch.compile traces with have no address.
                with contextlib.suppress(RuntimeError):
                    yield _tensor(f"(the tensor at {tensor.data_ptr():#x})", element, tensor)


def _descriptor(name: str, ty: str, descriptor: Any, policy: Policy) -> Iterator[Argument]:
    """These chips have no unit that reads descriptors, so Triton passes the fields, and the extents twice."""
    element = re.split(r"[<\[]", ty)[1]
    strides = [_number(f"{name}.strides", "i64", stride) for stride in descriptor.strides]
    yield pointer(name, f"*{element}", descriptor.base, policy)
    yield from (_number(f"{name}.shape", "i64", extent) for extent in descriptor.shape)
    yield from strides
    yield bytes([descriptor.padding == "nan"])
    if RELEASE >= (3, 7):
        yield bytes([getattr(descriptor, "round_f32_to_tf32", False)])
    yield from (_number(f"{name}.shape", "i32", extent) for extent in descriptor.shape)
    yield from strides


def _number(name: str, ty: str, value: Any, truncates: bool = False) -> bytes:
    try:
        if ty[0] in "iu":
            bits, number = int(ty[1:]), operator.index(value)
            least = -(1 << bits - 1) if ty[0] == "i" and bits > 1 else 0
            if least <= number < least + (1 << bits) or (truncates and number.bit_length() <= 64):
                return (number % (1 << bits)).to_bytes(max(bits // 8, 1), "little")
        elif ty == "bf16":
            # Triton's launcher cuts the low half off.
            return _float(np.float32, value)[2:]
        elif ty in _FLOATS:
            return _float(_FLOATS[ty], value)
        else:
            raise LaunchError(f"{name} has the type {ty}, which the simulator cannot pass")
    except (TypeError, ValueError, OverflowError):
        pass
    raise LaunchError(f"{name} is {'an array' if isinstance(value, View) else repr(value)}, and the kernel takes {ty}")


def _float(ty: type[np.floating[Any]], value: Any) -> bytes:
    # What is too large becomes infinite, as in C.
    with np.errstate(over="ignore"):
        return ty(float(value)).tobytes()
