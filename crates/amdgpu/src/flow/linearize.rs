//! Turns the graph that lanes follow into the graph that the wave follows (after Moll and Hack, 2018).
//!
//! Blocks keep their order, in which only a latch's edge leads backwards. Each lane is either active, or waits in the
//! mask of the block that it must run next. The wave always goes to the first block that anyone may be waiting for, so
//! it never passes a waiting lane, and each lane runs just the blocks that it would alone, in their order. A uniform
//! branch stays a branch wherever nobody waits. Where all lanes of a branch will reconverge, they are entered as
//! waiting there in advance, which gives the `saveexec` idiom and spares each side an update of that mask:
//!
//! ```text
//! a:  br cond, b, c      a:  for_c = exec & ~cond                   waiting: c
//!                            for_d = exec;  exec &= cond            waiting: c, d
//! b:  ...;  br d         b:  ...
//! c:  ...;  br d         c:  exec = for_c;  ...                     waiting: d
//! d:  ...                d:  exec |= for_d;  ...
//! ```
//!
//! Lanes that leave a divergent loop wait for its exits in the same way. Its latch goes back while any lane is active.
//!
//! Needs: the blocks of [`Shape`], with VGPRs allocated, so that it is known which edges need code of their own.
//! Ensures: SGPRs are in SSA form on the new graph. Only short, harmless blocks run with no active lane.
//! Cost: one walk, and for each edge a step for each block that lanes wait for before its target.

use std::mem::take;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use planish_amdgpu_isa::{Flags, Gpu, Opcode, Unit};
use planish_ir::graph::Loop;
use planish_ir::{Block, Error, Position, Result};
use planish_machine::{BlockData, Operand, OperandKind};
use planish_opt::Shape;
use smallvec::SmallVec;

use super::masks::{Mask, MaskWriter, NO_LANES};
use super::uniformity::Uniformity;
use super::waiting::{Waiting, Waitlist};
use crate::mir::{self, Amdgpu, EXEC, MaskOp, Op, SGPR};

/// A block with no more instructions than this costs less to run for no lane than to test for on every visit.
const UNSKIPPED_INSTRUCTIONS: usize = 8;

/// What EXEC holds on the way to the first block that lanes wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Active {
    /// At least one lane, bound for that block.
    Some,
    /// Lanes bound for that block, or none.
    Maybe,
    /// No lane, or only lanes that are in the block's mask already.
    Nothing,
    /// Lanes that wait for other blocks.
    Others,
}

/// The wave at the end of a block of the new graph.
#[derive(Clone)]
struct Wave {
    block: Block,
    active: Active,
    waiting: Waitlist,
}

/// A loop that is being written.
struct OpenLoop {
    header: Block,
    /// The blocks beyond it whose masks grow on each iteration.
    exits: SmallVec<[Block; 2]>,
}

pub fn run(func: &mut mir::Function, gpu: Gpu, shape: &Shape, uniformity: &Uniformity) -> Result<()> {
    let (old, (arrivals, anchors, loops)) = (take(&mut func.blocks), Default::default());
    let mut pass = Linearizer { func, gpu, shape, uniformity, old, arrivals, anchors, loops, at: Block::ENTRY };
    let block = pass.new_block();
    let mut wave = Wave { block, active: Active::Some, waiting: Waitlist::default() };
    wave.waiting.entry(Block::ENTRY);
    pass.arrive(wave);
    for block in pass.old.keys() {
        pass.at = block;
        if let Some(wave) = pass.enter() {
            pass.leave(wave)?;
        }
    }
    Ok(())
}

struct Linearizer<'a> {
    func: &'a mut mir::Function,
    gpu: Gpu,
    shape: &'a Shape<'a>,
    uniformity: &'a Uniformity,
    old: PrimaryMap<Block, BlockData<Amdgpu>>,
    /// The old block that is being written.
    at: Block,
    /// For each old block, the ways on which the wave comes to it.
    arrivals: Vec<Vec<Wave>>,
    /// For each old block, the latest block whose lanes were all entered as waiting for it in advance.
    anchors: SecondaryMap<Block, Option<Block>>,
    loops: Vec<OpenLoop>,
}

