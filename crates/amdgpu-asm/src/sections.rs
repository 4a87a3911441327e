//! The sections of the object, and which of them is being written.

use object::elf;
use planish_amdgpu_isa::Lexer;
use planish_amdgpu_isa::code_object::RelocationKind;
use rustc_hash::FxHashMap;

use crate::values::SymbolId;
use crate::{Result, fault};

/// The most bytes of all sections together.
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub section: u32,
    pub offset: u32,
}

impl Place {
    pub fn plus(self, bytes: u32) -> Self {
        Place { offset: self.offset + bytes, ..self }
    }
}

pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
}

pub struct Section {
    pub name: String,
    /// The COMDAT that it belongs to.
    pub group: Option<String>,
    pub ty: elf::SectionType,
    pub flags: elf::SectionFlags,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// The size of a section that has no bytes in the file.
    zeros: u32,
    pub relocations: Vec<Relocation>,
    /// The offset and the line of each instruction.
    pub lines: Vec<(u32, u32)>,
}

impl Section {
    pub fn is_code(&self) -> bool {
        self.flags.contains(elf::SHF_ALLOC | elf::SHF_EXECINSTR)
    }

    pub fn size(&self) -> u32 {
        self.bytes.len() as u32 + self.zeros
    }
}

pub struct Sections {
    pub all: Vec<Section>,
    by_name: FxHashMap<(String, Option<String>), u32>,
    current: u32,
    previous: u32,
    stack: Vec<(u32, u32)>,
    total_bytes: u64,
}

/// The type and flags that a section has by its name.
fn conventions(name: &str) -> (elf::SectionType, elf::SectionFlags) {
    match name.split('.').nth(1).filter(|_| name.starts_with('.')) {
        Some("text") => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        Some("rodata") => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
        Some("data") => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
        Some("bss") => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
        Some("note") if name == ".note" => (elf::SHT_NOTE, elf::SHF_ALLOC),
        _ => (elf::SHT_PROGBITS, elf::SectionFlags(0)),
    }
}

impl Sections {
    pub fn new() -> Self {
        let (all, by_name, stack) = Default::default();
        let mut sections = Sections { all, by_name, current: 0, previous: 0, stack, total_bytes: 0 };
        sections.enter(".text");
        sections
    }

    pub fn current(&mut self) -> &mut Section {
        &mut self.all[self.current as usize]
    }

    pub fn here(&self) -> Place {
        Place { section: self.current, offset: self.all[self.current as usize].size() }
    }

    pub fn bytes_at(&mut self, place: Place, count: usize) -> &mut [u8] {
        &mut self.all[place.section as usize].bytes[place.offset as usize..][..count]
    }

    pub fn enter(&mut self, name: &str) {
        self.enter_group(name, None);
    }

    fn enter_group(&mut self, name: &str, group: Option<String>) {
        let index = *self.by_name.entry((name.into(), group.clone())).or_insert_with(|| {
            let ((ty, flags), (bytes, relocations, lines)) = (conventions(name), Default::default());
            self.all.push(Section {
                name: name.into(),
                group,
                ty,
                flags,
                align: 1,
                bytes,
                zeros: 0,
                relocations,
                lines,
            });
            self.all.len() as u32 - 1
        });
        self.previous = std::mem::replace(&mut self.current, index);
    }

    /// The operands of `.section`: `name, "flags", @type, entry size, group, comdat`.
    pub fn open(&mut self, text: &mut Lexer) -> Result<()> {
        let name = text.quoted().map(crate::values::unquote).unwrap_or_else(|| {
            let name = text.rest().split(',').next().unwrap_or_default().trim_end();
            text.eat(name);
            name.into()
        });
        if name.is_empty() || name.contains('\0') {
            return Err(text.error("expected a section's name"));
        }
        let letters =
            if text.eat(",") { text.quoted().ok_or_else(|| text.error("expected flags in quotes"))? } else { "" };
        let mut flags = elf::SectionFlags(0);
        for letter in letters.chars() {
            match letter {
                'a' => flags |= elf::SHF_ALLOC,
                'w' => flags |= elf::SHF_WRITE,
                'x' => flags |= elf::SHF_EXECINSTR,
                'e' => flags |= elf::SHF_EXCLUDE,
                'G' => flags |= elf::SHF_GROUP,
                'R' => flags |= elf::SHF_GNU_RETAIN,
                // A linker need not merge equal entries.
                'M' | 'S' => {}
                _ => return Err(text.error(format!("the section flag '{letter}' is not supported"))),
            }
        }
        let ty = text.eat(",").then(|| section_type(text)).transpose()?;
        if letters.contains('M') {
            text.expect(",").and_then(|()| text.integer())?;
        }
        let group = letters.contains('G').then(|| group(text)).transpose()?;
        self.enter_group(&name, group);
        let section = self.current();
        if section.size() == 0 {
            (section.ty, section.flags) = (ty.unwrap_or(section.ty), section.flags | flags);
        }
        Ok(())
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub fn pop(&mut self) -> Result<()> {
        (self.current, self.previous) = self.stack.pop().ok_or_else(|| fault("no section has been pushed"))?;
        Ok(())
    }

    pub fn swap(&mut self) {
        std::mem::swap(&mut self.current, &mut self.previous);
    }

    fn charge(&mut self, count: u64) -> Result<()> {
        self.total_bytes = self.total_bytes.saturating_add(count);
        if self.total_bytes > MAX_BYTES { Err(fault("an object of more than 1 GiB is not supported")) } else { Ok(()) }
    }

    /// The bytes of the current section, to which the caller adds so many.
    pub fn room_for(&mut self, count: u64) -> Result<&mut Vec<u8>> {
        self.charge(count)?;
        let section = self.current();
        planish_headroom::require_as_it_grows(section.bytes.len(), section.bytes.len() + count as usize, 3);
        if section.ty == elf::SHT_NOBITS { Err(fault("this section holds only zeros")) } else { Ok(&mut section.bytes) }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.fill(bytes.len() as u64, bytes)
    }

    /// Appends so many bytes of a pattern.
    pub fn fill(&mut self, count: u64, pattern: &[u8]) -> Result<()> {
        if self.current().ty == elf::SHT_NOBITS && pattern.iter().all(|&byte| byte == 0) {
            return self.charge(count).map(|()| self.current().zeros += count as u32);
        }
        self.room_for(count).map(|bytes| bytes.extend(pattern.iter().cycle().take(count as usize)))
    }
}

fn section_type(text: &mut Lexer) -> Result<elf::SectionType> {
    let known = |word| match word {
        "progbits" => Some(elf::SHT_PROGBITS),
        "nobits" => Some(elf::SHT_NOBITS),
        "note" => Some(elf::SHT_NOTE),
        "init_array" => Some(elf::SHT_INIT_ARRAY),
        "fini_array" => Some(elf::SHT_FINI_ARRAY),
        _ => None,
    };
    let ty = (text.eat("@") || text.eat("%")).then(|| text.keyword(known)).flatten();
    ty.ok_or_else(|| text.error("expected a section's type, such as @progbits"))
}

fn group(text: &mut Lexer) -> Result<String> {
    let name = text.eat(",").then(|| text.name()).flatten().ok_or_else(|| text.error("expected a group's name"))?;
    text.expect(",").and_then(|()| text.expect("comdat")).map(|()| crate::values::unquote(name).into())
}
