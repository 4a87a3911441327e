//! How a sum is best computed in its loop, and what that and the code as it stands cost on each iteration.

use planish_ir::{Block, Function, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sum::{Scope, Sum, Term, Terms, Widening};
use crate::analysis::low_mask;
use crate::motion::{Registers, Room};
use crate::{Addressing, Target};

/// What instructions are worth: scalar ones, and vector ones. A wide addition takes one or two, and a product is slow.
const PLAIN: [f32; 2] = [3.0, 4.0];
const WIDE: [f32; 2] = [6.0, 7.0];
/// One vector instruction adds a scaled word to a wide value.
const SCALED_ADDITION: f32 = 5.0;
const PRODUCT: [f32; 2] = [3.0, 6.0];
const WIDE_PRODUCT: [f32; 2] = [12.0, 16.0];
/// What an iteration is charged for each term that is computed before the loop.
const SETUP: f32 = 0.5;

/// Terms that are added up in one type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Series {
    pub ty: Type,
    /// Those that one phi or one invariant stands for.
    pub regular: Terms,
    /// Those that each iteration adds to that, uniform ones first.
    pub irregular: Terms,
}

pub(super) struct Plan {
    pub base: Series,
    /// For an address with a uniform base: each lane's offset from that, as an unsigned word.
    pub offset: Option<Series>,
    pub constant: u64,
    /// An access takes the constant for nothing.
    pub has_free_constant: bool,
}

impl Series {
    fn new(scope: &Scope, ty: Type, terms: impl Iterator<Item = Term>) -> Series {
        let (regular, mut irregular): (Terms, Terms) = terms.partition(|term| scope.is_regular(term));
        irregular.sort_by_key(|term| scope.is_vector(term));
        Series { ty, regular, irregular }
    }
}

pub(super) fn addressing(target: &dyn Target, ty: Type) -> Addressing {
    if ty.is_pointer() { target.addressing(ty.address_space()) } else { Addressing::Whole }
}

impl Plan {
    pub fn new(target: &dyn Target, func: &Function, scope: &Scope, ty: Type, sum: &Sum) -> Plan {
        let (addressing, mask) = (addressing(target, ty), low_mask(scope.layout.bits(ty)));
        let terms = sum.terms.iter().map(|&term| Term { scale: term.scale & mask, ..term }).filter(|it| it.scale != 0);
        let lanes = terms.clone().filter(|term| scope.is_vector(term));
        let largest = lanes.clone().try_fold(0u64, |total, term| total.checked_add(largest(func, scope, &term)?));
        let splits = addressing == Addressing::UniformBase && largest.is_some_and(|it| (1..1 << 32).contains(&it));
        Plan {
            base: Series::new(scope, ty, terms.clone().filter(|term| !splits || !scope.is_vector(term))),
            offset: splits.then(|| Series::new(scope, Type::I32, lanes)),
            constant: sum.constant,
            has_free_constant: addressing != Addressing::Whole,
        }
    }
}

/// The most that a term can be, if it is never negative.
fn largest(func: &Function, scope: &Scope, term: &Term) -> Option<u64> {
    let mut atoms = [term.atom, term.factor].into_iter().flatten();
    atoms.try_fold(Some(term.scale).filter(|_| !term.is_step)?, |product, (value, widening)| {
        let ty = Some(func[value].ty).filter(|ty| ty.is_int() && widening != Widening::Signed)?;
        product.checked_mul(scope.facts.known_bits(value).max() & low_mask(ty.element_bits()))
    })
}

/// The cost of the plans of one group. What two of them share counts once.
#[derive(Default)]
pub(super) struct Bill {
    pub work: f32,
    pub registers: Registers,
    regulars: FxHashSet<(Type, Terms)>,
    /// The last block in which each was computed.
    computed: FxHashMap<Series, Block>,
}

impl Bill {
    pub fn add(&mut self, func: &Function, scope: &Scope, room: &Room, plan: &Plan, inst: Value) {
        let is_new = self.add_series(func, scope, room, &plan.base, inst);
        plan.offset.as_ref().inspect(|offset| _ = self.add_series(func, scope, room, offset, inst));
        if !is_new && !plan.has_free_constant {
            let is_vector = plan.base.regular.iter().chain(&plan.base.irregular).any(|term| scope.is_vector(term));
            self.work += scope.share(inst) * addition(scope, plan.base.ty)[usize::from(is_vector)];
        }
    }

