//! Where each lane of a memory instruction points, and the bytes that lie there.

use std::ops::Range;

use planish_amdgpu_isa::{Flags, Format, Role};

use super::site::{Scalar, Site};
use crate::chip::Chip;
use crate::memory::{PRIVATE_BASE, SCRATCH_BACKING, SCRATCH_WAVE_OFFSET, SHARED_BASE};
use crate::number::low_bits;
use crate::rules::Violation;
use crate::wave::{FLAT_SCRATCH, M0, MAX_LANES, ROW, Wave, lanes_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    Scratch,
    /// Any of the others, as the address says.
    Flat,
}

impl Space {
    /// The space, other than `Flat`, and the address within it.
    #[inline]
    pub fn resolve(self, address: u64) -> (Self, u64) {
        match (self, address & !low_bits(32)) {
            (Self::Flat, SHARED_BASE) => (Self::Lds, address - SHARED_BASE),
            (Self::Flat, PRIVATE_BASE) => (Self::Scratch, address - PRIVATE_BASE),
            (Self::Flat, _) => (Self::Global, address),
            _ => (self, address),
        }
    }

    /// The flat address of an address in this space.
    pub fn flatten(self, address: u64) -> u64 {
        match self {
            Self::Lds => SHARED_BASE | address,
            Self::Scratch => PRIVATE_BASE | address,
            Self::Global | Self::Flat => address,
        }
    }
}

/// What an access does to its bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Read,
    /// A coherent load.
    Poll,
    /// A write of what is already there.
    Kept,
    /// An atomic.
    Update,
    Write,
    /// The write of a load into LDS.
    DirectToLds,
}

impl Kind {
    /// Whether the order of two accesses to one byte matters.
    pub fn conflicts_with(self, other: Self) -> bool {
        let both = |kinds: &[Self]| kinds.contains(&self) && kinds.contains(&other);
        !both(&[Self::Read, Self::Poll, Self::Kept]) && !both(&[Self::Poll, Self::Update])
    }
}

/// The addresses of one access.
#[derive(Clone)]
pub struct Addresses {
    pub space: Space,
    /// The lanes that take part. A scalar load has none.
    pub lanes: u64,
    /// Those of them that keep all their bytes in the range check of a buffer, and those that keep only the first.
    pub whole: u64,
    pub partial: u64,
    /// How many dwords a `partial` lane loses, with its low bits in the first word.
    lost: [u64; 2],
    /// What all lanes add their own offset to, if anything.
    pub base: u64,
    pub at: [u64; MAX_LANES],
}

impl Addresses {
    pub const NONE: Self = Self::new(Space::Global, 0, [0; MAX_LANES]);

    #[inline(always)]
    pub const fn new(space: Space, lanes: u64, at: [u64; MAX_LANES]) -> Self {
        Self { space, lanes, whole: lanes, partial: 0, lost: [0; 2], base: 0, at }
    }

    /// A lane that loses any of its bytes loses them all.
    pub fn drop_partial_lanes(&mut self) {
        (self.partial, self.lost) = (0, [0; 2]);
    }

    /// The bytes that a lane loses from its end, if it keeps any.
    pub fn cut(&self, lane: usize) -> usize {
        4 * ((self.lost[0] >> lane & 1) + 2 * (self.lost[1] >> lane & 1)) as usize
    }

    /// The addresses of these lanes, if they are a whole wave. Loops over that use the host's vectors.
    #[inline(always)]
    fn of_wave(&self, lanes: u64) -> Option<&[u64]> {
        let size = if lanes >> ROW == 0 { ROW } else { MAX_LANES };
        (lanes == low_bits(size as u32)).then(|| &self.at[..size])
    }

    /// Those of the lanes whose address passes a test.
    #[inline(always)]
    pub fn those(&self, lanes: u64, test: impl Fn(u64) -> bool) -> u64 {
        if let Some(all) = self.of_wave(lanes) {
            let mut count = 0;
            for &address in all {
                count += usize::from(test(address));
            }
            if count == 0 || count == all.len() {
                return if count == 0 { 0 } else { lanes };
            }
        }
        let mut passed = 0;
        for lane in lanes_of(lanes) {
            passed |= u64::from(test(self.at[lane])) << lane;
        }
        passed
    }

