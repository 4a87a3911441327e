//! LLVM's bitcode, as releases 15 to 24 write it.
//!
//! `stream` is the container. `outline` finds the module's blocks, `symbols` reads its tables, variables and
//! prototypes, and `body` reads a function when it is asked for. Operands become values in the order in which text
//! spells them, so both syntaxes give the same function.

mod attributes;
mod body;
mod call;
mod constants;
mod debug;
mod instructions;
mod metadata;
mod outline;
mod stream;
mod symbols;
mod types;
mod values;

use std::sync::OnceLock;

use cranelift_entity::SecondaryMap;
use planish_ir::debug::Metadata;
use planish_ir::{Bodies, Error, Function, Module, Position, Result, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

use crate::build::{Builder, Builtin, Pool, Workspace};
use outline::{Outline, block};
use stream::{BITS_PER_POSITION, Extent, Record, Stream, damaged};

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Starts a header that gives the offset and the size of the bitcode itself.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// The function bodies of a module's bitcode.
pub struct BitcodeBodies<'a> {
    tables: Tables<'a>,
    definitions: Definitions,
    /// Where each body starts, in order.
    starts: Vec<(usize, SymbolId)>,
    pool: Pool<Scratch<'a>>,
}

/// What the records of a function refer to by number.
struct Tables<'a> {
    stream: Stream<'a>,
    types: types::TypeTable,
    lists: Vec<attributes::List>,
    globals: Vec<Global<'a>>,
    constants: constants::Constants,
    metadata: metadata::Table<'a>,
    kinds: metadata::Kinds,
    scopes: Vec<Vec<u8>>,
    bundle_tags: Vec<Vec<u8>>,
    /// Where an `alloca` is that does not say.
    stack_space: u32,
}

#[derive(Clone, Copy)]
enum Global<'a> {
    /// With the type of its address.
    Symbol(SymbolId, Type),
    Builtin(Builtin),
    UnknownIntrinsic(&'a [u8]),
}

type Definitions = SecondaryMap<SymbolId, Definition>;

#[derive(Clone, Default)]
struct Definition {
    body: Option<Extent>,
    attributes: u64,
    /// The blocks whose address is in some variable's initial data, each with its index among them.
    taken: FxHashMap<u64, u32>,
    attached: OnceLock<debug::Attached>,
}

#[derive(Default)]
struct Scratch<'a> {
    values: values::Values,
    constants: constants::Constants,
    args: Vec<Value>,
    /// By instruction: its block, and its value unless lowering left it none of its own.
    insts: Vec<(planish_ir::Block, Option<Value>)>,
    points: Vec<debug::RawPoint>,
    record: Record<'a>,
    /// For what is decoded while `record` is in use.
    inner: Record<'a>,
}

struct Decoder<'a, 'm> {
    tables: &'m Tables<'a>,
    build: Builder<'m>,
    scratch: &'m mut Scratch<'a>,
    context: Context<'m>,
    /// The number of the function's first constant.
    first_constant: usize,
    blocks: u64,
    /// The function's own metadata, which is indexed only if something needs it.
    metadata: (Option<Extent>, Option<metadata::Table<'a>>),
    /// How deep the current constant is, and how many parts it has had.
    depth: u32,
    steps: u32,
}

/// What is being read.
enum Context<'m> {
    TopLevel(&'m mut Definitions),
    Body(SymbolId),
}

/// What is left of a record.
struct Fields<'r>(&'r [u64]);

impl<'r> Fields<'r> {
    #[inline]
    fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().map_or_else(|| damaged("a record is too short"), |&field| Ok(field))
    }

    /// A field that may be left out.
    #[inline]
    fn or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        self.0.split_off(..count as usize).map_or_else(|| damaged("a record is too short"), Ok)
    }
}

/// Refuses what a later release may have added.
#[cold]
fn unknown<T>(what: &str, number: u64) -> Result<T> {
    refuse(format_args!("the {what} with code {number}, which LLVM 24 lacks,"))
}

fn refuse<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Error::unsupported(Position::NONE, what))
}

pub fn is_bitcode(source: &[u8]) -> bool {
    source.starts_with(MAGIC) || source.starts_with(WRAPPER_MAGIC)
}

fn unwrap(source: &[u8]) -> Result<&[u8]> {
    let word = |index: usize| source.as_chunks().0.get(index).map_or(0, |&word| u32::from_le_bytes(word) as usize);
    let inner = if source.starts_with(MAGIC) { source } else { source.get(word(2)..word(2) + word(3)).unwrap_or(&[]) };
    match inner.len() * 8 / BITS_PER_POSITION {
        _ if !inner.starts_with(MAGIC) => damaged("its wrapper holds something else"),
        length if length < Position::LIMIT as usize => Ok(inner),
        _ => refuse("bitcode of 1 GiB or more"),
    }
}

/// Says who wrote the bitcode that could not be read.
fn blame(stream: &Stream, error: Error) -> Error {
    match outline::producer(stream) {
        name if name.is_empty() => error,
        name => error.reworded(|message| format!("{message} (written by {})", name.escape_debug())),
    }
}

