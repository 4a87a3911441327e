//! One line of assembly to an instruction.
//!
//! Ensures: the instruction passes [`crate::verify`], and is in the encoding that LLVM's assembler would choose.

use planish_asm_syntax::{Constants, Lexer, ParseError, Result, find_unquoted};
use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::{Item, Opt, Style, has_source_modifiers, items, options, values};
use crate::code_object::RelocationKind;
use crate::modifiers::Field;
use crate::{
    Accepts, Extension, Family, Flags, Format, Gpu, InlineFloat, Inst, Modifiers, Opcode, Operand, OperandInfo,
    OperandType, Processor, Role, SdwaSelect, SdwaUnused, Special, names, verify,
};

/// What a line holds. A blank line or a comment holds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line<'a> {
    /// The label that it defines.
    pub label: Option<&'a str>,
    pub inst: Option<Inst>,
    /// The instruction's literal, or its branch's distance, is zero and stands for this.
    pub symbol: Option<SymbolUse<'a>>,
}

/// A symbol or a label in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolUse<'a> {
    /// As written: a local label may be `1f` or `1b`.
    pub name: &'a str,
    /// `Rel16` in a branch; `Abs32` in a literal with no suffix.
    pub kind: RelocationKind,
    pub addend: i64,
    /// The operand's type, if it is a literal.
    pub ty: Option<OperandType>,
    pub column: usize,
}

/// Reads one line in LLVM's syntax: a label, an instruction and a comment, each optional. Directives are not read.
pub fn parse(gpu: Gpu, line: &str) -> Result<Line<'_>> {
    let mut text = Lexer::new(&line[..find_unquoted(line, |rest| matches!(rest, [b';', ..] | [b'/', b'/', ..]))]);
    let mut after = text;
    let label = Some(after.word()).filter(|word| !word.is_empty() && after.eat(":"));
    if label.is_some() {
        text = after;
    }
    if text.rest().is_empty() || text.rest().starts_with('#') {
        return Ok(Line { label, ..Line::default() });
    }
    let parser = Parser::read(gpu, text)?;
    Ok(Line { label, inst: Some(parser.inst), symbol: parser.symbol })
}

/// Reads an instruction in a file whose directives have given names to numbers. A literal with no suffix may then be
/// any expression: the [`SymbolUse`] has its text for a name.
pub fn parse_in_file<'a>(
    gpu: Gpu,
    mut text: Lexer<'a>,
    constants: Constants<'a>,
) -> Result<(Inst, Option<SymbolUse<'a>>)> {
    text.constants = Some(constants);
    Parser::read(gpu, text).map(|parser| (parser.inst, parser.symbol))
}

/// The encoding that a mnemonic's suffix asks for: whether it is the short one, and whether it is DPP or SDWA.
const SUFFIXES: [(&str, Option<bool>, Extension); 5] = [
    ("_e64_dpp", Some(false), Extension::Dpp16),
    ("_dpp", None, Extension::Dpp16),
    ("_sdwa", None, Extension::Sdwa),
    ("_e32", Some(true), Extension::None),
    ("_e64", Some(false), Extension::None),
];

/// Operands that the text may leave out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Omitted {
    Nothing,
    /// An atomic's result, or that of a load into LDS.
    Result,
    /// Masks, which are then VCC.
    Masks,
}

#[derive(Clone)]
struct Parser<'a> {
    gpu: Gpu,
    text: Lexer<'a>,
    inst: Inst,
    symbol: Option<SymbolUse<'a>>,
    /// Where the instruction starts.
    column: usize,
    /// For each operand, where it is, and how many registers it names if that is fixed.
    written: [(usize, Option<u32>); Inst::MAX_OPERANDS],
}

/// Mnemonics of other families are understood, unless their operands come in another order.
fn find_opcode(gpu: Gpu, mnemonic: &str, text: &Lexer) -> Option<Opcode> {
    let mut others =
        Processor::all().iter().filter_map(|processor| Gpu::new(processor.name, "").ok()?.opcode(mnemonic));
    let opcode = gpu.opcode(mnemonic).or_else(|| others.next())?;
    if mnemonic.starts_with("ds_cmpst") && gpu.mnemonic(opcode) != mnemonic {
        return None;
    }
    let is_dma = matches!(opcode.format(), Format::Global | Format::Scratch)
        && text.rest().split_whitespace().any(|word| word == "lds");
    if is_dma { Opcode::from_name(&mnemonic.replace("_load_", "_load_lds_")) } else { Some(opcode) }
}

