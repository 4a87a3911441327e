//! Loads and stores. They take effect at once; the checks see to it that no code depends on that.

use planish_amdgpu_isa::{Flags, Format, Role, Setting, Unit};

use super::address::{Addresses, Addressing, Descriptor, Space};
use super::site::{Scalar, Site};
use super::{Action, Broken, Context, Flow, typed, update};
use crate::check::in_flight::Kind;
use crate::chip::Chip;
use crate::wave::{Lanes, M0, MAX_LANES, lanes_of, low_bits, sign_extend};

/// What the lanes load or store, laid out as four registers.
pub type Data = [Lanes; 4];
pub const NO_DATA: Data = [[0; MAX_LANES]; 4];

/// The first `N` bytes of a lane's data.
#[inline(always)]
pub fn get_lane<const N: usize>(data: &Data, lane: usize) -> [u8; N] {
    let mut bytes = [0; N];
    for dword in 0..N.div_ceil(4) {
        bytes[4 * dword..][..N.min(4)].copy_from_slice(&data[dword][lane % MAX_LANES].to_le_bytes()[..N.min(4)]);
    }
    bytes
}

/// The same the other way, from the start of `bytes`.
#[inline(always)]
pub fn set_lane<const N: usize>(data: &mut Data, lane: usize, bytes: &[u8]) {
    let bytes = &bytes[..N];
    for dword in 0..N.div_ceil(4) {
        let mut value = [0; 4];
        value[..N.min(4)].copy_from_slice(&bytes[4 * dword..][..N.min(4)]);
        data[dword][lane % MAX_LANES] = u32::from_le_bytes(value);
    }
}

pub fn whole_lane(data: &Data, lane: usize) -> u128 {
    u128::from_le_bytes(get_lane(data, lane))
}

/// What the words of a mnemonic say about the data.
#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: usize,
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

    pub fn plain(bytes: usize) -> Self {
        Self { bytes, signed: false, half: None }
    }

    pub fn dwords(self) -> usize {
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
pub fn each_address(site: &Site, addressing: Addressing, bytes: usize) -> Vec<Addressing> {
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

fn read_lanes<const N: usize>(
    cx: &mut Context,
    all: &Addresses,
    kind: Kind,
    data: &mut Data,
) -> Result<[u64; 4], Broken> {
    cx.core.simd.run(
        #[inline(always)]
        |_| {
            let ([global, lds, scratch], mut marked) = (all.by_space(), [0; 4]);
            if global != 0 {
                cx.load_global::<N>(all, global, kind, data)?;
            }
            if lds != 0 {
                cx.load_lds::<N>(all, lds, data, &mut marked)?;
            }
            if scratch != 0 {
                cx.load_scratch::<N>(all, scratch, data, &mut marked)?;
            }
            Ok(marked)
        },
    )
}

fn write_lanes<const N: usize>(
    cx: &mut Context,
    all: &Addresses,
    kind: Kind,
    data: &Data,
    marked: &[u64; 4],
) -> Result<(), Broken> {
    cx.core.simd.run(
        #[inline(always)]
        |_| {
            let [global, lds, scratch] = all.by_space();
            if global != 0 {
                cx.store_global::<N>(all, global, kind, data)?;
            }
            if lds != 0 {
                cx.store_lds::<N>(all, lds, data, marked)?;
            }
            if scratch == 0 { Ok(()) } else { cx.store_scratch::<N>(all, scratch, data, marked) }
        },
    )
}

/// Those of an access of so many bytes, in `room`.
pub fn addresses<'a>(
    cx: &Context,
    addressing: &Addressing,
    bytes: usize,
    room: &'a mut Addresses,
) -> Result<&'a mut Addresses, Broken> {
    cx.core.simd.run(
        #[inline(always)]
        |_| addressing.fill(room, cx.wave, bytes),
    )?;
    Ok(room)
}

/// `kind` is `Read`, or `Poll` for a coherent load. Lanes that get nothing keep their `data`.
///
/// Returns, for each dword, the lanes that got a value that was never written.
pub fn read(cx: &mut Context, all: &Addresses, bytes: usize, kind: Kind, data: &mut Data) -> Result<[u64; 4], Broken> {
    cx.track(all, bytes, Kind::Read)?;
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
) -> Result<(), Broken> {
    cx.track(all, bytes, if kind == Kind::Update { Kind::Write } else { kind })?;
    let marked = cx.marks_of(sources);
    by_size!(bytes, write_lanes(cx, all, kind, data, &marked))
}

fn kind_of_load(site: &Site) -> Kind {
    if site.is_coherent() { Kind::Poll } else { Kind::Read }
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
        let marked = read(cx, all, width.bytes, kind, &mut data)?;
        if let Some(second) = each.get(1) {
            let (mut more, mut room) = (NO_DATA, Addresses::NONE);
            let all = addresses(cx, second, width.bytes, &mut room)?;
            let marked = read(cx, all, width.bytes, kind, &mut more)?;
            cx.mark_load(all, unit + width.dwords() as u16, &marked[..width.dwords()], &sources);
            deliver(cx, target + width.dwords() as u16, width, &more);
        }
        cx.mark_load(all, unit, &marked[..width.dwords()], &sources);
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
            cx.check_store(all, units, &pointers, |lane| whole_lane(&data, lane) << (128 - 8 * width.bytes));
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
        let base = u64::from(cx.wave.scalar(M0)).wrapping_add_signed(addressing.offset());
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
        cx.mark_written(unit, received.dwords());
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
