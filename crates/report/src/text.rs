//! The report for a terminal: what to do first, and then the facts behind it.

use std::fmt::{self, Write};

use crate::occupancy::Occupancy;
use crate::places::Place;
use crate::profile::{Costs, Profile, percent};
use crate::values::{Spills, Values};
use crate::{Divergence, Function, Report};

const WIDTH: usize = 100;
/// How many lines of a group of values, and how many rows of a table, are shown. The JSON has them all.
const LINES: usize = 3;
const ROWS: usize = 8;

impl Report {
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for function in &self.functions {
            function.write(&mut text, self.processor).expect("a string takes any text");
        }
        if self.functions.is_empty() { "The module defines no function.\n".into() } else { text[1..].into() }
    }
}

/// Names and quoted lines are the user's, and must not steer the terminal.
fn harmless(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn quoted(place: &Place) -> String {
    harmless(format!("{place:14}  {}", place.text.as_deref().unwrap_or_default()).trim_end())
}

fn write_wrapped(out: &mut String, label: &str, text: &str) -> fmt::Result {
    let mut line = label.to_owned();
    for word in harmless(text).split(' ') {
        if line.len() + word.len() >= WIDTH && line.len() > label.len() {
            writeln!(out, "{}", std::mem::replace(&mut line, " ".repeat(label.len())))?;
        }
        line.extend([" ", word]);
    }
    writeln!(out, "{line}")
}

fn write_rest(out: &mut String, indent: usize, count: usize, shown: usize) -> fmt::Result {
    if count > shown { writeln!(out, "{:indent$}and {} more", "", count - shown) } else { Ok(()) }
}

impl Function {
    fn write(&self, out: &mut String, processor: &str) -> fmt::Result {
        let kind = if self.occupancy.is_some() { "Kernel" } else { "Function" };
        writeln!(out, "\n{kind} {} on {processor}\n", harmless(&self.name))?;
        for (advice, number) in self.advice.iter().zip(1..) {
            write_wrapped(out, &format!("  {number}."), advice)?;
        }
        if self.advice.is_empty() {
            writeln!(out, "  Nothing stands out.")?;
        }
        self.occupancy.iter().try_for_each(|occupancy| occupancy.write(out))?;

        let (peak, place) = (self.pressure.peak, harmless(&self.pressure.place.to_string()));
        if peak > 0 {
            writeln!(out, "\nPeak pressure: {peak} vector registers of {}, at {place}", self.pressure.budget)?;
            self.pressure.values.iter().try_for_each(|values| values.write(out, ""))?;
        }
        for bank in self.spills.chunk_by(|a, b| a.bank == b.bank) {
            let cause = if bank[0].cause == "call" { "round calls" } else { "for want of room" };
            writeln!(out, "\nSpilled {} registers, {cause}", bank[0].bank)?;
            for Spills { values, reloads, reloads_in_loops, .. } in bank {
                values.write(out, &format!("; {reloads} reloads, {reloads_in_loops} in loops"))?;
            }
        }
        if !self.divergence.is_empty() {
            writeln!(out, "\nDivergence")?;
            for divergence @ Divergence { kind, place, .. } in self.divergence.iter().take(ROWS) {
                writeln!(out, "{}", harmless(&format!("  {kind} at {place}: it {}", divergence.reason())))?;
            }
            write_rest(out, 2, self.divergence.len(), ROWS)?;
        }
        self.profile.iter().try_for_each(|profile| profile.write(out))
    }
}

impl Divergence {
    /// The end of a sentence about the operand.
    pub fn reason(&self) -> String {
        match self.cause {
            None => "depends on the paths that lanes took before".into(),
            Some("argument") => "depends on an argument of the function".into(),
            Some(cause) if self.cause_place.is_known() => format!("depends on the {cause} at {}", self.cause_place),
            Some(cause) => format!("depends on a {cause}"),
        }
    }
}

impl Occupancy {
    fn write(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "\nOccupancy: {} of {} waves on a SIMD", self.waves, self.most_waves)?;
        for resource in &self.resources {
            write!(out, "  {:6} {:16}  allow {}", resource.used, resource.name, resource.waves)?;
            match resource.target.zip(self.next_waves) {
                Some((target, next)) => writeln!(out, "; {target} would allow {next}")?,
                None => writeln!(out)?,
            }
        }
        if self.scratch_bytes > 0 {
            writeln!(out, "  {:6} bytes of scratch for each lane", self.scratch_bytes)?;
        }
        if self.lds_is_incomplete {
            writeln!(out, "  The launch adds LDS, which only --launch can count.")?;
        }
        Ok(())
    }
}

impl Values {
    fn write(&self, out: &mut String, more: &str) -> fmt::Result {
        writeln!(out, "  {:6} {self}{more}", self.registers)?;
        let known: Vec<_> = self.lines.iter().filter(|share| share.place.is_known()).collect();
        for share in known.iter().take(LINES) {
            writeln!(out, "{:12}  {}", share.registers, quoted(&share.place))?;
        }
        write_rest(out, 14, known.len(), LINES)
    }
}

impl Profile {
    fn write(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "\nTime: {} modelled cycles. Each line's share of the waves' time, and what it stalls for:",
            self.launch_cycles
        )?;
        writeln!(out, "    all  memory  result    unit barrier")?;
        for line in self.lines.iter().take(ROWS) {
            let Costs { cycles, memory_stalls, dependency_stalls, unit_stalls, barrier_stalls, .. } = line.costs;
            let shares = [cycles, memory_stalls, dependency_stalls, unit_stalls, barrier_stalls];
            let shares = shares.map(|part| format!("{:6}%", percent(part, self.total.cycles)));
            writeln!(out, "{}  {}", shares.join(" "), quoted(&line.place))?;
        }
        self.write_waste(out, "LDS bank conflicts, of the cycles of LDS", |costs| {
            (costs.bank_conflicts, costs.lds_cycles)
        })?;
        self.write_waste(out, "Cache lines that coalescing would save, of those touched", |costs| {
            (costs.uncoalesced_lines, costs.cache_lines)
        })
    }

    fn write_waste(&self, out: &mut String, heading: &str, measure: fn(&Costs) -> (u64, u64)) -> fmt::Result {
        let mut lines: Vec<_> = self.lines.iter().map(|line| (measure(&line.costs), &line.place)).collect();
        lines.retain(|&((wasted, _), _)| wasted > 0);
        lines.sort_by_key(|&(waste, _)| std::cmp::Reverse(waste));
        if !lines.is_empty() {
            writeln!(out, "\n{heading}")?;
        }
        for ((wasted, all), place) in lines.iter().take(ROWS) {
            writeln!(out, "  {wasted:6} of {all:<6}  {}", quoted(place))?;
        }
        write_rest(out, 2, lines.len(), ROWS)
    }
}
