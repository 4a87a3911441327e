//! Floating-point arithmetic, with negation and absolute value folded into its sources.

use planish_amdgpu_isa::{Feature, Opcode, OperandType};
use planish_ir::{Intrinsic, Kind, Node, Op, Result, Type, Value};

use super::Selector;
use super::emit::{Alu, is_inline};
use super::source::{Src, SrcMods, sign_mask};
use super::values::Units;
use crate::mir::{SGPR, VGPR};

/// An operation's vector opcodes for `half`, `float` and `double`, its packed ones for the first two, and its scalar
/// ones for the same.
struct Forms {
    plain: [Opcode; 3],
    packed: [Option<Opcode>; 2],
    scalar: Option<[Opcode; 2]>,
}

#[rustfmt::skip]
fn forms(op: Op) -> Option<Forms> {
    use Opcode::*;
    let (plain, packed, scalar) = match op {
        Op::FAdd => ([V_ADD_F16, V_ADD_F32, V_ADD_F64], [Some(V_PK_ADD_F16), Some(V_PK_ADD_F32)], Some([S_ADD_F16, S_ADD_F32])),
        Op::FSub => ([V_SUB_F16, V_SUB_F32, V_ADD_F64], [Some(V_PK_ADD_F16), Some(V_PK_ADD_F32)], Some([S_SUB_F16, S_SUB_F32])),
        Op::FMul => ([V_MUL_F16, V_MUL_F32, V_MUL_F64], [Some(V_PK_MUL_F16), Some(V_PK_MUL_F32)], Some([S_MUL_F16, S_MUL_F32])),
        Op::Intrinsic(intrinsic) => match intrinsic {
            Intrinsic::Fma | Intrinsic::Fmuladd => ([V_FMA_F16, V_FMA_F32, V_FMA_F64], [Some(V_PK_FMA_F16), Some(V_PK_FMA_F32)], Some([S_FMAC_F16, S_FMAC_F32])),
            Intrinsic::Minnum => ([V_MIN_F16, V_MIN_F32, V_MIN_F64], [Some(V_PK_MIN_F16), None], Some([S_MIN_F16, S_MIN_F32])),
            Intrinsic::Maxnum => ([V_MAX_F16, V_MAX_F32, V_MAX_F64], [Some(V_PK_MAX_F16), None], Some([S_MAX_F16, S_MAX_F32])),
            Intrinsic::Canonicalize => ([V_MAX_F16, V_MAX_F32, V_MAX_F64], [Some(V_PK_MAX_F16), None], None),
            Intrinsic::Floor => ([V_FLOOR_F16, V_FLOOR_F32, V_FLOOR_F64], [None; 2], Some([S_FLOOR_F16, S_FLOOR_F32])),
            Intrinsic::Ceil => ([V_CEIL_F16, V_CEIL_F32, V_CEIL_F64], [None; 2], Some([S_CEIL_F16, S_CEIL_F32])),
            Intrinsic::Trunc => ([V_TRUNC_F16, V_TRUNC_F32, V_TRUNC_F64], [None; 2], Some([S_TRUNC_F16, S_TRUNC_F32])),
            Intrinsic::Rint => ([V_RNDNE_F16, V_RNDNE_F32, V_RNDNE_F64], [None; 2], Some([S_RNDNE_F16, S_RNDNE_F32])),
            _ => return None,
        },
        _ => return None,
    };
    Some(Forms { plain, packed, scalar })
}

/// The place of `half`, `float` or `double` in a row of opcodes.
pub fn precision(ty: Type) -> Option<usize> {
    [Kind::Half, Kind::Float, Kind::Double].iter().position(|&kind| kind == ty.kind())
}

pub fn has_scalar_form(node: &Node) -> bool {
    matches!(node.ty, Type::F16 | Type::F32) && forms(node.op).is_some_and(|forms| forms.scalar.is_some())
}

fn operand_type(ty: Type) -> OperandType {
    match (ty.element_bits(), ty.is_vector(), ty.is_int()) {
        (64, ..) => OperandType::F64,
        (32, true, _) => OperandType::PackedF32,
        (32, false, _) => OperandType::F32,
        (_, true, true) => OperandType::PackedI16,
        (_, true, false) => OperandType::PackedF16,
        (_, false, _) => OperandType::F16,
    }
}

/// How a packed source is read if each result takes its high half, or does not.
fn halves_read(high_for_low: bool, high_for_high: bool) -> SrcMods {
    let flag = |flag, is_set| if is_set { flag } else { SrcMods::empty() };
    flag(SrcMods::HIGH, high_for_low) | flag(SrcMods::LOW_FOR_HIGH, !high_for_high)
}

