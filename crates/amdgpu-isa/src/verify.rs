//! Whether an instruction is one that the chip can encode and execute. Rules that span instructions are not its job.

use arrayvec::ArrayVec;

use crate::modifiers::Field;
use crate::tables::{Kind, Layout, SlotFlag};
use crate::{
    Accepts, Erratum, Extension, Family, Feature, Flags, Format, Gpu, Inst, Modifiers, Opcode, Operand, OperandInfo,
    OperandType, Registers, Role, SdwaSelect, SdwaUnused, Special, Unit, image, names,
};

/// The first rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}")]
pub struct VerifyError {
    /// The index of the operand at fault, if one is.
    pub operand: Option<usize>,
    pub rule: &'static str,
}

type Rule = Result<(), &'static str>;

#[inline]
fn require(holds: bool, otherwise: &'static str) -> Rule {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn overall(rule: Rule) -> Result<(), VerifyError> {
    rule.map_err(|rule| VerifyError { operand: None, rule })
}

fn at(index: usize, rule: Rule) -> Result<(), VerifyError> {
    rule.map_err(|rule| VerifyError { operand: Some(index), rule })
}

/// Checks the kinds, ranges and alignment of operands, the constant bus, the modifiers, and the rules of pairs.
pub fn verify(gpu: Gpu, inst: &Inst) -> Result<(), VerifyError> {
    if let Some(halves) = inst.halves() {
        overall(check_pair(gpu, &halves[0], &halves[1]))?;
        let mut operands = inst.operands.iter().enumerate();
        return operands.try_for_each(|(index, &operand)| at(index, check_range(gpu, operand, 1)));
    }
    overall(require(gpu.supports(inst.opcode), "this processor lacks the instruction"))?;
    let has_extension = gpu.supports_extension(inst.opcode, inst.modifiers.extension());
    overall(require(has_extension, "the instruction has no such DPP or SDWA form on this processor"))?;
    let layout = inst.form(gpu).1;
    overall(check_modifiers(gpu, inst, layout))?;

    let infos = gpu.operands(inst.opcode);
    for (index, &operand) in inst.operands.iter().enumerate() {
        match infos.get(index) {
            Some(&info) => at(index, check_operand(gpu, inst, layout, info, operand))?,
            None if operand.is_none() => continue,
            None => {
                let is_address = inst.opcode.format() == Format::Image && matches!(operand, Operand::Vgpr(_));
                at(index, require(is_address, "too many operands"))?;
            }
        }
        // The one tuple that CDNA lets start anywhere.
        if inst.opcode != Opcode::DS_READ_B96_TR_B6 || !matches!(operand, Operand::Vgpr(..254) | Operand::Agpr(..254)) {
            at(index, check_range(gpu, operand, inst.dwords(gpu, index)))?;
        }
    }
    overall(check_register_files(inst, layout, infos))?;
    overall(if inst.opcode.unit() == Unit::Valu { check_vector(gpu, inst) } else { check_others(gpu, inst) })
}

/// As [`verify`], and the rules that an assembler lets pass though breaking them makes no sense.
pub fn verify_compiled(gpu: Gpu, inst: &Inst) -> Result<(), VerifyError> {
    verify(gpu, inst)?;
    let source = |index: usize| (inst.operands[2 + index], inst.modifiers.neg() >> index & 1);
    let is_scaling = matches!(inst.opcode, Opcode::V_DIV_SCALE_F32 | Opcode::V_DIV_SCALE_F64);
    let is_sound = !is_scaling || source(0) == source(1) || source(0) == source(2);
    at(2, require(is_sound, "the source to be scaled must be one of the other two"))
}

