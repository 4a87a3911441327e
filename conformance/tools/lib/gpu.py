"""What the GPU tools share: processors, compiling, and simulating."""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lib.harness import CONFORMANCE, Parser
from lib.process import Command, run
from numpy.typing import NDArray

TRIPLE = "amdgcn-amd-amdhsa"
CORPUS = CONFORMANCE / "generated/gpu"
FAMILIES = "gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201"
MACHINES = "gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1150,gfx1201,gfx1030:w64,gfx1100:w64,gfx1201:w64"
SECONDS = 300


@dataclass(frozen=True)
class Machine:
    """A processor and a wave size, written as gfx1100 or gfx1100:w64."""

    cpu: str
    wave: int

    @staticmethod
    def parse(text: str) -> "Machine":
        cpu, _, suffix = text.partition(":")
        if not cpu.startswith("gfx") or suffix not in ("", "w64"):
            raise argparse.ArgumentTypeError(f"{text} is not of the form gfx1100 or gfx1100:w64")
        return Machine(cpu, 64 if suffix or cpu.startswith("gfx9") else 32)

    @property
    def is_cdna(self) -> bool:
        return self.cpu.startswith("gfx9")

    @property
    def widens_waves(self) -> bool:
        return self.wave == 64 and not self.is_cdna

    @property
    def flags(self) -> list[str]:
        return [f"-mcpu={self.cpu}", *["-mattr=+wavefrontsize64"] * self.widens_waves]

    def __str__(self) -> str:
        return self.cpu + ":w64" * self.widens_waves


def add_machines(parser: Parser, default: str) -> None:
    def machines(text: str) -> list[Machine]:
        return [Machine.parse(name) for name in text.split(",")]

    parser.add_argument("--cpu", type=machines, default=default, metavar="A,B", help="default: %(default)s")


def seeded_parser(description: str | None, seeds: str) -> Parser:
    """For a tool that runs random programs. The seeds are dealt among the machines."""
    parser = Parser(description)
    parser.compiler()
    parser.simulator()
    parser.seeds(seeds)
    add_machines(parser, MACHINES)
    return parser


def is_llc(compiler: Command) -> bool:
    return Path(compiler[0]).name.startswith("llc")


def compile_ir(compiler: Command, source: Path, flags: Command, kind: str, out: Path, limit: int = SECONDS) -> Path:
    run("compile", [*compiler, source, f"-mtriple={TRIPLE}", *flags, f"-filetype={kind}", "-o", out], limit=limit)
    return out


def link(objects: Command, code: Path) -> Path:
    run("link", ["ld.lld-22", "-shared", *objects, "-o", code])
    return code


def build(compiler: Command, source: Path, flags: Command, limit: int = SECONDS) -> Path:
    """A code object beside the source. LLVM's llc needs a linker for that."""
    code = source.with_suffix(".hsaco")
    if is_llc(compiler):
        return link([compile_ir(compiler, source, flags, "obj", source.with_suffix(".o"), limit)], code)
    return compile_ir(compiler, source, flags, "hsaco", code, limit)


def write_launch(file: Path, kernel: str, groups: Sequence[int], lanes: Sequence[int], args: Sequence[object]) -> None:
    shape = {"groups": [*groups, 1, 1][:3], "group_size": [*lanes, 1, 1][:3]}
    file.write_text(json.dumps({"kernel": kernel, **shape, "args": args}) + "\n")


def simulate(
    simulator: Command,
    code: Path,
    groups: Sequence[int],
    lanes: Sequence[int],
    arguments: Mapping[str, NDArray[Any] | int],
    limit: int = SECONDS,
) -> dict[str, NDArray[Any]]:
    """Runs the kernel `test`, and gives what its buffers then hold. The launch file stays beside the code."""
    folder, launch = code.parent, code.with_suffix(".json")
    buffers = {name: value for name, value in arguments.items() if not isinstance(value, int)}
    for name, content in buffers.items():
        np.save(folder / f"{name}.npy", content)
    listed = [{"buffer": f"{name}.npy"} if name in buffers else {"u32": value} for name, value in arguments.items()]
    write_launch(launch, "test", groups, lanes, listed)
    run("run", [*simulator, code, launch, "--out", folder / "out"], limit=limit)
    return {name: np.load(folder / "out" / f"{name}.npy") for name in buffers}
