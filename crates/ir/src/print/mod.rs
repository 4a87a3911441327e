//! Prints the IR as text that LLVM 22 reads, so that llc can compile what any pass has left.

mod constant;
mod function;

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::EntityRef;

use crate::{
    AttributesId, Bodies, Convention, Function, FunctionFlags, Initializer, Keyword, Linkage, Module, OpenCl,
    ParamAttributes, ParamFlags, Prototype, Result, Symbol, SymbolId, SymbolKind, Type, Visibility,
};

/// One definition. Values are numbered in the order of the text, and blocks keep their ids.
pub fn print_function(module: &Module, symbol: SymbolId, func: &Function) -> String {
    let body = from_fn(|f| function::write_body(f, module, symbol, func));
    format!("{} {{\n{body}}}\n", from_fn(|f| write_symbol(f, module, symbol, func.inherited.personality)))
}

pub fn print_module(module: &Module, bodies: &dyn Bodies) -> Result<String> {
    print_module_with(module, bodies, &BTreeMap::new())
}

/// The same, with the text of some definitions given.
pub fn print_module_with(module: &Module, bodies: &dyn Bodies, given: &BTreeMap<SymbolId, String>) -> Result<String> {
    let mut text = from_fn(|f| write_preamble(f, module)).to_string();
    let mut func = Function::default();
    for symbol in module.symbols.keys() {
        if let Some(definition) = given.get(&symbol) {
            text.extend(["\n", definition]);
        } else if module.definition(symbol).is_some() {
            bodies.read(module, symbol, &mut func)?;
            text.extend(["\n", &print_function(module, symbol, &func)]);
        } else {
            text += &format!("{}\n", from_fn(|f| write_symbol(f, module, symbol, None)));
        }
    }
    Ok(text + &from_fn(|f| write_ending(f, module)).to_string())
}

fn write_preamble(f: &mut Formatter, module: &Module) -> fmt::Result {
    let settings = [
        ("target datalayout =", module.data_layout.as_bytes()),
        ("target triple =", module.triple.as_bytes()),
        ("module asm", module.asm.strip_suffix(b"\n").unwrap_or(&module.asm)),
    ];
    for (start, value) in settings.iter().filter(|(_, value)| !value.is_empty()) {
        writeln!(f, "{start} {}", quoted(value))?;
    }
    let comdats = module.symbols.values().filter_map(|symbol| symbol.comdat.as_ref());
    let comdats: BTreeMap<_, _> = comdats.map(|comdat| (&comdat.name, comdat.deduplicate)).collect();
    for (name, deduplicate) in comdats {
        writeln!(f, "${} = comdat {}", identifier(name), if deduplicate { "any" } else { "nodeduplicate" })?;
    }
    Ok(())
}

fn write_ending(f: &mut Formatter, module: &Module) -> fmt::Result {
    for (id, attributes) in module.attributes.iter().filter(|(_, attributes)| !attributes.is_empty()) {
        write!(f, "attributes {id} = {{")?;
        let memory = attributes.flags & (FunctionFlags::NO_READS | FunctionFlags::NO_WRITES);
        for flag in (attributes.flags - memory).iter().chain([memory]) {
            write!(f, "{}", word(flag))?;
        }
        if let Some(align) = attributes.stack_align {
            write!(f, " alignstack={align}")?;
        }
        for (key, value) in &attributes.strings {
            write!(f, " {}={}", quoted(key.as_bytes()), quoted(value.as_bytes()))?;
        }
        writeln!(f, " }}")?;
    }
    // LLVM wants these two merged by their largest or smallest value; 1 asks that they be equal.
    let behaviour = |key: &str| if key.starts_with("PI") { 7 } else { 1 };
    let numbers = module.flags.iter().map(|(key, value)| (key, format!("i32 {value}")));
    let texts = module.text_flags.iter().filter(|(_, value)| !value.is_empty());
    let flags =
        Vec::from_iter(numbers.chain(texts.map(|(key, value)| (key, format!("!{}", quoted(value.as_bytes()))))));
    for (index, (key, value)) in flags.iter().enumerate() {
        writeln!(f, "!{index} = !{{i32 {}, !{}, {value}}}", behaviour(key), quoted(key.as_bytes()))?;
    }
    if !flags.is_empty() {
        writeln!(f, "!llvm.module.flags = !{{{}}}", list(0..flags.len(), |f, index| write!(f, "!{index}")))?;
    }
    if let Some([major, minor]) = module.opencl_version {
        writeln!(f, "!{0} = !{{i32 {major}, i32 {minor}}}\n!opencl.ocl.version = !{{!{0}}}", flags.len())?;
    }
    Ok(())
}

