//! In random control flow, with calls and with writes of MODE by the source, each conversion rounds its own way and the
//! source's mode is there whenever it is read.

use std::fmt::Write;

use libtest_mimic::Trial;
use planish_sim::Buffer;
use planish_testing::Rng;

use crate::setup::{SETUPS, Setup, launch, random_trials, unpack};

/// Each lies between two halves. The last is a tie.
const INPUTS: [f32; 4] = [1.0001, -1.0001, -3.0015, 1.0 + 3.0 / 2048.0];
const LANES: usize = INPUTS.len();
/// In the hardware's order.
const DIRECTIONS: [&str; 4] = ["tonearest", "upward", "downward", "towardzero"];
const TURNS: usize = 2;

enum Statement {
    /// Each of these three stores to its own slot. A conversion with no direction is a plain `fptrunc`.
    Convert(usize, Option<usize>),
    Call(usize),
    Read(usize),
    /// Some of the four rounding bits, from a constant or from a value that the compiler cannot know.
    Write {
        offset: u32,
        width: u32,
        bits: u32,
        is_hidden: bool,
    },
    If {
        lanes: u32,
        is_uniform: bool,
        sides: [Vec<Statement>; 2],
    },
    Loop(Vec<Statement>),
}

pub fn trials() -> Vec<Trial> {
    random_trials("random_modes", &SETUPS, 12, check)
}

fn check(setup: Setup, seed: u64) -> Result<(), String> {
    let mut generator = Generator { rng: Rng::with_seed(seed), slots: 0, writes: seed % 2 == 1 };
    let program = generator.statements(3);
    let mut model = Model { mode: 0, out: vec![0; (generator.slots + 1) * LANES] };
    model.run(&program, (1 << LANES) - 1);
    let mut text = Text::default();
    text.statements(&program);
    let source = format!("{HEAD}{}  ret void\n}}\n", text.code);

    let inputs = INPUTS.iter().flat_map(|input| input.to_le_bytes()).collect();
    let mut buffers = [Buffer::new("out", vec![0; 2 * model.out.len()]), Buffer::new("in", inputs)];
    setup
        .run(&source, &launch(1, LANES as u32, 2, &[0]), &mut buffers, 48)
        .map_err(|error| format!("{error}\n{source}"))?;
    let got = unpack(&buffers[0], u16::from_le_bytes);
    if got == model.out { Ok(()) } else { Err(format!("{got:x?}, not\n{:x?}\n{source}", model.out)) }
}

struct Generator {
    rng: Rng,
    slots: usize,
    writes: bool,
}

impl Generator {
    fn statements(&mut self, depth: u32) -> Vec<Statement> {
        let mut list = Vec::new();
        for _ in 0..self.rng.u32(1..5) {
            let slot = self.slots;
            self.slots += 1;
            let statement = match self.rng.u32(..if depth > 0 { 10 } else { 7 }) {
                0 => Statement::Convert(slot, None),
                1 => Statement::Read(slot),
                2 => {
                    // A callee may take the default for granted.
                    let reset = Statement::Write { offset: 0, width: 4, bits: 0, is_hidden: false };
                    list.extend(self.writes.then_some(reset));
                    Statement::Call(slot)
                }
                3 if self.writes => {
                    let offset = self.rng.u32(..4);
                    let width = self.rng.u32(1..=4 - offset);
                    Statement::Write { offset, width, bits: self.rng.u32(..1 << width), is_hidden: self.rng.bool() }
                }
                3..7 => Statement::Convert(slot, Some(self.rng.usize(..4))),
                7 => Statement::Loop(self.statements(depth - 1)),
                // The wave runs both sides of a divergent branch, in an order that the source cannot rely on.
                _ => {
                    let (is_uniform, writes) = (self.rng.bool(), self.writes);
                    let lanes = if is_uniform { 15 * self.rng.u32(..2) } else { self.rng.u32(..16) };
                    let first = self.statements(depth - 1);
                    let second = if writes && !is_uniform { Vec::new() } else { self.statements(depth - 1) };
                    Statement::If { lanes, is_uniform, sides: [first, second] }
                }
            };
            list.push(statement);
        }
        list
    }
}

struct Model {
    mode: u32,
    out: Vec<u16>,
}

/// For a number whose half is normal.
fn rounded(input: f32, direction: usize) -> u16 {
    let (bits, is_negative) = (input.to_bits(), input < 0.0);
    let (kept, rest) = ((bits >> 16 & 0x8000) | ((bits & 0x7fff_ffff) - (112 << 23)) >> 13, bits & 0x1fff);
    let grows = [rest + (kept & 1) > 0x1000, !is_negative, is_negative, false][direction];
    (kept + u32::from(grows)) as u16
}

