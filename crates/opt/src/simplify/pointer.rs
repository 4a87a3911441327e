//! Rules that compare, subtract and measure pointers, or pass them through integers.

use planish_ir::{Flags, IntPredicate, Linkage, Node, Op, Symbol, SymbolKind, Type, Value};

use crate::kind::split_address;
use crate::{Builder, low_mask};

/// How many offsets and casts are looked through for the object that a pointer names.
const SEARCH_DEPTH: usize = 4;

impl Builder<'_> {
    /// `x - y` in bytes, if both are offsets from one base.
    fn distance(&mut self, x: Value, y: Value) -> Option<Value> {
        let ty = self.module.layout.index_type(self.ty(x));
        if self.is_lowering() || self.width(ty)? != self.width(self.ty(x))? {
            return None;
        }
        let ((x, x_constant), (y, y_constant)) = (split_address(self.func, x), split_address(self.func, y));
        let step = |pointer: Value| {
            Some(&self.func[pointer]).filter(|node| node.op == Op::PtrAdd).map(|node| (node.arg(0), node.arg(1)))
        };
        let (plus, minus) = match (step(x), step(y)) {
            _ if x == y => (None, None),
            (Some((base, offset)), _) if base == y => (Some(offset), None),
            (_, Some((base, offset))) if base == x => (None, Some(offset)),
            (Some(x), Some(y)) if x.0 == y.0 => (Some(x.1), Some(y.1)),
            _ => return None,
        };
        let [plus, minus] = [plus, minus].map(|offset| offset.unwrap_or_else(|| self.constant(ty, 0)));
        let variable = self.sub(plus, minus);
        Some(self.add(variable, x_constant.wrapping_sub(y_constant) as u64))
    }

    pub(super) fn subtract_pointers(&mut self, difference: &Node) -> Option<Value> {
        let [x, y] = [0, 1].map(|index| self.as_unary(difference.arg(index), Op::PtrToInt));
        let (x, y) = (x?, y?);
        let is_whole = self.ty(x) == self.ty(y) && self.module.layout.index_type(self.ty(x)) == difference.ty;
        if is_whole { self.distance(x, y) } else { None }
    }

    pub(super) fn compare_pointers(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
        if !predicate.is_equality() {
            return None;
        }
        if self.bits(y) == Some(0) && self.ty(y).address_space() == 0 && self.names_object(x) {
            return Some(self.constant(Type::I1, (predicate == IntPredicate::Ne).into()));
        }
        let distance = self.distance(x, y)?;
        Some(self.icmp(predicate, distance, 0))
    }

    fn names_object(&self, pointer: Value) -> bool {
        let source = |node: &&Node| {
            let stays = node.op == Op::AddrSpaceCast || node.op == Op::PtrAdd && node.flags.contains(Flags::INBOUNDS);
            stays.then(|| &self.func[node.arg(0)])
        };
        let is_linked = |symbol| self.module.symbols[symbol].linkage != Linkage::ExternWeak;
        let mut chain = std::iter::successors(Some(&self.func[pointer]), source).take(SEARCH_DEPTH);
        !self.is_lowering() && chain.any(|node| node.op == Op::Alloca || node.symbol().is_some_and(is_linked))
    }

    /// The bytes from a pointer to the end of a stack object, or of a variable that no other can replace.
    pub(super) fn simplify_object_size(&mut self, inst: Value) -> Option<Value> {
        let (mut base, mut offset) = (self.func.args(inst)[0], 0i64);
        for _ in 0..SEARCH_DEPTH {
            let (inner, step) = split_address(self.func, base);
            (base, offset) = (self.as_unary(inner, Op::AddrSpaceCast).unwrap_or(inner), offset.checked_add(step)?);
        }
        let size = match self.func[base].symbol().map(|symbol| &self.module.symbols[symbol]) {
            Some(symbol @ Symbol { kind: SymbolKind::Variable(variable), linkage, .. })
                if symbol.is_defined() && (linkage.is_local() || *linkage == Linkage::External) =>
            {
                self.module.size_of(variable.ty)
            }
            _ => self.bits(self.as_unary(base, Op::Alloca)?)?,
        };
        let left = u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset));
        (left <= low_mask(self.width(self.ty(inst))?)).then(|| self.constant(self.ty(inst), left))
    }

    /// A pointer that passes through an integer and straight back, as one does that is stored and loaded as another type.
    pub(super) fn restore_pointer(&mut self, cast: &Node) -> Option<Value> {
        let source = self.as_unary(cast.arg(0), Op::PtrToInt).filter(|_| !self.is_lowering())?;
        let [from, between, to] = [self.ty(source), self.ty(cast.arg(0)), cast.ty].map(|ty| self.width(ty));
        // A space whose pointers are as wide as the generic ones has the same addresses.
        let is_same_place = self.ty(source) == cast.ty || self.target.generic_space() == Some(cast.ty.address_space());
        (from == to && between == to && is_same_place).then(|| self.cast(Op::AddrSpaceCast, source, cast.ty))
    }
}
