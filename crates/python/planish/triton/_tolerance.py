"""When two floats count as the same result.

Both generators start from the same LLVM IR. They are still free to fuse other multiplications with additions, to
expand approximate operations otherwise, and to let atomic additions meet in another order.
"""

import functools
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Format:
    size: int
    fraction_bits: int
    bias: int
    #: The share of a value by which the two results may differ.
    tolerance: float
    #: For 8-bit formats: the codes that are not numbers, and those that are infinite.
    nans: tuple[int, ...] = ()
    infinities: tuple[int, ...] = ()

    @property
    def least(self) -> float:
        return float(2.0 ** (1 - self.bias - self.fraction_bits))

    def decode(self, codes: Array) -> Array:
        if self.size == 1:
            return np.asarray(_values_of_bytes(self)[codes])
        floats = (codes.astype(np.uint32) << 16).view("f4") if self is FORMATS["bf16"] else codes.view(f"f{self.size}")
        with np.errstate(invalid="ignore"):
            return floats.astype(np.float64)


FORMATS = {
    "fp64": Format(8, 52, 1023, 2**-44),
    "fp32": Format(4, 23, 127, 2**-16),
    "fp16": Format(2, 10, 15, 2**-9),
    "bf16": Format(2, 7, 127, 2**-6),
    "fp8e4nv": Format(1, 3, 7, 2**-3, (0x7F, 0xFF)),
    "fp8e4b8": Format(1, 3, 8, 2**-3, (0x80,)),
    "fp8e5": Format(1, 2, 15, 2**-2, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), (0x7C, 0xFC)),
    "fp8e5b16": Format(1, 2, 16, 2**-2, (0x80,)),
}
#: No share is larger than this but an 8-bit float's own last place.
_COARSEST = FORMATS["bf16"].tolerance


@functools.cache
def _values_of_bytes(format: Format) -> Array:
    exponent, fraction = np.divmod(np.arange(128), 1 << format.fraction_bits)
    significand = np.where(exponent, fraction + (1 << format.fraction_bits), fraction)
    magnitudes = significand * format.least * 2.0 ** np.maximum(exponent - 1, 0)
    values = np.concatenate([magnitudes, -magnitudes])
    values[list(format.infinities)] *= np.inf
    values[list(format.nans)] = np.nan
    return values


def narrowing(ir: str) -> float:
    """The tolerance of the narrowest type to which a kernel, as Triton's IR, rounds on the way to its results.

    A change in the last bit before such a rounding can become a whole step of the narrow type.
    """
    targets = re.findall(r"(?:arith\.truncf|tt\.fp_to_fp) .*(?: to|->) (?:tensor<(?:\d+x)+)?(b?f\d+)", ir)
    # tf32 has the fraction of f16.
    targets += ["f16"] * ("inputPrecision = tf32" in ir)
    shares = {"f64": 0.0, "f32": FORMATS["fp32"].tolerance, "f16": FORMATS["fp16"].tolerance}
    return max((shares.get(target, _COARSEST) for target in targets), default=0.0)


def agree(ours: Array, theirs: Array, format: Format, typical: float, narrowed: float) -> Array:
    """`typical` stands in for the size of the terms, where they cancel to a small result."""
    share = max(format.tolerance, narrowed)
    with np.errstate(invalid="ignore", over="ignore"):
        allowed = share * np.maximum(abs(ours), abs(theirs)) + min(share, _COARSEST) * typical + format.least
        close = (abs(ours - theirs) <= allowed) & np.isfinite(ours) & np.isfinite(theirs)
    return np.asarray(close | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))


def typical(values: Array) -> float:
    """The median magnitude. Unlike a mean, it is not moved by a few huge values such as those of a mask."""
    magnitudes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.quantile(magnitudes, 0.5, method="lower")) if magnitudes.size else 0.0
