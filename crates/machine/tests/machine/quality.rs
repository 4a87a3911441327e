//! The shapes that decide how good the code is.

use planish_machine::*;

use crate::toy::*;

const PLAIN: OperandFlags = OperandFlags::empty();

struct Builder {
    func: Function<Toy>,
    block: Block,
}

impl Builder {
    fn new() -> Builder {
        let mut func = Function::default();
        Builder { block: func.blocks.push(BlockData::default()), func }
    }

    fn registers(&mut self, count: usize) -> Vec<Operand> {
        (0..count).map(|_| self.func.new_register(A)).collect()
    }

    fn pure(&mut self, len: usize, flags: OperandFlags, uses: &[Operand]) -> Vec<Operand> {
        let defs = self.registers(len);
        push(&mut self.func, self.block, Op::Pure(defs[0].payload), &tuple(&defs, flags), uses);
        defs
    }

    fn output(&mut self, uses: &[Operand]) {
        push(&mut self.func, self.block, Op::Output(0), &[], uses);
    }

    /// Goes on in a new block, and returns its parameters.
    fn follow(&mut self, preds: &[(Block, &[Operand])], loop_depth: u32) -> Vec<Operand> {
        let params = self.registers(preds[0].1.len());
        self.block = self.func.blocks.push(BlockData { params: params.clone(), loop_depth, ..BlockData::default() });
        preds.iter().for_each(|&(pred, args)| self.jump(pred, self.block, args));
        params
    }

    fn jump(&mut self, from: Block, to: Block, args: &[Operand]) {
        self.func.add_edge(from, to);
        self.func.blocks[from].args = args.to_vec();
    }

    /// A loop that carries `initial` round `body`. Returns the values that leave it.
    fn repeat(
        &mut self,
        initial: &[Operand],
        body: impl FnOnce(&mut Self, Vec<Operand>) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let params = self.follow(&[(self.block, initial)], 1);
        let header = self.block;
        let next = body(self, params);
        self.output(&[]);
        let latch = self.block;
        self.follow(&[(latch, &[])], 1);
        self.jump(self.block, header, &next);
        self.follow(&[(latch, &[])], 0);
        next
    }

    /// Four units that are loaded under a condition, and otherwise zero. Returns the empty block of the other way too.
    fn guarded_load(&mut self, base: Operand) -> (Vec<Operand>, Block) {
        let address = self.pure(1, PLAIN, &[base]);
        self.output(&[]);
        let (branch, depth) = (self.block, self.func.blocks[self.block].loop_depth);
        self.follow(&[(branch, &[])], depth);
        let (loaded, taken) = (self.pure(4, PLAIN, &address), self.block);
        self.follow(&[(branch, &[])], depth);
        let bypass = self.block;
        (self.follow(&[(taken, &loaded), (bypass, &[Operand::immediate(0); 4])], depth), bypass)
    }

    fn allocate(&mut self, units: u16) -> Allocation {
        let expected = run(&self.func, false, 3);
        let allocation = Allocator::default().allocate(&mut self.func, &file(A, units), true).unwrap();
        assert_eq!(run(&self.func, true, 3), expected);
        allocation
    }

    /// The pairs in loops whose source is no constant.
    fn copies_in_loops(&self) -> usize {
        let insts = self.func.blocks.values().filter(|data| data.loop_depth > 0).flat_map(|data| &data.insts);
        let sources = insts.filter(|inst| inst.opcode == Op::Copy).flat_map(|inst| self.func.uses(inst));
        sources.filter(|source| source.bits().is_none()).count()
    }
}

#[test]
fn a_matrix_loop_has_no_copy_with_nearly_every_unit_in_use() {
    let mut b = Builder::new();
    let scalars: Vec<_> = (0..9).map(|_| b.pure(1, PLAIN, &[])[0]).collect();
    let mut bypasses = Vec::new();
    let result = b.repeat(&[Operand::immediate(0); 224], |b, mut sums| {
        for _ in 0..3 {
            for sum in sums.chunks_mut(8) {
                let (low, bypass) = b.guarded_load(scalars[0]);
                let rest = [scalars[1], scalars[2], scalars[3]].map(|address| b.pure(4, PLAIN, &[address])).concat();
                let left = tuple(&[&low, &rest[..4]].concat(), PLAIN);
                let uses = [left, tuple(&rest[4..], PLAIN), tuple(sum, OperandFlags::REUSED)].concat();
                sum.copy_from_slice(&b.pure(8, OperandFlags::EARLY, &uses));
                bypasses.push(bypass);
            }
            sums.iter_mut().for_each(|sum| *sum = b.pure(1, PLAIN, &[*sum, scalars[4]])[0]);
        }
        sums
    });
    result.chunks(4).for_each(|part| b.output(&tuple(part, PLAIN)));
    b.output(&scalars);
    let allocation = b.allocate(256);
    assert_eq!((b.copies_in_loops(), allocation.slots, allocation.peak), (0, 0, 249), "{}", b.func);
    assert!(allocation.used.end() <= 252);
    assert!(bypasses.iter().all(|&bypass| b.func.blocks[bypass].insts.is_empty()));
}

#[test]
fn what_a_loop_does_not_use_is_spilled_outside_it() {
    let mut b = Builder::new();
    let (idle, busy) = ([(); 3].map(|()| b.pure(4, PLAIN, &[])), b.pure(4, PLAIN, &[]));
    let result = b.repeat(&busy, |b, carried| {
        let temporary = b.pure(8, PLAIN, &carried);
        b.pure(4, PLAIN, &[temporary, carried].concat())
    });
    idle.iter().chain([&result]).for_each(|values| b.output(&tuple(values, PLAIN)));
    assert_eq!((b.allocate(16).slots, b.copies_in_loops()), (8, 0), "{}", b.func);
}

