//! Addresses and stack objects, as arithmetic on bytes.

use planish_ir::{Access, ArrayKind, Compound, Flags, FunctionFlags, Node, Op, Prototype, Result, Type, Value};
use smallvec::SmallVec;

use super::Builder;

/// What the indices of a `getelementptr` come to.
#[derive(Default)]
struct Offsets {
    /// Each index that is not a constant, with its stride.
    scaled: SmallVec<[(Value, u64); 4]>,
    /// The sum of the rest, modulo 2^64.
    constant: i64,
    overflowed: bool,
    /// Some of `constant` came before a scaled index.
    reordered: bool,
}

impl Builder<'_> {
    /// A `getelementptr`, as one `PtrAdd` for each variable index and a last one for all the constants.
    ///
    /// Last, the constant can fold into an addressing mode. But `inbounds` and `nusw` speak of each sum in the source's
    /// order, so they survive a change of order only beside `nuw`, which makes every part positive.
    pub fn element_address(
        &mut self,
        mut flags: Flags,
        pointee: Type,
        base: Value,
        indices: &[Value],
    ) -> Result<Value> {
        let mut ty = self.type_of(base);
        if !ty.is_pointer() {
            return self.error("'getelementptr' needs a pointer");
        }
        if flags.contains(Flags::INBOUNDS) {
            flags |= Flags::NSW;
        }
        // What an optimiser makes of most: one offset in bytes.
        if let (Type::I8, &[offset]) = (pointee, indices)
            && !ty.is_vector()
            && self.type_of(offset) == self.module.layout.index_type(ty)
            && self.func[offset].bits() != Some(0)
        {
            return Ok(self.emit(Node::new(Op::PtrAdd, ty).with_flags(flags), &[base, offset]));
        }
        for &index in indices {
            let index = self.type_of(index);
            if !index.is_int() || (index.is_vector() && ty.is_vector() && index.lanes() != ty.lanes()) {
                return self.error("the indices of 'getelementptr' are integers, or vectors of one length");
            }
            ty = if index.is_vector() { ty.vector(index.lanes()) } else { ty };
        }
        let offset_type = self.module.layout.index_type(ty);
        let unused_bits = 64 - offset_type.element_bits();
        let fits = |number: i64| number << unused_bits >> unused_bits == number;
        let offsets = self.offsets(pointee, indices)?;
        if offsets.overflowed || !fits(offsets.constant) || !offsets.scaled.iter().all(|&(_, size)| fits(size as i64)) {
            flags = Flags::empty();
        } else if offsets.reordered && !flags.contains(Flags::NUW) {
            flags -= Flags::INBOUNDS | Flags::NSW;
        }
        let add = Node::new(Op::PtrAdd, ty).with_flags(flags);
        let mut address = self.splat(ty, base);
        for &(index, stride) in &offsets.scaled {
            let offset = self.scale(index, stride, offset_type, flags & (Flags::NSW | Flags::NUW));
            address = self.emit(add, &[address, offset]);
        }
        if offsets.constant != 0 || self.is_placeholder(address) {
            let offset = self.func.constant(offset_type, offsets.constant as u64);
            address = self.emit(add, &[address, offset]);
        }
        Ok(address)
    }

    fn offsets(&self, pointee: Type, indices: &[Value]) -> Result<Offsets> {
        let (module, mut ty, mut offsets) = (self.module, pointee, Offsets::default());
        for (depth, &index) in indices.iter().enumerate() {
            let number = self.uniform_number(index);
            let (inner, count, stride) = match module.types.compound(ty) {
                _ if depth == 0 => (ty, number, self.size_of(ty)?),
                Some(&Compound::Array { element, .. }) => (element, number, module.size_of(element)),
                None if ty.is_vector() => (ty.element(), number, module.layout.store_size(ty.element())),
                _ => match number.and_then(|field| module.types.member(ty, field as u64, &module.layout)) {
                    Some((field, offset)) => (field, Some(1), offset),
                    None => return self.error(format!("index {depth} names no member of {}", module.type_name(ty))),
                },
            };
            ty = inner;
            if let Some(count) = count {
                let (part, part_overflowed) = count.overflowing_mul(stride as i64);
                let (sum, sum_overflowed) = offsets.constant.overflowing_add(part);
                offsets.constant = sum;
                offsets.overflowed |= part_overflowed | sum_overflowed;
            } else if stride != 0 {
                offsets.scaled.push((index, stride));
                offsets.reordered |= offsets.constant != 0;
            }
        }
        Ok(offsets)
    }

    /// The value of an integer constant, or of a vector that has one in every lane.
    fn uniform_number(&self, value: Value) -> Option<i64> {
        let node = &self.func[value];
        if !matches!(node.op, Op::Aggregate) {
            return node.signed();
        }
        let lanes = self.func.args(value);
        self.func[lanes[0]].signed().filter(|_| lanes.iter().all(|&lane| lane == lanes[0]))
    }

    fn scale(&mut self, index: Value, stride: u64, ty: Type, flags: Flags) -> Value {
        let index = self.resize(index, ty.element(), Op::SExt);
        let (op, factor) = match stride {
            1 => return self.splat(ty, index),
            _ if stride.is_power_of_two() && stride.ilog2() < ty.element_bits() => (Op::Shl, stride.ilog2().into()),
            _ => (Op::Mul, stride),
        };
        let own = self.type_of(index);
        let factor = self.func.constant(own, factor);
        let product = self.emit(Node::new(op, own).with_flags(flags), &[index, factor]);
        self.splat(ty, product)
    }

    fn resize(&mut self, value: Value, element: Type, extension: Op) -> Value {
        let from = self.type_of(value);
        if from.element() == element {
            return value;
        }
        let op = if from.element_bits() < element.element_bits() { extension } else { Op::Trunc };
        self.emit(Node::new(op, from.with_element(element)), &[value])
    }

    /// It takes the address, the expected value and the new one, and gives the old value and whether it matched.
    pub fn compare_exchange(&mut self, args: [Value; 3]) -> Result<Value> {
        let ty = self.struct_type(&[self.type_of(args[1]), Type::I1], false, self.position)?;
        Ok(self.emit(Node::new(Op::CmpXchg, ty), &args))
    }

    /// The alignment of an access that states none.
    pub fn default_align(&self, inst: Value) -> u64 {
        let node = &self.func[inst];
        let ty = self.func.args(inst).get(1).map_or(node.ty, |&value| self.type_of(value));
        match node.op {
            Op::Load | Op::Store => self.module.align_of(ty),
            _ => self.module.layout.store_size(ty).next_power_of_two(),
        }
    }

    /// Takes note of what the function's attributes say about its stack objects.
    pub fn start_function(&mut self, prototype: &Prototype) {
        use FunctionFlags as F;
        const USUAL_BYTES: u64 = 8;
        let attributes = &self.module.attributes[prototype.attributes];
        let is_protected =
            attributes.flags.intersects(F::STACK_PROTECT | F::STACK_PROTECT_STRONG | F::STACK_PROTECT_ALWAYS);
        let asked = || attributes.get("stack-protector-buffer-size")?.parse().ok();
        self.large_array_bytes = is_protected.then(|| asked().unwrap_or(USUAL_BYTES));
    }

    fn array_kind(&self, ty: Type, count: Option<Value>, size: Value) -> ArrayKind {
        let Some(large) = self.large_array_bytes else { return ArrayKind::None };
        let mut arrays = self.module.types.largest_arrays(ty);
        if count.is_some_and(|count| self.func[count].bits() != Some(1)) {
            let size = Some(self.func[size].bits().unwrap_or(u64::MAX));
            (arrays.of_any, arrays.of_bytes) = (size, size);
        }
        match arrays.of_any {
            _ if arrays.of_bytes >= Some(large) => ArrayKind::Buffer,
            Some(size) if size >= large => ArrayKind::Large,
            Some(_) => ArrayKind::Small,
            None => ArrayKind::None,
        }
    }

    pub fn alloca(&mut self, ty: Type, count: Option<Value>, align: Option<u64>, space: u32) -> Result<Value> {
        let each = self.size_of(ty)?;
        if count.is_some_and(|count| !self.type_of(count).is_int() || self.type_of(count).is_vector()) {
            return self.error("the count of 'alloca' must be an integer");
        }
        let size = match count.map_or(Ok(1), |count| self.func[count].bits().ok_or(count)) {
            Ok(count) => self.func.constant(Type::I64, each.saturating_mul(count)),
            Err(count) => {
                let count = self.resize(count, Type::I64, Op::ZExt);
                self.scale(count, each, Type::I64, Flags::empty())
            }
        };
        let access = Access::default().with_align(align.unwrap_or_else(|| self.module.align_of(ty)));
        let access = access.with_array_kind(self.array_kind(ty, count, size));
        Ok(self.emit(Node::new(Op::Alloca, Type::pointer(space)).with_access(access), &[size]))
    }
}
