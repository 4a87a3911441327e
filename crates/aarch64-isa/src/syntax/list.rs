//! Lists of consecutive vector registers, and the addresses that they are loaded from.

use std::fmt::{self, Formatter};

use super::memory::{Base, parse_base};
use super::register::Xm;
use super::vector::{Index, Shape, letter, with_suffix};
use super::{Cursor, Printed, Syntax};
use crate::{RegisterField, Size};

macro_rules! lists {
    ($($count:literal: $list:ident $lanes:ident $table:ident $lists_at:ident $lanes_at:ident;)*) => {$(
        registers! {
            $list = List { count: $count, shape: Size::name, has_index: false };
            $lanes = List { count: $count, shape: letter, has_index: true };
            $table = List { count: $count, shape: |_| "16b", has_index: false };
        }
        pub const $lists_at: ListAddress = ListAddress { count: $count, each: Size::bytes };
        pub const $lanes_at: ListAddress = ListAddress { count: $count, each: Size::lane_bytes };
    )*};
}

lists! {
    1: List1 Lanes1 Table1 Lists1At Lanes1At;
    2: List2 Lanes2 Table2 Lists2At Lanes2At;
    3: List3 Lanes3 Table3 Lists3At Lanes3At;
    4: List4 Lanes4 Table4 Lists4At Lanes4At;
}

/// It wraps from v31 to v0.
pub struct List {
    pub field: RegisterField,
    count: u32,
    shape: Shape,
    has_index: bool,
}

impl Syntax for List {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        for index in 0..self.count {
            let number = (self.field.number(*inst) + index) % 32;
            write!(f, "{} v{number}.{}", if index == 0 { "{" } else { "," }, (self.shape)(inst.size))?;
        }
        f.write_str(" }")?;
        if self.has_index { Index::ACCESSED.print(*inst, f) } else { Ok(()) }
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let shape = (self.shape)(cursor.inst.size);
        cursor.expect("{")?;
        let first = with_suffix(cursor, shape)?;
        let member = |cursor: &mut Cursor, index| with_suffix(cursor, shape).filter(|&at| at == (first + index) % 32);
        if cursor.eat("-") {
            member(cursor, self.count - 1)?;
        } else {
            (1..self.count).try_for_each(|index| cursor.expect(",").and_then(|()| member(cursor, index)).map(drop))?;
        }
        cursor.expect("}")?;
        cursor.set(first * self.field.place)?;
        if self.has_index { Index::ACCESSED.parse(cursor) } else { Some(()) }
    }
}

/// A base, which may then advance by a register or by what was moved.
pub struct ListAddress {
    count: u32,
    each: fn(Size) -> u32,
}

const ADVANCES: u32 = 1 << 23;

impl Syntax for ListAddress {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        Base.print(inst, f)?;
        match Xm.field.number(*inst) {
            _ if inst.operands & ADVANCES == 0 => Ok(()),
            31 => write!(f, ", #{}", self.count * (self.each)(inst.size)),
            number => write!(f, ", x{number}"),
        }
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        parse_base(cursor)?;
        cursor.expect("]")?;
        if !cursor.eat(",") {
            return Some(());
        }
        let moved = i64::from(self.count * (self.each)(cursor.inst.size));
        let by = match cursor.numbered("x") {
            Some(number) => Some(number).filter(|&number| number < 31),
            None => (cursor.integer()? == moved).then_some(31),
        };
        cursor.set(ADVANCES | (by? * Xm.field.place))
    }
}
