//! Turns the compiler's own faults, a panic or a checker's complaint, into errors that say where they arose. A lack
//! of memory unwinds to here too.

use std::panic::{AssertUnwindSafe, catch_unwind};

use planish_driver::Passes;
use planish_headroom::Shortage;
use planish_ir::{Error, Module, Position, Result};

use crate::{VERSION, debugging};

pub fn guard<T>(
    passes: &mut Passes,
    module: Option<&Module>,
    work: impl FnOnce(&mut Passes) -> Result<T>,
) -> Result<T> {
    let (position, what) = match catch_unwind(AssertUnwindSafe(|| work(passes))) {
        // A checker found the fault in what the user wrote.
        Ok(Err(error))
            if error.is_internal()
                && let Some(heading) = passes.taken_listing() =>
        {
            let position = if error.position() == Position::NONE { heading } else { error.position() };
            return Err(Error::new(position, format!("this machine IR is not legal: {error}")));
        }
        Ok(Err(error)) if error.is_internal() => (error.position(), error.message().to_owned()),
        Ok(result) => return result,
        Err(panic) => {
            if let Some(shortage) = panic.downcast_ref::<Shortage>() {
                return Err(Error::new(Position::NONE, shortage.to_string()));
            }
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            (Position::NONE, text.unwrap_or("a panic").to_owned())
        }
    };
    let step = passes.current();
    let function = step.function.zip(module).map(|(function, module)| module.symbols[function].position);
    let message = format!(
        "internal error in {}: {what}\nThis is a bug in planish {VERSION}. Please report it in the project's issue \
         tracker, with the input and the flags. -O0 may avoid it.",
        debugging::describe(step, module)
    );
    Err(Error::internal(function.filter(|_| position == Position::NONE).unwrap_or(position), message))
}

#[cfg(test)]
mod tests {
    use planish_driver::{Watch, Workers};

    use super::*;
    use crate::Diagnostic;

    #[test]
    fn a_panic_on_any_thread_names_its_pass_and_its_function() {
        let source = b"define void @good() {\n ret void\n}\ndefine void @bad() {\n ret void\n}\n";
        let (module, _) = planish_reader::read(source).unwrap();
        let roots: Vec<_> = module.symbols.keys().collect();
        for threads in [1, 2] {
            let result = guard(&mut Passes::new(Watch::default(), threads), Some(&module), |passes| {
                Workers::<()>::default().each(passes, &roots, |(), passes, symbol, _| {
                    passes.run("fold", || assert!(symbol == roots[0], "no such unit"));
                    Ok(())
                })
            });
            let error = Diagnostic::new(&result.unwrap_err(), source);
            assert!(error.is_internal);
            assert!(
                error.to_string().starts_with("4:13: internal error in pass 'fold' on @bad: no such unit\nThis is")
            );
        }
    }
}
