//! CDNA's hazards: software must put so many wait states between a producer and its consumer.

use std::sync::Arc;

use planish_amdgpu_isa::{Flags, Format, Opcode, Role, SdwaSelect, Unit};

use super::{hazard, mfma, too_close};
use crate::check::{Facts, RegisterSet as Set};
use crate::chip::Chip;
use crate::rules::Violation;

struct Rule {
    what: &'static str,
    /// On CDNA 2, 3 and 4.
    wait_states: [u8; 3],
    /// The registers that the first instruction puts at risk.
    first: fn(&Facts) -> Set,
    /// The registers through which the second depends on it.
    then: fn(&Facts, &Facts) -> Set,
}

/// Stands for "always", in a rule that is not about a register.
const ANY: Set = Set::M0;

fn when(condition: bool, registers: Set) -> Set {
    if condition { registers } else { Set::default() }
}

fn valu_scalars(first: &Facts) -> Set {
    when(first.is_valu(), first.writes & Set::SCALARS)
}

/// What an MFMA writes has rules of its own.
fn valu_vectors(first: &Facts) -> Set {
    when(first.is_valu() && first.matrix.is_none(), first.writes & Set::VECTORS)
}

/// A load into LDS acts as a VALU too (llvm-project PR 203548, after AMD's programming guide).
fn acts_as_valu(then: &Facts) -> bool {
    then.is_valu() || then.loads_into_lds()
}

/// Either half of VCC stands for both, as in LLVM.
fn valu_reads(then: &Facts) -> Set {
    when(acts_as_valu(then), then.reads | when(then.reads.meets(&Set::VCC), Set::VCC))
}

fn writes_part_of_register(facts: &Facts) -> bool {
    let (modifiers, format) = (facts.modifiers, facts.opcode.format());
    let selects_byte = facts.is(&["v_cvt_sr", "v_cvt_scalef32"]) && modifiers.op_sel() & 4 != 0;
    match format {
        _ if modifiers.is_sdwa() => modifiers.dst_sel() != SdwaSelect::Dword,
        Format::Vop3p => false,
        _ => modifiers.op_sel() & 8 != 0 || selects_byte,
    }
}

fn is_packed(facts: &Facts) -> bool {
    facts.opcode.format() == Format::Vop3p && !facts.is(&["v_dot", "v_accvgpr"]) && facts.modifiers.op_sel_hi() & 1 != 0
}

/// The data of a store of more than 64 bits, if it has or lacks an SGPR offset as asked.
fn wide_store_data(first: &Facts, has_sgpr_offset: bool) -> Set {
    let data = first.operand(Role::Vdata);
    when(first.is_vmem() && data.count() > 2 && first.operand(Role::Soffset).is_empty() != has_sgpr_offset, data)
}

fn dot_dependence(first: &Facts, then: &Facts) -> Set {
    if then.opcode == first.opcode {
        then.operand(Role::Src0) | then.operand(Role::Src1)
    } else {
        then.reads | when(then.is_valu(), then.writes)
    }
}

const LANE_ACCESS: &[&str] = &["v_readlane", "v_readfirstlane", "v_writelane"];
const LANE_SWAP: &[&str] = &["v_permlane16_swap", "v_permlane32_swap"];

