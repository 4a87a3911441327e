"""Rules that move the lanes of vectors."""

from random import Random

from .ir_text import I1, I32, Type, Value, vector
from .random_values import Rule, Values


def pattern(rng: Random, length: int, width: int) -> list[int]:
    """A mask of `length` lanes, over two sources of `width`, that some instruction implements."""
    odd, start, block = rng.randrange(2), rng.randrange(2 * width), rng.choice((2, 4, 8))
    lanes = range(length)
    masks = (
        [i // 2 + odd * (width // 2) + i % 2 * width for i in lanes],  # zip
        [2 * i + odd for i in lanes],  # uzp
        [i - i % 2 + odd + i % 2 * width for i in lanes],  # trn
        [i ^ block - 1 for i in lanes],  # rev, within blocks
        [width - 1 - i for i in lanes],  # rev
        [start + i for i in lanes],  # ext
        [start for _ in lanes],  # dup
        [start - start % 2 + i % 2 for i in lanes],  # dup of a pair
        [i + rng.randrange(2) * width for i in lanes],  # blend
        [i + odd * (width // 2) if i < length // 2 else width + i - length // 2 for i in lanes],  # a half of each
        [start % 4 + i * (rng.choice((3, 4)) if odd else 4) for i in lanes],  # wider strides
        [rng.randrange(2 * width) for _ in lanes],
    )
    return [n % (2 * width) for n in rng.choice(masks)]


def near_miss(rng: Random, length: int, width: int) -> list[int]:
    mask, at, to = pattern(rng, length, width), rng.randrange(length), rng.randrange(length)
    match rng.randrange(8):
        case 0:
            mask[at] = (mask[at] + rng.choice((-1, 1))) % (2 * width)
        case 1:
            mask[at] = (mask[at] + width) % (2 * width)
        case 2:
            mask[at], mask[to] = mask[to], mask[at]
        case 3:
            mask[length // 2 :] = pattern(rng, length, width)[length // 2 :]
        case 4:  # the sources change places
            mask = [(n + width) % (2 * width) for n in mask]
    return mask


def shuffle(g: Values, t: Type) -> Value:
    fn = g.fn
    widths = [t.lanes, t.lanes, t.lanes, 2 * t.lanes, t.lanes // 2, g.pick(2, 3, 4, 8, 16)]
    widths = [n for n in widths if 2 <= n <= 16 and n * t.bits <= 512]
    source = t.times(g.pick(t.lanes, *widths))
    mask, a = near_miss(g.rng, t.lanes, source.lanes), g.operand(source)
    if g.chance(0.3):
        b, mask = Value(source, "poison"), [n % source.lanes for n in mask]
    else:
        b = g.other(source, 0.1)
    if g.chance(0.6):
        return fn.shuffle(a, b, mask)
    holes = sorted(g.rng.sample(range(t.lanes), g.rng.randint(1, t.lanes // 2)))
    result = fn.shuffle(a, b, [None if i in holes else n for i, n in enumerate(mask)])
    if g.chance(0.6):  # keeps the shuffle apart from what covers its poison lanes
        result = fn.op("fadd" if t.is_float else g.pick("add", "xor"), result, g.other(t))
    if len(holes) <= 2 and g.chance(0.5):
        for hole in holes:
            result = fn.insert(result, g.other(t.element), hole)
        return result
    if g.chance(0.5):
        return fn.select(vector(I1.times(t.lanes), [i not in holes for i in range(t.lanes)]), result, g.other(t))
    return fn.shuffle(result, g.other(t), [i + t.lanes * (i in holes) for i in range(t.lanes)])


def position(g: Values, t: Type) -> Value | int:
    return g.below(g.other(I32, 0), t.lanes) if g.has("indexing") and g.chance(0.6) else g.rng.randrange(t.lanes)


def insert(g: Values, t: Type) -> Value:
    return g.fn.insert(g.other(t, 0.15), g.operand(t.element), position(g, t))


def extract(g: Values, t: Type) -> Value | None:
    source = g.any_type(lambda u: u.lanes and (u.element == t or t == I1))
    return g.fn.extract(g.operand(t.times(source.lanes)), position(g, source)) if source else None


def assemble(g: Values, t: Type) -> Value:
    nothing = Value(t, "poison")
    result = g.fn.insert(nothing, g.operand(t.element), 0)
    if t.lanes > 4 or g.chance(0.3):
        return g.fn.shuffle(result, nothing, [0] * t.lanes)
    for lane in range(1, t.lanes):
        result = g.fn.insert(result, g.other(t.element), lane)
    return result


def reduce(g: Values, t: Type) -> Value | None:
    source = g.any_type(lambda u: u.lanes and (u.element == t or t == I1))
    if not source:
        return None
    names = ("and", "or", "xor") if t == I1 else ("add", "add", "xor", "or", "and", "smin", "smax", "umin", "umax")
    return g.fn.intrinsic(f"vector.reduce.{g.pick(*names)}", g.operand(t.times(source.lanes)), result=t)


def is_vector(t: Type) -> bool:
    return t.lanes > 0 and t.bits > 1


RULES = [
    Rule(24, "shuffles", is_vector, shuffle),
    Rule(6, "vectors", is_vector, insert),
    Rule(4, "vectors", is_vector, assemble),
    Rule(6, "vectors", lambda t: not t.lanes, extract),
    Rule(4, "reductions", lambda t: not t.lanes and not t.is_float, reduce),
]
