//! The blocks that lanes wait for, nearest first.
//!
//! Each side of a branch needs its own list, and changes only the near end. So the lists share their far ends, and
//! branches nested to any depth cost the same each.

use std::rc::Rc;

use planish_ir::Block;
use planish_machine::Operand;
use smallvec::SmallVec;

use super::masks::{Mask, NO_LANES};

/// The lanes that wait for one block.
#[derive(Clone)]
pub struct Waiting {
    pub target: Block,
    pub lanes: Mask,
    /// Whether there is at least one.
    pub is_certain: bool,
    /// What they bring for the block's scalar parameters; nothing until an edge is taken.
    pub args: SmallVec<[Operand; 2]>,
}

impl Waiting {
    pub fn nobody(target: Block) -> Waiting {
        Waiting { target, lanes: NO_LANES, is_certain: false, args: SmallVec::new() }
    }
}

#[derive(Clone, Default)]
pub struct Waitlist(Option<Rc<(Waiting, Waitlist)>>);

impl Waitlist {
    pub fn next(&self) -> Option<Block> {
        self.0.as_deref().map(|(first, _)| first.target)
    }

    pub fn push(&mut self, waiting: Waiting) {
        self.0 = Some(Rc::new((waiting, std::mem::take(self))));
    }

    /// Takes off the first entry, if it is for this block.
    pub fn pop(&mut self, target: Block) -> Option<Waiting> {
        let (first, rest) = Rc::unwrap_or_clone(self.0.take_if(|node| node.0.target == target)?);
        *self = rest;
        Some(first)
    }

    pub fn is_certain(&self, target: Block) -> bool {
        let mut nodes = std::iter::successors(self.0.as_deref(), |(_, rest)| rest.0.as_deref());
        let nearest = nodes.find(|(waiting, _)| waiting.target >= target);
        nearest.is_some_and(|(waiting, _)| waiting.target == target && waiting.is_certain)
    }

    pub fn entry(&mut self, target: Block) -> &mut Waiting {
        let mut list = self;
        while list.next().is_some_and(|next| next < target) {
            list = &mut list.own_first().1;
        }
        if list.next() != Some(target) {
            list.push(Waiting::nobody(target));
        }
        &mut list.own_first().0
    }

    fn own_first(&mut self) -> &mut (Waiting, Waitlist) {
        Rc::make_mut(self.0.as_mut().expect("the list is not empty"))
    }

    /// Whether the two are one list, which is quicker to tell than that they are equal.
    pub fn is_shared_with(&self, other: &Waitlist) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

/// Without recursion.
impl Drop for Waitlist {
    fn drop(&mut self) {
        while let Some((_, mut rest)) = self.0.take().and_then(Rc::into_inner) {
            self.0 = rest.0.take();
        }
    }
}
