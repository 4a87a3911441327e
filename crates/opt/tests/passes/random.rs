//! A random program must be refined by the passes, under each stage's rule for poison, and the known bits must be true.

use planish_ir::{Flags, Function, Op};
use planish_opt::{Analyses, Builder, RewriteTables};
use planish_testing::{Rng, seeds};

use crate::generate::{Draw, Style, chain, counted_loop, program, raw_loops};
use crate::interpret::{Machine, Poison};

pub fn check(generate: impl Fn(&mut Rng) -> String, usual_seeds: u64) {
    for seed in seeds(usual_seeds) {
        let mut random = Rng::with_seed(seed);
        let text = generate(&mut random);
        let (module, bodies) = planish_reader::read(text.as_bytes()).expect("the program is valid");
        let main = crate::symbol_named(&module, "main");
        let mut func = crate::read_body(&module, &bodies, main);
        let inputs: Vec<[u64; 4]> = (0..1 + random.u64(..4))
            .map(|_| [0x1000, 0x1000 + 4 * random.u64(..8), random.number(), random.number()])
            .collect();

        // Set flags that these inputs bear out. In every other program a few do not, and make poison.
        let mut before = Machine::new(&module, &bodies, None, Poison::Spreads);
        for input in &inputs {
            before.outcome(&func, input).expect("the program is defined");
        }
        for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
            let possible = match func[inst].op {
                Op::Add | Op::Sub | Op::Mul | Op::Shl => Flags::NUW | Flags::NSW,
                Op::LShr | Op::AShr | Op::UDiv | Op::SDiv => Flags::EXACT,
                Op::Or => Flags::DISJOINT,
                Op::ZExt => Flags::NON_NEGATIVE,
                _ => Flags::empty(),
            };
            let chosen = Flags::from_bits_truncate(random.u16(..) | random.u16(..));
            let is_true = seed % 2 == 0 || random.u64(..8) > 0;
            func[inst].flags = (possible & chosen) - if is_true { before.broken_flags(inst) } else { Flags::empty() };
        }
        let expected: Vec<_> =
            inputs.iter().filter_map(|input| Some((input, before.outcome(&func, input).ok()?))).collect();
        let original = planish_ir::print_function(&module, main, &func);
        let compare = |func: &Function, analyses: &Analyses, poison| {
            let mut after = Machine::new(&module, &bodies, Some(analyses.facts()), poison);
            let refines =
                expected.iter().all(|(input, old)| after.outcome(func, *input).is_ok_and(|new| new.refines(old)));
            assert!(
                refines && after.false_fact.is_none(),
                "inputs {inputs:x?}, false fact of {:?}:\n{original}\nbecame\n{}",
                after.false_fact,
                planish_ir::print_function(&module, main, func)
            );
        };

        let (mut walked, mut analyses, mut tables) = (func.clone(), Analyses::default(), RewriteTables::default());
        for _ in 0..2 {
            let mut b = Builder::new(&module, &crate::Narrow, &mut walked, &mut analyses, &mut tables);
            b.rewrite(&()).expect("nothing is refused");
            compare(&walked, &analyses, Poison::Spreads);
        }
        let middle = crate::optimize(&module, &bodies, main, &mut func, true);
        compare(&func, middle.analyses(), Poison::StopsAtLogic);
    }
}

#[test]
fn expressions_keep_their_values() {
    check(|random| program(random, Style { blocks: 1, length: 24, memory: 0 }), 600);
}

#[test]
fn accesses_keep_their_effects() {
    check(|random| program(random, Style { blocks: 1, length: 20, memory: 80 }), 300);
}

#[test]
fn any_graph_keeps_its_meaning() {
    check(|random| program(random, Style { blocks: 9, length: 3, memory: 30 }), 200);
}

#[test]
fn counters_stay_within_their_known_bounds() {
    check(counted_loop, 2000);
}

#[test]
fn rotated_and_unrolled_loops_keep_their_meaning() {
    check(raw_loops, 80);
}

#[test]
fn unoptimised_programs_keep_their_meaning() {
    check(crate::front_end::program, 100);
}

#[test]
fn short_chains_keep_their_values() {
    check(chain, 4000);
}
