//! Gives values their partners.
//!
//! The lanes of a vector that is built or taken apart are partners from the start. From those that are built,
//! partnership spreads to operands; from all, it spreads to users. What is then left pairs with a like neighbour. It
//! also spreads through phis, and through operations that have no packed form, since what lies beyond may have one.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Digest, Function, IdTable, Op, Type, Value};

use super::form::{Form, is_half, is_lane, is_word, owner};
use super::survey::Survey;

/// How many instructions apart two may be that are paired for no better reason than being alike.
const NEIGHBOURHOOD: u32 = 64;
const MOST_OPERANDS: usize = 8;
/// So many packed operations save more than the copies cost that put two words side by side for them.
pub const FEWEST_SHARERS: u32 = 3;

/// A value's place in a pair. The pair is named by its low member, or by its vector and its number there.
#[derive(Clone, Copy)]
struct Slot {
    pair: (Value, u32),
    is_high: bool,
}

/// What it takes to have two values as the lanes of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    /// One of them is in another pair.
    Clash,
    /// Two different constants.
    Constants,
    /// Neither has a partner yet.
    Open,
    Splat,
    Swapped,
    InOrder,
}

#[derive(Default)]
pub(super) struct Matching {
    /// The low member of each value's pair.
    lows: Vec<PackedOption<Value>>,
    /// Low member first.
    pub pairs: Vec<[Value; 2]>,
    /// So many of the pairs have passed partnership on to their operands.
    spread: usize,
    /// The latest instruction of each signature.
    waiting: IdTable<Value>,
}

impl Matching {
    pub fn find(&mut self, survey: &Survey, order: &[Block]) {
        let func = survey.func;
        self.lows.clear();
        self.lows.resize(func.value_count(), None.into());
        (self.spread, _) = (0, self.pairs.clear());
        for lanes in built_pairs(func) {
            self.link(survey, lanes);
        }
        self.spread_to_operands(survey);
        for is_strict in [true, false] {
            self.waiting.clear();
            for &inst in order.iter().flat_map(|&block| &func.blocks[block].insts) {
                if is_lane(func[inst].ty) && self.is_single(func, inst) && !survey.is_contracted(inst) {
                    self.offer(survey, inst, is_strict);
                }
            }
        }
    }

    pub fn fit(&self, func: &Function, lanes: [Value; 2]) -> Fit {
        let [low, high] = lanes.map(|lane| owner(func, lane));
        if low == high || func[low].op.is_undefined() || func[high].op.is_undefined() {
            return Fit::Splat;
        }
        match (self.slot(func, low), self.slot(func, high)) {
            _ if func[low].op.is_constant() && func[high].op.is_constant() => Fit::Constants,
            (None, None) => Fit::Open,
            (Some(low), Some(high)) if low.pair == high.pair => match (low.is_high, high.is_high) {
                (false, true) => Fit::InOrder,
                (true, false) => Fit::Swapped,
                _ => Fit::Splat,
            },
            _ => Fit::Clash,
        }
    }

    /// Whether the value was given its partner here, and was not made beside it.
    pub fn is_matched(&self, value: Value) -> bool {
        self.lows[value.index()].is_some()
    }

    /// The forms of two instructions that do the same, with their operands in the order that fits best.
    pub fn align(&self, survey: &Survey, lanes: [Value; 2]) -> Option<[Form; 2]> {
        let func = survey.func;
        let is_like = func[lanes[0]].ty == func[lanes[1]].ty && survey.depth(lanes[0]) == survey.depth(lanes[1]);
        if !is_like || lanes.iter().any(|&lane| func.args(lane).len() > MOST_OPERANDS) {
            return None;
        }
        let [low, high] = lanes.map(|lane| survey.form(lane));
        let score = |high: &Form| {
            let score = |lanes: [Value; 2]| match self.fit(func, lanes) {
                Fit::Clash => 0,
                Fit::Constants => 4,
                Fit::Open => 4 + u32::from(func[lanes[0]].op == func[lanes[1]].op),
                _ => 7,
            };
            (low.negated == high.negated).then(|| operand_pairs(&low, high).take(2).map(score).sum::<u32>())
        };
        (low.op == high.op && low.operands.len() == high.operands.len()).then_some(())?;
        let other = high.commutes().then(|| high.clone().commuted());
        let high = other.filter(|other| score(other) > score(&high)).unwrap_or(high);
        (low.negated == high.negated).then_some([low, high])
    }