impl<'a> Parser<'a> {
    fn new(gpu: Gpu, start: Lexer<'a>, text: Lexer<'a>, mnemonic: &str) -> Result<Self> {
        let unknown = || start.error(format!("unknown instruction '{}'", start.peek_word()));
        let inst = Inst::new(find_opcode(gpu, mnemonic, &text).ok_or_else(unknown)?, &[]);
        if gpu.mnemonic(inst.opcode).is_empty() {
            return Err(start.error(format!("{} has no instruction '{}'", gpu.name(), start.peek_word())));
        }
        let column = start.column();
        Ok(Self { gpu, text, inst, symbol: None, column, written: [(column, None); Inst::MAX_OPERANDS] })
    }

    fn read(gpu: Gpu, text: Lexer<'a>) -> Result<Self> {
        if text.rest().starts_with("v_dual_") { Self::pair(gpu, text) } else { Self::single(gpu, text) }
    }

    fn single(gpu: Gpu, start: Lexer<'a>) -> Result<Self> {
        let mut text = start;
        let word = text.word().to_ascii_lowercase();
        let suffixed = SUFFIXES
            .iter()
            .find_map(|&(suffix, short, extension)| Some((word.strip_suffix(suffix)?, short, extension)));
        let (mnemonic, short, extension) = suffixed.unwrap_or((&word, None, Extension::None));
        let mut fresh = Self::new(gpu, start, text, mnemonic)?;
        let extension = fresh.extension().unwrap_or(extension);
        if !gpu.supports_extension(fresh.inst.opcode, extension)
            || short == Some(true) && !gpu.has_short_form(fresh.inst.opcode)
        {
            return Err(start.error(format!("{} has no such form of '{mnemonic}'", gpu.name())));
        }
        fresh.inst.modifiers = fresh.inst.modifiers.with_extension(extension);

        let attempt = |omitted| {
            let mut parser = fresh.clone();
            parser.read_items(omitted).map_err(|error| (false, error))?;
            parser.read_options().map_err(|error| (false, error))?;
            parser.inst.short = short.unwrap_or_else(|| parser.inst.fits_short(gpu));
            parser.check().map_err(|error| (true, error)).map(|()| parser)
        };
        // Of several readings that fail, the one that got furthest is most likely the one that was meant.
        let progress = |(was_read, error): &(bool, ParseError)| (*was_read, if *was_read { 0 } else { error.column });
        let retry = |result: std::result::Result<Self, _>, omitted| {
            result.or_else(|first| {
                attempt(omitted).map_err(|next| if progress(&next) > progress(&first) { next } else { first })
            })
        };
        [Omitted::Result, Omitted::Masks].into_iter().fold(attempt(Omitted::Nothing), retry).map_err(|(_, error)| error)
    }

