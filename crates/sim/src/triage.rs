//! Tells real mistakes from harmless ones, by running the launch again with one thing changed.
//!
//! Compilers freely load and compute values that they then throw away. So a value that was never written counts only if
//! other junk changes what is stored, or where the wave goes; and a load that races counts only if another value for it
//! changes the buffers.

use std::ops::ControlFlow;

use crate::check::{Injector, Race, Side, Sink};
use crate::dispatch::Dispatch;
use crate::memory::{Junk, Memory, UndoLog};
use crate::schedule::{self, Config, Outcome};
use crate::{Error, Fault, Level, Observer, Rule};

/// Zero hides in a sum and shows in a test; all ones is a NaN, which shows even in a product with zero.
const OTHER_BYTES: [u8; 2] = [0, u8::MAX];
/// If several instructions' loads race, so many are tried alone to find the one that matters.
const LOADS_TRIED: usize = 4;

pub struct Triage<'a, 'm> {
    dispatch: &'a Dispatch<'a>,
    memory: &'a mut Memory<'m>,
    first: &'a Outcome,
    /// The first run's stores, once they have been undone.
    stores: Option<UndoLog>,
    observer: Quiet<'a>,
}

/// Passes on nothing but progress.
struct Quiet<'a>(&'a mut dyn Observer);

impl Observer for Quiet<'_> {
    fn progress(&mut self, groups: u64, total: u64, instructions: u64) -> ControlFlow<()> {
        self.0.progress(groups, total, instructions)
    }
}

/// The warnings of the launch that left `memory` as it is, or the fault that ends it.
pub fn classify(
    dispatch: &Dispatch,
    memory: &mut Memory,
    first: &Outcome,
    observer: &mut dyn Observer,
) -> Result<Vec<Fault>, Error> {
    let mut triage = Triage { dispatch, memory, first, stores: None, observer: Quiet(observer) };
    let (launch, mut warnings) = (dispatch.launch, first.tally.warnings.clone());
    let (levels, mut fault) = (launch.rules.levels(launch.strict), first.fault.as_deref().cloned());
    for rule in [Rule::LdsRace, Rule::GlobalRace, Rule::StaleScalarLoad, Rule::UnwrittenValue] {
        let found = match rule {
            _ if !levels.is_on(rule) => None,
            Rule::UnwrittenValue => triage.unwritten_value()?,
            _ => triage.race(rule, fault.is_none())?.map(|race| triage.describe(race)),
        };
        let Some(found) = found else { continue };
        // A relaxed atomic access of LDS is the same instruction as a plain one, so by default that race needs more proof.
        let may_be_meant = rule == Rule::LdsRace && !launch.rules.is_chosen(rule);
        if fault.is_none() && (levels.of(rule) == Level::Error || (may_be_meant && triage.depends_on_order()?)) {
            fault = Some(found);
        } else {
            warnings.push(found);
        }
    }
    if let Some(fault) = fault {
        return Err(Error::Fault(Box::new(Fault { warnings, ..fault })));
    }
    triage.stores.into_iter().for_each(|stores| memory.redo(stores));
    Ok(warnings)
}

impl Triage<'_, '_> {
    /// Also says whether the run ended as the first did.
    fn run<'v>(&mut self, change: impl FnOnce(Config<'v>) -> Config<'v>) -> Result<(Outcome, bool), Error> {
        let usual = Config::of(self.dispatch.launch);
        let step_limit = usual.step_limit.min(self.first.tally.steps.saturating_mul(4) + (1 << 16));
        let levels = usual.levels.for_triage();
        let quiet = Config { step_limit, levels, threads: 1, timed: false, watched: None, ..usual };
        let stores = self.stores.get_or_insert_with(|| self.memory.undo());
        let again = schedule::run(self.dispatch, self.memory, change(quiet), &mut self.observer)?;
        let agrees = again.fault.is_none() && self.memory.agrees_with(stores);
        self.memory.undo();
        Ok((again, agrees))
    }

    fn describe(&self, race: Race) -> Fault {
        let (group_id, Side { by, address, .. }) = (|index| self.dispatch.group_id(index), race.later);
        let violation = race.to_violation(group_id, self.memory);
        self.dispatch.program.fault(group_id(by.group.into()), by.wave.into(), address, violation)
    }

    /// The race to report under a rule. Unless it `must_matter`, any will do.
    fn race(&mut self, rule: Rule, must_matter: bool) -> Result<Option<Race>, Error> {
        let findings = &self.first.findings;
        let loads: Vec<_> = findings.of_loads().into_iter().filter(|race| race.rule() == rule).collect();
        if loads.is_empty() || !must_matter {
            return Ok(findings.certain(rule).or(loads.first().copied()));
        } else if !self.matter(&loads)? {
            return Ok(findings.certain(rule));
        }
        let (instruction, mut untried) =
            (|race: &Race| (race.load().map(|load| load.address), race.is_within_group()), loads.clone());
        for _ in 0..LOADS_TRIED {
            let (alike, rest): (Vec<_>, Vec<_>) =
                untried.iter().partition(|race| instruction(race) == instruction(&untried[0]));
            if rest.is_empty() || self.matter(&alike)? {
                break;
            }
            untried = rest;
        }
        Ok(untried.first().copied())
    }

    /// Whether other values for these loads change the result.
    fn matter(&mut self, loads: &[Race]) -> Result<bool, Error> {
        for byte in OTHER_BYTES {
            let injector = Injector::new(loads, byte);
            if !self.run(|usual| Config { injector: Some(&injector), ..usual })?.1 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first store or branch that depends on a value that was never written.
    fn unwritten_value(&mut self) -> Result<Option<Fault>, Error> {
        let sinks = &self.first.tally.sinks.list;
        for byte in OTHER_BYTES.into_iter().filter(|_| !sinks.is_empty()) {
            let junk = Junk::Constant(u32::from_le_bytes([byte; 4]));
            let (again, _) = self.run(|usual| Config { junk, sinks_wanted: sinks.len(), ..usual })?;
            let change = sinks.iter().zip(&again.tally.sinks.list).find(|(first, second)| first != second);
            if let Some((first @ &Sink { group, wave, address, digest, .. }, &second)) = change
                && (Sink { digest, ..second }) == *first
            {
                return Ok(Some(self.dispatch.program.fault(group, wave, address, first.to_violation())));
            }
        }
        Ok(None)
    }

    /// Whether the results depend on the order in which waves are scheduled.
    fn depends_on_order(&mut self) -> Result<bool, Error> {
        Ok(!self.run(|usual| Config { is_reversed: true, ..usual })?.1)
    }
}
