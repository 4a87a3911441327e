//! Reads a launch from JSON.

use serde::Deserialize;
use serde_json::Value;

use super::{Argument, Launch, Scalar};
use crate::Error;

/// The keys. A derived reader refuses one that is unknown, missing or repeated, and says where.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    kernel: Value,
    groups: Value,
    group_size: Value,
    dynamic_lds: Option<Value>,
    args: Value,
}

impl Launch {
    /// Reads a launch file. Also returns the file names of its buffers, in the order of their indices.
    pub fn from_json(text: &str) -> Result<(Self, Vec<String>), Error> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('[') {
            return Err(Error::Launch("a launch file is one JSON object, not a list".into()));
        }
        serde_json::from_str(text).map_err(|error| explain(&error, text)).and_then(read_launch).map_err(Error::Launch)
    }
}

/// Names what people and Python write, and JSON lacks.
fn explain(error: &serde_json::Error, text: &str) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let hint = match line.as_bytes().get(error.column().saturating_sub(1)) {
        _ if error.is_data() => return error.to_string(),
        Some(b'/' | b'#') => "; JSON has no comments",
        Some(b'\'') => "; JSON has only double quotes",
        Some(b'N' | b'I') => "; JSON has no NaN or Infinity, so give the bits as a u32 or a u64",
        _ => "",
    };
    format!("this is not JSON: {error}{hint}")
}

fn read_launch(file: File) -> Result<(Launch, Vec<String>), String> {
    let kernel = file.kernel.as_str().ok_or("\"kernel\" must be the kernel's name")?;
    let (groups, group_size) = (extents(&file.groups, "groups")?, extents(&file.group_size, "group_size")?);
    let mut launch = Launch::new(kernel, groups, group_size, Vec::new());
    if let Some(bytes) = &file.dynamic_lds {
        launch.dynamic_lds = whole_number(bytes).ok_or("\"dynamic_lds\" must be a number of bytes")?;
    }
    let mut files = Vec::new();
    launch.arguments = arguments(&file.args, "args", &mut files)?;
    Ok((launch, files))
}

/// A script that divides writes `64.0`. From 2^53 on, such a number may have been rounded.
fn whole_number<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    let is_exact = |number: &f64| number.fract() == 0.0 && number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    let number = value.as_number()?.as_i128().or_else(|| value.as_f64().filter(is_exact).map(|number| number as i128));
    number?.try_into().ok()
}

fn numbers<T: TryFrom<i128>>(list: &Value) -> Option<Vec<T>> {
    list.as_array()?.iter().map(whole_number).collect()
}

fn extents(value: &Value, key: &str) -> Result<[u32; 3], String> {
    let extents = numbers::<u32>(value).and_then(|numbers| numbers.try_into().ok());
    extents.ok_or_else(|| format!("{key:?} must be a list of three whole numbers, such as [64, 1, 1]"))
}

/// The list under `key`. The JSON reader bounds how deep structures nest.
fn arguments(list: &Value, key: &str, files: &mut Vec<String>) -> Result<Vec<Argument>, String> {
    let entries = list.as_array().ok_or_else(|| format!("{key:?} must be a list"))?.iter().enumerate();
    entries.map(|(index, entry)| argument(entry, files).map_err(|cause| format!("{key}[{index}]: {cause}"))).collect()
}

