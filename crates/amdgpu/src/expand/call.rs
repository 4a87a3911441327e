//! Parameters, arguments and results, cut into pieces that fill the registers of LLVM's AMDGPU convention.
//!
//! A piece is a scalar that the selector takes, or a vector of 16-, 32- or 64-bit elements. Each starts in a new
//! register and lies there as it would in memory.
//!
//! | Type | Pieces |
//! |---|---|
//! | A struct or an array | Those of its members |
//! | An odd integer of at most 64 bits | An `i32` or an `i64` |
//! | A wider integer, `fp128`, a fat pointer | An `i64` for each 64 bits, or an `i32` for a rest that fits one |
//! | A vector of bytes, or of elements that no register holds | Those of its lanes |
//!
//! A kernel loads a parameter of a type that no register holds from the kernarg segment, and a `byref` one points into it.

use std::slice::Iter;

use planish_ir::{
    Access, Convention, Intrinsic, Node, Op, ParamAttributes, ParamFlags, Prototype, Result, Type, Value,
};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Pieces, Step, Values};

use super::{CONSTANT, FLAT, STACK, holds};
use crate::inputs::Kernarg;

/// Each variable argument starts at a multiple of this.
const SLOT: u64 = 4;

struct Abi;

impl Pieces for Abi {
    #[inline]
    fn is_piece(ty: Type) -> bool {
        holds(ty) && !(ty.is_vector() && ty.element() == Type::I8)
    }

    fn attributes(_: Type, given: Option<ParamAttributes>, _: bool) -> Option<ParamAttributes> {
        given
    }

    fn flat_type(b: &Builder, ty: Type) -> Type {
        let mut types = Vec::new();
        piece_types(b, ty, &mut types);
        b.struct_of(&types)
    }

    fn split(b: &mut Builder, x: Value, flags: ParamFlags, pieces: &mut Values) {
        let ty = b.ty(x);
        if Self::is_piece(ty) {
            pieces.push(x);
        } else if ty.is_vector() {
            for lane in 0..ty.lanes() {
                let lane = b.extract_element(x, lane);
                Self::split(b, lane, flags, pieces);
            }
        } else if ty.is_compound() {
            b.parts(x).into_iter().for_each(|member| Self::split(b, member, flags, pieces));
        } else {
            let extension = if flags.contains(ParamFlags::SIGN_EXTEND) { Op::SExt } else { Op::ZExt };
            let bits = b.to_bits(x);
            let filled = b.cast(extension, bits, Type::int(b.bit_size(ty).next_multiple_of(64)));
            for (word, index) in words(b, ty).zip(0..) {
                let low = b.lshr(filled, 64 * index);
                pieces.push(b.trunc(low, word));
            }
        }
    }

    fn join(b: &mut Builder, ty: Type, pieces: &mut Iter<Value>) -> Value {
        if Self::is_piece(ty) {
            return *pieces.next().expect("the pieces were cut from this type");
        }
        if ty.is_compound() || ty.is_vector() {
            let parts: Values = b.part_types(ty).iter().map(|&part| Self::join(b, part, pieces)).collect();
            return if ty.is_vector() { b.build_vector(&parts) } else { b.join(ty, &parts) };
        }
        let int = Type::int(b.bit_size(ty));
        let word = b.part_types(int)[0];
        let words: Values = pieces.take(words(b, ty).count()).map(|&piece| b.zext(piece, word)).collect();
        let bits = b.join(int, &words);
        b.with_type(bits, ty)
    }
}

/// The pieces of a scalar that is not one itself.
fn words(b: &Builder, ty: Type) -> impl Iterator<Item = Type> + use<> {
    let width = b.bit_size(ty);
    (0..width).step_by(64).map(move |start| if width - start > 32 { Type::I64 } else { Type::I32 })
}

