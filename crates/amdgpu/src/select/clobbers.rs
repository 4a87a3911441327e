//! Which loads nothing can have written before.
//!
//! The scalar cache does not see vector stores, so only such loads may be scalar. They may also be issued ahead of
//! barriers. A fence that is only for LDS, and the barrier that it stands before, pass on no write to global memory.

use cranelift_entity::EntityRef;
use planish_ir::{Access, Effects, Function, Intrinsic, Node, Op, Scope, Value};
use planish_machine::Memory;
use planish_opt::{Analyses, Object};

use super::assembly;
use super::buffer::BufferAccess;
use crate::address_space as space;
use crate::mir;
use crate::subtarget::Subtarget;

/// A pointer that may be based on anything.
const UNKNOWN: u16 = 0;
/// The parameters that are not `noalias`, which may overlap each other but none that is.
const SHARED: u16 = 1;
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Info {
    object: u16,
    /// The instruction's place in the function.
    time: u32,
}

#[derive(Default)]
pub struct Clobbers {
    values: Vec<Info>,
    /// For each object, the earliest place that a write to global memory through it may come before.
    first_writes: Vec<u32>,
    first_write: u32,
    /// The same for a barrier or an acquire, after which the later writes of other waves count too.
    first_barrier: u32,
    /// The latest place of a barrier or a release. Other waves cannot be waiting to see a write that comes after it.
    last_release: u32,
    /// Whether the source counts its loads, or says where they go.
    is_ordered_by_hand: bool,
}

/// Whether an intrinsic that must keep its place among accesses nonetheless writes no global memory.
fn leaves_global_memory(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    match intrinsic {
        AmdgcnSchedBarrier | AmdgcnSchedGroupBarrier | AmdgcnIglpOpt | AmdgcnWaveBarrier | Trap | Debugtrap => true,
        AmdgcnSWaitcnt | AmdgcnSWaitDscnt | AmdgcnSWaitLoadcnt | AmdgcnAsyncmark | AmdgcnWaitAsyncmark => true,
        AmdgcnGlobalLoadLds | AmdgcnGlobalLoadAsyncLds | AmdgcnLoadToLds | AmdgcnLoadAsyncToLds => true,
        Prefetch | AmdgcnSPrefetchData | Readcyclecounter | Readsteadycounter | Stacksave | Stackrestore => true,
        _ => BufferAccess::of(intrinsic).is_some_and(BufferAccess::is_into_lds),
    }
}

fn is_barrier(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::AmdgcnSBarrier | Intrinsic::AmdgcnSBarrierSignal | Intrinsic::AmdgcnSBarrierWait)
}

/// Whether it may tell other waves that the writes before it are done.
#[inline]
fn may_release(node: &Node) -> bool {
    match node.op {
        Op::Fence | Op::Call | Op::AtomicRmw(_) | Op::CmpXchg => true,
        Op::Store => !node.access().is_simple(),
        Op::Intrinsic(intrinsic) => is_barrier(intrinsic) || intrinsic == Intrinsic::AmdgcnSBarrierSignalIsfirst,
        _ => false,
    }
}

impl Clobbers {
    pub fn compute(&mut self, subtarget: &Subtarget, func: &Function, analyses: &Analyses) {
        let (loops, objects) = (analyses.loops(func), analyses.objects(subtarget.module, subtarget.symbol, func));
        self.values.clear();
        self.values.resize(func.value_count(), Info::default());
        self.first_writes.clear();
        self.first_writes.resize(usize::from(SHARED) + 1, NEVER);
        (self.first_write, self.first_barrier, self.last_release) = (NEVER, NEVER, 0);
        self.is_ordered_by_hand = false;
        for param in func.params() {
            self.values[param.index()].object = self.number(objects.of(subtarget.module, func, param));
        }
        if !subtarget.is_kernel() {
            self.write(UNKNOWN, 0);
        }
        let (mut time, mut loop_start) = (0, 0);
        for (block, data) in func.blocks.iter() {
            let depth = loops.depth(block);
            if depth == 1 && loops.headed_by(block).is_some() {
                loop_start = time;
            }
            let mut follows_local_fence = false;
            for &value in &data.insts {
                time += 1;
                let object = if func[value].ty.is_pointer() {
                    objects.of(subtarget.module, func, value)
                } else {
                    Object::Unknown
                };
                self.values[value.index()] = Info { object: self.number(object), time };
                let is_local_fence = func[value].op == Op::Fence && func[value].access().contains(Access::LOCAL_ONLY);
                let is_local_barrier =
                    follows_local_fence && func[value].op == Op::Intrinsic(Intrinsic::AmdgcnSBarrier);
                follows_local_fence = is_local_fence;
                if is_local_fence || is_local_barrier {
                    continue;
                }
                self.note_effects(func, value, if depth > 0 { loop_start } else { time });
                if may_release(&func[value]) {
                    self.last_release = time;
                }
            }
        }
    }

