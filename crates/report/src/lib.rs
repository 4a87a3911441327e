//! Turns the compiler's remarks, and the simulator's counts, into a report on each function of a GPU module.
//!
//! [`Report`] is the JSON's form, field for field. Text and HTML are views of it.

mod advice;
mod html;
mod occupancy;
mod places;
mod profile;
mod text;
mod values;

use std::collections::HashMap;
use std::ops::Range;

use planish::unstable::ModuleRemarks;
use planish::unstable::remarks::{Parting, Remarks};
use planish_amdgpu_isa::code_object::CodeObject;
use planish_sim::{Launch, Timing};
use serde::Serialize;

use crate::occupancy::Occupancy;
use crate::places::{Place, Places};
use crate::profile::Profile;
use crate::values::{Spills, Values};

/// It changes when a field goes or changes its meaning. New fields leave it alone.
const FORMAT_VERSION: u32 = 1;

/// All that a report is made from.
pub struct Evidence<'a> {
    pub remarks: &'a ModuleRemarks,
    pub code: &'a CodeObject,
    /// The text of each of the remarks' files that could be read.
    pub sources: &'a [Option<String>],
    pub launch: Option<(&'a Launch, &'a Timing)>,
}

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    compiler: String,
    processor: &'static str,
    /// Kernels come first, and the one that was launched before the others.
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct Function {
    name: String,
    /// The most pressing first.
    advice: Vec<String>,
    /// `None` if it is no kernel.
    occupancy: Option<Occupancy>,
    pressure: Pressure,
    spills: Vec<Spills>,
    divergence: Vec<Divergence>,
    /// `None` unless it ran.
    profile: Option<Profile>,
    /// Its index among the remarks' functions, and its bytes in the image.
    #[serde(skip)]
    origin: (usize, Range<u64>),
}

/// Vector registers, where the most are live.
#[derive(Serialize)]
struct Pressure {
    peak: u32,
    budget: u32,
    place: Place,
    values: Vec<Values>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Divergence {
    /// `waterfall`, `loop` or `branch`.
    kind: &'static str,
    place: Place,
    /// The operation whose result first differs between lanes. `None` if they differ only by the paths they took.
    cause: Option<&'static str>,
    cause_place: Place,
}

impl Report {
    pub fn new(evidence: &Evidence) -> Self {
        let places = Places::new(evidence);
        let listed = evidence.code.functions();
        let ranges: HashMap<_, _> =
            listed.iter().flat_map(|function| function.names.iter().map(|&name| (name, &function.range))).collect();
        let function = |(index, remarks): (usize, &Remarks)| {
            let range = ranges.get(&*remarks.name).map_or(0..0, |&range| range.clone());
            Function::new(evidence, &places, remarks, (index, range))
        };
        let mut functions: Vec<_> = evidence.remarks.functions.iter().enumerate().map(function).collect();
        functions.sort_by_key(|function| (function.occupancy.is_none(), function.profile.is_none()));
        let (compiler, processor) = (format!("planish {}", planish::VERSION), evidence.code.gpu.name());
        Report { format_version: FORMAT_VERSION, compiler, processor, functions }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}

impl Function {
    fn new(evidence: &Evidence, places: &Places, remarks: &Remarks, origin: (usize, Range<u64>)) -> Self {
        let kernel = evidence.code.kernel(&remarks.name);
        let launch = evidence.launch.map(|(launch, _)| launch).filter(|launch| launch.kernel == remarks.name);
        let (position, peak) = remarks.pressure.get(remarks.peak.0).copied().unwrap_or_default();
        let values = values::group(places, remarks.peak.1.iter().copied());
        let divergence = remarks.divergence.iter().map(|remark| Divergence {
            kind: match remark.parting {
                Parting::Waterfall => "waterfall",
                Parting::LoopExit => "loop",
                Parting::Branch => "branch",
            },
            place: places.line(remark.position),
            cause: remark.cause.map(|(operation, _)| operation),
            cause_place: places.line(remark.cause.unwrap_or_default().1),
        });
        let mut divergence: Vec<_> = divergence.collect();
        divergence.sort_by(|a, b| b.kind.cmp(a.kind).then_with(|| a.cmp(b)));
        divergence.dedup();
        let mut function = Function {
            name: remarks.name.clone(),
            advice: Vec::new(),
            occupancy: kernel.map(|kernel| Occupancy::new(kernel, remarks, launch)),
            pressure: Pressure { peak, budget: remarks.vgpr_budget, place: places.line(position), values },
            spills: values::spills(places, remarks, peak),
            divergence,
            profile: evidence.launch.and_then(|(_, timing)| Profile::new(places, remarks, &origin.1, timing)),
            origin,
        };
        function.advice = advice::advise(&function, kernel.map_or(evidence.code.gpu, |kernel| kernel.gpu));
        function
    }
}
