//! Brings the pressure of a bank within its units (after Braun and Hack, 2009).
//!
//! Where room is short, the values whose next use is furthest off go first. Constants, which are built again, count
//! as further off than they are.
//! Each reload gets a new name, and each join a parameter for the values whose names differ.
//!
//! Ensures: room for `Placement::pack` at every instruction; the function is still in SSA form.
//! Cost: three walks over the instructions, a look at the whole bank for each that evicts, and the live-in values of
//! each edge.

mod distance;
mod edges;
mod everywhere;
mod slots;
mod transfers;

use std::cmp::Reverse;

use planish_ir::Result;

use self::distance::Distances;
use self::edges::{Arrival, Entry};
pub(super) use self::everywhere::everywhere;
use self::slots::Slots;
use self::transfers::Transfers;
use super::copies::{self, Copies};
use super::placement::Placement;
use super::sets::Sets;
use super::{Allocator, RegisterFile};
use crate::liveness::{Cursor, Liveness};
use crate::{Block, Function, Inst, Isa, Operand, OperandKind, UnitSet, refill};

/// Values whose numbers are closer than this may be of one tuple.
const WIDEST_TUPLE: u32 = 16;

/// Whether a bound on all that an instruction could need rules out any shortage there.
fn is_roomy<I: Isa>(inst: &Inst<I>, clobbers: Option<UnitSet>, live: usize, capacity: usize) -> bool {
    clobbers.is_none() && live + inst.operand_range().len() <= capacity
}

/// How many values can live across a call, if its operands are sure to fit in what it clobbers.
#[inline]
fn room_at_call(file: &RegisterFile, live: &Liveness, clobbers: UnitSet, operands: usize) -> Option<usize> {
    let is_plain = !live.has_tuples && (live.fixed - clobbers).is_empty();
    let (all, kept) = (file.all().len(), is_plain.then(|| (file.all() - clobbers).len())?);
    (operands <= all - kept).then_some(kept)
}

/// Whether assignment needs no spill.
pub(super) fn fits<I: Isa>(
    func: &Function<I>,
    file: &RegisterFile,
    live: &mut Liveness,
    placement: &mut Placement,
) -> bool {
    let (bank, capacity) = (file.bank, file.all().len());
    if live.peak as usize > capacity || live.clobbers.is_empty() && (live.peak + live.widest) as usize <= capacity {
        return live.peak as usize <= capacity;
    }
    let has_wide = || func.registers.values().any(|register| register.is_wide);
    if !live.clobbers.is_empty() && has_wide() && live.spans_clobber(|value| func.is_wide(value)) {
        return false;
    }
    if (live.peak + live.widest) as usize <= capacity
        && live.clobbers.iter().all(|clobber| clobber.1 == live.clobbers[0].1)
        && let Some(room) = room_at_call(file, live, live.clobbers[0].1, live.widest as usize)
    {
        return live.peak_at_clobbers() <= room;
    }
    let mut survivors = Vec::new();
    func.blocks.iter().all(|(block, data)| {
        let mut at = live.enter(block);
        data.params.iter().filter(|param| param.is_register_of(bank)).for_each(|param| live.define(param.payload));
        data.insts.iter().all(|inst| {
            let clobbers = live.advance(&mut at);
            let defs = func.defs(inst).iter().filter(|def| def.is_register_of(bank));
            let lasting = live.pressure[at.point as usize] as usize - defs.map(|def| live.define(def.payload)).count();
            if is_roomy(inst, clobbers, lasting, capacity) {
                return true;
            }
            placement.begin(&func.operands, inst, bank, clobbers);
            placement.pack(&func.operands, file).is_some() && {
                placement.list_survivors(&mut survivors, |value| live.survives(value, at));
                lasting - survivors.len() <= placement.room(file)
            }
        })
    })
}

#[derive(Clone, Copy, Default)]
struct Value {
    /// Its place in `Spiller::residents`, while it is in a register.
    resident: Option<u16>,
    constant: Option<Operand>,
    /// The block and index at which a store would follow its definition. A terminator's result has none.
    after_def: Option<(Block, u32)>,
    /// How often the stores at its evictions would run, all together.
    store_weight: f32,
    /// Whether its slot holds it from its definition on.
    is_always_stored: bool,
    /// A parameter that its predecessors leave in its slot, or a dead one.
    is_dropped: bool,
    /// While a block is entered: what its predecessors have of it.
    arrival: Arrival,
}

