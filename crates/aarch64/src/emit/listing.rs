//! A function as assembly.

use std::fmt::{self, Write};

use cranelift_entity::EntityRef;
use planish_aarch64_isa::Fixup;
use planish_object::{Object, Relocation, SymbolRef};

use super::unwind::{CfiInst, Handler, INDIRECT, RELATIVE};
use crate::finish::{CfiState, Compiled, Reloc, SigningKey, Target};

/// `relocations` has one for each of its `relocs`. The unwinder's directives are left out unless the function `has_fde`.
pub fn function(
    object: &Object,
    function: &Compiled,
    symbol: SymbolRef,
    relocations: &[Relocation],
    has_fde: bool,
    handler: Option<Handler>,
) -> String {
    let mut out = String::new();
    let mut write = || {
        if has_fde {
            open_fde(object, function, handler, &mut out)?;
        }
        instructions(object, function, symbol, relocations, has_fde, &mut out)?;
        out.write_str(if has_fde { "\t.cfi_endproc\n" } else { "" })
    };
    write().expect("a string takes any text");
    out
}

fn open_fde(object: &Object, function: &Compiled, handler: Option<Handler>, out: &mut String) -> fmt::Result {
    writeln!(out, "\t.cfi_startproc")?;
    if let Some(Handler { personality, table }) = handler {
        writeln!(out, "\t.cfi_personality {INDIRECT}, {}", object.spelled(personality))?;
        writeln!(out, "\t.cfi_lsda {RELATIVE}, {}", object.spelled(table))?;
    }
    out.write_str(if function.signing_key == Some(SigningKey::B) { "\t.cfi_b_key_frame\n" } else { "" })
}

/// The offsets that something leads to, in order.
fn labels(function: &Compiled) -> Vec<u32> {
    let linked =
        function.relocs.iter().filter_map(|reloc| if let Target::Offset(to) = reloc.target { Some(to) } else { None });
    let pads = function.call_sites.iter().filter_map(|site| Some(site.pad?.at));
    let mut labels: Vec<u32> = function.jump_tables.concat();
    labels.extend(linked.chain(pads).chain(function.block_offsets.iter().copied()));
    labels.sort_unstable();
    labels.dedup();
    labels
}

fn instructions(
    object: &Object,
    function: &Compiled,
    symbol: SymbolRef,
    relocations: &[Relocation],
    has_fde: bool,
    out: &mut String,
) -> fmt::Result {
    let labels = labels(function);
    let label = |offset| {
        labels.binary_search(&offset).map(|index| fmt::from_fn(move |f| write!(f, ".LBB{}_{index}", symbol.index())))
    };
    let mut relocs = function.relocs.iter().zip(relocations).peekable();
    let (mut states, mut state) = (function.cfi.iter().filter(|_| has_fde).peekable(), CfiState::ENTRY);
    for (inst, offset) in function.insts.iter().zip((0..).step_by(4)) {
        if let Ok(label) = label(offset) {
            writeln!(out, "{label}:")?;
        }
        while let Some(&(_, next)) = states.next_if(|(at, _)| *at == offset) {
            CfiInst::between(state, next, &function.saves, |rule| out.push_str(&format!("\t{rule}\n")));
            state = next;
        }
        let Some((&Reloc { fixup, target, .. }, relocation)) = relocs.next_if(|(reloc, _)| reloc.offset == offset)
        else {
            writeln!(out, "\t{}", inst.display())?;
            continue;
        };
        let address = fmt::from_fn(|f| match (target, relocation.addend) {
            (Target::Offset(to), _) => write!(f, "{}{}", fixup.operator(), label(to).expect("it is listed")),
            (_, 0) => write!(f, "{}{}", fixup.operator(), object.spelled(relocation.symbol)),
            (_, addend) => write!(f, "{}{}{addend:+}", fixup.operator(), object.spelled(relocation.symbol)),
        });
        if fixup == Fixup::TlsDescCall {
            writeln!(out, "\t.tlsdesccall {address}")?;
        }
        writeln!(out, "\t{}", inst.display_with(&address))?;
    }
    label(function.bytes.len() as u32).map_or(Ok(()), |label| writeln!(out, "{label}:"))
}
