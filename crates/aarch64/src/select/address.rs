//! Addressing modes, and pointer arithmetic that no access absorbs.

use planish_aarch64_isa::{ExtendKind, Index, Modifiers, Offset, Size};
use planish_ir::{Op, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::prepass::{Lowered, Marks};
use crate::mir::{GPR, Reference};

/// The last two uses of a load or a store.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Operand,
    pub offset: Operand,
    pub index: Option<Index>,
}

impl Address {
    pub fn at(base: Operand, offset: i64) -> Address {
        Address { base, offset: Operand::immediate(offset as u32), index: None }
    }

    pub fn modifiers(&self, size: Size) -> Modifiers {
        self.index.map_or(Modifiers::new(size), |index| size.with(index))
    }
}

impl Selector<'_> {
    pub(super) fn frame_address(&mut self, place: Reference) -> Address {
        Address::at(self.info.reference(place), 0)
    }

    /// A pointer as a base and a constant offset.
    #[inline]
    pub(super) fn split_offset(&self, pointer: Value) -> (Value, i64) {
        self.with_constant(pointer, Op::PtrAdd).map_or((pointer, 0), |(base, offset)| (base, offset as i64))
    }

    /// The best way to reach so many bytes at a pointer.
    pub(super) fn address(&mut self, pointer: Value, bytes: u32) -> Address {
        let (base, offset) = self.split_offset(pointer);
        if let Some(place) = self.place_in_object(base, offset) {
            return self.frame_address(place);
        }
        if let Some(name) = self.local_symbol(base, offset, bytes) {
            let base = self.reference(GPR, Reference::Page(name, offset));
            return Address { base, offset: self.info.reference(Reference::Low(name, offset)), index: None };
        }
        let node = &self.func[pointer];
        if node.op != Op::PtrAdd || self.is_better_whole(pointer) {
            return Address::at(self.reg(pointer), 0);
        }
        if base == pointer {
            let Some((index, how)) = self.index_of(pointer, bytes) else { return Address::at(self.reg(pointer), 0) };
            return Address { base: self.reg(node.arg(0)), offset: self.reg(index), index: Some(how) };
        }
        // The offset joins a constant address for nothing, and leaves room for an index.
        if let Some(sum) = self.folded(base, Op::PtrAdd)
            && let Some(array) = self.constant_address(sum.arg(0), offset)
            && let Some((index, how)) = self.index_of(base, bytes)
        {
            return Address { base: self.reference(GPR, array), offset: self.reg(index), index: Some(how) };
        }
        if Offset::new(offset, bytes).is_some() {
            return Address::at(self.reg(base), offset);
        }
        Address { base: self.reg(base), offset: self.constant(GPR, offset as u64), index: Some(Index::PLAIN) }
    }

    /// Whether a sum is computed anyway, and using its terms would keep them alive beside it.
    fn is_better_whole(&self, pointer: Value) -> bool {
        let (state, node) = (self.state(pointer), &self.func[pointer]);
        if self.is_only_address(pointer) {
            return self.func[node.arg(1)].op != Op::Const && !self.is_no_colder(pointer);
        }
        state.partner.is_some()
            || self.func[node.arg(1)].op != Op::Const
            || self.uses.count(node.arg(0)) == 1
            || state.marks.contains(Marks::FEEDS_PHI) && self.func[node.arg(0)].op == Op::Phi
    }

    /// The index of a sum, unless an `add` does more of the work than an access could.
    fn index_of(&self, pointer: Value, bytes: u32) -> Option<(Value, Index)> {
        let offset = self.func[pointer].arg(1);
        let (index, is_scaled) = match self.with_constant(offset, Op::Shl) {
            Some((index, amount)) if amount == bytes.ilog2().into() => (index, true),
            _ => (offset, false),
        };
        let (index, kind) = match self.extension(index) {
            Some((word, kind @ (ExtendKind::Uxtw | ExtendKind::Sxtw))) => (word, kind),
            _ if !is_scaled && self.uses.count(index) == 1 && !self.arithmetic_operand(index).is_plain() => {
                return None;
            }
            _ => (index, ExtendKind::Uxtx),
        };
        Some((index, Index::new(kind, is_scaled)))
    }

    fn constant_address(&self, base: Value, offset: i64) -> Option<Reference> {
        self.place_in_object(base, offset)
            .or_else(|| Some(Reference::Address(self.local_symbol(base, offset, 1)?, offset)))
    }

    /// The reference for an offset from a stack object of the frame.
    #[inline]
    pub(super) fn place_in_object(&self, base: Value, offset: i64) -> Option<Reference> {
        let Lowered::Object(object) = self.state(base).result else { return None };
        i32::try_from(offset).is_ok().then_some(Reference::Object(object, offset))
    }

    pub(super) fn select_ptr_add(&mut self, inst: Value) -> Operand {
        let (node, (base, offset)) = (&self.func[inst], self.split_offset(inst));
        if self.state(inst).partner.is_some() {
            return Operand::ABSENT;
        }
        match self.constant_address(base, offset) {
            Some(reference) => self.reference(GPR, reference),
            None => self.add(Type::I64, node.arg(0), node.arg(1)),
        }
    }
}
