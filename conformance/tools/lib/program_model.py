"""What a program means: an interpreter that runs all lanes in step, with a mask of the active ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lib import program as p
from lib.program import ROW, ROWS, TOTALS
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

#: A pointer is the number of one of the lane's rows: first the global ones, then those in LDS, then the stack.
FIRST_ROW = {"global": 0, "shared": ROWS, "private": 2 * ROWS}
MOST_ROWS = 64


def signed(a: Words) -> Array:
    return a.view(np.int32)


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": lambda a, b: a << (b & 31),
    "lshr": lambda a, b: a >> (b & 31),
    "ashr": lambda a, b: signed(a) >> signed(b & 31),
    "udiv": lambda a, b: a // (b | 1),
    "urem": lambda a, b: a % (b | 1),
    "mulhi": lambda a, b: a.astype(np.uint64) * b >> 32,
    "umax": np.maximum,
    "umin": np.minimum,
    "max": lambda a, b: np.maximum(signed(a), signed(b)),
    "xchg": lambda a, b: b,
    "cmpxchg": lambda a, b: b,
}
COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "ult": np.less,
    "slt": lambda a, b: signed(a) < signed(b),
}
#: The dot products take their last operand as the sum so far. `dot4` multiplies 1, 1, 1, 1 by 2, 2, 2, 2.
INTRINSICS: dict[str, Callable[..., Any]] = {
    "fmed3": lambda *operands: np.median(operands, axis=0),
    "fmul.legacy": np.multiply,
    "fma.legacy": lambda a, b, c: a * b + c,
    "fract": lambda a: a - np.floor(a),
    "frexp.mant": lambda a: np.frexp(a)[0],
    "fdot2": lambda a, b, c, d, sum: a * c + b * d + sum,
    "dot4.f32.fp8.fp8": lambda sum: 8 + sum,
}
RESULTS: dict[str, Callable[[Any], Any]] = {
    "": np.positive,
    "-": np.negative,
    "clamp": lambda a: np.clip(a, 0, 1),
    "double": lambda a: 2 * a,
}


@dataclass
class Frame:
    first_array: int
    values: dict[str, Array] = field(default_factory=dict)
    #: The lanes that have left the innermost loop, and this turn of it.
    left: dict[str, Mask] = field(default_factory=dict)


class Model:
    def __init__(self, program: p.Program, wave: int, rows: Words) -> None:
        self.program, self.wave = program, wave
        self.lanes = np.arange(program.lanes, dtype=np.uint32)
        self.memory = np.zeros((program.lanes, MOST_ROWS, ROW), np.uint8)
        self.memory[:, : 2 * ROWS] = np.tile(rows.view(np.uint8).reshape(program.lanes, ROWS, ROW), (1, 2, 1))
        self.totals = np.zeros((2, len(TOTALS), 2), np.uint32)
        self.frame, self.stack_top = Frame(0), FIRST_ROW["private"]

    def word(self, value: int) -> Words:
        return np.full(len(self.lanes), value, np.uint32)

    def value(self, expression: p.Expression) -> Words:
        result: Array
        match expression:
            case p.Number(number):
                return self.word(number)
            case p.Variable(name):
                return self.frame.values[name]
            case p.LaneId():
                return self.lanes
            case p.Binary(op, a, b):
                result = BINARY[op](self.value(a), self.value(b))
            case p.Choice(condition, a, b):
                result = np.where(self.holds(condition), self.value(a), self.value(b))
            case p.Load(place, _):
                elements, at = self.locate(place)
                result = elements[at].sum(axis=1)
            case p.Modified(name, operands, signs, modifier):
                numbers = [(self.value(operand) & 15) / 2 - 4 for operand in operands]
                numbers = [np.abs(a) if "|" in sign else a for a, sign in zip(numbers, signs)]
                numbers = [-a if "-" in sign else a for a, sign in zip(numbers, signs)]
                result = (16 * RESULTS[modifier](INTRINSICS[name](*numbers))).astype(np.int32)
        return result.astype(np.uint32)

    def holds(self, condition: p.Condition) -> Mask:
        result: Array
        match condition:
            case p.Compare(predicate, a, b):
                result = COMPARE[predicate](self.value(a), self.value(b))
            case p.Logic(op, first, second):
                result = BINARY[op](self.holds(first), self.holds(second))
            case p.LiesIn(space, pointer):
                result = np.minimum(self.row(pointer) // ROWS, 2) == FIRST_ROW[space] // ROWS
        return np.asarray(result)

    def row(self, pointer: p.Pointer) -> Words:
        match pointer:
            case p.Row(space, number):
                return self.word(number + (self.frame.first_array if space == "private" else FIRST_ROW[space]))
            case p.PointerVariable(name):
                return self.frame.values[name]
            case p.PointerChoice(condition, a, b):
                return np.where(self.holds(condition), self.row(a), self.row(b))

    def locate(self, place: p.Place) -> tuple[Array, tuple[Words, ...]]:
        """Memory by lane, row, element and word, and where in it each lane's element is."""
        count = ROW // place.size
        elements = self.memory.view(f"u{min(place.size, 4)}").reshape(len(self.lanes), MOST_ROWS, count, -1)
        return elements, (self.lanes, self.row(place.pointer), self.value(place.index) % count)

    def store(self, place: p.Place, value: Words, active: Mask) -> None:
        elements, at = self.locate(place)
        elements[tuple(index[active] for index in at)] = value[active, None] + np.arange(elements.shape[3], dtype="u4")

    def assign(self, target: p.Variable | p.PointerVariable, value: Array, active: Mask) -> None:
        kept = value.astype(np.uint32) & (1 << target.bits) - 1 if isinstance(target, p.Variable) else value
        self.frame.values[target.name] = np.where(active, kept, self.frame.values.get(target.name, kept))

    def over_waves(self, op: str, value: Words, other: Words, active: Mask) -> Words:
        result = self.word(0)
        for start in range(0, len(self.lanes), self.wave):
            part = slice(start, start + self.wave)
            if active[part].any():
                result[part] = wave_operation(op, value[part], other[part], active[part])
        return result

    def contribute(self, statement: p.Contribute, active: Mask) -> None:
        op, space = statement.op, statement.space
        is_shared = self.word(space == "shared") if isinstance(space, str) else self.holds(space)
        index, value = self.value(statement.index) & 1, self.value(statement.value)
        for table in (0, 1):
            pair, taking = self.totals[table, TOTALS.index(op)], active & (is_shared == table)
            if op == "ticket":
                tickets = pair[0] + np.arange(taking.sum(), dtype=np.uint32)
                pair += np.array([len(tickets), (tickets * tickets).sum(dtype=np.uint32)], np.uint32)
            elif op == "fadd":
                np.add.at(pair.view(np.float32), index[taking], (value[taking] & 7).astype(np.float32))
            elif op == "max":
                np.maximum.at(signed(pair), index[taking], signed(value[taking]))
            else:
                update: Any = BINARY[op]
                update.at(pair, index[taking], value[taking])

    def call(self, call: p.Call, active: Mask) -> None:
        values = [self.value(value) for value in call.values]
        for number, is_inreg in enumerate(call.callees[0].signature.inreg):
            if is_inreg and call.in_unison:
                values[number] = self.over_waves("first", values[number], values[number], active)
        rows, picked = [self.row(pointer) for pointer in call.pointers], self.value(call.selector) % len(call.callees)
        for number, callee in enumerate(call.callees):
            if (calling := active & (picked == number)).any():
                for target, result in zip(call.targets, self.enter(callee, values, rows, calling)):
                    self.assign(target, result, calling)

    def enter(self, function: p.Function, values: list[Words], rows: list[Words], active: Mask) -> list[Words]:
        caller, self.frame = self.frame, Frame(self.stack_top)
        self.stack_top += len(function.arrays)
        self.memory[:, self.frame.first_array : self.stack_top] = self.memory[:, :1]
        for variable, value in zip(function.variables, values):
            self.assign(variable, value, active)
        for pointer, row in zip(function.pointers, rows):
            self.assign(pointer, row, active)
        self.run(function.prologue + function.body, active)
        results = [self.word(0) for _ in range(function.signature.results)]
        for number, variable in enumerate(function.variables):
            results[number % len(results)] = results[number % len(results)] * 31 + self.value(variable)
        self.frame, self.stack_top = caller, self.frame.first_array
        return results

    def loop(self, loop: p.Loop, active: Mask) -> Mask:
        count, outer, nobody = self.value(loop.count) & 3, self.frame.left, np.zeros_like(active)
        self.frame.left = left = {"break": nobody}
        for turn in range(4):
            self.frame.values[loop.counter.name] = self.word(turn)
            left.update({"break": left["break"] | active & (count == turn), "continue": nobody})
            active = self.run(loop.body, active & (count != turn)) | left["continue"]
        self.frame.left = outer
        return left["break"]

    def run(self, statements: list[p.Statement], active: Mask) -> Mask:
        """Gives the lanes that reach the end."""
        for statement in statements:
            if active.any():
                active = self.step(statement, active)
        return active

    def step(self, statement: p.Statement, active: Mask) -> Mask:
        match statement:
            case p.Assign(target, value):
                self.assign(target, self.value(value), active)
            case p.Point(variable, pointer):
                self.assign(variable, self.row(pointer), active)
            case p.Store(place, value, _):
                self.store(place, self.value(value), active)
            case p.Move(to, source, offset, size):
                moved = self.memory[active, self.row(source)[active], offset : offset + size]
                self.memory[active, self.row(to)[active], :size] = moved
            case p.Atomic(target, op, place, value, _):
                old, operand = self.value(p.Load(place, False)), self.value(value) & (1 << 8 * place.size) - 1
                succeeds = operand & 1 == 0 if op == "cmpxchg" else True
                self.store(place, BINARY[op](old, operand).astype(np.uint32), active & succeeds)
                self.assign(target, old, active)
            case p.Contribute():
                self.contribute(statement, active)
            case p.Wave(target, op, value, other):
                self.assign(target, self.over_waves(op, self.value(value), self.value(other), active), active)
            case p.Exchange(target, distance, word):
                self.assign(target, np.roll(self.memory.view(np.uint32)[:, ROWS, word], -distance), active)
            case p.Call():
                self.call(statement, active)
            case p.If(condition, then, otherwise):
                taken = self.holds(condition)
                return self.run(then, active & taken) | self.run(otherwise, active & ~taken)
            case p.Switch(value, cases):
                picked = self.value(value) & 3
                ends = [self.run(case, active & (picked == number)) for number, case in enumerate(cases)]
                return np.asarray(np.any([*ends, active & (picked >= len(cases))], axis=0))
            case p.Loop():
                return self.loop(statement, active)
            case p.Leave(how, condition):
                leaving = active & self.holds(condition)
                if how != "return":
                    self.frame.left[how] = self.frame.left[how] | leaving
                return active & ~leaving
        return active


