//! `memcpy` and its kin as straight code or loops, and masked accesses as a branch for each lane.

use planish_ir::IntPredicate::*;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Access, Flags, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::{Inst, Legality, Step, Values};
use crate::Builder;

/// The bytes that one access moves.
const CHUNK: u64 = 16;
/// The bytes that are loaded before any is stored.
const BATCH: u64 = 128;
/// The most bytes that are moved without a loop.
const STRAIGHT: u64 = 1024;

pub(super) fn is_masked(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandload | MaskedCompressstore
    )
}

/// A copy or a fill.
struct Transfer {
    to: Value,
    /// An address, or the byte to fill with.
    from: Value,
    length: Value,
    access: Access,
}

impl Transfer {
    fn new(b: &Builder, inst: &Inst) -> Option<Transfer> {
        let (Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline), &[to, from, length, volatile]) =
            (inst.intrinsic(), &inst.args[..])
        else {
            return None;
        };
        let volatile = if b.is_zero(volatile) { Access::empty() } else { Access::VOLATILE };
        Some(Transfer { to, from, length, access: inst.access() | volatile })
    }

    fn is_fill(&self, b: &Builder) -> bool {
        !b.ty(self.from).is_pointer()
    }

    /// `offset` is a multiple of `multiple`.
    fn read(&self, b: &mut Builder, ty: Type, offset: Value, multiple: u64) -> Value {
        if !self.is_fill(b) {
            let address = advance(b, self.from, offset);
            return b.load(ty, address, self.access.at_offset(multiple));
        }
        let byte = b.zext(self.from, ty.element());
        let word = b.mul(byte, 0x0101_0101);
        if ty.is_vector() { b.build_vector(&Values::from_elem(word, ty.lanes() as usize)) } else { word }
    }

    fn write(&self, b: &mut Builder, value: Value, offset: Value, multiple: u64) {
        let address = advance(b, self.to, offset);
        b.store(address, value, self.access.at_offset(multiple));
    }

    fn straight(&self, b: &mut Builder, start: u64, end: u64) {
        for batch in (start..end).step_by(BATCH as usize) {
            let (mut at, end, mut pieces) = (batch, end.min(batch.saturating_add(BATCH)), SmallVec::<[_; 12]>::new());
            while at < end {
                let ty = piece_type((end - at).min(CHUNK));
                let offset = b.constant(Type::I64, at);
                pieces.push((self.read(b, ty, offset, at), offset, at));
                at += u64::from(b.bit_size(ty) / 8);
            }
            pieces.into_iter().for_each(|(value, offset, at)| self.write(b, value, offset, at));
        }
    }

    /// Moves the bytes from `start` to `end`, `step` at a time.
    fn sweep(&self, b: &mut Builder, [start, end]: [Value; 2], step: u64, backward: bool) {
        let (first, last) = if backward { (end, start) } else { (start, end) };
        let has_work = b.icmp(Ne, start, end);
        let work = |b: &mut Builder| {
            b.repeat([first], |b, [edge]| {
                let next = b.binary(if backward { Op::Sub } else { Op::Add }, edge, step);
                let offset = if backward { next } else { edge };
                let value = self.read(b, piece_type(step), offset, step);
                self.write(b, value, offset, step);
                ([next], b.icmp(Ne, next, last))
            });
            None
        };
        b.branch(has_work, work, |_| None);
    }

    fn in_loops(&self, b: &mut Builder, backward: bool) -> Option<Value> {
        let fixed = b.func[self.length].bits();
        let is_short = fixed.is_some_and(|length| length >> 32 == 0) || b.ty(self.length).element_bits() <= 32;
        let ty = if is_short { Type::I32 } else { Type::I64 };
        let length = b.resize(Op::ZExt, self.length, ty);
        let (zero, bulk) = (b.constant(ty, 0), b.and(length, !(CHUNK - 1)));
        for is_tail in [backward, !backward] {
            match fixed {
                _ if !is_tail => self.sweep(b, [zero, bulk], CHUNK, backward),
                Some(length) => self.straight(b, length & !(CHUNK - 1), length),
                None => self.sweep(b, [bulk, length], 1, backward),
            }
        }
        None
    }
}

/// The widest type of at most so many bytes.
fn piece_type(bytes: u64) -> Type {
    if bytes < 8 { Type::int(8 << bytes.ilog2()) } else { Type::I32.vector(bytes as u32 / 4) }
}

fn advance(b: &mut Builder, address: Value, offset: Value) -> Value {
    let offset = b.resize(Op::ZExt, offset, b.module.layout.index_type(b.ty(address)));
    let node = Node::new(Op::PtrAdd, b.ty(address));
    b.emit(node.with_flags(Flags::INBOUNDS | Flags::NUW), &[address, offset])
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Step> {
    if is_masked(inst.intrinsic()?) {
        let vector = if inst.ty == Type::VOID { inst.source } else { inst.ty };
        return b.bit_size(vector.element()).is_multiple_of(8).then_some(Step::Defer);
    }
    let transfer = Transfer::new(b, inst)?;
    let limit = if inst.intrinsic() == Some(Memmove) { BATCH } else { STRAIGHT };
    let Some(length) = b.func[transfer.length].bits().filter(|&length| length <= limit) else {
        return Some(Step::Defer);
    };
    transfer.straight(b, 0, length);
    Some(Step::Replace(inst.value))
}

pub(super) fn grow(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Option<Value> {
    let Some(transfer) = Transfer::new(b, inst) else { return masked(b, inst) };
    let (to, from) = (b.ty(transfer.to), b.ty(transfer.from));
    let shared = || if to == from { Some(to) } else { legality.common_pointer(to, from) };
    if let Some(pointer) = (inst.intrinsic() == Some(Memmove)).then(shared).flatten() {
        let [to, from] = [transfer.to, transfer.from].map(|address| b.cast(Op::AddrSpaceCast, address, pointer));
        let is_above = b.icmp(Ugt, to, from);
        b.branch(is_above, |b| transfer.in_loops(b, true), |b| transfer.in_loops(b, false));
    } else {
        transfer.in_loops(b, false);
    }
    Some(inst.value)
}

fn masked(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (intrinsic, is_store) = (inst.intrinsic()?, inst.ty == Type::VOID);
    let [vector, mut base, mask] = if is_store { [0, 1, 2] } else { [2, 0, 1] }.map(|index| inst.args[index]);
    let (element, count) = (b.ty(vector).element(), b.ty(vector).lanes());
    let size = u64::from(b.bit_size(element) / 8);
    let lane = |index| {
        let (is_on, value) = (b.extract_element(mask, index), b.extract_element(vector, index));
        let (address, access) = match intrinsic {
            MaskedGather | MaskedScatter => (b.extract_element(base, index), inst.access()),
            _ => (base, inst.access().at_offset(size)),
        };
        if !b.ty(base).is_vector() {
            let next = b.ptr_add(base, size);
            base = if matches!(intrinsic, MaskedLoad | MaskedStore) { next } else { b.select(is_on, next, base) };
        }
        let access = |b: &mut Builder| {
            let done = if is_store { b.store(address, value, access) } else { b.load(element, address, access) };
            (!is_store).then_some(done)
        };
        b.branch(is_on, access, |_| Some(value)).unwrap_or(value)
    };
    let lanes: Values = (0..count).map(lane).collect();
    Some(if is_store { inst.value } else { b.build_vector(&lanes) })
}
