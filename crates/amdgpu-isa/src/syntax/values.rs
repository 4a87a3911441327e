//! The values of modifiers as text, and back. A value that has no symbolic form is a number, and a number is always read.

use std::fmt::{self, Formatter};

use super::Style;
use planish_asm_syntax::{Lexer, Result};

use crate::image::DIMENSIONS;
use crate::modifiers::Field;
use crate::names::{self, word};
use crate::{DelayAlu, Depctr, Family, Gpu, HwReg, Inst, Message, Modifiers, Waitcnt};

pub fn write(gpu: Gpu, inst: &Inst, style: Style, value: u32, f: &mut Formatter) -> fmt::Result {
    let (simm16, signed) = (value as u16, || Modifiers::NONE.with(Field::OFFSET, value).offset());
    match style {
        Style::Signed => write!(f, "{}", signed()),
        Style::SignedHex => write!(f, "{}{:#x}", if signed() < 0 { "-" } else { "" }, signed().abs()),
        Style::Word(words) if let Some(word) = word(words, value) => f.write_str(word),
        Style::Omod => f.write_str(word(names::OMODS, value).unwrap_or_default()),
        Style::Waitcnt if Waitcnt::decode(gpu, simm16).encode(gpu) == simm16 => {
            let counts = |wait: Waitcnt| [wait.vm, wait.exp, wait.lgkm];
            let (counts, limits) = (counts(Waitcnt::decode(gpu, simm16)), counts(Waitcnt::limits(gpu)));
            write_counts((0..3).map(|nth| (names::COUNTERS[nth], counts[nth], limits[nth])), f)
        }
        Style::Depctr if simm16 & !Depctr::NO_WAIT == 0 => {
            write_counts(Depctr::ALL.iter().map(|field| (field.name(), field.get(simm16), field.get(u16::MAX))), f)
        }
        Style::DelayAlu if value != 0 && DelayAlu::decode(simm16).is_some() => {
            let parts = names::DELAY_PARTS.iter().filter(|&&(_, at, mask, _)| value >> at & mask != 0);
            let parts =
                parts.map(|&(name, at, mask, words)| (name, word(words, value >> at & mask).unwrap_or_default()));
            join(parts.map(|(name, word)| fmt::from_fn(move |f| write!(f, "{name}({word})"))), " | ", f)
        }
        Style::HwReg => write_hardware_register(gpu, HwReg::decode(simm16), f),
        Style::Message if Message::decode(gpu, simm16).encode() == simm16 => {
            write_message(gpu, Message::decode(gpu, simm16), f)
        }
        Style::Version if value & 0x1f00 == 0 => write_version(value, f),
        Style::GprIndex if value < 16 => {
            f.write_str("gpr_idx(")?;
            join(set_bits(names::GPR_INDEX_BITS, value), ",", f)?;
            f.write_str(")")
        }
        Style::Swizzle => write_swizzle(value, f),
        Style::BufferFormat => write_buffer_format(gpu, value, f),
        Style::TemporalHint if let Some((prefix, word)) = names::temporal_hint(inst, value) => {
            write!(f, "{prefix}{word}")
        }
        Style::Dimension => write!(f, "SQ_RSRC_IMG_{}", DIMENSIONS[value as usize].0),
        Style::Target if let Some(name) = names::export_target(gpu, value) => f.write_str(&name),
        Style::Dpp8 => write_lanes(value, 8, 3, f),
        Style::Dpp16 => match names::dpp_pattern(gpu, simm16) {
            Some(pattern) if pattern.first == 0 => f.write_str("quad_perm:").and_then(|()| write_lanes(value, 4, 2, f)),
            Some(names::DppPattern { name, first, argument: Some(least), .. }) => {
                write!(f, "{name}:{}", least + simm16 - first)
            }
            Some(pattern) => f.write_str(pattern.name),
            None => write!(f, "dpp_ctrl:{value:#x}"),
        },
        Style::Small(most) if value > most => write!(f, "{value:#x}"),
        Style::Hex | Style::Waitcnt | Style::Depctr | Style::Version | Style::GprIndex | Style::TemporalHint => {
            write!(f, "{value:#x}")
        }
        _ => write!(f, "{value}"),
    }
}

