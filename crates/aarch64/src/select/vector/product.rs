//! Multiplications: plain, widening, accumulating and by element.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Lane, LaneShift, Size};
use planish_ir::Intrinsic::*;
use planish_ir::{Node, Op, Type, Value};
use planish_machine::Operand;

use super::lane::{Place, place_of};
use super::shuffle::trace;
use super::widen::{self, Narrow, extended_factor};
use super::{Selector, arrangement, lane_bytes};
use crate::types::{total_bits, width_of};

/// What becomes of a product.
#[derive(Clone, Copy)]
pub enum Sum {
    Alone,
    Added(Value),
    Subtracted(Value),
}

/// For each kind of [`Sum`], the form by vector and the form by element.
pub type Family = [[Opcode; 2]; 3];

pub const FLOAT: Family = [[FMUL_V, FMUL_LANE], [FMLA, FMLA_LANE], [FMLS, FMLS_LANE]];
const INTEGER: Family = [[MUL_V, MUL_LANE], [MLA, MLA_LANE], [MLS, MLS_LANE]];
const UNSIGNED_LONG: Family = [[UMULL_V, UMULL_LANE], [UMLAL, UMLAL_LANE], [UMLSL, UMLSL_LANE]];
const SIGNED_LONG: Family = [[SMULL_V, SMULL_LANE], [SMLAL, SMLAL_LANE], [SMLSL, SMLSL_LANE]];
const SATURATING_LONG: Family = [[SQDMULL, SQDMULL_LANE], [SQDMLAL, SQDMLAL_LANE], [SQDMLSL, SQDMLSL_LANE]];

pub struct Product {
    family: Family,
    ty: Type,
    factors: [Narrow; 2],
    is_long: bool,
}

/// The lane that is in all of a vector's. A lane of 16 bits would have to be in one of the first 16 registers.
fn as_splat(s: &Selector, value: Value) -> Option<Place> {
    let (node, size) = (&s.func[value], lane_bytes(s.ty(value)));
    let args = s.func.args(value);
    match node.op {
        _ if size < 4 || !s.is_no_colder(value) => None,
        Op::BuildVector if args.iter().all(|&lane| lane == args[0]) => place_of(s, args[0]),
        Op::Shuffle if s.func.shuffle_mask(value).windows(2).all(|pair| pair[0] == pair[1]) => {
            trace(s, Place { value, offset: 0 }, 1)
        }
        _ => None,
    }
}

impl Product {
    pub fn new(family: Family, ty: Type, x: Value, y: Value) -> Product {
        Product { family, ty, factors: [x, y].map(Narrow::Value), is_long: false }
    }

    /// The integer product that a node computes, if one instruction can.
    pub fn of(s: &Selector, node: &Node) -> Option<Product> {
        let long = |family, factors| Product { family, ty: node.ty, factors, is_long: true };
        let family = match node.op {
            Op::Intrinsic(Aarch64NeonUmull) => UNSIGNED_LONG,
            Op::Intrinsic(Aarch64NeonSmull) => SIGNED_LONG,
            Op::Intrinsic(Aarch64NeonSqdmull) if width_of(node.ty) > 16 => SATURATING_LONG,
            Op::Mul => {
                let extending = |family, is_signed| {
                    let factor = |index| extended_factor(s, node.arg(index), is_signed);
                    Some(long(family, [factor(0)?, factor(1)?]))
                };
                let plain =
                    || (width_of(node.ty) < 64).then(|| Product::new(INTEGER, node.ty, node.arg(0), node.arg(1)));
                return extending(UNSIGNED_LONG, false).or_else(|| extending(SIGNED_LONG, true)).or_else(plain);
            }
            _ => return None,
        };
        Some(long(family, [node.arg(0), node.arg(1)].map(Narrow::Value)))
    }

    /// Whether its sums saturate.
    pub fn saturates(&self) -> bool {
        self.family == SATURATING_LONG
    }

    pub fn emit(&self, s: &mut Selector, sum: Sum) -> Operand {
        let splat = |index: usize| Some((index, as_splat(s, self.factors[index].value()?)?));
        let by_element = splat(1).or_else(|| splat(0));
        let vectors = by_element.map_or(&self.factors[..], |(index, _)| &self.factors[1 - index..][..1]);
        let (size, mut uses) = if self.is_long {
            widen::read(s, lane_bytes(self.ty) / 2, vectors)
        } else {
            (arrangement(self.ty), vectors.iter().filter_map(|factor| Some(s.reg(factor.value()?))).collect())
        };
        uses.extend(by_element.map(|(_, lane)| s.reg(lane.value)));
        let modifiers = size.with(Lane::factor(by_element.map_or(0, |(_, lane)| lane.offset)));
        let (row, old) = match sum {
            Sum::Alone => (0, None),
            Sum::Added(old) => (1, Some(s.reg(old))),
            Sum::Subtracted(old) => (2, Some(s.reg(old))),
        };
        s.simd_into(self.family[row][usize::from(by_element.is_some())], modifiers, old, &uses)
    }
}

pub fn select(s: &mut Selector, node: &Node) -> Operand {
    if let Some(product) = Product::of(s, node) {
        return product.emit(s, Sum::Alone);
    }
    // Lanes of 64 bits: the two cross products of the halves, moved up, and the whole product of the lower halves.
    let (x, y) = (s.reg(node.arg(0)), s.reg(node.arg(1)));
    let swapped = s.simd(REV64, Size::S4, &[y]);
    let crossed = s.simd(MUL_V, Size::S4, &[x, swapped]);
    let sum = s.simd(UADDLP, Size::S4, &[crossed]);
    let shift = LaneShift::left(Size::D2, 32).expect("it is half of a lane");
    let upper = s.simd(SHL, Size::D2.with(shift), &[sum]);
    let lower = [x, y].map(|factor| s.simd(XTN, Size::S2, &[factor]));
    s.simd_into(UMLAL, Size::S2, upper, &lower)
}

/// The upper halves of the products.
pub fn select_high(s: &mut Selector, node: &Node) -> Operand {
    let (opcode, bytes) = (if node.op == Op::SMulHigh { SMULL_V } else { UMULL_V }, lane_bytes(node.ty));
    let mut half = |is_upper| s.simd_of(opcode, Size::arrangement(bytes, is_upper), &[node.arg(0), node.arg(1)]);
    let lower = half(false);
    let upper = if total_bits(node.ty) > 64 { half(true) } else { lower };
    s.simd(UZP2, Size::arrangement(bytes, true), &[lower, upper])
}
