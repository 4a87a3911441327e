//! Decides where spill slots and saved registers live, and counts what a function takes.
//!
//! A frame holds the stack objects, then spilled vector registers, then the caller's. SGPRs go to lanes of VGPRs that
//! the allocator left free, and when those are full, to lanes of the frame. A kernel that calls nothing spills VGPRs to free AGPRs first.

use planish_amdgpu_isa::{Feature, Operand as Reg, Registers};
use planish_ir::Result;
use planish_machine::{Bank, Operand, OperandKind, UnitSet};

use super::Input;
use super::code::Code;
use super::copies::Place;
use crate::abi::{self, Convention};
use crate::budget::{AGPR_ALIGN, MAX_LANE_VGPRS, RegisterBudget};
use crate::compiled::Resources;
use crate::inputs::Inputs;
use crate::mir::{self, AGPR, FILE_UNITS, Op, SGPR, VGPR};

/// Four SGPRs that hold nothing as a function starts or returns.
pub const BOUNDARY_SGPRS: u8 = 40;

/// What the allocated function names, by bank.
#[derive(Default)]
struct RegisterUsage {
    named: [UnitSet; 3],
    written: [UnitSet; 3],
    preserved: [UnitSet; 3],
    slots: [u32; 3],
    whole_wave: UnitSet,
    names_stack_pointer: bool,
    names_frame_pointer: bool,
    may_swap_agprs: bool,
}

#[derive(Default)]
pub struct Frame {
    wave_size: u32,
    slots: [u32; 3],
    /// How many VGPRs the function has at least.
    pub vgprs: u32,
    /// The first of two SGPRs that nothing else uses.
    pub temporary: u8,
    /// The VGPRs whose lanes hold SGPRs.
    lane_vgprs: Vec<u8>,
    /// The lanes that hold the caller's SGPRs, before those of the slots.
    saved_lanes: u32,
    /// Where the lanes start that the VGPRs have no room for.
    overflow_offset: Option<u32>,
    /// The AGPRs that hold the first VGPR slots.
    slot_agprs: std::ops::Range<u32>,
    /// Where the other slots start.
    slots_offset: u32,
    /// Room for one vector register while two are exchanged.
    pub spare: Option<Place>,
    /// The caller's registers, and where each is kept.
    pub saved_scalars: Vec<(Reg, Place)>,
    pub saved_vectors: Vec<(Reg, Place)>,
    /// Those that are kept for all lanes, since the function writes lanes that did not call it.
    pub saved_waves: Vec<(Reg, Place)>,
    pub bytes: u32,
    pub has_frame_pointer: bool,
    pub sets_stack_pointer: bool,
    /// What hardware must supply to a kernel.
    pub inputs: Inputs,
    preloaded: u8,
}

impl RegisterUsage {
    fn of(func: &mir::Function, convention: Convention) -> RegisterUsage {
        let mut usage = RegisterUsage { whole_wave: func.properties.whole_wave_vgprs, ..RegisterUsage::default() };
        for inst in func.insts() {
            let (defs, uses) = (func.defs(inst), func.uses(inst));
            defs.iter().for_each(|&def| usage.count(def, inst.opcode != Op::Entry));
            uses.iter().for_each(|&operand| usage.count(operand, false));
            if inst.opcode == Op::Copy && defs.len() > 1 && !usage.named[AGPR.index()].is_empty() {
                let moves_agpr = |&(to, from): &(&Operand, &Operand)| {
                    to.is_register_of(AGPR) && from.vreg().is_some() && (from.bank(), from.unit) != (AGPR, to.unit)
                };
                usage.may_swap_agprs |= defs.iter().zip(uses).any(|pair| moves_agpr(&pair));
            }
        }
        usage.preserved = [SGPR, VGPR, AGPR].map(|bank| convention.preserved(bank));
        usage
    }

    #[inline]
    fn count(&mut self, operand: Operand, is_written: bool) {
        let bank = operand.bank().index();
        match operand.kind() {
            OperandKind::Register | OperandKind::Undefined if operand.unit != Operand::UNASSIGNED => {
                self.named[bank].insert(operand.unit);
                if is_written {
                    self.written[bank].insert(operand.unit);
                }
            }
            OperandKind::Slot => self.slots[bank] = self.slots[bank].max(u32::from(operand.unit) + 1),
            OperandKind::Special => {
                let register = mir::special_register(operand.payload);
                self.names_stack_pointer |= register == Reg::Sgpr(abi::STACK_POINTER);
                self.names_frame_pointer |= register == Reg::Sgpr(abi::FRAME_POINTER);
            }
            _ => {}
        }
    }

