//! Puts compiled functions, their kernel descriptors, the metadata note and the module's variables into one file.

mod kernel;
mod opencl;
mod totals;
mod usage;

use planish_amdgpu_asm::{Unit, machine};
use planish_amdgpu_isa::code_object::{self, KERNEL_ALIGN, KernelDescriptor, Metadata, Version};
use planish_amdgpu_isa::{Gpu, Inst, Opcode};
use planish_ir::{Error, Module, Position, Result};
use planish_object::{
    Contents, LineTables, Machine, Object, Quoted, Relocation, RelocationKind, SectionKind, Spelling,
};

pub use self::usage::resource_usage;
use crate::compiled::{Compiled, Fixup};
use crate::{Options, address_space as space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    /// Relocatable, for a linker.
    Object,
    /// What the ROCm loader takes.
    Shared,
}

pub fn write(
    module: &Module,
    options: &Options,
    functions: &[Compiled],
    assembly: Option<Unit>,
    lines: Option<LineTables>,
) -> Result<Vec<u8>> {
    let Options { gpu, format, .. } = *options;
    let mut metadata = Metadata::new(gpu);
    let mut descriptors = Vec::new();
    // Shaders get only code and data: the registers that a driver must set for a pipeline are not described.
    let (machine, version) = if options.is_for_graphics {
        check_shaders(module, functions, format)?;
        (Machine { os_abi: code_object::ELF_OS_ABI_PAL, abi_version: 0, ..machine(gpu, Version::V6) }, None)
    } else {
        let mut kernels = functions.iter().filter_map(|function| function.kernel.as_ref());
        let version = version(module, gpu, kernels.any(|kernel| kernel.hidden_arguments))?;
        for (function, totals) in functions.iter().zip(totals::over_call_graph(module, functions)) {
            let Some(kernel) = &function.kernel else { continue };
            let (descriptor, entry) = kernel::describe(module, function, kernel, totals)?;
            let text = (format == FileType::Assembly).then(|| descriptor_text(function.gpu, &entry.name, &descriptor));
            descriptors.push((function, descriptor, text.unwrap_or_default()));
            metadata.kernels.push(entry);
        }
        (machine(gpu, version), Some(version))
    };
    let [padding_text, note_text, head] = match (format, version) {
        (FileType::Assembly, Some(version)) => [
            padding_text(gpu),
            format!("\t.amdgpu_metadata\n{}\t.end_amdgpu_metadata\n", metadata.to_yaml()),
            format!("\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {}\n", metadata.target, version as u8),
        ],
        (FileType::Assembly, None) => [padding_text(gpu), String::new(), String::new()],
        _ => Default::default(),
    };

    let mut object = Object::new(machine, module);
    object.linking.placement.stores_zeros = options.stores_zeros;
    functions.iter().try_for_each(|function| append_function(&mut object, module, function))?;
    append_padding(&mut object, gpu, &padding_text)?;
    // Some loaders take the start of `.rodata` for the descriptor, so these come before the constants.
    for (function, descriptor, text) in &descriptors {
        append_descriptor(&mut object, function, descriptor, text)?;
    }
    append_assembly(&mut object, options, assembly, &padding_text)?;
    append_line_tables(&mut object, functions, lines)?;
    object.define_globals(|address_space| address_space != space::LOCAL)?;
    if version.is_some() {
        let (bytes, spelling) = (&code_object::note(&metadata.to_msgpack()), Spelling::Whole(&note_text));
        object.append(SectionKind::Note, Contents { align: 4, bytes, spelling, ..Contents::default() })?;
    }
    match format {
        FileType::Object => object.write_relocatable(),
        FileType::Shared => object.write_shared(),
        FileType::Assembly => object.write_listing(head),
    }
}

fn check_shaders(module: &Module, functions: &[Compiled], format: FileType) -> Result<()> {
    if let Some(shader) = functions.iter().find(|function| function.resources.frame_bytes > 0) {
        return Err(Error::unsupported(module.symbols[shader.symbol].position, "a shader that needs scratch memory"));
    }
    match format {
        FileType::Shared => Err(Error::unsupported(Position::NONE, "a ROCm code object of shaders")),
        _ => Ok(()),
    }
}

fn version(module: &Module, gpu: Gpu, has_hidden_arguments: bool) -> Result<Version> {
    // Before LLVM 18 the flag had another name, and was 400 unasked. Only the hidden arguments differ in version 4.
    let older = module.flag("amdgpu_code_object_version").filter(|&version| version >= 500 || has_hidden_arguments);
    match module.flag("amdhsa_code_object_version").or(older) {
        None | Some(600) => Ok(Version::V6),
        Some(500) if !gpu.processor().is_generic() => Ok(Version::V5),
        Some(other) => Err(Error::unsupported(
            Position::NONE,
            format_args!("code object version {} on {}", other / 100, gpu.name()),
        )),
    }
}

