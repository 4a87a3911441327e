//! Where everything lies in a function's frame. From the caller's stack pointer down:
//!
//! | Part | Holds |
//! |---|---|
//! | saves | the callee-saved registers, with the frame record lowest |
//! | objects | each `ProtectorLayer`, with its smallest lowest |
//! | slots | spilled registers |
//! | outgoing | arguments for calls |

use arrayvec::ArrayVec;
use planish_aarch64_isa::Size;
use planish_ir::{Error, FunctionFlags, Result};
use planish_machine::{Bank, Operand};

use super::code::{Address, CfiState};
use super::protection::{Protection, SigningKey};
use crate::abi::{STACK_ALIGN, callee_saved};
use crate::function_info::FunctionInfo;
use crate::mir::{BASE_POINTER, FPR, FRAME_POINTER, Function, GPR, LINK, Reference, STACK_POINTER, units};
use crate::subtarget::Subtarget;

/// More than any process's addresses.
const MAX_FRAME_BYTES: u64 = 1 << 52;

#[derive(Clone, Copy)]
pub struct SavedRegister {
    pub bank: Bank,
    pub number: u8,
    /// How far below the caller's stack pointer it is.
    pub depth: u32,
}

/// One or two callee-saved registers, stored together.
#[derive(Clone, Copy)]
pub struct Save {
    pub size: Size,
    pub first: u8,
    pub second: Option<u8>,
    /// From the lowest of the saves.
    pub offset: u32,
}

#[derive(Default)]
pub struct Frame {
    pub protection: Protection,
    pub signing_key: Option<SigningKey>,
    pub saves: Vec<Save>,
    pub save_bytes: u64,
    /// All that lies below the saves, but for what alignment adds at run time.
    pub local_bytes: u64,
    pub align: u64,
    pub has_frame_pointer: bool,
    pub has_base_pointer: bool,
    /// The stack pointer is no constant distance from the caller's.
    pub is_variable: bool,
    is_dynamic: bool,
    /// These two count from the lowest address of the frame.
    objects: Vec<u64>,
    slots: [u64; 2],
    vector_slot: Size,
    order: Vec<usize>,
}

impl Frame {
    pub fn lay_out(&mut self, func: &Function, info: &FunctionInfo, subtarget: &Subtarget) -> Result<()> {
        let (attributes, at) = (subtarget.attributes, subtarget.position());
        let protection = Protection::new(subtarget.module, attributes);
        let is_naked = attributes.flags.contains(FunctionFlags::NAKED);
        (self.protection, self.align, self.is_dynamic) = (protection, info.frame_align(), info.has_dynamic_stack);
        self.has_frame_pointer = info.has_frame_pointer() && !is_naked;
        self.has_base_pointer = info.needs_base_pointer();
        self.is_variable = self.is_dynamic || self.align > STACK_ALIGN;
        self.saves.clear();
        self.save_bytes = 0;
        if !is_naked {
            self.choose_saves(info);
        }
        self.signing_key =
            protection.signs_with.filter(|_| !is_naked && (self.saves_link() || protection.signs_always));
        let has_wide_spills =
            info.allocation(FPR).slots > 0 && func.registers.values().any(|register| register.is_wide);
        self.vector_slot = if has_wide_spills { Size::Q } else { Size::D };
        self.local_bytes = self.place_locals(info).next_multiple_of(STACK_ALIGN);
        if self.local_bytes >= MAX_FRAME_BYTES {
            return Err(Error::unsupported(at, format_args!("a stack frame of {MAX_FRAME_BYTES} bytes or more")));
        }
        Ok(())
    }

    fn choose_saves(&mut self, info: &FunctionInfo) {
        let pointers = [self.has_frame_pointer.then_some(FRAME_POINTER), self.has_base_pointer.then_some(BASE_POINTER)];
        let link = (self.has_frame_pointer || info.has_calls).then_some(LINK);
        let changed = info.allocation(GPR).used | units(pointers.into_iter().flatten().chain(link));
        // The frame record comes first.
        let record = units([FRAME_POINTER, LINK]);
        let general = [changed & record, changed & (callee_saved(GPR) - record)];
        for (size, sets) in [(Size::X, &general[..]), (Size::D, &[info.allocation(FPR).used & callee_saved(FPR)])] {
            let registers: ArrayVec<u8, 12> = sets.iter().flat_map(|set| set.iter()).map(|unit| unit as u8).collect();
            for pair in registers.chunks(2) {
                let offset = self.save_bytes as u32;
                self.saves.push(Save { size, first: pair[0], second: pair.get(1).copied(), offset });
                self.save_bytes += 8 * pair.len() as u64;
            }
        }
        self.save_bytes = self.save_bytes.next_multiple_of(STACK_ALIGN);
    }

