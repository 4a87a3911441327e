//! Where the values of one bank are live, and how many are at once.
//!
//! The start of each block is a point, and so is the moment after each instruction. An instruction that clobbers units
//! has one more, before its results exist. A value is live from the point of its definition up to, but not at, the
//! first point of its last reader.
//!
//! Cost: one walk over the instructions, plus a step for each block that each value is live into. Those steps are
//! limited, and the values that are left over are only listed.

use std::ops::Range;

use cranelift_entity::EntityRef;
use planish_ir::{Error, Position, Result};

use crate::{Bank, Block, Clobbers, Function, Isa, Operand, OperandFlags, UnitSet, VReg, refill};

pub(crate) type Point = u32;
const NONE: u32 = u32::MAX;

/// So many steps are always allowed, so that only a huge function has values left over.
const FREE_STEPS: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Value {
    start: Point,
    /// Where it ends in the block that defines it; its start, if nothing reads it.
    first_end: Point,
    /// Where it ends in the block that a walk is in.
    end: Point,
    /// Its latest entry in `far_uses`.
    far_use: u32,
}

/// The last use of a value in a block that does not define it.
#[derive(Clone, Copy)]
struct FarUse {
    block: Block,
    end: Point,
    previous: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LiveIn {
    pub value: u32,
    /// Where it ends in this block.
    pub end: Point,
}

#[derive(Clone, Copy)]
struct BlockInfo {
    start: Point,
    first_live_in: u32,
    first_clobber: u32,
}

/// An instruction with more than plain operands, or a copy between registers.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub block: Block,
    pub index: u32,
    pub at: Cursor,
    /// Those of all its operands.
    pub flags: OperandFlags,
}

/// The place of one instruction, in a walk over a block.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    /// The last point at which all its uses are live.
    pub before: Point,
    /// The point of its definitions.
    pub point: Point,
    next_clobber: u32,
}

#[derive(Default)]
pub(crate) struct Liveness {
    values: Vec<Value>,
    /// One more than there are blocks.
    blocks: Vec<BlockInfo>,
    pub live_ins: Vec<LiveIn>,
    pub clobbers: Vec<(Point, UnitSet)>,
    pub sites: Vec<Site>,
    /// The units that operands are fixed to.
    pub fixed: UnitSet,
    /// How many values are live at each point.
    pub pressure: Vec<u32>,
    pub peak: u32,
    /// The most operands that an instruction has, of any bank.
    pub widest: u32,
    /// Whether any tuple of the bank has several members.
    pub has_tuples: bool,
    /// The values that are read outside the block that defines them.
    pub globals: Vec<u32>,
    /// Those that were not followed, which are the longest. If there are any, all else here is incomplete.
    pub left_over: Vec<u32>,
    far_uses: Vec<FarUse>,
    /// The live-in values by value, before they are sorted by block.
    found: Vec<(Block, LiveIn)>,
    /// The latest entry of `found` for each block.
    latest: Vec<u32>,
}

/// The runs of instructions, numbered through the function, just before which each register of a bank is live.
pub fn live_ranges<I: Isa>(func: &Function<I>, bank: Bank) -> Result<Vec<(Operand, Range<usize>)>> {
    let (mut live, mut points) = (Liveness::default(), Vec::new());
    live.compute(func, bank, func.registers.len())?;
    for (block, data) in &func.blocks {
        let mut at = live.enter(block);
        for _ in &data.insts {
            points.push(at.point);
            live.advance(&mut at);
        }
    }
    let inst = |point: Point| points.partition_point(|&before| before < point);
    let register = |value| Operand::register(bank, VReg::from_u32(value));
    let read = live.segments().filter(|&(value, _)| !live.is_dead(value));
    Ok(read.map(|(value, range)| (register(value), inst(range.start)..inst(range.end))).collect())
}