/// An inline constant of which selectors make these two halves.
pub fn inline_halves(halves: [u16; 2], ty: OperandType) -> Option<Src> {
    let whole = u32::from(halves[0]) | u32::from(halves[1]) << 16;
    let extended = halves.into_iter().flat_map(|half| [half.into(), half as i16 as u32]);
    [whole].into_iter().chain(extended).filter(|&bits| is_inline(Src::imm(bits), ty)).find_map(|bits| {
        let (low, high) = (bits as u16, (bits >> 16) as u16);
        let is_made = halves.iter().all(|&half| half == low || half == high);
        is_made.then(|| Src::imm(bits).with(halves_read(halves[0] != low, halves[1] == high)))
    })
}

/// Sources.
impl Selector<'_> {
    /// Takes off negations and absolute values, and says what they come to.
    pub fn strip_signs(&self, mut value: Value, mut mods: SrcMods) -> (Value, SrcMods) {
        while let Some(node) = self.definition(value) {
            match node.op {
                Op::FNeg if mods.contains(SrcMods::ABSOLUTE) => {}
                Op::FNeg => mods ^= SrcMods::NEGATED,
                Op::Intrinsic(Intrinsic::Fabs) if !node.ty.is_vector() => mods |= SrcMods::ABSOLUTE,
                _ => break,
            }
            value = node.arg(0);
        }
        (value, mods)
    }

    /// A source for a vector instruction that takes floats.
    #[inline]
    pub fn float_src(&mut self, value: Value) -> Src {
        let (value, mods) = self.strip_signs(value, SrcMods::empty());
        let src = match self.func[value].ty {
            Type::F16 => self.half_src(value),
            ty if ty == Type::F32.vector(2) => self.pair_src(value),
            ty if ty.is_vector() => self.packed_src(value),
            _ => self.src(value),
        };
        src.with(mods)
    }

    /// A 16-bit value in whichever half it is.
    pub fn half_src(&mut self, value: Value) -> Src {
        match self.byte_of(value, 0) {
            (unit, 2) if unit.vreg().is_some() => Src::word(unit).with(SrcMods::HIGH),
            _ => self.src(value),
        }
    }

    /// A pair of values. Selectors make two halves from one constant or one register where they can.
    pub fn packed_src(&mut self, value: Value) -> Src {
        let ty = self.func[value].ty;
        let is_built = |node: &&Node| matches!(node.op, Op::BuildVector | Op::Aggregate | Op::Shuffle);
        let Some(node) = self.definition(value).filter(is_built).filter(|_| (ty.lanes(), ty.element_bits()) == (2, 16))
        else {
            return self.src(value);
        };
        let [first, second] = [0, 1].map(|lane| {
            let (source, lane) = self.lane_source(value, node, lane)?;
            Some(self.byte_of(source, 2 * lane))
        });
        let Some(((first, first_byte), (second, second_byte))) = first.or(second).zip(second.or(first)) else {
            return self.src(value);
        };
        let selected = if let (Some(low), Some(high)) = (first.bits(), second.bits()) {
            let halves = [low >> (8 * first_byte), high >> (8 * second_byte)];
            inline_halves(halves.map(|bits| bits as u16), operand_type(ty))
        } else {
            let is_one_register = first == second && first.vreg().is_some() && (first_byte | second_byte) % 2 == 0;
            is_one_register.then(|| Src::word(first).with(halves_read(first_byte != 0, second_byte != 0)))
        };
        selected.unwrap_or_else(|| self.src(value))
    }

    /// Does what a source's sign modifiers ask, with integer instructions.
    pub fn change_sign(&mut self, src: Src, signs: u64) -> Src {
        let (op, mask) = match (src.mods.contains(SrcMods::NEGATED), src.mods.contains(SrcMods::ABSOLUTE)) {
            (false, false) => return src.as_stored(),
            (true, false) => (Alu::XOR, signs),
            (false, true) => (Alu::AND, !signs),
            (true, true) => (Alu::OR, signs),
        };
        let ((low, high), (low_mask, high_mask)) = (src.halves(), Src::imm64(mask).halves());
        let low = self.word_op(op, low, low_mask);
        if src.is_pair() && high.low.kind() != planish_machine::OperandKind::Undefined {
            Src::pair(low, self.word_op(op, high, high_mask))
        } else {
            Src::pair(low, high)
        }
    }
}

