//! The flat address space: global memory as regions with exact bounds, and the apertures of LDS and scratch.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::wave::{lanes_of, low_bits};

/// A flat address in LDS or scratch is one of these plus a 32-bit offset.
pub const SHARED_BASE: u64 = 1 << 48;
pub const PRIVATE_BASE: u64 = 2 << 48;
/// Where a wave's scratch lies in global memory, on chips whose code must add this up for itself from a base and an
/// offset. Only a scratch descriptor or `flat_scratch` may point there.
pub const SCRATCH_BACKING: u64 = 0x7fff_ffff_f000;
pub const SCRATCH_WAVE_OFFSET: u32 = 0x100_0000;

/// Each region has a slot of this many address bits to itself, so that a stray access finds nothing.
const SLOT_BITS: u32 = 34;
const ALIGNMENT: u64 = 256;
pub const CODE_BASE: u64 = (1 << SLOT_BITS) + (1 << 33);
pub const MAX_BUFFERS: usize = 4096;
pub const MAX_REGION_SIZE: u64 = 1 << 32;

/// The contents of whatever the program has not written.
#[derive(Clone, Copy)]
pub enum Junk {
    /// The same on every run, and nothing that looks like data.
    Varied(u32),
    Constant(u32),
}

impl Default for Junk {
    fn default() -> Self {
        Self::Varied(0)
    }
}

impl Junk {
    pub fn for_group(self, index: u64) -> Self {
        if let Self::Varied(_) = self { Self::Varied((index as u32).wrapping_mul(0x85eb_ca6b)) } else { self }
    }

    pub fn words<const N: usize>(&mut self) -> [u32; N] {
        const STEP: u32 = 0x9e37_79b9;
        match *self {
            Self::Constant(word) => [word; N],
            Self::Varied(start) => {
                *self = Self::Varied(start.wrapping_add(STEP.wrapping_mul(N as u32)));
                std::array::from_fn(|index| start.wrapping_add(STEP.wrapping_mul(index as u32)) ^ 0xdead_beef)
            }
        }
    }

    /// Lengthens `bytes` to `size`.
    pub fn extend(&mut self, bytes: &mut Vec<u8>, size: usize) {
        while bytes.len() < size {
            bytes.extend_from_slice(self.words::<16>().map(u32::to_le_bytes).as_flattened());
        }
        bytes.truncate(size);
    }
}

#[derive(Clone)]
struct Region<'a> {
    name: String,
    base: u64,
    /// What it held at launch.
    initial: Cow<'a, [u8]>,
    /// What it holds now, from the first store on. In a fork, what it held when that was made.
    written: Option<Cow<'a, [u8]>>,
    writable: Vec<Range<usize>>,
    /// Whether this fork has stored to it.
    has_stores: bool,
}

impl Region<'_> {
    fn bytes(&self) -> &[u8] {
        self.written.as_deref().unwrap_or(&self.initial)
    }
}

/// What a fork has stored: for each line of memory, its bytes and a bit for each that is set.
#[derive(Clone, Default)]
pub struct Stores(FxHashMap<u64, ([u8; LINE], u64)>);

const LINE: usize = 64;

impl Stores {
    #[inline]
    fn write(&mut self, address: u64, from: &[u8]) {
        let start = address as usize % LINE;
        let (first, rest) = from.split_at(from.len().min(LINE - start));
        let (bytes, stored) = self.0.entry(address / LINE as u64).or_insert(([0; LINE], 0));
        bytes[start..][..first.len()].copy_from_slice(first);
        *stored |= low_bits(first.len() as u32) << start;
        if !rest.is_empty() {
            self.write(address + first.len() as u64, rest);
        }
    }

    /// Lays what was stored over the bytes at `address`.
    fn read(&self, address: u64, into: &mut [u8]) {
        let start = address as usize % LINE;
        let (first, rest) = into.split_at_mut(into.len().min(LINE - start));
        if let Some((bytes, stored)) = self.0.get(&(address / LINE as u64)) {
            lanes_of(stored >> start & low_bits(first.len() as u32)).for_each(|at| first[at] = bytes[start + at]);
        }
        if !rest.is_empty() {
            self.read(address + first.len() as u64, rest);
        }
    }
}

#[derive(Clone)]
pub struct Memory<'a> {
    regions: Vec<Region<'a>>,
    /// Only a fork has these.
    stores: Option<Stores>,
}

impl<'a> Memory<'a> {
    /// A memory with a code object's image at [`CODE_BASE`].
    pub fn with_code(image: &'a [u8], writable: Vec<Range<usize>>) -> Self {
        let (name, initial) = ("the code object".into(), image.into());
        let code = Region { name, base: CODE_BASE, initial, written: None, writable, has_stores: false };
        Self { regions: vec![code], stores: None }
    }

    pub fn add_writable(&mut self, name: &str, bytes: Cow<'a, [u8]>) -> u64 {
        self.add(name, std::iter::once(0..bytes.len()).collect(), bytes)
    }

    pub fn add_constant(&mut self, name: &str, bytes: Vec<u8>) -> u64 {
        self.add(name, Vec::new(), bytes.into())
    }

    /// Where the next region will lie. It straddles a multiple of 4 GiB, which shows up a lost carry.
    pub fn next_address(&self, size: u64) -> u64 {
        ((self.regions.len() as u64 + 1) << SLOT_BITS) + (1 << 33) - (size / 2).next_multiple_of(ALIGNMENT)
    }

