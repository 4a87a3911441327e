//! The GPU code that a command is given: a code object, assembly or IR.

use std::path::Path;

use clap::ArgMatches;
use planish::unstable::Assembled;
use planish_amdgpu_isa::code_object::{CodeObject, SourceLine};
use planish_sim::{Fault, Location};

use crate::files::read;
use crate::{assemble, compile};

pub struct Code<'a> {
    path: &'a Path,
    pub object: Vec<u8>,
    assembly: Option<(Assembled, CodeObject)>,
}

impl<'a> Code<'a> {
    pub fn read(path: &'a Path, matches: &ArgMatches) -> Result<Self, String> {
        let file = read(path)?;
        let (object, assembly) = if file.starts_with(b"\x7fELF") {
            (file, None)
        } else if assemble::is_assembly(path) {
            let assembled = assemble::assemble(path, &file, matches)?;
            let loaded = CodeObject::parse(&assembled.object).ok();
            (assembled.object.clone(), loaded.map(|loaded| (assembled, loaded)))
        } else {
            (compile::compile(path, &file, &compile::target_options(matches, planish::Format::CodeObject)?)?, None)
        };
        Ok(Self { path, object, assembly })
    }

    /// Gives instructions that came from assembly their lines in that file.
    pub fn locate<'l>(&self, locations: impl IntoIterator<Item = &'l mut Location>) {
        let Some((assembled, loaded)) = &self.assembly else { return };
        for location in locations {
            location.callers.clear();
            let line = assembled.line_at(loaded, location.address);
            location.source = line.map(|line| SourceLine {
                file: self.path.display().to_string(),
                line: line.into(),
                directory: Default::default(),
            });
        }
    }

    pub fn locate_fault(&self, fault: &mut Fault) {
        self.locate(fault.earlier.iter_mut().chain([&mut fault.instruction]));
        fault.warnings.iter_mut().for_each(|warning| self.locate_fault(warning));
    }
}
