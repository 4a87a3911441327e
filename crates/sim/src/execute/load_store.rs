//! Loads and stores. They take effect at once; the checks see to it that no code depends on that.

use planish_amdgpu_isa::{Flags, Format, Role, Setting, Unit};

use super::access::{ADDRESS, addresses, deliver, read, units, write};
use super::data::{NO_DATA, Width, whole_lane};
use super::{Action, Flow, typed, update};
use crate::chip::Chip;
use crate::instruction::{Addresses, Addressing, Descriptor, Kind, Scalar, Site, Space};
use crate::number::low_bits;
use crate::wave::{M0, MAX_LANES, lanes_of};

pub fn action(site: &Site) -> Option<Action> {
    let words: Vec<_> = site.name.split('_').collect();
    if site.modifiers.gds() || site.modifiers.tfe() || ["gs", "bvh"].iter().any(|word| words.contains(word)) {
        return None;
    }
    match site.name {
        _ if site.opcode.unit() == Unit::Smem => return scalar_load(site, Width::of(&words)?),
        _ if matches!(site.opcode.format(), Format::Image | Format::LdsDirect) => return None,
        _ if words.contains(&"format") => return typed::action(site),
        "ds_append" => return update::count_lanes(site, 1),
        "ds_consume" => return update::count_lanes(site, -1),
        _ => {}
    }
    let addressing = Addressing::of(site)?;
    if site.opcode.is(Flags::ATOMIC) {
        return update::action(site, &words, addressing);
    }
    let width = Width::of(&words)?;
    if site.opcode.is(Flags::LDS_DMA) || site.modifiers.lds() {
        return site.opcode.is(Flags::LOAD).then(|| load_into_lds(addressing, width, kind_of_load(site)));
    }
    let each = addressing.each(site, width.bytes);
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

fn kind_of_load(site: &Site) -> Kind {
    if site.is_coherent() { Kind::Poll } else { Kind::Read }
}

fn load(site: &Site, each: Vec<Addressing>, width: Width) -> Option<Action> {
    let (target, unit, sources) =
        (site.vector(Role::Vdst)?, *units(site, &[Role::Vdst]).first()?, units(site, ADDRESS));
    // With error correction on, CDNA writes whole registers.
    let keeps_half = !site.chip.is_cdna() || site.gpu.sramecc() == Setting::Off;
    // A load that goes past the nearer caches is how a wave waits for a flag.
    let (kind, flow) = (kind_of_load(site), if site.is_coherent() { Flow::Yield } else { Flow::Continue });
    Some(Box::new(move |cx| {
        let (mut data, mut room) = (NO_DATA, Addresses::NONE);
        let all = addresses(cx, &each[0], width.bytes, &mut room)?;
        let tainted = read(cx, all, width.bytes, kind, &mut data)?;
        if let Some(second) = each.get(1) {
            let (mut more, mut room) = (NO_DATA, Addresses::NONE);
            let all = addresses(cx, second, width.bytes, &mut room)?;
            let tainted = read(cx, all, width.bytes, kind, &mut more)?;
            cx.taint.load(cx.address, all, unit + width.dwords() as u16, &tainted[..width.dwords()], &sources);
            deliver(cx, target + width.dwords() as u16, width, &more);
        }
        cx.taint.load(cx.address, all, unit, &tainted[..width.dwords()], &sources);
        let Some(shift) = width.half else {
            deliver(cx, target, width, &data);
            return Ok(flow);
        };
        let (exec, kept) = (cx.wave.exec(), if keeps_half { 0xffff_0000 >> shift } else { 0 });
        let register = cx.wave.tuple_mut(target, 1);
        for lane in lanes_of(exec) {
            register[lane] = register[lane] & kept | (width.extend(data[0][lane]) & 0xffff) << shift;
        }
        Ok(flow)
    }))
}

fn store(site: &Site, each: Vec<Addressing>, width: Width) -> Option<Action> {
    let source = |role| Some((site.vector(role)?, units(site, &[role])));
    let sources = [Role::Vdata, Role::Vdata1].into_iter().take(each.len()).map(source).collect::<Option<Vec<_>>>()?;
    let (shift, pointers) = (width.half.unwrap_or(0), units(site, ADDRESS));
    let kind = if site.is_coherent() { Kind::Update } else { Kind::Write };
    Some(Box::new(move |cx| {
        let (mut data, mut room) = (NO_DATA, Addresses::NONE);
        for (addressing, (first, units)) in each.iter().zip(&sources) {
            for (number, values) in (*first..).zip(&mut data[..width.dwords()]) {
                values.iter_mut().zip(cx.wave.tuple(number, 1)).for_each(|(value, whole)| *value = whole >> shift);
            }
            let all = addresses(cx, addressing, width.bytes, &mut room)?;
            let values = |lane| whole_lane(&data, lane) << (128 - 8 * width.bytes);
            cx.core.sinks.extend(cx.taint.store(cx.address, all, [units, &pointers], values));
            write(cx, all, width.bytes, &data, kind, units)?;
        }
        Ok(Flow::Continue)
    }))
}

fn load_into_lds(addressing: Addressing, width: Width, kind: Kind) -> Action {
    let (stride, size) = (if width.bytes > 4 { 16 } else { 4 }, 4 * width.dwords());
    Box::new(move |cx| {
        let (mut data, mut room) = (NO_DATA, Addresses::NONE);
        read(cx, addresses(cx, &addressing, width.bytes, &mut room)?, width.bytes, kind, &mut data)?;
        data[0] = data[0].map(|dword| width.extend(dword));
        let base = u64::from(cx.wave.scalar(M0)).wrapping_add_signed(addressing.offset);
        let at = std::array::from_fn(|lane| base.wrapping_add(stride * lane as u64) & low_bits(32));
        let all = Addresses::new(Space::Lds, cx.wave.exec(), at);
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
    // For each element that a lane receives: the lane that loaded it, the dword there, and its first bit.
    let source = |lane: usize, index: usize| {
        let (lane, index) = (lane % loaders, index + lane / loaders * 8 * received.bytes / bits);
        let at = index * group + lane % group;
        [lane - lane % group + at / count, at % count * bits / 32, at % count * bits % 32].map(|number| number as u8)
    };
    let element = |index| std::array::from_fn(|lane| source(lane % lanes as usize, index));
    let elements: Vec<[[u8; 3]; MAX_LANES]> = (0..8 * received.bytes / bits).map(element).collect();
    let kind = kind_of_load(site);
    Some(Box::new(move |cx| {
        if cx.wave.exec() != low_bits(lanes) && cx.wave.exec() != 0 {
            return Err("a transposing load needs every lane on".into());
        }
        let (mut room, mut rows, mut columns) = (Addresses::NONE, NO_DATA, NO_DATA);
        let all = addresses(cx, &addressing, width.bytes, &mut room)?;
        (all.lanes, all.whole) = (all.lanes & low_bits(loaders as u32), all.whole & low_bits(loaders as u32));
        read(cx, all, width.bytes, kind, &mut rows)?;
        for (sources, first) in elements.iter().zip((0..).step_by(bits)) {
            for (lane, &[from, dword, shift]) in sources.iter().enumerate() {
                // Only elements of six bits straddle two dwords.
                let [low, high] =
                    [dword, dword + 1].map(|dword| rows[usize::from(dword) % 4][usize::from(from) % MAX_LANES]);
                let placed =
                    ((u64::from(high) << 32 | u64::from(low)) >> shift & low_bits(bits as u32)) << (first % 32);
                columns[first / 32 % 4][lane] |= placed as u32;
                columns[(first / 32 + 1) % 4][lane] |= (placed >> 32) as u32;
            }
        }
        deliver(cx, target, received, &columns);
        cx.taint.clear_tuple(unit, received.dwords(), cx.wave.exec());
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
    let kind = kind_of_load(site);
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
            let is_cached = kind == Kind::Read && !cx.wave.refreshes_scalar_cache;
            cx.load_scalars(address, &mut bytes[..size], kind, is_cached)?;
        }
        for (register, &dword) in (target..=u8::MAX).zip(&bytes.as_chunks().0[..width.dwords()]) {
            cx.wave.set_scalar(register, width.extend(u32::from_le_bytes(dword)));
        }
        Ok(Flow::Continue)
    }))
}
