//! Random programs whose lanes work together, through LDS, barriers, atomics and lane operations, under divergent
//! branches and loops. They are compared with running all lanes in step on the host.

use std::fmt::Write;

use libtest_mimic::Trial;
use planish_testing::Rng;

use crate::setup::{SETUPS, Setup, launch, random_trials};

const LANES: usize = 128;
/// The first starts uniform, and the second uniform within each wave.
const VARIABLES: usize = 4;
/// The cells of each operation, in LDS and in global memory.
const CELLS: usize = 4;

type Operation = fn(u32, u32) -> u32;

/// Those whose order does not matter, as `atomicrmw` and `llvm.amdgcn.wave.reduce` name them.
const OPERATIONS: [(&str, Operation); 6] = [
    ("add", u32::wrapping_add),
    ("xor", |x, y| x ^ y),
    ("or", |x, y| x | y),
    ("umax", u32::max),
    ("umin", u32::min),
    ("max", |x, y| (x as i32).max(y as i32) as u32),
];

pub fn trials() -> Vec<Trial> {
    random_trials("random_groups", &SETUPS, 5, check)
}

/// It reads the variable `from`, and what it gives is mixed into `to`.
struct Statement {
    action: Action,
    from: usize,
    to: usize,
}

enum Action {
    Add(u32),
    /// By a bit of the variable.
    Branch(u32, [Vec<Statement>; 2]),
    /// One to four times, by the variable; or three times.
    Repeat {
        is_uniform: bool,
        body: Vec<Statement>,
    },
    /// The active lanes below this one in which the variable is odd.
    CountBelow,
    FirstLane,
    Reduce(usize),
    /// Of the first cell, or the one that the variable picks.
    Update {
        operation: usize,
        is_global: bool,
        is_uniform: bool,
    },
    /// Adds to the lane's own word of LDS, and gives the old value.
    Fetch,
    /// These three need every lane: from a lane so far on in the group, from the lane of the wave that `to` picks, and
    /// from the lane so far back in the row.
    Exchange(usize),
    Permute,
    ShiftRow(usize),
}

fn generate(random: &mut Rng, depth: u32, is_whole: bool) -> Vec<Statement> {
    let count = if depth == 0 { 10 } else { random.usize(..4) };
    let statement = |_| {
        let action = match random.u8(..16) {
            0..3 if depth < 3 => Action::Branch(random.u32(..8), [0, 1].map(|_| generate(random, depth + 1, false))),
            3 | 4 if depth < 2 => {
                let is_uniform = random.bool();
                Action::Repeat { is_uniform, body: generate(random, depth + 1, is_whole && is_uniform) }
            }
            5 => Action::CountBelow,
            6 => Action::FirstLane,
            7 => Action::Reduce(random.usize(..OPERATIONS.len())),
            8 | 9 => {
                let operation = random.usize(..OPERATIONS.len());
                Action::Update { operation, is_global: random.bool(), is_uniform: random.bool() }
            }
            10 => Action::Fetch,
            11 | 12 if is_whole => Action::Exchange(random.usize(..LANES)),
            13 if is_whole => Action::Permute,
            14 if is_whole => Action::ShiftRow(random.usize(1..16)),
            _ => Action::Add(random.u32(..1000)),
        };
        let from = random.usize(..VARIABLES);
        Statement { action, from, to: random.usize(from..VARIABLES) }
    };
    (0..count).map(statement).collect()
}

const BARRIER: &str = r#"fence syncscope("workgroup") release
    call void @llvm.amdgcn.s.barrier()
    fence syncscope("workgroup") acquire"#;

