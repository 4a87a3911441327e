//! A function as assembly.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use planish_aarch64_isa::Fixup;
use planish_object::{Object, Relocation, SymbolRef};

use super::unwind::{CfiInst, Handler};
use crate::call_frames::{INDIRECT, RELATIVE};
use crate::finish::{CfiState, Compiled, Reloc, SigningKey, Target};

pub struct Listing<'a> {
    pub object: &'a Object<'a>,
    pub function: &'a Compiled,
    pub symbol: SymbolRef,
    /// One for each of the function's `relocs`.
    pub relocations: &'a [Relocation],
    /// Without a frame description entry, the unwinder's directives are left out.
    pub has_fde: bool,
    pub handler: Option<Handler>,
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

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let &Listing { object, function, symbol, relocations, has_fde, handler } = self;
        if has_fde {
            writeln!(out, "\t.cfi_startproc")?;
            if let Some(Handler { personality, table }) = handler {
                writeln!(out, "\t.cfi_personality {INDIRECT}, {}", object.spelled(personality))?;
                writeln!(out, "\t.cfi_lsda {RELATIVE}, {}", object.spelled(table))?;
            }
            out.write_str(if function.signing_key == Some(SigningKey::B) { "\t.cfi_b_key_frame\n" } else { "" })?;
        }
        let labels = labels(function);
        let label = |offset| {
            labels
                .binary_search(&offset)
                .map(|index| fmt::from_fn(move |f| write!(f, ".LBB{}_{index}", symbol.index())))
        };
        let mut relocs = function.relocs.iter().zip(relocations).peekable();
        let (mut states, mut state) = (function.cfi.iter().filter(|_| has_fde).peekable(), CfiState::ENTRY);
        for (inst, offset) in function.insts.iter().zip((0..).step_by(4)) {
            if let Ok(label) = label(offset) {
                writeln!(out, "{label}:")?;
            }
            while let Some(&(_, next)) = states.next_if(|(at, _)| *at == offset) {
                CfiInst::between(state, next, &function.saves).try_for_each(|inst| writeln!(out, "\t{inst}"))?;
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
        label(function.bytes.len() as u32).map_or(Ok(()), |label| writeln!(out, "{label}:"))?;
        out.write_str(if has_fde { "\t.cfi_endproc\n" } else { "" })
    }
}
