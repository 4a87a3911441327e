"""Finds where two runs of a launch left memory differently."""

import ctypes
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from .._launch import Change, Pointer
from .._session import Difference
from ._tolerance import FORMATS, Array, agree, typical


@dataclass
class Comparison:
    """Of one launch. Memory is as it was before the launch, or as `ours` left it."""

    kernel: str
    ours: Sequence[Change]
    theirs: Sequence[Change]
    #: The kernel's `narrowing`.
    narrowed: float

    def differences(
        self, pointers: Sequence[Pointer], scratch: Sequence[Pointer], find_memory: Callable[[], Iterable[Pointer]]
    ) -> Iterator[Difference]:
        for start, end in _regions([*self.ours, *self.theirs]):
            _, ours, theirs = self._versions(start, end)
            unequal = start + np.flatnonzero(ours != theirs)
            for buffer in scratch:
                unequal = unequal[~_within(unequal, buffer.start, buffer.start + buffer.size)]
            if not unequal.size:
                continue
            for pointer, claims in _owners(pointers, find_memory, Pointer(start, start, end - start, f"{start:#x}")):
                claimed = claims(unequal)
                if claimed.any():
                    yield from self._elements(pointer, unequal[claimed], start, end)
                    unequal = unequal[~claimed]
                if not unequal.size:
                    break

    def _versions(self, start: int, end: int) -> tuple[Array, Array, Array]:
        """The bytes before the launch, after planish's code, and after Triton's own."""
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * (end - start)).from_address(start))
        before = _patched(memory, start, [(change.address, change.before) for change in self.ours])
        ours, theirs = ([(change.address, change.after) for change in side] for side in (self.ours, self.theirs))
        return before, _patched(before, start, ours), _patched(before, start, theirs)

    def _elements(self, pointer: Pointer, unequal: Array, start: int, end: int) -> Iterator[Difference]:
        element = getattr(pointer, "element", "u8")
        format = FORMATS.get(element)
        size = format.size if format else _integer_size(element)
        # The whole elements of this buffer that the region touches.
        start, end = max(start, pointer.start), min(end, pointer.start + pointer.size)
        start, end = start - (start - pointer.address) % size, end + (pointer.address - end) % size
        if start < pointer.start or end > pointer.start + pointer.size:
            start, end, size, format, element = int(unequal[0]), int(unequal[-1]) + 1, 1, None, "u8"
        before, ours, theirs = (version.view(f"u{size}") for version in self._versions(start, end))
        places = np.unique((unequal - start) // size)
        if format:
            stored = typical(format.decode(theirs[theirs != before]))
            ours, theirs = format.decode(ours[places]), format.decode(theirs[places])
            wrong = ~agree(ours, theirs, format, stored, self.narrowed)
            places, ours, theirs = places[wrong], ours[wrong], theirs[wrong]
        else:
            kind = f"{'i' if element[0] == 'i' else 'u'}{size}"
            ours, theirs = ours[places].view(kind), theirs[places].view(kind)
        if places.size:
            digits = ".17g" if size == 8 else ".9g"
            mine, other = (f"{values[0]:{digits if format else 'd'}}" for values in (ours, theirs))
            index = _index(pointer, start + int(places[0]) * size)
            yield Difference(self.kernel, pointer.name or f"{pointer.address:#x}", index, mine, other, places.size)


@contextmanager
def undone(changes: Sequence[Change]) -> Iterator[None]:
    """Meanwhile, memory is as it was before the launch."""
    try:
        for change in changes:
            ctypes.memmove(change.address, change.before, len(change.before))
        yield
    finally:
        for change in changes:
            ctypes.memmove(change.address, change.after, len(change.after))


def _integer_size(element: str) -> int:
    return max(int(element[1:]) // 8, 1) if element[1:].isdigit() else 1


def _regions(changes: Iterable[Change]) -> list[list[int]]:
    regions: list[list[int]] = []
    for start, end in sorted((change.address, change.address + len(change.after)) for change in changes):
        if regions and start < regions[-1][1]:
            regions[-1][1] = max(regions[-1][1], end)
        else:
            regions.append([start, end])
    return regions


def _patched(memory: Array, start: int, patches: Iterable[tuple[int, bytes]]) -> Array:
    memory = memory.copy()
    for address, data in patches:
        low, high = max(address, start), min(address + len(data), start + memory.size)
        if low < high:
            memory[low - start : high - start] = np.frombuffer(data, np.uint8)[low - address : high - address]
    return memory


def _within(addresses: Array, start: int, end: int) -> Array:
    return np.asarray((start <= addresses) & (addresses < end))


def _owners(
    pointers: Sequence[Pointer], find_memory: Callable[[], Iterable[Pointer]], anything: Pointer
) -> Iterator[tuple[Pointer, Callable[[Array], Array]]]:
    """Who an address may belong to, best first: views that share a storage may differ in name and in type."""

    def storage(pointer: Pointer) -> tuple[Pointer, Callable[[Array], Array]]:
        return pointer, lambda addresses: _within(addresses, pointer.start, pointer.start + pointer.size)

    def view(pointer: Pointer) -> tuple[Pointer, Callable[[Array], Array]]:
        return pointer, lambda addresses: _coordinates(pointer, addresses)[1]

    yield from map(view, pointers)
    yield from map(storage, pointers)
    yield from map(storage, find_memory())
    yield storage(anything)


def _coordinates(pointer: Pointer, addresses: Array) -> tuple[list[Array], Array]:
    """The index of each address in the pointer's view, and whether the view holds it at all."""
    axes = list(zip(pointer.shape, pointer.strides, strict=True))
    rest = addresses - pointer.address - sum((extent - 1) * stride for extent, stride in axes if stride < 0)
    held = (rest >= 0) & all(pointer.shape)
    index = [np.zeros_like(rest) for _ in axes]
    for axis, (extent, stride) in sorted(enumerate(axes), key=lambda pair: -abs(pair[1][1])):
        if stride and extent > 1:
            steps = np.minimum(rest // abs(stride), extent - 1)
            index[axis], rest = steps if stride > 0 else extent - 1 - steps, rest - steps * abs(stride)
    return index, held & (rest < pointer.itemsize)


def _index(pointer: Pointer, address: int) -> str:
    index, held = _coordinates(pointer, np.array([address]))
    if held[0] and index:
        return str([int(axis[0]) for axis in index])
    offset = (address - pointer.address) // pointer.itemsize
    return f" {'-' if offset < 0 else '+'} {abs(offset)}" if offset else ""