fn write_opencl(f: &mut Formatter, module: &Module, opencl: &OpenCl) -> fmt::Result {
    let OpenCl { names, types, base_types, qualifiers, accesses, .. } = opencl;
    let lists = [
        ("name", names),
        ("type", types),
        ("base_type", base_types),
        ("type_qual", qualifiers),
        ("access_qual", accesses),
    ];
    for (kind, texts) in lists.into_iter().filter(|(_, texts)| !texts.is_empty()) {
        write!(f, " !kernel_arg_{kind} !{{{}}}", list(texts, |f, text| write!(f, "!{}", quoted(text.as_bytes()))))?;
    }
    if let Some([x, y, z]) = opencl.group_size_hint {
        write!(f, " !work_group_size_hint !{{i32 {x}, i32 {y}, i32 {z}}}")?;
    }
    if let Some((ty, is_signed)) = opencl.vector_type_hint {
        write!(f, " !vec_type_hint !{{{} poison, i32 {}}}", module.type_name(ty), u8::from(is_signed))?;
    }
    Ok(())
}

fn association(module: &Module, symbol: &Symbol, comma: &str) -> impl Display {
    from_fn(move |f| {
        let Some(&other) = symbol.associated.get() else { return Ok(()) };
        let space = address_space(module.symbols[other].address_space);
        write!(f, "{comma} !associated !{{ptr{space} {}}}", global(module, other))
    })
}

fn write_symbol(f: &mut Formatter, module: &Module, id: SymbolId, inherited: Option<SymbolId>) -> fmt::Result {
    let symbol = &module.symbols[id];
    let unnamed = if symbol.unnamed_address { " unnamed_addr" } else { "" };
    let space = address_space(symbol.address_space);
    let is_external = matches!(&symbol.kind, SymbolKind::Variable(variable)
        if matches!(variable.initializer, Initializer::External));
    let start = from_fn(|f| write!(f, "{} ={}{unnamed}", global(module, id), binding(symbol, is_external)));
    match &symbol.kind {
        SymbolKind::Function(prototype) => {
            let start = if prototype.is_defined { "define" } else { "declare" };
            write!(f, "{start}{}{}", binding(symbol, false), convention(prototype.convention))?;
            write_signature(f, module, id, prototype)?;
            write!(f, "{unnamed}{space}{}{}", group(module, prototype.attributes), placement(symbol, ""))?;
            if let Some(personality) = prototype.personality.or(inherited) {
                write!(f, " personality ptr {}", global(module, personality))?;
            }
            if let Some([x, y, z]) = prototype.group_size.filter(|_| prototype.is_defined) {
                write!(f, " !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}")?;
            }
            if let Some([magic, hash]) = prototype.type_signature.get().filter(|_| prototype.is_defined) {
                write!(f, " !func_sanitize !{{i32 {magic}, i32 {hash}}}")?;
            }
            write!(f, "{}", association(module, symbol, ""))?;
            prototype.opencl.get().map_or(Ok(()), |opencl| write_opencl(f, module, opencl))
        }
        SymbolKind::Variable(variable) => {
            let host = if variable.externally_initialized { " externally_initialized" } else { "" };
            let kind = if variable.is_constant { "constant" } else { "global" };
            write!(f, "{start}{space}{host} {kind} {}", module.type_name(variable.ty))?;
            match &variable.initializer {
                Initializer::External => {}
                Initializer::Undefined => write!(f, " undef")?,
                Initializer::Data { bytes, addresses } => {
                    write!(f, " {}", constant::Data { module, bytes, addresses }.value(variable.ty, 0))?;
                }
            }
            write!(
                f,
                "{}{}{}",
                placement(symbol, ","),
                association(module, symbol, ","),
                group(module, variable.attributes)
            )
        }
        &SymbolKind::Alias { target, offset } => {
            let pointer = Type::pointer(symbol.address_space);
            let is_function = module.prototype(target).is_some();
            let is_bare = offset == 0 && module.symbols[target].address_space == symbol.address_space;
            write!(f, "{start} alias {}, ", if is_function { "void ()" } else { "i8" })?;
            if is_bare {
                write!(f, "{} ", module.type_name(pointer))?;
            }
            write!(f, "{}", constant::address(module, pointer, (target, None), offset))
        }
        &SymbolKind::IndirectFunction { resolver } => {
            write!(f, "{start} ifunc void (), ptr {}", global(module, resolver))
        }
    }
}

