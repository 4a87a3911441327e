//! Loops round the operations that need a uniform operand and have a divergent one.
//!
//! Each iteration takes the first active lane's operand, and runs the operation for all lanes that share it:
//!
//! ```text
//! head:  chosen = readfirstlane operand;  shares = operand == chosen;  br shares, body, tail
//! body:  result = operation(chosen);  br tail
//! tail:  result' = phi [poison, head], [result, body];  br shares, rest, head
//! ```
//!
//! Ensures: if it returns true, the graph is valid but no longer in canonical order.

use planish_ir::{Block, Function, IntPredicate, Intrinsic, Module, Node, Op, ParamFlags, Position, Type, Value};
use smallvec::SmallVec;

use super::buffer::BufferAccess;
use super::image;
use crate::flow::uniformity::{Level, Uniformity};

#[inline]
fn may_have_scalar_args(node: &Node) -> bool {
    !node.effects().is_empty() || node.op == Op::Intrinsic(Intrinsic::AmdgcnSBufferLoad)
}

/// The places of the arguments that must be uniform.
fn scalar_args(func: &Function, value: Value) -> SmallVec<[usize; 2]> {
    match func[value].op {
        Op::Call => {
            let params = func.calls[func[value].data as usize].params.iter();
            let in_sgprs = params.filter(|(_, attributes)| attributes.flags.contains(ParamFlags::IN_REGISTER));
            [0].into_iter().chain(in_sgprs.map(|&(index, _)| 1 + index as usize)).collect()
        }
        Op::Intrinsic(intrinsic) if intrinsic.is_image() => {
            func.image(value).into_iter().flat_map(|(image, _)| image::scalar_args(image)).collect()
        }
        Op::Intrinsic(Intrinsic::AmdgcnSBufferLoad) => SmallVec::from_slice(&[0]),
        Op::Intrinsic(intrinsic) => {
            BufferAccess::of(intrinsic).iter().flat_map(|access| access.scalar_args()).collect()
        }
        _ => SmallVec::new(),
    }
}

/// Each operation that needs a loop, by its block and its index there, with the places of its divergent arguments.
pub fn find(func: &Function, uniformity: &Uniformity) -> Vec<(Block, usize, SmallVec<[usize; 2]>)> {
    let mut found = Vec::new();
    for (block, data) in func.blocks.iter() {
        for (at, &value) in data.insts.iter().enumerate().filter(|&(_, &value)| may_have_scalar_args(&func[value])) {
            let mut places = scalar_args(func, value);
            places.retain(|&mut place| uniformity.level_at(func.args(value)[place], block) == Level::Divergent);
            if !places.is_empty() {
                found.push((block, at, places));
            }
        }
    }
    found
}

/// Returns whether it changed anything.
pub fn run(module: &Module, func: &mut Function, uniformity: &Uniformity) -> bool {
    let found = find(func, uniformity);
    // From the end, so that splitting a block leaves the earlier places as they are.
    found.iter().rev().for_each(|(block, at, places)| wrap(module, func, *block, *at, places));
    !found.is_empty()
}

fn wrap(module: &Module, func: &mut Function, block: Block, at: usize, places: &[usize]) {
    let rest = func.split_block(block, at + 1);
    let result = func.blocks[block].insts.pop().expect("the operation is the last that stays");
    let [head, body, tail] = [(); 3].map(|()| func.add_block());
    let (operation, mut args) = (func[result], func.args(result).to_vec());

    let mut writer = Writer { module, func, block: head, position: operation.position, shares: None };
    places.iter().for_each(|&place| args[place] = writer.first_lane(args[place]));
    let shares = writer.shares.expect("some argument diverges");

    // The old node becomes the phi, so that its users need no change.
    let moved = func.add(operation, &args);
    func.blocks[body].insts.push(moved);
    if operation.ty != Type::VOID {
        let poison = func.poison(operation.ty);
        func[result] = Node::new(Op::Phi, operation.ty).at(operation.position);
        func.set_args(result, &[poison, moved]);
        func.blocks[tail].insts.push(result);
    }
    for (from, targets) in [(block, &[head][..]), (head, &[body, tail]), (body, &[tail]), (tail, &[rest, head])] {
        let condition = &[shares][..targets.len() - 1];
        let op = if condition.is_empty() { Op::Jump } else { Op::Branch };
        let terminator = func.add(Node::new(op, Type::VOID).at(operation.position), condition);
        func.blocks[from].insts.push(terminator);
        targets.iter().for_each(|&target| func.add_edge(from, target));
    }
}

/// Writes the head of a loop, in operations that the selector takes.
struct Writer<'a> {
    module: &'a Module,
    func: &'a mut Function,
    block: Block,
    position: Position,
    /// Whether a lane has the first lane's value of each operand so far.
    shares: Option<Value>,
}

impl Writer<'_> {
    fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add(Node::new(op, ty).at(self.position), args);
        self.func.blocks[self.block].insts.push(value);
        value
    }

    fn first_lane(&mut self, operand: Value) -> Value {
        let ty = self.func[operand].ty;
        let bits = self.module.layout.bits(ty);
        if bits < 16 {
            let word = self.add(Op::ZExt, Type::I32, &[operand]);
            let chosen = self.first_lane(word);
            return self.add(Op::Trunc, ty, &[chosen]);
        }
        let chosen = self.add(Op::Intrinsic(Intrinsic::AmdgcnReadfirstlane), ty, &[operand]);
        // Bits are compared, or a lane that holds a NaN would never match.
        let piece = match ty.element() {
            pointer if pointer.is_pointer() && self.module.layout.bits(pointer) <= 64 => pointer,
            _ => Type::int(1 << bits.trailing_zeros().min(6)),
        };
        let count = bits / self.module.layout.bits(piece);
        let pieces = if count > 1 { piece.vector(count) } else { piece };
        let sides =
            [operand, chosen].map(|side| if ty == pieces { side } else { self.add(Op::Bitcast, pieces, &[side]) });
        for index in 0..count {
            let index = self.func.constant(Type::I32, index.into());
            let sides =
                sides.map(|side| if count > 1 { self.add(Op::ExtractElement, piece, &[side, index]) } else { side });
            let is_equal = self.add(Op::ICmp(IntPredicate::Eq), Type::I1, &sides);
            self.shares = Some(self.shares.map_or(is_equal, |shares| self.add(Op::And, Type::I1, &[shares, is_equal])));
        }
        chosen
    }
}