#[rustfmt::skip]
const RULES: &[Rule] = &[
    Rule { what: "a VALU writes an SGPR or EXEC, and a memory instruction reads it", wait_states: [5, 5, 5],
        first: valu_scalars, then: |_, then| when(then.is_vmem() && !then.reads.is_empty(), then.reads | Set::EXEC) },
    Rule { what: "a VALU writes an SGPR that then selects a lane", wait_states: [4, 4, 4],
        first: valu_scalars, then: |_, then| when(then.is(LANE_ACCESS), then.operand(Role::Src1)) },
    Rule { what: "a VALU writes VCC, and v_div_fmas reads it", wait_states: [4, 4, 4],
        first: valu_scalars, then: |_, then| when(then.is(&["v_div_fmas"]), Set::VCC) },
    Rule { what: "a VALU writes an SGPR or VCC, and a VALU reads it", wait_states: [0, 2, 2],
        first: valu_scalars, then: |_, then| valu_reads(then) },
    Rule { what: "a VALU writes EXEC before DPP", wait_states: [5, 5, 5],
        first: valu_scalars, then: |_, then| when(then.modifiers.is_dpp(), Set::EXEC) },
    Rule { what: "a VALU writes EXEC before a lane is read or written", wait_states: [0, 4, 4],
        first: valu_scalars, then: |_, then| when(then.is(LANE_ACCESS), Set::EXEC) },
    Rule { what: "a VALU writes EXEC before an MFMA or a swap of lanes", wait_states: [4, 4, 4],
        first: valu_scalars, then: |_, then| when(then.matrix.is_some() || then.is(LANE_SWAP), Set::EXEC) },
    Rule { what: "a VALU writes a VGPR, and DPP reads it", wait_states: [2, 2, 2],
        first: valu_vectors, then: |_, then| when(then.modifiers.is_dpp(), then.reads) },
    Rule { what: "a VALU writes a VGPR, and one of its lanes is read", wait_states: [0, 1, 1],
        first: valu_vectors, then: |_, then| when(then.is(&LANE_ACCESS[..2]), then.reads) },
    Rule { what: "a VALU writes a VGPR whose lanes are then swapped", wait_states: [0, 0, 2],
        first: valu_vectors, then: |_, then| when(then.is(LANE_SWAP), then.reads) },
    Rule { what: "a VALU writes a register, and an MFMA reads it", wait_states: [2, 2, 2],
        first: valu_vectors, then: |_, then| when(then.matrix.is_some(), then.reads) },
    Rule { what: "a VALU reads the result of a transcendental", wait_states: [0, 1, 1],
        first: |first| when(first.is_transcendental, first.writes),
        then: |_, then| when(!then.is_transcendental, valu_reads(then)) },
    Rule { what: "a VALU writes part of a VGPR, and a VALU reads or rewrites it", wait_states: [0, 1, 1],
        first: |first| when(writes_part_of_register(first), valu_vectors(first)),
        then: |_, then| when(acts_as_valu(then), then.reads | then.writes) },
    Rule { what: "a VALU reads the result of a packed instruction", wait_states: [0, 1, 1],
        first: |first| when(is_packed(first), first.writes), then: |_, then| valu_reads(then) },
    Rule { what: "the result of a dot product is used other than as the next one's accumulator", wait_states: [3, 3, 3],
        first: |first| when(first.is(&["v_dot"]), first.writes), then: dot_dependence },
    Rule { what: "a VALU overwrites the data of a store of more than 64 bits", wait_states: [1, 2, 2],
        first: |first| wide_store_data(first, false), then: |_, then| when(then.is_valu(), then.writes) },
    Rule { what: "a VALU overwrites the data of a buffer store of more than 64 bits with an SGPR offset", wait_states: [0, 1, 1],
        first: |first| wide_store_data(first, true), then: |_, then| when(then.is_valu(), then.writes) },
    Rule { what: "s_setreg writes a hardware register that is then read or written", wait_states: [2, 2, 2],
        first: |first| when(first.is(&["s_setreg"]), ANY),
        then: |first, then| when(then.is(&["s_setreg", "s_getreg"]) && (first.modifiers.simm16() ^ then.modifiers.simm16()) & 63 == 0, ANY) },
    Rule { what: "an SALU writes M0 before a load into LDS, s_movrel or s_sendmsg", wait_states: [1, 1, 1],
        first: |first| when(first.is_salu(), first.writes),
        then: |_, then| when(then.loads_into_lds() || then.is(&["s_movrel", "s_sendmsg"]), Set::M0) },
    Rule { what: "an f64 MFMA comes before an f64 FMA", wait_states: [2, 2, 2],
        first: |first| when(mfma::is_double(first), ANY),
        then: |_, then| when(matches!(then.opcode, Opcode::V_FMA_F64 | Opcode::V_FMAC_F64), ANY) },
];

/// The most wait states that any of [`RULES`] asks for.
const REACH: u8 = 5;

/// An instruction that may still be too close.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recent {
    facts: Arc<Facts>,
    /// The wait states since.
    since: u8,
    /// What of an MFMA's result no later one of the same opcode has replaced. Those finish in order.
    result: Set,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    chip: Chip,
    may_replay: bool,
    /// Oldest first.
    recent: Vec<Recent>,
    /// The latest run of adjacent memory instructions, newest first. After a page fault it is replayed whole.
    clause: Vec<Arc<Facts>>,
}

impl State {
    pub fn new(chip: Chip, may_replay: bool) -> Self {
        Self { chip, may_replay, recent: Vec::new(), clause: Vec::new() }
    }

