//! Intrinsics that are one vector instruction, from a table.

mod table;

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{
    Accepts, Erratum, Feature, Flags, Format, Modifiers, Opcode, OperandInfo, OperandType, Role, SdwaSelect, SdwaUnused,
};
use planish_ir::{Intrinsic, Node, Result, Type, Value};
use planish_machine::{Operand, OperandFlags};

use super::Selector;
use super::emit::is_inline;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, VGPR};

/// An intrinsic's arguments, sorted by what they are to the instruction.
struct Parts {
    sources: ArrayVec<Value, 5>,
    old: Option<Value>,
    modifiers: Modifiers,
    /// Whether a WMMA's result must take the registers of its accumulator.
    keeps_halves: bool,
}

impl Selector<'_> {
    pub fn direct(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<Units> {
        let (mut opcodes, mut roles) = table::row(intrinsic).ok_or_else(|| self.refuse(node))?;
        let args = self.func.args(value);
        // To LLVM, two scales that are the constant 0 mean no scaling, and not 2^-127.
        if let Some(unscaled) = roles.strip_suffix(table::SCALES) {
            let is_zero = |scale: usize| self.constant(args[unscaled.len() + scale]) == Some(0);
            (opcodes, roles) =
                if is_zero(1) && is_zero(3) { (&opcodes[1..], unscaled) } else { (&opcodes[..1], roles) };
        }
        let mut parts = self.sort_arguments(args, roles).ok_or_else(|| self.refuse(node))?;
        let is_overloaded = intrinsic.signature().bytes().any(|byte| byte.is_ascii_uppercase());
        let fits = |&&opcode: &&Opcode| self.fits(opcode, node, &parts, is_overloaded);
        let opcode = *opcodes.iter().find(fits).ok_or_else(|| self.refuse(node))?;
        parts.modifiers = Modifiers::from_bits(parts.modifiers.to_bits() | opcode.default_modifiers().to_bits());
        // From gfx11 the signed dot products are the mixed ones, told that both sources are signed.
        if matches!(intrinsic, Intrinsic::AmdgcnSdot4 | Intrinsic::AmdgcnSdot8) && opcode != opcodes[0] {
            parts.modifiers = parts.modifiers.with_neg(3);
        }
        let has_tuples =
            opcode.is(Flags::MATRIX) || self.gpu.operands(opcode).iter().any(|info| info.dwords(self.gpu) > 2);
        Ok(if has_tuples { self.on_tuples(opcode, node, &parts) } else { self.on_words(opcode, &parts) })
    }

    /// Nothing if a constant is too large for its field.
    fn sort_arguments(&self, args: &[Value], roles: &str) -> Option<Parts> {
        use SdwaSelect::*;
        let mut sources: ArrayVec<(u8, Value), 5> = ArrayVec::new();
        let (mut old, mut modifiers) = (None, Modifiers::NONE);
        for (&arg, role) in args.iter().zip(roles.bytes()) {
            let up_to = |most: u8| u8::try_from(self.immediate(arg)).ok().filter(|&bits| bits <= most);
            let select = |bits: u8| modifiers.with_op_sel(modifiers.op_sel() | bits);
            let by_sdwa = |part| modifiers.with_sdwa(Dword, SdwaUnused::Pad, part, Dword);
            modifiers = match role {
                b'0'..=b'4' => {
                    sources.push((role, arg));
                    continue;
                }
                b'o' => {
                    old = Some(arg);
                    continue;
                }
                b'c' => modifiers.with_clamp(up_to(1)? != 0),
                b't' => modifiers.with_bitop3(up_to(u8::MAX)?),
                b'n' | b'N' => modifiers.with_neg(modifiers.neg() | up_to(1)? << u8::from(role == b'N')),
                b'Y' if up_to(3)? == 0 && !self.gpu.has_erratum(Erratum::Fp8Conversion) => modifiers,
                b'H' if up_to(3)? == 0 => modifiers,
                b'H' if self.gpu.has(Feature::Sdwa) => by_sdwa(Word1),
                b'Y' if self.gpu.has(Feature::Sdwa) => by_sdwa([Byte0, Byte1, Byte2, Byte3][usize::from(up_to(3)?)]),
                b'Y' => select(up_to(3)?.reverse_bits() >> 6),
                b'l' | b'y' | b'H' => select(up_to(3)?),
                b'L' => select(up_to(1)? << 1),
                b'w' | b'W' | b'B' => select(up_to(3)? << 2),
                b'h' => select(up_to(1)? << 3),
                b'z' => modifiers.with_cbsz(up_to(7)?),
                b'a' => modifiers.with_abid(up_to(15)?),
                b'b' => modifiers.with_blgp(up_to(7)?),
                _ => {
                    let (byte, source) = (up_to(3)?, u8::from(role == b'X'));
                    select((byte & 1) << source).with_op_sel_hi(modifiers.op_sel_hi() | byte >> 1 << source)
                }
            };
        }
        sources.sort_unstable();
        let sources = sources.into_iter().map(|(_, arg)| arg).collect();
        Some(Parts { sources, old, modifiers, keeps_halves: roles.ends_with('W') })
    }

    fn words_of(&self, opcode: Opcode, index: usize, modifiers: Modifiers) -> usize {
        planish_amdgpu_isa::Inst::new(opcode, &[]).with_modifiers(modifiers).dwords(self.gpu, index) as usize
    }

    fn fits(&self, opcode: Opcode, node: &Node, parts: &Parts, is_overloaded: bool) -> bool {
        let types = std::iter::once(node.ty).chain(parts.sources.iter().map(|&arg| self.func[arg].ty));
        let agrees = |(index, (ty, info)): (usize, (Type, &OperandInfo))| match info.ty {
            _ if !is_overloaded => true,
            // The formats of a scaled MFMA say how much of its sources it reads.
            _ if opcode.format() == Format::Mfma => {
                self.unit_count(ty) >= self.words_of(opcode, index, parts.modifiers)
            }
            _ if opcode.is(Flags::MATRIX) => self.unit_count(ty) == info.dwords(self.gpu) as usize,
            OperandType::I16 => ty == Type::I16,
            OperandType::F16 => ty == Type::F16,
            OperandType::I32 => ty == Type::I32,
            OperandType::F32 => ty == Type::F32,
            _ => ty == Type::F64,
        };
        let takes_modifiers =
            parts.modifiers.is_sdwa() || parts.modifiers.to_bits() & !self.gpu.modifiers(opcode).to_bits() == 0;
        self.gpu.supports(opcode) && takes_modifiers && types.zip(self.gpu.operands(opcode)).enumerate().all(agrees)
    }

    fn on_words(&mut self, opcode: Opcode, parts: &Parts) -> Units {
        let mut sources = ArrayVec::<Src, 4>::new();
        for (&arg, info) in parts.sources.iter().zip(&self.gpu.operands(opcode)[1..]) {
            // `op_sel` has another meaning on conversions and dot products, so only signs are folded there.
            let ty = self.func[arg].ty;
            let is_plain = parts.old.is_none() && !opcode.is(Flags::DOT) || ty != Type::F16;
            let is_float = info.ty.is_float() && matches!(ty, Type::F16 | Type::F32 | Type::F64) && is_plain;
            let mut src = if is_float { self.float_src(arg) } else { self.src(arg) };
            if !src.mods.is_empty() && self.gpu.avoids(opcode, Modifiers::NONE.with_neg(info.modifier_bit())) {
                src = self.src(arg);
            }
            // Chips differ in what an inline constant gives a pair, a `bfloat`, or a word of narrower floats.
            let is_converted = opcode.is(Flags::DOT) || info.role == Role::Src0;
            let has_float_bytes = ty == Type::I32 && is_converted && opcode.operands()[0].ty.is_float();
            let needs_register = (ty.is_vector() || ty == Type::BF16 || has_float_bytes) && src.bits().is_some()
                || parts.modifiers.is_sdwa()
                || parts.modifiers.op_sel() & info.modifier_bit() != 0 && !is_float
                || !info.accepts.contains(Accepts::SGPR);
            sources.push(if needs_register { self.src_in(VGPR, src) } else { src });
        }
        match parts.old.map(|old| self.src(old)) {
            Some(old) => self.valu_over(opcode, &sources, old, parts.modifiers).into(),
            None => self.valu_with(opcode, &sources, parts.modifiers)[0].into(),
        }
    }

    fn on_tuples(&mut self, opcode: Opcode, node: &Node, parts: &Parts) -> Units {
        /// An MFMA reads all its sources before it writes a result as short as this.
        const MOST_OVERLAPPING_WORDS: usize = 4;
        let mut uses = ArrayVec::<Units, 6>::new();
        for (index, (&arg, &info)) in parts.sources.iter().zip(&self.gpu.operands(opcode)[1..]).enumerate() {
            let is_accumulator = index == 2 && opcode.is(Flags::MATRIX) && parts.old.is_none() && !parts.keeps_halves;
            let mut units = self.units(arg);
            if opcode.format() == Format::Mfma {
                units.truncate(self.words_of(opcode, index + 1, parts.modifiers));
            }
            let splat =
                inline_splat(&units, info).filter(|_| is_accumulator || units.len() == 1 && !opcode.is(Flags::MATRIX));
            uses.push(splat.unwrap_or_else(|| self.tuple_in(VGPR, &units)));
            if is_accumulator && uses[index][0].bits().is_none() {
                uses[index][0].flags |= OperandFlags::REUSED;
            }
        }
        let result = self.fresh_units(VGPR, self.unit_count(node.ty));
        let mut def = result.clone();
        if let Some(old) = parts.old {
            let units = self.units(old);
            let mut old = self.tuple_in(VGPR, &units);
            old[0].flags |= OperandFlags::TIED;
            def[0].flags |= OperandFlags::TIED;
            uses.push(old);
        }
        if parts.keeps_halves {
            uses[2][0].flags |= OperandFlags::TIED;
            def[0].flags |= OperandFlags::TIED;
        }
        if opcode.format() != Format::Mfma || def.len() > MOST_OVERLAPPING_WORDS {
            def[0].flags |= OperandFlags::EARLY;
        }
        self.emit_tuples(mir::Op::Machine(opcode), &[def], &uses).modifiers = parts.modifiers;
        result
    }
}

/// One inline constant that stands for all the elements. Narrow ones must be zero, as chips repeat them differently.
fn inline_splat(units: &[Operand], info: OperandInfo) -> Option<Units> {
    let element = &units[..units.len().min(info.ty.bits().div_ceil(32) as usize)];
    let is_wide = matches!(info.ty, OperandType::F32 | OperandType::I32) || element.len() == 2;
    let src = Src::from_units(element);
    let is_splat = units.chunks(element.len()).all(|other| other == element) && (is_wide || src == Src::ZERO);
    (is_splat && info.accepts.contains(Accepts::INLINE) && is_inline(src, info.ty)).then(|| element.into())
}
