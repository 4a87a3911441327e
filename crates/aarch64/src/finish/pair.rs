//! Joins loads, or stores, of neighbouring addresses into `ldp` and `stp`.
//!
//! The second of the two moves up to the first, or else the first moves down, past what does not depend on it.
//! Cost: a bounded window for each access.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Flags, Inst, Offset, PairOffset, Size, Writeback};

use super::code::{Code, Line, Role};
use super::registers::Registers;
use crate::mir::ZERO;

/// How many instructions may lie between the two.
const WINDOW: usize = 12;

/// The bytes that a plain access touches.
#[derive(Clone, Copy)]
struct ByteRange {
    base: u8,
    offset: i64,
    bytes: i64,
}

impl ByteRange {
    /// If it is a known distance from a base that the access leaves alone.
    #[inline]
    fn of(line: &Line) -> Option<ByteRange> {
        let inst = line.inst;
        if !matches!(line.role, Role::Access | Role::Spill) || line.note.is_some() {
            return None;
        }
        let (offset, bytes) = match inst.opcode.is(Flags::LOAD | Flags::STORE) {
            true if Writeback::of(inst.operands).is_some() => return None,
            true => (inst.offset()?, inst.opcode.access_bytes(inst.size)),
            false => (inst.pair_offset(), 2 * inst.pair_bytes()),
        };
        let [_, base, _] = inst.rd_rn_rm();
        Some(ByteRange { base, offset: offset.into(), bytes: bytes.into() })
    }
}

fn is_store(inst: Inst) -> bool {
    inst.opcode.is(Flags::STORE) || inst.opcode == STP
}

/// Whether an access may change places with each of these lines.
fn may_pass(access: &Line, range: ByteRange, lines: &[Line]) -> bool {
    let registers = Registers::of(access.inst);
    let is_apart = |other: ByteRange| {
        other.base == range.base
            && (other.offset + other.bytes <= range.offset || range.offset + range.bytes <= other.offset)
    };
    lines.iter().all(|line| {
        let may_clash = line.role == access.role && (is_store(line.inst) || is_store(access.inst));
        !registers.conflicts_with(Registers::of(line.inst)) && (!may_clash || ByteRange::of(line).is_some_and(is_apart))
    })
}

/// One instruction for two accesses of one kind, of which `low` is at `range`.
fn join(low: Inst, high: Inst, range: ByteRange) -> Option<Inst> {
    let ([first, second], bytes) = ([low, high].map(|inst| inst.rd_rn_rm()[0]), range.bytes as u32);
    if low.opcode.is(Flags::STORE) && low.size.is_general() && [first, second] == [ZERO; 2] && bytes < 8 {
        let (opcode, size) = [(STRH, Size::W), (STR, Size::W), (STR, Size::X)][bytes.ilog2() as usize];
        return Some(Inst::new(opcode, size, &[ZERO, range.base]).with(Offset::new(range.offset, 2 * bytes)?));
    }
    let opcode = match low.opcode {
        _ if bytes < 4 => return None,
        STR => STP,
        LDR if first != second => LDP,
        LDRSW if first != second => LDPSW,
        _ => return None,
    };
    Some(Inst::new(opcode, low.size, &[first, second, range.base]).with(PairOffset::new(range.offset, bytes, None)?))
}

/// Joins the first line with a later one, so that the first is left over. Returns whether it did.
fn pair_first(lines: &mut [Line], range: ByteRange) -> bool {
    let first = lines[0];
    for at in 1..lines.len().min(WINDOW + 2) {
        let second = lines[at];
        if matches!(second.role, Role::Fixed | Role::Call | Role::Last) {
            return false;
        }
        if (second.inst.opcode, second.inst.size, second.role) != (first.inst.opcode, first.inst.size, first.role) {
            continue;
        }
        let Some(other) = ByteRange::of(&second).filter(|other| other.base == range.base) else { continue };
        let joined = match other.offset - range.offset {
            distance if distance == range.bytes => join(first.inst, second.inst, range),
            distance if distance == -range.bytes => join(second.inst, first.inst, other),
            _ => None,
        };
        let changes_base = || Registers::of(first.inst).written >> range.base & 1 != 0;
        let Some(inst) = joined.filter(|_| !changes_base()) else { continue };
        if may_pass(&second, other, &lines[1..at]) {
            lines[1..=at].rotate_right(1);
            lines[1] = Line { inst, ..first };
            return true;
        }
        if may_pass(&first, range, &lines[1..at]) {
            lines[at].inst = inst;
            return true;
        }
    }
    false
}

pub fn run(code: &mut Code) {
    for data in code.blocks.values_mut() {
        let (lines, mut kept) = (&mut code.lines[data.lines.clone()], 0);
        for at in 0..lines.len() {
            let single = ByteRange::of(&lines[at]).filter(|_| lines[at].inst.opcode.is(Flags::LOAD | Flags::STORE));
            if !single.is_some_and(|range| pair_first(&mut lines[at..], range)) {
                lines[kept] = lines[at];
                kept += 1;
            }
        }
        data.lines.end = data.lines.start + kept;
    }
}