impl Model {
    fn run(&mut self, statements: &[Statement], active: u32) {
        for statement in statements.iter().filter(|_| active != 0) {
            let mode = self.mode;
            match *statement {
                Statement::Convert(slot, direction) => self.store(slot, active, |x| rounded(x, direction.unwrap_or(0))),
                Statement::Call(slot) => self.store(slot, active, |x| rounded(x, 0).wrapping_add(rounded(x, 2))),
                Statement::Read(slot) => self.store(slot, active, |_| mode as u16),
                Statement::Write { offset, width, bits, .. } => {
                    self.mode = mode & !(((1 << width) - 1) << offset) | bits << offset
                }
                Statement::If { lanes, ref sides, .. } => {
                    self.run(&sides[0], active & lanes);
                    self.run(&sides[1], active & !lanes);
                }
                Statement::Loop(ref body) => (0..TURNS).for_each(|_| self.run(body, active)),
            }
        }
    }

    /// Adds, so that a wrong first turn of a loop shows too.
    fn store(&mut self, slot: usize, active: u32, value: impl Fn(f32) -> u16) {
        for lane in (0..LANES).filter(|lane| active >> lane & 1 != 0) {
            self.out[slot * LANES + lane] = self.out[slot * LANES + lane].wrapping_add(value(INPUTS[lane]));
        }
    }
}

const HEAD: &str = r#"
define internal i16 @callee(float %x) noinline {
  %near = fptrunc float %x to half
  %down = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.downward")
  %near.bits = bitcast half %near to i16
  %down.bits = bitcast half %down to i16
  %sum = add i16 %near.bits, %down.bits
  ret i16 %sum
}

define amdgpu_kernel void @test(ptr addrspace(1) %outs, ptr addrspace(1) %ins, i32 %zero) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %out = getelementptr i16, ptr addrspace(1) %outs, i32 %lane
  %in = getelementptr float, ptr addrspace(1) %ins, i32 %lane
"#;

#[derive(Default)]
struct Text {
    code: String,
    names: u32,
}

impl Text {
    /// `#` in a line stands for the statement's number.
    fn lines(&mut self, number: u32, lines: &[&str]) {
        lines.iter().for_each(|line| writeln!(self.code, "  {}", line.replace('#', &number.to_string())).unwrap());
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        const LOAD: &str = "%x# = load volatile float, ptr addrspace(1) %in";
        self.names += 1;
        let number = self.names;
        match *statement {
            Statement::Convert(_, direction) => {
                let conversion = match direction.map(|way| DIRECTIONS[way]) {
                    Some(way) => {
                        format!("%h# = call half @llvm.fptrunc.round.f16.f32(float %x#, metadata !\"round.{way}\")")
                    }
                    None => "%h# = fptrunc float %x# to half".into(),
                };
                self.lines(number, &[LOAD, &conversion, "%r# = bitcast half %h# to i16"]);
            }
            Statement::Call(_) => self.lines(number, &[LOAD, "%r# = call i16 @callee(float %x#)"]),
            Statement::Read(_) => {
                self.lines(number, &["%m# = call i32 @llvm.amdgcn.s.getreg(i32 6145)", "%r# = trunc i32 %m# to i16"])
            }
            Statement::Write { offset, width, bits, is_hidden } => {
                let value = format!("%b# = or i32 {bits}, {}", if is_hidden { "%zero" } else { "0" });
                let write =
                    format!("call void @llvm.amdgcn.s.setreg(i32 {}, i32 %b#)", 1 | offset << 6 | (width - 1) << 11);
                self.lines(number, &[&value, &write]);
            }
            Statement::If { lanes, is_uniform, ref sides } => {
                let shift = format!("%s# = lshr i32 {lanes}, {}", if is_uniform { "%zero" } else { "%lane" });
                self.lines(number, &[&shift, "%c# = trunc i32 %s# to i1"]);
                self.lines(number, &["br i1 %c#, label %then#, label %else#", "then#:"]);
                self.statements(&sides[0]);
                self.lines(number, &["br label %end#", "else#:"]);
                self.statements(&sides[1]);
                self.lines(number, &["br label %end#", "end#:"]);
            }
            Statement::Loop(ref body) => {
                self.lines(number, &["br label %before#", "before#:", "br label %loop#", "loop#:"]);
                self.lines(number, &["%turn# = phi i32 [ %zero, %before# ], [ %next#, %latch# ]"]);
                self.statements(body);
                let test = format!("%again# = icmp ult i32 %next#, {TURNS}");
                self.lines(number, &["br label %latch#", "latch#:", "%next# = add i32 %turn#, 1", &test]);
                self.lines(number, &["br i1 %again#, label %loop#, label %end#", "end#:"]);
            }
        }
        if let Statement::Convert(slot, _) | Statement::Call(slot) | Statement::Read(slot) = *statement {
            let address = format!("%at# = getelementptr i16, ptr addrspace(1) %out, i32 {}", slot * LANES);
            self.lines(number, &[&address, "%old# = load i16, ptr addrspace(1) %at#", "%new# = add i16 %old#, %r#"]);
            self.lines(number, &["store i16 %new#, ptr addrspace(1) %at#"]);
        }
    }
}
