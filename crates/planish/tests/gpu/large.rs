//! Kernels too long to keep as files.

use std::fmt::Write;

use libtest_mimic::{Failed, Trial};
use planish_sim::{Argument, Buffer, Launch};

use crate::setup::{Mode, SETUPS, Setup};

const LANES: u32 = 64;

pub fn trials() -> Vec<Trial> {
    let setups = SETUPS.into_iter().enumerate().filter(|(_, setup)| setup.mode == Mode::Optimized);
    let trials = |(index, setup)| {
        let nest = Trial::test(format!("masks_overflow_to_memory_{index}"), move || nest(setup));
        [nest, Trial::test(format!("switch_is_laid_out_anew_{index}"), move || switch(setup))]
    };
    setups.flat_map(trials).collect()
}

/// Each level keeps a lane mask, and there are more than the lanes of VGPRs have room for.
fn nest(setup: Setup) -> Result<(), Failed> {
    const DEPTH: u32 = 700;
    const LEVELS_A_LANE: u32 = 12;
    let mut source = format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %depth = mul i32 %lane, {LEVELS_A_LANE}
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          br label %down0\n"
    );
    for level in 0..DEPTH {
        let next = level + 1;
        writeln!(source, "down{level}: %more{level} = icmp ugt i32 %depth, {level}")?;
        writeln!(source, "br i1 %more{level}, label %down{next}, label %up{level}")?;
        writeln!(source, "up{next}: %old{level} = load volatile i32, ptr addrspace(1) %at")?;
        writeln!(source, "%new{level} = add i32 %old{level}, {next}")?;
        writeln!(source, "store volatile i32 %new{level}, ptr addrspace(1) %at\nbr label %up{level}")?;
    }
    writeln!(source, "down{DEPTH}: br label %up{DEPTH}\nup0: ret void\n}}")?;

    expect(setup, &source, |lane| (1..=DEPTH.min(lane * LEVELS_A_LANE)).sum())
}

/// There are so many cases that the function's values get new numbers: its constants, phis and ranges too.
fn switch(setup: Setup) -> Result<(), Failed> {
    const CASES: u32 = 1100;
    const FACTOR: u32 = 2_654_435_761;
    let mut source = format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out) {{
        entry:
          %lane = call range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          %case = mul i32 %lane, 20
          %key = mul i32 %case, {FACTOR}
          switch i32 %key, label %done [\n"
    );
    (0..CASES).try_for_each(|case| writeln!(source, "i32 {}, label %case{case}", case.wrapping_mul(FACTOR)))?;
    let mut phi = String::from("[<i32 7, i32 3>, %entry]");
    source += "]\n";
    for case in 0..CASES {
        writeln!(source, "case{case}: %pair{case} = insertelement <2 x i32> <i32 {case}, i32 0>, i32 %lane, i32 1")?;
        writeln!(source, "br label %done")?;
        write!(phi, ", [%pair{case}, %case{case}]")?;
    }
    writeln!(source, "done: %pair = phi <2 x i32> {phi}\n%sum = call i32 @llvm.vector.reduce.add(<2 x i32> %pair)")?;
    writeln!(source, "store i32 %sum, ptr addrspace(1) %at\nret void\n}}")?;
    expect(setup, &source, |lane| if 20 * lane < CASES { 21 * lane } else { 10 })
}

fn expect(setup: Setup, source: &str, of_lane: impl Fn(u32) -> u32) -> Result<(), Failed> {
    let mut buffers = [Buffer::new("out", vec![0; 4 * LANES as usize])];
    setup.run(source, &Launch::new("test", [1; 3], [LANES, 1, 1], vec![Argument::Buffer(0)]), &mut buffers, 0)?;
    let expected = (0..LANES).map(of_lane).flat_map(u32::to_le_bytes);
    if expected.eq(buffers[0].data.iter().copied()) { Ok(()) } else { Err("wrong values".into()) }
}
