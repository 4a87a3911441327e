//! Checks an edited function against the one that it replaces, so that no pass meets a shape that it never makes.
//!
//! An opcode that the target reads by name is checked by the target. Any other must keep a form that it had.

use std::fmt;

use cranelift_entity::EntityRef;
use planish_ir::graph::Dominators;
use planish_ir::{Error, Position, Result};
use rustc_hash::FxHashSet;

use crate::{Bank, Block, Function, Inst, Isa, Operand, OperandFlags, OperandKind, tuples};

/// An instruction, less its registers' names and its immediates.
type Form = (String, u16, Vec<Operand>);

type Verdict = std::result::Result<(), &'static str>;

struct Checker<'a, I: Isa> {
    func: &'a Function<I>,
    old: &'a Function<I>,
    forms: FxHashSet<Form>,
    /// The references and special registers that were copied.
    references: FxHashSet<Operand>,
    /// The opcodes that end blocks.
    terminators: Vec<I::Opcode>,
    /// The banks that no pass will allocate.
    absent_banks: Vec<Bank>,
}

fn form<I: Isa>(func: &Function<I>, inst: &Inst<I>) -> Form {
    let blank = |&operand: &Operand| match operand.kind() {
        OperandKind::Register | OperandKind::Undefined => {
            let unit = if operand.flags.contains(OperandFlags::FIXED) { operand.unit } else { 0 };
            Operand::undefined(operand.bank()).with(operand.flags).at(unit)
        }
        OperandKind::Immediate => Operand::immediate(0).with(operand.flags),
        _ => operand,
    };
    let spelling = fmt::from_fn(|f| I::write_opcode(inst, f)).to_string();
    (spelling, inst.defs, func.operands[inst.operand_range()].iter().map(blank).collect())
}

fn require(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

/// `at` is where a fault of a whole block is reported.
pub(super) fn check<I: Isa>(func: &Function<I>, old: &Function<I>, at: Position) -> Result<()> {
    let edges = |func: &'_ Function<I>| {
        Vec::from_iter(func.blocks.values().map(|data| (data.preds.clone(), data.succs.clone())))
    };
    if edges(func) != edges(old) {
        return Err(Error::new(at, "the blocks and edges must be those that the IR compiles to"));
    }
    let insts = || old.blocks.values().flat_map(|data| &data.insts);
    let operands = insts().filter(|inst| inst.opcode == I::COPY).flat_map(|inst| &old.operands[inst.operand_range()]);
    let operands = operands.chain(old.blocks.values().flat_map(|data| &data.args));
    let uses_bank = |bank| insts().flat_map(|inst| old.defs(inst)).any(|def| def.is_register_of(bank));
    let mut checker = Checker {
        func,
        old,
        forms: insts().map(|inst| form(old, inst)).collect(),
        references: operands
            .filter(|operand| !operand.takes_unit_of(operand.bank()))
            .map(|operand| operand.plain())
            .collect(),
        terminators: Vec::new(),
        absent_banks: I::OPTIONAL_BANKS.iter().copied().filter(|&bank| !uses_bank(bank)).collect(),
    };
    for opcode in old.blocks.keys().filter_map(|block| terminator(old, block)) {
        if !checker.terminators.contains(&opcode) {
            checker.terminators.push(opcode);
        }
    }
    for (block, data) in &func.blocks {
        checker.block(block).map_err(|fault| Error::new(at, format!("{block} {fault}")))?;
        for (index, inst) in data.insts.iter().enumerate() {
            let is_last = data.has_terminator() && index + 1 == data.insts.len();
            checker.inst(inst, is_last).map_err(|fault| Error::new(inst.position, fault))?;
        }
    }
    check_definitions(func, at)
}

fn terminator<I: Isa>(func: &Function<I>, block: Block) -> Option<I::Opcode> {
    func.blocks[block].insts.last().filter(|_| func.blocks[block].has_terminator()).map(|inst| inst.opcode)
}

