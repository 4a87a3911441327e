"""Writes a program as HIP, for clang to turn into IR that no optimiser has seen.

A function's variables are the fields of a structure, some of them bit-fields, and some statements run in a lambda.
"""

import textwrap
from pathlib import Path

from lib import program as p
from lib.program import ROW, ROWS, TOTALS

HEADER = Path(__file__).with_suffix(".h")
TYPES = {1: "u8", 2: "u16", 4: "u32", 8: "u32x2", 16: "u32x4"}
OPERATORS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "shl": "{} << {} % 32",
    "lshr": "{} >> {} % 32",
    "ashr": "int({}) >> {} % 32",
    "udiv": "{} / ({} | 1)",
    "urem": "{} % ({} | 1)",
    "mulhi": "u64({}) * {} >> 32",
}
PREDICATES = {"eq": "{} == {}", "ne": "{} != {}", "ult": "{} < {}", "slt": "int({}) < int({})"}
INTRINSICS = {
    "fmed3": "fmed3f({}, {}, {})",
    "fract": "fractf({})",
    "frexp.mant": "frexp_mantf({})",
    "fdot2": "fdot2(f16x2{{{}, {}}}, f16x2{{{}, {}}}, {}, false)",
    "dot4.f32.fp8.fp8": "dot4_f32_fp8_fp8(0x38383838, 0x40404040, {})",
}
RESULTS = {"": "{}", "-": "-{}", "clamp": "clamp({})", "double": "2 * {}"}
UPDATES = {"xchg": "exchange_n", "umax": "fetch_max", "umin": "fetch_min", "fadd": "fetch_add"}


def value(expression: p.Expression) -> str:
    match expression:
        case p.Number(number):
            return f"{number}u"
        case p.Variable(name):
            return name if name.startswith("turn") else f"u32(own.{name})"
        case p.LaneId():
            return "lane()"
        case p.Binary(op, a, b):
            return f"u32({OPERATORS[op].format(value(a), value(b))})"
        case p.Choice(condition, a, b):
            return f"({holds(condition)} ? {value(a)} : {value(b)})"
        case p.Load(place, is_volatile):
            return f"{'sum' if place.size > 4 else 'u32'}({element(place, is_volatile)})"
        case p.Modified(name, operands, signs, result):
            types = ["_Float16"] * 4 + ["float"] if name == "fdot2" else ["float"] * 3
            numbers = [f"small<{t}>({value(operand)})" for t, operand in zip(types, operands)]
            numbers = [f"{'-' * ('-' in sign)}{'magnitude' * ('|' in sign)}({a})" for a, sign in zip(numbers, signs)]
            return f"u32(int(16 * {RESULTS[result].format('__builtin_amdgcn_' + INTRINSICS[name].format(*numbers))}))"


def holds(condition: p.Condition) -> str:
    match condition:
        case p.Compare(predicate, a, b):
            return f"({PREDICATES[predicate].format(value(a), value(b))})"
        case p.Logic(op, first, second):
            return f"({holds(first)} {op} {holds(second)})"
        case p.LiesIn(space, row):
            return f"(__builtin_amdgcn_is_{space}({pointer(row)}))"


def pointer(row: p.Pointer) -> str:
    match row:
        case p.Row(space, number):
            return {"global": f"&rows[{number}]", "shared": f"&shared_rows[lane()][{number}]"}.get(
                space, f"&array{number}"
            )
        case p.PointerVariable(name):
            return name
        case p.PointerChoice(condition, a, b):
            return f"({holds(condition)} ? {pointer(a)} : {pointer(b)})"


def element(place: p.Place, is_volatile: bool = False) -> str:
    t = "volatile " * is_volatile + TYPES[place.size]
    return f"(({t} *){pointer(place.pointer)})[{value(place.index)} % {ROW // place.size}]"


def update(op: str, address: str, operand: str, ordering: str = "monotonic") -> str:
    order = "__ATOMIC_" + ordering.replace("monotonic", "relaxed").upper()
    if op == "cmpxchg":
        return f"compare_exchange({address}, {operand}, {order})"
    return f"UPDATE({UPDATES.get(op, f'fetch_{op}')}, {address}, {operand}, {order})"


def contribute(statement: p.Contribute) -> str:
    op, space = statement.op, statement.space
    table = f"{space}_totals" if isinstance(space, str) else f"({holds(space)} ? +shared_totals : +global_totals)"
    pair = f"{table} + {2 * TOTALS.index(op)}"
    if op == "ticket":
        return f"take_ticket({pair});"
    t = {"fadd": "float", "max": "int"}.get(op, "u32")
    operand = f"{t}({value(statement.value)}{' & 7' * (op == 'fadd')})"
    return update(op, f"({t} *)({pair} + {value(statement.index)} % 2)", operand) + ";"


