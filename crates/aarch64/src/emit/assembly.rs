//! Puts what was assembled in the object: its sections, and the symbols that it defines or speaks of.

use std::fmt::{self, Write};

use planish_ir::{Error, Position, Result};
use planish_object::{Contents, Definition, Object, Relocation, RelocationKind, SymbolRef};

use super::Writer;
use crate::FileType;
use crate::assembly::{Base, Chunk, Holder, Link, SharedNames, Sum, Unit};

/// The object's symbols for the bases of a unit.
pub struct Bases {
    chunks: Vec<(SymbolRef, i64)>,
    symbols: Vec<Option<SymbolRef>>,
}

impl Bases {
    fn locate(&self, base: Base, offset: i64) -> (SymbolRef, i64) {
        match base {
            Base::Chunk(index) => (self.chunks[index].0, self.chunks[index].1.wrapping_add(offset)),
            Base::Symbol(index) => (self.symbols[index].expect("only a name is left to the linker"), offset),
        }
    }

    pub fn relocation(&self, link: &Link) -> Relocation {
        let (symbol, addend) = self.locate(link.base, link.addend);
        let kind = match link.holder {
            Holder::Instruction(fixup) => RelocationKind::Numbered(fixup as u16),
            Holder::Data(kind) => kind,
        };
        Relocation { offset: link.offset.into(), kind, symbol, addend }
    }
}

impl Writer<'_> {
    pub(super) fn check_names(&mut self, position: Position, names: SharedNames) -> Result<()> {
        if let Some(name) = names.assumed.iter().find(|&name| self.assigned.contains(name)) {
            return Err(Error::unsupported(
                position,
                format_args!("using '{name}', which other inline assembly sets,"),
            ));
        }
        self.assigned.extend(names.assigned);
        Ok(())
    }

    /// `inline` says where the first chunk is, if it is part of a function.
    pub(super) fn add_unit(&mut self, unit: &Unit, inline: Option<(SymbolRef, i64)>) -> Result<Bases> {
        let object = &mut self.object;
        let own = usize::from(inline.is_some());
        let chunks = inline.into_iter().chain(unit.chunks[own..].iter().map(|_| (object.label(), 0))).collect();
        let symbols =
            unit.symbols.iter().map(|it| (!it.name.is_empty()).then(|| object.named(it.name.as_bytes()))).collect();
        let bases = Bases { chunks, symbols };
        // A statement is assembled alone, so its `.ifndef` cannot see that another has filled a comdat already.
        let mut repeated = Vec::new();
        for (index, (chunk, &(label, _))) in unit.chunks.iter().zip(&bases.chunks).enumerate().skip(own) {
            // Every object has this section already.
            if chunk.section == ".note.GNU-stack" && chunk.bytes.is_empty() {
                continue;
            }
            let relocations: Vec<_> = chunk.links.iter().map(|link| bases.relocation(link)).collect();
            let name = chunk.section.clone().into_bytes();
            let section = match &chunk.group {
                Some(group) => object.comdat_section(name, group.clone().into_bytes(), chunk.kind)?,
                None => object.named_section(name, chunk.kind)?,
            };
            repeated.extend((chunk.group.is_some() && object.end_of(section) > 0).then_some(Base::Chunk(index)));
            let (align, bytes) = (chunk.align, &*chunk.bytes);
            object.append_to(
                section,
                Contents { symbol: Some(label), align, bytes, relocations: &relocations, ..Contents::default() },
            )?;
            if self.options.format == FileType::Assembly && !chunk.insts.is_empty() {
                object.spell_last(section, listing(object, chunk, &relocations));
            }
        }
        for (source, symbol) in unit.symbols.iter().zip(&bases.symbols) {
            let Some(symbol) = *symbol else { continue };
            let value = source.value.and_then(|Sum { number, plus, .. }| match plus {
                None => Some(Definition::Number(number)),
                Some(base) if repeated.contains(&base) => None,
                Some(base) => Some(Definition::Address(bases.locate(base, number))),
            });
            object.declare(symbol, source.declaration, value)?;
            source.versions.iter().for_each(|name| object.add_version(symbol, name.as_bytes()));
        }
        Ok(bases)
    }
}

fn listing(object: &Object, chunk: &Chunk, relocations: &[Relocation]) -> String {
    let (mut out, mut offset) = (String::new(), 0);
    while let Some(byte) = chunk.bytes.get(offset as usize) {
        let link = chunk.link_at(offset).map(|index| (chunk.links[index].holder, relocations[index]));
        let address = |operator: &'static str, it: Relocation| {
            fmt::from_fn(move |f| write!(f, "{operator}{}{:+}", object.spelled(it.symbol), it.addend))
        };
        let (written, size) = match (chunk.inst_at(offset), link) {
            (Some(inst), Some((Holder::Instruction(fixup), it))) => {
                (writeln!(out, "\t{}", inst.display_with(&address(fixup.operator(), it))), 4)
            }
            (Some(inst), _) => (writeln!(out, "\t{}", inst.display()), 4),
            (None, Some((_, it))) => {
                let size =
                    if matches!(it.kind, RelocationKind::Absolute32 | RelocationKind::Relative32) { 4 } else { 8 };
                let here =
                    if matches!(it.kind, RelocationKind::Relative32 | RelocationKind::Relative64) { "-." } else { "" };
                (writeln!(out, "\t.{size}byte\t{}{here}", address("", it)), size)
            }
            (None, None) => (writeln!(out, "\t.byte\t{byte}"), 1),
        };
        written.expect("a string takes any text");
        offset += size;
    }
    out
}
