//! One test for each file in `programs`: in every configuration it must compile, link, and exit with 0 under qemu.
//! A test is ignored where a tool that it needs is absent; a program in IR needs no clang.
//!
//! A comment `// flags ...` gives clang more flags. With `// halves`, the parts under the macros `CALLER` and `CALLEES`
//! are also compiled apart, one by gcc, to check the calling convention both ways.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use planish::{Compiler, Format, Options};

const CLANG: &str = "clang-22";
const GCC: &str = "aarch64-linux-gnu-gcc";
const GXX: &str = "aarch64-linux-gnu-g++";
const QEMU: &str = "qemu-aarch64";

/// Flags for clang, and for planish.
const CONFIGURATIONS: [(&str, &str); 6] = [
    ("-O2 -fPIC", "-O2 -relocation-model=pic"),
    ("-O0 -fPIC -Xclang -disable-O0-optnone -mno-outline-atomics", "-O2 -relocation-model=pic"),
    ("-O2 -fPIE -mno-outline-atomics -ffixed-x20", "-O0 -relocation-model=pic"),
    ("-O2 -fno-pic -fomit-frame-pointer -mcpu=neoverse-v2", "-O2 -relocation-model=static"),
    (
        "-O2 -fPIC -fno-plt -mfix-cortex-a53-835769 -fsanitize=function -fsanitize-trap=all",
        "-O2 -relocation-model=pic -use-ctors",
    ),
    (
        "-O1 -fPIC -ftls-model=initial-exec -fstack-protector-all -fstack-clash-protection -mbranch-protection=standard",
        "-O2 -relocation-model=pic",
    ),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let has = |tool| Command::new(tool).arg("--version").output().is_ok();
    let can_run = has(QEMU) && has(GCC);
    let has_front_end = has(CLANG) && has(GXX);
    [(".ll", GCC), (".c", GXX), (".cpp", GXX)].into_iter().flat_map(move |(ending, linker)| {
        planish_testing::files("tests/aarch64/programs", ending).into_iter().map(move |source| {
            let name = format!("runs_{}", source.file_stem().unwrap().display());
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name);
            let is_possible = can_run && (ending == ".ll" || has_front_end);
            Trial::test(name, move || Program { source, linker, folder }.check()).with_ignored_flag(!is_possible)
        })
    })
}

struct Program {
    source: PathBuf,
    linker: &'static str,
    /// Keeps the last build, for the study of a failure.
    folder: PathBuf,
}

impl Program {
    fn check(&self) -> Result<(), Failed> {
        fs::create_dir_all(&self.folder)?;
        let text = fs::read_to_string(&self.source)?;
        let own = text.lines().find_map(|line| line.strip_prefix("// flags ")).unwrap_or_default();
        let has_halves = text.lines().any(|line| line.starts_with("// halves"));
        CONFIGURATIONS.into_iter().try_for_each(|(front, back)| {
            let outcome = self.check_with(&format!("{own} {front}"), back, has_halves);
            outcome.map_err(|error| format!("with `{front}`, then `{back}`: {error}").into())
        })
    }

    fn check_with(&self, front: &str, back: &str, has_halves: bool) -> Result<(), String> {
        self.run(&[&self.compile(front, back)?])?;
        if has_halves {
            let object = self.folder.join("theirs.o");
            for (theirs, ours) in [("CALLER", "CALLEES"), ("CALLEES", "CALLER")] {
                call(&format!("{GCC} -O1 -c -D{theirs} -o"), &[&object, &self.source])?;
                self.run(&[&object, &self.compile(&format!("{front} -D{ours}"), back)?])?;
            }
        }
        Ok(())
    }

    fn compile(&self, front: &str, back: &str) -> Result<PathBuf, String> {
        let mut ir = self.source.clone();
        if ir.extension().is_none_or(|extension| extension != "ll") {
            ir = self.folder.join("ours.ll");
            let clang = format!("{CLANG} --target=aarch64-linux-gnu -w -fno-math-errno {front} -S -emit-llvm -o");
            call(&clang, &[&ir, &self.source])?;
        }
        let flags = ["-mtriple=aarch64-linux-gnu", "-verify-machineinstrs"].into_iter().chain(back.split(' '));
        let (mut options, object) = (Options::from_flags(flags).unwrap(), self.folder.join("ours.o"));
        options.format = Format::Object;
        let output = Compiler::new().compile(&fs::read(ir).unwrap(), &options).map_err(|error| error.to_string())?;
        fs::write(&object, output.bytes).unwrap();
        Ok(object)
    }

    fn run(&self, objects: &[&Path]) -> Result<(), String> {
        let program = self.folder.join("program");
        call(&format!("{} -no-pie -o", self.linker), &[&[&*program], objects, &[Path::new("-lm")]].concat())?;
        call(&format!("timeout 60 {QEMU} -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"), &[&program])
    }
}

/// Runs the words of a command, followed by paths.
fn call(words: &str, paths: &[&Path]) -> Result<(), String> {
    let (program, flags) = words.split_once(' ').expect("the command has flags");
    let mut command = Command::new(program);
    let done = command.args(flags.split_whitespace()).args(paths).output();
    let done = done.map_err(|error| format!("{program}: {error}"))?;
    if done.status.success() {
        return Ok(());
    }
    Err(format!("{command:?}: {}\n{}", done.status, String::from_utf8_lossy(&[done.stdout, done.stderr].concat())))
}
