//! The compile command, as a build system meets it.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::folder::{Folder, text};

const KERNEL: &str = "define amdgpu_kernel void @fill(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}
";

fn fail(folder: &Folder, args: &str) -> String {
    let output = folder.planish(args).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), ""), "{args}");
    text(&output.stderr).into()
}

#[test]
fn flags_take_one_dash_or_two_and_a_space_or_an_equals_sign() {
    let folder = Folder::new(KERNEL);
    let expected = folder.succeed("in.ll -mcpu=gfx942 -mattr=-xnack -filetype=obj -O2 -o -").stdout;
    assert!(expected.starts_with(b"\x7fELF"));
    for args in [
        "--mcpu gfx942 --mattr -xnack --filetype obj --O2 -o=- in.ll",
        "-march=amdgcn -mcpu gfx1100 -mcpu gfx942 -mattr -xnack -filetype obj -relocation-model=pic --o - -- in.ll",
        "-mtriple=amdgpu9.42-amd-amdhsa -mattr=+xnack -mattr=-xnack -filetype=obj -verify-machineinstrs -o - in.ll",
    ] {
        assert_eq!(folder.succeed(args).stdout, expected, "{args}");
    }
    assert_ne!(folder.succeed("in.ll -mcpu=gfx942 -filetype=obj -o -").stdout, expected);
}

#[test]
fn the_output_is_named_after_the_input() {
    let folder = Folder::new(KERNEL);
    for filetype in ["asm", "obj", "hsaco", "null"] {
        folder.succeed(&format!("in.ll -mcpu=gfx1100 -filetype={filetype}"));
    }
    assert_eq!(folder.names(), ["in.hsaco", "in.ll", "in.o", "in.s"]);

    let mut child = folder.planish("-mcpu=gfx1100").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(KERNEL.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, fs::read(folder.join("in.s")).unwrap());
}

#[test]
fn attributes_choose_the_processor_unless_a_flag_does() {
    let kernel = |name: &str, features: &str| {
        let attributes = format!(r#"%out) "target-cpu"="gfx1201" "target-features"="{features}" {{"#);
        KERNEL.replace("%out) {", &attributes).replace("fill", name)
    };
    let same = Folder::new(&(kernel("a", "+wavefrontsize32") + &kernel("b", "")));
    assert!(text(&same.succeed("in.ll -o -").stdout).contains("amdgcn-amd-amdhsa--gfx1201"));
    assert!(text(&same.succeed("in.ll -mcpu=gfx1100 -o -").stdout).contains("amdgcn-amd-amdhsa--gfx1100"));
    let mixed = Folder::new(&(kernel("a", "+wavefrontsize32") + &kernel("b", "+wavefrontsize64")));
    assert!(fail(&mixed, "in.ll").contains("in.ll:5:27: a module whose functions differ in processor or wave size"));
}

#[test]
fn an_error_shows_its_line_and_leaves_the_old_output() {
    let source = format!("\u{feff}; größe\r\n{}", KERNEL.replace('7', "%\"größe\"").replace("%out\n", "@x\r\n"));
    let folder = Folder::new(&source).with("in.s", "old");
    let expected = "\
error: in.ll:3:40: @x is never declared
  |
3 |   store i32 %\"größe\", ptr addrspace(1) @x
  |                                        ^
";
    assert_eq!(fail(&folder, "in.ll -mcpu=gfx1100"), expected);
    assert_eq!(folder.names(), ["in.ll", "in.s"]);
    assert_eq!(fs::read(folder.join("in.s")).unwrap(), b"old");
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let folder = Folder::new(KERNEL);
    for (args, message) in [
        ("in.ll", "no processor is named"),
        ("in.ll -mcpu=gfx9000", "unknown processor 'gfx9000'"),
        ("in.ll -mcpu=gfx1100 -mattr=+warp", "unknown feature 'warp'"),
        ("in.ll -mcpu=gfx1100 -mtriple=x86_64-linux-gnu", "the target 'x86_64-linux-gnu' is not supported"),
        ("in.ll -mcpu=gfx1100 -opaque-pointers", "unexpected argument '--opaque-pointers'"),
        ("in.ll -mcpu=gfx1100 -j many", "-j takes N, not 'many'"),
        ("in.ll -mcpu=gfx1100 -run-pass=select", "no optional pass named 'select'"),
        ("in.ll -mcpu=gfx1100 -print-after=magic", "no pass named 'magic' has printed anything"),
        ("absent.ll -mcpu=gfx1100", "absent.ll: "),
        ("in.ll -mcpu=gfx1100 -o absent/in.s", "absent/in.s: "),
        ("in.ll -mcpu=gfx1100 -o .", ".: "),
        ("in.ll -mcpu=gfx1100 -o ./in.ll", "the output would replace it"),
        ("as in.ll -o in.ll", "the output would replace it"),
        ("explain in.ll -mcpu=gfx1100 --html in.ll", "the output would replace it"),
    ] {
        let printed = fail(&folder, args);
        assert!(printed.contains(message), "{args}: {printed}");
    }
    assert_eq!(folder.names(), ["in.ll"]);
}

#[test]
fn reports_go_to_standard_error() {
    let output =
        Folder::new(KERNEL).succeed("in.ll -mcpu=gfx1100 -filetype=null -time-passes -print-after=select -fast-isel");
    let report = text(&output.stderr);
    assert!(
        report.starts_with("warning: in.ll: -fast-isel tunes LLVM") && report.ends_with("100.0%  total\n"),
        "{report}"
    );
    assert_eq!((report.matches("; After ").count(), output.stdout.len()), (1, 0));
}

#[test]
fn fp_contract_decides_what_is_fused() {
    let folder = Folder::new(
        "define float @plain(float %a, float %b, float %c) {
           %p = fmul float %a, %b
           %s = fadd float %p, %c
           ret float %s
         }
         define float @either(float %a, float %b, float %c) {
           %s = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
           ret float %s
         }",
    );
    for (setting, fused) in [("off", 0), ("on", 1), ("fast", 2)] {
        let listing = folder.succeed(&format!("in.ll -mcpu=gfx1100 -fp-contract={setting} -o -")).stdout;
        let count = |mnemonic| text(&listing).matches(mnemonic).count();
        assert_eq!((count("v_fma"), count("v_mul_f32")), (fused, 2 - fused), "{setting}");
    }
}