    /// How many lanes there are, if they are a whole wave and each one's `size` bytes follow those of the one before.
    #[inline(always)]
    pub fn in_a_row(&self, lanes: u64, size: usize) -> Option<usize> {
        let (all, mut strays) = (self.of_wave(lanes)?, 0);
        for (lane, &address) in all.iter().enumerate() {
            strays |= address ^ self.at[0].wrapping_add((lane * size) as u64);
        }
        (strays == 0).then_some(all.len())
    }

    /// The lanes that go to global memory, to LDS and to scratch.
    #[inline(always)]
    pub fn by_space(&self) -> [u64; 3] {
        match self.space {
            Space::Global => [self.lanes, 0, 0],
            Space::Lds => [0, self.lanes, 0],
            Space::Scratch => [0, 0, self.lanes],
            Space::Flat => {
                let lds = self.those(self.lanes, |address| address >> 32 == SHARED_BASE >> 32);
                let scratch = self.those(self.lanes, |address| address >> 32 == PRIVATE_BASE >> 32);
                [self.lanes & !lds & !scratch, lds, scratch]
            }
        }
    }

    /// The offset of a lane that goes to LDS.
    #[inline(always)]
    pub fn lds(&self, lane: usize) -> usize {
        self.at[lane % MAX_LANES] as u32 as usize
    }

    /// The bytes of LDS from the first to the last that these lanes touch. There is at least one lane.
    #[inline(always)]
    pub fn lds_span(&self, lanes: u64, size: usize) -> Range<usize> {
        let (mut least, mut most) = (u32::MAX, 0);
        let mut widen = |address: u64| (least, most) = (least.min(address as u32), most.max(address as u32));
        match self.of_wave(lanes) {
            Some(all) => all.iter().copied().for_each(widen),
            None => lanes_of(lanes).for_each(|lane| widen(self.at[lane])),
        }
        least as usize..most as usize + size
    }

    pub fn blame(&self, lane: usize, cause: String) -> Violation {
        if self.lanes == 0 { cause.into() } else { in_lane(lane, cause) }
    }
}

/// How an instruction forms its addresses.
#[derive(Clone, Copy)]
pub struct Addressing {
    format: Format,
    chip: Chip,
    /// With no address register, a lane's address may be four times its number.
    by_lane: bool,
    vector: Option<u16>,
    scalar: Option<Scalar>,
    descriptor: u8,
    indexed: bool,
    has_offset: bool,
    pub offset: i64,
}

impl Addressing {
    pub fn of(site: &Site) -> Option<Self> {
        let (format, modifiers) = (site.opcode.format(), site.modifiers);
        let by_lane = site.name.contains("addtid");
        let scalar = match site.slot(Role::Saddr).or(site.slot(Role::Soffset)) {
            Some(slot) => Some(site.scalar(slot, false)?),
            None => (by_lane && format == Format::Ds).then_some(Scalar::Register { first: M0, wide: false }),
        };
        let descriptor = site.slot(Role::Srsrc).and_then(|slot| site.scalar_target(slot)).map_or(0, |at| at.first);
        let (vector, offset) = (site.vector(Role::Vaddr), modifiers.offset().into());
        let (chip, indexed, has_offset) = (site.chip, modifiers.idxen(), modifiers.offen());
        Some(Self { format, chip, by_lane, vector, scalar, descriptor, indexed, has_offset, offset })
    }

    /// That of each element: one, or two for a `2addr` instruction.
    pub fn each(self, site: &Site, bytes: usize) -> Vec<Self> {
        if !site.opcode.is(Flags::TWO_ADDRESS) {
            return vec![self];
        }
        let stride = bytes as i64 * if site.name.contains("stride64") { 64 } else { 1 };
        let offsets = [site.modifiers.offset0(), site.modifiers.offset1()];
        offsets.map(|offset| Self { offset: i64::from(offset) * stride, ..self }).into()
    }

