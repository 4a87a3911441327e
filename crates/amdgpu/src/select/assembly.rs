//! Inline assembly: one instruction, whose definitions are the outputs and then the registers that it destroys.

use planish_amdgpu_isa::{Feature, Modifiers, Opcode, Registers};
use planish_ir::{Error, Function, InlineAsm, Op, Result, Type, Value};
use planish_machine::{Bank, Operand, OperandFlags, UnitSet};

use super::Selector;
use super::constraint::{Constraint, Direction, Place};
use super::source::Src;
use super::values::Units;
use crate::abi;
use crate::mir::{self, AGPR, SGPR, VGPR};
use crate::template::{Argument, Template};

/// The statement that a call runs, if it is one.
pub fn statement_of(func: &Function, call: Value) -> Option<&InlineAsm> {
    let callee = &func[func.args(call)[0]];
    (callee.op == Op::InlineAsm).then(|| &func.asms[callee.data as usize])
}

/// Whether it only computes its outputs from its inputs.
pub fn is_pure(asm: &InlineAsm) -> bool {
    !asm.has_side_effects && Constraint::all(asm).all(|constraint| constraint.place != Some(Place::Memory))
}

pub fn has_only_scalar_outputs(asm: &InlineAsm) -> bool {
    let is_vector = |place| matches!(place, Place::Any(bank) | Place::Fixed { bank, .. } if bank != SGPR);
    !Constraint::all(asm).any(|constraint| constraint.is_output() && constraint.place.is_some_and(is_vector))
}

#[derive(Default)]
struct Operands {
    defs: Vec<Units>,
    uses: Vec<Units>,
    arguments: Vec<Argument>,
    m0: Option<Src>,
}

