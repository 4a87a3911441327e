//! The passes, run on files with expected output and on seeded random programs.

mod expressions;
mod files;
mod front_end;
mod generate;
mod interpret;
mod kernels;
mod random;
mod rules;
mod shape;

use planish_driver::Passes;
use planish_ir::{Bodies, Function, Intrinsic, Module, Op, Result, SymbolId, Type, Value};
use planish_opt::{Addressing, Builder, Definitions, Input, Job, Lower, Middle, Target};

/// A target with 32-bit registers, 16-byte accesses and every operation.
struct Narrow;

impl Target for Narrow {
    fn register_bits(&self) -> u32 {
        32
    }

    fn for_callee(&self, _callee: SymbolId) -> Option<Box<dyn Target + '_>> {
        Some(Box::new(Narrow))
    }

    fn is_read_only(&self, space: u32) -> bool {
        space == 4
    }

    fn is_global(&self, space: u32) -> bool {
        space == 1
    }

    fn group_space(&self) -> Option<u32> {
        Some(3)
    }

    fn keeps_denormals(&self, ty: Type) -> Option<bool> {
        (ty != Type::F16).then_some(ty == Type::F64)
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

    fn packs(&self, op: Op, ty: Type) -> bool {
        match ty {
            Type::F32 => matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Intrinsic(Intrinsic::Fma)),
            _ => {
                ty == Type::I16 && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Xor | Op::Select | Op::Phi)
            }
        }
    }

    /// The third parameter differs between lanes.
    fn needs_vector_register(&self, func: &Function, value: Value) -> Option<bool> {
        match func[value].op {
            Op::Param => Some(func[value].data == 2),
            op => (op == Op::Load).then_some(true),
        }
    }

    fn addressing(&self, _space: u32) -> Addressing {
        Addressing::UniformBase
    }

    fn largest_indexed_vector(&self) -> u64 {
        32
    }
}

/// Lowering for a target that has every operation.
struct KeepsAll;

impl Lower for KeepsAll {
    fn lower(&self, _: &mut Builder, _: Value) -> Result<Option<Value>> {
        Ok(None)
    }

    fn keeps(&self, _: Op, _: Type) -> bool {
        true
    }
}

fn symbol_named(module: &Module, name: &str) -> SymbolId {
    module.symbols.iter().find(|(_, symbol)| *symbol.name == *name.as_bytes()).expect("it is defined").0
}

fn read_body(module: &Module, bodies: &dyn Bodies, symbol: SymbolId) -> Function {
    let mut func = Function::default();
    bodies.read(module, symbol, &mut func).expect("the body is valid");
    func
}

/// Runs every pass, with the verifier after each.
fn optimize(module: &Module, bodies: &dyn Bodies, symbol: SymbolId, func: &mut Function, is_simt: bool) -> Middle {
    let (prepare, legalize) = (&|_: &mut Builder| Ok(()), &|b: &mut Builder| b.rewrite(&KeepsAll));
    let bodies = &Definitions::new(bodies);
    let job = &Job { module, bodies, symbol, target: &Narrow, prepare, legalize, optimize: true, verify: true };
    let (mut middle, passes) = (Middle::default(), &mut Passes::default());
    middle.edit(|own, _| {
        own.clone_from(func);
        true
    });
    let result = middle.optimize(job, passes, Input::Raw).and_then(|()| middle.lower(job, passes));
    if let Err(error) = result.and_then(|()| if is_simt { middle.canonicalize(job, passes) } else { Ok(()) }) {
        let text = planish_ir::print_function(module, symbol, middle.func());
        panic!("{error:?} after {}:\n{text}", passes.current().pass);
    }
    func.clone_from(middle.func());
    if is_simt {
        shape::check(func);
    }
    middle
}
