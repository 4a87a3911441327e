"""Write LLVM IR as text: types, constants, instructions, and variables that become phis."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

FLOAT_CODES = {16: "e", 32: "f", 64: "d"}


@dataclass(frozen=True)
class Type:
    name: str  # of one element
    bits: int = 0  # of one element; 0 for pointers and structures
    lanes: int = 0  # 0 for a scalar

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.name}>" if self.lanes else self.name

    @property
    def is_float(self) -> bool:
        return self.name in ("half", "bfloat", "float", "double", "fp128")

    @property
    def element(self) -> Type:
        return self.times(0)

    @property
    def total_bits(self) -> int:
        return self.bits * (self.lanes or 1)

    @property
    def suffix(self) -> str:
        """How the name of an intrinsic spells this type."""
        kind = "bf" if self.name == "bfloat" else "f" if self.is_float else "i"
        return (f"v{self.lanes}" if self.lanes else "") + kind + str(self.bits)

    def times(self, lanes: int) -> Type:
        return replace(self, lanes=lanes)

    def as_int(self, bits: int = 0) -> Type:
        """The integer type with as many lanes, and by default as many bits."""
        return integer(bits or self.bits).times(self.lanes)


def integer(bits: int) -> Type:
    return Type(f"i{bits}", bits)


I1, I8, I16, I32, I64, I128 = map(integer, (1, 8, 16, 32, 64, 128))
HALF, FLOAT, DOUBLE = Type("half", 16), Type("float", 32), Type("double", 64)
BFLOAT = Type("bfloat", 16)
GLOBAL, PRIVATE = Type("$global"), Type("$private")  # pointers; each target fills in its own spelling


@dataclass(frozen=True)
class Value:
    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def pack(t: Type, number: float) -> bytes:
    """One element as it lies in memory. Integers wrap, floats round, and a bfloat is cut short."""
    if not t.is_float:
        return (int(number) % (1 << t.bits)).to_bytes((t.bits + 7) // 8, "little")
    if t.name == "bfloat":
        return pack(FLOAT, number)[2:]
    try:
        return struct.pack("<" + FLOAT_CODES[t.bits], number)
    except OverflowError:
        return pack(t, number * float("inf"))


def unpack(t: Type, data: bytes) -> float:
    """The element that `pack` made. An integer is unsigned."""
    if not t.is_float:
        return int.from_bytes(data, "little")
    if t.name == "bfloat":
        return unpack(FLOAT, bytes(2) + data)
    return float(struct.unpack("<" + FLOAT_CODES[t.bits], data)[0])


def literal(t: Type, number: float) -> str:
    if t.bits == 1:
        return "true" if int(number) & 1 else "false"
    if not t.is_float:
        half = 1 << t.bits - 1
        return str((int(number) + half) % (2 * half) - half)
    if t.bits == 16:
        return ("0xH" if t.name == "half" else "0xR") + pack(t, number)[::-1].hex().upper()
    (rounded,) = struct.unpack("<" + FLOAT_CODES[t.bits], pack(t, number))
    return "0x" + struct.pack(">d", rounded).hex().upper()


def vector(t: Type, numbers: Sequence[float | None]) -> Value:
    """A constant vector; None is a poison lane."""
    return Value(t, "<" + ", ".join(f"{t.name} {'poison' if n is None else literal(t, n)}" for n in numbers) + ">")


def constant(t: Type, number: float) -> Value:
    return vector(t, [number] * t.lanes) if t.lanes else Value(t, literal(t, number))


@dataclass(eq=False)
class Variable:
    """Something assigned in several blocks. Every path to a read must pass a write."""

    type: Type
    uniform: bool = False


@dataclass(eq=False)
class Block:
    label: str
    lines: list[str] = field(default_factory=list)
    predecessors: list[Block] = field(default_factory=list)  # one for each edge
    latest: dict[Variable, Value] = field(default_factory=dict)


class Function:
    """Appends instructions to the current block. A plain number stands for a constant of the other operand's type."""

    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self.count = 0
        self.block = Block("entry")
        self.blocks = [self.block]
        self.phis: list[tuple[Value, Variable, Block]] = []

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def do(self, text: str) -> None:
        self.block.lines.append(text)

    def emit(self, t: Type, text: str, stem: str = "v") -> Value:
        result = Value(t, "%" + self.name(stem))
        self.do(f"{result.text} = {text}")
        return result

    def op(self, opcode: str, a: Value, b: Value | float) -> Value:
        return self.emit(a.type, f"{opcode} {a}, {like(a, b).text}")

    def compare(self, predicate: str, a: Value, b: Value | float) -> Value:
        return self.emit(a.type.as_int(1), f"{'f' if a.type.is_float else 'i'}cmp {predicate} {a}, {like(a, b).text}")

    def select(self, condition: Value, a: Value, b: Value | float) -> Value:
        return self.emit(a.type, f"select {condition}, {a}, {like(a, b)}")

    def cast(self, opcode: str, a: Value, t: Type) -> Value:
        return a if a.type == t else self.emit(t, f"{opcode} {a} to {t}")

    def resize(self, a: Value, bits: int, signed: bool = False) -> Value:
        return self.cast("trunc" if bits < a.type.bits else "sext" if signed else "zext", a, a.type.as_int(bits))

    def call(self, t: Type, callee: str, arguments: Sequence[Value]) -> Value:
        return self.emit(t, f"call {t} @{callee}({', '.join(map(str, arguments))})")

    def intrinsic(self, name: str, *arguments: Value, result: Type | None = None) -> Value:
        """Call llvm.NAME.TYPE, where TYPE is that of the first argument and by default of the result."""
        callee, t = f"llvm.{name}.{arguments[0].type.suffix}", result or arguments[0].type
        self.declarations[callee] = f"declare {t} @{callee}({', '.join(str(a.type) for a in arguments)})"
        return self.call(t, callee, arguments)

    def extract(self, a: Value, index: Value | int) -> Value:
        return self.emit(a.type.element, f"extractelement {a}, {as_index(index)}")

    def insert(self, a: Value, element: Value, index: Value | int) -> Value:
        return self.emit(a.type, f"insertelement {a}, {element}, {as_index(index)}")

    def shuffle(self, a: Value, b: Value, mask: Sequence[int | None]) -> Value:
        return self.emit(a.type.times(len(mask)), f"shufflevector {a}, {b}, {vector(I32.times(len(mask)), mask)}")

    def member(self, t: Type, structure: Value, number: int) -> Value:
        return self.emit(t, f"extractvalue {structure}, {number}")

    def address(self, t: Type, base: Value, index: Value | int, stem: str = "p") -> Value:
        return self.emit(base.type, f"getelementptr inbounds {t}, {base}, {as_index(index)}", stem)

    def load(self, t: Type, pointer: Value, align: int) -> Value:
        return self.emit(t, f"load {t}, {pointer}, align {align}")

    def store(self, a: Value, pointer: Value, align: int) -> None:
        self.do(f"store {a}, {pointer}, align {align}")

    def new_block(self, stem: str) -> Block:
        return Block(self.name(stem))

    def enter(self, block: Block) -> None:
        self.block = block
        self.blocks.append(block)

    def terminate(self, text: str, targets: Sequence[Block]) -> None:
        self.do(text)
        for target in targets:
            target.predecessors.append(self.block)

    def jump(self, target: Block) -> None:
        self.terminate(f"br label %{target.label}", [target])

    def branch(self, condition: Value, yes: Block, no: Block) -> None:
        self.terminate(f"br {condition}, label %{yes.label}, label %{no.label}", [yes, no])

    def switch(self, selector: Value, default: Block, cases: dict[Value, Block]) -> None:
        rows = " ".join(f"{key}, label %{target.label}" for key, target in cases.items())
        self.terminate(f"switch {selector}, label %{default.label} [ {rows} ]", [default, *cases.values()])

    def write(self, variable: Variable, value: Value) -> None:
        self.block.latest[variable] = value

    def read(self, variable: Variable, block: Block | None = None) -> Value:
        block = block or self.block
        if variable not in block.latest:
            assert block is not self.blocks[0], "a variable is read before it is written"
            block.latest[variable] = Value(variable.type, "%" + self.name("phi"))
            self.phis.append((block.latest[variable], variable, block))
        return block.latest[variable]

    def finish(self) -> str:
        """The text of all blocks. A phi that can have only one value is replaced by that value."""
        inputs: dict[str, list[str]] = {}
        for phi, variable, block in self.phis:  # reading adds to the list
            inputs[phi.text] = [self.read(variable, source).text for source in block.predecessors]
        alias: dict[str, str] = {}

        def resolve(text: str) -> str:
            while text in alias:
                text = alias[text]
            return text

        known = -1
        while known != len(alias):
            known = len(alias)
            for name, sources in inputs.items():
                if name not in alias and len(others := set(map(resolve, sources)) - {name}) == 1:
                    alias[name] = others.pop()
        for phi, _, block in self.phis:
            if phi.text not in alias:
                pairs = ", ".join(
                    f"[ {text}, %{source.label} ]" for text, source in zip(inputs[phi.text], block.predecessors)
                )
                block.lines.insert(0, f"{phi.text} = phi {phi.type} {pairs}")
        text = "\n".join("\n  ".join([f"{block.label}:", *block.lines]) for block in self.blocks)
        return re.sub(r"%phi\d+", lambda found: resolve(found[0]), text)


def like(a: Value, b: Value | float) -> Value:
    return b if isinstance(b, Value) else constant(a.type, b)


def as_index(index: Value | int) -> Value:
    return index if isinstance(index, Value) else constant(I32, index)
