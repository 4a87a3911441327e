"""LLVM's table of AMDGPU opcodes, to get from an encoded instruction back to the pseudo-instruction that its passes know."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lib.harness import cached, digest, scratch
from lib.process import run

PRINTER = Path(__file__).with_suffix(".cpp")
#: The numbers of LLVM's `SIEncodingFamily` that a processor's opcodes may belong to, the likeliest first.
FAMILIES = {"gfx90a": [8, 5, 1, 3], "gfx9": [9, 8, 5, 1, 3], "gfx10": [6, 7], "gfx11": [10], "gfx12": [11]}


@dataclass(frozen=True)
class Opcode:
    name: str
    results: int
    #: The result must not overlap a source.
    is_early: bool
    #: For each operand, the result that it is tied to, or -1.
    ties: tuple[int, ...]
    implicit_results: tuple[str, ...]
    implicit_sources: tuple[str, ...]


def print_table(into: Path) -> None:
    include, libraries = run("llvm-config", ["llvm-config-22", "--includedir", "--libdir"]).text.split()
    # libLLVM hides getMCOpcode. The archive has it, with constructors that would register libLLVM's flags twice.
    archive, drop = f"{libraries}/libLLVMAMDGPUUtils.a", ["-R", ".init_array", "-R", ".rela.init_array"]
    with scratch() as work:
        run("objcopy", ["llvm-objcopy-22", *drop, archive, "utils.a"], work)
        link = ["-fuse-ld=lld", "utils.a", "-Wl,--gc-sections", f"{libraries}/libLLVM-22.so", "-o", "print"]
        run("clang", ["clang++-22", "-std=c++17", "-fno-rtti", f"-I{include}", PRINTER, *link], work)
        (into / "opcodes.txt").write_bytes(run("print opcodes", [work / "print"]).output)


class Table:
    def __init__(self) -> None:
        key = digest(PRINTER.read_bytes(), run("llvm-config", ["llvm-config-22", "--version"]).output)
        self.opcodes: list[Opcode] = []
        self.pseudos: dict[tuple[int, int], list[Opcode]] = defaultdict(list)
        for line in (cached(f"llvm-opcodes/{key[:10]}", print_table) / "opcodes.txt").read_text().splitlines():
            name, results, is_early, ties, writes, reads, encodings = line.split("|")
            implicit = tuple(writes.split()), tuple(reads.split())
            self.opcodes.append(
                opcode := Opcode(name, int(results), is_early == "1", tuple(map(int, ties.split())), *implicit)
            )
            for family, real in enumerate(encodings.split()):
                if real not in ("-1", "65535"):
                    self.pseudos[family, int(real)].append(opcode)
        self.named = {opcode.name: opcode for opcode in self.opcodes}

    def pseudo(self, number: int, cpu: str) -> Opcode:
        real = self.opcodes[number]

        def distance(pseudo: Opcode) -> tuple[int, ...]:
            return (
                len(pseudo.ties) != len(real.ties),
                "_mac_" in pseudo.name,
                not real.name.startswith(pseudo.name),
                len(pseudo.name),
            )

        families = next(families for prefix, families in FAMILIES.items() if cpu.startswith(prefix))
        found = next((self.pseudos[family, number] for family in families if (family, number) in self.pseudos), [real])
        return min(found, key=distance)

    def matrix_form(self, opcode: Opcode, operands: list[str]) -> Opcode:
        """An MFMA has a pseudo for results in AGPRs and one for VGPRs, and of each one that ties C to D."""
        if "_MFMA" not in opcode.name:
            return opcode
        stem = re.sub(r"(_mac)?(_vgprcd)?_e64$", "", opcode.name)
        ending = "_vgprcd_e64" if operands[0].startswith("$v") else "_e64"
        names = [f"{stem}_mac{ending}"] * (operands[0] == operands[3]) + [stem + ending]
        return next((self.named[name] for name in names if name in self.named), opcode)


table = cache(Table)
