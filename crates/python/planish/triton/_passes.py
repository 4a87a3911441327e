"""Triton's stages from its first IR to LLVM IR, without the work that is idle or that planish does itself.

MLIR verifies the whole module after each pass, which costs more than most passes do. So a pass runs only if the module
has an operation for it. The TTGIR is the same as Triton's. The LLVM IR is neither cleaned up, linked nor optimised.

The passes and their order are those of the releases that `_vouching` names.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton._C.libtriton import amd, ir, llvm, passes
from triton.backends.amd import compiler

from ._release import RELEASE

_DOTS = "tt.dot", "tt.dot_scaled"
_LOOPS = "scf.for", "scf.while"
_CONVERSION = "ttg.convert_layout"


class _Pipeline:
    """Gathers passes, and runs them when the module is asked about."""

    def __init__(self, module: Any, name: str) -> None:
        self._module, self._name = module, name
        self._waiting: Any = None
        self._operations: Counter[str] | None = None
        self._is_canonical = False

    def add(self, add_pass: Callable[..., None], *arguments: Any) -> None:
        if self._waiting is None:
            self._waiting = ir.pass_manager(self._module.context)
            self._waiting.enable_debug()
        add_pass(self._waiting, *arguments)
        self._operations, self._is_canonical = None, False

    def canonicalize(self) -> None:
        if not self._is_canonical:
            self.add(passes.common.add_canonicalizer)
            self._is_canonical = True

    def run(self) -> Any:
        if self._waiting is not None:
            self._waiting.run(self._module, self._name)
            self._waiting = None
        return self._module

    def operations(self) -> Counter[str]:
        if self._operations is None:
            names: list[str] = []
            self.run().walk(lambda operation: names.append(operation.get_name()))
            self._operations = Counter(names)
        return self._operations

    def has(self, *names: str) -> bool:
        return not self.operations().keys().isdisjoint(names)

    def remove_conversions(self) -> None:
        if self.has(_CONVERSION):
            self.add(passes.ttgpuir.add_remove_layout_conversions)


def make_ttir(module: Any) -> Any:
    pipeline = _Pipeline(module, "make_ttir")
    pipeline.add(passes.common.add_inliner)
    pipeline.add(passes.ttir.add_rewrite_tensor_descriptor_to_pointer)
    pipeline.canonicalize()
    pipeline.add(passes.ttir.add_combine)
    pipeline.add(passes.ttir.add_reorder_broadcast)
    pipeline.add(passes.common.add_cse)
    operations = pipeline.operations()
    if pipeline.has(*_LOOPS):
        pipeline.add(passes.ttir.add_triton_licm)
    if operations["tt.func"] > 1:
        pipeline.add(passes.common.add_symbol_dce)
    if operations["scf.for"]:
        pipeline.add(passes.ttir.add_loop_unroll)
    return pipeline.run()


def make_ttgir(module: Any, metadata: dict[str, Any], options: Any) -> Any:
    common, ours, arch = passes.ttgpuir, amd.passes.ttgpuir, options.arch
    pipeline = _Pipeline(module, "make_ttgir")
    # No pass makes a product, a loop or a function where there was none.
    has_dot, has_for, has_loop = pipeline.has(*_DOTS), pipeline.has("scf.for"), pipeline.has(*_LOOPS)
    has_nest, has_callees = (pipeline.operations()[name] > 1 for name in ("scf.for", "tt.func"))
    may_keep_local = pipeline.has("tt.reshape", "tt.gather") or has_for and pipeline.has("tt.reduce")

    pipeline.add(passes.ttir.add_convert_to_ttgpuir, f"hip:{arch}", options.num_warps, options.warp_size, 1)
    pipeline.add(common.add_coalesce)
    if has_dot:
        pipeline.add(common.add_f32_dot_tc, False)
    pipeline.add(common.add_remove_layout_conversions)
    if may_keep_local:
        pipeline.add(common.add_optimize_thread_locality)
    if has_dot:
        pipeline.add(ours.add_accelerate_matmul, arch, options.matrix_instr_nonkdim, options.kpack)
    pipeline.remove_conversions()
    if has_dot:
        pipeline.add(ours.add_optimize_epilogue)
        pipeline.add(ours.add_optimize_dot_operands, arch)
        pipeline.add(ours.add_hoist_layout_conversions)
        pipeline.add(ours.add_sink_layout_conversions)

    if has_nest:
        pipeline.add(common.add_fuse_nested_loops)
    pipeline.canonicalize()
    if has_loop:
        pipeline.add(passes.ttir.add_triton_licm)
    pipeline.canonicalize()

    is_asynchronous = compiler.is_async_copy_enabled(arch)
    plays_ping_pong = compiler.is_pingpong_schedule_enabled(arch, is_asynchronous)
    if has_for:
        pipeline.add(ours.add_schedule_loops, options.num_stages)
        pipeline.add(ours.add_pipeline, is_asynchronous, plays_ping_pong)
        if is_asynchronous:
            pipeline.add(ours.add_coalesce_async_copy, arch)
        # It has no descriptor to convert, but its folds decide what later passes can merge.
        pipeline.add(ours.add_convert_to_tensor_ops)
    pipeline.canonicalize()
    # It also drops the counters that the pipeliner carries round a loop for nothing.
    if has_for or pipeline.has(_CONVERSION):
        pipeline.add(common.add_remove_layout_conversions)
    if has_dot:
        pipeline.add(common.add_reduce_data_duplication)
    if compiler.is_in_thread_transpose_enabled(arch):
        if has_dot:
            pipeline.add(ours.add_in_thread_transpose)
        pipeline.remove_conversions()
    if has_for:
        pipeline.add(ours.add_move_up_prologue_loads)
    if has_for and has_dot and plays_ping_pong and options.num_stages > 1:
        pipeline.add(ours.add_block_pingpong, options.num_stages)

    if knobs.amd.use_buffer_ops:
        pipeline.add(ours.add_canonicalize_pointers)
        pipeline.canonicalize()
        uses_atomics, analyses_range = knobs.amd.use_buffer_atomics, knobs.amd.buffer_ops_analyze_small_tensor_range
        pipeline.add(ours.add_convert_to_buffer_ops, arch, uses_atomics, analyses_range)
        if has_for:
            pipeline.add(ours.add_optimize_buffer_op_ptr)
    pipeline.add(ours.add_fold_true_cmpi)
    if pipeline.has("scf.if"):
        pipeline.add(ours.add_prepare_if_combining)
    pipeline.canonicalize()
    pipeline.add(passes.common.add_cse)
    if has_callees:
        pipeline.add(passes.common.add_symbol_dce)
    metadata["tensordesc_meta"] = pipeline.run().get_tensordesc_metadata()
    return module


def make_llir(module: Any, metadata: dict[str, Any], options: Any) -> str | None:
    """None, and nothing is changed, if the kernel specialises its warps."""
    pipeline = _Pipeline(module, "make_llir")
    if pipeline.has("ttg.warp_specialize"):
        return None
    _lower(pipeline, options.arch)
    context = llvm.context()
    translated = _translate(pipeline, context)
    _describe(translated, options)

    metadata.update(
        shared=module.get_int_attr("ttg.shared"),
        profile_scratch_size=module.get_int_attr("ttg.profile_scratch_memory_size") or 0,
        profile_scratch_align=module.get_int_attr("ttg.profile_scratch_memory_alignment") or 1,
        planish_libraries=[name for name, _ in options.extern_libs if amd.need_extern_lib(translated, name)],
    )
    if RELEASE >= (3, 8):
        metadata.update(
            global_scratch_size=module.get_int_attr("ttg.global_scratch_memory_size"),
            global_scratch_align=module.get_int_attr("ttg.global_scratch_memory_alignment"),
        )
    return str(translated)


def _lower(pipeline: _Pipeline, arch: str) -> None:
    """To MLIR's dialect of LLVM."""
    ours, operations = amd.passes.ttgpuir, pipeline.operations()

    def arch_since(*release: int) -> list[str]:
        return [arch] * (RELEASE >= release)

    if any("async" in name for name in operations):
        pipeline.add(ours.add_update_async_wait_count, arch)
    if RELEASE < (3, 7):
        pipeline.add(ours.add_optimize_lds_usage, arch, 0)
    elif operations["scf.execute_region"]:
        pipeline.add(ours.add_warp_pipeline_conversion, arch)
    if any(name.startswith("scf.") for name in operations):
        pipeline.add(passes.convert.add_scf_to_cf)
    # The inliner also tidies the blocks, which decides where barriers go.
    if any(name.startswith(("scf.", "cf.", "tt.call")) for name in operations):
        pipeline.add(passes.gluon.add_inliner)
    if any(name.startswith("index.") for name in operations):
        pipeline.add(passes.convert.add_index_to_llvmir)
    pipeline.add(ours.add_allocate_shared_memory, *arch_since(3, 8))
    if RELEASE >= (3, 9):
        pipeline.add(ours.add_membar, arch)
    if RELEASE >= (3, 8):
        pipeline.add(passes.ttgpuir.add_allocate_global_scratch_memory)

    flushes_exp2 = True
    pipeline.add(ours.add_to_llvmir, arch, flushes_exp2)
    # It also folds what it meets. That leaves the canonicalizer no work, and the next pass a far smaller module.
    pipeline.add(ours.add_builtin_func_to_llvmir, *arch_since(3, 7), flushes_exp2)
    if not knobs.compilation.disable_line_info:
        pipeline.add(passes.llvmir.add_di_scope)


