//! Values of types that the target lacks, and the operations that only move them.
//!
//! | Type | Parts |
//! |---|---|
//! | An odd integer of at most 64 bits | One `i32` or `i64`, whose other bits are junk |
//! | A wider integer | `i64` words, lowest first; the top one may hold junk |
//! | `fp128` | Two `i64` words |
//! | A vector | Its lanes; or shorter vectors, which the target makes and reads lanes from |
//! | A struct or an array | Its members |
//!
//! A part may have parts in turn. `ExtractValue` reads a part of a value that is not an [`Op::Parts`].

use planish_ir::{Compound, Error, Kind, Node, Op, Result, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::words::word_layout;
use super::{Inst, Legality, MAX_INT_BITS, Step, Values, bits};
use crate::Builder;

type TypeList = SmallVec<[Type; 8]>;

/// The most scalars and vectors that one struct or array may hold.
const MAX_PARTS: u64 = 1 << 18;

impl Builder<'_> {
    /// The types of the parts of any type but a pointer.
    pub fn part_types(&self, ty: Type) -> TypeList {
        match self.module.types.compound(ty) {
            Some(Compound::Struct { fields, .. }) => SmallVec::from_slice(fields),
            Some(&Compound::Array { element, length }) => smallvec![element; length as usize],
            _ if ty.is_vector() => smallvec![ty.element(); ty.lanes() as usize],
            _ => smallvec![word_layout(ty).0; word_layout(ty).1 as usize],
        }
    }

    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.emit(Node::new(Op::Parts, ty), parts)
    }

    /// Whether it is a vector whose parts are vectors.
    #[inline]
    pub fn is_in_pieces(&self, x: Value) -> bool {
        self.func[x].op == Op::Parts && self.ty(x).is_vector() && self.ty(self.func.args(x)[0]).is_vector()
    }

    /// Part `index`, which has the type `ty`.
    pub fn part(&mut self, x: Value, ty: Type, index: u32) -> Value {
        match self.func[x].op {
            Op::Parts if self.is_in_pieces(x) => self.extract_element(x, index),
            Op::Parts | Op::Aggregate | Op::WideConst => self.func.args(x)[index as usize],
            op @ (Op::Undef | Op::Poison) => self.func.intern(Node::new(op, ty), &[]),
            Op::Zero if ty.is_compound() => self.func.intern(Node::new(Op::Zero, ty), &[]),
            Op::Zero | Op::Const => self.constant(ty, self.func[x].bits().filter(|_| index == 0).unwrap_or(0)),
            _ => self.emit(Node::new(Op::ExtractValue, ty).with_data(index), &[x]),
        }
    }

    pub fn parts(&mut self, x: Value) -> Values {
        self.parts_as(x, &self.part_types(self.ty(x)))
    }

    fn parts_as(&mut self, x: Value, types: &[Type]) -> Values {
        types.iter().zip(0..).map(|(&ty, index)| self.part(x, ty, index)).collect()
    }

    /// Refuses a type whose expansion would be out of all proportion.
    pub fn check_size(&self, ty: Type, inst: &Node) -> Result<()> {
        let what = match ty.kind() {
            Kind::Compound if !self.count_down(ty, &mut { MAX_PARTS }) => {
                format!("a struct or array value of more than {MAX_PARTS} members")
            }
            Kind::Int if ty.element_bits() > MAX_INT_BITS && !self.grows_linearly(inst) => {
                format!("'{}' of an integer of more than {MAX_INT_BITS} bits", inst.op.mnemonic())
            }
            _ => return Ok(()),
        };
        Err(Error::unsupported(inst.position, what))
    }

    fn grows_linearly(&self, inst: &Node) -> bool {
        use Op::*;
        match inst.op {
            Add | Sub | And | Or | Xor | Shl | LShr | AShr | ICmp(_) | Trunc | ZExt | SExt => true,
            Load | Store | Select | Phi | Freeze => true,
            Bitcast => {
                [inst.ty, self.ty(inst.arg(0))].into_iter().all(|ty| !ty.is_vector() || bits::lanes_fit_words(ty))
            }
            _ => false,
        }
    }

    fn count_down(&self, ty: Type, budget: &mut u64) -> bool {
        self.module.members(ty).all(|(member, _)| {
            *budget = budget.saturating_sub(1);
            *budget > 0 && self.count_down(member, budget)
        })
    }
}

/// Whether the expansion of a wide operation is about as long as its operands.
fn types_of_parts(b: &Builder, legality: &dyn Legality, ty: Type) -> TypeList {
    if ty.is_pointer() && !ty.is_vector() { legality.pointer_parts(ty).into() } else { b.part_types(ty) }
}

/// `is_held` says that the target holds every type involved.
pub(super) fn expand(b: &mut Builder, legality: &dyn Legality, inst: &Inst, is_held: bool) -> Result<Option<Step>> {
    let (ty, args) = (inst.ty, &inst.args[..]);
    match inst.op {
        Op::Parts => return Ok(Some(Step::Keep)),
        Op::ExtractValue if b.func[args[0]].op != Op::Parts && !b.func[args[0]].op.is_constant() => {
            return Ok(Some(Step::Keep));
        }
        Op::ExtractValue => return Ok(Some(Step::Replace(b.part(args[0], ty, inst.data)))),
        Op::Store => b.check_size(b.ty(args[1]), inst)?,
        _ => b.check_size(ty, inst).and(b.check_size(inst.source, inst))?,
    }
    let value = match inst.op {
        Op::Bitcast if ty == inst.source => Some(args[0]),
        Op::Bitcast => bits::reinterpret(b, legality, args[0], ty),
        Op::Load if !inst.access().is_atomic() => bits::load(b, ty, args[0], inst.access()),
        Op::Store if !inst.access().is_atomic() => bits::store(b, args[0], args[1], inst.access()),
        Op::Select if inst.source.is_vector() => None,
        Op::Phi | Op::Select | Op::Freeze | Op::InsertValue if !is_held => Some(move_parts(b, legality, inst)),
        _ => None,
    };
    Ok(value.map(Step::Replace))
}

fn move_parts(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Value {
    let (types, args) = (types_of_parts(b, legality, inst.ty), &inst.args[..]);
    // The walk leaves a whole chain of inserts to its last link.
    let (mut inserted, mut base) = (SmallVec::<[Option<Value>; 8]>::from_elem(None, types.len()), inst.value);
    while let link @ Node { op: Op::InsertValue, .. } = &b.func[base] {
        inserted[link.data as usize].get_or_insert(link.arg(1));
        base = link.arg(0);
    }
    let part = |(&ty, index): (&Type, u32)| match inst.op {
        Op::Phi => b.derive_phi(inst.value, ty, index, |b, x, ty, index| b.part(x, ty, index)),
        Op::Select => {
            let (yes, no) = (b.part(args[1], ty, index), b.part(args[2], ty, index));
            b.select(args[0], yes, no)
        }
        Op::Freeze => {
            let part = b.part(args[0], ty, index);
            inst.redo(b, ty, &[part])
        }
        _ => inserted[index as usize].unwrap_or_else(|| b.part(base, ty, index)),
    };
    let parts: Values = types.iter().zip(0..).map(part).collect();
    b.join(inst.ty, &parts)
}
