"""What the tools that generate GPU programs share: their flags, compiling, simulating, and keeping failures."""

import argparse
import json
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lib import aarch64 as a64
from lib.gpu import call
from numpy.typing import NDArray

TRIPLE = "amdgcn-amd-amdhsa"
REFERENCE = "llc-22"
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


def machines(text: str) -> list[Machine]:
    return [Machine.parse(name) for name in text.split(",")]


MACHINES = "gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1150,gfx1201,gfx1030:w64,gfx1100:w64,gfx1201:w64"


def seeded_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--llc", required=True, metavar="CMD", help="the compiler under test, with any extra flags")
    parser.add_argument("--run", required=True, metavar="CMD", help="the simulator, such as 'planish run --strict'")
    parser.add_argument("--seeds", type=a64.seeds, required=True, metavar="A-B", help="both ends included")
    parser.add_argument(
        "--cpu", type=machines, default=MACHINES, metavar="A,B", help="the seeds take turns (default: %(default)s)"
    )
    return parser


def is_llc(compiler: str) -> bool:
    return Path(shlex.split(compiler)[0]).name.startswith("llc")


def build(compiler: str, source: Path, flags: Sequence[str]) -> Path:
    """A code object beside the source. LLVM's llc needs a linker for that."""
    command = [*shlex.split(compiler), source, f"-mtriple={TRIPLE}", *flags]
    linked, obj = source.with_suffix(".hsaco"), source.with_suffix(".o")
    if is_llc(compiler):
        call("compile", [*command, "-filetype=obj", "-o", obj], SECONDS)
        call("link", ["ld.lld-22", "-shared", obj, "-o", linked], SECONDS)
    else:
        call("compile", [*command, "-filetype=hsaco", "-o", linked], SECONDS)
    return linked


def simulate(
    simulator: str, code: Path, groups: int, lanes: int, arguments: dict[str, NDArray[np.uint32] | int]
) -> dict[str, NDArray[np.uint32]]:
    """Runs the kernel `test`, and gives what its buffers then hold. The launch file stays beside the code."""
    folder, launch = code.parent, code.with_suffix(".json")
    buffers = {name: value for name, value in arguments.items() if not isinstance(value, int)}
    for name, content in buffers.items():
        np.save(folder / f"{name}.npy", content)
    listed = [{"buffer": f"{name}.npy"} if name in buffers else {"u32": value} for name, value in arguments.items()]
    shape = {"groups": [groups, 1, 1], "group_size": [lanes, 1, 1]}
    launch.write_text(json.dumps({"kernel": "test", **shape, "args": listed}) + "\n")
    call("run", [*shlex.split(simulator), code, launch, "--out", folder / "out"], SECONDS)
    return {name: np.load(folder / "out" / f"{name}.npy") for name in buffers}


def preserve(folder: Path, name: str) -> Path:
    """Copies the files of a failure to the cache."""
    kept = a64.CACHE.parent / "failures" / name
    shutil.rmtree(kept, ignore_errors=True)
    return Path(shutil.copytree(folder, kept))
