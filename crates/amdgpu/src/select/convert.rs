//! Conversions between integer widths, float formats and address spaces.

use planish_amdgpu_isa::{Feature, Opcode, Special};
use planish_ir::{IntPredicate, Node, Op, Result, Type, Value};
use planish_machine::OperandKind;

use super::Selector;
use super::emit::{Alu, MemoKey};
use super::source::Src;
use super::values::{Padding, Units};
use crate::address_space as space;
use crate::mir::{self, SGPR};

/// A conversion's vector opcode and, on chips with scalar floats, its scalar one.
fn opcodes(op: Op, from: Type, to: Type) -> Option<(Opcode, Option<Opcode>)> {
    use Opcode::*;
    Some(match (op, from, to) {
        (Op::FpExt, Type::F16, Type::F32) => (V_CVT_F32_F16, Some(S_CVT_F32_F16)),
        (Op::FpExt, Type::F32, Type::F64) => (V_CVT_F64_F32, None),
        (Op::FpTrunc, Type::F32, Type::F16) => (V_CVT_F16_F32, Some(S_CVT_F16_F32)),
        (Op::FpTrunc, Type::F64, Type::F32) => (V_CVT_F32_F64, None),
        (Op::FpToSi, Type::F32, Type::I32) => (V_CVT_I32_F32, Some(S_CVT_I32_F32)),
        (Op::FpToUi, Type::F32, Type::I32) => (V_CVT_U32_F32, Some(S_CVT_U32_F32)),
        (Op::FpToSi, Type::F64, Type::I32) => (V_CVT_I32_F64, None),
        (Op::FpToUi, Type::F64, Type::I32) => (V_CVT_U32_F64, None),
        (Op::SiToFp, Type::I32, Type::F32) => (V_CVT_F32_I32, Some(S_CVT_F32_I32)),
        (Op::UiToFp, Type::I32, Type::F32) => (V_CVT_F32_U32, Some(S_CVT_F32_U32)),
        (Op::SiToFp, Type::I32, Type::F64) => (V_CVT_F64_I32, None),
        (Op::UiToFp, Type::I32, Type::F64) => (V_CVT_F64_U32, None),
        _ => return None,
    })
}

pub fn has_scalar_form(op: Op, from: Type, to: Type) -> bool {
    opcodes(op, from, to).is_some_and(|(_, scalar)| scalar.is_some())
}

