//! Memory that is not an argument, and that a kernel reaches through a pointer which it loads.
//!
//! At the host's addresses an overrun may land in another live buffer. So such a buffer is let in only if the arguments,
//! or what they lead to, hold a pointer to it. Pointers are found as a conservative garbage collector finds them, and
//! only once an access has missed every buffer that is known.

use super::mapping::HostBytes;
use super::{Mapping, Memory, Region};

/// Lists that memory. It is asked at most once in a launch.
pub type Others<'a> = &'a (dyn Fn() -> Vec<Mapping<'a>> + Sync);

/// The mappings that have not been let in.
pub struct Outside<'a> {
    sorted: Vec<Option<Mapping<'a>>>,
    /// The start of each, and the highest end among it and those before.
    starts: Vec<(u64, u64)>,
}

impl<'a> Outside<'a> {
    fn new(mut all: Vec<Mapping<'a>>) -> Self {
        all.sort_by_key(Mapping::address);
        let reach = |most: &mut u64, mapping: &Mapping| {
            *most = (mapping.bytes.end() as u64).max(*most);
            Some((mapping.address(), *most))
        };
        Self { starts: all.iter().scan(0, reach).collect(), sorted: all.into_iter().map(Some).collect() }
    }

    /// The place of the mapping that holds `address`, or ends at it.
    fn holder(&self, address: u64) -> Option<usize> {
        let candidates = 0..self.starts.partition_point(|&(start, _)| start <= address);
        let mut near = candidates.rev().take_while(|&index| self.starts[index].1 >= address);
        near.find(|&index| self.sorted[index].as_ref().is_some_and(|mapping| mapping.bytes.end() as u64 >= address))
    }

    fn take(&mut self, address: u64) -> Option<Mapping<'a>> {
        self.holder(address).and_then(|index| self.sorted[index].take())
    }

    /// The one that has a byte at this address.
    fn at(&self, address: u64) -> Option<&Mapping<'a>> {
        let mapping = self.sorted[self.holder(address)?].as_ref();
        mapping.filter(|mapping| address < mapping.bytes.end() as u64)
    }
}

impl<'a> Memory<'a> {
    fn outside(&mut self) -> &mut Outside<'a> {
        self.outside.get_or_insert_with(|| Outside::new((self.others)()))
    }

    /// Follows pointers until `address` is let in. If it lies in a mapping that none leads to, returns its name.
    #[cold]
    pub fn follow_pointers(&mut self, address: u64) -> Option<String> {
        while self.outside().at(address).is_some() && self.window(address).is_none() {
            let unscanned = self.regions.iter_mut().filter(|region| !region.is_scanned);
            let Some(region) = unscanned.min_by_key(|region| region.bytes.size) else {
                return self.outside().at(address).map(|mapping| mapping.name.to_string());
            };
            region.is_scanned = true;
            let bytes = region.bytes;
            let aligned = bytes.get().get(bytes.start.wrapping_neg() % 8..).unwrap_or_default();
            for &word in aligned.as_chunks().0 {
                self.admit(u64::from_le_bytes(word));
            }
        }
        None
    }

    /// Lets in the mappings at this address, less the parts that are regions already.
    #[inline]
    pub fn admit(&mut self, address: u64) {
        while let Some(mapping) = self.outside().take(address) {
            self.add_remainder(&mapping);
        }
    }

    fn add_remainder(&mut self, mapping: &Mapping) {
        let (mut start, end) = (mapping.bytes.start, mapping.bytes.end());
        let mut taken: Vec<_> = self.regions.iter().map(|region| region.bytes).collect();
        taken.retain(|bytes| bytes.size != 0 && bytes.start < end && bytes.end() > start);
        taken.sort_by_key(|bytes| bytes.start);
        for next in taken.into_iter().chain([HostBytes { start: end, size: 0 }]) {
            if start < next.start {
                let region = self.add(Region::of(HostBytes { start, size: next.start - start }, &[mapping]));
                self.open(start as u64, region, false);
            }
            start = next.end();
        }
    }
}