    /// Fills in the addresses of an access of `size` bytes in each lane. They are too large to return.
    #[inline(always)]
    pub fn fill(&self, all: &mut Addresses, wave: &Wave, size: usize) -> Result<(), Violation> {
        *all = Addresses::new(Space::Global, wave.exec(), [0; MAX_LANES]);
        let (at, scalar) = (&mut all.at[..wave.lanes()], self.scalar.map_or(0, |scalar| scalar.read(wave)));
        match self.vector {
            Some(register) => at.iter_mut().zip(wave.tuple(register, 1)).for_each(|(at, &low)| *at = low.into()),
            None if self.by_lane => at.iter_mut().zip((0..).step_by(4)).for_each(|(at, offset)| *at = offset),
            None => {}
        }
        if let (Format::Flat | Format::Global, Some(register), None) = (self.format, self.vector, self.scalar) {
            at.iter_mut().zip(wave.tuple(register + 1, 1)).for_each(|(at, &high)| *at |= u64::from(high) << 32);
        }
        let (space, base, kept) = match self.format {
            Format::Ds => (Space::Lds, scalar & 0xffff, low_bits(32)),
            Format::Global => (Space::Global, scalar, u64::MAX),
            Format::Flat => (self.check_flat(wave, all).map(|()| Space::Flat)?, 0, u64::MAX),
            // Before gfx12 the parts of a scratch address are unsigned, and their sum does not wrap.
            Format::Scratch => {
                self.check_scratch(wave, all, scalar)?;
                (Space::Scratch, scalar, if self.chip == Chip::Rdna4 { low_bits(32) } else { u64::MAX })
            }
            _ => return self.through_descriptor(wave, all, scalar & low_bits(32), size as u64),
        };
        let base = base.wrapping_add_signed(self.offset);
        all.at[..wave.lanes()].iter_mut().for_each(|at| *at = at.wrapping_add(base) & kept);
        (all.space, all.base) = (space, scalar);
        Ok(())
    }

    fn check_flat(&self, wave: &Wave, bases: &Addresses) -> Result<(), Violation> {
        for base in lanes_of(bases.lanes).map(|lane| bases.at[lane]) {
            let space = Space::Flat.resolve(base).0;
            if space != Space::Flat.resolve(base.wrapping_add_signed(self.offset)).0 {
                return Err(
                    format!("hardware picks the address space from {base:#x} alone, and the offset leaves it").into()
                );
            } else if space == Space::Scratch {
                self.check_flat_scratch(wave)?;
            }
        }
        Ok(())
    }

    fn check_scratch(&self, wave: &Wave, vectors: &Addresses, scalar: u64) -> Result<(), Violation> {
        let carries = |lane: usize| (vectors.at[lane] & 3) + (scalar.wrapping_add_signed(self.offset) & 3) > 3;
        if self.chip.is_gfx11() && self.scalar.is_some() && lanes_of(vectors.lanes).any(carries) {
            return Err("on gfx11 the SGPR and VGPR of a scratch address may not carry from bit 1 to bit 2".into());
        }
        self.check_flat_scratch(wave)
    }

    fn check_flat_scratch(&self, wave: &Wave) -> Result<(), Violation> {
        match self.chip.has_architected_scratch() || wave.pair(FLAT_SCRATCH) == WAVE_SCRATCH {
            true => Ok(()),
            false => Err("it reaches scratch, but flat_scratch does not hold this wave's scratch address".into()),
        }
    }

