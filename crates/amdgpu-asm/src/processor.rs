//! Chooses the processor, before the first statement is read.

use planish_amdgpu_isa::{Gpu, GpuError};
use planish_asm::{Error, Lexer, Location, Statement};

/// The wave size decides how instructions are read, and a descriptor gives it only after them.
pub fn choose(source: &[Statement], cpu: Option<&str>, features: &str) -> Result<Gpu, Error> {
    let directive = |name: &str| {
        let statement = source.iter().find(|statement| statement.text.trim_start().starts_with(name))?;
        let mut text = Lexer::new(&statement.text);
        text.word();
        Some((statement.at, text))
    };
    let blame = |at| move |cause: GpuError| Error::new(at, cause);
    let in_file = directive(".amdgcn_target").and_then(|(at, mut text)| Some((at, text.quoted()?)));
    let mut gpu = match (in_file, cpu) {
        (Some((at, id)), _) => {
            let id = id.split_once("-amdhsa-").and_then(|(_, rest)| rest.split_once('-'));
            let mut parts = id.ok_or_else(|| Error::new(at, "the target must be amdgcn-amd-amdhsa"))?.1.split(':');
            let name = parts.next().unwrap_or_default();
            if let Some(cpu) = cpu.filter(|&cpu| cpu != name) {
                return Err(Error::new(at, format!("the file is for {name}, not {cpu}")));
            }
            let sign_first = |part: &str| {
                format!("{}{},", &part[part.trim_end_matches(['+', '-']).len()..], part.trim_end_matches(['+', '-']))
            };
            Gpu::new(name, &parts.map(sign_first).collect::<String>()).map_err(blame(at))?
        }
        (None, Some(cpu)) => Gpu::new(cpu, "").map_err(blame(Location::default()))?,
        (None, None) => {
            return Err(Error::new(Location::default(), "no processor is named: give one, such as -mcpu=gfx1100"));
        }
    };
    if directive(".amdhsa_wavefront_size32").is_some_and(|(_, mut text)| text.integer() == Ok(0)) {
        gpu = gpu.with_wave_size(64);
    }
    gpu.with_features(features).map_err(blame(Location::default()))
}
