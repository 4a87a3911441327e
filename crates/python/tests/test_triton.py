import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish.triton import View, disable, simulate
from planish.triton._release import RELEASE
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

RANDOM = np.random.default_rng(1)

pytestmark = pytest.mark.usefixtures("triton_plug_in")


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
    with pytest.raises(planish.KernelFault, match=r"\bx\b"):
        simulate(axpy[(1,)], "gfx942")(x, np.zeros(128, np.float32), 1.0, 128, BLOCK=128)


@triton.jit
def annotated(x: tl.pointer_type(tl.float32), a: tl.float32, n: tl.int32):
    tl.store(x + n, a)


def test_arguments_are_held_to_annotations():
    x, launch = np.zeros(4, np.float32), simulate(annotated[(1,)], "gfx942")
    launch(x, 2, 3)
    assert x.tolist() == [0, 0, 0, 2]
    for args, message in [
        ((x, 1.0, 2.5), "n is 2.5, and the kernel takes i32"),
        ((x, 1.0, 2**31), "n is 2147483648"),
        ((np.zeros(4), 1.0, 3), r"x is an array of fp64, and the kernel takes \*fp32"),
    ]:
        with pytest.raises(planish.LaunchError, match=message):
            launch(*args)


@triton.jit
def halve_as_floats(x):
    floats = x.to(tl.pointer_type(tl.float32)) + tl.arange(0, 2)
    tl.store(floats, tl.load(floats) / 2)


def test_a_kernel_may_cast_its_pointer():
    x = np.float32([3, 5])
    simulate(halve_as_floats[(1,)], "gfx942")(x.view(np.float64))
    assert x.tolist() == [1.5, 2.5]


def test_threads_simulate_their_own_processors_at_once():
    meeting, before = threading.Barrier(2, timeout=60), triton.runtime.driver._active

    def launch(cpu):
        def grid(meta):
            meeting.wait()
            assert triton.runtime.driver.active.get_current_target().arch == cpu
            meeting.wait()
            return (1,)

        y = np.ones(64, np.float32)
        simulate(axpy[grid], cpu)(y, y, 2.0, 64, BLOCK=64)
        return y[0]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(launch, ["gfx942", "gfx1100"])) == [3, 3]
    assert triton.runtime.driver._active is before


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
    flags = ["-optimize-ir", *fusion(ours)]
    assert ours.asm["hsaco"] == planish.compile(ours.asm["llir"], "gfx942", filetype="hsaco", flags=flags)


def test_the_cache_keeps_builds_apart(monkeypatch):
    assert planish.revision() in triton.knobs.runtime.add_stages_inspection_hook()[0]
    ours = compiled()
    monkeypatch.setattr(planish.triton._stages, "_BUILD", "another")
    assert compiled().hash != ours.hash


def fusion(kernel):
    return ["-fp-contract=fast"] * kernel.metadata.enable_fp_fusion


def test_nothing_falls_back_to_llvm():
    with pytest.raises(planish.CompileError, match="unknown processor 'gfx908'"):
        compiled("gfx908")


@pytest.mark.skipif("PLANISH_LIBRARY" not in os.environ, reason="PLANISH_LIBRARY does not name libplanish.so")
@pytest.mark.skipif(RELEASE < (3, 9), reason="Triton loads a code generator from 3.9 on")
def test_the_c_library_is_a_code_generator_too():
    disable()
    x, y = np.arange(64, dtype=np.float32), np.ones(64, np.float32)
    with triton.knobs.amd.scope():
        triton.knobs.amd.codegen_path = os.environ["PLANISH_LIBRARY"]
        simulate(axpy[(1,)], "gfx90a")(x, y, 2.0, 64, BLOCK=64)
        with pytest.raises(RuntimeError, match=re.escape(f"planish-{planish.revision()}: error: unknown processor")):
            compiled("gfx908")
    np.testing.assert_array_equal(y, 2 * x + 1)


def test_a_view_converts_nothing():
    with pytest.raises(planish.LaunchError, match="does not hold bf16"):
        View(np.ones(4, np.float32), tl.bfloat16)


def test_an_overrun_does_not_land_in_the_next_argument():
    memory = np.zeros(192, np.float32)
    with pytest.raises(planish.KernelFault, match=r"\bx\b"):
        simulate(axpy[(1,)], "gfx942")(memory[:64], memory[64:], 1.0, 128, BLOCK=128)


@triton.jit
def bump(x):
    places = x + tl.arange(0, 64)
    tl.store(places, tl.load(places) + 1)


def test_a_race_is_a_warning_unless_a_rule_says_otherwise():
    x = np.zeros(64, np.int32)
    with pytest.raises(planish.KernelFault, match="global-race"):
        simulate(bump[(4,)], "gfx942", rules={"global-race": "error"})(x, num_warps=1)
    with pytest.warns(planish.PlanishWarning, match="global-race"):
        simulate(bump[(4,)], "gfx942")(x, num_warps=1)