fn piece_types(b: &Builder, ty: Type, types: &mut Vec<Type>) {
    match ty {
        _ if Abi::is_piece(ty) => types.push(ty),
        _ if ty.is_compound() || ty.is_vector() => {
            b.part_types(ty).iter().for_each(|&part| piece_types(b, part, types))
        }
        _ => types.extend(words(b, ty)),
    }
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Result<Option<Step>> {
    if let Some(fixed) = b.fixed_params(inst) {
        return Ok(Some(Step::Replace(call_variadic(b, inst, fixed))));
    }
    Abi::expand(b, inst, |b, inst| match b.func[inst.args[0]].op {
        Op::InlineAsm => assembly(b, inst),
        _ => Abi::call_in_pieces(b, inst),
    })
}

/// The variable arguments are stored on the stack, and the address of the first is passed in their place.
fn call_variadic(b: &mut Builder, inst: &Inst, fixed: usize) -> Value {
    let mut info = b.func.calls[inst.data as usize].clone();
    let (passed, stored) = inst.args.split_at(1 + fixed);
    let copied = |index: usize| {
        let attributes = info.params.iter().find(|param| param.0 as usize == fixed + index)?.1;
        attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VALUE))
    };
    let types: Vec<_> = stored.iter().enumerate().map(|(index, &arg)| (copied(index), b.ty(arg))).collect();
    let sizes: Vec<_> = types.iter().map(|&(object, ty)| b.module.size_of(object.unwrap_or(ty))).collect();
    let bytes = sizes.iter().fold(SLOT, |sum, size| size.div_ceil(SLOT).saturating_mul(SLOT).saturating_add(sum));
    let total = b.constant(Type::I64, bytes);
    let top = b.intrinsic(Intrinsic::Stacksave, STACK, &[]);
    let (list, mut offset) = (b.emit(Node::new(Op::Alloca, STACK).with_access(slot()), &[total]), 0);
    for ((&arg, (object, _)), size) in stored.iter().zip(types).zip(sizes) {
        let address = b.ptr_add(list, offset);
        if object.is_some() {
            let args = [address, arg, b.constant(Type::I64, size), b.constant(Type::I1, 0)];
            b.intrinsic(Intrinsic::Memcpy, Type::VOID, &args);
        } else {
            b.store(address, arg, slot());
        }
        offset = size.div_ceil(SLOT).wrapping_mul(SLOT).wrapping_add(offset);
    }
    info.params.retain(|param| (param.0 as usize) < fixed);
    let args: Values = passed.iter().copied().chain([b.cast(Op::AddrSpaceCast, list, FLAT)]).collect();
    let result = b.call_again(inst, info, inst.ty, &args, false);
    b.intrinsic(Intrinsic::Stackrestore, Type::VOID, &[top]);
    result
}

fn slot() -> Access {
    Access::empty().with_align(SLOT)
}

/// `va_arg` and `llvm.va_copy`. A `va_list` is the address of the next argument.
pub(super) fn use_list(b: &mut Builder, inst: &Inst) -> Value {
    let next = b.load(FLAT, inst.args[inst.args.len() - 1], slot());
    if inst.op != Op::VaArg {
        return b.store(inst.args[0], next, slot());
    }
    let after = b.ptr_add(next, b.module.size_of(inst.ty).div_ceil(SLOT).wrapping_mul(SLOT));
    b.store(inst.args[0], after, slot());
    b.load(inst.ty, next, slot())
}

/// An operand of inline assembly stays one operand: a wide integer or a vector of bytes becomes a vector of words.
fn assembly(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let in_words = |b: &Builder, ty: Type| match b.bit_size(ty) {
        _ if Abi::is_flat(b, ty) => Some(ty),
        width @ (16 | 32) if ty.is_vector() => Some(Type::int(width)),
        width @ 64.. if width.is_multiple_of(32) && !ty.is_pointer() => Some(Type::I32.vector(width / 32)),
        _ => None,
    };
    let args = inst.args.iter().map(|&arg| in_words(b, b.ty(arg)).filter(|&ty| holds(ty)).map(|ty| b.bitcast(arg, ty)));
    let (args, result) = (args.collect::<Option<Values>>()?, in_words(b, inst.ty)?);
    let value = b.call_again(inst, b.func.calls[inst.data as usize].clone(), result, &args, false);
    Some(b.bitcast(value, inst.ty))
}

/// Rebuilds, at the entry, each parameter that does not arrive as it is.
pub fn receive_params(b: &mut Builder, prototype: &Prototype) -> Result<()> {
    if prototype.convention != Convention::KERNEL {
        return Abi::receive_params(b, prototype);
    }
    let is_by_reference = |b: &Builder, param: Value| {
        prototype.params[b.func[param].data as usize].attributes.flags.contains(ParamFlags::BY_REFERENCE)
    };
    let mut kernarg = None;
    let load = |b: &mut Builder, param: Value| {
        let arguments = &kernarg.get_or_insert_with(|| Kernarg::new(b.module, prototype)).arguments;
        let (offset, _) = arguments[b.func[param].data as usize];
        let segment = b.intrinsic(Intrinsic::AmdgcnKernargSegmentPtr, CONSTANT, &[]);
        let address = b.ptr_add(segment, offset);
        match (is_by_reference(b, param), b.ty(param)) {
            (true, CONSTANT) => address,
            (true, ty) => b.cast(Op::AddrSpaceCast, address, ty),
            (false, ty) => b.load(ty, address, Access::INVARIANT.with_align(16).at_offset(offset)),
        }
    };
    b.rebuild_params(|b, param| holds(b.ty(param)) && !is_by_reference(b, param), load)
}