    /// The object as a machine instruction's memory operand names it.
    fn number(&mut self, object: Object) -> u16 {
        let number = match object {
            Object::Unknown | Object::Variable(_) => UNKNOWN,
            Object::Parameter => SHARED,
            Object::Exclusive(index) => u16::try_from(u32::from(SHARED) + 1 + index).unwrap_or(UNKNOWN),
        };
        self.first_writes.resize(self.first_writes.len().max(usize::from(number) + 1), NEVER);
        number
    }

    /// Accesses to different objects never overlap, unless one of them is 0.
    #[inline]
    pub fn object(&self, pointer: Value) -> u16 {
        self.values[pointer.index()].object
    }

    fn note_effects(&mut self, func: &Function, value: Value, time: u32) {
        let node = &func[value];
        if !node.effects().contains(Effects::WRITES) {
            return;
        }
        let is_global = |&&arg: &&Value| {
            func[arg].ty.is_pointer() && !matches!(func[arg].ty.address_space(), space::LOCAL | space::PRIVATE)
        };
        let target = func.args(value).iter().find(is_global).map(|&pointer| self.object(pointer));
        match node.op {
            Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg | Op::Fence => {
                let access = node.access();
                if node.op != Op::Fence && is_global(&&node.arg(0)) {
                    self.write(self.object(node.arg(0)), time);
                }
                if access.ordering().acquires() || access.failure_ordering().acquires() {
                    self.first_barrier = self.first_barrier.min(time);
                    if access.scope() < Scope::Workgroup {
                        self.write(UNKNOWN, time);
                    }
                }
            }
            Op::Intrinsic(intrinsic) if is_barrier(intrinsic) => self.first_barrier = self.first_barrier.min(time),
            Op::Intrinsic(intrinsic) if leaves_global_memory(intrinsic) => {
                self.is_ordered_by_hand |= !matches!(intrinsic, Intrinsic::AmdgcnWaveBarrier | Intrinsic::Trap);
            }
            Op::Call if assembly::statement_of(func, value).is_some_and(assembly::is_pure) => {}
            Op::Intrinsic(_) => self.write(target.unwrap_or(UNKNOWN), time),
            _ => self.write(UNKNOWN, time),
        }
    }

    fn write(&mut self, object: u16, time: u32) {
        let first = &mut self.first_writes[usize::from(object)];
        *first = time.min(*first);
        self.first_write = self.first_write.min(time);
    }

    fn first_write_to(&self, pointer: Value) -> u32 {
        match self.object(pointer) {
            UNKNOWN => self.first_write,
            object => self.first_writes[usize::from(object)].min(self.first_writes[usize::from(UNKNOWN)]),
        }
    }

    pub fn is_ever_written(&self, pointer: Value) -> bool {
        self.first_write_to(pointer) != NEVER
    }

    fn is_unwritten(&self, load: Value, pointer: Value) -> bool {
        let (first_write, time) = (self.first_write_to(pointer), self.values[load.index()].time);
        time < first_write && (time < self.first_barrier || first_write > self.last_release)
    }

    /// What a plain load of global memory reads, for its memory operand.
    pub fn reads(&self, load: Value, pointer: Value) -> u8 {
        let may_rise = !self.is_ordered_by_hand && self.is_unwritten(load, pointer);
        mir::space::GLOBAL | if may_rise { Memory::UNWRITTEN } else { 0 }
    }

    /// Whether a load could be scalar if its address is uniform.
    pub fn allows_scalar_load(&self, func: &Function, load: Value) -> bool {
        let node = &func[load];
        let is_unwritten = match func[node.arg(0)].ty.address_space() {
            space::CONSTANT | space::CONSTANT_32 => true,
            space::GLOBAL => node.access().contains(Access::INVARIANT) || self.is_unwritten(load, node.arg(0)),
            _ => false,
        };
        is_unwritten && node.access().is_simple() && node.access().align() >= 4
    }
}
