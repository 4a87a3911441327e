//! Constants, conversions, and the operations on vectors and aggregates that need lowering.

use planish_ir::{Flags, Function, Node, Op, Result, SymbolId, Type, Value};
use smallvec::SmallVec;

use super::Builder;

/// The lanes of a shuffle.
pub type Mask = SmallVec<[u32; 64]>;

pub fn mask_lane(bits: u64) -> u32 {
    (bits as u32).min(Function::POISON_LANE - 1)
}

impl Builder<'_> {
    /// An integer or a float from its bits, lowest word first. `fill` stands for the words that follow.
    pub fn scalar(&mut self, ty: Type, words: &[u64], fill: u64) -> Value {
        let word = |index: u32| words.get(index as usize).copied().unwrap_or(fill);
        let bits = ty.element_bits();
        if bits <= 64 {
            return self.func.constant(ty, word(0));
        }
        let masked =
            (0..bits.div_ceil(64)).map(|index| word(index) & u64::MAX >> (64 * index + 64).saturating_sub(bits));
        let parts: SmallVec<[Value; 4]> = masked.map(|word| self.func.constant(Type::I64, word)).collect();
        self.func.intern(Node::new(Op::WideConst, ty), &parts)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        let lane = match ty.element() {
            element if element.is_pointer() => self.func.constant(element, 0),
            element if element.is_int() || element.is_float() => self.scalar(element, &[], 0),
            _ => return self.func.intern(Node::new(Op::Zero, ty), &[]),
        };
        self.splat(ty, lane)
    }

    /// A block, by its index among those whose address is taken. Initial data names the function too.
    pub fn block_address(&mut self, index: u32, function: Option<SymbolId>) -> Value {
        let function = function.map(|function| self.func.global(Type::pointer(0), function));
        self.func.intern(Node::new(Op::BlockAddress, Type::pointer(0)).with_data(index), function.as_slice())
    }

    /// `value` in every lane, if `shape` is a vector and `value` is not.
    pub fn splat(&mut self, shape: Type, value: Value) -> Value {
        if !shape.is_vector() || self.type_of(value).is_vector() {
            return value;
        }
        let mut lanes = std::mem::take(&mut self.buffers.lanes);
        lanes.clear();
        lanes.resize(shape.lanes() as usize, value);
        let vector = self.aggregate(shape.with_element(self.type_of(value)), &lanes);
        self.buffers.lanes = lanes;
        vector
    }

    /// A vector, struct or array: a constant if its members are, and otherwise the instructions that build it.
    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self.func[member].op.is_constant() && !self.is_placeholder(member)) {
            return self.func.intern(Node::new(Op::Aggregate, ty), members);
        }
        if ty.is_vector() {
            return self.emit(Node::new(Op::BuildVector, ty), members);
        }
        members.iter().zip(0..).fold(self.func.poison(ty), |whole, (&member, index)| {
            self.emit(Node::new(Op::InsertValue, ty).with_data(index), &[whole, member])
        })
    }

    pub fn convert(&mut self, op: Op, flags: Flags, value: Value, to: Type) -> Result<Value> {
        let (module, from) = (self.module, self.type_of(value));
        if !module.converts(op, from, to) {
            let (from, to) = (module.type_name(from), module.type_name(to));
            return self.error(format!("'{}' cannot convert {from} to {to}", op.mnemonic()));
        }
        Ok(match (op, self.func[value].bits()) {
            // Typed pointers leave many of these.
            (Op::Bitcast, _) if from == to && !self.is_placeholder(value) => value,
            (Op::IntToPtr, Some(bits)) if module.layout.bits(to) <= 64 => {
                self.func.constant(to, bits & u64::MAX >> (64 - module.layout.bits(to)))
            }
            _ => self.emit(Node::new(op, to).with_flags(flags), &[value]),
        })
    }

    /// An operation whose type follows from its operands.
    #[inline]
    pub fn operation(&mut self, op: Op, flags: Flags, args: &[Value]) -> Result<Value> {
        let ty = match (op, args) {
            (Op::Shuffle, &[first, second, mask]) => return self.shuffle_by(first, second, mask),
            (Op::ICmp(_) | Op::FCmp(_), &[left, _]) => self.type_of(left).with_element(Type::I1),
            (Op::ExtractElement, &[vector, _]) => self.type_of(vector).element(),
            (Op::Select, &[_, chosen, _]) => self.type_of(chosen),
            (Op::FNeg | Op::Freeze, &[first]) | (Op::InsertElement, &[first, _, _]) => self.type_of(first),
            (_, &[left, right]) if self.type_of(left) == self.type_of(right) => self.type_of(left),
            _ => return self.error(format!("'{}' cannot have these operands", op.mnemonic())),
        };
        Ok(self.emit(Node::new(op, ty).with_flags(flags), args))
    }

    fn shuffle_by(&mut self, first: Value, second: Value, mask: Value) -> Result<Value> {
        let mask_type = self.type_of(mask);
        let lane = |&lane: &Value| match &self.func[lane] {
            node if node.op.is_undefined() && !self.is_placeholder(lane) => Some(Function::POISON_LANE),
            node => node.bits().map(mask_lane),
        };
        let lanes: Option<Mask> = match self.func[mask].op {
            _ if mask_type.element() != Type::I32 || !mask_type.is_vector() => None,
            Op::Aggregate => self.func.args(mask).iter().map(lane).collect(),
            _ => (0..mask_type.lanes()).map(|_| lane(&mask)).collect(),
        };
        self.shuffle(first, second, &lanes.unwrap_or_default())
    }

    /// A syntax that can read the usual masks calls this itself, and makes no constants for them.
    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[u32]) -> Result<Value> {
        let from = self.type_of(first);
        if !from.is_vector() || lanes.is_empty() {
            return self.error("'shufflevector' takes two vectors and a vector of i32 numbers");
        }
        let data = self.func.add_shuffle_mask(lanes);
        Ok(self.emit(Node::new(Op::Shuffle, from.vector(lanes.len() as u32)).with_data(data), &[first, second]))
    }

    fn extract_value(&mut self, whole: Value, index: u32) -> Result<Value> {
        let (module, ty) = (self.module, self.type_of(whole));
        match module.types.member(ty, index.into(), &module.layout) {
            Some((member, _)) => Ok(self.emit(Node::new(Op::ExtractValue, member).with_data(index), &[whole])),
            None => self.error(format!("the type {} has no member {index}", module.type_name(ty))),
        }
    }

    /// `extractvalue`, or with a `member` `insertvalue`, which takes the aggregate apart and puts it together again.
    pub fn member_access(&mut self, whole: Value, member: Option<Value>, path: &[u32]) -> Result<Value> {
        let Some(member) = member else {
            return path.iter().try_fold(whole, |whole, &index| self.extract_value(whole, index));
        };
        let mut levels = SmallVec::<[Value; 4]>::from_elem(whole, 1);
        for (depth, &index) in path[..path.len() - 1].iter().enumerate() {
            levels.push(self.extract_value(levels[depth], index)?);
        }
        Ok(levels.iter().zip(path).rev().fold(member, |member, (&level, &index)| {
            self.emit(Node::new(Op::InsertValue, self.type_of(level)).with_data(index), &[level, member])
        }))
    }
}
