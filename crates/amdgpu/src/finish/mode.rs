//! Writes MODE where an instruction needs other rounding or denormal bits than the wave has.
//!
//! Two forward analyses run over the final control flow. The first finds what the source has made of each field: the
//! default, unless it writes MODE itself. The second finds what the register really holds, and writes a field just
//! before an instruction whose need it does not meet. Where the source's value is not known, it is saved in an SGPR
//! and put back straight after that one instruction, so that it is never lost.
//!
//! Needs: every block that goes on ends in a jump.
//! Cost: nothing, unless an instruction has a mode of its own or the source writes MODE.

use planish_amdgpu_isa::{Flags, HwReg, Inst, Modifiers, Opcode, Operand, OperandType};
use planish_ir::FunctionFlags;

use super::Input;
use super::code::{Code, Item, Note};
use super::dataflow::{self, Analysis, Join};
use crate::mir::Qualifier;

/// The fields, of two bits each. Those of `double` serve `half` too.
const ROUND_FLOAT: usize = 0;
const ROUND_DOUBLE: usize = 1;
const DENORMAL_FLOAT: usize = 2;
const FIELDS: usize = 4;

const NEAREST: u8 = 0;
const KEEP_DENORMALS: u8 = 3;

/// The value of each field, where it is known.
type Fields = [Option<u8>; FIELDS];
const UNKNOWN: Fields = [None; FIELDS];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Any,
    /// What the source has set.
    Source,
    Value(u8),
}

/// The values that are written before an instruction.
#[derive(Clone, Copy)]
struct Writes {
    lasting: Fields,
    /// For that instruction alone.
    borrowed: Fields,
    /// What the register holds once all are written.
    held: Fields,
}

/// `temporary` is an SGPR that nothing else uses.
pub fn run(code: &mut Code, Input { func, subtarget, budget, .. }: Input, temporary: u8) {
    // No other function runs on the wave.
    let owns_wave = budget.is_kernel && !budget.has_calls;
    let is_written_by_hand = |item: &Item| item.note == Note::Verbatim && written(&item.inst).is_some();
    // Plain arithmetic is then meant to round as the source has set MODE, and not always to nearest.
    let is_strict = subtarget.attributes().flags.contains(FunctionFlags::STRICT_FLOATS);
    let follows_source = func.properties.sets_rounding || is_strict || code.items.iter().any(is_written_by_hand);
    // Elsewhere a function may take it that it is called, and is returned to, in the default mode.
    let rounding = (owns_wave || !follows_source).then_some(NEAREST);
    let [float, double] = subtarget.known_denormals();
    let default = [rounding, rounding, float, double];

    let (mut source, mut writes) = (Vec::new(), Vec::new());
    dataflow::solve(&mut Source { fields: default, default }, code, &mut source);
    dataflow::solve(&mut Held { fields: default, source: &source, follows_source }, code, &mut writes);

    let whole = HwReg { id: HwReg::MODE, offset: 0, width: 2 * FIELDS as u8 }.encode();
    let access =
        |opcode| Inst::new(opcode, &[Operand::Sgpr(temporary)]).with_modifiers(Modifiers::NONE.with_simm16(whole));
    let mut added = Vec::new();
    for (index, writes) in writes.iter().enumerate() {
        write(code, writes.lasting, writes.held, owns_wave, |inst| added.push((index, inst)));
        if writes.borrowed != UNKNOWN {
            added.push((index, access(Opcode::S_GETREG_B32)));
            write(code, writes.borrowed, UNKNOWN, owns_wave, |inst| added.push((index, inst)));
            added.push((index + 1, access(Opcode::S_SETREG_B32)));
        }
    }
    code.insert(&added);
}

/// RDNA's short instructions write both fields of their kind, so they are taken only where both are certain.
fn write(code: &Code, mut values: Fields, held: Fields, owns_wave: bool, mut emit: impl FnMut(Inst)) {
    for (first, opcode, is_certain) in
        [(ROUND_FLOAT, Opcode::S_ROUND_MODE, owns_wave), (DENORMAL_FLOAT, Opcode::S_DENORM_MODE, true)]
    {
        if let [Some(float), Some(double)] = held[first..first + 2]
            && values[first..first + 2] != [None; 2]
            && code.gpu.supports(opcode)
            && is_certain
        {
            emit(Inst::with_simm16(opcode, (float | double << 2).into()));
            values[first..first + 2].fill(None);
        }
    }
    let mut offset = 0;
    for run in values.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let width = 2 * run.len() as u8;
        if let Some(bits) = run.iter().rev().try_fold(0, |bits, &field| Some(bits << 2 | u32::from(field?))) {
            let field = Modifiers::NONE.with_simm16(HwReg { id: HwReg::MODE, offset, width }.encode());
            emit(Inst::new(Opcode::S_SETREG_IMM32_B32, &[Operand::Literal]).with_modifiers(field).with_literal(bits));
        }
        offset += width;
    }
}

/// The bits of the four fields that an instruction writes, and their values if they are constants.
fn written(inst: &Inst) -> Option<(u8, Option<u8>)> {
    let immediate = inst.modifiers.simm16();
    let HwReg { id, offset, width } = HwReg::decode(immediate);
    let mask = (((1u64 << width) - 1) << offset) as u8;
    match inst.opcode {
        Opcode::S_ROUND_MODE => Some((0x0f, Some(immediate as u8))),
        Opcode::S_DENORM_MODE => Some((0xf0, Some((immediate << 4) as u8))),
        _ if id != HwReg::MODE || mask == 0 => None,
        Opcode::S_SETREG_IMM32_B32 => Some((mask, Some((inst.literal << offset) as u8))),
        Opcode::S_SETREG_B32 => Some((mask, None)),
        _ => None,
    }
}

