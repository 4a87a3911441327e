//! Finds the instructions for a permutation of bytes. It knows nothing of the IR.
//!
//! Working in bytes finds a pattern at any width of lane, whatever type the shuffle had.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Lane, Modifiers, Size};

/// A byte of the result whose value does not matter.
pub const ANY: u8 = u8::MAX;

/// What `tbl` counts for, with the load of its indices.
pub const TABLE_COST: u32 = 4;

/// For each byte of the result, a byte of the first source, or 16 more than one of the second, or [`ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mask(pub [u8; 16]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Same,
    /// The lane at this offset, everywhere.
    Splat(u8),
    /// Within blocks of so many bytes.
    Reverse(u8),
    /// From this byte on.
    Extract(u8),
    /// These three take the first or the second of each choice.
    Zip(u8),
    Unzip(u8),
    Transpose(u8),
}

/// One instruction; or none for `Same`, and two to reverse a whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub kind: Kind,
    pub lane_bytes: u8,
    /// Of the registers: 8 or 16.
    pub length: u8,
    /// Which source each operand is.
    pub operands: [u8; 2],
}

/// A pattern, and then a move for each lane that it gets wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub pattern: Pattern,
    pub moved_bytes: u8,
    /// A bit at the first byte of each such lane.
    pub moves: u16,
}

impl Pattern {
    /// Where a byte of the result comes from, as a mask says it.
    #[inline]
    fn source(&self, byte: u8) -> u8 {
        let (size, length) = (self.lane_bytes, self.length);
        let (within, start) = (byte & (size - 1), byte & !(size - 1));
        let (is_odd, pair) = (byte & size != 0, byte & !(2 * size - 1));
        let spanning = |at: u8| (at >= length, at & (length - 1));
        let (is_second, at) = match self.kind {
            Kind::Same => (false, byte),
            Kind::Splat(offset) => (false, offset + within),
            Kind::Reverse(block) => (false, byte ^ (block - size)),
            Kind::Extract(first) => spanning(first + byte),
            Kind::Zip(half) => (is_odd, half * length / 2 + pair / 2 + within),
            Kind::Unzip(parity) => spanning(2 * start + parity * size + within),
            Kind::Transpose(parity) => (is_odd, pair + parity * size + within),
        };
        16 * self.operands[usize::from(is_second)] + at
    }

    /// The first instruction, and how many operands it has.
    pub fn instruction(&self) -> Option<(Opcode, Modifiers, usize)> {
        let sized = |lane_bytes: u8| Modifiers::new(Size::arrangement(lane_bytes.into(), self.length == 16));
        let (lanes, either) = (sized(self.lane_bytes), |opcodes: [Opcode; 2], which| opcodes[usize::from(which)]);
        Some(match self.kind {
            Kind::Same => return None,
            Kind::Splat(offset) => (DUP_LANE, lanes.with(Lane::moved(offset.into())), 1),
            Kind::Reverse(2) => (REV16_V, lanes, 1),
            Kind::Reverse(4) => (REV32_V, lanes, 1),
            Kind::Reverse(_) => (REV64, lanes, 1),
            Kind::Extract(first) => (EXT, sized(1).with(Lane::source(first.into())), 2),
            Kind::Zip(half) => (either([ZIP1, ZIP2], half), lanes, 2),
            Kind::Unzip(parity) => (either([UZP1, UZP2], parity), lanes, 2),
            Kind::Transpose(parity) => (either([TRN1, TRN2], parity), lanes, 2),
        })
    }
}

impl Plan {
    pub fn cost(&self) -> u32 {
        let first = match self.pattern.kind {
            Kind::Same => 0,
            Kind::Reverse(16) => 2,
            _ => 1,
        };
        first + self.moves.count_ones()
    }
}

impl Mask {
    fn defined(&self) -> impl DoubleEndedIterator<Item = (u8, u8)> {
        (0..16).zip(self.0).filter(|&(_, source)| source != ANY)
    }

    /// Where the lane that starts at this byte comes from.
    pub fn lane(&self, start: u8, lane_bytes: u8) -> Option<u8> {
        (0..lane_bytes)
            .map(|within| self.0[usize::from(start + within)])
            .find(|&source| source != ANY)
            .map(|source| source & !(lane_bytes - 1))
    }

    /// Whether lanes of this size move whole.
    fn has_lanes_of(&self, size: u8) -> bool {
        self.defined().all(|(at, source)| self.lane(at & !(size - 1), size) == source.checked_sub(at & (size - 1)))
    }

    /// The patterns with lanes of this size that could fit, best first.
    fn kinds(&self, lane_bytes: u8, length: u8) -> impl Iterator<Item = Kind> {
        use Kind::*;
        let (at, source) = self.defined().next().unwrap_or_default();
        let (splat, extract) =
            (Splat(source & 15 & !(lane_bytes - 1)), Extract(source.wrapping_sub(at) & (length - 1)));
        let unary = [splat, Reverse(8), Reverse(4), Reverse(2)];
        let binary = [extract, Zip(0), Zip(1), Unzip(0), Unzip(1), Transpose(0), Transpose(1)];
        unary.into_iter().chain(binary).chain([Reverse(16)]).filter(move |kind| match *kind {
            Reverse(block) => lane_bytes < block.min(8) && block <= length,
            _ => lane_bytes < length,
        })
    }

