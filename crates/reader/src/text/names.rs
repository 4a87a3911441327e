//! What each name stands for.

use planish_ir::{Digest, IdTable};

use super::cursor::Name;

/// The entries are in the order of the text, so those that one line names are close together.
pub struct Names<'a, Meaning> {
    indices: IdTable<u32>,
    entries: Vec<(Name<'a>, Meaning)>,
}

impl<Meaning> Default for Names<'_, Meaning> {
    fn default() -> Self {
        Names { indices: IdTable::default(), entries: Vec::new() }
    }
}

impl<'a, Meaning: Copy> Names<'a, Meaning> {
    pub fn clear(&mut self) {
        self.indices.clear();
        self.entries.clear();
    }

    pub fn get(&self, name: Name) -> Option<Meaning> {
        let index = self.indices.find(Digest::of(name), |index| self.entries[index as usize].0 == name)?;
        Some(self.entries[index as usize].1)
    }

    /// The meaning that the name had. If it had none, it takes this one.
    #[inline]
    pub fn define(&mut self, name: Name<'a>, meaning: Meaning) -> Option<Meaning> {
        let count = self.entries.len();
        let held = *self.entry(name, meaning);
        (self.entries.len() == count).then_some(held)
    }

    /// The place of the name's meaning, which starts as `first`.
    #[inline]
    pub fn entry(&mut self, name: Name<'a>, first: Meaning) -> &mut Meaning {
        let Names { indices, entries } = self;
        let next = entries.len() as u32;
        match indices.find_or_add(Digest::of(name), next, |index| entries[index as usize].0 == name) {
            Some(index) => &mut entries[*index as usize].1,
            None => &mut entries.push_mut((name, first)).1,
        }
    }
}
