//! A random legal instruction stays legal when it is commuted or shrunk, and leaves the same values in its registers.

use libtest_mimic::Trial;
use planish_amdgpu_isa::{
    Accepts, Extension, Flags, Format, Gpu, InlineFloat, Inst, Modifiers, Opcode, Operand, OperandInfo, OperandType,
    SdwaSelect, SdwaUnused, commuted, shrink, verify,
};
use planish_sim::Buffer;
use planish_testing::Rng;

use crate::setup::{Mode, SETUPS, Setup, launch, random_trials};

const INSTRUCTIONS: usize = 60;
const LANES: usize = 4;
/// The instructions see so many VGPRs from `v8`, and as many SGPRs from `s8`.
const REGISTERS: u8 = 4;
/// What a run leaves for each lane: the VGPRs, the SGPRs, VCC and SCC.
const WORDS: usize = 16;

fn is_arithmetic(gpu: Gpu, opcode: Opcode) -> bool {
    use Format::*;
    let special = Flags::SIDE_EFFECTS | Flags::WRITES_EXEC | Flags::READS_M0 | Flags::CROSS_LANE | Flags::MATRIX;
    let can_change = opcode.commuted().is_some() || gpu.has_short_form(opcode) || opcode == Opcode::S_MOV_B32;
    matches!(opcode.format(), Sop1 | Sop2 | Sopc | Vop1 | Vop2 | Vopc | Vop3 | Vop3p)
        && gpu.supports(opcode)
        && can_change
        && opcode != Opcode::V_SCREEN_PARTITION_4SE_B32
        && !opcode.is(special | Flags::IGNORES_EXEC | Flags::PADDING)
        && gpu.operands(opcode).iter().all(|info| info.dwords(gpu) <= 2)
}

fn operand(random: &mut Rng, gpu: Gpu, info: &OperandInfo, is_result: bool) -> Operand {
    let number = 8 + random.u8(..REGISTERS) / info.dwords(gpu) as u8 * info.dwords(gpu) as u8;
    let takes_vgpr = info.accepts.contains(Accepts::VGPR);
    match random.u8(..10) {
        _ if info.accepts == Accepts::LITERAL => Operand::Literal,
        choice if takes_vgpr && (is_result || choice < 5) => Operand::Vgpr(number),
        0..3 => Operand::VCC,
        choice if is_result || choice < 7 => Operand::Sgpr(number),
        7 if info.ty.is_float() => Operand::Float(random.choice(InlineFloat::ALL).unwrap()),
        7 => Operand::Int(random.i8(-16..=64)),
        _ => Operand::Literal,
    }
}

fn modifiers(random: &mut Rng, gpu: Gpu, opcode: Opcode) -> Modifiers {
    use SdwaSelect::*;
    let all = Modifiers::NONE.with_neg(7).with_abs(7).with_op_sel(15).with_op_sel_hi(7).with_clamp(true);
    let chosen =
        Modifiers::from_bits(random.u64(..) & random.u64(..) & all.to_bits() & gpu.modifiers(opcode).to_bits());
    match random.u8(..4) {
        0 if gpu.supports_extension(opcode, Extension::Sdwa) => {
            let [first, second] = [(); 2].map(|()| random.choice([Byte0, Byte2, Word0, Word1, Dword]).unwrap());
            chosen.with_sdwa(Dword, SdwaUnused::Pad, first, second).with_sext(random.u8(..4))
        }
        0 | 1 => chosen,
        _ => opcode.default_modifiers(),
    }
}

/// A legal instruction, and what it becomes.
fn changed_instruction(random: &mut Rng, gpu: Gpu, opcodes: &[Opcode]) -> Option<[Inst; 2]> {
    let opcode = *random.choice(opcodes)?;
    let operands = gpu.operands(opcode).iter().enumerate();
    let operands: Vec<_> = operands.map(|(index, info)| operand(random, gpu, info, index < opcode.defs())).collect();
    // A literal fits a narrow operand, and is no NaN: which of two NaNs a result takes depends on their order.
    let mask = |info: &OperandInfo| match info.ty {
        OperandType::F64 => 0xc1ff_ffff,
        ty => (if ty.is_float() { 0xfbff_fbff } else { u32::MAX }) & (u32::MAX >> (32 - ty.bits().min(32))),
    };
    let literal = random.choice([40000, 1000, 0x4120_1234, -1000i32 as u32])?;
    let literal = gpu.operands(opcode).iter().fold(literal, |literal, info| literal & mask(info));
    let literal = if operands.contains(&Operand::Literal) { literal } else { 0 };
    let inst = Inst::new(opcode, &operands).with_literal(literal).with_modifiers(modifiers(random, gpu, opcode));
    verify(gpu, &inst).ok()?;
    let changed = match commuted(&inst).filter(|other| random.bool() && verify(gpu, other).is_ok()) {
        Some(other) => other,
        None => shrink(gpu, inst),
    };
    (changed != inst).then_some([inst, changed])
}

