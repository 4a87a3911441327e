"""Makes folded pairs: an operation, with operands and a result of the shapes that an instruction can absorb."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

from lib import pair_operations as ops
from lib.gpu import Machine
from lib.ir_text import FLOAT, HALF, I8, I16, I32, Type, constant, vector
from lib.pair_intrinsics import amdgcn
from lib.pair_kernel import Constant, Input, Node, Pair, Step, in_order, stride
from lib.pair_operations import Need, Operation, Trait
from lib.pair_values import LANES, MASKS, POOL, any_constant, pool_offset

#: Operations that instructions commonly join with a neighbour, as in `v_add3`, `v_fma` and `v_max3`.
JOINED = {"add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "smin", "smax", "umin", "umax", "select"}
JOINED |= {"fadd", "fsub", "fmul", "fma", "minnum", "maxnum", "minimum", "maximum", "icmp", "fcmp"}
FLAGS = ["", "", "", "", "contract ", "contract ", "nsz ", "nnan ", "nnan nsz ", "nnan ninf nsz contract "]

Shape = Callable[[], Node]


class Catalogue:
    """The operations of one machine."""

    def __init__(self, machine: Machine) -> None:
        self.by_name: dict[str, list[Operation]] = defaultdict(list)
        self.giving: dict[tuple[Type, bool], list[Operation]] = defaultdict(list)
        self.taking: dict[tuple[Type, bool], list[Operation]] = defaultdict(list)
        self.dpp: dict[Type, list[Operation]] = defaultdict(list)
        for operation in [*ops.generic(), *amdgcn(machine)]:
            self.by_name[operation.name].append(operation)
            if ".dpp" in operation.name:
                self.dpp[operation.result].append(operation)
            if max(t.total_bits for t in (operation.result, *operation.operands)) <= 64:
                self.giving[operation.result, operation.name in JOINED].append(operation)
                for t in {t for index, t in enumerate(operation.operands) if index not in operation.needs}:
                    self.taking[t, operation.name in JOINED].append(operation)


catalogue = cache(Catalogue)


class Shaper:
    """Makes one pair."""

    def __init__(self, rng: Random, machine: Machine) -> None:
        self.rng, self.wave, self.catalogue = rng, machine.wave, catalogue(machine)
        self.is_tame = rng.random() < 0.3
        self.flags = rng.choice(FLAGS)
        self.uniform_share = rng.choice([0, 0, 0.3, 0.3, 1])
        self.made: list[Node] = []

    def pair(self, name: str, operation: Operation) -> Pair:
        rng = self.rng
        result = subject = self.apply(operation, 2)
        if not subject.type.lanes and subject.type.bits in (8, 16, 32) and rng.random() < 0.15:
            twins = [subject, self.apply(operation, 1) if rng.random() < 0.5 else self.value(subject.type, 0)]
            result = self.step(ops.build(subject.type.times(2)), *rng.sample(twins, 2))
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            result = self.use(result)
        steps = [node for node in in_order([result]) if isinstance(node, Step)]
        results = dict.fromkeys([result, *rng.sample(steps, rng.random() < 0.12)])
        branches = {step: rng.choice(["uniform", "divergent"]) for step in rng.sample(steps, rng.random() < 0.06)}
        return Pair(name, list(results), branches)

    def step(self, operation: Operation, *operands: Node) -> Step:
        takes_flags = Trait.TAKES_FLAGS in operation.traits and self.rng.random() < 0.85
        choices = [self.rng.choice(values) for values in operation.choices]
        self.made.append(step := Step(operation, operands, choices, self.flags if takes_flags else ""))
        return step

    def op(self, name: str, a: Node, b: Node | float) -> Step:
        """A binary instruction or intrinsic. A number stands for a constant."""
        t = a.type
        is_call = "min" in name or "max" in name
        traits = Trait.TAKES_FLAGS if t.is_float else Trait.NONE
        operation = ops.intrinsic(name, t, t, t, traits=traits) if is_call else ops.binary(name, t)
        return self.step(operation, a, self.number(t, b) if isinstance(b, int | float) else b)

    def cast(self, name: str, a: Node, t: Type) -> Step:
        return self.step(ops.cast(name, a.type, t), a)

    def number(self, t: Type, number: float) -> Constant:
        return Constant(t, constant(t, number).text)

    def one_of(self, shapes: Sequence[Shape]) -> Node:
        return self.rng.choice(shapes)()

    # Operands

    def apply(self, operation: Operation, depth: int, given: Node | None = None) -> Step:
        """The operation, with `given` as one of its operands."""
        needs, types = operation.needs, operation.operands
        place = given and self.rng.choice([i for i, t in enumerate(types) if t == given.type and i not in needs])
        operands = [
            given if given and index == place else self.operand(t, needs.get(index), depth)
            for index, t in enumerate(types)
        ]
        return self.step(operation, *operands)

    def operand(self, t: Type, need: Need | None, depth: int) -> Node:
        rng = self.rng
        match need:
            case None:
                return self.value(t, depth)
            case Need.UNIFORM:
                return self.constant(t) if rng.random() < 0.3 else self.input(t, rng.choice(["scalar", "uniform"]))
            case Need.DIVISOR if rng.random() < 0.6:
                return self.number(t, rng.choice([2, 3, 5, 7, 10, 16, 64, 100, 127, -2, -3, -8, -128]))
            case Need.DIVISOR:
                return self.op("or", self.op("and", self.value(t, depth - 1), -2), 2)
            case Need.EXPONENT:
                return self.value(t, 0) if rng.random() < 0.5 else self.cast("sext", self.value(t.as_int(8), 0), t)
        limit = {Need.COUNT: t.bits, Need.INDEX: 2}.get(need, self.wave)
        if need != Need.INDEX and rng.random() < 0.5:
            return self.number(t, rng.choice([rng.randrange(limit), rng.randrange(0, limit, 8)]))
        return self.op(
            "and", self.operand(t, Need.UNIFORM if need == Need.UNIFORM_LANE else None, depth - 1), limit - 1
        )

    def constant(self, t: Type) -> Constant:
        if t.lanes and self.rng.random() < 0.5:
            return Constant(t, vector(t, [any_constant(self.rng, t, self.is_tame) for _ in range(t.lanes)]).text)
        return self.number(t, any_constant(self.rng, t, self.is_tame))

    def input(self, t: Type, home: str) -> Input:
        within = self.rng.randrange(0, POOL - LANES * stride(t), min(stride(t), 16))
        return Input(t, pool_offset(I8 if t.bits == 1 else t.element, self.is_tame) + within, home)

    def value(self, t: Type, depth: int) -> Node:
        rng, dice = self.rng, self.rng.random()
        if dice < 0.17:
            return self.constant(t)
        if dice < 0.23 and (earlier := [node for node in self.made if node.type == t]):
            return rng.choice(earlier)
        if depth > 0 and (dice > 0.45 or t.bits == 1):
            return self.shaped(t, depth - rng.choice([1, 2]))
        is_uniform = rng.random() < self.uniform_share
        self.made.append(self.input(t, rng.choice(["scalar", "scalar", "uniform"]) if is_uniform else "divergent"))
        return self.made[-1]

    def shaped(self, t: Type, depth: int) -> Node:
        rng, dice = self.rng, self.rng.random()
        if t.bits == 1:
            compared = rng.choice(ops.SCALAR_INTEGERS + ops.SCALAR_FLOATS).times(t.lanes)
            if dice > 0.3:
                return self.apply(ops.compare(compared), depth + 1)
        if dice < 0.28 and (operations := self.catalogue.giving[t, dice < 0.22]):
            return self.apply(rng.choice(operations), depth)
        if dice < 0.36 and (moves := self.catalogue.dpp[t]):
            return self.apply(rng.choice(moves), depth)
        if t.bits == 1:
            return self.op("xor", self.value(t, depth), 1)
        if t.lanes > 4:
            return self.signed(self.value(t, 0)) if t.is_float and dice > 0.6 else self.rearranged(t, 0)
        if dice < (0.7 if t.lanes else 0.48):
            return self.rearranged(t, depth)
        return self.one_of(self.float_operands(t, depth) if t.is_float else self.integer_operands(t, depth))

    def rearranged(self, t: Type, depth: int) -> Node:
        rng = self.rng
        same_size = [other for other in ops.INTEGERS + ops.FLOATS if other.total_bits == t.total_bits and other != t]
        if same_size and rng.random() < 0.25:
            return self.cast("bitcast", self.value(rng.choice(same_size), depth), t)
        source = t.times(rng.choice([t.lanes or 2, t.lanes or 2, 2, 4]))
        if not t.lanes:
            return self.apply(ops.extract(source), depth)
        lane = rng.randrange(source.lanes)
        splat, mixed = [lane] * t.lanes, [rng.randrange(source.lanes * rng.choice([1, 2])) for _ in range(t.lanes)]
        return self.one_of([
            lambda: self.apply(ops.shuffle(source, splat), depth),
            lambda: self.apply(ops.shuffle(source, mixed), depth),
            lambda: self.apply(ops.shuffle(t, range(t.lanes)[::-1]), depth),
            lambda: self.step(ops.build(t), *[self.value(t.element, depth + 1)] * t.lanes),
            lambda: self.apply(ops.build(t) if t.lanes <= 4 else ops.insert(t), depth + 1),
        ])  # fmt: skip

    def signed(self, a: Node) -> Step:
        """Negated, made positive, or both."""
        t, kind = a.type, self.rng.randrange(4)
        if kind >= 2:
            a = magnitude = self.step(ops.intrinsic("fabs", t, t, traits=Trait.MOVES), a)
            if kind == 2:
                return magnitude
        return self.step(ops.negate(t), a)

    def converted(self, a: Node, t: Type) -> Step:
        return self.cast("fpext" if a.type.bits < t.bits else "fptrunc", a, t)

    def other_float(self, t: Type) -> Type:
        return self.rng.choice([e for e in [HALF, FLOAT, *ops.SCALAR_FLOATS] if e.bits != t.bits]).times(t.lanes)

    def float_operands(self, t: Type, depth: int) -> list[Shape]:
        rng, sign = self.rng, 1 << t.bits - 1
        opcode, mask = rng.choice([("xor", sign), ("or", sign), ("and", sign - 1)])
        return [
            *[lambda: self.signed(self.value(t, depth))] * 5,
            *[lambda: self.converted(self.value(self.other_float(t), depth + 1), t)] * 3,
            lambda: self.cast("bitcast", self.op(opcode, self.value(t.as_int(), depth), mask), t),
            lambda: self.cast(rng.choice(["sitofp", "uitofp"]), self.value(t.as_int(rng.choice([8, 16, 32])), 1), t),
        ]

    def resized(self, a: Node, t: Type) -> Step:
        return self.cast("trunc" if t.bits < a.type.bits else self.rng.choice(["zext", "sext"]), a, t)

    def other_integer(self, t: Type) -> Type:
        return t.as_int(self.rng.choice([bits for bits in (1, 8, 8, 16, 16, 32, 32, 64) if bits != t.bits]))

    def field(self, a: Node) -> Step:
        """A byte, a half or some other run of its bits, at the bottom."""
        rng, bits = self.rng, a.type.bits
        count = rng.randrange(0, bits, 8 if bits > 8 and rng.random() < 0.8 else 1)
        match rng.randrange(4):
            case 0:
                return self.op(rng.choice(["lshr", "ashr"]), a, count)
            case 1:
                return self.op("ashr", self.op("shl", a, count), max(count, bits - rng.choice([8, 16, 24])))
            case 2:
                return self.op("and", self.op("lshr", a, count), rng.choice([0xFF, 0xFFFF, 0x1F]))
        return self.op("and", a, rng.choice([0xFF, 0xFFFF, *MASKS]))

    def integer_operands(self, t: Type, depth: int) -> list[Shape]:
        wide = t.as_int(32 if t.bits < 32 else 64)
        return [
            *[lambda: self.resized(self.value(self.other_integer(t), depth), t)] * 3,
            *[lambda: self.field(self.value(t, depth))] * 3,
            *[lambda: self.resized(self.op("lshr", self.value(wide, depth), t.bits), t)] * (t.bits < 64),
            lambda: self.op("xor", self.value(t, depth), -1),
            lambda: self.op("sub", self.number(t, 0), self.value(t, depth)),
            lambda: self.op("shl", self.value(t, depth), self.rng.randrange(t.bits)),
        ]

    # Results

    def use(self, a: Step) -> Step:
        rng, dice, t = self.rng, self.rng.random(), a.type
        if t.lanes > 4:
            return self.signed(a) if t.is_float and dice > 0.5 else self.step(ops.extract(t), a)
        if dice < 0.3 and (operations := self.catalogue.taking[t, dice < 0.24]):
            return self.apply(rng.choice(operations), 1, a)
        if dice < 0.34 and (moves := self.catalogue.dpp[t]):
            return self.apply(rng.choice(moves), 0, a)
        if t.bits == 1:
            chosen = rng.choice(ops.SCALAR_INTEGERS + ops.SCALAR_FLOATS).times(t.lanes)
            if dice < 0.5 and not chosen.is_float:
                return self.op(rng.choice(["add", "sub", "and"]), self.value(chosen, 0), self.resized(a, chosen))
            return self.step(ops.select(chosen, t), a, self.value(chosen, 1), self.value(chosen, 1))
        if dice < 0.42:
            other = self.value(t, 1)
            compared: list[Node] = [a, other]
            arms: list[Node] = rng.sample(compared, 2) if rng.random() < 0.6 else [self.value(t, 1), self.value(t, 0)]
            return self.step(ops.select(t, t.as_int(1)), self.step(ops.compare(t), a, other), *arms)
        if dice < 0.52 and t.lanes:
            mask = [rng.randrange(t.lanes) for _ in range(t.lanes)]
            return self.step(ops.extract(t) if dice < 0.47 else ops.shuffle(t, mask), a)
        if dice < 0.52 and t.bits <= 16:
            return self.in_high_half(a)
        return self.use_float(a) if t.is_float else self.use_integer(a)

    def in_high_half(self, a: Step) -> Step:
        if self.rng.random() < 0.5:
            return self.apply(ops.insert(a.type.times(2)), 0, a)
        bits = self.cast("bitcast", a, a.type.as_int()) if a.type.is_float else a
        high = self.op("shl", self.cast("zext", bits, I32), 16)
        return self.op("or", high, self.cast("zext", self.value(I16, 1), I32))

    def between(self, a: Step, maximum: str, minimum: str, low: float, high: float) -> Step:
        if self.rng.random() < 0.6:
            return self.op(minimum, self.op(maximum, a, low), high)
        return self.op(maximum, self.op(minimum, a, high), low)

    def use_float(self, a: Step) -> Step:
        rng, t = self.rng, a.type
        low, high = rng.choice([(0.0, 1.0)] * 5 + [(-0.0, 1.0), (-1.0, 1.0), (0.5, 6.0), (2.0, 1.0)])
        match rng.randrange(10):
            case 0 if t in (HALF, FLOAT):
                operands: list[Node] = [a, self.number(t, low), self.number(t, high)]
                rng.shuffle(operands)
                return self.step(ops.intrinsic("amdgcn.fmed3", t, t, t, t, traits=Trait.READS_BITS), *operands)
            case 0 | 1 | 2:
                suffix = rng.choice(["num", "num", "num", "imum", "imumnum"])
                return self.between(a, "max" + suffix, "min" + suffix, low, high)
            case 3 | 4:
                return self.op("fadd", a, a) if rng.random() < 0.2 else self.op("fmul", a, rng.choice([0.5, 2.0, 4.0]))
            case 5 | 6:
                return self.signed(a)
            case 7:
                return self.cast("bitcast", a, t.as_int())
        return self.converted(a, self.other_float(t))

    def use_integer(self, a: Step) -> Step:
        rng, t = self.rng, a.type
        width = rng.choice([bits for bits in (4, 8, 16, 32) if bits < t.bits])
        match rng.randrange(8):
            case 0:
                low, high = rng.choice([(0, (1 << width) - 1), (-1 << width - 1, (1 << width - 1) - 1), (5, 3)])
                sign = rng.choice("ssu")
                return self.between(a, f"{sign}max", f"{sign}min", low, high)
            case 1 | 2:
                return self.field(a)
            case 3:
                return self.op("xor", a, -1)
            case 4:
                return self.cast(rng.choice(["sitofp", "uitofp"]), a, rng.choice([HALF, FLOAT]).times(t.lanes))
        return self.resized(a, self.other_integer(t))


def generate(seed: int, machine: Machine, count: int, names: Sequence[str]) -> list[Pair]:
    """Pair N depends only on the seed, N, the machine and the names."""
    by_name = catalogue(machine).by_name
    weighted = [name for name in names for _ in range(6 if name in JOINED else 1)]
    pairs = []
    for number in range(count):
        rng = Random(f"{seed}.{number}")
        operation = rng.choice(by_name[rng.choice(weighted)])
        pairs.append(Shaper(rng, machine).pair(f"{seed}.{number}", operation))
    return pairs