def call(statement: p.Call) -> str:
    names = [callee.name for callee in statement.callees]
    table = f"decltype(&{names[0]}) table[] = {{{', '.join(names)}}}; " * (len(names) > 1)
    callee = f"table[{value(statement.selector)} % {len(names)}]" if table else names[0]
    arguments = ", ".join(["rows", *map(value, statement.values), *map(pointer, statement.pointers)])
    taken = "".join(f" own.{target.name} = got.words[{number}];" for number, target in enumerate(statement.targets))
    return f"{{ {table}auto got = {callee}({arguments});{taken} }}"


def block(statements: list[p.Statement]) -> str:
    return "{\n" + textwrap.indent("".join(f"{step(statement)}\n" for statement in statements), "  ") + "}"


def step(statement: p.Statement) -> str:
    match statement:
        case p.Assign(target, expression):
            return f"own.{target.name} = {value(expression)};"
        case p.Point(variable, row):
            return f"[&] {{ {variable.name} = {pointer(row)}; }}();"
        case p.Store(place, expression, is_volatile):
            steps = {8: " + u32x2{0, 1}", 16: " + u32x4{0, 1, 2, 3}"}.get(place.size, "")
            return f"{element(place, is_volatile)} = {value(expression)}{steps};"
        case p.Move(to, source, offset, size):
            return f"__builtin_memmove({pointer(to)}, ({pointer(source)})->bytes + {offset}, {size});"
        case p.Atomic(target, op, place, expression, ordering):
            operand = f"{TYPES[place.size]}({value(expression)})"
            return f"own.{target.name} = {update(op, '&' + element(place), operand, ordering)};"
        case p.Contribute():
            return contribute(statement)
        case p.Wave(target, op, expression, other):
            return f"own.{target.name} = wave_{op.replace('.', '_')}({value(expression)}, {value(other)});"
        case p.Exchange(target, distance, word):
            return f"barrier(); own.{target.name} = ((u32 *)shared_rows[(lane() + {distance}) % LANES])[{word}]; barrier();"
        case p.Call():
            return call(statement)
        case p.If(condition, then, otherwise):
            return f"if {holds(condition)} {block(then)}" + (f" else {block(otherwise)}" if otherwise else "")
        case p.Switch(expression, cases):
            arms = "".join(f"case {number}: {block(case)} break;\n" for number, case in enumerate(cases))
            return f"switch ({value(expression)} & 3) {{\n{arms}}}"
        case p.Loop(p.Variable(turn), count, body):
            return f"for (u32 {turn} = 0, {turn}_end = {value(count)} & 3; {turn} < {turn}_end; {turn}++) {block(body)}"
        case p.Leave(how, condition):
            return f"if {holds(condition)} {'goto done' if how == 'return' else how};"


def definition(function: p.Function, name: str) -> str:
    signature = function.signature
    values, pointers = function.variables[: len(signature.inreg)], function.pointers[: signature.pointers]
    parameters = ["Row *rows", *(f"u32 {a.name}" for a in values), *(f"Row *{a.name}" for a in pointers)]
    fields = "".join(f" u32 {a.name}{f' : {a.bits}' * (a.bits < 32)};" for a in function.variables)
    hashes = (f"result.words[{number % signature.results}]" for number in range(len(function.variables)))
    attribute = f"__attribute__(({function.attribute.replace('alwaysinline', 'always_inline')}))"
    linkage = "static " * (function.is_internal or name == "kernel")
    return "\n".join([
        f"{linkage}DEVICE {attribute} Results<{signature.results}> {name}({', '.join(parameters)}) {{",
        f"struct {{{fields} }} own = {{{', '.join(a.name for a in values)}}};",
        *(f"Row array{number} = rows[0];" for number in range(len(function.arrays))),
        *(f"Row *{a.name};" for a in function.pointers[signature.pointers :]),
        block(function.prologue + function.body),
        f"done: Results<{signature.results}> result = {{}};",
        *(f"{word} = 31 * {word} + own.{a.name};" for word, a in zip(hashes, function.variables)),
        "return result;\n}\n",
    ])  # fmt: skip


def source(program: p.Program) -> str:
    sizes = {"LANES": program.lanes, "ROW": ROW, "ROWS": ROWS, "SHARED_WORDS": 2 * len(TOTALS)}
    return "\n".join([
        *(f"#define {name} {size}" for name, size in sizes.items()),
        HEADER.read_text(),
        *(definition(function, function.name) for function in program.functions),
        definition(program.kernel, "kernel"),
    ])  # fmt: skip