    pub fn step(&mut self, then: &Arc<Facts>, warnings: &mut Vec<Violation>) -> Result<(), Violation> {
        if !then.opcode.is(Flags::PADDING) {
            self.recent.iter().try_for_each(|first| self.check_pair(first, then))?;
            self.check_across_double_mfma(then)?;
        }
        self.extend_clause(then, warnings)?;
        self.recent.retain_mut(|Recent { facts: first, since, result }| {
            *since += then.wait_states();
            *result = *result - when(then.opcode == first.opcode, then.writes);
            *since < if first.matrix.is_some() { mfma::REACH } else { REACH }
        });
        if !then.opcode.is(Flags::PADDING | Flags::BRANCH) {
            let result = when(then.matrix.is_some(), then.writes);
            self.recent.push(Recent { facts: then.clone(), since: 0, result });
        }
        Ok(())
    }

    pub fn forget(&mut self, address: u64) {
        self.recent.retain(|first| first.facts.address != address);
        self.clause.retain(|member| member.address != address);
    }

    pub fn join(&mut self, other: &Self) -> bool {
        // A branch ends a clause, so only the path that falls through can be in one.
        let mut grew = other.clause.len() > self.clause.len();
        if grew {
            self.clause.clone_from(&other.clause);
        }
        for new in &other.recent {
            match self.recent.iter_mut().find(|own| own.facts == new.facts) {
                Some(own) if own.since <= new.since && (new.result - own.result).is_empty() => continue,
                Some(own) => (own.since, own.result) = (own.since.min(new.since), own.result | new.result),
                None => self.recent.push(new.clone()),
            }
            grew = true;
        }
        self.recent.sort_by_key(|first| std::cmp::Reverse(first.since));
        grew
    }

    fn check_pair(&self, recent: &Recent, then: &Facts) -> Result<(), Violation> {
        let (first, found) = (&*recent.facts, recent.since);
        let applies = |rule: &&Rule| {
            let at_risk = || Some((rule.first)(first)).filter(|registers| !registers.is_empty());
            found < rule.wait_states[self.chip as usize]
                && at_risk().is_some_and(|set| set.meets(&(rule.then)(first, then)))
        };
        let rules = RULES.iter().filter(applies).map(|rule| (rule.wait_states[self.chip as usize], rule.what));
        let after_mfma = mfma::wait_states(self.chip, first, recent.result, then);
        match rules.chain(after_mfma).max().filter(|&(needed, _)| found < needed) {
            Some((needed, what)) => Err(too_close(first, what, needed, found)),
            None => Ok(()),
        }
    }

    fn check_across_double_mfma(&self, then: &Facts) -> Result<(), Violation> {
        match &self.recent[..] {
            [.., Recent { facts: first, since: 1, .. }, Recent { facts: between, since: 0, .. }]
                if self.chip == Chip::Cdna2
                    && mfma::is_double(between)
                    && then.is_vmem_or_lds()
                    && valu_vectors(first).meets(&then.reads) =>
            {
                Err(too_close(first, "a VALU writes a VGPR, and memory reads it with only an f64 MFMA between", 2, 1))
            }
            _ => Ok(()),
        }
    }

    fn extend_clause(&mut self, then: &Arc<Facts>, warnings: &mut Vec<Violation>) -> Result<(), Violation> {
        /// LLVM looks no further back than this.
        const NEAR: usize = 5;
        /// No counter lets more operations be in flight.
        const LONGEST: usize = 64;
        let is_member = self.may_replay && (then.is_vmem() || then.unit == Unit::Smem);
        self.clause.retain(|member| is_member && member.is_vmem() == then.is_vmem());
        // The first load of a clause may overwrite what the stores before it read.
        let nearest_load = self.clause.iter().position(|member| !member.writes.is_empty());
        for (distance, member) in self.clause.iter().enumerate().filter(|_| nearest_load.is_some()) {
            let own = when(!member.writes.is_empty(), then.writes & then.reads);
            let overwritten = member.writes & (member.reads | then.reads) | then.writes & member.reads | own;
            let what = match overwritten.is_empty() {
                false => format!("a clause of memory instructions overwrites {overwritten}, which it also reads"),
                true if !member.writes.is_empty() && then.opcode.is(Flags::STORE) => {
                    "a store follows a load in a clause".into()
                }
                true => continue,
            };
            let hazard = hazard(member, &what, "XNACK may replay the clause, so end it with s_nop 0");
            if Some(distance).max(nearest_load) < Some(NEAR) {
                return Err(hazard);
            }
            warnings.push(hazard);
        }
        if is_member {
            self.clause.truncate(LONGEST - 1);
            self.clause.insert(0, then.clone());
        }
        Ok(())
    }
}
