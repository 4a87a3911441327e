"""Where the corpus of real Triton kernels lies, and what a case of it holds."""

import importlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lib.gpu import Machine
from lib.harness import CACHE, Parser
from lib.process import Failure

ROOT = CACHE / "triton-corpus"
#: The libraries' own caches, and a mark for each workload that has run.
WORK = ROOT / "work"
PARTS = ("tuning", "held-out")
CPUS = ("gfx942", "gfx1100")


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def cpu(self) -> str:
        return self.folder.parent.parent.name

    @cached_property
    def about(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "case.json").read_text()))

    @property
    def options(self) -> dict[str, Any]:
        return {key: tuple(value) if isinstance(value, list) else value for key, value in self.about["options"].items()}

    def target(self) -> Any:
        backends = importlib.import_module("triton.backends.compiler")
        return backends.GPUTarget("hip", self.cpu, Machine.parse(self.cpu).wave)

    def parse(self, context: Any) -> Any:
        """The module that Triton's front end made."""
        compiler = importlib.import_module("triton.compiler.compiler")
        return compiler.parse(str(self.folder / "source.mlir"), "ttir", context)

    def compile(self, parse: Callable[[Any], Any] | None = None, **options: Any) -> Any:
        """Has Triton compile that module."""
        compiler = importlib.import_module("triton.compiler")

        def kernel() -> None:
            """Stands for the Python function."""

        vars(kernel)["cache_key"] = self.about["hash"]
        source = compiler.ASTSource(kernel, {})
        source.make_ir = lambda *arguments: (parse or self.parse)(arguments[-1])
        return compiler.compile(source, self.target(), self.options | options)


def folder(part: str, cpu: str) -> Path:
    return ROOT / part / cpu


def cases(part: str, cpu: str, library: str = "*") -> list[Case]:
    return [Case(file.parent) for file in sorted(folder(part, cpu).glob(f"{library}/*/case.json"))]


def add_choice(parser: Parser) -> None:
    parser.add_argument("--part", choices=PARTS, default="tuning", help="held-out gives only totals (default: tuning)")
    parser.add_argument("--cpu", default=CPUS[0], help="default: %(default)s")
    parser.add_argument("--only", type=re.compile, metavar="REGEX", help="of LIBRARY/KERNEL, in the tuning part")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth case")


def chosen(args: Any) -> list[Case]:
    if args.only and args.part != "tuning":
        raise Failure("--only would show the figures of a kernel that is held out")
    found = [case for case in cases(args.part, args.cpu) if not args.only or args.only.search(case.name)]
    if not found:
        raise Failure(f"no such case is under {folder(args.part, args.cpu)}, which build-triton-corpus fills")
    return found[:: max(args.every, 1)]
