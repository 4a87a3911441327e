//! The sections that a text fills, and which of them is being written.
//!
//! Subsection 0 of a section is one fragment, whose offsets are final. Any other starts at an offset that is known
//! only at the end, so each alignment in it starts a new fragment. [`Sections::lay_out`] joins them.

use planish_asm_syntax::Result;
use planish_object::SectionKind;
use rustc_hash::FxHashMap;

use crate::source::fault;
use crate::symbols::Place;
use crate::unit::Section;

/// A gap whose size depends on where it starts.
#[derive(Clone, Copy)]
pub struct Padding {
    pub end: End,
    /// Of `filler_size` bytes. In code, `None` stands for no-ops.
    pub filler: Option<i64>,
    pub filler_size: usize,
}

#[derive(Clone, Copy)]
pub enum End {
    /// At a multiple, unless the gap would have more than `most` bytes.
    Aligned { align: u64, most: u64 },
    /// At an offset in the section.
    At(i64),
}

struct Fragment<I> {
    contents: Section<I>,
    /// The fragment of its section's subsection 0.
    home: u32,
    subsection: u32,
    /// What comes before it.
    padding: Option<Padding>,
    /// Its offset in `home`, once that is laid out.
    start: u32,
    /// Its section's number in the unit.
    section: usize,
}

pub struct Sections<I> {
    fragments: Vec<Fragment<I>>,
    /// Each section's first fragment, by its name and group.
    homes: FxHashMap<(String, Option<String>), u32>,
    /// The last fragment of each subsection but 0, by its home and number.
    tails: FxHashMap<(u32, u32), u32>,
    count: usize,
    current: u32,
    previous: u32,
    stack: Vec<(u32, u32)>,
    no_op: [u8; 4],
    charged: u64,
    max_bytes: u64,
}

impl<I> Sections<I> {
    /// The text starts in a section of this name, or if it is empty, in a function.
    pub(crate) fn new(first: &str, no_op: [u8; 4], max_bytes: u64) -> Self {
        let (fragments, homes, tails, count, current, previous, stack, charged) = Default::default();
        let mut sections =
            Sections { fragments, homes, tails, count, current, previous, stack, no_op, charged, max_bytes };
        sections.enter(first, SectionKind::Code);
        sections.homes.retain(|(name, _), _| !name.is_empty());
        sections
    }

    pub fn current(&mut self) -> &mut Section<I> {
        &mut self.fragments[self.current as usize].contents
    }

    pub fn here(&self) -> Place {
        Place { fragment: self.current, offset: self.fragments[self.current as usize].contents.size() }
    }

    /// What holds a place.
    pub fn at(&mut self, place: Place) -> &mut Section<I> {
        &mut self.fragments[place.fragment as usize].contents
    }

    /// For inline assembly: whether the current section is the one that holds its function.
    pub(crate) fn is_in_function(&self) -> bool {
        let home = self.fragments[self.current as usize].home;
        home == 0 || self.fragments[home as usize].contents.name.is_empty()
    }

    pub fn has_subsections(&self) -> bool {
        !self.tails.is_empty()
    }

    pub fn enter(&mut self, name: &str, kind: SectionKind) {
        self.open(Section::new(name, kind));
    }

    /// Enters subsection 0 of the section that has this one's name and group, or else of this one.
    pub(crate) fn open(&mut self, section: Section<I>) {
        let home = self.home_of(section);
        self.previous = std::mem::replace(&mut self.current, home);
    }

    fn home_of(&mut self, contents: Section<I>) -> u32 {
        *self.homes.entry((contents.name.clone(), contents.group.clone())).or_insert_with(|| {
            planish_headroom::require_for_entries(self.fragments.len(), 4 * size_of::<Fragment<I>>());
            let (home, section) = (self.fragments.len() as u32, self.count);
            self.fragments.push(Fragment { contents, home, subsection: 0, padding: None, start: 0, section });
            self.count += 1;
            home
        })
    }

    /// Moves within the current section.
    pub(crate) fn select(&mut self, subsection: u32) {
        let mut home = self.fragments[self.current as usize].home;
        // A function's own subsections lie outside it.
        if self.fragments[home as usize].contents.name.is_empty() {
            home = if subsection == 0 { 0 } else { self.home_of(Section::new("", SectionKind::Code)) };
        }
        self.current = match self.tails.get(&(home, subsection)) {
            _ if subsection == 0 => home,
            Some(&tail) => tail,
            None => self.add_fragment(home, subsection, None),
        };
    }

    fn add_fragment(&mut self, home: u32, subsection: u32, padding: Option<Padding>) -> u32 {
        planish_headroom::require_for_entries(self.fragments.len(), 4 * size_of::<Fragment<I>>());
        let (first, index) = (&self.fragments[home as usize], self.fragments.len() as u32);
        let (contents, section) = (Section::new("", first.contents.kind), first.section);
        self.fragments.push(Fragment { contents, home, subsection, padding, start: 0, section });
        self.tails.insert((home, subsection), index);
        index
    }

    /// Goes back to the subsection of a fragment.
    fn resume(&mut self, fragment: u32) {
        let Fragment { home, subsection, .. } = self.fragments[fragment as usize];
        self.current = self.tails.get(&(home, subsection)).copied().unwrap_or(home);
    }

