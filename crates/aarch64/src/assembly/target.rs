//! Instructions, their fixups, and the directives that only AArch64 has.

use std::borrow::Cow;

use planish_aarch64_isa::{self as isa, Field, Opcode::NOP};
use planish_asm::{Assembler, Captured, Error, Lexer, Place, Result, Scope, Statement, Syntax, Target, Value};
use planish_asm::{fault, narrow, statements};
use planish_object::RelocationKind;
use rustc_hash::FxHashMap;

use super::frames::Frames;

pub type Unit = planish_asm::Unit<Written>;

/// An instruction, and how the linker completes it.
#[derive(Clone, Copy)]
pub struct Written {
    pub inst: isa::Inst,
    pub fixup: Option<isa::Fixup>,
}

/// The register that each name from `.req` stands for, in lower case.
type Aliases = FxHashMap<String, String>;

/// What a module's own assembly leaves for its statements of inline assembly.
pub struct Prelude {
    common: planish_asm::Prelude,
    aliases: Aliases,
}

#[derive(Default)]
struct Aarch64<'a> {
    aliases: Cow<'a, Aliases>,
    frames: Frames,
}

enum Fixup {
    Address(isa::Fixup),
    /// An instruction whose operands may be numbers that are defined later.
    Operands(String, Captured),
    /// The two instructions of an `ldr` of this register with `=`.
    Literal(String),
}

/// Assembles a module's own assembly.
pub fn assemble_top_level(text: &str, start: &planish_asm::Prelude) -> std::result::Result<(Unit, Prelude), Error> {
    let (source, target) = (statements(text, &Aarch64::SYNTAX)?, Aarch64::default());
    let mut assembler = Assembler::new(target, Scope::Module, start, &source);
    let (unit, aliases) = (assembler.assemble()?, std::mem::take(&mut assembler.target.aliases).into_owned());
    Ok((unit, Prelude { common: assembler.into_prelude(), aliases }))
}

pub fn assemble_inline(text: &str, prelude: &Prelude) -> std::result::Result<Unit, Error> {
    let target = Aarch64 { aliases: Cow::Borrowed(&prelude.aliases), frames: Frames::default() };
    Assembler::new(target, Scope::Statement, &prelude.common, &statements(text, &Aarch64::SYNTAX)?).assemble()
}