fn join(items: impl Iterator<Item = impl fmt::Display>, separator: &str, f: &mut Formatter) -> fmt::Result {
    items.enumerate().try_for_each(|(nth, item)| write!(f, "{}{item}", if nth == 0 { "" } else { separator }))
}

fn set_bits(words: &'static str, bits: u32) -> impl Iterator<Item = &'static str> {
    words.split(' ').enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0).map(|(_, word)| word)
}

fn lanes(value: u32, count: u32, width: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |nth| value >> (nth * width) & ((1 << width) - 1))
}

pub fn write_lanes(value: u32, count: u32, width: u32, f: &mut Formatter) -> fmt::Result {
    f.write_str("[")?;
    join(lanes(value, count, width), ",", f)?;
    f.write_str("]")
}

/// The counts that wait; or all, if none does.
fn write_counts(counts: impl Iterator<Item = (&'static str, u8, u8)> + Clone, f: &mut Formatter) -> fmt::Result {
    let none_waits = counts.clone().all(|(_, count, limit)| count == limit);
    let shown = counts.filter(|(_, count, limit)| none_waits || count != limit);
    join(shown.map(|(name, count, _)| fmt::from_fn(move |f| write!(f, "{name}({count})"))), " ", f)
}

fn write_hardware_register(gpu: Gpu, HwReg { id, offset, width }: HwReg, f: &mut Formatter) -> fmt::Result {
    match word(names::hardware_registers(gpu), id.into()) {
        Some(name) => write!(f, "hwreg(HW_REG_{name}")?,
        None => write!(f, "hwreg({id}")?,
    }
    if (offset, width) == (0, 32) { f.write_str(")") } else { write!(f, ", {offset}, {width})") }
}

fn message_name(gpu: Gpu, id: u32) -> Option<&'static str> {
    word(names::messages(gpu)[(id / names::FIRST_RETURNING) as usize], id % names::FIRST_RETURNING)
}

fn write_message(gpu: Gpu, Message { id, operation, stream }: Message, f: &mut Formatter) -> fmt::Result {
    let name = message_name(gpu, id.into());
    let operations = name.and_then(names::message_operations);
    match (name, operations.map(|words| word(words, operation.into()))) {
        (Some(name), None) if (operation, stream) == (0, 0) => write!(f, "sendmsg(MSG_{name})"),
        (Some(name), Some(Some(word))) if name != "SYSMSG" && operation != 0 => {
            write!(f, "sendmsg(MSG_{name}, {word}, {stream})")
        }
        (Some(name), Some(Some(word))) if stream == 0 => write!(f, "sendmsg(MSG_{name}, {word})"),
        _ => write!(f, "sendmsg({id}, {operation}, {stream})"),
    }
}

fn write_version(value: u32, f: &mut Formatter) -> fmt::Result {
    match word(names::VERSIONS, value & 0xff) {
        Some(name) => write!(f, "UC_VERSION_{name}")?,
        None => write!(f, "{}", value & 0xff)?,
    }
    set_bits(names::VERSION_BITS, value >> 13).try_for_each(|bit| write!(f, "|UC_VERSION_{bit}"))
}

/// Each letter of a `BITMASK_PERM`, and its bit in the and, or and xor masks.
const SWIZZLE_LETTERS: [(char, u32); 4] = [('0', 0), ('1', 1 << 5), ('p', 1), ('i', 1 | 1 << 10)];

