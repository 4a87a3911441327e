//! The flat address space: global memory as regions with exact bounds, and the apertures of LDS and scratch.
//!
//! A region is memory of the host's, used in place. A window shows it to the kernel at some address: the host's own, or
//! one that the simulator picks.

mod junk;
mod lines;
mod mapping;
mod reach;
mod report;
mod undo_log;

use std::ops::Range;
use std::sync::Arc;

pub use self::junk::Junk;
pub use self::lines::{LINE, Line, Lines, Patch, each_byte, nonzero_bytes};
use self::mapping::HostBytes;
pub use self::mapping::{Block, Mapping, Tensor};
pub use self::reach::Others;
use self::reach::Outside;
pub use self::report::out_of_bounds;
pub use self::undo_log::{Change, UndoLog};
use crate::Error;
use crate::number::low_bits;

/// A flat address in LDS or scratch is one of these plus a 32-bit offset.
pub const SHARED_BASE: u64 = 1 << 48;
pub const PRIVATE_BASE: u64 = 2 << 48;
/// Where a wave's scratch lies in global memory, on chips whose code must add this up for itself from a base and an
/// offset. Only a scratch descriptor or `flat_scratch` may point there.
pub const SCRATCH_BACKING: u64 = 0x7fff_ffff_f000;
pub const SCRATCH_WAVE_OFFSET: u32 = 0x100_0000;

/// Each relocated region has a slot of this many address bits to itself, so that a stray access finds nothing.
const SLOT_BITS: u32 = 34;
const ALIGNMENT: u64 = 256;
/// Arrays that share a region keep their addresses modulo this, since a compiler may have relied on them.
const KEPT_ALIGNMENT: usize = 16;
/// Where a code object lies that is loaded for one launch. It has the first slot.
pub const CODE_BASE: u64 = (1 << SLOT_BITS) + (1 << 33);
const MAX_BUFFERS: usize = 4096;

/// The address with these low bits that lies nearest to another in the same code. Tables keep only those bits.
#[inline]
pub fn nearest_address(near: u64, low: u32) -> u64 {
    near.wrapping_add_signed((low.wrapping_sub(near as u32) as i32).into())
}

/// One of the mappings that make up a region.
struct Label {
    name: Arc<str>,
    offset: i64,
    tensor: Option<Tensor>,
}

pub struct Region {
    bytes: HostBytes,
    writable: Vec<Range<usize>>,
    labels: Vec<Label>,
    /// The launch itself made it, as it does the arguments and the buffer for calls to the host.
    pub is_runtime: bool,
    /// The pointers in it have been followed.
    is_scanned: bool,
}

impl Region {
    fn of(bytes: HostBytes, mappings: &[&Mapping]) -> Self {
        let offset = |mapping: &Mapping| mapping.bytes.start.wrapping_sub(bytes.start) as i64;
        let label = |&mapping: &&Mapping| Label {
            name: mapping.name.clone(),
            offset: offset(mapping),
            tensor: mapping.tensor.clone(),
        };
        let span =
            |mapping: &&Mapping| mapping.bytes.start.saturating_sub(bytes.start)..mapping.bytes.end() - bytes.start;
        let mut writable: Vec<_> = mappings.iter().filter(|mapping| mapping.is_writable).map(span).collect();
        writable.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            joined.end = if touches { joined.end.max(next.end) } else { joined.end };
            touches
        });
        Self { bytes, writable, labels: mappings.iter().map(label).collect(), is_runtime: false, is_scanned: false }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.bytes.get()
    }

    pub fn is_constant(&self) -> bool {
        self.writable.is_empty()
    }

    #[inline]
    pub fn is_writable(&self, span: Range<usize>) -> bool {
        self.writable.iter().any(|range| range.start <= span.start && span.end <= range.end)
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    pub base: u64,
    pub size: u64,
    pub region: usize,
    is_relocated: bool,
}

impl Window {
    #[inline]
    pub fn holds(&self, address: u64, size: usize) -> bool {
        self.size.checked_sub(size as u64).is_some_and(|last| address.wrapping_sub(self.base) <= last)
    }
}

/// The global memory of one launch.
pub struct Memory<'a> {
    pub regions: Vec<Region>,
    /// Sorted, and disjoint.
    windows: Vec<Window>,
    pub undo_log: UndoLog,
    /// The first slot that is free.
    slot: u64,
    blocks: Vec<Block>,
    others: Others<'a>,
    outside: Option<Outside<'a>>,
}

impl<'a> Memory<'a> {
    pub fn new(others: Others<'a>) -> Self {
        let (regions, windows, undo_log, blocks) = Default::default();
        Self { regions, windows, undo_log, slot: 2, blocks, others, outside: None }
    }

    fn add(&mut self, region: Region) -> usize {
        self.regions.push(region);
        self.regions.len() - 1
    }

    fn open(&mut self, base: u64, region: usize, is_relocated: bool) {
        let size = self.regions[region].bytes.size as u64;
        let place = self.windows.partition_point(|window| (window.base, window.size) < (base, size));
        self.windows.insert(place, Window { base, size, region, is_relocated });
    }

