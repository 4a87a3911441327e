//! Hands each intrinsic to its family, and selects those that only ask about the wave.

use planish_amdgpu_isa::{self as isa, Erratum, Feature, Opcode};
use planish_ir::{AtomicOp, IntPredicate, Intrinsic, Node, Result, Value};

use super::Selector;
use super::buffer::BufferAccess;
use super::source::Src;
use crate::address_space as space;
use crate::mir::{self, MaskOp};

impl Selector<'_> {
    pub fn intrinsic(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<()> {
        use Intrinsic::*;
        let units = match intrinsic {
            Fabs | Copysign | Fma | Fmuladd | Minnum | Maxnum | Canonicalize | Floor | Ceil | Trunc | Rint => {
                self.float(value, node)?.into()
            }
            Smin | Smax | Umin | Umax => return self.integer(value, node),
            Abs | Ctlz | Cttz | Ctpop | Bitreverse | Bswap | Fshr | UaddSat | UsubSat | SaddSat | SsubSat => {
                self.integer_intrinsic(value, node, intrinsic)?.into()
            }
            AmdgcnFmed3 if let Some(clamped) = self.between_zero_and_one(node) => self.clamp(clamped).into(),
            Ldexp => self.scale_by_power_of_two(node)?.into(),
            IsFpclass | AmdgcnClass => self.classify(value, node)?.into(),
            AmdgcnDivScale => self.scale_for_division(node),
            AmdgcnDivFmas => self.finish_division(value, node).into(),
            AmdgcnAddrspacecastNonnull => self.cast_pointer(node, false)?,
            Pinned => {
                self.out.properties.sets_rounding = true;
                self.units(node.arg(0))
            }
            VaStart => return self.start_variable_arguments(node),
            AmdgcnWqm => self.in_whole_quads(node)?,
            AmdgcnImageRead | AmdgcnImageReadInQuads | AmdgcnImageWrite | AmdgcnImageUpdate => {
                self.image(value, node)?
            }
            FptruncRound => self.narrow_toward(node)?.into(),
            GetRounding | SetRounding | GetFpmode | GetFpenv | SetFpenv => {
                self.environment(value, node, intrinsic)?.into()
            }
            Stacksave | Stackrestore => return self.save_or_restore_stack(value, node),
            AmdgcnGlobalLoadLds | AmdgcnGlobalLoadAsyncLds | AmdgcnLoadToLds | AmdgcnLoadAsyncToLds => {
                return self.load_into_lds(value, node, intrinsic);
            }
            AmdgcnDsAppend => self.count_in_lds(node, Opcode::DS_APPEND)?.into(),
            AmdgcnDsConsume => self.count_in_lds(node, Opcode::DS_CONSUME)?.into(),
            AmdgcnSBufferLoad => return self.scalar_buffer_load(value, node),
            AmdgcnMakeBufferRsrc if self.unit_count(node.ty) == 4 => self.make_descriptor(value),
            AmdgcnGlobalAtomicFmaxNum | AmdgcnFlatAtomicFmaxNum => self.atomic_extreme(value, node, AtomicOp::FMax)?,
            AmdgcnGlobalAtomicFminNum | AmdgcnFlatAtomicFminNum => self.atomic_extreme(value, node, AtomicOp::FMin)?,
            AmdgcnGlobalAtomicOrderedAddB64 => self.ordered_add(node)?,
            AmdgcnImplicitargPtr => self.hidden_pointer().into(),
            AmdgcnKernargSegmentPtr if !self.subtarget.is_kernel() => Src::imm64(0).into(),
            _ if let Some(input) = crate::usage::input_of(intrinsic) => self.input(input).into(),
            _ if let Some(opcode) = super::transfer::transposing_load(intrinsic) => {
                self.load_transposed(node, opcode)?
            }
            _ if let Some(units) = self.lane_operation(value, node, intrinsic)? => units,
            _ if let Some(fact) = self.query(node, intrinsic) => fact.into(),
            _ if self.command(value, node, intrinsic)? => return Ok(()),
            _ if let Some(access) = BufferAccess::of(intrinsic) => return self.buffer_access(value, node, access),
            _ => self.direct(value, node, intrinsic)?,
        };
        self.define_units(value, &units);
        Ok(())
    }

    /// The value of an argument that the reader has checked to be a constant.
    pub fn immediate(&self, arg: Value) -> u32 {
        self.constant(arg).unwrap_or(0) as u32
    }

    pub fn require(&self, node: &Node, opcode: Opcode) -> Result<()> {
        if self.gpu.supports(opcode) { Ok(()) } else { Err(self.refuse(node)) }
    }

    /// Facts about the wave and its memory. Nothing if the intrinsic is none of them.
    fn query(&mut self, node: &Node, intrinsic: Intrinsic) -> Option<Src> {
        use Intrinsic::*;
        Some(match intrinsic {
            AmdgcnWavefrontsize => Src::imm(self.gpu.wave_size()),
            AmdgcnGroupstaticsize => Src::imm(self.module_info.lds.bytes()),
            AmdgcnIsShared | AmdgcnIsPrivate => {
                let aperture = self.aperture(if intrinsic == AmdgcnIsShared { space::LOCAL } else { space::PRIVATE });
                let high = self.src(node.arg(0)).halves().1;
                self.compare_words(IntPredicate::Eq, high, aperture)
            }
            AmdgcnWaveId if self.gpu.has(Feature::ArchitectedSgprs) => {
                let info = Src::word(mir::special(isa::Operand::Ttmp(8)));
                self.extract_bits(info, 25, 5, false)
            }
            AmdgcnSGetpc => {
                let (low, high) = self.salu(Opcode::S_GETPC_B64, &[]).halves();
                let is_short = self.gpu.has_erratum(Erratum::GetPcZeroExtends);
                Src::pair(low, if is_short { self.salu(Opcode::S_SEXT_I32_I16, &[high]) } else { high })
            }
            Returnaddress if self.subtarget.is_kernel() || self.immediate(node.arg(0)) != 0 => Src::imm64(0),
            Returnaddress => self.entry.return_address,
            ReadRegister | ReadVolatileRegister => {
                let (low, high) = Src::from_units(&mir::EXEC).halves();
                let name = self.func.strings.get(self.func[node.arg(0)].data as usize).map(|name| &**name);
                match (name, self.unit_count(node.ty), self.gpu.is_wave64()) {
                    (Some("exec"), 2, true) => self.mask_op(MaskOp::Move, &[self.exec()]),
                    (Some("exec"), 2, false) => Src::pair(self.salu(Opcode::S_MOV_B32, &[low]), Src::ZERO),
                    (Some("exec_lo"), 1, _) => self.salu(Opcode::S_MOV_B32, &[low]),
                    (Some("exec_hi"), 1, _) => self.salu(Opcode::S_MOV_B32, &[high]),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
