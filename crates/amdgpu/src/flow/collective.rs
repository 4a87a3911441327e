//! What one lane does for the whole wave: an atomic update of a uniform address, and making room on the stack.
//!
//! ```text
//! total = reduce operand;  rank = lanes before this one;  br rank == 0, body, rest
//! body:  old = atomicrmw address, total;  br rest
//! rest:  result = readfirstlane (phi [poison], [old]) + rank * operand
//! ```
//!
//! Ensures: if it returns true, the function is valid, but must be expanded and put in canonical order again.

use cranelift_entity::EntitySet;
use planish_amdgpu_isa::Gpu;
use planish_ir::{Access, AtomicOp, Block, Function, IntPredicate, Intrinsic, Node, Op, Position, Type, Value};
use planish_opt::Shape;

use super::uniformity::{Level, Uniformity};

use Intrinsic::*;

/// The reduction that joins the operands of many updates into that of one.
fn reduction(op: AtomicOp, ty: Type) -> Option<Intrinsic> {
    Some(match (op, ty) {
        (AtomicOp::FAdd, Type::F32 | Type::F64) => AmdgcnWaveReduceFadd,
        (_, ty) if !matches!(ty, Type::I32 | Type::I64) => return None,
        (AtomicOp::Add | AtomicOp::Sub, _) => AmdgcnWaveReduceAdd,
        (AtomicOp::And, _) => AmdgcnWaveReduceAnd,
        (AtomicOp::Or, _) => AmdgcnWaveReduceOr,
        (AtomicOp::Xor, _) => AmdgcnWaveReduceXor,
        (AtomicOp::Max, _) => AmdgcnWaveReduceMax,
        (AtomicOp::Min, _) => AmdgcnWaveReduceMin,
        (AtomicOp::UMax, _) => AmdgcnWaveReduceUmax,
        (AtomicOp::UMin, _) => AmdgcnWaveReduceUmin,
        _ => return None,
    })
}

/// Returns whether it changed anything.
pub fn run(func: &mut Function, gpu: Gpu, shape: &Shape, uniformity: &Uniformity, optimize: bool) -> bool {
    let mut found = Vec::new();
    for (block, data) in func.blocks.iter() {
        for (at, &value) in data.insts.iter().enumerate() {
            let (node, is_uniform) = (&func[value], |arg| uniformity.level_at(arg, block) != Level::Divergent);
            match node.op {
                Op::Alloca if !is_uniform(node.arg(0)) => found.push((block, at, false)),
                Op::AtomicRmw(op) if optimize && reduction(op, node.ty).is_some() => {
                    // A generic address may be on the stack, where each lane has its own.
                    let is_shared = func[node.arg(0)].ty.address_space() != crate::address_space::FLAT;
                    let is_plain = is_shared && !node.access().contains(Access::VOLATILE);
                    if is_plain && is_uniform(node.arg(0)) && !is_for_chosen_lane(func, shape, block) {
                        found.push((block, at, is_uniform(node.arg(1))));
                    }
                }
                _ => {}
            }
        }
    }
    if found.is_empty() {
        return false;
    }
    let mut used = EntitySet::new();
    used.extend(func.blocks.values().flat_map(|data| &data.insts).flat_map(|&value| func.args(value)).copied());
    let mut has_changed = false;
    // From the end, so that splitting a block leaves the earlier places as they are.
    for &(block, at, is_uniform) in found.iter().rev() {
        let value = func.blocks[block].insts[at];
        let mut writer = Writer { position: func[value].position, func, block, at };
        match writer.func[value].op {
            Op::Alloca => writer.largest_size(value),
            // Other results would need a scan.
            Op::AtomicRmw(AtomicOp::Add | AtomicOp::Sub) if is_uniform => writer.update_once(value, gpu, true),
            _ if !used.contains(value) => writer.update_once(value, gpu, is_uniform),
            _ => continue,
        }
        has_changed = true;
    }
    has_changed
}

/// Whether a test such as `id % 64 == 0` guards the block, so that the source has already left the work to one lane.
fn is_for_chosen_lane(func: &Function, shape: &Shape, block: Block) -> bool {
    const MOST_GUARDS: usize = 8;
    let dominators = shape.dominators.above(block);
    dominators.take(MOST_GUARDS).any(|block| match func.blocks[block].preds[..] {
        [edge] if func[func.terminator(edge.block)].op == Op::Branch => {
            chooses_lane(func, func[func.terminator(edge.block)].arg(0), edge.index == 0, 4)
        }
        _ => false,
    })
}

fn chooses_lane(func: &Function, condition: Value, holds: bool, depth: u32) -> bool {
    let (equal, both) = if holds { (IntPredicate::Eq, Op::And) } else { (IntPredicate::Ne, Op::Or) };
    match func[condition].op {
        Op::ICmp(predicate) if predicate == equal => is_of_lane_number(func, func[condition].arg(0), depth),
        op if op == both && depth > 0 => {
            func.args(condition).iter().any(|&arg| chooses_lane(func, arg, holds, depth - 1))
        }
        _ => false,
    }
}