    /// The cheapest way that beats `tbl`. `natural` is the size of the lanes as the program sees them.
    pub fn plan(&self, natural: u8) -> Option<Plan> {
        let has_second = self.defined().any(|(_, source)| source >= 16);
        let orders: &[[u8; 2]] = if has_second { &[[0, 1], [1, 0], [0, 0], [1, 1]] } else { &[[0, 0]] };
        let lengths: &[u8] = if self.defined().next_back().is_some_and(|(at, _)| at >= 8) { &[16] } else { &[8, 16] };
        let sizes = || [1, 2, 4, 8].into_iter().filter(|&size| self.has_lanes_of(size));
        let natural = if self.has_lanes_of(natural) { natural } else { 1 };
        let mut search = Search { mask: self, orders, best: None, limit: 1 };
        search.consider(Kind::Same, natural, 16, natural);
        // First what takes one instruction, in the program's own lanes if it can be.
        if search.best.is_none() {
            search.limit = 2;
        }
        for size in std::iter::once(natural).chain(sizes().filter(|&size| size != natural)) {
            if search.best.is_some() {
                return search.best;
            }
            search.consider_all(size, lengths, size);
            search.consider(Kind::Same, size, 16, size);
        }
        if search.best.is_none() {
            let widest = sizes().next_back().unwrap_or(1);
            search.limit = TABLE_COST;
            search.consider(Kind::Same, widest, 16, widest);
            [1, 2, 4, 8]
                .into_iter()
                .filter(|&size| size >= widest)
                .for_each(|size| search.consider_all(size, lengths, widest));
        }
        search.best
    }
}

struct Search<'a> {
    mask: &'a Mask,
    orders: &'a [[u8; 2]],
    best: Option<Plan>,
    /// A plan must cost less than this.
    limit: u32,
}

impl Search<'_> {
    fn consider_all(&mut self, lane_bytes: u8, lengths: &[u8], moved_bytes: u8) {
        for &length in lengths {
            for kind in self.mask.kinds(lane_bytes, length) {
                self.consider(kind, lane_bytes, length, moved_bytes);
            }
        }
    }

    fn consider(&mut self, kind: Kind, lane_bytes: u8, length: u8, moved_bytes: u8) {
        for &operands in self.orders {
            let mut plan = Plan { pattern: Pattern { kind, lane_bytes, length, operands }, moved_bytes, moves: 0 };
            let mut bytes = self.mask.defined();
            while plan.cost() < self.limit {
                match bytes.find(|&(at, source)| plan.pattern.source(at) != source) {
                    Some((at, _)) => plan.moves |= 1 << (at & !(moved_bytes - 1)),
                    None => (self.best, self.limit) = (Some(plan), plan.cost()),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POISON: u8 = ANY;

    fn mask(lane_bytes: u8, lanes: &[u8]) -> Mask {
        let count = lanes.len() as u8;
        Mask(std::array::from_fn(|at| match lanes.get(at / usize::from(lane_bytes)) {
            None | Some(&POISON) => ANY,
            Some(lane) => 16 * (lane / count) + lane % count * lane_bytes + at as u8 % lane_bytes,
        }))
    }

    #[test]
    fn patterns_are_found_through_poison_and_with_the_sources_in_any_order() {
        for (lane_bytes, lanes, kind, operands) in [
            (1, &[POISON, 6, 5, POISON, 3, 2, 1, 0][..], Kind::Reverse(8), [0, 0]),
            (4, &[3, 2, 1, 0], Kind::Reverse(16), [0, 0]),
            (4, &[POISON, 5, 3, 7], Kind::Transpose(1), [0, 1]),
            (2, &[6, 2, 7, 3], Kind::Zip(1), [1, 0]),
            (2, &[POISON, 3, 5, 7, 1, 3, 5, 7], Kind::Unzip(1), [0, 0]),
            (4, &[POISON, POISON, 0, 1], Kind::Extract(8), [0, 0]),
            (4, &[7, 0, 1, 2], Kind::Extract(12), [1, 0]),
            (1, &[2, 3, 2, 3, 2, 3, 2, 3], Kind::Splat(2), [0, 0]),
        ] {
            let plan = mask(lane_bytes, lanes).plan(lane_bytes).expect("it is one pattern");
            assert_eq!((plan.pattern.kind, plan.pattern.operands, plan.moves), (kind, operands, 0), "{lanes:?}");
        }
    }

    #[test]
    fn every_plan_for_four_lanes_gives_the_lanes_asked_for() {
        for (lane_bytes, number) in
            [2, 4].into_iter().flat_map(|size| (0..9u32.pow(4)).map(move |number| (size, number)))
        {
            let lanes = [0, 1, 2, 3]
                .map(|lane| Some((number / 9u32.pow(lane) % 9) as u8).filter(|&pick| pick < 8).unwrap_or(POISON));
            let mask = mask(lane_bytes, &lanes);
            let Some(Plan { pattern, moved_bytes, moves }) = mask.plan(lane_bytes) else { continue };
            for (at, wanted) in mask.defined() {
                let start = at & !(moved_bytes - 1);
                let moved = mask.lane(start, moved_bytes).filter(|_| moves >> start & 1 == 1);
                assert_eq!(moved.map_or(pattern.source(at), |lane| lane + at - start), wanted, "{lanes:?}");
            }
        }
    }
}