def _translate(pipeline: _Pipeline, context: Any) -> Any:
    module = pipeline.run()
    try:
        return llvm.to_module(module, context)
    except RuntimeError:
        # Triton has passes for what lowering may leave of other dialects. To look for that would cost as much as they do.
        pipeline.add(passes.convert.add_cf_to_llvmir)
        pipeline.add(passes.convert.add_arith_to_llvmir)
        pipeline.canonicalize()
        if RELEASE >= (3, 8):
            pipeline.add(passes.convert.add_reconcile_unrealized_casts)
        return llvm.to_module(pipeline.run(), context)


def _describe(module: Any, options: Any) -> None:
    """Says what the LLVM module is for, and which function is its kernel."""
    llvm.init_targets()
    if RELEASE >= (3, 9):
        triple = amd.get_target_triple(options.arch)
        amd.set_target_triple(module, triple)
        llvm.attach_datalayout(module, triple, options.arch, "", [])
    else:
        amd.attach_target_triple(module)
        llvm.attach_datalayout(module, amd.TARGET_TRIPLE, options.arch, "")
    amd.set_abi_version(module, 500)

    kernel = next(each for each in module.get_functions() if not each.is_declaration() and each.is_external_linkage())
    kernel.set_calling_conv(amd.CALLING_CONV_AMDGPU_KERNEL)
    amd.set_all_fn_arg_inreg(kernel)
    attributes = {
        "amdgpu-flat-work-group-size": f"1,{options.num_warps * options.warp_size}",
        "uniform-work-group-size": "true",
        "denormal-fp-math-f32": "preserve-sign" if options.allow_flush_denorm else "ieee",
    }
    if options.waves_per_eu:
        attributes["amdgpu-waves-per-eu"] = f"{options.waves_per_eu},{options.waves_per_eu}"
    if getattr(options, "wgp_cu_mode", "wgp") == "cu":
        attributes["target-features"] = "+cumode"
    for name, value in attributes.items():
        kernel.add_fn_attr(name, value)
