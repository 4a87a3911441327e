//! Runs the small programs in this folder.
//!
//! `== name: processors` starts a program; `+feature`, `groups=N` and `waves=N` may follow the processors. It has 64
//! VGPRs, 1024 bytes of LDS and 64 of scratch, and `s[0:1]` points at 1024 zero bytes. Besides assembly:
//!
//! - `-> v1 = 5 6` says what the first lanes of a register hold at the end;
//! - `!! text` says that the program faults with this text, unless it is run with its lines that start with `?`.

mod division;
mod start;
mod timing;

use std::collections::HashMap;

use planish_amdgpu_isa::code_object::{self, KernelDescriptor, KernelMetadata, ValueKind};
use planish_amdgpu_isa::{Flags, Format, Gpu, Inst, Opcode, Operand, OperandInfo, parse, verify};

use crate::chip::Chip;
use crate::instruction::{Layout, Site};
use crate::kernel::Kernel;
use crate::memory::{Block, CODE_BASE};
use crate::{Argument, Buffer, Error, Launch, Level, Module, Rule, Statistics, execute, mapped};

/// Lines may be in gfx11's spelling on any chip, if they start with `@`.
fn assemble<'a>(gpu: Gpu, lines: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let (mut labels, mut insts, mut size) = (HashMap::new(), Vec::new(), 0);
    for line in lines {
        let (dialect, text) =
            line.strip_prefix('@').map_or((gpu, line), |text| (Gpu::new("gfx1100", "").unwrap(), text));
        let parsed = parse(dialect, text).unwrap_or_else(|error| panic!("{line}: {error}"));
        labels.extend(parsed.label.map(|label| (label, size)));
        if let Some(inst) = parsed.inst {
            size += inst.size(gpu) as i32;
            insts.push((inst, parsed.symbol, size));
        }
    }
    let mut code = Vec::new();
    for (mut inst, symbol, next) in insts {
        if let Some(symbol) = symbol {
            inst.modifiers = inst.modifiers.with_simm16(((labels[symbol.name] - next) / 4) as u16);
        }
        inst.encode(gpu, &mut code);
    }
    code
}

fn wait_for_everything(gpu: Gpu) -> &'static [&'static str] {
    match Chip::of(gpu) {
        chip if chip.is_cdna() => &["s_waitcnt 0", "s_nop 15", "s_nop 15"],
        _ => &["s_waitcnt 0", "s_waitcnt_depctr 0"],
    }
}

/// Runs `body` on `data`, and returns the final lanes of each register in `shown`.
fn run(gpu: Gpu, body: &[&str], shown: &[&str], grid: [u32; 2], data: Vec<u8>) -> Result<Vec<Vec<u32>>, Error> {
    run_with(gpu, body, shown, settings(gpu, grid), data)
}

fn run_with(gpu: Gpu, body: &[&str], shown: &[&str], settings: Launch, data: Vec<u8>) -> Result<Vec<Vec<u32>>, Error> {
    let start = ["@s_load_b64 s[40:41], s[0:1], 8", "s_nop 0", "@s_load_b64 s[0:1], s[0:1], 0", "s_waitcnt 0"];
    let lane = ["s_mov_b64 exec, -1", "v_mbcnt_lo_u32_b32 v62, -1, 0", "v_mbcnt_hi_u32_b32 v62, -1, v62"];
    let lines = [&start, body, wait_for_everything(gpu), &lane, &["v_lshlrev_b32 v62, 2, v62"]].concat();
    let mut lines: Vec<_> = lines.into_iter().map(String::from).collect();
    for register in shown {
        lines.push(format!("v_mov_b32 v63, {register}"));
        // Every wave does this, and the last one wins.
        lines.extend(["@global_atomic_swap_b32 v62, v63, s[40:41]".into(), "@v_add_nc_u32_e32 v62, 0x100, v62".into()]);
    }
    lines.push("s_endpgm".into());
    let mut buffers = [Buffer::new("data", data), Buffer::new("registers", vec![0; 256 * shown.len()])];
    launch(gpu, assemble(gpu, lines.iter().map(String::as_str)), 64, &settings, &mut buffers)?;
    let words = |lanes: &[u8]| lanes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    Ok(buffers[1].data.chunks(256).map(words).collect())
}

fn settings(gpu: Gpu, [groups, waves]: [u32; 2]) -> Launch {
    let arguments = vec![Argument::Buffer(0), Argument::Buffer(1)];
    let mut launch = Launch::new("test", [groups, 1, 1], [waves * gpu.wave_size(), 1, 1], arguments);
    (launch.dynamic_lds, launch.step_limit, launch.strict) = (1024, 50_000, true);
    launch.rules.set(Rule::Approximation, Level::Off);
    launch
}

