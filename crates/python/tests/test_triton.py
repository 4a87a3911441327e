import os
import re

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish.triton import View, disable, enable, simulate
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

RANDOM = np.random.default_rng(1)


@pytest.fixture(autouse=True)
def enabled():
    enable()
    yield
    disable()


@triton.jit
def axpy(x, y, a, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@triton.jit
def matmul(a, b, c, strides, N: tl.constexpr):
    rows, columns = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    right = tl.load(b + rows * strides[0] + columns * strides[1])
    tl.store(c + rows * N + columns, tl.dot(tl.load(a + rows * N + columns), right))


def compiled(cpu="gfx942"):
    signature = {"x": "*fp32", "y": "*fp32", "a": "fp32", "n": "i32", "BLOCK": "constexpr"}
    return triton.compile(ASTSource(axpy, signature, {"BLOCK": 256}), GPUTarget("hip", cpu, 64))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
def test_a_kernel_runs_on_numpy_arrays(cpu):
    x, y = RANDOM.standard_normal((2, 300), np.float32)
    expected = 1.5 * x + y
    statistics = simulate(axpy[lambda meta: (triton.cdiv(300, meta["BLOCK"]),)], cpu)(x, y, 1.5, x.size, BLOCK=128)
    np.testing.assert_allclose(y, expected, rtol=1e-6, atol=1e-6)
    assert statistics.waves == 3 * 4


def test_tuples_transposed_arrays_and_bfloat16():
    a, b = RANDOM.integers(-8, 8, (2, 32, 32)).astype(np.float32)
    halves = [(matrix.view(np.uint32) >> 16).astype(np.uint16) for matrix in (a, b)]
    c = np.zeros((32, 32), np.float32)
    simulate(matmul[(1,)], "gfx942")(View(halves[0], tl.bfloat16), View(halves[1].T, tl.bfloat16), c, (1, 32), N=32)
    np.testing.assert_array_equal(c, a @ b.T)


def test_a_missing_mask_is_a_fault():
    x = np.zeros(100, np.float32)
    with pytest.raises(planish.KernelFault, match=r"args\[0\]"):
        simulate(axpy[(1,)], "gfx942")(x, np.zeros(128, np.float32), 1.0, 128, BLOCK=128)


def test_the_autotuner_takes_the_fewest_cycles():
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (4096, 64)]
    tuned = triton.autotune(configs, key=[], restore_value=["y"])(axpy)
    y = np.ones(50, np.float32)
    simulate(tuned[(1,)], "gfx942")(np.ones(50, np.float32), y, 2.0, 50)
    assert tuned.best_config is configs[1] and (y == 3).all()


def test_the_cache_keeps_the_two_compilers_apart():
    ours = compiled()
    disable()
    theirs = compiled()
    assert ours.hash != theirs.hash and ours.name == theirs.name == "axpy"
    assert ours.asm["hsaco"] == planish.compile(ours.asm["llir"], "gfx942", filetype="hsaco", flags=fusion(ours))


def fusion(kernel):
    return ["-fp-contract=fast"] * kernel.metadata.enable_fp_fusion


def test_nothing_falls_back_to_llvm():
    with pytest.raises(planish.CompileError, match="unknown processor 'gfx908'"):
        compiled("gfx908")


@pytest.mark.skipif("PLANISH_LIBRARY" not in os.environ, reason="PLANISH_LIBRARY does not name libplanish.so")
def test_the_c_library_is_a_code_generator_too():
    disable()
    x, y = np.arange(64, dtype=np.float32), np.ones(64, np.float32)
    with triton.knobs.amd.scope():
        triton.knobs.amd.codegen_path = os.environ["PLANISH_LIBRARY"]
        simulate(axpy[(1,)], "gfx90a")(x, y, 2.0, 64, BLOCK=64)
        with pytest.raises(RuntimeError, match=re.escape(f"planish-{planish.revision()}: error: unknown processor")):
            compiled("gfx908")
    np.testing.assert_array_equal(y, 2 * x + 1)
