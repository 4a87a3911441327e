//! Moves the sums of matrix instructions to AGPRs, where VGPRs run out or the function asks for it.
//!
//! A web is the results of matrix instructions that add to one another, with the parameters between them. It moves as
//! a whole. Whatever else reads or writes it does so through a copy.
//!
//! Needs: SSA. To move matrix instructions, a kernel with no whole-wave mode.

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_amdgpu_isa::{Accepts, Flags, Gpu, Opcode};
use planish_ir::union_find::root;
use planish_ir::{Block, Position, Result};
use planish_machine::{Bank, Operand, OperandFlags, VReg, tuples};

use crate::budget::RegisterBudget;
use crate::mir::{AGPR, AssemblyAgprs, Function, Inst, Op, Properties, SGPR, VGPR, WAVE};
use crate::requests::{Accumulators, cannot_use_agprs};
use crate::subtarget::Subtarget;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// The webs that a loop carries with no copy.
    Carried,
    All,
    /// Only those that a loop carries from one statement of inline assembly to the next. They take no more AGPRs than it does.
    Assembly,
}

#[derive(Clone, Copy, Default)]
struct Web {
    /// That of its matrix instructions, or 0 if it has none.
    width: u32,
    /// The deepest loop with one of those, and the deepest that would need a copy.
    depth: u32,
    copy_depth: u32,
    /// It has copies of AGPRs that inline assembly wrote.
    is_of_assembly: bool,
    /// Lanes that are not active matter to it.
    is_barred: bool,
    is_chosen: bool,
}

impl Web {
    fn is_carried(&self) -> bool {
        self.copy_depth < self.depth
    }
}

/// A forest over the registers.
struct Webs {
    parents: Vec<u32>,
    webs: Vec<Web>,
    /// By register: whether it is a matrix result, a copy of an AGPR or a parameter.
    is_member: Vec<bool>,
}

fn is_addend(inst: &Inst, tuple: &[Operand]) -> bool {
    inst.opcode.is(Flags::MATRIX) && tuple[0].flags.intersects(OperandFlags::REUSED | OperandFlags::TIED)
}

/// The VGPRs that an instruction copies AGPRs to.
fn copies_of_agprs<'a>(func: &'a Function, inst: &Inst) -> impl Iterator<Item = usize> + use<'a> {
    let pairs = func.defs(inst).iter().zip(if inst.opcode == Op::Copy { func.uses(inst) } else { &[] });
    pairs.filter(|(def, source)| def.is_register_of(VGPR) && source.is_register_of(AGPR)).map(|(def, _)| def.index())
}

fn copies_to_agprs(func: &Function, inst: &Inst) -> bool {
    inst.opcode == Op::Copy && func.defs(inst).iter().all(|def| def.is_register_of(AGPR))
}

fn vgprs(operands: &[Operand]) -> impl Iterator<Item = usize> {
    operands.iter().filter(|operand| operand.is_register_of(VGPR)).map(|operand| operand.index())
}

/// Which webs to move, if any.
pub fn choose(properties: &Properties, budget: &RegisterBudget, subtarget: &Subtarget) -> Result<Option<Choice>> {
    let AssemblyAgprs { at_once, written } = properties.assembly_agprs;
    let may = budget.owns_agprs() && !properties.has_whole_wave_mode;
    Ok(match budget.requests.accumulators {
        Accumulators::InAgprs if may => Some(Choice::All),
        Accumulators::InAgprs => {
            return Err(cannot_use_agprs(subtarget, "only a kernel with no call and no whole-wave mode can have them"));
        }
        Accumulators::Anywhere if may && !budget.spills_to_memory() && budget.is_short_of_vgprs() => {
            Some(Choice::Carried)
        }
        Accumulators::Anywhere if at_once + written > 0 && !properties.has_whole_wave_mode => Some(Choice::Assembly),
        _ => None,
    })
}

