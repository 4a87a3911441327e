//! What becomes of each attribute, module flag and target feature on a GPU. See [`planish_ir::rules`].

use planish_amdgpu_isa::{Feature, Gpu};
use planish_ir::rules::Reason::*;
use planish_ir::rules::Rule::{self, *};
use planish_ir::rules::{Tables, common};

pub const TABLES: Tables = Tables { attribute, module_flag };

#[rustfmt::skip]
fn attribute(name: &str, value: &str) -> Rule {
    match (name, value) {
        ("alwaysinline", _) => Obeyed,
        // What reads these checks their values.
        ("amdgpu-flat-work-group-size" | "amdgpu-waves-per-eu" | "amdgpu-num-vgpr" | "amdgpu-num-sgpr"
        | "amdgpu-lds-size" | "amdgpu-max-num-workgroups" | "planish-order" | "planish-accumulators"
        | "planish-spills", _) => Obeyed,
        ("amdgpu-no-hostcall-ptr" | "amdgpu-no-multigrid-sync-arg" | "amdgpu-no-heap-ptr" | "amdgpu-no-default-queue"
        | "amdgpu-no-completion-action" | "amdgpu-no-queue-ptr" | "amdgpu-tg-split" | "runtime-handle", _)
        | ("amdgpu-ieee" | "amdgpu-dx10-clamp", "true" | "false") | ("uniform-work-group-size", "true" | "false")
        => Obeyed,

        // A kernel gets the inputs that its code reads.
        ("amdgpu-no-dispatch-ptr" | "amdgpu-no-dispatch-id" | "amdgpu-no-implicitarg-ptr" | "amdgpu-no-lds-kernel-id"
        | "amdgpu-no-flat-scratch-init" | "amdgpu-no-workitem-id-x" | "amdgpu-no-workitem-id-y"
        | "amdgpu-no-workitem-id-z" | "amdgpu-no-workgroup-id-x" | "amdgpu-no-workgroup-id-y"
        | "amdgpu-no-workgroup-id-z" | "amdgpu-no-cluster-id-x" | "amdgpu-no-cluster-id-y" | "amdgpu-no-cluster-id-z"
        | "amdgpu-no-wwm" | "amdgpu-no-agpr" | "amdgpu-agpr-alloc" | "amdgpu-calls" | "amdgpu-stack-objects"
        | "amdgpu-unsafe-fp-atomics", _) => Dropped(Assumption),
        ("amdgpu-memory-bound" | "amdgpu-wave-limiter" | "optnone" | "cold", _) => Dropped(Hint),
        ("amdgpu-unroll-threshold", _) => Dropped(Spent),
        ("calls-enqueue-kernel" | "InitialPSInputAddr", _) | ("alignstack", "1" | "2" | "4" | "8" | "16")
        | ("amdgpu-implicitarg-num-bytes", "0" | "48" | "56" | "256")
        | ("amdgpu-gds-size" | "amdgpu-dynamic-vgpr-block-size" | "amdgpu-32bit-address-high-bits", "0" | "0x0")
        // No cluster, one of one group, and one of any size.
        | ("amdgpu-cluster-dims", "0,0,0" | "1,1,1" | "1024,1024,1024") => Dropped(Granted),
        // Nothing unwinds a GPU's stack or binds its calls late, and shaders have neither scratch memory nor exports.
        ("frame-pointer" | "uwtable" | "nonlazybind" | "noimplicitfloat" | "stack-probe-size" | "amdgpu-git-ptr-high"
        | "amdgpu-color-export" | "amdgpu-depth-export", _) => Dropped(Moot),

        ("amdgpu-sched-strategy" | "amdgpu-post-sched-strategy" | "amdgpu-post-ra-direction" | "amdgpu-nsa-threshold"
        | "amdgpu-max-memory-cluster-dwords" | "amdgpu-max-memory-clause" | "amdgpu-hard-clause-length-limit"
        | "amdgpu-wave-priority-threshold" | "amdgpu-promote-alloca-to-vector-max-regs"
        | "amdgpu-promote-alloca-to-vector-vgpr-ratio" | "amdgpu-expert-scheduling-mode"
        | "amdgpu-expand-waitcnt-profiling" | "amdgpu-prealloc-sgpr-spill-vgprs" | "amdgpu-sgpr-hazard-wait"
        | "amdgpu-sgpr-hazard-boundary-cull" | "amdgpu-sgpr-hazard-mem-wait-cull"
        | "amdgpu-sgpr-hazard-mem-wait-cull-threshold" | "amdgpu-no-fwd-progress", _) => Ignored,

        ("device-init" | "device-fini" | "enqueued-block" | "amdgpu-dynamic-vgpr-block-size" | "amdgpu-gds-size"
        | "amdgpu-ps-wqm-outputs" | "naked", _) => Refused,
        ("amdgpu-ieee" | "amdgpu-dx10-clamp" | "uniform-work-group-size" | "alignstack" | "amdgpu-cluster-dims"
        | "amdgpu-implicitarg-num-bytes" | "amdgpu-32bit-address-high-bits", _) => RefusedValue,
        _ => common::attribute(name, value),
    }
}

