//! The rule for input: no request is dropped in silence.
//!
//! Every attribute, target feature, module flag and piece of metadata is looked up in a table, which gives it a
//! [`Rule`]. One that no table names draws a warning. The reader looks up what it does not keep; [`audit`] looks up the
//! rest in the target's table, which falls back on [`common`].
//!
//! Cost: one `match` for each attribute of each distinct set, and for each attachment.

pub mod common;

use cranelift_entity::EntityRef;

pub use crate::request::{Reason, Request, Rule, Warnings};
use crate::{Attributes, AttributesId, Keyword, Module, Position, Result, SymbolKind};

pub const DONT_CALL_ERROR: &str = "dontcall-error";
pub const DONT_CALL_WARNING: &str = "dontcall-warn";

/// Whether a call of such a function draws a message.
pub fn forbids_calls(attributes: &Attributes) -> bool {
    attributes.strings.iter().any(|(name, _)| matches!(&**name, DONT_CALL_ERROR | DONT_CALL_WARNING))
}

/// A target's rules, each from a name and a value.
pub struct Tables {
    /// For the string attributes, and for the keywords that [`Attributes`] keeps.
    pub attribute: fn(&str, &str) -> Rule,
    pub module_flag: fn(&str, &str) -> Rule,
}

/// Applies the rules to the module's flags and attributes, and then runs `compile`. A body that is read meanwhile may
/// spell out more attributes, so those follow.
pub fn audit<T>(module: &Module, tables: &Tables, compile: impl FnOnce() -> Result<T>) -> Result<T> {
    let numbers = module.flags.iter().map(|(name, value)| (name, value.to_string()));
    for (name, value) in numbers.chain(module.text_flags.iter().map(|(name, value)| (name, value.clone()))) {
        let request = Request { kind: "module flag", name, value: &value };
        module.warnings.apply((tables.module_flag)(name, &value), request, Position::NONE)?;
    }
    let audited = audit_attributes(module, tables, 0)?;
    let result = compile()?;
    audit_attributes(module, tables, audited).map(|_| result)
}

/// Starts at the set numbered `first`, and gives the number of sets.
fn audit_attributes(module: &Module, tables: &Tables, first: usize) -> Result<usize> {
    let (count, mut owners, mut errors) = (module.attributes.count(), None, Vec::new());
    for id in (first..count).map(AttributesId::new) {
        each_attribute(&module.attributes[id], |name, value| {
            let rule = (tables.attribute)(name, value);
            if rule.is_silent() {
                return;
            }
            let owner = owners.get_or_insert_with(|| Owner::of_each_set(module))[id.index()];
            if rule != Rule::RefusedInDefinition || owner.is_defined {
                let request = Request { kind: "attribute", name, value };
                errors.extend(module.warnings.apply(rule, request, owner.position).err());
            }
        });
    }
    // Threads number the sets in any order.
    errors.into_iter().min_by_key(|error| (error.position().0, error.message().to_owned())).map_or(Ok(count), Err)
}

fn each_attribute(attributes: &Attributes, mut visit: impl FnMut(&str, &str)) {
    attributes.flags.iter().filter_map(Keyword::keyword).for_each(|name| visit(name, ""));
    if let Some(align) = attributes.stack_align {
        visit("alignstack", &align.to_string());
    }
    attributes.strings.iter().for_each(|(name, value)| visit(name, value));
}

/// The symbol that a message about a set of attributes points to: the first definition, or else declaration.
#[derive(Clone, Copy, Default)]
struct Owner {
    position: Position,
    is_defined: bool,
}

impl Owner {
    fn of_each_set(module: &Module) -> Vec<Owner> {
        let mut owners = vec![Owner::default(); module.attributes.count()];
        for symbol in module.symbols.values().rev() {
            let (id, is_defined) = match &symbol.kind {
                SymbolKind::Function(prototype) => (prototype.attributes, prototype.is_defined),
                SymbolKind::Variable(variable) => (variable.attributes, true),
                _ => continue,
            };
            if is_defined || !owners[id.index()].is_defined {
                owners[id.index()] = Owner { position: symbol.position, is_defined };
            }
        }
        owners
    }
}
