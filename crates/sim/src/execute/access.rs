//! What all vector memory instructions share: an access by lanes to any space, with its checks.

use planish_amdgpu_isa::Role;

use super::Context;
use super::data::{Data, Width};
use crate::Rule;
use crate::check::{Access, Counter, DataTaint};
use crate::instruction::{Addresses, Addressing, Kind, Site, Space};
use crate::number::low_bits;
use crate::rules::Violation;
use crate::simd::vectorised;
use crate::wave::lanes_of;

/// Calls a function that is generic over the size of an access, so that its copies are single moves.
macro_rules! by_size {
    ($bytes:expr, $function:ident($($argument:expr),*)) => {
        match $bytes {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            8 => $function::<8>($($argument),*),
            12 => $function::<12>($($argument),*),
            _ => $function::<16>($($argument),*),
        }
    };
}

fn read_lanes<const N: usize>(
    cx: &mut Context,
    all: &Addresses,
    kind: Kind,
    data: &mut Data,
) -> Result<DataTaint, Violation> {
    vectorised!(cx.core.simd, {
        let ([global, lds, scratch], mut tainted) = (all.by_space(), [0; 4]);
        if global != 0 {
            cx.load_global::<N>(all, global, kind, data)?;
        }
        if lds != 0 {
            cx.load_lds::<N>(all, lds, data, &mut tainted)?;
        }
        if scratch != 0 {
            cx.load_scratch::<N>(all, scratch, data, &mut tainted)?;
        }
        Ok(tainted)
    })
}

fn write_lanes<const N: usize>(
    cx: &mut Context,
    all: &Addresses,
    kind: Kind,
    data: &Data,
    tainted: &DataTaint,
) -> Result<(), Violation> {
    vectorised!(cx.core.simd, {
        let [global, lds, scratch] = all.by_space();
        if global != 0 {
            cx.store_global::<N>(all, global, kind, data)?;
        }
        if lds != 0 {
            cx.store_lds::<N>(all, lds, data, tainted)?;
        }
        if scratch == 0 { Ok(()) } else { cx.store_scratch::<N>(all, scratch, data, tainted) }
    })
}

/// Checks an access against those in flight, and adds it to them.
pub fn track(cx: &mut Context, all: &Addresses, size: usize, kind: Kind) -> Result<(), Violation> {
    let (chip, size, wave) = (cx.counters.chip, size as u64, cx.wave.index);
    let Some(first) = lanes_of(all.lanes).next() else { return Ok(()) };
    if let Some(transfer) = &mut cx.core.transfer {
        transfer.add(chip, all, size as usize, kind);
    }
    if let Some(earlier) = cx.group.across_barrier.conflict(wave, all, size, kind) {
        let rule = if earlier.kind == Kind::DirectToLds { Rule::MissingWait } else { Rule::BarrierWait };
        cx.core.report(rule, || earlier.crossed_barrier(chip))?;
    }
    let counter = match (all.space.resolve(all.at[first]).0, kind) {
        (_, Kind::DirectToLds) => Counter::Load,
        (Space::Lds, _) => {
            let outcome = cx.in_flight.check_lds(all, size, cx.counters);
            outcome.or_else(|violation| cx.core.report(Rule::MissingWait, || violation)).map(|()| Counter::Lds)?
        }
        (Space::Global, Kind::Write) if cx.core.groups_span_caches => Counter::of_stores(chip),
        _ => return Ok(()),
    };
    let (instruction, ticket, addresses) = (cx.address, cx.counters.last_ticket(counter), all.clone());
    cx.in_flight.add(Access { instruction, wave, kind, counter, ticket, size, addresses }, cx.counters);
    Ok(())
}

/// Those of an access of so many bytes, in `room`.
pub fn addresses<'a>(
    cx: &Context,
    addressing: &Addressing,
    bytes: usize,
    room: &'a mut Addresses,
) -> Result<&'a mut Addresses, Violation> {
    vectorised!(cx.core.simd, addressing.fill(room, cx.wave, bytes))?;
    Ok(room)
}

/// `kind` is `Read`, or `Poll` for a coherent load. Lanes that get nothing keep their `data`.
pub fn read(
    cx: &mut Context,
    all: &Addresses,
    bytes: usize,
    kind: Kind,
    data: &mut Data,
) -> Result<DataTaint, Violation> {
    track(cx, all, bytes, Kind::Read)?;
    by_size!(bytes, read_lanes(cx, all, kind, data))
}

/// `kind` is `Update` for a coherent store. `sources` are the registers of the data, as the checks number them.
pub fn write(
    cx: &mut Context,
    all: &Addresses,
    bytes: usize,
    data: &Data,
    kind: Kind,
    sources: &[u16],
) -> Result<(), Violation> {
    track(cx, all, bytes, if kind == Kind::Update { Kind::Write } else { kind })?;
    let tainted = cx.taint.of(sources);
    by_size!(bytes, write_lanes(cx, all, kind, data, &tainted))
}

/// The registers of the operands in these roles, as the checks number them.
pub fn units(site: &Site, roles: &[Role]) -> Vec<u16> {
    let slots = site.slots.iter().filter(|slot| roles.contains(&slot.role));
    slots.filter_map(|slot| Some(slot.operand.unit()?..slot.operand.unit()? + slot.dwords)).flatten().collect()
}

pub const ADDRESS: &[Role] = &[Role::Vaddr, Role::Saddr, Role::Soffset];

/// Writes each active lane's data to `width.dwords()` registers.
pub fn deliver(cx: &mut Context, first: u16, width: Width, data: &Data) {
    let exec = cx.wave.exec();
    for (number, values) in (first..).zip(&data[..width.dwords()]) {
        let register = cx.wave.tuple_mut(number, 1);
        if exec == low_bits(register.len() as u32) && !width.signed {
            register.copy_from_slice(&values[..register.len()]);
        } else {
            lanes_of(exec).for_each(|lane| register[lane] = width.extend(values[lane]));
        }
    }
}