/// Returns how many AGPRs it took, of `room` at most. `forks` has the blocks in which some lanes may wait.
pub fn move_to_agprs(
    func: &mut Function,
    subtarget: &Subtarget,
    choice: Choice,
    room: u32,
    forks: &SecondaryMap<Block, Option<Block>>,
) -> Result<u32> {
    let mut webs = Webs::of(func);
    webs.measure(func, |block| forks[block].is_some());
    let (mut agprs, mut obstacle) = (0, None);
    let rounds: &[bool] = match choice {
        Choice::All => &[true, false],
        Choice::Carried => &[true],
        Choice::Assembly => &[],
    };
    for &is_carried in rounds {
        for web in webs.webs.iter_mut().filter(|web| web.width > 0 && web.is_carried() == is_carried) {
            if web.is_barred {
                obstacle = Some("a matrix instruction stands under a divergent branch");
            } else if agprs + web.width > room {
                obstacle = Some("there are too few for all the accumulators");
            } else {
                (web.is_chosen, agprs) = (true, agprs + web.width);
            }
        }
    }
    if let (Choice::All, Some(reason)) = (choice, obstacle) {
        return Err(cannot_use_agprs(subtarget, reason));
    }
    for web in &mut webs.webs {
        web.is_chosen |= web.is_of_assembly && web.width == 0 && web.is_carried() && !web.is_barred;
    }
    if webs.webs.iter().any(|web| web.is_chosen) {
        let is_moved = (0..func.registers.len()).map(|value| webs.is_member[value] && webs.web(value).is_chosen);
        Rewriter { is_moved: is_moved.collect(), ..Rewriter::default() }.run(func);
    }
    bypass_vgprs(func, subtarget.gpu);
    Ok(agprs)
}

impl Webs {
    fn of(func: &Function) -> Webs {
        let count = func.registers.len();
        let (parents, webs) = ((0..count as u32).collect(), vec![Web::default(); count]);
        let mut this = Webs { parents, webs, is_member: vec![false; count] };
        for data in func.blocks.values() {
            let results =
                data.insts.iter().filter(|inst| inst.opcode.is(Flags::MATRIX)).flat_map(|inst| vgprs(func.defs(inst)));
            let copies = data.insts.iter().flat_map(|inst| copies_of_agprs(func, inst));
            vgprs(&data.params).chain(results).chain(copies).for_each(|value| this.is_member[value] = true);
        }
        for data in func.blocks.values() {
            for inst in data.insts.iter().filter(|inst| inst.opcode.is(Flags::MATRIX)) {
                let addends = tuples(func.uses(inst)).filter(|tuple| is_addend(inst, tuple)).flatten();
                func.defs(inst).iter().chain(addends).for_each(|&member| this.join(func.defs(inst)[0], member));
            }
            for (index, &arg) in data.args.iter().enumerate() {
                this.join(func.blocks[data.succs[0]].params[index], arg);
            }
        }
        this
    }

    fn web(&mut self, value: usize) -> &mut Web {
        &mut self.webs[root(&mut self.parents, value)]
    }

    fn has(&self, operand: Operand) -> bool {
        operand.is_register_of(VGPR) && self.is_member[operand.index()]
    }

    fn join(&mut self, a: Operand, b: Operand) {
        if self.has(a) && self.has(b) {
            let (a, b) = (root(&mut self.parents, a.index()), root(&mut self.parents, b.index()));
            self.parents[b] = a as u32;
        }
    }

    fn measure(&mut self, func: &Function, is_narrowed: impl Fn(Block) -> bool) {
        for (block, data) in func.blocks.iter() {
            let copy = |this: &mut Webs, value: usize| {
                let web = this.web(value);
                web.copy_depth = web.copy_depth.max(data.loop_depth);
            };
            for inst in &data.insts {
                if inst.opcode.is(Flags::IGNORES_EXEC | Flags::CROSS_LANE) && is_narrowed(block) {
                    vgprs(&func.operands[inst.operand_range()]).for_each(|value| self.web(value).is_barred = true);
                }
                for value in copies_of_agprs(func, inst) {
                    let web = self.web(value);
                    (web.is_of_assembly, web.depth) = (true, web.depth.max(data.loop_depth));
                }
                for tuple in tuples(func.uses(inst)).filter(|_| !copies_to_agprs(func, inst)) {
                    if !is_addend(inst, tuple) {
                        vgprs(tuple).for_each(|value| copy(self, value));
                    } else if !tuple.iter().all(|&member| self.has(member)) {
                        copy(self, func.defs(inst)[0].index());
                    }
                }
                if inst.opcode.is(Flags::MATRIX) {
                    let web = self.web(func.defs(inst)[0].index());
                    (web.width, web.depth) = (web.width.max(inst.defs.into()), web.depth.max(data.loop_depth));
                }
            }
            for (index, &arg) in data.args.iter().enumerate() {
                if arg.vreg().is_some() && !self.has(arg) {
                    copy(self, func.blocks[data.succs[0]].params[index].index());
                }
            }
        }
    }
}

#[derive(Default)]
struct Rewriter {
    /// By register.
    is_moved: Vec<bool>,
    /// A register of the other bank with the same value, and the block that has it.
    twins: SecondaryMap<VReg, Option<(Block, Operand)>>,
}

