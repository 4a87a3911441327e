"""Make a random LLVM IR program from a seed.

The program is a function `body(lane, group, a, b, c, in, out)`, run once for each lane of each group. `group` and the
arguments a, b and c are uniform. It has no undefined behaviour, lets no poison reach a result, and terminates. Lanes
are independent: each reads the input and writes only its own OUTPUT_WORDS words of the output. So any target, running
the lanes in any order, must give the same bytes.

Each seed switches on a random subset of the features (swarm testing, after Groce and others, 2012). With none at all,
`body` is one block of i32 arithmetic, constant shifts, comparisons, selects, loads and stores.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from random import Random
from string import Template

from . import random_float, random_integer, random_vector
from .ir_text import DOUBLE, FLOAT, GLOBAL, HALF, I1, I8, I16, I32, I64, I128, Function, Type, Value, integer
from .random_constants import Constants
from .random_flow import Callee, Flow
from .random_values import FIRST_HASH, GROUP, INDEX, INPUT, OUTPUT_WORDS, Plan, Values

# Name: the share of seeds that have it, and what it adds.
FEATURES = {
    "uniform": (0.85, "values and conditions that are the same in all lanes"),
    "branches": (0.75, "if and if-else"),
    "loops": (0.7, "counted loops, nested up to three deep"),
    "exits": (0.7, "with loops: more exits and back edges, also of outer loops"),
    "switches": (0.4, "dense and sparse switches, with fall-through"),
    "returns": (0.35, "early returns"),
    "gotos": (0.4, "forward jumps that do not nest"),
    "irreducible": (0.3, "cycles with two ways in"),
    "bools": (0.6, "i1 variables, phis and logic"),
    "i8": (0.4, "the type"),
    "i16": (0.45, "the type"),
    "i64": (0.55, "the type"),
    "i128": (0.2, "the type"),
    "odd": (0.25, "integers of other widths, from 3 to 100 bits"),
    "half": (0.35, "the type: sums, products and comparisons"),
    "float": (0.4, "the same for float"),
    "double": (0.3, "the same for double"),
    "shifts": (0.6, "shifts by a variable"),
    "divide": (0.4, "integer division and remainder"),
    "bits": (0.6, "funnel shifts, bit counts, reversals"),
    "saturate": (0.4, "saturating sums and, with convert, conversions"),
    "overflow": (0.4, "the with.overflow intrinsics"),
    "minmax": (0.5, "minimum, maximum and abs, of integers and floats"),
    "fdiv": (0.4, "float division and square root"),
    "fmath": (0.6, "fma, fabs, copysign, rounding to whole numbers, class tests"),
    "convert": (0.7, "conversions to and from floats"),
    "vectors": (0.5, "vectors of 2 to 16 lanes"),
    "shuffles": (0.75, "with vectors: shuffles"),
    "indexing": (0.5, "with vectors: extract and insert at a variable position"),
    "reductions": (0.4, "with vectors: integer reductions"),
    "arrays": (0.3, "private arrays with variable indices"),
    "calls": (0.3, "calls to functions that are not inlined"),
    "pressure": (0.15, "more live values than registers"),
    "opt": (0.5, "the IR goes through opt -O2 first, which may bring in anything"),
}
SCALARS = {"bools": I1, "i8": I8, "i16": I16, "i64": I64, "i128": I128, "half": HALF, "float": FLOAT, "double": DOUBLE}
ODD_WIDTHS = (3, 7, 9, 12, 17, 24, 31, 33, 40, 48, 63, 65, 96, 100)
ARGUMENTS = (Value(I32, "%a"), Value(I32, "%b"), Value(I64, "%c"))
GROUPS = 8  # a uniform condition goes both ways only if there are several

PARAMETERS = ", ".join(map(str, ARGUMENTS)) + ", $global noalias readonly align 16 %in, $global noalias align 16 %out"
CPU = {
    "global": "ptr",
    "private": "ptr",
    "stack": "",
    "head": f"void @body(i32 %lane, i32 %group, {PARAMETERS})",
    "ids": "",
}
GPU = {
    "global": "ptr addrspace(1)",
    "private": "ptr addrspace(5)",
    "stack": ", addrspace(5)",
    "head": f'protected amdgpu_kernel void @body({PARAMETERS}) "amdgpu-flat-work-group-size"="1,256" "uniform-work-group-size"="true"',
    "ids": "%lane = call i32 @llvm.amdgcn.workitem.id.x()\n  %group = call i32 @llvm.amdgcn.workgroup.id.x()",
}


@dataclass
class Program:
    seed: int
    features: list[str]
    template: str
    group_size: int
    arguments: list[int]  # a, b and c, unsigned
    input: bytes

    def spelled(self, words: dict[str, str]) -> str:
        return Template(Template(self.template).safe_substitute(words)).substitute(words)

    def for_cpu(self) -> str:
        return self.spelled(CPU)

    def for_gpu(self) -> str:
        """`body` is the kernel itself, and asks the hardware for its lane and group."""
        return (
            self.spelled(GPU) + "declare i32 @llvm.amdgcn.workitem.id.x()\ndeclare i32 @llvm.amdgcn.workgroup.id.x()\n"
        )


def for_host(text: str) -> str:
    """Either spelling of a program, before or after opt, as the host can run it.

    A host without half arithmetic computes in float. That rounds as half does, except for fma, which needs double.
    """

    def exact(found: re.Match[str]) -> str:
        t, wide = found[1], found[1].replace("half", "double")
        widen = "".join(f"  %{x}.wide = fpext {t} %{x} to {wide}\n" for x in "xyz")
        return (
            f"define internal {t} @exact.fma.{found[2]}({t} %x, {t} %y, {t} %z) {{\n{widen}"
            f"  %product = fmul {wide} %x.wide, %y.wide\n  %sum = fadd {wide} %product, %z.wide\n"
            f"  %result = fptrunc {wide} %sum to {t}\n  ret {t} %result\n}}"
        )

    text = re.sub(r'^target .*|,? addrspace\(\d\)|"target-(cpu|features)"=".*?"', "", text, flags=re.MULTILINE)
    text = text.replace("amdgpu_kernel void @body(", "void @body(i32 %workitem, i32 %workgroup, ")
    text = re.sub(r"= .*call .*@llvm\.amdgcn\.(workitem|workgroup)\.id\.x\(\).*", r"= add i32 %\1, 0", text)
    text = re.sub(r"^declare (.*) @llvm\.fma\.(\w*f16)\(.*", exact, text, flags=re.MULTILINE)
    return re.sub(r"@llvm(\.fma\.\w*f16)\(", r"@exact\1(", text)


def choose_types(rng: Random, features: Collection[str]) -> list[Type]:
    types = [I32, *(t for name, t in SCALARS.items() if name in features)]
    elements = [t for t in types if 8 <= t.bits <= 64]
    if "odd" in features:
        types += map(integer, rng.sample(ODD_WIDTHS, 2))
    if "vectors" in features:
        for t in rng.choices(elements, k=rng.randint(2, 4)):
            lanes = rng.choice((2, 2, 3, 4, 64 // t.bits, 128 // t.bits, 128 // t.bits, rng.choice((5, 6, 8, 16))))
            types += [t.times(max(2, min(lanes, 512 // t.bits)))] * 2
        types += [t.times(2) for t in elements if t.bits == 16 and rng.random() < 0.6]
    return types


def make_callee(plan: Plan, declarations: dict[str, str], earlier: list[Callee]) -> tuple[Callee, str]:
    rng, fn = plan.rng, Function(declarations)
    parameters = [
        (rng.choice(plan.types), rng.random() < plan.uniform_share) for _ in range(rng.choice((1, 2, 3, 5, 12)))
    ]
    callee = Callee(f"callee{len(earlier)}", parameters, rng.choice(plan.types) if rng.random() < 0.7 else None)
    arguments = [(Value(t, f"%x{n}"), uniform) for n, (t, uniform) in enumerate(parameters)]
    g = Values(plan, fn, arguments, None)

    def leave() -> None:
        extra = g.expression(callee.result, False, 1) if callee.result else None
        g.flush()
        result = g.mix(*map(fn.read, g.hashes))
        if extra:
            result = fn.emit(callee.returns, f"insertvalue {callee.returns} poison, {result}, 0")
            result = fn.emit(callee.returns, f"insertvalue {result}, {extra}, 1")
        fn.do(f"ret {result}")

    g.pending += arguments
    Flow(g, rng.randint(1, 5), 1, earlier[-1:], leave).build(rng.choice((0, 40)) if g.has("pressure") else 0)
    signature = ", ".join(map(str, [INDEX, GROUP, INPUT, *(value for value, _ in arguments)]))
    head = f"define {rng.choice(('internal', 'hidden'))} {callee.returns} @{callee.name}({signature}) noinline nounwind"
    return callee, f"{head} {{\n{fn.finish()}\n}}\n"


def make_body(plan: Plan, declarations: dict[str, str], callees: list[Callee], group_size: int) -> str:
    rng, fn = plan.rng, Function(declarations)
    fn.do("$ids")
    fn.do(f"{INDEX.text} = add {fn.op('mul', GROUP, group_size)}, %lane")
    output = fn.address(Type(f"[{OUTPUT_WORDS} x i32]"), Value(GLOBAL, "%out"), INDEX)
    g = Values(plan, fn, [(Value(I32, "%lane"), False), *((a, True) for a in ARGUMENTS)], output)

    def leave() -> None:
        g.flush()
        for word, variable in enumerate(g.hashes, FIRST_HASH):
            g.store_word(fn.read(variable), word)
        fn.do("ret void")

    Flow(g, rng.randint(10, 30), 3, callees, leave).build(rng.choice((50, 150, 400)) if g.has("pressure") else 0)
    return f"define $head nounwind {{\n{fn.finish()}\n}}\n"


def generate(seed: int, allowed: Collection[str] = tuple(FEATURES)) -> Program:
    """The same program for every target, given the same seed and allowed features."""
    rng = Random(seed)
    features = [name for name, (share, _) in FEATURES.items() if rng.random() < share and name in allowed]
    rules = random_integer.RULES + random_float.RULES + random_vector.RULES
    rules = [rule for rule in rules if rule.feature in ("", *features)]
    types = choose_types(rng, features)
    uniform_share = rng.choice((0.2, 0.4, 0.6, 0.85)) if "uniform" in features else 0
    observed_share = rng.choice((0.1, 0.4, 0.8))
    plan = Plan(rng, frozenset(features), Constants(rng), rules, types, uniform_share, observed_share)
    group_size = rng.choice((32, 40, 64, 64, 70))  # some leave a wave partly empty
    declarations: dict[str, str] = {}
    callees: list[Callee] = []
    functions: list[str] = []
    for _ in range(rng.randint(1, 2) if "calls" in features else 0):
        callee, text = make_callee(plan, declarations, callees)
        callees.append(callee)
        functions.append(text)
    functions.append(make_body(plan, declarations, callees, group_size))
    arguments = [int(plan.constants.datum(a.type)) % (1 << a.type.bits) for a in ARGUMENTS]
    template = "\n".join([*functions, *declarations.values(), ""])
    return Program(seed, features, template, group_size, arguments, plan.constants.tables())
