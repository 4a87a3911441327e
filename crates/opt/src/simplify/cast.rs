//! Rules for casts that keep bits.

use planish_ir::{Node, Op, Type, Value};
use smallvec::SmallVec;

use crate::Builder;
use crate::analysis::known::low_mask;
use crate::fold::fold_resize;

impl Builder<'_> {
    /// A cast that needs no instruction, or one that the target keeps.
    fn try_resize(&mut self, extend: Op, x: Value, to: Type) -> Option<Value> {
        let op = if to.element_bits() < self.ty(x).element_bits() { Op::Trunc } else { extend };
        (self.ty(x) == to || self.keeps(op, to)).then(|| self.cast(op, x, to))
    }

    pub(super) fn simplify_resize(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let (x, inner) = (node.arg(0), self.func[node.arg(0)]);
        let joined = match (node.op, inner.op) {
            (Op::Trunc, Op::Undef | Op::Poison) => Some(self.open_like(x, node.ty)),
            (_, Op::Undef | Op::Poison) => self.zero(node.ty),
            (Op::Trunc, Op::Trunc | Op::ZExt | Op::SExt) | (_, Op::ZExt) | (Op::SExt, Op::SExt) => {
                self.try_resize(inner.op, inner.arg(0), node.ty)
            }
            _ => None,
        };
        if joined.is_some() {
            return joined;
        }
        let (from, to) = (self.width(inner.ty)?, self.width(node.ty)?);
        match node.op {
            op if let Some(bits) = inner.bits() => Some(self.constant(node.ty, fold_resize(op, bits, from, to))),
            _ if let Some(value) = self.apply_table(inst) => Some(value),
            // A choice that is wider than a register would be narrowed again.
            _ if to <= self.register_bits
                && let Some(choice) = self.fold_into_choice(&node, None) =>
            {
                Some(choice)
            }
            Op::Trunc => self.simplify_trunc(x, node.ty, from, to),
            _ if inner.op == Op::Trunc
                && let Some(value) = self.extend_truncation(node.op, inner.arg(0), from, node.ty) =>
            {
                Some(value)
            }
            Op::SExt if self.known_bits(x).is_non_negative(from) => self.try_resize(Op::ZExt, x, node.ty),
            _ => None,
        }
    }

    fn simplify_trunc(&mut self, x: Value, ty: Type, from: u32, to: u32) -> Option<Value> {
        let simpler = self.demand(x, low_mask(to)).or_else(|| {
            let is_narrowing = from > self.register_bits && to <= self.register_bits;
            if is_narrowing { self.truncate_operation(x) } else { None }
        })?;
        Some(self.trunc(simpler, ty))
    }

    /// `source`, truncated to `narrow` bits and extended to `ty`.
    fn extend_truncation(&mut self, extend: Op, source: Value, narrow: u32, ty: Type) -> Option<Value> {
        let width = self.width(self.ty(source))?;
        let is_lossless = match extend {
            Op::ZExt => self.known_bits(source).active_bits() <= narrow,
            _ => self.sign_bits(source) > width - narrow,
        };
        // Widening the low register costs less than the high one, which may then die.
        if is_lossless && (narrow != self.register_bits || self.ty(source) == ty && !self.has_one_use(source)) {
            return self.try_resize(extend, source, ty);
        }
        let masks =
            extend == Op::ZExt && self.ty(source) == ty && width <= self.register_bits && self.keeps(Op::And, ty);
        masks.then(|| self.and(source, low_mask(narrow)))
    }

    pub(super) fn simplify_pointer_cast(&mut self, inst: Value) -> Option<Value> {
        let (node, inner) = (self.func[inst], self.func[self.func[inst].arg(0)]);
        self.width(node.ty)?;
        if let Some(bits) = inner.bits() {
            return Some(self.constant(node.ty, bits & low_mask(self.width(node.ty)?)));
        }
        if node.op == Op::IntToPtr {
            return self.restore_pointer(&node);
        }
        let source = self.as_unary(node.arg(0), Op::IntToPtr)?;
        (self.ty(source) == node.ty && self.width(inner.ty) >= self.width(node.ty)).then_some(source)
    }

    pub(super) fn simplify_bitcast(&mut self, inst: Value) -> Option<Value> {
        let (x, ty) = (self.func[inst].arg(0), self.ty(inst));
        let inner = self.func[x];
        match inner.op {
            _ if inner.ty == ty => Some(x),
            Op::Undef | Op::Poison => Some(self.open_like(x, ty)),
            Op::Bitcast => Some(self.bitcast(inner.arg(0), ty)),
            Op::BuildVector if inner.ty.lanes() == 1 && !ty.is_vector() => Some(self.bitcast(inner.arg(0), ty)),
            // The low bits of a number, padded with nothing in particular.
            Op::BuildVector if self.func.args(x)[1..].iter().all(|&lane| self.is_undefined(lane)) => {
                self.as_unary(self.func.args(x)[0], Op::Trunc).filter(|&whole| self.ty(whole) == ty)
            }
            Op::Const | Op::Aggregate | Op::WideConst => self.bitcast_constant(x, ty),
            _ => None,
        }
    }

    /// Undefined lanes of the source read as zeros.
    fn bitcast_constant(&mut self, x: Value, ty: Type) -> Option<Value> {
        let node = self.func[x];
        let (parts, part_width) = match node.op {
            Op::Const => (std::slice::from_ref(&x), self.module.layout.bits(node.ty)),
            Op::WideConst => (self.func.args(x), 64),
            _ => (self.func.args(x), self.module.layout.bits(node.ty.element())),
        };
        let width = self.module.layout.bits(ty.element());
        if width > 64 || part_width > 64 {
            return None;
        }
        let mut lanes = SmallVec::<[u64; 16]>::new();
        let (mut pending, mut count) = (0u128, 0);
        for &part in parts {
            pending |= u128::from(if self.is_undefined(part) { 0 } else { self.bits(part)? }) << count;
            count += part_width;
            while count >= width {
                lanes.push(pending as u64 & low_mask(width));
                (pending, count) = (pending >> width, count - width);
            }
        }
        let lanes = &lanes[..ty.lanes() as usize];
        let lanes: SmallVec<[Value; 16]> = lanes.iter().map(|&bits| self.func.constant(ty.element(), bits)).collect();
        Some(if ty.is_vector() { self.func.intern(Node::new(Op::Aggregate, ty), &lanes) } else { lanes[0] })
    }
}
