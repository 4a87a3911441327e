import ctypes
import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import _native
from ._errors import LaunchError, warn

Argument: TypeAlias = np.ndarray[Any, Any] | np.generic | int | float | bytes | None

#: Arrays that share a buffer keep their addresses modulo this, since a compiler may have relied on them.
_ALIGNMENT = 16
#: Results are compared so many bytes at a time, so that writing them back needs next to no memory.
_PIECE = 1 << 16


@dataclass(frozen=True)
class Statistics:
    """What a launch did."""

    waves: int
    #: Wave instructions that do work: not waits, no-ops or hints.
    instructions: int
    #: Modelled time on one compute unit. It is an estimate, and None unless the launch was `timed`.
    cycles: int | None


@dataclass
class _Span:
    """Host memory that is one buffer of the kernel's: that of an array, or of several that overlap."""

    start: int
    end: int
    arguments: list[int]

    @property
    def padding(self) -> int:
        return self.start % _ALIGNMENT if len(self.arguments) > 1 else 0

    @property
    def name(self) -> str:
        return " and ".join(f"args[{index}]" for index in self.arguments)

    @property
    def memory(self) -> memoryview:
        return memoryview((ctypes.c_uint8 * (self.end - self.start)).from_address(self.start))

    def read(self) -> bytes:
        return bytes(self.padding) + self.memory

    def write(self, old: bytes, new: bytes) -> None:
        """Store only the bytes that have changed, since other threads may be writing those between them."""
        memory = np.frombuffer(self.memory, np.uint8)
        before, after = (np.frombuffer(data, np.uint8)[self.padding :] for data in (old, new))
        for start in range(0, memory.size, _PIECE):
            piece = slice(start, start + _PIECE)
            np.copyto(memory[piece], after[piece], where=before[piece] != after[piece])


def _spans(arrays: dict[int, np.ndarray[Any, Any]]) -> list[_Span]:
    spans: list[_Span] = []
    for (start, end), index in sorted((byte_bounds(array), index) for index, array in arrays.items()):
        dtype = arrays[index].dtype
        if dtype.hasobject or not dtype.isnative or (dtype.kind in "fc" and np.finfo(dtype).bits > 64):
            raise LaunchError(f"args[{index}] has the dtype {dtype}, which a kernel cannot read")
        if not arrays[index].size:
            spans.insert(0, _Span(start, start, [index]))
        elif spans and spans[-1].start <= start < spans[-1].end:
            spans[-1].end = max(spans[-1].end, end)
            spans[-1].arguments.append(index)
        else:
            spans.append(_Span(start, end, [index]))
    return spans


def _element(array: np.ndarray[Any, Any]) -> tuple[str, int]:
    return array.dtype.kind, array.dtype.itemsize


def _scalar(index: int, value: Argument, size: int) -> int | float | bytes | tuple[str, bytes]:
    """The simulator holds each number to its parameter, but takes no integer of more than 128 bits."""
    if isinstance(value, np.generic):
        return value.dtype.kind, value.tobytes()
    if isinstance(value, int) and value.bit_length() > 127:
        try:
            return value.to_bytes(size, "little", signed=value < 0)
        except OverflowError:
            raise LaunchError(f"args[{index}] is {value}, which does not fit a parameter of {size} bytes") from None
    if isinstance(value, int | float):
        return value
    if value is None or isinstance(value, bytes):
        return bytes(8) if value is None else value
    raise TypeError(f"args[{index}] is a {type(value).__name__}, not a numpy array, a number, bytes or None")


def _extents(name: str, extents: int | Sequence[int]) -> list[int]:
    numbers = [operator.index(number) for number in (extents if isinstance(extents, Sequence) else [extents])]
    if not 1 <= len(numbers) <= 3 or not all(0 <= number < 2**32 for number in numbers):
        raise LaunchError(f"{name} is one to three numbers below 2**32, not {extents}")
    return [*numbers, 1, 1][:3]


def _kernel(code: bytes, name: str | None) -> tuple[str, list[int]]:
    kernels = dict(_native.kernels(code))
    if name is None and len(kernels) == 1:
        return kernels.popitem()
    if name is None or name not in kernels:
        raise LaunchError(f"give one of the kernels {sorted(kernels)} as `kernel`")
    return name, kernels[name]


def run(
    code: bytes,
    groups: int | Sequence[int],
    group_size: int | Sequence[int],
    args: Sequence[Argument],
    *,
    kernel: str | None = None,
    dynamic_lds: int = 0,
    strict: bool = False,
    timed: bool = False,
    step_limit: int | None = None,
) -> Statistics:
    """Run a kernel of a GPU code object, from any compiler, in the simulator. Arrays are changed in place.

    An array is passed as the address of its first element, and the kernel may reach only the memory that it spans.
    A number takes its parameter's type. None is a null pointer.
    `kernel` is needed if the code has several. `strict` makes warnings faults, and
    `step_limit` is how many wave instructions may run with no group finishing.
    """
    kernel, sizes = _kernel(code, kernel)
    if len(args) != len(sizes):
        raise LaunchError(f"{kernel} takes {len(sizes)} arguments, not {len(args)}")
    arrays = {index: value for index, value in enumerate(args) if isinstance(value, np.ndarray)}
    spans = _spans(arrays)
    pointers = {
        index: (buffer, span.padding + arrays[index].ctypes.data - span.start, *_element(arrays[index]))
        for buffer, span in enumerate(spans)
        for index in span.arguments
    }
    request = {
        "kernel": kernel,
        "groups": _extents("groups", groups),
        "group_size": _extents("group_size", group_size),
        "arguments": [pointers.get(index) or _scalar(index, args[index], size) for index, size in enumerate(sizes)],
        "dynamic_lds": dynamic_lds,
        "strict": strict,
        "timed": timed,
        "step_limit": step_limit,
    }
    before = [(span.name, span.read()) for span in spans]
    text, warnings, after = _native.run(code, request, before)

    changed = [(span, old, new) for span, (_, old), new in zip(spans, before, after, strict=True) if new is not None]
    for span, _, _ in changed:
        if not any(arrays[index].flags.writeable for index in span.arguments):
            raise LaunchError(f"the kernel wrote to {span.name}, which is read-only")
    for span, old, new in changed:
        span.write(old, new)
    warn(warnings)
    figures = json.loads(text)
    return Statistics(figures["waves"], figures["instructions"], figures["cycles"])
