//! The directives of the assembler.

use planish_ir::Visibility;
use planish_object::{Binding, Declaration, SectionKind, SymbolType};

use super::assembler::{Assembler, Need, narrow};
use super::{Chunk, Fault, source};

const MAX_ALIGN: u64 = 1 << 16;

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, operands: &[&str]) -> Result<(), Fault> {
        match (name, operands) {
            (".text" | ".data" | ".bss", []) => self.enter(&[name]),
            (".section", _) => self.enter(operands),
            (".pushsection", _) => {
                self.pushed.push((self.chunk, self.previous_chunk));
                self.enter(operands)
            }
            (".popsection", []) => self
                .pushed
                .pop()
                .map(|old| (self.chunk, self.previous_chunk) = old)
                .ok_or("no section was pushed".into()),
            (".previous", []) => {
                std::mem::swap(&mut self.chunk, &mut self.previous_chunk);
                Ok(())
            }

            (".globl" | ".global", _) => self.declare(operands, |it| it.binding = Some(Binding::Global)),
            (".weak", _) => self.declare(operands, |it| it.binding = Some(Binding::Weak)),
            (".local", _) => self.declare(operands, |it| it.binding = Some(Binding::Local)),
            (".hidden" | ".internal", _) => self.declare(operands, |it| it.visibility = Some(Visibility::Hidden)),
            (".protected", _) => self.declare(operands, |it| it.visibility = Some(Visibility::Protected)),
            (".type", &[symbol, ty]) => symbol_type(ty).and_then(|ty| self.declare(&[symbol], |it| it.ty = Some(ty))),
            (".size", &[symbol, size]) => {
                self.symbol(symbol).and_then(|symbol| self.wait_for(size, Need::Size(symbol)))
            }
            (".equiv", &[symbol, _]) if self.is_defined(symbol) => Err(format!("'{symbol}' is defined twice")),
            (".set" | ".equ" | ".equiv", &[symbol, value]) => self.assign(symbol, value),
            (".symver", &[symbol, versioned]) => {
                let (symbol, versioned) = (self.symbol(symbol)?, source::name(versioned)?);
                self.unit.symbols[symbol].versions.push(versioned);
                Ok(())
            }

            (".byte", _) => self.data(operands, 1),
            (".hword" | ".short" | ".2byte", _) => self.data(operands, 2),
            (".word" | ".long" | ".int" | ".4byte", _) => self.data(operands, 4),
            (".xword" | ".dword" | ".quad" | ".8byte", _) => self.data(operands, 8),
            (".inst", _) => operands
                .iter()
                .try_for_each(|word| self.constant(word).and_then(|word| self.instruction(&format!(".inst {word}")))),
            (".ascii" | ".asciz" | ".string", _) => operands.iter().try_for_each(|text| {
                self.fill(&source::string(text)?, 1)?;
                self.fill(&[0], usize::from(name != ".ascii"))
            }),
            (".zero" | ".space" | ".skip", &[count, ref byte @ ..]) if byte.len() <= 1 => {
                self.repeat(count, "1", byte.first().unwrap_or(&"0"))
            }
            (".fill", &[count, size, value]) => self.repeat(count, size, value),
            (".align" | ".p2align" | ".balign", &[amount, ref rest @ ..]) => {
                let amount = self.constant(amount)? as u64;
                self.align(
                    if name == ".balign" { amount.max(1) } else { 1u64.unbounded_shl(amount.min(64) as u32) },
                    rest,
                )
            }

            (".arch" | ".arch_extension" | ".cpu" | ".file" | ".ident" | ".loc" | ".ltorg" | ".pool", _) => Ok(()),
            _ if let Some(name) = name.strip_prefix(".cfi_") => self.frame_directive(name, operands),
            _ => Err("this directive, or this form of it, is not supported".into()),
        }
    }

    fn declare(&mut self, names: &[&str], change: impl Fn(&mut Declaration)) -> Result<(), Fault> {
        names
            .iter()
            .try_for_each(|name| self.symbol(name).map(|symbol| change(&mut self.unit.symbols[symbol].declaration)))
    }

    fn data(&mut self, values: &[&str], size: usize) -> Result<(), Fault> {
        values.iter().try_for_each(|value| self.wait_for(value, Need::Data(size)).and_then(|()| self.fill(&[0], size)))
    }

    fn repeat(&mut self, count: &str, size: &str, value: &str) -> Result<(), Fault> {
        let (count, size, value) = (self.constant(count)?, self.constant(size)?, self.constant(value)?);
        let count = count.try_into().map_err(|_| "a count cannot be negative")?;
        let size = usize::try_from(size).ok().filter(|&size| size <= 8).ok_or("a value has at most 8 bytes")?;
        // Other assemblers keep 32 bits of the value, whatever its size.
        if size > 4 && u32::try_from(value).is_err() {
            return Err(format!("{value} does not fit 32 bits without a sign"));
        }
        self.fill(&narrow(value, size)?[..size], count)
    }

    /// `rest` may give the byte to fill with, and then the most bytes that are worth it.
    fn align(&mut self, align: u64, rest: &[&str]) -> Result<(), Fault> {
        if !align.is_power_of_two() || align > MAX_ALIGN {
            return Err(format!("an alignment must be a power of two, up to {MAX_ALIGN}"));
        }
        let [byte, most] = [0, 1]
            .map(|index| rest.get(index).filter(|text| !text.is_empty()).map(|text| self.constant(text)).transpose());
        let chunk = self.here();
        let (gap, is_code) = (chunk.bytes.len().wrapping_neg() % align as usize, chunk.kind == SectionKind::Code);
        chunk.align = chunk.align.max(align);
        match (byte?, most?) {
            (_, Some(most)) if gap as i64 > most => Ok(()),
            (None, _) if is_code => self.pad_with_no_ops(gap),
            (byte, _) => self.fill(&narrow(byte.unwrap_or(0), 1)?[..1], gap),
        }
    }

    /// The operands are a section's name, its flags, its type and, last, its group.
    fn enter(&mut self, operands: &[&str]) -> Result<(), Fault> {
        let name = source::name(operands.first().unwrap_or(&""))?;
        let flags = operands.get(1).map(|flags| source::string(flags)).transpose()?;
        let kind =
            section_kind(&name, flags.as_deref(), operands.get(2).map_or("", |ty| ty.trim_start_matches(['@', '%'])))?;
        let group = match operands {
            _ if !flags.is_some_and(|flags| flags.contains(&b'G')) => None,
            [_, _, _, .., group, "comdat"] => Some(source::name(group)?),
            _ => return Err("a group that is not a comdat is not supported".into()),
        };
        let chunks = &mut self.unit.chunks;
        let chunk = *self.sections.entry((name, group)).or_insert_with_key(|(name, group)| {
            chunks.push(Chunk { group: group.clone(), ..Chunk::new(name, kind) });
            chunks.len() - 1
        });
        self.previous_chunk = std::mem::replace(&mut self.chunk, chunk);
        Ok(())
    }
}