impl Target for Aarch64<'_> {
    type Inst = Written;
    type Fixup = Fixup;
    const SYNTAX: Syntax = Syntax { semicolon_is_comment: false, strings_span_lines: true };

    fn no_op(&self) -> [u8; 4] {
        isa::Inst::bare(NOP).encode().to_le_bytes()
    }

    fn instruction(asm: &mut Assembler<Self>, mut text: Lexer) -> Result<()> {
        let (whole, mnemonic) = (text.rest(), text.word());
        if text.keyword(|word| word.eq_ignore_ascii_case(".req").then_some(())).is_some() {
            return define_alias(asm, mnemonic, text);
        }
        let written = &whole[mnemonic.len()..];
        let mut operands = without_aliases(asm, written);
        // An alias may be spelled as a condition, a shift or a barrier's option is. Those come last.
        let (head, last) = written.split_at(written.rfind(',').map_or(0, |comma| comma + 1));
        if operands != written {
            let with_keyword = format!("{}{last}", without_aliases(asm, head));
            let is_whole =
                |operands: &str| parse(asm, &format!("{mnemonic}{operands}")).is_some_and(|it| it.target.is_none());
            if !is_whole(&operands) && is_whole(&with_keyword) {
                operands = with_keyword.into();
            }
        }
        match operands.split_once('=').and_then(|(register, value)| Some((register.trim().strip_suffix(',')?, value))) {
            Some((register, value)) if mnemonic.eq_ignore_ascii_case("ldr") => load_literal(asm, register, value),
            _ => instruction(asm, format!("{mnemonic}{operands}")),
        }
    }

    fn directive(asm: &mut Assembler<Self>, name: &str, text: &mut Lexer, _: &mut &[Statement]) -> Result<bool> {
        match name {
            ".word" => asm.integers(text, 4)?,
            ".xword" | ".dword" => asm.integers(text, 8)?,
            ".align" => asm.align(text, true, 1)?,
            ".comm" | ".lcomm" => asm.common(text, name == ".lcomm", false)?,
            ".inst" => text.each(|text| {
                let start = *text;
                text.eat("#");
                text.expression(&mut ())?;
                instruction(asm, format!(".inst {}", &start.rest()[..text.column() - start.column()]))
            })?,
            ".unreq" => {
                let alias = text.expect_name()?.to_ascii_lowercase();
                asm.target.aliases.to_mut().remove(&alias);
                asm.names.assigned.insert(format!("{alias} .req"));
            }
            // Every instruction is accepted, and no value waits in a pool.
            ".arch" | ".arch_extension" | ".cpu" | ".ltorg" | ".pool" => _ = text.take_rest(),
            _ if let Some(name) = name.strip_prefix(".cfi_") => {
                let (operands, mut frames) =
                    (without_aliases(asm, text.take_rest()), std::mem::take(&mut asm.target.frames));
                frames.directive(asm, name, &mut Lexer::new(&operands)).map_err(|error| error.in_column(1))?;
                asm.target.frames = frames;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn end(asm: &mut Assembler<Self>) -> Result<()> {
        asm.target.frames.end()
    }

    fn fix(asm: &mut Assembler<Self>, fixup: Fixup, place: Place, written: Value) -> Result<()> {
        let value = asm.symbols.resolve(written)?;
        match fixup {
            Fixup::Address(fixup) => fix_address(asm, fixup, place, written),
            Fixup::Operands(text, mut captured) => {
                for value in captured.values_mut() {
                    *value = asm.symbols.resolve(*value)?;
                }
                let parsed = isa::parse_with(&text, &|text| asm.symbols.read_captured(&captured, text));
                let inst = parsed.filter(|parsed| parsed.target.is_none()).ok_or_else(unknown_instruction)?.inst;
                rewrite(asm, place, |old| old.inst = inst)
            }
            Fixup::Literal(register) => {
                let pair = match value.constant() {
                    Some(number) => moves(&register, number)?,
                    None => vec![format!("adrp {register}, ."), format!("add {register}, {register}, :lo12:.")],
                };
                if pair.len() > 2 {
                    return Err(fault("a value that takes more than two instructions must be known at this point"));
                }
                pair.iter().zip([place, place.plus(4)]).try_for_each(|(text, place)| {
                    let isa::Parsed { inst, target } = isa::parse(text).ok_or_else(unknown_instruction)?;
                    rewrite(asm, place, |old| old.inst = inst)?;
                    target.map_or(Ok(()), |(fixup, _)| fix_address(asm, fixup, place, written))
                })
            }
        }
    }
}

fn unknown_instruction() -> planish_asm::ParseError {
    fault("this instruction is unknown, or does not take these operands")
}

fn define_alias(asm: &mut Assembler<Aarch64>, alias: &str, mut text: Lexer) -> Result<()> {
    let (alias, register) = (alias.to_ascii_lowercase(), without_aliases(asm, text.word()).to_ascii_lowercase());
    if super::frames::register_number(&register).is_none() && !matches!(&*register, "xzr" | "wzr") {
        return Err(fault("expected a register after .req"));
    }
    asm.names.assigned.insert(format!("{alias} .req"));
    if *asm.target.aliases.to_mut().entry(alias.clone()).or_insert_with(|| register.clone()) != register {
        asm.warn(fault(format!("'{alias}' already names another register, and goes on doing so")));
    }
    text.expect_end()
}

fn without_aliases<'a>(asm: &mut Assembler<Aarch64>, operands: &'a str) -> Cow<'a, str> {
    if asm.target.aliases.is_empty() {
        return operands.into();
    }
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut replaced = String::new();
    for piece in operands.split_inclusive(|c| !is_in_word(c)) {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
        // After these marks a word is an arrangement, or part of a number or an address.
        let alias = (!replaced.ends_with(['.', '#', ':', '=', '"'])).then(|| word.to_ascii_lowercase());
        let found = alias.and_then(|alias| asm.target.aliases.get_key_value(&alias));
        if let (Some((alias, _)), Scope::Statement) = (found, asm.scope) {
            let name = format!("{alias} .req");
            asm.names.assumed.extend((!asm.names.assigned.contains(&name)).then_some(name));
        }
        replaced.extend([found.map_or(word, |(_, register)| register), mark]);
    }
    replaced.into()
}

