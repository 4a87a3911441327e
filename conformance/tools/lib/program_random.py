"""Makes random programs. Each has a theme, which says what most of its statements do."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

from lib import program as p
from lib.gpu import Machine
from lib.program import ROW, ROWS, TOTALS

KINDS = ["assign", "point", "load", "store", "move", "atomic", "contribute", "wave", "call", "branch", "loop", "leave"]
#: The weight of each kind of statement.
THEMES = {
    "pointers": [2, 4, 9, 7, 1, 1, 0.3, 0.2, 2, 3, 1, 0.5],
    "calls": [2, 1, 1, 1, 0.3, 1, 3, 4, 5, 4, 1, 1],
    "modifiers": [12, 0.3, 1, 1, 0, 0, 0.3, 2, 1, 2, 1, 0.3],
    "clang": [5, 2, 3, 3, 0.7, 1, 1, 2, 3, 4, 2, 1.5],
}
OPERATIONS = ["add", "add", "sub", "mul", "and", "or", "xor", "xor", "shl", "lshr", "ashr"] * 2 + [
    "udiv",
    "urem",
    "mulhi",
]
WAVE_OPERATIONS = [
    "ballot",
    "rank",
    "first",
    "last",
    "permute",
    "shift",
    "swap",
    "reduce.add",
    "reduce.umax",
    "reduce.xor",
]
#: About how many statements a wave may run.
MOST_WORK = 250


@dataclass(frozen=True)
class Context:
    depth: int = 0
    #: How often the statements here may run, for one call of their function.
    turns: int = 1
    counters: tuple[p.Variable, ...] = ()
    #: Under a `switch`, C's `break` would not leave the loop.
    may_break: bool = False


class Writer:
    def __init__(self, rng: Random, theme: str, machine: Machine) -> None:
        self.rng, self.theme = rng, theme
        #: HIP has no word for some things, and forbids atomics on the stack.
        self.is_hip = theme == "clang"
        self.weights = [weight * rng.choice([0.3, 1, 1, 2]) for weight in THEMES[theme]]
        self.arities = {"fmed3": 3, "fract": 1, "frexp.mant": 1, "fdot2": 5}
        self.arities |= {} if self.is_hip else {"fmul.legacy": 2} | ({} if machine.is_cdna else {"fma.legacy": 3})
        self.arities |= {"dot4.f32.fp8.fp8": 1} if machine.cpu.startswith("gfx12") else {}
        self.functions: list[p.Function] = []
        self.work: dict[p.Function, int] = {}
        #: Functions whose results depend on which lanes call them together.
        self.convergent: set[p.Function] = set()
        self.function = p.Function("", p.Signature((), 0, 1), [], [], [])
        self.counters: tuple[p.Variable, ...] = ()

    def number(self) -> p.Number:
        return p.Number(self.rng.choice([self.rng.randrange(9), self.rng.randrange(70), self.rng.getrandbits(32)]))

    def variable(self) -> p.Variable:
        return self.rng.choice(self.function.variables)

    def target(self) -> p.Variable:
        """The first parameter is never assigned: it stays uniform, or bounds a recursion."""
        return self.rng.choice(self.function.variables[1:])

    def value(self, depth: int = 2) -> p.Expression:
        rng, dice = self.rng, self.rng.random()
        if depth == 0 or dice < 0.25:
            leaves: list[p.Expression] = [self.number(), p.LaneId(), self.function.variables[0], *self.counters]
            return self.variable() if rng.random() < 0.65 else rng.choice(leaves)
        if dice > (0.55 if self.theme == "modifiers" else 0.98):
            name, arity = rng.choice(list(self.arities.items()))
            signs = tuple(rng.choice(["", "", "-", "-", "|", "-|"]) for _ in range(arity))
            operands = tuple(self.value(depth - 1 if rng.random() < 0.2 else 0) for _ in signs)
            return p.Modified(name, operands, signs, rng.choice(["", "", "-", "clamp", "double"]))
        if dice < 0.33:
            return p.Choice(self.condition(depth - 1), self.value(depth - 1), self.value(depth - 1))
        if dice < 0.4:
            return self.load()
        return p.Binary(rng.choice(OPERATIONS), self.value(depth - 1), self.value(depth - 1))

    def condition(self, depth: int = 1) -> p.Condition:
        rng, dice = self.rng, self.rng.random()
        if depth and dice < 0.2:
            return p.Logic(rng.choice(["and", "or"]), self.condition(0), self.condition(0))
        if depth and dice < 0.26:
            return p.LiesIn(rng.choice(["shared", "private"]), self.pointer())
        if dice < 0.45:
            return p.Compare(rng.choice(["ult", "slt"]), self.value(depth), self.value(0))
        tested = rng.choice([self.value(depth), self.value(depth), p.LaneId(), self.function.variables[0]])
        bits = p.Binary("and", tested, p.Number(rng.choice([1, 1, 2, 3, 4, 16, 32, 33])))
        return p.Compare(rng.choice(["eq", "ne"]), bits, p.Number(0))

    def row(self, may_be_private: bool = True) -> p.Row:
        counts = {"global": ROWS, "shared": ROWS, "private": len(self.function.arrays) * may_be_private}
        space = self.rng.choice([space for space, count in counts.items() if count])
        return p.Row(space, self.rng.randrange(counts[space]))

    def pointer(self, depth: int = 1) -> p.Pointer:
        dice = self.rng.random()
        if depth and dice < 0.15:
            return p.PointerChoice(self.condition(0), self.pointer(0), self.pointer(0))
        return self.rng.choice(self.function.pointers) if dice < 0.5 and self.function.pointers else self.row()

    def place(self, pointer: p.Pointer | None = None, size: int = 0) -> p.Place:
        index = self.value(0) if self.rng.random() < 0.35 else p.Number(self.rng.randrange(ROW))
        return p.Place(pointer or self.pointer(), size or self.rng.choice([1, 2, 4, 4, 4, 4, 8, 16]), index)

    def load(self) -> p.Load:
        return p.Load(self.place(), self.rng.random() < 0.05)

    def atomic(self) -> p.Atomic:
        rng, pointer = self.rng, self.pointer()
        if self.is_hip:
            pointer = p.PointerChoice(self.condition(0), self.row(False), self.row(False))
        op = rng.choice(["add", "sub", "and", "or", "xor", "umax", "umin", "xchg", "cmpxchg"])
        ordering = rng.choice(["monotonic", "monotonic", "acquire", "release", "seq_cst"])
        return p.Atomic(self.target(), op, self.place(pointer, rng.choice([1, 2, 4, 4, 4])), self.value(1), ordering)

    def call(self, callees: list[p.Function], context: Context) -> p.Call:
        rng, signature = self.rng, callees[0].signature
        is_convergent = any(callee in self.convergent for callee in callees)
        in_unison = any(signature.inreg) and (is_convergent or rng.random() < 0.6)
        if is_convergent or in_unison:
            self.convergent.add(self.function)
        self.work[self.function] += context.turns * sum(self.work[callee] for callee in callees)
        values = [self.value(len(signature.inreg) < 6) for _ in signature.inreg]
        pointers = [self.pointer() for _ in range(signature.pointers)]
        targets = [self.target() for _ in range(signature.results)]
        return p.Call(targets, callees, self.value(0), values, pointers, in_unison)

    def any_call(self, context: Context) -> p.Statement | None:
        spare = (MOST_WORK - self.work[self.function]) // context.turns
        if not (affordable := [callee for callee in self.functions if self.work[callee] < spare]):
            return None
        callee = self.rng.choice(affordable)
        alike = [other for other in affordable if other.signature == callee.signature]
        call = self.call(alike[:3] if self.rng.random() < 0.5 else [callee], context)
        return p.If(self.condition(), [call], []) if context.depth == 0 and self.rng.random() < 0.6 else call

    def statement(self, context: Context) -> p.Statement:
        rng, is_kernel = self.rng, self.function.name == "test"
        self.work[self.function] += context.turns
        self.counters, inner = context.counters, replace(context, depth=context.depth + 1)
        if is_kernel and context.depth == 0 and rng.random() < 0.04:
            return p.Exchange(self.target(), rng.choice([1, 32, 47]), rng.randrange(ROW // 4))
        match rng.choices(KINDS, self.weights)[0]:
            case "point" if self.function.pointers:
                return p.Point(rng.choice(self.function.pointers), self.pointer())
            case "load":
                target = self.target()
                other = target if rng.random() < 0.5 else self.load()
                return p.Assign(target, p.Binary(rng.choice(OPERATIONS[:3]), self.load(), other))
            case "store":
                return p.Store(self.place(), self.value(1), rng.random() < 0.05)
            case "move":
                return p.Move(self.pointer(), self.pointer(), rng.choice([0, 4, 7, 16]), rng.choice([3, 8, 20, 48]))
            case "atomic":
                return self.atomic()
            case "contribute":
                spaces: list[str | p.Condition] = ["global", "global", "shared", "shared", self.condition(0)]
                index = self.value(0) if rng.random() < 0.25 else p.Number(rng.randrange(2))
                return p.Contribute(rng.choice(TOTALS), rng.choice(spaces), index, self.value(1))
            case "wave":
                self.convergent.add(self.function)
                op = rng.choice(WAVE_OPERATIONS + ["write_last", "whole_wave"] * (not self.is_hip))
                return p.Wave(self.target(), op, self.value(1), self.value(0))
            case "call" if call := self.any_call(context):
                return call
            case "branch" if context.depth < 3 and rng.random() < 0.2:
                value, inner = self.value(1), replace(inner, may_break=False)
                return p.Switch(value, [self.block(inner, 1, 2) for _ in range(rng.randint(2, 4))])
            case "branch" if context.depth < 3:
                return p.If(self.condition(), self.block(inner, 1, 4), self.block(inner, 0, rng.choice([0, 3])))
            case "loop" if context.depth < 3 and context.turns < 9:
                counter, count = p.Variable(f"turn{context.depth}"), self.value(0)
                inner = Context(inner.depth, 3 * context.turns, (*context.counters, counter), may_break=True)
                return p.Loop(counter, count, self.block(inner, 1, 4))
            case "leave" if ways := ["return"] * (not is_kernel) + ["break", "continue"] * context.may_break:
                return p.Leave(rng.choice(ways), self.condition())
        return p.Assign(self.target(), self.value())

    def block(self, context: Context, fewest: int, most: int) -> list[p.Statement]:
        return [self.statement(context) for _ in range(self.rng.randint(fewest, most))]

    def write(self, name: str, signature: p.Signature, statements: int) -> p.Function:
        rng = self.rng
        parameters = [p.Variable(f"a{number}") for number in range(len(signature.inreg))]
        pointers = [p.PointerVariable(f"p{number}") for number in range(signature.pointers)]
        arrays = [not self.is_hip and rng.random() < 0.1 for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        attribute = rng.choice(["noinline"] * 5 + ["", "alwaysinline"])
        self.function = function = p.Function(
            name, signature, parameters, pointers, arrays, attribute, rng.random() < 0.6
        )
        self.work[function], self.counters = 3, ()
        for number in range(rng.choice([1, 2, 3, 4, 6, 12, 30] if name == "test" else [1, 1, 2, 3, 4, 14])):
            variable = p.Variable(f"v{number}", rng.choice([32] * 9 + [1, 5, 8, 16]))
            function.prologue.append(p.Assign(variable, self.load() if rng.random() < 0.5 else self.value(1)))
            function.variables.append(variable)
        for number in range(rng.randint(0, 2)):
            pointer = p.PointerVariable(f"q{number}")
            function.prologue.append(p.Point(pointer, p.PointerChoice(self.condition(0), self.row(), self.row())))
            function.pointers.append(pointer)
        function.body = self.block(Context(), statements // 2, statements)
        return function

    def recurse(self, function: p.Function) -> None:
        """Makes it call itself while one of the two low bits of its first parameter is set."""
        depth, self.counters = p.Binary("and", function.variables[0], p.Number(3)), ()
        call = self.call([function], Context(turns=3))
        call.values[0] = p.Binary("sub", depth, p.Number(1))
        function.attribute = "noinline"
        function.body.insert(
            self.rng.randint(0, len(function.body)), p.If(p.Compare("ne", depth, p.Number(0)), [call], [])
        )

    def signature(self) -> p.Signature:
        rng = self.rng
        share = 0 if self.is_hip else rng.choice([0, 0, 0.5])
        inreg = tuple(number < 6 and rng.random() < share for number in range(rng.choice([1, 2, 2, 3, 4, 4, 9, 34])))
        return p.Signature(inreg, rng.randint(0, 2), rng.choice([1, 1, 1, 2, 5]))

    def program(self) -> p.Program:
        rng, signature = self.rng, self.signature()
        for number in range(rng.randint(2, 4) if self.theme == "calls" else rng.randint(0, 3)):
            signature = signature if rng.random() < 0.5 else self.signature()
            function = self.write(f"f{number}", signature, rng.choice([2, 4, 6]))
            if self.work[function] < 25 and rng.random() < 0.12:
                self.recurse(function)
            self.functions.append(function)
        kernel = self.write("test", p.Signature((False, False), 0, 1), 12)
        return p.Program(self.functions, kernel, rng.choice([64, 64, 64, 50, 96]), rng.getrandbits(32))


def generate(seed: int, theme: str, machine: Machine) -> p.Program:
    return Writer(Random(seed), theme, machine).program()
