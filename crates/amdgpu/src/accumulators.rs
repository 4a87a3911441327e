//! Moves the sums of matrix instructions to AGPRs, where VGPRs run out or the function asks for it. Where they run out,
//! loaded values go there too, as stores and matrix instructions can read them in place.
//!
//! A web is such values that must be in one bank: those of a tuple, a sum and its addend, a parameter and its
//! arguments. It moves as a whole. Whatever else reads or writes it does so through a copy.
//!
//! Needs: SSA. To move matrix instructions, a kernel with no whole-wave mode.

use std::cmp::Reverse;
use std::ops::Range;

use arrayvec::ArrayVec;
use cranelift_entity::{EntityRef, SecondaryMap};
use planish_amdgpu_isa::{Accepts, Flags, Format, Gpu, OperandInfo};
use planish_ir::union_find::root;
use planish_ir::{Block, Position, Result};
use planish_machine::{Bank, Operand, OperandFlags, VReg, live_ranges, tuples};

use crate::budget::RegisterBudget;
use crate::mir::{AGPR, AssemblyAgprs, Function, Inst, Op, Properties, SGPR, VGPR, WAVE};
use crate::requests::{Accumulators, cannot_use_agprs};
use crate::subtarget::Subtarget;

/// The VGPRs that webs free beyond the need, where that costs nothing, so that loads can be issued early.
const HEADROOM: u32 = 48;
/// How many times over the search for relief may walk the function's instructions.
const MOST_WALKS: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// The cheapest webs, until the rest fits the VGPRs.
    Relieving,
    /// Every sum.
    All,
    /// Only those that a loop carries from one statement of inline assembly to the next. They take no more AGPRs than it does.
    Assembly,
}

#[derive(Clone, Copy, Default)]
struct Web {
    /// That of its sums, or 0 if it has none.
    sum_width: u32,
    /// That of its widest result, and how often the most frequent of its accesses runs.
    width: u32,
    weight: f32,
    /// How often one of its units would be accessed in place, and how often through a copy.
    accesses: f32,
    copies: f32,
    /// It has copies of AGPRs that inline assembly wrote.
    is_of_assembly: bool,
    /// Lanes that are not active matter to it.
    is_barred: bool,
    is_chosen: bool,
}

impl Web {
    /// The copies that each unit needs, for each time that the web is at work.
    fn cost(&self) -> f32 {
        self.copies / (self.width.max(1) as f32 * self.weight.max(1.0))
    }

    /// Whether the loop in which it is at work needs no copy.
    fn is_free(&self) -> bool {
        self.cost() <= 0.5
    }

    /// A value that is spilled takes a copy each way, and more each time that it is used again.
    fn beats_spilling(&self) -> bool {
        self.width > 0 && !self.is_barred && (self.cost() <= 1.0 || 4.0 * self.copies <= self.accesses)
    }

    fn access(&mut self, units: usize, weight: f32) {
        (self.accesses, self.weight) = (self.accesses + units as f32 * weight, self.weight.max(weight));
    }
}

/// A forest over the registers.
struct Webs {
    parents: Vec<u32>,
    webs: Vec<Web>,
    /// By register: whether it is a result that could be an AGPR, a copy of one, or a parameter.
    is_member: Vec<bool>,
}

/// How many units are live before each instruction.
struct Profile(Vec<u32>);

impl Profile {
    fn change(&mut self, spans: &[Span], sign: i32) {
        for span in spans {
            let change = sign * span.units as i32;
            self.0[span.insts.clone()].iter_mut().for_each(|live| *live = live.wrapping_add_signed(change));
        }
    }

    fn peak_in(&self, spans: &[Span]) -> u32 {
        spans.iter().flat_map(|span| &self.0[span.insts.clone()]).fold(0, |peak, &live| peak.max(live))
    }

    fn peak(&self) -> u32 {
        self.0.iter().fold(0, |peak, &live| peak.max(live))
    }
}

/// So many units of a web are live before each of these instructions.
struct Span {
    web: usize,
    insts: Range<usize>,
    units: u32,
}

fn accepts_agprs(info: &OperandInfo) -> bool {
    info.accepts.contains(Accepts::AGPR)
}

/// Whether the results could be AGPRs, whatever the other operands are but an addend.
fn may_write_agprs(gpu: Gpu, func: &Function, inst: &Inst) -> bool {
    let Some(opcode) = inst.opcode.machine().filter(|_| inst.defs > 0) else { return false };
    let is_plain_load = || {
        let (infos, flags) = (gpu.operands(opcode), func.defs(inst)[0].flags);
        opcode.format() != Format::Image
            && flags.is_empty()
            && accepts_agprs(&infos[0])
            && !infos[1..].iter().any(accepts_agprs)
    };
    opcode.is(Flags::MATRIX) || opcode.is(Flags::LOAD) && is_plain_load()
}

