//! Writes finished functions and the module's data as an ELF object, or as assembly for one.
//!
//! A function is appended as soon as it is finished, and only its bytes and relocations are kept.

mod assembly;
mod exceptions;
mod listing;
mod unwind;

use planish_aarch64_isa::{Fixup, Inst, Opcode};
use planish_ir::{FunctionFlags, Linkage, Module, Result, SymbolId, SymbolKind, Visibility};
use planish_object::{
    Contents, LineTables, Linking, Machine, Object, Relocation, RelocationKind, SectionKind, SectionRef, SymbolRef,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::listing::Listing;
use self::unwind::{EhFrame, Handler};
use crate::assembly::Unit;
use crate::finish::{Compiled, Reloc, Target};
use crate::mir::Name;
use crate::subtarget::{has_flag, is_executable};
use crate::{FileType, Options};

const EM_AARCH64: u16 = 183;

/// It lets an assembler take every instruction that is in the tables.
const LISTING_HEAD: &str = "\t.arch\tarmv8.6-a+crypto+sha3+sm4+fp16+fp16fml\n";

fn relocation_type(kind: RelocationKind) -> u32 {
    match kind {
        RelocationKind::Absolute64 => 257,
        RelocationKind::Absolute32 => 258,
        RelocationKind::Relative64 => 260,
        RelocationKind::Relative32 => 261,
        RelocationKind::Numbered(number) => number.into(),
        _ => unreachable!("{kind:?} is not for this target"),
    }
}

fn needs_symbol(kind: RelocationKind) -> bool {
    matches!(kind, RelocationKind::Numbered(number) if Fixup::needs_symbol(number))
}

pub struct Writer<'a> {
    module: &'a Module,
    options: &'a Options,
    object: Object<'a>,
    eh_frame: EhFrame,
    line_tables: Option<LineTables<'a>>,
    /// By value and size.
    constants: FxHashMap<(u128, u8), SymbolRef>,
    /// The word that holds the address of each type that is caught.
    type_pointers: FxHashMap<SymbolId, SymbolRef>,
    relocations: Vec<Relocation>,
    /// The names that inline assembly has set so far.
    assigned: FxHashSet<String>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, line_tables: Option<LineTables<'a>>, options: &'a Options) -> Self {
        let no_op = Inst::bare(Opcode::NOP).encode();
        let machine = Machine { number: EM_AARCH64, os_abi: 0, abi_version: 0, flags: 0, no_op, relocation_type };
        let mut object = Object::new(machine, module);
        let Options { placement, addrsig, pic, .. } = *options;
        let (is_at_fixed_address, code_marker, needs_symbol) = (!pic, Some("$x"), Some(needs_symbol as _));
        object.linking =
            Linking { is_hosted: true, is_at_fixed_address, placement, addrsig, code_marker, needs_symbol };
        let (eh_frame, constants, type_pointers, relocations, assigned) = Default::default();
        Writer { module, options, object, line_tables, eh_frame, constants, type_pointers, relocations, assigned }
    }

    pub fn add(&mut self, id: SymbolId, mut function: Compiled) -> Result<()> {
        let symbol = self.object.symbol(id);
        let section = self.object.section_for(Some(id), SectionKind::Code)?;
        let tables = function.jump_tables.iter().map(|table| self.add_jump_table(id, table, symbol));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        function.shared_names.drain(..).try_for_each(|(position, names)| self.check_names(position, names))?;
        let units = function.units.iter().map(|(unit, start)| {
            let own = self.object.local_alias(symbol);
            self.add_unit(unit, Some((section, (own, i64::from(*start)))))
        });
        let units = units.collect::<Result<Vec<_>>>()?;
        let mut relocations = std::mem::take(&mut self.relocations);
        relocations.clear();
        for reloc in &function.relocs {
            let (symbol, addend) = self.resolve(symbol, &function, &units, &tables, reloc)?;
            let (offset, kind) = (reloc.offset.into(), RelocationKind::Numbered(reloc.fixup as u16));
            relocations.push(Relocation { offset, kind, symbol, addend });
        }
        let (align, bytes) = (self.module.symbols[id].align.unwrap_or(4).max(function.align), &*function.bytes);
        self.add_type_signature(id, section, align)?;
        let contents =
            Contents { symbol: Some(symbol), align, bytes, relocations: &relocations, ..Contents::default() };
        self.object.append_to(section, contents)?;

        let handler = self.add_exception_table(id, &function)?;
        let flags = self.module.prototype(id).map(|prototype| self.module.attributes[prototype.attributes].flags);
        let unwinding = flags.unwrap_or_default() & (FunctionFlags::NO_UNWIND | FunctionFlags::UNWIND_TABLE);
        let has_fde = handler.is_some() || unwinding != FunctionFlags::NO_UNWIND;
        if self.options.format == FileType::Assembly {
            let (object, function, relocations) = (&self.object, &function, &*relocations);
            let text = Listing { object, function, symbol, relocations, has_fde, handler }.to_string();
            self.object.spell_last(section, text);
        } else if has_fde {
            self.eh_frame.add(&mut self.object, &function, symbol, handler)?;
        }
        if let Some(tables) = &mut self.line_tables {
            tables.add(&mut self.object, id, function.bytes.len() as u32, &function.positions);
        }
        if !function.block_offsets.is_empty() {
            self.object.place_blocks(id, std::mem::take(&mut function.block_offsets));
        }
        self.relocations = relocations;
        Ok(())
    }

    pub fn finish(mut self, top_level: Option<&Unit>) -> Result<Vec<u8>> {
        if let Some(unit) = top_level {
            self.add_unit(unit, None)?;
        }
        if let Some(tables) = self.line_tables.take() {
            tables.finish(&mut self.object)?;
        }
        self.add_properties()?;
        self.object.define_globals(|_| true)?;
        if self.options.format == FileType::Assembly {
            return self.object.write_listing(LISTING_HEAD.into());
        }
        self.object.resolve_local(|kind, distance, bytes| {
            let is_branch =
                [Fixup::Call26, Fixup::Jump26].into_iter().any(|fixup| kind == RelocationKind::Numbered(fixup as u16));
            let field =
                Fixup::Call26.displacement(distance).filter(|_| is_branch).map(planish_aarch64_isa::Field::bits);
            field
                .inspect(|field| bytes.iter_mut().zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits))
                .is_some()
        });
        self.object.write_relocatable()
    }

    /// With `-fsanitize=function`, an indirect call checks the two words that precede its callee.
    fn add_type_signature(&mut self, function: SymbolId, section: SectionRef, align: u64) -> Result<()> {
        let Some(words) = self.module.prototype(function).and_then(|it| it.type_signature.get()) else { return Ok(()) };
        let (words, zeros) = (words.map(u32::to_le_bytes), align.saturating_sub(8));
        self.object.append_to(section, Contents { align, zeros, ..Contents::default() })?;
        self.object.append_to(section, Contents { bytes: words.as_flattened(), ..Contents::default() }).map(drop)
    }

    fn add_jump_table(&mut self, id: SymbolId, table: &[u32], symbol: SymbolRef) -> Result<SymbolRef> {
        let section = self.object.section_beside(id, ".rodata", SectionKind::ReadOnly)?;
        let (label, symbol, kind) = (self.object.label(), self.object.local_alias(symbol), RelocationKind::Relative32);
        let entry = |(&to, offset): (&u32, _)| Relocation { offset, kind, symbol, addend: to as i64 + offset as i64 };
        self.relocations.clear();
        self.relocations.extend(table.iter().zip((0..).step_by(4)).map(entry));
        let (zeros, relocations) = (4 * table.len() as u64, &*self.relocations);
        let contents = Contents { symbol: Some(label), align: 4, zeros, relocations, ..Contents::default() };
        self.object.append_to(section, contents).map(|_| label)
    }

    fn resolve(
        &mut self,
        own: SymbolRef,
        function: &Compiled,
        units: &[planish_asm::Bases],
        jump_tables: &[SymbolRef],
        reloc: &Reloc,
    ) -> Result<(SymbolRef, i64)> {
        Ok(match reloc.target {
            Target::Symbol(Name::Runtime(name), addend) => (self.object.named(name.as_bytes()), addend),
            Target::Symbol(Name::Module(id), addend) => {
                let symbol = self.object.symbol(id);
                let is_direct = !Fixup::needs_symbol(reloc.fixup as u16);
                (if is_direct && self.needs_local_alias(id) { self.object.local_alias(symbol) } else { symbol }, addend)
            }
            Target::Offset(offset) => (self.object.local_alias(own), offset.into()),
            Target::JumpTable(index) => (jump_tables[index as usize], 0),
            Target::Constant { index, bytes } => (self.constant(function.constants[index as usize], bytes)?, 0),
            Target::Assembled { unit, link } => {
                let link = &function.units[unit as usize].0.sections[0].relocations[link as usize];
                let Relocation { symbol, addend, .. } = units[unit as usize].relocation(link);
                (symbol, addend)
            }
            Target::Block(_) => unreachable!("encoding has placed the blocks"),
        })
    }

    /// Whether the module binds to its own definition of a symbol that a linker would let others replace.
    fn needs_local_alias(&self, id: SymbolId) -> bool {
        let symbol = &self.module.symbols[id];
        let is_defined = symbol.is_defined() && !matches!(symbol.kind, SymbolKind::IndirectFunction { .. });
        let is_exported = symbol.linkage == Linkage::External && symbol.visibility == Visibility::Default;
        let is_own = symbol.dso_local && is_exported && symbol.comdat.is_none() && is_defined;
        is_own && !is_executable(self.module, self.options)
    }

    fn constant(&mut self, value: u128, size: u8) -> Result<SymbolRef> {
        if let Some(&label) = self.constants.get(&(value, size)) {
            return Ok(label);
        }
        let (label, bytes) = (self.object.label(), &value.to_le_bytes()[..size.into()]);
        self.constants.insert((value, size), label);
        let contents = Contents { symbol: Some(label), align: size.into(), bytes, ..Contents::default() };
        self.object.append(SectionKind::Constants(size), contents).map(|()| label)
    }

    /// Returns what the unwinder needs, if the function has landing pads.
    fn add_exception_table(&mut self, id: SymbolId, function: &Compiled) -> Result<Option<Handler>> {
        let Some(personality) = function.personality.filter(|_| !function.call_sites.is_empty()) else {
            return Ok(None);
        };
        let (bytes, types_end) = exceptions::table(function);
        let mut relocations = Vec::new();
        for (index, ty) in function.type_table.iter().enumerate().rev() {
            let Some(ty) = *ty else { continue };
            let (offset, kind) = ((types_end - 4 * (index + 1)) as u64, RelocationKind::Relative32);
            relocations.push(Relocation { offset, kind, symbol: self.type_pointer(ty)?, addend: 0 });
        }
        let section = self.object.section_beside(id, ".gcc_except_table", SectionKind::ReadOnly)?;
        let (table, bytes, relocations) = (self.object.label(), &*bytes, &*relocations);
        let contents = Contents { symbol: Some(table), align: 4, bytes, relocations, ..Contents::default() };
        self.object.append_to(section, contents)?;
        let (name, routine) =
            ([b"DW.ref.", &*Object::name_of(self.module, personality)].concat(), self.object.symbol(personality));
        Ok(Some(Handler { personality: self.object.shared_pointer(&name, routine)?, table }))
    }

    fn type_pointer(&mut self, ty: SymbolId) -> Result<SymbolRef> {
        if let Some(&label) = self.type_pointers.get(&ty) {
            return Ok(label);
        }
        let (label, target) = (self.object.label(), self.object.symbol(ty));
        self.type_pointers.insert(ty, label);
        let section = self.object.section_for(None, SectionKind::Relocated)?;
        self.object.append_pointer(section, Some(label), target).map(|_| label)
    }

    /// Tells the linker which protections all of the code has. It turns on those that every object has.
    fn add_properties(&mut self) -> Result<()> {
        const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
        const GNU_PROPERTY_AARCH64_FEATURE_1_AND: u32 = 0xc000_0000;
        let flags =
            ["branch-target-enforcement", "sign-return-address", "guarded-control-stack"].into_iter().enumerate();
        let features = flags.map(|(bit, flag)| u32::from(has_flag(self.module, flag)) << bit).sum();
        if features == 0 {
            return Ok(());
        }
        let owner = u32::from_le_bytes(*b"GNU\0");
        let note = [4, 16, NT_GNU_PROPERTY_TYPE_0, owner, GNU_PROPERTY_AARCH64_FEATURE_1_AND, 4, features, 0]
            .map(u32::to_le_bytes);
        let section = self.object.named_section(b".note.gnu.property", SectionKind::Note)?;
        self.object
            .append_to(section, Contents { align: 8, bytes: note.as_flattened(), ..Contents::default() })
            .map(drop)
    }
}
