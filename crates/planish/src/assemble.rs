//! AMD GPU assembly to an object.

use planish_amdgpu_asm::Assembled;
use planish_ir::{Error, Passes, Position};

use crate::{Diagnostic, Options, Output, internal};

/// Assembles a whole AMD GPU file, in the syntax of LLVM's assembler, to a relocatable object.
///
/// Of the options it reads the processor, which the file's `.amdgcn_target` may name instead, and the features.
///
/// ```
/// let options = planish::Options::from_flags(["-mcpu=gfx942"])?;
/// let error = planish::assemble(b".rept 2\n  s_nop 0\n.endr\n  s_endpmg\n", &options).unwrap_err();
/// assert_eq!(error.to_string(), "4:3: unknown instruction 's_endpmg'");
/// # Ok::<(), planish::Diagnostic>(())
/// ```
pub fn assemble(source: &[u8], options: &Options) -> Result<Output, Diagnostic> {
    assemble_with_lines(source, options).map(|assembled| Output {
        bytes: assembled.object,
        warnings: Vec::new(),
        remarks: Vec::new(),
    })
}

pub fn assemble_with_lines(source: &[u8], options: &Options) -> Result<Assembled, Diagnostic> {
    if source.len() >= Position::LIMIT as usize {
        return Err(Diagnostic::bare("input of 2 GiB or more is not supported".into()));
    }
    let text = String::from_utf8_lossy(source);
    let text = text.trim_start_matches('\u{feff}');
    let assemble = || {
        planish_amdgpu_asm::assemble(text, options.cpu.as_deref(), &options.features).map_err(|error| {
            let lines_before = text.split_inclusive('\n').take((error.line as usize).saturating_sub(1));
            let offset = lines_before.map(str::len).sum::<usize>() + error.column - 1;
            Error::new(if error.line == 0 { Position::NONE } else { Position(offset as u32) }, error.message)
        })
    };
    let result = internal::guard(&mut Passes::default(), None, |passes| passes.run("assemble", assemble));
    result.map_err(|error| Diagnostic::new(&error, text.as_bytes()))
}
