//! Where each instruction stands in its block, and so whether two may become one.

use cranelift_entity::EntityRef;
use planish_ir::{Function, Op, Value};

use super::form::{Delays, Form, is_lane, is_word, owner};
use crate::{Target, Uses};

/// The most users that an instruction may have, for each of them to absorb it.
const MOST_ABSORBERS: u32 = 2;

#[derive(Clone, Copy)]
struct Standing {
    index: u32,
    /// The longest chain of arithmetic on lanes that leads to it. Like chains have like depths, and at one depth
    /// nothing depends on anything else.
    depth: u32,
    /// The index of the first instruction that needs it and cannot be delayed.
    deadline: u32,
    /// The users that take it in as their product.
    contractions: u32,
}

#[derive(Default)]
pub(super) struct Tables(Vec<Standing>);

pub(super) struct Survey<'a> {
    pub target: &'a dyn Target,
    pub func: &'a Function,
    pub uses: &'a Uses,
    pub delays: Delays,
    standings: &'a [Standing],
}

impl<'a> Survey<'a> {
    pub fn new(target: &'a dyn Target, func: &'a Function, uses: &'a Uses, Tables(all): &'a mut Tables) -> Self {
        let delays = Delays::of(func);
        all.clear();
        all.resize(func.value_count(), Standing { index: 0, depth: 0, deadline: u32::MAX, contractions: 0 });
        for (block, data) in func.blocks.iter() {
            let is_local = |arg: &&Value| uses.home(**arg) == block;
            for (&inst, index) in data.insts.iter().zip(0..) {
                all[inst.index()].index = index;
                if !delays.allow(&func[inst]) {
                    continue;
                } else if !is_lane(func[inst].ty) {
                    let args = func.args(inst).iter().filter(|arg| is_word(func[inst].ty) && is_local(arg));
                    all[inst.index()].depth = args.map(|arg| all[arg.index()].depth).max().unwrap_or(0);
                    continue;
                }
                let form = Form::of(func, uses, inst);
                let deepest = form.operands.iter().filter(is_local).map(|arg| all[arg.index()].depth).max();
                all[inst.index()].depth = deepest.unwrap_or(0) + u32::from(!crate::kind::is_free(func, inst));
                form.product.inspect(|product| all[product.index()].contractions += 1);
            }
            for &inst in data.insts.iter().rev().take_while(|&&inst| func[inst].op != Op::Phi) {
                let Standing { index, deadline, .. } = all[inst.index()];
                let deadline = if delays.allow(&func[inst]) { deadline } else { index };
                for arg in func.args(inst).iter().filter(is_local) {
                    all[arg.index()].deadline = all[arg.index()].deadline.min(deadline);
                }
            }
        }
        Survey { target, func, uses, delays, standings: all }
    }

    pub fn form(&self, inst: Value) -> Form {
        Form::of(self.func, self.uses, inst)
    }

    pub fn depth(&self, inst: Value) -> u32 {
        self.standings[inst.index()].depth
    }

    pub fn distance(&self, [first, second]: [Value; 2]) -> u32 {
        self.standings[first.index()].index.abs_diff(self.standings[second.index()].index)
    }

    /// Whether it is a product that takes no instruction of its own.
    pub fn is_contracted(&self, inst: Value) -> bool {
        self.standings[inst.index()].contractions >= self.uses.count(inst)
    }

    /// Whether there is one place for both: in one block, after their operands and before their users.
    pub fn can_meet(&self, lanes: [Value; 2]) -> bool {
        let [first, second] = lanes.map(|lane| self.standings[lane.index()]);
        self.uses.home(lanes[0]) == self.uses.home(lanes[1])
            && first.depth == second.depth
            && (self.func[lanes[0]].op == Op::Phi
                || first.index.max(second.index) < first.deadline.min(second.deadline))
    }

    /// Whether the target has a packed form, and the plain one would not save as much by absorbing a neighbour.
    pub fn is_packable(&self, inst: Value, form: &Form) -> bool {
        let Survey { target, func, uses, .. } = *self;
        let absorbs = |&operand: &Value| {
            let operand = owner(func, operand);
            uses.count(operand) <= MOST_ABSORBERS && target.absorbs(func, inst, operand)
        };
        target.packs(form.op, func[inst].ty)
            && !form.operands.iter().any(absorbs)
            && !uses.only_user(inst).is_some_and(|user| target.absorbs(func, user, inst))
    }
}
