"""A folded pair, and the two kernels that compute a list of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lib.gpu import TRIPLE
from lib.ir_text import Type, Value
from lib.pair_operations import Operation, Trait
from lib.pair_values import LANES

GLOBAL = "ptr addrspace(1)"


def stored_type(t: Type) -> Type:
    return t.as_int(8) if t.bits == 1 else t


def stride(t: Type) -> int:
    """The bytes from one lane's value to the next."""
    return 1 << (stored_type(t).total_bits // 8 - 1).bit_length()


@dataclass(eq=False)
class Constant:
    type: Type
    text: str


@dataclass(eq=False)
class Input:
    type: Type
    offset: int
    #: "divergent", "scalar", or "uniform": the same in all lanes, but loaded by the vector unit.
    home: str


@dataclass(eq=False)
class Step:
    operation: Operation
    operands: Sequence[Node]
    choices: Sequence[object]
    flags: str = ""

    @property
    def type(self) -> Type:
        return self.operation.result

    @cached_property
    def has_loose_nans(self) -> bool:
        """Whether the bits of a NaN that it gives are the compiler's choice."""
        inherits = any(isinstance(operand, Step) and operand.has_loose_nans for operand in self.operands)
        return self.type.is_float and (inherits or Trait.MOVES not in self.operation.traits)

    def text(self, result: str, operands: Sequence[Value]) -> str:
        return self.operation.text.format(*operands, r=result, flags=self.flags, c=self.choices)


Node = Constant | Input | Step


def in_order(roots: Sequence[Node]) -> list[Node]:
    """Each node once, after its operands."""
    seen: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in seen:
            for operand in node.operands if isinstance(node, Step) else ():
                visit(operand)
            seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)


@dataclass(eq=False)
class Pair:
    name: str
    #: What is compared: the last step, and perhaps an earlier one, which then has two users.
    results: Sequence[Step]
    #: Steps that a branch, "uniform" or "divergent", parts from their operands.
    branches: dict[Step, str] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[Node]:
        return in_order(self.results)


class Kernel:
    """The text of a kernel, and where in its output it leaves which values."""

    def __init__(self, flushes: bool) -> None:
        self.flushes = flushes
        self.lines: list[str] = []
        self.places: dict[Node, int] = {}
        self.size = 0

    def name(self) -> str:
        return f"%v{len(self.lines)}"

    def emit(self, text: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def load(self, t: Type, pointer: str, manner: str = "") -> Value:
        stored = stored_type(t)
        value = self.emit(f"load {manner}{stored}, {pointer}, align {min(stride(t), 16)}")
        return Value(t, value if stored == t else self.emit(f"trunc {stored} {value} to {t}"))

    def input(self, node: Input) -> Value:
        pointer = "ptr addrspace(4)" if node.home == "scalar" else GLOBAL
        base = {"scalar": "%scalars", "uniform": "%in"}.get(node.home, f"%in{stride(node.type)}")
        address = self.emit(f"getelementptr i8, {pointer} {base}, i32 {node.offset}")
        return self.load(node.type, f"{pointer} {address}", "volatile " * (node.home == "uniform"))

    def compute(self, step: Step, operands: Sequence[Value]) -> Value:
        result = self.name()
        self.lines.append(step.text(result, operands))
        return Value(step.type, result)

    def store(self, node: Node, value: Value, manner: str = "") -> str:
        """Gives the pointer that it stores through."""
        t, stored = node.type, stored_type(node.type)
        text = value.text if stored == t else self.emit(f"zext {value} to {stored}")
        pointer = f"{GLOBAL} " + self.emit(f"getelementptr i8, {GLOBAL} %out{stride(t)}, i32 {self.size}")
        self.lines.append(f"store {manner}{stored} {text}, {pointer}, align {min(stride(t), 16)}")
        self.places[node] = self.size
        self.size += stride(t) * LANES
        return pointer

    def branch(self, kind: str) -> None:
        label = self.name()[1:]
        self.lines += [f"br i1 %{kind}, label %{label}.aside, label %{label}.on", f"{label}.aside:"]
        self.lines += [f"store volatile i32 0, {GLOBAL} %out4", f"br label %{label}.on", f"{label}.on:"]

    def add_folded(self, pair: Pair) -> None:
        values: dict[Node, Value] = {}
        for node in pair.nodes:
            if isinstance(node, Step):
                if node in pair.branches:
                    self.branch(pair.branches[node])
                values[node] = self.compute(node, [values[operand] for operand in node.operands])
            else:
                values[node] = self.input(node) if isinstance(node, Input) else Value(node.type, node.text)
        for result in pair.results:
            self.store(result, values[result])

    def add_stepwise(self, pair: Pair) -> None:
        """The volatile memory is the output, which so shows the value of every node."""
        pointers: dict[Node, str] = {}
        for node in pair.nodes:
            if isinstance(node, Step):
                value = self.compute(node, [self.load(x.type, pointers[x], "volatile ") for x in node.operands])
            else:
                value = self.input(node) if isinstance(node, Input) else Value(node.type, node.text)
            pointers[node] = self.store(node, value, "volatile ")

    def module(self) -> str:
        rows = [
            f"%{name}{size} = getelementptr [{size} x i8], {GLOBAL} %{name}, i32 %lane"
            for name in ("in", "out")
            for size in (1 << power for power in range(8))
        ]
        mode = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"' * self.flushes
        return "\n".join([
            f'target triple = "{TRIPLE}"',
            f"define amdgpu_kernel void @test({GLOBAL} noalias %in, {GLOBAL} noalias %out, i32 %zero)",
            f'    "amdgpu-flat-work-group-size"="{LANES},{LANES}" {mode} {{',
            "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
            f"%scalars = addrspacecast {GLOBAL} %in to ptr addrspace(4)",
            "%uniform = icmp ne i32 %zero, 0",
            "%divergent = icmp ult i32 %lane, %zero",
            *rows,
            *self.lines,
            "ret void\n}\n",
        ])  # fmt: skip
