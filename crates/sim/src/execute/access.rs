//! Loads, stores and atomics. They take effect at once; the checks see to it that no code depends on that.

use planish_amdgpu_isa::{Flags, Format, Role, Setting, Unit};

use super::address::{Addresses, Addressing, Descriptor, Space, in_lane};
use super::atomic::{self, Update};
use super::site::{Scalar, Site};
use super::vector::Type;
use super::{Action, Broken, Context, Flow, typed};
use crate::check::in_flight::Kind;
use crate::chip::Chip;
use crate::wave::{M0, MAX_LANES, lanes_of, low_bits, sign_extend};

/// What each lane loads or stores: up to four dwords, in little-endian order.
pub type Data = [[u8; 16]; MAX_LANES];

/// What the words of a mnemonic say about the data.
#[derive(Clone, Copy)]
struct Width {
    bytes: usize,
    signed: bool,
    /// The data is in one half of a register, which starts at this bit.
    half: Option<u32>,
}

impl Width {
    fn of(words: &[&str]) -> Option<Self> {
        let named = |&word: &&str| {
            // Loads into LDS, which gfx11 lacks, have older names.
            let older = ["ubyte", "sbyte", "ushort", "sshort", "dword", "dwordx3", "dwordx4"];
            let newer = ["u8", "i8", "u16", "i16", "b32", "b96", "b128"];
            let word = older.iter().position(|&name| name == word).map_or(word, |index| newer[index]);
            Some((word.strip_prefix(['b', 'u', 'i'])?.parse::<usize>().ok()?, word.starts_with('i')))
        };
        let (bits, signed) = words.iter().find_map(named)?;
        let half = words.contains(&"d16").then_some(if words.contains(&"hi") { 16 } else { 0 });
        Some(Self { bytes: bits / 8, signed, half })
    }

