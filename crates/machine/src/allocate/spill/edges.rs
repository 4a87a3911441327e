//! Which values are in registers when a block starts, and the stores and reloads that make it so on each edge.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::EntityRef;

use super::distance::{LOOP_EXIT, Region};
use super::transfers::Transfer;
use super::{Edit, Resident, STORE, Step, Walk};
use crate::allocate::coalesce::WIDEST_ACCESS;
use crate::liveness::Cursor;
use crate::{Block, Isa, Operand, OperandKind};

/// A live-in value at the start of its block.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// Whether it arrives in a new parameter.
    is_param: bool,
    is_stored: bool,
}

/// What the predecessors so far have of a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    /// How many have it in a register.
    count: u32,
    /// How often those run.
    weight: f32,
    /// Its name there, if they agree.
    name: Option<u32>,
    is_unstored: bool,
    is_chosen: bool,
}

/// A reload at a join is taken to be of use half as often for a value that is this much further off, up to `FAR`.
const HALF_LIFE: f32 = 32.0;
const FAR: u32 = 1024;

/// The steps of an edge, after the stores of evicted values. Each batch of moves through registers takes two more.
const STORE_ARGUMENTS: Step = STORE + 1;
const RELOAD_ALL: Step = STORE_ARGUMENTS + 1;
const RENAME_SLOTS: Step = Step::MAX;

/// The end of a block with one successor.
struct Edge {
    block: Block,
    index: u32,
    /// The last step so far.
    step: Step,
    /// The parameters whose new values wait in slots of their own, since the edge has yet to read the old ones.
    staged: Vec<u32>,
}

