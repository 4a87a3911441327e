"""What a person reads after a run: the summary of a session, and the traceback of a fault."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from traceback import walk_tb
from types import TracebackType

from ._errors import KernelFault, LaunchError
from ._session import KernelRecord, Mismatch, Session

#: Rows of a list, unless the user says how many.
_ROWS = 20
_NAME_WIDTH = 48
_KERNEL = "<kernel>"
_FIGURES = {
    "VGPRs": "vgprs",
    "AGPRs": "agprs",
    "SGPRs": "sgprs",
    "V spills": "vgpr_spills",
    "S spills": "sgpr_spills",
    "LDS": "lds_bytes",
    "occupancy": "occupancy",
}
#: Their frames only pass a launch on.
_PLUMBING = {"planish", "triton", "torch", "tinygrad"}


def summary(session: Session, rows: int | None = None) -> Iterator[str]:
    """Lines. `rows` limits each list, unless it is 0."""
    rows = _ROWS if rows is None else rows or sys.maxsize
    records = list(session.kernels.values())
    launches = sum(record.launches for record in records)
    if not launches:
        yield "No kernel was launched on the simulated GPU."
        return
    by_name = itertools.groupby(sorted(records, key=lambda record: record.name), lambda record: record.name)
    kernels = sorted((list(variants) for _, variants in by_name), key=_interest, reverse=True)
    yield from _table([["kernel", "variants", "launches", *_FIGURES], *map(_row, kernels[:rows])])
    if len(kernels) > rows:
        yield f"... and {len(kernels) - rows:,} more. Those that spill come first, and then those that ran longest."
    yield (
        f"{_counted(launches, 'launch', 'launches')} of {_counted(len(kernels), 'kernel', 'kernels')}:"
        f" {sum(record.instructions for record in records):,} wave instructions"
        f" in {sum(record.seconds for record in records):.1f} s."
    )
    foreign = sorted({record.name for record in records if record.generator != "planish"})
    if foreign and session.settings.generator == "planish":
        yield "Not compiled by planish:"
        yield from _listed(foreign, rows)
    if session.settings.compare:
        yield from _comparisons(session, launches, rows)


def _comparisons(session: Session, launches: int, rows: int) -> Iterator[str]:
    records = session.kernels.values()
    compared, differences = sum(record.compared for record in records), len(session.differences)
    yield (
        f"{compared:,} of {_counted(launches, 'launch', 'launches')} compared with Triton's own code:"
        f" {_counted(differences, 'difference', 'differences')}."
    )
    yield from _listed([str(difference) for difference in session.differences], rows)
    missed = Counter[str]()
    for record in records:
        missed[f"{record.name}: {record.not_compared or 'no reason is known'}"] += record.launches - record.compared
    if missed := +missed:
        yield "Not compared:"
        yield from _listed([f"{count:,} x {reason}" for reason, count in missed.most_common()], rows)


def _interest(variants: Sequence[KernelRecord]) -> tuple[bool, int]:
    return any(each.vgpr_spills for each in variants), sum(each.instructions for each in variants)


def _row(variants: Sequence[KernelRecord]) -> list[str]:
    name = variants[0].name
    if len(name) > _NAME_WIDTH:
        # Generated names differ at their ends.
        name = f"{name[: _NAME_WIDTH - 15]}...{name[-12:]}"
    figures = (_range(getattr(each, field) for each in variants) for field in _FIGURES.values())
    return [name, str(len(variants)), str(sum(each.launches for each in variants)), *figures]


def _range(values: Iterable[int]) -> str:
    least, *others = sorted(set(values))
    return f"{least}-{others[-1]}" if others else str(least)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _listed(items: Sequence[str], rows: int) -> Iterator[str]:
    yield from (f"  {item}" for item in items[:rows])
    if len(items) > rows:
        yield f"  ... and {len(items) - rows:,} more"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def trim(error: BaseException) -> None:
    """Where a launch has stopped, leave only the user's frames in the traceback, and end it at the kernel's line."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        if isinstance(link, KernelFault | LaunchError | Mismatch | KeyboardInterrupt):
            _trim(link)
        link = link.__cause__ or link.__context__


def _trim(error: BaseException) -> None:
    if isinstance(error, KernelFault) and "step limit:" in error.message:
        error.add_note(
            "If the kernel is only slow, raise --planish-step-limit, or --step-limit of `python -m planish`."
        )
    traceback = _kernel_frame(error.file, error.line) if isinstance(error, KernelFault) else None
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        module = frame.f_globals.get("__package__") or frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in _PLUMBING and frame.f_code.co_name != _KERNEL:
            traceback = TracebackType(traceback, frame, -1, line)
    error.__traceback__ = traceback or error.__traceback__


def _kernel_frame(file: str | None, line: int | None) -> TracebackType | None:
    """A kernel's Python never runs, so this makes a frame that claims to be there."""
    if not (file and line and file.endswith(".py")):
        return None
    code = compile("frame()", file, "eval").replace(co_name=_KERNEL, co_firstlineno=line)
    return TracebackType(None, eval(code, {"frame": sys._getframe}), -1, line)