#[test]
fn spilled_stages_of_a_pipeline_move_once_and_side_by_side() {
    let mut b = Builder::new();
    let result = b.repeat(&[Operand::immediate(0); 24], |b, stages| {
        let work = [(); 2].map(|()| b.pure(8, PLAIN, &tuple(&stages[20..], PLAIN)));
        b.output(&work.concat());
        [&b.pure(4, PLAIN, &[]), &stages[..20]].concat()
    });
    result.chunks(4).for_each(|stage| b.output(&tuple(stage, PLAIN)));
    b.allocate(24);
    let in_loop = b.func.blocks.values().filter(|data| data.loop_depth > 0).flat_map(|data| &data.insts);
    let mut written = Vec::new();
    for store in in_loop.filter(|inst| inst.opcode == Op::Copy && b.func.defs(inst)[0].is_slot_of(A)) {
        let is_whole = |part: &[Operand]| part.len() == 4 && part[0].unit + 3 == part[3].unit;
        assert!(b.func.uses(store).chunks(4).all(is_whole), "{}", b.func);
        written.extend(b.func.defs(store).iter().map(|slot| slot.unit));
    }
    assert!((1..=20).contains(&written.len()), "{}", b.func);
}

#[test]
fn the_unit_of_an_unread_result_waits_for_its_load() {
    let mut b = Builder::new();
    let (base, loaded) = (b.pure(1, PLAIN, &[]), b.registers(4));
    push(&mut b.func, b.block, Op::Load, &tuple(&loaded, PLAIN), &base).memory.reads = 1;
    let other = b.pure(1, PLAIN, &base);
    b.output(&[loaded[0], loaded[2], loaded[3], other[0], base[0]]);
    assert_eq!(b.allocate(16).used.len(), 6, "{}", b.func);
}

#[test]
fn constants_are_built_again_and_never_spilled() {
    let mut b = Builder::new();
    let constants = b.registers(20);
    for &constant in &constants {
        push(&mut b.func, b.block, Op::Copy, &[constant], &[Operand::immediate(constant.payload)]);
    }
    let values = b.pure(4, PLAIN, &[]);
    constants.iter().chain(&constants).chain(&values).for_each(|&value| b.output(&[value]));
    assert_eq!(b.allocate(8).slots, 0);
}

#[test]
fn a_value_that_lives_across_calls_gets_a_preserved_unit() {
    let mut b = Builder::new();
    let initial = b.pure(1, PLAIN, &[]);
    let result = b.repeat(&initial, |b, carried| {
        push(&mut b.func, b.block, Op::Call(8), &[], &[]);
        b.pure(1, PLAIN, &carried)
    });
    b.output(&result);
    assert_eq!((b.allocate(16).used, b.copies_in_loops()), (UnitSet::range(8..9), 0));
}

#[test]
fn an_instruction_too_wide_for_the_bank_is_refused() {
    let mut b = Builder::new();
    b.pure(8, PLAIN, &[]);
    let error = Allocator::default().allocate(&mut b.func, &file(A, 6), true).unwrap_err();
    assert_eq!(error.message(), "this instruction needs more than the 6 registers that it may use");
}

#[test]
fn a_dead_cycle_through_a_parameter_goes() {
    let mut b = Builder::new();
    let result = b.repeat(&[Operand::immediate(1), Operand::immediate(2)], |b, carried| {
        carried.iter().map(|&value| b.pure(1, PLAIN, &[value])[0]).collect()
    });
    b.output(&result[1..]);
    DeadCode::default().remove(&mut b.func, effects);
    let expected = "b0:
    -> b1(2)
b1(%1:a): depth=1 from b0, b2
    %3:a = Pure(3) %1:a
    Output(0)
    -> b2, b3
b2: depth=1 from b1
    -> b1(%3:a)
b3: from b1
    Output(0) %3:a
";
    assert_eq!(b.func.to_string(), expected);
}

#[test]
fn loads_are_issued_as_early_as_the_budget_allows() {
    for (loads_first, budget) in [(true, 12), (false, 12), (false, 100)] {
        let mut b = Builder::new();
        let (base, loaded) = (b.pure(1, PLAIN, &[]), b.registers(32));
        let load = |b: &mut Builder, value| {
            let address = b.pure(1, PLAIN, &base);
            push(&mut b.func, b.block, Op::Load, &[value], &address);
        };
        loaded.iter().filter(|_| loads_first).for_each(|&value| load(&mut b, value));
        let sum = loaded.iter().fold(b.pure(1, PLAIN, &[])[0], |sum, &value| {
            if !loads_first {
                load(&mut b, value);
            }
            b.pure(1, PLAIN, &[sum, value])[0]
        });
        b.output(&[sum, base[0]]);
        schedule(&mut Scheduler::default(), &mut b.func, budget);
        assert_eq!(b.allocate(64).peak, budget.min(34), "{}", b.func);
    }
}

#[test]
fn values_too_many_to_follow_are_kept_in_memory() {
    let mut b = Builder::new();
    let mut values = b.pure(1, PLAIN, &[]);
    for index in 0..1100 {
        let param = b.follow(&[(b.block, &[values[index]])], 0);
        values.extend(b.pure(1, PLAIN, &param));
    }
    for &value in values.iter().rev() {
        b.follow(&[(b.block, &[])], 0);
        b.output(&[value]);
    }
    let allocation = b.allocate(16);
    assert!(allocation.peak < 1000 && allocation.slots > 1000, "{allocation:?}");
}
