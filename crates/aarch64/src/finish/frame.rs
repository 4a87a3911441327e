//! Where everything lies in a function's frame. From the caller's stack pointer down:
//!
//! | Part | Holds |
//! |---|---|
//! | saves | the callee-saved registers, with the frame record lowest |
//! | objects | each [`Layer`], with its smallest lowest |
//! | slots | spilled registers |
//! | outgoing | arguments for calls |

use arrayvec::ArrayVec;
use planish_aarch64_isa::Size;
use planish_ir::{Attributes, Error, FunctionFlags, Position, Result};
use planish_machine::{Bank, Operand};

use super::protection::{Key, Protection};
use crate::facts::{Facts, Layer, STACK_ALIGN};
use crate::mir::{BASE_POINTER, FPR, FRAME_POINTER, GPR, LINK, Reference};

/// The number of the stack pointer where it is a base, and in DWARF.
pub const STACK_POINTER: u8 = 31;
/// DWARF's number for v0.
const FIRST_VECTOR: u8 = 64;
/// More than any process's addresses.
const MAX_FRAME_BYTES: u64 = 1 << 52;

/// What an unwinder must know at some point of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Unwinding {
    /// The caller's stack pointer is this register plus this distance.
    pub base: u8,
    pub distance: u64,
    /// The callee-saved registers are in the frame.
    pub has_saved: bool,
    pub is_signed: bool,
}

impl Unwinding {
    pub const ENTRY: Self = Unwinding { base: STACK_POINTER, distance: 0, has_saved: false, is_signed: false };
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
    pub signing_key: Option<Key>,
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
    pub fn lay_out(
        &mut self,
        facts: &Facts,
        attributes: &Attributes,
        protection: Protection,
        at: Position,
    ) -> Result<()> {
        let is_naked = attributes.flags.contains(FunctionFlags::NAKED);
        (self.protection, self.align, self.is_dynamic) = (protection, facts.frame_align(), facts.has_dynamic_stack);
        self.has_frame_pointer = facts.has_frame_pointer() && !is_naked;
        self.has_base_pointer = facts.needs_base_pointer();
        self.is_variable = self.is_dynamic || self.align > STACK_ALIGN;
        self.saves.clear();
        self.save_bytes = 0;
        if !is_naked {
            self.choose_saves(facts);
        }
        let saves_link = self.saved_registers().any(|(number, _)| number == LINK);
        self.signing_key = protection.signs_with.filter(|_| !is_naked && (saves_link || protection.signs_always));
        self.local_bytes = self.place_locals(facts).next_multiple_of(STACK_ALIGN);
        if self.local_bytes >= MAX_FRAME_BYTES {
            return Err(Error::unsupported(at, format_args!("a stack frame of {MAX_FRAME_BYTES} bytes or more")));
        }
        Ok(())
    }

    fn choose_saves(&mut self, facts: &Facts) {
        let is_used = |bank: Bank, number: u8| facts.allocations[usize::from(bank.0)].used.contains(number.into());
        let is_changed = |&number: &u8| match number {
            FRAME_POINTER if self.has_frame_pointer => true,
            LINK if self.has_frame_pointer || facts.has_calls => true,
            BASE_POINTER if self.has_base_pointer => true,
            _ => is_used(GPR, number),
        };
        let general: ArrayVec<u8, 12> = [FRAME_POINTER, LINK].into_iter().chain(19..29).filter(is_changed).collect();
        let vector: ArrayVec<u8, 8> = (8..16).filter(|&number| is_used(FPR, number)).collect();
        for (size, registers) in [(Size::X, &general[..]), (Size::D, &vector)] {
            for pair in registers.chunks(2) {
                let offset = self.save_bytes as u32;
                self.saves.push(Save { size, first: pair[0], second: pair.get(1).copied(), offset });
                self.save_bytes += 8 * pair.len() as u64;
            }
        }
        self.save_bytes = self.save_bytes.next_multiple_of(STACK_ALIGN);
    }

    /// Returns their size, or the limit if it is greater.
    fn place_locals(&mut self, facts: &Facts) -> u64 {
        let mut end = facts.outgoing_bytes.min(MAX_FRAME_BYTES);
        let mut place = |size: u64, align: u64| {
            let start = end.next_multiple_of(align.max(1));
            end = start.saturating_add(size).min(MAX_FRAME_BYTES);
            start
        };
        self.vector_slot = if facts.has_wide_vectors { Size::Q } else { Size::D };
        for bank in [FPR, GPR] {
            let (index, bytes) = (usize::from(bank.0), u64::from(self.slot_size(bank).bytes()));
            let count = u64::from(facts.allocations[index].slots);
            self.slots[index] = place(count * bytes, if count > 0 { bytes } else { 1 });
        }
        let objects = &facts.objects;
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
        for &index in self.order.iter().rev().take_while(|&&index| objects[index].layer >= Layer::SmallArray) {
            limit = limit.saturating_sub(objects[index].size) & objects[index].align.wrapping_neg();
            self.objects[index] = limit;
        }
        end
    }

    pub fn saved_registers(&self) -> impl Iterator<Item = (u8, u32)> {
        self.saves.iter().flat_map(|save| {
            let (bank, depth) =
                (if save.size == Size::X { 0 } else { FIRST_VECTOR }, self.save_bytes as u32 - save.offset);
            [(bank + save.first, depth)].into_iter().chain(save.second.map(|second| (bank + second, depth - 8)))
        })
    }

    /// The state between the prologue and an epilogue.
    pub fn in_body(&self) -> Unwinding {
        let (base, distance) = match self.has_frame_pointer {
            true => (FRAME_POINTER, self.save_bytes),
            false => (STACK_POINTER, self.save_bytes + self.local_bytes),
        };
        Unwinding { base, distance, has_saved: !self.saves.is_empty(), is_signed: self.signing_key.is_some() }
    }

    pub fn slot_size(&self, bank: Bank) -> Size {
        if bank == GPR { Size::X } else { self.vector_slot }
    }

    /// A slot as a base register and an offset.
    #[inline]
    pub fn slot(&self, slot: Operand) -> (u8, i64) {
        let bytes = u64::from(self.slot_size(slot.bank()).bytes());
        self.local((self.slots[usize::from(slot.bank().0)] + u64::from(slot.unit) * bytes) as i64)
    }

    /// The same for a reference, if it is to a place in the frame, with an offset added.
    #[inline]
    pub fn place(&self, reference: Reference, further: i64) -> Option<(u8, i64)> {
        let sum = |start: u64, offset: i64| (start as i64).wrapping_add(offset).wrapping_add(further);
        Some(match reference {
            Reference::Object(index, offset) => self.local(sum(self.objects[index as usize], offset)),
            Reference::Incoming(offset) if self.has_frame_pointer => (FRAME_POINTER, sum(self.save_bytes, offset)),
            Reference::Incoming(offset) => (STACK_POINTER, sum(self.save_bytes + self.local_bytes, offset)),
            Reference::Outgoing(offset) => (STACK_POINTER, sum(0, offset)),
            _ => return None,
        })
    }

    #[inline]
    fn local(&self, offset: i64) -> (u8, i64) {
        let from_record = offset.wrapping_sub(self.local_bytes as i64);
        let is_nearer_record = self.has_frame_pointer && !self.is_variable && offset >= 4096 && from_record >= -256;
        match (self.has_base_pointer, self.is_dynamic || is_nearer_record) {
            (true, _) => (BASE_POINTER, offset),
            (_, true) => (FRAME_POINTER, from_record),
            _ => (STACK_POINTER, offset),
        }
    }
}