/// Kernels that each call a function of their own.
fn many_kernels() -> String {
    let pair = |n| {
        let call = format!("%v = call i32 @f{n}(i32 {n})\n store i32 %v");
        let callee = format!("define internal i32 @f{n}(i32 %x) noinline {{\n %y = mul i32 %x, {n}\n ret i32 %y\n}}\n");
        KERNEL.replace("fill", &format!("k{n}")).replace("store i32 7", &call) + &callee
    };
    (0..12).map(pair).collect()
}

#[test]
fn any_number_of_threads_gives_the_same_bytes_and_the_same_error() {
    let (good, bad) = (Folder::new(&many_kernels()), Folder::new(&many_kernels().replace("i32 %x, 1", "i32 %z, 1")));
    let both = |threads| {
        let args = format!("in.ll -mcpu=gfx942 -filetype=hsaco -o - {threads}");
        (good.succeed(&args).stdout, fail(&bad, &args))
    };
    let expected = both("-j1");
    for threads in ["-j 2", "-j=5", "--j 0"] {
        assert!(both(threads) == expected, "{threads}");
    }
}

#[test]
fn a_bisect_limit_stops_at_one_pass_of_one_function() {
    let folder = Folder::new(&many_kernels());
    let run = |limit: i32| folder.succeed(&format!("in.ll -mcpu=gfx942 -o - -opt-bisect-limit={limit}"));
    let log = run(2).stderr;
    let verdicts: Vec<_> = text(&log).lines().map(|line| line.starts_with("BISECT: running")).collect();
    assert!(verdicts.starts_with(&[true, true, false]) && !verdicts[2..].contains(&true));
    assert!(text(&log).starts_with("BISECT: running (1) pass '") && text(&log).contains("' on @f11\n"));
    assert_eq!(run(-1).stdout, folder.succeed("in.ll -mcpu=gfx942 -o -").stdout);
}

