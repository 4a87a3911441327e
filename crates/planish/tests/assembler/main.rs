//! The assembler on both targets: in whole GPU files, in module assembly and in inline assembly.
//!
//! A file's `// TARGET HEX` lines give the `.text` that llvm-mc-22 makes of it, and `conformance/tools/check-assembler`
//! holds them to that. With `// inline`, it is also a statement of inline assembly.

use planish::{Compiler, Diagnostic, Format, Options};
use planish_testing::{escaped, files};

const TARGETS: [&str; 2] = ["gfx942", "aarch64"];

fn options(target: &str, more: &[&str]) -> Options {
    let flags: &[_] = if target == "aarch64" { &["-march=aarch64"] } else { &["-march=amdgcn", "-mcpu=gfx942"] };
    Options::from_flags(flags.iter().chain(more).copied()).unwrap()
}

fn as_module(text: &str) -> String {
    format!("module asm \"{}\"\n", escaped(text))
}

fn as_statement(text: &str) -> String {
    format!("define void @f() {{\ncall void asm sideeffect \"{}\", \"\"()\nret void\n}}\n", escaped(text))
}

fn compile(ir: &str, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    Compiler::new().compile(ir.as_bytes(), options).map(|output| output.bytes)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn files_give_the_bytes_that_llvm_gives() {
    let mut checked = 0;
    for path in files("tests/assembler", ".s") {
        let text = std::fs::read_to_string(&path).unwrap();
        for target in TARGETS {
            let Some(expected) = text.lines().find_map(|line| line.strip_prefix(&format!("// {target} "))) else {
                continue;
            };
            let options = options(target, &["-Inowhere", "-I", "tests/assembler/include"]);
            let mut objects = vec![("module", compile(&as_module(&text), &options))];
            if text.contains("// inline") {
                objects.push(("statement", compile(&as_statement(&text), &options)));
            }
            if target != "aarch64" {
                objects.push(("file", planish::assemble(text.as_bytes(), &options).map(|output| output.bytes)));
            }
            for (scope, object) in objects {
                let object = object.unwrap_or_else(|error| panic!("{path:?} as a {scope} for {target}: {error}"));
                assert!(hex(&object).contains(expected), "{path:?} as a {scope} for {target}");
                checked += 1;
            }
        }
    }
    assert!(checked >= 14);
}

#[test]
fn a_file_is_read_only_if_the_caller_allows_it() {
    let text = ".incbin \"tests/assembler/include/letters.bin\"";
    let mut errors = vec![planish::assemble(text.as_bytes(), &options("gfx942", &[])).unwrap_err()];
    for target in TARGETS {
        errors.extend([as_module(text), as_statement(text)].map(|ir| compile(&ir, &options(target, &[])).unwrap_err()));
        let mut allowed = options(target, &[]);
        allowed.include_directories = Some(Vec::new());
        assert!(hex(&compile(&as_module(text), &allowed).unwrap()).contains(&hex(b"ABCDEFGH")));
    }
    errors.iter().for_each(|error| assert!(error.message.contains("the caller has not allowed"), "{error}"));
}

#[test]
fn both_targets_refuse_alike() {
    for (text, expected) in [
        (".incbin \"absent.bin\"", "cannot read 'absent.bin': no such file"),
        (".incbin \"letters.bin\", 9", "it ends before the bytes to skip do"),
        #[cfg(unix)]
        (".incbin \"/dev/zero\"", "it is not a regular file"),
        (".zero 8\n.org 4", ".org cannot move backwards"),
        (".zero 8\n.subsection 1\n.org 4", ".org cannot move backwards"),
        (".org later\nlater:", "known at this point"),
        (".org 1 << 40", "more than 1 GiB"),
        (".octa -1", "expected a plain number"),
        (".subsection -1", "expected a number from 0"),
        (".quad elsewhere >> 48", "'elsewhere' is never defined"),
        (".long 1f", "'1f' is never defined"),
        (".macro m\nm\n.endm\nm", "nested more than 64 deep"),
        (".rept 60000000\n.endr", "more than 64 MiB"),
    ] {
        for target in TARGETS {
            let error = compile(&as_module(text), &options(target, &["-Itests/assembler/include"])).expect_err(text);
            assert!(error.message.contains(expected), "{text} for {target}: {error}");
        }
    }
}

#[test]
fn a_long_chain_of_later_symbols_needs_no_deep_stack() {
    let chain: String = (0..20_000).map(|nth| format!(".set a{nth}, a{} + 1\n", nth + 1)).collect();
    let text = format!(".quad a0 * 0x100000001\n{chain}.set a20000, 1");
    let object = planish::assemble(text.as_bytes(), &options("gfx942", &[])).unwrap().bytes;
    assert!(hex(&object).contains("214e0000214e0000"));
}

#[test]
fn a_listing_of_gpu_module_assembly_names_its_symbols() {
    let text = "s_add_u32 s0, s0, table@rel32@lo+4\n.rodata\n.globl table\ntable: .long 7";
    let mut options = options("gfx942", &[]);
    options.format = Format::Assembly;
    let listing = compile(&as_module(text), &options).unwrap();
    assert!(String::from_utf8_lossy(&listing).contains("s_add_u32 s0, s0, table@rel32@lo+4"));
    planish::assemble(&listing, &options).unwrap();
}
