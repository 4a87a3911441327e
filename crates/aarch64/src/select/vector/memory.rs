//! Stores of single lanes, and loads and stores of several registers at once.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Lane, Modifiers, Size};
use planish_ir::{Op, Type, Value};
use planish_machine::OperandFlags;

use super::lane::place_of;
use super::{Operands, Selector, arrangement, build, constant_bits, lane_bytes, total_bytes, tuple};
use crate::mir::{PLAIN_LOAD, PLAIN_STORE, ZR};
use crate::select::constants::has_addresses;

/// Selects a store of a vector or of a lane, if there is a better way than to ask for the value.
pub fn store(s: &mut Selector, inst: Value) -> Option<()> {
    let (node, value) = (&s.func[inst], s.func[inst].arg(1));
    let (pointer, ty, bytes) = (node.arg(0), s.ty(value), total_bytes(s.ty(value)));
    let (ty, source) = match s.func[value].op {
        _ if !node.access().is_simple() => return None,
        Op::Aggregate if has_addresses(s.func, value) => (ty, build(s, value)),
        Op::Aggregate if bytes <= 8 && constant_bits(s.func, value) == Some(0) => (Type::int(8 * bytes), ZR),
        Op::ExtractElement => match place_of(s, value)? {
            place if place.offset == 0 => (ty.vector(1), s.reg(place.value)),
            // This form has no offset.
            _ if s.func[pointer].op == Op::PtrAdd && s.is_only_address(pointer) => {
                return None;
            }
            place => {
                let uses = [s.reg(place.value), s.reg(pointer)];
                s.emit(ST1_LANE, Size::scalar(bytes).with(Lane::accessed(place.offset)), &[], &uses);
                s.touches(PLAIN_STORE);
                return Some(());
            }
        },
        _ => return None,
    };
    let address = s.address(pointer, bytes);
    s.store(ty, source, address);
    Some(())
}

/// An intrinsic whose arguments are any vectors, perhaps a lane, and a pointer.
pub fn select_structures(s: &mut Selector, inst: Value, opcode: Opcode) -> Option<()> {
    let (&pointer, mut vectors) = s.func.args(inst).split_last()?;
    let members = || s.module.members(s.ty(inst));
    let (count, ty) = (members().count(), members().next().map_or_else(|| s.ty(vectors[0]), |(ty, _)| ty));
    if !crate::expand::vector::holds(ty) || !matches!(total_bytes(ty), 8 | 16) || s.ty(pointer).is_vector() {
        return None;
    }
    let mut modifiers = Modifiers::new(arrangement(ty));
    if let Some((&lane, rest)) = vectors.split_last().filter(|(lane, _)| !s.ty(**lane).is_vector()) {
        let lane = s.func[lane].bits().filter(|&lane| lane < ty.lanes().into())? as u32;
        (modifiers, vectors) = (Size::scalar(lane_bytes(ty)).with(Lane::accessed(lane * lane_bytes(ty))), rest);
    }
    // With one lane in each register there is nothing to interleave.
    let opcode = match opcode {
        _ if modifiers.size != Size::D1 => opcode,
        LD2 | LD3 | LD4 => [LD1X2, LD1X3, LD1X4][count - 2],
        ST2 | ST3 | ST4 => [ST1X2, ST1X3, ST1X4][vectors.len() - 2],
        _ => opcode,
    };
    let (mut given, base) = (tuple(vectors.iter().map(|&vector| s.reg(vector))), s.reg(pointer));
    if count == 0 {
        given.push(base);
        s.emit(opcode, modifiers, &[], &given);
        s.touches(PLAIN_STORE);
        return Some(());
    }
    let mut loaded = tuple((0..count).map(|_| s.temp_for(ty)));
    s.define_members(inst, &loaded);
    if let Some(first) = given.first_mut() {
        (*first, loaded[0]) = (first.with(OperandFlags::TIED), loaded[0].with(OperandFlags::TIED));
    }
    let uses: Operands = [base].into_iter().chain(given).collect();
    s.emit(opcode, modifiers, &loaded, &uses);
    s.touches(PLAIN_LOAD);
    Some(())
}
