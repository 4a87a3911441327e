//! Finds what is done with each stack object whose address goes nowhere.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Flags, Function, Intrinsic, Module, Op, Value};

use crate::Analyses;
use crate::kind::moved_type;

/// A pointer into a stack object.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub object: Value,
    /// The constant part of its offset.
    pub offset: i64,
    /// If the offset varies, the number of its variable part's low bits that are zero.
    pub variable: Option<u8>,
    /// The most that the variable part can be, unless it can be negative.
    slack: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// `llvm.lifetime.start`, after which the object's bytes are undefined.
    Start,
    End,
    Load,
    Store,
    /// The source of a `memcpy` or a `memmove`.
    CopyOut,
    /// Their destination, or that of a `memset`.
    CopyIn,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: Value,
    pub block: Block,
    /// Its place in a walk down the dominator tree.
    pub rank: u32,
    pub kind: Kind,
    pub pointer: Pointer,
    pub size: u64,
    /// The bytes of the object that it may touch. Empty if it lies outside.
    bytes: (u64, u64),
}

impl Use {
    pub fn is_marker(&self) -> bool {
        self.kind <= Kind::End
    }

    pub fn is_transfer(&self) -> bool {
        self.kind >= Kind::CopyOut
    }

    pub fn reads(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::CopyOut)
    }

    pub fn start(&self) -> u64 {
        self.bytes.0
    }

    pub fn end(&self) -> u64 {
        self.bytes.1
    }
}

#[derive(Default)]
pub(super) struct Usage {
    pointers: Vec<Option<Pointer>>,
    escapes: Vec<bool>,
    /// By object. Its markers come first, and the rest in the order of their offsets.
    pub uses: Vec<Use>,
    /// Some select or phi takes a pointer to an object.
    pub has_choices: bool,
}

/// An object as its uses.
#[derive(Clone, Copy)]
pub(super) struct Object<'a> {
    pub value: Value,
    pub size: u64,
    pub markers: &'a [Use],
    pub accesses: &'a [Use],
}

impl Object<'_> {
    pub fn is_indexed(&self) -> bool {
        self.accesses.iter().any(|access| access.pointer.variable.is_some())
    }

    pub fn holds_accesses(&self) -> bool {
        self.accesses.iter().all(|access| access.start() < access.end())
    }
}

impl Pointer {
    fn reach(self, func: &Function, size: u64) -> (u64, u64) {
        let (offset, limit) = (i128::from(self.offset), i128::from(func[func[self.object].arg(0)].bits().unwrap_or(0)));
        let (start, end) = match (self.variable, self.slack) {
            (None, _) => (offset, offset + i128::from(size)),
            (_, None) => (0, limit),
            (_, Some(u32::MAX)) => (offset.max(0), limit),
            (_, Some(slack)) => (offset.max(0), limit.min(offset + i128::from(slack) + i128::from(size))),
        };
        if 0 <= start && size > 0 && start + i128::from(size) <= end && end <= limit {
            (start as u64, end as u64)
        } else {
            (0, 0)
        }
    }
}

pub(super) fn is_object(func: &Function, inst: Value) -> bool {
    func[inst].op == Op::Alloca && func[func[inst].arg(0)].op == Op::Const
}

impl Usage {
    pub fn pointer(&self, value: Value) -> Option<Pointer> {
        *self.pointers.get(value.index())?
    }

