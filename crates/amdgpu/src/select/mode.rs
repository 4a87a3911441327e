//! What needs a MODE of its own, and what reads or writes that register. The writes that the first kind needs are
//! added once the code is in its final order.

use planish_amdgpu_isa::{HwReg, Modifiers, Opcode};
use planish_ir::{Intrinsic, Node, Result, Type, Value};

use super::Selector;
use super::emit::Alu;
use super::source::Src;
use crate::mir::{self, Qualifier, SGPR};

use Opcode::*;

const ROUNDING: HwReg = HwReg { id: HwReg::MODE, offset: 0, width: 4 };
/// With the exception mask and `FP16_OVFL`, and other bits between them.
const FLOAT_MODE: HwReg = HwReg { id: HwReg::MODE, offset: 0, width: 24 };
const FLOAT_MODE_BITS: u32 = 0x87_f3ff;
/// The two halves of `llvm.get.fpenv`: MODE, and the exceptions that have been raised.
const ENVIRONMENT: [HwReg; 2] =
    [HwReg { width: 23, ..FLOAT_MODE }, HwReg { id: HwReg::TRAP_STATUS, offset: 0, width: 5 }];

/// `round.` and these, in the order of the hardware's numbers.
const DIRECTIONS: [&str; 4] = ["tonearest", "upward", "downward", "towardzero"];
const TOWARD_ZERO: u8 = 3;

/// `FLT_ROUNDS` for MODE's four rounding bits. Where the fields differ, it is from 8 to 19: closed up, it is 4 less.
const fn closed_up_rounds(bits: u64) -> u64 {
    let (float, double) = (bits & 3, bits >> 2);
    if float == double { (float + 1) & 3 } else { 4 + 3 * float + double - (double > float) as u64 }
}

/// That function, and its inverse, as four bits for each argument.
const ROUNDS_TABLES: (u64, u64) = {
    let (mut tables, mut bits) = ((0, 0), 0);
    while bits < 16 {
        tables.0 |= closed_up_rounds(bits) << (4 * bits);
        tables.1 |= bits << (4 * closed_up_rounds(bits));
        bits += 1;
    }
    tables
};

