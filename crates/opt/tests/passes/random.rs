//! A random program must leave the same memory before and after the passes, and the known bits must be true.

use planish_ir::{Flags, Op};
use planish_testing::{Rng, seeds};

use crate::generate::{Draw, Style, chain, counted_loop, program, raw_loops};
use crate::interpret::Machine;

fn check(generate: impl Fn(&mut Rng) -> String, usual_seeds: u64) {
    for seed in seeds(usual_seeds) {
        let mut random = Rng::with_seed(seed);
        let text = generate(&mut random);
        let (module, bodies) = planish_reader::read(text.as_bytes()).expect("the program is valid");
        let main = crate::symbol_named(&module, "main");
        let mut func = crate::read_body(&module, &bodies, main);
        let inputs: Vec<[u64; 4]> = (0..1 + random.u64(..4))
            .map(|_| [0x1000, 0x1000 + 4 * random.u64(..8), random.number(), random.number()])
            .collect();

        // Set whichever flags these inputs bear out, so that no value of the original is poison.
        let mut before = Machine::new(&module, &bodies, None);
        let expected: Vec<_> = inputs.iter().map(|input| before.outcome(&func, input)).collect();
        for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
            let possible = match func[inst].op {
                Op::Add | Op::Sub | Op::Mul | Op::Shl => Flags::NUW | Flags::NSW,
                Op::LShr | Op::AShr | Op::UDiv | Op::SDiv => Flags::EXACT,
                Op::Or => Flags::DISJOINT,
                Op::ZExt => Flags::NON_NEGATIVE,
                _ => Flags::empty(),
            };
            let chosen = Flags::from_bits_truncate(random.u16(..) | random.u16(..));
            func[inst].flags = (possible & chosen) - before.broken_flags(inst);
        }

        let original = planish_ir::print_function(&module, main, &func);
        let middle = crate::optimize(&module, &bodies, main, &mut func, true);
        let mut after = Machine::new(&module, &bodies, Some(middle.analyses().facts()));
        let is_same = inputs.iter().zip(expected).all(|(input, expected)| after.outcome(&func, input) == expected);
        assert!(
            is_same && after.false_fact.is_none(),
            "inputs {inputs:x?}, false fact of {:?}:\n{original}\nbecame\n{}",
            after.false_fact,
            planish_ir::print_function(&module, main, &func)
        );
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
    check(counted_loop, 600);
}

#[test]
fn rotated_and_unrolled_loops_keep_their_meaning() {
    check(raw_loops, 80);
}

#[test]
fn short_chains_keep_their_values() {
    check(chain, 4000);
}
