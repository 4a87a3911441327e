//! The addresses of symbols and labels, thread-local ones included.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Size, SystemRegister};
use planish_ir::{FunctionFlags, Linkage, Symbol, SymbolKind, ThreadLocal, Value, Visibility};
use planish_machine::Operand;

use super::Selector;
use crate::mir::{self, GPR, Name, Reference};
use crate::subtarget::{has_flag, is_executable};

/// The largest offset that is added to a symbol's address by its relocations.
const LARGEST_ADDEND: i64 = 1 << 20;

/// Whether the linker, not the loader, knows the symbol's place.
fn is_dso_local(symbol: &Symbol) -> bool {
    let is_bound = symbol.dso_local || symbol.linkage.is_local() || symbol.visibility != Visibility::Default;
    // A weak symbol may be at zero, which `adrp` may not reach.
    is_bound && symbol.linkage != Linkage::ExternWeak
}

impl<'a> Selector<'a> {
    #[inline]
    fn symbol_of(&self, value: Value) -> Option<(Name, &'a Symbol)> {
        self.func[value].symbol().map(|id| (Name::Module(id), &self.module.symbols[id]))
    }

    pub(super) fn is_thread_local(&self, value: Value) -> bool {
        self.symbol_of(value).is_some_and(|(_, symbol)| symbol.thread_local.is_some())
    }

    pub(super) fn symbol_address(&mut self, global: Value) -> Operand {
        let (name, symbol) = self.symbol_of(global).expect("it is a global");
        self.reference(GPR, if is_dso_local(symbol) { Reference::Address(name, 0) } else { Reference::Got(name) })
    }

    /// The symbol itself, or with `-fno-plt` a register that is loaded from the global offset table.
    pub(super) fn callee(&mut self, name: Name) -> Operand {
        let module = self.module;
        let avoids_plt = match name {
            Name::Runtime(_) => has_flag(module, "RtLibUseGOT"),
            Name::Module(id) => module.prototype(id).is_some_and(|prototype| {
                module.attributes[prototype.attributes].flags.contains(FunctionFlags::NON_LAZY_BIND)
                    && !is_dso_local(&module.symbols[id])
            }),
        };
        if avoids_plt {
            self.reference(GPR, Reference::Got(name))
        } else {
            self.info.reference(Reference::Symbol(name))
        }
    }

    /// The variable whose relocations can reach an access of so many bytes at `offset` from `base`.
    #[inline]
    pub(super) fn local_symbol(&self, base: Value, offset: i64, bytes: u32) -> Option<Name> {
        let (name, symbol) = self.symbol_of(base)?;
        let SymbolKind::Variable(variable) = &symbol.kind else { return None };
        let align = symbol.align.unwrap_or_else(|| self.module.align_of(variable.ty));
        let is_within = (0..LARGEST_ADDEND).contains(&offset) && offset as u64 <= self.module.size_of(variable.ty);
        let is_aligned = (align | offset as u64).is_multiple_of(bytes.into());
        (is_dso_local(symbol) && symbol.thread_local.is_none() && is_within && is_aligned).then_some(name)
    }

    pub(super) fn thread_pointer(&mut self) -> Operand {
        self.int(MRS, Size::X.with(SystemRegister::TPIDR_EL0), &[])
    }

    pub(super) fn thread_local_address(&mut self, global: Value) -> Operand {
        let Some((name, symbol)) = self.symbol_of(global).filter(|_| self.is_thread_local(global)) else {
            return self.reg(global);
        };
        let is_executable = is_executable(self.module, self.subtarget.options);
        let distance = match symbol.thread_local {
            model if model == Some(ThreadLocal::LocalExec) || is_executable && is_dso_local(symbol) => {
                let halves = [Reference::TprelHigh(name), Reference::TprelLow(name)];
                return halves.into_iter().fold(self.thread_pointer(), |sum, half| {
                    let half = self.info.reference(half);
                    self.int(ADD_IMM, Size::X, &[sum, half])
                });
            }
            model if model == Some(ThreadLocal::InitialExec) || is_executable => {
                self.reference(GPR, Reference::GotTprel(name))
            }
            _ => {
                let (distance, variable) = (self.temp(GPR), self.info.reference(Reference::Symbol(name)));
                self.pseudo(mir::Op::TlsDescriptor, &[distance.fixed(0)], &[variable]);
                self.info.has_calls = true;
                distance
            }
        };
        let thread = self.thread_pointer();
        self.int(ADD, Size::X, &[thread, distance])
    }
}