impl<I: Isa> Walk<'_, I> {
    fn exits(&self, block: Block) -> Range<usize> {
        self.state.first_exit[block.index()]..self.state.first_exit[block.index() + 1]
    }

    /// Applies `note` to the residents at the end of each predecessor that comes before the block.
    fn for_each_arrival(&mut self, block: Block, note: impl Fn(&mut Arrival, Resident, f32)) {
        for &pred in self.func.blocks[block].preds.iter().filter(|&&pred| pred < block) {
            let weight = self.func.blocks[pred].weight();
            for &resident in &self.state.exits[self.exits(pred)] {
                note(&mut self.state.values[resident.value as usize].arrival, resident, weight);
            }
        }
    }

    pub(super) fn enter(&mut self, block: Block) -> Cursor {
        if let ([pred], []) = (&self.func.blocks[block].preds[..], &self.func.blocks[block].params[..]) {
            self.inherit(block, *pred);
            return self.live.enter(block);
        }
        self.for_each_arrival(block, |arrival, resident, weight| {
            arrival.weight += weight;
            arrival.name = Some(resident.name).filter(|&name| arrival.count == 0 || arrival.name == Some(name));
            arrival.is_unstored |= !resident.is_stored;
            arrival.count += 1;
        });
        self.choose_residents(block);
        self.admit_params(block);
        self.admit_live_ins(block);
        self.for_each_arrival(block, |arrival, _, _| *arrival = Arrival::default());
        self.live.enter(block)
    }

    /// A block with one predecessor starts as that ends.
    fn inherit(&mut self, block: Block, pred: Block) {
        let (exits, state) = (self.exits(pred), &mut *self.state);
        for (index, resident) in (0..).zip(&state.exits[exits.clone()]) {
            state.values[resident.value as usize].resident = Some(index);
        }
        for entry in self.live.live_in_range(block) {
            let value = self.live.live_ins[entry].value as usize;
            let resident = state.values[value].resident.map(|index| state.exits[exits.start + usize::from(index)]);
            state.entries[entry] =
                Entry { is_param: false, is_stored: resident.is_none_or(|resident| resident.is_stored) };
            state
                .residents
                .extend(resident.map(|resident| Resident { next_use: state.distances.live_in[entry], ..resident }));
        }
        state.exits[exits].iter().for_each(|resident| state.values[resident.value as usize].resident = None);
        for (index, resident) in (0..).zip(&state.residents) {
            state.values[resident.value as usize].resident = Some(index);
        }
    }

    pub(super) fn leave(&mut self) {
        self.state.exits.extend(&self.state.residents);
        self.state.first_exit.push(self.state.exits.len());
        self.state.release_all();
    }

    /// A loop starts with as much room as its crowded points need, if they run often enough, so that what it spills is
    /// spilled before it. Any other block keeps what its predecessors mostly have.
    fn choose_residents(&mut self, block: Block) {
        let (data, state, bank) = (&self.func.blocks[block], &mut *self.state, self.file.bank);
        let is_header = data.preds.iter().any(|&pred| pred >= block);
        let entering: f32 =
            data.preds.iter().filter(|&&pred| pred < block).map(|&pred| self.func.blocks[pred].weight()).sum();
        let mut idle = 0;
        state.candidates.clear();
        for entry in self.live.live_in_range(block) {
            let (value, distance) = (self.live.live_ins[entry].value, state.distances.live_in[entry]);
            let Arrival { count, weight, .. } = state.values[value as usize].arrival;
            let is_soon = distance < LOOP_EXIT;
            let is_wanted = match count as usize {
                count if is_header => count > 0 || is_soon,
                count if count == data.preds.len() => true,
                // In a loop, what is dropped here is likely to be reloaded at the latch.
                count if data.loop_depth > 0 && is_soon => {
                    count > 0 && (data.frequency == 0.0 || 4.0 * weight > entering)
                }
                // The nearer the use, the likelier that a reload on the other edges is not wasted.
                _ => {
                    data.frequency > 0.0
                        && (entering - weight) * (distance.min(FAR) as f32 + 2.0 * HALF_LIFE) < entering * HALF_LIFE
                }
            };
            idle += usize::from(!is_soon);
            if is_wanted {
                state.candidates.push((Reverse(state.rank(value, distance, is_header)), value));
            }
        }
        let is_spilled = |arg: Operand| {
            let value = arg.is_register_of(bank).then(|| &state.values[arg.index()]);
            value.is_some_and(|value| value.arrival.count == 0 && value.constant.is_none())
        };
        for (index, param) in data.params.iter().enumerate() {
            if param.is_register_of(bank)
                && !self.live.is_dead(param.payload)
                && (is_header || !data.preds.iter().all(|&pred| is_spilled(self.func.blocks[pred].args[index])))
            {
                state.candidates.push((Reverse(state.distances.param[param.index()].into()), param.payload));
            }
        }
        // One unit stays free, to move arguments from slot to slot.
        let mut room = self.capacity.saturating_sub(usize::from(!data.params.is_empty()));
        if is_header {
            let Region { peak, hot_peak, crowding, .. } = state.distances.regions[block.index()];
            let [excess, hot_excess] =
                [peak, hot_peak].map(|peak| (peak as usize + self.spare).saturating_sub(self.capacity));
            let excess = match crowding {
                often if hot_excess == 0 && 2.0 * often >= data.weight() => excess,
                sometimes if sometimes > entering => hot_excess.max(excess.min(idle)),
                _ => hot_excess,
            };
            room =
                room.min((self.live.pressure[self.live.points(block).start as usize] as usize).saturating_sub(excess));
        }
        let excess = state.choose(room);
        state.candidates[excess..].iter().for_each(|&(_, value)| state.values[value as usize].arrival.is_chosen = true);
    }

    fn admit_params(&mut self, block: Block) {
        for param in self.func.blocks[block].params.iter().filter(|param| param.is_register_of(self.file.bank)) {
            let value = &mut self.state.values[param.index()];
            self.live.define(param.payload);
            if std::mem::take(&mut value.arrival.is_chosen) {
                value.after_def = Some((block, 0));
                let next_use = self.state.distances.param[param.index()];
                self.state.admit(Resident { value: param.payload, name: param.payload, is_stored: false, next_use });
            } else {
                (value.is_dropped, value.is_always_stored) = (true, true);
            }
        }
    }

    fn admit_live_ins(&mut self, block: Block) {
        let preds = self.func.blocks[block].preds.len();
        for entry in self.live.live_in_range(block) {
            let value = self.live.live_ins[entry].value;
            let arrival = &mut self.state.values[value as usize].arrival;
            if !std::mem::take(&mut arrival.is_chosen) {
                self.state.entries[entry] = Entry { is_param: false, is_stored: true };
                continue;
            }
            let (shared, is_stored) = (arrival.name.filter(|_| arrival.count as usize == preds), !arrival.is_unstored);
            let name = shared.unwrap_or_else(|| self.new_name(value));
            if shared.is_none() {
                let param = self.file.register(name);
                self.func.blocks[block].params.push(param);
            }
            self.state.entries[entry] = Entry { is_param: shared.is_none(), is_stored };
            self.state.admit(Resident { value, name, is_stored, next_use: self.state.distances.live_in[entry] });
        }
    }

    /// Only the edge of a block with one successor has anything to do.
    pub(super) fn cross_edge(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        let [succ] = data.succs[..] else { return };
        if self.func.blocks[succ].preds.len() == 1 && data.args.is_empty() && self.func.blocks[succ].params.is_empty() {
            return;
        }
        let mut edge = Edge { block, index: data.insts.len() as u32, step: RELOAD_ALL, staged: Vec::new() };
        self.exits(block).for_each(|exit| self.state.admit(self.state.exits[exit]));
        for index in 0..self.func.blocks[block].args.len() {
            let (param, arg) = (self.func.blocks[succ].params[index], self.func.blocks[block].args[index]);
            if !param.is_register_of(self.file.bank) || self.live.is_dead(param.payload) {
                continue;
            }
            if self.state.values[param.index()].is_dropped {
                self.pass_in_slot(&edge, param.payload, arg);
            } else if arg.is_register_of(self.file.bank) {
                self.func.blocks[block].args[index] = self.pass_in_register(&edge, arg.payload);
            }
        }
        for entry in self.live.live_in_range(succ) {
            let (value, Entry { is_param, is_stored }) = (self.live.live_ins[entry].value, self.state.entries[entry]);
            if is_stored {
                self.store(value, block, edge.index);
            }
            if is_param {
                let arg = self.pass_in_register(&edge, value);
                self.func.blocks[block].args.push(arg);
            }
        }
        self.transfer(&mut edge, self.capacity.saturating_sub(self.state.entry_counts[succ.index()]).max(1));
        self.state.release_all();
    }

    fn edit(&mut self, edge: &Edge, step: Step, def: Operand, source: Operand) {
        self.state.edits.push(Edit { block: edge.block, index: edge.index, step, def, source });
    }

    /// A value as it is at the end of the block: a register, a constant or a slot.
    fn source(&self, value: u32) -> Operand {
        self.state.resident(value).map_or_else(|| self.backing(value), |resident| self.file.register(resident.name))
    }

    fn pass_in_register(&mut self, edge: &Edge, value: u32) -> Operand {
        let source = self.source(value);
        if source.kind() != OperandKind::Slot {
            return source;
        }
        let name = self.new_name(value);
        self.state.transfers.add_reload(self.sets.column(self.live, value));
        self.edit(edge, RELOAD_ALL, self.file.register(name), source);
        self.file.register(name)
    }

    fn pass_in_slot(&mut self, edge: &Edge, param: u32, arg: Operand) {
        let (column, is_ours) = (self.sets.column(self.live, param), arg.is_register_of(self.file.bank));
        self.sets.reserve(column, self.live.points(edge.block).end - 1);
        let slot = self.slot(param);
        if arg.kind() == OperandKind::Undefined {
            // It has no bank, so that it takes no unit.
            return self.edit(edge, RENAME_SLOTS, slot, Operand::ABSENT);
        }
        if is_ours
            && self.state.values[arg.index()].constant.is_none()
            && self.sets.column(self.live, arg.payload) == column
        {
            self.store(arg.payload, edge.block, edge.index);
            return self.edit(edge, RENAME_SLOTS, slot, self.slot(arg.payload));
        }
        let source = if is_ours { self.source(arg.payload) } else { arg };
        let source_column = (source.kind() == OperandKind::Slot).then(|| self.sets.column(self.live, arg.payload));
        let transfer = Transfer { param, column, source, source_column };
        if source.is_register_of(self.file.bank) {
            self.state.transfers.stores.push(transfer);
        } else {
            self.state.transfers.add_move(transfer);
        }
    }

    /// A slot of its own for a parameter's new value.
    fn stage(&self, edge: &mut Edge, param: u32) -> Operand {
        edge.staged.push(param);
        self.slot(param).at(edge.staged.len() as u16 - 1)
    }

    /// Fills the slots of the parameters, with so many units beside those that the successor starts with.
    fn transfer(&mut self, edge: &mut Edge, mut free: usize) {
        let mut held = Vec::new();
        for Transfer { param, column, source, .. } in std::mem::take(&mut self.state.transfers.stores) {
            if !self.state.transfers.is_read(column) {
                self.edit(edge, STORE_ARGUMENTS, self.slot(param), source);
            } else if free > WIDEST_ACCESS {
                held.push((self.slot(param), source));
                free -= 1;
            } else {
                let slot = self.stage(edge, param);
                self.edit(edge, STORE_ARGUMENTS, slot, source);
            }
        }
        let mut moves = Vec::new();
        for (Transfer { param, source, .. }, is_staged) in self.state.transfers.take_moves() {
            moves.push((if is_staged { self.stage(edge, param) } else { self.slot(param) }, source));
        }
        self.move_through_registers(edge, &moves, free);
        edge.step += 1;
        held.iter().for_each(|&(slot, source)| self.edit(edge, edge.step, slot, source));
        moves.clear();
        moves.extend((0..).zip(&edge.staged).map(|(stage, &param)| (self.slot(param), self.slot(param).at(stage))));
        self.move_through_registers(edge, &moves, free + held.len());
    }

    fn move_through_registers(&mut self, edge: &mut Edge, moves: &[(Operand, Operand)], free: usize) {
        for batch in moves.chunks(if free > WIDEST_ACCESS { free - free % WIDEST_ACCESS } else { free }) {
            for &(slot, source) in batch {
                let register = self.func.new_register_like(slot);
                self.edit(edge, edge.step + 1, register, source);
                self.edit(edge, edge.step + 2, slot, register);
            }
            edge.step += 2;
        }
    }
}
