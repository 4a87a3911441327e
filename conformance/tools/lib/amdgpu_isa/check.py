"""Compares the crate's decoder, printer, encoder, verifier and parser with llvm-mc.

The instructions come from llvm-mc, not from the opcode table: every opcode that it knows, with fields changed at random.
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lib.process import run

from .encodings import ABSENT, AGPR, LITERAL, TABLES, VGPR, Field, Layout
from .mc import Mc
from .probe import Form, Prober

SCALARS = [0, 1, 2, 4, 8, 96, 100, 101, 102, 104, 105, 106, 107, 108, 112, 123, 124, 125, 126, 127]
CONSTANTS = [128, 129, 192, 193, 208, 235, 238, 239, 240, 242, 247, 248, 251, 253, LITERAL, LITERAL, LITERAL]
VECTORS = [0, 1, 2, 3, 4, 30, 126, 127, 128, 130, 224, 252, 254, 255]
LITERALS = [0x1234, 0x12345678, 0xFE0B, 0xAF123456, 0x41]
DPP_PATTERNS = [0x1B, 0xE4, 0x101, 0x11F, 0x123, 0x130, 0x138, 0x140, 0x141, 0x142, 0x143, 0x150, 0x15F, 0x165]


DISAGREEMENTS = [
    r"v_(cmp|read)\w+ src_",  # It writes to read-only sources.
    r"s_\w+_f16 .*0x\w{5}",  # It gives some scalar f16 operands 32 bits.
    r"s_(buffer_)?load_b96 ttmp",  # It knows no triple of trap registers.
    r"s_(cbranch_join|movrels)\w* .*src_",  # It reads a register's number from a condition.
    r"v_(\w+_[iub]16|align).*0\.1591",  # It cannot read its own text of this constant on a 16-bit integer.
    r"\w+_atomic_.*NT_RETURN scope:SCOPE_SYS",  # It takes this hint for a load's bypass.
    r"image_(sample|gather).*MSAA",  # It has no encoding of so many addresses.
    r"v_swmmac.*index_key",  # It allows a bit less in wave32.
    r"v_cmpx?_class_f16.*0x\w{5}",  # It gives the mask 32 bits.
    r"v_interp_mov_f32\S* v\d+, 3,",  # It has no name for this parameter.
    r"v_pk_fmac_f16 v\d+, -?\d\.",  # It writes a float as a literal.
    r"v_(fma_mix|dot4_f32)\w+_dpp .*, (null|-?\d)",  # It takes only VGPRs here.
    r"s_version \d+\|",  # It adds parentheses.
]
"""Instructions on which llvm-mc is left to differ."""
#: Both halves of a pair read one VGPR, which gfx12 allows and llvm-mc-22 does not.
SHARED_SOURCE = r", (v\d+)\b.* :: .*, \1\b"


@dataclass
class Fault:
    check: str
    code: bytes
    expected: str
    got: str


@dataclass
class Report:
    mc: Mc
    tried: int
    valid: int
    """In the eyes of llvm-mc."""
    faults: list[Fault]


def operand(rng: random.Random, field: Field) -> int:
    codes = [VGPR + rng.choice(VECTORS), AGPR + rng.choice(VECTORS), rng.choice(SCALARS), rng.choice(CONSTANTS)]
    return rng.choice([code for code in codes if field.holds(code)] * 3 + [ABSENT])


def modifier(rng: random.Random, name: str, width: int) -> int:
    if name == "dpp_ctrl":
        return rng.choice(DPP_PATTERNS)
    small = rng.getrandbits(rng.randint(1, width))
    return rng.choice([rng.getrandbits(width), small, small, (1 << width) - 1 ^ 1 << rng.randrange(width)])


def mutate(rng: random.Random, isa: str, form: Form, layout: Layout) -> bytes | None:
    values = form.values | {"dpp_ctrl": 0x151} | ({"dst_sel": 6} if rng.random() < 0.3 else {})
    names = [role for role in layout.roles if role in form.widths] + layout.modifiers
    for name in rng.sample(names, min(len(names), rng.randint(1, 3))):
        field = layout.fields[name]
        values[name] = operand(rng, field) if name in layout.roles else modifier(rng, name, field.width)
    if any(values.get(role) == LITERAL for role in layout.roles):
        if isa[3] == "9" and layout.size > 4:
            return None  # The disassembler crashes on these.
        values["literal"] = rng.choice(LITERALS)
    code = layout.build(values)
    if form.kind in ("image", "sample") and isa[3] != "9" and rng.random() < 0.5:
        return scatter(rng, isa, bytearray(code))
    return code


def scatter(rng: random.Random, isa: str, code: bytearray) -> bytes:
    further = rng.choice([1, 2, 3, 4, 4, 5, 7, 10, 11] if isa == "gfx103" else [1, 2, 3, 4, 4])
    numbers = bytes(rng.choice(VECTORS[1:-3]) for _ in range(further))
    if isa == "gfx120":
        for at, number in zip((9, 10, 11) if code[3] >> 2 == 0x39 else (9, 10, 11, 7), numbers):
            code[at] = number
        return bytes(code)
    dwords = (further + 3) // 4
    code[0] |= dwords << (isa == "gfx103")
    return bytes(code) + numbers.ljust(4 * dwords, b"\0")


def pair(rng: random.Random, first: int, second: int) -> bytes:
    sources = [rng.choice([VGPR + rng.getrandbits(8), rng.choice(SCALARS + CONSTANTS)]) for _ in range(2)]
    seconds = [0 if number == 8 else rng.getrandbits(8) for number in (first, second)]  # A move has one source.
    low = 0x32 << 26 | first << 22 | second << 17 | seconds[0] << 9 | sources[0]
    high = rng.getrandbits(15) << 17 | seconds[1] << 9 | sources[1]
    has_literal = LITERAL in sources or {first, second} & {1, 2}
    return (low | high << 32).to_bytes(8, "little") + (rng.choice(LITERALS).to_bytes(4, "little") if has_literal else b"")


def samples(prober: Prober, count: int, seed: int) -> list[bytes]:
    """So many for each encoding of each opcode, and more of the few that have an immediate with a syntax of its own."""
    rng = random.Random(seed)
    codes: list[bytes | None] = []
    for form in prober.forms:
        layouts = [layout for kind, layout in prober.layouts.items() if kind.split("+")[0] == form.kind]
        codes.append(layouts[0].build(form.values))
        repeats = count * (10 if "simm16" in layouts[0].fields or "swizzle" in form.mnemonic else 1)
        codes += (mutate(rng, prober.isa, form, rng.choice([layouts[0], *layouts])) for _ in range(repeats))
    if prober.isa in ("gfx110", "gfx115", "gfx120"):
        codes += (pair(rng, first, second) for first in range(16) for second in range(20) for _ in range(count))
    return list(dict.fromkeys(code for code in codes if code))


def translate(program: Path, mc: Mc, codes: list[bytes], texts: list[str | None]) -> list[list[str]]:
    lines = "".join(f"{code.hex()}\t{text or ''}\n" for code, text in zip(codes, texts))
    done = run("translate", [program, mc.cpu, mc.features], given=lines)
    return [line.split("\t") for line in done.text.splitlines()]


def compare(program: Path, mc: Mc, codes: list[bytes]) -> Report:
    """Where the crate differs from llvm-mc.

    Code that llvm-mc turns into text and back must give the same text and bytes here, and verify. Any other code that
    verifies here must print as text that llvm-mc assembles to what is encoded here.
    """
    texts = mc.canonical(codes)
    answers = translate(program, mc, codes, texts)
    others = [printed if text is None and not verdict else None for text, (printed, _, verdict, _) in zip(texts, answers)]

    def faults() -> Iterator[Fault]:
        for code, text, answer, assembled in zip(codes, texts, answers, mc.assemble(others)):
            printed, encoded, verdict, parsed = answer
            if any(re.match(pattern, printed) for pattern in DISAGREEMENTS):
                continue
            if text is None:
                if mc.cpu.startswith("gfx12") and re.search(SHARED_SOURCE, printed):
                    continue
                if not verdict and (assembled or b"").hex() != encoded:
                    yield Fault("accept", bytes.fromhex(encoded), assembled.hex() if assembled else "refused", printed)
            elif printed != text:
                yield Fault("print", code, text, printed)
            elif encoded != code.hex():
                yield Fault("encode", code, text, encoded)
            elif verdict:
                yield Fault("verify", code, text, verdict)
            elif parsed != code.hex():
                yield Fault("parse", code, text, parsed)

    return Report(mc, len(codes), sum(text is not None for text in texts), list(faults()))


def build_translator() -> Path:
    command = ["cargo", "build", "-q", "-p", "planish-amdgpu-isa", "--example", "translate", "--message-format=json"]
    messages = run("build", command, TABLES).text.splitlines()
    return Path([path for message in messages if (path := json.loads(message).get("executable"))][-1])


def check_set(program: Path, count: int, seed: int, isa: str) -> list[Report]:
    prober = Prober(isa)
    prober.find_opcodes()
    prober.find_operands()
    codes = samples(prober, count, seed)
    return [compare(program, mc, codes) for mc in dict.fromkeys([prober.mc, prober.wave64])]


def target_of(path: Path) -> Mc:
    notes = run("readelf", ["llvm-readelf-22", "--notes", path]).text
    cpu, wave = re.search(r"amdhsa--([\w-]+)", notes), re.search(r"\.wavefront_size: +(\d+)", notes)
    assert cpu, f"{path} has no metadata"
    return Mc(cpu[1], f"+wavefrontsize{wave[1]}" if wave else "")


def check_objects(program: Path, mc: Mc, paths: list[Path]) -> Report:
    """Every instruction must verify, even if llvm-mc cannot read back its own text of it."""
    listing = run("disassemble", ["llvm-objdump-22", "-d", f"--mattr={mc.features}", *paths]).text
    words = dict.fromkeys(re.findall(r"// [0-9A-F]+: ([0-9A-F ]+)", listing))
    codes = [b"".join(bytes.fromhex(word)[::-1] for word in line.split()) for line in words]
    report = compare(program, mc, codes)
    for code, (printed, encoded, verdict, _) in zip(codes, translate(program, mc, codes, [None] * len(codes))):
        if verdict or encoded != code.hex():
            report.faults.append(Fault("round trip", code, printed, verdict or encoded))
    return report