#[rustfmt::skip]
fn module_flag(name: &str, value: &str) -> Rule {
    match (name, value) {
        ("amdhsa_code_object_version" | "amdgpu_code_object_version", _) => Obeyed.if_number(value),
        ("amdgpu.xnack" | "amdgpu.sramecc", "0" | "1") => Obeyed,

        ("amdgpu_printf_kind" | "amdgpu_hostcall", _) => Dropped(Spent),
        // Code reaches any address, and accesses to a buffer are never merged.
        ("Code Model" | "amdgpu.buffer.oob.mode" | "amdgpu.tbuffer.oob.mode", _) => Dropped(Granted),
        // An offloading compile copies these from the host's.
        ("override-stack-alignment" | "probe-stack" | "stack-probe-size", _) => Dropped(Moot),

        ("amdgpu.xnack" | "amdgpu.sramecc", _) => RefusedValue,
        _ => common::module_flag(name, value),
    }
}

/// A feature that is turned on though LLVM gives the processor none, or off though it does.
#[rustfmt::skip]
pub fn changed_feature(gpu: Gpu, name: &str, is_on: bool) -> Rule {
    let is_erratum = ["-bug", "-hazard", "-fixup"].iter().any(|end| name.ends_with(end)) && name != "no-data-dep-hazard";
    match (name, is_on) {
        ("wavefrontsize32" | "wavefrontsize64" | "cumode", _) | ("precise-memory", true)
        | ("real-true16" | "fma-mix-insts" | "packed-fp32-ops" | "sdwa" | "vopd", false) => Obeyed,
        ("xnack", true) if gpu.has(Feature::Xnack) => Obeyed,
        ("sramecc", true) if gpu.has(Feature::Sramecc) => Obeyed,
        ("tgsplit", true) if gpu.has(Feature::TgSplit) => Obeyed,
        ("real-true16", true) if gpu.has(Feature::True16) => Obeyed,
        ("enable-flat-scratch", true) if gpu.has(Feature::ArchitectedScratch) => Dropped(Granted),

        // Modes that the processor lacks, and tuning.
        ("xnack" | "sramecc" | "tgsplit" | "si-scheduler" | "dumpcode" | "DumpCode" | "block-vgpr-csr" | "ldsbankcount16"
        | "ldsbankcount32" | "max-private-element-size-4" | "max-private-element-size-8"
        | "max-private-element-size-16" | "auto-waitcnt-before-barrier", _) => Ignored,

        // These change what the hardware or the runtime is taken to do.
        ("architected-flat-scratch" | "architected-sgprs" | "packed-tid" | "enable-flat-scratch" | "trap-handler"
        | "enable-prt-strict-null" | "wavefrontsize16" | "allocate1_5xvgprs" | "1024-addressable-vgprs"
        | "addressablelocalmemorysize32768" | "addressablelocalmemorysize65536" | "addressablelocalmemorysize163840"
        | "addressablelocalmemorysize327680" | "southern-islands" | "sea-islands" | "volcanic-islands" | "gfx9"
        | "gfx10" | "gfx11" | "gfx12" | "unpacked-d16-vmem" | "default-component-zero" | "default-component-broadcast"
        | "globally-addressable-scratch" | "45-bit-num-records-buffer-resource" | "trig-reduced-range"
        | "xnack-support" | "sramecc-support", _) => Refused,
        ("unaligned-access-mode" | "unaligned-buffer-access" | "unaligned-ds-access" | "unaligned-scratch-access"
        | "agent-scope-fine-grained-remote-memory-atomics" | "memory-atomic-fadd-f32-denormal-support", false)
        | ("vgpr-align2" | "restricted-soffset" | "waits-before-system-scope-stores" | "required-export-priority"
        | "wait-xcnt", true) => Refused,
        (_, true) if is_erratum => Refused,

        // Most of the rest name instructions. Code has only the processor's own, and may have any of those.
        (_, true) => Dropped(Assumption),
        (_, false) => Ignored,
    }
}
