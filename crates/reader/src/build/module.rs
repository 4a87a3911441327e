//! The metadata of a module as a whole, and the rules for metadata that is not read.

use planish_ir::rules::{Request, Rule, common};
use planish_ir::{Error, Module, Position, Result};

use super::attachment::Item;
use super::properties::Decode;

/// Applies a rule to what the input spells in bytes.
#[inline]
pub fn apply(module: &Module, rule: Rule, kind: &'static str, name: &[u8], at: Position) -> Result<()> {
    if rule.is_silent() {
        return Ok(());
    }
    module.warnings.apply(rule, Request::new(kind, &String::from_utf8_lossy(name)), at)
}

#[inline]
pub fn check_attachment(module: &Module, name: &[u8], at: Position) -> Result<()> {
    apply(module, common::attachment(name), "metadata", name, at)
}

/// Named metadata that is not empty.
pub fn check_named_metadata(module: &Module, name: &[u8], at: Position) -> Result<()> {
    match name {
        b"llvm.printf.fmts" => Err(Error::unsupported(at, "buffered printf, as opposed to -mprintf-kind=hostcall,")),
        _ => apply(module, common::named_metadata(name), "named metadata", name, at),
    }
}

/// Takes the operands of each node of `!llvm.module.flags`: a way to merge, a name and a value.
pub fn add_flag(module: &mut Module, items: &[Item], decode: Decode) {
    const REQUIRES_ANOTHER: u64 = 3;
    let string = |text| String::from_utf8_lossy(&decode(text)).into_owned();
    match *items {
        // It asks only that the linker of IR check another flag.
        [Item::Number(REQUIRES_ANOTHER), ..] => {}
        [_, Item::Text(name), Item::Number(value)] => module.flags.push((string(name), value)),
        [_, Item::Text(name), Item::Text(value)] => module.text_flags.push((string(name), string(value))),
        [_, Item::Text(name), _] => module.text_flags.push((string(name), String::new())),
        _ => {}
    }
}
