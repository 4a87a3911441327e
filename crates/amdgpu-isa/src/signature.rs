//! The terms in which the tables describe an opcode: its format, its operands and its effects.

use bitflags::bitflags;

use crate::{Gpu, Operand, OperandType, Special};

/// The encoding that an opcode is native to. `Vop1`, `Vop2` and `Vopc` opcodes nearly all have a long form too.
///
/// It fixes the order of operands, which is the same in every encoding, family and wave size: definitions, then uses.
/// Operands in brackets exist only for the opcodes that have them; those with `?` may be [`Operand::None`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// `[sdst], [src0]`. `s_sendmsg_rtn` has its message in `simm16`.
    Sop1,
    /// `[sdst], src0, src1`, and the literal K of `s_fmaak_f32` and `s_fmamk_f32` where their names put it.
    Sop2,
    /// `src0, src1`.
    Sopc,
    /// `[sdst]` as a definition or a use, or the literal of `s_setreg_imm32_b32`; and `simm16`.
    Sopk,
    /// No operands; `simm16`.
    Sopp,
    /// Load `sdst, sbase, soffset?`; store `sdata, sbase, soffset?`; atomic `sdst?, sdata, sbase, soffset?`.
    Smem,
    /// `vdst, src0`.
    Vop1,
    /// `vdst, [carry out], src0, src1, [carry in or mask]`; `v_fmaak` is `vdst, src0, src1, K` and `v_fmamk` is
    /// `vdst, src0, K, src1`. The short form needs VCC for the masks.
    Vop2,
    /// `sdst, src0, src1`. The short form needs VCC for `sdst`. On RDNA, `v_cmpx` has [`Operand::None`] there.
    Vopc,
    /// `vdst, [sdst], src0, src1, [src2]`.
    Vop3,
    /// Packed arithmetic, dot products and WMMA: `vdst, src0, src1, [src2]`.
    Vop3p,
    /// `vdst, a, b, c, [scale of a, scale of b]`; sparse ones are `vdst, a, b, index` and read `vdst`.
    Mfma,
    /// Interpolation: `vdst, src0, [src1, src2]`.
    Interp,
    /// `vdst`.
    LdsDirect,
    /// `[vdst], [addr], [data0], [data1]`. `ds_cmpstore` has the new value in `data0` and the value to compare in
    /// `data1`, in every family.
    Ds,
    /// As `Global`, with `saddr` always absent.
    Flat,
    /// Load `vdst, vaddr, saddr?`; store `vaddr, vdata, saddr?`; atomic `vdst?, vaddr, vdata, saddr?`; load into LDS
    /// `vaddr, saddr?`. `vaddr` has 32 bits if there is a `saddr`, or else 64.
    Global,
    /// As `Global`, but both addresses have 32 bits and either may be absent.
    Scratch,
    /// Load `vdst, vaddr?, srsrc, soffset?`; store `vdata, vaddr?, srsrc, soffset?`; atomic `vdst?, vdata, vaddr?,
    /// srsrc, soffset?`, where `vdst` starts at the same register as `vdata`. An absent `soffset` is zero.
    Mubuf,
    /// As `Mubuf`.
    Mtbuf,
    /// `[vdst], [vdata], srsrc, [ssamp], vaddr`. If the address is scattered, its other registers follow `vaddr` in
    /// [`crate::Inst::operands`].
    Image,
    /// `src0?, src1?, src2?, src3?`.
    Export,
}

/// The part of the machine that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Scalar arithmetic, and all control: branches, waits and messages.
    Salu,
    Smem,
    /// Vector arithmetic, matrix instructions included.
    Valu,
    Lds,
    /// Global, scratch, buffer and image instructions.
    Vmem,
    /// Goes to both `Vmem` and `Lds`.
    Flat,
    Export,
}

/// The field of the encoding that holds an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Vdst,
    /// A scalar result, or the register of a SOPK instruction.
    Sdst,
    Src0,
    Src1,
    Src2,
    Src3,
    Src4,
    /// A constant that is always the literal.
    K,
    Vaddr,
    Vdata,
    Vdata1,
    Sdata,
    Saddr,
    Sbase,
    Soffset,
    Srsrc,
    Ssamp,
}

bitflags! {
    /// The kinds of [`Operand`] that may stand in one place of the long encoding.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Accepts: u8 {
        const VGPR = 1;
        const AGPR = 1 << 1;
        /// SGPRs, trap registers and named scalar sources.
        const SGPR = 1 << 2;
        const INLINE = 1 << 3;
        const LITERAL = 1 << 4;
        const NONE = 1 << 5;
        /// `op_sel` picks a half of the VGPR in every encoding (`.l` or `.h`).
        const HALF = 1 << 6;
    }
}