#[test]
fn a_compile_goes_on_from_what_a_pass_left() {
    let folder = Folder::new(&KERNEL.replace("store i32 7", "%v = add i32 3, 4\n store i32 %v"));
    folder.succeed("in.ll -mcpu=gfx1100 -stop-after=simplify");
    assert!(fs::read_to_string(folder.join("in.mir")).unwrap().contains("store i32 7"));
    let resumed = folder.succeed("in.mir -mcpu=gfx1100 -start-after=simplify -filetype=obj -o -").stdout;
    assert_eq!(resumed.len(), folder.succeed("in.ll -mcpu=gfx1100 -filetype=obj -o -").stdout.len());
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_is_an_error_and_keeps_the_old_output() {
    let folder = Folder::new(&many_kernels());
    assert!(fail(&folder, "in.ll -mcpu=gfx1100 -o /dev/full").contains("No space left"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = folder.planish("in.ll -mcpu=gfx1100 -o -").stdout(writer).output().unwrap();
    assert_eq!((closed.status.code(), text(&closed.stderr).contains("Broken pipe")), (Some(1), true));

    let flags = rustix::fs::OFlags::TMPFILE | rustix::fs::OFlags::WRONLY;
    let has_unnamed_files = rustix::fs::open(folder.join("."), flags, 0o600.into()).is_ok();
    // A limit on the size of files cuts the write short: with an error if its signal is ignored, else with a kill.
    fs::write(folder.join("in.s"), "old").unwrap();
    for (prelude, status) in [("trap '' XFSZ;", Some(1)), ("ulimit -c 0;", None)] {
        assert_eq!(folder.run_limited(&format!("{prelude} ulimit -f 1"), "in.ll -mcpu=gfx1100").status.code(), status);
        assert_eq!(fs::read(folder.join("in.s")).unwrap(), b"old");
        assert!(status.is_none() && !has_unnamed_files || folder.names() == ["in.ll", "in.s"]);
    }
}

#[cfg(unix)]
#[test]
fn an_output_is_written_through_a_link() {
    let folder = Folder::new(KERNEL).with("real.s", "old");
    std::os::unix::fs::symlink("real.s", folder.join("in.s")).unwrap();
    folder.succeed("in.ll -mcpu=gfx1100");
    assert!(folder.join("in.s").is_symlink());
    assert!(fs::read_to_string(folder.join("real.s")).unwrap().contains("s_endpgm"));
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new(KERNEL);
    let output = folder.join("in.s");
    fs::File::create(&output).unwrap().set_permissions(fs::Permissions::from_mode(0o600)).unwrap();
    folder.succeed("in.ll -mcpu=gfx1100");
    assert_eq!(output.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn an_open_file_gets_the_output_through_its_descriptor() {
    let (folder, file) = (Folder::new(KERNEL), tempfile::tempfile().unwrap());
    let mut command = folder.planish("in.ll -mcpu=gfx1100 -o /dev/stdout");
    assert!(command.stdout(file.try_clone().unwrap()).status().unwrap().success());
    assert!(std::io::read_to_string(file).unwrap().contains("s_endpgm"));
}

#[cfg(unix)]
#[test]
fn a_huge_input_is_refused_unread() {
    let folder = Folder::new("");
    fs::File::create(folder.join("in.ll")).unwrap().set_len(2 << 30).unwrap();
    assert!(fail(&folder, "in.ll").contains("2 GiB or more"));
}

#[test]
fn the_metadata_names_the_types_that_show() {
    let source = "define amdgpu_kernel void @k(i1 %c, <2 x half> %v, ptr addrspace(4) byref({ float }) %boxed,
    ptr addrspace(1) %either, ptr addrspace(1) %or, ptr %through.slot, ptr addrspace(1) %counted,
    ptr addrspace(1) %copied, ptr addrspace(1) %mixed, ptr addrspace(1) %unused, ptr %handed.on) {
  call void @helper(ptr null, ptr %handed.on)
  %slot = alloca ptr, addrspace(5)
  store ptr %through.slot, ptr addrspace(5) %slot
  %again = load ptr, ptr addrspace(5) %slot
  store double 1.0, ptr %again
  %chosen = select i1 %c, ptr addrspace(1) %either, ptr addrspace(1) %or
  %next = getelementptr i8, ptr addrspace(1) %chosen, i64 2
  store half 1.0, ptr addrspace(1) %next
  %count = load i64, ptr addrspace(1) %counted
  %less = sub i64 %count, 1
  %block = load <4 x float>, ptr addrspace(1) %copied
  store volatile <4 x float> %block, ptr addrspace(1) %copied
  store volatile float 1.0, ptr addrspace(1) %mixed
  store volatile i64 %less, ptr addrspace(1) %mixed
  ret void
}
define internal void @helper(ptr %first, ptr %second) noinline {
  call void @helper(ptr %second, ptr %second)
  store bfloat 1.0, ptr %second
  ret void
}";
    let output = Folder::new(source).planish("in.ll -mcpu=gfx942 -o -").output().unwrap();
    let names = text(&output.stdout).lines().filter_map(|line| line.trim().strip_prefix(".type_name:"));
    let names: Vec<_> =
        names.map(|name| name.trim().trim_start_matches("!str").trim_matches([' ', '\'', '"'])).collect();
    assert_eq!(names, ["i1", r"\x3c2 x half\x3e", "float", "half*", "half*", "double*", "i64*", "bfloat*"]);
}

#[test]
fn inline_assembly_may_warn() {
    let source = "define amdgpu_kernel void @k() {\n  call void asm sideeffect \".warning \\22slow\\22\\0A.p2align 6\", \"\"()\n  ret void\n}\n";
    let report = text(&Folder::new(source).succeed("in.ll -mcpu=gfx942 -filetype=null").stderr).to_string();
    assert!(report.contains("warning: in.ll:2:3: slow") && report.contains("an alignment counts from"), "{report}");
}
