//! Calls, and the parameters and results of a function that is called.

use planish_amdgpu_isa::{self as isa, Feature, Modifiers, Opcode};
use planish_ir::{Node, ParamAttributes, ParamFlags, Result, Type, Value};
use planish_machine::{Bank, Memory, Operand};

use super::Selector;
use super::emit::Alu;
use super::source::Src;
use super::values::Units;
use crate::abi;
use crate::inputs::Inputs;
use crate::mir::{self, Op, SGPR, VGPR, space};
use crate::usage::ALL_INPUTS;

pub const STACK_POINTER: Src = Src::word(mir::special(isa::Operand::Sgpr(abi::STACK_POINTER)));
pub const FRAME_POINTER: Src = Src::word(mir::special(isa::Operand::Sgpr(abi::FRAME_POINTER)));
const ITEMS: [Inputs; 3] = [Inputs::ITEM_X, Inputs::ITEM_Y, Inputs::ITEM_Z];

/// Where one word of an argument travels.
#[derive(Clone, Copy)]
enum Place {
    Register(Bank, u16),
    Stack(u32),
}

type Received = std::result::Result<Operand, u32>;

/// Hands out the places of a function's arguments, in order.
struct Places {
    sgprs: std::vec::IntoIter<u16>,
    vgprs: std::ops::Range<u16>,
    stack_bytes: u32,
}

impl Places {
    fn new(gpu: isa::Gpu) -> Places {
        let sgprs: Vec<_> = abi::argument_sgprs(gpu).collect();
        Places { sgprs: sgprs.into_iter(), vgprs: 0..abi::ITEM_IDS, stack_bytes: 0 }
    }

    fn word(&mut self, flags: ParamFlags) -> Place {
        let scalar = flags.contains(ParamFlags::IN_REGISTER).then(|| self.sgprs.next()).flatten();
        let register = scalar.map(|unit| (SGPR, unit)).or_else(|| Some((VGPR, self.vgprs.next()?)));
        register.map_or_else(|| Place::Stack(self.memory(4, 4)), |(bank, unit)| Place::Register(bank, unit))
    }

    fn memory(&mut self, size: u32, align: u32) -> u32 {
        let start = self.stack_bytes.next_multiple_of(align.max(4));
        self.stack_bytes = start + size.next_multiple_of(4);
        start
    }
}

/// The callee's side.
impl Selector<'_> {
    pub fn enter_function(&mut self) -> Result<()> {
        self.out.properties.stack.has_pointer = true;
        let mut defs = Vec::new();
        self.entry.return_address = self.receive(&mut defs, SGPR, abi::RETURN_ADDRESS, 2);
        self.receive_inputs(&mut defs);

        let mut places = Places::new(self.gpu);
        let mut received = Vec::new();
        for (value, param) in self.func.params().zip(&self.subtarget.prototype.params) {
            let words = match self.copied_object(&param.attributes)? {
                Some((size, align)) => Err(places.memory(size, align)),
                None => Ok((0..self.abi_words(self.func[value].ty))
                    .map(|_| self.receive_word(&mut places, param.attributes.flags, &mut defs))
                    .collect::<Vec<_>>()),
            };
            received.push((value, words));
        }
        // The address of the variable arguments comes after the others.
        let rest = (0..2 * usize::from(self.subtarget.prototype.variadic))
            .map(|_| self.receive_word(&mut places, ParamFlags::empty(), &mut defs));
        let rest: Vec<_> = rest.collect();
        self.emit_tuples(Op::Entry, &defs, &[]);
        self.out.properties.stack.bytes = places.stack_bytes;

        for (value, words) in received {
            match words {
                Err(offset) => {
                    let address = self.word_op(Alu::ADD, FRAME_POINTER, Src::imm(offset));
                    self.define(value, address);
                }
                Ok(words) => {
                    let words = self.load_missing(words);
                    self.define_from_words(value, &words);
                }
            }
        }
        self.entry.variable_arguments = self.load_missing(rest);
        Ok(())
    }

    /// The register that the next word is in, or else its place on the stack.
    fn receive_word(&mut self, places: &mut Places, flags: ParamFlags, defs: &mut Vec<Units>) -> Received {
        match places.word(flags) {
            Place::Register(bank, unit) => Ok(self.receive(defs, bank, unit, 1).low),
            Place::Stack(offset) => Err(offset),
        }
    }

    fn load_missing(&mut self, words: Vec<Received>) -> Units {
        words.into_iter().map(|word| word.unwrap_or_else(|at| self.load_word(FRAME_POINTER, at))).collect()
    }

    /// A `va_list` is the address of the next argument.
    pub fn start_variable_arguments(&mut self, node: &Node) -> Result<()> {
        let transfer = self.transfer(&node.with_access(planish_ir::Access::empty().with_align(8)))?;
        let address = self.entry.variable_arguments.clone();
        if address.is_empty() {
            return Err(self.refuse(node));
        }
        let address = self.tuple_in(VGPR, &address);
        self.store_words(&transfer, &address);
        Ok(())
    }

    fn receive_inputs(&mut self, defs: &mut Vec<Units>) {
        let wanted = self.module_info.usage.inputs;
        for (input, unit) in abi::SCALAR_INPUTS.into_iter().filter(|row| wanted.contains(row.0)) {
            let location = ALL_INPUTS.locate(self.gpu, input);
            match location.register {
                ttmp @ isa::Operand::Ttmp(_) => self.entry.add(input, Src::word(mir::special(ttmp)), location.field),
                _ => {
                    let src = self.receive(defs, SGPR, unit, super::entry::words_of(input));
                    self.entry.add(input, src, None);
                }
            }
        }
        if ITEMS.iter().any(|&input| wanted.contains(input)) {
            let ids = self.receive(defs, VGPR, abi::ITEM_IDS, 1);
            (0..).zip(ITEMS).for_each(|(axis, input)| self.entry.add(input, ids, Some((10 * axis, 10))));
        }
    }

    pub fn leave(&mut self, value: Value) -> Result<()> {
        if self.subtarget.is_shader() {
            return self.leave_shader(value);
        }
        if self.subtarget.is_kernel() {
            self.emit_control(Opcode::S_ENDPGM, 0);
            return Ok(());
        }
        let flags = self.subtarget.prototype.result.attributes.flags;
        let words: Units = self.func.args(value).iter().flat_map(|&arg| self.words_of_argument(arg, flags)).collect();
        self.check_result_size(words.len())?;
        let mut uses: Vec<Units> = vec![self.pinned(SGPR, self.entry.return_address, abi::RETURN_ADDRESS)];
        uses.extend((0..).zip(words).map(|(unit, word)| self.pinned(VGPR, Src::word(word), unit)));
        self.emit_tuples(Op::Return, &[], &uses);
        Ok(())
    }
}

