//! Each file of `tests/files` is a module, a ruled line, and what the passes make of its exported functions.
//! `BLESS=1 cargo test -p planish-opt` rewrites the expected part.

use std::fs;

const RULE: &str = "; ---- becomes ----\n";

fn check(name: &str, is_simt: bool) {
    let path = format!("{}/tests/files/{name}.ll", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(&path).expect("the file exists");
    let (input, expected) = text.split_once(RULE).unwrap_or((&text, ""));
    let (module, bodies) = planish_reader::read(input.as_bytes()).expect("the module is valid");
    let mut actual = String::new();
    for (id, symbol) in module.symbols.iter() {
        if module.prototype(id).is_some_and(|prototype| prototype.is_defined) && !symbol.linkage.is_local() {
            let mut func = crate::read_body(&module, &bodies, id);
            crate::optimize(&module, &bodies, id, &mut func, is_simt);
            actual.extend(["\n", &planish_ir::print_function(&module, id, &func)]);
        }
    }
    if std::env::var_os("BLESS").is_some() {
        fs::write(&path, [input, RULE, &actual].concat()).expect("the file can be written");
    } else {
        assert!(actual == expected, "{path} now becomes:\n{actual}");
    }
}

macro_rules! files {
    ($($name:ident $is_simt:literal),*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), $is_simt);
        }
    )*};
}

files!(
    simplify false, floats false, vectors false, addresses false, branches false, memory false, inline false,
    promote false, raw false, stack false, simt true, motion true
);