pub fn read<'a>(
    source: &'a [u8],
    module: &mut Module,
    set_layout: impl FnOnce(&mut Module, Position) -> Result<()>,
) -> Result<BitcodeBodies<'a>> {
    let bytes = unwrap(source)?;
    read_top_level(Stream::new(bytes), module, set_layout)
        .map_err(|error| blame(&Stream::new(bytes), error).at(Position::NONE))
}

fn read_top_level<'a>(
    mut stream: Stream<'a>,
    module: &mut Module,
    set_layout: impl FnOnce(&mut Module, Position) -> Result<()>,
) -> Result<BitcodeBodies<'a>> {
    let outline = Outline::new(&mut stream, module)?;
    let stack = module.data_layout.split('-').find_map(|item| item.strip_prefix('A')?.parse().ok());
    set_layout(module, Position::NONE)?;

    let (mut workspace, mut func): (Workspace<Scratch>, _) = Default::default();
    let mut build = Builder::new(module, &mut func, &mut workspace.buffers);
    let types = types::TypeTable::read(&stream, outline.find(block::TYPES), &mut build)?;
    let mut constants = constants::Constants::default();
    for extent in outline.all(block::CONSTANTS) {
        constants.read(&stream, extent, &types, &mut workspace.scratch.record)?;
    }
    let (globals, order) = symbols::number_globals(&outline, &build)?;
    let mut definitions = Definitions::with_capacity(order.len());
    let tables = Tables {
        lists: attributes::read(&stream, &outline, &types, &build)?,
        metadata: metadata::Table::read(&stream, outline.find(block::METADATA))?,
        kinds: metadata::Kinds::read(&stream, &outline)?,
        scopes: outline.names(&stream, block::SCOPES)?,
        bundle_tags: outline.names(&stream, block::BUNDLE_TAGS)?,
        stack_space: stack.unwrap_or(0),
        stream,
        types,
        globals,
        constants,
    };
    let mut decoder = Decoder::new(&tables, module, &mut func, &mut workspace, Context::TopLevel(&mut definitions));
    module.symbols = decoder.symbols(&outline, &order)?;
    metadata::View { tables: &tables, local: None }.describe(module)?;
    if definitions.values().any(|definition| definition.body.is_none() && !definition.taken.is_empty()) {
        return damaged("only a function with a body has blocks");
    }
    let starts = definitions.iter().filter_map(|(id, definition)| Some((definition.body?.start, id))).collect();
    Ok(BitcodeBodies { tables, definitions, starts, pool: Pool(vec![workspace].into()) })
}

impl BitcodeBodies<'_> {
    /// The function whose body holds a position.
    pub fn function_at(&self, position: Position) -> Option<SymbolId> {
        let bit = position.offset()? * BITS_PER_POSITION;
        let (_, symbol) = self.starts[self.starts.partition_point(|&(start, _)| start <= bit).checked_sub(1)?];
        Some(symbol)
    }
}

impl Bodies for BitcodeBodies<'_> {
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()> {
        let result = self.pool.with(|workspace| {
            Decoder::new(&self.tables, module, func, workspace, Context::Body(symbol))
                .body(symbol, &self.definitions[symbol])
        });
        result.map_err(|error| blame(&self.tables.stream, error).at(module.symbols[symbol].position))
    }

    fn metadata(&self) -> Option<Box<dyn Metadata + '_>> {
        Some(Box::new(debug::BitcodeMetadata::new(self)))
    }
}

impl<'a, 'm> Decoder<'a, 'm> {
    fn new(
        tables: &'m Tables<'a>,
        module: &'m Module,
        func: &'m mut Function,
        Workspace { buffers, scratch }: &'m mut Workspace<Scratch<'a>>,
        context: Context<'m>,
    ) -> Self {
        let (build, first_constant, metadata) = (Builder::new(module, func, buffers), usize::MAX, (None, None));
        Decoder { tables, build, scratch, context, first_constant, blocks: 0, metadata, depth: 0, steps: 0 }
    }

    /// Forgets the values so far, and makes room for this many more.
    fn reset_values(&mut self, room: usize) {
        self.scratch.values.reset(self.tables.globals.len() + self.tables.constants.len(), room);
    }

    fn list(&self, number: u64) -> Result<&'m attributes::List> {
        self.tables.lists.get(number as usize).map_or_else(|| damaged("a list of attributes is never defined"), Ok)
    }

    /// The metadata that the function sees, as far as a node with this number needs.
    fn view(&mut self, id: u64) -> Result<(metadata::View<'a, '_>, &mut Record<'a>)> {
        let (tables, (extent, local)) = (self.tables, &mut self.metadata);
        if local.is_none() && id >= tables.metadata.len() {
            *local = Some(metadata::Table::read(&tables.stream, *extent)?);
        }
        Ok((metadata::View { tables, local: local.as_ref() }, &mut self.scratch.inner))
    }
}

/// A field that holds an alignment's logarithm, plus one.
#[inline]
fn alignment(field: u64) -> Result<Option<u64>> {
    match field {
        0 => Ok(None),
        1..=33 => Ok(Some(1 << (field - 1))),
        _ => damaged("an alignment is too large"),
    }
}
