//! Each file of `tests/files` is a module, a ruled line, and what the passes make of its exported functions.
//! `BLESS=1 cargo test -p planish-opt` rewrites the expected part.

fn optimized(input: &str, is_simt: bool) -> String {
    let (mut module, bodies) = planish_reader::read(input.as_bytes()).expect("the module is valid");
    module.keeps_alias_tags = true;
    let mut actual = String::new();
    for (id, symbol) in module.symbols.iter() {
        if module.prototype(id).is_some_and(|prototype| prototype.is_defined) && !symbol.linkage.is_local() {
            let mut func = crate::read_body(&module, &bodies, id);
            crate::optimize(&module, &bodies, id, &mut func, is_simt);
            actual.extend(["\n", &planish_ir::print_function(&module, id, &func)]);
        }
    }
    actual
}

macro_rules! files {
    ($($name:ident $is_simt:literal),*) => {$(
        #[test]
        fn $name() {
            let path = concat!("tests/files/", stringify!($name), ".ll");
            planish_testing::expect_becomes(path.as_ref(), |input| optimized(input, $is_simt));
        }
    )*};
}

files!(
    simplify false, algebra false, floats false, vectors false, addresses false, branches false, memory false, inline false,
    promote false, raw false, stack false, simt true, motion true, pack false, strength true,
    callees false, conditions false, redundancy false, unroll false
);
