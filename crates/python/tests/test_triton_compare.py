"""Holding planish's code against Triton's own. To get a difference, the tests make planish miscompile."""

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish._session import Mismatch
from planish.triton import View, _generators
from planish.triton._tolerance import FORMATS, agree, narrowing, typical


@triton.jit
def shift(x, y, row_stride, AMOUNT: tl.constexpr):
    places = tl.arange(0, 4)[:, None] * row_stride + tl.arange(0, 8)[None, :]
    values = tl.load(x + places)
    tl.store(y + places, tl.where(values > 20, values + AMOUNT, values))


@pytest.fixture
def miscompile(monkeypatch, tmp_path):
    """Changes the IR that one generator gets."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))

    def change(old, new, generator=_generators.Planish):
        code = generator.code

        def changed(self, source):
            assert old in source
            return code(self, source.replace(old, new))

        monkeypatch.setattr(generator, "code", changed)

    return change


def counts(session):
    return [(record.launches, record.compared) for record in session.kernels.values()]


@pytest.mark.parametrize("cpu", ["gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_a_launch_in_place_happens_once(triton_session, cpu):
    session, x = triton_session(cpu, compare=True), np.arange(32, dtype=np.int32)
    shift[(1,)](View(x), View(x), 8, 1000, num_warps=1)
    assert x.tolist() == [*range(21), *range(1021, 1032)] and counts(session) == [(1, 1)] and not session.differences


@triton.jit
def square(x, y, BATCH: tl.constexpr):
    places = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    if BATCH > 1:
        places = tl.arange(0, BATCH)[:, None, None] * 256 + places[None, :, :]
    tl.store(y + places, tl.dot(tl.load(x + places), tl.load(x + places)))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
@pytest.mark.parametrize(("batch", "warps"), [(1, 1), (2, 1), (2, 2)])
def test_a_product_of_any_layout_is_compared(triton_session, cpu, batch, warps):
    session, x = triton_session(cpu, compare=True), np.ones(256 * batch, np.float16)
    y = np.zeros(x.size, np.float32)
    square[(1,)](View(x), View(y), batch, num_warps=warps)
    assert (y == 16).all() and counts(session) == [(1, 1)] and not session.differences


def test_a_difference_is_named(triton_session, miscompile):
    miscompile("7777", "7778")
    session, memory = triton_session(compare=True), np.zeros((4, 2, 8), np.int32)
    x, y = memory[:, 0], memory[:, 1]
    x[:] = np.arange(32).reshape(4, 8)
    with pytest.raises(Mismatch) as error:
        shift[(1,)](View(x), View(y), 16, 7777)
    message = "shift: y[2, 5] is 7799 with planish's code and 7798 with Triton's own; 11 elements differ"
    assert str(error.value) == message and list(map(str, session.differences)) == [message] and y[2, 5] == 7799


@pytest.mark.parametrize(("wrong", "differs"), [("1.000001e+06", False), ("1.000100e+06", True)])
def test_floats_may_differ_a_little(triton_session, miscompile, wrong, differs):
    miscompile("1.000000e+06", wrong)
    session, x = triton_session(compare=True), np.arange(32, dtype=np.float32)
    try:
        shift[(1,)](View(x), View(x.copy()), 8, 1e6)
    except Mismatch:
        pass
    assert [difference.count for difference in session.differences] == [11] * differs


@triton.jit
def put(x):
    tl.store(x + 1111, 5)


@pytest.mark.parametrize("generator", [_generators.Planish, _generators.Llvm])
def test_a_store_that_only_one_makes(triton_session, miscompile, generator):
    # LLVM's optimiser turns the index into bytes.
    miscompile(*(("1111", "2") if generator is _generators.Planish else ("4444", "8")), generator)
    session = triton_session(compare=True)
    with pytest.raises(Mismatch):
        put[(1,)](View(np.zeros(2000, np.int32)))
    stray, missing = ("5", "0"), ("0", "5")
    expected = [stray, missing] if generator is _generators.Planish else [missing, stray]
    assert [(each.ours, each.theirs) for each in session.differences] == expected
    assert [each.index for each in session.differences] == ["[2]", "[1111]"]


def test_a_fault_of_tritons_own_code_is_not_ours(triton_session, miscompile):
    miscompile("4444", "44444", _generators.Llvm)
    session, x = triton_session(compare=True), np.zeros(2000, np.int32)
    with pytest.warns(planish.PlanishWarning, match="put was not compared. Triton's own code faults"):
        put[(1,)](View(x))
    assert x[1111] == 5 and counts(session) == [(1, 0)] and not session.differences


def test_a_fault_says_whether_it_is_ours_alone(triton_session, miscompile):
    miscompile("1111", "11111")
    triton_session(compare=True)
    for size, note in (2000, "Triton's own code ran this launch to its end"), (8, "Triton's own code faults"):
        with pytest.raises(planish.KernelFault) as fault:
            put[(1,)](View(np.zeros(size, np.int32)))
        assert fault.value.__notes__[0].startswith(note)


@triton.jit
def bump(x):
    places = x + tl.arange(0, 64)
    tl.store(places, tl.load(places) + 1)


def test_a_race_is_not_blamed_on_planish(triton_session):
    triton_session(compare=True)
    with pytest.raises(planish.KernelFault, match="global-race") as fault:
        bump[(4,)](View(np.zeros(64, np.int32)), num_warps=1)
    assert not hasattr(fault.value, "__notes__")


@triton.jit
def rounding_error(x):
    value = tl.load(x)
    tl.store(x, (value * value - tl.load(x + 1)) * 2**24)


def test_a_difference_of_fusion_alone_is_a_warning(triton_session, miscompile, monkeypatch):
    monkeypatch.setattr(_generators.Llvm, "of", lambda options: _generators.Llvm(options.arch, False))
    session, x = triton_session(compare=True), np.float32([1 + 2**-12, 1 + 2**-11])
    with pytest.warns(planish.PlanishWarning, match=r"only with fusion off.\n.*x\[0\] is 1 with planish's code and 0"):
        rounding_error[(1,)](View(x))
    assert x[0] == 1 and counts(session) == [(1, 0)] and not session.differences


@triton.jit
def put_far(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.int32)) + 2, 7777)


def test_memory_behind_a_pointer_is_compared(triton_session, miscompile):
    miscompile("7777", "7778")
    session, far = triton_session(compare=True), np.zeros(16, np.uint8)
    session.find_memory = lambda: [planish.Pointer.of(far, "far")]
    with pytest.raises(Mismatch, match=rf"far\[8\] is {7778 % 256} "):
        put_far[(1,)](View(np.array([far.ctypes.data])))


def test_a_tensor_behind_a_pointer_is_compared_by_its_type(triton_session, miscompile):
    torch = pytest.importorskip("torch")
    miscompile("7777", "7778")
    session, far = triton_session(compare=True), torch.zeros(2, 2, dtype=torch.int32)
    session.find_memory = lambda: [planish.Pointer.of(far.numpy())]
    with pytest.raises(Mismatch, match=r"\)\[1, 0\] is 7778 "):
        put_far[(1,)](torch.tensor([far.data_ptr()]))


def test_tritons_own_code_is_made_once(triton_session, miscompile, monkeypatch):
    for _ in range(2):
        session = triton_session(compare=True)
        put[(1,)](View(np.zeros(2000, np.int32)))
        assert counts(session) == [(1, 1)]
        monkeypatch.setattr(_generators.Llvm, "code", None)


@pytest.mark.parametrize(
    ("element", "ours", "theirs", "same"),
    [
        ("fp32", np.nan, -np.nan, True),
        ("fp32", 0.0, -0.0, True),
        ("fp32", 1e-7, -1e-7, True),
        ("fp32", 1e-3, 1.1e-3, False),
        ("fp32", np.nan, 1, False),
        ("fp32", np.inf, 3e38, False),
        ("fp32", np.inf, -np.inf, False),
        ("fp64", 1 + 2**-40, 1, False),
        ("fp16", 8 + 2**-7, 8, True),
        ("fp16", 8 + 2**-5, 8, False),
        ("fp8e4nv", 18, 16, True),
        ("fp8e4nv", 20, 16, False),
    ],
)
def test_tolerances(element, ours, theirs, same):
    assert agree(np.float64([ours]), np.float64([theirs]), FORMATS[element], 1, 0)[0] == same


def test_a_mask_does_not_widen_the_tolerance():
    assert typical(np.float64([0, 0, 0, 1, 2, 3, -1e30, -np.inf, np.nan])) == 2


@pytest.mark.parametrize(
    ("element", "code", "value"),
    [("fp8e4nv", 0x7E, 448), ("fp8e4b8", 0xFF, -240), ("fp8e5", 0xFC, -np.inf), ("fp8e5b16", 1, 2**-17)],
)
def test_eight_bit_floats(element, code, value):
    assert FORMATS[element].decode(np.uint8([code]))[0] == value


@triton.jit
def round_trip(x, TYPE: tl.constexpr):
    places = x + tl.arange(0, 64)
    tl.store(places, (tl.load(places).to(TYPE) * 3).to(tl.float32))


@pytest.mark.parametrize(("dtype", "share"), [(tl.float32, 0), (tl.float16, 2**-9), (tl.bfloat16, 2**-6)], ids=str)
def test_a_rounding_on_the_way_widens_the_tolerance(triton_session, dtype, share):
    triton_session()
    assert narrowing(round_trip[(1,)](View(np.ones(64, np.float32)), dtype).asm["ttgir"]) == share
