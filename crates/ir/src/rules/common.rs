//! The rules that hold on every target. The names are those of LLVM 15 to 24, and of what clang and rustc write.

use super::Reason::*;
use super::Rule::{self, *};
use crate::DenormalMode;

/// The keywords of a parameter or a result that [`ParamAttributes`](crate::ParamAttributes) does not keep.
#[inline]
#[rustfmt::skip]
pub fn param_keyword(word: &[u8]) -> Rule {
    match word {
        b"noundef" | b"captures" | b"nocapture" | b"dereferenceable" | b"dereferenceable_or_null" | b"immarg"
        | b"nofree" | b"returned" | b"nofpclass" | b"initializes" | b"writable" | b"dead_on_unwind" | b"dead_on_return"
        | b"allocalign" | b"allocptr" | b"noext" => Dropped(Assumption),
        b"nest" | b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror" => Refused,
        _ => Unknown,
    }
}

/// The string attributes of a parameter or a result.
pub fn param_string(name: &str) -> Rule {
    match name {
        // It takes its value from among the hidden arguments.
        "amdgpu-hidden-argument" => Refused,
        _ => Unknown,
    }
}

/// The keywords of a function or a call that [`Attributes`](crate::Attributes) does not keep.
#[inline]
#[rustfmt::skip]
pub fn function_keyword(word: &[u8]) -> Rule {
    match word {
        b"mustprogress" | b"nofree" | b"nosync" | b"nocallback" | b"speculatable" | b"builtin" | b"allockind"
        | b"allocsize" | b"argmemonly" | b"inaccessiblememonly" | b"inaccessiblemem_or_argmemonly" | b"vscale_range"
        | b"nocreateundeforpoison" | b"nodivergencesource" => Dropped(Assumption),
        b"inlinehint" | b"hot" | b"optdebug" | b"nomerge" => Dropped(Hint),
        b"noprofile" | b"skipprofile" | b"optforfuzzing" | b"flatten" | b"noipa" | b"disable_sanitizer_instrumentation"
        | b"nosanitize_bounds" | b"nosanitize_coverage" | b"sanitize_address" | b"sanitize_alloc_token"
        | b"sanitize_hwaddress" | b"sanitize_memory" | b"sanitize_numerical_stability" | b"sanitize_realtime"
        | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"jumptable" => Dropped(Spent),
        b"noredzone" | b"nooutline" => Dropped(Granted),
        b"nocf_check" | b"presplitcoroutine" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" => Dropped(Moot),
        b"safestack" | b"shadowcallstack" | b"sanitize_memtag" | b"speculative_load_hardening" | b"fn_ret_thunk_extern"
        | b"hybrid_patchable" | b"preallocated" => Refused,
        _ => Unknown,
    }
}

