//! The IR-to-IR passes of planish. A target answers questions through [`Target`] and never forks a pass.

mod cfg;
pub mod expand;
mod inline;
mod kind;
mod known;
mod loops;
mod memory;
mod motion;
mod pipeline;
mod promote;
mod replace;
mod rewrite;
mod simplify;
mod simt;
mod single;
mod spaces;
mod stack;
mod target;

pub use known::{Facts, KnownBits};
pub use pipeline::{Job, Optimizer};
pub use rewrite::{Builder, Lower, Operand, PhiPart, Rewriter};
pub use single::Flow;
pub use target::Target;
