"""Runs code on the launch of a case of the Triton corpus, and holds its results to those of Triton's own code."""

import importlib.util
import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from lib import gpu
from lib.harness import ROOT, cached, digest
from lib.process import Command, Failure, run
from lib.triton_corpus import Case

#: LLVM's own code breaks these. A kernel that breaks another rule has no one right result.
EXCUSED = ["--rule=barrier-wait=off", "--rule=write-back-wait=off", "--rule=xnack-clause=off", "--rule=hazard=off"]


class Differs(Failure):
    """The code ran to its end, and left other values than the reference."""


@dataclass(frozen=True)
class Counts:
    instructions: int
    cycles: int

    @staticmethod
    def read(folder: Path) -> "Counts":
        stats = json.loads((folder / "stats.json").read_text())
        return Counts(stats["instructions"], stats["cycles"])


def load_tolerance() -> Any:
    """The rule of --planish-compare. Importing its package would need Triton."""
    spec = importlib.util.spec_from_file_location("tolerance", ROOT / "crates/python/planish/triton/_tolerance.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


tolerance = load_tolerance()


@cache
def simulator_version() -> bytes:
    """By its source, so that a new build of the compiler keeps the results."""
    return digest(*(file.read_bytes() for file in sorted(ROOT.glob("crates/sim/src/**/*.rs")))).encode()


def compare(case: Case, name: str, ours: Path, theirs: Path) -> None:
    """A buffer that a run left as it was has no file."""
    files = [
        folder / name if (folder / name).exists() else case.folder / name for folder in (case.folder, ours, theirs)
    ]
    before, got, want = (np.load(file) for file in files)
    wrong = got != want
    if wrong.any() and (format := tolerance.FORMATS.get(case.about["elements"][name])):
        typical = tolerance.typical(format.decode(want[want != before]))
        got, want = format.decode(got), format.decode(want)
        wrong &= ~tolerance.agree(got, want, format, typical, case.about["narrowing"])
    if wrong.any():
        at = int(np.argmax(wrong))
        raise Differs(
            f"{name}[{at}] is {got[at]}, and {want[at]} with Triton's code; {wrong.sum()} of {wrong.size} differ"
        )


class Runner:
    """Each result is kept in the cache, so only code that has changed runs again."""

    def __init__(self, simulator: Command, case: Case) -> None:
        self.simulator, self.case = simulator, case
        self.buffers = [name for name, element in case.about["elements"].items() if element != "scratch"]
        inputs = (case.folder / name for name in ["launch.json", "case.json", *self.buffers])
        self.key = digest(simulator_version(), repr(simulator[1:]).encode(), *(file.read_bytes() for file in inputs))

    def entry(self, *codes: Path) -> str:
        return (
            f"triton-results/{digest(self.key.encode(), *(digest(code.read_bytes()).encode() for code in codes))[:24]}"
        )

    def simulate(self, code: Path, out: Path, flags: Command = ()) -> None:
        outputs: Command = ["--out", out, "--stats", out / "stats.json"]
        run("run", [*self.simulator, code, self.case.folder / "launch.json", *outputs, *flags], limit=gpu.SECONDS)

    def reference(self, code: Path) -> Path:
        """The folder of the counts and the changed buffers that LLVM's code gives."""

        def fill(into: Path) -> None:
            self.simulate(code, into, EXCUSED)
            for name in self.buffers:
                if np.array_equal(np.load(into / name), np.load(self.case.folder / name)):
                    (into / name).unlink()

        return cached(self.entry(code), fill)

    def check(self, code: Path, reference: Path) -> Counts:
        """Raises Differs unless the two codes agree. The buffers stay beside `code`."""

        def fill(into: Path) -> None:
            self.simulate(code, code.parent)
            for name in self.buffers:
                compare(self.case, name, code.parent, self.reference(reference))
            (into / "stats.json").write_bytes((code.parent / "stats.json").read_bytes())

        return Counts.read(cached(self.entry(code, reference), fill))
