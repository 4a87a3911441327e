//! Variables, aliases and the prototypes of functions.

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap};
use planish_ir::{Comdat, Compound, Convention, Initializer, Linkage, Param, Position, Prototype, Result};
use planish_ir::{Symbol, SymbolId, SymbolKind, ThreadLocal, Variable, Visibility};
use rustc_hash::FxHashSet;

use super::metadata::verbatim;
use super::outline::{GlobalKind, GlobalRecord, Outline, block};
use super::stream::{Entry, Extent, Record, damaged};
use super::{Context, Decoder, Global, alignment, refuse, unknown};
use crate::build::properties::{Properties, Property};
use crate::build::symbols::{object_name, plain_symbol, unnamed};
use crate::build::{Builder, Builtin};

/// Where a kind of record keeps the properties that several kinds have.
struct Places {
    linkage: usize,
    visibility: usize,
    dso_local: usize,
    unnamed_address: usize,
    dll_storage: usize,
    partition_length: usize,
    thread_local: usize,
    align: usize,
    section: usize,
    comdat: usize,
}

/// The place of a field that a record lacks.
const ABSENT: usize = usize::MAX;

#[rustfmt::skip]
const PLACES: [Places; 4] = [
    Places { linkage: 5, visibility: 8, dso_local: 15, unnamed_address: 10, dll_storage: 12, partition_length: 17,
             thread_local: 9, align: 6, section: 7, comdat: 13 },
    Places { linkage: 5, visibility: 6, dso_local: 10, unnamed_address: 9, dll_storage: 7, partition_length: 12,
             thread_local: 8, align: ABSENT, section: ABSENT, comdat: ABSENT },
    Places { linkage: 5, visibility: 6, dso_local: 7, unnamed_address: ABSENT, dll_storage: ABSENT, partition_length: 9,
             thread_local: ABSENT, align: ABSENT, section: ABSENT, comdat: ABSENT },
    Places { linkage: 5, visibility: 9, dso_local: 17, unnamed_address: 11, dll_storage: 13, partition_length: 20,
             thread_local: ABSENT, align: 7, section: 8, comdat: 14 },
];

/// Gives a field, or 0 if the record is too old to have it.
fn fields_of<'o>(outline: &'o Outline, record: &GlobalRecord) -> impl Fn(usize) -> u64 + Copy + use<'o> {
    let fields = &outline.fields[record.fields.clone()];
    |index| fields.get(index).copied().unwrap_or(0)
}

/// What each global value is, and for each symbol in order, which global value it is.
pub fn number_globals<'a>(outline: &Outline<'a>, build: &Builder) -> Result<(Vec<Global<'a>>, Vec<usize>)> {
    let mut order: Vec<usize> = (0..outline.globals.len()).collect();
    order.sort_by_key(|&index| outline.globals[index].kind);
    let (mut globals, mut symbols) = (vec![Global::UnknownIntrinsic(&[]); order.len()], Vec::new());
    let mut names = FxHashSet::with_capacity_and_hasher(order.len(), Default::default());
    for index in order {
        let (kind, field) = (outline.globals[index].kind, fields_of(outline, &outline.globals[index]));
        let name = outline.name(field(0), field(1))?;
        globals[index] = match kind {
            _ if !name.is_empty() && !names.insert(name) => return damaged("a name is defined twice"),
            GlobalKind::Function if name.starts_with(b"llvm.") => {
                Builtin::from_symbol(name).map_or(Global::UnknownIntrinsic(name), Global::Builtin)
            }
            _ => {
                let space = match kind {
                    GlobalKind::Variable => field(3) >> 2,
                    GlobalKind::Function => field(18),
                    GlobalKind::Alias | GlobalKind::IndirectFunction => field(3),
                };
                symbols.push(index);
                Global::Symbol(SymbolId::new(symbols.len() - 1), build.pointer_type(space, Position::NONE)?)
            }
        };
    }
    Ok((globals, symbols))
}

