//! Instructions, their fixups, and the directives that only the GPU has.

use planish_amdgpu_isa::code_object::RelocationKind::{self, Abs32, Abs32Hi, Abs32Lo, Rel16};
use planish_amdgpu_isa::code_object::{self, Version};
use planish_amdgpu_isa::{Gpu, Inst, Operand, OperandType, Registers, SymbolUse, parse_in_file};
use planish_asm::{Assembler, Lexer, Place, Prelude, Result, Scope, Statement, Syntax, Target, Value};
use planish_asm::{block, fault, narrow};
use planish_object::SectionKind;

use crate::kernel::Kernel;
use crate::machine::{machine, object_kind};
use crate::{functions, metadata};

const NEXT_FREE_VGPR: &str = ".amdgcn.next_free_vgpr";
const NEXT_FREE_SGPR: &str = ".amdgcn.next_free_sgpr";

pub struct Amdgpu {
    gpu: Gpu,
    pub version: Version,
    /// Whether the text asks which registers its instructions name.
    counts_registers: bool,
}

pub enum Fixup {
    /// With the type of the operand whose literal it is.
    Relocation(RelocationKind, Option<OperandType>),
    Descriptor(Box<Kernel>),
}

impl Amdgpu {
    pub fn assembler<'a>(gpu: Gpu, scope: Scope, prelude: &'a Prelude, source: &'a [Statement]) -> Assembler<'a, Self> {
        let counts_registers = source.iter().any(|statement| statement.text.contains(".amdgcn.next_free_"));
        let target = Amdgpu { gpu, version: Version::default(), counts_registers };
        let mut assembler = Assembler::new(target, scope, prelude, source);
        assembler.sections.current().align = 4;
        // A name is `gfx`, the generation, and two hexadecimal digits. A generic one has fewer parts.
        let (major, rest) = match gpu.name()[3..].split_once('-') {
            Some((major, rest)) => (major, rest.replace("generic", "").replace('-', "")),
            None => (&gpu.name()[3..gpu.name().len() - 2], gpu.name()[gpu.name().len() - 2..].into()),
        };
        let digit = |nth| rest.chars().nth(nth).and_then(|digit| digit.to_digit(16)).map_or(0, i64::from);
        for (name, number) in [
            (".amdgcn.gfx_generation_number", major.parse().unwrap_or(0)),
            (".amdgcn.gfx_generation_minor", digit(0)),
            (".amdgcn.gfx_generation_stepping", digit(1)),
            (NEXT_FREE_VGPR, 0),
            (NEXT_FREE_SGPR, 0),
        ] {
            assembler.symbols.set_built_in(name, number);
        }
        assembler
    }
}

impl Target for Amdgpu {
    /// Its line.
    type Inst = u32;
    type Fixup = Fixup;
    const SYNTAX: Syntax = Syntax { semicolon_is_comment: true, strings_span_lines: false };

    fn no_op(&self) -> [u8; 4] {
        machine(self.gpu, self.version).no_op.to_le_bytes()
    }

    fn instruction(asm: &mut Assembler<Self>, text: Lexer) -> Result<()> {
        let (gpu, constants) = (asm.target.gpu, |name: &str| asm.symbols.constant(name));
        let (inst, used) = parse_in_file(gpu, text, &constants)?;
        let (start, size) = (asm.sections.here(), inst.size(gpu));
        if let Some(SymbolUse { name, kind, addend, column, ty }) = used {
            let name = name.to_owned();
            let value = match kind {
                Abs32 => asm.address(&mut Lexer::new(&name)).map_err(|error| error.in_column(column))?,
                _ => asm.symbols.address(&name, addend),
            };
            asm.add_fixup(start.plus(if kind == Rel16 { 0 } else { size - 4 }), Fixup::Relocation(kind, ty), value);
        }
        asm.start_instruction(asm.at.line);
        inst.encode(gpu, asm.sections.room_for(size.into())?);
        if asm.target.counts_registers {
            count_registers(asm, &inst);
        }
        Ok(())
    }