    /// Returns their size, or the limit if it is greater.
    fn place_locals(&mut self, info: &FunctionInfo) -> u64 {
        let mut end = info.outgoing_bytes.min(MAX_FRAME_BYTES);
        let mut place = |size: u64, align: u64| {
            let start = end.next_multiple_of(align.max(1));
            end = start.saturating_add(size).min(MAX_FRAME_BYTES);
            start
        };
        for bank in [FPR, GPR] {
            let (index, bytes) = (usize::from(bank.0), u64::from(self.slot_size(bank).bytes()));
            let count = u64::from(info.allocation(bank).slots);
            self.slots[index] = place(count * bytes, if count > 0 { bytes } else { 1 });
        }
        let objects = &info.objects;
        self.order.clear();
        self.order.extend(0..objects.len());
        self.order.sort_by_key(|&index| (objects[index].layer, objects[index].size));
        self.objects.resize(objects.len(), 0);
        for &index in &self.order {
            // Each has an address of its own, and a large one is aligned for the accesses that copy it.
            let object = &objects[index];
            self.objects[index] = place(object.size.max(1), object.align.max(if object.size >= 16 { 8 } else { 1 }));
        }
        // Arrays move up against the guard, so that one byte too many reaches it.
        let mut limit = end;
        for &index in self.order.iter().rev().take_while(|&&index| objects[index].layer.is_array_or_guard()) {
            limit = limit.saturating_sub(objects[index].size) & objects[index].align.wrapping_neg();
            self.objects[index] = limit;
        }
        end
    }

    pub fn saved_registers(&self) -> impl Iterator<Item = SavedRegister> {
        self.saves.iter().flat_map(|save| {
            let (bank, depth) = (if save.size == Size::X { GPR } else { FPR }, self.save_bytes as u32 - save.offset);
            let second = save.second.map(|number| SavedRegister { bank, number, depth: depth - 8 });
            [SavedRegister { bank, number: save.first, depth }].into_iter().chain(second)
        })
    }

    pub fn saves_link(&self) -> bool {
        self.saved_registers().any(|saved| (saved.bank, saved.number) == (GPR, LINK))
    }

    /// The state between the prologue and an epilogue.
    pub fn in_body(&self) -> CfiState {
        let (base, distance) = match self.has_frame_pointer {
            true => (FRAME_POINTER, self.save_bytes),
            false => (STACK_POINTER, self.save_bytes + self.local_bytes),
        };
        CfiState { base, distance, has_saved: !self.saves.is_empty(), is_signed: self.signing_key.is_some() }
    }

    pub fn slot_size(&self, bank: Bank) -> Size {
        if bank == GPR { Size::X } else { self.vector_slot }
    }

    #[inline]
    pub fn slot(&self, slot: Operand) -> Address {
        let bytes = u64::from(self.slot_size(slot.bank()).bytes());
        self.local((self.slots[usize::from(slot.bank().0)] + u64::from(slot.unit) * bytes) as i64)
    }

    /// Where a reference points, with an offset added, if that is in the frame.
    #[inline]
    pub fn place(&self, reference: Reference, further: i64) -> Option<Address> {
        let sum = |start: u64, offset: i64| (start as i64).wrapping_add(offset).wrapping_add(further);
        let (base, offset) = match reference {
            Reference::Object(index, offset) => return Some(self.local(sum(self.objects[index as usize], offset))),
            Reference::Incoming(offset) => (self.in_body().base, sum(self.in_body().distance, offset)),
            Reference::Outgoing(offset) => (STACK_POINTER, sum(0, offset)),
            _ => return None,
        };
        Some(Address { base, offset })
    }

    #[inline]
    fn local(&self, offset: i64) -> Address {
        let from_record = offset.wrapping_sub(self.local_bytes as i64);
        let is_nearer_record = self.has_frame_pointer && !self.is_variable && offset >= 4096 && from_record >= -256;
        match (self.has_base_pointer, self.is_dynamic || is_nearer_record) {
            (true, _) => Address { base: BASE_POINTER, offset },
            (_, true) => Address { base: FRAME_POINTER, offset: from_record },
            _ => Address { base: STACK_POINTER, offset },
        }
    }
}