/// Entering a block.
impl Linearizer<'_> {
    /// Gathers the block's lanes and writes its code, unless no way leads to it.
    fn enter(&mut self) -> Option<Wave> {
        let mut arrivals = self.arrivals.get_mut(self.at.index()).map(take).filter(|ways| !ways.is_empty())?;
        let replaces_exec = arrivals.iter().any(|wave| wave.active == Active::Others);
        let is_certain = arrivals.iter().all(|wave| wave.active == Active::Some || wave.waiting.is_certain(self.at));
        if replaces_exec {
            for wave in arrivals.iter_mut().filter(|wave| matches!(wave.active, Active::Some | Active::Maybe)) {
                self.park(wave, self.at, EXEC);
            }
        }
        let mut wave = self.merge(arrivals);
        let lanes = wave.waiting.pop(self.at).expect("the wave came for this block").lanes;
        if replaces_exec && self.needs_lanes(self.at) {
            self.writer(&wave).set_exec(MaskOp::Move, &[lanes]);
        } else if lanes != NO_LANES {
            self.writer(&wave).set_exec(MaskOp::Or, &[EXEC, lanes]);
        }

        let ends_uniform_loop = self.shape.closed_by(self.at).is_some_and(|id| !self.diverges(id));
        wave.active = Active::Some;
        if !is_certain && !ends_uniform_loop && wave.waiting.next().is_some() {
            if self.may_run_empty() {
                wave.active = Active::Maybe;
            } else {
                self.writer(&wave).emit(Opcode::S_CBRANCH_EXECZ, &[], &[]);
                let skipping = self.fork(&wave);
                self.arrive(Wave { active: Active::Nothing, ..skipping });
                wave = self.fork(&wave);
            }
        }
        let (code, insts) = (take(&mut self.old[self.at].insts), &mut self.func.blocks[wave.block].insts);
        if insts.is_empty() {
            *insts = code
        } else {
            insts.extend(code)
        }
        Some(wave)
    }

    /// Brings the ways together, with a parameter for each mask or argument on which they differ.
    fn merge(&mut self, mut arrivals: Vec<Wave>) -> Wave {
        let params = take(&mut self.old[self.at].params);
        let is_last = |wave: &Wave| Some(wave.block) == self.func.blocks.keys().next_back();
        let block = match &arrivals[..] {
            [only] if params.is_empty() && is_last(only) => return arrivals.remove(0),
            _ => self.new_block(),
        };
        arrivals.iter().for_each(|wave| self.func.add_edge(wave.block, block));
        let mut differing = SmallVec::<[Waiting; 2]>::new();
        while let Some(target) = arrivals.iter().filter_map(|wave| wave.waiting.next()).min()
            && (target == self.at || arrivals.iter().any(|wave| !wave.waiting.is_shared_with(&arrivals[0].waiting)))
        {
            let way = |wave: &mut Wave| (wave.block, wave.waiting.pop(target).unwrap_or(Waiting::nobody(target)));
            let ways: SmallVec<[_; 2]> = arrivals.iter_mut().map(way).collect();
            differing.push(self.merge_waiting(block, &ways, &params));
        }
        let mut waiting = take(&mut arrivals[0].waiting);
        differing.into_iter().rev().for_each(|merged| waiting.push(merged));
        Wave { block, active: Active::Maybe, waiting }
    }

    /// The lanes that wait for one target, from what each predecessor of `block` says of them.
    fn merge_waiting(&mut self, block: Block, ways: &[(Block, Waiting)], params: &[Operand]) -> Waiting {
        let Waiting { target, mut lanes, .. } = ways[0].1;
        if ways.iter().any(|(_, waiting)| waiting.lanes != lanes) {
            lanes = self.mask_param(block, ways.iter().map(|(pred, waiting)| (*pred, waiting.lanes)));
        }
        let arg = |index: usize| {
            let arg_of = |waiting: &Waiting| waiting.args.get(index).copied().unwrap_or(Operand::undefined(SGPR));
            if target != self.at && ways.iter().all(|(_, waiting)| arg_of(waiting) == arg_of(&ways[0].1)) {
                return arg_of(&ways[0].1);
            }
            let param = if target == self.at { params[index] } else { self.func.new_register(SGPR) };
            self.func.blocks[block].params.push(param);
            ways.iter().for_each(|(pred, waiting)| self.func.blocks[*pred].args.push(arg_of(waiting)));
            param
        };
        let args = (0..ways.iter().map(|(_, waiting)| waiting.args.len()).max().unwrap_or(0)).map(arg).collect();
        Waiting { target, lanes, is_certain: ways.iter().all(|(_, waiting)| waiting.is_certain), args }
    }

    fn mask_param(&mut self, block: Block, incoming: impl Iterator<Item = (Block, Mask)>) -> Mask {
        let width = mir::mask_units(self.gpu);
        let param = MaskWriter { func: self.func, gpu: self.gpu, block }.fresh();
        self.func.blocks[block].params.extend(&param[..width]);
        incoming.for_each(|(pred, mask)| self.func.blocks[pred].args.extend(&mask[..width]));
        param
    }

    /// A store, or a load that is read at once, would hold up even a wave with no lanes.
    fn waits_for_memory(&self, insts: &[mir::Inst]) -> bool {
        insts.iter().enumerate().any(|(index, inst)| {
            let is_read = |def: &Operand| {
                let mut uses = insts[index + 1..].iter().flat_map(|later| self.func.uses(later));
                uses.any(|used| used.vreg() == def.vreg())
            };
            inst.opcode.machine().is_some_and(|opcode| matches!(opcode.unit(), Unit::Vmem | Unit::Flat))
                && (inst.defs == 0 || self.func.defs(inst).iter().any(is_read))
        })
    }

    fn may_run_empty(&self) -> bool {
        let data = &self.old[self.at];
        let &[next] = &data.succs[..] else { return false };
        let is_harmless = |inst: &mir::Inst| match inst.opcode {
            Op::Machine(opcode) => {
                let needs_a_lane = Flags::IGNORES_EXEC | Flags::CROSS_LANE | Flags::SIDE_EFFECTS | Flags::WRITES_MODE;
                opcode.unit() != Unit::Smem && !opcode.is(needs_a_lane)
            }
            Op::Copy | Op::Address | Op::Boundary | Op::Drain(_) => true,
            _ => false,
        };
        // A scalar argument would replace that of lanes that did come, by another edge.
        let only_masks = || self.old[next].params.chunks(mir::mask_units(self.gpu)).all(|at| self.is_mask(at[0]));
        let goes_on = next <= self.at || self.shape.loops.headed_by(next).is_none() && only_masks();
        goes_on
            && data.insts.len() <= UNSKIPPED_INSTRUCTIONS
            && data.insts.iter().all(is_harmless)
            && !self.waits_for_memory(&data.insts)
    }
}