    fn dwords(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// A loaded dword, with the sign of narrower data extended.
    fn extend(self, dword: u32) -> u32 {
        if self.signed { sign_extend(dword.into(), 8 * self.bytes as u32) as u32 } else { dword }
    }
}

pub fn action(site: &Site) -> Option<Action> {
    let words: Vec<_> = site.name.split('_').collect();
    if site.modifiers.gds() || site.modifiers.tfe() || ["gs", "bvh"].iter().any(|word| words.contains(word)) {
        return None;
    }
    match site.name {
        _ if site.opcode.unit() == Unit::Smem => return scalar_load(site, Width::of(&words)?),
        _ if matches!(site.opcode.format(), Format::Image | Format::LdsDirect) => return None,
        _ if words.contains(&"format") => return typed::action(site),
        "ds_append" => return count_lanes(site, 1),
        "ds_consume" => return count_lanes(site, -1),
        _ => {}
    }
    let addressing = Addressing::of(site)?;
    if site.opcode.is(Flags::ATOMIC) {
        return atomic(site, &words, addressing);
    }
    let width = Width::of(&words)?;
    if site.opcode.is(Flags::LDS_DMA) || site.modifiers.lds() {
        return site.opcode.is(Flags::LOAD).then(|| load_into_lds(addressing, width));
    }
    let each = each_address(site, addressing, width.bytes);
    if words.contains(&"tr") {
        load_transposed(site, &words, addressing, width)
    } else if words.contains(&"load") {
        load(site, each, width)
    } else if words.contains(&"store") {
        store(site, each, width)
    } else {
        None
    }
}

/// The addressing of each element: one, or two for a `2addr` instruction.
fn each_address(site: &Site, addressing: Addressing, bytes: usize) -> Vec<Addressing> {
    if !site.opcode.is(Flags::TWO_ADDRESS) {
        return vec![addressing];
    }
    let stride = bytes as i64 * if site.name.contains("stride64") { 64 } else { 1 };
    let offsets = [site.modifiers.offset0(), site.modifiers.offset1()];
    offsets.into_iter().map(|offset| addressing.with_offset(i64::from(offset) * stride)).collect()
}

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

fn read_lanes<const N: usize>(cx: &mut Context, all: &Addresses, data: &mut Data) -> Result<(), Broken> {
    lanes_of(all.lanes).try_for_each(|lane| match usize::from(all.cut[lane]) {
        0 => cx.read(all, lane, &mut data[lane][..N]),
        cut if cut < N => cx.read(all, lane, &mut data[lane][..N - cut]),
        _ => Ok(()),
    })
}

fn write_lanes<const N: usize>(cx: &mut Context, all: &Addresses, data: &Data) -> Result<(), Broken> {
    lanes_of(all.lanes).try_for_each(|lane| match usize::from(all.cut[lane]) {
        0 => cx.write(all, lane, &data[lane][..N]),
        cut if cut < N => cx.write(all, lane, &data[lane][..N - cut]),
        _ => Ok(()),
    })
}

pub fn read(cx: &mut Context, all: &Addresses, bytes: usize, data: &mut Data) -> Result<(), Broken> {
    cx.track(all, bytes, Kind::Read)?;
    by_size!(bytes, read_lanes(cx, all, data))?;
    cx.watch_for_races(all, bytes, Kind::Read, false, None);
    Ok(())
}

/// `sources` are the registers of the data, as the checks number them.
pub fn write(
    cx: &mut Context,
    all: &Addresses,
    bytes: usize,
    data: &Data,
    kind: Kind,
    sources: &[u16],
) -> Result<(), Broken> {
    cx.track(all, bytes, kind)?;
    cx.watch_for_races(all, bytes, Kind::Write, false, Some(data));
    by_size!(bytes, write_lanes(cx, all, data))?;
    cx.mark_store(all, bytes, sources);
    Ok(())
}

/// The registers of the operands in these roles, as the checks number them.
fn units(site: &Site, roles: &[Role]) -> Vec<u16> {
    let slots = site.slots.iter().filter(|slot| roles.contains(&slot.role));
    slots.filter_map(|slot| Some(slot.operand.unit()?..slot.operand.unit()? + slot.dwords)).flatten().collect()
}

const ADDRESS: &[Role] = &[Role::Vaddr, Role::Saddr, Role::Soffset];

fn dword(bytes: &[u8; 16], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

/// Writes each active lane's data to `width.dwords()` registers.
fn deliver(cx: &mut Context, first: u16, width: Width, data: &Data) {
    let exec = cx.wave.exec();
    for index in 0..width.dwords() {
        let register = cx.wave.tuple_mut(first + index as u16, 1);
        if exec == low_bits(register.len() as u32) && !width.signed {
            register.iter_mut().zip(data).for_each(|(value, bytes)| *value = dword(bytes, index));
        } else {
            lanes_of(exec).for_each(|lane| register[lane] = width.extend(dword(&data[lane], index)));
        }
    }
}

fn load(site: &Site, each: Vec<Addressing>, width: Width) -> Option<Action> {
    let (target, unit, addresses) =
        (site.vector(Role::Vdst)?, *units(site, &[Role::Vdst]).first()?, units(site, ADDRESS));
    // With error correction on, CDNA writes whole registers.
    let keeps_half = !site.chip.is_cdna() || site.gpu.sramecc() == Setting::Off;
    // A load that goes past the nearer caches is how a wave waits for a flag.
    let flow = if site.is_coherent() { Flow::Yield } else { Flow::Continue };
    Some(Box::new(move |cx| {
        let mut data = [[0; 16]; MAX_LANES];
        let all = each[0].addresses(cx.wave, width.bytes)?;
        read(cx, &all, width.bytes, &mut data)?;
        if let Some(second) = each.get(1) {
            let (all, mut more) = (second.addresses(cx.wave, width.bytes)?, [[0; 16]; MAX_LANES]);
            read(cx, &all, width.bytes, &mut more)?;
            cx.mark_load(&all, width.bytes, unit + width.dwords() as u16, &addresses);
            deliver(cx, target + width.dwords() as u16, width, &more);
        }
        cx.mark_load(&all, width.bytes, unit, &addresses);
        let Some(shift) = width.half else {
            deliver(cx, target, width, &data);
            return Ok(flow);
        };
        let (exec, kept) = (cx.wave.exec(), if keeps_half { 0xffff_0000 >> shift } else { 0 });
        let register = cx.wave.tuple_mut(target, 1);
        for lane in lanes_of(exec) {
            register[lane] = register[lane] & kept | (width.extend(dword(&data[lane], 0)) & 0xffff) << shift;
        }
        Ok(flow)
    }))
}

fn store(site: &Site, each: Vec<Addressing>, width: Width) -> Option<Action> {
    let source = |role| Some((site.vector(role)?, units(site, &[role])));
    let sources = [Role::Vdata, Role::Vdata1].into_iter().take(each.len()).map(source).collect::<Option<Vec<_>>>()?;
    let (shift, addresses) = (width.half.unwrap_or(0), units(site, ADDRESS));
    Some(Box::new(move |cx| {
        let mut data = [[0; 16]; MAX_LANES];
        for (addressing, (first, units)) in each.iter().zip(&sources) {
            for index in 0..width.dwords() {
                for (bytes, value) in data.iter_mut().zip(cx.wave.tuple(first + index as u16, 1)) {
                    bytes.as_chunks_mut().0[index] = (value >> shift).to_le_bytes();
                }
            }
            let all = addressing.addresses(cx.wave, width.bytes)?;
            cx.check_store(&all, units, &addresses, |lane| u128::from_le_bytes(data[lane]) << (128 - 8 * width.bytes));
            write(cx, &all, width.bytes, &data, Kind::Write, units)?;
        }
        Ok(Flow::Continue)
    }))
}

fn load_into_lds(addressing: Addressing, width: Width) -> Action {
    let (stride, size) = (if width.bytes > 4 { 16 } else { 4 }, 4 * width.dwords());
    Box::new(move |cx| {
        let mut data = [[0; 16]; MAX_LANES];
        read(cx, &addressing.addresses(cx.wave, width.bytes)?, width.bytes, &mut data)?;
        for bytes in &mut data {
            bytes.as_chunks_mut().0[0] = width.extend(dword(bytes, 0)).to_le_bytes();
        }
        let base = u64::from(cx.wave.scalar(M0)).wrapping_add_signed(addressing.offset());
        let at = std::array::from_fn(|lane| base.wrapping_add(stride * lane as u64));
        let all = Addresses { space: Space::Lds, lanes: cx.wave.exec(), at, cut: [0; MAX_LANES] };
        write(cx, &all, size, &data, Kind::DirectToLds, &[]).map(|()| Flow::Continue)
    })
}

/// Each group of lanes loads a matrix row by row, and each lane receives a column. In a wave64 of RDNA only the first
/// half of the lanes load, and the second half receives the second half of each column.
fn load_transposed(site: &Site, words: &[&str], addressing: Addressing, width: Width) -> Option<Action> {
    let (group, bits) = match site.chip {
        Chip::Cdna4 => (16, words.last()?.strip_prefix('b')?.parse().ok()?),
        _ => (8, width.bytes),
    };
    let (target, count, lanes) = (site.vector(Role::Vdst)?, 8 * width.bytes / bits, site.gpu.wave_size());
    let (unit, loaders) = (*units(site, &[Role::Vdst]).first()?, if site.chip.is_cdna() { 64 } else { 32 });
    let received = Width { bytes: width.bytes * loaders / lanes as usize, ..width };
    Some(Box::new(move |cx| {
        if cx.wave.exec() != low_bits(lanes) && cx.wave.exec() != 0 {
            return Err("a transposing load needs every lane on".into());
        }
        let (mut all, mut rows) = (addressing.addresses(cx.wave, width.bytes)?, [[0; 16]; MAX_LANES]);
        all.lanes &= low_bits(loaders as u32);
        read(cx, &all, width.bytes, &mut rows)?;
        let column = |lane: usize| {
            let (lane, skipped) = (lane % loaders, lane / loaders * 8 * received.bytes);
            let element = |index: usize| {
                let at = index * group + lane % group;
                let row = u128::from_le_bytes(rows[lane - lane % group + at / count]);
                (row >> (at % count * bits) & u128::from(low_bits(bits as u32))) << (index * bits)
            };
            (0..count).map(element).sum::<u128>().unbounded_shr(skipped as u32).to_le_bytes()
        };
        deliver(cx, target, received, &std::array::from_fn(column));
        cx.mark_written(unit, received.dwords());
        Ok(Flow::Continue)
    }))
}

fn atomic(site: &Site, words: &[&str], addressing: Addressing) -> Option<Action> {
    let (ty, stem) = words[1..].split_last()?;
    let stem: Vec<_> =
        stem.iter().copied().filter(|word| !["atomic", "rtn", "2addr", "stride64"].contains(word)).collect();
    let (ty, is_lds) = (Type::named(ty, false)?, site.opcode.unit() == Unit::Lds);
    let update = atomic::operation(&stem.join("_"), ty, site.chip == Chip::Cdna2 && !is_lds)?;
    let width = Width { bytes: ty.bits().max(32) as usize / 8, signed: false, half: None };
    let (each, first) = (each_address(site, addressing, width.bytes), site.vector(Role::Vdata)?);
    let second =
        site.vector(Role::Vdata1).unwrap_or(first + if stem[0] == "cmpswap" { width.dwords() as u16 } else { 0 });
    let (sources, target) = ([first, second], site.vector(Role::Vdst));
    let [data_units, addresses, result_units] =
        [&[Role::Vdata, Role::Vdata1], ADDRESS, &[Role::Vdst]].map(|roles| units(site, roles));
    Some(Box::new(move |cx| {
        let (mut results, mut changed) = ([[[0; 16]; MAX_LANES]; 2], false);
        let mut result_units = result_units.chunks(width.dwords());
        for ((addressing, data), old) in each.iter().zip(sources).zip(&mut results) {
            let all = addressing.addresses(cx.wave, width.bytes)?;
            cx.track(&all, width.bytes, Kind::Update)?;
            let value = |cx: &Context, first: u16, lane: usize| {
                (0..width.dwords()).map(|at| u64::from(cx.wave.tuple(first + at as u16, 1)[lane]) << (32 * at)).sum()
            };
            let mut operands = [[0u64; 2]; MAX_LANES];
            lanes_of(all.lanes)
                .for_each(|lane| operands[lane] = [data, sources[1]].map(|first| value(cx, first, lane)));
            cx.check_store(&all, &data_units, &addresses, |lane| operands[lane][0].into());
            for lane in lanes_of(all.lanes).filter(|&lane| all.cut[lane] == 0) {
                let [data, second] = operands[lane];
                let bytes = atomic_bytes(cx, &all, lane, width.bytes)?;
                old[lane][..width.bytes].copy_from_slice(bytes);
                let new = update(Update { ty, old: u128::from_le_bytes(old[lane]) as u64, data, second });
                bytes.copy_from_slice(&new.to_le_bytes()[..width.bytes]);
                changed |= *bytes != old[lane][..width.bytes];
            }
            cx.watch_for_races(&all, width.bytes, Kind::Update, target.is_some(), None);
            if let Some(units) = result_units.next() {
                cx.mark_load(&all, width.bytes, units[0], &addresses);
            }
        }
        let Some(target) = target else { return Ok(Flow::Continue) };
        for (index, old) in results[..each.len()].iter().enumerate() {
            deliver(cx, target + (index * width.dwords()) as u16, width, old);
        }
        // An atomic that changes nothing is how a wave waits for a lock.
        Ok(if changed { Flow::Continue } else { Flow::Yield })
    }))
}

fn atomic_bytes<'a>(cx: &'a mut Context, all: &Addresses, lane: usize, size: usize) -> Result<&'a mut [u8], Broken> {
    match all.space.resolve(all.at[lane]) {
        // RDNA3 and RDNA4 ISA guides, on flat instructions: those of 4 bytes work there.
        (Space::Scratch, _) if size > 4 => Err(in_lane(lane, "hardware has no 64-bit atomics on scratch".into())),
        (_, address) if !address.is_multiple_of(size as u64) => {
            Err(in_lane(lane, format!("the address {address:#x} of an atomic is not a multiple of {size}")))
        }
        _ => cx.bytes(all, lane, size),
    }
}

