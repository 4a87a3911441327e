//! What a kernel finds when it starts: its inputs in registers, and its arguments in memory.

use planish_amdgpu_isa::{self as isa, Feature};
use planish_ir::{ParamFlags, Type, Value};
use planish_machine::{Bank, Operand};

use super::Selector;
use super::address::Address;
use super::source::Src;
use super::values::{Padding, Units};
use crate::inputs::{Inputs, Kernarg};
use crate::mir::{self, SGPR, VGPR};

/// A gap of fewer unused words than this is loaded along with the arguments on both sides.
const LOADED_GAP: usize = 4;

const MAX_USER_SGPRS: u8 = 16;

/// The first bit and the width, if the rest of the register holds something else.
type Field = Option<(u8, u8)>;

#[derive(Default)]
pub struct Entry {
    /// The register of each input, and its field there.
    inputs: Vec<(Inputs, Src, Field)>,
    /// From the kernarg pointer to the hidden arguments.
    hidden_offset: u64,
    pub return_address: Src,
    /// Empty unless the function is variadic.
    pub variable_arguments: Units,
}

impl Entry {
    pub fn add(&mut self, input: Inputs, register: Src, field: Field) {
        self.inputs.push((input, register, field));
    }

    pub fn find(&self, input: Inputs) -> (Src, Field) {
        let &(_, register, field) = self.inputs.iter().find(|row| row.0 == input).expect("inputs follow from use");
        (register, field)
    }
}

pub fn words_of(input: Inputs) -> u32 {
    if input.bits() < Inputs::GROUP_X.bits() { 2 } else { 1 }
}

impl Selector<'_> {
    pub fn enter_kernel(&mut self) {
        let inputs = self.module_info.usage.inputs;
        let layout = Kernarg::new(self.module, self.subtarget.prototype);
        let (first, preloaded) = (inputs.user_sgprs(self.gpu), self.words_to_preload(&layout));
        let mut defs = Vec::new();
        for input in inputs.iter() {
            let location = inputs.locate(self.gpu, input);
            let src = match location.register {
                isa::Operand::Sgpr(unit) => {
                    let unit = if unit < first { unit } else { unit + preloaded };
                    self.receive(&mut defs, SGPR, unit.into(), words_of(input))
                }
                isa::Operand::Vgpr(unit) => self.receive(&mut defs, VGPR, unit.into(), 1),
                register => Src::word(mir::special(register)),
            };
            self.entry.add(input, src, location.field);
        }
        let words: Units =
            (first..first + preloaded).map(|unit| self.receive(&mut defs, SGPR, unit.into(), 1).low).collect();
        self.out.properties.preloaded = preloaded;
        self.emit_tuples(mir::Op::Entry, &defs, &[]);
        self.load_arguments(&layout, &words);
    }

    /// As far as the last argument that is used, among the first ones that are `inreg`. A chip whose scratch may turn
    /// out to need user SGPRs has none.
    fn words_to_preload(&self, layout: &Kernarg) -> u8 {
        if !self.gpu.has(Feature::KernargPreload) || !self.gpu.has(Feature::ArchitectedScratch) {
            return 0;
        }
        let room = MAX_USER_SGPRS - self.module_info.usage.inputs.user_sgprs(self.gpu);
        let kind = ParamFlags::IN_REGISTER | ParamFlags::BY_REFERENCE;
        let params = self.subtarget.prototype.params.iter();
        let asked = params.take_while(|param| param.attributes.flags & kind == ParamFlags::IN_REGISTER);
        let ends = layout.arguments[..asked.count()].iter().map(|(offset, size)| (offset + size).div_ceil(4));
        let fitting = self.func.params().zip(ends).take_while(|&(_, end)| end <= room.into());
        fitting.filter(|&(value, _)| self.uses(value) > 0).last().map_or(0, |(_, end)| end as u8)
    }

    /// Names what is in a register at the start, and adds it to the definitions of the entry if it is new.
    pub fn receive(&mut self, defs: &mut Vec<Units>, bank: Bank, unit: u16, words: u32) -> Src {
        let known = defs.iter().find(|def| def[0].is_register_of(bank) && def[0].unit == unit);
        known.map(|def| Src::word(def[0].plain())).unwrap_or_else(|| {
            let src = self.fresh(bank, words);
            defs.push(src.fixed(unit).into());
            src
        })
    }

    pub fn input(&mut self, input: Inputs) -> Src {
        match self.entry.find(input) {
            (src, Some((offset, width))) => self.extract_bits(src, offset.into(), width.into(), false),
            (src, None) => src,
        }
    }

    /// A pointer, and how far past it the hidden arguments are.
    pub fn hidden_arguments(&mut self) -> (Src, i64) {
        (self.input(Inputs::KERNARG_POINTER), self.entry.hidden_offset as i64)
    }

    pub fn hidden_pointer(&mut self) -> Src {
        let (segment, offset) = self.hidden_arguments();
        self.offset_by(segment, offset)
    }

    /// Loads the arguments that are used and not preloaded, in as few pieces as can be.
    fn load_arguments(&mut self, layout: &Kernarg, preloaded: &[Operand]) {
        self.entry.hidden_offset = layout.hidden_offset();
        let used = self.func.params().zip(&layout.arguments).filter(|&(value, _)| self.uses(value) > 0);
        let span = |(value, &(offset, _)): (Value, &(u64, u64))| {
            let size = u64::from(self.module.layout.bits(self.func[value].ty).div_ceil(8));
            (value, offset, offset as usize / 4..(offset + size).div_ceil(4) as usize)
        };
        let spans: Vec<_> = used.map(span).collect();
        let (present, absent) = spans.split_at(spans.partition_point(|(_, _, words)| words.end <= preloaded.len()));
        present
            .iter()
            .for_each(|(value, offset, words)| self.define_argument(*value, *offset, &preloaded[words.clone()]));
        for run in absent.chunk_by(|(_, _, before), (_, _, after)| after.start < before.end + LOADED_GAP) {
            let (start, end) = (run[0].2.start, run[run.len() - 1].2.end);
            let units = self.load_argument_words(start, end, layout.size.div_ceil(4) as usize);
            for (value, offset, words) in run {
                self.define_argument(*value, *offset, &units[words.start - start..words.end - start]);
            }
        }
    }

    fn define_argument(&mut self, value: Value, offset: u64, words: &[Operand]) {
        match *words {
            [unit] if self.func[value].ty == Type::I1 => {
                let byte = self.shift_down(unit, offset as u32 % 4);
                self.salu_into(isa::Opcode::S_BITCMP1_B32, &[], &[byte, Src::ZERO]);
                let mask = self.mask_from_scc();
                self.define(value, mask);
            }
            [unit] => self.define_narrow(value, unit, offset as u32 % 4, Padding::Undefined),
            _ => self.define_units(value, words),
        }
    }

    /// One wider load is better than several, as long as it stays within the segment's `limit`.
    fn load_argument_words(&mut self, start: usize, end: usize, limit: usize) -> Units {
        let rounded = (end - start).next_power_of_two();
        let words =
            if start + rounded <= limit && rounded - (end - start) < LOADED_GAP { rounded } else { end - start };
        let segment = self.input(Inputs::KERNARG_POINTER);
        self.load_scalar(words, |s, at| {
            let (rest, offset) = s.split_offset(isa::Opcode::S_LOAD_B32, 4 * start as i64 + i64::from(at), false);
            Address { vector: Src::ABSENT, scalar: s.offset_by(segment, rest), offset }
        })
    }
}