    fn named(&self, bank: Bank) -> UnitSet {
        self.named[bank.index()]
    }

    fn to_save(&self, bank: Bank) -> UnitSet {
        self.written[bank.index()] & self.preserved[bank.index()]
    }
}

impl Frame {
    pub fn plan(Input { func, subtarget, module_info, budget, .. }: Input) -> Result<Frame> {
        let (gpu, usage, properties) = (subtarget.gpu, RegisterUsage::of(func, budget.convention), &func.properties);
        let (is_called, has_calls) = (!budget.is_kernel, budget.has_calls);
        let reserved = abi::reserved_sgprs(gpu, is_called || has_calls || usage.names_stack_pointer);
        let free = UnitSet::range(0..gpu.addressable_sgprs() as u16) - usage.named(SGPR) - reserved;
        let unsaved = if is_called { free - Convention::Standard.preserved(SGPR) } else { free };
        let pair_in = |set: UnitSet| set.iter().find(|&unit| unit % 2 == 0 && set.contains(unit + 1));
        let temporary =
            pair_in(unsaved).or_else(|| pair_in(free)).ok_or_else(|| subtarget.error("no SGPR pair is left"))?;

        let mut frame = Frame {
            wave_size: gpu.wave_size(),
            slots: usage.slots,
            vgprs: usage.written[VGPR.index()].end().into(),
            temporary: temporary as u8,
            bytes: properties.stack.bytes.next_multiple_of(4),
            sets_stack_pointer: has_calls || usage.names_stack_pointer,
            preloaded: properties.preloaded,
            ..Frame::default()
        };
        let (homes, sgprs_to_save) =
            if is_called { frame.scalars_to_save(&usage, has_calls, unsaved) } else { Default::default() };
        frame.saved_lanes = sgprs_to_save.len().saturating_sub(homes.len()) as u32;
        let agprs = u32::from(usage.named(AGPR).end());
        let candidates = (budget.lane_vgprs() - usage.named(VGPR)).iter();
        let candidates =
            candidates.take_while(|&unit| gpu.total_vgprs(u32::from(unit) + 1, agprs) <= budget.total_vgprs);
        let rows = (frame.saved_lanes + usage.slots[SGPR.index()]).div_ceil(gpu.wave_size());
        if rows > MAX_LANE_VGPRS {
            frame.overflow_offset = Some(frame.bytes);
            frame.bytes += 4 * (rows - (MAX_LANE_VGPRS - 1));
        }
        let needed = rows.min(MAX_LANE_VGPRS) as usize;
        frame.lane_vgprs.extend(candidates.take(needed).map(|unit| unit as u8));
        if frame.lane_vgprs.len() < needed {
            return Err(subtarget.error("this function has too many live scalar values"));
        }

        frame.place_vector_slots(&usage, budget);
        if is_called {
            frame.place_saves(&usage, homes, sgprs_to_save);
        }
        if frame.sets_stack_pointer || is_called {
            frame.bytes = frame.bytes.next_multiple_of(abi::STACK_ALIGN);
        }
        if !is_called {
            let needs_base = (frame.bytes > 0 || frame.sets_stack_pointer) && !gpu.has(Feature::ArchitectedScratch);
            frame.inputs = module_info.usage.inputs | if needs_base { Inputs::SCRATCH_BASE } else { Inputs::empty() };
        }
        Ok(frame)
    }

    /// The free SGPRs that can keep the caller's, and those to keep.
    fn scalars_to_save(&mut self, usage: &RegisterUsage, has_calls: bool, unsaved: UnitSet) -> (Vec<u16>, Vec<u16>) {
        let temporary = UnitSet::range(self.temporary.into()..u16::from(self.temporary) + 2);
        let mut to_save = usage.to_save(SGPR) | temporary & Convention::Standard.preserved(SGPR);
        let uses_memory = self.bytes > 0
            || usage.slots != [0; 3]
            || usage.may_swap_agprs
            || !(to_save | usage.to_save(VGPR) | usage.to_save(AGPR) | usage.whole_wave).is_empty();
        self.has_frame_pointer = uses_memory || self.sets_stack_pointer || usage.names_frame_pointer;
        if self.has_frame_pointer {
            to_save.insert(abi::FRAME_POINTER.into());
        }
        let boundary = UnitSet::range(BOUNDARY_SGPRS.into()..u16::from(BOUNDARY_SGPRS) + 4);
        let homes = if has_calls { UnitSet::EMPTY } else { unsaved - temporary - boundary };
        (homes.iter().collect(), to_save.iter().collect())
    }