/// With the names that are set to numbers so far.
fn parse<'a>(asm: &Assembler<Aarch64>, text: &'a str) -> Option<isa::Parsed<'a>> {
    isa::parse_with(text, &|text| text.integer_with(Some(&|name: &str| asm.symbols.constant(name))).ok())
}

fn instruction(asm: &mut Assembler<Aarch64>, text: String) -> Result<()> {
    let place = asm.sections.here();
    let Some(isa::Parsed { inst, target }) = parse(asm, &text) else {
        let captured = asm.symbols.capture(text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '.'), place);
        asm.add_fixup(place, Fixup::Operands(text, captured), Value::default());
        return append(asm, isa::Inst::bare(NOP));
    };
    if let Some((fixup, address)) = target {
        let value = whole_address(asm, address)?;
        asm.add_fixup(place, Fixup::Address(fixup), value);
    }
    append(asm, inst)
}

fn whole_address(asm: &mut Assembler<Aarch64>, text: &str) -> Result<Value> {
    let mut text = Lexer::new(text);
    text.eat("#");
    asm.address(&mut text).and_then(|value| text.expect_end().map(|()| value)).map_err(|error| error.in_column(1))
}

fn append(asm: &mut Assembler<Aarch64>, inst: isa::Inst) -> Result<()> {
    if !asm.sections.here().offset.is_multiple_of(4) {
        return Err(fault("an instruction must start at a multiple of four bytes"));
    }
    asm.start_instruction(Written { inst, fixup: None });
    asm.sections.room_for(4).map(|bytes| bytes.extend(inst.encode().to_le_bytes()))
}

fn rewrite(asm: &mut Assembler<Aarch64>, place: Place, change: impl FnOnce(&mut Written)) -> Result<()> {
    let insts = &mut asm.sections.at(place).insts;
    let index = insts.partition_point(|&(offset, _)| offset < place.offset);
    change(&mut insts[index].1);
    let word = insts[index].1.inst.encode();
    asm.patch(place, word.into(), 4)
}

fn fix_address(asm: &mut Assembler<Aarch64>, fixup: isa::Fixup, place: Place, written: Value) -> Result<()> {
    let value = asm.symbols.resolve(written)?;
    if value.constant().is_some() && written.constant().is_none() && fixup.displacement(0).is_some() {
        return Err(fault("a distance must be set before the instruction that uses it"));
    }
    let near = asm.symbols.place(value).filter(|&(fragment, _)| fragment == place.fragment);
    let distance = near.map(|(_, offset)| offset.wrapping_sub(place.offset.into())).or(value.constant());
    if let Some(distance) = distance.filter(|_| fixup.displacement(0).is_some())
        && !asm.is_preemptible(written)?
    {
        let field = fixup.displacement(distance).ok_or_else(|| fault("the label is out of reach"))?;
        return rewrite(asm, place, |old| old.inst.operands |= field.bits());
    }
    rewrite(asm, place, |old| old.fixup = Some(fixup))?;
    asm.relocate(place, RelocationKind::Numbered(fixup as u16), written, isa::Fixup::needs_symbol(fixup as u16))
}

/// `ldr REGISTER, =VALUE` builds the value, so that no pool is needed.
fn load_literal(asm: &mut Assembler<Aarch64>, register: &str, value: &str) -> Result<()> {
    let (place, value) = (asm.sections.here(), whole_address(asm, value)?);
    let Some(number) = value.constant() else {
        asm.add_fixup(place, Fixup::Literal(register.into()), value);
        return (0..2).try_for_each(|_| append(asm, isa::Inst::bare(NOP)));
    };
    moves(register, number)?.into_iter().try_for_each(|text| instruction(asm, text))
}

fn moves(register: &str, number: i64) -> Result<Vec<String>> {
    let count = if register.starts_with(['w', 'W']) { 2 } else { 4 };
    narrow(number, 2 * count)?;
    let halves = (0..count).map(|nth| (16 * nth, (number >> (16 * nth)) as u16));
    let needed = halves.filter(|&(shift, half)| shift == 0 || half != 0);
    let mnemonic = |shift| if shift == 0 { "movz" } else { "movk" };
    Ok(needed.map(|(shift, half)| format!("{} {register}, #{half}, lsl #{shift}", mnemonic(shift))).collect())
}