impl Liveness {
    /// It follows `per_block` values into the average block.
    pub fn compute<I: Isa>(&mut self, func: &Function<I>, bank: Bank, per_block: usize) -> Result<()> {
        refill(&mut self.values, func.registers.len(), Value { start: NONE, first_end: 0, end: 0, far_use: NONE });
        self.blocks.clear();
        self.clobbers.clear();
        self.sites.clear();
        self.globals.clear();
        self.far_uses.clear();
        (self.fixed, self.widest, self.has_tuples) = (UnitSet::EMPTY, 0, false);
        let mut start = 0;
        for block in func.blocks.keys() {
            start = self.scan(func, bank, block, start);
        }
        self.blocks.push(BlockInfo { start, first_live_in: 0, first_clobber: self.clobbers.len() as u32 });
        self.find_live_ins(func, FREE_STEPS + per_block * func.blocks.len())?;
        if self.left_over.is_empty() {
            self.sort_live_ins();
            self.count_pressure();
        }
        Ok(())
    }

    /// Notes the definitions and uses in a block, and returns the point after it.
    fn scan<I: Isa>(&mut self, func: &Function<I>, bank: Bank, block: Block, start: Point) -> Point {
        let data = &func.blocks[block];
        self.blocks.push(BlockInfo { start, first_live_in: 0, first_clobber: self.clobbers.len() as u32 });
        data.params.iter().filter(|param| param.is_register_of(bank)).for_each(|&param| self.note_def(param, start));
        let mut point = start;
        for (index, inst) in data.insts.iter().enumerate() {
            let before = point;
            point += 1;
            if let Some(units) = inst.opcode.clobbers(bank) {
                self.clobbers.push((point, units));
                point += 1;
            }
            let (mut flags, mut has_uses) = (OperandFlags::empty(), false);
            let (defs, uses) = func.operands[inst.operand_range()].split_at(inst.defs.into());
            for &operand in uses.iter().filter(|operand| operand.takes_unit_of(bank)) {
                flags |= operand.flags;
                if operand.is_register_of(bank) {
                    self.note_use(operand, block, start..before + 1);
                    has_uses = true;
                }
            }
            for &def in defs.iter().filter(|def| def.is_register_of(bank)) {
                self.note_def(def, point);
                flags |= def.flags;
            }
            self.widest = self.widest.max(u32::from(inst.defs) + u32::from(inst.uses));
            if !flags.is_empty() || has_uses && inst.opcode == I::COPY {
                self.has_tuples |= flags.contains(OperandFlags::JOINED);
                let at = Cursor { before, point, next_clobber: 0 };
                self.sites.push(Site { block, index: index as u32, at, flags });
            }
            if flags.contains(OperandFlags::FIXED) {
                self.note_fixed(&func.operands[inst.operand_range()], bank);
            }
        }
        for &arg in data.args.iter().filter(|arg| arg.is_register_of(bank)) {
            self.note_use(arg, block, start..point + 1);
        }
        point + 1
    }

    #[inline]
    fn note_def(&mut self, def: Operand, point: Point) {
        let value = &mut self.values[def.index()];
        (value.start, value.first_end) = (point, point);
    }

    #[inline]
    fn note_use(&mut self, operand: Operand, block: Block, Range { start, end }: Range<Point>) {
        let value = &mut self.values[operand.index()];
        if (start..end).contains(&value.start) {
            value.first_end = end;
        } else if let Some(far_use) = self.far_uses.get_mut(value.far_use as usize).filter(|far| far.block == block) {
            far_use.end = end;
        } else {
            if value.far_use == NONE {
                self.globals.push(operand.payload);
            }
            self.far_uses.push(FarUse { block, end, previous: value.far_use });
            value.far_use = self.far_uses.len() as u32 - 1;
        }
    }

    fn note_fixed(&mut self, operands: &[Operand], bank: Bank) {
        let mut next = None;
        for operand in operands.iter().filter(|operand| operand.takes_unit_of(bank)) {
            let unit = if operand.is_joined() {
                next
            } else {
                operand.flags.contains(OperandFlags::FIXED).then_some(operand.unit)
            };
            unit.into_iter().for_each(|unit| self.fixed.insert(unit));
            next = unit.map(|unit| unit + 1);
        }
    }

