//! Seeded instructions and waves, for tests that compare two ways of running one instruction.

use planish_amdgpu_isa::{Flags, Gpu, Inst, Opcode, Operand, OperandInfo, Unit, verify};
use planish_testing::Rng;

use crate::instruction::{Layout, Site};
use crate::memory::Junk;
use crate::number::Mode;
use crate::wave::{EXEC, Wave};

pub const LAYOUT: Layout = Layout { sgprs: 102, vgprs: 96, agprs: 0 };
/// Where results go. Sources are below it, and a matrix's C is after the longest result.
const RESULT: u8 = 16;

/// Each wanted vector instruction of a chip: plain, and then up to `variants` times with bits of its encoding flipped.
pub fn sites(gpu: Gpu, is_wanted: fn(Opcode) -> bool, variants: usize, random: &mut Rng) -> Vec<Site> {
    let mut all = Vec::new();
    for &opcode in Opcode::all().iter().filter(|&&op| gpu.supports(op) && op.unit() == Unit::Valu && is_wanted(op)) {
        let operand = |(info, first): (&OperandInfo, u8)| {
            let kinds = [Operand::Vgpr(first), Operand::Sgpr(8), Operand::Literal];
            kinds.into_iter().find(|&operand| info.accepts.allows(operand)).unwrap_or_default()
        };
        let firsts = [RESULT, 0, 8, if opcode.is(Flags::MATRIX) { RESULT + 32 } else { 2 }, 4, 6];
        let mut plain = Inst::new(opcode, &gpu.operands(opcode).iter().zip(firsts).map(operand).collect::<Vec<_>>());
        plain.short = !gpu.has_long_form(opcode);
        if verify(gpu, &plain).is_err() {
            continue;
        }
        let mut code = Vec::new();
        plain.encode(gpu, &mut code);
        let variant = |_| {
            let mut code = code.clone();
            for _ in 0..3 {
                let bit = random.usize(..8 * code.len());
                code[bit / 8] ^= 1 << (bit % 8);
            }
            Some(Inst::decode(gpu, &code).ok()?.0).filter(|inst| inst.opcode == opcode && verify(gpu, inst).is_ok())
        };
        let insts = [plain].into_iter().chain((0..8 * variants).filter_map(variant));
        let sites = insts.map(|inst| Site::new(&inst, gpu, LAYOUT, 0, 0));
        all.extend(sites.filter(|site| site.check_registers().is_ok()).take(1 + variants));
    }
    all
}

/// With every lane on, in the usual mode.
pub fn plain_wave(gpu: Gpu) -> Wave {
    let mut wave = Wave::new(gpu.wave_size() as usize, LAYOUT.spare(), 0, &mut Junk::Constant(0));
    wave.mode = Mode(Mode::KEEPS_DENORMALS | Mode::IEEE);
    wave.set_mask(EXEC, u64::MAX);
    wave
}

/// With edge cases in its first registers, and often in an unusual mode or with lanes off.
pub fn wave(gpu: Gpu, vgprs: usize, seed: u64) -> Wave {
    let (mut wave, mut random) = (plain_wave(gpu), Rng::with_seed(seed));
    // One NaN sends a whole wave the general way, so most waves have none.
    let is_tame = random.u8(..4) != 0;
    wave.tuple_mut(0, vgprs).fill_with(|| word(is_tame, &mut random));
    (0..EXEC).for_each(|register| wave.set_scalar(register, word(is_tame, &mut random)));
    if random.u8(..4) == 0 {
        wave.mode = Mode(random.u32(..) & (0x3ff | Mode::FP16_OVERFLOW));
    }
    wave.perturbs = random.u8(..4) == 0;
    if random.bool() {
        wave.set_mask(EXEC, random.u64(..));
    }
    wave
}

/// Everything that an instruction may have written.
pub fn results(wave: &Wave) -> Vec<u32> {
    let mut words = wave.tuple(0, LAYOUT.vgprs.into()).to_vec();
    words.extend((0..=u8::MAX).map(|register| wave.scalar(register)));
    words
}

/// Often an edge case, as an integer, a float or two halves. With `is_tame` it is no NaN, and no half of it is.
fn word(is_tame: bool, random: &mut Rng) -> u32 {
    const EDGES: [u32; 12] = [
        0,
        1,
        31,
        0x7f_ffff,
        0x80_0000,
        0x3f80_0000,
        0x3c00_3c00,
        0x477f_f000,
        0x7f7f_ffff,
        0x7f80_0000,
        0x7f80_7c01,
        0x7fff_ffff,
    ];
    let bits = random.u64(..);
    let (choice, bits) = (bits >> 62, bits as u32);
    let word = match choice {
        0 => EDGES[bits as usize % EDGES.len()] | bits & 1 << 31,
        1 => bits & 0x83ff_ffff | 0x3c00_0000,
        2 => bits & 0x83ff_ffff | 0x4000_0000,
        _ => bits,
    };
    if is_tame { word & !(word >> 1 & 0x2000_2000) } else { word }
}