fn symbol_type(text: &str) -> Result<SymbolType, Fault> {
    Ok(match text.trim_matches(['@', '%', '#', '"']) {
        "function" | "STT_FUNC" => SymbolType::Function,
        "object" | "STT_OBJECT" => SymbolType::Object,
        "tls_object" | "STT_TLS" => SymbolType::ThreadLocal,
        "gnu_indirect_function" | "STT_GNU_IFUNC" => SymbolType::Indirect,
        "notype" | "STT_NOTYPE" => SymbolType::Untyped,
        _ => return Err("this type of symbol is not supported".into()),
    })
}

fn section_kind(name: &str, flags: Option<&[u8]>, ty: &str) -> Result<SectionKind, Fault> {
    use SectionKind::*;
    let is_in = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let usual: &[u8] = [(".text", &b"ax"[..]), (".init", b"ax"), (".fini", b"ax"), (".data", b"aw"), (".rodata", b"a")]
        .into_iter()
        .find(|(stem, _)| is_in(stem))
        .map_or(b"", |(_, flags)| flags);
    let has = |flag| usual.contains(&flag) || flags.unwrap_or_default().contains(&flag);
    // Merging only saves room, so it can be left out.
    if let Some(&flag) = flags.unwrap_or_default().iter().find(|flag| !b"awxTMSG?".contains(flag)) {
        return Err(format!("the section flag '{}' is not supported", flag.escape_ascii()));
    }
    Ok(match (SectionKind::implied_by(name.as_bytes()), ty == "nobits") {
        (Some(kind), _) => kind,
        _ if ty == "note" => Note,
        _ if has(b'x') && has(b'w') => return Err("a section of code that can be written is not supported".into()),
        _ if has(b'x') => Code,
        (_, true) if has(b'T') => ThreadZeros,
        (_, true) => Zeros,
        _ if has(b'w') && has(b'T') => ThreadData,
        _ if has(b'w') => Data,
        _ if has(b'a') => ReadOnly,
        _ => Debug,
    })
}