#[derive(Clone, Copy)]
struct Resident {
    value: u32,
    name: u32,
    /// Whether its slot holds it too.
    is_stored: bool,
    next_use: u32,
}

/// Orders the copies that precede one instruction. Pairs of one step make one copy.
type Step = u32;
const STORE: Step = 0;
const RELOAD: Step = 1;

#[derive(Clone, Copy)]
struct Edit {
    block: Block,
    index: u32,
    step: Step,
    def: Operand,
    source: Operand,
}

#[derive(Default)]
pub(super) struct Spiller {
    distances: Distances,
    values: Vec<Value>,
    residents: Vec<Resident>,
    /// For each of `Liveness::live_ins`.
    entries: Vec<Entry>,
    /// The residents at the end of each block, from `first_exit` on.
    exits: Vec<Resident>,
    first_exit: Vec<usize>,
    edits: Vec<Edit>,
    /// The stores at evictions, which one store after the definition may replace.
    stores: Vec<Edit>,
    slots: Slots,
    /// Of the uses of one instruction.
    dying: Vec<u32>,
    survivors: Vec<u32>,
    /// Ranks and values.
    candidates: Vec<(Reverse<u64>, u32)>,
    /// How many times over a constant is rather evicted than another value, as a power of two.
    constant_bias: u32,
    has_tuples: bool,
    /// By block: how many residents it starts with.
    entry_counts: Vec<usize>,
    transfers: Transfers,
}

struct Walk<'a, I: Isa> {
    func: &'a mut Function<I>,
    file: &'a RegisterFile,
    live: &'a mut Liveness,
    sets: &'a mut Sets,
    state: &'a mut Spiller,
    capacity: usize,
    /// Units that are left free as well, where that can be.
    spare: usize,
}

impl Allocator {
    pub(super) fn spill<I: Isa>(&mut self, func: &mut Function<I>, file: &RegisterFile, spare: usize) -> Result<()> {
        if copies::split_wide(func, file) {
            self.compute_liveness(func, file)?;
        }
        let Allocator { live, spiller: state, coalescer, placement, copies, .. } = self;
        // Values of one column share a slot.
        if func.returns_twice {
            coalescer.sets.reset(live, func.registers.len(), func.blocks.keys());
        } else {
            coalescer.run(func, file, live);
        }
        state.reset(func, file, live);
        let mut walk = Walk { func, file, live, sets: &mut coalescer.sets, state, capacity: file.all().len(), spare };
        walk.func.blocks.keys().try_for_each(|block| walk.block(block, placement))?;
        walk.func.blocks.keys().for_each(|block| walk.cross_edge(block));
        walk.place_stores();
        walk.apply(copies)
    }
}

impl Spiller {
    fn reset<I: Isa>(&mut self, func: &Function<I>, file: &RegisterFile, live: &Liveness) {
        self.distances.compute(func, file, live);
        (self.constant_bias, self.has_tuples) = (file.reload_cost.ilog2() + 1, live.has_tuples);
        refill(&mut self.values, func.registers.len(), Value::default());
        refill(&mut self.entries, live.live_ins.len(), Entry::default());
        refill(&mut self.first_exit, 1, 0);
        self.entry_counts.clear();
        self.residents.clear();
        self.dying.clear();
        self.exits.clear();
        self.edits.clear();
        self.stores.clear();
    }

    fn resident(&self, value: u32) -> Option<Resident> {
        self.values[value as usize].resident.map(|index| self.residents[usize::from(index)])
    }

    fn admit(&mut self, resident: Resident) {
        self.values[resident.value as usize].resident = Some(self.residents.len() as u16);
        self.residents.push(resident);
    }

    fn release(&mut self, value: u32) {
        if let Some(index) = self.values[value as usize].resident.take() {
            self.residents.swap_remove(index.into());
            if let Some(moved) = self.residents.get(usize::from(index)) {
                self.values[moved.value as usize].resident = Some(index);
            }
        }
    }

    fn release_all(&mut self) {
        self.residents.drain(..).for_each(|resident| self.values[resident.value as usize].resident = None);
    }