fn write_signature(f: &mut Formatter, module: &Module, id: SymbolId, prototype: &Prototype) -> fmt::Result {
    let params = list(prototype.params.iter().enumerate(), |f, (index, param)| {
        write!(f, "{}{} %v{index}", module.type_name(param.ty), param_attributes(module, &param.attributes))
    });
    let (result, more) = (&prototype.result, ellipsis(prototype.variadic, prototype.params.len()));
    let attributes = param_attributes(module, &result.attributes);
    write!(f, "{attributes} {} {}({params}{more})", module.type_name(result.ty), global(module, id))
}

fn binding(symbol: &Symbol, spell_external: bool) -> impl Display {
    from_fn(move |f| {
        if symbol.linkage != Linkage::External || spell_external {
            write!(f, "{}", word(symbol.linkage))?;
        }
        if symbol.visibility != Visibility::Default {
            write!(f, "{}", word(symbol.visibility))?;
        } else if symbol.dso_local && !symbol.linkage.is_local() {
            write!(f, " dso_local")?;
        }
        match symbol.thread_local.map(Keyword::keyword) {
            Some(Some(model)) => write!(f, " thread_local({model})"),
            Some(None) => write!(f, " thread_local"),
            None => Ok(()),
        }
    })
}

fn placement(symbol: &Symbol, comma: &str) -> impl Display {
    from_fn(move |f| {
        if let Some(section) = &symbol.section {
            write!(f, "{comma} section {}", quoted(section.as_bytes()))?;
        }
        if let Some(comdat) = &symbol.comdat {
            write!(f, "{comma} comdat(${})", identifier(&comdat.name))?;
        }
        symbol.align.map_or(Ok(()), |align| write!(f, "{comma} align {align}"))
    })
}

fn param_attributes(module: &Module, attributes: &ParamAttributes) -> impl Display {
    from_fn(move |f| {
        let memory = attributes.flags & (ParamFlags::READ_ONLY | ParamFlags::WRITE_ONLY);
        for flag in (attributes.flags - memory).iter().chain([memory]) {
            write!(f, "{}", word(flag))?;
            if let Some(pointee) = attributes.pointee.filter(|_| flag.names_pointee()) {
                write!(f, "({})", module.type_name(pointee))?;
            }
        }
        attributes.align.map_or(Ok(()), |align| write!(f, " align {align}"))?;
        attributes.stack_align.map_or(Ok(()), |align| write!(f, " alignstack({align})"))
    })
}

fn group(module: &Module, id: AttributesId) -> impl Display {
    from_fn(move |f| if module.attributes[id].is_empty() { Ok(()) } else { write!(f, " #{}", id.index()) })
}

fn convention(convention: Convention) -> impl Display {
    from_fn(move |f| match convention.keyword() {
        _ if convention == Convention::C => Ok(()),
        Some(name) => write!(f, " {name}"),
        None => write!(f, " cc {}", convention.0),
    })
}

fn address_space(space: u32) -> impl Display {
    from_fn(move |f| if space == 0 { Ok(()) } else { write!(f, " addrspace({space})") })
}

/// The end of a parameter list.
fn ellipsis(variadic: bool, params: usize) -> &'static str {
    match (variadic, params) {
        (false, _) => "",
        (true, 0) => "...",
        (true, _) => ", ...",
    }
}

/// A keyword after a space, or nothing if the value has none.
fn word(value: impl Keyword + Copy) -> impl Display {
    from_fn(move |f| value.keyword().map_or(Ok(()), |word| write!(f, " {word}")))
}

fn list<I: IntoIterator + Clone>(items: I, item: impl Fn(&mut Formatter, I::Item) -> fmt::Result) -> impl Display {
    from_fn(move |f| {
        items.clone().into_iter().enumerate().try_for_each(|(index, next)| {
            f.write_str(if index == 0 { "" } else { ", " })?;
            item(f, next)
        })
    })
}

fn global(module: &Module, symbol: SymbolId) -> impl Display {
    from_fn(move |f| write!(f, "@{}", identifier(&module.symbols[symbol].name)))
}

fn identifier(name: &[u8]) -> impl Display {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(byte));
    from_fn(move |f| if is_plain { name.escape_ascii().fmt(f) } else { quoted(name).fmt(f) })
}

fn quoted(text: &[u8]) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in text {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    })
}
