//! Hands each intrinsic to its family, and selects those that only ask about the wave.

use planish_amdgpu_isa::{self as isa, Erratum, Feature, Opcode};
use planish_ir::{IntPredicate, Intrinsic, Node, Result, Value};

use super::Selector;
use super::buffer::BufferAccess;
use super::source::Src;
use crate::address_space as space;
use crate::mir::{self, MaskOp};

impl Selector<'_> {
    pub fn intrinsic(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<()> {
        use Intrinsic::*;
        match intrinsic {
            Fabs | Copysign | Fma | Fmuladd | Minnum | Maxnum | Canonicalize | Floor | Ceil | Trunc | Rint => {
                self.float(value, node)
            }
            Smin | Smax | Umin | Umax => self.integer(value, node),
            Abs | Ctlz | Cttz | Ctpop | Bitreverse | Bswap | Fshr | UaddSat | UsubSat | SaddSat | SsubSat => {
                self.integer_intrinsic(value, node, intrinsic)
            }
            AmdgcnFmed3 if let Some(clamped) = self.between_zero_and_one(node) => {
                let result = self.clamp(clamped);
                self.define(value, result);
                Ok(())
            }
            Ldexp => self.scale_by_power_of_two(value, node),
            IsFpclass | AmdgcnClass => self.classify(value, node),
            AmdgcnDivScale => self.scale_for_division(value, node),
            AmdgcnDivFmas => self.finish_division(value, node),
            AmdgcnAddrspacecastNonnull => self.cast_pointer(value, node.arg(0), false),
            Pinned => {
                let units = self.units(node.arg(0));
                self.out.properties.sets_rounding = true;
                self.define_units(value, &units);
                Ok(())
            }
            VaStart => self.start_variable_arguments(node),
            AmdgcnWqm => self.in_whole_quads(value, node),
            AmdgcnImageRead | AmdgcnImageReadInQuads | AmdgcnImageWrite | AmdgcnImageUpdate => self.image(value, node),
            FptruncRound => self.narrow_toward(value, node),
            GetRounding | SetRounding | GetFpmode | GetFpenv | SetFpenv => self.environment(value, node, intrinsic),
            Stacksave | Stackrestore => self.save_or_restore_stack(value, node),
            AmdgcnGlobalLoadLds | AmdgcnGlobalLoadAsyncLds | AmdgcnLoadToLds | AmdgcnLoadAsyncToLds => {
                self.load_into_lds(value, node, intrinsic)
            }
            AmdgcnDsAppend | AmdgcnDsConsume => self.count_in_lds(value, node, intrinsic),
            AmdgcnSBufferLoad => self.scalar_buffer_load(value, node),
            AmdgcnGlobalAtomicFmaxNum
            | AmdgcnGlobalAtomicFminNum
            | AmdgcnFlatAtomicFmaxNum
            | AmdgcnFlatAtomicFminNum
            | AmdgcnGlobalAtomicOrderedAddB64 => self.special_atomic(value, node, intrinsic),
            _ if let Some(opcode) = super::transfer::transposing_load(intrinsic) => {
                self.load_transposed(value, node, opcode)
            }
            _ if let Some(input) = crate::usage::input_of(intrinsic) => {
                self.read_input(value, intrinsic, input);
                Ok(())
            }
            _ if self.lane_operation(value, node, intrinsic)? => Ok(()),
            _ if self.query(value, node, intrinsic) || self.command(value, node, intrinsic)? => Ok(()),
            _ if let Some(access) = BufferAccess::of(intrinsic) => self.buffer_access(value, node, access),
            _ => self.direct(value, node, intrinsic),
        }
    }

    /// The value of an argument that the reader has checked to be a constant.
    pub fn immediate(&self, arg: Value) -> u32 {
        self.constant(arg).unwrap_or(0) as u32
    }

    pub fn require(&self, node: &Node, opcode: Opcode) -> Result<()> {
        if self.gpu.supports(opcode) { Ok(()) } else { Err(self.refuse(node)) }
    }

    /// Facts about the wave and its memory. False if the intrinsic is none of them.
    fn query(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let result = match intrinsic {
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
                    _ => return false,
                }
            }
            AmdgcnMakeBufferRsrc if self.unit_count(node.ty) == 4 => {
                self.make_descriptor(value);
                return true;
            }
            _ => return false,
        };
        self.define(value, result);
        true
    }
}