impl Inst {
    /// Whether a valid instruction stays valid with [`Inst::short`] set, and gets a 32-bit encoding. On gfx9 that
    /// is also the only way to a literal.
    #[inline]
    pub fn fits_short(&self, gpu: Gpu) -> bool {
        let short = Inst { short: true, ..*self };
        if self.dual.is_some() || !short.is_short(gpu) {
            return false;
        }
        let layout = short.form(gpu).1;
        let mut operands = gpu.operands(self.opcode).iter().zip(self.operands);
        (self.modifiers == Modifiers::NONE || self.modifiers.0 & !permitted(gpu, &short, layout) == 0)
            && operands.all(|(&info, operand)| check_operand(gpu, &short, layout, info, operand).is_ok())
    }

    /// The dual-issue pair of two instructions, if the chip can encode it. Both halves read their sources before either
    /// writes: whether that keeps the meaning is the caller's to check.
    pub fn pair(gpu: Gpu, first: &Inst, second: &Inst) -> Option<Inst> {
        check_pair(gpu, first, second).ok().map(|()| Self::joined(first, second))
    }

    /// SDWA picks the source of these, and nothing of the result.
    pub(crate) fn has_whole_sdwa_result(&self) -> bool {
        use Opcode::*;
        matches!(self.opcode, V_CVT_F32_FP8 | V_CVT_F32_BF8 | V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8)
    }
}

/// The bits of the modifiers that may be set in this encoding.
pub(crate) fn permitted(gpu: Gpu, inst: &Inst, layout: &Layout) -> u64 {
    let variant = gpu.variant(inst.opcode);
    let bits_of = |keep: fn(&OperandInfo) -> bool| {
        variant.operands().iter().filter(|info| keep(info)).fold(0, |bits, info| bits | info.modifier_bit())
    };
    let mut free = Modifiers(variant.modifiers);
    let mut ignored = Modifiers::NONE.with_op_sel(bits_of(|info| info.accepts.contains(Accepts::HALF)));
    match inst.modifiers.extension() {
        Extension::None => {}
        Extension::Sdwa => {
            let floats = bits_of(|info| info.ty.is_float());
            let sext = bits_of(|_| true) & 3 & !free.neg();
            free = free.with_clamp(true).with_omod(if floats & 8 == 0 { 0 } else { 3 }).with_sext(sext);
            ignored.0 |=
                Field::DST_SEL.mask() | Field::DST_UNUSED.mask() | Field::SRC0_SEL.mask() | Field::SRC1_SEL.mask();
        }
        Extension::Dpp16 | Extension::Dpp8 => {
            free.0 |= Field::DPP8.mask() | Field::FI.mask() | Field::BOUND_CTRL.mask();
            if variant.long.kind == Kind::None {
                let floats = bits_of(|info| info.ty.is_float()) & 3;
                free = free.with_neg(floats).with_abs(floats);
            }
        }
    }
    if inst.opcode.format() == Format::Vop3p {
        ignored.0 |= Field::OP_SEL_HI.mask();
    }
    free.0 & layout.modifiers | layout.implied | variant.forced | ignored.0
}