impl Selector<'_> {
    pub fn resize(&mut self, value: Value, node: &Node) -> Result<()> {
        let (source, signed) = (node.arg(0), node.op == Op::SExt);
        let word = match (node.op, self.func[source].ty) {
            _ if node.ty.is_vector() || node.ty.element_bits() > 64 => return Err(self.refuse(node)),
            (Op::Trunc, _) => {
                self.truncate(value, node.ty, source);
                return Ok(());
            }
            (_, Type::I1) => {
                let one = if signed { !0 } else { 1 };
                let choose = |s: &mut Self| s.choose_between(value, source, &[Src::imm(one)], &[Src::ZERO])[0];
                self.memoized(MemoKey::Number(source, one), choose)
            }
            (_, Type::I32) => self.src(source),
            _ => self.extend(source, signed),
        };
        if node.ty == Type::I64 {
            let high = match self.func[source].ty {
                _ if !signed => Src::ZERO,
                Type::I1 => word,
                _ => self.alu(Alu::ASHR, word, Src::imm(31)),
            };
            self.define(value, Src::pair(word, high));
        } else {
            self.define_narrow(value, word.low, 0, if signed { Padding::Sign } else { Padding::Zeros });
        }
        Ok(())
    }

    fn truncate(&mut self, value: Value, ty: Type, source: Value) {
        if ty == Type::I1 {
            let word = self.src(source).lower();
            let is_clean = self.func[source].ty.element_bits() >= 32 && self.known(source).max() <= 1;
            let bit = if is_clean { word } else { self.alu(Alu::AND, word, Src::imm(1)) };
            let mask = self.compare_words(IntPredicate::Ne, bit, Src::ZERO);
            return self.define(value, mask);
        }
        let (size, whole) = (self.byte_size(ty), self.byte_size(self.func[source].ty));
        let shift = self.definition(source).filter(|shift| matches!(shift.op, Op::LShr | Op::AShr));
        match shift.and_then(|shift| Some((shift.arg(0), self.constant(shift.arg(1))? as u32))) {
            Some((shifted, count)) if count % (8 * size) == 0 && count / 8 + size <= whole => {
                self.define_part(value, shifted, count / 8);
            }
            _ => self.define_part(value, source, 0),
        }
    }

    /// An 8- or 16-bit value as a word.
    pub fn extend(&mut self, value: Value, signed: bool) -> Src {
        let (unit, byte) = self.byte_of(value, 0);
        let width = 8 * self.byte_size(self.func[value].ty);
        match (unit.bits(), self.padding(value), signed) {
            (Some(bits), _, true) => Src::imm(((bits << (32 - width)) as i32 >> (32 - width)) as u32),
            (Some(bits), _, false) => Src::imm(bits & ((1 << width) - 1)),
            _ if unit.kind() == OperandKind::Undefined => Src::ZERO,
            (_, Padding::Zeros, false) | (_, Padding::Sign, true) => Src::word(unit),
            _ => self.extract_bits(Src::word(unit), 8 * byte, width, signed),
        }
    }

    pub fn convert(&mut self, value: Value, node: &Node) -> Result<Src> {
        let (arg, from) = (node.arg(0), self.func[node.arg(0)].ty);
        Ok(match opcodes(node.op, from, node.ty) {
            Some((_, Some(scalar))) if self.is_scalar(arg) && self.gpu.has(Feature::ScalarFloat) => {
                let source = self.src(arg);
                self.salu(scalar, &[source])
            }
            Some(_) if let Some(result) = self.convert_byte(node) => result,
            Some((Opcode::V_CVT_F16_F32, _)) if let Some(result) = self.narrowed_multiply_add(arg) => result,
            Some((vector, _)) => {
                let source = if from.is_float() { self.float_src(arg) } else { self.src(arg) };
                let result = self.valu(vector, &[source]);
                if node.ty.is_int() && self.is_scalar(value) { self.src_in(SGPR, result) } else { result }
            }
            None if (from, node.ty) == (Type::F32, Type::BF16) && self.gpu.supports(Opcode::V_CVT_PK_BF16_F32) => {
                let source = self.float_src(arg);
                self.valu(Opcode::V_CVT_PK_BF16_F32, &[source, Src::ZERO])
            }
            None => return Err(self.refuse(node)),
        })
    }

    /// An unsigned byte becomes a float from wherever it is in its register.
    fn convert_byte(&mut self, node: &Node) -> Option<Src> {
        use Opcode::*;
        let byte = self.defined_by(node.arg(0), Op::ZExt).filter(|_| node.ty == Type::F32)?.arg(0);
        let (unit, place) = (self.func[byte].ty == Type::I8).then(|| self.byte_of(byte, 0))?;
        let opcode = [V_CVT_F32_UBYTE0, V_CVT_F32_UBYTE1, V_CVT_F32_UBYTE2, V_CVT_F32_UBYTE3][place as usize];
        Some(self.valu(opcode, &[Src::word(unit)]))
    }

    pub fn cast_pointer(&mut self, node: &Node, may_be_null: bool) -> Result<Units> {
        let pointer = node.arg(0);
        let (from, to) = (self.func[pointer].ty.address_space(), node.ty.address_space());
        let source = self.src(pointer);
        let is_object = matches!(self.func[pointer].op, Op::Alloca | Op::Global);
        let (result, null) = match (from, to) {
            (space::LOCAL | space::PRIVATE, space::FLAT) => (Src::pair(source, self.aperture(from)), Src::imm64(0)),
            (space::FLAT, space::LOCAL | space::PRIVATE) => (source.lower(), Src::imm(space::SEGMENT_NULL)),
            (space::CONSTANT_32, _) if space::is_64_bit(to) => (Src::pair(source, Src::ZERO), Src::ABSENT),
            (_, space::CONSTANT_32) if space::is_64_bit(from) => (source.lower(), Src::ABSENT),
            _ if space::is_64_bit(from) && space::is_64_bit(to) => (source, Src::ABSENT),
            _ => return Err(self.unsupported(format_args!("a cast from address space {from} to {to}"))),
        };
        if null.is_absent() || is_object || !may_be_null {
            return Ok(result.into());
        }
        let source_null = if source.is_pair() { Src::imm64(0) } else { Src::imm(space::SEGMENT_NULL) };
        let is_valid = self.compare_words(IntPredicate::Ne, source, source_null);
        let pick = |(valid, null)| self.valu(Opcode::V_CNDMASK_B32, &[Src::word(null), Src::word(valid), is_valid]).low;
        Ok(result.units().zip(null.units()).map(pick).collect())
    }

    /// The high half of the generic addresses of LDS or of the stack.
    pub fn aperture(&mut self, address_space: u32) -> Src {
        let base = if address_space == space::LOCAL { Special::SharedBase } else { Special::PrivateBase };
        // Only a 64-bit read of these registers gives the address.
        let base = Src::word(mir::special(planish_amdgpu_isa::Operand::Special(base)));
        let address = self.fresh(SGPR, 2);
        self.emit_plain(Opcode::S_MOV_B64, &[address], &[Src::pair(base, base)]);
        address.halves().1
    }
}
