//! Atomics, fences and cache policy, by the memory models of AMDGPUUsage.

use planish_amdgpu_isa::{Family, Feature, Modifiers, Opcode};
use planish_ir::{Access, AtomicOp, IntPredicate, Kind, Node, Op, Ordering, Result, Scope, Type, Value};
use planish_machine::{Operand, OperandFlags};

use super::Selector;
use super::address::Path;
use super::memory::Transfer;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, Pending, VGPR};

/// The middle and the end of an atomic's mnemonic. `None` is compare-and-swap.
fn mnemonic(op: Option<AtomicOp>, ty: Type, bits: u32, path: Path) -> Option<(&'static str, String)> {
    use AtomicOp::*;
    let in_lds = |lds, other| if path == Path::Lds { lds } else { other };
    let (name, class) = match op {
        None => (in_lds("cmpstore", "cmpswap"), 'b'),
        Some(Xchg) => (in_lds("storexchg", "swap"), 'b'),
        Some(Add) => ("add", 'u'),
        Some(Sub) => ("sub", 'u'),
        Some(And) => ("and", 'b'),
        Some(Or) => ("or", 'b'),
        Some(Xor) => ("xor", 'b'),
        Some(Max) => ("max", 'i'),
        Some(Min) => ("min", 'i'),
        Some(UMax) => ("max", 'u'),
        Some(UMin) => ("min", 'u'),
        Some(UIncWrap) => ("inc", 'u'),
        Some(UDecWrap) => ("dec", 'u'),
        Some(USubCond) => ("cond_sub", 'u'),
        Some(USubSat) => (in_lds("sub_clamp", "csub"), 'u'),
        Some(FAdd) if ty.is_vector() => {
            return Some(("pk_add", if ty.kind() == Kind::Half { "f16" } else { "bf16" }.into()));
        }
        Some(FAdd) => ("add", 'f'),
        Some(FMax) => ("max", 'f'),
        Some(FMin) => ("min", 'f'),
        Some(Nand | FSub | FMaximum | FMinimum) => return None,
    };
    Some((name, format!("{class}{bits}")))
}

impl Selector<'_> {
    pub fn atomic(&mut self, value: Value, node: &Node) -> Result<Units> {
        let transfer = self.transfer(node)?;
        self.before_access(node.op, &transfer);
        let mut old = match node.op {
            Op::AtomicRmw(op) => self.modify(value, &transfer, Some(op), &[node.arg(1)])?,
            _ => self.modify(value, &transfer, None, &[node.arg(2), node.arg(1)])?,
        };
        self.after_access(node.op, &transfer);
        if node.op == Op::CmpXchg {
            let expected = self.src(node.arg(1));
            old.extend(self.compare_words(IntPredicate::Eq, Src::from_units(&old), expected).units());
        }
        Ok(old)
    }

    /// One read-modify-write instruction. A compare-and-swap has the new value first. Returns the old value.
    pub fn modify(&mut self, value: Value, transfer: &Transfer, op: Option<AtomicOp>, args: &[Value]) -> Result<Units> {
        let ty = self.func[args[0]].ty;
        // These exist only in the form that returns.
        let must_return = op == Some(AtomicOp::USubSat) || op == Some(AtomicOp::Xchg) && transfer.path == Path::Lds;
        let returns = self.uses(value) > 0 || must_return;
        let name =
            mnemonic(op, ty, self.module.layout.bits(ty), transfer.path).map(|(name, suffix)| match transfer.path {
                Path::Lds => format!("ds_{name}{}_{suffix}", if returns { "_rtn" } else { "" }),
                Path::Buffer => format!("buffer_atomic_{name}_{suffix}"),
                Path::Flat => format!("flat_atomic_{name}_{suffix}"),
                Path::Global | Path::Scratch => format!("global_atomic_{name}_{suffix}"),
            });
        let opcode = name
            .and_then(|name| Opcode::from_name(&name))
            .filter(|&opcode| self.gpu.supports(opcode) && transfer.path != Path::Scratch);
        let opcode = opcode.ok_or_else(|| self.unsupported("this atomic operation"))?;

        let words = self.unit_count(ty);
        let units: Units = args.iter().flat_map(|&arg| self.units(arg)).collect();
        let mut data = self.tuple_in(VGPR, &units);
        let is_tied = returns && transfer.path == Path::Buffer;
        let mut old = self.fresh_units(VGPR, if is_tied { data.len() } else { words * usize::from(returns) });
        if is_tied {
            (data[0], old[0]) = (data[0].with(OperandFlags::TIED), old[0].with(OperandFlags::TIED));
        }
        let tuples: smallvec::SmallVec<[&[Operand]; 2]> =
            data.chunks(if transfer.path == Path::Lds { words } else { data.len() }).collect();
        self.access(transfer, opcode, 0, &old, &tuples);
        Ok((0..words).map(|word| old.get(word).map_or(Operand::undefined(VGPR), |unit| unit.plain())).collect())
    }
}

