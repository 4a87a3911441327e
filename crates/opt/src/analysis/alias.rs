//! Alias analysis: which object each pointer points into, and whether two accesses may touch the same bytes.

use cranelift_entity::EntityRef;
use planish_ir::graph::Dominators;
use planish_ir::{Access, Effects, Function, Initializer, Intrinsic, Module, Op, ParamFlags};
use planish_ir::{AliasTag, SymbolId, SymbolKind, Value};

use crate::kind::{moved_type, split_address};

/// After so many rounds, no phi is trusted.
const MOST_ROUNDS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Unknown,
    /// It may point wherever another parameter or a symbol does.
    Parameter,
    Variable(SymbolId),
    /// A stack object or a `noalias` parameter: only pointers derived from it reach its bytes. They count from 0.
    Exclusive(u32),
}

impl Object {
    fn may_overlap(self, other: Object) -> bool {
        match (self, other) {
            (Object::Unknown, _) | (_, Object::Unknown) => true,
            (Object::Parameter, Object::Variable(_)) | (Object::Variable(_), Object::Parameter) => true,
            _ => self == other,
        }
    }
}

/// The underlying object of each pointer, through offsets, casts, selects and phis.
#[derive(Default)]
pub struct Objects(Vec<Object>);

impl Objects {
    pub(super) fn compute(&mut self, module: &Module, symbol: SymbolId, func: &Function, dominators: &Dominators) {
        self.0.clear();
        self.0.resize(func.value_count(), Object::Unknown);
        let mut exclusive = (0..).map(Object::Exclusive);
        let params = module.prototype(symbol).into_iter().flat_map(|prototype| &prototype.params);
        for (value, param) in func.params().zip(params).filter(|(value, param)| func[*value].ty == param.ty) {
            let own = param.attributes.flags.contains(ParamFlags::NO_ALIAS).then(|| exclusive.next()).flatten();
            self.0[value.index()] = own.unwrap_or(Object::Parameter);
        }
        let mut derived = Vec::new();
        for &inst in dominators.reverse_postorder().iter().flat_map(|&block| &func.blocks[block].insts) {
            match func[inst].op {
                Op::Alloca => self.0[inst.index()] = exclusive.next().unwrap_or(Object::Unknown),
                Op::PtrAdd | Op::AddrSpaceCast | Op::Intrinsic(Intrinsic::AmdgcnMakeBufferRsrc) => derived.push(inst),
                Op::Select | Op::Phi if func[inst].ty.is_pointer() => derived.push(inst),
                _ => {}
            }
        }
        // A phi is first taken to stay in the object in which it enters its loop. Each round may prove some wrong.
        let mut is_met = vec![true; func.value_count()];
        derived.iter().for_each(|inst| is_met[inst.index()] = false);
        for round in 0.. {
            let mut is_settled = true;
            for &inst in &derived {
                let (op, args) = (func[inst].op, func.args(inst));
                let sources = match op {
                    Op::Phi if round == MOST_ROUNDS => &[],
                    Op::Phi => args,
                    Op::Select => &args[1..],
                    _ => &args[..1],
                };
                let met = sources.iter().filter(|source| is_met[source.index()]);
                let objects = met.clone().map(|&source| self.of(module, func, source));
                let object = objects.reduce(|x, y| if x == y { x } else { Object::Unknown }).unwrap_or(Object::Unknown);
                is_settled &= if round == 0 { met.count() == sources.len() } else { self.0[inst.index()] == object };
                (self.0[inst.index()], is_met[inst.index()]) = (object, true);
            }
            if is_settled || round == MOST_ROUNDS {
                break;
            }
        }
    }

    #[inline]
    pub fn of(&self, module: &Module, func: &Function, pointer: Value) -> Object {
        let Some(symbol) = func[pointer].symbol() else {
            return self.0.get(pointer.index()).copied().unwrap_or(Object::Unknown);
        };
        // Variables that are only declared may be one and the same, as all that are sized at launch are.
        match &module.symbols[symbol].kind {
            SymbolKind::Variable(it) if !matches!(it.initializer, Initializer::External) => Object::Variable(symbol),
            _ => Object::Unknown,
        }
    }
}

/// The bytes that one instruction touches.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub base: Value,
    pub offset: i64,
    /// 0 if the extent is not known.
    pub size: u32,
    /// What the base is some offsets from.
    root: Value,
    space: u32,
    object: Object,
    pub is_invariant: bool,
    /// Empty, unless the stage *optimise* fills it in.
    pub tag: AliasTag,
}

impl Location {
    /// `None` if the instruction may touch anything, or must keep its place among all accesses.
    pub fn of(module: &Module, func: &Function, objects: &Objects, inst: Value) -> Option<Location> {
        let node = &func[inst];
        let size = match node.op {
            _ if node.effects().contains(Effects::OTHER) => return None,
            Op::Load | Op::Store => module.layout.store_size(moved_type(func, inst)),
            _ => 0,
        };
        let mut pointers = func.args(inst).iter().copied().filter(|&arg| func[arg].ty.is_pointer());
        let pointer = pointers.next().filter(|_| node.op == Op::Store || pointers.next().is_none())?;
        let (base, offset) = split_address(func, pointer);
        let is_invariant = node.op == Op::Load && node.access().contains(Access::INVARIANT);
        let space = func[pointer].ty.address_space();
        let steps = |&it: &Value| (func[it].op == Op::PtrAdd).then(|| func[it].arg(0));
        let root = std::iter::successors(Some(base), steps).take(4).last().unwrap_or(base);
        let object = objects.of(module, func, base);
        Some(Location { base, root, offset, size: size as u32, space, object, is_invariant, tag: AliasTag::default() })
    }

    pub fn with_tag(self, tag: AliasTag) -> Location {
        Location { tag, ..self }
    }

    pub fn end(&self) -> i64 {
        self.offset.saturating_add(self.size.into())
    }

    pub fn may_overlap(&self, other: &Location, spaces_overlap: impl FnOnce(u32, u32) -> bool) -> bool {
        if self.is_invariant || other.is_invariant {
            return false;
        }
        if self.base == other.base {
            // Offsets wrap, and no pointer is narrower than 32 bits.
            let distance = other.offset.wrapping_sub(self.offset) as u32;
            return self.size == 0 || other.size == 0 || distance < self.size || distance.wrapping_neg() < other.size;
        }
        // Programs often pun types within one object that they can see, and LLVM lets them.
        let is_same_object = self.object == other.object && !matches!(self.object, Object::Unknown | Object::Parameter);
        self.object.may_overlap(other.object)
            && !self.tag.scopes_differ(other.tag)
            && (is_same_object || self.root == other.root || !self.tag.types_differ(other.tag))
            && (self.space == other.space || spaces_overlap(self.space, other.space))
    }
}