fn word(gpu: Gpu, opcode: Opcode) -> u32 {
    let mut bytes = Vec::new();
    Inst::new(opcode, &[]).encode(gpu, &mut bytes);
    u32::from_le_bytes(bytes.as_chunks().0[0])
}

fn append_function<'a>(object: &mut Object<'a>, module: &Module, function: &'a Compiled) -> Result<()> {
    let symbol = Some(object.symbol(function.symbol));
    let relocation = |&Fixup { offset, kind, symbol, addend }| {
        let (offset, symbol) = (offset.into(), object.symbol(symbol));
        Relocation { offset, kind, symbol, addend }
    };
    let relocations = &function.fixups.iter().map(relocation).collect::<Vec<_>>();
    let least = if function.kernel.is_some() { KERNEL_ALIGN } else { 4 };
    let align = module.symbols[function.symbol].align.map_or(least, |asked| asked.max(least));
    let (bytes, spelling) = (&function.bytes, Spelling::Body(&function.listing));
    object.append(SectionKind::Code, Contents { symbol, align, bytes, zeros: 0, relocations, spelling })
}

fn append_assembly<'a>(object: &mut Object<'a>, options: &Options, unit: Option<Unit>, padding: &'a str) -> Result<()> {
    let Some(unit) = unit else { return Ok(()) };
    object.linking.needs_symbol = Some(planish_amdgpu_asm::needs_symbol);
    let spell =
        |object: &Object, _: &u32, bytes: &[u8], next| planish_amdgpu_asm::spell(options.gpu, object, bytes, next);
    unit.add_to(object, None, (options.format == FileType::Assembly).then_some(&spell))?;
    if unit.sections[0].bytes.is_empty() { Ok(()) } else { append_padding(object, options.gpu, padding) }
}

fn append_line_tables(object: &mut Object, functions: &[Compiled], lines: Option<LineTables>) -> Result<()> {
    let Some(mut lines) = lines else { return Ok(()) };
    for function in functions {
        lines.add(object, function.symbol, function.bytes.len() as u32, &function.positions);
    }
    lines.finish(object)
}

fn padding_text(gpu: Gpu) -> String {
    let (align, bytes, filler) = gpu.code_padding();
    let filler = word(gpu, filler);
    format!("\t.p2alignl\t{}, {filler:#x}\n\t.fill\t{}, 4, {filler:#x}\n", align.ilog2(), bytes / 4)
}

/// Instruction prefetch runs past the last instruction.
fn append_padding<'a>(object: &mut Object<'a>, gpu: Gpu, text: &'a str) -> Result<()> {
    let (align, bytes, filler) = gpu.code_padding();
    let size = object.size_of(SectionKind::Code);
    let words = (size.next_multiple_of(align.into()) - size + u64::from(bytes)) / 4;
    let bytes = &word(gpu, filler).to_le_bytes().repeat(words as usize);
    object
        .append(SectionKind::Code, Contents { align: 4, bytes, spelling: Spelling::Whole(text), ..Contents::default() })
}

fn descriptor_text(gpu: Gpu, name: &str, descriptor: &KernelDescriptor) -> String {
    let (align, name) = (KernelDescriptor::SIZE.ilog2(), Quoted(name.as_bytes()));
    format!("\t.p2align\t{align}\n\t.amdhsa_kernel {name}\n{}\t.end_amdhsa_kernel\n", descriptor.directives(gpu))
}

fn append_descriptor<'a>(
    object: &mut Object<'a>,
    kernel: &Compiled,
    descriptor: &KernelDescriptor,
    text: &'a str,
) -> Result<()> {
    let entry = object.symbol(kernel.symbol);
    let symbol = Some(object.companion(entry, ".kd"));
    object.protect(entry);
    let offset = KernelDescriptor::ENTRY_OFFSET_AT as u64;
    let relocations = &[Relocation { offset, kind: RelocationKind::Relative64, symbol: entry, addend: offset as i64 }];
    let (align, bytes) = (KernelDescriptor::SIZE as u64, &descriptor.to_bytes(kernel.gpu));
    let contents = Contents { symbol, align, bytes, zeros: 0, relocations, spelling: Spelling::Whole(text) };
    object.append(SectionKind::ReadOnly, contents)
}
