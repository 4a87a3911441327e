//! A hash table of ids, for things that are stored elsewhere.
//!
//! Each id is kept with its hash. So growing and probing read only the table, which matters once what the ids name has
//! left the cache.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digest(u32);

impl Digest {
    #[inline]
    pub fn of(key: impl Hash) -> Self {
        Digest(FxBuildHasher.hash_one(key) as u32)
    }

    pub fn byte(self) -> u8 {
        (self.0 >> 24) as u8
    }

    /// The table takes its tag from the top bits of a hash and its slot from the bottom ones.
    #[inline]
    fn spread(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

#[derive(Clone)]
pub struct IdTable<Id>(HashTable<(Id, Digest)>);

impl<Id> Default for IdTable<Id> {
    fn default() -> Self {
        IdTable(HashTable::new())
    }
}

impl<Id: Copy> IdTable<Id> {
    /// Clearing costs as much as the table is large, which one huge function must not leave to many small ones.
    pub fn clear(&mut self) {
        if self.0.capacity() > 8 * self.0.len() + 4096 { *self = Self::default() } else { self.0.clear() }
    }

    pub fn reserve(&mut self, count: usize) {
        self.0.reserve(count, |entry| entry.1.spread());
    }

    #[inline]
    pub fn find(&self, digest: Digest, is_wanted: impl Fn(Id) -> bool) -> Option<Id> {
        self.0.find(digest.spread(), |entry| entry.1 == digest && is_wanted(entry.0)).map(|entry| entry.0)
    }

    /// Adds an id that has no equal in the table.
    #[inline]
    pub fn add(&mut self, digest: Digest, id: Id) {
        self.0.insert_unique(digest.spread(), (id, digest), |entry| entry.1.spread());
    }

    /// The place of the id's equal. If there is none, the id is added.
    #[inline]
    pub fn find_or_add(&mut self, digest: Digest, id: Id, is_equal: impl Fn(Id) -> bool) -> Option<&mut Id> {
        match self.0.entry(digest.spread(), |entry| entry.1 == digest && is_equal(entry.0), |entry| entry.1.spread()) {
            Entry::Occupied(entry) => Some(&mut entry.into_mut().0),
            Entry::Vacant(entry) => {
                entry.insert((id, digest));
                None
            }
        }
    }
}
