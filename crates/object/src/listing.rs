//! Writes an object as assembler directives.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use cranelift_entity::EntityRef;
use planish_ir::{Error, Result, Visibility};

use crate::section::{Piece, STACK_NOTE, Section, SectionKey};
use crate::symbol::Binding;
use crate::{Object, Relocation, RelocationKind, SectionKind, Spelling, SymbolRef, SymbolType};

/// A name as an assembler reads it: in quotes, unless it is a plain identifier.
pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = String::from_utf8_lossy(self.0);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
        let digits_first = name.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        if name.chars().all(is_plain) && !digits_first && name.len() > usize::from(name.starts_with('.')) {
            return f.write_str(&name);
        }
        write!(f, "\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

impl Object<'_> {
    /// The listing, after the target's own opening directives.
    pub fn write_listing(&self, mut out: String) -> Result<Vec<u8>> {
        // An assembler reads no escape in a name but those of the quote and the backslash.
        let is_spellable = |name: &[u8]| str::from_utf8(name).is_ok_and(|name| !name.contains(['\n', '\r']));
        if let Some(symbol) = self.symbols.keys().find(|&symbol| !is_spellable(&self.symbols[symbol].name)) {
            let position = self.position_of(symbol);
            return Err(Error::unsupported(position, "a listing with a name that is not one line of UTF-8"));
        }
        self.list(&mut out).expect("a string takes any text");
        Ok(out.into_bytes())
    }

    /// What a listing calls the symbol.
    pub fn spelled(&self, symbol: SymbolRef) -> impl Display {
        fmt::from_fn(move |f| match &*self.symbols[symbol].name {
            [] => write!(f, ".Ltmp.{}", symbol.index()),
            name => Quoted(name).fmt(f),
        })
    }

    fn list(&self, out: &mut String) -> fmt::Result {
        // Code comes first, as readers expect, and notes last. A section follows only a symbol that is defined by then.
        let mut sections: Vec<_> = self.sections.iter().collect();
        sections.sort_by_key(|section| {
            (section.follows.is_some(), section.kind != SectionKind::Code, section.kind == SectionKind::Note)
        });
        for section in sections {
            let followed = section.follows.filter(|&other| self.symbols[other].place.is_some());
            open_section(section, followed.map(|other| self.spelled(other)), out)?;
            section.pieces.iter().try_for_each(|piece| self.list_piece(section, piece, out))?;
        }
        for (key, symbol) in self.symbols.iter().filter(|(_, it)| it.place.is_none() || it.alias_of.is_some()) {
            self.list_attributes(key, out)?;
            if let Some((target, offset)) = symbol.alias_of {
                writeln!(out, "\t.set\t{}, {}{offset:+}", self.spelled(key), self.spelled(target))?;
                if let Some(size) = symbol.declared.and_then(|declared| declared.size) {
                    writeln!(out, "\t.size\t{}, {size}", self.spelled(key))?;
                }
            } else if let Some(number) = symbol.number {
                writeln!(out, "\t.set\t{}, {number}", self.spelled(key))?;
            } else if let Some((size, align)) = symbol.common {
                writeln!(out, "\t.comm\t{}, {size}, {align}", self.spelled(key))?;
            }
        }
        if self.linking.addrsig {
            writeln!(out, "\t.addrsig")?;
            self.significant().try_for_each(|symbol| writeln!(out, "\t.addrsig_sym\t{}", self.spelled(symbol)))?;
        }
        match self.section_numbers.contains_key(&SectionKey::new(STACK_NOTE.as_bytes(), None)) {
            true => Ok(()),
            false => writeln!(out, "\t.section\t\"{STACK_NOTE}\",\"\",@progbits"),
        }
    }

    fn list_piece(&self, section: &Section, piece: &Piece, out: &mut String) -> fmt::Result {
        if let Spelling::Whole(text) = piece.spelling {
            return out.write_str(text);
        }
        if piece.align > 1 {
            writeln!(out, "\t.p2align\t{}", piece.align.ilog2())?;
        }
        if let Some(symbol) = piece.symbol {
            self.list_attributes(symbol, out)?;
            writeln!(out, "{}:", self.spelled(symbol))?;
        }
        match piece.text.as_deref().map_or(piece.spelling, Spelling::Body) {
            Spelling::Body(text) => out.push_str(text),
            _ if section.kind.is_zeros() => writeln!(out, "\t.zero\t{}", piece.size)?,
            _ => self.write_data(&section.bytes, piece.offset..piece.offset + piece.size, &section.relocations, out)?,
        }
        match piece.symbol.filter(|&symbol| self.symbols[symbol].ty != SymbolType::Untyped) {
            Some(symbol) => writeln!(out, "\t.size\t{0}, .-{0}", self.spelled(symbol)),
            None => Ok(()),
        }
    }

    /// Lists a range of a section's bytes. The relocations are in order, and may reach beyond it.
    pub fn list_data(&self, bytes: &[u8], range: Range<u64>, relocations: &[Relocation], out: &mut String) {
        self.write_data(bytes, range, relocations, out).expect("a string takes any text");
    }

    fn write_data(&self, bytes: &[u8], range: Range<u64>, relocations: &[Relocation], out: &mut String) -> fmt::Result {
        let Range { start: mut next, end } = range;
        let first = relocations.partition_point(|relocation| relocation.offset < next);
        for relocation in relocations[first..].iter().take_while(|relocation| relocation.offset < end) {
            list_bytes(&bytes[next as usize..relocation.offset as usize], out)?;
            let (directive, size, here) = match relocation.kind {
                RelocationKind::Absolute32 => ("long", 4, ""),
                RelocationKind::Relative32 => ("long", 4, "-."),
                RelocationKind::Relative64 => ("quad", 8, "-."),
                _ => ("quad", 8, ""),
            };
            writeln!(out, "\t.{directive}\t{}{:+}{here}", self.spelled(relocation.symbol), relocation.addend)?;
            next = relocation.offset + size;
        }
        list_bytes(&bytes[next as usize..end as usize], out)
    }

    fn list_attributes(&self, key: SymbolRef, out: &mut String) -> fmt::Result {
        let (symbol, name) = (&self.symbols[key], self.spelled(key));
        match symbol.binding {
            Binding::Local => {}
            Binding::Global => writeln!(out, "\t.globl\t{name}")?,
            Binding::Weak => writeln!(out, "\t.weak\t{name}")?,
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => writeln!(out, "\t.hidden\t{name}")?,
            Visibility::Protected => writeln!(out, "\t.protected\t{name}")?,
        }
        match symbol.ty {
            _ if symbol.place.is_none() || symbol.name.is_empty() => Ok(()),
            SymbolType::Untyped | SymbolType::Section => Ok(()),
            SymbolType::Function => writeln!(out, "\t.type\t{name},@function"),
            SymbolType::Indirect => writeln!(out, "\t.type\t{name},@gnu_indirect_function"),
            SymbolType::Object | SymbolType::ThreadLocal => writeln!(out, "\t.type\t{name},@object"),
        }
    }
}

