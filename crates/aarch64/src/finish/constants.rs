//! Materializes constants and addresses in registers. None of it changes the flags.

use arrayvec::ArrayVec;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{
    Extend, ExtendKind, Fixup, FloatImm, Imm12, Imm16, Inst, Logical, Modifiers, Offset, Size, vector_move,
};

use super::code::{Code, Role, Target};
use crate::mir::{SCRATCH, STACK_POINTER, ZERO};

/// A short sequence that gives a general register this value.
fn integer(to: u8, value: u64) -> ArrayVec<Inst, 4> {
    let (size, places, all) = if value >> 32 == 0 { (Size::W, 2, 0xffff_ffff) } else { (Size::X, 4, u64::MAX) };
    let start = |first: u64| {
        let wide = || Imm16::new(first).map(|half| Inst::new(MOV_WIDE, size, &[to]).with(half));
        let inverted = || Imm16::new(first ^ all).map(|half| Inst::new(MOV_INVERTED, size, &[to]).with(half));
        let mask = || Logical::new(size, first).map(|mask| Inst::new(ORR_IMM, size, &[to, ZERO]).with(mask));
        wide().or_else(inverted).or_else(mask)
    };
    if let Some(inst) = start(value) {
        return [inst].into_iter().collect();
    }
    // Start from a value that one instruction gives, and replace the halfwords that differ.
    let half = |value: u64, place: u32| (value >> (16 * place)) as u16;
    let lowest = |value: u64| 0xffff << (value.trailing_zeros() & !15);
    let (low, high) = ((value & 0xffff_ffff) * 0x1_0000_0001, (value >> 32) * 0x1_0000_0001);
    let firsts =
        [value & lowest(value), (value | !lowest(!value)) & all, low, high, (value & 0xffff) * 0x1_0001_0001_0001];
    let differing = |first: u64| (0..places).filter(move |&place| half(first, place) != half(value, place));
    let starts = firsts.into_iter().filter_map(|first| Some((first, start(first & all)?)));
    let (first, inst) = starts.min_by_key(|&(first, _)| differing(first).count()).expect("one halfword is one move");
    let rest = differing(first).map(|place| Inst::new(MOVK, size, &[to]).with(Imm16::at(half(value, place), place)));
    [inst].into_iter().chain(rest).collect()
}

impl Code {
    pub fn set_general(&mut self, to: u8, value: u64) {
        integer(to, value).into_iter().for_each(|inst| self.push_as(Role::Plain, inst));
    }

    /// Sets all of a vector register.
    pub fn set_vector(&mut self, to: u8, value: u128) {
        let low = u64::try_from(value).ok();
        let float = |size| Some(Inst::new(FMOV_IMM, size, &[to]).with(FloatImm::new(size, low?)?));
        if let Some(inst) = vector_move(value, to).or_else(|| float(Size::D)).or_else(|| float(Size::S)) {
            return self.push_as(Role::Plain, inst);
        }
        // The narrowest lane that all lanes repeat, of the whole register or of its low half.
        let whole = low.map_or(value, |low| u128::from(low) << 64 | u128::from(low));
        let bytes = [2, 4, 8].into_iter().find(|&bytes| whole.rotate_left(8 * bytes) == whole);
        if let Some(bytes) = bytes.filter(|&bytes| bytes < 8 || low.is_none())
            && let lane = whole as u64 & u64::MAX >> (64 - 8 * bytes)
            && integer(SCRATCH, lane).len() <= 2
        {
            self.set_general(SCRATCH, lane);
            return self.compute(DUP, Size::arrangement(bytes, low.is_none()), &[to, SCRATCH]);
        }
        if let Some(low) = low.filter(|&low| integer(SCRATCH, low).len() <= 2) {
            self.set_general(SCRATCH, low);
            return self.compute(FMOV_FROM_GENERAL, Modifiers::between_banks(8), &[to, SCRATCH]);
        }
        let size = if low.is_some() { Size::D } else { Size::Q };
        let constant = Target::Constant { index: self.constants.len() as u32, bytes: size.bytes() as u8 };
        self.constants.push(value);
        self.load_through(size, to, SCRATCH, [Fixup::Page, Fixup::access_low(size.bytes())], constant);
    }

    pub fn set_page(&mut self, to: u8, fixup: Fixup, target: Target) {
        self.compute(ADRP, Size::X, &[to]);
        self.reloc(fixup, target);
    }

    pub fn set_address(&mut self, to: u8, target: Target) {
        self.set_page(to, Fixup::Page, target);
        self.compute(ADD_IMM, Size::X, &[to, to]);
        self.reloc(Fixup::AddLow, target);
    }

    /// Loads what never changes, with its page in `via`.
    pub fn load_through(&mut self, size: Size, to: u8, via: u8, [page, low]: [Fixup; 2], target: Target) {
        self.set_page(via, page, target);
        self.compute(LDR, size.with(Offset::ZERO), &[to, via]);
        self.reloc(low, target);
    }

    /// Either side may be the stack pointer. `from` is not the scratch register.
    pub fn add_offset(&mut self, to: u8, mut from: u8, offset: i64) {
        let magnitude = offset.unsigned_abs();
        if magnitude >= 1 << 24 {
            let whole = Size::X.with(Extend::from(ExtendKind::Uxtx));
            self.set_general(SCRATCH, magnitude);
            return self.compute(if offset < 0 { SUB_EXT } else { ADD_EXT }, whole, &[to, from, SCRATCH]);
        }
        for part in [magnitude & !0xfff, magnitude & 0xfff].into_iter().filter(|&part| part != 0) {
            let part = Size::X.with(Imm12::new(part).expect("it has twelve bits"));
            self.compute(if offset < 0 { SUB_IMM } else { ADD_IMM }, part, &[to, from]);
            from = to;
        }
        if from != to {
            self.compute(if from == STACK_POINTER || to == STACK_POINTER { MOV_SP } else { MOV }, Size::X, &[to, from]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the sequence back from its text.
    fn evaluate(sequence: &[Inst]) -> u64 {
        sequence.iter().fold(0, |old, inst| {
            let text = inst.display().to_string();
            let mut numbers = text.split('#').skip(1).map(|number| number.split(',').next().unwrap());
            let number = numbers.next().unwrap();
            let value = match number.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
                None => number.parse::<i64>().unwrap() as u64,
            };
            let shift = numbers.next().map_or(0, |shift| shift.parse().unwrap());
            let value = if inst.opcode == MOVK { old & !(0xffff << shift) | value << shift } else { value };
            value & u64::MAX >> (64 - inst.size.bits())
        })
    }

    #[test]
    fn every_mix_of_halfwords_gets_its_value() {
        const HALVES: [u64; 6] = [0, 0xffff, 0x1234, 0x5555, 0x8000, 0x00ff];
        for mix in 0..6usize.pow(4) {
            let value = (0..4).fold(0, |value, place| value << 16 | HALVES[mix / 6usize.pow(place) % 6]);
            assert_eq!(evaluate(&integer(0, value)), value);
        }
        let lengths =
            [0xffff_1234, -2i64 as u64, 0xffff_1234_ffff_5678, 0xcccc_cccc_cccc_cccd].map(|v| integer(0, v).len());
        assert_eq!(lengths, [1, 1, 2, 2]);
    }
}