    pub fn objects(&self, func: &Function) -> Vec<Object<'_>> {
        let object = |uses| {
            let uses: &[Use] = uses;
            let (value, (markers, accesses)) =
                (uses[0].pointer.object, uses.split_at(uses.partition_point(Use::is_marker)));
            Object { value, size: func[func[value].arg(0)].bits().unwrap_or(0), markers, accesses }
        };
        self.uses.chunk_by(|x, y| x.pointer.object == y.pointer.object).map(object).collect()
    }

    pub fn compute(&mut self, module: &Module, func: &Function, analyses: &Analyses) {
        self.pointers.clear();
        self.pointers.resize(func.value_count(), None);
        self.escapes.clear();
        self.escapes.resize(func.value_count(), false);
        self.uses.clear();
        self.has_choices = false;
        for &block in analyses.dominators(func).preorder() {
            for &inst in &func.blocks[block].insts[func.phis(block).len()..] {
                self.visit(module, func, analyses, block, inst);
            }
        }
        for &phi in func.blocks.keys().flat_map(|block| func.phis(block)).filter(|&&phi| func[phi].ty.is_pointer()) {
            for pointer in func.args(phi).iter().filter_map(|arg| self.pointers[arg.index()]) {
                (self.escapes[pointer.object.index()], self.has_choices) = (true, true);
            }
        }
        self.uses.retain(|access| !self.escapes[access.pointer.object.index()]);
        self.uses.sort_unstable_by_key(|it| (it.pointer.object, !it.is_marker(), it.start(), it.rank));
    }

    #[inline]
    fn visit(&mut self, module: &Module, func: &Function, analyses: &Analyses, block: Block, inst: Value) {
        let node = &func[inst];
        match node.op {
            Op::Alloca if block == Block::ENTRY && is_object(func, inst) => {
                self.pointers[inst.index()] = Some(Pointer { object: inst, offset: 0, variable: None, slack: Some(0) });
            }
            Op::AddrSpaceCast if module.layout.bits(node.ty) <= 64 => {
                self.pointers[inst.index()] = self.pointer(node.arg(0))
            }
            Op::PtrAdd => {
                let Some(base) = self.pointer(node.arg(0)) else { return };
                let (known, width) = (analyses.facts().known_bits(node.arg(1)), func[node.arg(1)].ty.element_bits());
                self.pointers[inst.index()] = Some(match func[node.arg(1)].signed() {
                    Some(offset) => Pointer { offset: base.offset.wrapping_add(offset), ..base },
                    None => {
                        let rises = node.flags.contains(Flags::NUW) || known.is_non_negative(width.min(64));
                        let largest = known.max().try_into().unwrap_or(u32::MAX);
                        let slack = base.slack.filter(|_| rises).map(|slack| slack.saturating_add(largest));
                        Pointer {
                            variable: Some(base.variable.unwrap_or(64).min(known.trailing_zeros() as u8)),
                            slack,
                            ..base
                        }
                    }
                });
            }
            _ => {
                for (index, &arg) in func.args(inst).iter().enumerate() {
                    let Some(pointer) = self.pointers[arg.index()] else { continue };
                    match classify(module, func, inst, index) {
                        Some((kind, size)) => {
                            let (rank, bytes) = (self.uses.len() as u32, pointer.reach(func, size));
                            self.uses.push(Use { inst, block, rank, kind, pointer, size, bytes })
                        }
                        None => self.escapes[pointer.object.index()] = true,
                    }
                    self.has_choices |= node.op == Op::Select;
                }
            }
        }
    }
}

/// What an instruction does through its argument, and to how many bytes. `None` if the address may go further.
fn classify(module: &Module, func: &Function, inst: Value, argument: usize) -> Option<(Kind, u64)> {
    use Intrinsic::*;
    let node = &func[inst];
    let moved = || {
        Some(moved_type(func, inst))
            .map(|ty| if ty.is_compound() { module.size_of(ty) } else { module.layout.store_size(ty) })
    };
    let length = || func[func.args(inst)[2]].bits();
    match (node.op, argument) {
        (Op::Intrinsic(LifetimeStart), _) => Some((Kind::Start, 0)),
        (Op::Intrinsic(LifetimeEnd), _) => Some((Kind::End, 0)),
        _ if !node.access().is_simple() => None,
        (Op::Load, 0) => Some((Kind::Load, moved()?)),
        (Op::Store, 0) => Some((Kind::Store, moved()?)),
        (Op::Intrinsic(Memcpy | MemcpyInline | Memmove), 1) => Some((Kind::CopyOut, length()?)),
        (Op::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline), 0) => Some((Kind::CopyIn, length()?)),
        _ => None,
    }
}
