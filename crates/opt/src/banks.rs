//! An estimate of which values need a register in each lane, and which the wave can share. It decides only what is
//! worth doing: the target's own analysis of uniformity decides what is right.

use cranelift_entity::EntityRef;
use planish_ir::{Function, Op, Value};

use crate::{Analyses, Target};

#[derive(Default)]
pub(crate) struct Banks(Vec<bool>);

impl Banks {
    pub fn estimate(&mut self, target: &dyn Target, func: &Function, analyses: &Analyses) {
        self.0.clear();
        self.0.resize(func.value_count(), false);
        for param in func.params() {
            self.0[param.index()] = target.needs_vector_register(func, param) == Some(true);
        }
        let (dominators, loops) = (analyses.dominators(func), analyses.loops(func));
        // The second walk sees what comes along back edges.
        for _ in 0..2 {
            let mut has_missed = false;
            for &block in dominators.reverse_postorder() {
                let is_header = loops.headed_by(block).is_some();
                let fork = dominators.parent(block).filter(|_| !is_header && func.blocks[block].preds.len() > 1);
                let joins_lanes = fork.is_some_and(|fork| self.is_vector(func.terminator(fork)));
                for &inst in &func.blocks[block].insts {
                    self.0[inst.index()] = self.0[inst.index()]
                        || joins_lanes && func[inst].op == Op::Phi
                        || target.needs_vector_register(func, inst).unwrap_or_else(|| self.has_vector_arg(func, inst));
                }
                for edge in func.blocks[block].succs.iter().filter(|edge| loops.headed_by(edge.block).is_some()) {
                    let is_missed =
                        |&phi: &Value| !self.is_vector(phi) && self.is_vector(func.args(phi)[edge.index as usize]);
                    has_missed |=
                        dominators.dominates(edge.block, block) && func.phis(edge.block).iter().any(is_missed);
                }
            }
            if !has_missed {
                break;
            }
        }
    }

    #[inline]
    pub fn is_vector(&self, value: Value) -> bool {
        self.0.get(value.index()) == Some(&true)
    }

    fn has_vector_arg(&self, func: &Function, inst: Value) -> bool {
        func.args(inst).iter().any(|&arg| self.is_vector(arg))
    }
}
