//! What the compiler knows of a GPU module's functions, with their positions resolved, for `planish explain`.

use std::collections::HashMap;

use planish_amdgpu::remarks::Remarks;
use planish_ir::Locator;
use planish_ir::{Module, Position};
use planish_reader::Input;

use crate::{Compiler, Diagnostic, Format, Options, Output};

/// Where an instruction is in the input, and in the source that the input was made from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// From 1. Bitcode has no lines.
    pub ir_line: Option<u32>,
    /// An index into [`ModuleRemarks::files`], and a line. Code that was inlined from another file counts as its call.
    pub source: Option<(usize, u32)>,
}

#[derive(Default)]
pub struct ModuleRemarks {
    /// In the order of the module.
    pub functions: Vec<Remarks>,
    /// Each source file's directory and name.
    pub files: Vec<(String, String)>,
    /// `None` for bitcode.
    pub text: Option<String>,
    places: HashMap<u32, Place>,
}

/// Compiles to a code object.
pub fn compile_with_remarks(source: &[u8], options: &Options) -> Result<(Output, ModuleRemarks), Diagnostic> {
    let options = Options { format: Format::CodeObject, threads: 1, collects_remarks: true, ..options.clone() };
    let mut compiler = Compiler::new();
    Ok((compiler.compile(source, &options)?, compiler.remarks))
}

impl ModuleRemarks {
    pub(crate) fn new(mut all: Vec<Remarks>, source: &[u8], module: &Module, input: &Input) -> Self {
        let text = input.is_text().then(|| String::from_utf8_lossy(source).trim_start_matches('\u{feff}').to_owned());
        let ends: Vec<_> = (0..source.len()).filter(|&offset| source[offset] == b'\n').collect();
        let (mut locator, mut places) = (Locator::new(module, input), HashMap::new());
        all.sort_by_key(|remarks| remarks.symbol);
        for position in all.iter().flat_map(positions) {
            places.entry(position.0).or_insert_with(|| {
                let offset = module.inlined.original(position).offset().filter(|_| input.is_text());
                let ir_line = offset.map(|offset| ends.partition_point(|&end| end < offset) as u32 + 1);
                Place { ir_line, source: locator.as_mut().and_then(|locator| own_line(locator, position)) }
            });
        }
        let files = locator
            .iter()
            .flat_map(Locator::files)
            .map(|(_, file)| (file.directory.to_string(), file.name.to_string()));
        ModuleRemarks { functions: all, files: files.collect(), text, places }
    }

    pub fn place(&self, position: Position) -> Place {
        self.places.get(&position.0).cloned().unwrap_or_default()
    }
}

fn own_line(locator: &mut Locator, position: Position) -> Option<(usize, u32)> {
    let location = locator.locate(position)?;
    let file = locator[locator[locator.stack(location).last()?.frame].subprogram].file;
    let own = locator.stack(location).find(|location| location.file == file && location.line > 0)?;
    Some((file.as_u32() as usize, own.line))
}

fn positions(remarks: &Remarks) -> impl Iterator<Item = Position> {
    let origins = remarks.peak.1.iter().chain(remarks.spills.iter().map(|spill| &spill.origin));
    let causes = remarks.divergence.iter().filter_map(|divergence| Some(divergence.cause?.1));
    (origins.map(|origin| origin.position).chain(causes))
        .chain(remarks.divergence.iter().map(|divergence| divergence.position))
        .chain(remarks.pressure.iter().map(|&(position, _)| position))
        .chain(remarks.positions.iter().map(|&(_, position)| position))
}
