"""Compares the two runs of a folded pair, allowing for what LLVM IR leaves open.

The stepwise run shows the value of every node in every lane. A lane is excused if, with those values, some step that its
result depends on is poison or has more than one right answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from lib.ir_text import FLOAT, Type, Value, pack, unpack
from lib.pair_kernel import Constant, Input, Kernel, Node, Pair, Step, stored_type, stride
from lib.pair_operations import Trait
from lib.pair_values import LANES

QUIET_BITS = {"half": 9, "bfloat": 6, "float": 22, "double": 51}
SMALLEST_NORMAL_FLOAT = 2.0**-126
#: Of zeros with both signs, these may give either.
UNORDERED_ZEROS = ("minnum", "maxnum", "vector.reduce.fmin", "vector.reduce.fmax", "amdgcn.fmed3")


@dataclass
class Run:
    kernel: Kernel
    output: bytes

    def of_all_lanes(self, node: Node) -> bytes:
        start = self.kernel.places[node]
        return self.output[start : start + stride(node.type) * LANES]

    def elements(self, node: Node, lane: int) -> list[bytes]:
        start, size = self.kernel.places[node] + lane * stride(node.type), stored_type(node.type).bits // 8
        return [self.output[at : at + size] for at in range(start, start + size * (node.type.lanes or 1), size)]

    def numbers(self, node: Node, lane: int) -> list[float]:
        return [unpack(node.type, data) for data in self.elements(node, lane)]

    def show(self, node: Node, lane: int) -> str:
        spelled = [f"0x{data[::-1].hex()}" for data in self.elements(node, lane)]
        numbers = [f"{number:g}" for number in self.numbers(node, lane)] if node.type.is_float else []
        return " ".join(spelled) + (f" ({' '.join(numbers)})" if numbers else "")


def is_signalling(t: Type, data: bytes) -> bool:
    return t.is_float and math.isnan(unpack(t, data)) and not int.from_bytes(data, "little") >> QUIET_BITS[t.name] & 1


def is_exact(name: str, t: Type, operands: Sequence[float], result: float) -> bool:
    """Whether a step is not rounded, so that fusing it with a neighbour changes nothing."""
    if not all(map(math.isfinite, operands)):
        return True
    if not math.isfinite(result):
        return False
    a, b, c = map(Fraction, [*operands, 0][:3])
    if name == "fmuladd" and unpack(t, pack(t, operands[0] * operands[1])) != a * b:
        return False
    exact = {"fadd": a + b, "fsub": a - b, "fmul": a * b, "fma": a * b + c, "fmuladd": a * b + c}
    return exact.get(name, result) == result


def element_is_open(step: Step, operands: Sequence[float], result: float) -> bool:
    """For one element of an operation that works element by element."""
    name, t, flags, first = step.operation.name, step.type, step.flags, operands[0]
    numbers = [*operands, result]
    if "nnan" in flags and any(map(math.isnan, numbers)) or "ninf" in flags and any(map(math.isinf, numbers)):
        return True
    if "nsz" in flags and (result == 0 or name == "fdiv" and 0 in operands):
        return True
    if "contract" in flags or name == "fmuladd":
        return not is_exact(name, t, operands, result)
    match name:
        case "fptosi":
            return not -(1 << t.bits - 1) - 1 < first < 1 << t.bits - 1
        case "fptoui":
            return not -1 < first < 1 << t.bits
        case "ctlz" | "cttz" | "abs":
            return step.choices[0] == "i1 true" and first == (1 << t.bits - 1 if name == "abs" else 0)
        case "frexp":
            return not t.is_float and not math.isfinite(first)
    return False


@dataclass
class Judge:
    folded: Run
    stepwise: Run
    known: dict[tuple[Node, int | None], bool] = field(default_factory=dict)

    def wrong_lane(self, result: Step) -> int | None:
        if self.folded.of_all_lanes(result) == self.stepwise.of_all_lanes(result):
            return None
        wrong = (lane for lane in range(LANES) if self.differs(result, lane) and not self.is_open(result, lane))
        return next(wrong, None)

    def differs(self, result: Step, lane: int) -> bool:
        t = result.type
        for ours, theirs in zip(self.folded.elements(result, lane), self.stepwise.elements(result, lane)):
            are_nans = result.has_loose_nans and math.isnan(unpack(t, ours)) and math.isnan(unpack(t, theirs))
            if ours != theirs and not are_nans:
                return True
        return False

    def is_open(self, node: Node, lane: int) -> bool:
        if not isinstance(node, Step):
            return False
        crosses = Trait.CROSSES_LANES in node.operation.traits
        key = node, None if crosses else lane
        if key not in self.known:
            self.known[key] = any(self.is_open_in(node, each) for each in (range(LANES) if crosses else [lane]))
        return self.known[key]

    def is_open_in(self, step: Step, lane: int) -> bool:
        run, name, traits, operands = self.stepwise, step.operation.name, step.operation.traits, step.operands
        if name == "select" and not operands[0].type.lanes:
            operands = [operands[0], operands[1 if run.numbers(operands[0], lane)[0] else 2]]
        if any(self.is_open(operand, lane) for operand in operands):
            return True
        values = [run.numbers(operand, lane) for operand in operands]
        for operand, numbers in zip(operands, values):
            is_loose = isinstance(operand, Step) and operand.has_loose_nans
            if Trait.READS_BITS in traits and is_loose and any(map(math.isnan, numbers)):
                return True
        if Trait.MOVES in traits:
            return False
        if any(is_signalling(x.type, data) for x in operands for data in run.elements(x, lane)):
            return True
        if Trait.APPROXIMATE in traits and not any(isinstance(x, Input) for x in Pair("", [step]).nodes):
            return True
        flat = [number for numbers in values for number in numbers]
        if name in UNORDERED_ZEROS and len({math.copysign(1, number) for number in flat if number == 0}) == 2:
            return True
        if name in ("amdgcn.wave.reduce.fadd", "amdgcn.wave.reduce.fsub"):  # Their order is not given.
            return not all(0 < abs(number) < 1000 and (number * 16).is_integer() for number in flat)
        if run.kernel.flushes and self.may_flush(step, lane):
            return True
        return any(element_is_open(step, each[:-1], each[-1]) for each in zip(*values, run.numbers(step, lane)))

    def may_flush(self, step: Step, lane: int) -> bool:
        """A denormal `float` may be taken for zero or not, and `bfloat` is computed as `float`."""
        run = self.stepwise
        affected = [x for x in (*step.operands, step) if x.type.element == FLOAT or x.type.name == "bfloat"]
        sources = [abs(number) for x in step.operands if x.type.is_float for number in run.numbers(x, lane)]
        may_have_flushed = (
            any(0 < number < 2.0**-60 or number > 2.0**60 for number in sources) or "exp" in step.operation.name
        )
        return any(
            abs(number) <= SMALLEST_NORMAL_FLOAT and (number != 0 or x is step and may_have_flushed)
            for x in affected
            for number in run.numbers(x, lane)
        )

    def explain(self, pair: Pair, result: Step, lane: int) -> str:
        """The pair as IR, with one lane's values."""
        lines = [f"{text}  ; {self.stepwise.show(node, lane)}" for node, text in spelled(pair).items()]
        last = f"in lane {lane}, folded %{pair.nodes.index(result)} is {self.folded.show(result, lane)}"
        return "\n".join([*lines, last])


def spelled(pair: Pair) -> dict[Node, str]:
    """The IR of each node but the constants."""
    names = {node: node.text if isinstance(node, Constant) else f"%{index}" for index, node in enumerate(pair.nodes)}
    texts: dict[Node, str] = {}
    for node, name in names.items():
        if isinstance(node, Input):
            texts[node] = f"{name} = {node.home} {node.type}"
        elif isinstance(node, Step):
            texts[node] = node.text(name, [Value(x.type, names[x]) for x in node.operands])
    return texts


def listing(pair: Pair) -> str:
    return "\n".join(spelled(pair).values())
