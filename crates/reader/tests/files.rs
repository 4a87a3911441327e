//! `valid/NAME.ll` must print as `valid/NAME.printed`; `BLESS=1 cargo test` rewrites those. The modules in `invalid/`
//! carry their own messages.

use std::fs;
use std::path::PathBuf;

use planish_ir::Result;
use planish_reader::MAX_NESTING;

fn reprint(source: &[u8]) -> Result<String> {
    let (module, bodies) = planish_reader::read(source)?;
    planish_ir::print_module(&module, &bodies)
}

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let paths = planish_testing::files(&format!("tests/{folder}"), ".ll");
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn valid_files_print_as_expected() {
    for (path, source) in files("valid") {
        let printed = reprint(source.as_bytes()).unwrap_or_else(|error| panic!("{path:?}: {error:?}"));
        planish_testing::expect(&path.with_extension("printed"), "", &printed);
    }
}

#[test]
fn printed_text_reads_back_as_itself() {
    for (path, source) in files("valid") {
        // The first round may renumber blocks and groups of attributes.
        let second = reprint(reprint(source.as_bytes()).unwrap().as_bytes()).unwrap();
        assert_eq!(reprint(second.as_bytes()).unwrap(), second, "{path:?}");
    }
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for (path, source) in files("valid") {
        let variants = [
            source.replace('\n', "\r\n"),
            format!("\u{feff}{source}"),
            source.trim_end().to_string(),
            source.replace("\n  ", "\n\t").replace(", ", ",\t"),
            source.replace('\n', " ; %\"größe\" } ) \"open \\\n\n"),
        ];
        for (index, variant) in variants.iter().enumerate() {
            // Tabs within strings are text.
            let plain = |source: &str| reprint(source.as_bytes()).unwrap().replace(",\\09", ", ");
            assert_eq!(plain(variant), plain(&source), "{path:?}, variant {index}");
        }
    }
}

#[test]
fn invalid_modules_get_their_messages() {
    let mut failures = Vec::new();
    for module in files("invalid").iter().flat_map(|(_, source)| source.split("\n\n").skip(1)) {
        let (before, after) = module.split_once("^ ").expect("a module has a message");
        let (source_before, mark) = before.rsplit_once('\n').unwrap();
        let (message, source_after) = after.split_once('\n').unwrap_or((after, ""));
        let offset = source_before.rfind('\n').map_or(0, |newline| newline + 1) + mark.len();
        let result = reprint(format!("{source_before}\n{source_after}").as_bytes());
        let found = result.as_ref().map_err(|error| (error.position().offset(), error.message()));
        if found != Err((Some(offset), message)) {
            failures.push(format!("{module}\nexpected offset {offset}, found {found:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// Structs, each of which holds the next, the outermost first.
fn chain_of_types(depth: usize) -> String {
    (1..=depth).rev().map(|n| format!("%t{n} = type {{ i8, %t{} }}\n", n - 1)).collect::<String>() + "%t0 = type i8\n"
}

#[test]
fn nesting_is_refused_only_past_its_limit() {
    let shapes: [fn(usize) -> String; 5] = [
        |depth| format!("@x = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth)),
        |depth| format!("@x = global i8 {}1{}", "add (i8 1, i8 ".repeat(depth), ")".repeat(depth)),
        |depth| chain_of_types(depth) + &format!("@x = global %t{depth} zeroinitializer"),
        |depth| chain_of_types(depth) + &format!("define void @f(ptr %p) {{ load %t{depth}, ptr %p  ret void }}"),
        |depth| format!("declare void @f({}i8{})", "void (".repeat(depth), ")*".repeat(depth)),
    ];
    for shape in shapes {
        reprint(shape(MAX_NESTING as usize).as_bytes()).unwrap();
        assert!(reprint(shape(5_000).as_bytes()).unwrap_err().message().contains("nested more than"));
    }
}

#[test]
fn an_address_may_be_of_any_depth() {
    let sum = format!("@x = global ptr {}@x{}", "getelementptr (i8, ptr ".repeat(9_000), ", i64 1)".repeat(9_000));
    assert!(reprint(sum.as_bytes()).unwrap().contains("i64 9000"));
    let field = format!("getelementptr %t9000, ptr %p, i32 0{}", ", i32 1".repeat(9_000));
    let function = chain_of_types(9_000) + &format!("define ptr @f(ptr %p) {{ %q = {field}  ret ptr %q }}");
    assert!(reprint(function.as_bytes()).unwrap().contains("i64 9000"));
}
