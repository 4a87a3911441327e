//! The passes, run on files with expected output and on seeded random programs.

mod exhaustive;
mod files;
mod generate;
mod interpret;
mod random;
mod shape;

use planish_driver::Passes;
use planish_ir::{Bodies, Function, Module, SymbolId};
use planish_opt::{Job, Optimizer, Target};

/// A target with 32-bit registers, 16-byte accesses and every operation.
struct Narrow;

impl Target for Narrow {
    fn register_bits(&self) -> u32 {
        32
    }

    fn generic_space(&self) -> Option<u32> {
        Some(0)
    }

    fn spaces_overlap(&self, first: u32, second: u32) -> bool {
        first == 0 || second == 0
    }

    fn widest_access(&self, _space: u32, align: u64, _is_store: bool) -> u64 {
        if align >= 4 { 16 } else { align }
    }

    fn largest_indexed_vector(&self) -> u64 {
        32
    }
}

fn read_body(module: &Module, bodies: &dyn Bodies, symbol: SymbolId) -> Function {
    let mut func = Function::default();
    bodies.read(module, symbol, &mut func).expect("the body is valid");
    func
}

/// Runs every pass, with the verifier after each.
fn optimize(module: &Module, bodies: &dyn Bodies, symbol: SymbolId, func: &mut Function, is_simt: bool) -> Optimizer {
    let job = Job {
        module,
        bodies,
        symbol,
        target: &Narrow,
        rewrite: &|rewriter, func| rewriter.run(module, &Narrow, &(), func),
        optimize: true,
        inspect: &|pass, func, _| {
            planish_ir::verify(module, symbol, func).inspect_err(|_| {
                eprintln!("after {pass}:\n{}", planish_ir::print_function(module, symbol, func));
            })
        },
    };
    let (mut optimizer, mut passes) = (Optimizer::default(), Passes::default());
    optimizer.run(&job, func, &mut passes).expect("the passes keep the function valid");
    if is_simt {
        optimizer.canonicalize(&job, func, &mut passes).expect("the passes keep the function valid");
        shape::check(func);
    }
    optimizer
}
