//! Compiles the functions of a module on several threads, for any target.
//!
//! Needs: work whose result does not depend on what its context did before.
//! Ensures: the same results, warnings and error for any number of threads.
//! Cost: one atomic step for each function. No thread starts while there is only one function to compile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use cranelift_entity::EntitySet;
use planish_ir::{Result, SymbolId};

use crate::Passes;

/// As much as a process's first thread has on Linux.
const STACK_BYTES: usize = 8 << 20;
/// What even a small function's code, listing and symbols take until the object is written.
const BYTES_FOR_RESULT: usize = 12 << 10;

type Work<'a, C, R> = &'a (dyn Fn(&mut C, &mut Passes, SymbolId, &mut Vec<SymbolId>) -> Result<R> + Sync);

/// The memory of a target's passes, once for each thread, kept from module to module.
#[derive(Default)]
pub struct Workers<C> {
    own: C,
    helpers: Vec<C>,
}

impl<C: Default + Send> Workers<C> {
    /// The context of the calling thread, which alone works if there is one thread.
    pub fn own(&mut self) -> &mut C {
        &mut self.own
    }

    /// Runs `work` once for each of `roots`, and for each symbol that a run adds to its last argument.
    /// The results are in the order of their symbols.
    pub fn each<R: Send>(
        &mut self,
        passes: &mut Passes,
        roots: &[SymbolId],
        work: impl Fn(&mut C, &mut Passes, SymbolId, &mut Vec<SymbolId>) -> Result<R> + Sync,
    ) -> Result<Vec<(SymbolId, R)>> {
        planish_headroom::require(roots.len() * BYTES_FOR_RESULT);
        let in_parallel = (passes.threads() > 1).then(|| self.in_parallel(passes, roots, &work)).flatten();
        // After a failure this meets it again, so which fault is reported is not left to a race.
        let mut results = in_parallel.map_or_else(|| self.in_order(passes, roots, &work), Ok)?;
        results.sort_unstable_by_key(|&(symbol, _)| symbol);
        Ok(results)
    }

    fn in_order<R>(&mut self, passes: &mut Passes, roots: &[SymbolId], work: Work<C, R>) -> Result<Vec<(SymbolId, R)>> {
        let (mut seen, mut found, mut results) = (EntitySet::new(), Vec::new(), Vec::new());
        let mut stack: Vec<SymbolId> = roots.iter().copied().filter(|&symbol| seen.insert(symbol)).collect();
        stack.reverse();
        while let Some(symbol) = stack.pop() {
            passes.enter(Some(symbol));
            results.push((symbol, work(&mut self.own, passes, symbol, &mut found)?));
            stack.extend(found.drain(..).filter(|&symbol| seen.insert(symbol)));
        }
        passes.enter(None);
        Ok(results)
    }

    /// Works in rounds, each on what the last one found. `None` if any function failed.
    fn in_parallel<R: Send>(
        &mut self,
        passes: &mut Passes,
        roots: &[SymbolId],
        work: Work<C, R>,
    ) -> Option<Vec<(SymbolId, R)>> {
        let (mut seen, mut found, mut results) = (EntitySet::new(), roots.to_vec(), Vec::new());
        loop {
            let round: Vec<SymbolId> = found.drain(..).filter(|&symbol| seen.insert(symbol)).collect();
            let Some(helpers) = passes.threads().min(round.len()).checked_sub(1) else { return Some(results) };
            self.helpers.resize_with(helpers.max(self.helpers.len()), C::default);
            let (round, next) = (&round, &AtomicUsize::new(0));
            let shares = thread::scope(|scope| {
                let builder = || thread::Builder::new().stack_size(STACK_BYTES);
                let spawn = |context| builder().spawn_scoped(scope, move || serve(context, round, next, work));
                // If the system refuses a thread, the others do its share.
                let threads: Vec<_> = self.helpers[..helpers].iter_mut().flat_map(spawn).collect();
                let own = serve(&mut self.own, round, next, work);
                threads.into_iter().map(|thread| thread.join().ok()?).chain([own]).collect::<Option<Vec<_>>>()
            });
            for mut share in shares? {
                results.append(&mut share.results);
                found.append(&mut share.found);
                passes.warnings.append(&mut share.passes.warnings);
            }
        }
    }
}

/// What one thread did in a round.
struct Share<R> {
    results: Vec<(SymbolId, R)>,
    found: Vec<SymbolId>,
    passes: Passes,
}

/// Takes the next function until none is left. A failure ends the round for all.
fn serve<C: Default, R>(context: &mut C, round: &[SymbolId], next: &AtomicUsize, work: Work<C, R>) -> Option<Share<R>> {
    let mut share = Share { results: Vec::new(), found: Vec::new(), passes: Passes::default() };
    while let Some(&symbol) = round.get(next.fetch_add(1, Relaxed)) {
        let run = AssertUnwindSafe(|| work(context, &mut share.passes, symbol, &mut share.found));
        let Ok(Ok(result)) = catch_unwind(run) else {
            *context = C::default();
            next.store(round.len(), Relaxed);
            return None;
        };
        share.results.push((symbol, result));
    }
    Some(share)
}
