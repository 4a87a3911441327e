"""Rules for floats, scalar or vector: only operations that IEEE 754 defines to the last bit.

No value is ever a signalling NaN, and the bits of a NaN are made canonical before anything looks at them.
"""

import math

from .ir_text import I32, Type, Value, constant
from .random_integer import is_condition, is_integer, suits_lanes
from .random_values import Rule, Values

PREDICATES = ("oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno")


def modified(g: Values, a: Value) -> Value:
    """Sometimes the negation or magnitude, which targets fold into the user."""
    if g.has("fmath") and g.chance(0.15):
        a = g.fn.intrinsic("fabs", a)
    return g.fn.emit(a.type, f"fneg {a}") if g.chance(0.15) else a


def pair(g: Values, t: Type) -> tuple[Value, Value]:
    a, b = g.pair(t)
    return modified(g, a), modified(g, b)


def related(g: Values, t: Type, floating: bool) -> Type | None:
    """Another type of the seed, with the lanes of `t`, that can be converted to or from it."""
    found = g.any_type(
        lambda u: u.is_float == floating and u.element != t.element and 1 < u.bits <= 64 and suits_lanes(u, t.lanes)
    )
    return found.times(t.lanes) if found else None


def arithmetic(g: Values, t: Type) -> Value:
    return modified(g, g.fn.op(g.pick("fadd", "fsub", "fmul"), *pair(g, t)))


def unfused(g: Values, t: Type) -> Value:
    """Two roundings, which may not become one."""
    return g.fn.op(g.pick("fadd", "fsub"), g.fn.op("fmul", *pair(g, t)), g.other(t))


def divide(g: Values, t: Type) -> Value | None:
    if t.lanes > 4:
        return None
    return (
        g.fn.op("fdiv", *pair(g, t)) if g.chance(0.7) else g.fn.intrinsic("sqrt", g.fn.intrinsic("fabs", g.operand(t)))
    )


def fused(g: Values, t: Type) -> Value:
    return g.fn.intrinsic("fma", *pair(g, t), modified(g, g.other(t)))


def unary(g: Values, t: Type) -> Value:
    if g.chance(0.25):
        a, b = pair(g, t)
        return g.fn.intrinsic("copysign", a, g.canonical(b))
    return g.fn.intrinsic(
        g.pick("floor", "ceil", "trunc", "rint", "roundeven", "round", "fabs"), modified(g, g.operand(t))
    )


def extreme(g: Values, t: Type) -> Value:
    fn, (a, b) = g.fn, pair(g, t)
    match g.rng.randrange(6):
        case 0:
            return fn.select(fn.compare(g.pick(*PREDICATES), a, b), a, b)
        case 1:
            return fn.intrinsic(g.pick("minimum", "maximum"), a, b)
        case 2:
            low, high = g.pick((0.0, 1.0), (-1.0, 1.0), (0.5, 4.0), (-3.0, 100.0))
            result = fn.intrinsic(
                "minnum", fn.intrinsic("maxnum", fn.op("fmul", a, b), constant(t, low)), constant(t, high)
            )
        case 3:
            result = fn.intrinsic(
                g.pick("minnum", "maxnum"), fn.intrinsic(g.pick("minnum", "maxnum"), a, b), g.other(t)
            )
        case _:
            result = fn.intrinsic(g.pick("minnum", "maxnum"), a, b)
    return fn.op("fadd", result, 0.0)  # minnum and maxnum may give either zero; the sum is +0 for both


def compare(g: Values, t: Type) -> Value | None:
    found = g.any_type(lambda u: u.is_float and (not t.lanes or u.lanes == t.lanes))
    if not found:
        return None
    number = found.times(t.lanes)
    if g.has("fmath") and g.chance(0.15):
        classes = g.rng.getrandbits(8) << 2 | g.pick(0, 3)  # both kinds of NaN, or neither
        return g.fn.intrinsic("is.fpclass", g.operand(number), constant(I32, classes), result=t)
    predicate = g.pick("true", "false") if g.chance(0.02) else g.pick(*PREDICATES)
    if g.chance(0.3):
        return g.fn.compare(predicate, g.load(number), g.rng.choice(g.constants.favourites(number.element)))
    return g.fn.compare(predicate, *pair(g, number))


def to_float(g: Values, t: Type) -> Value | None:
    source = related(g, t, g.chance(0.5))
    if not source:
        return None
    if source.is_float:
        return g.fn.cast("fpext" if source.bits < t.bits else "fptrunc", modified(g, g.operand(source)), t)
    signed, a = g.chance(0.5), g.operand(source)
    if source.bits > 16 and g.chance(0.8 if t.bits == 16 else 0.2):  # or most halves are infinite
        a = g.fn.op("ashr" if signed else "lshr", a, source.bits - g.pick(8, 14, 16))
    return g.fn.cast("sitofp" if signed else "uitofp", a, t)


def to_integer(g: Values, t: Type) -> Value | None:
    source = related(g, t, True)
    if not source or t.bits > 64:
        return None
    fn, a, signed = g.fn, modified(g, g.operand(source)), g.chance(0.5)
    opcode = "fptosi" if signed else "fptoui"
    if g.has("saturate") and g.chance(0.5):
        return fn.intrinsic(f"{opcode}.sat.{t.suffix}", a, result=t)
    limit = math.ldexp(1, t.bits - signed)
    inside = fn.op("and", fn.compare("ogt", a, -limit if signed else -1.0), fn.compare("olt", a, limit))
    return fn.cast(opcode, fn.select(inside, a, 1.0), t)


def reinterpret(g: Values, t: Type) -> Value | None:
    shapes = []
    for u in g.plan.types:
        lanes, rest = divmod(t.total_bits, u.bits)
        is_allowed = lanes == 1 or lanes <= 16 and u.bits < 128 and g.has("vectors")
        if u.bits in (8, 16, 32, 64, 128) and not rest and is_allowed:
            shapes.append(u.times(lanes if lanes > 1 else 0))
    shapes = [u for u in shapes if u != t]
    if not shapes:
        return None
    return g.canonical(g.fn.cast("bitcast", g.canonical(g.operand(g.rng.choice(shapes))), t))


def is_float(t: Type) -> bool:
    return t.is_float


RULES = [
    Rule(12, "", is_float, arithmetic),
    Rule(2, "", is_float, unfused),
    Rule(8, "", is_condition, compare),
    Rule(2, "", lambda t: t.bits > 1, reinterpret),
    Rule(4, "fdiv", is_float, divide),
    Rule(4, "fmath", is_float, fused),
    Rule(4, "fmath", is_float, unary),
    Rule(4, "minmax", is_float, extreme),
    Rule(7, "convert", is_float, to_float),
    Rule(4, "convert", is_integer, to_integer),
]
