//! Rewrites of selected code that join two instructions into one.
//!
//! Needs: SSA form, with no dead code.
//! Ensures: the same. A fold that does not succeed, or would meet an erratum, changes nothing.
//! Cost: a look at each opcode, and two walks for a function in which one may be folded.

mod dpp;
mod lds;
mod loads;
mod result;
mod sdwa;

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{Feature, Flags, Gpu, Modifiers, Opcode, Unit};
use planish_ir::Position;
use planish_machine::{Operand, OperandFlags, UseCounts};

use crate::mir::{self, Op};

/// A vector instruction whose operands are single units, taken out to be changed.
#[derive(Clone)]
struct Draft {
    opcode: Opcode,
    modifiers: Modifiers,
    result: Operand,
    sources: ArrayVec<Operand, 4>,
    position: Position,
}

impl Draft {
    fn of(func: &mir::Function, inst: &mir::Inst) -> Option<Draft> {
        let Op::Machine(opcode) = inst.opcode else { return None };
        let (defs, uses) = (func.defs(inst), func.uses(inst));
        let is_plain = opcode.unit() == Unit::Valu && !opcode.is(Flags::IGNORES_EXEC | Flags::CROSS_LANE);
        let (&[result], true) = (defs, is_plain && uses.iter().all(|source| !source.is_joined())) else { return None };
        let sources = uses.try_into().ok()?;
        Some(Draft { opcode, modifiers: inst.modifiers, result, sources, position: inst.position })
    }

    fn is_tied(&self) -> bool {
        self.result.flags.contains(OperandFlags::TIED)
    }

    /// Makes the instruction write over `old`, of which it keeps some lanes or some bits.
    fn over(mut self, old: Operand) -> Draft {
        self.sources.iter_mut().for_each(|source| source.flags -= OperandFlags::REUSED);
        self.sources.push(old.plain().with(OperandFlags::TIED));
        Draft { result: self.result.with(OperandFlags::TIED), ..self }
    }

    fn commuted(mut self) -> Option<Draft> {
        (self.opcode, self.modifiers) = (self.opcode.commuted()?, self.modifiers.commuted());
        self.sources.swap(0, 1);
        Some(self)
    }
}

#[derive(Clone, Copy, Default)]
struct Definition {
    /// The defining instruction, counted from 1 through the function.
    defined_at: u32,
    constant: Option<u32>,
}

/// Memory that is kept from one function to the next.
#[derive(Default)]
pub struct Folder {
    counts: UseCounts,
    registers: Vec<Definition>,
}

/// What a fold may know of the instructions before the one at hand.
struct Earlier<'a> {
    gpu: Gpu,
    func: &'a mir::Function,
    counts: &'a UseCounts,
    registers: &'a [Definition],
    insts: &'a [mir::Inst],
    /// How many instructions the blocks before have.
    start: u32,
    /// The last instruction that others do not pass, such as a write of MODE.
    boundary: u32,
}

impl Earlier<'_> {
    /// The place of the instruction that makes a register and nothing else, with no boundary between there and here.
    #[inline]
    fn place_of(&self, register: Operand) -> Option<usize> {
        let at = self.registers[register.vreg().map(|_| register.index())?].defined_at;
        (at > self.boundary).then(|| (at - self.start - 1) as usize)
    }

    #[inline]
    fn producer(&self, register: Operand, is_wanted: impl Fn(Opcode) -> bool) -> Option<Draft> {
        let inst = &self.insts[self.place_of(register)?];
        matches!(inst.opcode, Op::Machine(opcode) if is_wanted(opcode)).then(|| Draft::of(self.func, inst))?
    }

    /// The constant that a register is a copy of, or else the operand.
    fn constant(&self, operand: Operand) -> Operand {
        let constant = operand.vreg().and_then(|_| self.registers[operand.index()].constant);
        constant.map_or(operand.plain(), Operand::immediate)
    }

    fn fold(&self, inst: &mir::Inst) -> Option<Draft> {
        let Op::Machine(opcode) = inst.opcode else { return None };
        let source_is = |is_wanted: fn(Opcode) -> bool| {
            opcode.unit() == Unit::Valu
                && self.func.uses(inst).iter().take(2).any(|&source| self.producer(source, is_wanted).is_some())
        };
        let user = || Draft::of(self.func, inst).filter(|user| !user.is_tied());
        match opcode {
            _ if result::only_passes_on(opcode, inst.modifiers) => result::fold(self, &user()?),
            _ if source_is(|opcode| opcode == Opcode::V_MOV_B32) => dpp::fold(self, user()?),
            _ if sdwa::has_form(self.gpu, opcode) => sdwa::fold(self, inst),
            _ => None,
        }
    }
}

