"""A compiled kernel on a session's device: its launches and its record."""

import time
import warnings
from collections.abc import Sequence
from typing import Any

from .._device import VERDICTS
from .._errors import KernelFault, PlanishWarning
from .._launch import Argument, Statistics
from .._session import KernelRecord, Mismatch, Session
from ._generators import digest
from ._rival import Dispatch, Rival


class FailedAssert(KernelFault, RuntimeError):
    """Tests that were written for a GPU expect torch's exception, and its words."""


class LoadedKernel:
    def __init__(self, session: Session, name: str, code: bytes) -> None:
        self.session, self.name, self.code = session, name, code
        self.kernel = session.device.load(code).kernels[name]
        self._digest = digest(code)
        self._rival: Rival | None = None

    def launch(
        self, source: Any, metadata: Any, groups: tuple[int, int, int], args: Sequence[Argument], timed: bool
    ) -> Statistics:
        session, record = self.session, self._record(metadata)
        lanes, lds = metadata.num_warps * metadata.warp_size, metadata.shared
        dispatch = Dispatch(groups, lanes, args, lds)
        theirs, obstacle = None, ""
        if session.settings.compare:
            if record.generator == "planish":
                self._rival = self._rival or Rival(session, source, metadata)
                theirs, obstacle = self._rival.rehearse(dispatch)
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
                # A rehearsal is held to fewer rules, so its success may say nothing.
                if obstacle or not (fault.rule in VERDICTS or session.settings.strict):
                    fault.add_note(obstacle or "Triton's own code ran this launch to its end.")
            raise fault from None
        finally:
            record.seconds += time.perf_counter() - start
        record.instructions += statistics.instructions

        if self._rival and theirs is not None:
            differences = self._rival.differences(statistics.changes, theirs, dispatch)
            report = "\n".join(map(str, differences))
            if differences and self._rival.agrees_without_fusion(statistics.changes, dispatch):
                obstacle = f"The two agree only with fusion off.\n{report}"
            else:
                record.compared += 1
                session.differences += differences
                if differences:
                    raise Mismatch(report)
        if obstacle:
            record.not_compared = obstacle.partition("\n")[0]
            warnings.warn(f"{self.name} was not compared. {obstacle}", PlanishWarning, stacklevel=2)
        return statistics

    def _record(self, metadata: Any) -> KernelRecord:
        records = self.session.kernels
        if metadata.hash not in records:
            is_ours = getattr(metadata, "planish_code", None) == self._digest
            lanes = metadata.num_warps * metadata.warp_size
            records[metadata.hash] = KernelRecord.of(
                self.kernel, "planish" if is_ours else "llvm", lanes, metadata.shared
            )
        return records[metadata.hash]