    /// Makes the current subsection the one that `.previous` goes to.
    pub(crate) fn leave(&mut self) {
        self.previous = self.current;
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub fn pop(&mut self) -> Result<()> {
        let (current, previous) = self.stack.pop().ok_or_else(|| fault("no section has been pushed"))?;
        self.resume(current);
        self.previous = previous;
        Ok(())
    }

    pub(crate) fn swap(&mut self) {
        let previous = std::mem::replace(&mut self.previous, self.current);
        self.resume(previous);
    }

    pub(crate) fn bytes_left(&self) -> u64 {
        self.max_bytes - self.charged
    }

    pub(crate) fn check_room(&self, count: u64) -> Result<()> {
        let most = if self.max_bytes < 1 << 30 { (self.max_bytes >> 20, "MiB") } else { (self.max_bytes >> 30, "GiB") };
        match count > self.bytes_left() {
            true => Err(fault(format!("an object of more than {} {} is not supported", most.0, most.1))),
            false => Ok(()),
        }
    }

    fn charge(&mut self, count: u64) -> Result<()> {
        self.check_room(count).map(|()| self.charged += count)
    }

    /// The bytes of the current section, to which the caller adds so many.
    pub fn room_for(&mut self, count: u64) -> Result<&mut Vec<u8>> {
        self.charge(count)?;
        let section = self.current();
        planish_headroom::require_as_it_grows(section.bytes.len(), section.bytes.len() + count as usize, 3);
        if section.kind.is_zeros() { Err(fault("this section holds only zeros")) } else { Ok(&mut section.bytes) }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.fill(bytes.len() as u64, bytes)
    }

    /// Appends so many bytes of a pattern.
    pub fn fill(&mut self, count: u64, pattern: &[u8]) -> Result<()> {
        if self.current().kind.is_zeros() && pattern.iter().all(|&byte| byte == 0) {
            return self.charge(count).map(|()| self.current().zeros += count as u32);
        }
        self.room_for(count).map(|bytes| bytes.extend(pattern.iter().cycle().take(count as usize)))
    }

    /// Aligns with zeros.
    pub fn align(&mut self, align: u64) -> Result<()> {
        self.pad(Padding { end: End::Aligned { align, most: align }, filler: Some(0), filler_size: 1 })
    }

    pub(crate) fn pad(&mut self, padding: Padding) -> Result<()> {
        let Fragment { home, subsection, .. } = self.fragments[self.current as usize];
        if subsection != 0 {
            self.current = self.add_fragment(home, subsection, Some(padding));
            return Ok(());
        }
        let (no_op, section) = (self.no_op, self.current());
        let gap = match padding.end {
            End::At(offset) => distance(section.size(), offset)?,
            End::Aligned { align, most } => {
                section.align = section.align.max(align);
                Some(u64::from(section.size()).wrapping_neg() % align).filter(|&gap| gap <= most).unwrap_or(0)
            }
        };
        match padding.filler {
            None if section.kind == SectionKind::Code => {
                self.fill(gap % 4, &[0]).and_then(|()| self.fill(gap - gap % 4, &no_op))
            }
            filler => self.fill(gap, &filler.unwrap_or(0).to_le_bytes()[..padding.filler_size]),
        }
    }

    /// Appends each section's subsections to it, in the order of their numbers.
    pub(crate) fn lay_out(&mut self) -> Result<()> {
        let mut order: Vec<_> = (0..self.fragments.len()).filter(|&it| self.fragments[it].subsection != 0).collect();
        order.sort_by_key(|&index| self.fragments[index].subsection);
        for index in order {
            let Fragment { ref mut contents, home, padding, .. } = self.fragments[index];
            let part = std::mem::replace(contents, Section::new("", contents.kind));
            self.current = home;
            padding.map_or(Ok(()), |padding| self.pad(padding))?;
            let section = self.current();
            let start = section.size();
            planish_headroom::require_as_it_grows(section.bytes.len(), section.bytes.len() + part.bytes.len(), 3);
            if !part.insts.is_empty() && u64::from(start) % part.align != 0 {
                return Err(fault(format!("a subsection's code must start at a multiple of {} bytes", part.align)));
            }
            (section.align, section.zeros) = (section.align.max(part.align), section.zeros + part.zeros);
            section.bytes.extend(part.bytes);
            section.insts.extend(part.insts.into_iter().map(|(offset, inst)| (start + offset, inst)));
            self.fragments[index].start = start;
        }
        Ok(())
    }

    /// Where a place is, once the sections are laid out.
    pub fn final_place(&self, Place { fragment, offset }: Place) -> Place {
        let Fragment { home, start, .. } = self.fragments[fragment as usize];
        Place { fragment: home, offset: start + offset }
    }

    /// The number in the unit of a fragment's section.
    pub(crate) fn number(&self, fragment: u32) -> usize {
        self.fragments[fragment as usize].section
    }

    /// Each section's name, and its start.
    pub(crate) fn starts(&self) -> impl Iterator<Item = (&str, Place)> {
        let homes = self.fragments.iter().filter(|it| it.subsection == 0);
        homes.map(|it| (&*it.contents.name, Place { fragment: it.home, offset: 0 }))
    }

    /// Takes the sections' contents. Places keep their meaning.
    pub(crate) fn take(&mut self) -> Vec<Section<I>> {
        let homes = self.fragments.iter_mut().filter(|it| it.subsection == 0);
        homes.map(|it| std::mem::replace(&mut it.contents, Section::new("", SectionKind::Code))).collect()
    }
}

/// How far `.org` advances.
pub fn distance(from: u32, to: i64) -> Result<u64> {
    u64::try_from(to.saturating_sub(from.into())).map_err(|_| fault(".org cannot move backwards"))
}
