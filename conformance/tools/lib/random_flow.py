"""Random statements and control flow of one function.

It terminates because every cycle passes a counter's increment and a test of that counter. Conditions mostly lean on
evenly spread noise, so that nearly every block runs in some lane.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .ir_text import I1, I32, PRIVATE, Block, Type, Value, Variable, constant
from .random_constants import TABLE_START
from .random_integer import is_integer
from .random_values import GROUP, INDEX, INPUT, Values

MAX_NESTING = 4


@dataclass
class Callee:
    """Takes the index, the group, the input and `parameters`; returns its hash and, if there is a `result`, that too."""

    name: str
    parameters: list[tuple[Type, bool]]  # each with whether it is meant to be uniform
    result: Type | None

    @property
    def returns(self) -> Type:
        return Type(f"{{ i32, {self.result} }}") if self.result else I32


@dataclass
class Loop:
    head: Block
    done: Block
    may_repeat: Callable[[], Value] | None  # None if the head itself tests the counter


class Flow:
    def __init__(
        self, g: Values, statements: int, max_loops: int, callees: Sequence[Callee], leave: Callable[[], None]
    ) -> None:
        self.g, self.fn, self.rng = g, g.fn, g.rng
        self.budget, self.max_loops, self.callees, self.leave = statements, max_loops, callees, leave
        self.loops: list[Loop] = []
        self.nesting = 0
        self.has_called = False
        self.arrays: list[Value] = []  # all of one shape, so that a lane can choose among them
        self.array_type, self.array_length = I32, 0
        self.ballast: list[Variable] = []

    def build(self, ballast_words: int) -> None:
        g = self.g
        for _ in range(self.rng.randint(3, 7)):
            g.variables.append(self.variable(g.some_type(), g.some_uniformity()))
        if g.has("bools"):
            g.variables += [self.variable(I1, g.some_uniformity()) for _ in range(2)]
        if g.has("arrays"):
            self.make_arrays()
        while ballast_words > 0:
            t = max((g.some_type(lambda t: t.bits >= 32) for _ in range(2)), key=lambda t: t.total_bits)
            self.ballast.append(self.variable(t, g.has("uniform") and g.chance(0.3)))
            ballast_words -= t.total_bits // 32
        while self.budget > 0:
            self.region()
        if self.callees and not self.has_called:
            self.call()
        for variable in g.variables + self.ballast:
            g.observe(self.fn.read(variable), variable.uniform)
        for array in self.arrays:
            self.each_element(
                array, lambda pointer: g.observe(self.fn.load(self.array_type, pointer, self.array_type.bits // 8))
            )
        self.leave()

    def variable(self, t: Type, uniform: bool) -> Variable:
        variable, self.g.uniform = Variable(t, uniform), uniform
        self.fn.write(variable, self.g.constants.value(t) if self.g.chance(0.1) else self.g.load(t))
        return variable

    # ---- statements ----

    def statements(self) -> None:
        g = self.g
        for _ in range(g.pick(1, 1, 2, 3)):
            self.budget -= 1
            choices = [self.compute] * 4 + [self.assign] * 4 + [self.access_array] * 2 * bool(self.arrays)
            choices += [self.stir_ballast] * 2 * bool(self.ballast) + [self.call] * bool(
                self.callees and len(g.counters) < 3
            )
            self.rng.choice(choices)()
            if g.chance(0.5):
                g.flush()
        g.flush()

    def compute(self) -> None:
        g, uniform = self.g, self.g.some_uniformity()
        g.observe(g.expression(g.some_type(), uniform, g.pick(1, 2, 2, 3)), uniform)

    def assign(self) -> None:
        g, fn, variable = self.g, self.fn, self.rng.choice(self.g.variables)
        t, old = variable.type, fn.read(variable)
        twins = [v for v in g.variables if v is not variable and (v.type, v.uniform) == (t, variable.uniform)]
        if twins and g.chance(0.25):  # phis that feed each other
            twin = self.rng.choice(twins)
            fn.write(variable, fn.read(twin))
            fn.write(twin, old)
            return
        new = g.constants.value(t) if g.chance(0.12) else g.expression(t, variable.uniform, g.pick(1, 2))
        if g.chance(0.5):
            new = fn.op("fadd" if t.is_float else g.pick("add", "xor", "sub") if t.bits > 1 else "xor", old, new)
        else:
            g.observe(old, variable.uniform)
        fn.write(variable, new)

    def stir_ballast(self) -> None:
        """Change a few of the long-lived values, so that they meet at joins and cannot be loaded afresh."""
        for variable in self.rng.sample(self.ballast, min(len(self.ballast), self.rng.randint(2, 8))):
            source = self.rng.choice(
                [v for v in self.ballast if v.type == variable.type and v.uniform >= variable.uniform]
            )
            other = self.g.constants.value(source.type) if source is variable else self.fn.read(source)
            self.fn.write(
                variable, self.fn.op("fsub" if source.type.is_float else "sub", self.fn.read(variable), other)
            )

    def call(self) -> None:
        g = self.g
        callee = self.rng.choice(self.callees) if self.has_called else self.callees[-1]  # the last calls the others
        self.has_called = True
        arguments = [
            g.constants.value(t) if g.chance(0.2) else g.expression(t, uniform, 0) for t, uniform in callee.parameters
        ]
        returned = self.fn.call(callee.returns, callee.name, [INDEX, GROUP, INPUT, *arguments])
        g.observe(self.fn.member(I32, returned, 0) if callee.result else returned)
        if callee.result:
            g.pool.append((self.fn.member(callee.result, returned, 1), False))
            g.observe(*g.pool[-1])

    # ---- private arrays ----

    def make_arrays(self) -> None:
        g = self.g
        t = self.array_type = g.some_type(lambda t: t.element in TABLE_START and t.total_bits <= 128)
        self.array_length = g.pick(2, 3, 4, 5, 8, *((16, 33, 70) if g.has("loops") else ()))
        self.arrays = [
            self.fn.emit(PRIVATE, f"alloca [{self.array_length} x {t}], align 16$stack", "array")
            for _ in range(g.pick(1, 1, 2))
        ]
        g.uniform = False
        for array in self.arrays:
            self.each_element(array, lambda pointer: self.fn.store(g.load(t), pointer, t.bits // 8))

    def each_element(self, array: Value, visit: Callable[[Value], None]) -> None:
        g, fn = self.g, self.fn
        if self.array_length <= 8:
            for n in range(self.array_length):
                visit(fn.address(self.array_type, array, n))
            return
        counter, head, done = Variable(I32, True), fn.new_block("each"), fn.new_block("done")
        g.flush()
        fn.write(counter, constant(I32, 0))
        fn.jump(head)
        fn.enter(head)
        g.counters.append(counter)
        visit(fn.address(self.array_type, array, fn.read(counter)))
        g.flush()
        g.counters.pop()
        fn.write(counter, fn.op("add nuw nsw", fn.read(counter), 1))
        fn.branch(fn.compare("ult", fn.read(counter), self.array_length), head, done)
        fn.enter(done)

    def access_array(self) -> None:
        g, fn, t = self.g, self.fn, self.array_type
        for storing in g.pick((True,), (False,), (True, False)):
            array = self.rng.choice(self.arrays)
            if len(self.arrays) > 1 and g.chance(0.4):
                array = fn.select(self.condition(), *self.arrays)
            pointer = fn.address(
                t, array, g.below(g.expression(I32, g.some_uniformity(), g.pick(0, 1)), self.array_length)
            )
            if storing:
                fn.store(g.expression(t, g.some_uniformity(), 1), pointer, t.bits // 8)
            else:
                g.pool.append((fn.load(t, pointer, t.bits // 8), False))
                g.observe(*g.pool[-1])

    # ---- control flow ----

    def condition(self, rare: bool = False) -> Value:
        """True about half the time, or if `rare` at most a quarter. Leaves nothing waiting to be observed."""
        g, fn, uniform, roll = self.g, self.fn, self.g.some_uniformity(), self.rng.random()
        if roll < 0.1 and not uniform:  # whole waves go one way, or a single lane goes the other
            low = fn.op("and", INDEX, g.pick(63, 127))
            predicate, bound = ("eq", self.rng.randrange(32)) if rare else (g.pick("ult", "uge"), g.pick(16, 32, 33))
            result = fn.compare(predicate, low, bound)
        elif roll < 0.5:
            noise = g.noise(3, uniform)
            result = fn.compare("eq" if rare else "ult", noise, self.rng.randrange(8) if rare else g.pick(3, 4, 5))
        else:
            result = g.expression(I1, uniform, g.pick(0, 1, 1, 2))
            if rare or g.chance(0.6):
                one_in_four = fn.compare("eq", g.noise(2, uniform), self.rng.randrange(4))
                result = fn.op("and" if rare else "xor", result, one_in_four)
        g.flush()
        return result

    def branch(self, condition: Value, yes: Block, no: Block) -> None:
        if self.g.chance(0.2):
            condition, yes, no = self.fn.op("xor", condition, 1), no, yes
        self.fn.branch(condition, yes, no)

    def region(self) -> None:
        """Statements, perhaps around a construct. The block that is current afterwards is dominated by the one before."""
        g = self.g
        self.statements()
        if self.budget <= 0 or self.nesting >= MAX_NESTING or self.nesting and g.chance(0.15 * self.nesting):
            return
        may_loop = len(g.counters) < self.max_loops
        choices = (
            [self.choose] * 3 * g.has("branches")
            + [self.loop] * 3 * (may_loop and g.has("loops"))
            + [self.switch] * 2 * g.has("switches")
            + [self.tangle] * 2 * (g.has("gotos") or may_loop and g.has("irreducible"))
        )
        if choices:
            self.nesting += 1
            self.rng.choice(choices)()
            self.nesting -= 1
        self.perhaps_escape()

    def arm(self, block: Block, nested: bool = True) -> None:
        """Fill a block that dominates nothing after it."""
        known = len(self.g.pool)
        self.fn.enter(block)
        if nested:
            self.region()
        else:
            self.statements()
        del self.g.pool[known:]

    def choose(self) -> None:
        fn = self.fn
        arms, done = [fn.new_block(stem) for stem in ("then", "else")[: self.g.pick(1, 2)]], fn.new_block("join")
        self.branch(self.condition(), *(arms + [done])[:2])
        for block in arms:
            self.arm(block)
            fn.jump(done)
        fn.enter(done)

    def switch(self) -> None:
        g, fn, uniform = self.g, self.fn, self.g.some_uniformity()
        t = g.some_type(lambda t: is_integer(t) and not t.lanes and t.bits >= 8)
        if t in TABLE_START and not uniform and g.chance(0.4):
            g.uniform = False
            selector, numbers = g.load(t), g.constants.favourites(t)
        else:
            bits, base = g.pick(2, 3) if uniform else g.pick(2, 3, 4), int(g.pick(0, 0, -2, g.constants.number(t)))
            selector = fn.op("add", fn.resize(g.noise(bits, uniform), t.bits), base)
            numbers = [base + n for n in self.rng.sample(range(1 << bits), (1 << bits) * 3 // 4)]
        keys = list(dict.fromkeys(constant(t, n) for n in numbers))
        arms, done = [fn.new_block("case") for _ in range(min(len(keys), self.rng.randint(2, 5)))], fn.new_block("join")
        targets = arms + self.rng.choices(arms + [done], k=len(keys))
        fn.switch(selector, g.pick(done, arms[-1]), dict(zip(keys, targets)))
        for block, following in zip(arms, arms[1:] + [done]):
            self.arm(block, nested=g.chance(0.25))
            fn.jump(following if g.chance(0.25) else done)
        fn.enter(done)

    def trip_count(self) -> Value:
        """From 1 to 5: fixed, uniform, per lane, or rising with the outer loop's counter."""
        g, fn = self.g, self.fn
        if g.chance(0.25):
            return constant(I32, self.rng.randint(2, 5))
        if g.counters and g.chance(0.25):
            return fn.op("add", fn.op("and", fn.resize(fn.read(g.counters[-1]), 32), 3), 1)
        return fn.op("add", g.noise(2, g.some_uniformity()), g.pick(1, 2))

    def loop(self) -> None:
        g, fn = self.g, self.fn
        t = g.some_type(lambda t: is_integer(t) and not t.lanes and 8 <= t.bits <= 64) if g.chance(0.4) else I32
        step, start = g.pick(1, 1, 1, -1, 3), g.pick(0, 0, 1, -2, 60)
        end = fn.resize(self.trip_count(), t.bits)
        end = fn.op("mul", end, step) if step != 1 else end
        end = fn.op("add", end, start) if start else end
        counter, predicate = Variable(t, True), g.pick("ne", "slt" if step > 0 else "sgt")
        head, done, test_first = fn.new_block("loop"), fn.new_block("done"), g.chance(0.4)

        def may_repeat() -> Value:
            return fn.compare(predicate, fn.read(counter), end)

        fn.write(counter, constant(t, start))
        fn.jump(head)
        fn.enter(head)
        g.counters.append(counter)
        # Uniform in each round, but lanes that leave in different rounds must each keep their own.
        g.uniform = g.has("uniform")
        leaving = [(fn.read(counter), g.uniform), (g.load(g.some_type()), g.uniform)]
        if g.has("bools"):
            leaving.append((fn.compare("eq", g.noise(1, g.uniform), 0), g.uniform))
        g.pool += leaving
        if test_first:
            body = fn.new_block("round")
            self.branch(may_repeat(), body, done)
            fn.enter(body)
        known = len(g.pool)
        fn.write(counter, fn.op(g.pick("add", "add nsw"), fn.read(counter), step))
        self.loops.append(Loop(head, done, None if test_first else may_repeat))
        for _ in range(g.pick(1, 1, 2)):
            self.perhaps_escape()
            self.region()
        self.loops.pop()
        g.counters.pop()
        if test_first:
            fn.jump(head)
        else:
            self.branch(may_repeat(), head, done)
        del g.pool[known:]
        fn.enter(done)
        for value, uniform in leaving:
            g.observe(value, uniform)
        g.flush()

    def perhaps_escape(self) -> None:
        """A rare jump out of, or back to the head of, any loop around here; or a return."""
        g, fn = self.g, self.fn
        loop = g.pick(self.loops[-1], *self.loops) if self.loops and g.has("exits") and g.chance(0.65) else None
        if not loop and not (g.has("returns") and g.chance(0.2)):
            return
        condition, again = self.condition(rare=True), g.chance(0.45)
        if loop and again and loop.may_repeat:
            condition = fn.op("and", condition, loop.may_repeat())
        target = loop and (loop.head if again else loop.done)
        side, rest = target if target and g.chance(0.5) else fn.new_block("escape"), fn.new_block("stay")
        self.branch(condition, side, rest)
        if side is not target:
            known = len(g.pool)
            self.arm(side, nested=False)
            if target:
                fn.jump(target)
            else:
                self.leave()
            del g.pool[known:]
        fn.enter(rest)

    def tangle(self) -> None:
        """A chain of blocks with edges that skip ahead; if `cyclic`, also a cycle that has two ways in."""
        g, fn = self.g, self.fn
        cyclic = g.has("irreducible") and len(g.counters) < self.max_loops and (not g.has("gotos") or g.chance(0.6))
        nodes, done = [fn.new_block("node") for _ in range(self.rng.randint(2, 5))], fn.new_block("join")
        counter, limit = Variable(I32, True), self.trip_count() if cyclic else None
        fn.write(counter, constant(I32, 0))
        self.branch(self.condition(), nodes[0], self.rng.choice(nodes[1:]))
        g.counters += [counter] * cyclic
        for n, node in enumerate(nodes):
            following, *later = nodes[n + 1 :] + [done]
            self.arm(node, nested=g.chance(0.2))
            known = len(g.pool)
            if limit and (not later or g.chance(0.3)):
                fn.write(counter, fn.op("add", fn.read(counter), 1))
                again = fn.compare("ule", fn.read(counter), limit)
                again = fn.op("and", again, self.condition()) if g.chance(0.6) else again
                self.branch(again, self.rng.choice(nodes[: n + 1]) if later else nodes[0], following)
            elif later and g.chance(0.8):
                self.branch(self.condition(), following, self.rng.choice(later))
            else:
                fn.jump(following)
            del g.pool[known:]
        if cyclic:
            g.counters.pop()
        fn.enter(done)
