import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import planish
import pytest

AXPY = """
define amdgpu_kernel void @axpy(ptr addrspace(1) %x, ptr addrspace(1) %y, float %a, i32 %stride) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %i = mul i32 %lane, %stride
  %from = getelementptr float, ptr addrspace(1) %x, i32 %i
  %to = getelementptr float, ptr addrspace(1) %y, i32 %i
  %old = load float, ptr addrspace(1) %from
  %new = fmul float %old, %a
  store float %new, ptr addrspace(1) %to
  ret void
}
"""


@pytest.fixture(scope="module")
def code():
    return planish.compile(AXPY, "gfx942", filetype="hsaco")


def test_arrays_change_in_place(code):
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    statistics = planish.run(code, 1, 64, [x, y, 2.5, 1], timed=True)
    np.testing.assert_array_equal(y, 2.5 * x)
    assert statistics.waves == 1 and statistics.cycles > statistics.instructions > 0


def test_views_of_one_array_share_their_memory(code):
    both = np.arange(17, dtype=np.float32)
    planish.run(code, (1, 1), [8], [both[1::2], both[2::2], np.float32(-1), np.int32(2)])
    np.testing.assert_array_equal(both[:5], [0, 1, -1, 3, -3])
    backwards = np.zeros(8, np.float32)
    planish.run(code, 1, 8, [both[:8][::-1], backwards[::-1], 1.0, -1])
    np.testing.assert_array_equal(backwards, both[:8])


@pytest.mark.parametrize("two", [2, np.int32(2), np.uint32(0x4000_0000), b"\0\0\0\x40"])
def test_a_number_takes_its_parameters_type(code, two):
    x = np.ones(1, np.float32)
    planish.run(code, 1, 1, [x, x.view(np.uint8), two, True])
    assert x[0] == 2


def test_integers_given_for_floats_draw_a_warning(code):
    with pytest.warns(planish.PlanishWarning, match=r"args\[0\] is an array of i64"):
        planish.run(code, 1, 1, [np.arange(2), np.zeros(1, np.float32), 1.0, 1])


def test_what_another_thread_writes_meanwhile_is_kept(code, monkeypatch):
    table, native_run = np.zeros((4, 2), np.float32), planish._native.run

    def run_beside_a_writer(*args):
        table[:, 1] = 7
        return native_run(*args)

    monkeypatch.setattr(planish._native, "run", run_beside_a_writer)
    planish.run(code, 1, 4, [np.ones(8, np.float32), table[:, 0], 3.0, 2])
    assert table.tolist() == [[3, 7]] * 4


def test_a_fault_names_the_array_and_changes_nothing(code):
    x, y = np.ones(64, np.float32), np.zeros(100, np.float32)
    with pytest.raises(planish.KernelFault, match=r"global_store_dword.*args\[1\]"):
        planish.run(code, 1, 64, [x, y[:60], 1.0, 1])
    assert not y.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"args": [None]}, "takes 4 arguments, not 1"),
        ({"args": [None, None, 1.0, 2**32]}, "does not fit a parameter of 4 bytes"),
        ({"args": [None, None, np.float64(1), 1]}, r"args\[2\]"),
        ({"args": [None, None, 1.0, 1.0]}, r"args\[3\] is the float 1.0, and the kernel takes an integer"),
        ({"args": [None, None, np.uint32(2), 1]}, "would be 3e-45"),
        ({"args": [None, None, 10**39, 1]}, "does not fit"),
        ({"args": [np.ones(1), None, 1.0, 1]}, r"args\[0\] is an array of f64, and the kernel takes a pointer to f32"),
        ({"args": [np.array([None]), None, 1.0, 1]}, "dtype object"),
        ({"args": [np.ones(1, np.float32), np.frombuffer(bytes(4), np.float32), 1.0, 1]}, "read-only"),
        ({"kernel": "other"}, r"one of the kernels \['axpy'\]"),
        ({"groups": -1}, "one to three numbers"),
        ({"code": b"text"}, "not an ELF file"),
    ],
)
def test_a_launch_that_does_not_fit_is_refused(code, change, message):
    with pytest.raises(planish.LaunchError, match=message):
        planish.run(**{"code": code, "groups": 1, "group_size": 1, "args": [None, None, 1.0, 1], **change})


def test_errors_have_their_place_and_cross_processes():
    with pytest.raises(planish.CompileError, match="never defined") as caught:
        planish.compile(AXPY.replace("%old, %a", "%old, %b"), "gfx1100")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column, error.text) == (8, 27, "  %new = fmul float %old, %b")
    with pytest.raises(planish.CompileError, match="unknown flag '-frob'"):
        planish.compile(AXPY, "gfx1100", flags=["-frob"])
    with pytest.warns(planish.PlanishWarning, match="tunes LLVM"):
        planish.compile(AXPY, "gfx1100", flags=["-fast-isel"])


def test_a_listing_assembles_to_code_that_runs(tmp_path):
    library = tmp_path / "scale.ll"
    library.write_text("define float @scale(float %x, float %a) {\n %y = fadd float %x, %a\n ret float %y\n}")
    source = AXPY.replace("fmul float %old, %a", "call float @scale(float %old, float %a)")
    source += "declare float @scale(float, float)"
    code = planish.assemble(planish.compile(source, "gfx1201", filetype="asm", libraries=[library]))
    x = np.arange(32, dtype=np.float32)
    planish.run(code, 1, 32, [x, x, 0.5, 1])
    np.testing.assert_array_equal(x, np.arange(32) + 0.5)
    assert "v_add_f32" in planish.disassemble(code)


def test_the_assembler_passes_a_files_warnings_on():
    with pytest.warns(planish.PlanishWarning, match="2:3: mind the gap"):
        planish.assemble('s_nop 0\n  .warning "mind the gap"', "gfx942")


def test_threads_compile_to_the_same_bytes(code):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: planish.compile(AXPY, "gfx942", filetype="hsaco"), range(32))) == {code}


def test_flags_ask_for_all_cores_and_for_the_optimiser():
    source = "define internal i32 @square(i32 %x) {\n  %y = mul i32 %x, %x\n  ret i32 %y\n}\n"
    for n in range(8):
        source += f"define i32 @f{n}() {{\n  %y = call i32 @square(i32 {n})\n  ret i32 %y\n}}\n"

    def listing(*flags):
        return planish.compile(source, "gfx942", filetype="asm", flags=flags)

    assert listing("-optimize-ir", "-j0") == listing("-optimize-ir") and b"square" not in listing("-optimize-ir")
    assert b"square" in listing("-optimize-ir=false")


def test_a_typedef_hides_no_type():
    source = """
    define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) !kernel_arg_type !0 !kernel_arg_base_type !1 {
      store float %x, ptr addrspace(1) %out
      ret void
    }
    !0 = !{!"quad*", !"real"}
    !1 = !{!"float __attribute__((ext_vector_type(4)))*", !"float"}
    """
    for code in planish.compile(source, "gfx942"), planish.assemble(planish.compile(source, "gfx942", filetype="asm")):
        out = np.zeros(4, np.float32)
        planish.run(code, 1, 1, [out, 2])
        assert out[0] == 2
        with pytest.raises(planish.LaunchError, match="an array of f64"):
            planish.run(code, 1, 1, [np.zeros(4), 2])
