//! `.amdgpu_metadata`: YAML to the MessagePack note.

use planish_amdgpu_isa::code_object::Metadata;
use planish_asm::{Location, Result, Statement, fault};
use rmpv::Value;
use saphyr_parser::{Event, Parser, ScalarStyle};

const MAX_NESTING: usize = 16;

/// An error is about the statement that `at` is left at.
pub fn encode(body: &[Statement], at: &mut Location) -> Result<Vec<u8>> {
    let (start, mut description) = (*at, Vec::new());
    rmpv::encode::write_value(&mut description, &document(body, at)?).expect("writing to a vector cannot fail");
    *at = start;
    Metadata::from_msgpack(&description).map_err(|error| fault(error.to_string()))?;
    Ok(description)
}

fn document(body: &[Statement], at: &mut Location) -> Result<Value> {
    let text: String = body.iter().flat_map(|statement| [&statement.text, "\n"]).collect();
    // The items so far of each list or map that is open.
    let mut open = vec![Vec::new()];
    for event in Parser::new_from_str(&text) {
        let mark = event.as_ref().map_or_else(|error| *error.marker(), |(_, span)| span.start);
        *at = body.get(mark.line().saturating_sub(1)).or(body.last()).map_or(*at, |statement| statement.at);
        let value = match event.map_err(|error| fault(format!("the metadata is not YAML: {}", error.info())))?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() < MAX_NESTING => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                return Err(fault(format!("the metadata is nested more than {MAX_NESTING} deep")));
            }
            Event::Alias(_) => return Err(fault("an alias in the metadata is not supported")),
            Event::Scalar(text, ScalarStyle::Plain, _, tag) if tag.as_ref().is_none_or(|tag| tag.suffix != "str") => {
                scalar(&text)
            }
            Event::Scalar(text, ..) => text.into(),
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => map(open.pop().unwrap_or_default()),
            _ => continue,
        };
        open.last_mut().expect("the parser closes only what it opened").push(value);
    }
    open.concat().into_iter().next().ok_or_else(|| fault("the metadata is empty"))
}

fn scalar(text: &str) -> Value {
    let hexadecimal = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let number = hexadecimal.or(text.parse().ok()).map(Value::from).or(text.parse::<i64>().ok().map(Value::from));
    number.or(text.parse::<bool>().ok().map(Value::from)).unwrap_or_else(|| text.into())
}

/// From alternating keys and values. LLVM's assembler sorts the keys.
fn map(items: Vec<Value>) -> Value {
    let mut items = items.into_iter();
    let mut entries: Vec<_> = std::iter::from_fn(|| items.next().zip(items.next())).collect();
    entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
    Value::Map(entries)
}