    /// Puts first the candidates that have to go to leave `room`, and returns how many they are. The rest of a tuple,
    /// which has the same rank, goes with them: the units that a part of it would free are of little use.
    fn choose(&mut self, room: usize) -> usize {
        let Some(last) = self.candidates.len().checked_sub(room + 1) else { return 0 };
        let (_, &mut (rank, value), rest) = self.candidates.select_nth_unstable(last);
        let mut alike = 0;
        for index in 0..if self.has_tuples { rest.len() } else { 0 } {
            if rest[index].0 == rank && rest[index].1 - value < WIDEST_TUPLE {
                rest.swap(alike, index);
                alike += 1;
            }
        }
        last + 1 + alike
    }

    /// The higher, the sooner a value is evicted.
    fn rank(&self, value: u32, distance: u32, is_stored: bool) -> u64 {
        let is_constant = self.values[value as usize].constant.is_some();
        (u64::from(distance) + 1) << if is_constant { self.constant_bias } else { u32::from(is_stored) }
    }
}

impl<I: Isa> Walk<'_, I> {
    fn block(&mut self, block: Block, placement: &mut Placement) -> Result<()> {
        let mut at = self.enter(block);
        self.state.entry_counts.push(self.state.residents.len());
        for index in 0..self.func.blocks[block].insts.len() as u32 {
            let inst = self.func.blocks[block].insts[index as usize];
            let clobbers = self.live.advance(&mut at);
            self.reload_uses(&inst, block, index, at);
            self.state.candidates.clear();
            if !is_roomy(&inst, clobbers, self.state.residents.len() + self.spare, self.capacity) {
                let room = self.room(&inst, clobbers, at, placement)?;
                self.choose_victims(room.saturating_sub(self.spare), index, at, clobbers.is_some());
            }
            self.rename_uses(&inst);
            while let Some((_, value)) = self.state.candidates.pop() {
                self.store(value, block, index);
                self.state.release(value);
            }
            self.define(&inst, block, index);
        }
        self.leave();
        Ok(())
    }

    fn slot(&self, value: u32) -> Operand {
        Operand::new(OperandKind::Slot, self.file.bank, value)
    }

    fn new_name(&mut self, value: u32) -> u32 {
        self.func.new_register_like(self.file.register(value)).payload
    }

    /// Where a value that is in no register can be had.
    fn backing(&self, value: u32) -> Operand {
        self.state.values[value as usize].constant.unwrap_or_else(|| self.slot(value))
    }

    fn reload_uses(&mut self, inst: &Inst<I>, block: Block, index: u32, at: Cursor) {
        for position in inst.use_range() {
            let (operand, next_use) = (self.func.operands[position], self.state.distances.after[position]);
            if !operand.is_register_of(self.file.bank) {
                continue;
            }
            if !self.live.survives(operand.payload, at) && !self.state.dying.contains(&operand.payload) {
                self.state.dying.push(operand.payload);
            }
            if let Some(resident) = self.state.values[operand.index()].resident {
                self.state.residents[usize::from(resident)].next_use = next_use;
            } else {
                let (value, name) = (operand.payload, self.new_name(operand.payload));
                let (def, source) = (self.file.register(name), self.backing(value));
                self.state.edits.push(Edit { block, index, step: RELOAD, def, source });
                self.state.admit(Resident { value, name, is_stored: true, next_use });
            }
        }
    }

    /// How many values can live across an instruction, beside those that this leaves in `survivors`.
    fn room(
        &mut self,
        inst: &Inst<I>,
        clobbers: Option<UnitSet>,
        at: Cursor,
        placement: &mut Placement,
    ) -> Result<usize> {
        if let Some(room) =
            clobbers.and_then(|units| room_at_call(self.file, self.live, units, inst.operand_range().len()))
        {
            self.state.survivors.clear();
            return Ok(room);
        }
        placement.begin(&self.func.operands, inst, self.file.bank, clobbers);
        placement.pack(&self.func.operands, self.file).ok_or_else(|| self.file.too_small_for(inst))?;
        placement.list_survivors(&mut self.state.survivors, |value| self.live.survives(value, at));
        Ok(placement.room(self.file))
    }

    /// Leaves the values to evict in `candidates`.
    fn choose_victims(&mut self, room: usize, index: u32, at: Cursor, is_call: bool) {
        let (state, live) = (&mut *self.state, &*self.live);
        if !is_call && state.residents.len() - state.dying.len() - state.survivors.len() <= room {
            return;
        }
        let mut forced = 0;
        for &Resident { value, is_stored, next_use, .. } in &state.residents {
            if !live.survives(value, at) {
                continue;
            }
            if is_call && self.func.is_wide(value) {
                state.candidates.push((Reverse(u64::MAX), value));
                forced += 1;
            } else if !state.survivors.contains(&value) {
                let rank = state.rank(value, next_use.saturating_sub(index), is_stored);
                state.candidates.push((Reverse(rank), value));
            }
        }
        let excess = state.choose(room.min(state.candidates.len() - forced));
        state.candidates.truncate(excess);
    }

    fn rename_uses(&mut self, inst: &Inst<I>) {
        let (bank, state) = (self.file.bank, &mut *self.state);
        for operand in self.func.operands[inst.use_range()].iter_mut().filter(|operand| operand.is_register_of(bank)) {
            operand.payload = state.resident(operand.payload).map_or(operand.payload, |resident| resident.name);
        }
        while let Some(value) = state.dying.pop() {
            state.release(value);
        }
    }

    /// Makes sure that a value's slot holds it, before an instruction.
    fn store(&mut self, value: u32, block: Block, index: u32) {
        let Value { resident: Some(resident), constant: None, .. } = self.state.values[value as usize] else { return };
        let resident = &mut self.state.residents[usize::from(resident)];
        if !std::mem::replace(&mut resident.is_stored, true) {
            let (source, def) = (self.file.register(resident.name), self.slot(value));
            self.state.stores.push(Edit { block, index, step: STORE, def, source });
            self.state.values[value as usize].store_weight += self.func.blocks[block].weight();
        }
    }

    fn define(&mut self, inst: &Inst<I>, block: Block, index: u32) {
        let data = &self.func.blocks[block];
        let is_terminator = data.has_terminator() && index as usize + 1 == data.insts.len();
        for (pair, position) in inst.def_range().enumerate() {
            let def = self.func.operands[position];
            if def.is_register_of(self.file.bank) && !self.live.is_dead(def.payload) {
                let value = &mut self.state.values[def.index()];
                value.constant =
                    (inst.opcode == I::COPY).then(|| self.func.uses(inst)[pair]).filter(|source| source.is_constant());
                value.after_def = (!is_terminator).then_some((block, index + 1));
                self.live.define(def.payload);
                let next_use = self.state.distances.after[position];
                self.state.admit(Resident { value: def.payload, name: def.payload, is_stored: false, next_use });
            }
        }
    }

    /// Stores each value once, after its definition, unless the stores at its evictions would run less often.
    fn place_stores(&mut self) {
        for index in 0..self.state.stores.len() {
            let store = self.state.stores[index];
            let Value { after_def, store_weight, is_always_stored, .. } = self.state.values[store.def.index()];
            match after_def.filter(|&(block, _)| self.func.blocks[block].weight() <= store_weight) {
                _ if is_always_stored => {}
                Some((block, index)) => {
                    let source = self.file.register(store.def.payload);
                    self.state.edits.push(Edit { block, index, source, ..store });
                    self.state.values[store.def.index()].is_always_stored = true;
                }
                None => self.state.edits.push(store),
            }
        }
    }

    /// Numbers the slots, and inserts the copies that the walk decided on.
    fn apply(self, copies: &mut Copies) -> Result<()> {
        let Walk { func, file, live, sets, state, .. } = self;
        func.slots[file.bank.index()] = state.slots.assign(&mut state.edits, func, file, live, sets)?;
        // By slot too, so that the target finds the neighbours that it can merge.
        let slot = |edit: &Edit| if edit.def.kind() == OperandKind::Slot { edit.def.unit } else { edit.source.unit };
        state.edits.sort_by_key(|edit| (edit.block, edit.index, edit.step, slot(edit)));
        for edits in state.edits.chunk_by(|a, b| a.block == b.block) {
            for copy in edits.chunk_by(|a, b| (a.index, a.step) == (b.index, b.step)) {
                copy.iter().for_each(|edit| copies.add(edit.def, edit.source));
                copies.close(copy[0].index as usize);
            }
            copies.insert(func, edits[0].block);
        }
        let is_dropped = |param: Operand| state.values.get(param.index()).is_some_and(|value| value.is_dropped);
        func.blocks.keys().for_each(|block| func.retain_params(block, |param| !is_dropped(param)));
        Ok(())
    }
}
