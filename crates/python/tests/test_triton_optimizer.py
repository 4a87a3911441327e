"""The plug-in in place of LLVM's optimiser and linker, and the kernels that keep Triton's own steps."""

import functools
import re

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish.triton import View, _generators, _passes, disable, enable, simulate
from planish.triton._release import RELEASE
from triton import knobs
from triton._C.libtriton import ir, llvm
from triton.backends.amd.compiler import HIPBackend
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.compiler.compiler import parse
from triton.language import core
from triton.language.extra import libdevice

pytestmark = pytest.mark.usefixtures("triton_plug_in")


@triton.jit
def tangent(x):
    places = x + tl.arange(0, 64)
    tl.store(places, libdevice.tan(tl.load(places)) + 4660)


@triton.jit(noinline=True)
def bump(x):
    tl.store(x, tl.load(x) + 1)


@triton.jit
def product(x):
    tile = x + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    sums = tl.zeros((32, 32), tl.float32)
    for step in range(tl.load(x).to(tl.int32)):
        sums = tl.dot(tl.load(tile + step * 1024).to(tl.float16), tl.load(tile).to(tl.float16), sums)
    tl.store(tile, sums - tl.max(sums, 1)[:, None])
    if tl.program_id(0) == 0:
        bump(x)


@triton.jit
def prefetching(x):
    places, sums = x + tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
    for step in tl.range(tl.load(x).to(tl.int32), num_stages=2):
        sums += tl.load(places + step * 1024)
    tl.store(places, sums)


def compiled(kernel=tangent, cpu="gfx942", **options):
    target = GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, {"x": "*fp32"}), target, options)


def is_unlinked(kernel):
    return re.search("^declare .*@__ocml_tan_f32", kernel.asm["llir"], re.MULTILINE)


def added_to_tangent():
    tangent.device_caches.clear()
    x = np.linspace(-1, 1, 64, dtype=np.float32)
    y = x.copy()
    simulate(tangent[(1,)], "gfx942", strict=True)(y, num_warps=1)
    return set(np.round(y - np.tan(x), 2).tolist())


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))


def test_planish_links_and_optimises():
    for kernel in compiled(), compiled():
        assert "-optimize-ir" in kernel.metadata.planish_flags and is_unlinked(kernel)
        assert "v_fma" in kernel.asm["amdgcn"]
    assert added_to_tangent() == {4660}


def test_the_switch_brings_back_tritons_ir():
    ours = compiled()
    enable(optimizer="llvm")
    mixed = compiled()
    disable()
    assert ours.asm["llir"] != mixed.asm["llir"] == compiled().asm["llir"] and mixed.metadata.planish_code
    with pytest.raises(planish.Error, match="optimizer is 'planish' or 'llvm', not 'gcc'"):
        enable(optimizer="gcc")


@pytest.mark.parametrize(
    ("kernel", "cpu"), [(tangent, "gfx942"), (product, "gfx950"), (product, "gfx1100"), (prefetching, "gfx1100")]
)
def test_all_but_the_llvm_ir_is_tritons(kernel, cpu):
    def facts(made):
        metadata = {name: value for name, value in made.metadata._asdict().items() if "planish" not in name}
        return {**metadata, "hash": ""}, made.asm["ttir"], made.asm["ttgir"]

    ours = compiled(kernel, cpu)
    disable()
    assert ours.metadata.planish_lowered and facts(ours) == facts(compiled(kernel, cpu))


def test_options_reach_the_kernel():
    options = {"num_warps": 2, "waves_per_eu": 3, "allow_flush_denorm": True}
    if RELEASE >= (3, 9):
        options["wgp_cu_mode"] = "cu"

    def facts(made):
        names = "denorm_mode_32", "max_flat", "kernarg_size", "processor_mode", "code_object_version", "uniform_work"
        return [line for line in made.asm["amdgcn"].splitlines() if any(name in line for name in names)]

    ours = compiled(cpu="gfx1100", **options)
    enable(optimizer="llvm")
    assert '"amdgpu-waves-per-eu"="3,3"' in ours.asm["llir"]
    assert facts(ours) == facts(compiled(cpu="gfx1100", **options)) != facts(compiled(cpu="gfx1100"))


@pytest.mark.parametrize("wanted", [True, False])
def test_line_information(wanted, monkeypatch):
    monkeypatch.setenv("TRITON_DISABLE_LINE_INFO", str(int(not wanted)))
    assert (b".debug_line" in compiled().kernel) == wanted


