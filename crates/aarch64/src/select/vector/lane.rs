//! Moves of one lane, within the vector registers and between the banks.

use super::{Selector, lane_bytes, total_bytes};
use crate::mir::FPR;
use crate::select::extend::ActiveBits;
use crate::select::prepass::{Lowered, Marks};
use crate::types::bank_of;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Lane, Modifiers, Size};
use planish_ir::{Op, Value};
use planish_machine::Operand;

/// A byte of a vector register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub value: Value,
    pub offset: u32,
}

/// A register, and the offset of a lane in it.
pub type At = (Operand, u32);

/// The lane that a scalar is, or that it is the low part of.
pub fn place_of(s: &Selector, scalar: Value) -> Option<Place> {
    let mut node = &s.func[scalar];
    if matches!(node.op, Op::Trunc | Op::Bitcast | Op::Freeze) && s.func[node.arg(0)].op == Op::ExtractElement {
        node = &s.func[node.arg(0)];
    }
    match node.op {
        Op::ExtractElement => {
            Some(Place { value: node.arg(0), offset: s.func[node.arg(1)].bits()? as u32 * lane_bytes(node.ty) })
        }
        Op::Bitcast if bank_of(s.ty(node.arg(0))) == FPR => Some(Place { value: node.arg(0), offset: 0 }),
        _ => (bank_of(node.ty) == FPR && !node.op.is_constant()).then_some(Place { value: scalar, offset: 0 }),
    }
}

/// An `extractelement`, or a bit cast between the banks.
pub fn select(s: &mut Selector, inst: Value) -> Operand {
    let (node, marks) = (&s.func[inst], s.state(inst).marks);
    let (Some(place), false) = (place_of(s, inst), node.ty.is_vector()) else { return in_vector(s, node.arg(0)) };
    let from = (s.reg(place.value), place.offset);
    if node.ty.is_float() {
        return lowest(s, lane_bytes(node.ty), from);
    }
    to_general(s, lane_bytes(node.ty), from, marks.prefers_signed())
}

fn lowest(s: &mut Selector, bytes: u32, (vector, offset): At) -> Operand {
    if offset == 0 { vector } else { s.simd(MOV_LANE, Size::scalar(bytes).with(Lane::moved(offset)), &[vector]) }
}

/// A lane, extended through a general register.
pub fn to_general(s: &mut Selector, bytes: u32, (vector, offset): At, is_signed: bool) -> Operand {
    let (lane, is_signed) = (Size::scalar(bytes).with(Lane::moved(offset)), is_signed && bytes < 8);
    let result = match offset {
        _ if is_signed => s.int(SMOV_X, lane, &[vector]),
        0 if bytes >= 4 => s.int(FMOV_TO_GENERAL, Modifiers::between_banks(bytes), &[vector]),
        _ => s.int(UMOV, lane, &[vector]),
    };
    s.set_active_bits(result, ActiveBits::new(8 * bytes, is_signed))
}

/// Has an integer loaded into a vector register, if these are all its uses.
pub fn loaded(s: &mut Selector, value: Value, uses: usize) -> Option<Operand> {
    let (node, state) = (&s.func[value], s.state(value));
    let is_ours = s.uses.count(value) as usize == uses && !state.marks.intersects(Marks::DEMANDED | Marks::IN_VECTOR);
    (node.op == Op::Load && !node.access().is_atomic() && is_ours).then(|| {
        let lane = s.new_register(FPR, false);
        let state = s.state_mut(value);
        (state.marks, state.result) = (state.marks | Marks::IN_VECTOR, Lowered::Operand(lane));
        lane
    })
}

/// Any value, at the start of a vector register.
pub fn in_vector(s: &mut Selector, value: Value) -> Operand {
    let bytes = total_bytes(s.ty(value));
    if bank_of(s.ty(value)) == FPR {
        s.reg(value)
    } else if let Some(place) = place_of(s, value) {
        let vector = s.reg(place.value);
        lowest(s, bytes, (vector, place.offset))
    } else if let Some(bits) = s.func[value].bits() {
        s.constant(FPR, bits)
    } else {
        loaded(s, value, 1).unwrap_or_else(|| {
            let general = s.reg(value);
            s.simd(FMOV_FROM_GENERAL, Modifiers::between_banks(bytes), &[general])
        })
    }
}

pub fn copy(s: &mut Selector, bytes: u32, to: At, from: At) -> Operand {
    s.simd_into(INS_LANE, Size::scalar(bytes).with(Lane::moved(to.1)).with(Lane::source(from.1)), to.0, &[from.0])
}
