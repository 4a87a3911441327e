"""Writes a program as LLVM IR in SSA form, as an optimiser would leave it."""

from __future__ import annotations

from collections import defaultdict

from lib import ir_text
from lib import program as p
from lib.gpu import TRIPLE
from lib.ir_text import FLOAT, HALF, I1, I8, I32, I64, Block, Type, Value, constant, integer
from lib.program import ROW, ROWS, TOTALS

GENERIC = Type("ptr")
POINTERS = {space: Type(f"ptr addrspace({number})") for space, number in [("global", 1), ("shared", 3), ("private", 5)]}
SHARED_WORDS = 2 * len(TOTALS)
TABLES = {space: Value(POINTERS[space], f"@{space}_totals") for space in ("global", "shared")}
ROW_SHIFT_RIGHT, SWAP_NEIGHBOURS = 0x111, 0xB1
TRUE, FALSE = constant(I1, 1), constant(I1, 0)


def word(number: int) -> Value:
    return constant(I32, number)


def result_type(signature: p.Signature) -> Type:
    return I32 if signature.results == 1 else Type(f"[{signature.results} x i32]")


def element_type(size: int) -> Type:
    return integer(8 * size) if size <= 4 else I32.times(size // 4)


class Writer(ir_text.Function):
    def __init__(self, function: p.Function, lanes: int) -> None:
        super().__init__({})
        self.function, self.lanes = function, lanes
        self.variables: dict[p.Variable | p.PointerVariable, ir_text.Variable] = {}
        self.rows: dict[str, list[Value]] = defaultdict(list)
        self.exits: dict[str, Block] = {"return": self.new_block("return")}
        self.lane = self.amdgcn(I32, "workitem.id.x")

    def amdgcn(self, t: Type, name: str, *arguments: Value) -> Value:
        return self.call(t, f"llvm.amdgcn.{name}", arguments)

    def generic(self, pointer: Value) -> Value:
        return self.cast("addrspacecast", pointer, GENERIC)

    def assign(self, target: p.Variable | p.PointerVariable, value: Value) -> None:
        value = self.resize(value, target.bits) if isinstance(target, p.Variable) else self.generic(value)
        self.write(self.variables.setdefault(target, ir_text.Variable(value.type)), value)

    def value(self, expression: p.Expression) -> Value:
        match expression:
            case p.Number(number):
                return word(number)
            case p.Variable():
                return self.resize(self.read(self.variables[expression]), 32)
            case p.LaneId():
                return self.lane
            case p.Binary(op, a, b):
                return self.binary(op, self.value(a), self.value(b))
            case p.Choice(condition, a, b):
                return self.select(self.holds(condition), self.value(a), self.value(b))
            case p.Load(place, is_volatile):
                t = element_type(place.size)
                loaded = self.emit(t, f"load {'volatile ' * is_volatile}{t}, {self.locate(place)}, align {place.size}")
                return self.call(I32, "llvm.vector.reduce.add", [loaded]) if t.lanes else self.resize(loaded, 32)
            case p.Modified():
                return self.modified(expression)

    def binary(self, op: str, a: Value, b: Value) -> Value:
        if op == "mulhi":
            return self.resize(self.op("lshr", self.op("mul", self.resize(a, 64), self.resize(b, 64)), 32), 32)
        if op in ("shl", "lshr", "ashr"):
            b = self.op("and", b, 31)
        return self.op(op, a, self.op("or", b, 1) if op in ("udiv", "urem") else b)

    def modified(self, node: p.Modified) -> Value:
        operands = []
        for number, (operand, sign) in enumerate(zip(node.operands, node.signs)):
            t = HALF if node.name == "fdot2" and number < 4 else FLOAT
            a = self.op(
                "fsub", self.op("fmul", self.cast("uitofp", self.op("and", self.value(operand), 15), t), 0.5), 4
            )
            a = self.call(t, "llvm.fabs", [a]) if "|" in sign else a
            operands.append(self.emit(t, f"fneg {a}") if "-" in sign else a)
        if node.name == "fdot2":
            empty = Value(HALF.times(2), "poison")
            pairs = [self.insert(self.insert(empty, operands[at], 0), operands[at + 1], 1) for at in (0, 2)]
            operands = [*pairs, operands[4], FALSE]
        elif node.name.startswith("dot4"):
            operands = [word(0x38383838), word(0x40404040), *operands]
        a = self.amdgcn(FLOAT, node.name, *operands)
        match node.result:
            case "-":
                a = self.emit(FLOAT, f"fneg {a}")
            case "clamp":
                a = self.call(FLOAT, "llvm.maxnum", [a, constant(FLOAT, 0)])
                a = self.call(FLOAT, "llvm.minnum", [a, constant(FLOAT, 1)])
            case "double":
                a = self.op("fmul", a, 2)
        return self.cast("fptosi", self.op("fmul", a, 16), I32)

    def holds(self, condition: p.Condition) -> Value:
        match condition:
            case p.Compare(predicate, a, b):
                return self.compare(predicate, self.value(a), self.value(b))
            case p.Logic(op, first, second):
                return self.op(op, self.holds(first), self.holds(second))
            case p.LiesIn(space, pointer):
                return self.amdgcn(I1, f"is.{space}", self.generic(self.pointer(pointer)))

    def pointer(self, pointer: p.Pointer) -> Value:
        match pointer:
            case p.Row(space, number):
                return self.rows[space][number]
            case p.PointerVariable():
                return self.read(self.variables[pointer])
            case p.PointerChoice(condition, a, b):
                return self.select(self.holds(condition), self.generic(self.pointer(a)), self.generic(self.pointer(b)))

    def locate(self, place: p.Place) -> Value:
        index = self.op("and", self.value(place.index), ROW // place.size - 1)
        return self.address(element_type(place.size), self.pointer(place.pointer), index)

    def copy(self, name: str, target: Value, source: Value, size: int, align: int) -> None:
        pointers = ", ".join(f"{pointer.type} align {align} {pointer.text}" for pointer in (target, source))
        self.do(f"call void @llvm.{name}({pointers}, i32 {size}, i1 false)")

    def barrier(self) -> None:
        self.do('fence syncscope("workgroup") release')
        self.do("call void @llvm.amdgcn.s.barrier()")
        self.do('fence syncscope("workgroup") acquire')

    def update(self, op: str, pointer: Value, value: Value, ordering: str = "monotonic") -> Value:
        return self.emit(value.type, f'atomicrmw {op} {pointer}, {value} syncscope("agent") {ordering}')

    def atomic(self, atomic: p.Atomic) -> Value:
        t, pointer = element_type(atomic.place.size), self.locate(atomic.place)
        value = self.resize(self.value(atomic.value), t.bits)
        if atomic.op != "cmpxchg":
            return self.update(atomic.op, pointer, value, atomic.ordering)
        guess = self.op("xor", self.load(t, pointer, atomic.place.size), self.op("and", value, 1))
        both = self.emit(Type(f"{{ {t}, i1 }}"), f"cmpxchg {pointer}, {guess}, {value} {atomic.ordering} monotonic")
        return self.member(t, both, 0)

    def contribute(self, statement: p.Contribute) -> None:
        op, space = statement.op, statement.space
        if isinstance(space, str):
            table = TABLES[space]
        else:
            table = self.select(self.holds(space), self.generic(TABLES["shared"]), self.generic(TABLES["global"]))
        pair = self.address(I32, table, 2 * TOTALS.index(op))
        if op == "ticket":
            ticket = self.update("add", pair, word(1))
            self.update("add", self.address(I32, pair, 1), self.op("mul", ticket, ticket))
            return
        value = self.value(statement.value)
        value = self.cast("uitofp", self.op("and", value, 7), FLOAT) if op == "fadd" else value
        self.update(op, self.address(I32, pair, self.op("and", self.value(statement.index), 1)), value)

    def rank(self, mask: Value) -> Value:
        low = self.amdgcn(I32, "mbcnt.lo", self.resize(mask, 32), word(0))
        return self.amdgcn(I32, "mbcnt.hi", self.resize(self.op("lshr", mask, 32), 32), low)

    def dpp(self, old: Value, value: Value, control: int) -> Value:
        return self.amdgcn(I32, "update.dpp", old, value, word(control), word(15), word(15), FALSE)

    def wave(self, op: str, value: Value, other: Value) -> Value:
        match op:
            case "ballot" | "rank":
                mask = self.amdgcn(I64, "ballot", self.resize(value, 1))
                if op == "rank":
                    return self.rank(mask)
                return self.resize(self.op("add", mask, self.op("mul", self.op("lshr", mask, 32), 3)), 32)
            case "first":
                return self.amdgcn(I32, "readfirstlane", value)
            case "last" | "write_last":
                zeros = self.call(I64, "llvm.ctlz", [self.amdgcn(I64, "ballot", TRUE), TRUE])
                last = self.op("xor", self.resize(zeros, 32), 63)
                if op == "last":
                    return self.amdgcn(I32, "readlane", value, last)
                return self.amdgcn(I32, "writelane", self.amdgcn(I32, "readfirstlane", value), last, other)
            case "permute":
                source = self.op("or", self.op("and", self.rank(constant(I64, -1)), 32), self.op("and", other, 31))
                is_active = self.resize(self.op("lshr", self.amdgcn(I64, "ballot", TRUE), self.resize(source, 64)), 1)
                return self.select(is_active, self.amdgcn(I32, "ds.bpermute", self.op("shl", source, 2), value), 0)
            case "shift":
                return self.dpp(other, value, ROW_SHIFT_RIGHT)
            case "swap":
                return self.op("add", self.dpp(word(0), value, SWAP_NEIGHBOURS), other)
            case "whole_wave":
                filled = self.amdgcn(I32, "set.inactive", value, word(5))
                return self.amdgcn(
                    I32, "strict.wwm", self.op("add", filled, self.dpp(word(0), filled, ROW_SHIFT_RIGHT))
                )
        return self.amdgcn(I32, f"wave.{op}", value, word(0))

    def call_function(self, call: p.Call) -> None:
        signature, arguments = call.callees[0].signature, [str(self.rows["global"][0])]
        for expression, is_inreg in zip(call.values, signature.inreg):
            value = self.value(expression)
            value = self.amdgcn(I32, "readfirstlane", value) if is_inreg and call.in_unison else value
            arguments.append(f"i32 {'inreg ' * is_inreg}{value.text}")
        arguments += [str(self.generic(self.pointer(pointer))) for pointer in call.pointers]
        callee = Value(GENERIC, f"@{call.callees[0].name}")
        for number, other in enumerate(call.callees[1:], 1):
            is_picked = self.compare("eq", self.op("urem", self.value(call.selector), len(call.callees)), number)
            callee = self.select(is_picked, Value(GENERIC, f"@{other.name}"), callee)
        t = result_type(signature)
        result = self.emit(t, f"call {t} {callee.text}({', '.join(arguments)}) convergent")
        for number, target in enumerate(call.targets):
            self.assign(target, result if t == I32 else self.member(I32, result, number))

    def arms(self, arms: list[tuple[Block, list[p.Statement]]], join: Block) -> None:
        for block, statements in arms:
            self.enter(block)
            self.run(statements)
            self.jump(join)
        self.enter(join)

    def loop(self, loop: p.Loop) -> None:
        count, outer = self.op("and", self.value(loop.count), 3), self.exits
        header, body, latch, end = map(self.new_block, ("header", "body", "latch", "end"))
        self.assign(loop.counter, word(0))
        self.jump(header)
        self.enter(header)
        self.branch(self.compare("ult", self.value(loop.counter), count), body, end)
        self.exits = outer | {"break": end, "continue": latch}
        self.arms([(body, loop.body)], latch)
        self.assign(loop.counter, self.op("add", self.value(loop.counter), 1))
        self.jump(header)
        self.exits = outer
        self.enter(end)

    def run(self, statements: list[p.Statement]) -> None:
        for statement in statements:
            self.step(statement)

    def step(self, statement: p.Statement) -> None:
        match statement:
            case p.Assign(target, value):
                self.assign(target, self.value(value))
            case p.Point(variable, pointer):
                self.assign(variable, self.pointer(pointer))
            case p.Store(place, value, is_volatile):
                t, first = element_type(place.size), self.value(value)
                stored = Value(t, "poison") if t.lanes else self.resize(first, t.bits)
                for number in range(t.lanes):
                    stored = self.insert(stored, self.op("add", first, number), number)
                self.do(f"store {'volatile ' * is_volatile}{stored}, {self.locate(place)}, align {place.size}")
            case p.Move(to, source, offset, size):
                start = self.address(I8, self.pointer(source), offset)
                self.copy("memmove", self.pointer(to), start, size, offset & -offset or 16)
            case p.Atomic():
                self.assign(statement.target, self.atomic(statement))
            case p.Contribute():
                self.contribute(statement)
            case p.Wave(target, op, value, other):
                self.assign(target, self.wave(op, self.value(value), self.value(other)))
            case p.Exchange(target, distance, index):
                self.barrier()
                row = self.shared_rows(self.op("urem", self.op("add", self.lane, distance), self.lanes))
                self.assign(target, self.load(I32, self.address(I32, row, index), 4))
                self.barrier()
            case p.Call():
                self.call_function(statement)
            case p.If(condition, then, otherwise):
                yes, no, join = map(self.new_block, ("then", "else", "join"))
                self.branch(self.holds(condition), yes, no if otherwise else join)
                self.arms([(yes, then), (no, otherwise)][: 1 + bool(otherwise)], join)
            case p.Switch(value, cases):
                blocks, join = [self.new_block("case") for _ in cases], self.new_block("join")
                keys = {word(number): block for number, block in enumerate(blocks)}
                self.switch(self.op("and", self.value(value), 3), join, keys)
                self.arms(list(zip(blocks, cases)), join)
            case p.Loop():
                self.loop(statement)
            case p.Leave(how, condition):
                rest = self.new_block("rest")
                self.branch(self.holds(condition), self.exits[how], rest)
                self.enter(rest)

    def shared_rows(self, lane: Value) -> Value:
        return self.address(I8, Value(POINTERS["shared"], "@rows"), self.op("mul", lane, ROWS * ROW))

    def body(self, rows: Value, values: list[Value], pointers: list[Value]) -> list[Value]:
        """Gives the results."""
        function = self.function
        for space, first in ("global", rows), ("shared", self.shared_rows(self.lane)):
            self.rows[space] = [self.address(I8, first, number * ROW) for number in range(ROWS)]
        for is_dynamic in function.arrays:
            size = self.op("add", self.op("and", values[-1], 48), ROW) if is_dynamic else word(ROW)
            self.rows["private"].append(self.emit(POINTERS["private"], f"alloca i8, {size}, align 16, addrspace(5)"))
            self.copy("memcpy", self.rows["private"][-1], rows, ROW, 16)
        for variable, value in zip(function.variables, values):
            self.assign(variable, value)
        for name, value in zip(function.pointers, pointers):
            self.assign(name, value)
        self.run(function.prologue + function.body)
        self.jump(self.exits["return"])
        self.enter(self.exits["return"])
        results = [word(0)] * function.signature.results
        for number, variable in enumerate(function.variables):
            at = number % len(results)
            results[at] = self.op("add", self.op("mul", results[at], 31), self.value(variable))
        return results

    def as_function(self) -> str:
        function, signature = self.function, self.function.signature
        rows, t = Value(POINTERS["global"], "%rows"), result_type(signature)
        values = [Value(I32, f"%a{number}") for number in range(len(signature.inreg))]
        pointers = [Value(GENERIC, f"%b{number}") for number in range(signature.pointers)]
        results = self.body(rows, values, pointers)
        result = results[0] if t == I32 else Value(t, "poison")
        for number, member in enumerate(results if t != I32 else []):
            result = self.emit(t, f"insertvalue {result}, {member}, {number}")
        self.do(f"ret {result}")
        words = [f"i32 {'inreg ' * is_inreg}{value.text}" for value, is_inreg in zip(values, signature.inreg)]
        parameters = ", ".join([str(rows), *words, *map(str, pointers)])
        linkage = "internal" if function.is_internal else "hidden"
        head = f"define {linkage} {t} @{function.name}({parameters}) convergent nounwind {function.attribute}"
        return f"{head} {{\n{self.finish()}\n}}\n"

    def as_kernel(self) -> str:
        all_rows, totals = (Value(POINTERS["global"], name) for name in ("%rows", "%totals"))
        rows, own = self.address(I8, all_rows, self.op("mul", self.lane, ROWS * ROW)), self.shared_rows(self.lane)
        shared_word = self.op("and", self.lane, SHARED_WORDS - 1)
        self.copy("memcpy", own, rows, ROWS * ROW, 16)
        self.store(word(0), self.address(I32, TABLES["shared"], self.lane), 4)
        self.barrier()
        (result,) = self.body(rows, [Value(I32, "%scalar"), self.lane], [])
        self.store(result, rows, 4)
        t = I32.times(ROWS * ROW // 4)
        self.store(self.op("add", self.load(t, rows, 16), self.load(t, own, 16)), rows, 16)
        self.barrier()
        for number, table in enumerate(TABLES.values()):
            total = self.emit(I32, f"load atomic i32, {self.address(I32, table, shared_word)} monotonic, align 4")
            self.store(total, self.address(I32, totals, self.op("add", shared_word, number * SHARED_WORDS)), 4)
        self.do("ret void")
        size = f'"amdgpu-flat-work-group-size"="1,{self.lanes}"'
        return f"define amdgpu_kernel void @test({all_rows}, {totals}, i32 %scalar) {size} {{\n{self.finish()}\n}}\n"


def module(program: p.Program) -> str:
    return "\n".join([
        f'target triple = "{TRIPLE}"',
        f"@rows = internal addrspace(3) global [{program.lanes * ROWS * ROW} x i8] poison, align 16",
        f"@shared_totals = internal addrspace(3) global [{program.lanes} x i32] poison, align 4",
        f"@global_totals = internal addrspace(1) global [{SHARED_WORDS} x i32] zeroinitializer, align 4",
        *(Writer(function, program.lanes).as_function() for function in program.functions),
        Writer(program.kernel, program.lanes).as_kernel(),
    ])  # fmt: skip
