//! The README's first command prints what the README says.

use std::path::Path;

use crate::folder::planish;

#[test]
fn the_example_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
    let session = readme.split("$ cargo run --release -- ").nth(1).unwrap().split("```").next().unwrap();
    let (arguments, shown) = session.split_once('\n').unwrap();
    let output = planish(&root, arguments).output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(printed.starts_with("softmax on gfx1100: 2 waves") && printed.ends_with(shown), "{printed}");
}
