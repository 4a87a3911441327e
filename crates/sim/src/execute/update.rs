//! Atomic instructions. The lanes go in order.

use planish_amdgpu_isa::{Role, Unit};

use super::access::{ADDRESS, addresses, deliver, track, units};
use super::atomic::{self, Update};
use super::data::{NO_DATA, Width, set_lane};
use super::{Action, Context, Flow};
use crate::Rule;
use crate::chip::Chip;
use crate::instruction::{Addresses, Addressing, Kind, Site, Space, in_lane};
use crate::number::{Type, low_bits};
use crate::rules::Violation;
use crate::wave::{M0, MAX_LANES, lanes_of};

pub fn action(site: &Site, words: &[&str], addressing: Addressing) -> Option<Action> {
    let (ty, stem) = words[1..].split_last()?;
    let stem: Vec<_> =
        stem.iter().copied().filter(|word| !["atomic", "rtn", "2addr", "stride64"].contains(word)).collect();
    let (ty, is_lds) = (Type::named(ty, false)?, site.opcode.unit() == Unit::Lds);
    let update = atomic::operation(&stem.join("_"), ty, site.chip == Chip::Cdna2 && !is_lds)?;
    let width = Width { bytes: ty.bits().max(32) as usize / 8, signed: false, half: None };
    let (each, first) = (addressing.each(site, width.bytes), site.vector(Role::Vdata)?);
    let second =
        site.vector(Role::Vdata1).unwrap_or(first + if stem[0] == "cmpswap" { width.dwords() as u16 } else { 0 });
    let (sources, target) = ([first, second], site.vector(Role::Vdst));
    let [data_units, pointers, result_units] =
        [&[Role::Vdata, Role::Vdata1], ADDRESS, &[Role::Vdst]].map(|roles| units(site, roles));
    let (returns, compares) = (target.is_some(), stem[0] == "cmpswap");
    Some(Box::new(move |cx| {
        let (mut results, mut changed, mut has_lanes) = ([NO_DATA; 2], false, false);
        let mut result_units = result_units.chunks(width.dwords());
        for ((addressing, data), result) in each.iter().zip(sources).zip(&mut results) {
            let mut room = Addresses::NONE;
            let all = addresses(cx, addressing, width.bytes, &mut room)?;
            track(cx, all, width.bytes, Kind::Update)?;
            let value = |cx: &Context, first: u16, lane: usize| {
                (0..width.dwords()).map(|at| u64::from(cx.wave.tuple(first + at as u16, 1)[lane]) << (32 * at)).sum()
            };
            let mut operands = [[0u64; 2]; MAX_LANES];
            lanes_of(all.lanes)
                .for_each(|lane| operands[lane] = [data, sources[1]].map(|first| value(cx, first, lane)));
            let values = |lane: usize| operands[lane][0].into();
            cx.core.sinks.extend(cx.taint.store(cx.address, all, [&data_units, &pointers], values));
            let ([global, lds, _], mut tainted) = (all.by_space(), [0; 4]);
            match width.bytes {
                _ if lds == 0 => {}
                4 => cx.check_lds_update::<4>(all, lds, returns, &mut tainted)?,
                _ => cx.check_lds_update::<8>(all, lds, returns, &mut tainted)?,
            }
            for lane in lanes_of(all.whole) {
                let [data, second] = operands[lane];
                let old = update_lane(cx, all, lane, width.bytes, |old| {
                    let new = update(Update { ty, old, data, second }) & low_bits(8 * width.bytes as u32);
                    (changed, has_lanes) = (changed || new != old, true);
                    new
                })?;
                set_lane::<8>(result, lane, &old.to_le_bytes());
            }
            if global != 0 {
                cx.note_updates(returns, compares)?;
            }
            if let Some(units) = result_units.next() {
                cx.taint.load(cx.address, all, units[0], &tainted[..width.dwords()], &pointers);
            }
        }
        let Some(target) = target else { return Ok(Flow::Continue) };
        for (index, old) in results[..each.len()].iter().enumerate() {
            deliver(cx, target + (index * width.dwords()) as u16, width, old);
        }
        // An atomic that changes nothing is how a wave waits for a lock.
        Ok(if has_lanes && !changed { Flow::Yield } else { Flow::Continue })
    }))
}

/// Returns the old value.
fn update_lane(
    cx: &mut Context,
    all: &Addresses,
    lane: usize,
    size: usize,
    update: impl FnOnce(u64) -> u64,
) -> Result<u64, Violation> {
    match all.space.resolve(all.at[lane]) {
        // RDNA3 and RDNA4 ISA guides, on flat instructions: those of 4 bytes work there.
        (Space::Scratch, _) if size > 4 => Err(in_lane(lane, "hardware has no 64-bit atomics on scratch".into())),
        (_, address) if !address.is_multiple_of(size as u64) => {
            Err(in_lane(lane, format!("the address {address:#x} of an atomic is not a multiple of {size}")))
        }
        (Space::Global, _) => cx.update_global((all, lane), size, update),
        (Space::Lds, address) => {
            // One that lies outside has been reported.
            let Some(bytes) = cx.group.lds.get_mut(address as usize..address as usize + size) else { return Ok(0) };
            let old = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            bytes.copy_from_slice(&update(old).to_le_bytes()[..size]);
            Ok(old)
        }
        _ => {
            let Some(start) = cx.scratch_offset(all, lane, size, Rule::OutOfBoundsWrite)? else { return Ok(0) };
            let (mut old, mut tainted) = ([0; 8], [0; 4]);
            cx.scratch.read(lane, start, &mut old[..size], &mut tainted);
            cx.scratch.write(lane, start, &update(u64::from_le_bytes(old)).to_le_bytes()[..size], &tainted);
            Ok(u64::from_le_bytes(old))
        }
    }
}

/// `ds_append` and `ds_consume`: one counter moves by the number of active lanes.
pub fn count_lanes(site: &Site, direction: i64) -> Option<Action> {
    let (target, offset) = (site.vector(Role::Vdst)?, site.modifiers.offset() as u64);
    let unit = *units(site, &[Role::Vdst]).first()?;
    Some(Box::new(move |cx| {
        let (exec, at) = (cx.wave.exec(), [u64::from(cx.wave.scalar(M0) & 0xffff) + offset; MAX_LANES]);
        let count = |old: u64| old.wrapping_add_signed(direction * i64::from(exec.count_ones()));
        let all = Addresses::new(Space::Lds, 1, at);
        cx.check_lds_update::<4>(&all, 1, true, &mut [0; 4])?;
        let old = update_lane(cx, &all, 0, 4, count)?;
        cx.wave.set_vector(target, exec, &[old as u32; MAX_LANES]);
        cx.taint.clear_tuple(unit, 1, cx.wave.exec());
        Ok(Flow::Continue)
    }))
}
