//! Cuts what spans several fields of a stack object into a load or a store for each: copies, fills and wide accesses.
//!
//! An object's fields are what its narrowest loads and stores show, and those of the objects that it is copied to or from.
//! They only choose the pieces: a cell takes any mixture of accesses.

use planish_ir::{Function, Layout, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cell::overlapping;
use super::uses::{Kind, Object, Usage, Use};
use crate::kind::moved_type;
use crate::writer::{Writer, can_recast, rewrite_blocks};

/// In bytes. An object beyond these stays in memory if it is copied.
const LARGEST_OBJECT: u64 = 2048;
const MOST_UNTYPED: usize = 256;
/// Each takes fields across any number of copies in the order of the code, or against it.
const SWEEPS: usize = 4;

/// What a byte of an object is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Untyped,
    Starts(Type),
    Continues,
}

struct Fields(Vec<Byte>);

impl Fields {
    fn of(func: &Function, layout: &Layout, object: &Object) -> Fields {
        let mut fields = Fields(vec![Byte::Untyped; object.size as usize]);
        let mut accesses: Vec<&Use> = object
            .accesses
            .iter()
            .filter(|access| !access.is_transfer() && access.pointer.variable.is_none())
            .collect();
        accesses.sort_by_key(|access| (access.size, !moved_type(func, access.inst).is_pointer()));
        for access in accesses.into_iter().filter(|access| can_recast(layout, moved_type(func, access.inst))) {
            fields.claim(layout, access.start() as usize, moved_type(func, access.inst));
        }
        fields
    }

    fn claim(&mut self, layout: &Layout, offset: usize, ty: Type) {
        let bytes = &mut self.0[offset..][..layout.store_size(ty) as usize];
        if bytes.iter().all(|&byte| byte == Byte::Untyped) {
            bytes.fill(Byte::Continues);
            bytes[0] = Byte::Starts(ty);
        }
    }

    /// The fields that lie within the bytes that an access moves, by their offsets in those.
    fn within(&self, layout: &Layout, access: &Use) -> impl Iterator<Item = (usize, Type)> {
        let bytes = &self.0[access.start() as usize..access.end() as usize];
        bytes.iter().enumerate().filter_map(move |(offset, &byte)| match byte {
            Byte::Starts(ty) if offset + layout.store_size(ty) as usize <= bytes.len() => Some((offset, ty)),
            _ => None,
        })
    }

    /// Those, and integers for the bytes between them.
    fn pieces(&self, layout: &Layout, access: &Use) -> Pieces {
        let (mut pieces, mut at) = (Pieces::new(), 0);
        let fields = self.within(layout, access).map(|(offset, ty)| (offset as u64, Some(ty)));
        for (offset, field) in fields.chain([(access.size, None)]) {
            while at < offset {
                let size = 1 << ((access.start() + at) | 4).trailing_zeros().min((offset - at).ilog2());
                pieces.push((at, Type::int(8 * size)));
                at += u64::from(size);
            }
            pieces.extend(field.map(|ty| (at, ty)));
            at += field.map_or(0, |ty| layout.store_size(ty));
        }
        pieces
    }
}

type Pieces = SmallVec<[(u64, Type); 4]>;

/// Makes loads and stores of the copies and fills of objects that can then become values. Unless `is_final`, a caller may
/// yet show what eight untyped bytes are. Says whether anything changed.
pub(super) fn transfers(func: &mut Function, layout: &Layout, usage: &Usage, is_final: bool) -> bool {
    let fills_with_constant = |access: &Use| {
        let source = &func[func.args(access.inst)[1]];
        source.ty.is_pointer() || source.op == Op::Const
    };
    let mut objects = usage.objects(func);
    objects.retain(|object| {
        let mut transfers = object.accesses.iter().filter(|access| access.is_transfer()).peekable();
        transfers.peek().is_some()
            && transfers.all(fills_with_constant)
            && object.size <= LARGEST_OBJECT
            && (!object.is_indexed() || is_final && object.size <= MOST_UNTYPED as u64)
            && object.accesses.iter().all(|access| !access.is_transfer() || access.pointer.variable.is_none())
            && object.holds_accesses()
    });
    let mut fields: Vec<Fields> = objects.iter().map(|object| Fields::of(func, layout, object)).collect();
    let mut ends: Vec<(usize, &Use)> = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        ends.extend(object.accesses.iter().filter(|access| access.is_transfer()).map(|access| (index, access)));
    }
    ends.sort_unstable_by_key(|(_, access)| access.rank);
    let mut copies: Vec<_> = ends.array_windows().filter(|[x, y]| x.1.inst == y.1.inst).collect();
    for _ in 0..SWEEPS {
        for [(from, source), (to, destination)] in copies.iter().flat_map(|&&[x, y]| [[x, y], [y, x]]) {
            for (offset, ty) in fields[from].within(layout, source).collect::<SmallVec<[_; 16]>>() {
                fields[to].claim(layout, destination.start() as usize + offset, ty);
            }
        }
        copies.reverse();
    }
    let is_ready = |(object, Fields(bytes)): (&Object, &Fields)| {
        let copied_out = object.accesses.iter().filter(|access| access.kind == Kind::CopyOut);
        copied_out.map(|access| &bytes[access.start() as usize..access.end() as usize]).all(|bytes| match is_final {
            true => bytes.iter().filter(|&&byte| byte == Byte::Untyped).count() <= MOST_UNTYPED,
            false => !bytes.chunks_exact(8).any(|word| word == [Byte::Untyped; 8]),
        })
    };
    let is_ready: Vec<bool> = objects.iter().zip(&fields).map(is_ready).collect();
    let ready = ends.iter().filter(|&&(index, _)| is_ready[index]);
    let plans: FxHashMap<_, _> =
        ready.map(|&(index, access)| (access.inst, fields[index].pieces(layout, access))).collect();
    apply(func, layout, &plans)
}

