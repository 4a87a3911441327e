"""The numbers of a random program: constants at the edges of encodings, and input data that meets them."""

import math
from random import Random

from .ir_text import DOUBLE, FLOAT, HALF, I8, I16, I32, I64, I128, Type, Value, constant, pack, vector

TABLE_LENGTH = 512  # elements in the input table of each type
TABLE_TYPES = (I128, I64, DOUBLE, I32, FLOAT, I16, HALF, I8)  # widest first, so that every table is aligned
TABLE_START = {t: TABLE_LENGTH * sum(u.bits // 8 for u in TABLE_TYPES[:n]) for n, t in enumerate(TABLE_TYPES)}

INLINE_FLOATS = (0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0, -4.0, 1 / (2 * math.pi))
FIELD_LIMITS = (
    0,
    1,
    -1,
    -16,
    64,
    127,
    255,
    256,
    4095,
    4096,
    -4096,
    0x7FFF,
    -0x8000,
    0xFFFF,
    1 << 23,
    0xFFF000,
    1 << 24,
    1 << 31,
    -(1 << 31),
    1 << 32,
    1 << 63,
    1 << 64,
)
FLOAT_SHAPES = {16: (10, 15), 32: (23, 127), 64: (52, 1023)}  # fraction bits, largest exponent
FLOAT_OF_WIDTH = {t.bits: t for t in (HALF, FLOAT, DOUBLE)}


class Constants:
    """Each type has a few favourites that both the code and the data use, so that comparisons meet their boundaries."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.chosen: dict[Type, list[float]] = {}

    def edge_int(self, bits: int) -> int:
        rng, half = self.rng, bits // 2
        match rng.randrange(12):
            case 0 | 1:
                return rng.randint(-17, 65)
            case 2:
                return rng.choice((-17, -16, -2, -1, 0, 1, 2, 63, 64, 65))
            case 3 | 4:
                return rng.choice([n for n in FIELD_LIMITS if abs(n) >> bits == 0]) + rng.choice((-1, 0, 0, 1))
            case 5:
                return (1 << bits - 1) + rng.choice((-1, 0, 0, 1))
            case 6:  # a run of ones, or of zeros
                run = (1 << rng.randint(1, bits)) - 1 << rng.randrange(bits)
                return rng.choice((run, ~run, 1 << rng.randrange(bits)))
            case 7 | 8 if bits in (16, 32, 64, 128):  # two halves: equal, unrelated, or one of them empty
                low = self.edge_int(half)
                high = rng.choice((low, low, self.edge_int(half), 0, -1))
                low, high = rng.sample((low, high), 2)
                return high << half | low % (1 << half)
            case 9 if bits in FLOAT_OF_WIDTH:
                return int.from_bytes(pack(FLOAT_OF_WIDTH[bits], rng.choice(INLINE_FLOATS)), "little")
            case 10:
                return rng.choice((1, -1)) * rng.getrandbits(rng.choice((12, 16))) << rng.choice(
                    [s for s in (0, 12, 16, 32, 48) if s < bits]
                )
        return rng.getrandbits(bits)

    def edge_float(self, bits: int) -> float:
        """Never a signalling NaN: targets differ on those."""
        rng, (fraction, top) = self.rng, FLOAT_SHAPES[bits]
        sign = rng.choice((1, -1))
        match rng.randrange(12):
            case 0 | 1 | 2:
                return rng.choice(INLINE_FLOATS)
            case 3:
                return rng.choice(INLINE_FLOATS) * (1 + sign * 2.0**-fraction)
            case 4:
                return math.copysign(0, sign)
            case 5 | 6:  # ties for rounding
                return rng.randint(-34, 130) / 2
            case 7:  # what fits in an eight-bit immediate
                return sign * rng.randint(16, 31) * 2.0 ** rng.randint(-7, 0)
            case 8:
                tiny = 2.0 ** (1 - top - fraction)
                denormal, largest = tiny * rng.randint(1, 65), 2.0**top * (2 - 2.0**-fraction)
                return rng.choice((math.nan, *(sign * x for x in (math.inf, denormal, 2.0 ** (1 - top), largest))))
            case 9:  # where conversions to integers overflow
                power = rng.choice([n for n in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64) if n <= top])
                return sign * (2.0**power - rng.choice((0, 0.5, 1)))
        return self.plain(FLOAT_OF_WIDTH[bits])

    def edge(self, t: Type) -> float:
        return self.edge_float(t.bits) if t.is_float else self.edge_int(t.bits)

    def plain(self, t: Type) -> float:
        if t.is_float:
            return self.rng.uniform(-1, 1) * self.rng.choice((1, 4, 4, 30, 200))
        bits = self.rng.choice((t.bits, t.bits, self.rng.randint(1, t.bits)))
        return self.rng.getrandbits(bits) - (1 << bits - 1)

    def favourites(self, t: Type) -> list[float]:
        if t not in self.chosen:
            self.chosen[t] = [self.edge(t) for _ in range(8)]
        return self.chosen[t]

    def number(self, t: Type) -> float:
        return self.rng.choice(self.favourites(t)) if self.rng.random() < 0.5 else self.edge(t)

    def value(self, t: Type) -> Value:
        first, style = self.number(t.element), self.rng.randrange(5)
        if not t.lanes or style < 2:
            return constant(t, first)
        if style == 2:
            start = self.rng.choice((0, 0, -2, 60))
            return vector(t, [start + n for n in range(t.lanes)])
        return vector(
            t, [self.rng.choice((first, 0)) if style == 3 else self.number(t.element) for _ in range(t.lanes)]
        )

    def datum(self, t: Type) -> float:
        roll = self.rng.random()
        if roll < 0.3:
            favourite = self.rng.choice(self.favourites(t))
            return favourite if t.is_float else favourite + self.rng.choice((-1, 0, 0, 1))
        if t.is_float and roll > 0.96:  # or many tables hold none of these
            return self.rng.choice((math.nan, math.nan, math.nan, math.inf, -math.inf, -0.0))
        return self.edge(t) if roll < 0.45 else self.plain(t)

    def tables(self) -> bytes:
        """The input buffer."""
        return b"".join(pack(t, self.datum(t)) for t in TABLE_TYPES for _ in range(TABLE_LENGTH))
