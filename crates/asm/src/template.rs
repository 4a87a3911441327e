//! The text of a statement of inline assembly, with `$0` and its kin replaced.

/// `id` is unique among the statements that can see one another's labels. `operand` appends the operand of a number,
/// as a modifier asks, or fails if there is no such operand or it takes no such modifier.
pub fn fill_template(
    template: &str,
    id: &str,
    mut operand: impl FnMut(usize, &str, &mut String) -> Option<()>,
) -> Result<String, String> {
    let (mut text, mut rest) = (String::with_capacity(template.len() + 16), template);
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let code;
        (code, rest) = match after.chars().next() {
            Some('{') => after[1..].split_once('}').ok_or("'${' is not closed")?,
            // Of `$(one$|other$)`, the first is this assembler's dialect.
            Some('|') => (")", after.split_once("$)").ok_or("'$(' is not closed")?.1),
            Some('$' | '(' | ')') => after.split_at(1),
            _ => after.split_at(digits),
        };
        match code {
            "$" => text.push('$'),
            "(" | ")" => {}
            ":comment" => text += "//",
            ":private" => text += ".L",
            ":uid" => text += id,
            _ => {
                let (number, modifier) = code.split_once(':').unwrap_or((code, ""));
                let written = number.parse().ok().and_then(|number| operand(number, modifier, &mut text));
                written.ok_or_else(|| format!("'${{{code}}}' fits no operand"))?;
            }
        }
    }
    Ok(text + rest)
}