/// The runs of uses that could each be AGPRs as a whole: the factors of a matrix instruction, or the data of a store.
fn agpr_uses(gpu: Gpu, func: &Function, inst: &Inst) -> ArrayVec<Range<usize>, 4> {
    let mut runs = ArrayVec::<Range<usize>, 4>::new();
    let Some(opcode) = inst.opcode.machine() else { return runs };
    let is_store = opcode.is(Flags::STORE) && inst.defs == 0 && opcode.format() != Format::Image;
    if !is_store && !opcode.is(Flags::MATRIX) {
        return runs;
    }
    let mut end = inst.use_range().start;
    for (tuple, info) in tuples(func.uses(inst)).zip(&gpu.operands(opcode)[opcode.defs()..]) {
        end += tuple.len();
        match runs.last_mut() {
            _ if !accepts_agprs(info) || is_addend(inst, tuple) => {}
            Some(run) if is_store => run.end = end,
            _ => runs.push(end - tuple.len()..end),
        }
    }
    runs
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
        Accumulators::Anywhere if may && budget.slots_in_agprs() > 0 && budget.is_short_of_vgprs() => {
            Some(Choice::Relieving)
        }
        Accumulators::Anywhere if at_once + written > 0 && !properties.has_whole_wave_mode => Some(Choice::Assembly),
        _ => None,
    })
}

/// Returns how many AGPRs it takes. `forks` has the blocks in which some lanes may wait.
pub fn move_to_agprs(
    func: &mut Function,
    subtarget: &Subtarget,
    choice: Choice,
    budget: &RegisterBudget,
    forks: &SecondaryMap<Block, Option<Block>>,
) -> Result<u32> {
    let gpu = subtarget.gpu;
    let mut webs = Webs::of(func, gpu);
    webs.measure(func, gpu, |block| forks[block].is_some());
    let agprs = match choice {
        Choice::Relieving => webs.relieve(func, budget)?,
        Choice::All => webs.choose_sums(budget.most_agprs()).map_err(|reason| cannot_use_agprs(subtarget, reason))?,
        Choice::Assembly => 0,
    };
    for web in &mut webs.webs {
        web.is_chosen |=
            web.is_of_assembly && web.sum_width == 0 && web.weight > 1.0 && web.is_free() && !web.is_barred;
    }
    if webs.webs.iter().any(|web| web.is_chosen) {
        let is_moved = (0..func.registers.len()).map(|value| webs.is_member[value] && webs.web(value).is_chosen);
        Rewriter { gpu, is_moved: is_moved.collect(), twins: SecondaryMap::new() }.run(func);
    }
    bypass_vgprs(func, gpu);
    Ok(agprs)
}

impl Webs {
    fn of(func: &Function, gpu: Gpu) -> Webs {
        let count = func.registers.len();
        let (parents, webs) = ((0..count as u32).collect(), vec![Web::default(); count]);
        let mut this = Webs { parents, webs, is_member: vec![false; count] };
        for data in func.blocks.values() {
            let writers = data.insts.iter().filter(|inst| may_write_agprs(gpu, func, inst));
            let results = writers.flat_map(|inst| vgprs(func.defs(inst)));
            let copies = data.insts.iter().flat_map(|inst| copies_of_agprs(func, inst));
            vgprs(&data.params).chain(results).chain(copies).for_each(|value| this.is_member[value] = true);
        }
        for data in func.blocks.values() {
            for inst in &data.insts {
                if may_write_agprs(gpu, func, inst) {
                    let addends = tuples(func.uses(inst)).filter(|tuple| is_addend(inst, tuple)).flatten();
                    func.defs(inst).iter().chain(addends).for_each(|&member| this.join(func.defs(inst)[0], member));
                }
                for run in agpr_uses(gpu, func, inst) {
                    func.operands[run].windows(2).for_each(|pair| this.join(pair[0], pair[1]));
                }
            }
            for (index, &arg) in data.args.iter().enumerate() {
                this.join(func.blocks[data.succs[0]].params[index], arg);
            }
        }
        this
    }

