//! Races: two waves touch the same byte, one of them changes it, and nothing orders the two.
//!
//! Two stores that race are a mistake at once. A load that races may be harmless, since compilers load values that they
//! then throw away. It is only noted, and [`crate::triage`] tries whether its value matters.

pub mod global;
pub mod lds;
mod owners;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Rule;
use crate::instruction::Kind;
use crate::memory::{Line, Memory};
use crate::rules::Violation;

/// A group's number, and a wave's place in it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct WaveId {
    pub group: u32,
    pub wave: u8,
}

/// One of the two accesses of a race.
#[derive(Clone, Copy)]
pub struct Side {
    pub by: WaveId,
    /// That of the instruction.
    pub address: u64,
    pub kind: Kind,
}

/// What is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Order,
    /// The wave has seen signals, but none that followed the other access.
    Signal,
    Release,
    Acquire,
}

#[derive(Clone, Copy)]
pub struct Race {
    pub line: Line,
    pub bytes: u64,
    pub later: Side,
    /// `None` for a scalar load, which is at odds with any store of the launch.
    pub earlier: Option<(Side, Cause)>,
}

impl Race {
    pub fn rule(&self) -> Rule {
        match self.earlier {
            None => Rule::StaleScalarLoad,
            Some(_) if self.line.region() == Line::LDS => Rule::LdsRace,
            Some(_) => Rule::GlobalRace,
        }
    }

    pub fn load(&self) -> Option<Side> {
        let mut sides = [self.later].into_iter().chain(self.earlier.map(|(side, _)| side));
        sides.find(|side| matches!(side.kind, Kind::Read | Kind::Poll))
    }

    pub fn is_within_group(&self) -> bool {
        self.earlier.is_some_and(|(earlier, _)| earlier.by.group == self.later.by.group)
    }

    /// `group_id` gives the place in the grid of the group with a number.
    pub fn to_violation(self, group_id: impl Fn(u64) -> [u32; 3], memory: &Memory) -> Violation {
        let verb = |side: Side| match side.kind {
            Kind::Read | Kind::Poll => "reads",
            Kind::Update => "updates",
            Kind::Write | Kind::Kept | Kind::DirectToLds => "writes",
        };
        let offset = self.line.offset() + self.bytes.trailing_zeros() as usize;
        let place = match self.line.region() {
            Line::LDS => format!("byte {offset} of LDS"),
            region => memory.describe(region, offset),
        };
        let Some((earlier, cause)) = self.earlier else {
            let rule =
                format!("it loads {place}, which this launch has changed, and the scalar cache does not see stores");
            return Violation::new(rule, "load it as volatile or atomic, or keep it in a register").named(self.rule());
        };
        let ([x, y, z], wave) = (group_id(earlier.by.group.into()), earlier.by.wave);
        let is_own_group = self.is_within_group();
        let other = if is_own_group { format!("wave {wave}") } else { format!("wave {wave} of group ({x}, {y}, {z})") };
        let fix = match cause {
            Cause::Order if is_own_group => "put a barrier between the two, or make both atomic",
            Cause::Order => "nothing orders the groups of a launch, so use an atomic or give each its own elements",
            Cause::Signal => "no lock or flag that this group has taken was given up after that access",
            Cause::Release => "that group signalled this one, but did not first release its store to the whole GPU",
            Cause::Acquire => "this group saw that one's signal, but did not acquire from the whole GPU",
        };
        let rule = format!("race: it {} {place}, which {other} {}", verb(self.later), verb(earlier));
        Violation::after(earlier.address, rule, fix).named(self.rule())
    }
}

/// A race, after its place in the order in which they were found.
type Numbered = (u64, Race);

/// The races of a launch.
#[derive(Default)]
pub struct Findings {
    /// For each rule, the first between two stores.
    certain: Vec<Race>,
    /// Those of loads, by the loading wave.
    loads: FxHashMap<(WaveId, Line), SmallVec<[Numbered; 1]>>,
    /// How many have been added.
    pub count: u64,
}

impl Findings {
    /// More loads than this would add nothing to the verdict.
    const MOST: usize = 1 << 16;

    pub fn add(&mut self, race: Race) {
        self.count += 1;
        let Some(load) = race.load() else {
            return self.certain.extend(self.certain(race.rule()).is_none().then_some(race));
        };
        if self.loads.len() < Self::MOST {
            let known = self.loads.entry((load.by, race.line)).or_default();
            let is_same =
                |known: &Race| known.rule() == race.rule() && known.load().unwrap_or(load).address == load.address;
            match known.iter_mut().find(|(_, known)| is_same(known)) {
                Some((_, known)) => known.bytes |= race.bytes,
                None => known.push((self.count, race)),
            }
        }
    }

    /// A wave's load of these bytes was only the first guess of a compare-and-swap loop.
    pub fn withdraw(&mut self, by: WaveId, line: Line, bytes: u64) {
        let Some(known) = self.loads.get_mut(&(by, line)) else { return };
        known.retain(|(_, race)| {
            race.bytes &= !bytes;
            race.bytes != 0
        });
        if known.is_empty() {
            self.loads.remove(&(by, line));
        }
    }

    pub fn certain(&self, rule: Rule) -> Option<Race> {
        self.certain.iter().copied().find(|race| race.rule() == rule)
    }

    /// In the order in which they were found.
    pub fn of_loads(&self) -> Vec<Race> {
        let mut all: Vec<_> = self.loads.values().flatten().collect();
        all.sort_by_key(|&&(order, _)| order);
        all.into_iter().map(|&(_, race)| race).collect()
    }

    pub fn append(&mut self, later: &Self) {
        later.certain.iter().copied().chain(later.of_loads()).for_each(|race| self.add(race));
    }
}

/// Fault injection: the loads that triage gives wrong values, to see whether anything comes of it.
pub struct Injector {
    bytes: FxHashMap<(WaveId, u64, Line), u64>,
    instructions: FxHashSet<u64>,
    value: u8,
}

impl Injector {
    pub fn new(races: &[Race], value: u8) -> Self {
        let loads = || races.iter().filter_map(|race| Some((race.load()?, race)));
        let instructions = loads().map(|(load, _)| load.address).collect();
        let bytes = loads().map(|(load, race)| ((load.by, load.address, race.line), race.bytes)).collect();
        Self { bytes, instructions, value }
    }

    pub fn targets(&self, instruction: u64) -> bool {
        self.instructions.contains(&instruction)
    }

    /// `loaded` came from this offset of a region.
    pub fn inject(&self, by: WaveId, instruction: u64, region: usize, offset: usize, loaded: &mut [u8]) {
        for (byte, offset) in loaded.iter_mut().zip(offset..) {
            let line = Line::at(region, offset);
            if self.bytes.get(&(by, instruction, line)).is_some_and(|bytes| bytes >> (offset - line.offset()) & 1 == 1)
            {
                *byte = self.value;
            }
        }
    }
}
