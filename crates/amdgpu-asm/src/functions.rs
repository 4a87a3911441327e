//! The functions with which llc sums up the size of a kernel, and its registers and its callees'.

use planish_amdgpu_isa::Gpu;
use planish_amdgpu_isa::code_object::KernelDescriptor;
use planish_asm::{Algebra, Operator, Value};

pub fn call(gpu: Gpu, algebra: &mut impl Algebra<Value = Value>, function: &str, arguments: &[Value]) -> Option<Value> {
    use Operator::*;
    let mut unless_zero = |condition, value| {
        let mask = algebra.apply(Unequal, condition, Value::from(0))?;
        algebra.apply(And, mask, value)
    };
    let (operator, operands) = match (function, arguments) {
        ("max", _) => (Max, arguments.to_vec()),
        ("min", _) => (Min, arguments.to_vec()),
        ("or", _) => (Or, arguments.to_vec()),
        ("alignto", &[value, align]) => {
            let last = algebra.apply(Add, value, align).and_then(|end| algebra.apply(Add, end, Value::from(-1)))?;
            let count = algebra.apply(Divide, last, align)?;
            (Multiply, vec![count, align])
        }
        ("instprefsize", &[bytes]) => {
            let line = i64::from(KernelDescriptor::PREFETCH_GRANULE);
            let most = KernelDescriptor::directive_limit(gpu, "inst_pref_size").unwrap_or(0);
            let last = algebra.apply(Add, bytes, Value::from(line - 1))?;
            (Min, vec![algebra.apply(Divide, last, Value::from(line))?, i64::from(most).into()])
        }
        ("totalnumvgprs", &[agprs, vgprs]) => {
            let mask = unless_zero(agprs, Value::from(3))?;
            let negated = algebra.apply(Subtract, Value::from(0), vgprs)?;
            (Add, vec![vgprs, algebra.apply(And, negated, mask)?, agprs])
        }
        ("extrasgprs", &[vcc, flat_scratch, _xnack]) => {
            let hidden = |vcc, flat_scratch| Value::from(i64::from(gpu.hidden_sgprs(vcc, flat_scratch)));
            let for_vcc = unless_zero(vcc, hidden(true, false))?;
            (Max, vec![hidden(false, false), for_vcc, unless_zero(flat_scratch, hidden(false, true))?])
        }
        _ => return None,
    };
    operands[1..].iter().try_fold(operands[0], |left, &right| algebra.apply(operator, left, right))
}
