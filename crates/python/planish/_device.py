from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from . import _native
from ._errors import LaunchError
from ._launch import Argument, Change, Launch, Level, Parameter, Pointer, Progress, Statistics, checked_rules

#: As on a GPU. It is also the gap that an allocation keeps from its neighbours.
_ALIGNMENT = 256
#: These only judge a launch, or a wave, that has ended.
VERDICTS: dict[str, Level] = dict.fromkeys(
    ("global-race", "lds-race", "unwritten-value", "stale-scalar-load", "dealloc-wait"), "off"
)


class _Loaded:
    """A module stays loaded for as long as this lives."""

    def __init__(self, device: Device, handle: _native.Module) -> None:
        self.device, self.handle = device, handle
        # A collection may come in the middle of a launch, so the device unloads it later.
        weakref.finalize(self, device._unused.append, handle)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel's parameters and resources, as its code object gives them."""

    name: str
    processor: str
    wave_size: int
    parameters: list[Parameter]
    #: With the AGPRs.
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    #: For each lane.
    scratch_bytes: int
    #: For each group, before a launch adds its own.
    lds_bytes: int
    max_group_size: int
    _info: _native.Kernel = field(repr=False)
    _loaded: _Loaded = field(repr=False)

    def occupancy(self, group_size: int, dynamic_lds: int = 0) -> int:
        """How many waves a SIMD holds, in groups of so many lanes. It is 0 if no such group fits."""
        return self._info.occupancy(group_size, dynamic_lds)


class Module:
    """A loaded code object. It lasts while anything refers to it, to one of its kernels or to one of its variables."""

    def __init__(self, loaded: _Loaded, kernels: list[_native.Kernel]) -> None:
        self._loaded = loaded
        self.kernels: dict[str, Kernel] = {}
        for info in kernels:
            fields = info.describe()
            fields["parameters"] = [Parameter(*parameter) for parameter in fields["parameters"]]
            self.kernels[fields["name"]] = Kernel(**fields, _info=info, _loaded=loaded)

    def variable(self, name: str) -> np.ndarray[Any, np.dtype[np.uint8]]:
        """The bytes of a global variable, in place."""
        start, end = self._loaded.device._native.variable(self._loaded.handle, name)
        memory = (ctypes.c_uint8 * (end - start)).from_address(start)
        vars(memory)["owner"] = self._loaded
        return np.frombuffer(memoryview(memory), np.uint8)


class Device:
    """A simulated GPU that lasts. Kernels run in place on the host's memory, at the host's addresses.

    `find_memory` lists memory besides what is mapped, and is called only if a kernel leaves its arguments. `progress`
    hears of a long launch about once a second: the kernel, the groups done and their total; and once more, with all done, when it ends.
    `threads` limits the threads of a launch. The other keywords are those of `planish.run`. Launches of one device take turns.
    """

    def __init__(
        self,
        *,
        strict: bool = False,
        rules: Mapping[str, Level] | None = None,
        step_limit: int | None = None,
        threads: int = 0,
        find_memory: Callable[[], Iterable[Pointer]] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.strict, self.rules, self.step_limit, self.threads = strict, checked_rules(rules), step_limit, threads
        self.find_memory, self.progress = find_memory, progress
        #: By their first byte, each with what keeps it alive.
        self._mapped: dict[int, tuple[Pointer, object]] = {}
        self._unused: list[_native.Module] = []
        self._held: list[object] = []
        self._native = _native.Device(partial(Device._reachable, weakref.proxy(self)))

    def _reachable(self) -> list[Pointer]:
        mapped = list(self._mapped.values())
        # Another thread may drop or unmap an array while the kernel uses it.
        self._held = [owner() if isinstance(owner, weakref.ref) else owner for _, owner in mapped]
        found = [pointer for (pointer, _), owner in zip(mapped, self._held, strict=True) if owner is not None]
        found += self.find_memory() if self.find_memory else ()
        return [it if it.name else it._replace(name=f"the buffer at {it.start:#x}") for it in found]

    def allocate(self, size: int, name: str = "") -> np.ndarray[Any, np.dtype[np.uint8]]:
        """So many zero bytes, which are mapped until the last view of them has gone."""
        whole = np.zeros(size + 3 * _ALIGNMENT, np.uint8)
        array = whole[_ALIGNMENT + -whole.ctypes.data % _ALIGNMENT :][:size]
        pointer = Pointer.of(array, name)._replace(shape=(), strides=())
        self._mapped[pointer.start] = pointer, weakref.ref(whole)
        weakref.finalize(whole, self._mapped.pop, pointer.start, None)
        return array

    def map(self, memory: np.ndarray[Any, Any] | Pointer, name: str = "") -> None:
        """Let kernels reach this memory through its address, as from a table of pointers, until it is unmapped."""
        pointer = memory._replace(name=name or memory.name) if isinstance(memory, Pointer) else Pointer.of(memory, name)
        self._mapped[pointer.start] = pointer, memory

    def unmap(self, memory: np.ndarray[Any, Any] | Pointer) -> None:
        start = (memory if isinstance(memory, Pointer) else Pointer.of(memory)).start
        if self._mapped.pop(start, None) is None:
            raise LaunchError(f"no mapping starts at {start:#x}")

    def load(self, code: bytes) -> Module:
        """Load a code object or a relocatable object, from any compiler and for any processor."""
        while self._unused:
            self._native.unload(self._unused.pop())
        handle, kernels = self._native.load(code)
        return Module(_Loaded(self, handle), kernels)

    def _prepare(self, kernel: Kernel, *launch: Any, rules: Mapping[str, Level], **settings: Any) -> Launch:
        if kernel._loaded.device is not self:
            raise LaunchError(f"{kernel.name} is loaded on another device")
        settings |= {"rules": list(rules.items()), "step_limit": self.step_limit, "threads": self.threads}
        return Launch(kernel.name, kernel.parameters, *launch, relocates=False, progress=self.progress, **settings)

    def _start(self, kernel: Kernel, request: dict[str, Any]) -> _native._Finished:
        try:
            return self._native.launch(kernel._loaded.handle, request)
        finally:
            self._held = []

    def launch(
        self,
        kernel: Kernel,
        groups: int | Sequence[int],
        group_size: int | Sequence[int],
        args: Sequence[Argument],
        *,
        dynamic_lds: int = 0,
        timed: bool = False,
        record: bool = False,
    ) -> Statistics:
        """Run a kernel to its end. After an exception no memory has changed. With `record`, the result lists the changes."""
        settings = {"dynamic_lds": dynamic_lds, "strict": self.strict, "timed": timed, "records": record}
        launch = self._prepare(kernel, (groups, group_size), args, rules=self.rules, is_rehearsal=False, **settings)
        return launch.run(partial(self._start, kernel))

    def rehearse(
        self,
        kernel: Kernel,
        groups: int | Sequence[int],
        group_size: int | Sequence[int],
        args: Sequence[Argument],
        *,
        dynamic_lds: int = 0,
    ) -> list[Change]:
        """What a launch would change. It runs, prints nothing and warns of nothing, and is then undone."""
        approximation: Level = "warn" if self.strict else "off"
        rules = {"approximation": approximation, **self.rules, **VERDICTS}
        settings = {"dynamic_lds": dynamic_lds, "strict": False, "timed": False, "records": True}
        launch = self._prepare(kernel, (groups, group_size), args, rules=rules, is_rehearsal=True, **settings)
        return launch.run(partial(self._start, kernel)).changes
