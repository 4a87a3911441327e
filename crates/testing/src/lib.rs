//! What the tests of all crates share, and the two variables that steer them.
//!
//! `PLANISH_SEEDS` replaces each random test's own seeds: `5000` is that many from 0, and `100-199` includes both ends.
//! `BLESS=1` rewrites expected files instead of comparing them.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use fastrand::Rng;

/// The seeds of a test. If it panics while it walks them, this says how to repeat the one that failed.
pub struct Seeds {
    left: Range<u64>,
    current: Option<u64>,
}

/// The first `usual` seeds, or those that `PLANISH_SEEDS` asks for.
pub fn seeds(usual: u64) -> Seeds {
    let number = |text: &str| text.parse::<u64>().expect("PLANISH_SEEDS is a count, or a range such as 100-199");
    let left = std::env::var("PLANISH_SEEDS").map_or(0..usual, |text| match text.split_once('-') {
        Some((first, last)) => number(first)..number(last) + 1,
        None => 0..number(&text),
    });
    assert!(!left.is_empty(), "PLANISH_SEEDS names no seed");
    Seeds { left, current: None }
}

/// Whether so few seeds are asked for that a test cannot expect them to reach its rarer cases.
pub fn is_short_run(usual: u64) -> bool {
    seeds(usual).left.clone().count() < usual as usize
}

impl Iterator for Seeds {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.current = self.left.next();
        self.current
    }
}

impl Drop for Seeds {
    fn drop(&mut self) {
        if let Some(seed) = self.current.filter(|_| std::thread::panicking()) {
            eprintln!("{}", repeat(seed));
        }
    }
}

/// What a failure says of its seed.
pub fn repeat(seed: u64) -> String {
    format!("repeat with PLANISH_SEEDS={seed}-{seed}")
}

/// For a test that draws all its cases from one sequence: that of the first seed.
pub fn random() -> Rng {
    let seed = seeds(1).left.start;
    // The test runner shows this only after a failure.
    println!("{}", repeat(seed));
    Rng::with_seed(seed)
}

/// The files whose names end so, in order. Cargo runs a test in its crate's folder.
pub fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the folder can be read").path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no *{ending}");
    paths
}

/// Any bytes, as the inside of a string in LLVM IR.
pub fn escaped(text: impl AsRef<[u8]>) -> String {
    text.as_ref().iter().map(|byte| format!("\\{byte:02X}")).collect()
}

/// Panics unless the file holds `actual` after its own `head`. `BLESS` makes it so.
pub fn expect(path: &Path, head: &str, actual: &str) {
    let whole = [head, actual].concat();
    if std::env::var_os("BLESS").is_some() {
        return fs::write(path, whole).expect("the file can be written");
    }
    let is_same = fs::read_to_string(path).is_ok_and(|text| text.replace('\r', "") == whole.replace('\r', ""));
    assert!(is_same, "BLESS=1 would end {} with:\n{actual}", path.display());
}

/// Checks a file that holds an input, a ruled line, and what `transform` makes of the input.
pub fn expect_becomes(path: &Path, transform: impl FnOnce(&str) -> String) {
    const RULE: &str = "; ---- becomes ----\n";
    let text = fs::read_to_string(path).expect("the file exists");
    let input = text.split_once(RULE).map_or(&*text, |(input, _)| input);
    expect(path, &[input, RULE].concat(), &transform(input));
}