fn write_swizzle(value: u32, f: &mut Formatter) -> fmt::Result {
    let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
    let letter =
        |bit: u32| SWIZZLE_LETTERS.iter().find(|(_, bits)| value >> bit & 0x421 == *bits).map(|(letter, _)| letter);
    match value {
        0xe000..0xe020 => write!(f, "swizzle(FFT,{and})"),
        0xc000..0xc800 if and == 0 => write!(f, "swizzle(ROTATE,{xor},{or})"),
        0x8000..0x8100 => {
            f.write_str("swizzle(QUAD_PERM,")?;
            join(lanes(value, 4, 2), ",", f)?;
            f.write_str(")")
        }
        _ if value >= 0x8000 => write!(f, "{value}"),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => write!(f, "swizzle(SWAP,{xor})"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            write!(f, "swizzle(REVERSE,{})", xor + 1)
        }
        _ if and < 31 && (32 - and).is_power_of_two() && or < 32 - and && xor == 0 => {
            write!(f, "swizzle(BROADCAST,{},{or})", 32 - and)
        }
        _ if let Some(text) = (0..5).rev().map(letter).collect::<Option<String>>() => {
            write!(f, "swizzle(BITMASK_PERM,\"{text}\")")
        }
        _ => write!(f, "{value}"),
    }
}

fn write_buffer_format(gpu: Gpu, value: u32, f: &mut Formatter) -> fmt::Result {
    if gpu.family() > Family::Gfx9 {
        return match names::unified_formats(gpu).nth(value as usize) {
            Some(name) => write!(f, "[BUF_FMT_{name}]"),
            None => write!(f, "{value}"),
        };
    }
    let data =
        word(names::DATA_FORMATS, value & 15).filter(|_| value & 15 != 1).map(|name| format!("BUF_DATA_FORMAT_{name}"));
    let number = word(names::NUMBER_FORMATS, value >> 4)
        .filter(|_| value >> 4 != 0)
        .map(|name| format!("BUF_NUM_FORMAT_{name}"));
    write!(f, "[{}]", data.into_iter().chain(number).collect::<Vec<_>>().join(","))
}

/// Reads a value of at most the field's width. `Flag`, `Dpp16` and `Omod` are the parser's.
pub fn read(gpu: Gpu, inst: &Inst, style: Style, field: Field, text: &mut Lexer) -> Result<u32> {
    let is_symbolic = text.rest().starts_with(|first: char| first.is_ascii_alphabetic());
    match style {
        Style::Signed | Style::SignedHex => Ok(text.integer_in(-1 << 23, (1 << 23) - 1)? as u32 & field.max()),
        Style::Word(words) => keyword(text, "", words),
        Style::Bits => read_lanes(text, 1..=4, 1),
        Style::Dpp8 => read_lanes(text, 8..=8, 3),
        Style::Waitcnt if is_symbolic => read_waitcnt(gpu, text),
        Style::Depctr if is_symbolic => {
            read_parts(text, Depctr::NO_WAIT.into(), &Depctr::ALL.map(Depctr::name), |text, nth, all| {
                let field = Depctr::ALL[nth];
                Ok(field.set(all as u16, text.up_to(field.get(u16::MAX).into())? as u8).into())
            })
        }
        Style::DelayAlu if is_symbolic => {
            read_parts(text, 0, &names::DELAY_PARTS.map(|part| part.0), |text, nth, all| {
                let (_, at, _, words) = names::DELAY_PARTS[nth];
                Ok(all | keyword(text, "", words)? << at)
            })
        }
        Style::HwReg if text.eat_call("hwreg") => closed(read_hardware_register(gpu, text), text),
        Style::Message if text.eat_call("sendmsg") => closed(read_message(gpu, text), text),
        Style::Swizzle if text.eat_call("swizzle") => closed(read_swizzle(text), text),
        Style::GprIndex if text.eat_call("gpr_idx") => {
            let mut bits = 0;
            while !text.eat(")") {
                bits |= 1 << keyword(text, "", names::GPR_INDEX_BITS)?;
                text.eat(",");
            }
            Ok(bits)
        }
        Style::Version => {
            let mut version = if is_symbolic {
                keyword(text, "UC_VERSION_", names::VERSIONS)?
            } else {
                let start = *text;
                let number = u16::try_from(text.primary_integer()?);
                number.map_err(|_| start.error("expected a number from 0 to 65535"))?.into()
            };
            while text.eat("|") {
                version |= 1 << (13 + keyword(text, "UC_VERSION_", names::VERSION_BITS)?);
            }
            Ok(version)
        }
        Style::BufferFormat if text.eat("[") => read_buffer_format(gpu, text),
        Style::TemporalHint if is_symbolic => {
            // The scope, which names one of the values, comes later in the line.
            let hints = |scope| names::temporal_hints(&inst.with_modifiers(Modifiers::NONE.with_scope(scope)));
            keyword(text, hints(0).0, hints(0).1).or_else(|_| keyword(text, hints(3).0, hints(3).1))
        }
        Style::Dimension => {
            let find =
                |word: &str| DIMENSIONS.iter().position(|known| known.0 == word.trim_start_matches("SQ_RSRC_IMG_"));
            text.keyword(find)
                .map(|dim| dim as u32)
                .ok_or_else(|| text.error("expected a dimension, such as SQ_RSRC_IMG_2D"))
        }
        Style::Target if is_symbolic => {
            let find =
                |word| (0..64).find(|&target| names::export_target(gpu, target).is_some_and(|name| name == word));
            text.keyword(find).ok_or_else(|| text.error("unknown export target"))
        }
        _ if field == Field::SIMM16 => Ok(text.integer_in(i16::MIN.into(), u16::MAX.into())? as u16 as u32),
        _ => text.up_to(field.max()),
    }
}

