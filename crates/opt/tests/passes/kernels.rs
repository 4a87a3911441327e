//! Random programs with the shapes of GPU kernels: like work on several lanes, and linear arithmetic in loops.

use planish_testing::Rng;

use crate::generate::Draw;
use crate::random::check;

#[derive(Default)]
struct Text {
    lines: Vec<String>,
}

impl Text {
    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn name(&mut self, inst: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(format!("  {name} = {inst}"));
        name
    }

    fn offset(&mut self, base: &str, bytes: usize) -> String {
        self.name(format!("getelementptr i8, ptr {base}, i64 {bytes}"))
    }

    /// Starts a loop of one to four iterations. Its phis come next.
    fn open_loop(&mut self, name: &str, from: &str) {
        self.line(format!("  br label %{name}\n{name}:"));
        self.line(format!("  %{name}.i = phi i64 [ 0, %{from} ], [ %{name}.next, %{name}.latch ]"));
    }

    fn close_loop(&mut self, name: &str) {
        self.line(format!("  br label %{name}.latch\n{name}.latch:\n  %{name}.next = add i64 %{name}.i, 1"));
        self.line(format!("  %{name}.again = icmp ult i64 %{name}.i, %turns"));
        self.line(format!("  br i1 %{name}.again, label %{name}, label %{name}.exit\n{name}.exit:"));
    }

    fn function(body: impl FnOnce(&mut Text)) -> String {
        let mut text = Text::default();
        text.line("define i32 @main(ptr %p, ptr %q, i64 %x, i64 %y) {\nentry:\n  %turns = and i64 %y, 3");
        body(&mut text);
        text.line("  ret i32 0\n}\ndeclare float @llvm.fma.f32(float, float, float)");
        text.lines.join("\n")
    }
}

/// Mostly one of the last few.
fn recent(random: &mut Rng, count: usize) -> usize {
    count - 1 - random.pick(&[0, 0, 0, 1, 1, 2, 3, 5, 9]) % count
}

/// One computation on four lanes, in a loop. Now and then a lane differs, or reads another's value.
fn lanes(random: &mut Rng) -> String {
    let (ty, size, ops) = random.pick(&[
        ("float", 4, ["fadd contract", "fsub contract", "fmul contract", "fmul", "fadd", "fneg", "fma"]),
        ("i16", 2, ["add", "sub", "mul", "xor", "and", "add", "select"]),
    ]);
    Text::function(|text| {
        let own = text.name("getelementptr i64, ptr %p, i64 %low".into());
        text.lines.insert(1, "  %low = and i64 %x, 1\n  %odd = trunc i64 %x to i1".into());
        let mut rows: Vec<[String; 4]> = Vec::new();
        for row in 0..3 {
            let stride = random.pick(&[size, size, 32]);
            rows.push([0, 1, 2, 3].map(|lane| {
                let address = text.offset(&own, 16 * row + stride * lane);
                text.name(format!("load {ty}, ptr {address}, align {size}"))
            }));
        }
        text.open_loop("loop", "entry");
        let phis = text.lines.len();
        rows.push([0, 1, 2, 3].map(|_| text.name(String::new())));
        // The steps of all lanes, in an order that keeps only what each needs before it.
        let (mut steps, by_lane) = (Vec::new(), random.bool());
        for row in rows.len()..rows.len() + 2 + random.usize(..8) {
            let (op, sources) = (random.pick(&ops), [0; 3].map(|_| recent(random, row)));
            let mix = [0; 3]
                .map(|_| random.pick(&[[0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3], [1, 0, 3, 2], [0; 4], [0, 0, 1, 2]]));
            rows.push([0, 1, 2, 3].map(|lane| format!("%r{row}.{lane}")));
            for lane in 0..4 {
                let from = |index: usize| {
                    if by_lane && sources[index] > 3 { mix[index][lane].min(lane) } else { mix[index][lane] }
                };
                let [a, b, c] = [0, 1, 2].map(|index| &rows[sources[index]][from(index)]);
                let (a, b) = if random.u64(..8) == 0 { (b, a) } else { (a, b) };
                let inst = match if random.u64(..16) == 0 { random.pick(&ops) } else { op } {
                    "fneg" => format!("fneg float {a}"),
                    "fma" => format!("call float @llvm.fma.f32(float {a}, float {b}, float {c})"),
                    "select" => format!("select i1 %odd, i16 {a}, i16 {b}"),
                    op => format!("{op} {ty} {a}, {b}"),
                };
                let name = &rows[row][lane];
                let seen = if random.u64(..16) == 0 {
                    format!("\n  store volatile {ty} {name}, ptr %q")
                } else {
                    String::new()
                };
                steps.push((if by_lane { lane } else { 0 }, format!("  {name} = {inst}{seen}")));
            }
        }
        steps.sort_by_key(|step| step.0);
        steps.into_iter().for_each(|step| text.line(step.1));
        let carried = recent(random, rows.len());
        for (lane, (start, next)) in rows[0].iter().zip(&rows[carried]).enumerate() {
            text.lines[phis + lane] += &format!("phi {ty} [ {start}, %entry ], [ {next}, %loop.latch ]");
        }
        text.close_loop("loop");
        for row in [rows.len() - 1, recent(random, rows.len())] {
            let stride = random.pick(&[size, size, 8]);
            for (lane, value) in rows[row].iter().enumerate() {
                let address = text.offset("%q", 64 * row + stride * lane);
                text.line(format!("  store {ty} {value}, ptr {address}, align {size}"));
            }
        }
    })
}