/// Ordering.
impl Selector<'_> {
    pub fn fence(&mut self, access: Access) -> Result<()> {
        let scope = self.effective_scope(access.scope(), Path::Flat);
        if access.contains(Access::LOCAL_ONLY) {
            self.drain(if scope <= Scope::Workgroup { Pending::LDS } else { Pending::empty() });
            return Ok(());
        }
        if access.ordering().releases() {
            self.write_back(scope);
        }
        self.drain(self.pending_in(scope));
        if access.ordering().acquires() {
            self.invalidate(scope);
        }
        Ok(())
    }

    pub fn before_access(&mut self, op: Op, transfer: &Transfer) {
        let (access, scope) = (transfer.access, self.effective_scope(transfer.access.scope(), transfer.path));
        let is_sequential = [access.ordering(), access.failure_ordering()].contains(&Ordering::SequentiallyConsistent);
        if access.ordering().releases() || is_sequential {
            if op != Op::Load {
                self.write_back(scope);
            }
            self.drain(self.pending_in(scope));
        } else if op == Op::Store
            && self.gpu.has(Feature::ScopeField)
            && transfer.modifiers.scope() == scope_field(Scope::System)
        {
            self.drain(Pending::all());
        }
    }

    pub fn after_access(&mut self, op: Op, transfer: &Transfer) {
        let (access, scope) = (transfer.access, self.effective_scope(transfer.access.scope(), transfer.path));
        if op != Op::Store && (access.ordering().acquires() || access.failure_ordering().acquires()) {
            self.drain(self.pending_in(scope));
            self.invalidate(scope);
        } else if access.contains(Access::VOLATILE) && !access.is_atomic() && transfer.path != Path::Lds {
            self.drain(if op == Op::Load { Pending::LOADS } else { Pending::STORES });
        }
    }

    /// No wider than those who can reach the memory, and no group where that is one wave.
    fn effective_scope(&self, scope: Scope, path: Path) -> Scope {
        match scope.max(if path == Path::Lds { Scope::Workgroup } else { Scope::System }) {
            Scope::Workgroup if self.subtarget.is_one_wave() => Scope::Wavefront,
            scope => scope,
        }
    }

    /// Whether those in the scope may use different first-level caches.
    fn spans_caches(&self, scope: Scope) -> bool {
        scope < Scope::Workgroup || scope == Scope::Workgroup && (!self.gpu.cumode() || self.gpu.tgsplit())
    }

    /// The accesses that others in the scope could see out of order.
    fn pending_in(&self, scope: Scope) -> Pending {
        match scope {
            Scope::Wavefront | Scope::SingleThread => Pending::empty(),
            _ if self.gpu.family() == Family::Gfx9 && !self.spans_caches(scope) => Pending::LDS | self.scalar_reads,
            _ => Pending::LOADS | Pending::STORES | Pending::LDS | self.scalar_reads,
        }
    }

    /// With nothing to wait for, it still keeps accesses on their side.
    pub fn drain(&mut self, pending: Pending) {
        self.emit(mir::Op::Drain(pending), &[], &[]).memory = mir::ORDERS_ALL_MEMORY;
    }

    fn write_back(&mut self, scope: Scope) {
        let opcode = match scope {
            Scope::System | Scope::Agent if self.gpu.has(Feature::ScopeBits) => Opcode::BUFFER_WBL2,
            Scope::System if self.gpu.has(Feature::ScopeField) => Opcode::GLOBAL_WB,
            Scope::System if self.gpu.supports(Opcode::BUFFER_WBL2) => Opcode::BUFFER_WBL2,
            _ => return,
        };
        self.cache_control(opcode, scope);
    }

    fn invalidate(&mut self, scope: Scope) {
        use Opcode::*;
        let opcodes: &[Opcode] = match (self.gpu.family(), scope) {
            _ if !self.spans_caches(scope) => &[],
            _ if self.gpu.has(Feature::ScopeBits) => &[BUFFER_INV],
            (Family::Gfx9, Scope::System) => &[BUFFER_INVL2, BUFFER_WBINVL1_VOL],
            (Family::Gfx9, _) => &[BUFFER_WBINVL1_VOL],
            (Family::Gfx12, _) => &[GLOBAL_INV],
            (_, Scope::Workgroup) => &[BUFFER_GL0_INV],
            _ => &[BUFFER_GL1_INV, BUFFER_GL0_INV],
        };
        opcodes.iter().for_each(|&opcode| self.cache_control(opcode, scope));
    }

    fn cache_control(&mut self, opcode: Opcode, scope: Scope) {
        let modifiers = self.scope_bits(scope).unwrap_or_default();
        let inst = self.emit_plain(opcode, &[], &[]);
        (inst.modifiers, inst.memory) = (modifiers, mir::ORDERS_ALL_MEMORY);
    }

    /// The bits that name a scope, on the chips that have them.
    fn scope_bits(&self, scope: Scope) -> Option<Modifiers> {
        if self.gpu.has(Feature::ScopeBits) {
            let sc0 = matches!(scope, Scope::System | Scope::Workgroup);
            Some(Modifiers::NONE.with_sc0(sc0).with_sc1(scope <= Scope::Agent))
        } else {
            let field = if self.spans_caches(scope) { scope_field(scope) } else { 0 };
            self.gpu.has(Feature::ScopeField).then(|| Modifiers::NONE.with_scope(field))
        }
    }

    pub fn cache_policy(&self, op: Op, path: Path, access: Access) -> Modifiers {
        let none = Modifiers::NONE;
        if path == Path::Lds || access.is_simple() && !access.contains(Access::NONTEMPORAL) {
            return none;
        }
        let (family, is_load) = (self.gpu.family(), op == Op::Load);
        if access.is_simple() {
            return match family {
                Family::Gfx12 => none.with_th(1),
                _ if self.gpu.has(Feature::ScopeBits) => none.with_nt(true),
                _ => none.with_slc(true).with_glc(family == Family::Gfx9 || !is_load).with_dlc(family == Family::Gfx11),
            };
        }
        let scope = if access.is_atomic() { self.effective_scope(access.scope(), path) } else { Scope::System };
        match self.scope_bits(scope) {
            // There `sc0` means that the old value is wanted.
            Some(_) if self.gpu.has(Feature::ScopeBits) && !matches!(op, Op::Load | Op::Store) => {
                none.with_sc1(scope == Scope::System)
            }
            Some(bits) => bits,
            None => none.with_glc(is_load && self.spans_caches(scope)).with_dlc(match family {
                Family::Gfx10 => is_load && scope < Scope::Workgroup,
                _ => family == Family::Gfx11 && !access.is_atomic(),
            }),
        }
    }
}

/// gfx12's number for a scope that is wider than a compute unit.
fn scope_field(scope: Scope) -> u8 {
    match scope {
        Scope::System => 3,
        Scope::Agent => 2,
        _ => 1,
    }
}
