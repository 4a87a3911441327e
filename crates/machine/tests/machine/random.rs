//! Each pass keeps the meaning of random functions.

use planish_machine::*;
use planish_testing::{is_short_run, seeds};

use crate::generate::{FEWEST_UNITS, Generator};
use crate::toy::*;

const FUNCTIONS: u64 = 120;

fn outputs(func: &Function<Toy>, is_allocated: bool) -> [Vec<Option<u32>>; 2] {
    [1, 2].map(|path| run(func, is_allocated, path))
}

fn allocate(allocator: &mut Allocator, seed: u64, check: bool) -> (Function<Toy>, u32) {
    let mut func = Generator::function(seed);
    let units = [FEWEST_UNITS, 14, 20, 32, 250][seed as usize % 5];
    let last_resort = UnitSet::range(FEWEST_UNITS - 2..FEWEST_UNITS);
    let mut slots = 0;
    for bank in if seed.is_multiple_of(2) { [A, B] } else { [B, A] } {
        let result = allocator.allocate(&mut func, &RegisterFile { last_resort, ..file(bank, units) }, check);
        let allocation = result.unwrap_or_else(|error| panic!("{error}\n{func}"));
        let operands = func.insts().flat_map(|inst| &func.operands[inst.operand_range()]);
        let mut placed = operands.filter(|operand| operand.takes_unit_of(bank));
        assert!(placed.all(|operand| allocation.used.contains(operand.unit)));
        slots += allocation.slots;
    }
    (func, slots)
}

#[test]
fn allocation_keeps_the_meaning() {
    let (mut allocator, mut spilled) = (Allocator::default(), 0);
    for seed in seeds(FUNCTIONS) {
        let (source, (checked, slots)) = (Generator::function(seed), allocate(&mut allocator, seed, true));
        assert!(outputs(&source, false) == outputs(&checked, true), "{source}\n{checked}");
        assert!(checked.to_string() == allocate(&mut allocator, seed, false).0.to_string());
        spilled += usize::from(slots > 0);
    }
    assert!(spilled > seeds(FUNCTIONS).count() / 4 || is_short_run(FUNCTIONS));
}

#[test]
fn text_reads_back_as_the_same_function() {
    for seed in seeds(FUNCTIONS / 4) {
        let (allocated, _) = allocate(&mut Allocator::default(), seed, false);
        for (func, is_allocated) in [(Generator::function(seed), false), (allocated, true)] {
            let text = func.to_string();
            let read =
                func.read(&text.lines().map(|line| (Default::default(), line.into())).collect::<Vec<_>>()).unwrap();
            assert!(read.to_string() == text && outputs(&read, is_allocated) == outputs(&func, is_allocated));
        }
    }
}

#[test]
fn removing_dead_code_keeps_the_meaning_and_leaves_none() {
    let mut dead_code = DeadCode::default();
    for seed in seeds(FUNCTIONS) {
        let mut func = Generator::function(seed);
        let expected = outputs(&func, false);
        dead_code.remove(&mut func, effects);
        assert!(outputs(&func, false) == expected, "{func}");
        let once = func.to_string();
        dead_code.remove(&mut func, effects);
        assert!(func.to_string() == once);
    }
}

#[test]
fn scheduling_keeps_the_meaning() {
    let (mut scheduler, mut changed) = (Scheduler::default(), 0);
    for seed in seeds(FUNCTIONS) {
        let (source, mut func) = (Generator::function(seed), Generator::function(seed));
        schedule(&mut scheduler, &mut func, (seed % 3 * 20) as u32);
        assert!(outputs(&source, false) == outputs(&func, false), "{source}\n{func}");
        changed += usize::from(source.to_string() != func.to_string());
    }
    assert!(changed > seeds(FUNCTIONS).count() / 2 || is_short_run(FUNCTIONS));
}
