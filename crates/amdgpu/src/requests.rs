//! What a function's attributes ask of scheduling and allocation. `docs/guides/steering.md` lists them.

use planish_amdgpu_isa::Feature;
use planish_ir::{Error, Result};

use crate::compiled::Resources;
use crate::subtarget::Subtarget;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accumulators {
    Anywhere,
    InVgprs,
    InAgprs,
}

#[derive(Clone, Copy)]
pub struct Requests {
    pub keeps_order: bool,
    pub forbids_spills: bool,
    pub accumulators: Accumulators,
    /// The most of each, with AGPRs among the VGPRs.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
}

impl Requests {
    pub fn of(subtarget: &Subtarget) -> Result<Requests> {
        let choice = |key: &str, values: &[&str]| match subtarget.attributes().get(key) {
            None => Ok(None),
            Some(text) => values.iter().position(|&value| value == text).map(Some).ok_or_else(|| {
                let values = values.join("\" or \"");
                subtarget.error(format!("\"{key}\" must be \"{values}\", not {text:?}"))
            }),
        };
        let count = |key| Ok(subtarget.numbers(key)?.map(|(count, _)| count).filter(|&count| count > 0));
        let has_agprs = subtarget.gpu.has(Feature::Agprs);
        let accumulators = match choice("planish-accumulators", &["vgprs", "agprs"])? {
            None => Accumulators::Anywhere,
            Some(0) => Accumulators::InVgprs,
            Some(_) if has_agprs => Accumulators::InAgprs,
            Some(_) => return Err(cannot_use_agprs(subtarget, "this processor has none")),
        };
        Ok(Requests {
            keeps_order: choice("planish-order", &["source", "any"])? == Some(0),
            forbids_spills: choice("planish-spills", &["error", "allow"])? == Some(0),
            accumulators,
            // As in LLVM, the number is for each of the two kinds.
            vgprs: count("amdgpu-num-vgpr")?.map(|count: u32| count.saturating_mul(1 + u32::from(has_agprs))),
            sgprs: count("amdgpu-num-sgpr")?,
        })
    }

    pub fn check_spills(self, subtarget: &Subtarget, used: &Resources, budget: u32) -> Result<()> {
        let Resources { vgpr_spills, sgpr_spills, .. } = used;
        if !self.forbids_spills || vgpr_spills + sgpr_spills == 0 {
            return Ok(());
        }
        let spills = format!("{vgpr_spills} vector and {sgpr_spills} scalar registers are spilled");
        let cause = format!("its group size and attributes leave a wave {budget} vector registers");
        Err(subtarget.error(format!("\"planish-spills\" is \"error\", and {spills}; {cause}")))
    }
}

pub fn cannot_use_agprs(subtarget: &Subtarget, reason: &str) -> Error {
    subtarget.error(format!("\"planish-accumulators\" asks for AGPRs, but {reason}"))
}