const TYPES: [&str; 3] = ["i32", "i64", "ptr"];

/// The values that can be used, by type.
type Pools = [Vec<String>; 3];

fn operand(random: &mut Rng, pool: &[String]) -> String {
    match random.u64(..4) {
        0 => (random.number() as i32 >> random.pick(&[0, 24, 28])).to_string(),
        1 => pool[random.usize(..pool.len())].clone(),
        _ => pool[recent(random, pool.len())].clone(),
    }
}

fn linear_steps(random: &mut Rng, text: &mut Text, pools: &mut Pools) {
    for _ in 0..random.usize(2..16) {
        let kind = random.pick(&[0, 0, 0, 1, 1, 2, 2]);
        let (ty, left) = (TYPES[kind], pools[kind][recent(random, pools[kind].len())].clone());
        let inst = match (kind, random.u64(..10)) {
            (2, _) => {
                format!("getelementptr {}, ptr {left}, i64 {}", random.pick(&["i8", "i32"]), operand(random, &pools[1]))
            }
            (1, 0..5) => format!("{} i32 {} to i64", random.pick(&["zext", "sext"]), operand(random, &pools[0])),
            (0, 0) => format!("trunc i64 {} to i32", operand(random, &pools[1])),
            (_, 5) => format!("shl {ty} {left}, {}", random.u64(1..6)),
            (_, 6) => format!("and {ty} {left}, {}", random.pick(&[15, 240, 0xffff])),
            _ => {
                let op = random.pick(&["add", "add", "add", "sub", "mul", "mul", "or"]);
                format!("{op} {ty} {left}, {}", operand(random, &pools[kind]))
            }
        };
        pools[kind].push(text.name(inst));
    }
}

/// Writes the last values where each iteration has a place of its own.
fn observe(random: &mut Rng, text: &mut Text, pools: &Pools, counter: &str) {
    for (ty, pool) in TYPES.iter().zip(pools) {
        for _ in 0..random.u64(..3) {
            let row = text.offset("%q", 32 * text.lines.len());
            let address = text.name(format!("getelementptr i64, ptr {row}, i64 {counter}"));
            text.line(format!("  store {ty} {}, ptr {address}, align 4", pool[recent(random, pool.len())]));
        }
    }
}

fn linear_loop(random: &mut Rng, text: &mut Text, pools: &mut Pools, name: &str, from: &str) {
    let (invariants, mut increments) = (pools.clone(), Vec::new());
    text.open_loop(name, from);
    pools[1].push(format!("%{name}.i"));
    for index in 0..random.usize(1..5) {
        let (kind, next) = (random.usize(..3), format!("%{name}.next{index}"));
        let (ty, start) = (TYPES[kind], &invariants[kind][recent(random, invariants[kind].len())]);
        let phi = text.name(format!("phi {ty} [ {start}, %{from} ], [ {next}, %{name}.latch ]"));
        let step = operand(random, &invariants[kind.min(1)]);
        let inst = if kind == 2 {
            format!("getelementptr i8, ptr {phi}, i64 {step}")
        } else {
            format!("add {ty} {phi}, {step}")
        };
        increments.push(format!("  {next} = {inst}"));
        pools[kind].push(phi);
    }
    if random.u64(..3) == 0 {
        pools[0].push(text.name("load i32, ptr %q".into()));
    }
    linear_steps(random, text, pools);
    observe(random, text, pools, &format!("%{name}.i"));
    if name == "outer" && random.bool() {
        linear_loop(random, text, pools, "inner", name);
    }
    increments.into_iter().for_each(|line| text.line(line));
    text.close_loop(name);
    observe(random, text, pools, "0");
}

/// Loops with counters and pointers that advance. What stems from `%x` differs between lanes.
fn linear_loops(random: &mut Rng) -> String {
    Text::function(|text| {
        let mut pools: Pools = [Vec::new(), vec!["%x".into(), "%y".into()], vec!["%p".into()]];
        for param in ["%y", "%x"] {
            let word = text.name(format!("trunc i64 {param} to i32"));
            let small = text.name(format!("and i32 {word}, 63"));
            pools[0].extend([word, small]);
        }
        linear_steps(random, text, &mut pools);
        linear_loop(random, text, &mut pools, "outer", "entry");
    })
}

#[test]
fn packed_lanes_keep_their_values() {
    check(lanes, 150);
}

#[test]
fn reduced_loops_keep_their_values() {
    check(linear_loops, 150);
}
