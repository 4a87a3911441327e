//! The content of an object, apart from any file format.

use std::borrow::Cow;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use planish_ir::{Error, Module, Position, Result, SymbolId, Visibility};
use rustc_hash::FxHashMap;

use crate::section::{Piece, Placement, Section, SectionKey, SectionKind, SectionRef, Spelling};
use crate::symbol::{Binding, Place, Relocation, RelocationKind, Symbol, SymbolRef, SymbolType};

/// The most bytes of one section in the file. Code reaches data through 32-bit displacements.
const MAX_SECTION_BYTES: u64 = 1 << 30;

/// What a target's ELF files have in common.
#[derive(Clone, Copy)]
pub struct Machine {
    pub number: u16,
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    /// The instruction that fills the gaps between functions.
    pub no_op: u32,
    pub relocation_type: fn(RelocationKind) -> u32,
}

/// What the object leaves to a linker. By default it asks for nothing that a plain loader lacks.
#[derive(Clone, Copy, Default)]
pub struct Linking {
    /// A system's linker and C library are at hand: for groups, merged constants, constructors and the like.
    pub is_hosted: bool,
    /// The linker fills in every address, and leaves none to a loader.
    pub is_at_fixed_address: bool,
    pub placement: Placement,
    /// Lists the symbols whose addresses matter, so that the linker may fold the others.
    pub addrsig: bool,
    /// The name of the symbol that marks the start of a section as instructions.
    pub code_marker: Option<&'static str>,
    /// Whether a relocation must name its very symbol, as one through the global offset table must.
    pub needs_symbol: Option<fn(RelocationKind) -> bool>,
}

/// A function, variable or table to append to a section.
#[derive(Clone, Copy, Default)]
pub struct Contents<'a, 'b> {
    pub symbol: Option<SymbolRef>,
    pub align: u64,
    pub bytes: &'b [u8],
    /// How many zeros follow the bytes.
    pub zeros: u64,
    /// In order, with offsets from the start of the bytes.
    pub relocations: &'b [Relocation],
    pub spelling: Spelling<'a>,
}

/// One module's code and data.
pub struct Object<'a> {
    pub linking: Linking,
    pub(crate) machine: Machine,
    pub(crate) module: &'a Module,
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) section_numbers: FxHashMap<SectionKey<'a>, usize>,
    pub(crate) symbols: PrimaryMap<SymbolRef, Symbol<'a>>,
    pub(crate) symbol_of: SecondaryMap<SymbolId, PackedOption<SymbolRef>>,
    /// The module's symbols, from the first time that one is sought by name.
    pub(crate) module_names: FxHashMap<Cow<'a, [u8]>, SymbolId>,
    pub(crate) other_names: FxHashMap<Box<[u8]>, SymbolRef>,
    pub(crate) local_aliases: SecondaryMap<SymbolRef, PackedOption<SymbolRef>>,
    /// The offset in its function of each block whose address is taken.
    pub(crate) block_offsets: FxHashMap<SymbolId, Vec<u32>>,
}

impl<'a> Object<'a> {
    pub fn new(machine: Machine, module: &'a Module) -> Self {
        Object {
            linking: Linking::default(),
            machine,
            module,
            sections: Vec::new(),
            section_numbers: FxHashMap::default(),
            symbols: PrimaryMap::new(),
            symbol_of: SecondaryMap::new(),
            module_names: FxHashMap::default(),
            other_names: FxHashMap::default(),
            local_aliases: SecondaryMap::new(),
            block_offsets: FxHashMap::default(),
        }
    }

    /// A new symbol for data that goes with another: it has that one's binding and visibility, and a longer name.
    pub fn companion(&mut self, of: SymbolRef, suffix: &str) -> SymbolRef {
        let Symbol { ref name, binding, visibility, source, .. } = self.symbols[of];
        let name = [name, suffix.as_bytes()].concat();
        self.symbols.push(Symbol { visibility, source, ..Symbol::new(name, binding, SymbolType::Object) })
    }

    /// A new symbol that only this object can name.
    pub fn label(&mut self) -> SymbolRef {
        self.symbols.push(Symbol { is_temporary: true, ..Symbol::new(&[], Binding::Local, SymbolType::Untyped) })
    }

    /// A label at this object's own definition of the symbol, even if the linker or the loader prefers another.
    pub fn local_alias(&mut self, of: SymbolRef) -> SymbolRef {
        if self.symbols[of].binding == Binding::Local {
            return of;
        }
        self.local_aliases[of].expand().unwrap_or_else(|| {
            let label = self.label();
            (self.symbols[label].alias_of, self.local_aliases[of]) = (Some((of, 0)), label.into());
            label
        })
    }

