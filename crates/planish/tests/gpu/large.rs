//! Kernels too long to keep as files.

use std::fmt::Write;

use libtest_mimic::{Failed, Trial};

use crate::setup::{Mode, SETUPS, Setup, launch};

const LANES: u32 = 64;

type Test = fn(Setup) -> Result<(), Failed>;

pub fn trials() -> Vec<Trial> {
    let setups = SETUPS.into_iter().enumerate().filter(|(_, setup)| setup.mode == Mode::Optimized);
    let tests: [(&str, Test); _] = [
        ("masks_overflow_to_memory", nest),
        ("switch_is_laid_out_anew", switch),
        ("exits_are_funnelled", exits),
        ("uniformity_gives_up", back_edges),
    ];
    let trials = |(index, setup)| tests.map(|(name, test)| Trial::test(format!("{name}_{index}"), move || test(setup)));
    setups.flat_map(trials).collect()
}

const HEAD: &str = "define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  entry:
    %lane = call range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x()
    %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane";

/// Each level keeps a lane mask, and there are more than the lanes of VGPRs have room for.
fn nest(setup: Setup) -> Result<(), Failed> {
    const DEPTH: u32 = 700;
    const LEVELS_A_LANE: u32 = 12;
    let mut source = format!(
        "{HEAD}
          %depth = mul i32 %lane, {LEVELS_A_LANE}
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
        "{HEAD}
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

/// Lanes leave on different turns. Each exit reads a value of its own, and the last two share one.
fn exits(setup: Setup) -> Result<(), Failed> {
    const EXITS: u32 = 50;
    let mut source = format!(
        "{HEAD}
          %goal = mul i32 %lane, 3
          br label %step0
        step0: %count0 = phi i32 [0, %entry], [%count{EXITS}, %step{EXITS}]\n"
    );
    for step in 0..EXITS {
        let (next, after) = (step + 1, if step + 2 < EXITS { "done" } else { "late" });
        writeln!(source, "%count{next} = add i32 %count{step}, 1\n%own{step} = mul i32 %count{step}, {next}")?;
        writeln!(source, "%hit{step} = icmp eq i32 %count{step}, %goal")?;
        writeln!(source, "br i1 %hit{step}, label %exit{step}, label %step{next}")?;
        writeln!(source, "exit{step}: store volatile i32 %own{step}, ptr addrspace(1) %at\nbr label %{after}")?;
        writeln!(source, "step{next}:")?;
    }
    writeln!(source, "br label %step0\nlate: store i32 %own{}, ptr addrspace(1) %at\nbr label %done", EXITS - 2)?;
    source += "done: ret void\n}";
    expect(setup, &source, |lane| {
        let step = (3 * lane % EXITS).min(EXITS - 2);
        (3 * lane / EXITS * EXITS + step) * (step + 1)
    })
}

/// Following each of these branches to where its sides meet would take too long.
fn back_edges(setup: Setup) -> Result<(), Failed> {
    const EDGES: u32 = 700;
    let inputs: String = (0..EDGES).map(|step| format!(", [%next, %step{step}]")).collect();
    let mut source = format!(
        "{HEAD}
          br label %step0
        step0: %turn = phi i32 [0, %entry]{inputs}
          %next = add i32 %turn, 1
          %is_early = icmp ult i32 %turn, %lane
          %stop = select i1 %is_early, i32 %turn, i32 -1\n"
    );
    for step in 0..EDGES {
        let next = step + 1;
        writeln!(source, "store volatile i32 {step}, ptr addrspace(1) %at\n%again{step} = icmp eq i32 %stop, {step}")?;
        writeln!(source, "br i1 %again{step}, label %step0, label %step{next}\nstep{next}:")?;
    }
    source += "store i32 %next, ptr addrspace(1) %at\nret void\n}";
    expect(setup, &source, |lane| lane + 1)
}

fn expect(setup: Setup, source: &str, of_lane: impl Fn(u32) -> u32) -> Result<(), Failed> {
    Ok(setup.expect(source, &launch(1, LANES, 1, &[]), 0, &Vec::from_iter((0..LANES).map(of_lane)), 0)?)
}
