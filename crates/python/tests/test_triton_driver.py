"""A simulated GPU as Triton's lasting driver. Arrays go in as `View`, so only a few tests need torch."""

import math
import os
from pathlib import Path

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish._session import Session, Settings
from planish.triton import View, simulate, uninstall
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.runtime import _allocation, driver
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def count(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, i < n) + 1, i < n)


@triton.jit
def square(x, y, N: tl.constexpr):
    places = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    matrix = tl.load(x + places)
    tl.store(y + places, tl.dot(matrix, matrix))


def test_one_kernel_follows_the_processor_from_session_to_session(triton_session):
    before, x = dict(vars(driver)), np.zeros(100, np.int32)
    for cpu, wave_size, lds in ("gfx950", 64, 160), ("gfx1100", 32, 64):
        session = triton_session(cpu)
        kernel = count[(2,)](View(x), 100, 64)
        properties = driver.active.utils.get_device_properties(driver.active.get_current_device())
        assert kernel.metadata.target.arch == properties["arch"] == cpu
        assert (properties["warpSize"], triton.compiler.compiler.max_shared_mem(0)) == (wave_size, lds << 10)
        assert [record.launches for record in session.kernels.values()] == [1]
    uninstall()
    assert (x == 2).all() and vars(driver) == before and kernel.module is None
    assert triton.knobs.runtime.add_stages_inspection_hook is None


@pytest.mark.parametrize("generator", ["planish", "llvm"])
def test_registers_and_records(triton_session, generator):
    session, x = triton_session(generator=generator), np.eye(32, dtype=np.float32)
    for _ in range(2):
        kernel = square[(1,)](View(x), View(x.copy()), 32)
    (record,) = session.kernels.values()
    assert f".vgpr_count: {kernel.n_regs} " in " ".join(kernel.asm["amdgcn"].split()) and kernel.n_spills == 0
    assert (record.name, record.generator, record.launches) == ("square", generator, 2)
    assert record.lds_bytes == kernel.metadata.shared and record.occupancy and record.instructions and record.seconds

    total = Session(Settings.from_json(session.settings.to_json()))
    total.merge(session.export())
    total.merge(session.export())
    assert [each.launches for each in total.kernels.values()] == [4]


def test_a_group_of_too_many_lanes_is_out_of_resources(triton_session):
    triton_session()
    with pytest.raises(triton.OutOfResources, match="threads"):
        count[(1,)](View(np.zeros(8, np.int32)), 8, 64, num_warps=32)


def test_hooks(triton_session):
    triton_session()
    x, events, runtime = np.zeros(8, np.int32), [], triton.knobs.runtime
    hooks = [
        (runtime.kernel_load_end_hook, lambda *_: events.append("loaded")),
        (runtime.launch_enter_hook, lambda launch: events.append((launch.get()["name"], x[0]))),
        (runtime.launch_exit_hook, lambda launch: events.append(x[0])),
    ]
    for chain, hook in hooks:
        chain.add(hook)
    try:
        for _ in range(2):
            count[(1,)](View(x), 8, 64)
    finally:
        for chain, hook in hooks:
            chain.remove(hook)
    assert events == ["loaded", ("count", 0), 1, ("count", 1), 2]


@triton.jit
def gather(out, pair, address: tl.pointer_type(tl.int32), absent):
    tl.static_assert(absent is None)
    tl.store(out, tl.load(pair[0]) * pair[1][0] + pair[1][1] + tl.load(address))


def test_tuples_addresses_and_none(triton_session):
    session, out, far = triton_session(), np.zeros(1, np.int32), np.int32([7])
    args = View(out), (View(np.int32([5])), (100, 1)), far.ctypes.data, None
    with pytest.raises(planish.KernelFault):
        gather[(1,)](*args)
    session.find_memory = lambda: [planish.Pointer(far.ctypes.data, far.ctypes.data, far.nbytes)]
    gather[(1,)](*args)
    assert out[0] == 508


@triton.jit
def put(x, value: tl.int8):
    tl.store(x, value)


def test_an_integer_is_cut_to_its_annotation(triton_session):
    triton_session()
    x = np.zeros(1, np.int32)
    put[(1,)](View(x), 0x1FE)
    assert x[0] == -2


@triton.jit
def through_table(table, first, second):
    tl.store(tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.int32)), tl.program_id(0) + 1)


def test_a_table_of_pointers():
    first, second = np.zeros((2, 1), np.int32)
    simulate(through_table[(2,)], "gfx942")(np.array([second.ctypes.data, first.ctypes.data]), first, second)
    assert (first[0], second[0]) == (2, 1)


@triton.jit
def copy_tile(source, target):
    target.store([0, 0], source.load([4, 0]))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1201"])
def test_tensor_descriptors(triton_session, cpu):
    triton_session(cpu)
    source, target = np.arange(160, dtype=np.float32).reshape(10, 16), np.zeros((8, 16), np.float32)
    copy_tile[(1,)](*(TensorDescriptor.from_tensor(View(each), [8, 16]) for each in (source, target)))
    np.testing.assert_array_equal(target, np.pad(source[4:], ((0, 2), (0, 0))))


