//! A run of bytes of a stack object, held as one value, and the loads and stores of it as operations on that value.

use planish_ir::{Function, Layout, Op, Type, Value};
use smallvec::SmallVec;

use super::uses::{Object, Use};
use crate::kind::moved_type;
use crate::writer::{Writer, can_recast};

/// A larger cell would be a vector too long for registers.
const LARGEST_VECTOR: u64 = 128;
/// Selecting among so many lanes costs about what an access of the stack does.
const LANES_PER_ACCESS: u64 = 8;

pub(super) struct Cell<'a> {
    pub uses: &'a [Use],
    pub ty: Type,
    start: u64,
    /// The bytes of a lane, if some access is of part of the cell.
    lane_size: Option<u64>,
}

/// The accesses of an object in runs that overlap each other, and no other run.
pub(super) fn overlapping(mut uses: &[Use]) -> impl Iterator<Item = (&[Use], std::ops::Range<u64>)> {
    std::iter::from_fn(move || {
        let (start, mut end, mut count) = (uses.first()?.start(), uses[0].end(), 1);
        while let Some(next) = uses.get(count).filter(|next| next.start() < end) {
            (end, count) = (end.max(next.end()), count + 1);
        }
        Some((uses.split_off(..count)?, start..end))
    })
}

/// The cells of those parts of an object that can be values, and whether that is all of it.
pub(super) fn cut<'a>(
    func: &Function,
    layout: &Layout,
    object: Object<'a>,
    largest_indexed: u64,
) -> (Vec<Cell<'a>>, bool) {
    let (mut cells, mut is_all) = (Vec::new(), true);
    for (uses, bytes) in overlapping(object.accesses) {
        let size = bytes.end - bytes.start;
        let variable = uses.iter().filter(|access| access.pointer.variable.is_some()).count() as u64;
        let may_fit = (variable == 0 || largest_indexed > 0) && !uses.iter().any(Use::is_transfer);
        let cell = may_fit.then(|| Cell::new(func, layout, uses, bytes.start, size)).flatten();
        let cell = cell.filter(|cell| variable == 0 || size <= largest_indexed || cell.saves_work(variable));
        is_all &= cell.is_some();
        cells.extend(cell);
    }
    (cells, is_all)
}

impl<'a> Cell<'a> {
    /// `None` if no type can hold what the uses move.
    fn new(func: &Function, layout: &Layout, uses: &'a [Use], start: u64, size: u64) -> Option<Cell<'a>> {
        let types = || uses.iter().map(|access| moved_type(func, access.inst));
        let first = types().next()?;
        let is_whole = uses.iter().all(|access| access.size == size && access.pointer.variable.is_none());
        if is_whole && types().all(|ty| ty == first) {
            return Some(Cell { uses, ty: first, start, lane_size: None });
        }
        (size <= LARGEST_VECTOR && types().all(|ty| can_recast(layout, ty))).then_some(())?;
        if is_whole {
            // Integers are how programs move the bytes of anything else.
            let ty = types().max_by_key(|ty| (ty.is_pointer(), ty.is_vector(), ty.is_float()))?;
            return Some(Cell { uses, ty, start, lane_size: None });
        }
        let mut multiples = size | 8;
        for (access, ty) in uses.iter().zip(types()) {
            let stride = access.pointer.variable.map_or(0, |zeros| 1u64.unbounded_shl(zeros.into()));
            multiples |= layout.store_size(ty.element()) | (access.pointer.offset as u64).wrapping_sub(start) | stride;
        }
        let lane_size = 1 << multiples.trailing_zeros();
        let lanes = || types().map(Type::element).filter(|&ty| layout.store_size(ty) == lane_size);
        let alike = lanes().next().filter(|&first| lanes().all(|ty| ty == first));
        let lane = alike.unwrap_or(Type::int(8 * lane_size as u32));
        Some(Cell { uses, ty: lane.vector((size / lane_size) as u32), start, lane_size: Some(lane_size) })
    }

    /// An access at a variable index may take a step for each lane, and the others take none.
    fn saves_work(&self, variable: u64) -> bool {
        self.lane_size >= Some(4) && variable * u64::from(self.ty.lanes()) <= LANES_PER_ACCESS * self.uses.len() as u64
    }

    /// Whether each store replaces all of it.
    pub fn is_whole(&self) -> bool {
        self.lane_size.is_none()
    }

    /// What the load `access` reads when the cell holds `content`.
    pub fn read(&self, w: &mut Writer, access: &Use, mut content: Value) -> Value {
        if let Some(lane_size) = self.lane_size {
            let indices = self.lane_indices(w, access, lane_size);
            let lanes: SmallVec<[Value; 16]> =
                indices.iter().map(|&index| w.add(Op::ExtractElement, self.ty.element(), &[content, index])).collect();
            content = match lanes[..] {
                [lane] => lane,
                _ => w.add(Op::BuildVector, self.ty.vector(lanes.len() as u32), &lanes),
            };
        }
        w.recast(content, w.func[access.inst].ty)
    }

    /// What the cell holds after the store `access`.
    pub fn write(&self, w: &mut Writer, access: &Use, mut content: Value) -> Value {
        let value = w.func[access.inst].arg(1);
        let Some(lane_size) = self.lane_size else { return w.recast(value, self.ty) };
        let indices = self.lane_indices(w, access, lane_size);
        if let [index] = indices[..] {
            let element = w.recast(value, self.ty.element());
            return w.add(Op::InsertElement, self.ty, &[content, element, index]);
        }
        let vector = w.recast(value, self.ty.vector(indices.len() as u32));
        for (index, lane) in indices.into_iter().zip(0..) {
            let element = w.extract(vector, lane);
            content = w.add(Op::InsertElement, self.ty, &[content, element, index]);
        }
        content
    }

    /// The index in the cell of each lane that an access moves.
    fn lane_indices(&self, w: &mut Writer, access: &Use, lane_size: u64) -> SmallVec<[Value; 16]> {
        let lanes = 0..access.size / lane_size;
        if access.pointer.variable.is_none() {
            let first = (access.start() - self.start) / lane_size;
            return lanes.map(|lane| w.func.constant(Type::I32, first + lane)).collect();
        }
        let offset = offset_in_object(w, w.func[access.inst].arg(0), Type::I32);
        let offset = w.with_constant(Op::Sub, offset, self.start);
        let first = w.with_constant(Op::LShr, offset, lane_size.ilog2().into());
        lanes.map(|lane| w.with_constant(Op::Add, first, lane)).collect()
    }
}

/// The sum of the offsets that lead from an object to a pointer into it.
pub(super) fn offset_in_object(w: &mut Writer, mut pointer: Value, ty: Type) -> Value {
    let mut offset = w.func.constant(ty, 0);
    while let node = w.func[pointer]
        && node.op != Op::Alloca
    {
        if node.op == Op::PtrAdd {
            let step = w.resize(node.arg(1), ty);
            offset = w.add(Op::Add, ty, &[offset, step]);
        }
        pointer = node.arg(0);
    }
    offset
}