fn argument(entry: &Value, files: &mut Vec<String>) -> Result<Argument, String> {
    let only = entry.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
    let (kind, value) = only.ok_or("an argument is an object with one key, such as {\"i32\": 1}")?;
    let misfit = || format!("{value} is not a valid {kind}");
    match kind.as_str() {
        "buffer" => buffer(value.as_str().ok_or_else(misfit)?, files),
        "struct" => arguments(value, kind, files).map(Argument::Struct),
        "bytes" => numbers(value)
            .map(Argument::Bytes)
            .ok_or_else(|| "\"bytes\" must be a list of numbers from 0 to 255".into()),
        "null" if *value == true => Ok(Argument::Null),
        "null" => Err("a null pointer is written {\"null\": true}".into()),
        _ => {
            let kinds = "buffer, null, struct, bytes, i8 to i64, u8 to u64, f16, bf16, f32 and f64";
            let ty = Scalar::named(kind).ok_or_else(|| format!("unknown kind {kind:?}; the kinds are {kinds}"))?;
            let bits = match ty.is_float() {
                true => value.as_f64().and_then(|number| ty.encode_float(number)),
                false => whole_number(value).and_then(|number| ty.encode_integer(number)),
            };
            Ok(Argument::Typed(ty, bits.ok_or_else(misfit)?))
        }
    }
}

fn buffer(name: &str, files: &mut Vec<String>) -> Result<Argument, String> {
    // Results are written under the same name, which must not lead out of the output folder.
    if std::path::Path::new(name).file_name().is_none_or(|file| file != name) {
        return Err(format!("{name:?} must be the name of a file beside the launch file, with no folder"));
    }
    Ok(Argument::Buffer(files.iter().position(|file| file == name).unwrap_or_else(|| {
        files.push(name.into());
        files.len() - 1
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_arguments(arguments: &str) -> Result<(Launch, Vec<String>), Error> {
        let grid = r#""kernel": "k", "groups": [2, 1, 1], "group_size": [64, 1, 1]"#;
        Launch::from_json(&format!("\u{feff}{{{grid},\r\n\t\"args\": [{arguments}]}}"))
    }

    #[test]
    fn one_name_is_one_buffer() {
        let (launch, files) = with_arguments(r#"{"buffer": "x.npy"}, {"i16": -2}, {"buffer": "x.npy"}"#).unwrap();
        assert_eq!(files, ["x.npy"]);
        assert_eq!(
            launch.arguments,
            [Argument::Buffer(0), Argument::Typed(Scalar::Signed(16), 0xfffe), Argument::Buffer(0)]
        );
    }

    #[test]
    fn a_whole_number_may_have_a_point() {
        assert_eq!(
            with_arguments(r#"{"u16": 256.0}"#).unwrap().0.arguments,
            [Argument::Typed(Scalar::Unsigned(16), 256)]
        );
        assert!(
            with_arguments(r#"{"u16": 2.5}"#).is_err() && with_arguments(r#"{"u64": 9007199254740993.0}"#).is_err()
        );
    }

    #[test]
    fn a_bad_field_is_named_by_its_path() {
        let error = with_arguments(r#"{"struct": [{"u8": 1}, {"struct": [{"bytes": [256]}]}]}"#).unwrap_err();
        assert!(error.to_string().starts_with("args[0]: struct[1]: struct[0]: \"bytes\" must be"), "{error}");
        let deep = r#"{"struct": ["#.repeat(10_000) + &"]}".repeat(10_000);
        assert!(with_arguments(&deep).unwrap_err().to_string().contains("recursion limit"));
    }

    #[test]
    fn what_json_lacks_is_named() {
        for (arguments, cause) in [
            (r#"{"f32": -Infinity}"#, "no NaN or Infinity"),
            (r#"{"f32": NaN}"#, "no NaN or Infinity"),
            ("// none\n", "no comments"),
            ("{'i32': 1}", "only double quotes"),
            (r#"], "args": ["#, "duplicate field `args` at line 2"),
            (r#"], "grid": ["#, "unknown field `grid`"),
        ] {
            let error = with_arguments(arguments).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_bad_argument_is_named_by_its_position() {
        for bad in [r#"{"i8": 128}"#, r#"{"u32": -1}"#, r#"{"f32": 1e39}"#, r#"{"buffer": "../x.npy"}"#, "7"] {
            let error = with_arguments(&format!(r#"{{"null": true}}, {bad}"#)).unwrap_err();
            assert!(error.to_string().starts_with("args[1]: "), "{error}");
        }
    }
}