/// The caller's side.
impl Selector<'_> {
    pub fn call(&mut self, value: Value, node: &Node) -> Result<()> {
        let (info, args) = (&self.func.calls[node.data as usize], self.func.args(value));
        if let Some(asm) = super::assembly::statement_of(self.func, value) {
            return self.assembly(value, asm);
        }
        if !info.convention.is_ordinary() {
            return Err(self.unsupported(format_args!("a call with calling convention {}", info.convention.0)));
        }
        let mut uses: Vec<Units> = vec![self.value_in(SGPR, args[0]).into()];
        let mut places = Places::new(self.gpu);
        for (index, &arg) in (0..).zip(&args[1..]) {
            let attributes = info.params.iter().find(|param| param.0 == index).map(|param| param.1).unwrap_or_default();
            self.pass_argument(arg, &attributes, &mut places, &mut uses)?;
        }
        let stack = &mut self.out.properties.stack;
        (stack.has_pointer, stack.argument_bytes) = (true, stack.argument_bytes.max(places.stack_bytes));
        let callee =
            self.func[args[0]].symbol().filter(|callee| self.module_info.usage.callees.binary_search(callee).is_ok());
        self.pass_inputs(callee.map_or(ALL_INPUTS, |callee| self.module_info.callees[callee].inputs), &mut uses);

        let results = self.fresh_units(VGPR, self.abi_words(node.ty));
        self.check_result_size(results.len())?;
        let defs: Vec<_> = (0..).zip(&results).map(|(unit, result)| Units::from_slice(&[result.fixed(unit)])).collect();
        self.emit_tuples(self.module_info.convention.call(), &defs, &uses).memory = mir::ORDERS_ALL_MEMORY;
        self.define_from_words(value, &results);
        Ok(())
    }

    fn pass_argument(
        &mut self,
        arg: Value,
        attributes: &ParamAttributes,
        places: &mut Places,
        uses: &mut Vec<Units>,
    ) -> Result<()> {
        if let Some((size, align)) = self.copied_object(attributes)? {
            let (start, source) = (places.memory(size, align), self.src(arg));
            for offset in (0..size).step_by(4) {
                let word = self.load_word(source, offset);
                self.store_argument(word, start + offset);
            }
            return Ok(());
        }
        for word in self.words_of_argument(arg, attributes.flags) {
            match places.word(attributes.flags) {
                Place::Register(bank, unit) => uses.push(self.pinned(bank, Src::word(word), unit)),
                Place::Stack(offset) => self.store_argument(word, offset),
            }
        }
        Ok(())
    }

    fn pass_inputs(&mut self, wanted: Inputs, uses: &mut Vec<Units>) {
        for (input, unit) in abi::SCALAR_INPUTS.into_iter().filter(|row| wanted.contains(row.0)) {
            if !Inputs::GROUPS.contains(input) || !self.gpu.has(Feature::ArchitectedSgprs) {
                let src = if input == Inputs::KERNARG_POINTER { self.hidden_pointer() } else { self.input(input) };
                uses.push(self.pinned(SGPR, src, unit));
            }
        }
        let items = (0..).zip(ITEMS).filter(|&(_, input)| wanted.contains(input));
        let is_packed = self.gpu.has(Feature::PackedWorkItemIds) || !self.subtarget.is_kernel();
        let ids = items.fold(None, |ids, (axis, input)| match self.entry.find(input) {
            (id, _) if is_packed => Some(id),
            (id, _) => Some(self.valu(Opcode::V_LSHL_OR_B32, &[id, Src::imm(10 * axis), ids.unwrap_or(Src::ZERO)])),
        });
        uses.extend(ids.map(|ids| self.pinned(VGPR, ids, abi::ITEM_IDS)));
    }

    /// The stack pointer, in bytes of one lane.
    pub fn stack_top(&mut self) -> Src {
        self.word_op(Alu::LSHR, STACK_POINTER, Src::imm(abi::stack_scale(self.gpu)))
    }

    fn store_argument(&mut self, word: Operand, offset: u32) {
        let (top, word) = (self.stack_top(), self.src_in(VGPR, Src::word(word)));
        let address = self.scratch_address_from(top, offset.into());
        let inst = self.emit_plain(Opcode::SCRATCH_STORE_B32, &[], &[address.vector, word, address.scalar]);
        (inst.modifiers, inst.memory) =
            (Modifiers::NONE.with_offset(address.offset), Memory { writes: space::SCRATCH, ..Memory::default() });
    }
}