impl Selector<'_> {
    pub fn float(&mut self, value: Value, node: &Node) -> Result<Src> {
        Ok(match node.op {
            Op::FNeg | Op::Intrinsic(Intrinsic::Fabs) if self.byte_size(node.ty) <= 8 => {
                let own = if node.op == Op::FNeg { SrcMods::NEGATED } else { SrcMods::ABSOLUTE };
                let (source, mods) = self.strip_signs(node.arg(0), own);
                let source = self.src(source).with(mods);
                self.change_sign(source, sign_mask(operand_type(node.ty)))
            }
            Op::Intrinsic(Intrinsic::Copysign) if !node.ty.is_vector() => self.copy_sign(node),
            _ => self.arithmetic(value, node).ok_or_else(|| self.refuse(node))?,
        })
    }

    fn copy_sign(&mut self, node: &Node) -> Src {
        let (magnitude, sign) = (self.src(node.arg(0)), self.src(node.arg(1)));
        let top = |src: Src| if src.is_pair() { src.halves().1 } else { src };
        let keep = Src::imm(!(1 << ((node.ty.element_bits() - 1) % 32)));
        let signed = self.valu(Opcode::V_BFI_B32, &[keep, top(magnitude), top(sign)]);
        if magnitude.is_pair() { Src::pair(magnitude, signed) } else { signed }
    }

    fn arithmetic(&mut self, value: Value, node: &Node) -> Option<Src> {
        let (forms, precision) = (forms(node.op)?, precision(node.ty)?);
        let args = self.func.args(value);
        if self.is_scalar(value) && self.gpu.has(Feature::ScalarFloat) && has_scalar_form(node) {
            return Some(self.scalar_arithmetic(node, args, forms.scalar?[precision]));
        }
        let special = self.multiply_add_floats(node).or_else(|| self.scale_result(node));
        if let Some(result) = special.or_else(|| self.extremes(node)) {
            return Some(result);
        }
        let mut sources: arrayvec::ArrayVec<Src, 3> = args.iter().map(|&arg| self.float_src(arg)).collect();
        let opcode = self.opcode_for(node.op, node.ty)?;
        match node.op {
            Op::FSub if node.ty.is_vector() || node.ty == Type::F64 => sources[1] = sources[1].negated(),
            Op::Intrinsic(Intrinsic::Canonicalize) => sources.push(sources[0]),
            _ => {}
        }
        if opcode == Opcode::V_PK_ADD_F32 && args.iter().any(|&arg| self.is_moved_between_lanes(arg)) {
            return Some(self.lane_by_lane(Opcode::V_ADD_F32, &sources));
        }
        Some(self.float_op(opcode, &sources))
    }

    pub fn opcode_for(&self, op: Op, ty: Type) -> Option<Opcode> {
        let forms = forms(op)?;
        let opcode = match ty.lanes() {
            1 => forms.plain[precision(ty)?],
            2 => (*forms.packed.get(precision(ty)?)?)?,
            _ => return None,
        };
        self.gpu.supports(opcode).then_some(opcode)
    }

    pub fn scale_by_power_of_two(&mut self, node: &Node) -> Result<Src> {
        let opcodes = [Opcode::V_LDEXP_F16, Opcode::V_LDEXP_F32, Opcode::V_LDEXP_F64];
        let precision = precision(node.ty).filter(|_| !node.ty.is_vector()).ok_or_else(|| self.refuse(node))?;
        let (source, mut exponent) = (self.float_src(node.arg(0)), self.src(node.arg(1)));
        if node.ty == Type::F16 {
            // The instruction reads only 16 bits of the exponent.
            exponent = self.valu(Opcode::V_MED3_I32, &[exponent, Src::imm(i16::MIN as u32), Src::imm(i16::MAX as u32)]);
        }
        Ok(self.valu(opcodes[precision], &[source, exponent]))
    }

    /// `v_div_scale`, whose first source must be the very same operand as one of the others.
    pub fn scale_for_division(&mut self, node: &Node) -> Units {
        let ty = self.func[node.arg(0)].ty;
        let opcode = if ty == Type::F64 { Opcode::V_DIV_SCALE_F64 } else { Opcode::V_DIV_SCALE_F32 };
        let [numerator, denominator] = [0, 1].map(|index| {
            let src = self.src(node.arg(index));
            if is_inline(src, operand_type(ty)) { src } else { self.src_in(VGPR, src) }
        });
        let scaled = if self.constant(node.arg(2)) == Some(1) { numerator } else { denominator };
        let [result, flag] = self.valu_with(opcode, &[scaled, denominator, numerator], Default::default());
        if self.constant(node.arg(2)) == Some(1) {
            self.prefer_vcc(flag);
        }
        result.units().chain(flag.units()).collect()
    }

    /// `v_div_fmas`, which takes its flag in VCC.
    pub fn finish_division(&mut self, value: Value, node: &Node) -> Src {
        let opcode = if node.ty == Type::F64 { Opcode::V_DIV_FMAS_F64 } else { Opcode::V_DIV_FMAS_F32 };
        let args = self.func.args(value);
        let mut sources = [0, 1, 2].map(|index| self.float_src(args[index]));
        let modifiers = self.legalize_vector(opcode, &mut sources, Default::default());
        let flag = self.value_in(SGPR, args[3]).fixed(planish_amdgpu_isa::Registers::VCC);
        let result = self.fresh(VGPR, self.unit_count(node.ty) as u32);
        self.emit_plain(opcode, &[result], &[sources[0], sources[1], sources[2], flag]).modifiers = modifiers;
        result
    }
}
