//! Moves instructions between blocks: out of loops, and down towards their users.
//!
//! Needs: split edges, and for hoisting, preheaders. The graph stays as it is.

mod cold;
mod hoist;
mod pressure;
mod room;
mod sink;

pub(crate) use hoist::{hoist, own_blocks, preheader};
pub(crate) use room::{Registers, Room};
pub(crate) use sink::Sinker;
