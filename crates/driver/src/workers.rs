//! Compiles the functions of a module on several threads, for any target.
//!
//! Needs: work whose result does not depend on what its context did before.
//! Ensures: the same results, warnings and error for any number of threads.
//! Cost: one lock for each function. No thread starts while there is only one function to compile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use cranelift_entity::EntitySet;
use planish_ir::{Result, SymbolId};

use crate::Passes;

/// As much as a process's first thread has on Linux.
const STACK_BYTES: usize = 8 << 20;
/// What even a small function's code, listing and symbols take until the object is written.
const BYTES_FOR_RESULT: usize = 12 << 10;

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
        let mut results = in_parallel.map_or_else(|| self.in_turn(passes, roots, &work), Ok)?;
        results.sort_unstable_by_key(|&(symbol, _)| symbol);
        Ok(results)
    }

    fn in_turn<R>(&mut self, passes: &mut Passes, roots: &[SymbolId], work: Work<C, R>) -> Result<Vec<(SymbolId, R)>> {
        let (mut pending, mut found, mut results) = (Pending::new(roots), Vec::new(), Vec::new());
        while let Some(symbol) = pending.stack.pop() {
            passes.enter(Some(symbol));
            results.push((symbol, work(&mut self.own, passes, symbol, &mut found)?));
            pending.extend(found.drain(..));
        }
        passes.enter(None);
        Ok(results)
    }

    /// `None` if any function failed.
    fn in_parallel<R: Send>(
        &mut self,
        passes: &mut Passes,
        roots: &[SymbolId],
        work: Work<C, R>,
    ) -> Option<Vec<(SymbolId, R)>> {
        let state = State { pending: Pending::new(roots), busy: 0, has_failed: false, results: Vec::new() };
        let team = Team { state: Mutex::new(state), changed: Condvar::new(), work };
        let (mut unused, mut vacancies) = (std::mem::take(&mut self.helpers), passes.threads() - 1);
        thread::scope(|scope| {
            let (team, mut helpers) = (&team, Vec::new());
            let recruit = |waiting: usize| {
                for _ in 0..waiting.min(vacancies) {
                    let mut context = unused.pop().unwrap_or_default();
                    let helper = move || (team.serve(&mut context, |_| ()), context);
                    // If the system refuses a thread, the others do its share.
                    helpers.extend(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, helper));
                    vacancies -= 1;
                }
            };
            passes.absorb(team.serve(&mut self.own, recruit));
            for helper in helpers {
                let (theirs, context) = helper.join().expect("a helper catches the panics of its work");
                passes.absorb(theirs);
                self.helpers.push(context);
            }
        });
        self.helpers.append(&mut unused);
        let State { has_failed, results, .. } = team.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        (!has_failed).then_some(results)
    }
}

type Work<'a, C, R> = &'a (dyn Fn(&mut C, &mut Passes, SymbolId, &mut Vec<SymbolId>) -> Result<R> + Sync);

/// The symbols that no thread has taken yet. Each enters once.
#[derive(Default)]
struct Pending {
    stack: Vec<SymbolId>,
    seen: EntitySet<SymbolId>,
}

impl Pending {
    fn new(roots: &[SymbolId]) -> Self {
        let mut pending = Self::default();
        pending.extend(roots.iter().copied());
        pending.stack.reverse();
        pending
    }

    fn extend(&mut self, symbols: impl Iterator<Item = SymbolId>) {
        self.stack.extend(symbols.filter(|&symbol| self.seen.insert(symbol)));
    }
}

struct State<R> {
    pending: Pending,
    /// How many threads are at work, and so may still find more.
    busy: usize,
    has_failed: bool,
    results: Vec<(SymbolId, R)>,
}

struct Team<'a, C, R> {
    state: Mutex<State<R>>,
    changed: Condvar,
    work: Work<'a, C, R>,
}

impl<C: Default, R> Team<'_, C, R> {
    /// Works until nothing is left. Before each function, `recruit` hears how many others are waiting.
    fn serve(&self, context: &mut C, mut recruit: impl FnMut(usize)) -> Passes {
        let (mut passes, mut found) = (Passes::default(), Vec::new());
        while let Some((symbol, waiting)) = self.take() {
            recruit(waiting);
            let result = catch_unwind(AssertUnwindSafe(|| (self.work)(context, &mut passes, symbol, &mut found)));
            let result = result.map_err(|_| *context = C::default());
            let mut state = self.lock();
            match result {
                Ok(Ok(result)) => state.results.push((symbol, result)),
                _ => state.has_failed = true,
            }
            state.pending.extend(found.drain(..));
            state.busy -= 1;
            self.changed.notify_all();
        }
        passes
    }

    fn take(&self) -> Option<(SymbolId, usize)> {
        let must_wait = |state: &mut State<R>| state.pending.stack.is_empty() && state.busy > 0 && !state.has_failed;
        let mut state = self.changed.wait_while(self.lock(), must_wait).unwrap_or_else(PoisonError::into_inner);
        let symbol = state.pending.stack.pop().filter(|_| !state.has_failed)?;
        state.busy += 1;
        Some((symbol, state.pending.stack.len()))
    }

    fn lock(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
