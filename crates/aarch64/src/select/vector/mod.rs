//! Vector instructions, on the types that [`crate::expand::vector`] keeps.
//!
//! A vector is in the low lanes of its register. An instruction computes 64 or 128 bits, whichever covers them.

mod build;
mod compare;
mod float;
mod integer;
mod intrinsic;
mod lane;
mod logic;
mod memory;
mod narrow;
mod permute;
mod product;
mod reduce;
mod shuffle;
mod table;
mod widen;

pub(super) use self::build::build;
pub(super) use self::lane::to_general;
pub(super) use self::memory::store;
use super::Selector;
use super::constants::constant_bits;
use crate::expand::is_simd;
use crate::expand::vector::splat_bits;
use crate::mir::FPR;
use crate::types::{total_bits, width_of};
use planish_aarch64_isa::{Modifiers, Opcode, Size};
use planish_ir::{Node, Op, Result, Type, Value};
use planish_machine::{Operand, OperandFlags};
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 6]>;

pub(super) fn select(s: &mut Selector, inst: Value) -> Result<Operand> {
    use Op::*;
    let node = &s.func[inst];
    let selected = match node.op {
        BuildVector => Some(build(s, inst)),
        Shuffle => Some(shuffle::select(s, inst)),
        ExtractElement | Bitcast => Some(lane::select(s, inst)),
        And | Or | Xor => Some(logic::select(s, inst)),
        SExt if width_of(s.ty(node.arg(0))) == 1 => Some(compare::select(s, inst, false)),
        ZExt | SExt | FpExt => Some(widen::select(s, node)),
        Trunc | FpTrunc => Some(narrow::select(s, inst)),
        Intrinsic(intrinsic) if is_simd(intrinsic) => return intrinsic::select(s, inst, intrinsic),
        Intrinsic(intrinsic) if !node.ty.is_vector() => reduce::select(s, inst, intrinsic),
        _ if node.ty.is_float() || s.ty(node.arg(0)).is_float() => float::select(s, inst),
        _ => integer::select(s, inst),
    };
    selected.ok_or_else(|| s.unsupported(format_args!("`{}` of vectors", node.op.mnemonic())))
}

#[inline]
fn lane_bytes(ty: Type) -> u32 {
    width_of(ty) / 8
}

#[inline]
fn total_bytes(ty: Type) -> u32 {
    total_bits(ty) / 8
}

#[inline]
fn arrangement(ty: Type) -> Size {
    Size::arrangement(lane_bytes(ty), total_bits(ty) > 64)
}

/// The arrangement for an operation that knows no lanes.
#[inline]
fn as_bytes(ty: Type) -> Size {
    Size::arrangement(1, total_bits(ty) > 64)
}

/// Hardly any instruction takes one lane of 64 bits as a vector. The scalar form will do, or else two lanes.
#[inline]
fn fitted(opcode: Opcode, modifiers: Modifiers) -> Modifiers {
    let size = match modifiers.size {
        Size::D1 if !opcode.allows(Size::D1) && opcode.allows(Size::D) => Size::D,
        Size::D1 if !opcode.allows(Size::D1) => Size::D2,
        size => size,
    };
    Modifiers { size, ..modifiers }
}

/// Both orders of a commutative operation's operands.
fn orders(node: &Node) -> [(Value, Value); 2] {
    [(node.arg(0), node.arg(1)), (node.arg(1), node.arg(0))]
}

/// Operands that must be in consecutive registers.
fn tuple(members: impl IntoIterator<Item = Operand>) -> Operands {
    let join = |(index, member): (usize, Operand)| if index == 0 { member } else { member.with(OperandFlags::JOINED) };
    members.into_iter().enumerate().map(join).collect()
}

impl Selector<'_> {
    /// Emits an instruction whose result is in a vector register.
    fn simd(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, uses: &[Operand]) -> Operand {
        self.op(opcode, fitted(opcode, modifiers.into()), FPR, uses)
    }

    /// The same for one that also reads its destination, if there is an `old` value.
    fn simd_into(
        &mut self,
        opcode: Opcode,
        modifiers: impl Into<Modifiers>,
        old: impl Into<Option<Operand>>,
        uses: &[Operand],
    ) -> Operand {
        match old.into() {
            Some(old) => self.op_into(opcode, fitted(opcode, modifiers.into()), old, uses),
            None => self.simd(opcode, modifiers, uses),
        }
    }

    /// The same, of IR values.
    fn simd_of(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, values: &[Value]) -> Operand {
        let uses: Operands = values.iter().map(|&value| self.reg(value)).collect();
        self.simd(opcode, modifiers, &uses)
    }

    #[inline]
    fn splat(&self, value: Value) -> Option<u64> {
        splat_bits(self.func, value)
    }

    /// The variable and the constant of a folded operation with a splat.
    fn folded_with_splat(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let node = self.folded(value, op)?;
        Some((node.arg(0), self.splat(node.arg(1))?))
    }
}
