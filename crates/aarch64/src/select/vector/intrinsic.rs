//! The intrinsics of `arm_neon.h`, and those for CRC and cryptography, as [`table`](super::table) describes them.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{ComplexRotation, Fraction, General, Lane, LaneShift, Modifiers, RegisterClass, Size};
use planish_ir::{Intrinsic, Kind, Result, Type, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::lane::{in_vector, to_general};
use super::product::{Product, Sum};
use super::table::{self, Form};
use super::widen::{Narrow, long};
use super::{Operands, Selector, arrangement, fitted, lane_bytes, memory, orders, reduce, total_bytes, tuple};
use crate::features::Features;
use crate::mir::GPR;
use crate::types::{bank_of, size_of, width_of};

pub fn select(s: &mut Selector, inst: Value, intrinsic: Intrinsic) -> Result<Operand> {
    let (name, args) = (intrinsic.name(), s.func.args(inst));
    let Some((opcode, form, mut needs)) = table::row(intrinsic) else {
        return Err(s.unsupported(format_args!("`llvm.{name}`")));
    };
    let types = || args.iter().map(|&arg| s.func[arg].ty).chain([s.func[inst].ty]);
    if form != Form::Structures && types().any(|ty| ty.kind() == Kind::Half) {
        needs |= Features::FULL_FP16;
    }
    if let Some((missing, _)) = needs.difference(s.features).iter_names().next() {
        let feature = missing.to_lowercase().replace('_', " ");
        return Err(s.unsupported(format_args!("`llvm.{name}` on a processor without the {feature} extension")));
    }
    let is_whole =
        |ty: Type| ty.is_pointer() || width_of(ty) >= 8 && (!ty.is_vector() || matches!(total_bytes(ty), 8 | 16));
    let selected = match form {
        Form::Structures => memory::select_structures(s, inst, opcode).map(|()| Operand::ABSENT),
        _ if !types().all(is_whole) => None,
        Form::Across => reduce::select(s, inst, intrinsic),
        _ => combined(s, inst, opcode).or_else(|| alone(s, inst, opcode, form)),
    };
    selected.ok_or_else(|| s.unsupported(format_args!("`llvm.{name}` with these types or constants")))
}

/// The forms that take in what makes an operand.
fn combined(s: &mut Selector, inst: Value, opcode: Opcode) -> Option<Operand> {
    let node = Some(&s.func[inst]).filter(|node| node.ty.is_vector())?;
    let saturating = |value| Product::of(s, s.foldable(value)?).filter(Product::saturates);
    let exists = || opcode.allows(arrangement(node.ty));
    let by_element = |lane| exists().then(|| Product::new([[opcode, lane]; 3], node.ty, node.arg(0), node.arg(1)));
    let (product, sum) = match opcode {
        SQADD => orders(node).into_iter().find_map(|(sum, term)| Some((saturating(term)?, Sum::Added(sum))))?,
        SQSUB => (saturating(node.arg(1))?, Sum::Subtracted(node.arg(0))),
        SQDMULH => (by_element(SQDMULH_LANE)?, Sum::Alone),
        SQRDMULH => (by_element(SQRDMULH_LANE)?, Sum::Alone),
        FMULX => (by_element(FMULX_LANE)?, Sum::Alone),
        PMULL if s.ty(node.arg(0)) == Type::I8.vector(8) => {
            return Some(long(s, PMULL, 1, &[node.arg(0), node.arg(1)].map(Narrow::Value), None));
        }
        _ => (Product::of(s, node)?, Sum::Alone),
    };
    Some(product.emit(s, sum))
}

/// The size at which a row computes a value of this type.
fn size_for(opcode: Opcode, ty: Type) -> Option<Size> {
    let mut sizes = opcode.sizes();
    if let (Some(only), None) = (sizes.next(), sizes.next()) {
        return Some(only);
    }
    let scalar = Some(Size::scalar(lane_bytes(ty))).filter(|&size| !ty.is_vector() && opcode.allows(size));
    scalar.or(Some(fitted(opcode, arrangement(ty).into()).size)).filter(|&size| opcode.allows(size))
}

fn alone(s: &mut Selector, inst: Value, mut opcode: Opcode, form: Form) -> Option<Operand> {
    let (ty, mut args) = (s.ty(inst), s.func.args(inst));
    let (source, last) = (s.ty(args[0]), s.splat(args[args.len() - 1]));
    if let Form::Converts(general) | Form::Fixed(general) = form
        && !ty.is_vector()
        && total_bytes(ty) != total_bytes(source)
    {
        return convert_across(s, inst, general);
    }
    let size = size_for(opcode, if form == Form::BySource { source } else { ty })?;
    let mut modifiers = Modifiers::new(size);
    let rightward = last.map(|count| count.wrapping_neg() & low_mask(width_of(ty)));
    let shift = match form {
        Form::Right | Form::Fixed(_) => Some(LaneShift::right(size, last?)?),
        Form::Left => Some(LaneShift::left(size, last?)?),
        Form::Rotation => Some(LaneShift::rotation(last?)?),
        Form::OrLeft(by_constant) if by_constant.allows(size) => {
            last.and_then(|count| LaneShift::left(size, count)).inspect(|_| opcode = by_constant)
        }
        Form::OrRight(by_constant) if by_constant.allows(size) => {
            rightward.and_then(|count| LaneShift::right(size, count)).inspect(|_| opcode = by_constant)
        }
        _ => None,
    };
    match form {
        _ if let Some(shift) = shift => (modifiers, args) = (modifiers.with(shift), &args[..args.len() - 1]),
        Form::HashedLane => {
            (modifiers, args) = (modifiers.with(Lane::hashed(4 * last.filter(|&lane| lane < 4)? as u32)), &args[..3])
        }
        Form::Complex(degrees) if opcode == FCADD => modifiers = modifiers.with(ComplexRotation::sum(degrees)?),
        Form::Complex(degrees) => modifiers = modifiers.with(ComplexRotation::product(degrees)?),
        _ => {}
    }
    if opcode.registers()[0].class == RegisterClass::General {
        let uses: Operands = args.iter().map(|&arg| s.reg(arg)).collect();
        return Some(s.int(opcode, modifiers, &uses));
    }
    let mut uses: Operands = args.iter().map(|&arg| in_vector(s, arg)).collect();
    let accumulates = match form {
        Form::Table(count) => uses.len() > usize::from(count) + 1,
        _ => uses.len() == opcode.registers().len(),
    };
    let old = accumulates.then(|| uses.remove(0));
    if let Form::Table(count) = form {
        uses = tuple(uses[..count.into()].iter().copied()).into_iter().chain(uses.last().copied()).collect();
    }
    let result = s.simd_into(opcode, modifiers, old, &uses);
    Some(if bank_of(ty) == GPR { to_general(s, lane_bytes(ty), (result, 0), false) } else { result })
}

/// A conversion between scalars of different widths has its integer in a general register.
fn convert_across(s: &mut Selector, inst: Value, opcode: Opcode) -> Option<Operand> {
    let (node, args) = (&s.func[inst], s.func.args(inst));
    let (float, int) = if node.ty.is_float() { (node.ty, s.ty(args[0])) } else { (s.ty(args[0]), node.ty) };
    if !matches!(int, Type::I32 | Type::I64) || float.is_vector() {
        return None;
    }
    let mut modifiers = size_of(float).with(General(size_of(int)));
    if let Some(&bits) = args.get(1) {
        modifiers = modifiers.with(Fraction::new(size_of(int), s.splat(bits)?.try_into().ok()?)?);
    }
    let source = s.reg(args[0]);
    Some(s.op(opcode, modifiers, bank_of(node.ty), &[source]))
}
