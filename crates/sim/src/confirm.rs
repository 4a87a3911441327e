//! Tells real mistakes from harmless ones, by running the launch again with one thing changed.
//!
//! Compilers freely compute with values that were never written, and throw the results away. So such a value counts only
//! if other junk changes what is stored, or where the wave goes. A race is a fault only if another order of the waves
//! changes the buffers, since a relaxed atomic load or store of LDS is the same instruction as a plain one.

use crate::check::unwritten::Suspect;
use crate::dispatch::Dispatch;
use crate::memory::{Junk, Memory};
use crate::program::Program;
use crate::schedule::{self, Outcome, Variation};
use crate::{Error, Fault};

pub struct Retrial<'a, 'm> {
    pub dispatch: &'a Dispatch<'a>,
    pub program: &'a Program<'a>,
    /// As it was at the launch.
    pub memory: &'a Memory<'m>,
    pub first: &'a Outcome<'m>,
}

impl<'m> Retrial<'_, 'm> {
    /// The warnings of the launch, or the fault that ends it.
    pub fn verdict(&self) -> Result<Vec<Fault>, Error> {
        let (tally, is_strict) = (&self.first.tally, self.dispatch.launch.strict);
        let mut warnings = tally.warnings.clone();
        let fault = match &tally.race {
            Some(race) if self.first.fault.is_none() && (is_strict || self.depends_on_order()?) => Some(race.clone()),
            race => {
                warnings.extend(race.clone().into_iter().chain(self.unwritten_value()?));
                self.first.fault.as_deref().cloned().or_else(|| warnings.pop_if(|_| is_strict))
            }
        };
        match fault {
            Some(fault) => Err(Error::Fault(Box::new(Fault { warnings, ..fault }))),
            None => Ok(warnings),
        }
    }

    fn run(&self, change: impl FnOnce(Variation) -> Variation) -> Result<Outcome<'m>, Error> {
        let launch = self.dispatch.launch;
        let step_limit = launch.step_limit.min(self.first.tally.steps.saturating_mul(4) + (1 << 16));
        let quiet = Variation { step_limit, is_strict: false, timed: false, watched: None, ..Variation::of(launch) };
        schedule::run(self.dispatch, self.program, self.memory.clone(), change(quiet), &mut ())
    }

    /// The first store or branch that depends on a value that was never written.
    fn unwritten_value(&self) -> Result<Option<Fault>, Error> {
        let suspects = &self.first.tally.suspects.list;
        // Zero hides in a sum and shows in a test; all ones is a NaN, which shows even in a product with zero.
        for word in [0, u32::MAX].into_iter().filter(|_| !suspects.is_empty()) {
            let again =
                self.run(|usual| Variation { junk: Junk::Constant(word), suspects_wanted: suspects.len(), ..usual })?;
            let change = suspects.iter().zip(&again.tally.suspects.list).find(|(first, second)| first != second);
            if let Some((first, second)) = change
                && (Suspect { digest: first.digest, ..*second }) == *first
            {
                return Ok(Some(self.program.fault(first.group, first.wave, first.address, first.to_broken())));
            }
        }
        Ok(None)
    }

    /// Whether the results depend on the order in which waves take their turns.
    fn depends_on_order(&self) -> Result<bool, Error> {
        let again = self.run(|usual| Variation { is_reversed: true, ..usual })?;
        let buffers = self.dispatch.buffer_count;
        Ok(again.fault.is_some() || !again.memory.buffers().take(buffers).eq(self.first.memory.buffers().take(buffers)))
    }
}