    fn pair(gpu: Gpu, start: Lexer<'a>) -> Result<Self> {
        let half = |start: Lexer<'a>| {
            let mut text = start;
            let name =
                text.word().strip_prefix("v_dual_").ok_or_else(|| start.error("expected a v_dual instruction"))?;
            let mut half = Self::new(gpu, start, text, &format!("v_{name}"))?;
            half.read_items(Omitted::Masks)?;
            half.check_widths().map(|()| half)
        };
        let mut first = half(start)?;
        first.text.expect("::")?;
        let second = half(first.text)?;
        if !second.text.rest().is_empty() {
            return Err(second.text.error("expected the end of the line"));
        }
        verify::check_pair(gpu, &first.inst, &second.inst).map_err(|rule| start.error(rule))?;
        if first.inst.has_literal() && second.inst.has_literal() && (first.symbol.is_some() || second.symbol.is_some())
        {
            return Err(start.error("a pair has at most one literal"));
        }
        let pair =
            Self { inst: Inst::joined(&first.inst, &second.inst), symbol: first.symbol.or(second.symbol), ..first };
        verify(gpu, &pair.inst).map_err(|error| start.error(error.rule)).map(|()| pair)
    }

    /// DPP and SDWA show in the options, even if the mnemonic has no suffix.
    fn extension(&self) -> Option<Extension> {
        let words =
            self.text.rest().split([' ', '\t', ',', ':']).filter(|_| self.inst.opcode.unit() == crate::Unit::Valu);
        words.into_iter().find_map(|word| match word {
            "dpp8" => Some(Extension::Dpp8),
            "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" => Some(Extension::Sdwa),
            _ => names::dpp_patterns(self.gpu).any(|pattern| pattern.name == word).then_some(Extension::Dpp16),
        })
    }

    fn read_items(&mut self, omitted: Omitted) -> Result<()> {
        let infos = self.gpu.operands(self.inst.opcode);
        for item in items(self.gpu, &self.inst) {
            match item {
                Item::Operand(0) if omitted == Omitted::Result && infos[0].accepts.contains(Accepts::NONE) => continue,
                Item::Operand(index) if omitted == Omitted::Masks && infos[index].ty == OperandType::Mask => {
                    self.inst.operands[index] = Operand::VCC;
                }
                Item::Operand(index) => self.read_operand(index, infos[index])?,
                Item::Address(first) => self.read_address(first)?,
                Item::ScalarOffset(index) if self.read_register(index)? => {}
                Item::ScalarOffset(_) if self.text.rest().is_empty() => {}
                Item::Value(..) if self.text.rest().is_empty() && self.inst.opcode == Opcode::S_ENDPGM => {}
                Item::ScalarOffset(_) => self.read_value(Field::OFFSET, Style::SignedHex)?,
                Item::Value(_, Style::Label) if self.read_symbol(RelocationKind::Rel16)? => {}
                Item::Value(field, style) => self.read_value(field, style)?,
                Item::Attribute => self.read_attribute()?,
            }
            self.text.eat(",");
        }
        Ok(())
    }

    fn read_value(&mut self, field: Field, style: Style) -> Result<()> {
        let value = values::read(self.gpu, &self.inst, style, field, &mut self.text)?;
        self.inst.modifiers = self.inst.modifiers.with(field, value);
        Ok(())
    }

    fn read_attribute(&mut self) -> Result<()> {
        let attribute = |word: &str| {
            let (number, channel) = word.strip_prefix("attr")?.split_once('.')?;
            Some((number.parse().ok().filter(|&number| number < 64)?, names::value(names::CHANNELS, channel)? as u8))
        };
        let (number, channel) =
            self.text.keyword(attribute).ok_or_else(|| self.text.error("expected an attribute, such as attr0.x"))?;
        self.inst.modifiers = self.inst.modifiers.with_attr(number).with_attr_chan(channel);
        Ok(())
    }

    fn read_address(&mut self, first: usize) -> Result<()> {
        let is_scattered = self.text.eat("[");
        for index in first..Inst::MAX_OPERANDS {
            if !self.read_register(index)? {
                return Err(self.text.error("expected a register"));
            }
            if !is_scattered || self.text.eat("]") {
                // gfx9 encodes no length.
                self.written[index].1.take_if(|_| self.gpu.family() == Family::Gfx9);
                return Ok(());
            }
            self.text.expect(",")?;
        }
        Err(self.text.error("too many addresses"))
    }

    fn read_operand(&mut self, index: usize, info: OperandInfo) -> Result<()> {
        let start = self.text;
        let text = &mut self.text;
        let mut unsigned = start;
        while unsigned.eat("-") {}
        let is_signed_number = start.rest().starts_with('-')
            && (unsigned.rest().starts_with(|c: char| c.is_ascii_digit() || "(~.".contains(c))
                || unsigned.is_at_constant());
        let neg_call = text.eat_call("neg");
        let neg = neg_call || !is_signed_number && text.eat("-");
        let (sext, abs_call, bars) = (text.eat_call("sext"), text.eat_call("abs"), text.eat("|"));
        let bit = |on: bool| if on { info.modifier_bit() & 7 } else { 0 };
        let (modifiers, abs) = (self.inst.modifiers, abs_call || bars);
        if (neg || abs || sext) && (bit(true) == 0 || !has_source_modifiers(self.inst.opcode))
            || sext && (!modifiers.is_sdwa() || bit(true) > 2)
        {
            return Err(start.error("this operand takes no such modifier"));
        }
        self.inst.modifiers.0 |= Modifiers::NONE.with_neg(bit(neg)).with_abs(bit(abs)).with_sext(bit(sext)).0;

        self.written[index].0 = start.column();
        if self.text.keyword(|word| (word == "off").then_some(())).is_none() && !self.read_register(index)? {
            self.inst.operands[index] = self.read_constant(info, bars)?;
        }
        let closers = [(bars, "|"), (abs_call, ")"), (sext, ")"), (neg_call, ")")];
        closers.into_iter().filter(|(open, _)| *open).try_for_each(|(_, closer)| self.text.expect(closer))
    }

    /// Whether a register came next.
    fn read_register(&mut self, index: usize) -> Result<bool> {
        let (start, mut text) = (self.text, self.text);
        let word = text.word();
        let (register, dwords) = match special(word) {
            Some(special) => special,
            None => {
                let (word, half) = word.split_once('.').unwrap_or((word, ""));
                let (file, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
                let file = match file {
                    "v" => Operand::Vgpr,
                    "s" => Operand::Sgpr,
                    "a" | "acc" => Operand::Agpr,
                    "ttmp" => Operand::Ttmp,
                    _ => return Ok(false),
                };
                let (first, last) = match number.parse::<u32>() {
                    Ok(256..) => return Err(start.error("the register is out of range")),
                    Ok(number) => (number, number),
                    Err(_) if number.is_empty() && text.eat("[") => {
                        let first = text.up_to(255)?;
                        let last = if text.eat(":") { text.integer_in(first.into(), 255)? as u32 } else { first };
                        text.expect("]").map(|()| (first, last))?
                    }
                    Err(_) => return Ok(false),
                };
                let half = text.keyword(|word| word.strip_prefix('.').filter(|_| number.is_empty())).unwrap_or(half);
                self.select_half(index, half).ok_or_else(|| start.error("this operand is not half of a register"))?;
                (file(first as u8), Some(last - first + 1))
            }
        };
        (self.text, self.inst.operands[index], self.written[index]) = (text, register, (start.column(), dwords));
        Ok(true)
    }

    fn select_half(&mut self, index: usize, half: &str) -> Option<()> {
        let info = self.gpu.operands(self.inst.opcode).get(index).filter(|info| info.accepts.contains(Accepts::HALF));
        match half {
            "" => Some(()),
            "l" => info.map(|_| ()),
            "h" => info.map(|info| self.inst.modifiers.0 |= Field::OP_SEL.bits(info.modifier_bit().into())),
            _ => None,
        }
    }

    /// Whether a symbol came next.
    fn read_symbol(&mut self, plain: RelocationKind) -> Result<bool> {
        let start = self.text;
        if plain == RelocationKind::Abs32 && start.constants.is_some() {
            if { start }.integer().is_ok() {
                return Ok(false);
            }
            let mut end = start;
            if end.expression(&mut ()).is_ok() && !end.rest().starts_with('@') {
                let name = &start.rest()[..end.column() - start.column()];
                (self.text, self.symbol) =
                    (end, Some(SymbolUse { name, kind: plain, addend: 0, ty: None, column: start.column() }));
                return Ok(true);
            }
        }
        let Some(name) = self.text.name() else { return Ok(false) };
        let mut suffix = String::new();
        while self.text.eat("@") {
            suffix = format!("{suffix}@{}", self.text.word());
        }
        let kind = if suffix.is_empty() { Some(plain) } else { RelocationKind::parse(&suffix) };
        let kind = kind
            .filter(|kind| kind.size() == plain.size())
            .ok_or_else(|| start.error(format!("'{suffix}' cannot stand here")))?;
        let addend = if self.text.rest().starts_with(['+', '-']) { self.text.integer()? } else { 0 };
        self.symbol = Some(SymbolUse { name, kind, addend, ty: None, column: start.column() });
        Ok(true)
    }

    fn read_constant(&mut self, info: OperandInfo, between_bars: bool) -> Result<Operand> {
        let start = self.text;
        let (had_literal, had_symbol) = (self.inst.has_literal(), self.symbol.is_some());
        let is_forced = self.text.eat_call("lit");
        let ty = if info.ty == OperandType::Mask && !self.gpu.is_wave64() { OperandType::I32 } else { info.ty };
        let (inline, literal) = match self.text.float() {
            Some(value) => float_constant(value, ty),
            None if info.accepts.intersects(Accepts::INLINE | Accepts::LITERAL)
                && !between_bars
                && self.read_symbol(RelocationKind::Abs32)? =>
            {
                self.symbol = self.symbol.map(|symbol| SymbolUse { ty: Some(ty), ..symbol });
                (None, Some(0))
            }
            None => {
                let value = if between_bars { self.text.primary_integer() } else { self.text.integer() };
                let explain = |error: ParseError| {
                    if error.column == start.column() { start.error("expected an operand") } else { error }
                };
                integer_constant(value.map_err(explain)?, ty)
            }
        };
        if is_forced {
            self.text.expect(")")?;
        }
        if let Some(inline) = inline.filter(|_| !is_forced && info.role != Role::K) {
            return Ok(inline);
        }
        let literal = literal.ok_or_else(|| start.error("the constant does not fit the operand"))?;
        if had_literal && (literal != self.inst.literal || had_symbol || self.symbol.is_some()) {
            return Err(start.error("an instruction has at most one literal"));
        }
        self.inst.literal = literal;
        Ok(Operand::Literal)
    }

    fn read_options(&mut self) -> Result<()> {
        let (gpu, halves) = (self.gpu, self.inst.modifiers.op_sel());
        let options = options(gpu, &self.inst);
        if self.inst.modifiers.is_sdwa() {
            let whole = SdwaSelect::Dword;
            self.inst.modifiers = self.inst.modifiers.with_sdwa(whole, SdwaUnused::Pad, whole, whole);
        }
        for option in options.iter().filter(|option| option.default != 0) {
            self.inst.modifiers = option.set(self.inst.modifiers, option.default).unwrap_or(self.inst.modifiers);
        }
        if gpu.family() == Family::Gfx9 && self.inst.has_scalar_offset() && !self.text.rest().contains("offset") {
            self.inst.modifiers.0 |= Field::SOFFSET_ALONE.bits(self.inst.operand(Role::Soffset).is_scalar().into());
        }
        while !self.text.rest().is_empty() {
            let start = self.text;
            let name = self.text.word();
            if name != "lds" || !self.inst.opcode.is(Flags::LDS_DMA) {
                let (option, value) = self.read_option(name, &options)?.ok_or_else(|| match name {
                    "" => start.error("expected a modifier or the end of the line"),
                    _ => start.error(format!("'{name}' is not an operand or a modifier of this instruction")),
                })?;
                self.inst.modifiers =
                    option.set(self.inst.modifiers, value).ok_or_else(|| start.error("the value is out of range"))?;
            }
            self.text.eat(",");
        }
        self.inst.modifiers.0 |= Field::OP_SEL.bits(halves.into()) | gpu.variant(self.inst.opcode).forced;
        if self.inst.has_optional_result() {
            self.move_glc_to_result()?;
        }
        Ok(())
    }

    fn read_option(&mut self, name: &str, options: &[Opt]) -> Result<Option<(Opt, u32)>> {
        let (gpu, text) = (self.gpu, &mut self.text);
        let patterns = || names::dpp_patterns(gpu).filter(|pattern| pattern.name == name);
        let is_named = |option: &&Opt| match option.style {
            Style::Omod => name == "mul" || name == "div",
            Style::Dpp16 => patterns().next().is_some(),
            _ => option.name == name,
        };
        let Some(&option) = options.iter().find(is_named) else { return Ok(None) };
        let lone = patterns().find(|pattern| pattern.count == 1 && pattern.argument.is_none());
        if option.style != Style::Flag && lone.is_none() {
            text.expect(":")?;
        }
        let invalid = text.error(format!("invalid value of '{name}'"));
        let value = match option.style {
            Style::Flag => Some(1),
            Style::Omod => Some(format!("{name}:{}", text.integer()?))
                .and_then(|word| names::value(names::OMODS, &word).or(word.ends_with(":1").then_some(0))),
            Style::Dpp16 if let Some(pattern) = lone => Some(pattern.first.into()),
            Style::Dpp16 if name == "quad_perm" => Some(values::read_lanes(text, 4..=4, 2)?),
            Style::Dpp16 => {
                let number = text.up_to(31)? as u16;
                let nth = |pattern: &names::DppPattern| {
                    number.checked_sub(pattern.argument?).filter(|&nth| nth < pattern.count)
                };
                patterns().find_map(|pattern| Some((pattern.first + nth(&pattern)?).into()))
            }
            // The assembler has always read `bound_ctrl:0` as set.
            _ if option.field == Field::BOUND_CTRL => text.up_to(1).map(|_| Some(1))?,
            style => Some(values::read(gpu, &self.inst, style, option.field, text)?),
        };
        Ok(Some((option, value.ok_or(invalid)?)))
    }

    /// The text says that an atomic returns a value with `glc`; an instruction says so with its first operand.
    fn move_glc_to_result(&mut self) -> Result<()> {
        let returns = self.inst.modifiers.glc();
        if returns && !items(self.gpu, &self.inst).contains(&Item::Operand(0)) {
            self.inst.operands[0] = self.inst.operands[1];
        }
        if returns == self.inst.operands[0].is_none() {
            let rule = "an atomic has a destination if and only if its cache policy asks for the old value";
            return Err(self.text.error(rule));
        }
        self.inst.modifiers = self.inst.modifiers.with_glc(false);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.check_widths()?;
        verify(self.gpu, &self.inst).map_err(|error| ParseError {
            column: error.operand.map_or(self.column, |index| self.written[index].0),
            message: error.rule.into(),
        })
    }

    fn check_widths(&self) -> Result<()> {
        for (index, &(column, written)) in self.written.iter().enumerate() {
            let dwords = self.inst.dwords(self.gpu, index);
            if dwords != 0 && written.is_some_and(|written| written != dwords) {
                return Err(ParseError { column, message: format!("expected an operand of {} bits", 32 * dwords) });
            }
        }
        Ok(())
    }
}