    /// Keeps other objects from replacing the symbol, so that its distance from this one's data is fixed.
    pub fn protect(&mut self, symbol: SymbolRef) {
        let symbol = &mut self.symbols[symbol];
        if symbol.visibility == Visibility::Default && symbol.binding != Binding::Local {
            symbol.visibility = Visibility::Protected;
        }
    }

    /// Says where in a function the blocks of its `address_taken` are.
    pub fn place_blocks(&mut self, function: SymbolId, offsets: Vec<u32>) {
        self.block_offsets.insert(function, offsets);
    }

    pub(crate) fn position_of(&self, symbol: SymbolRef) -> Position {
        self.symbols[symbol].source.map_or(Position::NONE, |source| self.module.symbols[source].position)
    }

    /// Appends to the section that the contents' symbol asks for, or else to the usual one of this kind.
    pub fn append(&mut self, kind: SectionKind, contents: Contents<'a, '_>) -> Result<()> {
        let source = contents.symbol.and_then(|symbol| self.symbols[symbol].source);
        let own = source.filter(|&source| self.symbol_of[source].expand() == contents.symbol);
        let section = self.section_for(own, kind)?;
        self.append_to(section, contents).map(drop)
    }

    /// Returns the offset of the contents.
    pub fn append_to(&mut self, SectionRef(index): SectionRef, contents: Contents<'a, '_>) -> Result<u64> {
        let position = contents.symbol.map_or(Position::NONE, |symbol| self.position_of(symbol));
        let section = &mut self.sections[index];
        let (kind, align) = (section.kind, contents.align.max(1));
        let offset = section.size.next_multiple_of(align);
        let size = contents.zeros.saturating_add(contents.bytes.len() as u64);
        let limit = if kind.is_zeros() { 1 << 48 } else { MAX_SECTION_BYTES };
        if offset.saturating_add(size) > limit || align > MAX_SECTION_BYTES {
            return Err(Error::unsupported(position, format_args!("a section of more than {limit} bytes")));
        }
        (section.size, section.align) = (offset + size, section.align.max(align));
        if !kind.is_zeros() {
            planish_headroom::require_as_it_grows(section.bytes.len(), section.size as usize, 3);
            let fill = if kind == SectionKind::Code { self.machine.no_op.to_le_bytes() } else { [0; 4] };
            section.bytes.resize(section.bytes.len().next_multiple_of(4).min(offset as usize), 0);
            section.bytes.extend((section.bytes.len()..offset as usize).map(|at| fill[at % 4]));
            section.bytes.extend_from_slice(contents.bytes);
            section.bytes.resize(section.size as usize, 0);
        } else if !contents.relocations.is_empty() || contents.bytes.iter().any(|&byte| byte != 0) {
            let name = String::from_utf8_lossy(&section.key.name);
            return Err(Error::new(position, format!("the section '{name}' can hold only zeros")));
        }
        let moved = |relocation: &Relocation| Relocation { offset: relocation.offset + offset, ..*relocation };
        section.relocations.extend(contents.relocations.iter().map(moved));
        let Contents { symbol, spelling, .. } = contents;
        section.pieces.push(Piece { symbol, offset, size, align, spelling, text: None });
        if let Some(symbol) = symbol {
            self.symbols[symbol].place = Some(Place { section: index, offset, size });
        }
        Ok(offset)
    }

    /// Appends a word that holds the address of `target`.
    pub fn append_pointer(&mut self, section: SectionRef, symbol: Option<SymbolRef>, target: SymbolRef) -> Result<u64> {
        let relocations = &[Relocation { offset: 0, kind: RelocationKind::Absolute64, symbol: target, addend: 0 }];
        self.append_to(section, Contents { symbol, align: 8, zeros: 8, relocations, ..Contents::default() })
    }

    /// Gives what was last appended to the section this text in a listing, as `Spelling::Body` does.
    pub fn spell_last(&mut self, SectionRef(index): SectionRef, text: String) {
        self.sections[index].pieces.last_mut().expect("something was appended").text = Some(text);
    }

    /// Offers `patch` each reference to a local symbol of the same section, with the distance and the bytes from the
    /// reference on. Those that it accepts need no relocation.
    pub fn resolve_local(&mut self, patch: impl Fn(RelocationKind, i64, &mut [u8]) -> bool) {
        for (index, Section { relocations, bytes, .. }) in self.sections.iter_mut().enumerate() {
            relocations.retain(|&Relocation { offset, kind, symbol, addend }| match self.symbols[symbol] {
                Symbol { binding: Binding::Local, place: Some(at), ty, .. } if at.section == index => {
                    let distance = (at.offset as i64 - offset as i64).wrapping_add(addend);
                    ty == SymbolType::Indirect || !patch(kind, distance, &mut bytes[offset as usize..])
                }
                _ => true,
            });
        }
    }
}
