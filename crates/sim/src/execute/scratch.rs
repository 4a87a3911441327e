//! A wave's private memory. As in hardware the lanes are interleaved dword by dword, so a spill moves whole rows.

use super::Context;
use super::data::{Data, get_lane, set_lane};
use super::global::OUTSIDE;
use crate::Rule;
use crate::check::DataTaint;
use crate::instruction::{Addresses, in_lane};
use crate::memory::out_of_bounds;
use crate::number::low_bits;
use crate::rules::Violation;
use crate::wave::{Lanes, lanes_of};

/// One dword of every lane.
struct Row {
    values: Lanes,
    /// For each byte, the lanes in which it holds a value that was never written.
    tainted: [u64; 4],
}

/// It grows, as junk, to the highest address used.
#[derive(Default)]
pub struct Scratch(Vec<Row>);

impl Scratch {
    /// Sets a lane's bit in `tainted` for each dword of `into` that was not all written.
    pub fn read(&self, lane: usize, start: usize, into: &mut [u8], tainted: &mut DataTaint) {
        for (index, (byte, at)) in into.iter_mut().zip(start..).enumerate() {
            let row = &self.0[at / 4];
            *byte = row.values[lane].to_le_bytes()[at % 4];
            tainted[index / 4] |= row.tainted[at % 4] & 1 << lane;
        }
    }

    pub fn write(&mut self, lane: usize, start: usize, from: &[u8], tainted: &DataTaint) {
        for (index, (&byte, at)) in from.iter().zip(start..).enumerate() {
            let (row, shift) = (&mut self.0[at / 4], 8 * (at % 4));
            row.values[lane] = row.values[lane] & !(0xff << shift) | u32::from(byte) << shift;
            row.tainted[at % 4] = row.tainted[at % 4] & !(1 << lane) | tainted[index / 4] & 1 << lane;
        }
    }
}

impl Context<'_, '_, '_> {
    /// The offset of a lane's `size` bytes, which then exist. If they may not, it breaks `rule`.
    pub(super) fn scratch_offset(
        &mut self,
        all: &Addresses,
        lane: usize,
        size: usize,
        rule: Rule,
    ) -> Result<Option<usize>, Violation> {
        let (start, length) = (all.space.resolve(all.at[lane]).1 as usize, self.core.scratch_size);
        if start.saturating_add(size) > length {
            let violation = || in_lane(lane, out_of_bounds(size, start as i64, "scratch", length));
            return self.core.report(rule, violation).map(|()| None);
        }
        let rows = self.scratch.0.len().max((start + size).div_ceil(4));
        self.scratch.0.resize_with(rows, || Row { values: self.core.junk.words(), tainted: [u64::MAX; 4] });
        Ok(Some(start))
    }

    /// The first of the rows that all these lanes access whole, if they do.
    #[inline(always)]
    fn common_row(&mut self, all: &Addresses, lanes: u64, size: usize, rule: Rule) -> Result<Option<usize>, Violation> {
        let lane = lanes.trailing_zeros() as usize;
        let first = all.at[lane];
        if size < 4 || !first.is_multiple_of(4) || all.those(lanes, |address| address == first) != lanes {
            return Ok(None);
        }
        Ok(self.scratch_offset(all, lane, size, rule)?.map(|start| start / 4))
    }

    #[inline(always)]
    pub(super) fn load_scratch<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        data: &mut Data,
        tainted: &mut DataTaint,
    ) -> Result<(), Violation> {
        if lanes == all.lanes
            && let Some(first) = self.common_row(all, lanes, N, Rule::OutOfBoundsRead)?
        {
            for (dword, row) in self.scratch.0[first..][..N / 4].iter().enumerate() {
                data[dword] = row.values;
                tainted[dword] |= lanes & row.tainted.iter().fold(0, |any, lanes| any | lanes);
            }
            return Ok(());
        }
        for lane in lanes_of(lanes) {
            let mut bytes = [OUTSIDE; N];
            if let Some(start) = self.scratch_offset(all, lane, N, Rule::OutOfBoundsRead)? {
                self.scratch.read(lane, start, &mut bytes, tainted);
            }
            set_lane::<N>(data, lane, &bytes);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_scratch<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        data: &Data,
        tainted: &DataTaint,
    ) -> Result<(), Violation> {
        if let Some(first) = self.common_row(all, lanes, N, Rule::OutOfBoundsWrite)? {
            for (dword, row) in self.scratch.0[first..][..N / 4].iter_mut().enumerate() {
                match lanes == low_bits(self.wave.lanes() as u32) {
                    true => row.values = data[dword],
                    false => lanes_of(lanes).for_each(|lane| row.values[lane] = data[dword][lane]),
                }
                row.tainted = row.tainted.map(|old| old & !lanes | tainted[dword] & lanes);
            }
            return Ok(());
        }
        for lane in lanes_of(lanes) {
            if let Some(start) = self.scratch_offset(all, lane, N, Rule::OutOfBoundsWrite)? {
                self.scratch.write(lane, start, &get_lane::<N>(data, lane), tainted);
            }
        }
        Ok(())
    }
}