impl Folder {
    pub fn run(&mut self, func: &mut mir::Function, gpu: Gpu) {
        if func.insts().any(|inst| is_candidate(func, gpu, inst)) {
            self.counts.compute(func);
            self.registers.clear();
            self.registers.resize(func.registers.len(), Definition::default());
            self.fold_vector_code(func, gpu);
        }
        for block in func.blocks.keys() {
            lds::pair(func, block);
        }
    }

    fn fold_vector_code(&mut self, func: &mut mir::Function, gpu: Gpu) {
        let mut start = 0;
        for block in func.blocks.keys() {
            let mut insts = std::mem::take(&mut func.blocks[block].insts);
            let (mut boundary, mut has_folded) = (start, false);
            for index in 0..insts.len() {
                let (at, registers) = (start + index as u32 + 1, &self.registers[..]);
                let earlier = Earlier { gpu, func, counts: &self.counts, registers, insts: &insts, start, boundary };
                if let Some(draft) = earlier.fold(&insts[index]).filter(|new| !gpu.avoids(new.opcode, new.modifiers)) {
                    self.replace(func, &mut insts, index, start, draft);
                    has_folded = true;
                } else if insts[index].opcode == Op::Machine(Opcode::V_ADD_F32)
                    && let Some((place, [first, second])) = dpp::fold_over_result(&earlier, &insts[index])
                    && !gpu.avoids(second.opcode, second.modifiers)
                {
                    self.replace(func, &mut insts, index, start, second);
                    self.replace(func, &mut insts, place, start, first);
                } else if let Some(halves) = loads::find(&earlier, &insts[index]) {
                    let result = func.defs(&insts[index])[0];
                    loads::join(func, &mut insts, halves, result);
                    erase(&mut insts[index]);
                    has_folded = true;
                }
                match (insts[index].opcode, func.defs(&insts[index])) {
                    (Op::Machine(opcode), _) if opcode.is(Flags::WRITES_MODE | Flags::WRITES_EXEC) => boundary = at,
                    (Op::Machine(_), &[def]) if def.vreg().is_some() => self.registers[def.index()].defined_at = at,
                    (Op::Copy, &[def]) if def.vreg().is_some() => {
                        let constant = func.uses(&insts[index])[0].bits();
                        self.registers[def.index()] = Definition { defined_at: at, constant };
                    }
                    (Op::Machine(_) | Op::Copy | Op::Address | Op::Drain(_), _) => {}
                    _ => boundary = at,
                }
            }
            start += insts.len() as u32;
            if has_folded {
                insts.retain(|inst| inst.opcode != Op::Copy || inst.defs > 0);
            }
            func.blocks[block].insts = insts;
        }
    }

    /// Puts the draft in an instruction's place, and erases what that leaves unused.
    fn replace(&mut self, func: &mut mir::Function, insts: &mut [mir::Inst], index: usize, start: u32, draft: Draft) {
        let new = func.new_inst(Op::Machine(draft.opcode), &[draft.result], &draft.sources, draft.position);
        let old = std::mem::replace(&mut insts[index], mir::Inst { modifiers: draft.modifiers, ..new });
        self.counts.add(&draft.sources, 1);
        self.counts.add(func.uses(&old), -1);
        for source in func.uses(&old).iter().filter(|source| source.vreg().is_some()) {
            let defined_at = &mut self.registers[source.index()].defined_at;
            if self.counts.of(*source) == 0 && *defined_at > start {
                let producer = &mut insts[(std::mem::take(defined_at) - start - 1) as usize];
                self.counts.add(func.uses(producer), -1);
                erase(producer);
            }
        }
    }
}

/// Every fold removes such an instruction, or reads past one.
#[inline]
fn is_candidate(func: &mir::Function, gpu: Gpu, inst: &mir::Inst) -> bool {
    match inst.opcode {
        Op::Machine(Opcode::V_MOV_B32) => inst.modifiers.is_dpp(),
        Op::Machine(opcode) if sdwa::extracts(opcode) => {
            gpu.has(Feature::Sdwa) && sdwa::extracted(opcode, func.uses(inst)).is_some()
        }
        Op::Machine(opcode) => result::only_passes_on(opcode, inst.modifiers),
        _ => false,
    }
}

/// Makes it a copy of nothing, which goes when the block is done.
fn erase(inst: &mut mir::Inst) {
    (inst.opcode, inst.defs, inst.uses) = (Op::Copy, 0, 0);
}