fn field_of(bits: u8, field: usize) -> u8 {
    bits >> (2 * field) & 3
}

fn apply(fields: &mut Fields, inst: &Inst) {
    let Some((mask, bits)) = written(inst) else { return };
    for (field, value) in fields.iter_mut().enumerate() {
        *value = match (field_of(mask, field), bits.map(|bits| field_of(bits, field))) {
            (0, _) => *value,
            (3, new) => new,
            (mask, new) => value.zip(new).map(|(old, new)| old & !mask | new & mask),
        };
    }
}

impl Join for Fields {
    /// Forgets the fields on which the two differ.
    fn join(&mut self, other: &Fields) -> bool {
        let before = *self;
        self.iter_mut().zip(other).for_each(|(known, other)| *known = known.filter(|_| known == other));
        before != *self
    }
}

struct Source {
    fields: Fields,
    default: Fields,
}

impl Analysis for Source {
    type State = Fields;
    type Need = Fields;
    const NOTHING: Fields = UNKNOWN;

    fn state(&mut self) -> &mut Fields {
        &mut self.fields
    }

    fn step(&mut self, code: &Code, index: usize) -> Fields {
        let (item, before) = (&code.items[index], self.fields);
        apply(&mut self.fields, &item.inst);
        if item.is_call() {
            Join::join(&mut self.fields, &self.default);
        }
        before
    }
}

struct Held<'a> {
    fields: Fields,
    /// Before each item.
    source: &'a [Fields],
    follows_source: bool,
}

impl Held<'_> {
    fn needs(&self, code: &Code, index: usize) -> [Need; FIELDS] {
        let (item, source_if) = (&code.items[index], |holds: bool| if holds { Need::Source } else { Need::Any });
        let opcode = item.inst.opcode;
        let is_observer =
            item.is_call() || item.is_return() || opcode == Opcode::S_GETREG_B32 || opcode.is(Flags::ATOMIC);
        match item.note {
            // A value that the target does not know must be in the register when it gets there.
            Note::Jump(target) => {
                let there = self.source.get(code.starts[target as usize] as usize).copied().unwrap_or_default();
                there.map(|value| source_if(value.is_none()))
            }
            Note::Verbatim => [Need::Source; FIELDS],
            Note::Drain(_) => {
                [source_if(code.items.get(index + 1).is_some_and(|next| next.note == Note::Verbatim)); FIELDS]
            }
            _ if is_observer => [Need::Source; FIELDS],
            _ if let Some((mask, _)) = written(&item.inst) => {
                std::array::from_fn(|field| source_if(matches!(field_of(mask, field), 1 | 2)))
            }
            _ if opcode.is(Flags::READS_MODE) => self.needs_of_arithmetic(item),
            _ => [Need::Any; FIELDS],
        }
    }

    fn needs_of_arithmetic(&self, item: &Item) -> [Need; FIELDS] {
        use OperandType::*;
        let (opcode, mut needs) = (item.inst.opcode, [Need::Any; FIELDS]);
        let result = opcode.operands().first().map(|info| info.ty);
        // The manuals do not say which field these obey, so both are set.
        let is_mixed = matches!(opcode, Opcode::V_CVT_F32_F64 | Opcode::V_FMA_MIXLO_F16 | Opcode::V_FMA_MIXHI_F16);
        let is_widening =
            matches!(opcode, Opcode::V_CVT_F32_F16 | Opcode::V_CVT_F64_F32 | Opcode::V_CVT_PK_RTZ_F16_F32);
        if is_mixed || opcode.operands().iter().any(|info| matches!(info.ty, F32 | PackedF32)) {
            needs[DENORMAL_FLOAT] = Need::Source;
        }
        let rounding = match item.note {
            Note::Qualifier(Qualifier::Rounded(direction)) => [Need::Value(direction); 2],
            _ if self.follows_source => [Need::Source; 2],
            _ => [Need::Source, Need::Value(NEAREST)],
        };
        if is_mixed || !is_widening && !matches!(result, Some(F16 | PackedF16 | F64 | Mask)) {
            needs[ROUND_FLOAT] = rounding[0];
        }
        if is_mixed || !is_widening && matches!(result, Some(F16 | PackedF16 | Bf16 | PackedBf16 | F64)) {
            needs[ROUND_DOUBLE] = rounding[1];
        }
        if item.note == Note::Qualifier(Qualifier::WithDenormals) {
            needs[DENORMAL_FLOAT] = Need::Value(KEEP_DENORMALS);
        }
        needs
    }
}

impl Analysis for Held<'_> {
    type State = Fields;
    type Need = Writes;
    const NOTHING: Writes = Writes { lasting: UNKNOWN, borrowed: UNKNOWN, held: UNKNOWN };

    fn state(&mut self) -> &mut Fields {
        &mut self.fields
    }

    fn step(&mut self, code: &Code, index: usize) -> Writes {
        let mut writes = Self::NOTHING;
        for (field, need) in self.needs(code, index).into_iter().enumerate() {
            match (need, self.source[index][field]) {
                (Need::Any, Some(_)) => {}
                (Need::Any | Need::Source, None) => self.fields[field] = None,
                (Need::Value(value), None) => (writes.borrowed[field], self.fields[field]) = (Some(value), None),
                (Need::Value(value), Some(_)) | (Need::Source, Some(value)) => {
                    writes.lasting[field] = Some(value).filter(|_| self.fields[field] != Some(value));
                    self.fields[field] = Some(value);
                }
            }
        }
        writes.held = self.fields;
        apply(&mut self.fields, &code.items[index].inst);
        writes
    }
}
