//! Rules that move lanes. A chain of inserts becomes one `BuildVector`, and a lane is read from where it was made.

use planish_ir::{Flags, Function, Node, Op, Type, Value};
use smallvec::SmallVec;

use crate::Builder;

type Lanes = SmallVec<[Value; 32]>;

impl Builder<'_> {
    /// The vector, the element and the lane of an insert with a constant index.
    #[inline]
    pub(crate) fn as_insert(&self, value: Value) -> Option<(Value, Value, u64)> {
        let node = Some(&self.func[value]).filter(|node| node.op == Op::InsertElement)?;
        Some((node.arg(0), node.arg(1), self.bits(node.arg(2))?))
    }

    fn is_built(&self, vector: Value) -> bool {
        matches!(self.func[vector].op, Op::BuildVector | Op::Aggregate | Op::Undef | Op::Poison)
    }

    fn lane(&mut self, vector: Value, lane: u32) -> Value {
        match self.func[vector].op {
            Op::BuildVector | Op::Aggregate => self.func.args(vector)[lane as usize],
            Op::Undef | Op::Poison => self.open_like(vector, self.ty(vector).element()),
            _ => self.extract_element(vector, lane),
        }
    }

    pub(super) fn lanes_of(&mut self, vector: Value) -> Lanes {
        (0..self.ty(vector).lanes()).map(|lane| self.lane(vector, lane)).collect()
    }

    /// A lane of a shuffle of `first` and `second`.
    fn picked_lane(&mut self, first: Value, second: Value, pick: u32) -> Value {
        let ty = self.ty(first);
        match pick {
            Function::POISON_LANE => self.poison(ty.element()),
            _ if pick < ty.lanes() => self.lane(first, pick),
            _ => self.lane(second, pick - ty.lanes()),
        }
    }

    /// A sum of a vector of scalar products is done lane by lane, where each can be contracted. Packing may join them.
    pub(super) fn contract_lanes(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let is_product = |&lane: &Value| {
            self.func[lane].op == Op::FMul && self.func[lane].flags.contains(Flags::CONTRACT) && self.is_made_here(lane)
        };
        let has_products =
            |&arg: &Value| self.func[arg].op == Op::BuildVector && self.func.args(arg).iter().all(is_product);
        let may_contract = node.ty.is_vector() && node.flags.contains(Flags::CONTRACT) && !self.target.has_shuffles();
        (may_contract && self.func.args(inst).iter().any(has_products)).then_some(())?;
        let terms = self.lanes_of(node.arg(0)).into_iter().zip(self.lanes_of(node.arg(1)));
        let sums: Lanes = terms.map(|(x, y)| self.binary_with(node.op, node.flags, x, y)).collect();
        Some(self.build_vector(&sums))
    }

    pub(super) fn simplify_insert(&mut self, inst: Value) -> Option<Value> {
        self.as_insert(inst)?;
        // No lane can hold the insert itself, so that marks the ones still open.
        let mut lanes = Lanes::from_elem(inst, self.ty(inst).lanes() as usize);
        let mut base = inst;
        while let Some((vector, element, lane)) = self.as_insert(base) {
            if let Some(slot) = lanes.get_mut(lane as usize).filter(|slot| **slot == inst) {
                *slot = element;
            }
            base = vector;
        }
        for (index, lane) in lanes.iter_mut().enumerate().filter(|(_, lane)| **lane == inst) {
            *lane = self.lane(base, index as u32);
        }
        Some(self.build_vector(&lanes))
    }

    pub(super) fn simplify_build(&mut self, inst: Value) -> Option<Value> {
        let (lanes, ty) = (self.func.args(inst), self.ty(inst));
        let mut defined = lanes.iter().enumerate().filter(|&(_, &lane)| !self.is_undefined(lane));
        let undef = lanes.iter().copied().find(|&lane| self.func[lane].op == Op::Undef);
        let Some((_, &first)) = defined.clone().next() else {
            return Some(self.open_like(undef.unwrap_or(lanes[0]), ty));
        };
        if lanes.iter().all(|&lane| self.func[lane].op.is_constant()) {
            let lanes = Lanes::from_slice(lanes);
            return Some(self.func.intern(Node::new(Op::Aggregate, ty), &lanes));
        }
        let (source, _) = self.as_constant_op(first, Op::ExtractElement)?;
        let is_in_place =
            |(index, &lane)| self.as_constant_op(lane, Op::ExtractElement) == Some((source, index as u64));
        let fills_gaps = undef.is_none_or(|undef| self.may_stand_for(source, undef));
        (self.ty(source) == ty && fills_gaps && defined.all(is_in_place)).then_some(source)
    }

    pub(super) fn simplify_extract(&mut self, inst: Value) -> Option<Value> {
        let (vector, index) = (self.func[inst].arg(0), self.func[inst].arg(1));
        let (source, lane) = (self.func[vector], self.bits(index)?);
        if lane >= source.ty.lanes().into() {
            return Some(self.poison(self.ty(inst)));
        }
        let lane = lane as u32;
        match source.op {
            _ if self.is_built(vector) => Some(self.lane(vector, lane)),
            Op::Shuffle => {
                Some(self.picked_lane(source.arg(0), source.arg(1), self.func.shuffle_mask(vector)[lane as usize]))
            }
            Op::Bitcast
                if lane == 0
                    && !self.is_lowering()
                    && self.has_one_use(vector)
                    && source.ty.is_int()
                    && source.ty.lanes() > 1
                    && let whole = self.ty(source.arg(0))
                    && whole.is_int()
                    && !whole.is_vector() =>
            {
                Some(self.trunc(source.arg(0), source.ty.element()))
            }
            Op::Bitcast if let Some(value) = self.extract_recast(source.arg(0), source.ty, lane) => Some(value),
            _ => {
                // One type of index, so that equal extracts get one number.
                if self.ty(index) != Type::I32 {
                    self.func.args_mut(inst)[1] = self.constant(Type::I32, lane.into());
                }
                None
            }
        }
    }

    /// A lane of `source`, seen as a vector of type `view`, from the lanes that it was built of.
    fn extract_recast(&mut self, source: Value, view: Type, lane: u32) -> Option<Value> {
        let (parts, lanes, element) = (self.ty(source).lanes(), view.lanes(), view.element());
        if !self.ty(source).is_vector() && lanes == 1 {
            return Some(self.bitcast(source, element));
        }
        if self.func[source].op != Op::BuildVector {
            return None;
        }
        if parts == lanes {
            let part = self.lane(source, lane);
            Some(self.bitcast(part, element))
        } else if lanes % parts == 0 {
            let (part, each) = (self.lane(source, lane / (lanes / parts)), lanes / parts);
            let pieces = self.bitcast(part, element.vector(each));
            Some(self.extract_element(pieces, lane % each))
        } else if parts % lanes == 0 && lanes > 1 {
            let each = (parts / lanes) as usize;
            let pieces = Lanes::from_slice(&self.func.args(source)[lane as usize * each..][..each]);
            let joined = self.build_vector(&pieces);
            Some(self.bitcast(joined, element))
        } else {
            None
        }
    }

    pub(super) fn simplify_shuffle(&mut self, inst: Value) -> Option<Value> {
        let (first, second, ty) = (self.func[inst].arg(0), self.func[inst].arg(1), self.ty(inst));
        let (mask, lanes) = (self.func.shuffle_mask(inst), self.ty(first).lanes());
        let is_run_from =
            |start| mask.iter().zip(start..).all(|(&pick, lane)| pick == lane || pick == Function::POISON_LANE);
        if ty.lanes() == lanes && (is_run_from(0) || is_run_from(lanes)) {
            return Some(if is_run_from(0) { first } else { second });
        }
        let opens = |source: Value| matches!(self.func[source].op, Op::BuildVector | Op::Shuffle);
        let is_opened = (opens(first) || opens(second)) && !self.target.has_shuffles();
        if !(is_opened || self.is_built(first) && self.is_built(second)) {
            return None;
        }
        let mask = SmallVec::<[u32; 32]>::from_slice(mask);
        let lanes: Lanes = mask.into_iter().map(|pick| self.picked_lane(first, second, pick)).collect();
        Some(self.build_vector(&lanes))
    }
}
