"""What `run` and `Device` share: turning Python's arguments into a launch, and its end into results and reports."""

import linecache
import operator
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import _native
from ._errors import KernelFault, LaunchError, PlanishWarning

Level: TypeAlias = Literal["error", "warn", "off"]
Progress: TypeAlias = Callable[[str, int, int], None]

#: Each rule's name and meaning.
RULES: dict[str, str] = dict(_native.rules())
_PROGRESS_SECONDS = 1.0


class Pointer(NamedTuple):
    """Host memory as a kernel's argument. As with `ctypes`, whoever makes one keeps the memory alive."""

    #: What the kernel gets.
    address: int
    #: The bytes that it may reach.
    start: int
    size: int
    #: For reports. Strides are in bytes.
    name: str = ""
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    itemsize: int = 1
    writable: bool = True
    #: The kernel then gets an address far from any other buffer, so that no overrun can land in a neighbour.
    relocated: bool = False

    @classmethod
    def of(cls, array: np.ndarray[Any, Any], name: str = "", *, relocated: bool = False) -> "Pointer":
        """The memory that an array spans."""
        dtype = array.dtype
        if dtype.hasobject or not dtype.isnative or (dtype.kind in "fc" and np.finfo(dtype).bits > 64):
            raise LaunchError(f"{name or 'the array'} has the dtype {dtype}, which a kernel cannot read")
        address = array.ctypes.data
        start, end = byte_bounds(array) if array.size else (address, address)
        writable = array.flags.writeable
        return cls(address, start, end - start, name, array.shape, array.strides, array.itemsize, writable, relocated)


Argument: TypeAlias = np.ndarray[Any, Any] | Pointer | np.generic | int | float | bytes | None


@dataclass(frozen=True)
class Change:
    """What a launch did to one buffer, from the first byte that it stored to the last."""

    address: int
    before: bytes
    after: bytes


@dataclass(frozen=True)
class Statistics:
    """What a launch did."""

    waves: int
    #: Wave instructions that do work: not waits, no-ops or hints.
    instructions: int
    #: Modelled time on one compute unit. It is an estimate, and None unless the launch was `timed`.
    cycles: int | None
    #: Empty unless the launch was recorded.
    changes: list[Change] = field(default_factory=list, repr=False, compare=False)


class Parameter(NamedTuple):
    """Many compilers record neither a name nor a type."""

    name: str | None
    size: int
    type_name: str | None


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


def checked_rules(rules: Mapping[str, Level] | None) -> dict[str, Level]:
    for name, level in (rules or {}).items():
        if name not in RULES:
            raise LaunchError(f"there is no rule {name!r}; the rules are {', '.join(RULES)}")
        if level not in ("error", "warn", "off"):
            raise LaunchError(f'the rule {name} is "error", "warn" or "off", not {level!r}')
    return dict(rules or {})


def _located(text: str, rule: str | None, lines: list[tuple[str, int]]) -> KernelFault:
    """Blame the innermost line that is the user's own, not an installed package's."""
    own = (place for place in lines if "-packages" not in place[0])
    file, line = next(own, lines[0] if lines else (None, None))
    source = linecache.getline(file, line).strip() if file and line else ""
    return KernelFault(f"{text}\n{file}:{line}: {source}" if source else text, rule, file, line)


class Launch:
    """One launch of a kernel. `settings` are the rest of the native request."""

    def __init__(
        self,
        kernel: str,
        parameters: Sequence[Parameter],
        grid: tuple[int | Sequence[int], int | Sequence[int]],
        args: Sequence[Argument],
        *,
        relocates: bool,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        if len(args) != len(parameters):
            raise LaunchError(f"{kernel} takes {len(parameters)} arguments, not {len(args)}")
        arguments: list[Any] = []
        buffers: list[Pointer] = []
        for index, (value, parameter) in enumerate(zip(args, parameters, strict=True)):
            if isinstance(value, Pointer):
                pointer, element = value if value.name else value._replace(name=f"args[{index}]"), ("V", 0)
            elif isinstance(value, np.ndarray):
                name = f"args[{index}] ({parameter.name})" if parameter.name else f"args[{index}]"
                pointer, element = Pointer.of(value, name, relocated=relocates), (value.dtype.kind, value.itemsize)
            else:
                arguments.append(_scalar(index, value, parameter.size))
                continue
            arguments.append((len(buffers), pointer.address - pointer.start, *element))
            buffers.append(pointer)
        self._kernel, self._progress, self._is_quiet = kernel, progress, settings["is_rehearsal"]
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS
        #: Of groups, once progress has been shown.
        self._total = 0
        #: The first thing that the kernel printed as an error, such as a failed assert.
        self._complaint = ""
        self._request = {
            "kernel": kernel,
            "groups": _extents("groups", grid[0]),
            "group_size": _extents("group_size", grid[1]),
            "arguments": arguments,
            "buffers": buffers,
            **settings,
        }

    def _listen(self, groups: int, total: int, printed: list[tuple[str, bool]]) -> None:
        self._print(printed)
        if self._progress and self._next_progress <= time.monotonic():
            self._total = total
            self._progress(self._kernel, groups, total)
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def _print(self, printed: list[tuple[str, bool]]) -> None:
        for text, is_error in () if self._is_quiet else printed:
            print(text, end="", file=sys.stderr if is_error else sys.stdout)
            if is_error and not self._complaint:
                self._complaint = text.strip()

    def run(self, start: Callable[[dict[str, Any]], "_native._Finished"]) -> Statistics:
        """Raise its fault, or warn at the line that called the package."""
        try:
            fault, figures, reports, changes, printed = start({**self._request, "listener": self._listen})
        finally:
            if self._progress and self._total:
                self._progress(self._kernel, self._total, self._total)
        self._print(printed)
        if fault:
            complaint = f"\n  it printed: {self._complaint}" if self._complaint else ""
            raise _located(fault[0] + complaint, *fault[1:])
        for report in () if self._is_quiet else reports:
            warnings.warn(str(_located(*report)), PlanishWarning, stacklevel=3)
        return Statistics(*figures, [Change(*change) for change in changes])