/// `ds_append` and `ds_consume`: one counter moves by the number of active lanes.
fn count_lanes(site: &Site, direction: i32) -> Option<Action> {
    let (target, offset) = (site.vector(Role::Vdst)?, site.modifiers.offset() as u64);
    let unit = *units(site, &[Role::Vdst]).first()?;
    Some(Box::new(move |cx| {
        let (exec, at) = (cx.wave.exec(), [u64::from(cx.wave.scalar(M0) & 0xffff) + offset; MAX_LANES]);
        let bytes = atomic_bytes(cx, &Addresses { space: Space::Lds, lanes: exec, at, cut: [0; MAX_LANES] }, 0, 4)?;
        let old = u32::from_le_bytes(bytes.as_chunks().0[0]);
        bytes.copy_from_slice(&old.wrapping_add_signed(direction * exec.count_ones() as i32).to_le_bytes());
        cx.wave.set_vector(target, exec, &[old; MAX_LANES]);
        cx.mark_written(unit, 1);
        Ok(Flow::Continue)
    }))
}

fn scalar_load(site: &Site, width: Width) -> Option<Action> {
    if !site.name.starts_with("s_load") && !site.name.starts_with("s_buffer_load") {
        return None;
    }
    let [target, base] = [site.defs().next()?, site.slot(Role::Sbase)?].map(|slot| site.scalar_target(slot));
    let (target, base) = (target?.first, base?.first);
    let register = site.slot(Role::Soffset).map_or(Some(Scalar::Constant(0)), |slot| site.scalar(slot, false))?;
    let (immediate, is_buffer) = (site.modifiers.offset().into(), site.opcode.is(Flags::BUFFER));
    let is_coherent = site.is_coherent();
    Some(Box::new(move |cx| {
        let offset = (register.read(cx.wave) & low_bits(32)).wrapping_add_signed(immediate);
        let (start, size) = match is_buffer.then(|| Descriptor::read(cx.wave, base)) {
            Some(buffer) => (buffer.base(), buffer.size().saturating_sub(offset).min(width.bytes as u64) as usize),
            None => (cx.wave.pair(base), width.bytes),
        };
        let (address, mut bytes) = (start.wrapping_add(offset), [0; 64]);
        if !address.is_multiple_of(width.bytes.min(4) as u64) {
            return Err(format!("a scalar load ignores the low bits of its address, {address:#x}").into());
        } else if size != 0 {
            cx.device.memory.read(address, &mut bytes[..size])?;
        }
        if !is_coherent && !cx.wave.refreshes_scalar_cache && cx.device.memory.has_changed(address, &bytes[..size]) {
            return Err("it loads memory that this launch has changed, and the scalar cache does not see stores".into());
        }
        for (register, &dword) in (target..=u8::MAX).zip(&bytes.as_chunks().0[..width.dwords()]) {
            cx.wave.set_scalar(register, width.extend(u32::from_le_bytes(dword)));
        }
        Ok(Flow::Continue)
    }))
}
