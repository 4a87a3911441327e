"""The generic operations that folded pairs are made of, at every type."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lib.ir_text import BFLOAT, DOUBLE, FLOAT, HALF, I1, I8, I16, I32, I64, Type


class Need(enum.Enum):
    """What an operand must be for the result to be defined."""

    COUNT = enum.auto()  # below the width of an element
    DIVISOR = enum.auto()  # neither 0 nor -1
    EXPONENT = enum.auto()  # mostly small, or every result would be 0 or infinite
    INDEX = enum.auto()  # 0 or 1
    UNIFORM = enum.auto()
    LANE = enum.auto()  # the number of a lane
    UNIFORM_LANE = enum.auto()


class Trait(enum.Flag):
    NONE = 0
    MOVES = enum.auto()  # It keeps the bits of a NaN, but for the sign.
    READS_BITS = enum.auto()  # It can tell one NaN from another.
    CROSSES_LANES = enum.auto()
    APPROXIMATE = enum.auto()  # A compiler may work it out for constants more exactly than the chip does.
    TAKES_FLAGS = enum.auto()


@dataclass(frozen=True)
class Operation:
    """In `text`, {r} is the result, {0} an operand with its type, {flags} fast-math flags, and {c[0]} a choice."""

    name: str
    result: Type
    operands: tuple[Type, ...]
    text: str
    traits: Trait = Trait.NONE
    needs: dict[int, Need] = field(default_factory=dict)
    choices: tuple[Sequence[object], ...] = ()


def vectors(element: Type, *counts: int) -> list[Type]:
    return [element.times(count) for count in counts]


# A type that stands twice is taken twice as often.
INTEGERS = [I8, I16, I16, I32, I32, I32, I32, I64, I64, *vectors(I16, 2, 2, 3, 4), *vectors(I8, 2, 4), I32.times(2)]
FLOATS = [HALF, HALF, BFLOAT, FLOAT, FLOAT, FLOAT, DOUBLE]
FLOATS += [*vectors(HALF, 2, 2, 3, 4), *vectors(BFLOAT, 2), *vectors(FLOAT, 2, 2, 3), DOUBLE.times(2)]
SCALAR_INTEGERS, SCALAR_FLOATS = [I8, I16, I32, I64], [HALF, BFLOAT, FLOAT, DOUBLE]
TRUTHS = ("false", "true")
INTEGER_PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_PREDICATES = ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "ule", "ugt", "uge"]


def words(text: str) -> list[str]:
    return text.split()


def binary(name: str, t: Type, need: Need | None = None) -> Operation:
    traits = Trait.TAKES_FLAGS if t.is_float else Trait.NONE
    return Operation(name, t, (t, t), f"{{r}} = {name} {{flags}}{{0}}, {{1.text}}", traits, {1: need} if need else {})


def cast(name: str, source: Type, result: Type) -> Operation:
    traits = Trait.MOVES | Trait.READS_BITS if name == "bitcast" else Trait.NONE
    return Operation(name, result, (source,), f"{{r}} = {name} {{0}} to {result}", traits)


def compare(t: Type, predicates: Sequence[str] = ()) -> Operation:
    name, every = ("fcmp", FLOAT_PREDICATES) if t.is_float else ("icmp", INTEGER_PREDICATES)
    text = f"{{r}} = {name} {{c[0]}} {{0}}, {{1.text}}"
    return Operation(name, t.as_int(1), (t, t), text, choices=(predicates or every,))


def select(t: Type, condition: Type = I1) -> Operation:
    return Operation("select", t, (condition, t, t), "{r} = select {0}, {1}, {2}", Trait.MOVES)


def negate(t: Type) -> Operation:
    return Operation("fneg", t, (t,), "{r} = fneg {0}", Trait.MOVES)


def extract(t: Type) -> Operation:
    text = "{r} = extractelement {0}, i32 {c[0]}"
    return Operation("extractelement", t.element, (t,), text, Trait.MOVES, choices=(range(t.lanes),))


def insert(t: Type) -> Operation:
    text = "{r} = insertelement {0}, {1}, i32 {c[0]}"
    return Operation("insertelement", t, (t, t.element), text, Trait.MOVES, choices=(range(t.lanes),))


def build(t: Type) -> Operation:
    names = ["poison", *(f"{{r}}.{lane}" for lane in range(1, t.lanes)), "{r}"]
    lines = [f"{names[lane + 1]} = insertelement {t} {names[lane]}, {{{lane}}}, i32 {lane}" for lane in range(t.lanes)]
    return Operation("build", t, (t.element,) * t.lanes, "\n".join(lines), Trait.MOVES)


def shuffle(source: Type, mask: Sequence[int]) -> Operation:
    """Of one vector, if the mask names no lane of a second."""
    count = 1 + (max(mask) >= source.lanes)
    lanes = ", ".join(f"i32 {lane}" for lane in mask)
    text = f"{{r}} = shufflevector {{0}}, {'{1}' if count == 2 else f'{source} poison'}, <{len(mask)} x i32> <{lanes}>"
    return Operation("shufflevector", source.times(len(mask)), (source,) * count, text, Trait.MOVES)


def intrinsic(
    name: str,
    results: Type | Sequence[Type],
    *arguments: Type | Sequence[str],
    traits: Trait = Trait.NONE,
    needs: dict[int, Need] | None = None,
    member: int = 0,
) -> Operation:
    """An argument is the type of an operand, or the constants to choose from. Of several results, one is taken."""
    operands: list[Type] = []
    choices: list[Sequence[object]] = []
    spelled = []
    for argument in arguments:
        if isinstance(argument, Type):
            spelled.append(f"{{{len(operands)}}}")
            operands.append(argument)
        else:
            spelled.append(f"{{c[{len(choices)}]}}")
            choices.append(argument)
    callee = f"@llvm.{name}({', '.join(spelled)})"
    if isinstance(results, Type):
        result, text = results, f"{{r}} = call {{flags}}{results} {callee}"
    else:
        structure = "{{ " + ", ".join(map(str, results)) + " }}"
        result = results[member]
        text = f"{{r}}.all = call {structure} {callee}\n{{r}} = extractvalue {structure} {{r}}.all, {member}"
    return Operation(name, result, tuple(operands), text, traits, needs or {}, tuple(choices))


def constants(t: str, values: Sequence[object]) -> list[str]:
    return [f"{t} {value}" for value in values]


BOOLEANS = constants("i1", TRUTHS)


def on_integers(t: Type) -> Iterator[Operation]:
    yield from (binary(name, t) for name in words("add sub mul and or xor"))
    yield from (binary(name, t, Need.COUNT) for name in words("shl lshr ashr"))
    yield from (binary(name, t, Need.DIVISOR) for name in words("udiv sdiv urem srem"))
    yield from (intrinsic(name, t, t, t) for name in words("smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat"))
    yield from (intrinsic(name, t, t, t) for name in words("scmp ucmp"))
    yield from (intrinsic(name, t, t, t, needs={1: Need.COUNT}) for name in words("sshl.sat ushl.sat"))
    yield from (intrinsic(name, t, t) for name in words("bitreverse ctpop") + ["bswap"] * (t.bits > 8))
    yield from (intrinsic(name, t, t, BOOLEANS) for name in words("abs ctlz cttz"))
    yield from (intrinsic(name, t, t, t, t) for name in words("fshl fshr"))
    for name in words("sadd uadd ssub usub smul umul"):
        yield from (intrinsic(f"{name}.with.overflow", (t, t.as_int(1)), t, t, member=member) for member in (0, 1))
    for other in (element.times(t.lanes) for element in [I1, *SCALAR_INTEGERS]):
        if other.bits < t.bits:
            yield from (cast("zext", other, t), cast("sext", other, t), cast("trunc", t, other))
    if t.lanes:
        for name in words("add mul and or xor smin smax umin umax"):
            yield intrinsic(f"vector.reduce.{name}", t.element, t)


def on_floats(t: Type) -> Iterator[Operation]:
    flagged = Trait.TAKES_FLAGS
    yield from (binary(name, t) for name in words("fadd fsub fmul fdiv"))
    yield from (negate(t), intrinsic("fabs", t, t, traits=Trait.MOVES))
    yield intrinsic("copysign", t, t, t, traits=Trait.MOVES | Trait.READS_BITS)
    for name in words("minnum maxnum minimum maximum minimumnum maximumnum"):
        yield intrinsic(name, t, t, t, traits=flagged)
    yield from (intrinsic(name, t, t, t, t, traits=flagged) for name in words("fma fmuladd"))
    for name in words("floor ceil trunc rint nearbyint round roundeven canonicalize sqrt"):
        yield intrinsic(name, t, t)
    if t.bits < 64:
        yield from (intrinsic(name, t, t, traits=Trait.APPROXIMATE) for name in words("exp exp2 exp10 log log2 log10"))
    if t.element in (HALF, FLOAT):
        yield from (intrinsic(name, t, t, traits=Trait.APPROXIMATE) for name in words("sin cos"))
    yield intrinsic("ldexp", t, t, t.as_int(32), needs={1: Need.EXPONENT})
    yield from (intrinsic("frexp", (t, t.as_int(32)), t, member=member) for member in (0, 1))
    yield intrinsic("is.fpclass", t.as_int(1), t, constants("i32", range(1024)), traits=Trait.READS_BITS)
    for other in (element.times(t.lanes) for element in SCALAR_FLOATS):
        if other.bits < t.bits:
            yield from (cast("fpext", other, t), cast("fptrunc", t, other))
    if t.element == FLOAT:
        modes = [f'metadata !"round.{mode}"' for mode in words("upward downward towardzero tonearest")]
        yield intrinsic("fptrunc.round", HALF.times(t.lanes), t, modes)
    for whole in (element.times(t.lanes) for element in SCALAR_INTEGERS):
        yield from (cast(name, whole, t) for name in words("sitofp uitofp"))
        yield from (cast(name, t, whole) for name in words("fptosi fptoui"))
        yield from (intrinsic(name, whole, t) for name in words("fptosi.sat fptoui.sat"))
    if t.lanes:
        yield from (intrinsic(f"vector.reduce.{name}", t.element, t.element, t) for name in words("fadd fmul"))
        yield from (intrinsic(f"vector.reduce.{name}", t.element, t) for name in words("fmin fmax fminimum fmaximum"))


def on_any(t: Type) -> Iterator[Operation]:
    yield from (compare(t), select(t), select(t, t.as_int(1)))
    for other in dict.fromkeys(INTEGERS + FLOATS):
        if other != t and other.total_bits == t.total_bits:
            yield cast("bitcast", t, other)
    if t.lanes:
        yield from (extract(t), insert(t), build(t))
        text = "{r} = extractelement {0}, {1}"
        yield Operation("extractelement", t.element, (t, I32), text, Trait.MOVES, {1: Need.INDEX})
        text = "{r} = insertelement {0}, {1}, {2}"
        yield Operation("insertelement", t, (t, t.element, I32), text, Trait.MOVES, {2: Need.INDEX})


def generic() -> Iterator[Operation]:
    for t in INTEGERS + FLOATS:
        yield from on_floats(t) if t.is_float else on_integers(t)
        yield from on_any(t)
    yield from (binary(name, I1) for name in words("and or xor add sub"))
    yield from (select(I1), compare(I1))
