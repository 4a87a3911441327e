//! Optimises each callee once for the whole module, callees before callers.
//!
//! The order is that of the call graph's strongly connected components (Tarjan, 1972). Within one, no call is inlined, so a
//! result does not depend on where the search began. A component is published whole, and the first thread to finish it wins.
//!
//! Cost: each function is read and optimised once, or once by each thread that meets it at the same time.

use std::sync::{Arc, PoisonError, RwLock};

use planish_ir::debug::Metadata;
use planish_ir::{Bodies, Function, Module, Result, SymbolId};
use rustc_hash::FxHashMap;

use crate::callee::{Callee, candidates};

pub(crate) type Callees = FxHashMap<SymbolId, Arc<Callee>>;

/// A module's bodies, and those of them that have been optimised for inlining.
pub struct Definitions<'a> {
    bodies: &'a dyn Bodies,
    optimized: RwLock<Callees>,
}

/// A function whose component is not yet complete.
struct Open {
    symbol: SymbolId,
    body: Function,
    /// The callees that are yet to be visited, and those that are done.
    waiting: Vec<SymbolId>,
    done: Callees,
    /// The first open function that it is known to reach.
    lowest: usize,
}

impl Bodies for Definitions<'_> {
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()> {
        self.bodies.read(module, symbol, func)
    }

    fn metadata(&self) -> Option<Box<dyn Metadata + '_>> {
        self.bodies.metadata()
    }
}

impl<'a> Definitions<'a> {
    pub fn new(bodies: &'a dyn Bodies) -> Self {
        Definitions { bodies, optimized: RwLock::default() }
    }

    fn published(&self, symbol: SymbolId) -> Option<Arc<Callee>> {
        self.optimized.read().unwrap_or_else(PoisonError::into_inner).get(&symbol).cloned()
    }

    /// `optimize` gets a body, and those of its callees that lie outside its component.
    pub(crate) fn optimized(
        &self,
        module: &Module,
        root: SymbolId,
        mut optimize: impl FnMut(SymbolId, Function, &Callees) -> Result<Function>,
    ) -> Result<Arc<Callee>> {
        // `path` and `places` index `open`.
        let (mut open, mut path, mut places) = (Vec::<Open>::new(), Vec::<usize>::new(), FxHashMap::default());
        loop {
            let caller = path.last().copied();
            let Some(symbol) = caller.map_or(Some(root), |caller| open[caller].waiting.last().copied()) else {
                let index = path.pop().expect("the root is never done while it is open");
                if open[index].lowest == index {
                    self.publish(module, open.drain(index..), &mut optimize)?;
                } else if let Some(&caller) = path.last() {
                    open[caller].lowest = open[caller].lowest.min(open[index].lowest);
                }
                continue;
            };
            match (self.published(symbol), places.get(&symbol), caller.map(|caller| &mut open[caller])) {
                (Some(callee), _, None) => return Ok(callee),
                (Some(callee), _, Some(caller)) => caller.done.extend(caller.waiting.pop().map(|it| (it, callee))),
                (None, Some(&place), Some(caller)) => {
                    caller.lowest = caller.lowest.min(place);
                    caller.waiting.pop();
                }
                _ => {
                    let mut body = Function::default();
                    self.bodies.read(module, symbol, &mut body)?;
                    let (waiting, lowest) = (candidates(module, &body).collect(), open.len());
                    places.insert(symbol, lowest);
                    path.push(lowest);
                    open.push(Open { symbol, body, waiting, done: Callees::default(), lowest });
                }
            }
        }
    }

    fn publish(
        &self,
        module: &Module,
        component: impl Iterator<Item = Open>,
        optimize: &mut impl FnMut(SymbolId, Function, &Callees) -> Result<Function>,
    ) -> Result<()> {
        let finish = |Open { symbol, body, done, .. }| {
            Ok((symbol, Arc::new(Callee::new(module, symbol, optimize(symbol, body, &done)?))))
        };
        let callees = component.map(finish).collect::<Result<Vec<_>>>()?;
        let mut optimized = self.optimized.write().unwrap_or_else(PoisonError::into_inner);
        callees.into_iter().for_each(|(symbol, callee)| _ = optimized.entry(symbol).or_insert(callee));
        Ok(())
    }
}
