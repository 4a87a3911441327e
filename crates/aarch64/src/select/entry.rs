//! Parameters, stack objects and variable argument lists.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Logical, Modifiers, Size};
use planish_ir::{ArrayKind, Op, Result, Type, Value};
use planish_machine::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::address::Address;
use super::survey::Marks;
use crate::abi::{ARGUMENT_REGISTERS, Assigner, INDIRECT_RESULT, Location, STACK_ALIGNMENT};
use crate::expand::ADDRESS_TAKEN;
use crate::facts::{Layer, StackObject};
use crate::features::Features;
use crate::mir::{self, FPR, GPR, Reference, SP};

/// The most bytes that one stack object, or the arguments of one call, may take.
const LARGEST_OBJECT: u64 = 1 << 40;
const QUAD: Type = Type::I64.vector(2);

/// What the entry provides to the rest of the function, as far as that has asked for it.
#[derive(Default)]
pub(super) struct Frame {
    pub params: Assigner,
    result_pointer: Option<Operand>,
    /// The argument registers that no parameter takes, each fixed to its unit.
    unnamed: Option<SmallVec<[Operand; 2]>>,
    /// The objects that those are saved in, by bank.
    save_areas: Option<[u32; 2]>,
}

impl Selector<'_> {
    pub(super) fn plan_frame(&mut self) -> Result<()> {
        for param in &self.subject.prototype.params {
            self.frame.params.place(self.module, param.ty, &param.attributes);
        }
        if self.facts.has_dynamic_stack {
            // Each dynamic object lies above the room for arguments, so that must be known first.
            let insts = self.func.blocks.values().flat_map(|block| &block.insts);
            let calls = insts.filter(|&&inst| self.func[inst].op == Op::Call);
            let most = calls.map(|&call| self.place_arguments(call).stack_bytes).max();
            self.facts.outgoing_bytes = most.unwrap_or(0).next_multiple_of(STACK_ALIGNMENT);
        }
        Ok(())
    }

    pub(super) fn new_object(&mut self, size: u64, align: u64) -> Result<u32> {
        if size > LARGEST_OBJECT {
            return Err(self.unsupported(format_args!("a stack object of more than {LARGEST_OBJECT} bytes")));
        }
        self.facts.objects.push(StackObject { size: size.max(1), align, layer: Layer::Plain });
        Ok(self.facts.objects.len() as u32 - 1)
    }

    pub(super) fn place_object(&mut self, alloca: Value, size: u64) -> Result<()> {
        self.position = self.func[alloca].position;
        let access = self.func[alloca].access();
        let layer = match access.array_kind() {
            ArrayKind::Buffer => Layer::Buffer,
            ArrayKind::Large => Layer::LargeArray,
            ArrayKind::Small => Layer::SmallArray,
            ArrayKind::None if access.contains(ADDRESS_TAKEN) => Layer::AddressTaken,
            ArrayKind::None => Layer::Plain,
        };
        // What is copied in wide pieces can then use their scaled offsets. But padding after an array hides an overrun.
        let best =
            if layer < Layer::SmallArray { size.min(8).next_power_of_two() } else { 1 << (size | 8).trailing_zeros() };
        let object = self.new_object(size, access.align().max(best))?;
        self.facts.objects[object as usize].layer = layer;
        let info = self.info_mut(alloca);
        (info.result, info.marks) = (Operand::immediate(object), info.marks | Marks::IS_OBJECT);
        Ok(())
    }

    /// A dynamic object takes over the room for arguments, and new room is made below it.
    pub(super) fn select_alloca(&mut self, alloca: Value) -> Operand {
        let (node, room) = (&self.func[alloca], self.facts.outgoing_bytes as i64);
        let (stack, size) = (self.int(MOV_SP, Size::X, &[SP]), self.reg(node.arg(0)));
        let top = if room == 0 { stack } else { self.add_immediate(Size::X, stack, room) };
        let unaligned = self.int(SUB, Size::X, &[top, size]);
        let mask = Logical::new(Size::X, node.access().align().max(STACK_ALIGNMENT).wrapping_neg());
        let object =
            self.int(AND_IMM, Modifiers::new(Size::X).with(mask.expect("it is one run of ones")), &[unaligned]);
        let bottom = if room == 0 { object } else { self.add_immediate(Size::X, object, -room) };
        self.pseudo(mir::Op::SetStack, &[], &[bottom]).memory = mir::ORDERS_ALL_MEMORY;
        object
    }

    pub(super) fn location_of_param(&self, param: Value) -> Option<Location> {
        let before: usize = (0..param.index()).map(|index| self.pieces(&self.ty(Value::new(index))).len()).sum();
        self.frame.params.locations.get(before).copied()
    }

    /// Where a result that is too large for registers goes.
    pub(super) fn result_pointer(&mut self) -> Operand {
        let pointer = self.frame.result_pointer.unwrap_or_else(|| self.temp(GPR));
        *self.frame.result_pointer.insert(pointer)
    }

    pub(super) fn unnamed_registers(&mut self) -> SmallVec<[Operand; 2]> {
        if self.frame.unnamed.is_none() {
            let units = [GPR, FPR].into_iter().flat_map(|bank| self.unnamed_units(bank).map(move |unit| (bank, unit)));
            let units: SmallVec<[_; 16]> = units.collect();
            self.frame.unnamed = Some(units.into_iter().map(|(bank, unit)| self.temp(bank).fixed(unit)).collect());
        }
        self.frame.unnamed.clone().unwrap_or_default()
    }

    fn unnamed_units(&self, bank: planish_machine::Bank) -> std::ops::Range<u16> {
        let exists = bank == GPR || self.features.contains(Features::FLOATS);
        if exists { self.frame.params.next[usize::from(bank.0)]..ARGUMENT_REGISTERS } else { 0..0 }
    }

    /// Fills a `va_list`: the stack, the top of each bank's save area, and how far below that its next argument lies.
    pub(super) fn start_list(&mut self, list: Value) -> Result<()> {
        let sizes = [8 * self.unnamed_units(GPR).len() as u64, 16 * self.unnamed_units(FPR).len() as u64];
        let areas = match self.frame.save_areas {
            Some(areas) => areas,
            None => [self.new_object(sizes[0].next_multiple_of(16), 16)?, self.new_object(sizes[1], 16)?],
        };
        self.frame.save_areas = Some(areas);
        self.unnamed_registers();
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

    pub(super) fn copy_list(&mut self, to: Value, from: Value) {
        let (to, from, offsets) = (self.reg(to), self.reg(from), [0, 8, 16, 24]);
        let words = offsets.map(|offset| self.load(Type::I64, Address::at(from, offset)));
        words.into_iter().zip(offsets).for_each(|(word, offset)| self.store(Type::I64, word, Address::at(to, offset)));
    }

    pub(super) fn select_entry(&mut self) -> Result<()> {
        let mut defs: SmallVec<[Operand; 8]> = self.frame.unnamed.iter().flatten().copied().collect();
        defs.extend(self.frame.result_pointer.map(|pointer| pointer.fixed(INDIRECT_RESULT)));
        let entry = self.tables.pending.len();
        self.pseudo(mir::Op::Entry, &[], &[]);
        let mut locations = std::mem::take(&mut self.frame.params.locations).into_iter();
        for param in self.func.params() {
            let (ty, is_wanted) = (self.ty(param), self.info(param).marks.contains(Marks::WANTED));
            let mut pieces = SmallVec::<[Operand; 4]>::new();
            for (&piece, location) in self.pieces(&ty).iter().zip(&mut locations).filter(|_| is_wanted) {
                pieces.push(match location {
                    Location::Register(unit) => {
                        defs.push(self.temp_for(piece).fixed(unit));
                        defs[defs.len() - 1].plain()
                    }
                    Location::Stack(offset) => {
                        let address = Address::at(self.facts.reference(Reference::Incoming(offset as i64)), 0);
                        self.load(piece, address)
                    }
                    Location::Copied { offset, .. } => self.reference(GPR, Reference::Incoming(offset as i64)),
                });
            }
            match pieces[..] {
                [whole] if !ty.is_compound() => self.info_mut(param).result = whole,
                _ => self.define_members(param, &pieces),
            }
        }
        self.tables.pending[entry].inst = self.code.new_inst(mir::Op::Entry, &defs, &[], self.subject.position());
        self.save_unnamed();
        // IR from before `llvm.threadlocal.address` uses such a variable like any other, in a vector's lanes too.
        let vectors = self.tables.computed_constants.iter().filter(|&&value| self.func[value].ty.is_vector());
        let lanes: Vec<Value> = vectors.flat_map(|&vector| self.func.args(vector)).copied().collect();
        lanes.into_iter().for_each(|lane| _ = self.reg(lane));
        self.tables.computed_constants.sort_by_key(|&value| !self.func[value].ty.is_vector());
        while let Some(value) = self.tables.computed_constants.pop() {
            let is_vector = self.ty(value).is_vector();
            self.info_mut(value).result =
                if is_vector { super::vector::build(self, value) } else { self.thread_local_address(value) };
        }
        Ok(())
    }

    fn save_unnamed(&mut self) {
        let Some(areas) = self.frame.save_areas else { return };
        for register in self.unnamed_registers() {
            let (bank, ty, size) = if register.bank() == GPR { (0, Type::I64, 8) } else { (1, QUAD, 16) };
            let top = self.facts.objects[areas[bank] as usize].size as i64;
            let place = Reference::Object(areas[bank], top - size * i64::from(ARGUMENT_REGISTERS - register.unit));
            let address = Address::at(self.facts.reference(place), 0);
            self.store(ty, register.plain(), address);
        }
    }
}
