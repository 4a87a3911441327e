//! A MessagePack document as the YAML that the assembler turns back into it.

use rmpv::ValueRef;

pub fn document(root: &ValueRef) -> String {
    let mut text = String::from("---\n");
    block(root, 0, &mut text);
    text + "...\n"
}

/// Writes a value whose first line is already indented.
fn block(value: &ValueRef, indent: usize, text: &mut String) {
    let start_line = |index: usize, text: &mut String| *text += &" ".repeat(if index == 0 { 0 } else { indent });
    match value {
        ValueRef::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(index, text);
                let ValueRef::String(key) = key else { continue };
                *text += key.as_str().unwrap_or_default();
                match value.as_array() {
                    Some(items) if !items.is_empty() => *text += &format!(":\n{:1$}", "", indent + 2),
                    _ => *text += ": ",
                }
                block(value, indent + 2, text);
            }
        }
        ValueRef::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(index, text);
                *text += "- ";
                block(item, indent + 2, text);
            }
        }
        ValueRef::String(string) => *text += &(scalar(string.as_str().unwrap_or_default()) + "\n"),
        other => *text += &format!("{other}\n"),
    }
}

/// Quotes whatever could be taken for a number, a truth value, YAML's punctuation or the assembler's.
fn scalar(string: &str) -> String {
    const OTHER_TYPES: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];
    let is_plain = string.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && string.chars().all(|c| c.is_ascii_alphanumeric() || "_.- *".contains(c))
        && !string.ends_with(' ')
        && !OTHER_TYPES.iter().any(|word| word.eq_ignore_ascii_case(string));
    if is_plain {
        return if string.contains('*') { format!("'{string}'") } else { string.into() };
    }
    let escape = |c: char| match c {
        _ if c.is_ascii_alphanumeric() || "_.-+:% ".contains(c) => c.to_string(),
        _ if c.is_ascii() => format!("\\x{:02x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("!str \"{}\"", string.chars().map(escape).collect::<String>())
}
