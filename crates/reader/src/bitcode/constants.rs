//! Constants. A block of them is kept as its records, and each becomes a value when it is first used.

use std::ops::Range;

use planish_ir::{Compound, Flags, Function, Initializer, InlineAsm, Module, Node, Op, Position, Result, Type, Value};
use smallvec::SmallVec;

use super::instructions::{address_flags, arithmetic, comparison, conversion};
use super::stream::{Extent, Record, Stream, bytes, damaged, signed, string};
use super::types::TypeTable;
use super::{Context, Decoder, Fields, Global, Tables, unknown};
use crate::build::{Data, Mask, mask_lane};
use crate::{MAX_DATA_BYTES, MAX_NESTING};

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const TERMINATED_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const GEP_OLD: u64 = 12;
const SELECT: u64 = 13;
const EXTRACT_ELEMENT: u64 = 14;
const INSERT_ELEMENT: u64 = 15;
const SHUFFLE: u64 = 16;
const COMPARE: u64 = 17;
const TYPED_SHUFFLE: u64 = 19;
const INBOUNDS_GEP: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const GEP_WITH_INDEX: u64 = 24;
const NEGATE: u64 = 25;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const INLINE_ASM: u64 = 30;
const GEP_WITH_RANGE: u64 = 31;
const GEP: u64 = 32;

/// Operands may be shared, so a few records can stand for a huge expression.
const LARGEST_EXPRESSION: u32 = 1 << 14;

#[derive(Clone)]
struct Raw {
    ty: Type,
    code: u64,
    fields: Range<usize>,
}

#[derive(Default)]
pub struct Constants {
    items: Vec<Raw>,
    fields: Vec<u64>,
}

/// A constant's type, code and fields.
type Parts<'c> = (Type, u64, &'c [u64]);

impl Constants {
    pub fn clear(&mut self) {
        self.items.clear();
        self.fields.clear();
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn read<'a>(
        &mut self,
        stream: &Stream<'a>,
        extent: Extent,
        types: &TypeTable,
        record: &mut Record<'a>,
    ) -> Result<()> {
        let (mut block, mut ty) = (stream.open(extent), Type::I32);
        while block.next_record(record)? {
            if record.code == SET_TYPE {
                ty = types.get(record.get(0))?;
            } else {
                let fields = self.fields.len()..self.fields.len() + record.fields.len();
                self.fields.extend_from_slice(&record.fields);
                self.items.push(Raw { ty, code: record.code, fields });
            }
        }
        Ok(())
    }

    #[inline]
    fn get(&self, index: usize) -> Option<Parts<'_>> {
        self.items.get(index).map(|raw| (raw.ty, raw.code, &self.fields[raw.fields.clone()]))
    }
}

/// The bits of an integer or a float of at most 64, or of each lane of a vector that has one in all.
#[inline]
fn lane_bits((ty, code, fields): Parts) -> Option<u64> {
    let width = Some(ty).filter(|ty| ty.is_int() || ty.is_float())?.element_bits();
    let bits = match (code, fields) {
        (NULL, _) => 0,
        (INTEGER, &[field]) if ty.is_int() => signed(field),
        (FLOAT, &[bits]) if ty.is_float() => bits,
        _ => return None,
    };
    Some(bits & u64::MAX >> 64u32.checked_sub(width)?)
}

impl Tables<'_> {
    fn constant(&self, id: u64) -> Option<Parts<'_>> {
        self.constants.get((id as usize).checked_sub(self.globals.len())?)
    }

    /// The bits of one of the module's constants, if it is a scalar.
    pub fn number(&self, id: u64) -> Option<u64> {
        self.constant(id).filter(|(ty, ..)| !ty.is_vector()).and_then(lane_bits)
    }
}

