//! Metadata. A block is only indexed; a node is decoded when it is asked for.

use std::borrow::Cow;

use planish_ir::rules::common;
use planish_ir::{Module, Position, Result};
use smallvec::SmallVec;

use super::outline::{Outline, block};
use super::stream::{Abbreviation, Bits, Extent, Record, Stream, bytes, damaged};
use super::{Global, Tables};
use crate::build::attachment::{Attachment, Item, Items};
use crate::build::hints::Hint;
use crate::build::module::{add_flag, check_attachment, check_named_metadata};
use crate::build::properties::{Property, associated, words};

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
    /// Each list of named metadata that is not empty.
    named: Vec<(Vec<u8>, Vec<u64>)>,
    /// The global value, the kind and the node of each attachment of a variable or a declaration.
    attached: Vec<[u64; 3]>,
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
                NAMED_NODE if !record.fields.is_empty() => {
                    table.named.push((std::mem::take(&mut name), record.fields.clone()));
                }
                SYMBOL_ATTACHMENT => {
                    let pairs = record.fields.as_rchunks().1.iter();
                    table.attached.extend(pairs.map(|&[kind, node]| [record.get(0), kind, node]));
                }
                NAMED_NODE | KIND | INDEX => {}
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

    /// The nodes of named metadata.
    pub fn list(&self, name: &[u8]) -> &[u64] {
        self.named.iter().find(|(known, _)| known == name).map_or(&[], |(_, nodes)| nodes)
    }

    pub fn len(&self) -> u64 {
        (self.strings.len() + self.nodes.len()) as u64
    }
}

pub enum Meaning {
    OfInstruction(Attachment),
    Hint(Hint),
    OfSymbol(Property),
    /// It draws a message, under this name.
    Warnings(Vec<u8>),
}

/// The module's kinds of attachment, but for those that are dropped. They are sorted by number.
#[derive(Default)]
pub struct Kinds(Vec<(u64, Meaning)>);

impl Kinds {
    pub fn read(stream: &Stream, outline: &Outline) -> Result<Self> {
        let (mut kinds, mut name) = (Vec::with_capacity(32), Vec::new());
        let Some(extent) = outline.find(block::METADATA_KINDS) else { return Ok(Kinds(kinds)) };
        stream.each(extent, |record| {
            name.clear();
            name.extend(record.fields.iter().skip(1).map(|&field| field as u8));
            let meaning = Attachment::named(&name).map(Meaning::OfInstruction);
            let meaning = meaning.or_else(|| Hint::named(&name).map(Meaning::Hint));
            let meaning = meaning.or_else(|| Property::named(&name).map(Meaning::OfSymbol));
            let warnings = || (!common::attachment(&name).is_silent()).then(|| Meaning::Warnings(name.clone()));
            kinds.extend(meaning.or_else(warnings).map(|meaning| (record.get(0), meaning)));
            Ok(())
        })?;
        kinds.sort_by_key(|&(kind, _)| kind);
        Ok(Kinds(kinds))
    }

    #[inline]
    pub fn meaning(&self, kind: u64) -> Option<&Meaning> {
        self.0.binary_search_by_key(&kind, |&(known, _)| known).ok().map(|index| &self.0[index].1)
    }

    pub fn of_property(&self, property: Property) -> Option<u64> {
        let is_it = |meaning: &Meaning| matches!(meaning, &Meaning::OfSymbol(known) if known == property);
        self.0.iter().find(|(_, meaning)| is_it(meaning)).map(|&(kind, _)| kind)
    }
}

/// Bitcode holds strings as they are.
pub fn verbatim(text: &[u8]) -> Cow<'_, [u8]> {
    text.into()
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
            Err(Some(VALUE)) => match (self.tables.globals.get(record.get(1) as usize), record.get(1)) {
                (Some(&Global::Symbol(symbol, _)), _) => Item::Symbol(symbol),
                (_, value) if let Some(bits) = self.tables.number(value) => Item::Number(bits),
                _ => self.tables.types.get(record.get(0)).map_or(Item::Other, Item::Constant),
            },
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

    /// Gives the module, which has its symbols, the metadata that belongs to no body.
    pub fn describe(&self, module: &mut Module) -> Result<()> {
        let (Tables { metadata, kinds, globals, .. }, mut record) = (self.tables, Record::default());
        metadata.named.iter().try_for_each(|(name, _)| check_named_metadata(module, name, Position::NONE))?;
        for &[global, kind, node] in &metadata.attached {
            let Some(&Global::Symbol(symbol, _)) = globals.get(global as usize) else { continue };
            match kinds.meaning(kind) {
                Some(Meaning::Warnings(name)) => check_attachment(module, name, module.symbols[symbol].position)?,
                Some(Meaning::OfSymbol(Property::Associated)) => {
                    let other = associated(&self.items(node, 2, &mut record));
                    module.symbols[symbol].associated = other.map(Into::into).unwrap_or_default();
                }
                _ => {}
            }
        }
        for &node in metadata.list(b"llvm.module.flags") {
            add_flag(module, &self.items(node, 3, &mut record), verbatim);
        }
        let version = metadata.list(b"opencl.ocl.version").first();
        module.opencl_version = version.and_then(|&node| words(&self.items(node, 2, &mut record)));
        module.has_debug_info = !metadata.list(b"llvm.dbg.cu").is_empty();
        Ok(())
    }
}