/// In the text of a statement, `$` stands for a number of its own.
fn write(statements: &[Statement], text: &mut String) {
    for Statement { action, from, to } in statements {
        let id = text.len().to_string();
        let add = |text: &mut String, lines: &str| writeln!(text, "{}", lines.replace('$', &id)).unwrap();
        add(text, &format!("%x$ = load i32, ptr addrspace(5) %v{from}"));
        let lines = match action {
            Action::Add(constant) => format!("%r$ = add i32 %x$, {constant}"),
            Action::Branch(bit, ways) => {
                add(text, &format!("%b$ = and i32 %x$, {}\n%c$ = icmp ne i32 %b$, 0", 1 << bit));
                add(text, "br i1 %c$, label %way0.$, label %way1.$");
                for (index, way) in ways.iter().enumerate() {
                    add(text, &format!("way{index}.$:"));
                    write(way, text);
                    add(text, "br label %join$");
                }
                "join$: %r$ = add i32 %x$, 0".into()
            }
            Action::Repeat { is_uniform, body } => {
                add(text, if *is_uniform { "%last$ = add i32 %two, 0" } else { "%last$ = and i32 %x$, 3" });
                add(text, "br label %start$\nstart$: br label %loop$\nloop$: %i$ = phi i32 [0, %start$], [%r$, %end$]");
                write(body, text);
                "br label %end$\nend$: %r$ = add i32 %i$, 1\n%more$ = icmp ult i32 %i$, %last$
                br i1 %more$, label %loop$, label %done$\ndone$:"
                    .into()
            }
            Action::CountBelow => "%odd$ = trunc i32 %x$ to i1\n%all$ = call i64 @llvm.amdgcn.ballot.i64(i1 %odd$)
                %low$ = and i64 %all$, %below\n%n$ = call i64 @llvm.ctpop.i64(i64 %low$)\n%r$ = trunc i64 %n$ to i32"
                .into(),
            Action::FirstLane => "%r$ = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x$)".into(),
            Action::Reduce(operation) => {
                format!("%r$ = call i32 @llvm.amdgcn.wave.reduce.{}.i32(i32 %x$, i32 0)", OPERATIONS[*operation].0)
            }
            &Action::Update { operation, is_global, is_uniform } => {
                let (space, base) = if is_global { (1, "%out") } else { (3, "@cells") };
                let (pointer, mask) = (format!("ptr addrspace({space})"), if is_uniform { 0 } else { CELLS - 1 });
                format!(
                    "%r$ = and i32 %x$, {mask}\n%at$ = getelementptr [{CELLS} x i32], {pointer} {base}, i32 {operation}, i32 %r$
                    atomicrmw {} {pointer} %at$, i32 %x$ syncscope(\"agent\") monotonic",
                    OPERATIONS[operation].0
                )
            }
            Action::Fetch => "%r$ = atomicrmw add ptr addrspace(3) %sum, i32 %x$ monotonic".into(),
            Action::Exchange(distance) => format!(
                "store i32 %x$, ptr addrspace(3) %own\n{BARRIER}\n%far$ = add i32 %lane, {distance}
                %l$ = urem i32 %far$, {LANES}\n%at$ = getelementptr i32, ptr addrspace(3) @words, i32 %l$
                %r$ = load i32, ptr addrspace(3) %at$\n{BARRIER}"
            ),
            // A wave of 64 on RDNA permutes within its halves.
            Action::Permute => format!(
                "%k$ = load i32, ptr addrspace(5) %v{to}\n%m$ = and i32 %k$, 31\n%l$ = xor i32 %place, %m$
                %at$ = shl i32 %l$, 2\n%r$ = call i32 @llvm.amdgcn.ds.bpermute(i32 %at$, i32 %x$)"
            ),
            Action::ShiftRow(distance) => format!(
                "%r$ = call i32 @llvm.amdgcn.update.dpp.i32(i32 7, i32 %x$, i32 {}, i32 15, i32 15, i1 false)",
                0x110 + distance
            ),
        };
        add(text, &lines);
        add(text, &format!("%old$ = load i32, ptr addrspace(5) %v{to}\n%more.$ = mul i32 %old$, 5"));
        add(text, &format!("%new$ = add i32 %more.$, %r$\nstore i32 %new$, ptr addrspace(5) %v{to}"));
    }
}

fn kernel(statements: &[Statement], wave_size: usize) -> String {
    let mut text = format!(
        "@words = addrspace(3) global [{LANES} x i32] poison
        @sums = addrspace(3) global [{LANES} x i32] poison
        @cells = addrspace(3) global [{LANES} x i32] poison
        define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %two) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %place = urem i32 %lane, {wave_size}\n%wave = udiv i32 %lane, {wave_size}\n%spread = mul i32 %lane, 2654435761
        %wide = zext i32 %place to i64\n%bit = shl i64 1, %wide\n%below = add i64 %bit, -1\n"
    );
    for (name, array) in [("own", "words"), ("sum", "sums"), ("cell", "cells")] {
        writeln!(text, "%{name} = getelementptr i32, ptr addrspace(3) @{array}, i32 %lane").unwrap();
        writeln!(text, "store i32 1000, ptr addrspace(3) %{name}").unwrap();
    }
    for (index, start) in ["%two", "%wave", "%lane", "%spread"].into_iter().enumerate() {
        writeln!(text, "%v{index} = alloca i32, addrspace(5)\nstore i32 {start}, ptr addrspace(5) %v{index}").unwrap();
    }
    writeln!(text, "{BARRIER}").unwrap();
    write(statements, &mut text);
    writeln!(text, "{BARRIER}").unwrap();
    let results = (0..VARIABLES).map(|index| format!("addrspace(5) %v{index}")).chain(["addrspace(3) %cell".into()]);
    for (row, source) in (1..).zip(results) {
        writeln!(text, "%got{row} = load i32, ptr {source}").unwrap();
        writeln!(text, "%to{row} = getelementptr [{LANES} x i32], ptr addrspace(1) %out, i32 {row}, i32 %lane")
            .unwrap();
        writeln!(text, "store i32 %got{row}, ptr addrspace(1) %to{row}").unwrap();
    }
    text + "ret void\n}\n"
}