    /// Walks back from the uses of each value to its definition.
    fn find_live_ins<I: Isa>(&mut self, func: &Function<I>, limit: usize) -> Result<()> {
        self.found.clear();
        refill(&mut self.latest, func.blocks.len(), NONE);
        self.left_over.clear();
        if self.globals.len().saturating_mul(func.blocks.len()) > limit {
            let length = |value: Value| self.far_uses[value.far_use as usize].end.wrapping_sub(value.start);
            self.globals.sort_by_cached_key(|&value| length(self.values[value as usize]));
        }
        // Past the limit, those that took half of it are kept. They still fill the bank, and each later walk is quicker.
        let mut kept = 0;
        for global in 0..self.globals.len() {
            if self.found.len() <= limit / 2 {
                kept = global;
            } else if self.found.len() > limit {
                self.left_over.extend(self.globals.drain(kept..));
                break;
            }
            let (value, first) = (self.globals[global], self.found.len());
            let Value { start, mut far_use, .. } = self.values[value as usize];
            while let Some(&FarUse { block, end, previous }) = self.far_uses.get(far_use as usize) {
                self.note_live_in(block, LiveIn { value, end }, first);
                far_use = previous;
            }
            let mut next = first;
            while let Some(&(block, _)) = self.found.get(next) {
                if self.points(block).start <= start {
                    let fault = format_args!("%{value} is read where its definition does not reach, in {block}");
                    return Err(Error::internal(Position::NONE, fault));
                }
                for &pred in &func.blocks[block].preds {
                    let points = self.points(pred);
                    if points.contains(&start) {
                        self.values[value as usize].first_end = points.end;
                    } else {
                        self.note_live_in(pred, LiveIn { value, end: points.end }, first);
                    }
                }
                next += 1;
            }
        }
        Ok(())
    }

    /// The value's entries in `found` start at `first`.
    #[inline]
    fn note_live_in(&mut self, block: Block, live_in: LiveIn, first: usize) {
        let latest = &mut self.latest[block.index()];
        if (first..self.found.len()).contains(&(*latest as usize)) {
            self.found[*latest as usize].1 = live_in;
        } else {
            *latest = self.found.len() as u32;
            self.found.push((block, live_in));
            self.blocks[block.index()].first_live_in += 1;
        }
    }

    /// A counting sort; `first_live_in` holds the counts so far.
    fn sort_live_ins(&mut self) {
        let mut total = 0;
        for info in &mut self.blocks {
            total += info.first_live_in;
            info.first_live_in = total;
        }
        refill(&mut self.live_ins, self.found.len(), LiveIn::default());
        for &(block, live_in) in self.found.iter().rev() {
            let next = &mut self.blocks[block.index()].first_live_in;
            *next -= 1;
            self.live_ins[*next as usize] = live_in;
        }
    }

    fn count_pressure(&mut self) {
        let mut changes = std::mem::take(&mut self.pressure);
        refill(&mut changes, self.point_count() + 1, 0);
        self.segments().for_each(|(_, points)| {
            changes[points.start as usize] = changes[points.start as usize].wrapping_add(1);
            changes[points.end as usize] = changes[points.end as usize].wrapping_sub(1);
        });
        let mut live = 0;
        self.peak = 0;
        for change in &mut changes {
            live = change.wrapping_add(live);
            (*change, self.peak) = (live, self.peak.max(live));
        }
        self.pressure = changes;
    }

    pub fn peak_in(&self, block: Block) -> u32 {
        let Range { start, end } = self.points(block);
        self.pressure[start as usize..end as usize].iter().fold(0, |peak, &live| peak.max(live))
    }

    /// The most values that live across one instruction that clobbers.
    pub fn peak_at_clobbers(&self) -> usize {
        self.clobbers.iter().map(|clobber| self.pressure[clobber.0 as usize] as usize).max().unwrap_or(0)
    }

