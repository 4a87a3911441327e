//! Gives the build a revision: a digest of all the source that decides what the compiler writes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The crates that cannot change the compiler's output.
const OTHERS: [&str; 3] = ["cli", "report", "sim"];

fn main() -> io::Result<()> {
    // A packaged crate stands alone. Then the version says enough, since its dependencies have that same one.
    let is_in_workspace = Path::new("../ir/src").is_dir();
    let crates = if is_in_workspace { entries(Path::new(".."))? } else { vec![".".into()] };
    let crates = crates.into_iter().filter(|folder| !OTHERS.iter().any(|other| folder.ends_with(other)));
    let mut pending: Vec<_> = crates.flat_map(|folder| [folder.join("src"), folder.join("tables")]).collect();
    pending.extend(is_in_workspace.then(|| "../../Cargo.lock".into()));
    pending.retain(|path| path.exists());
    pending.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));

    let mut digest = DefaultHasher::new();
    while let Some(path) = pending.pop() {
        match path.is_dir() {
            true => pending.extend(entries(&path)?),
            false => fs::read(&path)?.hash(&mut digest),
        }
    }
    println!("cargo::rustc-env=PLANISH_DIGEST={:016x}", digest.finish());
    Ok(())
}

/// In order, and without the hidden files that editors leave.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}
