//! The AMD GPU's side of the assembler: its instructions and fixups, kernel descriptors and metadata.

mod functions;
mod kernel;
mod machine;
mod metadata;
mod processor;
mod target;

use planish_amdgpu_isa::code_object::CodeObject;
use planish_amdgpu_isa::{Gpu, Inst};
use planish_asm::{Base, Error, Location, Prelude, Scope, Section, Target, statements};
use planish_object::{Linking, Object, Relocation, SectionKind};

pub use crate::machine::{machine, needs_symbol, relocation_kind};
use crate::target::Amdgpu;

/// Assembled text, with the line of each instruction.
pub type Unit = planish_asm::Unit<u32>;

pub struct Assembled {
    /// A relocatable ELF file.
    pub object: Vec<u8>,
    /// What `.warning` and `.print` said.
    pub warnings: Vec<Error>,
    /// For each section that holds code, the offset and the line of each instruction.
    lines: Vec<Vec<(u32, u32)>>,
}

impl Assembled {
    /// The line that holds the text of the instruction at an offset in `loaded`, which was parsed from the object.
    pub fn line_at(&self, loaded: &CodeObject, offset: u64) -> Option<u32> {
        let (range, lines) = loaded.code.iter().zip(&self.lines).find(|(range, _)| range.contains(&offset))?;
        let index = lines.binary_search_by_key(&(offset - range.start), |&(at, _)| at.into()).ok()?;
        Some(lines[index].1)
    }
}

/// Assembles a whole file. Without `cpu`, its `.amdgcn_target` names the processor. `features` are in llc's form.
pub fn assemble(text: &str, cpu: Option<&str>, features: &str, prelude: &Prelude) -> Result<Assembled, Error> {
    let source = statements(text, &Amdgpu::SYNTAX)?;
    let gpu = processor::choose(&source, cpu, features)?;
    let mut assembler = Amdgpu::assembler(gpu, Scope::File, prelude, &source);
    let unit = assembler.assemble()?;
    let linking = Linking { needs_symbol: Some(needs_symbol), ..Linking::default() };
    let object = unit.write(machine(gpu, assembler.target.version), linking);
    let object = object.map_err(|error| Error::new(Location::default(), error.message()))?;
    let code = unit.sections.into_iter().filter(|section| section.kind == SectionKind::Code && section.size() > 0);
    Ok(Assembled { object, warnings: unit.warnings, lines: code.map(|section| section.insts).collect() })
}

/// Assembles a module's own assembly, and gives what it leaves for the module's inline assembly.
pub fn assemble_module(gpu: Gpu, text: &str, prelude: &Prelude) -> Result<(Unit, Prelude), Error> {
    let source = statements(text, &Amdgpu::SYNTAX)?;
    let mut assembler = Amdgpu::assembler(gpu, Scope::Module, prelude, &source);
    let mut unit = assembler.assemble()?;
    // Whole words of padding follow it.
    let code = &mut unit.sections[0].bytes;
    code.resize(code.len().next_multiple_of(4), 0);
    // The compiler links a code object itself, and its loader runs no constructors and has no threads.
    let is_plain = |section: &&Section<_>| match section.kind {
        SectionKind::Code => !section.flags.is_writable,
        kind => kind <= SectionKind::Zeros,
    };
    match unit.sections.iter().find(|section| !is_plain(section)) {
        Some(Section { name, .. }) => {
            Err(Error::new(Location::default(), format!("a section such as '{name}' is not supported")))
        }
        None => Ok((unit, assembler.into_prelude())),
    }
}

/// An instruction of a module's assembly in a listing, as a [`planish_asm::Spell`] gives it.
pub fn spell(gpu: Gpu, object: &Object, bytes: &[u8], next: Option<Relocation>) -> Option<(String, u32)> {
    let (inst, size) = Inst::decode(gpu, bytes).ok()?;
    let Some(Relocation { kind, symbol, addend, .. }) = next.filter(|next| next.offset < size as u64) else {
        return (!inst.needs_true16_syntax(gpu)).then(|| (inst.display(gpu).to_string(), size as u32));
    };
    let address = format!("{}{}{addend:+}", object.spelled(symbol), relocation_kind(kind).suffix());
    Some((inst.display(gpu).with_symbol(&address).to_string(), size as u32))
}

/// Assembles a statement of inline assembly, which must be only code and need no relocation.
/// Returns its bytes and its warnings.
pub fn assemble_statement(gpu: Gpu, text: &str, prelude: &Prelude) -> Result<(Vec<u8>, Vec<Error>), Error> {
    let source = statements(text, &Amdgpu::SYNTAX)?;
    let Unit { mut sections, symbols, mut warnings, .. } =
        Amdgpu::assembler(gpu, Scope::ClosedStatement, prelude, &source).assemble()?;
    let whole = |message: &str| Error::new(Location::default(), message);
    let [code] = &mut sections[..] else { return Err(whole("another section is not supported")) };
    match code.relocations.first().map(|relocation| relocation.base) {
        Some(Base::Symbol(index)) => {
            Err(whole(&format!("the symbol '{}' as an operand is not supported", symbols[index].name)))
        }
        Some(Base::Section(_)) => Err(whole("a label's address as an operand is not supported")),
        None => {
            let message = "in inline assembly, an alignment counts from the start of the statement";
            warnings.extend((code.align > 4).then(|| whole(message)));
            Ok((std::mem::take(&mut code.bytes), warnings))
        }
    }
}
