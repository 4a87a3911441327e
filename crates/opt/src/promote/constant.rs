//! An object that is only a copy of constant memory is read from there: a kernel's argument, or a local table.

use planish_ir::{Function, Op, SymbolKind, Value};
use rustc_hash::FxHashMap;

use super::cell::offset_in_object;
use super::uses::{Kind, Object, Usage};
use crate::Job;
use crate::kind::split_address;
use crate::writer::rewrite_blocks;

/// In bytes.
const LARGEST_IN_REGISTERS: u64 = 256;

/// A parameter or a symbol, an offset from it, and the alignment there.
type Source = (Value, i64, u64);

fn source(job: &Job, func: &Function, object: &Object) -> Option<Source> {
    let mut writes = object.accesses.iter().filter(|access| !access.reads());
    let copy = writes.next().filter(|copy| copy.kind == Kind::CopyIn && writes.next().is_none())?;
    (copy.pointer.variable.is_none() && copy.pointer.offset == 0 && copy.size == object.size).then_some(())?;
    let (mut base, offset) = split_address(func, func.args(copy.inst)[1]);
    if func[base].op == Op::AddrSpaceCast {
        base = func[base].arg(0);
    }
    let node = &func[base];
    let is_constant = match node.symbol().map(|symbol| &job.module.symbols[symbol].kind) {
        Some(SymbolKind::Variable(variable)) => variable.is_constant,
        _ => node.op == Op::Param && node.ty.is_pointer() && job.target.is_read_only(node.ty.address_space()),
    };
    is_constant.then(|| (base, offset, func[copy.inst].access().align()))
}

/// Says whether anything changed. The copy is left, with nothing to read it.
pub(super) fn read_from_source(job: &Job, func: &mut Function, usage: &Usage) -> bool {
    let mut reads = FxHashMap::default();
    for object in usage.objects(func) {
        // One that can become values does, so that its loads are made together.
        let stays = object.is_indexed() || object.size > LARGEST_IN_REGISTERS;
        if let Some(source) = source(job, func, &object).filter(|_| stays) {
            let own = object.accesses.iter().filter(|access| access.reads());
            reads.extend(own.map(|access| (access.inst, (usize::from(access.kind == Kind::CopyOut), source))));
        }
    }
    if reads.is_empty() {
        return false;
    }
    rewrite_blocks(func, &job.module.layout, |w, _, inst| {
        if let Some(&(argument, (base, offset, align))) = reads.get(&inst) {
            let (start, ty) = (w.advance(base, offset as u64), w.func[base].ty);
            let distance = offset_in_object(w, w.func.args(inst)[argument], w.layout.index_type(ty));
            w.func.args_mut(inst)[argument] = w.add(Op::PtrAdd, ty, &[start, distance]);
            let access = w.func[inst].access();
            w.func[inst] = w.func[inst].with_access(access.with_align(access.align().min(align)));
        }
        w.insts.push(inst);
    });
    true
}
