//! Writes one small module in each format and reads it back.

use object::elf::{self, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object as _, ObjectSection, ObjectSymbol, RelocationFlags};
use planish_ir::{
    DataAddress, Initializer, Linkage, Module, Position, Symbol, SymbolId, SymbolKind, Type, Variable, Visibility,
};
use planish_object::{Contents, Machine, Object, Relocation, RelocationKind, SectionKind, Spelling};

const MACHINE: Machine = Machine { number: 224, os_abi: 64, abi_version: 4, flags: 0x41, no_op: 7, relocation_type };

fn relocation_type(kind: RelocationKind) -> u32 {
    if kind == RelocationKind::Rebase { 13 } else { 3 }
}

fn add(module: &mut Module, name: &str, linkage: Linkage, kind: SymbolKind) -> SymbolId {
    module.symbols.push(Symbol {
        name: name.as_bytes().into(),
        position: Position::NONE,
        linkage,
        visibility: Visibility::Default,
        dso_local: false,
        unnamed_address: false,
        thread_local: None,
        comdat: None,
        address_space: 1,
        align: None,
        section: None,
        associated: Default::default(),
        kind,
    })
}

fn variable(is_constant: bool, initializer: Initializer) -> SymbolKind {
    let (ty, attributes) = (Type::int(64), planish_ir::AttributesId::NONE);
    SymbolKind::Variable(Variable { ty, is_constant, externally_initialized: false, initializer, attributes })
}

fn data(is_constant: bool, bytes: &[u8], addresses: &[DataAddress]) -> SymbolKind {
    variable(is_constant, Initializer::Data { bytes: bytes.into(), addresses: addresses.into() })
}

/// A module, and the variables that its code refers to directly and through the global offset table.
fn module() -> (Module, SymbolId, SymbolId) {
    let mut module = Module::default();
    let table = add(&mut module, "table", Linkage::Internal, data(true, &[1, 2], &[]));
    add(&mut module, "unused", Linkage::Internal, data(true, &[3], &[]));
    let address = DataAddress { offset: 0, size: 8, symbol: table, block: None, addend: 1, relative_to: None };
    add(&mut module, "pointer", Linkage::External, data(false, &[], &[address]));
    let zeros = add(&mut module, "a \"b\"", Linkage::Weak, data(false, &[], &[]));
    add(&mut module, "alias", Linkage::External, SymbolKind::Alias { target: zeros, offset: 4 });
    let outside = add(&mut module, "outside", Linkage::External, variable(false, Initializer::External));
    (module, table, outside)
}

fn object(module: &Module, direct: SymbolId, through_got: SymbolId) -> Object<'_> {
    let mut object = Object::new(MACHINE, module);
    let relocations = &[
        Relocation { offset: 0, kind: RelocationKind::RelativeLow, symbol: object.symbol(direct), addend: 0 },
        Relocation { offset: 4, kind: RelocationKind::GotLow, symbol: object.symbol(through_got), addend: 4 },
    ];
    let spelling = Spelling::Body("\tcode\n");
    let code = Contents { align: 256, bytes: &[0; 8], relocations, spelling, ..Default::default() };
    object.append(SectionKind::Code, code).unwrap();
    object.define_globals(|_| true).unwrap();
    object
}

#[test]
fn a_relocatable_object_has_what_is_exported_or_used() {
    let (module, table, outside) = module();
    let bytes = object(&module, table, outside).write_relocatable().unwrap();
    let file = ElfFile64::<LittleEndian>::parse(&*bytes).unwrap();
    let names: Vec<_> = file.symbols().map(|symbol| symbol.name().unwrap()).collect();
    assert_eq!(names, ["table", "outside", "pointer", "a \"b\"", "alias"]);
    assert_eq!(file.section_by_name(".rodata").unwrap().data().unwrap(), [1, 2, 0, 0, 0, 0, 0, 0]);
    assert_eq!(file.section_by_name(".text").unwrap().relocations().count(), 2);
    assert_eq!(file.symbol_by_name("alias").unwrap().address(), 4);
}

#[test]
fn a_shared_object_leaves_the_loader_only_addresses() {
    let (module, table, outside) = module();
    let bytes = object(&module, table, outside).write_shared().unwrap();
    let file = ElfFile64::<LittleEndian>::parse(&*bytes).unwrap();
    let section = |name| file.section_by_name(name).unwrap();
    let (text, got, rodata) = (section(".text"), section(".got").address(), section(".rodata").address());
    let word = |at: usize| i32::from_le_bytes(text.data().unwrap()[at..at + 4].try_into().unwrap());
    assert_eq!(text.address() % 256, 0);
    assert_eq!(text.address().wrapping_add_signed(word(0).into()), rodata);
    assert_eq!(text.address().wrapping_add_signed(word(4).into()), got);

    let flags = |kind: RelocationKind| RelocationFlags::Elf { r_type: elf::RelocationType(relocation_type(kind)) };
    let found: Vec<_> = file.dynamic_relocations().unwrap().map(|(at, r)| (at, r.flags(), r.addend())).collect();
    let pointer = (section(".data").address(), flags(RelocationKind::Rebase), rodata as i64 + 1);
    assert_eq!(found, [(got, flags(RelocationKind::Absolute64), 0), pointer]);

    let header = FileHeader64::<LittleEndian>::parse(&*bytes).unwrap();
    let segments = header.program_headers(LittleEndian, &*bytes).unwrap();
    let loads = segments.iter().filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD);
    let skews: Vec<_> = loads.map(|load| load.p_vaddr(LittleEndian) - load.p_offset(LittleEndian)).collect();
    assert_eq!(skews, [0, 0x1000, 0x2000]);
}

#[test]
fn a_shared_object_cannot_reach_an_undefined_symbol_directly() {
    let (module, table, outside) = module();
    let error = object(&module, outside, table).write_shared().unwrap_err();
    assert_eq!(error.message(), "the address of 'outside' is needed, but the module does not define it");
}

#[test]
fn a_listing_spells_data_and_quotes_names() {
    let (module, table, outside) = module();
    let text = String::from_utf8(object(&module, table, outside).write_listing(String::new()).unwrap()).unwrap();
    let text = text.replace('\t', " ");
    for part in [
        " .text\n .p2align 8\n code\n",
        "table:\n .byte 1, 2\n .zero 6\n",
        "pointer:\n .quad table+1\n",
        " .weak \"a \\\"b\\\"\"\n",
        " .set alias, \"a \\\"b\\\"\"+4\n",
    ] {
        assert!(text.contains(part), "{part:?} is not in\n{text}");
    }
}