/// Leaving a block.
impl Linearizer<'_> {
    fn leave(&mut self, wave: Wave) -> Result<()> {
        match self.old[self.at].succs[..] {
            [] => {}
            [header] if header <= self.at => self.close_loop(wave),
            [next] if let Some(id) = self.shape.loops.headed_by(next) => self.open_loop(wave, id),
            [next] => self.jump(wave, (self.at, next))?,
            [taken, other] if self.uniformity.branch_diverges(self.at) => self.split_lanes(wave, taken, other),
            [taken, other] => {
                // The side that comes next is made last, so that its code can follow in the same block.
                let mut sides = [taken, other].map(|side| self.edge_to(side));
                let near = usize::from(sides[1].1 < sides[0].1);
                sides.swap(1, near);
                for side in sides {
                    let wave = self.fork(&wave);
                    self.jump(wave, side)?;
                }
                self.func.blocks[wave.block].succs.swap(1, near);
            }
            _ => return Err(Error::internal(Position::NONE, "a block has more than two successors")),
        }
        Ok(())
    }

    /// Where the edge to a side of a branch ends, past a block with nothing to do: the block that holds the
    /// arguments, and the target.
    fn edge_to(&self, side: Block) -> (Block, Block) {
        let (data, loops) = (&self.old[side], self.shape.loops);
        let leaves_loop = loops.depth(side) < loops.depth(data.preds[0]);
        match data.succs[..] {
            [next]
                if data.insts.is_empty()
                    && loops.headed_by(next).is_none()
                    && (data.args.is_empty() || !leaves_loop) =>
            {
                (side, next)
            }
            _ => (data.preds[0], side),
        }
    }

    /// Sends all active lanes along an edge.
    fn jump(&mut self, mut wave: Wave, (source, target): (Block, Block)) -> Result<()> {
        self.pass_args(&mut wave, source, target);
        if wave.waiting.next() != Some(target) {
            let left = self.shape.loops.innermost(self.at).filter(|&id| self.shape.latch(id) < target);
            if left.is_some_and(|id| !self.diverges(id) && wave.waiting.next() <= Some(self.shape.latch(id))) {
                return Err(Error::internal(Position::NONE, "lanes wait inside a uniform loop that is left"));
            }
            self.park_unless_covered(&mut wave, target, |_| EXEC);
            wave.waiting.entry(target).is_certain |= wave.active == Active::Some;
            wave.active = Active::Others;
        } else if self.is_covered(target) {
            wave.waiting.entry(target).is_certain |= wave.active == Active::Some;
            wave.active = Active::Nothing;
        }
        self.arrive(wave);
        Ok(())
    }

    fn split_lanes(&mut self, mut wave: Wave, taken: Block, other: Block) {
        let branch = self.func.blocks[wave.block].insts.pop().expect("a branch ends the block");
        let condition = MaskWriter::read(self.gpu, self.func.uses(&branch));
        let mut sides = [(self.edge_to(taken), MaskOp::And), (self.edge_to(other), MaskOp::AndNot)];
        if sides[0].0.1 == sides[1].0.1 {
            sides[0].0 = (self.at, taken);
        }
        sides.sort_by_key(|&((_, target), _)| target);
        sides.iter().for_each(|&((source, target), _)| self.pass_args(&mut wave, source, target));
        let [((_, near), narrow), ((_, far), widen)] = sides;

        let join = self.anchor(self.shape.post_dominator(self.at));
        self.park_unless_covered(&mut wave, far, |writer| writer.compute(widen, &[EXEC, condition]));
        if wave.waiting.next() != Some(near) {
            self.park_unless_covered(&mut wave, near, |writer| writer.compute(narrow, &[EXEC, condition]));
            join.into_iter().for_each(|join| self.park_all(&mut wave, join, EXEC));
            wave.active = Active::Others;
        } else {
            if let Some(join) = join {
                let save = if narrow == MaskOp::And { MaskOp::AndSaveExec } else { MaskOp::AndNotSaveExec };
                let saved = self.writer(&wave).compute(save, &[condition]);
                self.park_all(&mut wave, join, saved);
            } else {
                self.writer(&wave).set_exec(narrow, &[EXEC, condition]);
            }
            wave.active = Active::Maybe;
        }
        self.arrive(wave);
    }

    fn open_loop(&mut self, mut wave: Wave, id: Loop) {
        let shape = self.shape;
        let mut exits = SmallVec::<[Block; 2]>::new();
        if self.diverges(id) {
            exits.extend(shape.exits(id).iter().map(|&exit| self.edge_to(exit).1));
            exits.sort_unstable();
            exits.dedup();
            let join = if let [only] = exits[..] { Some(only) } else { shape.post_dominator(shape.latch(id)) };
            if let Some(join) = self.anchor(join) {
                self.park_all(&mut wave, join, EXEC);
            }
            exits.iter().for_each(|&exit| _ = wave.waiting.entry(exit));
            exits.retain(|&mut exit| self.needs_lanes(exit) && !self.is_covered(exit));
        }

        let old_header = shape.loops.header(id);
        let header = self.new_block();
        self.func.blocks[header].loop_depth += 1;
        self.func.add_edge(wave.block, header);
        self.func.blocks[header].params = take(&mut self.old[old_header].params);
        self.func.blocks[wave.block].args = take(&mut self.old[self.at].args);
        for &exit in &exits {
            let lanes = wave.waiting.entry(exit).lanes;
            wave.waiting.entry(exit).lanes = self.mask_param(header, [(wave.block, lanes)].into_iter());
        }
        wave.waiting.entry(old_header);
        self.loops.push(OpenLoop { header, exits });
        self.arrive(Wave { block: header, ..wave });
    }

    fn close_loop(&mut self, mut wave: Wave) {
        let OpenLoop { header, exits } = self.loops.pop().expect("a latch is in a loop");
        if wave.active == Active::Maybe {
            self.writer(&wave).emit(Opcode::S_CBRANCH_EXECNZ, &[], &[]);
            let (again, done) = (self.fork(&wave), self.fork(&wave));
            self.arrive(Wave { active: Active::Nothing, ..done });
            wave = again;
        }
        let mut args = take(&mut self.old[self.at].args);
        for exit in exits {
            args.extend(&wave.waiting.entry(exit).lanes[..mir::mask_units(self.gpu)]);
        }
        self.func.blocks[wave.block].args = args;
        self.func.add_edge(wave.block, header);
    }

    /// Records the scalar arguments of an edge. All active lanes may take part: one that goes another way brings its
    /// own argument later.
    fn pass_args(&mut self, wave: &mut Wave, source: Block, target: Block) {
        let (gpu, block) = (self.gpu, wave.block);
        let mut args = SmallVec::<[Operand; 2]>::from_slice(&self.old[source].args);
        let earlier = take(&mut wave.waiting.entry(target).args);
        for index in 0..earlier.len() {
            if self.is_mask(self.old[target].params[index]) {
                let (old, new) = (MaskWriter::read(gpu, &earlier[index..]), MaskWriter::read(gpu, &args[index..]));
                let blended = MaskWriter { func: self.func, gpu, block }.blend(old, new);
                args[index..][..mir::mask_units(gpu)].copy_from_slice(&blended[..mir::mask_units(gpu)]);
            } else if args[index].kind() == OperandKind::Undefined {
                args[index] = earlier[index];
            }
        }
        wave.waiting.entry(target).args = args;
    }
}