    /// `None` for a value that can be in any register.
    fn slot(&self, func: &Function, value: Value) -> Option<Slot> {
        if let Some(low) = self.lows[value.index()].expand() {
            return Some(Slot { pair: (low, u32::MAX), is_high: low != value });
        }
        let node = &func[value];
        let (whole, lane) = match node.op {
            Op::ExtractElement => (node.arg(0), func[node.arg(1)].bits()? as u32),
            Op::Trunc if node.ty == Type::I16 => match &func[node.arg(0)] {
                shift if shift.op == Op::LShr && func[shift.arg(1)].bits() == Some(16) => (shift.arg(0), 1),
                _ => (node.arg(0), 0),
            },
            Op::Trunc | Op::ExtractValue | Op::Bitcast => (value, 0),
            op if op.is_leaf() => (value, 0),
            _ => return None,
        };
        Some(Slot { pair: (whole, lane / 2), is_high: lane % 2 == 1 })
    }

    fn is_single(&self, func: &Function, inst: Value) -> bool {
        func[inst].op != Op::Phi && self.slot(func, inst).is_none()
    }

    /// Whether two values that have no partners could be kept side by side at no cost.
    fn can_link(&self, survey: &Survey, lanes: [Value; 2]) -> bool {
        let func = survey.func;
        let [low, high] = lanes.map(|lane| owner(func, lane));
        let inputs = func.args(low).iter().zip(func.args(high)).map(|(&low, &high)| [low, high]);
        let needs_no_copy = |inputs: [Value; 2]| {
            inputs.iter().any(|&input| func[input].op.is_constant())
                || !matches!(self.fit(func, inputs), Fit::Clash | Fit::Swapped)
        };
        match (func[low].op, func[high].op) {
            (Op::Phi, Op::Phi) => {
                survey.can_meet([low, high]) && inputs.len() <= MOST_OPERANDS && inputs.into_iter().all(needs_no_copy)
            }
            (low, high) => low != Op::Phi && high != Op::Phi,
        }
    }

    fn link(&mut self, survey: &Survey, lanes: [Value; 2]) {
        let [low, high] = lanes.map(|lane| owner(survey.func, lane));
        if self.fit(survey.func, lanes) == Fit::Open && self.can_link(survey, lanes) {
            [self.lows[low.index()], self.lows[high.index()]] = [low.into(); 2];
            self.pairs.push([low, high]);
        }
    }

    /// Whether a packed instruction could read all its operands where they are, or from a copy that many may share.
    fn can_read(&self, survey: &Survey, [low, high]: &[Form; 2], may_copy: bool) -> bool {
        let is_shared = |lane: Value| survey.func[lane].ty == Type::F32 && survey.uses.count(lane) >= FEWEST_SHARERS;
        operand_pairs(low, high).all(|lanes| match self.fit(survey.func, lanes) {
            Fit::Clash => may_copy && lanes.iter().all(|&lane| is_shared(lane)),
            Fit::Open => self.can_link(survey, lanes),
            _ => true,
        })
    }

    /// Whether two values that need not be partners lose nothing by it.
    fn is_promising(&self, survey: &Survey, lanes: [Value; 2]) -> bool {
        let lanes = lanes.map(|lane| owner(survey.func, lane));
        let forms = (self.fit(survey.func, lanes) == Fit::Open).then(|| self.align(survey, lanes)).flatten();
        forms.is_some_and(|forms| !survey.is_packable(lanes[0], &forms[0]) || self.can_read(survey, &forms, true))
    }