/// Cuts the accesses that overlap narrower ones into words, or into the largest pieces that no access divides. Says
/// whether anything changed.
pub(super) fn wide_accesses(func: &mut Function, layout: &Layout, usage: &Usage) -> bool {
    let mut plans = FxHashMap::default();
    for object in usage.objects(func) {
        if object.is_indexed() || !object.holds_accesses() || object.accesses.iter().any(Use::is_transfer) {
            continue;
        }
        for (uses, at) in
            overlapping(object.accesses).filter(|(uses, at)| uses.iter().any(|it| it.size < at.end - at.start))
        {
            let is_in_word = |access: &Use| access.size < 4 && (access.start() - at.start) % 4 + access.size <= 4;
            let bounds = |access: &Use| if is_in_word(access) { 4 } else { (access.start() - at.start) | access.size };
            let size: u64 = 1 << uses.iter().fold(16, |bits, access| bits | bounds(access)).trailing_zeros();
            let is_plain =
                |access: &Use| access.size <= LARGEST_OBJECT && can_recast(layout, moved_type(func, access.inst));
            if size < 4 || !uses.iter().all(is_plain) {
                continue;
            }
            for access in uses.iter().filter(|access| access.size > size) {
                let piece = piece_of(layout, moved_type(func, access.inst), size);
                plans.insert(access.inst, (0..access.size).step_by(size as usize).map(|at| (at, piece)).collect());
            }
        }
    }
    apply(func, layout, &plans)
}

/// A type of `size` bytes, with the elements of `whole` if they fit.
fn piece_of(layout: &Layout, whole: Type, size: u64) -> Type {
    match size / layout.store_size(whole.element()) {
        0 => Type::int(8 * size as u32),
        1 => whole.element(),
        lanes => whole.vector(lanes as u32),
    }
}

fn apply(func: &mut Function, layout: &Layout, plans: &FxHashMap<Value, Pieces>) -> bool {
    if plans.is_empty() {
        return false;
    }
    rewrite_blocks(func, layout, |w, _, inst| {
        let is_access = matches!(w.func[inst].op, Op::Load | Op::Store | Op::Intrinsic(_));
        match is_access.then(|| plans.get(&inst)).flatten() {
            Some(pieces) => write_pieces(w, inst, pieces),
            None => w.insts.push(inst),
        }
    });
    true
}

fn write_pieces(w: &mut Writer, inst: Value, pieces: &Pieces) {
    let (node, to, from) = (w.func[inst], w.func.args(inst)[0], w.func.args(inst).get(1).copied());
    let load = |w: &mut Writer, pointer: Value, (offset, ty): (u64, Type)| {
        let address = w.advance(pointer, offset);
        w.load(ty, address, node.access().at_offset(offset))
    };
    // As a vector, a wide value has a whole number of lanes in each piece.
    let as_lanes = |piece: Type| piece.vector(piece.lanes() * pieces.len() as u32);
    let Some(from) = from else {
        let mut lanes = SmallVec::<[Value; 16]>::new();
        for &piece in pieces {
            let value = load(w, to, piece);
            let is_vector = piece.1.is_vector();
            lanes
                .extend((0..piece.1.lanes()).map(|lane| if is_vector { w.extract(value, lane.into()) } else { value }));
        }
        let vector = w.add(Op::BuildVector, as_lanes(pieces[0].1), &lanes);
        let whole = w.recast(vector, node.ty);
        w.func.redefine(inst, Op::Bitcast, &[whole]);
        return w.insts.push(inst);
    };
    let values: SmallVec<[Value; 16]> = if node.op == Op::Store {
        let (piece, vector) = (pieces[0].1, w.recast(from, as_lanes(pieces[0].1)));
        let lanes: Vec<Value> = (0..w.func[vector].ty.lanes()).map(|lane| w.extract(vector, lane.into())).collect();
        let join = |lanes: &[Value]| if piece.is_vector() { w.add(Op::BuildVector, piece, lanes) } else { lanes[0] };
        lanes.chunks(piece.lanes() as usize).map(join).collect()
    } else if let Some(byte) = w.func[from].bits().filter(|_| w.func[from].ty.is_int()) {
        let pattern = |ty: Type| u64::from_ne_bytes([byte as u8; 8]) >> (64 - w.layout.bits(ty.element()));
        pieces.iter().map(|&(_, ty)| w.func.constant(ty, pattern(ty))).collect()
    } else {
        // All loads come first, since the two ends of a `memmove` may overlap.
        pieces.iter().map(|&piece| load(w, from, piece)).collect()
    };
    for (&(offset, _), value) in pieces.iter().zip(values) {
        let address = w.advance(to, offset);
        w.store(address, value, node.access().at_offset(offset));
    }
}
