"""A compiled kernel on a session's device: its launches, its record, and its rival from Triton's own generator."""

import time
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from triton.runtime.cache import get_cache_manager

from .._device import Kernel
from .._errors import KernelFault, LaunchError, PlanishWarning
from .._launch import Argument, Change, Pointer, Statistics
from .._session import KernelRecord, Mismatch, Session
from ._arguments import live_tensors
from ._compare import Comparison
from ._generators import Llvm, digest
from ._tolerance import narrowing


class FailedAssert(KernelFault, RuntimeError):
    """Tests that were written for a GPU expect torch's exception, and its words."""


class LoadedKernel:
    def __init__(self, session: Session, name: str, code: bytes) -> None:
        self.session, self.name, self.code = session, name, code
        self.kernel = session.device.load(code).kernels[name]
        self._digest = digest(code)
        self._rival: _Rival | None = None

    def launch(
        self, source: Any, metadata: Any, groups: tuple[int, int, int], args: Sequence[Argument], timed: bool
    ) -> Statistics:
        """The last two arguments are scratch memory."""
        session, record = self.session, self._record(metadata)
        lanes, lds = metadata.num_warps * metadata.warp_size, metadata.shared
        theirs, obstacle = None, ""
        if session.settings.compare:
            if record.generator == "planish":
                self._rival = self._rival or _Rival(session, source, metadata)
                theirs, obstacle = self._rival.rehearse(groups, lanes, args, lds)
            else:
                record.not_compared = "its code is not planish's"

        record.launches += 1
        start = time.perf_counter()
        try:
            statistics = session.device.launch(
                self.kernel, groups, lanes, args, dynamic_lds=lds, timed=timed, record=theirs is not None
            )
        except KernelFault as cause:
            fault = cause
            # Triton emits a trap for nothing else.
            if fault.message.startswith("`s_trap"):
                fault = FailedAssert(f"device-side assert triggered: {fault}", fault.rule, fault.file, fault.line)
            if obstacle or theirs is not None:
                record.not_compared = "the launch faulted"
                fault.add_note(obstacle or "Triton's own code ran this launch to its end.")
            raise fault from None
        finally:
            record.seconds += time.perf_counter() - start
        record.instructions += statistics.instructions

        if obstacle:
            record.not_compared = obstacle.partition("\n")[0]
            warnings.warn(f"{self.name} was not compared. {obstacle}", PlanishWarning, stacklevel=2)
        elif theirs is not None:
            record.compared += 1
            if theirs != statistics.changes:
                self._compare(statistics.changes, theirs, args)
        return statistics

    def _compare(self, ours: Sequence[Change], theirs: Sequence[Change], args: Sequence[Argument]) -> None:
        assert self._rival
        pointers, scratch = ([arg for arg in part if isinstance(arg, Pointer)] for part in (args[:-2], args[-2:]))
        comparison = Comparison(self.name, ours, theirs, self._rival.narrowed)
        if differences := list(comparison.differences(pointers, scratch, self._other_memory)):
            self.session.differences += differences
            raise Mismatch("\n".join(map(str, differences)))

    def _other_memory(self) -> Iterator[Pointer]:
        yield from live_tensors(self.session.torch_device)
        yield from self.session.find_memory()

    def _record(self, metadata: Any) -> KernelRecord:
        records, kernel = self.session.kernels, self.kernel
        if metadata.hash not in records:
            records[metadata.hash] = KernelRecord(
                self.name,
                "planish" if getattr(metadata, "planish_code", None) == self._digest else "llvm",
                kernel.vgprs,
                kernel.agprs,
                kernel.sgprs,
                kernel.vgpr_spills,
                kernel.sgpr_spills,
                kernel.scratch_bytes,
                kernel.lds_bytes + metadata.shared,
                kernel.occupancy(metadata.num_warps * metadata.warp_size, metadata.shared),
            )
        return records[metadata.hash]


class _Rival:
    """The same LLVM IR through Triton's own generator."""

    def __init__(self, session: Session, source: Any, metadata: Any) -> None:
        self._device, self._cache, self._stem = session.device, get_cache_manager(metadata.hash), source.name[:150]
        self._kernel: Kernel | None = None
        self._obstacle = "Triton's cache does not hold its LLVM IR."
        if ir := self._stage("llir"):
            try:
                code = Llvm.of(metadata).cached_code(ir, metadata.target)
                self._kernel = self._device.load(code).kernels[metadata.name]
            except (RuntimeError, LaunchError) as error:
                self._obstacle = f"Triton's own generator gives no code that runs: {error}"

    def _stage(self, name: str) -> str:
        path = self._cache.get_file(f"{self._stem}.{name}")
        return Path(path).read_text() if path else ""

    @cached_property
    def narrowed(self) -> float:
        return narrowing(self._stage("ttgir"))

    def rehearse(
        self, groups: tuple[int, int, int], lanes: int, args: Sequence[Argument], lds: int
    ) -> tuple[list[Change] | None, str]:
        """What it would store, or else why that is not known."""
        if self._kernel is None:
            return None, self._obstacle
        try:
            return self._device.rehearse(self._kernel, groups, lanes, args, dynamic_lds=lds), ""
        except (KernelFault, LaunchError) as fault:
            return None, f"Triton's own code faults: {fault}"