impl Decoder<'_, '_> {
    #[inline]
    fn parts(&self, id: u32) -> Option<Parts<'_>> {
        match (id as usize).checked_sub(self.first_constant) {
            Some(index) => self.scratch.constants.get(index),
            None => self.tables.constant(id.into()),
        }
    }

    pub fn is_one(&self, id: u32) -> bool {
        self.parts(id).is_some_and(|parts| lane_bits(parts) == Some(1) && parts.0.is_int() && !parts.0.is_vector())
    }

    /// The lanes of a shuffle's mask in one of its usual forms.
    pub fn plain_mask(&self, id: u32) -> Option<Mask> {
        let (ty, code, fields) = self.parts(id).filter(|(ty, ..)| ty.is_vector() && ty.element() == Type::I32)?;
        let lane = |&id: &u64| match self.parts(id as u32).filter(|(ty, ..)| *ty == Type::I32)? {
            (_, UNDEF | POISON, _) => Some(Function::POISON_LANE),
            parts => lane_bits(parts).map(mask_lane),
        };
        let lanes: Mask = match code {
            NULL => Mask::from_elem(0, ty.lanes() as usize),
            DATA => fields.iter().map(|&lane| mask_lane(lane)).collect(),
            AGGREGATE => fields.iter().map(lane).collect::<Option<_>>()?,
            _ => return None,
        };
        (lanes.len() == ty.lanes() as usize).then_some(lanes)
    }

    /// A symbol's address or a constant. As in text, each use of an expression is instructions of its own.
    #[inline(never)]
    pub fn constant(&mut self, id: u32) -> Result<Value> {
        if let Some(value) = self.scratch.values.known(id) {
            let is_constant = self.build.func[value].op.is_constant() && !self.build.is_placeholder(value);
            return if is_constant { Ok(value) } else { damaged("an instruction stands for a constant") };
        }
        let value = match (self.tables.globals.get(id as usize), self.parts(id)) {
            (Some(&Global::Symbol(symbol, ty)), _) => self.build.func.global(ty, symbol),
            (Some(_), _) => return self.build.error("an intrinsic has no address"),
            (_, Some(parts @ (ty, ..))) if let Some(bits) = lane_bits(parts) => self.build.func.constant(ty, bits),
            (_, Some((ty, code, fields))) => {
                let fields = SmallVec::<[u64; 16]>::from_slice(fields);
                self.steps = if self.depth == 0 { 0 } else { self.steps + 1 };
                if self.depth == MAX_NESTING || self.steps > LARGEST_EXPRESSION {
                    let message = format!("a constant is nested more than {MAX_NESTING} deep, or is part of itself");
                    return self.build.error(message + &format!(", or has more than {LARGEST_EXPRESSION} parts"));
                }
                self.depth += 1;
                let value = self.compose(ty, code, &fields);
                self.depth -= 1;
                self.build.expect_type(value.clone()?, ty, self.build.position).and(value)?
            }
            _ => return damaged("a constant is never defined"),
        };
        if self.build.func[value].op.is_constant() {
            self.scratch.values.remember(id, value);
        }
        Ok(value)
    }

    fn compose(&mut self, ty: Type, code: u64, fields: &[u64]) -> Result<Value> {
        let is_sized = self.build.module.types.is_sized(ty);
        Ok(match code {
            NULL if is_sized || ty == Type::TOKEN => self.build.zero(ty),
            UNDEF if is_sized => self.build.func.intern(Node::new(Op::Undef, ty), &[]),
            POISON if is_sized => self.build.func.poison(ty),
            INTEGER | WIDE_INTEGER if ty.is_int() => {
                let words: SmallVec<[u64; 4]> = fields.iter().map(|&field| signed(field)).collect();
                let is_negative = code == INTEGER && words.first().is_some_and(|&word| (word as i64) < 0);
                let lane = self.build.scalar(ty.element(), &words, if is_negative { u64::MAX } else { 0 });
                self.build.splat(ty, lane)
            }
            FLOAT if ty.is_float() => {
                let lane = self.build.scalar(ty.element(), fields, 0);
                self.build.splat(ty, lane)
            }
            AGGREGATE | STRING | TERMINATED_STRING | DATA => return self.aggregate(ty, code, fields),
            BLOCK_ADDRESS => return self.block_address(Fields(fields)),
            INLINE_ASM if self.depth == 1 && ty.is_pointer() => return self.inline_asm(ty, Fields(fields)),
            NULL | UNDEF | POISON | INTEGER | WIDE_INTEGER | FLOAT | INLINE_ASM => return misfit(),
            _ => return self.expression(ty, code, Fields(fields)),
        })
    }

    fn aggregate(&mut self, ty: Type, code: u64, fields: &[u64]) -> Result<Value> {
        let mut values = SmallVec::<[Value; 16]>::new();
        let count = fields.len() + usize::from(code == TERMINATED_STRING);
        for (&field, (member, _)) in fields.iter().chain(&[0]).zip(members(self.build.module, ty, count)?) {
            let value = match code {
                AGGREGATE => self.constant(field as u32)?,
                _ if is_narrow_scalar(member) => self.build.func.constant(member, field),
                _ => return misfit(),
            };
            self.build.expect_type(value, member, self.build.position)?;
            values.push(value);
        }
        self.build.hoist(|build| Ok(build.aggregate(ty, &values)))
    }

    /// The next field is a constant's number.
    fn part(&mut self, fields: &mut Fields) -> Result<Value> {
        self.constant(fields.next()? as u32)
    }

    /// The next field is a type, and the one after it a constant's number.
    fn typed_part(&mut self, fields: &mut Fields) -> Result<Value> {
        fields.next().and_then(|_| self.part(fields))
    }

    fn expression(&mut self, ty: Type, code: u64, mut fields: Fields) -> Result<Value> {
        let (fields, plain) = (&mut fields, Flags::empty());
        let (op, flags, args): (_, _, &[Value]) = match code {
            BINARY => {
                let (number, left, right) = (fields.next()?, self.part(fields)?, self.part(fields)?);
                let (op, flags) = arithmetic(number, ty, fields.or_zero())?;
                (op, flags, &[left, right])
            }
            CAST => {
                let ((op, flags), value) = (conversion(fields.next()?, 0)?, self.typed_part(fields)?);
                return self.build.hoist(|build| build.convert(op, flags, value, ty));
            }
            GEP_OLD | INBOUNDS_GEP | GEP_WITH_INDEX | GEP_WITH_RANGE | GEP => return self.gep(code, fields),
            SELECT => (Op::Select, plain, &[self.part(fields)?, self.part(fields)?, self.part(fields)?]),
            EXTRACT_ELEMENT => (Op::ExtractElement, plain, &[self.typed_part(fields)?, self.typed_part(fields)?]),
            INSERT_ELEMENT => {
                let (vector, lane) = (self.part(fields)?, self.part(fields)?);
                (Op::InsertElement, plain, &[vector, lane, self.typed_part(fields)?])
            }
            SHUFFLE | TYPED_SHUFFLE => {
                let first = if code == TYPED_SHUFFLE { self.typed_part(fields) } else { self.part(fields) }?;
                (Op::Shuffle, plain, &[first, self.part(fields)?, self.part(fields)?])
            }
            COMPARE => {
                let (left, right) = (self.typed_part(fields)?, self.part(fields)?);
                (comparison(fields.next()?, 0)?.0, plain, &[left, right])
            }
            NEGATE => (Op::FNeg, plain, &[self.typed_part(fields)?]),
            DSO_LOCAL_EQUIVALENT | NO_CFI => return self.typed_part(fields),
            33 | 34 => return self.build.unsupported("a signed pointer constant"),
            _ => return unknown("constant", code),
        };
        if matches!(op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) {
            return self.build.unsupported("a division in a constant");
        }
        self.build.hoist(|build| build.operation(op, flags, args))
    }

    /// `getelementptr`, in the forms of successive releases.
    fn gep(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        let pointee = self.tables.types.get(fields.next()?)?;
        let flags = address_flags(match code {
            GEP_OLD | INBOUNDS_GEP => u64::from(code == INBOUNDS_GEP),
            GEP_WITH_INDEX => fields.next()? & 1,
            _ => fields.next()?,
        });
        if code == GEP_WITH_RANGE {
            let width = fields.next()?;
            super::attributes::range(fields, width)?;
        }
        let (base, mut indices) = (self.typed_part(fields)?, SmallVec::<[Value; 4]>::new());
        while !fields.0.is_empty() {
            indices.push(self.typed_part(fields)?);
        }
        self.build.hoist(|build| build.element_address(flags, pointee, base, &indices))
    }

    fn block_address(&mut self, mut fields: Fields) -> Result<Value> {
        let (_, function, block) = (fields.next()?, fields.next()?, fields.next()?);
        let Some(&Global::Symbol(function, _)) = self.tables.globals.get(function as usize) else { return misfit() };
        let (index, owner) = match &mut self.context {
            Context::Body(current) if *current == function => (self.build.take_address(self.label(block)?), None),
            Context::Body(_) => return self.build.unsupported("the address of a block of another function"),
            Context::TopLevel(definitions) => {
                let taken = &mut definitions[function].taken;
                let next = taken.len() as u32;
                (*taken.entry(block).or_insert(next), Some(function))
            }
        };
        Ok(self.build.block_address(index, owner))
    }

    fn inline_asm(&mut self, ty: Type, mut fields: Fields) -> Result<Value> {
        const INTEL_DIALECT_OR_UNWIND: u64 = 0b1100;
        let (_, options) = (fields.next()?, fields.next()?);
        if options & INTEL_DIALECT_OR_UNWIND != 0 {
            return self.build.unsupported("inline assembly with 'inteldialect' or 'unwind'");
        }
        let mut counted = || fields.next().and_then(|length| fields.take(length));
        let (text, constraints) = (bytes(counted()?).into(), string(counted()?).into());
        Ok(self.build.inline_asm(ty, InlineAsm { text, constraints, has_side_effects: options & 1 != 0 }))
    }

    pub fn initializer(&mut self, id: u64, ty: Type, is_directive: bool) -> Result<Initializer> {
        if let Some((_, UNDEF | POISON, _)) = self.tables.constant(id) {
            return Ok(Initializer::Undefined);
        }
        let mut data = Data::new(is_directive);
        self.initial_data(&mut data, id, ty, 0)?;
        Ok(data.into())
    }

    /// Structs and arrays go straight to bytes, however long they are. The depth of the type bounds the recursion.
    fn initial_data(&mut self, data: &mut Data, id: u64, ty: Type, offset: u64) -> Result<()> {
        let module = self.build.module;
        match self.tables.constant(id).filter(|&(own, ..)| own == ty && ty.is_compound()) {
            Some((_, AGGREGATE, _)) if offset > MAX_DATA_BYTES => self.build.store_bytes(data, offset, &[1]),
            Some((_, AGGREGATE, ids)) => {
                let mut sized =
                    ids.iter().zip(members(module, ty, ids.len())?).filter(|(_, (ty, _))| module.size_of(*ty) > 0);
                sized.try_for_each(|(&id, (member, start))| self.initial_data(data, id, member, offset + start))
            }
            Some((_, code @ (STRING | TERMINATED_STRING | DATA), fields)) => {
                let element = match module.types.compound(ty) {
                    Some(&Compound::Array { element, .. }) if is_narrow_scalar(element) => element,
                    _ => return misfit(),
                };
                _ = members(module, ty, fields.len() + usize::from(code == TERMINATED_STRING))?;
                let (size, mut spelled) = (module.size_of(element) as usize, Vec::new());
                for (index, field) in fields.iter().enumerate() {
                    spelled.resize(index * size, 0);
                    spelled.extend_from_slice(&field.to_le_bytes()[..size.min(8)]);
                }
                self.build.store_bytes(data, offset, &spelled)
            }
            _ => {
                let value = self.constant(id as u32)?;
                self.build.expect_type(value, ty, Position::NONE)?;
                self.build.store_constant(data, offset, value)
            }
        }
    }
}

/// Checks the number of members, and gives the type and offset of each.
fn members(module: &Module, ty: Type, count: usize) -> Result<impl Iterator<Item = (Type, u64)>> {
    let wanted = match module.types.compound(ty) {
        Some(Compound::Struct { fields, .. }) => fields.len() as u64,
        Some(&Compound::Array { length, .. }) => length,
        None if ty.is_vector() => ty.lanes().into(),
        _ => return misfit(),
    };
    let member = move |index| module.types.member(ty, index, &module.layout).unwrap_or((ty.element(), 0));
    if wanted == count as u64 { Ok((0..wanted).map(member)) } else { misfit() }
}

fn is_narrow_scalar(ty: Type) -> bool {
    (ty.is_int() || ty.is_float()) && !ty.is_vector() && ty.element_bits() <= 64
}

fn misfit<T>() -> Result<T> {
    damaged("a constant does not fit its type")
}