/// Waiting lanes.
impl Linearizer<'_> {
    fn park(&mut self, wave: &mut Wave, target: Block, lanes: Mask) {
        if self.needs_lanes(target) {
            let waiting = wave.waiting.entry(target).lanes;
            wave.waiting.entry(target).lanes = self.writer(wave).union(waiting, lanes);
        }
    }

    fn park_all(&mut self, wave: &mut Wave, target: Block, lanes: Mask) {
        self.park(wave, target, lanes);
        wave.waiting.entry(target).is_certain = true;
    }

    fn park_unless_covered(&mut self, wave: &mut Wave, target: Block, lanes: impl FnOnce(&mut MaskWriter) -> Mask) {
        if self.needs_lanes(target) && !self.is_covered(target) {
            let lanes = lanes(&mut self.writer(wave));
            self.park(wave, target, lanes);
        }
    }

    /// Decides whether the active lanes, which will all reach `join`, are to be entered there now.
    fn anchor(&mut self, join: Option<Block>) -> Option<Block> {
        let loops = self.shape.loops;
        let is_this_iteration = |&join: &Block| loops.innermost(join) == loops.innermost(self.at);
        let join = join.filter(is_this_iteration).filter(|&join| self.needs_lanes(join) && !self.is_covered(join))?;
        self.anchors[join] = Some(self.at);
        Some(join)
    }

    /// Whether the active lanes are in the target's mask already.
    fn is_covered(&self, target: Block) -> bool {
        self.anchors[target].is_some_and(|anchor| self.shape.dominators.dominates(anchor, self.at))
    }

    /// False for the end of a kernel, where it does not matter who arrives.
    fn needs_lanes(&self, block: Block) -> bool {
        !matches!(self.old[block].insts[..], [only] if only.opcode == Op::Machine(Opcode::S_ENDPGM))
    }

    fn is_mask(&self, param: Operand) -> bool {
        param.vreg().is_some_and(|vreg| self.func.properties.mask_params.contains(vreg))
    }

    fn diverges(&self, id: Loop) -> bool {
        self.uniformity.loop_diverges(id)
    }
}

/// The new graph.
impl Linearizer<'_> {
    fn new_block(&mut self) -> Block {
        self.func.blocks.push(BlockData { loop_depth: self.old[self.at].loop_depth, ..BlockData::default() })
    }

    /// The wave in a new block on one side of a branch.
    fn fork(&mut self, wave: &Wave) -> Wave {
        let block = self.new_block();
        self.func.add_edge(wave.block, block);
        Wave { block, ..wave.clone() }
    }

    fn arrive(&mut self, wave: Wave) {
        let target = wave.waiting.next().expect("the wave goes to where lanes wait").index();
        self.arrivals.resize_with(self.arrivals.len().max(target + 1), Vec::new);
        self.arrivals[target].push(wave);
    }

    fn writer(&mut self, wave: &Wave) -> MaskWriter<'_> {
        MaskWriter { func: self.func, gpu: self.gpu, block: wave.block }
    }
}
