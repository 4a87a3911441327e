//! Rules for one load, store or atomic operation.

use planish_ir::{Flags, Initializer, Linkage, Node, Op, SymbolKind, Type, Value};

use crate::Builder;
use crate::kind::split_address;

/// How many offsets and selects are looked through for the cast that made a generic pointer.
const SEARCH_DEPTH: u32 = 6;
/// What the offset field of a buffer access holds.
const LARGEST_STEP: u64 = 4096;

impl Builder<'_> {
    pub(super) fn simplify_access(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        if self.is_generic(self.ty(node.arg(0)))
            && let Some(ty) = self.source_type(node.arg(0), SEARCH_DEPTH)
        {
            self.func.args_mut(inst)[0] = self.without_cast(node.arg(0), ty);
        }
        match node.op {
            Op::Store if node.access().is_simple() => Some(node.arg(1)).filter(|&value| self.is_undefined(value)),
            Op::Load if node.access().is_simple() => self.read_constant(self.func[inst].arg(0), node.ty),
            _ => None,
        }
    }

    /// A masked access of a buffer sends its idle lanes out of bounds. They stay there if a constant is added to all the
    /// lanes, so that can wait for the offset field, and neighbouring accesses share one select.
    pub(super) fn simplify_buffer_offset(&mut self, inst: Value, resource_index: usize) -> Option<Value> {
        let [resource, offset] = [resource_index, resource_index + 1].map(|index| self.func.args(inst)[index]);
        let choice = Some(self.func[offset]).filter(|choice| choice.op == Op::Select)?;
        let (sum, outside) = (self.func[choice.arg(1)], u32::try_from(self.bits(choice.arg(2))?).ok()?);
        let is_sum = sum.op == Op::Add || sum.op == Op::Or && sum.flags.contains(Flags::DISJOINT);
        let step = self.bits(is_sum.then(|| sum.arg(1))?).filter(|&step| step < LARGEST_STEP)?;
        if u64::from(outside) + 2 * LARGEST_STEP > u32::MAX.into()
            || self.target.buffer_end(self.func, resource)? > outside
        {
            return None;
        }
        let shared = self.select(choice.arg(0), sum.arg(0), choice.arg(2));
        self.func.args_mut(inst)[resource_index + 1] = self.add(shared, step);
        None
    }

    /// A pointer that was made generic, and is cast back.
    pub(super) fn simplify_space_cast(&mut self, inst: Value) -> Option<Value> {
        let generic = Some(self.func[inst].arg(0)).filter(|&pointer| self.is_generic(self.ty(pointer)))?;
        self.as_unary(generic, Op::AddrSpaceCast).filter(|&source| self.ty(source) == self.ty(inst))
    }

    fn is_generic(&self, pointer: Type) -> bool {
        self.target.generic_space() == Some(pointer.address_space())
    }

    /// The type of the pointers that a generic one was made from.
    fn source_type(&self, pointer: Value, depth: u32) -> Option<Type> {
        let node = &self.func[pointer];
        let of = |index| self.source_type(node.arg(index), depth.checked_sub(1)?);
        match node.op {
            Op::AddrSpaceCast => Some(self.ty(node.arg(0))).filter(|&ty| self.width(ty).is_some()),
            Op::PtrAdd => of(0),
            Op::Select => of(1).filter(|&ty| of(2) == Some(ty)),
            _ => None,
        }
    }

    /// The same place as a pointer of its source type.
    fn without_cast(&mut self, pointer: Value, ty: Type) -> Value {
        let node = self.func[pointer];
        match node.op {
            Op::PtrAdd => {
                let base = self.without_cast(node.arg(0), ty);
                let offset = self.resize(Op::SExt, node.arg(1), self.module.layout.index_type(ty));
                // An offset that stays within an object also fits the narrower pointer.
                let flags = if node.flags.contains(Flags::INBOUNDS) { node.flags } else { Flags::empty() };
                self.emit(Node::new(Op::PtrAdd, ty).with_flags(flags), &[base, offset])
            }
            Op::Select => {
                let (yes, no) = (self.without_cast(node.arg(1), ty), self.without_cast(node.arg(2), ty));
                self.select(node.arg(0), yes, no)
            }
            _ => node.arg(0),
        }
    }

    /// A scalar in a constant variable whose bytes nothing can replace.
    fn read_constant(&mut self, address: Value, ty: Type) -> Option<Value> {
        let (base, offset) = split_address(self.func, address);
        let symbol = &self.module.symbols[self.func[base].symbol()?];
        let SymbolKind::Variable(variable) = &symbol.kind else { return None };
        let Initializer::Data { bytes, addresses } = &variable.initializer else { return None };
        let is_fixed = variable.is_constant
            && !variable.externally_initialized
            && !matches!(symbol.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Appending);
        let (start, size) = (usize::try_from(offset).ok()?, self.module.layout.store_size(ty) as usize);
        if !is_fixed || !addresses.is_empty() || ty.is_vector() || !(1..=8).contains(&size) {
            return None;
        }
        let byte = |index| u64::from(bytes.get(index).copied().unwrap_or(0));
        let bits = (start..start + size).rev().fold(0, |high, index| high << 8 | byte(index));
        Some(self.constant(ty, bits))
    }
}
