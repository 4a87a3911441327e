//! Metadata. A block is only indexed; a node is decoded when it is asked for.

use planish_ir::{Position, Result};
use smallvec::SmallVec;

use super::Tables;
use super::outline::{Outline, block};
use super::stream::{Abbreviation, Bits, Extent, Record, Stream, bytes, damaged};
use crate::build::attachment::{Attachment, Item, Items};
use crate::build::attributes::{PRINTF_FORMATS, buffered_printf};

const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_NODE: u64 = 5;
const KIND: u64 = 6;
const NAMED_NODE: u64 = 10;
const STRINGS: u64 = 35;
const SYMBOL_ATTACHMENT: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;

/// The kind of attachment that gives a function its subprogram.
pub const DEBUG_KIND: u64 = 0;

/// The strings and nodes of the module, or of one function. They are numbered in that order.
#[derive(Default)]
pub struct Table<'a> {
    extent: Option<Extent>,
    abbreviations: Vec<Abbreviation>,
    strings: Vec<&'a [u8]>,
    /// Where each node starts, in bits.
    nodes: Vec<usize>,
    pub flags: Vec<u64>,
    pub compile_units: Vec<u64>,
}

impl<'a> Table<'a> {
    pub fn read(stream: &Stream<'a>, extent: Option<Extent>) -> Result<Self> {
        let mut table = Table { extent, ..Table::default() };
        let Some(extent) = extent else { return Ok(table) };
        let (mut block, mut record, mut name) = (stream.open(extent), Record::default(), Vec::new());
        // Where the records that an index lists start.
        let mut indexed = None;
        while block.next_record(&mut record)? {
            match record.code {
                STRINGS if table.nodes.is_empty() => table.add_strings(&record)?,
                STRINGS => return damaged("metadata has strings after its nodes"),
                INDEX_OFFSET => {
                    indexed = Some(block.place());
                    block.skip(record.get(0) | record.get(1) << 32)?;
                }
                INDEX if let Some(mut at) = indexed.take() => {
                    table.nodes.extend(record.fields.iter().map(|&step| {
                        at = at.saturating_add(step as usize).min(extent.end);
                        at
                    }));
                }
                NAME => name = bytes(&record.fields),
                NAMED_NODE if name == b"llvm.module.flags" => table.flags.clone_from(&record.fields),
                NAMED_NODE if name == b"llvm.dbg.cu" => table.compile_units.clone_from(&record.fields),
                NAMED_NODE if name == PRINTF_FORMATS => return Err(buffered_printf(Position::NONE)),
                NAMED_NODE | KIND | SYMBOL_ATTACHMENT | INDEX => {}
                _ => table.nodes.push(record.at),
            }
        }
        table.abbreviations = block.own.into_owned();
        Ok(table)
    }

    /// The blob holds the lengths, and then the text.
    fn add_strings(&mut self, record: &Record<'a>) -> Result<()> {
        let parts = record.blob.split_at_checked(record.get(1) as usize);
        let Some((lengths, mut text)) = parts.filter(|(lengths, _)| record.get(0) / 2 <= lengths.len() as u64) else {
            return damaged("the strings of metadata are cut short");
        };
        let mut lengths = Bits { bytes: lengths, at: 0 };
        let mut next = |_| text.split_off(..lengths.variable(6) as usize).unwrap_or_default();
        self.strings.extend((0..record.get(0)).map(&mut next));
        Ok(())
    }

    pub fn len(&self) -> u64 {
        (self.strings.len() + self.nodes.len()) as u64
    }
}

/// What the module's kinds of attachment mean, for the few that mean something.
#[derive(Default)]
pub struct Kinds {
    known: SmallVec<[(u64, Attachment); 16]>,
    pub group_size: Option<u64>,
    pub type_signature: Option<u64>,
}

impl Kinds {
    pub fn read(stream: &Stream, outline: &Outline) -> Result<Self> {
        let (mut kinds, mut name) = (Kinds::default(), Vec::new());
        let Some(extent) = outline.find(block::METADATA_KINDS) else { return Ok(kinds) };
        stream.each(extent, |record| {
            name.clear();
            name.extend(record.fields.iter().skip(1).map(|&field| field as u8));
            match Attachment::named(&name) {
                Some(new) if kinds.known.iter().all(|&(_, old)| old != new) => kinds.known.push((record.get(0), new)),
                _ if name == b"reqd_work_group_size" => kinds.group_size = Some(record.get(0)),
                _ if name == b"func_sanitize" => kinds.type_signature = Some(record.get(0)),
                _ => {}
            }
            Ok(())
        })?;
        Ok(kinds)
    }

    #[inline]
    pub fn meaning(&self, kind: u64) -> Option<Attachment> {
        self.known.iter().find(|&&(known, _)| known == kind).map(|&(_, attachment)| attachment)
    }
}

/// The metadata that one function sees: the module's, and then its own.
#[derive(Clone, Copy)]
pub struct View<'a, 't> {
    pub tables: &'t Tables<'a>,
    pub local: Option<&'t Table<'a>>,
}

impl<'a, 't> View<'a, 't> {
    fn find(&self, id: u64) -> Option<(&'t Table<'a>, usize)> {
        let shared = &self.tables.metadata;
        id.checked_sub(shared.len()).map_or(Some((shared, id as usize)), |id| Some((self.local?, id as usize)))
    }

    pub fn string(&self, id: u64) -> Option<&'a [u8]> {
        let (table, index) = self.find(id)?;
        table.strings.get(index).copied()
    }

    /// Decodes a node, and gives its code.
    pub fn node(&self, id: u64, record: &mut Record<'a>) -> Option<u64> {
        let (table, index) = self.find(id)?;
        let &at = table.nodes.get(index.checked_sub(table.strings.len())?)?;
        let mut block = self.tables.stream.resume(table.extent?, &table.abbreviations, at);
        block.next_record(record).ok()?.then_some(record.code)
    }

    pub fn item(&self, id: u64, record: &mut Record<'a>) -> Item<'a> {
        match self.string(id).ok_or_else(|| self.node(id, record)) {
            Ok(text) => Item::Text(text),
            Err(Some(VALUE)) => self.tables.number(record.get(1)).map_or(Item::Other, Item::Number),
            Err(Some(_)) => Item::Node(id as u32),
            Err(None) => Item::Other,
        }
    }

    /// The first operands of a node. A specialised node has none.
    pub fn items(&self, id: u64, limit: usize, record: &mut Record<'a>) -> Items<'a> {
        if limit == 0 || !matches!(self.node(id, record), Some(NODE | DISTINCT_NODE)) {
            return Items::new();
        }
        let operands = SmallVec::<[u64; 8]>::from_slice(&record.fields[..limit.min(record.fields.len())]);
        operands.iter().map(|operand| operand.checked_sub(1).map_or(Item::Other, |id| self.item(id, record))).collect()
    }

    pub fn module_flags(&self) -> Vec<(String, u64)> {
        let mut record = Record::default();
        let flag = |&id: &u64| match self.items(id, 3, &mut record)[..] {
            [_, Item::Text(key), Item::Number(value)] => Some((String::from_utf8_lossy(key).into(), value)),
            _ => None,
        };
        self.tables.metadata.flags.iter().filter_map(flag).collect()
    }
}
