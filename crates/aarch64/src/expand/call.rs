//! Parameters, arguments and results, cut into the pieces of [`crate::abi`].
//!
//! A call has its pieces as arguments, and so has a `Return`. The first piece of an argument that was cut has the
//! argument's type as its `pointee`. A result or a parameter of several pieces has a flat struct of them as its type,
//! and is read by `ExtractValue`.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Compound, Node, Op, ParamAttributes, ParamFlags, Prototype, Result, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Step, Values};

use super::vector::window;
use crate::abi::{is_piece, pieces_of, vector_pieces};

/// The `data` of an `Op::Parts` whose arguments are still pieces.
pub(super) const OF_PIECES: u32 = u32::MAX;

fn is_flat(b: &Builder, ty: Type) -> bool {
    match b.module.types.compound(ty) {
        Some(Compound::Struct { fields, .. }) => fields.iter().all(|&field| is_piece(field)),
        _ => is_piece(ty),
    }
}

fn split_value(b: &mut Builder, x: Value, flags: ParamFlags, pieces: &mut Values) {
    let ty = b.ty(x);
    if is_piece(ty) {
        pieces.push(x);
    } else if ty.is_compound() {
        b.parts(x).into_iter().for_each(|member| split_value(b, member, flags, pieces));
    } else if ty.is_vector() {
        split_vector(b, x, pieces);
    } else if ty == Type::F128 {
        let words = b.parts(x);
        pieces.push(b.build_vector(&words));
    } else {
        let extension = if flags.contains(ParamFlags::SIGN_EXTEND) { Op::SExt } else { Op::ZExt };
        let width = if ty.element_bits() < 32 { 32 } else { ty.element_bits().next_multiple_of(64) };
        let filled = b.cast(extension, x, Type::int(width));
        if width > 64 { pieces.extend(b.parts(filled)) } else { pieces.push(filled) }
    }
}

fn split_vector(b: &mut Builder, x: Value, pieces: &mut Values) {
    let ty = b.ty(x);
    let Some((piece, count)) = vector_pieces(ty) else {
        return (0..ty.lanes()).for_each(|lane| {
            let lane = b.extract_element(x, lane);
            split_value(b, lane, ParamFlags::empty(), pieces);
        });
    };
    if !piece.is_vector() {
        let lane = b.extract_element(x, 0);
        let bits = b.to_bits(lane);
        let bits = b.zext(bits, Type::I64);
        return pieces.push(b.bitcast(bits, piece));
    }
    for index in 0..count {
        let lanes = window(b, x, index * piece.lanes(), piece.lanes());
        pieces.push(b.cast(if ty.is_pointer() { Op::PtrToInt } else { Op::ZExt }, lanes, piece));
    }
}

fn join_value(b: &mut Builder, ty: Type, pieces: &mut std::slice::Iter<Value>) -> Value {
    let mut next = || *pieces.next().expect("the pieces were cut from this type");
    if is_piece(ty) {
        next()
    } else if ty.is_compound() {
        let members: Values = b.part_types(ty).iter().map(|&member| join_value(b, member, pieces)).collect();
        b.join(ty, &members)
    } else if ty.is_vector() {
        join_vector(b, ty, pieces)
    } else if ty == Type::F128 {
        let vector = next();
        let words = [0, 1].map(|lane| b.extract_element(vector, lane));
        b.join(ty, &words)
    } else {
        let words: Values = (0..ty.element_bits().div_ceil(64)).map(|_| next()).collect();
        b.join(ty, &words)
    }
}

fn join_vector(b: &mut Builder, ty: Type, pieces: &mut std::slice::Iter<Value>) -> Value {
    let Some((piece, count)) = vector_pieces(ty) else {
        let lanes: Values = (0..ty.lanes()).map(|_| join_value(b, ty.element(), pieces)).collect();
        return b.build_vector(&lanes);
    };
    let mut lanes = Values::new();
    for &x in pieces.take(count as usize) {
        if !piece.is_vector() {
            let bits = b.to_bits(x);
            let bits = b.trunc(bits, Type::int(b.bit_size(ty)));
            lanes.push(b.with_type(bits, ty.element()));
            continue;
        }
        let narrow = b.cast(if ty.is_pointer() { Op::IntToPtr } else { Op::Trunc }, x, ty.vector(piece.lanes()));
        if count == 1 {
            return window(b, narrow, 0, ty.lanes());
        }
        lanes.extend((0..piece.lanes()).map(|lane| b.extract_element(narrow, lane)));
    }
    b.build_vector(&lanes[..ty.lanes() as usize])
}