fn check_modifiers(gpu: Gpu, inst: &Inst, layout: &Layout) -> Rule {
    let mut modifiers = inst.modifiers;
    let range = gpu.offset_range(inst.opcode);
    if *range.end() != 0 && gpu.modifiers(inst.opcode).offset() == -1 {
        require(range.contains(&modifiers.offset()), "the offset is out of range")?;
        if gpu.family() == Family::Gfx9
            && modifiers.offset() == 0
            && inst.has_scalar_offset()
            && inst.operand(Role::Soffset).is_scalar()
        {
            modifiers = modifiers.with(Field::SOFFSET_ALONE, 0);
        }
        modifiers = modifiers.with_offset(0);
    }
    require(modifiers.0 & !permitted(gpu, inst, layout) == 0, "the instruction cannot take these modifiers")?;
    require(!(inst.has_optional_result() && modifiers.glc()), "an atomic that returns a value needs a destination")?;
    if gpu.has(Feature::ScopeField) && modifiers.th() != 0 {
        let returns = inst.has_optional_result() && !inst.operands[0].is_none();
        let is_known = names::temporal_hint(inst, u32::from(modifiers.th()) | u32::from(returns)).is_some();
        require(is_known, "the temporal hint does not suit the instruction and its scope")?;
    }
    match modifiers.extension() {
        Extension::Dpp16 => {
            require(names::dpp_pattern(gpu, modifiers.dpp_ctrl()).is_some(), "this processor lacks the DPP pattern")?;
            let is_wide = gpu
                .operands(inst.opcode)
                .iter()
                .any(|info| info.role != Role::Sdst && info.widths == [2, 2] && info.accepts.contains(Accepts::VGPR));
            require(!is_wide || modifiers.dpp_ctrl() >> 4 == 0x15, "DPP on 64 bits takes only row_newbcast")
        }
        Extension::Sdwa => {
            let selects = [Field::DST_SEL, Field::SRC0_SEL, Field::SRC1_SEL].map(|field| modifiers.get(field));
            require(!selects.contains(&7) && modifiers.get(Field::DST_UNUSED) != 3, "an SDWA select is out of range")?;
            let is_whole = (modifiers.dst_sel(), modifiers.dst_unused()) == (SdwaSelect::Dword, SdwaUnused::Pad);
            require(is_whole || !inst.has_whole_sdwa_result(), "this conversion writes whole registers")
        }
        Extension::None | Extension::Dpp8 => Ok(()),
    }
}

/// Whether the operand is of a kind that its field can hold.
#[inline]
fn check_operand(gpu: Gpu, inst: &Inst, layout: &Layout, info: OperandInfo, operand: Operand) -> Rule {
    let slot = layout.slots[info.role as usize];
    if slot.width == 0 && info.role != Role::K && info.accepts != Accepts::NONE {
        return require(operand == Operand::VCC, "the 32-bit encoding needs vcc here");
    }
    let is_short = layout.kind == gpu.variant(inst.opcode).short.kind;
    let mut accepts = info.accepts;
    if inst.modifiers.extension() != Extension::None {
        accepts -= Accepts::LITERAL;
    } else if is_short && accepts.contains(Accepts::INLINE) {
        accepts |= Accepts::LITERAL;
    }
    let is_dpp_src1 = info.role == Role::Src1 && inst.modifiers.is_dpp() && !gpu.has(Feature::DppScalarSrc1);
    if slot.vector && slot.flag != SlotFlag::Scalar || is_dpp_src1 {
        accepts &= Accepts::VGPR | Accepts::AGPR | Accepts::NONE;
        require(!operand.is_scalar(), "a scalar register cannot stand here")?;
    }
    if !accepts.allows(operand) {
        return Err(match operand {
            Operand::None => "an operand is missing",
            Operand::Vgpr(_) => "a VGPR cannot stand here",
            Operand::Agpr(_) => "an AGPR cannot stand here",
            Operand::Int(_) | Operand::Float(_) => "a constant cannot stand here",
            Operand::Literal => "a literal cannot stand here",
            _ => "a scalar register cannot stand here",
        });
    }
    if (is_short || inst.opcode == Opcode::V_CNDMASK_B16) && info.accepts.contains(Accepts::HALF) {
        let is_low = inst.modifiers.op_sel() & info.modifier_bit() == 0;
        require(is_low || operand.is_vector(), "only a VGPR has a high half here")?;
        let is_in_reach = !is_short || !matches!(operand, Operand::Vgpr(128..));
        require(is_in_reach, "the 32-bit encoding reaches the halves of v0 to v127 only")?;
    }
    match operand {
        Operand::Literal => {
            let fits_half = u16::try_from(inst.literal).is_ok() || i16::try_from(inst.literal as i32).is_ok();
            require(info.ty.bits() > 16 || fits_half, "the literal is wider than the operand")
        }
        Operand::Special(special) => check_special(inst.opcode, info, special),
        _ => Ok(()),
    }
}

