//! Writes random programs that always end, and have no undefined behaviour and no poison.

use std::fmt::Write;

use planish_testing::Rng;

pub trait Draw {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T;
    /// Mostly a number at which rules apply or arithmetic wraps.
    fn number(&mut self) -> u64;
}

impl Draw for Rng {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())]
    }

    fn number(&mut self) -> u64 {
        let power = 1u64 << self.pick(&[0, 1, 2, 3, 4, 7, 8, 15, 16, 30, 31, 32, 33, 63]);
        let (small, any) = (self.u64(..20), self.u64(..));
        self.pick(&[small, small, small.wrapping_neg(), power, power - 1, power - 1, power.wrapping_neg(), any])
    }
}

#[derive(Clone, Copy)]
pub struct Style {
    pub blocks: u64,
    /// The statements of a block.
    pub length: u64,
    /// The percentage of them that access memory.
    pub memory: u64,
}

/// The lanes (0 for a scalar) and their width.
#[derive(Clone, Copy, PartialEq)]
struct Ty(u64, u64);

const BOOL: Ty = Ty(0, 1);
const I32: Ty = Ty(0, 32);
const I64: Ty = Ty(0, 64);
const SCALARS: [Ty; 8] = [BOOL, Ty(0, 8), Ty(0, 16), I32, I32, I64, I64, I64];
const STORED: [Ty; 10] = [Ty(0, 8), Ty(0, 16), I32, I32, I32, I64, Ty(2, 32), Ty(4, 16), Ty(4, 8), Ty(2, 16)];

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.0 == 0 { write!(f, "i{}", self.1) } else { write!(f, "<{} x i{}>", self.0, self.1) }
    }
}

impl Ty {
    fn bits(self) -> u64 {
        self.0.max(1) * self.1
    }
}

struct Writer<'a> {
    random: &'a mut Rng,
    text: String,
    /// The values that the current block can use.
    values: Vec<(Ty, String)>,
    names: u64,
}

pub fn program(random: &mut Rng, style: Style) -> String {
    let mut writer = Writer { random, text: String::new(), values: Vec::new(), names: 0 };
    if style.blocks > 1 {
        writer.function("callee", Style { blocks: 3, length: 1, ..style }, false);
    }
    writer.function("main", style, style.blocks > 1);
    for width in [1, 8, 16, 32, 64] {
        for name in ["smin", "smax", "umin", "umax"] {
            writer.line(format!("declare i{width} @llvm.{name}.i{width}(i{width}, i{width})"));
        }
    }
    writer.text
}

/// A few operations on 4 bits, where wrapping is common, and a few on 64. The result is an offset.
pub fn chain(random: &mut Rng) -> String {
    let mut writer = Writer { random, text: String::new(), values: Vec::new(), names: 0 };
    writer.line("define i64 @main(ptr %p, ptr %q, i64 %x, i64 %y) {\n  %z = trunc i64 %y to i4".into());
    let mut last = writer.name("trunc i64 %x to i4".into());
    for (ty, other, most) in [(Ty(0, 4), "%z", 4), (I64, "%y", 3)] {
        if ty == I64 {
            let extension = writer.random.pick(&["zext", "sext"]);
            last = writer.name(format!("{extension} i4 {last} to i64"));
        }
        let amount = 1 + writer.random.u64(..3);
        for _ in 0..writer.random.u64(..most) + u64::from(ty != I64) {
            let op =
                writer.random.pick(&["add", "add", "sub", "mul", "or", "and", "xor", "shl", "shl", "lshr", "ashr"]);
            let right = match writer.random.u64(..4) {
                chance if op.contains("sh") => if chance == 0 { 2 } else { amount }.to_string(),
                0 => other.into(),
                _ => writer.constant(ty),
            };
            last = writer.name(format!("{op} {ty} {last}, {right}"));
        }
    }
    writer
        .line(format!("  %a = getelementptr i8, ptr %p, i64 {last}\n  %r = ptrtoint ptr %a to i64\n  ret i64 %r\n}}"));
    writer.text
}

