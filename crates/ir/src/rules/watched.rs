//! The attributes that ask for a message about the final code.

use crate::{Attributes, Error, Function, Module, Op, Passes, Result, SymbolId};

const ERROR: &str = "dontcall-error";
const WARNING: &str = "dontcall-warn";

/// Whether a call of such a function draws a message.
pub fn forbids_calls(attributes: &Attributes) -> bool {
    attributes.strings.iter().any(|(name, _)| matches!(&**name, ERROR | WARNING))
}

/// Reports the forbidden calls that have survived in a simplified function.
pub fn check_calls(module: &Module, func: &Function, passes: &mut Passes) -> Result<()> {
    for &inst in func.blocks.values().flat_map(|block| &block.insts) {
        if matches!(func[inst].op, Op::Call | Op::Invoke)
            && let Some(callee) = func[func.args(inst)[0]].symbol()
            && let Some(prototype) = module.prototype(callee)
        {
            let message = |key| {
                let note = module.attributes[prototype.attributes].get(key)?;
                let (name, colon) =
                    (module.symbols[callee].name.escape_ascii(), if note.is_empty() { "" } else { ": " });
                let note = note.replace(char::is_control, " ");
                Some(format!("call to {name} marked \"{key}\"{colon}{note}"))
            };
            if let Some(message) = message(ERROR) {
                return Err(Error::new(func[inst].position, message));
            }
            message(WARNING).into_iter().for_each(|message| passes.warn(func[inst].position, message));
        }
    }
    Ok(())
}

/// Warns if a function's own frame is larger than its `warn-stack-size`.
pub fn check_frame(module: &Module, function: SymbolId, bytes: u64, passes: &mut Passes) {
    let limit = || module.attributes[module.prototype(function)?.attributes].get("warn-stack-size")?.parse().ok();
    if let Some(limit) = limit().filter(|&limit: &u64| bytes > limit) {
        let symbol = &module.symbols[function];
        let name = symbol.name.escape_ascii();
        passes
            .warn(symbol.position, format!("stack frame size ({bytes}) exceeds limit ({limit}) in function '{name}'"));
    }
}