/// Lets stores and copies to AGPRs read past a VGPR that is only a copy itself. That may leave dead code.
fn bypass_vgprs(func: &mut Function, gpu: Gpu) {
    let mut sources = SecondaryMap::<VReg, Option<(Block, Operand)>>::new();
    for (block, inst) in func.blocks.iter().flat_map(|(block, data)| data.insts.iter().map(move |inst| (block, inst))) {
        let source_of = |sources: &SecondaryMap<VReg, Option<(Block, Operand)>>, operand: Operand| {
            // An SGPR may have changed by the time that the last lane leaves a loop.
            let (_, source) =
                sources[operand.vreg()?].filter(|&(home, source)| home == block || !source.is_register_of(SGPR))?;
            Some(source.with(operand.flags))
        };
        for (def, at) in inst.def_range().zip(inst.use_range()).filter(|_| inst.opcode == Op::Copy) {
            let (def, source) = (func.operands[def], func.operands[at]);
            if def.is_register_of(AGPR) {
                func.operands[at] = source_of(&sources, source).unwrap_or(source);
            } else if def.is_register_of(VGPR) && source.bank() != WAVE {
                sources[VReg::new(def.index())] = Some((block, source.plain()));
            }
        }
        let is_store = |opcode: &Opcode| opcode.is(Flags::STORE) && !opcode.is(Flags::ATOMIC | Flags::TWO_ADDRESS);
        let Some(opcode) = inst.opcode.machine().filter(is_store) else { continue };
        let tuples = func.operands[inst.use_range()].chunk_by_mut(|_, next| next.is_joined());
        for (tuple, _) in tuples.zip(gpu.operands(opcode)).filter(|(_, info)| info.accepts.contains(Accepts::AGPR)) {
            if tuple.iter().all(|&member| source_of(&sources, member).is_some_and(|source| source.is_register_of(AGPR)))
            {
                tuple.iter_mut().for_each(|member| *member = source_of(&sources, *member).unwrap_or(*member));
            }
        }
    }
}

impl Rewriter {
    fn run(&mut self, func: &mut Function) {
        let all = func.blocks.values_mut().flat_map(|data| data.params.iter_mut().chain(&mut data.args));
        for operand in all.chain(&mut func.operands) {
            if operand.is_register_of(VGPR) && self.is_moved[operand.index()] {
                *operand = Operand::register(AGPR, VReg::new(operand.index())).with(operand.flags);
                func.registers[VReg::new(operand.index())].bank = AGPR;
            }
        }
        for block in func.blocks.keys() {
            for inst in std::mem::take(&mut func.blocks[block].insts) {
                self.instruction(func, block, inst);
            }
            for index in 0..func.blocks[block].args.len() {
                let data = &func.blocks[block];
                let (arg, bank) = (data.args[index], func.blocks[data.succs[0]].params[index].bank());
                if arg.is_register_of(AGPR) || arg.is_register_of(VGPR) && bank == AGPR {
                    func.blocks[block].args[index] = self.bring(func, block, arg, bank, Position::NONE);
                }
            }
        }
    }

    fn instruction(&mut self, func: &mut Function, block: Block, inst: Inst) {
        let adds_in_agprs = inst.opcode.is(Flags::MATRIX) && func.defs(&inst)[0].bank() == AGPR;
        let (mut wants_agprs, reads_any_bank) = (false, copies_to_agprs(func, &inst));
        for at in inst.use_range().filter(|_| !reads_any_bank) {
            let operand = func.operands[at];
            if !operand.is_joined() {
                wants_agprs = adds_in_agprs && is_addend(&inst, &[operand]);
            }
            let is_moved = operand.is_register_of(AGPR) && self.is_moved[operand.index()];
            if wants_agprs || is_moved {
                let bank = if wants_agprs { AGPR } else { VGPR };
                func.operands[at] = self.bring(func, block, operand.plain(), bank, inst.position).with(operand.flags);
            }
        }
        func.blocks[block].insts.push(inst);
    }

    /// The value in a bank, by way of a copy at the end of the block if need be.
    fn bring(&mut self, func: &mut Function, block: Block, value: Operand, bank: Bank, position: Position) -> Operand {
        let Some(vreg) = value.vreg() else { return Operand::undefined(bank) };
        match self.twins[vreg] {
            _ if value.bank() == bank => value,
            Some((home, twin)) if home == block && twin.bank() == bank => twin,
            _ => {
                let twin = func.new_register(bank);
                let copy = func.new_copy(&[(twin, value)], position);
                func.blocks[block].insts.push(copy);
                // A sum is written over its addend, so each needs its own.
                self.twins[vreg] = (bank == VGPR).then_some((block, twin));
                twin
            }
        }
    }
}
