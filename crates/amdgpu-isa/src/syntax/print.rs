//! Instructions as text. An invalid instruction prints as nearly as it can, for error messages.

use std::fmt::{self, Display, Formatter, Write};

use super::{Item, Opt, Style, has_source_modifiers, items, options, values};
use crate::modifiers::Field;
use crate::tables::Kind;
use crate::{
    Accepts, Extension, Family, Feature, Format, Gpu, InlineFloat, Inst, Modifiers, Opcode, Operand, OperandInfo,
    OperandType, Role, image, names,
};

/// An instruction that displays in LLVM's syntax, with no indentation or line end.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    gpu: Gpu,
    inst: Inst,
    symbol: Option<&'a dyn Display>,
}

impl Inst {
    pub fn display<'a>(&self, gpu: Gpu) -> Listing<'a> {
        Listing { gpu, inst: *self, symbol: None }
    }

    /// Whether it names a high half that LLVM's assembler reads, for this `gpu`, only with `+real-true16`. Without that,
    /// only most of the instructions that are always long can say `op_sel`.
    #[inline]
    pub fn needs_true16_syntax(&self, gpu: Gpu) -> bool {
        use Opcode::*;
        let lacks_op_sel = || match self.opcode {
            V_AND_B16 | V_OR_B16 | V_XOR_B16 | V_CNDMASK_B16 | V_LSHLREV_B16 | V_LSHRREV_B16 | V_ASHRREV_I16 => true,
            V_MAX_I16 | V_MAX_U16 | V_MIN_I16 | V_MIN_U16 | V_MUL_LO_U16 => true,
            V_CVT_F32_FP8 | V_CVT_F32_BF8 | V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8 => false,
            opcode => gpu.has_short_form(opcode),
        };
        self.modifiers.op_sel() != 0 && gpu.has(Feature::True16) && !gpu.has(Feature::True16Syntax) && lacks_op_sel()
    }
}

impl<'a> Listing<'a> {
    /// Writes this in place of the literal, or of a branch's distance: a label, or an expression such as
    /// `table@rel32@lo+4`.
    pub fn with_symbol(self, symbol: &'a dyn Display) -> Self {
        Self { symbol: Some(symbol), ..self }
    }

