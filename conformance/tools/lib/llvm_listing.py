"""The functions of a code object, as LLVM's disassembler reads them."""

import re
from dataclasses import dataclass
from pathlib import Path

from lib.gpu import TRIPLE
from lib.process import Failure, run


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    text: str
    #: LLVM's number for the opcode, and the operands as MIR spells them.
    opcode: int
    operands: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def destination(self) -> int | None:
        return self.end + 4 * signed_half(self.operands[0]) if re.match("s_c?branch", self.text) else None


@dataclass
class Function:
    name: str
    cpu: str
    is_kernel: bool
    code: list[Instruction]


@dataclass
class Listing:
    #: What tells LLVM's tools the processor and its modes.
    flags: list[str]
    functions: list[Function]


def signed_half(text: str) -> int:
    return (int(text) + 0x8000) % 0x10000 - 0x8000


def register(name: str) -> str:
    return "$" + re.sub(r"_(gfx9plus|gfx11plus|gfxpre11|vi|ci)(?=_|$)", "", name).lower()


def units(operand: str) -> set[str]:
    """The 32-bit registers that an operand of MIR names."""
    return {"vcc_lo", "vcc_hi"} if operand == "$vcc" else set(re.findall(r"[vas]gpr\d+|vcc_lo|vcc_hi", operand))


def operand(kind: str, value: str) -> str:
    if kind == "Reg":
        return register(value)
    return str(int(re.findall(r"-?(?:0x)?[0-9a-f]+", value.removeprefix("lit"))[0], 0))


def target_flags(header: str) -> tuple[str, list[str]]:
    ((cpu, modes),) = re.findall(r"Flags:.*?(gfx[\w-]+)(.*)", header)
    features = [sign + name for name in ("xnack", "sramecc") for sign in "+-" if name + sign in modes]
    features += ["+wavefrontsize64"] * (".wavefront_size: 64" in header and not cpu.startswith("gfx9"))
    features += ["+cumode"] * bool(re.search(r"workgroup_processor_mode: +(0|false)", header))
    return cpu, [f"-mcpu={cpu}", *(f"-mattr={feature}" for feature in features)]


def read(path: Path) -> Listing:
    header = run("readelf", ["llvm-readelf-22", "-h", "-s", "-n", "-W", path]).text
    cpu, flags = target_flags(header)
    sizes = {name: int(size, 0) for size, name in re.findall(r" (\w+) FUNC +\w+ +\w+ +\d+ (\S+)", header)}
    features = ",".join(flag.removeprefix("-mattr=") for flag in flags[1:])
    text = run("objdump", ["llvm-objdump-22", "-d", "-z", f"--mcpu={cpu}", f"--mattr={features}", path]).text
    rows: dict[str, list[tuple[int, str, bytes]]] = {}
    for start, name, body in re.findall(r"^([0-9a-f]+) <(.*)>:\n((?:\t.*\n)*)", text, re.MULTILINE):
        for spelled, at, words in re.findall(r"^\t(.*?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)", body, re.MULTILINE):
            if int(at, 16) < int(start, 16) + sizes.get(name, 0):
                encoded = b"".join(bytes.fromhex(word)[::-1] for word in words.split())
                rows.setdefault(name, []).append((int(at, 16), spelled, encoded))

    # Only llvm-mc shows opcodes and operands. Each distinct encoding is decoded once.
    encodings = list(dict.fromkeys(encoded for function in rows.values() for _, _, encoded in function))
    source = path.with_suffix(".bytes")
    source.write_text("".join(f"[{','.join(map(hex, encoded))}]\n" for encoded in encodings))
    shown = run("decode", ["llvm-mc-22", f"-triple={TRIPLE}", *flags, "--disassemble", "-show-inst", source]).text
    if len(parts := shown.split("<MCInst #")[1:]) != len(encodings):
        raise Failure("decode: llvm-mc does not know every instruction")
    decoded = {
        encoded: (
            int(part.split()[0]),
            tuple(operand(*found) for found in re.findall(r"<MCOperand (\w+):([^>]*)>", part)),
        )
        for encoded, part in zip(encodings, parts)
    }
    functions = [
        Function(
            name,
            cpu,
            f" {name}.kd" in header,
            [Instruction(at, len(raw), text, *decoded[raw]) for at, text, raw in code],
        )
        for name, code in rows.items()
    ]
    return Listing(flags, functions)
