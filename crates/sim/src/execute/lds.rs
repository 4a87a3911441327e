//! The accesses of lanes to LDS.

use std::ops::Range;

use super::data::{Data, get_lane, set_lane};
use super::{Context, Rerun, Shared};
use crate::Rule;
use crate::check::DataTaint;
use crate::check::races::lds::Accessor;
use crate::instruction::{Addresses, Kind, in_lane};
use crate::memory::{Line, out_of_bounds};
use crate::number::low_bits;
use crate::rules::Violation;
use crate::wave::lanes_of;

impl Context<'_, '_, '_> {
    /// Those of the lanes that stay inside LDS, and the bytes that they span. The others break `rule`.
    #[inline(always)]
    fn lds_bounds(
        &mut self,
        all: &Addresses,
        lanes: u64,
        size: usize,
        rule: Rule,
    ) -> Result<(u64, Range<usize>), Violation> {
        let (span, length) = (all.lds_span(lanes, size), self.group.lds.len());
        if span.end <= length {
            return Ok((lanes, span));
        }
        let outside = all.those(lanes, |address| address as u32 as usize + size > length);
        let lane = outside.trailing_zeros() as usize;
        self.core.report(rule, || in_lane(lane, out_of_bounds(size, all.lds(lane) as i64, "LDS", length)))?;
        Ok((lanes & !outside, span.start.min(length)..length))
    }

    /// `changes` gives the bits at a lane's address that it is about to change.
    #[inline(always)]
    fn check_lds_races<const N: usize>(
        &mut self,
        all: &Addresses,
        (lanes, span): (u64, Range<usize>),
        (kind, returns): (Kind, bool),
        changes: impl Fn(usize, &[u8]) -> u128,
    ) -> Result<(), Violation> {
        let by = Accessor { id: self.id(), address: self.address, kind, returns };
        let Shared { lds, detector, .. } = &mut *self.group;
        let each = lanes_of(lanes).map(|lane| (all.lds(lane), changes(lane, lds)));
        match detector.access::<N>(by, span, each, &mut self.core.findings) {
            true => Ok(()),
            false => Err(self.core.abandon(Rerun::WithLdsHistory)),
        }
    }

    #[inline(always)]
    pub(super) fn load_lds<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        data: &mut Data,
        tainted: &mut DataTaint,
    ) -> Result<(), Violation> {
        let (lanes, span) = self.lds_bounds(all, lanes, N, Rule::OutOfBoundsRead)?;
        let lds = &self.group.lds[..];
        lanes_of(lanes).for_each(|lane| set_lane::<N>(data, lane, &lds[all.lds(lane)..]));
        self.group.written.load::<N>(all, lanes, tainted);
        if let Some(injector) = self.core.injector.filter(|injector| injector.targets(self.address)) {
            for lane in lanes_of(lanes) {
                let mut bytes = get_lane::<N>(data, lane);
                injector.inject(self.id(), self.address, Line::LDS, all.lds(lane), &mut bytes);
                set_lane::<N>(data, lane, &bytes);
            }
        }
        self.check_lds_races::<N>(all, (lanes, span), (Kind::Read, false), |_, _| 0)
    }

    #[inline(always)]
    pub(super) fn store_lds<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        data: &Data,
        tainted: &DataTaint,
    ) -> Result<(), Violation> {
        let (lanes, span) = self.lds_bounds(all, lanes, N, Rule::OutOfBoundsWrite)?;
        self.check_lds_races::<N>(
            all,
            (lanes, span),
            (Kind::Write, false),
            #[inline(always)]
            |lane, lds| {
                let (mut old, mut new) = ([0; 16], [0; 16]);
                old[..N].copy_from_slice(&lds[all.lds(lane)..][..N]);
                new[..N].copy_from_slice(&get_lane::<N>(data, lane));
                u128::from_le_bytes(old) ^ u128::from_le_bytes(new)
            },
        )?;
        let lds = &mut self.group.lds[..];
        lanes_of(lanes).for_each(|lane| lds[all.lds(lane)..][..N].copy_from_slice(&get_lane::<N>(data, lane)));
        self.group.written.store::<N>(all, lanes, tainted);
        Ok(())
    }

    /// Precedes the lanes of an atomic.
    pub(super) fn check_lds_update<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        returns: bool,
        tainted: &mut DataTaint,
    ) -> Result<(), Violation> {
        let inside = self.lds_bounds(all, lanes, N, Rule::OutOfBoundsWrite)?;
        self.group.written.load::<N>(all, inside.0, tainted);
        self.check_lds_races::<N>(all, inside, (Kind::Update, returns), |_, _| low_bits(8 * N as u32).into())
    }
}
