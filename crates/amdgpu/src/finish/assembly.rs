//! Assembles the text of an inline statement into the function's code.
//!
//! Labels and macros belong to their statement. Waits and no-ops may be added between its instructions, so each
//! branch is given a label of the function's in place of its distance.

use planish_amdgpu_isa::{Inst, Operand, Special};
use planish_asm::Prelude;

use super::code::{Code, Label, Note};
use crate::mir::Pending;

/// How the assembler spells so many registers.
pub fn spell(first: Operand, count: usize) -> String {
    let (file, first) = match first {
        Operand::Vgpr(first) => ('v', first),
        Operand::Agpr(first) => ('a', first),
        Operand::Sgpr(first) => ('s', first),
        Operand::Special(Special::VccLo) => return if count == 1 { "vcc_lo" } else { "vcc" }.into(),
        _ => return "vcc_hi".into(),
    };
    if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", usize::from(first) + count - 1) }
}

/// Adds to `jumps` each item that branches, with its target. The caller makes those its notes.
pub fn append(code: &mut Code, text: &str, prelude: &Prelude, jumps: &mut Vec<(usize, Label)>) -> Result<(), String> {
    code.push_drain(Pending::empty());
    if text.is_empty() {
        return Ok(());
    }
    let (insts, end) = assemble(code, text, prelude)?;
    let mut targets: Vec<u64> = insts.iter().filter_map(|(address, inst)| inst.branch_target(*address)).collect();
    targets.sort_unstable();
    targets.dedup();
    if targets.iter().any(|&target| target != end && insts.binary_search_by_key(&target, |inst| inst.0).is_err()) {
        return Err("a branch must go to an instruction of its own statement".into());
    }

    let first_label = code.starts.len();
    for (address, inst) in insts {
        if targets.binary_search(&address).is_ok() {
            code.start_block();
        }
        let label = |target| (first_label + targets.partition_point(|&other| other < target)) as Label;
        jumps.extend(inst.branch_target(address).map(|target| (code.items.len(), label(target))));
        code.push_noted(inst, Note::Verbatim);
    }
    if targets.last() == Some(&end) {
        code.start_block();
    }
    Ok(())
}

/// Each instruction with its address, and where they end.
fn assemble(code: &mut Code, text: &str, prelude: &Prelude) -> Result<(Vec<(u64, Inst)>, u64), String> {
    let gpu = code.gpu;
    let (bytes, warnings) =
        planish_amdgpu_asm::assemble_statement(gpu, text, prelude).map_err(|error| error.quoting())?;
    code.warnings.extend(warnings.into_iter().map(|warning| (code.position, warning.message)));
    let (mut insts, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let (inst, size) = Inst::decode(gpu, &bytes[at..]).map_err(|error| format!("its data is not code: {error}"))?;
        insts.push((at as u64, inst));
        at += size;
    }
    Ok((insts, at as u64))
}
