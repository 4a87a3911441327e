//! The first pass: the module's own records, and where its blocks lie. No inner block is read.

use std::ops::Range;

use planish_ir::{Module, Position, Result};

use super::stream::{Entry, Extent, Record, Stream, bytes, damaged, string};
use super::{refuse, unknown};

/// The ids of blocks.
pub mod block {
    pub const ABBREVIATIONS: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const SCOPES: u64 = 26;
}

/// In the order of text, which their ids follow so that both syntaxes give the same object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GlobalKind {
    Variable,
    Alias,
    IndirectFunction,
    Function,
}

pub struct GlobalRecord {
    pub kind: GlobalKind,
    pub position: Position,
    pub fields: Range<usize>,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// In the order of their values.
    pub globals: Vec<GlobalRecord>,
    pub fields: Vec<u64>,
    pub sections: Vec<Box<str>>,
    /// The offset and the length of each name, and the kind.
    pub comdats: Vec<[u64; 3]>,
    pub bodies: Vec<Extent>,
    others: Vec<Extent>,
    strings: &'a [u8],
}

/// Who wrote the file, such as `LLVM22.1.0`, as far as that can be read.
pub fn producer(stream: &Stream) -> String {
    let (mut record, mut name) = (Record::default(), String::new());
    if let Ok(Entry::Block(first @ Extent { id: block::IDENTIFICATION, .. })) =
        stream.open(stream.outermost()).next(&mut record)
        && matches!(stream.open(first).next_record(&mut record), Ok(true))
    {
        name = string(&record.fields[..record.fields.len().min(80)]);
    }
    name
}

impl<'a> Outline<'a> {
    /// Also gives the module its triple, its layout string and its assembly.
    pub fn new(stream: &mut Stream<'a>, module: &mut Module) -> Result<Self> {
        const EPOCH: u64 = 2;
        let (mut outline, mut record, mut content) = (Outline::default(), Record::default(), None);
        let (mut file, mut has_strings) = (stream.open(stream.outermost()), false);
        while !has_strings {
            let Entry::Block(extent) = file.next(&mut record)? else { return damaged("it ends too early") };
            match extent.id {
                block::MODULE if content.replace(extent).is_some() => return refuse("a file of several modules"),
                block::IDENTIFICATION => stream.each(extent, |record| match (record.code, record.get(0)) {
                    (EPOCH, epoch @ 1..) => refuse(format_args!("epoch {epoch} of the bitcode format")),
                    _ => Ok(()),
                })?,
                block::STRINGS => {
                    has_strings = stream.open(extent).next_record(&mut record)?;
                    outline.strings = record.blob;
                }
                _ => {}
            }
        }
        let Some(content) = content else { return damaged("it holds no module") };
        let mut entries = stream.open(content);
        loop {
            match entries.next(&mut record)? {
                Entry::Record => outline.add(&record, module)?,
                Entry::Block(extent) if extent.id == block::FUNCTION => outline.bodies.push(extent),
                Entry::Block(extent) => outline.others.push(extent),
                Entry::End => break,
            }
        }
        outline.find(block::ABBREVIATIONS).map_or(Ok(()), |extent| stream.share(extent))?;
        Ok(outline)
    }

    fn add(&mut self, record: &Record, module: &mut Module) -> Result<()> {
        let mut global = |kind| {
            let fields = self.fields.len()..self.fields.len() + record.fields.len();
            self.fields.extend_from_slice(&record.fields);
            self.globals.push(GlobalRecord { kind, position: record.position(), fields });
        };
        match record.code {
            1 if record.get(0) != 2 => return refuse(format_args!("version {} of the bitcode format", record.get(0))),
            2 => module.triple = string(&record.fields),
            3 => module.data_layout = string(&record.fields),
            4 => {
                module.asm.extend(bytes(&record.fields));
                module.asm.extend(module.asm.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
            }
            5 => self.sections.push(string(&record.fields).into()),
            7 => global(GlobalKind::Variable),
            8 => global(GlobalKind::Function),
            12 => self.comdats.push([0, 1, 2].map(|index| record.get(index))),
            14 => global(GlobalKind::Alias),
            18 => global(GlobalKind::IndirectFunction),
            // The version, names of collectors and of the source, hashes, offsets, and the assembly's features.
            1 | 6 | 11 | 13 | 16 | 17 | 19 | 20 => {}
            code => return unknown("record of a module", code),
        }
        Ok(())
    }

    pub fn find(&self, id: u64) -> Option<Extent> {
        self.all(id).next()
    }

    pub fn all(&self, id: u64) -> impl Iterator<Item = Extent> {
        self.others.iter().copied().filter(move |extent| extent.id == id)
    }

    /// The records of a block that is a list of names.
    pub fn names(&self, stream: &Stream, id: u64) -> Result<Vec<Vec<u8>>> {
        let (mut names, mut record) = (Vec::new(), Record::default());
        let Some(mut block) = self.find(id).map(|extent| stream.open(extent)) else { return Ok(names) };
        while block.next_record(&mut record)? {
            names.push(bytes(&record.fields));
        }
        Ok(names)
    }

    /// A slice of the table of strings.
    pub fn name(&self, offset: u64, length: u64) -> Result<&'a [u8]> {
        let name = self.strings.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
        name.map_or_else(|| damaged("a name lies outside the table of strings"), Ok)
    }
}
