//! The wrapper round every pass. It knows which pass is running on which function, collects warnings, and does what
//! the debugging flags ask: timing, printing, and leaving passes out.
//!
//! Cost: a store and a branch for each pass when all of that is off.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use planish_ir::{Error, Position, SymbolId};

const HEADING: &str = "; After ";

/// What all runs of one pass took.
#[derive(Clone, Debug)]
pub struct PassCost {
    pub name: &'static str,
    pub time: Duration,
    pub allocations: u64,
}

/// One run of a pass. Some passes belong to no function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub pass: &'static str,
    pub function: Option<SymbolId>,
}

/// Which of the passes that only improve code may run.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Selection {
    #[default]
    All,
    /// So many runs, counted over the module.
    First(usize),
    /// In each function, those that follow this one.
    After(String),
    Only(String),
}

/// The machine IR of a function, which the input gives in place of what a pass leaves.
#[derive(Clone, Debug)]
pub struct Listing {
    pub pass: String,
    pub position: Position,
    pub lines: Vec<(Position, String)>,
}

/// What to record. Any of it keeps a compile on one thread, so that the record is in order.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub measure: bool,
    /// Gives the number of allocations so far.
    pub allocation_counter: Option<fn() -> u64>,
    pub print_after: Vec<String>,
    pub print_after_all: bool,
    /// The pass whose results go to [`Passes::kept`].
    pub keep_after: Option<String>,
    pub selection: Selection,
}

#[derive(Default)]
pub struct Passes {
    watch: Watch,
    threads: usize,
    current: Step,
    /// Whether the function has come to the pass of [`Selection::After`].
    has_started: bool,
    pub warnings: Vec<Error>,
    /// What the user asked to be told of the code, a line each.
    pub remarks: Vec<String>,
    /// In the order of each pass's first run.
    pub costs: Vec<PassCost>,
    pub printed: String,
    pub kept: BTreeMap<SymbolId, String>,
    /// Under a selection, each run that it ruled on.
    pub optional: Vec<Step>,
    /// Until a function has come to its listing, all passes run on it, whatever the selection.
    pub listings: BTreeMap<SymbolId, Listing>,
    has_taken_listing: bool,
}

impl Passes {
    pub fn new(watch: Watch, threads: usize) -> Self {
        let is_watched = watch.measure
            || watch.print_after_all
            || !watch.print_after.is_empty()
            || watch.keep_after.is_some()
            || watch.selection != Selection::All;
        Passes { watch, threads: if is_watched { 1 } else { threads }, ..Self::default() }
    }

    /// Runs a pass and charges it to `name`.
    #[inline]
    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce() -> T) -> T {
        self.current.pass = name;
        let start = self.watch.measure.then(|| (self.allocations(), Instant::now()));
        let result = pass();
        if let Some((allocations, time)) = start {
            self.charge(name, time.elapsed(), self.allocations() - allocations);
        }
        result
    }

    /// Whether a pass that only improves the code is to run.
    #[inline]
    pub fn permits(&mut self, name: &'static str) -> bool {
        let is_permitted = match &self.watch.selection {
            Selection::All => return true,
            _ if self.listing().is_some() && !self.has_taken_listing => true,
            Selection::First(count) => self.optional.len() < *count,
            Selection::Only(pass) => pass == name,
            Selection::After(pass) => {
                let has_started = self.has_started;
                self.has_started |= pass == name;
                has_started
            }
        };
        self.optional.push(Step { pass: name, ..self.current });
        is_permitted
    }

    /// What the input gives as the result of this pass.
    #[inline]
    pub fn take_listing(&mut self, name: &'static str) -> Option<Listing> {
        let listing = self.listing().filter(|listing| listing.pass == name)?.clone();
        (self.has_taken_listing, self.has_started) = (true, true);
        self.optional.push(Step { pass: name, ..self.current });
        Some(listing)
    }

    /// Whether what the passes so far have learnt of the function's instructions may be out of date.
    pub fn has_taken_listing(&self) -> bool {
        self.has_taken_listing
    }

    /// Where the input gives the machine IR that the passes are working on.
    pub fn taken_listing(&self) -> Option<Position> {
        self.listing().filter(|_| self.has_taken_listing).map(|listing| listing.position)
    }

    #[inline]
    fn listing(&self) -> Option<&Listing> {
        self.listings.get(&self.current.function?)
    }

    /// Records the text of what pass `name` left, if that was asked for.
    #[inline]
    pub fn print(&mut self, name: &'static str, text: impl FnOnce() -> String) {
        let is_printed = self.watch.print_after_all || self.watch.print_after.iter().any(|wanted| wanted == name);
        let keeper = self.current.function.filter(|_| self.watch.keep_after.as_deref() == Some(name));
        if is_printed || keeper.is_some() {
            let text = text();
            if is_printed {
                self.printed.extend([HEADING, name, "\n", &text, "\n"]);
            }
            self.kept.extend(keeper.map(|function| (function, text)));
        }
    }

    /// Tells the user of something that does not stop the compile. The same warning twice is shown once.
    #[cold]
    pub fn warn(&mut self, position: Position, message: impl Into<String>) {
        self.warnings.push(Error::new(position, message));
    }

    /// The pass that started last.
    pub fn current(&self) -> Step {
        self.current
    }

    /// Refuses a name in the [`Watch`] that no pass has had.
    pub fn check_names(&self) -> Result<(), Error> {
        let has_printed = |name: &&String| self.printed.lines().any(|line| line.strip_prefix(HEADING) == Some(name));
        let unprinted = self.watch.print_after.iter().find(|name| !has_printed(name));
        if let Some(name) = unprinted.or(self.watch.keep_after.as_ref().filter(|_| self.kept.is_empty())) {
            return Err(Error::new(Position::NONE, format!("no pass named '{name}' has printed anything")));
        }
        let is_taken = |&(&function, listing): &(&SymbolId, &Listing)| {
            self.optional.iter().any(|step| step.function == Some(function) && step.pass == listing.pass)
        };
        if let Some((_, Listing { pass, position, .. })) = self.listings.iter().find(|entry| !is_taken(entry)) {
            return Err(Error::new(*position, format!("no pass named '{pass}' left machine IR for this function")));
        }
        match &self.watch.selection {
            Selection::Only(_) if !self.listings.is_empty() => Ok(()),
            Selection::After(name) | Selection::Only(name) if self.optional.iter().all(|step| step.pass != name) => {
                Err(Error::new(Position::NONE, format!("no optional pass named '{name}' came up")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn enter(&mut self, function: Option<SymbolId>) {
        (self.current.function, self.has_started, self.has_taken_listing) = (function, false, false);
    }

    fn allocations(&self) -> u64 {
        self.watch.allocation_counter.map_or(0, |counter| counter())
    }

    #[cold]
    fn charge(&mut self, name: &'static str, time: Duration, allocations: u64) {
        match self.costs.iter_mut().find(|cost| cost.name == name) {
            Some(cost) => (cost.time, cost.allocations) = (cost.time + time, cost.allocations + allocations),
            None => self.costs.push(PassCost { name, time, allocations }),
        }
    }
}
