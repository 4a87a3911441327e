//! Packs like operations on two scalars into one on a vector of two (after Larsen and Amarasinghe, 2000).
//!
//! A pair of words is two neighbouring registers. It costs nothing to make or to take apart, so long as no register is
//! wanted in two pairs; the work is therefore to find a matching. A pair of halves is one register, which takes an
//! instruction to fill, so there the gain is counted too.
//!
//! Needs: only what the target's selector takes. Ensures: the same, and each old value still stands for its lane.
//! Cost: a look at each type; and where there is something to pack, a few walks with a hash table.

mod choose;
mod emit;
mod form;
mod matching;
mod survey;

use planish_ir::{Function, Op, Type};

pub use self::matching::FEWEST_SHARERS;
use self::matching::Matching;
use self::survey::Survey;
use crate::banks::Banks;
use crate::{Analyses, Target};

/// The tables of the pass, kept between functions.
#[derive(Default)]
pub(crate) struct Packer {
    banks: Banks,
    survey: survey::Tables,
    matching: Matching,
    emitter: emit::Emitter,
}

impl Packer {
    pub fn run(&mut self, target: &dyn Target, func: &mut Function, analyses: &mut Analyses) {
        let (has_words, has_halves) = find_work(target, func);
        if !has_words && !has_halves {
            return;
        }
        if has_halves {
            self.banks.estimate(target, func, analyses);
        }
        let survey = Survey::new(target, func, analyses.uses(func), &mut self.survey);
        self.matching.find(&survey, analyses.dominators(func).preorder());
        let packs = choose::packs(&survey, &self.matching, has_halves.then_some(&self.banks));
        if !packs.is_empty() {
            let delays = survey.delays;
            self.emitter.run(func, &packs, delays);
            analyses.values_changed();
        }
    }
}

/// Whether some block has two operations on words that could be packed, and whether some has two on halves.
fn find_work(target: &dyn Target, func: &Function) -> (bool, bool) {
    let (packs_words, mut found) = (target.packs(Op::FAdd, Type::F32), (false, false));
    for block in func.blocks.values() {
        let (mut words, mut halves) = (0, 0);
        for node in block.insts.iter().map(|&inst| &func[inst]) {
            match node.ty {
                Type::F32 if packs_words => words += u32::from(target.packs(node.op, node.ty)),
                Type::F16 | Type::BF16 | Type::I16 => halves += u32::from(target.packs(node.op, node.ty)),
                _ => {}
            }
        }
        found = (found.0 || words > 1, found.1 || halves > 1);
    }
    found
}