impl Accepts {
    /// Whether this kind of operand may stand here.
    #[inline]
    pub fn allows(self, operand: Operand) -> bool {
        self.contains(match operand {
            Operand::None => Self::NONE,
            Operand::Vgpr(_) | Operand::Special(Special::LdsDirect) => Self::VGPR,
            Operand::Agpr(_) => Self::AGPR,
            Operand::Sgpr(_) | Operand::Ttmp(_) | Operand::Special(_) => Self::SGPR,
            Operand::Int(_) | Operand::Float(_) => Self::INLINE,
            Operand::Literal => Self::LITERAL,
        })
    }
}

/// One place in an opcode's list of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandInfo {
    pub role: Role,
    pub ty: OperandType,
    pub accepts: Accepts,
    /// Registers in wave32 and in wave64.
    pub(crate) widths: [u8; 2],
}

impl OperandInfo {
    /// How many registers the operand takes. Addresses, image data and `f8f6f4` matrices also depend on the rest of
    /// the instruction: [`crate::Inst::dwords`] is exact.
    #[inline]
    pub fn dwords(self, gpu: Gpu) -> u32 {
        self.widths[usize::from(gpu.is_wave64())].into()
    }

    /// The bit of `neg`, `abs`, `op_sel` and `op_sel_hi` that belongs to this operand, or zero.
    #[inline]
    pub fn modifier_bit(self) -> u8 {
        match self.role {
            Role::Src0 => 1,
            Role::Src1 => 2,
            Role::Src2 => 4,
            Role::Vdst => 8,
            _ => 0,
        }
    }
}

bitflags! {
    /// What an opcode does besides reading and writing its operands.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        /// Reads VCC with no operand for it: `v_div_fmas`, `s_cbranch_vccz`.
        const READS_VCC = 1 << 2;
        /// Set on every vector instruction that obeys EXEC, and on scalar ones that read it with no operand for it.
        const READS_EXEC = 1 << 3;
        const WRITES_EXEC = 1 << 4;
        /// See also the `lds` and `gds` modifiers, which [`crate::Inst::reads`] takes into account.
        const READS_M0 = 1 << 5;
        const WRITES_M0 = 1 << 6;
        /// Depends on MODE's rounding or denormal bits.
        const READS_MODE = 1 << 7;
        const WRITES_MODE = 1 << 8;
        /// The first definition is read too: an accumulator, or a register of which a part is kept.
        const READS_DST = 1 << 9;
        /// Both operands are read and written: `v_swap_b32`, `v_permlane16_swap_b32`.
        const SWAPS = 1 << 10;
        /// Reads memory. An atomic has this, `STORE` and `ATOMIC`; a load into LDS has this and `LDS_DMA`.
        const LOAD = 1 << 11;
        const STORE = 1 << 12;
        const ATOMIC = 1 << 13;
        /// Copies between memory and LDS.
        const LDS_DMA = 1 << 14;
        /// Addresses memory through a buffer descriptor.
        const BUFFER = 1 << 15;
        /// An LDS instruction with `offset0` and `offset1`.
        const TWO_ADDRESS = 1 << 16;
        /// Runs on the transcendental unit.
        const TRANS = 1 << 17;
        /// MFMA, SMFMAC, WMMA or SWMMAC.
        const MATRIX = 1 << 18;
        /// A matrix instruction whose inputs are narrower than `f32`, or `xf32`.
        const XDL = 1 << 19;
        const DOT = 1 << 20;
        /// A vector instruction that runs even for lanes that EXEC leaves out, or when EXEC is zero.
        const IGNORES_EXEC = 1 << 21;
        /// Reads other lanes than its own.
        const CROSS_LANE = 1 << 22;
        /// `simm16` is the distance to a label.
        const BRANCH = 1 << 23;
        /// The next instruction is not reached from this one.
        const ENDS_FLOW = 1 << 24;
        /// A wait, a no-op or a hint, which does no work of the program.
        const PADDING = 1 << 25;
        /// Has an effect that no operand and no other flag shows.
        const SIDE_EFFECTS = 1 << 26;
        /// The result may not overlap a source, except that a matrix instruction's may be exactly its C.
        const EARLY_CLOBBER = 1 << 27;
        /// The constant bus carries one value, even where it otherwise carries two.
        const NARROW_BUS = 1 << 28;
        /// Can be the first half of a dual-issue pair.
        const DUAL_X = 1 << 29;
        /// Can be the second half.
        const DUAL_Y = 1 << 30;
    }
}