fn check_special(opcode: Opcode, info: OperandInfo, special: Special) -> Rule {
    let is_exec = matches!(special, Special::ExecLo | Special::ExecHi);
    let is_read_only =
        special != Special::Null && Operand::Special(special).unit().is_none() || special == Special::Scc;
    let fits = match info.role {
        Role::Src0 | Role::Src1 | Role::Src2 | Role::Src3 | Role::Src4 | Role::Soffset => {
            !is_read_only || info.accepts.intersects(Accepts::INLINE | Accepts::VGPR) || opcode.unit() == Unit::Valu
        }
        _ if is_read_only => false,
        Role::Sdst | Role::Sdata if opcode.unit() == Unit::Smem => !is_exec && special != Special::M0,
        Role::Sdst if opcode == Opcode::V_READFIRSTLANE_B32 => special != Special::M0,
        Role::Sdst => !is_exec || !opcode.is(Flags::TRANS),
        Role::Saddr => !is_exec || info.widths[0] == 1 || opcode.is(Flags::LDS_DMA),
        _ => info.widths[0] <= 2,
    };
    require(fits, "this named register cannot stand here")
}

/// Whether so many registers from this one exist and are aligned.
fn check_range(gpu: Gpu, operand: Operand, dwords: u32) -> Rule {
    let scalar_align = dwords.next_power_of_two().min(4);
    let (first, limit, align) = match operand {
        Operand::Vgpr(first) | Operand::Agpr(first) => {
            (first, 256, 1 + u32::from(dwords > 1 && gpu.has(Feature::AlignedVgprs)))
        }
        Operand::Sgpr(first) => (first, gpu.addressable_sgprs(), scalar_align),
        Operand::Ttmp(first) => (first, 16, scalar_align),
        Operand::Int(value) => return require((-16..=64).contains(&value), "an inline integer is from -16 to 64"),
        Operand::Special(special) => {
            require(special.exists_on(gpu.family()), "this processor lacks the register")?;
            return require(dwords <= special.most_dwords(), "the register is too narrow");
        }
        Operand::None | Operand::Float(_) | Operand::Literal => return Ok(()),
    };
    require(u32::from(first) + dwords <= limit, "the register is out of range")?;
    require(u32::from(first).is_multiple_of(align), "the tuple of registers is not aligned")
}

/// One bit chooses between VGPRs and AGPRs for several operands.
fn check_register_files(inst: &Inst, layout: &Layout, infos: &[OperandInfo]) -> Rule {
    let mut files = [0u128; 2];
    for (info, operand) in infos.iter().zip(inst.operands).filter(|(_, operand)| operand.is_vector()) {
        let slot = layout.slots[info.role as usize];
        files[usize::from(matches!(operand, Operand::Agpr(_)))] |=
            u128::from(slot.flag == SlotFlag::Agpr) << slot.flag_at;
    }
    require(files[0] & files[1] == 0, "the result and the data must be both VGPRs or both AGPRs")
}