fn closed(value: Result<u32>, text: &mut Lexer) -> Result<u32> {
    value.and_then(|value| text.expect(")").map(|()| value))
}

fn keyword(text: &mut Lexer, prefix: &str, words: &str) -> Result<u32> {
    text.keyword(|word| names::value(words, word.strip_prefix(prefix)?)).ok_or_else(|| {
        let known: Vec<_> =
            words.split(' ').filter(|word| *word != "-").map(|word| format!("{prefix}{word}")).collect();
        text.error(format!("expected one of {}", known.join(", ")))
    })
}

/// A keyword, or the number that it stands for.
fn keyword_or_number(text: &mut Lexer, prefix: &str, words: &str, most: u32) -> Result<u32> {
    let is_keyword = text.rest().starts_with(char::is_alphabetic) && !text.is_at_constant();
    if is_keyword { keyword(text, prefix, words) } else { text.up_to(most) }
}

pub fn read_lanes(text: &mut Lexer, counts: std::ops::RangeInclusive<u32>, width: u32) -> Result<u32> {
    text.expect("[")?;
    let (mut value, mut count) = (0, 0);
    loop {
        value |= text.up_to((1 << width) - 1)? << (count * width);
        count += 1;
        if count == *counts.end() || counts.contains(&count) && text.rest().starts_with(']') {
            return text.expect("]").map(|()| value);
        }
        text.expect(",")?;
    }
}

/// `name(value) name(value)`, in which `add` reads the value of the nth name into the whole.
fn read_parts(
    text: &mut Lexer,
    mut all: u32,
    names: &[&str],
    add: impl Fn(&mut Lexer, usize, u32) -> Result<u32>,
) -> Result<u32> {
    while !text.rest().is_empty() {
        let nth = names.iter().position(|name| text.eat_call(name));
        let nth = nth.ok_or_else(|| text.error(format!("expected one of {}", names.join(", "))))?;
        all = closed(add(text, nth, all), text)?;
        let _ = text.eat("&") || text.eat(",") || text.eat("|");
    }
    Ok(all)
}

fn read_waitcnt(gpu: Gpu, text: &mut Lexer) -> Result<u32> {
    read_parts(text, Waitcnt::NO_WAIT.encode(gpu).into(), &names::COUNTERS, |text, nth, all| {
        let (mut wait, limits) = (Waitcnt::decode(gpu, all as u16), Waitcnt::limits(gpu));
        let count = text.up_to([limits.vm, limits.exp, limits.lgkm][nth].into())? as u8;
        *[&mut wait.vm, &mut wait.exp, &mut wait.lgkm][nth] = count;
        Ok(wait.encode(gpu).into())
    })
}