def test_scratch_comes_from_the_allocators(triton_session):
    """No stage of Triton's asks for any on these chips unless a tool instruments the kernel."""
    triton_session()
    x, asked = np.zeros(8, np.int32), []

    def allocate(size, alignment, stream):
        asked.append((size, alignment))
        return View(np.zeros(size, np.uint8))

    kernel = count.warmup(View(x), 8, 64, grid=(1,))
    kernel._init_handles()
    fields = kernel.metadata._asdict() | {"global_scratch_size": 16, "global_scratch_align": 8}
    metadata = type("Metadata", (), fields | {"profile_scratch_size": 32, "profile_scratch_align": 4})
    launch = driver.active.launcher_cls(kernel.src, metadata)
    args = 3, 1, 1, 0, kernel.function, None, None, None, None, View(x), 8, 64
    with pytest.raises(RuntimeError, match="no allocator was set"):
        launch(*args)
    triton.set_allocator(allocate)
    _allocation.set_profile_allocator(allocate)
    try:
        launch(*args)
    finally:
        triton.set_allocator(_allocation.NullAllocator())
        _allocation.set_profile_allocator(_allocation.NullAllocator())
    assert asked == [(48, 8), (96, 4)] and (x == 1).all()


@triton.jit
def speak(x):
    tl.device_print("value", tl.load(x + tl.arange(0, 64)))
    tl.device_assert(tl.load(x) == 41, "not the answer")


@pytest.mark.parametrize("compare", [False, True])
def test_printing_and_asserts(triton_session, capfd, compare):
    triton_session(compare=compare)
    speak[(1,)](View(np.arange(41, 105, dtype=np.int32)), num_warps=1, debug=True)
    assert capfd.readouterr().out.count("value: 104") == 1
    with pytest.raises(RuntimeError, match="(?s)device-side assert.*it printed: .*not the answer") as fault:
        speak[(1,)](View(np.zeros(64, np.int32)), num_warps=1, debug=True)
    assert "not the answer" in "".join(capfd.readouterr()) and isinstance(fault.value, planish.KernelFault)


@gluon.jit
def gluon_double(x, LANES: gl.constexpr):
    i = gl.arange(0, 256, layout=gl.BlockedLayout([1], [LANES], [4], [0]))
    gl.store(x + i, 2 * gl.load(x + i))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_gluon(triton_session, cpu):
    session, x = triton_session(cpu, compare=True), np.arange(256, dtype=np.int32)
    gluon_double[(1,)](View(x), session.processor.wave_size)
    assert x.tolist() == list(range(0, 512, 2)) and [record.compared for record in session.kernels.values()] == [1]


@triton.jit
def meet(arrived, seen):
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < tl.num_programs(0):
        pass
    tl.store(seen + tl.program_id(0), tl.atomic_add(arrived, 0))


def test_the_groups_of_a_cooperative_launch_can_wait_for_each_other(triton_session):
    units = triton_session().processor.compute_units
    seen = np.zeros(units, np.int32)
    meet[(units,)](View(np.zeros(1, np.int32)), View(seen), launch_cooperative_grid=True)
    assert (seen == units).all()


def test_benchmarks(triton_session):
    triton_session()
    x = np.zeros(4096, np.int32)
    assert 0 < triton.testing.do_bench(lambda: count[(1,)](View(x), 8, 64), warmup=1, rep=1) < math.inf
    few, many = (driver.active.get_benchmarker()(lambda n=n: count[(n,)](View(x), 4096, 64)) for n in (1, 64))
    assert 0 < few < many


@pytest.mark.parametrize(("autotune", "best", "launches"), [("first", 1, 1), ("all", 2, 3)])
def test_autotuners(triton_session, autotune, best, launches):
    session, x = triton_session(autotune=autotune), np.zeros(50, np.int32)
    configs = [triton.Config({"BLOCK": block}, num_warps=waves) for block, waves in [(64, 32), (4096, 1), (64, 1)]]
    tuned = triton.autotune(configs, key=["n"], restore_value=["x"], cache_results=True)(count)
    tuned[(1,)](View(x), 50)
    assert tuned.best_config is configs[best] and (x == 1).all()
    assert sum(record.launches for record in session.kernels.values()) == launches
    uninstall()
    assert not tuned.cache and not list(Path(os.environ["TRITON_CACHE_DIR"]).glob("*/*.autotune.json"))


def test_simulate_works_inside_a_session(triton_session):
    session, x = triton_session("gfx942"), np.zeros(8, np.int32)
    assert simulate(count[(1,)], "gfx1100")(x, 8, 64).waves == 4 and not session.kernels
    assert count[(1,)](View(x), 8, 64).metadata.target.arch == "gfx942" and (x == 2).all()


def test_an_empty_grid_runs_nothing(triton_session):
    session = triton_session()
    count[(0,)](View(np.zeros(0, np.int32)), 0, 64)
    assert not session.kernels


def test_torch_tensors_reach_their_whole_storage_and_no_more():
    torch = pytest.importorskip("torch")
    x = torch.zeros(4, 16, dtype=torch.int16)
    launch = simulate(count[(1,)], "gfx942")
    launch(x[1], 32, 64)
    assert x.sum(1).tolist() == [0, 16, 16, 0]
    launch(triton.reinterpret(x[3], tl.float16), 16, 64)
    assert x[3].view(torch.float16).tolist() == [1] * 16
    with pytest.raises(planish.KernelFault, match=r"\bx\b"):
        launch(x[1], 49, 64)
    with pytest.raises(planish.LaunchError, match="x is on meta"):
        launch(x.to("meta"), 8, 64)