/// A named register, and how many dwords it has if that is fixed.
fn special(word: &str) -> Option<(Operand, Option<u32>)> {
    Special::ALL.into_iter().find_map(|special| {
        let name = special.name();
        let dwords = match word {
            _ if name.strip_suffix("_lo") == Some(word) => Some(2),
            _ if name != word && name.strip_prefix("src_") != Some(word) => return None,
            _ => (name.ends_with("_lo") || special.most_dwords() == 1).then_some(1),
        };
        Some((Operand::Special(special), dwords))
    })
}

/// The inline constant and the literal that would give an operand this number.
fn integer_constant(value: i64, ty: OperandType) -> (Option<Operand>, Option<u32>) {
    let fits = |bits: u32| bits == 64 || (-1 << (bits - 1)..1 << bits).contains(&value);
    // A 16-bit integer takes inline floats as 32 bits.
    let as_wide =
        Operand::inline_constant(value as u64, OperandType::I32).filter(|_| ty == OperandType::I16 && fits(32));
    let inline = Operand::inline_constant(value as u64, ty).filter(|_| fits(ty.bits())).or(as_wide);
    let literal = match ty.bits() {
        16 => ty.literal(value as u64).filter(|_| fits(16)),
        _ if fits(32) => Some(value as u32),
        _ => ty.literal(value as u64).filter(|_| ty == OperandType::F64),
    };
    (inline, literal)
}

fn float_constant(value: f64, ty: OperandType) -> (Option<Operand>, Option<u32>) {
    use OperandType::*;
    fn narrow<T: Float>(value: f64) -> Option<u64>
    where
        Double: FloatConvert<T>,
    {
        let narrow: T = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
        narrow.is_finite().then(|| narrow.to_bits() as u64)
    }
    let single = Some(value as f32).filter(|single| single.is_finite()).map(|single| u64::from(single.to_bits()));
    let bits = match ty {
        F16 | PackedF16 | I16 => narrow::<Half>(value),
        Bf16 | PackedBf16 => narrow::<BFloat>(value),
        F64 | I64 | Mask => Some(value.to_bits()),
        I32 | F32 | PackedI16 | PackedF32 => single,
    };
    let inline = match single.and_then(|bits| Operand::inline_constant(bits, F32)) {
        Some(inline) if ty == I16 || inline == Operand::Float(InlineFloat::InvTwoPi) && ty.bits() < 64 => Some(inline),
        _ => bits.and_then(|bits| Operand::inline_constant(bits, ty)),
    };
    (inline, bits.and_then(|bits| ty.literal(bits)))
}