fn open_section(section: &Section, followed: Option<impl Display>, out: &mut String) -> fmt::Result {
    // The directive that spells such a note opens its section.
    let is_whole = |piece: &Piece| matches!(piece.spelling, Spelling::Whole(_));
    if section.kind == SectionKind::Note && section.pieces.iter().all(is_whole) {
        return Ok(());
    }
    if section.kind == SectionKind::Code && section.key == SectionKey::new(b".text", None) {
        return writeln!(out, "\t.text");
    }
    let flags: String = section.flags().map(|(_, letter)| letter).collect();
    write!(out, "\t.section\t{},\"{flags}\",@{}", Quoted(&section.key.name), section.kind.ty().0)?;
    if let Some(bytes) = section.kind.merged_bytes() {
        write!(out, ",{bytes}")?;
    }
    match followed {
        Some(name) => write!(out, ",{name}")?,
        None if section.follows.is_some() => write!(out, ",0")?,
        None => {}
    }
    if let Some(group) = &section.key.group {
        write!(out, ",{}{}", Quoted(&group.name), if group.deduplicate { ",comdat" } else { "" })?;
    }
    if let Some(owner) = section.key.owner {
        write!(out, ",unique,{}", owner.index())?;
    }
    writeln!(out)
}

fn list_bytes(bytes: &[u8], out: &mut String) -> fmt::Result {
    let content = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    // A byte takes up to six letters, and a string grows by doubling.
    planish_headroom::require_as_it_grows(out.len(), out.len() + 6 * content, 3);
    if content > 2 && bytes[..content].iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        // An assembler has no escape for the apostrophe.
        writeln!(out, "\t.ascii\t\"{}\"", bytes[..content].escape_ascii().to_string().replace("\\'", "'"))?;
    } else {
        for line in bytes[..content].chunks(16) {
            write!(out, "\t.byte\t{}", line[0])?;
            line[1..].iter().try_for_each(|byte| write!(out, ", {byte}"))?;
            out.push('\n');
        }
    }
    if content < bytes.len() {
        writeln!(out, "\t.zero\t{}", bytes.len() - content)?;
    }
    Ok(())
}
