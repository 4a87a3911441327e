//! The flags of llc, in LLVM 15 to 24 and in ROCm, that only tune it and that builds pass. Each draws one warning.
//!
//! A flag that changes results, safety or layout does not belong here: unless planish obeys it, it is an error.

/// One that ends in `=` takes a value. The others are switches.
#[rustfmt::skip]
pub const TUNING: &[&str] = &[
    // The GPU's passes.
    "amdgpu-atomic-optimizer-strategy=", "amdgpu-attributor-enable", "amdgpu-bypass-slow-div",
    "amdgpu-codegenprepare-break-large-phis", "amdgpu-coerce-illegal-types", "amdgpu-dce-in-ra",
    "amdgpu-disable-clustered-low-occupancy-reschedule", "amdgpu-disable-loop-alignment",
    "amdgpu-disable-rewrite-mfma-form-sched-stage", "amdgpu-disable-unclustered-high-rp-reschedule",
    "amdgpu-dpp-combine", "amdgpu-early-ifcvt", "amdgpu-early-inline-all", "amdgpu-enable-delay-alu",
    "amdgpu-enable-max-ilp-scheduling-strategy", "amdgpu-enable-merge-m0", "amdgpu-enable-pre-ra-optimizations",
    "amdgpu-enable-promote-kernel-arguments", "amdgpu-enable-rewrite-partial-reg-uses", "amdgpu-enable-vopd",
    "amdgpu-expert-scheduling-mode", "amdgpu-function-calls", "amdgpu-hard-clause-length-limit=",
    "amdgpu-igrouplp-exact-solver", "amdgpu-igrouplp-exact-solver-cutoff=",
    "amdgpu-igrouplp-exact-solver-max-branches=", "amdgpu-inline-arg-alloca-cost=", "amdgpu-inline-arg-alloca-cutoff=",
    "amdgpu-inline-max-bb=", "amdgpu-ir-lower-kernel-arguments", "amdgpu-kernarg-preload",
    "amdgpu-load-store-vectorizer", "amdgpu-loop-prefetch", "amdgpu-lower-module-lds-strategy=",
    "amdgpu-max-memory-clause=", "amdgpu-mfma-padding-ratio=", "amdgpu-mfma-vgpr-form", "amdgpu-nsa-threshold=",
    "amdgpu-opt-exec-mask-pre-ra", "amdgpu-opt-vgpr-liverange", "amdgpu-prealloc-sgpr-spill-vgprs", "amdgpu-prelink",
    "amdgpu-promote-alloca-to-vector-limit=", "amdgpu-promote-alloca-to-vector-max-regs=",
    "amdgpu-promote-alloca-to-vector-vgpr-ratio=", "amdgpu-reassign-regs", "amdgpu-scalar-ir-passes",
    "amdgpu-scalarize-global-loads", "amdgpu-sched-strategy=", "amdgpu-schedule-metric-bias=",
    "amdgpu-schedule-relaxed-occupancy", "amdgpu-sdwa-peephole", "amdgpu-set-wave-priority", "amdgpu-simplify-libcall",
    "amdgpu-spill-sgpr-to-vgpr", "amdgpu-spill-vgpr-to-agpr", "amdgpu-super-align-lds-globals",
    "amdgpu-unroll-runtime-local", "amdgpu-unroll-threshold-if=", "amdgpu-unroll-threshold-local=",
    "amdgpu-unroll-threshold-private=", "amdgpu-use-aa-in-codegen", "amdgpu-use-amdgpu-trackers",
    "amdgpu-use-divergent-register-indexing", "amdgpu-vgpr-index-mode", "disable-promote-alloca-to-lds",
    "disable-promote-alloca-to-vector", "structurizecfg-relaxed-uniform-regions", "structurizecfg-skip-uniform-regions",
    "sgpr-regalloc=", "vgpr-regalloc=",
    // AArch64's.
    "aarch64-enable-ccmp", "aarch64-enable-compress-jump-tables", "aarch64-enable-early-ifcvt",
    "aarch64-enable-gep-opt", "aarch64-enable-global-isel-at-O=", "aarch64-enable-global-merge",
    "aarch64-enable-ldst-opt", "aarch64-enable-loop-data-prefetch", "aarch64-enable-sink-fold",
    "aarch64-min-jump-table-entries=", "aarch64-use-aa",
    // Selection, scheduling, allocation and layout.
    "asm-verbose", "align-all-nofallthru-blocks=", "align-loops=", "combiner-global-alias-analysis",
    "disable-block-placement", "disable-branch-fold", "disable-cgp", "disable-copyprop", "disable-early-ifcvt",
    "disable-early-taildup", "disable-lsr", "disable-machine-cse", "disable-machine-licm", "disable-machine-sink",
    "disable-peephole", "disable-post-ra", "disable-postra-machine-licm", "disable-postra-machine-sink",
    "disable-tail-duplicate", "enable-deferred-spilling", "enable-ext-tsp-block-placement", "enable-ipra",
    "enable-local-reassign", "enable-machine-outliner", "enable-misched", "enable-pipeliner", "enable-post-misched",
    "enable-shrink-wrap", "enable-tail-merge", "fast-isel", "global-isel", "global-isel-abort=",
    "greedy-regclass-priority-trumps-globalness", "greedy-reverse-local-assignment", "join-liveintervals",
    "lsr-complexity-limit=", "lsr-drop-solution", "min-jump-table-entries=", "misched=", "misched-cluster",
    "misched-postra", "misched-postra-direction=", "misched-prera-direction=", "optimize-regalloc", "post-RA-scheduler",
    "pre-RA-sched=", "regalloc=", "regalloc-enable-advisor=", "sink-insts-to-avoid-spills", "split-spill-mode=",
    "tail-dup-placement-threshold=", "tail-dup-size=",
    // The optimiser's, which builds pass to every tool.
    "enable-loop-distribute", "enable-noalias-to-md-conversion", "inline-threshold=", "inlinehint-threshold=",
    "instcombine-max-copied-from-constant-users=", "pragma-unroll-threshold=", "slp-threshold=", "unroll-count=",
    "unroll-max-count=", "unroll-partial-threshold=", "unroll-runtime", "unroll-threshold=", "vectorize-loops",
    "vectorize-slp",
    // Reports on LLVM's passes.
    "pass-remarks=", "pass-remarks-missed=",
    // Permissions to be inexact.
    "enable-approx-func-fp-math", "enable-no-infs-fp-math", "enable-no-nans-fp-math", "enable-no-signed-zeros-fp-math",
    "enable-no-trapping-fp-math", "enable-unsafe-fp-math",
];
