//! A sample of the expressions of two operations on a few bits, with any constants and flags, each on every input.
//!
//! The seeds divide the expressions into 1,009 parts, of which a plain run takes one.
//! `PLANISH_SEEDS=1009 cargo test --profile quick -p planish-opt sampled` takes them all.

use planish_ir::{Block, Function, Op};
use planish_opt::{Analyses, Builder, Facts, Lower, RewriteTables, Target};

use crate::interpret::{Poison, facts_hold, scalar};

/// A prime, so that each part has every kind of expression.
const PARTS: u64 = 1009;

/// Operations, and the flags that they may have.
const OPERATIONS: [(&str, &[&str]); 4] = [
    ("add sub mul shl", &["", "nuw", "nsw", "nuw nsw"]),
    ("lshr ashr udiv sdiv", &["", "exact"]),
    ("or", &["", "disjoint"]),
    ("and xor urem srem smin smax umin umax eq ne ult ule ugt uge slt sle sgt sge", &[""]),
];

/// A target whose registers have so many bits.
struct Tiny(u32);

impl Target for Tiny {
    fn register_bits(&self) -> u32 {
        self.0
    }

    fn widest_access(&self, _space: u32, _align: u64, _is_store: bool) -> u64 {
        1
    }
}

/// Each way to define `%to` from two operands. A comparison is extended, or chooses between them.
fn definitions(to: &str, ty: &str, x: &str, y: &str) -> Vec<String> {
    let mut all = Vec::new();
    for (ops, flag_sets) in OPERATIONS {
        for op in ops.split(' ') {
            if op.ends_with("min") || op.ends_with("max") {
                all.push(format!("%{to} = call {ty} @llvm.{op}({ty} {x}, {ty} {y})"));
            } else if flag_sets == [""] && !["and", "xor", "urem", "srem"].contains(&op) {
                let test = format!("%{to}.if = icmp {op} {ty} {x}, {y}\n%{to} =");
                all.extend(["zext", "sext"].map(|cast| format!("{test} {cast} i1 %{to}.if to {ty}")));
                all.push(format!("{test} select i1 %{to}.if, {ty} {x}, {ty} {y}"));
            } else {
                all.extend(flag_sets.iter().map(|flags| format!("%{to} = {op} {flags} {ty} {x}, {y}")));
            }
        }
    }
    all
}

/// Each way to cut a value down and extend it again.
fn resizings(to: &str, width: u32, x: &str) -> impl Iterator<Item = String> {
    (1..width).flat_map(move |bits| {
        let cut = format!("%{to}.low = trunc i{width} {x} to i{bits}\n%{to} =");
        ["zext", "zext nneg", "sext"].map(|cast| format!("{cut} {cast} i{bits} %{to}.low to i{width}"))
    })
}

fn bodies(width: u32) -> impl Iterator<Item = String> {
    let ty = format!("i{width}");
    let leaves: Vec<_> = (0..1 << width).map(|bits| bits.to_string()).chain(["%x".into(), "%y".into()]).collect();
    let with_each = |to: &str, x: &str, others: &[String]| -> Vec<String> {
        let both_ways = |other: &String| [definitions(to, &ty, x, other), definitions(to, &ty, other, x)].concat();
        others.iter().flat_map(both_ways).chain(resizings(to, width, x)).collect()
    };
    let (inner, mut outer) = (with_each("a", "%x", &leaves), with_each("b", "%a", &leaves));
    // Some rules need to know something of both operands.
    let others = resizings("c", width, "%y").chain([format!("%c = sub {ty} 0, %y"), format!("%c = shl {ty} %y, 1")]);
    let with_other = with_each("b", "%a", &["%c".into()]);
    outer.extend(others.flat_map(|other| with_other.iter().map(move |last| format!("{other}\n{last}"))));
    let count = inner.len() * outer.len();
    let part = move |seed: u64| ((seed % PARTS) as usize..count).step_by(PARTS as usize);
    let body = move |index: usize| format!("{}\n{}", inner[index / outer.len()], outer[index % outer.len()]);
    planish_testing::seeds(1).take(PARTS as usize).flat_map(part).map(body)
}

/// `None` if the result is poison or undefined. The facts must be true of every value.
fn evaluate(func: &Function, facts: Option<&Facts>, inputs: [u64; 2], poison: Poison) -> Option<u64> {
    let mut values = vec![None; func.value_count()];
    values[..2].copy_from_slice(&inputs.map(Some));
    for &inst in &func.blocks[Block::ENTRY].insts {
        let (node, mut args) = (&func[inst], [None; 3]);
        for (slot, &arg) in args.iter_mut().zip(func.args(inst)) {
            *slot = func[arg].bits().or(values[arg.as_u32() as usize]);
        }
        if node.op == Op::Return {
            return args[0];
        }
        let widths = [func[node.arg(0)].ty, node.ty].map(|ty| ty.element_bits());
        let result = scalar(node.op, node.flags, &args[..func.args(inst).len()], widths, poison).ok()?;
        facts.zip(result).is_none_or(|(facts, bits)| facts_hold(facts, inst, bits, widths[1])).then_some(())?;
        values[inst.as_u32() as usize] = result;
    }
    unreachable!("the block returns")
}

fn check(width: u32, register_bits: u32) {
    let (mut analyses, mut tables) = (Analyses::default(), RewriteTables::default());
    for body in bodies(width) {
        let text = format!("define i{width} @f(i{width} %x, i{width} %y) {{\n{body}\nret i{width} %b\n}}");
        let (module, bodies) = planish_reader::read(text.as_bytes()).expect("the function is valid");
        let symbol = crate::symbol_named(&module, "f");
        let before = crate::read_body(&module, &bodies, symbol);
        let mut after = before.clone();
        for (lower, poison) in [(&() as &dyn Lower, Poison::Spreads), (&crate::KeepsAll, Poison::StopsAtLogic)] {
            Builder::new(&module, &Tiny(register_bits), &mut after, &mut analyses, &mut tables)
                .rewrite(lower)
                .expect("nothing is refused");
            for inputs in (0..1 << width).flat_map(|x| (0..1 << width).map(move |y| [x, y])) {
                let Some(expected) = evaluate(&before, None, inputs, Poison::Spreads) else { continue };
                let actual = evaluate(&after, Some(analyses.facts()), inputs, poison);
                let print = || planish_ir::print_function(&module, symbol, &after);
                assert_eq!(actual, Some(expected), "for {inputs:?}:\n{text}\nbecame\n{}", print());
            }
        }
    }
}

#[test]
fn sampled_within_a_register() {
    check(3, 32);
}

#[test]
fn sampled_across_two_registers() {
    check(4, 2);
}
