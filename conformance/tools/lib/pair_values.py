"""The numbers that folded pairs compute with: constants, and pools of inputs."""

import math
from functools import cache
from random import Random

import numpy as np
from lib.ir_text import Type, pack, unpack
from lib.pair_operations import SCALAR_FLOATS, SCALAR_INTEGERS
from numpy.typing import NDArray

LANES = 64
#: The bytes of one pool. Each lane of an input may take 128 of them.
POOL = 16384
INLINE_FLOATS = [0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189535]
MASKS = [
    0xFF,
    0xFF00,
    0xFFFF,
    0xFF0000,
    0xFFFFFF,
    0xFFFF0000,
    0x00FF00FF,
    0xFF000000,
    0xFFFFFFFF,
    0x7FFF7FFF,
    0x80008000,
]
#: Inline constants of one type that an instruction of another type may read differently.
FLOAT_BITS = [0x3C00, 0x3F80, 0x3118, 0x3C003C00, 0x3F800000, 0xC0000000, 0x3E22F983, 0x3FF0000000000000, 0x00010001]


def any_integer(rng: Random, bits: int) -> int:
    match rng.randrange(8):
        case 0 | 1:
            return rng.randint(-17, 65)
        case 2:
            return rng.choice([0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1])
        case 3:
            return rng.choice([1, -1]) * (1 << rng.randrange(bits)) - rng.randrange(2)
        case 4:
            return rng.choice(MASKS + FLOAT_BITS)
        case 5:
            return rng.choice([1, -1]) * rng.getrandbits(rng.randint(1, bits))
    return rng.getrandbits(bits)


def any_float(rng: Random, t: Type) -> float:
    sign, size = rng.choice([1, -1]), t.bits // 8
    match rng.randrange(10):
        case 0:
            return rng.choice(INLINE_FLOATS)
        case 1:
            return sign * rng.choice([0.0, 0.0, 0.0, math.inf, math.nan, INLINE_FLOATS[-1], 255.0, 65504.0, 2.0**31])
        case 2:
            return sign * unpack(t, rng.randint(1, 70).to_bytes(size, "little"))
        case 3:
            number = unpack(t, rng.randbytes(size))
            return math.nan if math.isnan(number) else number
        case 4 | 5:
            return tame_number(rng, t)
        case 6:
            return rng.uniform(-300, 300)
    return rng.uniform(-1.5, 1.5)


def tame_number(rng: Random, t: Type) -> float:
    """So small that sums and products of a few are exact, and neither overflow nor are undefined."""
    return rng.randint(-8, 8) / 4 if t.is_float else rng.randint(-3, 12)


def any_number(rng: Random, t: Type) -> float:
    return any_float(rng, t) if t.is_float else any_integer(rng, t.bits)


def any_constant(rng: Random, t: Type, is_tame: bool) -> float:
    if t.is_float and rng.random() < 0.5:
        return rng.choice([*INLINE_FLOATS, -0.0])
    return tame_number(rng, t) if is_tame else any_number(rng, t)


POOLS = [(t, is_tame) for t in SCALAR_INTEGERS + SCALAR_FLOATS for is_tame in (False, True)]


def pool_offset(element: Type, is_tame: bool) -> int:
    return POOLS.index((element, is_tame)) * POOL


@cache
def inputs() -> NDArray[np.uint32]:
    """All pools. They are the same for every seed, which only chooses places in them."""
    rng = Random(0)
    elements = (
        pack(t, (tame_number if is_tame else any_number)(rng, t))
        for t, is_tame in POOLS
        for _ in range(POOL * 8 // t.bits)
    )
    return np.frombuffer(b"".join(elements), np.uint32)