/// A loop whose counter often wraps or misses its bound, and arithmetic on that counter. A second exit ends it in any case.
pub fn counted_loop(random: &mut Rng) -> String {
    let (ty, other) = random.pick(&[("i5", "i7"), ("i5", "i4"), ("i7", "i5"), ("i40", "i32")]);
    let mut end = |name: &str, input: &str| {
        let number = random.u64(1..16);
        let op = random.pick(&["", "", "and", "urem", "srem", "smin", "umin"]);
        let made = match op {
            "" => format!("add {ty} {}, 0", number - 1),
            "smin" | "umin" => format!("call {ty} @llvm.{op}({ty} %{name}.any, {ty} {number})"),
            _ => format!("{op} {ty} %{name}.any, {number}"),
        };
        format!("%{name}.any = trunc i64 {input} to {ty}\n  %{name} = {made}")
    };
    let (start, bound) = (end("start", "%x"), end("bound", "%y"));
    let mut derive = |name: &str, from: &str| {
        let (small, any) = (random.u64(..4), random.pick(&["1", "3", "6", "-1", "-5", "%bound", "%start"]));
        match random.pick(&["add", "or", "mul", "shl", "lshr", "ashr", "smax", "select", "sext", "zext"]) {
            op @ ("shl" | "lshr" | "ashr") => format!("%{name} = {op} {ty} {from}, {small}"),
            "smax" => format!("%{name} = call {ty} @llvm.smax({ty} {from}, {ty} {any})"),
            "select" => format!("%{name} = select i1 %is_odd, {ty} {from}, {ty} {any}"),
            op @ ("sext" | "zext") => format!(
                "%{name}.wide = {op} {ty} {from} to i64\n  %{name}.cut = trunc i64 %{name}.wide to {other}
  %{name}.back = {op} {other} %{name}.cut to i64\n  %{name} = trunc i64 %{name}.back to {ty}"
            ),
            op => format!("%{name} = {op} {ty} {from}, {any}"),
        }
    };
    let (first, second) = (derive("first", "%i"), derive("second", "%first"));
    let [predicate, last] = [(); 2].map(|()| random.pick(&["eq", "ne", "ult", "uge", "slt", "sge", "ule", "sle"]));
    let (step, limit, tested) = (1 + random.number() % 8, random.u64(..16), random.pick(&["%i", "%next"]));
    let targets = random.pick(&["%loop, label %exit", "%exit, label %loop"]);
    format!(
        "define {ty} @main(ptr %p, ptr %q, i64 %x, i64 %y) {{
entry:
  {start}
  {bound}
  br label %loop
loop:
  %i = phi {ty} [ %start, %entry ], [ %next, %latch ]
  %fuel = phi i8 [ 20, %entry ], [ %left, %latch ]
  %left = add i8 %fuel, -1
  %is_odd = trunc i8 %fuel to i1
  {first}
  {second}
  %is_low = icmp {last} {ty} %second, {limit}
  %noted = zext i1 %is_low to i8
  %at = getelementptr i8, ptr %p, i8 %fuel
  store i8 %noted, ptr %at
  %is_spent = icmp eq i8 %left, 0
  br i1 %is_spent, label %exit, label %latch
latch:
  %next = add {ty} %i, {step}
  %test = icmp {predicate} {ty} {tested}, %bound
  br i1 %test, label {targets}
exit:
  ret {ty} %second
}}"
    )
}