/// Runs each instruction from the same registers. Values are small, and are ordinary numbers in every float format.
fn run(setup: Setup, gpu: Gpu, insts: &[Inst], seed: u64) -> Result<Vec<u8>, String> {
    let (mut body, mut random) = (String::new(), Rng::with_seed(seed));
    let settle = if gpu.supports(Opcode::S_WAITCNT_DEPCTR) { "s_waitcnt_depctr 0" } else { "s_nop 7" };
    let results = "<4 x i32>, <4 x i32>, <2 x i32>, i32";
    for (index, inst) in insts.iter().enumerate() {
        let text = format!(
            r"s_mov_b64 vcc, 5\0As_cmp_eq_u32 0, 0\0A{settle}\0A{}\0A{settle}\0As_mov_b64 $2, vcc\0As_cselect_b32 $3, 1, 0",
            inst.display(gpu)
        );
        let constraints = "={v[8:11]},={s[8:11]},={s[12:13]},={s14},{v[8:11]},{s[8:11]},~{vcc},~{scc}";
        let asm = format!(r#"asm sideeffect "{text}", "{constraints}""#);
        body += &format!("%r{index} = call {{{results}}} {asm}(<4 x i32> %v, <4 x i32> %s)\n");
        body += &format!("%at{index} = getelementptr [{} x i32], ptr addrspace(1) %out, i32 {index}\n", LANES * WORDS);
        body += &format!("store {{{results}}} %r{index}, ptr addrspace(1) %at{index}\n");
    }
    let source = format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) noalias %results, ptr addrspace(4) noalias %inputs) {{
         %lane = call i32 @llvm.amdgcn.workitem.id.x()
         %out = getelementptr [{WORDS} x i32], ptr addrspace(1) %results, i32 %lane
         %in = getelementptr <4 x i32>, ptr addrspace(4) %inputs, i32 %lane
         %v = load <4 x i32>, ptr addrspace(4) %in
         %s = load <4 x i32>, ptr addrspace(4) %inputs
         {body} ret void }}"
    );
    let inputs = (0..LANES * 8).flat_map(|_| (random.u16(..) & 0x87ff | 0x4000).to_le_bytes()).collect();
    let mut buffers = [Buffer::new("results", vec![0; insts.len() * LANES * WORDS * 4]), Buffer::new("inputs", inputs)];
    setup.run(&source, &launch(1, LANES as u32, 2, &[]), &mut buffers, 0)?;
    Ok(std::mem::take(&mut buffers[0].data))
}

fn check(setup: Setup, seed: u64) -> Result<(), String> {
    let (gpu, mut random) = (Gpu::new(setup.cpu, setup.features).unwrap(), Rng::with_seed(seed));
    let opcodes: Vec<_> = Opcode::all().iter().copied().filter(|&opcode| is_arithmetic(gpu, opcode)).collect();
    let attempts = std::iter::repeat_with(|| changed_instruction(&mut random, gpu, &opcodes));
    let pairs: Vec<_> = attempts.flatten().take(INSTRUCTIONS).collect();
    let blame = |[before, after]: &[Inst; 2], fault: &str| {
        format!("`{}` became `{}`: {fault}", before.display(gpu), after.display(gpu))
    };
    pairs.iter().try_for_each(|pair| verify(gpu, &pair[1]).map_err(|error| blame(pair, error.rule)))?;
    let [before, after] =
        [0, 1].map(|side| run(setup, gpu, &pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>(), seed));
    let difference = before?.iter().zip(after?).position(|(&before, after)| before != after);
    difference.map_or(Ok(()), |at| Err(blame(&pairs[at / (LANES * WORDS * 4)], "the results differ")))
}

pub fn trials() -> Vec<Trial> {
    let setups: Vec<_> = SETUPS.into_iter().filter(|setup| setup.mode == Mode::Optimized).collect();
    random_trials("random_encodings", &setups, 2, check)
}