fn check_vector(gpu: Gpu, inst: &Inst) -> Rule {
    let infos = gpu.operands(inst.opcode);
    let uses = infos.iter().zip(inst.operands).skip(inst.opcode.defs());
    let implicit = [(Flags::READS_VCC, Operand::VCC, gpu.wave_size() / 32), (Flags::READS_M0, Operand::M0, 1)];
    let implicit =
        implicit.into_iter().filter(|&(flag, ..)| inst.opcode.is(flag)).map(|(_, operand, dwords)| (operand, dwords));
    let mut scalars = ArrayVec::<_, 8>::new();
    for scalar in uses.map(|(info, operand)| (operand, info.dwords(gpu))).chain(implicit) {
        let is_lane_select = inst.opcode == Opcode::V_WRITELANE_B32 && scalar.0 == Operand::M0;
        if scalar.0.uses_constant_bus() && !is_lane_select && !scalars.contains(&scalar) {
            scalars.push(scalar);
        }
    }
    let fits_bus = scalars.len() as u32 <= gpu.constant_bus_limit(inst.opcode);
    require(fits_bus, "too many scalar registers and literals for the constant bus")?;

    if inst.opcode.format() == Format::Interp {
        return check_attribute(inst.modifiers);
    }
    let result = inst.registers(gpu, 0).unwrap_or(Registers { first: 0, count: 0 });
    let overlaps = |index| inst.registers(gpu, index).is_some_and(|source| source.overlaps(result));
    match inst.opcode {
        _ if Erratum::MadOverlap.is_in(gpu, inst, 0) => Err("on this processor the result may not overlap a factor"),
        Opcode::V_QSAD_PK_U16_U8 | Opcode::V_MQSAD_PK_U16_U8 | Opcode::V_MQSAD_U32_U8 => {
            require(!(1..infos.len()).any(overlaps), "the result may not overlap a source")
        }
        opcode if opcode.format() == Format::Mfma && opcode.is(Flags::EARLY_CLOBBER) => {
            let is_apart = opcode.is(Flags::READS_DST) || inst.operands[3] == inst.operands[0] || !overlaps(3);
            require(is_apart, "the accumulator must be the result's registers or clear of them")
        }
        _ => Ok(()),
    }
}

/// The first rule of pairing that the two break.
pub(crate) fn check_pair(gpu: Gpu, first: &Inst, second: &Inst) -> Rule {
    require(gpu.has(Feature::Vopd), "dual issue needs wave32 on gfx11 or later")?;
    require(first.opcode.is(Flags::DUAL_X), "this operation cannot be the first half of a pair")?;
    require(second.opcode.is(Flags::DUAL_Y), "this operation cannot be the second half of a pair")?;
    let mut scalars = ArrayVec::<_, 8>::new();
    for half in [first, second] {
        require(half.dual.is_none() && half.modifiers == Modifiers::NONE, "a pair takes no modifiers")?;
        for (info, &operand) in half.opcode.operands().iter().zip(&half.operands) {
            match info.role {
                Role::Src0 => require(!matches!(operand, Operand::None | Operand::Agpr(_)), "a source is missing")?,
                Role::K => require(operand == Operand::Literal, "the constant must be a literal")?,
                _ if info.ty == OperandType::Mask => require(operand == Operand::VCC, "a pair's mask must be vcc_lo")?,
                _ => require(operand.vgpr().is_some(), "a pair's results and second sources must be VGPRs")?,
            }
            let scalar = (operand, info.ty == OperandType::Mask);
            if operand.uses_constant_bus() && !scalars.contains(&scalar) {
                scalars.push(scalar);
            }
        }
    }
    require(scalars.len() <= 2, "a pair reads at most two scalar values")?;
    let one_literal = !first.has_literal() || !second.has_literal() || first.literal == second.literal;
    require(one_literal, "a pair has at most one literal")?;

    // Sources are read through ports in the order of the operands, so `v_fmamk` reads its addend as a third one.
    let port =
        |half: &Inst, index| half.operands[if index == 3 && half.reads_destination() { 0 } else { index }].vgpr();
    let may_share = gpu.has(Feature::VopdSharedReads);
    let clash = |index, banks: u8| {
        let is_shared = |x, y| x == y && index > 0 && may_share;
        port(first, index).zip(port(second, index)).is_some_and(|(x, y)| x % banks == y % banks && !is_shared(x, y))
    };
    let two_moves = first.opcode == Opcode::V_MOV_B32 && second.opcode == Opcode::V_MOV_B32;
    require(!clash(0, 2), "one result of a pair must be even and the other odd")?;
    require(!clash(1, 4) || two_moves && may_share, "the first sources share a bank")?;
    require(!clash(2, 4), "the second sources share a bank")?;
    require(!clash(3, 2), "the third sources share a bank")
}

