//! Parameters, stack objects and variable argument lists.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Logical, Size};
use planish_ir::{Access, ArrayKind, Op, Result, Type, Value};
use planish_machine::Operand;
use smallvec::SmallVec;

use super::address::Address;
use super::prepass::{Lowered, Marks};
use super::{Selector, vector};
use crate::abi::{ARGUMENT_REGISTERS, Assigner, INDIRECT_RESULT, Location, STACK_ALIGN};
use crate::features::Features;
use crate::function_info::{ProtectorLayer, StackObject};
use crate::mir::{self, FPR, GPR, Reference, SP};

/// The most bytes that one stack object, or the arguments of one call, may take.
const LARGEST_OBJECT: u64 = 1 << 40;
const QUAD: Type = Type::I64.vector(2);

/// What the entry provides to the rest of the function, as far as that demands it.
#[derive(Default)]
pub(super) struct Frame {
    pub params: Assigner,
    result_pointer: Option<Operand>,
    /// The argument registers that no parameter takes, each fixed to its unit.
    variadic: Option<SmallVec<[Operand; 2]>>,
    /// The objects that those are saved in, by bank.
    save_areas: Option<[u32; 2]>,
}

impl Selector<'_> {
    pub(super) fn plan_frame(&mut self) -> Result<()> {
        for param in &self.subtarget.prototype.params {
            self.frame.params.place(self.module, param.ty, &param.attributes);
        }
        if self.info.has_dynamic_stack {
            // Each dynamic object lies above the room for arguments, so that must be known first.
            let insts = self.func.blocks.values().flat_map(|block| &block.insts);
            let calls = insts.filter(|&&inst| self.func[inst].op == Op::Call);
            let most = calls.map(|&call| self.place_arguments(call).stack_bytes).max();
            self.info.outgoing_bytes = most.unwrap_or(0).next_multiple_of(STACK_ALIGN);
        }
        Ok(())
    }

    pub(super) fn new_object(&mut self, size: u64, align: u64) -> Result<u32> {
        if size > LARGEST_OBJECT {
            return Err(self.unsupported(format_args!("a stack object of more than {LARGEST_OBJECT} bytes")));
        }
        self.info.objects.push(StackObject { size: size.max(1), align, layer: ProtectorLayer::Plain });
        Ok(self.info.objects.len() as u32 - 1)
    }

    pub(super) fn place_object(&mut self, alloca: Value, size: u64) -> Result<()> {
        self.position = self.func[alloca].position;
        let access = self.func[alloca].access();
        let layer = match access.array_kind() {
            ArrayKind::Buffer => ProtectorLayer::Buffer,
            ArrayKind::Large => ProtectorLayer::LargeArray,
            ArrayKind::Small => ProtectorLayer::SmallArray,
            ArrayKind::None if access.contains(Access::ADDRESS_TAKEN) => ProtectorLayer::AddressTaken,
            ArrayKind::None => ProtectorLayer::Plain,
        };
        // What is copied in wide pieces can then use their scaled offsets. But padding after an array hides an overrun.
        let best =
            if layer.is_array_or_guard() { 1 << (size | 8).trailing_zeros() } else { size.min(8).next_power_of_two() };
        let object = self.new_object(size, access.align().max(best))?;
        self.info.objects[object as usize].layer = layer;
        self.state_mut(alloca).result = Lowered::Object(object);
        Ok(())
    }

    /// A dynamic object takes over the room for arguments, and new room is made below it.
    pub(super) fn select_alloca(&mut self, alloca: Value) -> Operand {
        let (node, room) = (&self.func[alloca], self.info.outgoing_bytes as i64);
        let (stack, size) = (self.int(MOV_SP, Size::X, &[SP]), self.reg(node.arg(0)));
        let top = if room == 0 { stack } else { self.add_immediate(Size::X, stack, room) };
        let unaligned = self.int(SUB, Size::X, &[top, size]);
        let mask = Logical::new(Size::X, node.access().align().max(STACK_ALIGN).wrapping_neg());
        let object = self.int(AND_IMM, Size::X.with(mask.expect("it is one run of ones")), &[unaligned]);
        let bottom = if room == 0 { object } else { self.add_immediate(Size::X, object, -room) };
        self.pseudo(mir::Op::SetStack, &[], &[bottom]).memory = mir::ORDERS_ALL_MEMORY;
        object
    }

    /// Whether the value is a `byval` parameter whose copy lies at this offset.
    pub(super) fn is_copied_param(&self, value: Value, at: u64) -> bool {
        let before = (0..value.index()).map(|index| self.pieces(&self.func[Value::new(index)].ty).len());
        let location =
            (self.func[value].op == Op::Param).then(|| self.frame.params.locations.get(before.sum::<usize>()));
        matches!(location.flatten(), Some(&Location::Copied { offset, .. }) if offset == at)
    }

    /// Where a result that is too large for registers goes.
    pub(super) fn result_pointer(&mut self) -> Operand {
        let pointer = self.frame.result_pointer.unwrap_or_else(|| self.temp(GPR));
        *self.frame.result_pointer.insert(pointer)
    }

    pub(super) fn variadic_registers(&mut self) -> SmallVec<[Operand; 2]> {
        if self.frame.variadic.is_none() {
            let units = [GPR, FPR].into_iter().flat_map(|bank| self.variadic_units(bank).map(move |unit| (bank, unit)));
            let units: SmallVec<[_; 16]> = units.collect();
            self.frame.variadic = Some(units.into_iter().map(|(bank, unit)| self.temp(bank).fixed(unit)).collect());
        }
        self.frame.variadic.clone().unwrap_or_default()
    }

    fn variadic_units(&self, bank: planish_machine::Bank) -> std::ops::Range<u16> {
        let exists = bank == GPR || self.features.contains(Features::FLOATS);
        if exists { self.frame.params.next[usize::from(bank.0)]..ARGUMENT_REGISTERS } else { 0..0 }
    }

    /// Fills a `va_list`: the stack, the top of each bank's save area, and how far below that its next argument lies.
    pub(super) fn va_start(&mut self, list: Value) -> Result<()> {
        let sizes = [8 * self.variadic_units(GPR).len() as u64, 16 * self.variadic_units(FPR).len() as u64];
        let areas = match self.frame.save_areas {
            Some(areas) => areas,
            None => [self.new_object(sizes[0].next_multiple_of(16), 16)?, self.new_object(sizes[1], 16)?],
        };
        self.frame.save_areas = Some(areas);
        self.variadic_registers();
        let top = |bank: usize| Reference::Object(areas[bank], sizes[bank].next_multiple_of(16) as i64);
        let [general, vector] = sizes.map(|size| u64::from((size as u32).wrapping_neg()));
        let words = [
            Reference::Incoming(self.frame.params.stack_bytes as i64),
            top(0),
            top(1),
            Reference::Bits(vector << 32 | general),
        ];
        let list = self.reg(list);
        for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
            let word = self.reference(GPR, word);
            self.store(Type::I64, word, Address::at(list, offset));
        }
        Ok(())
    }

    pub(super) fn va_copy(&mut self, to: Value, from: Value) {
        let (to, from, offsets) = (self.reg(to), self.reg(from), [0, 8, 16, 24]);
        let words = offsets.map(|offset| self.load(Type::I64, Address::at(from, offset)));
        words.into_iter().zip(offsets).for_each(|(word, offset)| self.store(Type::I64, word, Address::at(to, offset)));
    }

    pub(super) fn select_entry(&mut self) -> Result<()> {
        let mut defs: SmallVec<[Operand; 8]> = self.frame.variadic.iter().flatten().copied().collect();
        defs.extend(self.frame.result_pointer.map(|pointer| pointer.fixed(INDIRECT_RESULT)));
        let entry = self.tables.selected.len();
        self.pseudo(mir::Op::Entry, &[], &[]);
        let mut locations = std::mem::take(&mut self.frame.params.locations).into_iter();
        for param in self.func.params() {
            let (ty, is_demanded) = (self.ty(param), self.state(param).marks.contains(Marks::DEMANDED));
            let mut pieces = SmallVec::<[Operand; 4]>::new();
            for (&piece, location) in
                self.pieces(&self.func[param].ty).iter().zip(&mut locations).filter(|_| is_demanded)
            {
                pieces.push(match location {
                    Location::Register(unit) => {
                        defs.push(self.temp_for(piece).fixed(unit));
                        defs[defs.len() - 1].plain()
                    }
                    Location::Stack(offset) => {
                        let address = self.frame_address(Reference::Incoming(offset as i64));
                        self.load(piece, address)
                    }
                    Location::Copied { offset, .. } => self.reference(GPR, Reference::Incoming(offset as i64)),
                });
            }
            match pieces[..] {
                [whole] if !ty.is_compound() => self.state_mut(param).result = Lowered::Operand(whole),
                _ => self.define_members(param, &pieces),
            }
        }
        self.tables.selected[entry] = self.code.new_inst(mir::Op::Entry, &defs, &[], self.subtarget.position());
        self.save_variadic();
        // IR from before `llvm.threadlocal.address` uses such a variable like any other, in a vector's lanes too.
        let vectors = self.tables.computed_constants.iter().filter(|&&value| self.func[value].ty.is_vector());
        let lanes: Vec<Value> = vectors.flat_map(|&vector| self.func.args(vector)).copied().collect();
        lanes.into_iter().for_each(|lane| _ = self.reg(lane));
        self.tables.computed_constants.sort_by_key(|&value| !self.func[value].ty.is_vector());
        while let Some(value) = self.tables.computed_constants.pop() {
            let result =
                if self.ty(value).is_vector() { vector::build(self, value) } else { self.thread_local_address(value) };
            self.state_mut(value).result = Lowered::Operand(result);
        }
        Ok(())
    }

    fn save_variadic(&mut self) {
        let Some(areas) = self.frame.save_areas else { return };
        for register in self.variadic_registers() {
            let (bank, ty, size) = if register.bank() == GPR { (0, Type::I64, 8) } else { (1, QUAD, 16) };
            let top = self.info.objects[areas[bank] as usize].size as i64;
            let place = Reference::Object(areas[bank], top - size * i64::from(ARGUMENT_REGISTERS - register.unit));
            let address = self.frame_address(place);
            self.store(ty, register.plain(), address);
        }
    }
}
