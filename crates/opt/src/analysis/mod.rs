//! What is known of a function. [`Analyses`] owns all of it.
//!
//! An analysis is computed when it is first asked for, and kept until a pass says that it has broken it. Saying so takes
//! `&mut`, so no reference to a stale result can outlive that. A dropped analysis keeps its memory for the next time.

mod alias;
pub(crate) mod assumed;
mod frequency;
pub(crate) mod induction;
pub(crate) mod known;
mod order;
mod shape;
mod uses;

use std::cell::{Cell, OnceCell};

use planish_ir::graph::{Dominators, Loops};
use planish_ir::{Function, Module, SymbolId};

pub(crate) use self::alias::Location;
pub use self::alias::{Object, Objects};
pub use self::frequency::Flow;
pub use self::known::{Facts, KnownBits, low_mask};
pub use self::shape::Shape;
pub use self::uses::Uses;

#[derive(Default)]
struct Lazy<T> {
    current: OnceCell<T>,
    spare: Cell<T>,
}

impl<T: Default> Lazy<T> {
    #[inline]
    fn get(&self, compute: impl FnOnce(&mut T)) -> &T {
        self.current.get_or_init(|| {
            let mut result = self.spare.take();
            compute(&mut result);
            result
        })
    }

    fn invalidate(&mut self) {
        if let Some(stale) = self.current.take() {
            self.spare.set(stale);
        }
    }
}

#[derive(Default)]
pub struct Analyses {
    dominators: Lazy<Dominators>,
    loops: Lazy<Loops>,
    regions: Lazy<shape::Regions>,
    order: Lazy<order::Order>,
    frequencies: Lazy<frequency::Frequencies>,
    uses: Lazy<Uses>,
    objects: Lazy<Objects>,
    /// The rewriting walk computes these as it goes. A value keeps its bits whatever moves, so they never go stale.
    pub(crate) facts: Facts,
}

impl Analyses {
    #[inline]
    pub fn dominators(&self, func: &Function) -> &Dominators {
        self.dominators.get(|dominators| dominators.compute(func))
    }

    pub fn loops(&self, func: &Function) -> &Loops {
        self.loops.get(|loops| loops.compute(func, self.dominators(func)))
    }

    pub fn shape(&self, func: &Function) -> Shape<'_> {
        let (dominators, loops) = (self.dominators(func), self.loops(func));
        Shape { dominators, loops, regions: self.regions.get(|regions| regions.compute(func, dominators, loops)) }
    }

    pub fn flow(&self, module: &Module, func: &Function) -> Flow<'_> {
        let (dominators, loops) = (self.dominators(func), self.loops(func));
        let order = &self.order.get(|order| order.compute(dominators, loops)).blocks;
        let estimate = self.frequencies.get(|frequencies| frequencies.estimate(module, func, dominators, loops, order));
        Flow { dominators, loops, order, frequencies: &estimate.of_blocks }
    }

    #[inline]
    pub fn uses(&self, func: &Function) -> &Uses {
        self.uses.get(|uses| uses.compute(func))
    }

    pub fn objects(&self, module: &Module, symbol: SymbolId, func: &Function) -> &Objects {
        self.objects.get(|objects| objects.compute(module, symbol, func, self.dominators(func)))
    }

    /// The known bits of each value, as of the last rewriting walk.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Instructions were added, removed, moved or changed, and the blocks and edges are as they were.
    pub fn values_changed(&mut self) {
        self.uses.invalidate();
        self.objects.invalidate();
    }

    pub(crate) fn release_values(&mut self) {
        (self.uses, self.objects) = Default::default();
    }

    /// Anything may have changed.
    pub fn graph_changed(&mut self) {
        self.dominators.invalidate();
        self.loops.invalidate();
        self.regions.invalidate();
        self.order.invalidate();
        self.frequencies.invalidate();
        self.values_changed();
    }

    /// Panics if a pass has changed the graph and not said so.
    pub(crate) fn verify(&self, func: &Function) {
        let fresh = Analyses::default();
        if let Some(kept) = self.dominators.current.get() {
            let fresh = fresh.dominators(func);
            let is_same = kept.reverse_postorder() == fresh.reverse_postorder()
                && fresh.preorder().iter().all(|&block| kept.parent(block) == fresh.parent(block));
            assert!(is_same, "the dominators are stale");
        }
        if let Some(kept) = self.loops.current.get() {
            let is_same = |block| kept.innermost(block) == fresh.loops(func).innermost(block);
            assert!(func.blocks.keys().all(is_same), "the loops are stale");
        }
    }
}
