//! The attributes that ask for a message about the final code.

use planish_ir::rules::{DONT_CALL_ERROR, DONT_CALL_WARNING};
use planish_ir::{Error, Function, Module, Op, Result, SymbolId};

use crate::Passes;

/// Reports the forbidden calls that have survived in a simplified function.
pub fn check_calls(module: &Module, func: &Function, passes: &mut Passes) -> Result<()> {
    for inst in func.insts() {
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
            if let Some(message) = message(DONT_CALL_ERROR) {
                return Err(Error::new(func[inst].position, message));
            }
            message(DONT_CALL_WARNING).into_iter().for_each(|message| passes.warn(func[inst].position, message));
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
