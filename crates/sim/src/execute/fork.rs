//! Global memory as a thread sees it: the launch's own, or a fork of it that keeps a log.
//!
//! A fork reads the shared memory, and sees its own stores only. Replaying its log has the effect that running its groups
//! then would have had, unless one of them loaded what another fork had stored. That is a race, which the replay finds.

use rustc_hash::FxHashMap;

use crate::check::races::global::{Accessor, Shadow};
use crate::instruction::Kind;
use crate::memory::{LINE, Line, Memory, Patch};
use crate::rules::Violation;
use crate::wave::lanes_of;

/// How a run that was given up must start again.
#[derive(Clone, Copy)]
pub enum Rerun {
    /// With every load of this region noted.
    NotingLoads(usize),
    WithLdsHistory,
    OnOneThread,
}

pub enum Global<'r, 'm> {
    Own(&'r mut Memory<'m>, Option<Box<Shadow>>),
    Fork(&'r Memory<'m>, &'r Shadow, Log),
}

#[derive(Default)]
pub struct Log {
    /// Each with its bytes if it is a load; a store takes the next patch.
    accesses: Vec<(Accessor, Line, Option<u64>)>,
    patches: Vec<Patch>,
    stored_regions: Vec<usize>,
    /// The sum of the first `merged` accesses and patches. It is made only if a load needs it.
    overlay: FxHashMap<Line, Patch>,
    merged: (usize, usize),
}

impl Log {
    fn read(&mut self, region: usize, offset: usize, into: &mut [u8]) {
        let stores = self.accesses[self.merged.0..].iter().filter(|(.., loaded)| loaded.is_none());
        for ((_, line, _), patch) in stores.zip(&self.patches[self.merged.1..]) {
            let sum = self.overlay.entry(*line).or_default();
            patch.apply(&mut sum.data);
            sum.bytes |= patch.bytes;
        }
        self.merged = (self.accesses.len(), self.patches.len());
        for (line, bytes) in Line::covering(region, offset, into.len()) {
            let Some(patch) = self.overlay.get(&line) else { continue };
            for at in lanes_of(bytes & patch.bytes) {
                into[line.offset() + at - offset] = patch.data[at % LINE];
            }
        }
    }
}

impl<'m> Global<'_, 'm> {
    #[inline]
    pub fn memory(&self) -> &Memory<'m> {
        match self {
            Self::Own(memory, _) => memory,
            Self::Fork(memory, ..) => memory,
        }
    }

    /// For what a fork cannot do. Its groups then run again on the memory itself.
    pub fn own(&mut self) -> Result<&mut Memory<'m>, Violation> {
        match self {
            Self::Own(memory, _) => Ok(memory),
            Self::Fork(..) => Err("this cannot run in parallel".into()),
        }
    }

    pub fn shadow(&mut self) -> Option<&mut Shadow> {
        if let Self::Own(_, shadow) = self { shadow.as_deref_mut() } else { None }
    }

    /// Whether a region's own bytes have all that this thread has stored.
    #[inline]
    pub fn is_current(&self, region: usize) -> bool {
        !matches!(self, Self::Fork(.., log) if log.stored_regions.contains(&region))
    }

    pub fn read(&mut self, region: usize, offset: usize, into: &mut [u8]) {
        into.copy_from_slice(&self.memory().regions[region].bytes()[offset..][..into.len()]);
        if let (false, Self::Fork(.., log)) = (self.is_current(region), self) {
            log.read(region, offset, into);
        }
    }

    /// The bytes of a line that are not what they were at the launch. A fork counts only its own stores: any other that
    /// it loads is a race.
    pub fn changed_bytes(&mut self, line: Line) -> Result<u64, Violation> {
        match self.is_current(line.region()) {
            true if matches!(self, Self::Fork(..)) => Ok(0),
            _ => self.own().map(|memory| memory.changed_bytes(line)),
        }
    }

    #[inline]
    pub fn notes_loads(&self, index: usize) -> bool {
        let region = &self.memory().regions[index];
        let shadow = match self {
            Self::Own(_, shadow) => shadow.as_deref(),
            Self::Fork(_, shadow, _) => Some(*shadow),
        };
        shadow.is_some_and(|shadow| shadow.notes_loads(index)) && !region.is_constant() && !region.is_runtime
    }

    #[inline]
    pub fn note_load(&mut self, by: &mut Accessor, line: Line, bytes: u64, kind: Kind) {
        match self {
            Self::Own(_, None) => {}
            Self::Own(_, Some(shadow)) => {
                if kind == Kind::Poll {
                    shadow.observe(by, line, bytes);
                }
                shadow.load(by, line, bytes, kind);
            }
            Self::Fork(.., log) => log.accesses.push((*by, line, Some(bytes))),
        }
    }

    /// A plain store.
    #[inline]
    pub fn store(&mut self, by: &Accessor, line: Line, patch: &Patch) -> Result<(), Rerun> {
        match self {
            Self::Own(memory, shadow) => {
                let changed = memory.store(line, patch);
                let shadow = shadow.as_mut().filter(|_| !memory.regions[line.region()].is_runtime);
                let is_checked = shadow.is_none_or(|shadow| shadow.store(by, line, patch.bytes, changed, Kind::Write));
                if is_checked { Ok(()) } else { Err(Rerun::NotingLoads(line.region())) }
            }
            Self::Fork(.., log) => {
                if !log.stored_regions.contains(&line.region()) {
                    log.stored_regions.push(line.region());
                }
                log.accesses.push((*by, line, None));
                log.patches.push(*patch);
                Ok(())
            }
        }
    }

    /// How many races this thread has found.
    pub fn races(&mut self) -> u64 {
        self.shadow().map_or(0, |shadow| shadow.findings.count)
    }

    pub fn replay(&mut self, log: &Log) -> Result<(), Rerun> {
        let mut patches = log.patches.iter();
        for &(mut by, line, loaded) in &log.accesses {
            let Some(bytes) = loaded else {
                patches.next().map_or(Ok(()), |patch| self.store(&by, line, patch))?;
                continue;
            };
            let before = self.races();
            self.note_load(&mut by, line, bytes, Kind::Read);
            if self.races() != before {
                return Err(Rerun::OnOneThread);
            }
        }
        Ok(())
    }

    /// The host memory that the launch's records take.
    pub fn size(&self) -> usize {
        match self {
            Self::Own(memory, shadow) => memory.undo_log.size() + shadow.as_ref().map_or(0, |shadow| shadow.size()),
            Self::Fork(.., log) => size_of_val(&*log.accesses) + size_of_val(&*log.patches),
        }
    }
}
