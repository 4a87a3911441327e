//! Loads and stores.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Size, Writeback};
use planish_ir::{Op, Type, Value};
use planish_machine::{Operand, OperandFlags};
use smallvec::SmallVec;

use super::address::Address;
use super::extend::ActiveBits;
use super::prepass::{Lowered, Marks};
use super::{Selector, vector};
use crate::mir::{GPR, ORDERS_ALL_MEMORY, PLAIN_LOAD, PLAIN_STORE, ZR};
use crate::types::{size_of, width_of};

impl Selector<'_> {
    fn access_size(&self, ty: Type) -> Size {
        if ty.is_vector() { Size::scalar(self.module.layout.bits(ty) / 8) } else { size_of(ty) }
    }

    fn load_opcode(&self, ty: Type, is_signed: bool) -> (Opcode, Size) {
        match (ty, is_signed) {
            (Type::I1 | Type::I8, false) => (LDRB, Size::W),
            (Type::I16, false) => (LDRH, Size::W),
            (Type::I8, true) => (LDRSB, Size::X),
            (Type::I16, true) => (LDRSH, Size::X),
            (Type::I32, true) => (LDRSW, Size::X),
            _ => (LDR, self.access_size(ty)),
        }
    }

    fn store_opcode(&self, ty: Type) -> (Opcode, Size) {
        match ty {
            Type::I1 | Type::I8 => (STRB, Size::W),
            Type::I16 => (STRH, Size::W),
            _ => (STR, self.access_size(ty)),
        }
    }

    /// A plain load that no IR instruction stands for.
    pub(super) fn load(&mut self, ty: Type, address: Address) -> Operand {
        let ((opcode, size), result) = (self.load_opcode(ty, false), self.temp_for(ty));
        self.emit(opcode, address.modifiers(size), &[result], &[address.base, address.offset]);
        self.touches(PLAIN_LOAD);
        if size == Size::W { self.bounded(result, width_of(ty).max(8)) } else { result }
    }

    pub(super) fn store(&mut self, ty: Type, value: Operand, address: Address) {
        let (opcode, size) = self.store_opcode(ty);
        self.emit(opcode, address.modifiers(size), &[], &[value, address.base, address.offset]);
        self.touches(PLAIN_STORE);
    }

    pub(super) fn select_load(&mut self, inst: Value) -> Operand {
        let (node, state) = (&self.func[inst], self.state(inst));
        if node.access().is_atomic() {
            return self.select_atomic(inst);
        }
        let is_signed = state.marks.prefers_signed();
        if let (true, Lowered::Operand(lane)) = (state.marks.contains(Marks::IN_VECTOR), state.result) {
            let (bytes, is_demanded) = (width_of(node.ty) / 8, state.marks.contains(Marks::DEMANDED));
            self.access(inst, LDR, Size::scalar(bytes), Some(lane), None);
            return if is_demanded { vector::to_general(self, bytes, (lane, 0), is_signed) } else { Operand::ABSENT };
        }
        let ((opcode, size), result) = (self.load_opcode(node.ty, is_signed), self.temp_for(node.ty));
        self.access(inst, opcode, size, Some(result), None);
        if size.is_general() {
            self.set_active_bits(result, ActiveBits::new(width_of(node.ty), is_signed))
        } else {
            result
        }
    }

    pub(super) fn select_store(&mut self, inst: Value) -> Operand {
        let (node, value) = (&self.func[inst], self.func[inst].arg(1));
        if node.access().is_atomic() {
            return self.select_atomic(inst);
        }
        let is_done = self.state(inst).marks.contains(Marks::IS_MERGED);
        if is_done || self.subtarget.optimize && self.merge_stores(inst).is_some() {
            return Operand::ABSENT;
        }
        let stored = &self.func[value];
        if (stored.ty.is_vector() || stored.op == Op::ExtractElement)
            && self.state(inst).partner.is_none()
            && vector::store(self, inst).is_some()
        {
            return Operand::ABSENT;
        }
        let (ty, source) = match stored.op {
            _ if stored.ty.is_vector() => (stored.ty, self.reg(value)),
            Op::Const => {
                let bits = stored.bits().unwrap_or(0);
                (Type::int(width_of(stored.ty)), if bits == 0 { ZR } else { self.constant(GPR, bits) })
            }
            // The bits go to memory from the bank that they are in.
            Op::Bitcast if self.state(inst).partner.is_none() => (self.ty(stored.arg(0)), self.reg(stored.arg(0))),
            _ if self.state(inst).partner.is_some() => (stored.ty, self.reg(value)),
            _ => (stored.ty, self.reg(self.low_bits_of(value, width_of(stored.ty)))),
        };
        let (opcode, size) = self.store_opcode(ty);
        self.access(inst, opcode, size, None, Some(source));
        Operand::ABSENT
    }

    /// Emits the instruction for an access, with the increment that it is paired with.
    #[inline]
    fn access(&mut self, inst: Value, opcode: Opcode, size: Size, loaded: Option<Operand>, stored: Option<Operand>) {
        let (pointer, plain) = (self.func[inst].arg(0), if stored.is_some() { PLAIN_STORE } else { PLAIN_LOAD });
        let memory = if self.func[inst].access().is_simple() { plain } else { ORDERS_ALL_MEMORY };
        let Some(sum) = self.state(inst).partner.expand() else {
            let address = self.address(pointer, opcode.access_bytes(size));
            let uses = [stored.unwrap_or(ZR), address.base, address.offset];
            let uses = &uses[usize::from(stored.is_none())..];
            self.emit(opcode, address.modifiers(size), loaded.as_slice(), uses);
            return self.touches(memory);
        };
        let (base, step) = self.with_constant(sum, Op::PtrAdd).expect("an increment adds a constant");
        let (old, new) = (self.reg(base).with(OperandFlags::TIED), self.temp(GPR));
        let defs: SmallVec<[Operand; 2]> = loaded.into_iter().chain([new.with(OperandFlags::TIED)]).collect();
        let uses: SmallVec<[Operand; 3]> = stored.into_iter().chain([old, Operand::immediate(step as u32)]).collect();
        let writeback = if pointer == sum { Writeback::Pre } else { Writeback::Post };
        self.emit(opcode, size.with(writeback), &defs, &uses);
        self.touches(memory);
        self.state_mut(sum).result = Lowered::Operand(new);
    }
}
