//! Narrow accesses that together move one word: bytes that are read into it or written from it in either order, and
//! neighbouring constants.

use planish_aarch64_isa::{Offset, Opcode};
use planish_ir::{Op, Type, Value};
use planish_machine::Operand;
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::prepass::Marks;
use crate::mir::{GPR, ZR};
use crate::types::{size_of, width_of};

/// How many instructions before a store are searched for its neighbours.
const WINDOW: usize = 32;

/// What a store writes.
#[derive(Clone, Copy)]
enum Content {
    Constant(u64),
    /// The bytes of a value from this one on.
    Slice(Value, i64),
}

#[derive(Clone, Copy)]
struct Piece {
    inst: Value,
    offset: i64,
    bytes: i64,
    content: Content,
}

impl Selector<'_> {
    /// An `or` of shifted bytes from memory, as one load.
    pub(super) fn combine_loads(&mut self, root: Value) -> Option<Operand> {
        // Each with its place in the result, and the first bit that the types on its way there drop.
        let mut work: SmallVec<[(Value, u32, u32); 8]> = smallvec![(root, 0, 64)];
        let (mut loads, mut count) = ([root; 8], 0);
        while let Some((value, start, end)) = work.pop() {
            let node = &self.func[value];
            if value != root && self.uses.count(value) != 1 || work.len() > loads.len() {
                return None;
            }
            let end = end.min(start + width_of(node.ty));
            match node.op {
                Op::Or => work.extend([(node.arg(0), start, end), (node.arg(1), start, end)]),
                Op::ZExt => work.push((node.arg(0), start, end)),
                Op::Shl => work.push((node.arg(0), start + self.absorbed_shift(value, Op::Shl)?.1, end)),
                Op::Load if node.ty == Type::I8 && node.access().is_simple() && start % 8 == 0 && start + 8 <= end => {
                    let state = self.state(value);
                    (state.epoch == self.state(root).epoch && state.partner.is_none()).then_some(())?;
                    (loads[start as usize / 8], count) = (value, count + 1);
                }
                _ => return None,
            }
        }
        let loads = loads.get(..count).filter(|loads| count.is_power_of_two() && !loads.contains(&root))?;
        let place = |load: Value| self.split_offset(self.func[load].arg(0));
        let (base, first) = place(loads[0]);
        let runs =
            |step: i64| loads.iter().zip(0..).all(|(&load, at)| place(load) == (base, first.wrapping_add(step * at)));
        let is_reversed = [false, true].into_iter().find(|&is_reversed| runs(if is_reversed { -1 } else { 1 }))?;
        let (ty, lowest) = (Type::int(8 * count as u32), loads[if is_reversed { count - 1 } else { 0 }]);
        let address = self.address(self.func[lowest].arg(0), count as u32);
        let word = self.load(ty, address);
        if !is_reversed {
            return Some(word);
        }
        let reversed = self.reverse_bytes(ty, word);
        Some(self.bounded(reversed, width_of(ty)))
    }

    fn reverse_bytes(&mut self, ty: Type, word: Operand) -> Operand {
        self.int(if ty == Type::I16 { Opcode::REV16 } else { Opcode::REV }, size_of(ty), &[word])
    }

    fn as_piece(&self, inst: Value) -> Option<(Value, Piece)> {
        let node = &self.func[inst];
        let is_plain = node.op == Op::Store && node.access().is_simple() && self.state(inst).partner.is_none();
        let value = is_plain.then(|| node.arg(1))?;
        let (ty, (base, offset)) = (self.ty(value), self.split_offset(node.arg(0)));
        let bytes = i64::from(Some(ty).filter(|ty| !ty.is_vector()).map(width_of)? / 8);
        let whole = if self.func[value].op == Op::Trunc { self.func[value].arg(0) } else { value };
        let content = match (self.func[value].bits(), self.with_constant(whole, Op::LShr)) {
            (Some(bits), _) => Content::Constant(bits),
            (_, Some((source, amount @ ..64))) if amount % 8 == 0 => Content::Slice(source, amount as i64 / 8),
            _ => Content::Slice(whole, 0),
        };
        (offset.unsigned_abs() < 1 << 32).then_some((base, Piece { inst, offset, bytes, content }))
    }

    /// Does the work of some earlier stores together with this one's, if one wider store can.
    pub(super) fn merge_stores(&mut self, inst: Value) -> Option<()> {
        let (base, own) = self.as_piece(inst).filter(|(_, own)| own.bytes < 8)?;
        let mut run: SmallVec<[Piece; 8]> = smallvec![own];
        for &earlier in self.func.blocks[self.block].insts[..self.index].iter().rev().take(WINDOW) {
            // One that is done now stands later, and nothing there overlaps the run.
            if self.func[earlier].effects().is_empty() || self.state(earlier).marks.contains(Marks::IS_MERGED) {
                continue;
            }
            let is_apart = |piece: &Piece| {
                run.iter().all(|other| {
                    other.offset + other.bytes <= piece.offset || piece.offset + piece.bytes <= other.offset
                })
            };
            match self.as_piece(earlier) {
                Some((other, piece)) if other == base && is_apart(&piece) => run.push(piece),
                _ => break,
            }
        }
        run.sort_unstable_by_key(|piece| piece.offset);
        let at = run.iter().position(|piece| piece.inst == inst)?;
        let groups = (2..=run.len().min(8))
            .rev()
            .flat_map(|count| (at.saturating_sub(count - 1)..=at).map(move |first| first..first + count));
        groups.filter_map(|group| run.get(group)).find_map(|group| self.store_as_one(group))
    }

    fn store_as_one(&mut self, group: &[Piece]) -> Option<()> {
        let (first, last) = (group[0], group[group.len() - 1]);
        let bytes = last.offset + last.bytes - first.offset;
        let has_no_gap = group.iter().map(|piece| piece.bytes).sum::<i64>() == bytes;
        Offset::new(first.offset, Some(bytes as u32).filter(|_| has_no_gap && matches!(bytes, 2 | 4 | 8))?)?;
        let ty = Type::int(8 * bytes as u32);
        let word = match first.content {
            Content::Constant(_) => {
                let bits = group.iter().try_fold(0, |all, piece| match piece.content {
                    Content::Constant(bits) => Some(all | bits << (8 * (piece.offset - first.offset))),
                    Content::Slice(..) => None,
                })?;
                let moves = (0..4).filter(|halfword| bits >> (16 * halfword) & 0xffff != 0).count();
                (moves <= group.len()).then(|| if bits == 0 { ZR } else { self.constant(GPR, bits) })?
            }
            Content::Slice(whole, start) => {
                let runs = |step: i64| {
                    let is_in_step = |piece: &Piece| matches!(piece.content, Content::Slice(source, from) if source == whole && from == start + step * (piece.offset - first.offset));
                    group.iter().all(is_in_step)
                };
                let is_reversed = group.len() as i64 == bytes && runs(-1);
                let (lowest, source) = (if is_reversed { start + 1 - bytes } else { start } as u32 * 8, self.ty(whole));
                (source.is_int() && (is_reversed || runs(1)) && lowest + width_of(ty) <= width_of(source))
                    .then_some(())?;
                let mut word = self.reg(whole);
                if lowest > 0 {
                    word = self.extract(size_of(source), word, lowest, width_of(ty), false);
                }
                if is_reversed { self.reverse_bytes(ty, word) } else { word }
            }
        };
        let address = self.address(self.func[first.inst].arg(0), bytes as u32);
        self.store(ty, word, address);
        group.iter().for_each(|piece| self.state_mut(piece.inst).marks |= Marks::IS_MERGED);
        Some(())
    }
}
