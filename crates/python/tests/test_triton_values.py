"""Triton kernels go through the plug-in and the simulator, and must give numpy's values."""

import numpy as np
import pytest
import triton
import triton.language as tl
from planish.triton import View, simulate

FAMILIES = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]
ROWS, COLUMNS = 4, 128

pytestmark = pytest.mark.usefixtures("triton_plug_in")


@triton.jit
def product(a, b, c, M: tl.constexpr, K: tl.constexpr):
    outer, inner = tl.arange(0, M), tl.arange(0, K)
    left = tl.load(a + outer[:, None] * K + inner[None, :])
    right = tl.load(b + inner[:, None] * M + outer[None, :])
    tl.store(c + outer[:, None] * M + outer[None, :], tl.dot(left, right))


def fp8_codes(numbers, fraction_bits, bias):
    """Of whole numbers that the format holds exactly."""
    fraction, exponent = np.frexp(np.abs(numbers))
    magnitude = (exponent - 1 + bias << fraction_bits) + (2 * fraction - 1) * (1 << fraction_bits)
    return np.where(numbers == 0, 0, magnitude + 128 * (numbers < 0)).astype(np.uint8)


@pytest.mark.parametrize(
    ("cpu", "dtype", "size", "depth", "instruction"),
    [
        ("gfx950", tl.float8e4nv, 32, 64, "32x32x64_f8f6f4"),
        ("gfx950", tl.float8e5, 16, 128, "16x16x128_f8f6f4"),
        ("gfx942", tl.float8e4b8, 32, 32, "_fp8_fp8"),
        ("gfx1201", tl.float8e4nv, 32, 32, "_fp8_fp8"),
    ],
    ids=str,
)
def test_an_fp8_dot(cpu, dtype, size, depth, instruction):
    random = np.random.default_rng(2)
    a, b = random.integers(-7, 8, (size, depth)), random.integers(-7, 8, (depth, size))
    views = [View(fp8_codes(matrix, dtype.fp_mantissa_width, dtype.exponent_bias), dtype) for matrix in (a, b)]
    c, kernels = np.zeros((size, size), np.float32), []
    simulate(lambda: kernels.append(product[(1,)](*views, View(c), size, depth, num_warps=1)), cpu, strict=True)()
    assert instruction in kernels[0].asm["amdgcn"]
    np.testing.assert_array_equal(c, a @ b)


@triton.jit
def add(a, b):
    return a + b


@triton.jit
def either(a, b):
    return a | b


@triton.jit
def both(a, b):
    return a & b


@triton.jit
def larger(a, b):
    return tl.where(a > b, a, b)


@triton.jit
def reduce_integers(x, folded, scanned, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.arange(0, ROWS)
    places = rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    values = tl.load(x + places)
    tl.store(folded + rows, tl.reduce(values, 1, add))
    tl.store(folded + ROWS + rows, tl.reduce(values, 1, larger))
    tl.store(folded + 2 * ROWS + rows, tl.min(values, 1))
    tl.store(folded + 3 * ROWS + rows, tl.xor_sum(values, 1))
    tl.store(scanned + places, tl.associative_scan(values, 1, add))


@pytest.mark.parametrize("dtype", [np.int16, np.int8])
@pytest.mark.parametrize("cpu", FAMILIES)
def test_reductions_of_narrow_integers(cpu, dtype):
    limits = np.iinfo(dtype)
    x = np.random.default_rng(3).integers(limits.min, limits.max, (ROWS, COLUMNS), dtype, endpoint=True)
    folded, scanned = np.zeros((4, ROWS), dtype), np.zeros_like(x)
    simulate(reduce_integers[(1,)], cpu)(x, folded, scanned, ROWS, COLUMNS, num_warps=8)
    np.testing.assert_array_equal(folded, [x.sum(1, dtype), x.max(1), x.min(1), np.bitwise_xor.reduce(x, 1)])
    np.testing.assert_array_equal(scanned, x.cumsum(1, dtype))


@triton.jit
def reduce_truths(x, folded, scanned, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.arange(0, ROWS)
    places = rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    values = tl.load(x + places)
    tl.store(folded + rows, tl.reduce(values, 1, either))
    tl.store(folded + ROWS + rows, tl.reduce(values, 1, both))
    tl.store(folded + 2 * ROWS + rows, tl.xor_sum(values, 1))
    tl.store(scanned + places, tl.associative_scan(values, 1, either))


@pytest.mark.parametrize("cpu", FAMILIES)
def test_reductions_of_booleans(cpu):
    x = np.repeat([[False], [True], [False], [True]], COLUMNS, 1)
    x[2, 77], x[3, 110] = True, False
    folded, scanned = np.zeros((3, ROWS), bool), np.zeros_like(x)
    simulate(reduce_truths[(1,)], cpu)(x, folded, scanned, ROWS, COLUMNS, num_warps=8)
    np.testing.assert_array_equal(folded, [x.any(1), x.all(1), x.sum(1) % 2])
    np.testing.assert_array_equal(scanned, np.logical_or.accumulate(x, 1))


@triton.jit
def number_rows(out):
    tl.store(out + tl.program_id(1), tl.program_id(1))


def test_a_grid_may_have_an_axis_that_the_kernel_ignores():
    out = np.zeros(3, np.int32)
    simulate(number_rows[(1, 3, 2)], "gfx1201")(out)
    assert out.tolist() == [0, 1, 2]