fn linkage(number: u64) -> Result<Linkage> {
    Ok(match number {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        1 | 16 => Linkage::Weak,
        10 | 17 => Linkage::WeakOdr,
        4 | 18 => Linkage::LinkOnce,
        11 | 19 => Linkage::LinkOnceOdr,
        _ => return unknown("linkage", number),
    })
}

/// Reads what any kind of symbol may have.
fn set_properties(symbol: &mut Symbol, outline: &Outline, record: &GlobalRecord) -> Result<()> {
    use ThreadLocal::*;
    let (places, field) = (&PLACES[record.kind as usize], fields_of(outline, record));
    // Such a field is one more than an index, or 0.
    let listed = |place, length: usize| match (field(place) as usize).checked_sub(1) {
        Some(index) if index >= length => damaged("a symbol has a property that is never defined"),
        index => Ok(index),
    };
    if field(places.dll_storage) != 0 || field(places.partition_length) != 0 {
        return refuse("DLL storage, or a partition,");
    }
    symbol.linkage = linkage(field(places.linkage))?;
    symbol.visibility = listed(places.visibility, 2)?
        .map_or(Visibility::Default, |index| [Visibility::Hidden, Visibility::Protected][index]);
    symbol.dso_local = field(places.dso_local) != 0;
    symbol.unnamed_address = field(places.unnamed_address) == 1;
    symbol.thread_local =
        listed(places.thread_local, 4)?.map(|index| [GeneralDynamic, LocalDynamic, InitialExec, LocalExec][index]);
    symbol.align = alignment(field(places.align))?;
    symbol.section = listed(places.section, outline.sections.len())?.map(|index| outline.sections[index].clone());
    if let Some([offset, length, kind]) = listed(places.comdat, outline.comdats.len())?.map(|at| outline.comdats[at]) {
        let (1 | 4) = kind else { return refuse("in ELF, this kind of comdat") };
        symbol.comdat = Some(Comdat { name: object_name(outline.name(offset, length)?), deduplicate: kind == 1 });
    }
    Ok(())
}

impl Decoder<'_, '_> {
    pub fn symbols(&mut self, outline: &Outline, order: &[usize]) -> Result<PrimaryMap<SymbolId, Symbol>> {
        let (mut symbols, mut nameless) = (PrimaryMap::with_capacity(order.len()), 0);
        let mut bodies = outline.bodies.iter().copied();
        for &index in order {
            let (record, id) = (&outline.globals[index], symbols.next_key());
            let (field, mut symbol) = (fields_of(outline, record), plain_symbol(id, record.position));
            symbol.name = match outline.name(field(0), field(1))? {
                [] => {
                    nameless += 1;
                    unnamed(nameless - 1)
                }
                name => object_name(name),
            };
            if let Global::Symbol(_, ty) = self.tables.globals[index] {
                symbol.address_space = ty.address_space();
            }
            self.build.clear();
            self.reset_values(0);
            let kind = set_properties(&mut symbol, outline, record).and_then(|()| match record.kind {
                GlobalKind::Variable => self.variable(field, symbol.name.starts_with(b"llvm.")),
                GlobalKind::Function => self.prototype(id, field, &mut bodies).map(SymbolKind::Function),
                GlobalKind::Alias => self.symbol(field(4)).map(|(target, offset)| SymbolKind::Alias { target, offset }),
                GlobalKind::IndirectFunction => {
                    self.symbol(field(4)).map(|(resolver, _)| SymbolKind::IndirectFunction { resolver })
                }
            });
            symbol.kind = kind.map_err(|error| crate::within(&symbol, error))?;
            symbols.push(symbol);
        }
        if bodies.next().is_some() { damaged("a body belongs to no function") } else { Ok(symbols) }
    }

    fn symbol(&mut self, id: u64) -> Result<(SymbolId, i64)> {
        let value = self.constant(id as u32)?;
        self.build.as_symbol(value)?.map_or_else(|| self.build.error("expected the address of a symbol"), Ok)
    }

