//! Registers, gathered by the part that their values play and by the lines that made them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use planish::unstable::remarks::{Origin, Purpose, Remarks};
use serde::Serialize;

use crate::places::{Place, Places};

#[derive(Serialize)]
pub struct Values {
    pub kind: &'static str,
    /// They go from one iteration of a loop to the next.
    pub carried: bool,
    pub registers: u32,
    /// The most registers first.
    pub lines: Vec<Share>,
}

#[derive(Serialize)]
pub struct Share {
    pub place: Place,
    pub registers: u32,
}

#[derive(Serialize)]
pub struct Spills {
    /// `vector` or `scalar`.
    pub bank: &'static str,
    /// `pressure` if the bank has too few registers at some point, or `call` if a call would destroy them.
    pub cause: &'static str,
    #[serde(flatten)]
    pub values: Values,
    /// Places in the code, one register each.
    pub reloads: u32,
    pub reloads_in_loops: u32,
}

pub const ACCUMULATORS: &str = "matrix accumulators";

fn kind(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Accumulator => ACCUMULATORS,
        Purpose::Loaded => "values loaded from memory",
        Purpose::FromLds => "values loaded from LDS",
        Purpose::Address => "addresses",
        Purpose::Input => "inputs of the function",
        Purpose::Constant => "constants",
        Purpose::LaneMask => "lane masks",
        Purpose::Computed => "computed values",
    }
}

/// Accumulators are one group, whichever step of their sums they are at.
fn is_carried(origin: Origin) -> bool {
    origin.is_carried && origin.purpose != Purpose::Accumulator
}

/// The largest group first.
pub fn group(places: &Places, origins: impl Iterator<Item = Origin>) -> Vec<Values> {
    let mut groups = BTreeMap::<_, BTreeMap<Place, u32>>::new();
    for origin @ Origin { position, purpose, .. } in origins {
        *groups.entry((purpose, is_carried(origin))).or_default().entry(places.line(position)).or_default() += 1;
    }
    let values = groups.into_iter().map(|((purpose, carried), lines)| {
        let mut lines: Vec<_> = lines.into_iter().map(|(place, registers)| Share { place, registers }).collect();
        lines.sort_by_key(|share| (Reverse(share.registers), !share.place.is_known()));
        Values { kind: kind(purpose), carried, registers: lines.iter().map(|share| share.registers).sum(), lines }
    });
    let mut values: Vec<_> = values.collect();
    values.sort_by_key(|values| Reverse(values.registers));
    values
}

/// Vector registers come first.
pub fn spills(places: &Places, remarks: &Remarks, peak: u32) -> Vec<Spills> {
    let mut all = Vec::new();
    for (bank, is_scalar) in [("vector", false), ("scalar", true)] {
        let in_bank = || remarks.spills.iter().filter(|spill| spill.is_scalar == is_scalar);
        let is_short = !is_scalar && peak > remarks.vgpr_budget;
        let cause = if remarks.has_calls && !is_short { "call" } else { "pressure" };
        for values in group(places, in_bank().map(|spill| spill.origin)) {
            let own = in_bank().filter(|spill| {
                (kind(spill.origin.purpose), is_carried(spill.origin)) == (values.kind, values.carried)
            });
            let (reloads, reloads_in_loops) =
                own.fold((0, 0), |(all, in_loops), spill| (all + spill.reloads, in_loops + spill.reloads_in_loops));
            all.push(Spills { bank, cause, values, reloads, reloads_in_loops });
        }
    }
    all
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.carried { " that a loop carries" } else { "" })
    }
}
