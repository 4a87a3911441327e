"""Reads tables/encodings.txt, and builds instructions from the values of their fields."""

import re
from dataclasses import dataclass

from lib.harness import ROOT

TABLES = ROOT / "crates/amdgpu-isa/tables"
SETS = {
    "gfx90a": "gfx90a",
    "gfx94": "gfx9-4-generic",
    "gfx942": "gfx942",
    "gfx950": "gfx950",
    "gfx103": "gfx1030",
    "gfx110": "gfx1100",
    "gfx115": "gfx1150",
    "gfx120": "gfx1200",
}
"""Each instruction set, and a processor that has it."""
ROLES = ["vdst", "sdst", "sdata", "src0", "src1", "src2", "src3", "src4", "vaddr", "vdata", "vdata1", "saddr", "sbase", "srsrc", "ssamp", "soffset"]
VGPR, AGPR, LITERAL, ABSENT = 256, 512, 255, -1
"""An operand's value is its source code, with AGPRs after VGPRs."""

Values = dict[str, int]


def parse_sets(text: str) -> list[str]:
    order = list(SETS)
    ranges = [part.split("-") for part in text.replace("all", "gfx90a-gfx120").split(",")]
    return [name for ends in ranges for name in order[order.index(ends[0]) : order.index(ends[-1]) + 1]]


def format_sets(sets: list[str]) -> str:
    order = list(SETS)
    runs: list[list[str]] = []
    for name in sets:
        if runs and order.index(runs[-1][-1]) + 1 == order.index(name):
            runs[-1].append(name)
        else:
            runs.append([name])
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


@dataclass
class Field:
    """Where a value lies."""

    pieces: list[tuple[int, int]]
    """The lowest bit and the width of each piece."""
    prefix: str = ""
    flag: str = ""
    flag_bit: int = 0
    absent: int = 0

    @staticmethod
    def parse(text: str) -> "Field":
        match = re.fullmatch(r"([vpq]?)([\d:,]+?)(?:,([asde])(\d+))?(?:\?(\d+))?", text)
        assert match, text
        ends = [[int(end) for end in piece.split(":")] for piece in match[2].split(",")]
        pieces = [(piece[-1], piece[0] - piece[-1] + 1) for piece in ends]
        return Field(pieces, match[1], match[3] or "", int(match[4] or 0), int(match[5] or 0))

    @property
    def width(self) -> int:
        return sum(width for _, width in self.pieces)

    def place(self, value: int) -> int:
        bits = 0
        for low, width in self.pieces:
            bits |= (value & (1 << width) - 1) << low
            value >>= width
        return bits

    def place_operand(self, code: int) -> int:
        if code == ABSENT:
            return self.place(self.absent)
        flag = {"a": code >= AGPR, "s": code < VGPR, "d": code != 106, "e": True, "": False}[self.flag]
        code = code - VGPR if code >= AGPR else code
        return self.place(code >> {"p": 1, "q": 2}.get(self.prefix, 0)) | flag << self.flag_bit

    def holds(self, code: int) -> bool:
        """Whether the field can tell this operand from others."""
        if code >= AGPR:
            return self.flag == "a"
        if self.prefix == "v":
            return code >= VGPR or self.flag == "s"
        return code < (128 if self.prefix else 1 << self.width)


class Layout:
    """One kind of encoding in one instruction set."""

    def __init__(self, items: dict[str, str]) -> None:
        fixed = {key: Field.parse(key) for key in items if key[0].isdigit()}
        self.fixed = sum(field.place(int(items[key], 0)) for key, field in fixed.items())
        self.fields = {key: Field.parse(text) for key, text in items.items() if key not in fixed}
        self.roles = [role for role in ROLES if role in self.fields]
        self.modifiers = [name for name in self.fields if name not in ROLES and name != "op"]
        self.size = max(low for field in (self.fields | fixed).values() for low, _ in field.pieces) // 32 * 4 + 4

    def build(self, values: Values) -> bytes:
        """`raw` holds further bits, and `literal` a dword that follows."""
        bits = self.fixed | values.get("raw", 0)
        for name, value in values.items():
            if field := self.fields.get(name):
                bits |= field.place_operand(value) if name in self.roles else field.place(value)
        literal = values["literal"].to_bytes(4, "little") if "literal" in values else b""
        return bits.to_bytes(self.size, "little") + literal


def read_layouts(isa: str) -> dict[str, Layout]:
    named: dict[str, dict[str, str]] = {}
    for line in (TABLES / "encodings.txt").read_text().splitlines():
        words = line.split("#")[0].split()
        if words and isa in parse_sets(words[1]):
            items = named.setdefault(words[0], {})
            for word in words[2:]:
                key, _, value = word.partition("=")
                items.update({key: value} if value else named[key])
    return {name: Layout(items) for name, items in named.items() if name[0] != "@"}
