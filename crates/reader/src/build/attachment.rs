//! The metadata on an instruction that changes its code.

use planish_ir::{Access, Block, Effects, Flags, Keyword, Node, Op, SymbolId, Type, Value};
use smallvec::SmallVec;

use super::Builder;
use super::attributes::largest_in_range;

/// An operand of a `!{...}` node.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// The bits of a scalar.
    Number(u64),
    Text(&'a [u8]),
    /// What the syntax finds the node by.
    Node(u32),
    Symbol(SymbolId),
    /// Any other constant, by its type.
    Constant(Type),
    Other,
}

pub type Items<'a> = SmallVec<[Item<'a>; 4]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attachment {
    Weights,
    Range,
    Precision,
    ExcludedSpaces,
    Synchronised,
    /// Its presence is its whole meaning.
    Flag(Access),
}

/// More operands than any node that matters has, but for branch weights.
const FEW: usize = 16;

/// The address space of the stack, as `!noalias.addrspace` numbers it.
const STACK_SPACE: u64 = 5;

impl Attachment {
    pub fn named(name: &[u8]) -> Option<Attachment> {
        Some(match name {
            b"prof" => Attachment::Weights,
            b"range" => Attachment::Range,
            b"fpmath" => Attachment::Precision,
            b"noalias.addrspace" => Attachment::ExcludedSpaces,
            b"mmra" => Attachment::Synchronised,
            _ => Attachment::Flag(Access::from_keyword(name)?),
        })
    }
}

impl Builder<'_> {
    /// How many of the node's operands to read. `None` if it says nothing of this instruction.
    pub fn operands_needed(&self, inst: Value, attachment: Attachment) -> Option<usize> {
        let op = self.func[inst].op;
        let has_access = match op {
            Op::Intrinsic(intrinsic) => intrinsic.effects().intersects(Effects::READS | Effects::WRITES),
            op => matches!(op, Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg | Op::Fence),
        };
        match attachment {
            Attachment::Weights => op.is_terminator().then(|| self.func.args(inst).len() + FEW),
            Attachment::Range | Attachment::Precision => Some(FEW),
            Attachment::ExcludedSpaces => has_access.then_some(FEW),
            Attachment::Synchronised => (op == Op::Fence).then_some(FEW),
            Attachment::Flag(_) => has_access.then_some(0),
        }
    }

    pub fn attach(&mut self, block: Block, inst: Value, attachment: Attachment, items: &[Item]) {
        let mut ranges = items.chunks_exact(2).map(|pair| (pair[0].number(), pair[1].number()));
        let has_stack = |(low, high): (Option<u64>, Option<u64>)| Some((low?..high?).contains(&STACK_SPACE));
        let node = &mut self.func[inst];
        match (attachment, items) {
            (Attachment::Weights, [Item::Text(b"branch_weights"), weights @ ..]) => {
                let numbers = weights.iter().filter_map(Item::number);
                self.func.blocks[block].weights = numbers.map(|weight| weight as u32).collect();
            }
            (Attachment::Range, _) if (2..FEW).contains(&items.len()) => {
                self.bound(inst, ranges.try_fold(0, |most, (low, high)| Some(largest_in_range(low, high)?.max(most))));
            }
            (Attachment::Precision, &[Item::Number(ulps), ..]) if f32::from_bits(ulps as u32) >= 2.5 => {
                node.flags |= Flags::RELAXED_PRECISION;
            }
            (Attachment::ExcludedSpaces, _) if ranges.any(|range| has_stack(range) == Some(true)) => {
                node.data |= Access::NOT_STACK.bits();
            }
            (Attachment::Synchronised, [Item::Text(b"amdgpu-synchronize-as" | b"amdgpu-as"), Item::Text(b"local")]) => {
                node.data |= Access::LOCAL_ONLY.bits();
            }
            (Attachment::Flag(flag), _) => node.data |= flag.bits(),
            _ => {}
        }
    }

    /// A string as the argument of an intrinsic.
    pub fn metadata_string(&mut self, text: &[u8]) -> Value {
        self.func.strings.push(String::from_utf8_lossy(text).into());
        self.func.add(Node::new(Op::Metadata, Type::METADATA).with_data(self.func.strings.len() as u32 - 1), &[])
    }
}

impl Item<'_> {
    pub fn node(&self) -> Option<u32> {
        if let &Item::Node(node) = self { Some(node) } else { None }
    }

    pub fn number(&self) -> Option<u64> {
        if let &Item::Number(bits) = self { Some(bits) } else { None }
    }
}