    fn add(&mut self, name: &str, writable: Vec<Range<usize>>, initial: Cow<'a, [u8]>) -> u64 {
        let base = self.next_address(initial.len() as u64);
        self.regions.push(Region { name: name.into(), base, initial, written: None, writable, has_stores: false });
        base
    }

    /// What stores may yet allocate: a copy of each region that has had none.
    pub fn uncopied_bytes(&self) -> usize {
        let may_be_copied = |region: &&Region| region.written.is_none() && !region.writable.is_empty();
        self.regions.iter().filter(may_be_copied).map(|region| region.initial.len()).sum()
    }

    /// The contents of each region that was added.
    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        self.regions.iter().skip(1).map(Region::bytes)
    }

    /// The same, but only of those that anything was stored to.
    pub fn into_written(self) -> Vec<Option<Vec<u8>>> {
        self.regions.into_iter().skip(1).map(|region| region.written.map(Cow::into_owned)).collect()
    }

    /// A memory that reads this one, and keeps its stores to itself.
    pub fn fork(&self) -> Memory<'_> {
        let regions = self.regions.iter().map(|region| Region {
            name: region.name.clone(),
            initial: Cow::Borrowed(&region.initial),
            written: region.written.as_deref().map(Cow::Borrowed),
            writable: region.writable.clone(),
            ..*region
        });
        Memory { regions: regions.collect(), stores: Some(Stores::default()) }
    }

    pub fn is_fork(&self) -> bool {
        self.stores.is_some()
    }

    pub fn into_stores(self) -> Stores {
        self.stores.unwrap_or_default()
    }

    pub fn merge(&mut self, stores: Stores) {
        for (line, (new, stored)) in stores.0 {
            let region = &mut self.regions[Self::slot(line * LINE as u64)];
            let start = (line * LINE as u64 - region.base) as usize;
            let old = &mut region.written.get_or_insert_with(|| region.initial.clone()).to_mut()[start..];
            match stored {
                u64::MAX => old[..LINE].copy_from_slice(&new),
                _ => lanes_of(stored).for_each(|at| old[at] = new[at]),
            }
        }
    }

    fn slot(address: u64) -> usize {
        ((address >> SLOT_BITS) as usize).wrapping_sub(1)
    }

    /// The region in whose slot `address` lies, and the offset from its base.
    fn find(&self, address: u64) -> Option<(&Region<'a>, usize)> {
        let region = self.regions.get(Self::slot(address))?;
        Some((region, address.wrapping_sub(region.base) as usize))
    }

    /// Fills `into` from `address`. Compilers widen a load up to its alignment, which cannot cross a page, so an aligned
    /// load that starts inside a region may run past its end. It finds junk there.
    #[inline]
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), String> {
        let found = self.find(address);
        let rest = found.and_then(|(region, offset)| region.bytes().get(offset..)).unwrap_or_default();
        match rest.get(..into.len()) {
            Some(bytes) => into.copy_from_slice(bytes),
            None if !rest.is_empty() && address.is_multiple_of(into.len().next_power_of_two() as u64) => {
                into.fill(0xdb);
                into[..rest.len()].copy_from_slice(rest);
            }
            None => return Err(self.out_of_bounds(address, into.len())),
        }
        if let (Some(stores), Some((Region { has_stores: true, .. }, _))) = (&self.stores, found) {
            stores.read(address, into);
        }
        Ok(())
    }

    /// Whether `now`, which was read at `address`, is not what was there at launch.
    pub fn has_changed(&self, address: u64, now: &[u8]) -> bool {
        let Some((region, offset)) = self.find(address) else { return false };
        region.initial.get(offset..).unwrap_or_default().iter().zip(now).any(|(then, now)| then != now)
    }

    /// The region that may be written at `address`, and the offset in it.
    #[inline]
    fn writable(&self, address: u64, size: usize) -> Result<(usize, usize), String> {
        let fits = |(region, offset): &(&Region, usize)| offset.saturating_add(size) <= region.initial.len();
        let (region, offset) = self.find(address).filter(fits).ok_or_else(|| self.out_of_bounds(address, size))?;
        match region.writable.iter().any(|range| range.contains(&offset)) {
            true => Ok((Self::slot(address), offset)),
            false => Err(format!("it writes to offset {offset} of {}, which is read-only", region.name)),
        }
    }

    #[inline]
    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), String> {
        if !self.is_fork() {
            return self.bytes_mut(address, from.len()).map(|bytes| bytes.copy_from_slice(from));
        }
        let (slot, _) = self.writable(address, from.len())?;
        self.regions[slot].has_stores = true;
        self.stores.iter_mut().for_each(|stores| stores.write(address, from));
        Ok(())
    }

    /// Not for a fork, in which no atomic runs.
    #[inline]
    pub fn bytes_mut(&mut self, address: u64, size: usize) -> Result<&mut [u8], String> {
        let (slot, offset) = self.writable(address, size)?;
        let region = &mut self.regions[slot];
        Ok(&mut region.written.get_or_insert_with(|| region.initial.clone()).to_mut()[offset..][..size])
    }

    #[cold]
    fn out_of_bounds(&self, address: u64, size: usize) -> String {
        match self.find(address) {
            Some((Region { name, initial, .. }, offset)) => out_of_bounds(size, offset as i64, name, initial.len()),
            None => format!("out of bounds: {size} bytes at address {address:#x}, which is in no buffer"),
        }
    }
}

#[cold]
pub fn out_of_bounds(size: usize, offset: i64, name: &str, length: usize) -> String {
    format!("out of bounds: {size} bytes at offset {offset} of {name}, which has {length} bytes")
}