    fn mnemonic(&self) -> &'static str {
        Some(self.gpu.mnemonic(self.inst.opcode)).filter(|name| !name.is_empty()).unwrap_or(self.inst.opcode.name())
    }

    fn suffix(&self) -> &'static str {
        let (gpu, opcode) = (self.gpu, self.inst.opcode);
        let has_both = gpu.has_short_form(opcode) && gpu.has_long_form(opcode);
        match (self.inst.modifiers.extension(), self.inst.is_short(gpu)) {
            (Extension::Sdwa, _) => "_sdwa",
            (Extension::None, _) if !has_both => "",
            (_, true) if opcode.operands().is_empty() => "",
            (Extension::None, true) => "_e32",
            (Extension::None, false) => "_e64",
            (_, true) if opcode.format() == Format::Vopc => "",
            (_, true) => "_dpp",
            (_, false) => "_e64_dpp",
        }
    }

    fn names_halves(&self) -> bool {
        self.gpu.has(Feature::True16Syntax) || self.inst.needs_true16_syntax(self.gpu)
    }

    fn write_items(&self, f: &mut Formatter) -> fmt::Result {
        let (gpu, inst) = (self.gpu, &self.inst);
        let mut separator = " ";
        for item in items(gpu, inst) {
            let is_unsaid = match item {
                Item::Operand(index) => index < inst.opcode.defs() && inst.operands[index].is_none(),
                Item::Value(..) => inst.opcode == Opcode::S_ENDPGM && inst.modifiers == Modifiers::NONE,
                _ => false,
            };
            if is_unsaid {
                continue;
            }
            f.write_str(separator)?;
            separator = if matches!(item, Item::Value(_, Style::Target)) { " " } else { ", " };
            match item {
                Item::ScalarOffset(_) if !self.shows_soffset() => {
                    values::write(gpu, inst, Style::SignedHex, inst.modifiers.get(Field::OFFSET), f)?
                }
                Item::Operand(index) | Item::ScalarOffset(index) => self.write_operand(index, f)?,
                Item::Address(first) => self.write_address(first, f)?,
                Item::Value(_, Style::Label) if let Some(symbol) = self.symbol => symbol.fmt(f)?,
                Item::Value(field, style) => values::write(gpu, inst, style, inst.modifiers.get(field), f)?,
                Item::Attribute => {
                    let channel = names::word(names::CHANNELS, inst.modifiers.attr_chan().into()).unwrap_or_default();
                    write!(f, "attr{}.{channel}", inst.modifiers.attr())?;
                }
            }
        }
        Ok(())
    }

    /// Of a scalar memory instruction. With no register either, it then says `null`.
    fn omits_zero_offset(&self) -> bool {
        matches!(self.gpu.family(), Family::Gfx10 | Family::Gfx11)
    }

    fn shows_soffset(&self) -> bool {
        let says_null = self.omits_zero_offset() && self.inst.modifiers.offset() == 0;
        !matches!(self.inst.operand(Role::Soffset), Operand::None | Operand::NULL) || says_null
    }

    fn write_address(&self, first: usize, f: &mut Formatter) -> fmt::Result {
        let count = 1 + image::further_addresses(&self.inst).count();
        let (open, close) = if count > 1 { ("[", "]") } else { ("", "") };
        for index in first..first + count {
            f.write_str(if index == first { open } else { ", " })?;
            write_register(self.inst.operands[index], self.inst.dwords(self.gpu, index), f)?;
        }
        f.write_str(close)
    }

    fn write_operand(&self, index: usize, f: &mut Formatter) -> fmt::Result {
        let (modifiers, operand) = (self.inst.modifiers, self.inst.operands[index]);
        let info = self.gpu.operands(self.inst.opcode)[index];
        let bit = if has_source_modifiers(self.inst.opcode) { info.modifier_bit() } else { 0 };
        let (open, close) = match (modifiers.neg() & bit != 0, modifiers.abs() & bit != 0) {
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if operand.is_constant() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) if modifiers.is_sdwa() && modifiers.sext() & bit != 0 => ("sext(", ")"),
            (false, false) => ("", ""),
        };
        f.write_str(open)?;
        match operand {
            Operand::None if info.role != Role::Soffset => f.write_str("off")?,
            Operand::None => f.write_str(if info.accepts.contains(Accepts::INLINE) { "0" } else { "null" })?,
            Operand::Int(value) => value.fmt(f)?,
            Operand::Float(InlineFloat::InvTwoPi) if info.ty.bits() == 64 && info.dwords(self.gpu) > 1 => {
                f.write_str(names::INV_TWO_PI_F64)?
            }
            Operand::Float(float) => f.write_str(float.text())?,
            Operand::Literal => self.write_literal(info, f)?,
            _ => write_register(operand, self.inst.dwords(self.gpu, index), f)?,
        }
        if matches!(operand, Operand::Vgpr(_)) && info.accepts.contains(Accepts::HALF) && self.names_halves() {
            f.write_str(if modifiers.op_sel() & info.modifier_bit() == 0 { ".l" } else { ".h" })?;
        }
        f.write_str(close)
    }

    fn write_literal(&self, info: OperandInfo, f: &mut Formatter) -> fmt::Result {
        let literal = self.inst.literal;
        let bits = if info.ty == OperandType::F64 { u64::from(literal) << 32 } else { literal.into() };
        // The assembler would make an inline constant of these, and so a shorter instruction.
        let looks_inline = [bits, literal.into()].iter().any(|&bits| Operand::inline_constant(bits, info.ty).is_some());
        let is_modified = (self.inst.modifiers.neg() | self.inst.modifiers.abs()) & info.modifier_bit() != 0;
        match (self.symbol, Operand::inline_constant(bits, info.ty)) {
            (Some(symbol), _) => symbol.fmt(f),
            (_, Some(Operand::Int(value))) if self.inst.opcode == Opcode::S_SETREG_IMM32_B32 => value.fmt(f),
            // It takes modifiers on a 64-bit literal only if that is written as a float.
            _ if info.ty == OperandType::F64 && is_modified && !looks_inline => write!(f, "{:?}", f64::from_bits(bits)),
            _ if looks_inline && info.role != Role::K => write!(f, "lit({literal:#x})"),
            _ => write!(f, "{literal:#x}"),
        }
    }

    fn write_option(&self, option: Opt, modifiers: Modifiers, f: &mut Formatter) -> fmt::Result {
        let value = option.get(modifiers);
        let is_scalar_offset = option.style == Style::SignedHex;
        let is_item = is_scalar_offset && (!self.shows_soffset() || self.inst.opcode.name().contains("prefetch"));
        let always =
            option.always || is_scalar_offset && !self.omits_zero_offset() && modifiers.get(Field::SOFFSET_ALONE) == 0;
        if is_item || value == option.default && !always {
            return Ok(());
        }
        f.write_char(' ')?;
        f.write_str(option.name)?;
        if option.style == Style::Flag {
            return Ok(());
        }
        f.write_str(if option.name.is_empty() { "" } else { ":" })?;
        match option.style {
            Style::Bits => values::write_lanes(value, option.order.len() as u32, 1, f),
            style => values::write(self.gpu, &self.inst, style, value, f),
        }
    }
}

