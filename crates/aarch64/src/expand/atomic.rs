//! Atomics: LSE instructions where the processor has them, else the runtime's outlined routines if the function asks
//! for those, else loops of exclusive accesses.
//!
//! Nothing may be spilled between an exclusive load and its store, so each such loop is one piece of inline assembly.

use planish_aarch64_isa::Order;
use planish_ir::{Access, AtomicOp, Error, IntPredicate, Node, Op, Ordering, Result, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Step, Values};

use super::{Rules, libcall};
use crate::features::Features;
use crate::types::width_of;

/// Whether the selector has one instruction for it.
pub(super) fn is_instruction(features: Features, node: &Node, ty: Type) -> bool {
    use AtomicOp::*;
    let is_word = !ty.is_vector() && (ty.is_pointer() || matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64));
    let is_aligned = || 8 * node.access().align() >= width_of(ty).into();
    let exists = match node.op {
        Op::Load | Op::Store => true,
        Op::CmpXchg | Op::AtomicRmw(Xchg | Add | Sub | And | Or | Xor | Max | Min | UMax | UMin) => {
            features.contains(Features::LSE)
        }
        _ => false,
    };
    exists && is_word && is_aligned()
}

pub fn order_of(access: Access) -> Order {
    let acquire = access.ordering().acquires() || access.failure_ordering().acquires();
    Order { acquire, release: access.ordering().releases() }
}

/// The names of an outlined operation, by size and then by order.
macro_rules! outlined {
    ($operation:literal) => {
        outlined!($operation, "1" "2" "4" "8")
    };
    ($operation:literal, $($size:literal)*) => {
        &[$([
            concat!("__aarch64_", $operation, $size, "_relax"),
            concat!("__aarch64_", $operation, $size, "_acq"),
            concat!("__aarch64_", $operation, $size, "_rel"),
            concat!("__aarch64_", $operation, $size, "_acq_rel"),
        ]),*]
    };
}

