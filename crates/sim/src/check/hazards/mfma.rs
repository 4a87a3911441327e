//! The wait states that must follow an MFMA, which depend on how many passes it takes.

use planish_amdgpu_isa::Role;

use crate::check::{Facts, RegisterSet};
use crate::chip::Chip;
use crate::instruction::Shape;
use crate::number::Type;

/// The most wait states that any instruction needs after an MFMA.
pub const REACH: u8 = 20;

/// The pipeline that runs an MFMA. CDNA 2 treats `f32` like the narrower types.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipe {
    Xdl,
    Single,
    Double,
}

fn pipe(chip: Chip, shape: &Shape) -> Pipe {
    match shape.a {
        Type::Double => Pipe::Double,
        Type::F32 if chip != Chip::Cdna2 && !shape.xf32 => Pipe::Single,
        _ => Pipe::Xdl,
    }
}

pub fn is_double(facts: &Facts) -> bool {
    facts.matrix.is_some_and(|shape| shape.a == Type::Double)
}

pub fn passes(chip: Chip, shape: &Shape) -> u8 {
    let has_8_bit_input = shape.any_width && (shape.a.bits() == 8 || shape.b.bits() == 8);
    let is_half_rate = chip == Chip::Cdna2 || shape.blocks > 1 || pipe(chip, shape) != Pipe::Xdl || has_8_bit_input;
    if shape.m == 4 { 2 } else { (shape.m as u8 / 4) << u8::from(is_half_rate) }
}

/// A sparse MFMA accumulates into its destination.
fn accumulator(facts: &Facts) -> RegisterSet {
    facts.operand(if facts.is(&["v_smfmac"]) { Role::Vdst } else { Role::Src2 })
}

/// The most wait states that `then` needs after `first`, if that is an MFMA, and the reason. `left` is what of its
/// result has not been replaced.
pub fn wait_states(chip: Chip, first: &Facts, left: RegisterSet, then: &Facts) -> Option<(u8, &'static str)> {
    let (shape, next) = (&first.matrix?, then.matrix.map(|shape| pipe(chip, &shape)));
    let (p, into_xdl) = (passes(chip, shape), next == Some(Pipe::Xdl));
    let (short, unless_xdl) = (if p == 2 { 2 } else { 0 }, |states| if into_xdl { 0 } else { states });
    // `chained`: the same opcode takes exactly its result as C. `overlapped`: any other MFMA has some of it in C.
    #[rustfmt::skip]
    let [chained, overlapped, valu_reads, memory_reads, overwritten, c_overwritten] = match (pipe(chip, shape), chip) {
        (Pipe::Xdl, Chip::Cdna2)           => [0, p + u8::from(next == Some(Pipe::Double)), p + 3, p + 3, p + 3, p - 1],
        (Pipe::Xdl, Chip::Cdna3)           => [short, p + 1, p + 3, p + 3, p + 3, p - 1],
        (Pipe::Xdl, _) if p == 2           => [2, 3 + u8::from(into_xdl), 5, 5, 5, 1],
        (Pipe::Xdl, _)                     => [0, p + 2, p + 4, p + 4, p + 4, p - 1],
        (Pipe::Single, _)                  => [short, unless_xdl(p), p + 2, p + 2, p + 2, 0],
        (Pipe::Double, _) if shape.m == 4  => [4, unless_xdl(4), 6, 9, 6, 0],
        (Pipe::Double, Chip::Cdna4)        => [0, unless_xdl(17), 19, 18, 11, 0],
        (Pipe::Double, _)                  => [0, unless_xdl(9), 11, 18, 11, 0],
    };
    let result = &first.writes;
    let cases = if then.matrix.is_some() {
        let (c, factors) = (accumulator(then), then.operand(Role::Src0) | then.operand(Role::Src1));
        let is_chained = c == *result && then.opcode == first.opcode;
        [
            (is_chained, chained, "an MFMA accumulates onto the result of an MFMA"),
            (!is_chained && c.meets(&left), overlapped, "C overlaps the result of a different MFMA"),
            (result.meets(&(factors | (then.reads - c))), valu_reads, "an MFMA multiplies the result of an MFMA"),
        ]
    } else {
        let reads = if then.is_valu() { valu_reads } else { memory_reads };
        [
            (then.reads.meets(result), reads, "the result of an MFMA is read"),
            (then.writes.meets(result), overwritten, "the result of an MFMA is overwritten"),
            (then.writes.meets(&accumulator(first)), c_overwritten, "the C input of an MFMA is overwritten"),
        ]
    };
    cases.into_iter().filter(|&(applies, ..)| applies).map(|(_, states, what)| (states, what)).max()
}
