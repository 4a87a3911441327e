//! One test for each file in `tests/passes`: flags on its first line, machine IR, a ruled line, and what a pass makes of
//! that. `BLESS=1 cargo test -p planish --test gpu pass_` rewrites the expected parts.

use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};
use planish::Options;

pub fn trials() -> Vec<Trial> {
    let trial =
        |path: PathBuf| Trial::test(format!("pass_{}", path.file_stem().unwrap().display()), move || check(&path));
    let others = [Trial::test("pass_by_pass", resumes_after_each_pass), Trial::test("pass_faults", names_faults)];
    planish_testing::files("tests/passes", "").into_iter().map(trial).chain(others).collect()
}

fn compile(source: &str, flags: &str) -> Result<Vec<u8>, String> {
    let flags = flags.split_whitespace().chain(["-verify-machineinstrs"]);
    crate::setup::compile(source, &Options::from_flags(flags).map_err(|error| error.to_string())?)
}

fn check(path: &Path) -> Result<(), Failed> {
    planish_testing::expect_becomes(path, |input| {
        let flags = input.lines().next().and_then(|line| line.strip_prefix("; ")).expect("the flags come first");
        let output = String::from_utf8(compile(input, flags).unwrap()).unwrap();
        output.lines().filter_map(|line| line.strip_prefix(";|")).flat_map(|line| [";", line, "\n"]).collect()
    });
    Ok(())
}

fn resumes_after_each_pass() -> Result<(), Failed> {
    let source = include_str!("../kernels/accumulators_asked_into_agprs.ll");
    let whole = compile(source, "-mcpu=gfx942")?;
    let passes = "select dead-code fold relieve accumulators schedule allocate-agprs allocate-vgprs allocate-sgprs";
    for pass in passes.split(' ') {
        let text = String::from_utf8(compile(source, &format!("-mcpu=gfx942 -stop-after={pass}"))?)?;
        let resume = |text: &str| compile(text, &format!("-mcpu=gfx942 -start-after={pass}"));
        assert!(resume(&text.replace('\n', "\r\n"))? == whole, "{pass}");
        assert!(resume(&text.replace("s_cmp_lt_u32", "s_cmp_le_u32"))? != whole, "{pass}");
    }
    Ok(())
}

fn names_faults() -> Result<(), Failed> {
    for (listing, message) in [
        ("@k after select|b0:|s_dance", "4:1: 's_dance' is not an opcode"),
        ("@k after select|b0:|%1:q = s_mov_b32 0", "4:1: 'q' is not a bank"),
        ("@k after select|b0:|%1:s = s_mov_b32 %1:v", "4:1: %1 is in another bank elsewhere"),
        ("@k after select|b0:|-> b7", "3:1: there is no block b7"),
        ("@k after select|b1:", "3:1: the next block must be b0"),
        ("@k after select|b0:|-> b1|b1: from b0", "2:1: the blocks and edges must be those that the IR compiles to"),
        ("@k after select|b0:", "2:1: b0 must end as it did"),
        ("@k after select|b0:|%1:s = s_not_b32 %1:s|s_endpgm", "4:1: %1 is read in b0, where no definition reaches"),
        ("@k after select|b0:|%1:s = s_mov_b32 0|%1:s = s_mov_b32 1|s_endpgm", "5:1: %1 is defined twice"),
        ("@k after select|b0:|%1:s = s_mov_b32|s_endpgm", "4:1: the opcode does not take these operands"),
        ("@k after select|b0:|fixed %1:s = s_mov_b32 0|s_endpgm", "4:1: this register needs a unit of its bank"),
        (
            "@k after select|b0:|%1:w = Copy 0|s_endpgm",
            "4:1: this bank can be used only where the function uses it already",
        ),
        ("@k after magic|b0:", "2:1: no pass named 'magic' left machine IR for this function"),
        ("@other after select", "2:1: the IR has no such function"),
    ] {
        let source = format!("define amdgpu_kernel void @k() {{ ret void }}\n;| {}", listing.replace('|', "\n;| "));
        assert_eq!(compile(&source, "-mcpu=gfx1100 -run-pass=schedule").unwrap_err(), message);
    }
    Ok(())
}
