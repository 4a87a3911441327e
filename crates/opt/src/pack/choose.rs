//! Decides which partners are packed: words wherever their operands fit, and halves in connected groups that gain.

use cranelift_entity::SecondaryMap;
use planish_ir::union_find::root;
use planish_ir::{Block, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::form::{Form, is_half, owner};
use super::matching::{FEWEST_SHARERS, Fit, Matching, built_pairs, operand_pairs};
use super::survey::Survey;
use crate::banks::Banks;

/// How many instructions the first of two may be delayed by. Its operands live so much longer.
const LONGEST_DELAY: u32 = 256;

pub(super) struct Pack {
    pub block: Block,
    pub lanes: [Value; 2],
    /// Of the products that were taken in, they name only those that nothing else needs.
    pub forms: [Form; 2],
}

/// Without `banks`, no halves are packed.
pub(super) fn packs(survey: &Survey, matching: &Matching, banks: Option<&Banks>) -> Vec<Pack> {
    let mut packs: Vec<Pack> =
        matching.pairs.iter().filter_map(|&lanes| pack(survey, matching, banks, lanes)).collect();
    drop_clashing(survey, matching, &mut packs);
    if packs.iter().any(|pack| is_half(survey.func[pack.lanes[0]].ty)) {
        let mut gains = gains(survey, matching, &packs).into_iter();
        packs.retain(|_| gains.next().is_some_and(|gain| gain > 0));
    }
    packs.sort_by_key(|pack| pack.block);
    packs
}

fn pack(survey: &Survey, matching: &Matching, banks: Option<&Banks>, lanes: [Value; 2]) -> Option<Pack> {
    let node = &survey.func[lanes[0]];
    let is_near = node.op == Op::Phi || survey.distance(lanes) <= LONGEST_DELAY;
    (survey.target.packs(node.op, node.ty) && is_near && survey.can_meet(lanes)).then_some(())?;
    let mut forms = matching.align(survey, lanes)?;
    let is_suitable = match node.op {
        _ if !is_half(node.ty) => true,
        Op::Select if forms[0].operands[0] != forms[1].operands[0] => false,
        // The scalar unit has no packed instructions.
        _ => lanes.iter().all(|&lane| banks.is_some_and(|banks| banks.is_vector(lane))),
    };
    for (form, lane) in forms.iter_mut().zip(lanes) {
        (is_suitable && survey.is_packable(lane, form)).then_some(())?;
        form.product.take_if(|product| survey.uses.only_user(*product) != Some(lane));
    }
    Some(Pack { block: survey.uses.home(lanes[0]), lanes, forms })
}

/// Drops the packs of words that would need a copy of an operand, unless enough of their block share it.
fn drop_clashing(survey: &Survey, matching: &Matching, packs: &mut Vec<Pack>) {
    let copies = |pack: &Pack| -> SmallVec<[(Block, [Value; 2]); 3]> {
        let needs_copy = |lanes: &[Value; 2]| {
            survey.func[lanes[0]].ty == Type::F32
                && !matches!(matching.fit(survey.func, *lanes), Fit::Splat | Fit::Swapped | Fit::InOrder)
        };
        operand_pairs(&pack.forms[0], &pack.forms[1]).filter(needs_copy).map(|lanes| (pack.block, lanes)).collect()
    };
    let mut sharers = FxHashMap::<_, u32>::default();
    for copies in packs.iter().map(copies).filter(|copies| copies.len() == 1) {
        *sharers.entry(copies[0]).or_default() += 1;
    }
    packs
        .retain(|pack| copies(pack).iter().all(|copy| sharers.get(copy).is_some_and(|&count| count >= FEWEST_SHARERS)));
}

/// For each pack, the instructions that are saved by it and all the packs of halves that it is connected to.
fn gains(survey: &Survey, matching: &Matching, packs: &[Pack]) -> Vec<i32> {
    let func = survey.func;
    let mut numbers = SecondaryMap::<Value, Option<u32>>::new();
    for (pack, number) in packs.iter().zip(0..) {
        pack.lanes.iter().for_each(|&lane| numbers[lane] = Some(number));
    }
    let maker = |lanes: [Value; 2]| {
        let [low, high] = lanes.map(|lane| numbers[owner(func, lane)]);
        low.filter(|_| low == high).map(|number| number as usize)
    };
    let mut gains: Vec<i32> = packs.iter().map(|pack| (pack.forms[0].op != Op::Phi).into()).collect();
    // The registers that are filled with two halves, or would have been.
    let mut filled = FxHashSet::default();
    for lanes in built_pairs(func).filter(|lanes| is_half(func[lanes[0]].ty)) {
        if filled.insert(lanes) && matching.fit(func, lanes) == Fit::InOrder {
            maker(lanes).inspect(|&maker| gains[maker] += 1);
        }
    }
    let mut groups: Vec<u32> = (0..packs.len() as u32).collect();
    for (number, pack) in packs.iter().enumerate().filter(|(_, pack)| is_half(func[pack.lanes[0]].ty)) {
        let selects_halves = !matches!(pack.forms[0].op, Op::Phi | Op::Select | Op::And | Op::Or | Op::Xor);
        for lanes in operand_pairs(&pack.forms[0], &pack.forms[1]).filter(|lanes| is_half(func[lanes[0]].ty)) {
            let is_one_register = match maker(lanes) {
                Some(maker) => {
                    let (own, other) = (root(&mut groups, number), root(&mut groups, maker));
                    groups[own] = other as u32;
                    true
                }
                None => !matching.is_matched(owner(func, lanes[0])),
            };
            let is_free = match matching.fit(func, lanes) {
                _ if lanes.iter().all(|&lane| func[lane].op.is_constant()) => true,
                Fit::InOrder => is_one_register,
                Fit::Swapped => is_one_register && selects_halves,
                Fit::Splat => selects_halves,
                _ => false,
            };
            gains[number] -= i32::from(!is_free && filled.insert(lanes));
        }
    }
    let mut totals = vec![0; packs.len()];
    (0..packs.len()).for_each(|number| totals[root(&mut groups, number)] += gains[number]);
    (0..packs.len()).map(|number| totals[root(&mut groups, number)]).collect()
}
