//! AMD GPU assembly to an object.

use std::cell::LazyCell;

use planish_amdgpu_asm::Assembled;
use planish_asm::Location;
use planish_driver::Passes;
use planish_ir::{Error, Position};

use crate::{Diagnostic, Options, Output, internal};

/// Assembles a whole AMD GPU file, in the syntax of LLVM's assembler, to a relocatable object.
///
/// Of the options it reads the processor, which the file's `.amdgcn_target` may name instead, the features and the
/// include directories.
///
/// ```
/// let options = planish::Options::from_flags(["-mcpu=gfx942"])?;
/// let error = planish::assemble(b".rept 2\n  s_nop 0\n.endr\n  s_endpmg\n", &options).unwrap_err();
/// assert_eq!(error.to_string(), "4:3: unknown instruction 's_endpmg'");
/// # Ok::<(), planish::Diagnostic>(())
/// ```
pub fn assemble(source: &[u8], options: &Options) -> Result<Output, Diagnostic> {
    assemble_with_lines(source, options).map(|(assembled, warnings)| Output {
        bytes: assembled.object,
        warnings,
        remarks: Vec::new(),
    })
}

/// Also gives the warnings.
pub fn assemble_with_lines(source: &[u8], options: &Options) -> Result<(Assembled, Vec<Diagnostic>), Diagnostic> {
    if source.len() >= Position::LIMIT as usize {
        return Err(Diagnostic::bare("input of 2 GiB or more is not supported".into()));
    }
    let text = String::from_utf8_lossy(source);
    let text = text.trim_start_matches('\u{feff}');
    let starts = LazyCell::new(|| text.match_indices('\n').map(|(at, _)| at + 1).collect::<Vec<_>>());
    let place = |error: &planish_asm::Error| {
        let Location { line, column } = error.at;
        let start = (line as usize).checked_sub(2).and_then(|index| starts.get(index).copied()).unwrap_or(0);
        let position = if line == 0 { Position::NONE } else { Position((start + column as usize - 1) as u32) };
        Error::new(position, &error.message)
    };
    let assemble = || {
        planish_amdgpu_asm::assemble(text, options.cpu.as_deref(), &options.features, &options.prelude())
            .map_err(|error| place(&error))
    };
    let result = internal::guard(&mut Passes::default(), None, |passes| passes.run("assemble", assemble));
    let assembled = result.map_err(|error| Diagnostic::new(&error, text.as_bytes()))?;
    let warnings = Diagnostic::all(&mut assembled.warnings.iter().map(place).collect(), text.as_bytes());
    Ok((assembled, warnings))
}