@core.extern
def triple(x, _semantic=None):
    overloads = {(core.dtype("fp32"),): ("mine_triple", core.dtype("fp32"))}
    return core.extern_elementwise("", "", [x], overloads, is_pure=True, _semantic=_semantic)


@triton.jit
def use_library(x):
    tl.store(x, triple(tl.load(x)))


def test_a_users_library(tmp_path, triton_session):
    (library := tmp_path / "mine.ll").write_text(
        "define float @mine_triple(float %x) {\n  %y = fmul float %x, 3.0\n  ret float %y\n}"
    )
    session, x = triton_session(compare=True), np.float32([7])
    kernel = use_library[(1,)](View(x), num_warps=1, extern_libs={"mine": str(library)})
    assert x[0] == 21 and kernel.metadata.planish_libraries == ["mine"]
    assert [record.compared for record in session.kernels.values()] == [1]


def test_dumped_ir_can_be_edited_and_put_back(monkeypatch, tmp_path):
    for variable in "TRITON_DUMP_DIR", "TRITON_OVERRIDE_DIR":
        monkeypatch.setenv(variable, str(tmp_path / "dump"))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    assert added_to_tangent() == {4660}
    for file in (tmp_path / "dump").glob("*/*"):
        if file.suffix == ".llir":
            file.write_text(file.read_text().replace("4.660000e+03", "1.000000e+00"))
        else:
            file.unlink()
    monkeypatch.delenv("TRITON_KERNEL_DUMP")
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    assert added_to_tangent() == {1}


def test_a_fallback_gets_linked_ir(monkeypatch):
    def refuse(*_, **__):
        raise planish.CompileError("not today")

    monkeypatch.setattr(_generators, "compile", refuse)
    enable(fallback=True)
    with pytest.warns(planish.PlanishWarning, match="not today"):
        assert added_to_tangent() == {4660}
    with pytest.warns(planish.PlanishWarning, match="not today"):
        assert not is_unlinked(compiled())


def test_what_lowering_leaves_of_another_dialect_is_converted(tmp_path):
    (file := tmp_path / "left.mlir").write_text(
        "llvm.func @f(%a: i32) -> i32 {\n  %b = arith.muli %a, %a : i32\n  llvm.return %b : i32\n}"
    )
    context, llvm_context = ir.context(), llvm.context()
    ir.load_dialects(context)
    pipeline = _passes._Pipeline(parse(str(file), "ttgir", context), "test")
    assert "mul i32 %0, %0" in str(_passes._translate(pipeline, llvm_context))


def keeps_tritons_steps(**options):
    kernel = compiled(**options)
    return not kernel.metadata.planish_lowered and not is_unlinked(kernel)


def test_disabling_llvms_optimiser_disables_ours(monkeypatch):
    monkeypatch.setenv("DISABLE_LLVM_OPT", "1")
    assert keeps_tritons_steps() and compiled().metadata.planish_flags == ["-fp-contract=fast", "-O0"]
    assert added_to_tangent() == {4660}


def test_a_list_of_passes_to_disable_is_llvms(monkeypatch):
    monkeypatch.setenv("DISABLE_LLVM_OPT", "disable-lsr")
    assert keeps_tritons_steps()


def test_a_scheduling_hint_keeps_tritons_steps():
    assert keeps_tritons_steps(schedule_hint="attention")


def test_a_patched_stage_runs(monkeypatch):
    own = HIPBackend.make_llir
    patched = functools.wraps(own)(lambda *arguments: own(*arguments) + "; patched\n")
    monkeypatch.setattr(HIPBackend, "make_llir", staticmethod(patched))
    assert compiled().asm["llir"].endswith("; patched\n")


def test_another_hook_keeps_tritons_steps():
    disable()
    with knobs.runtime.scope():
        knobs.runtime.add_stages_inspection_hook = lambda *arguments: None if arguments else ("mine", "mine")
        enable()
        assert keeps_tritons_steps()
        disable()


def test_instrumentation_runs(monkeypatch):
    points = []
    if RELEASE >= (3, 9):
        from triton._instrumentation import _callbacks

        monkeypatch.setitem(_callbacks, ("llvmir-to-llvm", "amd"), points.append)
    else:
        methods = {"load_dialects": lambda _: None, "patch": lambda *arguments: points.append(arguments)}
        monkeypatch.setattr(HIPBackend, "instrumentation", type("Extension", (), methods))
    assert keeps_tritons_steps() and points