    pub fn point_count(&self) -> usize {
        self.blocks.last().map_or(0, |last| last.start as usize)
    }

    /// All that the bank defines.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.values.iter().enumerate().filter(|(_, value)| value.start != NONE).map(|(index, _)| index as u32)
    }

    /// Where each value holds a unit, block by block.
    fn segments(&self) -> impl Iterator<Item = (u32, Range<Point>)> {
        let live_in =
            move |block| self.live_in(block).iter().map(move |it| (it.value, self.points(block).start..it.end));
        let live_ins = (0..self.blocks.len() - 1).map(Block::new).flat_map(live_in);
        self.values().map(|value| (value, self.first_segment(value))).chain(live_ins)
    }

    /// Where a value holds a unit in the block that defines it.
    #[inline]
    pub fn first_segment(&self, value: u32) -> Range<Point> {
        let Value { start, first_end, .. } = self.values[value as usize];
        start..first_end.max(start + 1)
    }

    #[inline]
    pub fn is_dead(&self, value: u32) -> bool {
        self.values[value as usize].start == self.values[value as usize].first_end
    }

    #[inline]
    pub fn points(&self, block: Block) -> Range<Point> {
        self.blocks[block.index()].start..self.blocks[block.index() + 1].start
    }

    /// Where the block's values are in `live_ins`. Its parameters are not among them.
    #[inline]
    pub fn live_in_range(&self, block: Block) -> Range<usize> {
        self.blocks[block.index()].first_live_in as usize..self.blocks[block.index() + 1].first_live_in as usize
    }

    #[inline]
    pub fn live_in(&self, block: Block) -> &[LiveIn] {
        &self.live_ins[self.live_in_range(block)]
    }

    pub fn clobbers_in(&self, block: Block) -> &[(Point, UnitSet)] {
        let [first, end] = [block.index(), block.index() + 1].map(|index| self.blocks[index].first_clobber as usize);
        &self.clobbers[first..end]
    }

    /// Whether any of the values that `filter` accepts is live during an instruction that clobbers.
    pub fn spans_clobber(&self, filter: impl Fn(u32) -> bool) -> bool {
        self.segments().filter(|&(value, _)| filter(value)).any(|(_, points)| {
            let next = self.clobbers.partition_point(|clobber| clobber.0 < points.start);
            self.clobbers.get(next).is_some_and(|clobber| clobber.0 < points.end)
        })
    }

    pub fn ends_with_clobber(&self, block: Block) -> bool {
        self.clobbers_in(block).last().is_some_and(|clobber| clobber.0 + 2 == self.points(block).end)
    }

    /// Starts a walk over a block, which must `define` each parameter and definition that it comes to.
    pub fn enter(&mut self, block: Block) -> Cursor {
        for live_in in &self.live_ins[self.live_in_range(block)] {
            self.values[live_in.value as usize].end = live_in.end;
        }
        let BlockInfo { start, first_clobber, .. } = self.blocks[block.index()];
        Cursor { before: start, point: start, next_clobber: first_clobber }
    }

    /// Steps to the next instruction, and returns the units that it clobbers.
    #[inline]
    pub fn advance(&self, at: &mut Cursor) -> Option<UnitSet> {
        (at.before, at.point) = (at.point, at.point + 1);
        let &(_, units) = self.clobbers.get(at.next_clobber as usize).filter(|clobber| clobber.0 == at.point)?;
        (at.point, at.next_clobber) = (at.point + 1, at.next_clobber + 1);
        Some(units)
    }

    #[inline]
    pub fn define(&mut self, value: u32) {
        self.values[value as usize].end = self.values[value as usize].first_end;
    }

    /// Where a value ends in the block of the walk.
    #[inline]
    pub fn end(&self, value: u32) -> Point {
        self.values[value as usize].end
    }

    /// Whether a value that is live before an instruction is live after it too.
    #[inline]
    pub fn survives(&self, value: u32, at: Cursor) -> bool {
        self.end(value) > at.before + 1
    }
}
