//! Random programs as clang writes them before any optimiser: every variable in memory, structures copied by `memcpy`, flags
//! that leave scopes, references chosen by `?:`, loops with pragmas, and small functions that take addresses.

use std::fmt::Write;

use planish_testing::Rng;

use crate::generate::Draw;

const FUNCTIONS: u64 = 3;
const HINTS: [&str; 7] =
    ["", "", ", !llvm.loop !0", ", !llvm.loop !2", ", !llvm.loop !4", ", !llvm.loop !6", ", !llvm.loop !8"];
const PRELUDE: &str = r#"@table = constant [4 x i32] [i32 3, i32 1, i32 4, i32 15]
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.enable"}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.count", i32 2}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.count", i32 3}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.unroll.disable"}
!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.unroll.full"}
"#;

struct Writer<'a> {
    random: &'a mut Rng,
    text: String,
    names: u32,
    /// The label of the block at hand.
    block: String,
    function: u64,
    /// For each loop around the statement at hand, the block that leaves its body's scope.
    loops: Vec<String>,
    /// The bytes of the structures that the function uses at all. The others may then become values.
    structures: Vec<&'static str>,
}

pub fn program(random: &mut Rng) -> String {
    let (block, loops, structures) = Default::default();
    let mut writer = Writer { random, text: PRELUDE.into(), names: 0, block, function: 0, loops, structures };
    (0..FUNCTIONS).for_each(|function| writer.function(function));
    writer.text
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").expect("a string can grow");
    }

    fn value(&mut self, inst: String) -> String {
        let name = format!("%{}", self.label());
        self.line(format!("{name} = {inst}"));
        name
    }

    fn label(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    /// Ends a block, and gives its label.
    fn end(&mut self, terminator: String, next: &str) -> String {
        self.line(format!("{terminator}\n{next}:"));
        std::mem::replace(&mut self.block, next.into())
    }

    fn function(&mut self, number: u64) {
        let name = if number + 1 == FUNCTIONS { "main".into() } else { format!("f{number}") };
        let promise = self.random.pick(&["", "", "alwaysinline", "noinline"]);
        self.text += &format!("define i32 @{name}(ptr %p, ptr %q, i64 %x, i64 %y) {promise} {{\nentry:\n");
        (self.function, self.block, self.structures) = (number, "entry".into(), vec!["%p", "%q", "%s", "%t"]);
        for (name, ty) in
            [("s", "[2 x i64]"), ("t", "[2 x i64]"), ("own", "[2 x i64]"), ("pointer", "ptr"), ("flag", "i32")]
        {
            self.line(format!("%{name} = alloca {ty}"));
        }
        for index in 0..3 {
            self.line(format!("%v{index} = alloca i32\n  %i{index} = alloca i32"));
            let start = self.value(format!("trunc i64 {} to i32", ["%x", "%y", "7"][index]));
            self.line(format!("store i32 {start}, ptr %v{index}"));
        }
        self.line("call void @llvm.memcpy.p0.p0.i64(ptr align 4 %s, ptr align 4 %p, i64 16, i1 false)".into());
        self.line(
            "call void @llvm.memset.p0.i64(ptr align 4 %t, i8 3, i64 16, i1 false)\n  store ptr %t, ptr %pointer"
                .into(),
        );
        self.statements(3);
        let [first, second] = [0, 1].map(|_| self.number(1));
        let result = self.value(format!("xor i32 {first}, {second}"));
        self.line(format!("ret i32 {result}\n}}"));
    }

    /// Sixteen bytes.
    fn structure(&mut self) -> String {
        match self.random.u64(..10) {
            0 => self.value("load ptr, ptr %pointer".into()),
            _ => self.random.pick(&self.structures).into(),
        }
    }

    fn field(&mut self, size: u64) -> String {
        let (base, mut offset) = (self.structure(), (size * self.random.u64(..16 / size)).to_string());
        if self.random.u64(..10) == 0 {
            let index = self.variable();
            let index = self.value(format!("load i32, ptr {index}"));
            let index = self.value(format!("and i32 {index}, {}", 16 / size - 1));
            offset = self.value(format!("mul i32 {index}, {size}"));
        }
        self.value(format!("getelementptr inbounds i8, ptr {base}, i32 {offset}"))
    }

    /// One that may be read, as a loop's counter may.
    fn variable(&mut self) -> String {
        match self.random.u64(..3 + 2 * self.loops.len() as u64) {
            index @ ..3 => format!("%v{index}"),
            index => format!("%i{}", (index - 3) / 2),
        }
    }

    fn reference(&mut self) -> String {
        if self.random.bool() { self.variable() } else { self.field(4) }
    }

    fn number(&mut self, depth: u32) -> String {
        let inst = match self.random.u64(..if depth == 0 { 5 } else { 13 }) {
            0 => return (self.random.u64(..12) as i32 - 2).to_string(),
            1..=3 => format!("load i32, ptr {}", self.reference()),
            4 => {
                let (bits, cast) = self.random.pick(&[(8, "zext"), (16, "sext"), (64, "trunc")]);
                let address = self.field(bits / 8);
                format!(
                    "{cast} i{bits} {} to i32",
                    self.value(format!("load i{bits}, ptr {address}, align {}", 4.min(bits / 8)))
                )
            }
            5 => {
                let (condition, yes, no) = (self.condition(depth - 1), self.reference(), self.reference());
                format!("load i32, ptr {}", self.value(format!("select i1 {condition}, ptr {yes}, ptr {no}")))
            }
            6 => format!("load i32, ptr {}", self.choice(depth - 1, "ptr", Self::reference)),
            7 => return self.choice(depth - 1, "i32", |this| this.number(depth - 1)),
            8 => {
                let pair = |this: &mut Self| {
                    (0..2).fold("poison".into(), |pair, index| {
                        let member = this.number(0);
                        this.value(format!("insertvalue {{ i32, i32 }} {pair}, i32 {member}, {index}"))
                    })
                };
                format!(
                    "extractvalue {{ i32, i32 }} {}, {}",
                    self.choice(0, "{ i32, i32 }", pair),
                    self.random.u64(..2)
                )
            }
            9 if self.function > 0 && self.loops.len() < 2 => {
                let (callee, first, second) = (self.random.u64(..self.function), self.structure(), self.structure());
                format!(
                    "call i32 @f{callee}(ptr {first}, ptr {second}, i64 {}, i64 %x)",
                    self.random.pick(&["%y", "2", "5"])
                )
            }
            _ => {
                let op = self.random.pick(&["add", "add", "sub", "mul", "xor", "and"]);
                format!("{op} i32 {}, {}", self.number(depth - 1), self.number(depth - 1))
            }
        };
        self.value(inst)
    }

    fn choice(&mut self, depth: u32, ty: &str, arm: impl Fn(&mut Self) -> String) -> String {
        let (condition, [yes, no, join]) = (self.condition(depth), [0; 3].map(|_| self.label()));
        self.end(format!("br i1 {condition}, label %{yes}, label %{no}"), &yes);
        let inputs =
            [&no, &join].map(|next| format!("[ {}, %{} ]", arm(self), self.end(format!("br label %{join}"), next)));
        self.value(format!("phi {ty} {}", inputs.join(", ")))
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth == 0 || self.random.bool() {
            let (variable, other) = (self.variable(), self.number(0));
            let own = self.value(format!("load i32, ptr {variable}"));
            let predicate = self.random.pick(&["eq", "ne", "ult", "ule", "ugt", "slt", "sge", "sgt"]);
            return self.value(format!("icmp {predicate} i32 {own}, {other}"));
        }
        let (first, [second, join], is_or) =
            (self.condition(depth - 1), [0; 2].map(|_| self.label()), self.random.bool());
        let (yes, no) = if is_or { (&join, &second) } else { (&second, &join) };
        let short = self.end(format!("br i1 {first}, label %{yes}, label %{no}"), &second);
        let (other, long) = (self.condition(depth - 1), self.end(format!("br label %{join}"), &join));
        self.value(format!("phi i1 [ {is_or}, %{short} ], [ {other}, %{long} ]"))
    }

    fn statements(&mut self, depth: u32) {
        (0..=self.random.u32(..depth + 2)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: u32) {
        let line = match self.random.u64(..if depth == 0 { 8 } else { 14 }) {
            0..=2 => format!("store i32 {}, ptr %v{}", self.number(2), self.random.u64(..3)),
            3 | 4 => format!("store i32 {}, ptr {}", self.number(2), self.field(4)),
            5 => {
                let (number, (bits, cast)) =
                    (self.number(1), self.random.pick(&[(8, "trunc"), (16, "trunc"), (64, "sext")]));
                let value = self.value(format!("{cast} i32 {number} to i{bits}"));
                format!("store i{bits} {value}, ptr {}, align {}", self.field(bits / 8), 4.min(bits / 8))
            }
            6 => {
                let size = self.random.pick(&[4, 8, 16]);
                format!(
                    "call void @llvm.memmove.p0.p0.i64(ptr {}, ptr {}, i64 {size}, i1 false)",
                    self.field(size),
                    self.field(size)
                )
            }
            7 => format!("store ptr {}, ptr %pointer", self.random.pick(&["%p", "%q", "%s", "%t"])),
            8 | 9 => return self.branches(depth - 1),
            10 if let Some(cleanup) = self.loops.last().cloned() => {
                let (condition, [leave, rest]) = (self.condition(1), [0; 2].map(|_| self.label()));
                self.end(format!("br i1 {condition}, label %{leave}, label %{rest}"), &leave);
                let flag = 1 + self.random.u64(..2);
                return drop(self.end(format!("store i32 {flag}, ptr %flag\n  br label %{cleanup}"), &rest));
            }
            11 if !self.structures.contains(&"%own") => {
                let source = if self.random.bool() { "@table".into() } else { self.structure() };
                self.line("call void @llvm.lifetime.start.p0(ptr %own)".into());
                self.line(format!(
                    "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %own, ptr align 4 {source}, i64 16, i1 false)"
                ));
                self.structures.extend(["%own"; 4]);
                (0..2).for_each(|_| self.statement(0));
                self.structures.truncate(4);
                "call void @llvm.lifetime.end.p0(ptr %own)".into()
            }
            _ if self.loops.len() < 2 => return self.counted_loop(depth - 1),
            _ => return self.statement(0),
        };
        self.line(line);
    }

    /// One `if`, or several on one condition.
    fn branches(&mut self, depth: u32) {
        let condition = self.condition(2);
        for _ in 0..self.random.pick(&[1, 1, 3]) {
            let [yes, no, join] = [0; 3].map(|_| self.label());
            let has_else = self.random.u64(..3) == 0;
            self.end(format!("br i1 {condition}, label %{yes}, label %{}", if has_else { &no } else { &join }), &yes);
            self.statements(depth);
            if has_else {
                self.end(format!("br label %{join}"), &no);
                self.statement(depth);
            }
            self.end(format!("br label %{join}"), &join);
        }
    }

    fn counted_loop(&mut self, depth: u32) {
        let counter = format!("%i{}", self.loops.len());
        let small = |this: &mut Self, mask: u64| match this.random.u64(..3) {
            0 => {
                let number = this.number(0);
                this.value(format!("and i32 {number}, {mask}"))
            }
            _ => this.random.u64(..=mask).to_string(),
        };
        let (mut start, bound) = (small(self, 3), small(self, 7));
        let step = self.random.pick(&["add nsw i32 I, 1", "add i32 I, 1", "add nuw i32 I, 3", "shl i32 I, 1"]);
        if step.starts_with("shl") {
            start = "1".into();
        }
        let [test, body, cleanup, latch, exit] = [0; 5].map(|_| self.label());
        let (hint, predicate, is_do) =
            (self.random.pick(&HINTS), self.random.pick(&["slt", "ult", "sle"]), self.random.u64(..5) == 0);
        let goes_on = |this: &mut Self| {
            let own = this.value(format!("load i32, ptr {counter}"));
            format!(
                "br i1 {}, label %{body}, label %{exit}",
                this.value(format!("icmp {predicate} i32 {own}, {bound}"))
            )
        };
        self.end(format!("store i32 {start}, ptr {counter}\n  br label %{test}"), &test);
        let entry = if is_do { format!("br label %{body}") } else { goes_on(self) };
        self.end(entry, &body);
        self.loops.push(cleanup.clone());
        self.statements(depth);
        self.loops.pop();
        self.end(format!("store i32 0, ptr %flag\n  br label %{cleanup}"), &cleanup);
        let flag = self.value("load i32, ptr %flag".into());
        self.end(format!("switch i32 {flag}, label %{latch} [ i32 2, label %{exit} ]"), &latch);
        let own = self.value(format!("load i32, ptr {counter}"));
        let next = self.value(step.replace('I', &own));
        self.line(format!("store i32 {next}, ptr {counter}"));
        let back = if is_do { goes_on(self) } else { format!("br label %{test}") };
        self.end(back + hint, &exit);
    }
}