/// Both sides.
impl Selector<'_> {
    fn load_word(&mut self, base: Src, offset: u32) -> Operand {
        let (address, word) = (self.scratch_address_from(base, offset.into()), self.fresh(VGPR, 1));
        let inst = self.emit_plain(Opcode::SCRATCH_LOAD_B32, &[word], &[address.vector, address.scalar]);
        (inst.modifiers, inst.memory) =
            (Modifiers::NONE.with_offset(address.offset), Memory { reads: space::SCRATCH, ..Memory::default() });
        word.low
    }

    /// The size and alignment of a `byval` argument.
    fn copied_object(&self, attributes: &ParamAttributes) -> Result<Option<(u32, u32)>> {
        let Some(ty) = attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VALUE)) else {
            return Ok(None);
        };
        let (size, align) = (self.module.size_of(ty), attributes.align.map_or(self.module.align_of(ty), u64::from));
        if size > self.gpu.max_scratch().into() || align > abi::STACK_ALIGN.into() {
            return Err(self.unsupported("a byval argument this large or this strictly aligned"));
        }
        Ok(Some((size as u32, align as u32)))
    }

    fn check_result_size(&self, words: usize) -> Result<()> {
        match words > abi::RESULT_VGPRS {
            true => Err(self.unsupported(format_args!("a result of more than {} registers", abi::RESULT_VGPRS))),
            false => Ok(()),
        }
    }

    pub fn pinned(&mut self, bank: Bank, src: Src, unit: u16) -> Units {
        self.src_in(bank, src).fixed(unit).into()
    }

    /// A lane mask travels as a number in each lane.
    pub fn abi_words(&self, ty: Type) -> usize {
        self.members(ty).into_iter().map(|member| if member == Type::I1 { 1 } else { self.unit_count(member) }).sum()
    }

    pub fn words_of_argument(&mut self, arg: Value, flags: ParamFlags) -> Units {
        let (ty, signed) = (self.func[arg].ty, flags.contains(ParamFlags::SIGN_EXTEND));
        match ty {
            Type::I1 => {
                let mask = self.src(arg);
                self.valu(Opcode::V_CNDMASK_B32, &[Src::ZERO, Src::imm(if signed { !0 } else { 1 }), mask]).into()
            }
            Type::I8 | Type::I16 if signed || flags.contains(ParamFlags::ZERO_EXTEND) => {
                self.extend(arg, signed).into()
            }
            _ if ty.is_compound() => {
                let units = self.units(arg);
                self.keep_members(ty, &units, 1)
            }
            _ => self.units(arg),
        }
    }

    /// The lane mask for a condition that came as a number.
    pub fn lowest_bit(&mut self, word: Operand) -> Src {
        let bit = self.alu(Alu::AND, Src::word(word), Src::imm(1));
        self.restore_mask(bit.low)
    }

    pub fn define_from_words(&mut self, value: Value, mut words: &[Operand]) {
        let mut units = Units::new();
        for member in self.members(self.func[value].ty) {
            let own = words.split_off(..self.abi_words(member)).expect("there is a word for each");
            if member == Type::I1 {
                units.extend(self.lowest_bit(own[0]).units());
            } else {
                units.extend_from_slice(own);
            }
        }
        self.define_units(value, &units);
    }
}