/// Runs bare code, with so many vector registers, as a kernel whose arguments are the two buffers.
fn launch(
    gpu: Gpu,
    image: Vec<u8>,
    vgprs: u32,
    launch: &Launch,
    buffers: &mut [Buffer; 2],
) -> Result<Statistics, Error> {
    run_kernel(kernel(gpu, &image, vgprs), &image, launch, buffers)
}

fn run_kernel(kernel: Kernel, image: &[u8], launch: &Launch, buffers: &mut [Buffer]) -> Result<Statistics, Error> {
    let module = Module::new(Block::holding(image)?, CODE_BASE, vec![kernel], Default::default())?;
    module.launch(launch, &mut mapped(buffers), &Vec::new, &mut ())
}

fn kernel(gpu: Gpu, image: &[u8], vgprs: u32) -> Kernel {
    let mut descriptor = KernelDescriptor::new(gpu);
    (descriptor.vgprs, descriptor.accum_offset, descriptor.sgprs) = (vgprs, vgprs.min(256), 112);
    (descriptor.user_sgpr_kernarg_segment_ptr, descriptor.user_sgpr_count) = (true, 16);
    (descriptor.private_segment_fixed_size, descriptor.enable_private_segment) = (64, true);
    let metadata = KernelMetadata {
        name: "test".into(),
        args: [0, 8].map(|offset| code_object::Argument::new(offset, 8, ValueKind::GlobalBuffer)).into(),
        kernarg_segment_size: 16,
        private_segment_fixed_size: 64,
        wavefront_size: gpu.wave_size(),
        max_flat_workgroup_size: 1024,
        ..KernelMetadata::default()
    };
    let code = 0..image.len();
    Kernel { gpu, code, metadata, descriptor, descriptor_offset: 0, entry: 0, sets_flat_scratch: false }
}

fn number(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i32>().unwrap() as u32,
    }
}

/// What is wrong with one program on one chip.
fn failures(gpu: Gpu, grid: [u32; 2], lines: &[&str]) -> Vec<String> {
    let marked = |mark: &'static str| lines.iter().filter_map(move |line| line.strip_prefix(mark));
    let (shown, values): (Vec<_>, Vec<_>) = marked("-> ").filter_map(|line| line.split_once(" = ")).unzip();
    let code: Vec<_> = lines.iter().copied().filter(|line| !line.starts_with(['-', '!'])).collect();
    let (fault, mut failures) = (marked("!! ").next(), Vec::new());
    if let Some(fault) = fault {
        let bare: Vec<_> = code.iter().copied().filter(|line| !line.starts_with('?')).collect();
        match run(gpu, &bare, &[], grid, vec![0; 1024]) {
            Err(error) if error.to_string().contains(fault) => {}
            other => failures.push(format!("expected {fault:?}, got {other:?}")),
        }
    }
    if fault.is_none() || marked("? ").next().is_some() {
        let fixed: Vec<_> = code.iter().map(|line| line.trim_start_matches("? ")).collect();
        let registers =
            run(gpu, &fixed, &shown, grid, vec![0; 1024]).inspect_err(|error| failures.push(error.to_string()));
        for ((register, values), lanes) in shown.iter().zip(values).zip(registers.unwrap_or_default()) {
            let expected: Vec<_> = values.split(' ').map(number).collect();
            if !lanes.starts_with(&expected) {
                failures.push(format!("{register} is {:x?}, not {expected:x?}", &lanes[..expected.len()]));
            }
        }
    }
    failures
}

fn check_file(text: &str) {
    let mut all = Vec::new();
    for program in text.split("== ").skip(1) {
        let lines: Vec<_> = program.lines().collect();
        let (name, settings) = lines[0].rsplit_once(": ").unwrap();
        let setting = |prefix| settings.split(' ').find_map(|word| word.strip_prefix(prefix));
        let grid = ["groups=", "waves="].map(|key| setting(key).map_or(1, number));
        for processor in settings.split(' ').filter(|word| word.starts_with("gfx")) {
            let gpu = Gpu::new(processor, setting("+").unwrap_or("")).unwrap();
            all.extend(failures(gpu, grid, &lines[1..]).iter().map(|failure| format!("{name}, {gpu}: {failure}")));
        }
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

macro_rules! file_tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_file(include_str!(concat!(stringify!($name), ".txt")));
        }
    )*};
}
file_tests!(scalar vector memory counters hazards races mistakes);

