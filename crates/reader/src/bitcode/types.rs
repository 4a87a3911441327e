//! The table of types. Any typed pointer reads as `ptr`.

use planish_ir::{Position, Result, Type};

use super::stream::{Extent, Stream, damaged};
use super::{refuse, unknown};
use crate::build::Builder;

#[derive(Default)]
pub struct TypeTable(Vec<Type>);

impl TypeTable {
    pub fn read(stream: &Stream, extent: Option<Extent>, build: &mut Builder) -> Result<Self> {
        let (mut table, mut members, at) = (TypeTable::default(), Vec::new(), Position::NONE);
        let Some(extent) = extent else { return Ok(table) };
        stream.each(extent, |record| {
            let (first, second) = (record.get(0), record.get(1));
            if let (18 | 20 | 21, [_, ids @ ..]) = (record.code, &record.fields[..]) {
                members = ids.iter().map(|&id| table.get(id)).collect::<Result<_>>()?;
            }
            let ty = match record.code {
                // The number of types, and a struct's name.
                1 | 19 => return Ok(()),
                2 => Type::VOID,
                3 => Type::F32,
                4 => Type::F64,
                5 => Type::LABEL,
                6 => build.struct_type(&[], false, at)?,
                7 => build.integer_type(first, at)?,
                8 => build.pointer_type(second, at)?,
                10 => Type::F16,
                11 => build.array_type(table.get(second)?, first, at)?,
                12 if record.get(2) != 0 => return refuse("a scalable vector"),
                12 => build.vector_type(table.get(second)?, first, at)?,
                14 => Type::F128,
                16 => Type::METADATA,
                18 | 20 => build.struct_type(&members, first != 0, at)?,
                21 if let [result, params @ ..] = &members[..] => {
                    build.function_type(*result, params, first != 0, at)?
                }
                22 => Type::TOKEN,
                23 => Type::BF16,
                25 => build.pointer_type(first, at)?,
                13 | 15 | 17 | 24 => return refuse("a type of x86 or PowerPC"),
                26 => return refuse("the type 'target'"),
                27 => return refuse("the byte type"),
                code => return unknown("type", code),
            };
            table.0.push(ty);
            Ok(())
        })?;
        Ok(table)
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Type> {
        self.0.get(id as usize).map_or_else(|| damaged("a type is never defined"), |&ty| Ok(ty))
    }
}
