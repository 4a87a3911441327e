//! `.amdhsa_kernel`: a kernel descriptor. Its numbers may be sums over functions that come later.

use planish_amdgpu_isa::Gpu;
use planish_amdgpu_isa::code_object::KernelDescriptor;
use planish_asm::{Assembler, Definition, Lexer, Location, Place, Result, Statement, SymbolId, Target, Value, fault};
use planish_object::{Declaration, SymbolType, Visibility};

struct Field {
    name: String,
    value: Value,
    limit: u32,
    at: Location,
}

pub struct Kernel {
    entry: SymbolId,
    descriptor: SymbolId,
    fields: Vec<Field>,
}

impl Kernel {
    /// Leaves room for the descriptor, and gives its place.
    pub fn read(
        asm: &mut Assembler<impl Target>,
        gpu: Gpu,
        text: &mut Lexer,
        body: &[Statement],
    ) -> Result<(Place, Self)> {
        let (name, at) = (text.expect_name()?, asm.at);
        asm.sections.align(KernelDescriptor::SIZE as u64)?;
        let (entry, place) = (asm.symbols.id(name), asm.sections.here());
        let descriptor = asm.symbols.define(&format!("{name}.kd"), Definition::Label(place))?;
        asm.sections.room_for(KernelDescriptor::SIZE as u64)?.extend([0; KernelDescriptor::SIZE]);

        let mut fields = Vec::<Field>::new();
        for statement in body {
            let (start, mut text) = (Lexer::new(&statement.text), Lexer::new(&statement.text));
            asm.at = statement.at;
            let name =
                text.word().strip_prefix(".amdhsa_").ok_or_else(|| start.error("expected an .amdhsa_ directive"))?;
            let limit = KernelDescriptor::directive_limit(gpu, name);
            let limit = limit.ok_or_else(|| start.error(format!("{} has no '.amdhsa_{name}'", gpu.name())))?;
            if fields.iter().any(|field| field.name == name) {
                return Err(start.error("this directive is repeated"));
            }
            fields.push(Field { name: name.into(), value: asm.value(&mut text)?, limit, at: statement.at });
            text.expect_end()?;
        }
        asm.at = at;
        Ok((place, Kernel { entry, descriptor, fields }))
    }

    /// Where the descriptor holds the distance to the code, and what to measure from there.
    pub fn entry_offset(&self, descriptor: Place) -> (Place, Value) {
        let offset = KernelDescriptor::ENTRY_OFFSET_AT as u32;
        (descriptor.plus(offset), Value::of(self.entry, offset.into()))
    }

    pub fn write(&self, asm: &mut Assembler<impl Target>, gpu: Gpu, place: Place) -> Result<()> {
        let (mut numbers, start) = (Vec::new(), asm.at);
        for Field { name, value, limit, at } in &self.fields {
            asm.at = *at;
            let number = u32::try_from(asm.symbols.resolve_number(*value)?).ok().filter(|number| number <= limit);
            numbers.push((&**name, number.ok_or_else(|| fault(format!("expected a number from 0 to {limit}")))?));
        }
        asm.at = start;
        let bytes = KernelDescriptor::from_directives(gpu, &numbers).map_err(fault)?.to_bytes(gpu);
        asm.sections.at(place).bytes[place.offset as usize..][..bytes.len()].copy_from_slice(&bytes);

        let (entry, descriptor) = (asm.symbols[self.entry].declaration, &mut asm.symbols[self.descriptor]);
        descriptor.declaration = Declaration { ty: Some(SymbolType::Object), ..entry };
        descriptor.size = Some((bytes.len() as i64).into());
        // No other object may replace the code, since the descriptor holds the distance to it.
        asm.symbols[self.entry].declaration.visibility.get_or_insert(Visibility::Protected);
        Ok(())
    }
}