fn write_register(register: Operand, dwords: u32, f: &mut Formatter) -> fmt::Result {
    let (file, first) = match register {
        Operand::Vgpr(first) => ("v", first),
        Operand::Agpr(first) => ("a", first),
        Operand::Sgpr(first) => ("s", first),
        Operand::Ttmp(first) => ("ttmp", first),
        Operand::Special(special) if dwords > 1 => return f.write_str(special.name().trim_end_matches("_lo")),
        Operand::Special(special) => return f.write_str(special.name()),
        _ => return f.write_str("off"),
    };
    if dwords > 1 { write!(f, "{file}[{first}:{}]", u32::from(first) + dwords - 1) } else { write!(f, "{file}{first}") }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (gpu, inst) = (self.gpu, &self.inst);
        if let Some(halves) = inst.halves() {
            for (start, inst) in ["v_dual_", " :: v_dual_"].into_iter().zip(halves) {
                let half = Listing { inst, ..*self };
                write!(f, "{start}{}", half.mnemonic().trim_start_matches("v_"))?;
                let shown =
                    gpu.operands(inst.opcode).iter().enumerate().filter(|(_, info)| info.ty != OperandType::Mask);
                for (index, _) in shown {
                    f.write_str(if index == 0 { " " } else { ", " })?;
                    half.write_operand(index, f)?;
                }
            }
            return Ok(());
        }
        f.write_str(self.mnemonic())?;
        f.write_str(self.suffix())?;
        self.write_items(f)?;
        let variant = gpu.variant(inst.opcode);
        let returns = inst.has_optional_result() && !inst.operands[0].is_none();
        let modifiers = Modifiers(inst.modifiers.0 | variant.forced | if returns { Field::GLC.mask() } else { 0 });
        if modifiers != Modifiers::NONE || !matches!(inst.opcode.format(), Format::Vop1 | Format::Vop2 | Format::Vop3) {
            options(gpu, inst).into_iter().try_for_each(|option| self.write_option(option, modifiers, f))?;
        }
        f.write_str(if matches!(variant.long.kind, Kind::GlobalLds | Kind::ScratchLds) { " lds" } else { "" })
    }
}