    fn choose_sums(&mut self, room: u32) -> std::result::Result<u32, &'static str> {
        let mut agprs = 0;
        for web in self.webs.iter_mut().filter(|web| web.sum_width > 0) {
            if web.is_barred {
                return Err("a matrix instruction stands under a divergent branch");
            }
            (web.is_chosen, agprs) = (true, agprs + web.sum_width);
        }
        if agprs > room { Err("there are too few for all the accumulators") } else { Ok(agprs) }
    }

    /// Chooses, cheapest and longest first, the webs that are live where VGPRs are short, while AGPRs last. If spills
    /// remain, it leaves them the AGPRs that it does not need.
    fn relieve(&mut self, func: &Function, budget: &RegisterBudget) -> Result<u32> {
        let len = func.insts().count() + 1;
        let (mut in_vgprs, mut in_agprs) = (Profile(vec![0; len]), Profile(vec![0; len]));
        let spans = self.spans(func, &mut in_vgprs)?;
        let mut order: Vec<&[Span]> = spans.chunk_by(|a, b| a.web == b.web).collect();
        let length = |spans: &[Span]| spans.iter().map(|span| span.insts.len()).sum::<usize>();
        order.sort_by_cached_key(|spans| {
            let web = &self.webs[spans[0].web];
            (if web.is_free() { 0 } else { web.cost().to_bits() }, web.sum_width == 0, Reverse(length(spans)))
        });
        let (limit, room) = (budget.vgprs().saturating_sub(budget.spare_vgprs), budget.slots_in_agprs());
        let mut steps = 0;
        for spans in order {
            steps += length(spans);
            let web = &mut self.webs[spans[0].web];
            let headroom = if web.is_free() { HEADROOM } else { 0 };
            if steps > MOST_WALKS * len || in_vgprs.peak_in(spans) + headroom <= limit {
                continue;
            }
            // The tuples of sums are all alike, and leave no gaps.
            let spare = if web.sum_width > 0 && web.is_free() { 0 } else { budget.spare_vgprs };
            in_agprs.change(spans, 1);
            web.is_chosen = in_agprs.peak_in(spans) + spare <= room;
            if web.is_chosen { &mut in_vgprs } else { &mut in_agprs }.change(spans, -1);
        }
        Ok(match in_agprs.peak() {
            0 => 0,
            peak if in_vgprs.peak() > limit => room.min(peak + 2 * budget.spare_vgprs),
            _ => room,
        })
    }

    /// Those of the webs that are worth moving, by web. All VGPRs are entered in the profile.
    fn spans(&mut self, func: &Function, profile: &mut Profile) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        for (value, insts) in live_ranges(func, VGPR)? {
            profile.0[insts.start] = profile.0[insts.start].wrapping_add(1);
            profile.0[insts.end] = profile.0[insts.end].wrapping_sub(1);
            if self.has(value) && self.web(value.index()).beats_spilling() {
                spans.push(Span { web: root(&mut self.parents, value.index()), insts, units: 1 });
            }
        }
        (1..profile.0.len()).for_each(|index| profile.0[index] = profile.0[index].wrapping_add(profile.0[index - 1]));
        spans.sort_unstable_by_key(|span| (span.web, span.insts.start, span.insts.end));
        spans.dedup_by(|next, span| {
            let is_alike = (next.web, &next.insts) == (span.web, &span.insts);
            span.units += u32::from(is_alike);
            is_alike
        });
        Ok(spans)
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

    fn measure(&mut self, func: &Function, gpu: Gpu, is_narrowed: impl Fn(Block) -> bool) {
        for (block, data) in func.blocks.iter() {
            let weight = data.weight();
            for inst in &data.insts {
                if inst.opcode.is(Flags::IGNORES_EXEC | Flags::CROSS_LANE) && is_narrowed(block) {
                    vgprs(&func.operands[inst.operand_range()]).for_each(|value| self.web(value).is_barred = true);
                }
                for value in copies_of_agprs(func, inst) {
                    self.web(value).is_of_assembly = true;
                    self.web(value).access(1, weight);
                }
                if may_write_agprs(gpu, func, inst) {
                    let (web, width) = (self.web(func.defs(inst)[0].index()), u32::from(inst.defs));
                    web.width = web.width.max(width);
                    web.sum_width = web.sum_width.max(if inst.opcode.is(Flags::MATRIX) { width } else { 0 });
                    web.access(inst.defs.into(), weight);
                }
                if !copies_to_agprs(func, inst) {
                    self.measure_uses(func, gpu, inst, weight);
                }
            }
            for (index, &arg) in data.args.iter().enumerate() {
                if arg.vreg().is_some() && !self.has(arg) {
                    self.web(func.blocks[data.succs[0]].params[index].index()).copies += weight;
                }
            }
        }
    }

    fn measure_uses(&mut self, func: &Function, gpu: Gpu, inst: &Inst, weight: f32) {
        let mut runs = agpr_uses(gpu, func, inst);
        runs.retain(|run| func.operands[run.clone()].iter().all(|&member| self.has(member)));
        let mut at = inst.use_range().start;
        for tuple in tuples(func.uses(inst)) {
            if is_addend(inst, tuple) {
                let strangers = tuple.iter().filter(|&&member| !self.has(member)).count();
                let web = self.web(func.defs(inst)[0].index());
                web.access(tuple.len(), weight);
                web.copies += strangers as f32 * weight;
            } else if runs.iter().any(|run| run.contains(&at)) {
                self.web(tuple[0].index()).access(tuple.len(), weight);
            } else {
                vgprs(tuple).for_each(|value| self.web(value).copies += weight);
            }
            at += tuple.len();
        }
    }
}

struct Rewriter {
    gpu: Gpu,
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
        for run in agpr_uses(gpu, func, inst).into_iter().filter(|_| inst.defs == 0) {
            let data = &mut func.operands[run];
            if data.iter().all(|&member| source_of(&sources, member).is_some_and(|source| source.is_register_of(AGPR)))
            {
                data.iter_mut().for_each(|member| *member = source_of(&sources, *member).unwrap_or(*member));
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
        let mut in_place = agpr_uses(self.gpu, func, &inst);
        in_place.retain(|run| func.operands[run.clone()].iter().all(|member| member.is_register_of(AGPR)));
        for at in inst.use_range().filter(|at| !reads_any_bank && !in_place.iter().any(|run| run.contains(at))) {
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
