//! Vector registers, with their arrangements or one of their lanes.

use super::{Cursor, Printed, Syntax};
use crate::{Field, Inst, Lane, RegisterField, Size};
use std::fmt::{self, Formatter};

registers! {
    Vd Vn Vm Va VnTwice = Arranged { shape: Size::name };
    // The long side of an instruction that widens or narrows.
    Ld Ln Lm = Arranged { shape: long };
    // A lane for each pair of the source's.
    Pd = Arranged { shape: |size| relaned(size, 2 * size.lane_bytes()) };
    // One element for all of the source's.
    Ed = Arranged { shape: letter };
    EdLong = Arranged { shape: |size| Size::scalar(2 * size.lane_bytes()).name() };
    Bn Bm = Arranged { shape: |size| relaned(size, 1) };
    Hn Hm = Arranged { shape: |size| relaned(size, 2) };
    NarrowN NarrowM = Arranged { shape: |size| if size == Size::S2 { "2h" } else { "4h" } };
    TwoLanes = Arranged { shape: |size| ["2h", "2s", "2d"][size.bytes() as usize / 4] };
    LaneD LaneN = Indexed { shape: letter, index: Index::MOVED };
    SourceLane = Indexed { shape: letter, index: Index::SOURCE };
    Factor = Indexed { shape: letter, index: Index::FACTOR };
    FourBytes = Indexed { shape: |_| "4b", index: Index::FACTOR };
    Sm3Lane = Indexed { shape: letter, index: Index::HASHED };
    UpperD UpperN = Indexed { shape: letter, index: Index::UPPER };
}

/// How a register is named in an instruction of some size: as an arrangement, or by the letter of a scalar.
pub type Shape = fn(Size) -> &'static str;

pub(super) fn letter(size: Size) -> &'static str {
    Size::scalar(size.lane_bytes()).name()
}

fn relaned(size: Size, lane_bytes: u32) -> &'static str {
    Size::arrangement(lane_bytes, size.bytes() == 16).name()
}

fn long(size: Size) -> &'static str {
    match size {
        Size::D1 | Size::D2 => "1q",
        _ if size.is_arrangement() => Size::arrangement(2 * size.lane_bytes(), true).name(),
        _ => Size::scalar(2 * size.bytes()).name(),
    }
}

/// The number in `vN.shape`.
pub(super) fn with_suffix(cursor: &mut Cursor, shape: &str) -> Option<u32> {
    let number = cursor.numbered("v")?;
    cursor.expect(".")?;
    cursor.one_of(&[shape]).map(|_| number)
}

pub struct Arranged {
    pub field: RegisterField,
    shape: Shape,
}

impl Syntax for Arranged {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        let (number, shape) = (self.field.number(*inst), (self.shape)(inst.size));
        if shape.len() == 1 { write!(f, "{shape}{number}") } else { write!(f, "v{number}.{shape}") }
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let shape = (self.shape)(cursor.inst.size);
        let number = if shape.len() == 1 { cursor.numbered(shape) } else { with_suffix(cursor, shape) }?;
        cursor.set(number * self.field.place)
    }
}

/// Where an instruction keeps the offset of a lane.
#[derive(Clone, Copy)]
pub(super) struct Index {
    get: fn(Inst) -> u32,
    put: fn(u32) -> Option<Lane>,
}

impl Index {
    const MOVED: Index = Index { get: |inst| inst.field(17, 4), put: |offset| Some(Lane::moved(offset)) };
    const SOURCE: Index = Index { get: |inst| inst.field(11, 4), put: |offset| Some(Lane::source(offset)) };
    const HASHED: Index = Index { get: |inst| inst.field(10, 4), put: |offset| Some(Lane::hashed(offset)) };
    const UPPER: Index = Index { get: |_| 8, put: |offset| (offset == 8).then(|| Lane::moved(0)) };
    const FACTOR: Index =
        Index { get: |inst| inst.field(11, 1) << 3 | inst.field(20, 2) << 1, put: |offset| Some(Lane::factor(offset)) };
    pub const ACCESSED: Index =
        Index { get: |inst| inst.field(30, 1) << 3 | inst.field(10, 3), put: |offset| Some(Lane::accessed(offset)) };

    pub fn print(self, inst: Inst, f: &mut Formatter) -> fmt::Result {
        write!(f, "[{}]", (self.get)(inst) / inst.size.lane_bytes())
    }

    pub fn parse(self, cursor: &mut Cursor) -> Option<()> {
        let bytes = cursor.inst.size.lane_bytes();
        let ((), index, ()) = (cursor.expect("[")?, cursor.below(16 / bytes)?, cursor.expect("]")?);
        cursor.set((self.put)(index * bytes)?.bits())
    }
}

pub struct Indexed {
    pub field: RegisterField,
    shape: Shape,
    index: Index,
}

impl Indexed {
    /// The index of a 16-bit factor takes the top bit of its register's number.
    fn register_count(&self, size: Size) -> u32 {
        if self.field.place == Vm.field.place && size.lane_bytes() == 2 { 16 } else { 32 }
    }
}

impl Syntax for Indexed {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        write!(f, "v{}.{}", self.field.number(*inst) % self.register_count(inst.size), (self.shape)(inst.size))?;
        self.index.print(*inst, f)
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let size = cursor.inst.size;
        let number = with_suffix(cursor, (self.shape)(size)).filter(|&number| number < self.register_count(size))?;
        cursor.set(number * self.field.place)?;
        self.index.parse(cursor)
    }
}