    fn variable(&mut self, field: impl Fn(usize) -> u64, is_directive: bool) -> Result<SymbolKind> {
        const MEMORY_TAGGED: u64 = 1 << 2;
        if field(18) & MEMORY_TAGGED != 0 || field(19) != 0 {
            return refuse("'sanitize_memtag' or 'code_model' on a symbol");
        }
        let ty = self.tables.types.get(field(2))?;
        self.build.check_storable(ty, Position::NONE)?;
        let initializer = match field(4).checked_sub(1) {
            Some(id) => self.initializer(id, ty, is_directive)?,
            None => Initializer::External,
        };
        let (is_constant, externally_initialized) = (field(3) & 1 != 0, field(11) != 0);
        let attributes = self.list(field(14))?.function;
        Ok(SymbolKind::Variable(Variable { ty, is_constant, externally_initialized, initializer, attributes }))
    }

    fn prototype(
        &mut self,
        id: SymbolId,
        field: impl Fn(usize) -> u64,
        bodies: &mut impl Iterator<Item = Extent>,
    ) -> Result<Prototype> {
        if [10, 12, 15].map(&field) != [0; 3] {
            return refuse("'gc', 'prologue' or 'prefix' on a symbol");
        }
        let (signature, list) = (self.tables.types.get(field(2))?, self.list(field(6))?);
        let Some(Compound::Function { result, params, variadic }) = self.build.module.types.compound(signature) else {
            return damaged("a function has another type");
        };
        let param = |ty, attributes| Param { ty, attributes, name: OnceLock::new() };
        let result = param(*result, list.result.attributes);
        let params: Vec<_> = params.iter().enumerate().map(|(at, &ty)| param(ty, list.param(at).attributes)).collect();
        self.build.check_prototype(&result, &params, Position::NONE)?;
        let body = match field(4) {
            0 => Some(bodies.next().map_or_else(|| damaged("a function's body is missing"), Ok)?),
            _ => None,
        };
        if let Context::TopLevel(definitions) = &mut self.context {
            (definitions[id].body, definitions[id].attributes) = (body, field(6));
        }
        let convention = Convention(field(3) as u16);
        Ok(Prototype {
            signature,
            result,
            params,
            variadic: *variadic,
            convention,
            attributes: list.function,
            is_defined: body.is_some(),
            personality: field(16).checked_sub(1).map(|id| self.symbol(id)).transpose()?.map(|(symbol, _)| symbol),
            type_signature: OnceLock::new(),
            opencl: OnceLock::new(),
            group_size: body
                .filter(|_| convention == Convention::KERNEL)
                .map_or(Ok(None), |body| self.group_size(body))?,
        })
    }

    /// It stands at the end of the body, which is searched only if the module names that kind of metadata.
    fn group_size(&mut self, body: Extent) -> Result<Option<[u32; 3]>> {
        let (stream, mut node) = (&self.tables.stream, None);
        let Some(kind) = self.tables.kinds.of_property(Property::GroupSize) else { return Ok(None) };
        let (mut entries, mut record) = (stream.open(body), Record::default());
        self.metadata = (None, None);
        loop {
            match entries.next(&mut record)? {
                Entry::Block(extent) if extent.id == block::METADATA => self.metadata.0 = Some(extent),
                Entry::Block(extent) if extent.id == block::ATTACHMENTS => stream.each(extent, |record| {
                    let (pairs, odd) = record.fields.as_chunks();
                    node = pairs.iter().find(|&&[own, _]| own == kind && odd.is_empty()).map(|pair| pair[1]).or(node);
                    Ok(())
                })?,
                Entry::End => break,
                _ => {}
            }
        }
        let Some(node) = node else { return Ok(None) };
        let (view, record) = self.view(node)?;
        let mut properties = Properties::default();
        properties.set(Property::GroupSize, &view.items(node, 4, record), verbatim, Position::NONE)?;
        Ok(properties.group_size)
    }
}