impl Rules<'_> {
    pub(super) fn atomic(&self, b: &mut Builder, inst: &Inst) -> Result<Option<Step>> {
        let ty = if inst.op == Op::Load { inst.ty } else { b.ty(inst.args[1]) };
        let width = b.bit_size(ty);
        if !matches!(width, 8 | 16 | 32 | 64 | 128) || u64::from(width) > 8 * inst.access().align() {
            let what = "an atomic access that is misaligned or wider than 128 bits";
            return Err(Error::unsupported(inst.position, what));
        }
        if is_instruction(self.features, inst, ty) {
            return Ok(Some(Step::Keep));
        }
        let (int, address, access) = (Type::int(width), inst.args[0], inst.access());
        let value = match inst.op {
            Op::AtomicRmw(op) if op != AtomicOp::Xchg && ty != int => None,
            _ if ty != int => Some(on_bits(b, inst, ty)),
            Op::Load => {
                let zero = b.constant(int, 0);
                Some(self.compare_and_swap(b, address, zero, zero, access))
            }
            Op::Store => {
                let ordering = if access.ordering().releases() { access.ordering() } else { Ordering::Monotonic };
                let node = Node::new(Op::AtomicRmw(AtomicOp::Xchg), int).with_access(access.with_ordering(ordering));
                Some(b.emit(node, &inst.args))
            }
            Op::AtomicRmw(_) if width == 128 => None,
            Op::AtomicRmw(op) => self.update(b, op, address, inst.args[1], access),
            _ => {
                let old = self.compare_and_swap(b, address, inst.args[1], inst.args[2], access);
                let is_done = b.icmp(IntPredicate::Eq, old, inst.args[1]);
                Some(b.join(inst.ty, &[old, is_done]))
            }
        };
        Ok(Some(value.map_or(Step::Defer, Step::Replace)))
    }

    fn call_outlined(&self, b: &mut Builder, names: &[[&'static str; 4]], args: &[Value], access: Access) -> Value {
        let (ty, Order { acquire, release }) = (b.ty(args[0]), order_of(access));
        let name = names[ty.element_bits().ilog2() as usize - 3][usize::from(acquire) + 2 * usize::from(release)];
        self.call(b, name, ty, args)
    }

    /// Gives the old value.
    fn compare_and_swap(&self, b: &mut Builder, address: Value, expected: Value, new: Value, access: Access) -> Value {
        let ty = b.ty(new);
        if self.features.contains(Features::OUTLINE_ATOMICS) {
            return self.call_outlined(b, outlined!("cas", "1" "2" "4" "8" "16"), &[expected, new, address], access);
        }
        let Exclusive { load, store, size, view } = Exclusive::new(ty, access);
        if ty != Type::I128 {
            let text = format!(
                "1: {load}r{size} ${{0:{view}}}, [$2]\ncmp ${{0:{view}}}, ${{3:{view}}}\nb.ne 2f\n\
                 {store}r{size} ${{1:w}}, ${{4:{view}}}, [$2]\ncbnz ${{1:w}}, 1b\n2:"
            );
            let expected = b.zext(expected, Type::I64);
            return assembly(b, &text, &[ty, Type::I32], &[address, expected, new])[0];
        }
        // A pair is read atomically only if a store of it then succeeds, so a mismatch stores what it found.
        let text = format!(
            "1: {load}p $0, $1, [$5]\ncmp $0, $6\nccmp $1, $7, #0, eq\ncsel $2, $8, $0, eq\ncsel $3, $9, $1, eq\n\
             {store}p ${{4:w}}, $2, $3, [$5]\ncbnz ${{4:w}}, 1b"
        );
        let args: Values = [address].into_iter().chain(b.parts(expected)).chain(b.parts(new)).collect();
        let results = assembly(b, &text, &[Type::I64, Type::I64, Type::I64, Type::I64, Type::I32], &args);
        b.join(ty, &results[..2])
    }

    /// Gives the old value, or `None` for an operation that is left to a loop round a swap.
    fn update(&self, b: &mut Builder, op: AtomicOp, address: Value, x: Value, access: Access) -> Option<Value> {
        let (names, operation, x): (&[_], _, _) = match op {
            AtomicOp::Xchg => (outlined!("swp"), "", x),
            AtomicOp::Add => (outlined!("ldadd"), "add", x),
            AtomicOp::Sub => (outlined!("ldadd"), "add", b.neg(x)),
            AtomicOp::And => (outlined!("ldclr"), "bic", b.not(x)),
            AtomicOp::Or => (outlined!("ldset"), "orr", x),
            AtomicOp::Xor => (outlined!("ldeor"), "eor", x),
            _ => return None,
        };
        if self.features.contains(Features::OUTLINE_ATOMICS) {
            return Some(self.call_outlined(b, names, &[x, address], access));
        }
        let ty = b.ty(x);
        let Exclusive { load, store, size, view } = Exclusive::new(ty, access);
        let step = match operation {
            "" => format!("mov ${{1:{view}}}, ${{4:{view}}}"),
            _ => format!("{operation} ${{1:{view}}}, ${{0:{view}}}, ${{4:{view}}}"),
        };
        let text = format!(
            "1: {load}r{size} ${{0:{view}}}, [$3]\n{step}\n{store}r{size} ${{2:w}}, ${{1:{view}}}, [$3]\ncbnz ${{2:w}}, 1b"
        );
        Some(assembly(b, &text, &[ty, ty, Type::I32], &[address, x])[0])
    }
}

/// The same access to the integer that has the bits of a `ty`.
fn on_bits(b: &mut Builder, inst: &Inst, ty: Type) -> Value {
    let int = Type::int(b.bit_size(ty));
    let args: Values = inst.args[..1].iter().copied().chain(inst.args[1..].iter().map(|&x| b.to_bits(x))).collect();
    match inst.op {
        Op::Store => inst.redo(b, Type::VOID, &args),
        Op::CmpXchg => {
            let pair = inst.redo(b, b.struct_of(&[int, Type::I1]), &args);
            let (old, is_done) = (b.part(pair, int, 0), b.part(pair, Type::I1, 1));
            let old = b.with_type(old, ty);
            b.join(inst.ty, &[old, is_done])
        }
        _ => {
            let old = inst.redo(b, int, &args);
            b.with_type(old, ty)
        }
    }
}

/// The parts of the mnemonics of an exclusive pair, and the modifier that names its registers.
struct Exclusive {
    load: &'static str,
    store: &'static str,
    size: &'static str,
    view: char,
}

impl Exclusive {
    fn new(ty: Type, access: Access) -> Exclusive {
        let Order { acquire, release } = order_of(access);
        Exclusive {
            load: if acquire { "ldax" } else { "ldx" },
            store: if release { "stlx" } else { "stx" },
            size: match ty {
                Type::I8 => "b",
                Type::I16 => "h",
                _ => "",
            },
            view: if ty == Type::I64 { 'x' } else { 'w' },
        }
    }
}

/// Runs assembly whose operands are all general registers, with results that overlap no argument.
fn assembly(b: &mut Builder, text: &str, results: &[Type], args: &[Value]) -> Values {
    let constraints = "=&r,".repeat(results.len()) + &"r,".repeat(args.len()) + "~{cc},~{memory}";
    let all = libcall::assembly(b, text, &constraints, b.struct_of(results), args);
    b.parts(all)
}
