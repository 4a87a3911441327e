//! Parameters, arguments and results, cut into the pieces of [`crate::abi`].
//!
//! The first piece of an argument that was cut has the argument's type as its `pointee`.

use std::slice::Iter;

use planish_ir::{Op, ParamAttributes, ParamFlags, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Pieces, Values};

use super::vector::window;
use crate::abi::{is_piece, pieces_of, vector_pieces};

pub(super) struct Aapcs;

impl Pieces for Aapcs {
    fn is_piece(ty: Type) -> bool {
        is_piece(ty)
    }

    fn flat_type(b: &Builder, ty: Type) -> Type {
        b.struct_of(&pieces_of(b.module, ty))
    }

    fn attributes(ty: Type, given: Option<ParamAttributes>, is_first: bool) -> Option<ParamAttributes> {
        let cut = || ParamAttributes { pointee: Some(ty), ..given.unwrap_or_default() };
        if is_piece(ty) { given } else { is_first.then(cut) }
    }

    fn split(b: &mut Builder, x: Value, flags: ParamFlags, pieces: &mut Values) {
        let ty = b.ty(x);
        if is_piece(ty) {
            pieces.push(x);
        } else if ty.is_compound() {
            b.parts(x).into_iter().for_each(|member| Self::split(b, member, flags, pieces));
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

    fn join(b: &mut Builder, ty: Type, pieces: &mut Iter<Value>) -> Value {
        let mut next = || *pieces.next().expect("the pieces were cut from this type");
        if is_piece(ty) {
            next()
        } else if ty.is_compound() {
            let members: Values = b.part_types(ty).iter().map(|&member| Self::join(b, member, pieces)).collect();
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
}

fn split_vector(b: &mut Builder, x: Value, pieces: &mut Values) {
    let ty = b.ty(x);
    let Some((piece, count)) = vector_pieces(ty) else {
        return (0..ty.lanes()).for_each(|lane| {
            let lane = b.extract_element(x, lane);
            Aapcs::split(b, lane, ParamFlags::empty(), pieces);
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

fn join_vector(b: &mut Builder, ty: Type, pieces: &mut Iter<Value>) -> Value {
    let Some((piece, count)) = vector_pieces(ty) else {
        let lanes: Values = (0..ty.lanes()).map(|_| Aapcs::join(b, ty.element(), pieces)).collect();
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
