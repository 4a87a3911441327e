//! Every latency and rate of the timing model, with its source. `docs/reference/timing.md` names the sources in full.
//!
//! - **mca**: what `llvm-mca-22` reports for the chip. On CDNA it counts issue slots of four cycles.
//! - **aco**: the cycle estimator of Mesa's ACO compiler, `aco_statistics.cpp`.
//! - **amd**: AMD's descriptions of the compute unit, of LDS and of the matrix instructions.

use crate::chip::Chip;

/// The kinds of arithmetic that differ in speed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Scalar,
    ScalarFloat,
    Vector,
    /// A conversion to or from `f32`.
    Conversion,
    /// A shift or comparison of 64-bit integers.
    Wide,
    /// A product of 32-bit integers.
    Product,
    Transcendental,
    /// A transcendental from an SGPR to an SGPR.
    ScalarTranscendental,
    Double,
    DoubleTranscendental,
}

/// In cycles.
#[derive(Clone, Copy)]
pub struct Speed {
    /// From its issue until its result can be read (mca).
    pub latency: u32,
    /// Until its unit takes another instruction (aco; on CDNA, and for `f64`, it follows from the latency).
    pub busy: u32,
    /// Until the unit beside the vector unit does: that for transcendentals on RDNA, and for matrices on CDNA.
    pub side: u32,
}

pub fn speed(chip: Chip, class: Class) -> Speed {
    #[rustfmt::skip]
    let [cdna, rdna2, later] = match class {
        //                              CDNA          RDNA 2        RDNA 3 and 4
        Class::Scalar               => [[ 4,  4, 0], [ 2,  1,  0], [ 2,  1,  0]],
        Class::ScalarFloat          => [[ 4,  4, 0], [ 2,  1,  0], [ 4,  1,  0]],
        Class::Vector               => [[ 4,  4, 0], [ 5,  1,  0], [ 5,  1,  0]],
        Class::Conversion           => [[16, 16, 0], [ 5,  1,  0], [ 5,  1,  0]],
        Class::Wide                 => [[ 4,  4, 0], [ 6,  2,  2], [ 6,  2,  2]],
        Class::Product              => [[ 4,  4, 0], [ 8,  4,  4], [ 8,  4,  4]],
        Class::Transcendental       => [[16, 16, 0], [10,  1,  4], [10,  1,  4]],
        Class::ScalarTranscendental => [[16, 16, 0], [10,  1,  4], [ 7,  1,  1]],
        Class::Double               => [[ 4,  4, 0], [22, 16, 16], [38, 32, 32]],
        Class::DoubleTranscendental => [[16, 16, 0], [24, 16, 16], [40, 32, 32]],
    };
    let [latency, busy, side] = match chip {
        Chip::Cdna2 | Chip::Cdna3 | Chip::Cdna4 => cdna,
        Chip::Rdna2 => rdna2,
        _ => later,
    };
    Speed { latency, busy, side }
}

/// Cycles between two instructions of one wave, and in one pass of an MFMA (amd).
pub fn issue_interval(chip: Chip) -> u32 {
    if chip.is_cdna() { 4 } else { 1 }
}

/// The cycles for which a WMMA with this K and so many bits an input holds the vector unit (aco, amd).
pub fn wmma_cycles(chip: Chip, dense_k: u32, bits: u32) -> u32 {
    match chip {
        Chip::Rdna4 => (dense_k * bits / 16).max(8),
        _ if bits == 4 => 16,
        _ => 32,
    }
}

/// Latencies that mca gives alike for every chip.
pub const TAKEN_BRANCH: u32 = 32;
pub const SCALAR_LOAD: u64 = 20;
pub const LDS_ACCESS: u64 = 20;
pub const GLOBAL_ACCESS: u64 = 320;

/// Cycles for each unit of `s_sleep` (amd).
pub const SLEEP: u32 = 64;

/// LDS serves one dword from each bank in a cycle (amd).
pub fn lds_banks(chip: Chip) -> usize {
    if chip == Chip::Cdna4 { 64 } else { 32 }
}

/// The vector cache serves one line of so many bytes in a cycle (amd).
pub fn cache_line(chip: Chip) -> u64 {
    if chip == Chip::Cdna2 { 64 } else { 128 }
}

/// The SIMDs that share one path to LDS and one to the vector cache (amd).
pub fn simds_per_port(chip: Chip) -> usize {
    if chip.is_cdna() { 4 } else { 2 }
}