    fn place_vector_slots(&mut self, usage: &RegisterUsage, budget: &RegisterBudget) {
        let vgprs = self.lane_vgprs.last().map_or(0, |&last| u32::from(last) + 1).max(usage.named(VGPR).end().into());
        let agprs = u32::from(usage.named(AGPR).end());
        let limit =
            if budget.owns_agprs() { budget.total_vgprs.saturating_sub(vgprs.next_multiple_of(AGPR_ALIGN)) } else { 0 };
        let mut free = agprs..limit.min(FILE_UNITS).max(agprs);
        if usage.may_swap_agprs {
            self.spare = Some(free.next().map_or_else(|| self.word(), |unit| Place::Register(Reg::Agpr(unit as u8))));
        }
        self.slot_agprs = free.start..free.end.min(free.start + self.slots[VGPR.index()]);
        self.slots_offset = self.bytes;
        self.bytes += 4 * (self.slots[VGPR.index()] + self.slots[AGPR.index()] - self.slot_agprs.len() as u32);
    }

    fn place_saves(&mut self, usage: &RegisterUsage, homes: Vec<u16>, sgprs: Vec<u16>) {
        let homes = homes.into_iter().map(|unit| Place::Register(Reg::Sgpr(unit as u8)));
        let places = homes.chain((0..).map(|index| self.lane(index)));
        self.saved_scalars = sgprs.into_iter().map(|unit| Reg::Sgpr(unit as u8)).zip(places).collect();
        let vgprs = (usage.to_save(VGPR) - usage.whole_wave).iter().map(|unit| Reg::Vgpr(unit as u8));
        let vectors = vgprs.chain(usage.to_save(AGPR).iter().map(|unit| Reg::Agpr(unit as u8)));
        self.saved_vectors = vectors.map(|register| (register, self.word())).collect();
        let waves: Vec<u8> = usage.whole_wave.iter().map(|unit| unit as u8).chain(self.lane_vgprs.clone()).collect();
        self.saved_waves = waves.into_iter().map(|vgpr| (Reg::Vgpr(vgpr), self.word())).collect();
    }

    fn word(&mut self) -> Place {
        self.bytes += 4;
        Place::Scratch(self.bytes - 4)
    }

    fn lane(&self, index: u32) -> Place {
        let (row, lane) = (index / self.wave_size, (index % self.wave_size) as u8);
        match self.overflow_offset.zip(row.checked_sub(MAX_LANE_VGPRS - 1)) {
            Some((start, row)) => {
                let window = self.lane_vgprs[MAX_LANE_VGPRS as usize - 1];
                Place::ScratchLane { offset: start + 4 * row, lane, window }
            }
            None => Place::Lane { vgpr: self.lane_vgprs[row as usize], lane },
        }
    }

    pub fn slot(&self, bank: Bank, slot: u32) -> Place {
        let in_agprs = self.slot_agprs.len() as u32;
        match bank {
            SGPR => self.lane(self.saved_lanes + slot),
            VGPR if slot < in_agprs => Place::Register(Reg::Agpr((self.slot_agprs.start + slot) as u8)),
            VGPR => Place::Scratch(self.slots_offset + 4 * (slot - in_agprs)),
            _ => Place::Scratch(self.slots_offset + 4 * (self.slots[VGPR.index()] - in_agprs + slot)),
        }
    }

    pub fn resources(&self, code: &Code, uses_temporary: bool) -> Resources {
        let [mut sgprs, mut vcc, mut vgprs, mut agprs] = [0; 4];
        for registers in &code.registers {
            let (end, start) = match registers.first {
                ..Registers::VCC => (&mut sgprs, 0),
                Registers::FIRST_AGPR.. => (&mut agprs, Registers::FIRST_AGPR),
                Registers::FIRST_VGPR.. => (&mut vgprs, Registers::FIRST_VGPR),
                first if first < Registers::VCC + 2 => (&mut vcc, Registers::VCC),
                _ => continue,
            };
            *end = u32::from(registers.first + registers.count - start).max(*end);
        }
        let temporary = if uses_temporary { u32::from(self.temporary) + 2 } else { 0 };
        Resources {
            sgprs: sgprs.max(temporary).max((self.inputs.sgprs(code.gpu) + self.preloaded).into()),
            vgprs: vgprs.max(self.vgprs).max(self.inputs.vgprs(code.gpu).into()),
            agprs,
            uses_vcc: vcc > 0,
            frame_bytes: self.bytes,
            sgpr_spills: self.slots[SGPR.index()],
            vgpr_spills: self.slots[VGPR.index()] + self.slots[AGPR.index()],
        }
    }
}