#[test]
fn a_large_launch_gives_the_same_on_any_number_of_threads() {
    let gpu = Gpu::new("gfx1201", "").unwrap();
    let program = "s_load_b64 s[0:1], s[0:1], 0; v_dual_mov_b32 v1, ttmp9 :: v_dual_mov_b32 v2, ttmp9; s_wait_kmcnt 0;
        v_add_nc_u32 v2, 1, v2; global_store_b8 v1, v2, s[0:1]; s_endpgm";
    let code = assemble(gpu, program.split(';').map(str::trim));
    let [one, three] = [1, 3].map(|threads| {
        let mut buffers = [Buffer::new("a", vec![0; 1000]), Buffer::new("b", Vec::new())];
        let statistics = launch(gpu, code.clone(), 8, &Launch { threads, ..settings(gpu, [1000, 1]) }, &mut buffers);
        assert!(buffers[0].data.iter().zip(1..).all(|(&byte, group)| byte == group as u8), "{statistics:?}");
        statistics.unwrap().to_json()
    });
    assert_eq!(one, three);
}

/// The instructions that are refused, by a piece of their names. `docs/reference/simulator.md` lists the same kinds.
const REFUSED: &str = "image_ bvh v_interp v_screen _direct_ _param_ _gs_ _ordered_ ds_gws _block \
    buffer_store_lds s_atomic s_buffer_atomic s_buffer_store s_scratch s_store_dword s_subvector s_alloc_vgpr s_barrier_init \
    s_barrier_join s_barrier_leave s_get_barrier _fork s_cbranch_join s_endpgm_saved s_rfe s_sendmsghalt s_setkill \
    s_setvskip v_illegal v_mfma_ld_scale";
/// These are modelled for some values of their immediate, which the programs above use.
const BY_IMMEDIATE: &str = "s_barrier_signal s_barrier_wait s_getreg s_setreg s_sendmsg s_sethalt";

/// An operand of the first kind that is accepted.
fn any_operand(info: &OperandInfo) -> Operand {
    let kinds = [Operand::Vgpr(0), Operand::Agpr(0), Operand::Sgpr(0), Operand::Literal];
    kinds.into_iter().find(|&operand| info.accepts.allows(operand)).unwrap_or_default()
}

#[test]
fn every_other_instruction_is_modelled() {
    let left_out: Vec<_> = REFUSED.split_whitespace().chain(BY_IMMEDIATE.split(' ')).collect();
    let is_left_out = |opcode: Opcode| {
        opcode.format() == Format::Export || left_out.iter().any(|piece| opcode.name().contains(piece))
    };
    let wanted: Vec<_> = Opcode::all().iter().copied().filter(|&opcode| !is_left_out(opcode)).collect();
    for name in ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150", "gfx1201"] {
        let (gpu, layout) = (Gpu::new(name, "").unwrap(), Layout { sgprs: 102, vgprs: 64, agprs: 64 });
        let is_missing = |&&opcode: &&Opcode| {
            let operands: Vec<_> = gpu.operands(opcode).iter().map(any_operand).collect();
            execute::action(&Site::new(&Inst::new(opcode, &operands), gpu, layout, 0, 4)).is_err()
        };
        let missing: Vec<_> = wanted.iter().filter(|&&opcode| gpu.supports(opcode)).filter(is_missing).collect();
        assert!(missing.is_empty(), "{name}: {missing:?}");
    }
}

/// Also checks that the sample is not all refusals.
#[test]
fn no_instruction_makes_the_simulator_panic() {
    let (mut random, mut finished) = (planish_testing::random(), 0);
    for name in ["gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let gpu = Gpu::new(name, "").unwrap().with_wave_size(32 << random.u32(..2));
        for &opcode in Opcode::all().iter().filter(|&&opcode| gpu.supports(opcode)) {
            let mut inst = Inst::new(opcode, &gpu.operands(opcode).iter().map(any_operand).collect::<Vec<_>>());
            inst.short = !gpu.has_long_form(opcode);
            if verify(gpu, &inst).is_err() || opcode.is(Flags::BRANCH) {
                continue;
            }
            let mut code = Vec::new();
            inst.encode(gpu, &mut code);
            for _ in 0..4 {
                let bit = random.usize(..8 * code.len());
                code[bit / 8] ^= 1 << (bit % 8);
            }
            Inst::new(Opcode::S_ENDPGM, &[]).encode(gpu, &mut code);
            let mut buffers = ["a", "b"].map(|name| Buffer::new(name, Vec::new()));
            finished +=
                u32::from(launch(gpu, code, gpu.addressable_vgprs(), &settings(gpu, [1, 1]), &mut buffers).is_ok());
        }
    }
    assert!(finished > 500, "{finished}");
}
