//! Moves instructions between blocks: out of loops, and down towards their users.
//!
//! Needs: split edges, and for hoisting, preheaders. The graph stays as it is.

mod cold;
mod hoist;
mod pressure;
mod sink;

pub(crate) use hoist::hoist;
pub(crate) use sink::Sinker;
