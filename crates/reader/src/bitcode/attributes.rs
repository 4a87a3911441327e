//! Groups of attributes, and the lists of them that functions and calls name.

use planish_ir::rules::common;
use planish_ir::{Attributes, AttributesId, FunctionFlags, Keyword, ParamAttributes, ParamFlags, Position, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::outline::{Outline, block};
use super::stream::{Stream, damaged, signed, string};
use super::types::TypeTable;
use super::{Fields, unknown};
use crate::build::Builder;
use crate::build::attributes::{
    add_denormal_modes, add_string, attribute_align, check_param_string, largest_in_range, passing,
};
use crate::build::module::apply;

/// By number, from 1.
#[rustfmt::skip]
const NAMES: [&str; 109] = [
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent",
    "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
    "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree",
    "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref", "mustprogress",
    "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage", "elementtype",
    "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
    "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison", "denormal_fpenv", "nooutline", "flatten", "noipa",
];

/// Those of a parameter or a result.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub attributes: ParamAttributes,
    /// The largest value that its `range` allows.
    pub bound: Option<u64>,
}

#[derive(Clone, Copy)]
enum Group {
    Function(AttributesId),
    Result(Slot),
    Param(u32, Slot),
}

#[derive(Default)]
pub struct List {
    pub function: AttributesId,
    pub result: Slot,
    /// Sorted by index.
    params: Vec<(u32, Slot)>,
}

impl List {
    pub fn param(&self, index: usize) -> Slot {
        let found = self.params.binary_search_by_key(&(index as u32), |&(index, _)| index);
        found.map_or_else(|_| Slot::default(), |place| self.params[place].1)
    }

    /// The attributes that change how one of a call's arguments is passed.
    pub fn passing(&self, count: usize) -> SmallVec<[(u32, ParamAttributes); 1]> {
        let given = self.params.iter().take_while(|&&(index, _)| (index as usize) < count);
        given.filter_map(|&(index, slot)| Some((index, passing(slot.attributes)?))).collect()
    }
}

/// The first list is the empty one.
pub fn read(stream: &Stream, outline: &Outline, types: &TypeTable, build: &Builder) -> Result<Vec<List>> {
    let (mut groups, mut lists) = (FxHashMap::default(), vec![List::default()]);
    for extent in outline.all(block::ATTRIBUTE_GROUPS) {
        stream.each(extent, |record| {
            let mut fields = Fields(&record.fields);
            groups.insert(fields.next()?, group(fields, types, build)?);
            Ok(())
        })?;
    }
    for extent in outline.all(block::ATTRIBUTE_LISTS) {
        stream.each(extent, |record| {
            let list = lists.push_mut(List::default());
            for id in &record.fields {
                match groups.get(id) {
                    Some(&Group::Function(id)) if list.function == AttributesId::NONE => list.function = id,
                    Some(&Group::Result(slot)) => list.result = slot,
                    Some(&Group::Param(index, slot)) => list.params.push((index, slot)),
                    _ => return damaged("a list of attributes names no group, or two for its function"),
                }
            }
            list.params.sort_by_key(|&(index, _)| index);
            Ok(())
        })?;
    }
    Ok(lists)
}

fn group(mut fields: Fields, types: &TypeTable, build: &Builder) -> Result<Group> {
    const OF_FUNCTION: u32 = u32::MAX;
    let (place, mut function, mut slot) = (fields.next()? as u32, Attributes::default(), Slot::default());
    while !fields.0.is_empty() {
        let encoding = fields.next()?;
        if let 3 | 4 = encoding {
            let key = terminated(&mut fields)?;
            if place != OF_FUNCTION {
                check_param_string(build.module, &key, Position::NONE)?;
            }
            add_string(&mut function, key, if encoding == 4 { terminated(&mut fields)? } else { Box::default() });
            continue;
        }
        let kind = fields.next()?;
        let Some(name) = NAMES.get((kind as usize).wrapping_sub(1)).map(|name| name.as_bytes()) else {
            return unknown("attribute", kind);
        };
        let number = match encoding {
            0 | 5 => 0,
            1 | 6 => fields.next()?,
            7 | 8 => {
                let (count, width) = (if encoding == 8 { fields.next()? } else { 1 }, fields.next()?);
                let bound = (0..count).try_fold(None, |_, _| range(&mut fields, width))?;
                slot.bound = if name == b"range" { bound } else { slot.bound };
                continue;
            }
            _ => return unknown("form of attribute", encoding),
        };
        let align = || match number.is_power_of_two() {
            true => Ok(attribute_align(number)),
            false => damaged("an alignment is no power of two"),
        };
        let unread = |rule| apply(build.module, rule, "attribute", name, Position::NONE);
        match name {
            b"memory" => function.flags |= memory(number),
            b"denormal_fpenv" => add_denormal_modes(&mut function, number),
            b"alignstack" if place == OF_FUNCTION => function.stack_align = align()?,
            _ if place == OF_FUNCTION => match FunctionFlags::from_keyword(name) {
                Some(flags) => function.flags |= flags,
                None => unread(common::function_keyword(name))?,
            },
            b"align" => slot.attributes.align = align()?,
            b"alignstack" => slot.attributes.stack_align = align()?,
            _ if let Some(flags) = ParamFlags::from_keyword(name) => {
                slot.attributes.flags |= flags;
                if flags.names_pointee() {
                    let ty = *slot.attributes.pointee.insert(types.get(number)?);
                    build.check_storable(ty, Position::NONE)?;
                }
            }
            _ => unread(common::param_keyword(name))?,
        }
    }
    Ok(match place {
        OF_FUNCTION => Group::Function(build.module.attributes.push(function)),
        0 => Group::Result(slot),
        _ => Group::Param(place - 1, slot),
    })
}

fn terminated(fields: &mut Fields) -> Result<Box<str>> {
    let text = fields.take(fields.0.iter().position(|&field| field == 0).unwrap_or(usize::MAX) as u64)?;
    fields.next().map(|_| string(text).into())
}

/// The largest number in a range.
pub fn range(fields: &mut Fields, width: u64) -> Result<Option<u64>> {
    if !(1..=64).contains(&width) {
        let words = fields.next()?;
        return fields.take((words & 0xffff_ffff) + (words >> 32)).map(|_| None);
    }
    let mut end = || fields.next().map(|field| Some(signed(field) & u64::MAX >> (64 - width)));
    Ok(largest_in_range(end()?, end()?))
}

/// Each kind of memory has a bit for reading and one for writing. The top byte is a version.
fn memory(effects: u64) -> FunctionFlags {
    const READS: u64 = 0x55_5555_5555_5555;
    let mut flags = FunctionFlags::empty();
    flags.set(FunctionFlags::NO_READS, effects & READS == 0);
    flags.set(FunctionFlags::NO_WRITES, effects & READS << 1 == 0);
    flags
}