fn read_hardware_register(gpu: Gpu, text: &mut Lexer) -> Result<u32> {
    let words = names::hardware_registers(gpu);
    let without_wave = text.keyword(|word| names::value(words, &word.replacen("HW_REG_", "WAVE_", 1)));
    let id = without_wave.map_or_else(|| keyword_or_number(text, "HW_REG_", words, 63), Ok)? as u8;
    let mut register = HwReg { id, offset: 0, width: 32 };
    if text.eat(",") {
        register.offset = text.up_to(31)? as u8;
        text.expect(",")?;
        register.width = text.integer_in(1, 32)? as u8;
    }
    Ok(register.encode().into())
}

fn read_message(gpu: Gpu, text: &mut Lexer) -> Result<u32> {
    let [plain, returning] = names::messages(gpu);
    let id = match keyword(text, "MSG_", returning) {
        Ok(nth) => names::FIRST_RETURNING + nth,
        Err(_) => keyword_or_number(text, "MSG_", plain, 255)?,
    };
    let operations = message_name(gpu, id).and_then(names::message_operations).unwrap_or("-");
    let operation = if text.eat(",") { keyword_or_number(text, "", operations, 7)? as u8 } else { 0 };
    let stream = if text.eat(",") { text.up_to(3)? as u8 } else { 0 };
    Ok(Message { id: id as u8, operation, stream }.encode().into())
}

fn read_swizzle(text: &mut Lexer) -> Result<u32> {
    let argument = |text: &mut Lexer, most| text.expect(",").and_then(|()| text.up_to(most));
    let size = |text: &mut Lexer, least, most| {
        let (start, size) = (*text, argument(text, most)?);
        if size >= least && size.is_power_of_two() {
            Ok(size)
        } else {
            Err(start.error("the size must be a power of two"))
        }
    };
    Ok(match keyword(text, "", "QUAD_PERM SWAP REVERSE BROADCAST FFT ROTATE BITMASK_PERM")? {
        0 => (0..4).try_fold(0x8000, |all, nth| Ok(all | argument(text, 3)? << (2 * nth)))?,
        1 => 31 | size(text, 1, 16)? << 10,
        2 => 31 | (size(text, 2, 32)? - 1) << 10,
        3 => size(text, 2, 32).and_then(|size| Ok((32 - size) | argument(text, size - 1)? << 5))?,
        4 => 0xe000 | argument(text, 31)?,
        5 => 0xc000 | argument(text, 1)? << 10 | argument(text, 31)? << 5,
        _ => {
            text.expect(",")?;
            let invalid = text.error("expected five of 0, 1, p and i, in quotes");
            let bits =
                |all: u32, c| SWIZZLE_LETTERS.iter().find(|(letter, _)| *letter == c).map(|(_, bits)| all << 1 | bits);
            text.quoted()
                .filter(|mask| mask.len() == 5)
                .and_then(|mask| mask.chars().try_fold(0, bits))
                .ok_or(invalid)?
        }
    })
}

fn read_buffer_format(gpu: Gpu, text: &mut Lexer) -> Result<u32> {
    let unknown = text.error("unknown buffer format");
    let unified = |name: &str| names::unified_formats(gpu).position(|known| known == name).map(|nth| nth as u32);
    if let Some(format) =
        text.keyword(|word| unified(word.strip_prefix("BUF_FMT_")?).filter(|_| gpu.family() > Family::Gfx9))
    {
        return text.expect("]").map(|()| format);
    }
    let (mut data, mut number) = (1, 0);
    while !text.eat("]") {
        match keyword(text, "BUF_DATA_FORMAT_", names::DATA_FORMATS) {
            Ok(value) => data = value,
            Err(_) => number = keyword(text, "BUF_NUM_FORMAT_", names::NUMBER_FORMATS).map_err(|_| unknown.clone())?,
        }
        text.eat(",");
    }
    if gpu.family() == Family::Gfx9 {
        return Ok(data | number << 4);
    }
    let parts = word(names::DATA_FORMATS, data).zip(word(names::NUMBER_FORMATS, number));
    parts.and_then(|(data, number)| unified(&format!("{data}_{number}"))).ok_or(unknown)
}
