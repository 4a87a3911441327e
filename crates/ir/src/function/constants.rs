//! A function's constants. Each is made once, so equal constants are the same value.

use smallvec::SmallVec;

use super::Function;
use crate::{Digest, Node, Op, SymbolId, Type, Value};

impl Function {
    /// A scalar, or a vector of it in every lane. Bits beyond its width are dropped; a wider one repeats the top bit.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let width = if ty.is_pointer() { 64 } else { ty.element_bits() };
        let scalar = match width {
            ..=64 => self.narrow_constant(ty.element(), bits & u64::MAX >> (64 - width)),
            _ => self.wide_constant(ty.element(), bits),
        };
        if ty.is_vector() { self.splat(ty, scalar) } else { scalar }
    }

    /// As `intern`, with less to compare.
    fn narrow_constant(&mut self, ty: Type, bits: u64) -> Value {
        let same = |other: Value| self.nodes[other].bits() == Some(bits) && self.nodes[other].ty == ty;
        let digest = digest(&Node::constant(ty, bits), &[]);
        self.constants.find(digest, same).unwrap_or_else(|| self.add_constant(digest, Node::constant(ty, bits), &[]))
    }

    #[inline(never)]
    fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        let lanes = SmallVec::<[Value; 16]>::from_elem(scalar, ty.lanes() as usize);
        self.intern(Node::new(Op::Aggregate, ty), &lanes)
    }

    #[cold]
    fn wide_constant(&mut self, ty: Type, low: u64) -> Value {
        let word = |start: u32| {
            let bits = if start == 0 { low } else { (low as i64 >> 63) as u64 };
            self.constant(Type::I64, bits & u64::MAX >> (start + 64).saturating_sub(ty.element_bits()))
        };
        let words: SmallVec<[Value; 4]> = (0..ty.element_bits()).step_by(64).map(word).collect();
        self.intern(Node::new(Op::WideConst, ty), &words)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(Node::new(Op::Poison, ty), &[])
    }

    pub fn global(&mut self, ty: Type, symbol: SymbolId) -> Value {
        self.intern(Node::new(Op::Global, ty).with_data(symbol.as_u32()), &[])
    }

    /// Moves the function to another table of symbols.
    pub fn rename_symbols<E>(&mut self, mut rename: impl FnMut(SymbolId) -> Result<SymbolId, E>) -> Result<(), E> {
        for node in self.nodes.values_mut() {
            if let Some(symbol) = node.symbol() {
                node.data = rename(symbol)?.as_u32();
            }
        }
        self.index_constants();
        Ok(())
    }

    /// Makes the table anew, once what the constants are made of has other numbers.
    pub(super) fn index_constants(&mut self) {
        self.constants.clear();
        for value in self.nodes.keys() {
            if self[value].op.is_constant() {
                self.constants.add(digest(&self[value], self.args(value)), value);
            }
        }
    }

    /// The one value that stands for this constant.
    pub fn intern(&mut self, node: Node, args: &[Value]) -> Value {
        debug_assert!(node.op.is_constant());
        let digest = digest(&node, args);
        let same = |other: Value| {
            let known = &self.nodes[other];
            (known.op, known.ty, known.data, known.bits()) == (node.op, node.ty, node.data, node.bits())
                && self.args(other) == args
        };
        self.constants.find(digest, same).unwrap_or_else(|| self.add_constant(digest, node, args))
    }

    #[inline(never)]
    fn add_constant(&mut self, digest: Digest, node: Node, args: &[Value]) -> Value {
        let value = self.add(node, args);
        self.constants.add(digest, value);
        value
    }
}

#[inline]
fn digest(constant: &Node, args: &[Value]) -> Digest {
    let own = (constant.ty, constant.bits().unwrap_or(constant.data.into()));
    if args.is_empty() { Digest::of(own) } else { Digest::of((own, args)) }
}