impl Selector<'_> {
    pub fn assembly(&mut self, value: Value, asm: &InlineAsm) -> Result<()> {
        let (ty, args) = (self.func[value].ty, &self.func.args(value)[1..]);
        let types = if ty == Type::VOID { Default::default() } else { self.members(ty) };
        let (outputs, rest): (Vec<_>, Vec<_>) = Constraint::all(asm).partition(Constraint::is_output);
        let (inputs, clobbers): (Vec<_>, Vec<_>) = rest.into_iter().partition(|c| c.direction == Direction::Input);
        if let Some(indirect) = outputs.iter().find(|output| output.place.is_none()) {
            return Err(self.unfit(indirect));
        }
        if outputs.len() != types.len() || inputs.len() != args.len() {
            return Err(Error::new(self.position, "the constraints do not match the operands and the results"));
        }

        let mut operands = Operands::default();
        for (output, &ty) in outputs.iter().zip(&types) {
            self.add_output(output, ty, &mut operands)?;
        }
        // The nth tied definition goes with the nth tied use.
        let mut order: Vec<_> = (0..inputs.len()).collect();
        order.sort_by_key(|&index| if let Some(Place::Tied(output)) = inputs[index].place { output } else { 0 });
        operands.arguments.resize(outputs.len() + inputs.len(), Argument::Constant(0));
        for index in order {
            operands.arguments[outputs.len() + index] =
                self.add_input(&inputs[index], args[index], &outputs, &mut operands)?;
        }
        self.add_clobbers(&clobbers, &mut operands)?;
        if let Some(src) = operands.m0 {
            self.set_m0(src);
            operands.uses.push(Src::M0.into());
        }

        let Operands { defs, uses, arguments, .. } = operands;
        self.count_agprs(&defs, &uses);
        let modifiers = Modifiers::from_bits(self.out.properties.templates.len() as u64);
        let inst = self.emit_tuples(mir::Op::Assembly, &defs, &uses);
        inst.modifiers = modifiers;
        if !is_pure(asm) {
            inst.memory = mir::ORDERS_ALL_MEMORY;
        }
        let results = self.results(&outputs, &types, &defs);
        self.define_units(value, &results);
        let text = String::from_utf8_lossy(&asm.text).into_owned();
        self.out.properties.templates.push(Template { text, arguments });
        Ok(())
    }

    fn count_agprs(&mut self, defs: &[Units], uses: &[Units]) {
        let [written, read] = [defs, uses].map(|tuples| {
            let is_apart =
                |tuple: &&Units| tuple[0].takes_unit_of(AGPR) && !tuple[0].flags.contains(OperandFlags::FIXED);
            tuples.iter().filter(is_apart).map(|tuple| tuple.len().next_multiple_of(2) as u32).sum::<u32>()
        });
        let fixed = u32::from((fixed_units(defs, AGPR) | fixed_units(uses, AGPR)).end());
        let agprs = &mut self.out.properties.assembly_agprs;
        agprs.at_once = agprs.at_once.max(fixed + written + read).min(mir::FILE_UNITS);
        agprs.written += written;
    }

    fn unfit(&self, constraint: &Constraint) -> Error {
        self.unsupported(format_args!("the constraint '{}' for this operand", constraint.text))
    }

    /// A condition is a lane mask in SGPRs, and a number in each lane elsewhere.
    fn words_in(&self, bank: Bank, ty: Type) -> usize {
        if ty == Type::I1 && bank != SGPR { 1 } else { self.unit_count(ty) }
    }

    /// The bank of a register operand, and the unit that it must start at.
    fn registers_for(&mut self, constraint: &Constraint, ty: Type) -> Result<(Bank, Option<u16>)> {
        let (bank, first) = match constraint.place {
            Some(Place::Any(bank)) => (bank, None),
            Some(Place::Fixed { bank, first, count }) => {
                let words = self.words_in(bank, ty) as u16;
                let is_usable =
                    (first..first + words).all(|unit| self.usable_units(bank).is_ok_and(|set| set.contains(unit)));
                if count.is_some_and(|count| count != words) || !is_usable {
                    return Err(self.unfit(constraint));
                }
                (bank, Some(first))
            }
            _ => return Err(self.unfit(constraint)),
        };
        if self.words_in(bank, ty) > 32 || bank == AGPR && !self.gpu.has(Feature::Agprs) {
            return Err(self.unfit(constraint));
        }
        Ok((bank, first))
    }

    fn usable_units(&self, bank: Bank) -> Result<UnitSet> {
        if bank != SGPR {
            let budget =
                if bank == AGPR && !self.gpu.has(Feature::Agprs) { 0 } else { self.subtarget.vgpr_budget()? };
            return Ok(UnitSet::range(0..budget.min(mir::FILE_UNITS) as u16));
        }
        let has_frame = !self.subtarget.is_kernel() || self.module_info.usage.has_calls();
        let all =
            UnitSet::range(0..self.gpu.addressable_sgprs() as u16) | UnitSet::range(Registers::VCC..Registers::VCC + 2);
        Ok(all - abi::reserved_sgprs(self.gpu, has_frame))
    }

    fn add_output(&mut self, output: &Constraint, ty: Type, operands: &mut Operands) -> Result<()> {
        let argument = match (output.place, self.unit_count(ty)) {
            (Some(Place::Scc), 1) => Argument::Named("src_scc"),
            (Some(Place::Scc), _) if ty == Type::I1 => Argument::Named("src_scc"),
            (Some(Place::M0), 1) => Argument::Named("m0"),
            (Some(Place::Exec(0)), 2) => Argument::Named("exec"),
            (Some(Place::Exec(half)), 1) => Argument::Named(["exec_lo", "exec_hi"][half]),
            _ => {
                let (bank, first) = self.registers_for(output, ty)?;
                let mut units = self.fresh_units(bank, self.words_in(bank, ty));
                units[0] = first.map_or(units[0], |unit| units[0].fixed(unit));
                units[0].flags.set(OperandFlags::EARLY, output.direction == Direction::EarlyOutput);
                self.add_tuple(output, units, &mut operands.defs)?;
                Argument::Definition(operands.defs.len() - 1)
            }
        };
        operands.arguments.push(argument);
        Ok(())
    }

    fn add_tuple(&self, constraint: &Constraint, tuple: Units, list: &mut Vec<Units>) -> Result<()> {
        if !(fixed_units(list, tuple[0].bank()) & fixed_units(std::slice::from_ref(&tuple), tuple[0].bank())).is_empty()
        {
            return Err(Error::new(self.position, format!("'{}' names a register twice", constraint.text)));
        }
        list.push(tuple);
        Ok(())
    }

    fn add_input(
        &mut self,
        input: &Constraint,
        arg: Value,
        outputs: &[Constraint],
        operands: &mut Operands,
    ) -> Result<Argument> {
        let ty = self.func[arg].ty;
        if let Some(value) =
            self.assembly_constant(arg).filter(|&value| input.takes(value, self.module.layout.bits(ty)))
        {
            return Ok(Argument::Constant(value));
        }
        let (constraint, tied) = match input.place {
            Some(Place::Tied(output)) => {
                (outputs.get(output).ok_or_else(|| self.unfit(input))?, Some(operands.arguments[output]))
            }
            _ => (input, None),
        };
        if constraint.place == Some(Place::M0) && self.unit_count(ty) == 1 {
            operands.m0 = Some(self.scalar_value(arg));
            return Ok(Argument::Named("m0"));
        }
        let (bank, first) = self.registers_for(constraint, ty)?;
        let mut units = self.units(arg);
        if ty == Type::I1 && bank != SGPR {
            units = self.keep_members(ty, &units, 1);
        }
        if bank == AGPR {
            units.iter_mut().for_each(|unit| *unit = self.agpr_sources.get(unit).copied().unwrap_or(*unit));
        }
        let mut units = self.tuple_in(bank, &units);
        units[0] = first.map_or(units[0], |unit| units[0].fixed(unit));
        if let Some(Argument::Definition(def)) = tied {
            let def = &mut operands.defs[def];
            if def.len() != units.len() || def[0].flags.contains(OperandFlags::TIED) {
                return Err(self.unfit(input));
            }
            // Fixed registers are the same ones without a tie.
            def[0].flags.remove(if first.is_some() { OperandFlags::EARLY } else { OperandFlags::empty() });
            def[0].flags.set(OperandFlags::TIED, first.is_none());
            units[0].flags.set(OperandFlags::TIED, first.is_none());
        }
        self.add_tuple(input, units, &mut operands.uses)?;
        Ok(Argument::Use(operands.uses.len() - 1))
    }

    /// The bits of a number, or the address of an LDS variable.
    fn assembly_constant(&mut self, arg: Value) -> Option<i64> {
        let (node, width) = (&self.func[arg], self.module.layout.bits(self.func[arg].ty));
        if node.ty == Type::I1 {
            return node.bits().map(|bits| bits as i64);
        }
        let unused = 64u32.checked_sub(width)?;
        Some((self.src(arg).bits()? << unused) as i64 >> unused)
    }

    /// Each destroyed register is a definition that nothing uses. Those that are never allocated need none.
    fn add_clobbers(&mut self, clobbers: &[Constraint], operands: &mut Operands) -> Result<()> {
        for bank in [SGPR, VGPR, AGPR] {
            let mut destroyed = UnitSet::EMPTY;
            for clobber in clobbers {
                if let Some(Place::Fixed { bank: own, first, count }) = clobber.place
                    && own == bank
                {
                    let whole = if (bank, first) == (SGPR, Registers::VCC) { 2 } else { 1 };
                    destroyed |= UnitSet::range(first..first + count.unwrap_or(whole));
                }
            }
            if destroyed.is_empty() {
                continue;
            }
            let read = fixed_units(&operands.uses, bank);
            for unit in ((destroyed & self.usable_units(bank)?) - fixed_units(&operands.defs, bank)).iter() {
                let mut def = self.out.new_register(bank).fixed(unit);
                def.flags.set(OperandFlags::EARLY, !read.contains(unit));
                operands.defs.push([def].into_iter().collect());
            }
        }
        Ok(())
    }

    /// The outputs, as values are kept. What is in SCC is taken first, before anything can overwrite it.
    fn results(&mut self, outputs: &[Constraint], types: &[Type], defs: &[Units]) -> Units {
        let mut defs = defs.iter();
        let take = |(output, &ty): (&Constraint, &Type)| -> Units {
            let words = self.unit_count(ty);
            let moves = [Opcode::S_MOV_B32, Opcode::S_MOV_B64];
            match output.place {
                Some(Place::Scc) if ty == Type::I1 => self.mask_from_scc().into(),
                Some(Place::Scc) => self.salu(Opcode::S_CSELECT_B32, &[Src::imm(1), Src::ZERO]).into(),
                Some(Place::M0) => self.salu(Opcode::S_MOV_B32, &[Src::M0]).into(),
                Some(Place::Exec(half)) => {
                    self.salu(moves[words - 1], &[Src::from_units(&mir::EXEC[half..][..words])]).into()
                }
                _ => defs.next().into_iter().flatten().map(|unit| unit.plain()).collect(),
            }
        };
        let taken: Vec<Units> = outputs.iter().zip(types).map(take).collect();
        let mut results = Units::new();
        for (units, &ty) in taken.into_iter().zip(types) {
            let units: Units = units.into_iter().map(|unit| self.out_of_agpr(unit)).collect();
            match units[0] {
                word if ty == Type::I1 && word.is_register_of(VGPR) => results.extend(self.lowest_bit(word).units()),
                _ => results.extend(units),
            }
        }
        results
    }

    fn out_of_agpr(&mut self, unit: Operand) -> Operand {
        if !unit.is_register_of(AGPR) {
            return unit;
        }
        let copy = self.copy_unit(VGPR, unit);
        self.agpr_sources.insert(copy, unit);
        copy
    }
}

fn fixed_units(tuples: &[Units], bank: Bank) -> UnitSet {
    let fixed = tuples.iter().filter(|tuple| tuple[0].flags.contains(OperandFlags::FIXED) && tuple[0].bank() == bank);
    fixed.fold(UnitSet::EMPTY, |set, tuple| set | UnitSet::range(tuple[0].unit..tuple[0].unit + tuple.len() as u16))
}