    fn directive(asm: &mut Assembler<Self>, name: &str, text: &mut Lexer, rest: &mut &[Statement]) -> Result<bool> {
        match name {
            // The compiler describes a module's kernels, in one note.
            ".amdhsa_kernel" | ".amdgpu_metadata" if asm.scope != Scope::File => return Ok(false),
            ".amdhsa_kernel" => {
                let body = block(rest, &[], &[".end_amdhsa_kernel"])?;
                let (place, kernel) = Kernel::read(asm, asm.target.gpu, text, body)?;
                let (entry, distance) = kernel.entry_offset(place);
                asm.add_fixup(place, Fixup::Descriptor(kernel.into()), Value::default());
                asm.add_fixup(entry, Fixup::Relocation(RelocationKind::Rel64, None), distance);
            }
            ".amdgpu_metadata" => {
                let description = metadata::encode(block(rest, &[], &[".end_amdgpu_metadata"])?, &mut asm.at)?;
                asm.sections.push();
                asm.sections.enter(".note", SectionKind::Note);
                asm.sections.align(4)?;
                asm.sections.append(&code_object::note(&description))?;
                asm.sections.pop()?;
            }
            // It is for a linker that adds up the resources of functions. No loader reads it.
            ".amdgpu_info" => block(rest, &[], &[".end_amdgpu_info"]).map(|_| _ = text.take_rest())?,
            // It chose the processor before the first statement was read.
            ".amdgcn_target" => _ = text.string()?,
            ".amdhsa_code_object_version" => {
                asm.target.version = if asm.number(text, 5..=6)? == 5 { Version::V5 } else { Version::V6 };
            }
            ".align" => asm.align(text, false, 1)?,
            ".comm" | ".lcomm" => asm.common(text, name == ".lcomm", true)?,
            _ if name.starts_with(".cfi_") => _ = text.take_rest(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn function(asm: &mut Assembler<Self>, name: &str, arguments: &[Value]) -> Option<Value> {
        functions::call(asm.target.gpu, asm, name, arguments)
    }

    fn end(asm: &mut Assembler<Self>) -> Result<()> {
        // A statement is one run of code, so it jumps over its subsections.
        const SKIP: &str = ".subsection 0\ns_branch 4294967295f\n.subsection 2147483647\n4294967295:";
        if asm.scope == Scope::ClosedStatement && asm.sections.has_subsections() { asm.read(SKIP) } else { Ok(()) }
    }

    fn fix(asm: &mut Assembler<Self>, fixup: Fixup, place: Place, written: Value) -> Result<()> {
        let (kind, operand) = match fixup {
            Fixup::Relocation(kind, operand) => (kind, operand),
            Fixup::Descriptor(kernel) => return kernel.write(asm, asm.target.gpu, place),
        };
        let value = asm.symbols.resolve(written)?;
        let number = match (kind, value.constant(), asm.symbols.place(value)) {
            (Abs32, Some(number), _) if let Some(ty) = operand => literal(number, ty)?,
            (Abs32 | Rel16, Some(number), _) => number,
            (Abs32Lo | Abs32Hi, Some(number), _) => (kind.value(number as u64, 0) as u32).into(),
            (_, Some(_), _) => return Err(fault("expected an address, not a number")),
            (Rel16, _, Some((fragment, offset))) if fragment == place.fragment => {
                if (offset ^ i64::from(place.offset)) % 4 != 0 {
                    return Err(fault("the branch's target is not a multiple of four bytes away"));
                }
                let words = Rel16.value(offset as u64, place.offset.into()) as i32;
                i16::try_from(words).map_err(|_| fault("the branch is too far"))?.into()
            }
            (Rel16, _, None) => return Err(asm.symbols.not_a_number([value])),
            (Rel16, ..) if asm.scope == Scope::Module => {
                return Err(fault("a branch to another section is not supported"));
            }
            _ => return asm.relocate(place, object_kind(kind), written, kind.uses_got()),
        };
        asm.patch(place, number, kind.size())
    }
}

fn count_registers(asm: &mut Assembler<Amdgpu>, inst: &Inst) {
    for registers in inst.reads(asm.target.gpu).into_iter().chain(inst.writes(asm.target.gpu)) {
        let (name, first) = match registers.first {
            ..Registers::VCC => (NEXT_FREE_SGPR, 0),
            Registers::FIRST_VGPR..Registers::FIRST_AGPR => (NEXT_FREE_VGPR, Registers::FIRST_VGPR),
            _ => continue,
        };
        let end = i64::from(registers.first + registers.count - first);
        asm.symbols.set_built_in(name, asm.symbols.constant(name).unwrap_or(0).max(end));
    }
}

/// A number that came too late to be an inline constant, if it means the same as a literal.
fn literal(number: i64, ty: OperandType) -> Result<i64> {
    let is_inline = || Operand::inline_constant(number as u64, ty).is_some();
    match ty.bits() {
        16 => narrow(number, 2).map(|_| number & 0xffff),
        // A literal has no sign, and is the high half of a float.
        64 if (number < 0 || ty == OperandType::F64 && number != 0) && is_inline() => {
            Err(fault(format!("{number} must be known at this point, to be an operand of 64 bits")))
        }
        _ => Ok(number),
    }
}