fn check_attribute(modifiers: Modifiers) -> Rule {
    require(modifiers.attr() <= 32, "the attribute is out of range")
}

fn check_others(gpu: Gpu, inst: &Inst) -> Rule {
    use Opcode::*;
    let (modifiers, format) = (inst.modifiers, inst.opcode.format());
    let has = |role| !inst.operand(role).is_none();
    if inst.has_optional_result() {
        let result = inst.operands[0];
        let is_tied = matches!(format, Format::Smem | Format::Mubuf | Format::Image);
        let is_in_place = !is_tied || result.is_none() || result == inst.operands[1];
        require(is_in_place, "an atomic returns its value in its data's registers")?;
        let always_returns = Modifiers(gpu.variant(inst.opcode).forced).glc();
        require(!result.is_none() || !always_returns, "this atomic always returns a value")?;
    }
    match (format, inst.opcode) {
        (Format::Mubuf | Format::Mtbuf, _) => {
            let takes_address = modifiers.offen() || modifiers.idxen();
            require(has(Role::Vaddr) == takes_address, "an address goes with offen or idxen")?;
            let is_load = inst.opcode.is(Flags::LOAD) && !inst.opcode.is(Flags::ATOMIC);
            require(!is_load || has(Role::Vdst) != modifiers.lds(), "a load has either a destination or lds")
        }
        (Format::Scratch, _) if !gpu.has(Feature::ScratchSgprPlusVgpr) => {
            require(!has(Role::Vaddr) || !has(Role::Saddr), "this processor takes one scratch address")?;
            require(has(Role::Vaddr) || has(Role::Saddr) || gpu.family() > Family::Gfx9, "an address is missing")
        }
        (Format::Image, _) => {
            let given = 1 + image::further_addresses(inst).count();
            let is_whole = given == 1 && gpu.family() < Family::Gfx12;
            let is_scattered = gpu.family() > Family::Gfx9 && given == image::scattered_address(gpu, inst).len();
            require(is_whole || is_scattered, "the address does not suit the dimension")?;
            require(inst.opcode != IMAGE_MSAA_LOAD || modifiers.dim() >= 6, "the dimension must be multisampled")?;
            require(image::suits_dmask(gpu, inst), "the instruction cannot take this dmask")
        }
        (Format::Export, _) => {
            let has_target = names::export_target(gpu, modifiers.target().into()).is_some();
            require(has_target, "this processor lacks the export target")?;
            let is_paired = inst.operands[..4].chunks(2).all(|pair| pair[0] == pair[1]);
            require(is_paired || !modifiers.compr(), "a compressed export names each register twice")
        }
        (Format::LdsDirect, _) => check_attribute(modifiers),
        (_, S_SET_GPR_IDX_MODE) => require(modifiers.simm16() < 16, "the mode is out of range"),
        (_, DS_GWS_INIT | DS_GWS_SEMA_BR | DS_GWS_BARRIER) => {
            check_range(gpu, inst.operands[0], 1 + u32::from(gpu.has(Feature::AlignedVgprs)))
        }
        (_, S_WAITCNT_VSCNT | S_WAITCNT_VMCNT | S_WAITCNT_EXPCNT | S_WAITCNT_LGKMCNT)
            if gpu.family() == Family::Gfx11 =>
        {
            require(inst.operands[0] == Operand::NULL, "the register of a wait must be null")
        }
        (_, S_BARRIER_SIGNAL | S_BARRIER_SIGNAL_ISFIRST | S_BARRIER_INIT | S_BARRIER_JOIN | S_GET_BARRIER_STATE) => {
            let barrier = inst.operand(Role::Src0);
            require(barrier == Operand::M0 || barrier.is_constant(), "a barrier is named by a constant or by m0")
        }
        _ => Ok(()),
    }
}