    /// A code object's image, which was relocated for `base`.
    pub fn add_image(&mut self, image: &Mapping<'a>, writable: &[Range<usize>], base: u64) {
        let region = self.add(Region { writable: writable.into(), ..Region::of(image.bytes, &[image]) });
        self.open(base, region, base != image.address());
    }

    /// Returns the address of each for the kernel. Those that overlap become one region.
    pub fn add_buffers(&mut self, buffers: &[Mapping<'a>]) -> Result<Vec<u64>, Error> {
        if buffers.len() > MAX_BUFFERS {
            return Err(Error::Launch(format!("a launch may have up to {MAX_BUFFERS} buffers")));
        } else if let Some(high) = buffers.iter().find(|buffer| buffer.bytes.end() as u64 > SHARED_BASE) {
            return Err(Error::Launch(format!("{} lies above the 48 bits of a GPU's addresses", high.name)));
        }
        let mut order: Vec<_> = (0..buffers.len()).collect();
        order.sort_by_key(|&index| (buffers[index].size() != 0, buffers[index].address()));
        let mut sets = Vec::<(HostBytes, Vec<usize>)>::new();
        for (index, next) in order.into_iter().map(|index| (index, buffers[index].bytes)) {
            match sets.last_mut() {
                Some((bytes, members)) if (bytes.start..bytes.end()).contains(&next.start) => {
                    bytes.size = bytes.size.max(next.end() - bytes.start);
                    members.push(index);
                }
                _ => sets.push((next, vec![index])),
            }
        }
        // The order of the regions must not depend on the host's addresses.
        sets.sort_by_key(|(_, members)| members.iter().min().copied());
        let (mut addresses, mut relocated) = (buffers.iter().map(Mapping::address).collect::<Vec<_>>(), Vec::new());
        for (bytes, members) in sets {
            let mappings: Vec<_> = members.iter().map(|&index| &buffers[index]).collect();
            // A variable of the kernel's own module is in a region already.
            if self.window(bytes.start as u64).is_some_and(|window| !window.is_relocated) && bytes.size != 0 {
                continue;
            }
            let region = self.add(Region::of(bytes, &mappings));
            if bytes.size != 0 {
                self.open(bytes.start as u64, region, false);
            }
            if mappings.iter().all(|mapping| mapping.is_relocated) {
                relocated.push((region, members));
            }
        }
        for (region, members) in relocated {
            let HostBytes { start, size } = self.regions[region].bytes;
            let base =
                self.free_address(size as u64) + if members.len() > 1 { start % KEPT_ALIGNMENT } else { 0 } as u64;
            self.open(base, region, true);
            members.into_iter().for_each(|index| addresses[index] = addresses[index] - start as u64 + base);
        }
        Ok(addresses)
    }

    /// Takes slots for so many bytes. They straddle a multiple of 4 GiB, which shows up a lost carry.
    pub fn free_address(&mut self, size: u64) -> u64 {
        let count = 1 + (size >> (SLOT_BITS - 1));
        loop {
            let [start, end] = [self.slot, self.slot + count].map(|slot| slot << SLOT_BITS);
            self.slot += count;
            let before = &self.windows[..self.windows.partition_point(|window| window.base < end)];
            if before.last().is_none_or(|window| window.base + window.size <= start) {
                return start.midpoint(end) - (size / 2).next_multiple_of(ALIGNMENT);
            }
        }
    }

    /// Adds memory of the launch's own, at an address from [`Self::free_address`].
    pub fn add_runtime(&mut self, name: &str, base: u64, block: Block, is_writable: bool) {
        let mut mapping = block.mapping(name);
        mapping.is_writable = is_writable;
        let region = self.add(Region { is_runtime: true, ..Region::of(mapping.bytes, &[&mapping]) });
        self.open(base, region, true);
        self.blocks.push(block);
    }

    pub fn add_constant(&mut self, name: &str, bytes: &[u8]) -> Result<u64, Error> {
        let base = self.free_address(bytes.len() as u64);
        self.add_runtime(name, base, Block::holding(bytes)?, false);
        Ok(base)
    }

    /// The window that has a byte at this address.
    #[inline]
    pub fn window(&self, address: u64) -> Option<Window> {
        let before = &self.windows[..self.windows.partition_point(|window| window.base <= address)];
        before.last().copied().filter(|window| window.holds(address, 1))
    }

    /// The region that holds all these bytes, and their offset in it.
    fn find(&self, address: u64, size: usize) -> Result<(usize, usize), String> {
        match self.window(address).filter(|window| window.holds(address, size)) {
            Some(window) => Ok((window.region, (address - window.base) as usize)),
            None => Err(self.out_of_bounds(address, size, None)),
        }
    }

    /// A read by the host, which no check sees.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), String> {
        let (region, offset) = self.find(address, into.len())?;
        into.copy_from_slice(&self.regions[region].bytes()[offset..][..into.len()]);
        Ok(())
    }

    /// The same for a write of an aligned word, to memory that is known to be writable.
    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), String> {
        let (region, offset) = self.find(address, from.len())?;
        let mut patch = Patch { bytes: low_bits(from.len() as u32) << (offset % LINE), ..Patch::default() };
        patch.data[offset % LINE..][..from.len()].copy_from_slice(from);
        self.store(Line::at(region, offset), &patch);
        Ok(())
    }
}