/// The attributes of a function, a call or a variable that [`Attributes`](crate::Attributes) keeps.
#[rustfmt::skip]
pub fn attribute(name: &str, value: &str) -> Rule {
    match (name, value) {
        ("noinline" | "convergent" | "noduplicate" | "nounwind" | "uwtable" | "returns_twice" | "cold" | "optnone"
        | "strictfp" | "noimplicitfloat" | "naked" | "alignstack" | "nonlazybind" | "ssp" | "sspstrong" | "sspreq"
        | "target-cpu" | "target-features" | "dontcall-error" | "dontcall-warn" | "bss-section" | "data-section"
        | "rodata-section" | "relro-section" | "implicit-section-name", _) => Obeyed,
        ("warn-stack-size" | "stack-protector-buffer-size", _) => Obeyed.if_number(value),
        // These say what mode the code will run in. A GPU's kernel also sets it.
        ("denormal-fp-math" | "denormal-fp-math-f32", _) if DenormalMode::parse(value).is_some() => Obeyed,
        ("frame-pointer", "all" | "non-leaf" | "non-leaf-no-reserve" | "reserved" | "none") => Obeyed,
        ("no-jump-tables" | "disable-tail-calls", "true" | "false" | "") => Obeyed,

        ("noreturn" | "norecurse" | "willreturn" | "readonly" | "writeonly" | "no-trapping-math" | "no-nans-fp-math"
        | "no-infs-fp-math" | "no-signed-zeros-fp-math" | "approx-func-fp-math" | "unsafe-fp-math"
        | "less-precise-fpmad" | "reciprocal-estimates" | "alloc-family" | "alloc-variant-zeroed" | "modular-format"
        | "vector-function-abi-variant" | "llvm.assume" | "no-realign-stack", _) => Dropped(Assumption),
        ("optsize" | "minsize" | "tune-cpu" | "memprof", _) => Dropped(Hint),
        ("alwaysinline" | "nobuiltin" | "no-builtins" | "min-legal-vector-width" | "prefer-vector-width"
        | "profile-sample-accurate" | "use-sample-profile" | "sample-profile-suffix-elision-policy" | "inline-remark"
        | "function-inline-cost" | "function-inline-cost-multiplier" | "function-inline-threshold" | "fmv-features"
        | "cfi-canonical-jump-table" | "sanitize_thread_no_checking_at_run_time" | "thinlto-internalize" | "kernel"
        | "omp_target_num_teams" | "omp_target_thread_limit" | "thunk" | "no-inline-line-tables", _) => Dropped(Spent),
        // The second are the vector variants that OpenMP declares.
        _ if name.starts_with("no-builtin-") || name.starts_with("_ZGV") => Dropped(Spent),
        ("null_pointer_is_valid" | "nooutline" | "stackrealign" | "correctly-rounded-divide-sqrt-fp-math", _)
        | ("use-soft-float" | "fentry-call", "false") | ("function-instrument", "xray-never")
        | ("patchable-function-entry" | "patchable-function-prefix", "0") | ("zero-call-used-regs", "skip")
        => Dropped(Granted),
        ("no-stack-arg-probe" | "indirect-tls-seg-refs" | "patchable-function-entry-section" | "xray-skip-entry"
        | "xray-skip-exit" | "xray-ignore-loops" | "xray-log-args" | "uniform-work-group-size", _) => Dropped(Moot),

        // These two ask the optimiser for calls, and llc does nothing with them either.
        ("instrument-function-entry" | "instrument-function-exit", _) => Ignored,

        ("patchable-function" | "patchable-function-entry" | "patchable-function-prefix" | "fentry-call"
        | "instrument-function-entry-inlined" | "instrument-function-exit-inlined" | "function-instrument"
        | "xray-instruction-threshold" | "zero-call-used-regs" | "split-stack" | "trap-func-name" | "use-soft-float"
        | "probe-stack" | "no_caller_saved_registers" | "interrupt", _) => Refused,
        ("denormal-fp-math" | "denormal-fp-math-f32" | "frame-pointer" | "no-jump-tables" | "disable-tail-calls", _)
        => RefusedValue,
        _ => Unknown,
    }
}

/// A flag whose value is a node has an empty value here.
#[rustfmt::skip]
pub fn module_flag(name: &str, value: &str) -> Rule {
    match (name, value) {
        ("Dwarf Version" | "PIE Level" | "RtLibUseGOT", _) => Obeyed,

        ("Debug Info Version" | "debug-info-assignment-tracking" | "MaxTLSAlign", _) => Dropped(Assumption),
        ("ProfileSummary" | "CSProfileSummary" | "CG Profile", _) => Dropped(Hint),
        // The first four are copied into each symbol's own properties.
        ("uwtable" | "frame-pointer" | "direct-access-external-data" | "SemanticInterposition" | "PIC Level"
        | "wchar_size" | "EnableSplitLTOUnit" | "UnifiedLTO" | "ThinLTO" | "LTOPostLink" | "Virtual Function Elim"
        | "Cross-DSO CFI" | "CFI Canonical Jump Tables" | "cfi-normalize-integers" | "EnableValueProfiling"
        | "MemProfProfileFilename" | "StrictVTablePointers" | "StrictVTablePointersRequirement" | "openmp"
        | "openmp-device" | "alloc-token-mode" | "alloc-token-max" | "alloc-token-fast-abi" | "alloc-token-extended", _)
        => Dropped(Spent),
        _ if name.starts_with("nosanitize_") => Dropped(Spent),
        ("stack-protector-guard", "global") | ("DWARF64", "0") => Dropped(Granted),
        ("min_enum_size" | "CodeView" | "CodeViewGHash" | "cf-protection-branch" | "cf-protection-return" | "cfguard"
        | "ehcontguard" | "Large Data Threshold" | "SkipRaxSetup" | "NumRegisterParameters" | "SmallDataLimit"
        | "function_return_thunk_extern" | "indirect_branch_cs_prefix" | "nvvm-reflect-ftz" | "SDK Version"
        | "kcfi-offset" | "kcfi-arity" | "kcfi-hash", _) => Dropped(Moot),

        ("DWARF64", _) => Ignored,

        ("kcfi" | "stack-protector-guard-reg" | "stack-protector-guard-offset" | "stack-protector-guard-symbol", _)
        => Refused,
        ("stack-protector-guard", _) => RefusedValue,
        _ => Unknown,
    }
}