    #[inline(always)]
    fn through_descriptor(&self, wave: &Wave, all: &mut Addresses, scalar: u64, size: u64) -> Result<(), Violation> {
        let buffer = Descriptor::read(wave, self.descriptor);
        let offsets =
            self.vector.filter(|_| self.has_offset).map(|first| wave.tuple(first + u16::from(self.indexed), 1));
        let offset_of = |lane: usize| u64::from(offsets.map_or(0, |all| all[lane]).wrapping_add(self.offset as u32));
        if buffer.is_swizzled() {
            // The scalar offset counts the bytes of all lanes.
            let start = (buffer.base() + scalar).checked_sub(WAVE_SCRATCH).filter(|_| !self.indexed);
            let start = start.filter(|start| start.is_multiple_of(4 * wave.lanes() as u64));
            let start = start.ok_or("its swizzled descriptor and offset do not lead to this wave's scratch")?;
            lanes_of(all.lanes).for_each(|lane| all.at[lane] = start / wave.lanes() as u64 + offset_of(lane));
            all.space = Space::Scratch;
            return Ok(());
        }
        all.base = buffer.base();
        let (start, mut unchecked) = (buffer.base() + scalar, all.lanes);
        if !self.indexed && !buffer.adds_lane() {
            let (records, keeps) = (buffer.record_size(self.chip, false, 0), u32::from(self.has_offset).wrapping_neg());
            all.at
                .iter_mut()
                .for_each(|at| *at = start + u64::from((*at as u32 & keeps).wrapping_add(self.offset as u32)));
            let end = start.saturating_add(records);
            all.whole = all.those(all.lanes, |address| address + size <= end);
            unchecked = all.those(all.lanes & !all.whole, |address| address + 4 <= end);
        }
        for lane in lanes_of(unchecked) {
            let index = if self.indexed { all.at[lane] } else { 0 } + if buffer.adds_lane() { lane as u64 } else { 0 };
            let offset = offset_of(lane);
            let room = buffer.record_size(self.chip, self.indexed, index).saturating_sub(offset);
            all.at[lane] = start + index * buffer.stride() + offset;
            all.whole &= !(u64::from(room < size) << lane);
            // Each dword is checked on its own.
            if (4..size).contains(&room) {
                let lost = size / 4 - room / 4;
                all.partial |= 1 << lane;
                all.lost = [0, 1].map(|bit| all.lost[bit] | (lost >> bit & 1) << lane);
            }
        }
        Ok(())
    }
}

const WAVE_SCRATCH: u64 = SCRATCH_BACKING + SCRATCH_WAVE_OFFSET as u64;

/// A buffer resource.
pub struct Descriptor([u32; 4]);

impl Descriptor {
    const SWIZZLE: u32 = 1 << 31;
    const ADD_LANE: u32 = 1 << 23;
    /// That of scratch, before the wave's offset is added.
    pub const SCRATCH: u128 = SCRATCH_BACKING as u128
        | (Self::SWIZZLE as u128) << 32
        | (u32::MAX as u128) << 64
        | (Self::ADD_LANE as u128) << 96;

    pub fn read(wave: &Wave, first: u8) -> Self {
        Self([0, 1, 2, 3].map(|word| wave.scalar(first.saturating_add(word))))
    }

    pub fn base(&self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    fn stride(&self) -> u64 {
        (self.0[1] >> 16 & 0x3fff).into()
    }

    /// The size in bytes, as scalar loads reckon it.
    pub fn size(&self) -> u64 {
        u64::from(self.0[2]) * self.stride().max(1)
    }

    /// The format of its elements, numbered as a typed instruction's own is.
    pub fn format(&self, chip: Chip) -> u32 {
        match self.0[3] >> 12 & 0x7f {
            both if chip.is_cdna() => both >> 3 | (both & 7) << 4,
            format if chip == Chip::Rdna2 => format,
            format => format & 0x3f,
        }
    }

    pub fn selects(&self) -> [usize; 4] {
        [0, 3, 6, 9].map(|shift| self.0[3] as usize >> shift & 7)
    }

    fn is_swizzled(&self) -> bool {
        self.0[1] & Self::SWIZZLE != 0
    }

    fn adds_lane(&self) -> bool {
        self.0[3] & Self::ADD_LANE != 0
    }

    /// The offsets below this pass the range check, in the record with this index.
    fn record_size(&self, chip: Chip, indexed: bool, index: u64) -> u64 {
        let records = u64::from(self.0[2]);
        let cdna_check = if indexed && self.stride() != 0 { 1 } else { 3 };
        match if chip.is_cdna() { cdna_check } else { self.0[3] >> 28 & 3 } {
            0 if index < records => self.stride(),
            1 if index < records => u64::MAX,
            2 if records != 0 => u64::MAX,
            3 => records,
            _ => 0,
        }
    }
}

#[cold]
pub fn in_lane(lane: usize, cause: String) -> Violation {
    format!("{cause} (lane {lane})").into()
}