impl Selector<'_> {
    fn valu_in(&mut self, qualifier: Qualifier, opcode: Opcode, sources: &[Src]) -> Src {
        let result = self.valu(opcode, sources);
        self.qualify_last(opcode, qualifier);
        self.out.properties.needs_mode = true;
        result
    }

    pub fn qualify_last(&mut self, opcode: Opcode, qualifier: Qualifier) {
        let last = self.out.blocks[self.block].insts.last_mut().expect("an instruction was just written");
        last.opcode = mir::Op::Qualified(opcode, qualifier);
    }

    pub fn narrow_toward(&mut self, node: &Node) -> Result<Src> {
        let name =
            self.func.strings.get(self.func[node.arg(1)].data as usize).and_then(|name| name.strip_prefix("round."));
        let direction =
            DIRECTIONS.iter().position(|&known| Some(known) == name).ok_or_else(|| self.refuse(node))? as u8;
        let source = self.float_src(node.arg(0));
        Ok(match node.ty {
            Type::F16 if direction == TOWARD_ZERO => self.valu(V_CVT_PK_RTZ_F16_F32, &[source, Src::ZERO]),
            Type::F16 => self.valu_in(Qualifier::Rounded(direction), V_CVT_F16_F32, &[source]),
            _ => self.valu_in(Qualifier::Rounded(direction), V_CVT_F32_F64, &[source]),
        })
    }

    /// A correctly rounded `float` quotient where denormals are flushed. Its inner steps need them.
    pub fn divide_with_denormals(&mut self, node: &Node) -> Src {
        let [x, y] = [0, 1].map(|index| self.value_in(mir::VGPR, node.arg(index)));
        let [divisor, _] = self.valu_with(V_DIV_SCALE_F32, &[y, y, x], Modifiers::NONE);
        let estimate = self.valu(V_RCP_F32, &[divisor]);
        let [dividend, flag] = self.valu_with(V_DIV_SCALE_F32, &[x, y, x], Modifiers::NONE);
        self.prefer_vcc(flag);

        let fma = |s: &mut Self, sources: [Src; 3]| s.valu_in(Qualifier::WithDenormals, V_FMA_F32, &sources);
        let error = fma(self, [divisor.negated(), estimate, Src::imm(1f32.to_bits())]);
        let inverse = fma(self, [error, estimate, estimate]);
        let quotient = self.valu_in(Qualifier::WithDenormals, V_MUL_F32, &[dividend, inverse]);
        let rest = fma(self, [divisor.negated(), quotient, dividend]);
        let quotient = fma(self, [rest, inverse, quotient]);
        let rest = fma(self, [divisor.negated(), quotient, dividend]);

        let (scaled, flag) = (self.fresh(mir::VGPR, 1), flag.fixed(planish_amdgpu_isa::Registers::VCC));
        self.emit_plain(V_DIV_FMAS_F32, &[scaled], &[rest, inverse, quotient, flag]);
        self.valu(V_DIV_FIXUP_F32, &[scaled, y, x])
    }

    pub fn get_register(&mut self, register: u16) -> Src {
        let result = self.fresh(SGPR, 1);
        self.in_order(S_GETREG_B32, &[result], &[], register);
        result
    }

    pub fn set_register(&mut self, register: u16, bits: Src) {
        let (opcode, bits) = match bits.bits() {
            Some(_) => (S_SETREG_IMM32_B32, bits),
            None => (S_SETREG_B32, self.src_in(SGPR, bits)),
        };
        self.in_order(opcode, &[], &[bits], register);
        self.out.properties.needs_mode |= HwReg::decode(register).id == HwReg::MODE;
    }

    /// LLVM's own intrinsics for the floating-point environment.
    pub fn environment(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<Src> {
        use Intrinsic::*;
        let arg = self.func.args(value).first().copied();
        let result = match (intrinsic, arg.map_or(node.ty, |arg| self.func[arg].ty), arg.map(|arg| self.src(arg))) {
            (GetRounding, ..) => {
                let bits = self.get_register(ROUNDING.encode());
                let closed_up = self.look_up(ROUNDS_TABLES.0, bits);
                let opened = self.alu(Alu::ADD, closed_up, Src::imm(4));
                self.salu_into(S_CMP_LT_U32, &[], &[closed_up, Src::imm(4)]);
                self.salu(S_CSELECT_B32, &[closed_up, opened])
            }
            (GetFpmode, Type::I32, _) => {
                let bits = self.get_register(FLOAT_MODE.encode());
                self.alu(Alu::AND, bits, Src::imm(FLOAT_MODE_BITS))
            }
            (GetFpenv, Type::I64, _) => {
                let [low, high] = ENVIRONMENT.map(|register| self.get_register(register.encode()));
                Src::pair(low, high)
            }
            (SetRounding, _, Some(rounds)) => {
                let bits = self.rounding_bits(rounds);
                self.set_register(ROUNDING.encode(), bits);
                Src::ABSENT
            }
            (SetFpenv, Type::I64, Some(bits)) => {
                self.set_register(ENVIRONMENT[0].encode(), bits.halves().0);
                self.set_register(ENVIRONMENT[1].encode(), bits.halves().1);
                Src::ABSENT
            }
            _ => return Err(self.refuse(node)),
        };
        self.out.properties.sets_rounding |= result.is_absent();
        Ok(result)
    }

    fn rounding_bits(&mut self, rounds: Src) -> Src {
        if let Some(rounds) = rounds.bits() {
            let closed_up = rounds.min(rounds.wrapping_sub(4)) & 15;
            return Src::imm((ROUNDS_TABLES.1 >> (4 * closed_up)) as u32 & 15);
        }
        let rounds = self.src_in(SGPR, rounds);
        let less = self.alu(Alu::SUB, rounds, Src::imm(4));
        let closed_up = self.alu(Alu::UMIN, rounds, less);
        self.look_up(ROUNDS_TABLES.1, closed_up)
    }

    fn look_up(&mut self, table: u64, index: Src) -> Src {
        let shift = self.alu(Alu::SHL, index, Src::imm(2));
        let entry = self.alu(Alu::LSHR64, Src::imm64(table), shift);
        self.alu(Alu::AND, entry.lower(), Src::imm(15))
    }
}