fn is_of_lane_number(func: &Function, value: Value, depth: u32) -> bool {
    match func[value].op {
        Op::Intrinsic(AmdgcnWorkitemIdX | AmdgcnMbcntLo | AmdgcnMbcntHi) => true,
        Op::And | Op::Or | Op::Add | Op::ZExt | Op::Trunc if depth > 0 => {
            func.args(value).iter().any(|&arg| is_of_lane_number(func, arg, depth - 1))
        }
        _ => false,
    }
}

/// Inserts instructions at one place.
struct Writer<'a> {
    func: &'a mut Function,
    block: Block,
    at: usize,
    position: Position,
}

impl Writer<'_> {
    fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add(Node::new(op, ty).at(self.position), args);
        self.func.blocks[self.block].insts.insert(self.at, value);
        self.at += 1;
        value
    }

    fn reduce(&mut self, reduction: Intrinsic, value: Value) -> Value {
        let any_method = self.func.constant(Type::I32, 0);
        self.add(Op::Intrinsic(reduction), self.func[value].ty, &[value, any_method])
    }

    /// An `i32` as a number of this type.
    fn convert(&mut self, count: Value, ty: Type) -> Value {
        if ty == Type::I32 { count } else { self.add(if ty.is_float() { Op::UiToFp } else { Op::ZExt }, ty, &[count]) }
    }

    fn largest_size(&mut self, object: Value) {
        let size = self.add(Op::Trunc, Type::I32, &[self.func[object].arg(0)]);
        let most = self.reduce(AmdgcnWaveReduceUmax, size);
        self.func.args_mut(object)[0] = self.convert(most, Type::I64);
    }

    /// How many lanes are active, and how many of them come before this one.
    fn count_lanes(&mut self, gpu: Gpu) -> (Value, Value) {
        let (yes, zero) = (self.func.constant(Type::I1, 1), self.func.constant(Type::I32, 0));
        let active = self.add(Op::Intrinsic(AmdgcnBallot), Type::int(gpu.wave_size()), &[yes]);
        let count = self.add(Op::Intrinsic(Ctpop), self.func[active].ty, &[active]);
        if !gpu.is_wave64() {
            return (count, self.add(Op::Intrinsic(AmdgcnMbcntLo), Type::I32, &[active, zero]));
        }
        let half = self.func.constant(Type::I64, 32);
        let upper = self.add(Op::LShr, Type::I64, &[active, half]);
        let [count, low, high] = [count, active, upper].map(|wide| self.add(Op::Trunc, Type::I32, &[wide]));
        let rank = self.add(Op::Intrinsic(AmdgcnMbcntLo), Type::I32, &[low, zero]);
        (count, self.add(Op::Intrinsic(AmdgcnMbcntHi), Type::I32, &[high, rank]))
    }

    fn update_once(&mut self, result: Value, gpu: Gpu, is_uniform: bool) {
        let update = self.func[result];
        let (Op::AtomicRmw(op), ty, operand) = (update.op, update.ty, update.arg(1)) else { return };
        let (count, rank) = self.count_lanes(gpu);
        let total = match op {
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::FAdd if is_uniform => {
                let count = self.convert(count, ty);
                self.add(if ty.is_float() { Op::FMul } else { Op::Mul }, ty, &[operand, count])
            }
            _ if is_uniform && op != AtomicOp::Xor => operand,
            _ => self.reduce(reduction(op, ty).expect("only such updates are found"), operand),
        };
        let zero = self.func.constant(Type::I32, 0);
        let is_first = self.add(Op::ICmp(IntPredicate::Eq), Type::I1, &[rank, zero]);

        let (head, rest, body) = (self.block, self.func.split_block(self.block, self.at), self.func.add_block());
        self.add(Op::Branch, Type::VOID, &[is_first]);
        [body, rest].into_iter().for_each(|side| self.func.add_edge(head, side));
        let old = self.func.add(update, &[update.arg(0), total]);
        self.func.blocks[body].insts.push(old);
        self.func.add_jump(body, rest);

        // The old node is redefined, so that its users need no change. Only sums of uniform operands have any.
        (self.block, self.at) = (rest, 0);
        let poison = self.func.poison(ty);
        if !matches!(op, AtomicOp::Add | AtomicOp::Sub) || !is_uniform {
            return self.func.redefine(result, Op::Freeze, &[poison]);
        }
        let first = self.add(Op::Phi, ty, &[poison, old]);
        let (first, rank) = (self.add(Op::Intrinsic(AmdgcnReadfirstlane), ty, &[first]), self.convert(rank, ty));
        let before = self.add(Op::Mul, ty, &[operand, rank]);
        self.func.redefine(result, if op == AtomicOp::Add { Op::Add } else { Op::Sub }, &[first, before]);
    }
}