    fn add_series(&mut self, func: &Function, scope: &Scope, room: &Room, series: &Series, inst: Value) -> bool {
        let (addition, is_wide) = (addition(scope, series.ty), scope.layout.bits(series.ty) == 64);
        let mut is_vector = series.regular.iter().any(|term| scope.is_vector(term));
        let (block, share) = (scope.uses.home(inst), scope.share(inst));
        let is_at_hand =
            |&earlier: &Block| series.irregular.is_empty() || scope.flow.dominators.dominates(earlier, block);
        let is_new = !self.computed.get(series).is_some_and(is_at_hand);
        if !series.regular.is_empty() && self.regulars.insert((series.ty, series.regular.clone())) {
            self.work += SETUP * series.regular.len() as f32;
            self.registers += room.registers(series.ty, is_vector);
            let steps = || series.regular.iter().filter(|term| term.is_step);
            if steps().next().is_some() {
                self.work += addition[usize::from(is_vector)];
            }
            // Steps are often the same for many, and a uniform one is cheap to hold.
            if steps().any(|term| scope.is_vector(term)) {
                self.registers += room.registers(series.ty, true);
            }
        }
        for (index, term) in series.irregular.iter().enumerate().filter(|_| is_new) {
            let bank = usize::from(scope.is_vector(term));
            let is_word = |value: Value| scope.layout.bits(func[value].ty) <= 32;
            let scaling = match (term.factor, term.scale) {
                (None, 1) => 0.0,
                // The vector unit shifts as it adds.
                (None, scale) if scale.is_power_of_two() => [PLAIN[0], 0.0][bank],
                _ if is_wide && !term.values().all(is_word) => WIDE_PRODUCT[bank] + PLAIN[bank],
                (None, _) | (_, 1) => PRODUCT[bank],
                _ => PRODUCT[bank] + PLAIN[bank],
            };
            is_vector |= bank == 1;
            let is_first = index == 0 && series.regular.is_empty() && term.scale == 1;
            self.work += share * (scaling + if is_first { 0.0 } else { addition[usize::from(is_vector)] });
        }
        if is_new {
            self.computed.insert(series.clone(), block);
        }
        is_new
    }
}

fn addition(scope: &Scope, ty: Type) -> [f32; 2] {
    if scope.layout.bits(ty) == 64 { WIDE } else { PLAIN }
}

/// What an instruction costs as it stands.
pub(super) fn cost(target: &dyn Target, func: &Function, scope: &Scope, inst: Value) -> f32 {
    let (node, bank) = (&func[inst], usize::from(scope.banks.is_vector(inst)));
    let is_wide = scope.layout.bits(node.ty) == 64;
    let is_word = |value: Value| scope.facts.known_bits(value).active_bits() <= 32;
    let is_extended = |value: Value| is_word(value) || scope.facts.sign_bits(value) > 32;
    let is_scaled_word = |&value: &Value| {
        is_extended(value) || matches!(func[value].op, Op::Shl | Op::Mul) && is_extended(func[value].arg(0))
    };
    let is_sum = |op: Op| matches!(op, Op::Add | Op::Or | Op::PtrAdd);
    let user = scope.uses.only_user(inst).filter(|&user| bank == 1 && scope.uses.home(user) == scope.uses.home(inst));
    let user = user.map(|user| func[user].op);
    let free_offset = || match addressing(target, node.ty) {
        Addressing::Whole => false,
        _ if func[node.arg(1)].op == Op::Const => true,
        addressing => {
            addressing == Addressing::UniformBase
                && bank == 1
                && !scope.banks.is_vector(node.arg(0))
                && is_word(node.arg(1))
        }
    };
    match node.op {
        Op::Phi | Op::ZExt | Op::Trunc => 0.0,
        Op::PtrAdd if free_offset() => 0.0,
        Op::SExt => [PLAIN[0], 0.0][bank],
        Op::Mul if is_wide && !(is_extended(node.arg(0)) && is_extended(node.arg(1))) => WIDE_PRODUCT[bank],
        Op::Mul if is_wide && bank == 0 => 2.0 * PRODUCT[0],
        Op::Mul if user.is_some_and(is_sum) => PRODUCT[1] - PLAIN[1],
        Op::Mul => PRODUCT[bank],
        Op::Shl if user.is_some_and(is_sum) && (!is_wide || is_extended(node.arg(0))) => 0.0,
        Op::Shl => PLAIN[bank],
        _ if is_wide && bank == 1 && func.args(inst).iter().any(is_scaled_word) => SCALED_ADDITION,
        // Two such steps are one instruction, and three are two.
        _ if !is_wide && user.is_some_and(|user| is_sum(user) || user == Op::Shl) => PLAIN[1] / 4.0,
        _ => addition(scope, node.ty)[bank],
    }
}