pub(super) fn assemble(b: &mut Builder, inst: &Inst) -> Value {
    join_value(b, inst.ty, &mut inst.args.iter())
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Result<Step> {
    if inst.args.iter().all(|&arg| is_piece(b.ty(arg))) && is_flat(b, inst.ty) {
        return Ok(Step::Keep);
    }
    inst.args.iter().map(|&arg| b.ty(arg)).chain([inst.ty]).try_for_each(|ty| b.check_size(ty, inst))?;
    if inst.op == Op::Call {
        return Ok(Step::Replace(call(b, inst)));
    }
    let mut pieces = Values::new();
    split_value(b, inst.args[0], ParamFlags::from_bits_retain(inst.data as u16), &mut pieces);
    b.func.set_args(inst.value, &pieces);
    Ok(Step::Keep)
}

fn call(b: &mut Builder, inst: &Inst) -> Value {
    let mut info = b.func.calls[inst.data as usize].clone();
    let (mut args, given) = (Values::from_slice(&inst.args[..1]), std::mem::take(&mut info.params));
    let mut given = given.into_iter().peekable();
    for (&arg, index) in inst.args[1..].iter().zip(0..) {
        let (first, ty) = (args.len(), b.ty(arg));
        let mut attributes = given.next_if(|&(at, _)| at == index).map(|(_, attributes)| attributes);
        split_value(b, arg, attributes.unwrap_or_default().flags, &mut args);
        if !is_piece(ty) {
            attributes = Some(ParamAttributes { pointee: Some(ty), ..attributes.unwrap_or_default() });
        }
        info.params.extend(attributes.filter(|_| args.len() > first).map(|attributes| (first as u32 - 1, attributes)));
    }
    let result = if is_flat(b, inst.ty) { inst.ty } else { b.struct_of(&pieces_of(b.module, inst.ty)) };
    let variadic = matches!(b.module.types.compound(info.signature), Some(Compound::Function { variadic: true, .. }));
    let params = args[1..].iter().map(|&arg| b.ty(arg)).collect();
    info.signature = b.module.types.intern(Compound::Function { result, params, variadic }, &b.module.layout);
    b.func.calls.push(info);
    let node = Node::new(Op::Call, result).with_flags(inst.flags).with_data(b.func.calls.len() as u32 - 1);
    let value = b.emit(node, &args);
    if result == inst.ty {
        return value;
    }
    let pieces = b.parts(value);
    join_value(b, inst.ty, &mut pieces.iter())
}

/// Rebuilds, at the entry, each parameter that does not arrive as it is.
pub(super) fn receive_params(b: &mut Builder, prototype: &Prototype) -> Result<()> {
    if !is_piece(prototype.result.ty) {
        // A `Return` carries the flags of the result to the rule that takes it apart.
        for block in b.func.blocks.keys() {
            let last = b.func.terminator(block);
            if b.func[last].op == Op::Return {
                b.func[last].data = prototype.result.attributes.flags.bits().into();
            }
        }
    }
    if prototype.params.iter().all(|param| is_flat(b, param.ty)) {
        return Ok(());
    }
    let body = std::mem::take(&mut b.func.blocks[Block::ENTRY].insts);
    let mut rebuilt: Vec<Value> = (0..prototype.params.len()).map(Value::new).collect();
    for param in &mut rebuilt {
        let ty = b.ty(*param);
        if !is_flat(b, ty) {
            b.check_size(ty, &b.func[*param])?;
            b.func[*param].ty = b.struct_of(&pieces_of(b.module, ty));
            let pieces = b.parts(*param);
            *param = b.emit(Node::new(Op::Parts, ty).with_data(OF_PIECES), &pieces);
        }
    }
    let later: Vec<Value> = b.func.blocks.values().skip(1).flat_map(|block| &block.insts).copied().collect();
    for &inst in body.iter().chain(&later) {
        b.func.args_mut(inst).iter_mut().for_each(|arg| *arg = rebuilt.get(arg.index()).copied().unwrap_or(*arg));
    }
    b.func.blocks[Block::ENTRY].insts.extend(body);
    Ok(())
}
