//! Operations across the lanes of a wave. A value wider than a word moves word by word.

use planish_amdgpu_isa::{Feature, Modifiers, Opcode, OperandType};
use planish_ir::{Intrinsic, Node, Op, Result, Type, Value};
use planish_machine::{Operand, OperandFlags};

use super::Selector;
use super::emit::is_inline;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, MaskOp, SGPR, VGPR};

impl Selector<'_> {
    /// Nothing if the intrinsic is none of these.
    pub fn lane_operation(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<Option<Units>> {
        use Intrinsic::*;
        let args = self.func.args(value);
        Ok(Some(match intrinsic {
            AmdgcnBallot => self.ballot(node),
            AmdgcnInverseBallot if self.unit_count(self.func[args[0]].ty) == mir::mask_units(self.gpu) => {
                self.each_word(args[0], |s, _, word| s.scalar_src(word))
            }
            AmdgcnStrictWwm | AmdgcnWwm => {
                self.each_word(args[0], |s, _, word| s.whole_wave(mir::Op::WholeWave, &[word], &[]))
            }
            AmdgcnWqmVote => {
                let mask = self.src(args[0]);
                let mask = self.mask_op(MaskOp::And, &[mask, self.exec()]);
                self.mask_op(MaskOp::WholeQuads, &[mask]).into()
            }
            AmdgcnSBitreplicate | AmdgcnSQuadmask | AmdgcnSWqm => {
                let opcode = match (intrinsic, self.func[args[0]].ty, node.ty) {
                    (AmdgcnSBitreplicate, ..) => Opcode::S_BITREPLICATE_B64_B32,
                    (AmdgcnSQuadmask, Type::I32, Type::I32) => Opcode::S_QUADMASK_B32,
                    (AmdgcnSQuadmask, Type::I64, Type::I64) => Opcode::S_QUADMASK_B64,
                    (_, Type::I32, Type::I32) => Opcode::S_WQM_B32,
                    (_, Type::I64, Type::I64) => Opcode::S_WQM_B64,
                    _ => return Err(self.refuse(node)),
                };
                let bits = self.src(args[0]);
                self.salu(opcode, &[bits]).into()
            }
            AmdgcnSetInactive => {
                let (inactive, active) = (self.units(args[1]), Units::from(self.mask_op(MaskOp::Move, &[self.exec()])));
                self.each_word(args[0], |s, index, word| {
                    s.whole_wave(mir::Op::SetInactive, &[Src::word(inactive[index]), word], &active)
                })
            }
            AmdgcnReadfirstlane => self.each_word(args[0], |s, _, word| s.scalar_src(word)),
            AmdgcnReadlane => {
                let lane = self.src(args[1]);
                self.each_word(args[0], |s, _, word| {
                    if word.touches_vgpr() { s.valu(Opcode::V_READLANE_B32, &[word, lane]) } else { word }
                })
            }
            AmdgcnWritelane => {
                let (lane, old) = (self.src(args[1]), self.units(args[2]));
                self.each_word(args[0], |s, index, word| s.write_lane(word, lane, Src::word(old[index])))
            }
            AmdgcnUpdateDpp | AmdgcnMovDpp | AmdgcnMovDpp8 => self.move_by_dpp(value, node, intrinsic)?,
            AmdgcnPermlane16 | AmdgcnPermlanex16 => {
                let opcode =
                    if intrinsic == AmdgcnPermlane16 { Opcode::V_PERMLANE16_B32 } else { Opcode::V_PERMLANEX16_B32 };
                self.require(node, opcode)?;
                let (old, low, high) = (self.units(args[0]), self.src(args[2]), self.src(args[3]));
                let modifiers =
                    Modifiers::NONE.with_op_sel((self.immediate(args[4]) | self.immediate(args[5]) << 1) as u8);
                self.each_word(args[1], |s, index, word| {
                    s.valu_over(opcode, &[word, low, high], Src::word(old[index]), modifiers)
                })
            }
            AmdgcnPermlane64 if !self.gpu.is_wave64() => self.units(args[0]),
            AmdgcnPermlane64 => {
                self.require(node, Opcode::V_PERMLANE64_B32)?;
                self.each_word(args[0], |s, _, word| {
                    let word = s.src_in(VGPR, word);
                    s.valu(Opcode::V_PERMLANE64_B32, &[word])
                })
            }
            AmdgcnPermlane16Swap => self.swap_lanes(value, node, Opcode::V_PERMLANE16_SWAP_B32)?,
            AmdgcnPermlane32Swap => self.swap_lanes(value, node, Opcode::V_PERMLANE32_SWAP_B32)?,
            AmdgcnDsSwizzle => {
                self.through_lds(node, Opcode::DS_SWIZZLE_B32, &args[..1], self.immediate(args[1]) as u16)?
            }
            AmdgcnDsPermute => self.through_lds(node, Opcode::DS_PERMUTE_B32, args, 0)?,
            AmdgcnDsBpermute => self.through_lds(node, Opcode::DS_BPERMUTE_B32, args, 0)?,
            AmdgcnDsBpermuteFiB32 => self.through_lds(node, Opcode::DS_BPERMUTE_FI_B32, args, 0)?,
            AmdgcnInverseBallot => return Err(self.refuse(node)),
            _ => return Ok(None),
        }))
    }

    /// `llvm.amdgcn.wqm`: a copy that marks how far whole quads must run.
    pub fn in_whole_quads(&mut self, node: &Node) -> Result<Units> {
        if !self.subtarget.is_kernel() || node.ty == Type::I1 || node.ty.is_compound() {
            return Err(self.refuse(node));
        }
        self.out.properties.has_whole_quad_mode = true;
        Ok(self.each_word(node.arg(0), |s, _, word| {
            let copy = s.valu(Opcode::V_MOV_B32, &[word]);
            s.qualify_last(Opcode::V_MOV_B32, mir::Qualifier::InQuads);
            copy
        }))
    }

    fn each_word(&mut self, value: Value, mut operation: impl FnMut(&mut Self, usize, Src) -> Src) -> Units {
        let words = self.units(value).into_iter().map(Src::word);
        words.enumerate().map(|(index, word)| operation(self, index, word).low).collect()
    }

    fn whole_wave(&mut self, op: mir::Op, words: &[Src], mask: &[Operand]) -> Src {
        self.out.properties.has_whole_wave_mode = true;
        // What was read from a lane stays scalar.
        let bank = if op == mir::Op::WholeWave && words[0].is_in(SGPR) { SGPR } else { VGPR };
        let words: Units = words.iter().map(|&word| self.src_in(bank, word).low).collect();
        let uses: arrayvec::ArrayVec<&[Operand], 3> = words.chunks(1).chain(mask.chunks(2)).collect();
        let result = self.fresh(bank, 1);
        self.emit(op, &[&[result.low]], &uses);
        result
    }

    fn ballot(&mut self, node: &Node) -> Units {
        let condition = node.arg(0);
        let mask = self.src(condition);
        // A vector compare under the same EXEC has cleared the inactive lanes itself.
        let is_compare = matches!(self.func[condition].op, Op::ICmp(_) | Op::FCmp(_));
        let is_clean = is_compare && self.is_local(condition) && !self.is_uniform(condition);
        let mask = if is_clean { mask } else { self.mask_op(MaskOp::And, &[mask, self.exec()]) };
        mask.units().chain([Operand::immediate(0)]).take(self.unit_count(node.ty)).collect()
    }

    fn write_lane(&mut self, word: Src, lane: Src, old: Src) -> Src {
        let [word, mut lane] =
            [word, lane].map(|src| if is_inline(src, OperandType::I32) { src } else { self.src_in(SGPR, src) });
        let old = self.src_in(VGPR, old);
        if self.gpu.constant_bus_limit(Opcode::V_WRITELANE_B32) == 1 && word.is_in(SGPR) && lane.is_in(SGPR) {
            self.set_m0(lane);
            lane = Src::M0;
        }
        self.emit_over(Opcode::V_WRITELANE_B32, &[word, lane], VGPR, old, Modifiers::NONE)
    }

    /// Whether it is a move by DPP that its only user may take in, or a pair of those.
    pub fn is_moved_between_lanes(&self, value: Value) -> bool {
        let is_move = |lane: Value| {
            self.func[lane].op == Op::Intrinsic(Intrinsic::AmdgcnUpdateDpp)
                && self.uses(lane) == 1
                && self.is_local(lane)
        };
        match self.func[value].op {
            Op::BuildVector | Op::InsertElement if self.uses(value) == 1 => {
                let node = &self.func[value];
                (0..node.ty.lanes()).all(|lane| self.scalar_in_lane(value, lane).is_some_and(is_move))
            }
            _ => is_move(value),
        }
    }

    /// The scalar that a pair has in a lane, if it was built from one.
    fn scalar_in_lane(&self, mut vector: Value, mut lane: u32) -> Option<Value> {
        for _ in 0..2 {
            let is_built = |node: &&Node| {
                node.op == Op::BuildVector || node.op == Op::InsertElement && !self.has_variable_lane(vector)
            };
            let Some(node) = self.definition(vector).filter(is_built) else { break };
            (vector, lane) = self.lane_source(vector, node, lane)?;
        }
        (!self.func[vector].ty.is_vector()).then_some(vector)
    }

    fn move_by_dpp(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<Units> {
        let args = self.func.args(value);
        let source = usize::from(intrinsic == Intrinsic::AmdgcnUpdateDpp);
        let field = |index: usize| self.immediate(args[source + index]);
        let (modifiers, keeps_old) = if intrinsic == Intrinsic::AmdgcnMovDpp8 {
            (Modifiers::NONE.with_dpp8(field(1) & 0xff_ffff), true)
        } else {
            let (rows, banks, zeroes) = (field(2) as u8 & 15, field(3) as u8 & 15, field(4) != 0);
            (Modifiers::NONE.with_dpp16(field(1) as u16 & 0x1ff, rows, banks, zeroes), !zeroes || rows & banks != 15)
        };
        let is_known = match (intrinsic, field(1)) {
            (Intrinsic::AmdgcnMovDpp8, _) | (_, 0x150..=0x16f) => self.gpu.has(Feature::DppRowShare),
            (_, 0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143) => self.gpu.has(Feature::DppBroadcast),
            (_, control) => matches!(control, 0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141),
        };
        if !is_known {
            return Err(self.refuse(node));
        }
        let old = self.units(args[0]);
        Ok(self.each_word(args[source], |s, index, word| {
            let old = if keeps_old { old[index] } else { Operand::undefined(VGPR) };
            s.valu_over(Opcode::V_MOV_B32, &[word], Src::word(old), modifiers)
        }))
    }

    fn swap_lanes(&mut self, value: Value, node: &Node, opcode: Opcode) -> Result<Units> {
        self.require(node, opcode)?;
        let args = self.func.args(value);
        let inputs = [0, 1].map(|index| self.value_in(VGPR, args[index]).flagged(OperandFlags::TIED));
        let results = [(); 2].map(|()| self.fresh(VGPR, 1));
        let modifiers = Modifiers::NONE.with_op_sel((self.immediate(args[2]) | self.immediate(args[3]) << 1) as u8);
        self.emit_plain(opcode, &results.map(|result| result.flagged(OperandFlags::TIED)), &inputs).modifiers =
            modifiers;
        Ok(results.iter().map(|result| result.low).collect())
    }

    /// An instruction that uses the LDS crossbar, but no memory.
    fn through_lds(&mut self, node: &Node, opcode: Opcode, args: &[Value], offset: u16) -> Result<Units> {
        self.require(node, opcode)?;
        let sources: arrayvec::ArrayVec<Src, 2> = args.iter().map(|&arg| self.value_in(VGPR, arg)).collect();
        let result = self.fresh(VGPR, 1);
        self.emit_plain(opcode, &[result], &sources).modifiers = Modifiers::NONE.with_offset(offset.into());
        Ok(result.into())
    }
}