def wave_operation(op: str, value: Words, other: Words, active: Mask) -> Any:
    lanes = np.arange(len(active))
    first, last = lanes[active][[0, -1]]
    votes = active & (value & 1 == 1)

    def from_lanes(sources: Array, otherwise: Any) -> Any:
        within = np.clip(sources, 0, len(active) - 1)
        return np.where((sources == within) & active[within], value[within], otherwise)

    previous_in_row = np.where(lanes % 16 == 0, -1, lanes - 1)
    match op:
        case "ballot":
            mask = sum(1 << int(lane) for lane in lanes[votes])
            return (mask + 3 * (mask >> 32)) % 2**32
        case "rank":
            return np.cumsum(votes) - votes
        case "first":
            return value[first]
        case "last":
            return value[last]
        case "write_last":
            return np.where(lanes == last, value[first], other)
        case "permute":
            return from_lanes(lanes & 32 | other & 31, 0)
        case "shift":
            return from_lanes(previous_in_row, other)
        case "swap":
            return from_lanes(lanes ^ 1, 0) + other
        case "whole_wave":
            return value + from_lanes(previous_in_row, np.where(lanes % 16 == 0, 0, 5).astype(np.uint32))
    reduce: Any = BINARY[op.removeprefix("reduce.")]
    return reduce.reduce(value[active], dtype=np.uint32)


def expected(program: p.Program, wave: int, rows: Words) -> dict[str, Words]:
    """What the kernel's buffers end with."""
    model = Model(program, wave, rows)
    everyone = np.ones(program.lanes, np.bool_)
    (result,) = model.enter(program.kernel, [model.word(program.scalar), model.lanes], [], everyone)
    words = model.memory.view(np.uint32)
    words[:, 0, 0] = result
    return {"rows": (words[:, :ROWS] + words[:, ROWS : 2 * ROWS]).ravel(), "totals": model.totals.ravel()}