/// The metadata on an instruction, a function or a variable.
#[inline]
#[rustfmt::skip]
pub fn attachment(name: &[u8]) -> Rule {
    match name {
        b"dbg" | b"prof" | b"range" | b"fpmath" | b"nontemporal" | b"invariant.load" | b"noalias.addrspace" | b"mmra"
        | b"amdgpu.noclobber" | b"amdgpu.no.fine.grained.memory" | b"amdgpu.no.remote.memory"
        | b"amdgpu.ignore.denormal.mode" | b"func_sanitize" | b"reqd_work_group_size" | b"work_group_size_hint"
        | b"vec_type_hint" | b"kernel_arg_name" | b"kernel_arg_type" | b"kernel_arg_base_type"
        | b"kernel_arg_type_qual" | b"kernel_arg_access_qual" | b"associated" => Obeyed,

        b"tbaa" | b"tbaa.struct" | b"alias.scope" | b"noalias" | b"noundef" | b"nonnull" | b"align" | b"nofree"
        | b"captures" | b"nofpclass" | b"dereferenceable" | b"dereferenceable_or_null" | b"invariant.group"
        | b"callees" | b"callback" | b"make.implicit" | b"llvm.access.group" | b"llvm.mem.parallel_loop_access"
        | b"amdgpu.uniform" | b"structurizecfg.uniform" | b"amdgpu.no.fine.grained.host.memory"
        | b"amdgpu.no.remote.memory.access" | b"atomic.ignore.denormal.mode" => Dropped(Assumption),
        b"llvm.loop" | b"irr_loop" | b"unpredictable" | b"section_prefix" | b"amdgpu.last.use"
        | b"amdgpu.expected.active.lanes" | b"mem.cache_hint" => Dropped(Hint),
        b"type" | b"vcall_visibility" | b"callee_type" | b"nosanitize" | b"memprof" | b"callsite" | b"alloc_token"
        | b"coro.outside.frame" | b"PGOFuncName" | b"PGOName" | b"guid" | b"inline_history" | b"DIAssignID"
        | b"thinlto_src_module" | b"thinlto_src_file" => Dropped(Spent),
        b"llvm.preserve.access.index" | b"implicit.ref" | b"heapallocsite" => Dropped(Moot),
        // The last repeats the types of the parameters.
        b"annotation" | b"srcloc" | b"inlined.from" | b"kernel_arg_addr_space" => Dropped(Note),

        b"absolute_symbol" | b"kcfi_type" | b"pcsections" | b"elf_section_properties" | b"exclude"
        | b"llvm.amdgcn.lds.kernel.id" => Refused,
        _ => Unknown,
    }
}

/// Named metadata that has at least one node.
#[rustfmt::skip]
pub fn named_metadata(name: &[u8]) -> Rule {
    match name {
        b"llvm.module.flags" | b"llvm.dbg.cu" | b"opencl.ocl.version" => Obeyed,

        b"llvm.errno.tbaa" => Dropped(Assumption),
        b"llvm.asan.globals" | b"llvm.tysan.globals" | b"llvm.gcov" | b"llvm.embedded.objects" | b"cfi.functions"
        | b"llvm.offloading.symbols" | b"omp_offload.info" => Dropped(Spent),
        b"nvvm.annotations" | b"nvvmir.version" => Dropped(Moot),
        b"llvm.ident" | b"llvm.debugify" | b"opencl.spir.version" | b"opencl.cxx.version" | b"opencl.used.extensions"
        | b"opencl.used.optional.core.features" | b"opencl.compiler.options" => Dropped(Note),

        // Each asks for a section or a note that only a tool reads. A library that is then missing fails the link.
        b"llvm.commandline" | b"llvm.linker.options" | b"llvm.dependent-libraries" | b"llvm.pseudo_probe_desc"
        | b"llvm.stats" | b"amdgpu.pal.metadata" | b"amdgpu.pal.metadata.msgpack" => Ignored,

        b"llvm.printf.fmts" => Refused,
        _ => Unknown,
    }
}