/// Two nested loops as a front end writes them: tests at the top, and a sum in a stack object.
pub fn raw_loops(random: &mut Rng) -> String {
    let mut header = |name: &str, ty: &str, from: &str| {
        let (step, turns) =
            (random.u64(..7) as i64 - 3, [random.u64(..4), random.u64(..40)][random.u64(..2) as usize] as i64);
        let (start, predicate) = match step {
            0.. => (random.u64(..20) as i64 - 4, random.pick(&["ult", "slt", "ule", "sle"])),
            _ => (124 - random.u64(..8) as i64, random.pick(&["ugt", "sgt", "uge", "sge"])),
        };
        let step = step + i64::from(step >= 0);
        // Either end may wrap, so a bound at the edge of the type would never be passed.
        let end = (start + step * turns).clamp(4, 120);
        let (predicate, bound) = match random.u64(..8) {
            0 if (end - start) % step == 0 && (end - start) / step >= 0 => ("ne", end.to_string()),
            1 if step > 0 => (predicate, format!("%limit.{ty}")),
            _ => (predicate, end.to_string()),
        };
        let noted = random.pick(&["", "store i32 %seen.NAME, ptr %q"]).replace("NAME", name);
        format!(
            "{name}:
  %{name}.i = phi {ty} [ %{name}.next, %{name}.latch ], [ {start}, %{from} ]
  %{name}.next = add {ty} %{name}.i, {step}
  %seen.{name} = load i32, ptr %p
  {noted}
  %{name}.test = icmp {predicate} {ty} %{name}.i, {bound}
  br i1 %{name}.test, label %{name}.body, label %{name}.exit"
        )
    };
    let (outer, inner) = (header("outer", "i8", "entry"), header("inner", "i32", "outer.body"));
    format!(
        "define i32 @main(ptr %p, ptr %q, i64 %x, i64 %y) {{
entry:
  %sum = alloca i32
  store i32 1, ptr %sum
  %low = trunc i64 %x to i32
  %limit.i32 = and i32 %low, 7
  %limit.i8 = trunc i32 %limit.i32 to i8
  br label %outer
{outer}
outer.body:
  %wide = sext i8 %outer.i to i32
  br label %inner
{inner}
inner.body:
  %old = load i32, ptr %sum
  %product = mul i32 %old, 3
  %mixed = xor i32 %product, %inner.i
  %is_odd = trunc i32 %mixed to i1
  br i1 %is_odd, label %odd, label %inner.latch
odd:
  store i32 %mixed, ptr %p
  br label %inner.latch
inner.latch:
  %term = phi i32 [ %wide, %odd ], [ %seen.inner, %inner.body ]
  %new = add i32 %mixed, %term
  store i32 %new, ptr %sum
  br label %inner
inner.exit:
  %last = add i32 %inner.next, %seen.inner
  store i32 %last, ptr %q
  br label %outer.latch
outer.latch:
  br label %outer
outer.exit:
  %total = load i32, ptr %sum
  %count = zext i8 %outer.i to i32
  %partial = add i32 %total, %count
  %result = xor i32 %partial, %seen.outer
  ret i32 %result
}}"
    )
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").expect("a string can grow");
    }

    fn name(&mut self, inst: String) -> String {
        self.names += 1;
        self.line(format!("  %v{} = {inst}", self.names));
        format!("%v{}", self.names)
    }

    fn define(&mut self, ty: Ty, inst: String) -> String {
        let name = self.name(inst);
        self.values.push((ty, name.clone()));
        name
    }

    /// Blocks pass values in the stack object `%frame`. Jumps that may go back spend `%fuel`.
    fn function(&mut self, name: &str, style: Style, calls: bool) {
        self.line(format!("define i32 @{name}(ptr %p, ptr %q, i64 %x, i64 %y) {{"));
        self.line("  %frame = alloca [32 x i8], align 8\n  %fuel = alloca i32\n  store i32 12, ptr %fuel".into());
        for (index, word) in ["%x", "%y", "5", "%x"].into_iter().enumerate() {
            let slot = self.name(format!("getelementptr i64, ptr %frame, i64 {index}"));
            self.line(format!("  store i64 {word}, ptr {slot}"));
        }
        self.line("  br label %b0".into());
        for block in 0..style.blocks {
            self.line(format!("b{block}:"));
            self.values = vec![(I64, "%x".into()), (I64, "%y".into())];
            for _ in 0..self.random.u64(..style.length + 1) + style.length / 2 {
                let ty = self.random.pick(&SCALARS);
                if self.random.u64(..100) < style.memory { self.access() } else { drop(self.compute(ty)) }
            }
            if calls && self.random.u64(..8) == 0 {
                let x = self.operand(I64);
                self.define(I32, format!("call i32 @callee(ptr %q, ptr %p, i64 {x}, i64 %x)"));
            }
            self.observe(block, style);
            self.terminator(block, style.blocks);
        }
        self.line("}".into());
    }

    /// Stores some of the values, so that the rest have one use or none.
    fn observe(&mut self, block: u64, style: Style) {
        for (index, (ty, name)) in self.values.clone().into_iter().rev().enumerate() {
            if self.random.u64(..if style.blocks == 1 { 4 } else { 12 }) == 0 && ty != BOOL {
                let slot = self.name(format!("getelementptr i64, ptr %p, i64 {}", 64 * (block + 1) + index as u64));
                self.line(format!("  store {ty} {name}, ptr {slot}, align 4"));
            }
        }
    }

    fn terminator(&mut self, block: u64, blocks: u64) {
        let later = |random: &mut Rng| block + 1 + random.u64(..(blocks - block - 1).min(3));
        if block + 1 == blocks || self.random.u64(..12) == 0 {
            let result = self.operand(I32);
            return self.line(format!("  ret i32 {result}"));
        }
        let (first, second) = (later(self.random), later(self.random));
        let line = match self.random.u64(..6) {
            0 => format!("  br label %b{first}"),
            1 | 2 => {
                let fuel = self.name("load i32, ptr %fuel".into());
                let left = self.name(format!("add i32 {fuel}, -1"));
                self.line(format!("  store i32 {left}, ptr %fuel"));
                let goes_on = self.name(format!("icmp sgt i32 {left}, 0"));
                format!("  br i1 {goes_on}, label %b{}, label %b{first}", self.random.u64(..block + 1))
            }
            _ => format!("  br i1 {}, label %b{first}, label %b{second}", self.compute(BOOL)),
        };
        self.line(line);
    }

    fn access(&mut self) {
        let ty = if self.random.u64(..2) == 0 { I32 } else { self.random.pick(&STORED) };
        let (base, size) = (self.random.pick(&["%p", "%p", "%q", "%frame", "%frame"]), ty.bits() / 8);
        let mut offset = (self.random.u64(..32 / size) * size).to_string();
        if self.random.u64(..10) == 0 {
            let index = self.operand(I64);
            offset = self.name(format!("and i64 {index}, {}", 32 - size));
        }
        let address = self.name(format!("getelementptr i8, ptr {base}, i64 {offset}"));
        if self.random.u64(..2) == 0 {
            self.define(ty, format!("load {ty}, ptr {address}, align {}", size.min(4)));
        } else {
            let value = self.operand(ty);
            self.line(format!("  store {ty} {value}, ptr {address}, align {}", size.min(4)));
        }
    }

    fn constant(&mut self, ty: Ty) -> String {
        let number = (self.random.number() << (64 - ty.1)) as i64 >> (64 - ty.1);
        let lanes: Vec<String> = (0..ty.0).map(|_| format!("i{} {}", ty.1, self.constant(Ty(0, ty.1)))).collect();
        if lanes.is_empty() { number.to_string() } else { format!("<{}>", lanes.join(", ")) }
    }

    /// Mostly a recent value.
    fn operand(&mut self, ty: Ty) -> String {
        let skipped = self.random.pick(&[0, 0, 0, 0, 1, 1, 2, 4]);
        match self.values.iter().rev().filter(|value| value.0 == ty).nth(skipped) {
            Some((_, name)) => name.clone(),
            None if ty.0 == 0 && self.random.u64(..4) > 0 => self.resize(ty),
            None => self.constant(ty),
        }
    }

    fn operand_or_constant(&mut self, ty: Ty, chance: u64) -> String {
        if self.random.u64(..100) < chance { self.constant(ty) } else { self.operand(ty) }
    }

    fn resize(&mut self, ty: Ty) -> String {
        let others = self.values.iter().rev().filter(|value| value.0.0 == 0 && value.0 != ty);
        let Some((from, name)) = others.take(1 + self.random.u64(..3) as usize).last().cloned() else {
            return self.constant(ty);
        };
        let op = if from.1 > ty.1 { "trunc" } else { self.random.pick(&["zext", "sext"]) };
        self.define(ty, format!("{op} {from} {name} to {ty}"))
    }

    fn compute(&mut self, ty: Ty) -> String {
        let (x, mut y) = (self.operand_or_constant(ty, 8), self.operand_or_constant(ty, 55));
        let inst = match self.random.u64(..24) {
            0..=14 if ty == BOOL => {
                let compared = self.random.pick(&SCALARS);
                let predicate = self.random.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
                let (left, right) = (self.operand_or_constant(compared, 8), self.operand_or_constant(compared, 60));
                format!("icmp {predicate} {compared} {left}, {right}")
            }
            0..=3 => return self.resize(ty),
            4..=7 => {
                y = match self.random.u64(..4) {
                    0 => self.name(format!("and {ty} {y}, {}", ty.1 / 2 - 1)),
                    _ => self.random.pick(&[1, 2, 2, 4, ty.1 / 2, ty.1 - 1]).to_string(),
                };
                format!("{} {ty} {x}, {y}", self.random.pick(&["shl", "shl", "lshr", "ashr"]))
            }
            8 => format!("{} {ty} {x}, {}", self.random.pick(&["udiv", "urem", "sdiv", "srem"]), self.divisor(ty, &y)),
            9 => format!(
                "call {ty} @llvm.{}.{ty}({ty} {x}, {ty} {y})",
                self.random.pick(&["smin", "smax", "umin", "umax"])
            ),
            10 => {
                self.move_lanes();
                return self.operand(ty);
            }
            11 | 12 if ty == I64 => {
                let address = self.name(format!("getelementptr i8, ptr %q, i64 {y}"));
                format!("ptrtoint ptr {} to i64", self.name(format!("getelementptr i32, ptr {address}, i64 {x}")))
            }
            17 if ty == BOOL => format!("select i1 {}, i1 {x}, i1 false", self.operand(BOOL)),
            15 | 16 => format!("select i1 {}, {ty} {}, {ty} {y}", self.operand(BOOL), self.operand_or_constant(ty, 40)),
            _ => format!(
                "{} {ty} {x}, {y}",
                self.random.pick(&["add", "add", "sub", "mul", "and", "and", "or", "or", "xor"])
            ),
        };
        self.define(ty, inst)
    }

    /// Neither 0 nor -1.
    fn divisor(&mut self, ty: Ty, from: &str) -> String {
        let even = self.name(format!("and {ty} {from}, -2"));
        self.name(format!("or {ty} {even}, 2"))
    }

    fn move_lanes(&mut self) {
        for _ in 0..6 {
            let ty = self.random.pick(&STORED[6..]);
            let (vector, element, lane) = (self.operand(ty), Ty(0, ty.1), self.random.u64(..ty.0));
            let like: Vec<Ty> = STORED.into_iter().filter(|other| other.bits() == ty.bits()).collect();
            let other = self.random.pick(&like);
            let (ty, inst) = match self.random.u64(..7) {
                0..=2 => (ty, format!("insertelement {ty} {vector}, {element} {}, i32 {lane}", self.operand(element))),
                3 => (element, format!("extractelement {ty} {vector}, i64 {lane}")),
                4 => (other, format!("bitcast {ty} {vector} to {other}")),
                5 => (ty, format!("bitcast {other} {} to {ty}", self.operand(other))),
                _ => {
                    let mask: Vec<String> = (0..ty.0).map(|_| format!("i32 {}", self.random.u64(..2 * ty.0))).collect();
                    let (second, mask) = (self.operand(ty), mask.join(", "));
                    (ty, format!("shufflevector {ty} {vector}, {ty} {second}, <{} x i32> <{mask}>", ty.0))
                }
            };
            self.define(ty, inst);
        }
    }
}