    fn spread_to_operands(&mut self, survey: &Survey) {
        while let Some(&lanes) = self.pairs.get(self.spread) {
            self.spread += 1;
            let Some(forms) = self.align(survey, lanes) else { continue };
            let is_packable = survey.is_packable(lanes[0], &forms[0]);
            if is_packable && forms[0].op != Op::Phi && !self.can_read(survey, &forms, true) {
                continue;
            }
            let is_bound = is_packable || forms[0].op == Op::Phi;
            for operands in operand_pairs(&forms[0], &forms[1]) {
                let [ty, other] = operands.map(|operand| survey.func[operand].ty);
                // How words are paired says nothing of where the halves are that they were made from.
                let is_data = is_word(ty) || is_half(ty) && is_half(survey.func[lanes[0]].ty);
                if is_data && ty == other && (is_bound || self.is_promising(survey, operands)) {
                    self.link(survey, operands);
                }
            }
        }
    }

    /// Pairs an instruction with the last one like it, or leaves it waiting for the next.
    fn offer(&mut self, survey: &Survey, inst: Value, is_strict: bool) {
        let (func, form) = (survey.func, survey.form(inst));
        let is_packable = survey.is_packable(inst, &form);
        let Some(signature) = self.signature(survey, inst, &form, is_strict, is_packable) else { return };
        let Some(last) = self.waiting.find_or_add(signature, inst, |_| true) else { return };
        let mut lanes = [std::mem::replace(last, inst), inst];
        let is_near = is_strict || survey.distance(lanes) <= NEIGHBOURHOOD;
        if !is_near || !self.is_single(func, lanes[0]) || is_packable && !survey.can_meet(lanes) {
            return;
        }
        let Some(forms) = self.align(survey, lanes).filter(|forms| !is_packable || self.can_read(survey, forms, false))
        else {
            return;
        };
        let count = |fit| operand_pairs(&forms[0], &forms[1]).filter(|&lanes| self.fit(func, lanes) == fit).count();
        if count(Fit::Swapped) > count(Fit::InOrder) {
            lanes.reverse();
        }
        self.link(survey, lanes);
        self.spread_to_operands(survey);
    }

    /// What two instructions share if their operands are partners. Unless it is strict, so may operands that have none.
    fn signature(&self, survey: &Survey, inst: Value, form: &Form, is_strict: bool, packs: bool) -> Option<Digest> {
        let func = survey.func;
        let mut pairs = [None; 3];
        let mut has_partner = false;
        for (pair, &operand) in pairs.iter_mut().zip(&form.operands) {
            let operand = owner(func, operand);
            let is_data = is_word(func[operand].ty) || is_half(func[operand].ty.element());
            let slot = self.slot(func, operand).filter(|_| is_data);
            has_partner |= slot.is_some() && !func[operand].op.is_leaf();
            *pair = slot.map(|slot| slot.pair).or((is_strict && packs).then_some((operand, 0)));
        }
        if form.commutes() {
            pairs[..2].sort_unstable();
        }
        // Nothing is gained by pairing halves that must both be put into a register first.
        let may_start = !is_strict && packs && !is_half(func[inst].ty);
        let key = (survey.uses.home(inst), form.op, form.negated.count_ones(), survey.depth(inst), pairs);
        (has_partner || may_start).then(|| Digest::of(key))
    }
}

pub(super) fn operand_pairs(low: &Form, high: &Form) -> impl Iterator<Item = [Value; 2]> {
    low.operands.iter().zip(&high.operands).map(|(&low, &high)| [low, high])
}

/// The neighbouring lanes of each vector of words or halves that is built.
pub(super) fn built_pairs(func: &Function) -> impl Iterator<Item = [Value; 2]> {
    let holds_lanes = |ty: Type| is_word(ty.element()) || is_half(ty.element());
    let vectors = func.insts().filter(move |&inst| func[inst].op == Op::BuildVector && holds_lanes(func[inst].ty));
    vectors.flat_map(|vector| func.args(vector).as_chunks().0).copied()
}
