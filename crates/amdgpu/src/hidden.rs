//! The hidden arguments, as the IR reads them: which it may reach, and what a function's attributes say of their values.

use planish_amdgpu_isa::code_object::Hidden;
use planish_ir::{Attributes, Function, IntPredicate, Intrinsic, Module, Op, Type, Value};
use planish_opt::{Facts, KnownBits};

/// For each axis: the group's id, the count of whole groups, their size, and the size of the partial group after them.
const AXES: [(Intrinsic, Hidden, Hidden, Hidden); 3] = [
    (Intrinsic::AmdgcnWorkgroupIdX, Hidden::BlockCountX, Hidden::GroupSizeX, Hidden::RemainderX),
    (Intrinsic::AmdgcnWorkgroupIdY, Hidden::BlockCountY, Hidden::GroupSizeY, Hidden::RemainderY),
    (Intrinsic::AmdgcnWorkgroupIdZ, Hidden::BlockCountZ, Hidden::GroupSizeZ, Hidden::RemainderZ),
];

/// The hidden arguments that code may read, with a bit for each eight bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach(u32);

impl Reach {
    pub const ALL: Reach = Reach(u32::MAX);

    /// A pointer to them that goes anywhere but into a load may reach any.
    pub fn of(module: &Module, func: &Function, facts: &Facts) -> Reach {
        let mut reach = Reach::default();
        for inst in func.insts() {
            for &arg in func.args(inst) {
                let Some(offset) = offset_of(func, facts, arg) else { continue };
                let end = |ty| offset.max().saturating_add(module.size_of(ty));
                match func[inst].op {
                    Op::PtrAdd if is_start(func, arg) => {}
                    Op::Load if end(func[inst].ty) <= Hidden::BLOCK_SIZE.into() => {
                        (offset.min() / 8..end(func[inst].ty).div_ceil(8)).for_each(|word| reach.0 |= 1 << word)
                    }
                    _ => return Reach::ALL,
                }
            }
        }
        reach
    }

    pub fn with(self, other: Reach) -> Reach {
        Reach(self.0 | other.0)
    }

    pub fn includes(self, hidden: Hidden) -> bool {
        self.0 >> (hidden.offset() / 8) & 1 == 1
    }
}

fn is_start(func: &Function, pointer: Value) -> bool {
    func[pointer].op == Op::Intrinsic(Intrinsic::AmdgcnImplicitargPtr)
}

/// How far into the hidden arguments a pointer is, if it is one step or none from their start.
fn offset_of(func: &Function, facts: &Facts, pointer: Value) -> Option<KnownBits> {
    let node = &func[pointer];
    match node.op {
        Op::PtrAdd => is_start(func, node.arg(0)).then(|| facts.known_bits(node.arg(1))),
        _ => is_start(func, pointer).then_some(KnownBits::exactly(0)),
    }
}

/// What is known of a load of a group's size, or of the test of whether a group is whole. `blockDim` and OpenCL's
/// `get_local_size` are made of those.
pub fn known_bits(
    func: &Function,
    facts: &Facts,
    value: Value,
    attributes: &Attributes,
    group_size: Option<[u32; 3]>,
) -> Option<KnownBits> {
    let offset_loaded = |load: Value| offset_of(func, facts, (func[load].op == Op::Load).then(|| func[load].arg(0))?);
    let loads = |load, hidden: Hidden| {
        offset_loaded(load).and_then(KnownBits::constant) == Some(hidden.offset().into())
            && func[load].ty == if hidden.size() == 2 { Type::I16 } else { Type::I32 }
    };
    let node = &func[value];
    let Op::ICmp(predicate) = node.op else {
        offset_loaded(value)?;
        if AXES.iter().any(|&(.., remainder)| loads(value, remainder)) {
            return has_whole_groups(attributes).then_some(KnownBits::exactly(0));
        }
        let axis = AXES.iter().position(|&(_, _, size, _)| loads(value, size))?;
        return Some(KnownBits::exactly(group_size?[axis].into()));
    };
    let (group, count, predicate) = match func[node.arg(0)].op {
        Op::Load => (node.arg(1), node.arg(0), predicate.swapped()),
        _ => (node.arg(0), node.arg(1), predicate),
    };
    let is_test = matches!(predicate, IntPredicate::Ult | IntPredicate::Uge)
        && AXES.iter().any(|&(id, whole, ..)| func[group].op == Op::Intrinsic(id) && loads(count, whole));
    (is_test && has_whole_groups(attributes)).then(|| KnownBits::exactly((predicate == IntPredicate::Ult).into()))
}

/// Whether the grid is a multiple of the group on each axis.
pub fn has_whole_groups(attributes: &Attributes) -> bool {
    matches!(attributes.get("uniform-work-group-size"), Some("true" | ""))
}