type Row = [u32; LANES];

struct Group {
    wave_size: usize,
    variables: [Row; VARIABLES],
    sums: Row,
    /// In LDS, and in global memory.
    cells: [Row; 2],
}

impl Group {
    fn run(&mut self, statements: &[Statement], active: &[usize]) {
        for &Statement { ref action, from, to } in statements {
            let (x, size) = (self.variables[from], self.wave_size);
            let only =
                |keeps: &dyn Fn(usize) -> bool| Vec::from_iter(active.iter().copied().filter(|&lane| keeps(lane)));
            let last_turn = |lane: usize, is_uniform: bool| if is_uniform { 2 } else { x[lane] & 3 };
            match action {
                Action::Branch(bit, ways) => {
                    (0..2).for_each(|way| self.run(&ways[way], &only(&|lane| x[lane] >> bit & 1 != way as u32)));
                }
                Action::Repeat { is_uniform, body } => {
                    (0..4).for_each(|turn| self.run(body, &only(&|lane| turn <= last_turn(lane, *is_uniform))));
                }
                _ => {}
            }
            for &lane in active {
                let mut wave = active.iter().copied().filter(|other| other / size == lane / size);
                let result = match *action {
                    Action::Add(constant) => x[lane].wrapping_add(constant),
                    Action::Branch(..) => x[lane],
                    Action::Repeat { is_uniform, .. } => last_turn(lane, is_uniform) + 1,
                    Action::CountBelow => wave.filter(|&other| other < lane && x[other] & 1 == 1).count() as u32,
                    Action::FirstLane => x[wave.next().unwrap()],
                    Action::Reduce(operation) => wave.map(|other| x[other]).reduce(OPERATIONS[operation].1).unwrap(),
                    Action::Update { operation, is_global, is_uniform } => {
                        let index = if is_uniform { 0 } else { x[lane] as usize % CELLS };
                        let cell = &mut self.cells[usize::from(is_global)][operation * CELLS + index];
                        *cell = OPERATIONS[operation].1(*cell, x[lane]);
                        index as u32
                    }
                    Action::Fetch => {
                        let old = self.sums[lane];
                        self.sums[lane] = old.wrapping_add(x[lane]);
                        old
                    }
                    Action::Exchange(distance) => x[(lane + distance) % LANES],
                    Action::Permute => x[lane ^ self.variables[to][lane] as usize & 31],
                    Action::ShiftRow(distance) if lane % 16 < distance => 7,
                    Action::ShiftRow(distance) => x[lane - distance],
                };
                self.variables[to][lane] = self.variables[to][lane].wrapping_mul(5).wrapping_add(result);
            }
        }
    }
}

fn check(setup: Setup, seed: u64) -> Result<(), String> {
    let (statements, wave_size) = (generate(&mut Rng::with_seed(seed), 0, true), setup.wave_size() as usize);
    let start =
        |variable: usize, lane: u32| [2, lane / wave_size as u32, lane, lane.wrapping_mul(2654435761)][variable];
    let variables = std::array::from_fn(|variable| std::array::from_fn(|lane| start(variable, lane as u32)));
    let mut group = Group { wave_size, variables, sums: [1000; LANES], cells: [[1000; LANES]; 2] };
    group.run(&statements, &Vec::from_iter(0..LANES));
    let expected = [&[group.cells[1]], &group.variables[..], &[group.cells[0]]].concat().concat();

    let source = kernel(&statements, wave_size);
    let outcome = setup.expect(&source, &launch(1, LANES as u32, 1, &[2]), 1000, &expected, 12);
    outcome.map_err(|error| format!("{error}\n{source}"))
}