impl<I: Isa> Checker<'_, I> {
    fn block(&self, block: Block) -> Verdict {
        let data = &self.func.blocks[block];
        require(terminator(self.func, block) == terminator(self.old, block), "must end as it did")?;
        let may_have_params =
            !data.preds.is_empty() && data.preds.iter().all(|&pred| self.func.blocks[pred].succs.len() == 1);
        require(data.params.is_empty() || may_have_params, "cannot have parameters")?;
        let is_open = |param: &Operand| param.vreg().is_some() && !self.func.is_allocated[param.bank().index()];
        require(
            data.params.iter().all(is_open),
            "has a parameter that is no register, or of a bank that is allocated",
        )?;
        let is_sound = |&operand: &Operand| self.is_plain(operand) && self.tuple(&[operand]).is_ok();
        require(data.params.iter().chain(&data.args).all(is_sound), "has a parameter or an argument that is not plain")
    }

    /// Whether a copy can take it.
    fn is_plain(&self, operand: Operand) -> bool {
        let is_known = match operand.kind() {
            OperandKind::Reference | OperandKind::Special => self.references.contains(&operand.plain()),
            kind => kind != OperandKind::Absent,
        };
        is_known && operand.flags.is_empty()
    }

    fn inst(&self, inst: &Inst<I>, is_last: bool) -> Verdict {
        let (defs, uses) = (self.func.defs(inst), self.func.uses(inst));
        require(is_last || !self.terminators.contains(&inst.opcode), "this must end its block")?;
        tuples(defs).chain(tuples(uses)).try_for_each(|tuple| self.tuple(tuple))?;
        let is_value = |def: &Operand| def.is_constant() || def.kind() == OperandKind::Undefined;
        let is_tied = |tuple: &&[Operand]| tuple[0].flags.contains(OperandFlags::TIED);
        let tied = |operands| tuples(operands).filter(is_tied).map(|tuple| (tuple[0].bank(), tuple.len()));
        require(!defs.iter().any(is_value), "a result must be a register")?;
        let mut units = FxHashSet::default();
        let is_placed = |def: &&Operand| def.vreg().is_some() && self.func.is_allocated[def.bank().index()];
        require(
            defs.iter().filter(is_placed).all(|def| units.insert((def.bank().0, def.unit))),
            "two results take one unit",
        )?;
        let form = form(self.func, inst);
        if self.forms.contains(&form) {
            return Ok(());
        }
        require(tied(defs).eq(tied(uses)), "each tied result needs a tied use of its bank and length")?;
        if inst.opcode == I::COPY {
            let is_held = |def: &Operand| def.kind() != OperandKind::Special;
            let is_sound = defs.iter().chain(uses).all(|&operand| self.is_plain(operand));
            return require(
                is_sound && defs.iter().all(is_held),
                "a new copy moves registers, slots and the function's constants",
            );
        }
        require(I::read_opcode(&form.0).is_some(), "this opcode must keep operands of the kinds that it had")?;
        I::check_operands(inst.opcode, defs, uses)
    }

    fn tuple(&self, tuple: &[Operand]) -> Verdict {
        let (first, bank) = (tuple[0], tuple[0].bank());
        let is_allocated = self.func.is_allocated[bank.index()];
        let is_fixed = first.flags.contains(OperandFlags::FIXED);
        require(!self.absent_banks.contains(&bank), "this bank can be used only where the function uses it already")?;
        require(!first.is_joined(), "a tuple starts with its first operand")?;
        require(
            tuple[1..].iter().all(|operand| operand.flags == OperandFlags::JOINED),
            "a constraint goes before its tuple",
        )?;
        if !first.takes_unit_of(bank) {
            require(tuple.iter().all(|operand| operand.kind() == first.kind()), "a tuple holds one kind of operand")?;
            return require(first.flags.is_empty(), "only a register takes a constraint");
        }
        require(tuple.iter().all(|operand| operand.takes_unit_of(bank)), "a tuple holds registers of one bank")?;
        let units = usize::from(first.unit)..usize::from(first.unit) + tuple.len();
        if is_allocated || is_fixed {
            require(units.end <= I::UNITS[bank.index()], "this register needs a unit of its bank")?;
        }
        match is_allocated {
            true => require(
                tuple.iter().map(|operand| usize::from(operand.unit)).eq(units),
                "a tuple's units are consecutive",
            ),
            false => require(
                is_fixed || first.unit == Operand::UNASSIGNED,
                "only a fixed register has a unit before allocation",
            ),
        }
    }
}

/// Until its bank is allocated, a register is defined once, where that reaches all of its uses.
fn check_definitions<I: Isa>(func: &Function<I>, at: Position) -> Result<()> {
    let mut dominators = Dominators::default();
    dominators.compute(func);
    let mut homes = vec![None; func.registers.len()];
    for (block, data) in &func.blocks {
        let insts = data.insts.iter().map(|inst| (func.uses(inst), func.defs(inst), inst.position));
        for (uses, defs, position) in
            [(&[][..], &data.params[..], at)].into_iter().chain(insts).chain([(&data.args[..], &[][..], at)])
        {
            let open = |operands: &'_ [Operand]| {
                let is_open = |operand: &&Operand| !func.is_allocated[operand.bank().index()];
                Vec::from_iter(operands.iter().filter(is_open).filter_map(|operand| operand.vreg()))
            };
            for vreg in open(uses) {
                if !homes[vreg.index()].is_some_and(|home| dominators.dominates(home, block)) {
                    return Err(Error::new(
                        position,
                        format!("{vreg} is read in {block}, where no definition reaches"),
                    ));
                }
            }
            for vreg in open(defs) {
                if homes[vreg.index()].replace(block).is_some() {
                    return Err(Error::new(position, format!("{vreg} is defined twice")));
                }
            }
        }
    }
    Ok(())
}
