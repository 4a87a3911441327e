//! The middle end of planish: its IR-to-IR passes and their analyses. A target answers questions through [`Target`].

mod aggregates;
mod analysis;
mod banks;
mod callee;
mod cfg;
mod cpu;
mod definitions;
pub mod expand;
mod fold;
mod inline;
mod job;
mod kind;
mod loops;
mod memory;
mod motion;
mod pack;
mod pipeline;
mod promote;
mod redundancy;
mod replace;
mod rewrite;
mod simplify;
mod simt;
mod spaces;
mod stack;
mod strength;
mod target;
mod writer;

pub use analysis::{Analyses, Facts, Flow, KnownBits, Object, Objects, Shape, Uses, low_mask};
pub use definitions::Definitions;
pub use job::Job;
pub use pack::FEWEST_SHARERS;
pub use pipeline::{Input, Middle};
pub use rewrite::{Builder, Lower, Operand, PhiPart, Tables as RewriteTables};
pub use simplify::table::{rules::RULES, term};
pub use target::{Addressing, RegisterCounts, Target};
