"""Rules for integers and conditions, scalar or vector. None can give poison or trap."""

from .ir_text import I1, Type, Value, constant, vector
from .random_values import Rule, Values

PREDICATES = ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")
SHIFTS = ("shl", "lshr", "ashr")


def arithmetic(g: Values, t: Type) -> Value:
    return g.fn.op(g.pick("add", "add", "sub", "sub", "mul", "and", "or", "xor"), *g.pair(t))


def both_orders(g: Values, t: Type) -> Value:
    """a - b beside b - a: the two must not be taken for one value."""
    (a, b), opcode = g.pair(t), "fsub" if t.is_float else "sub"
    g.observe(g.fn.op(opcode, b, a), g.uniform)
    return g.fn.op(opcode, a, b)


def fixed_amount(g: Values, t: Type) -> Value:
    def amount() -> int:
        return g.pick(1, 2, 3, 4, 8, 16, 24, 31, 32, 33, t.bits // 2, t.bits - 1, g.rng.randrange(t.bits)) % t.bits or 1

    return vector(t, [amount() for _ in range(t.lanes)]) if t.lanes and g.chance(0.3) else constant(t, amount())


def shift_by_constant(g: Values, t: Type) -> Value:
    return g.fn.op(g.pick(*SHIFTS), g.operand(t), fixed_amount(g, t))


def shift(g: Values, t: Type) -> Value:
    return g.fn.op(g.pick(*SHIFTS), g.other(t, 0.2), g.below(g.operand(t), t.bits))


def idiom(g: Values, t: Type) -> Value:
    """Shapes that targets have one instruction for."""
    fn, a = g.fn, g.operand(t)
    match g.rng.randrange(8):
        case 0:
            return fn.op(g.pick("add", "sub"), g.other(t), fn.op("mul", a, g.other(t)))
        case 1:
            return fn.op(
                g.pick("add", "sub", "or", "xor", "and"), g.other(t), fn.op(g.pick(*SHIFTS), a, fixed_amount(g, t))
            )
        case 2:  # a bit field
            return fn.op("and", fn.op(g.pick(*SHIFTS), a, fixed_amount(g, t)), (1 << g.rng.randint(1, t.bits - 1)) - 1)
        case 3:
            return fn.op(g.pick("ashr", "lshr"), fn.op("shl", a, fixed_amount(g, t)), fixed_amount(g, t))
        case 4:
            return fn.op(g.pick("and", "or", "xor", "add"), g.other(t), fn.op("xor", a, -1))
        case 5:  # bits from one operand or the other
            mask = g.other(t, 0.6)
            return fn.op("or disjoint", fn.op("and", a, mask), fn.op("and", g.other(t), fn.op("xor", mask, -1)))
        case 6:  # a product of short numbers, or of numbers one bit too long for that
            spare = max(1, t.bits - g.pick(8, 16, 23, 24, 24, 25, 32, 33))
            back = g.pick("ashr", "lshr")
            return fn.op("mul", *(fn.op(back, fn.op("shl", x, spare), spare) for x in (a, g.other(t))))
    total = fn.op("add", a, g.other(t))  # a carry
    return fn.op(g.pick("add", "sub"), g.other(t), fn.resize(fn.compare("ult", total, a), t.bits, g.chance(0.3)))


def widened(g: Values, t: Type) -> Value | None:
    """The high half of a product, or an average, by way of twice the width."""
    if not g.any_type(lambda u: u.element == t.element.as_int(2 * t.bits)) or t.lanes and t.total_bits > 256:
        return None
    fn, signed = g.fn, g.chance(0.5)
    a, b = (fn.resize(x, 2 * t.bits, signed) for x in g.pair(t))
    wide = fn.op("lshr", fn.op("mul", a, b), t.bits) if g.chance(0.7) else fn.op("lshr", fn.op("add nsw", a, b), 1)
    return fn.resize(wide, t.bits)


def suits_lanes(element: Type, lanes: int) -> bool:
    return not lanes or element.bits in (8, 16, 32, 64) and element.bits * lanes <= 512


def resize(g: Values, t: Type) -> Value | None:
    source = g.any_type(lambda u: not u.is_float and u.bits != t.bits and suits_lanes(u, t.lanes))
    bits = source.bits if source and g.chance(0.85) else 1
    return g.fn.resize(g.operand(t.as_int(bits)), t.bits, g.chance(0.5)) if bits != t.bits else None


def select(g: Values, t: Type) -> Value:
    condition = g.other(I1.times(g.pick(t.lanes, t.lanes, 0)))
    return g.fn.select(condition, g.other(t, 0.25), g.other(t))


def divide(g: Values, t: Type) -> Value | None:
    fn, opcode, lowest = g.fn, g.pick("udiv", "urem", "sdiv", "srem"), 1 << t.bits - 1
    if g.chance(0.5):

        def divisor() -> int:
            n = int(g.pick(3, 5, 7, 10, -3, -7, 641, 1 << g.rng.randrange(t.bits), g.constants.number(t.element)))
            return 3 if n % (2 * lowest) == 0 or opcode[0] == "s" and (n + 1) % (2 * lowest) == 0 else n

        by = vector(t, [divisor() for _ in range(t.lanes)]) if t.lanes and g.chance(0.4) else constant(t, divisor())
        return fn.op(opcode, g.operand(t), by)
    if t.total_bits > 128 or t.lanes > 4:  # would be thousands of instructions
        return None
    a, b = g.other(t, 0.15), g.operand(t)
    if g.chance(0.5):  # or most quotients are 0 or 1
        b = fn.op("ashr" if opcode[0] == "s" else "lshr", b, fixed_amount(g, t))
    safe = fn.compare("ne", b, 0)
    if opcode[0] == "s":
        safe = fn.op("and", safe, fn.op("or", fn.compare("ne", a, lowest), fn.compare("ne", b, -1)))
    return fn.op(opcode, a, fn.select(safe, b, 1))


def bits(g: Values, t: Type) -> Value:
    fn, a = g.fn, g.operand(t)
    name = g.pick("ctpop", "ctlz", "cttz", "bitreverse", "fshl", "fshr", "bswap" if t.bits % 16 == 0 else "fshl")
    if name in ("fshl", "fshr"):
        variable = g.chance(0.5) and (t.bits & t.bits - 1 == 0 or t.bits < 32)
        return fn.intrinsic(
            name, a, a if g.chance(0.4) else g.other(t), g.operand(t) if variable else fixed_amount(g, t)
        )
    if name not in ("ctlz", "cttz"):
        return fn.intrinsic(name, a)
    if g.chance(0.6):
        return fn.intrinsic(name, a, constant(I1, 0))
    return fn.select(fn.compare("ne", a, 0), fn.intrinsic(name, a, constant(I1, 1)), g.pick(-1, t.bits, 0))


def saturate(g: Values, t: Type) -> Value:
    return g.fn.intrinsic(g.pick("uadd", "usub", "sadd", "ssub") + ".sat", *g.pair(t))


def overflow(g: Values, t: Type) -> Value:
    """The result or the flag of a checked operation; the other one is mostly observed too."""
    number = t if t.bits > 1 else g.some_type(lambda u: is_integer(u) and u.lanes == t.lanes).times(t.lanes)
    flag = number.as_int(1)
    name = g.pick("uadd", "usub", "sadd", "ssub", "umul", "smul") + ".with.overflow"
    both = g.fn.intrinsic(name, *g.pair(number), result=Type(f"{{ {number}, {flag} }}"))
    if g.chance(0.7):
        g.observe(g.fn.member(number, both, 0) if t == flag else g.fn.member(flag, both, 1), g.uniform)
    return g.fn.member(t, both, int(t == flag))


def extreme(g: Values, t: Type) -> Value:
    fn, (a, b), sign = g.fn, g.pair(t), g.pick("s", "u")
    match g.rng.randrange(6):
        case 0:
            return fn.intrinsic("abs", fn.op("sub", a, b), constant(I1, 0))
        case 1:
            return fn.intrinsic("abs", g.operand(t), constant(I1, 0))
        case 2:
            return fn.select(fn.compare(g.pick(*PREDICATES[2:]), a, b), a, b)
        case 3:  # a clamp, or the extreme of three
            return fn.intrinsic(
                sign + g.pick("min", "max"), fn.intrinsic(sign + g.pick("min", "max"), a, b), g.other(t, 0.6)
            )
    return fn.intrinsic(sign + g.pick("min", "max"), a, b)


def compare(g: Values, t: Type) -> Value:
    fn = g.fn
    number = g.some_type(lambda u: is_integer(u) and (not t.lanes or u.lanes == t.lanes)).times(t.lanes)
    predicate = g.pick(*PREDICATES, *PREDICATES[2:])
    match g.rng.randrange(8):
        case 0 | 1 | 2:  # the input holds this constant and its neighbours
            return fn.compare(predicate, g.load(number), g.rng.choice(g.constants.favourites(number.element)))
        case 3:  # the flags of the operation itself may or may not serve
            return fn.compare(
                predicate if predicate[0] != "u" else "slt",
                fn.op(g.pick("add", "sub", "and"), *g.pair(number)),
                g.pick(0, 0, -1, 1),
            )
        case 4:
            return fn.compare(predicate, g.operand(number), fn.op("sub", constant(number, 0), g.other(number)))
        case 5:
            return fn.compare(g.pick("eq", "ne"), fn.op("and", g.operand(number), 1 << g.rng.randrange(number.bits)), 0)
    return fn.compare(predicate, *g.pair(number))


def logic(g: Values, t: Type) -> Value:
    fn, a = g.fn, g.operand(t)
    match g.rng.randrange(7):
        case 0:
            return fn.op("xor", a, 1)
        case 1:
            return fn.select(a, g.other(t), 0) if g.chance(0.5) else fn.select(a, constant(t, 1), g.other(t))
        case 2:
            return fn.compare(g.pick(*PREDICATES), a, g.other(t))
    return fn.op(g.pick("and", "or", "xor", "and", "or", "xor", "add"), a, g.other(t))


def is_integer(t: Type) -> bool:
    return not t.is_float and t.bits > 1


def is_condition(t: Type) -> bool:
    return t.bits == 1


RULES = [
    Rule(10, "", is_integer, arithmetic),
    Rule(1, "", lambda t: t.bits > 1, both_orders),
    Rule(2, "", is_integer, shift_by_constant),
    Rule(6, "", is_integer, idiom),
    Rule(2, "", is_integer, widened),
    Rule(5, "", is_integer, resize),
    Rule(4, "", lambda t: t.bits > 1, select),
    Rule(8, "", is_condition, compare),
    Rule(4, "shifts", is_integer, shift),
    Rule(5, "divide", is_integer, divide),
    Rule(5, "bits", is_integer, bits),
    Rule(4, "saturate", is_integer, saturate),
    Rule(3, "overflow", lambda t: not t.is_float, overflow),
    Rule(5, "minmax", is_integer, extreme),
    Rule(8, "bools", is_condition, logic),
    Rule(1, "bools", is_condition, select),
    Rule(1, "bools", is_condition, resize),
]
