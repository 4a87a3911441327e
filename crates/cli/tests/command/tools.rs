//! The commands that take a code object: `disasm`, `run` and `check`.

use std::fs;

use crate::folder::Folder;

const KERNEL: &str = r#"@table = addrspace(4) constant [2 x i32] [i32 5, i32 6]

define amdgpu_kernel void @"sum\0Aup"(ptr addrspace(1) %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %x = load i32, ptr addrspace(4) %at
  %more = add i32 %sum, %x
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  store i32 %more, ptr addrspace(1) %out
  ret void
}
"#;

/// A folder with the kernel compiled to `in.o`.
fn compiled() -> Folder {
    let folder = Folder::new(KERNEL);
    folder.succeed("in.ll -mcpu=gfx1100 -filetype=obj");
    folder
}

/// Standard output; or after exit status 1, all that was printed.
fn planish(folder: &Folder, args: &str) -> Result<String, String> {
    let output = folder.planish(args).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(output.status.code(), Some(0 | 1)), "{args}: {error}");
    if output.status.success() { Ok(out) } else { Err(out + &error) }
}

/// Writes `launch.json`, for groups of one lane of the kernel `k`, and then runs the command.
fn launch(folder: &Folder, groups: u32, arguments: &str, command: &str) -> Result<String, String> {
    let file =
        format!(r#"{{"kernel": "k", "groups": [{groups}, 1, 1], "group_size": [1, 1, 1], "args": [{arguments}]}}"#);
    fs::write(folder.join("launch.json"), file).unwrap();
    planish(folder, command)
}

#[test]
fn a_listing_has_labels_and_symbols_but_no_padding() {
    let listing = planish(&compiled(), "disasm in.o").unwrap();
    assert!(listing.contains("\n\"sum\\nup\":\n") && listing.contains("table@"), "{listing}");
    let label = listing.lines().find_map(|line| line.strip_prefix(".L")?.strip_suffix(':')).unwrap();
    assert!(listing.lines().any(|line| line.contains("s_cbranch") && line.contains(&format!(".L{label} "))));
    assert!(listing.contains(".amdhsa_next_free_vgpr") && !listing.contains("s_code_end"), "{listing}");
}

#[test]
fn only_a_code_object_is_listed() {
    assert!(planish(&compiled(), "disasm in.ll").unwrap_err().contains("in.ll: not a code object"));
}

#[test]
fn check_is_silent_on_good_code_and_finds_a_deleted_wait() {
    let folder = compiled();
    assert_eq!(planish(&folder, "check in.o --strict").unwrap(), "");
    let mut code = fs::read(folder.join("in.o")).unwrap();
    for word in code.as_chunks_mut().0.iter_mut().filter(|word| matches!(word, [_, _, 0x89, 0xbf])) {
        *word = 0xbf80_0000u32.to_le_bytes();
    }
    fs::write(folder.join("bad.o"), code).unwrap();
    let report = planish(&folder, "check bad.o").unwrap_err();
    assert!(report.starts_with("error: bad.o: `") && report.contains("\n  after `s_load"), "{report}");
    assert!(report.contains("in \"sum\\nup\"\n  fix: wait for lgkmcnt(0)\n"), "{report}");
    assert!(planish(&folder, "check bad.o --json").unwrap_err().contains("\"fix\": \"wait for lgkmcnt(0)\""));
}

#[test]
fn a_fault_names_the_source_line() {
    let source = r#"define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !3 {
  store i32 1, ptr addrspace(1) %out, !dbg !4
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "kernel.py", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 10, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 12, column: 5, scope: !3)
!5 = !DILocation(line: 13, column: 5, scope: !3)
"#;
    let folder = Folder::new(source);
    for (kind, name) in [("obj", "in.o"), ("hsaco", "in.hsaco")] {
        planish(&folder, &format!("in.ll -mcpu=gfx942 -filetype={kind} -o {name}")).unwrap();
        let fault = launch(&folder, 1, r#"{"null": true}"#, &format!("run {name} launch.json")).unwrap_err();
        assert!(fault.contains("global_store_dword") && fault.contains("kernel.py:12"), "{fault}");
    }
}

/// A folder with a kernel that multiplies the first of its two floats, and an array of this type.
fn scaling(dtype: &str, data: &[u8]) -> Folder {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %p, float %a, i32 %unused) {
  %x = load float, ptr addrspace(1) %p
  %y = fmul float %x, %a
  store float %y, ptr addrspace(1) %p
  ret void
}";
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': (1,), }}\n");
    let array = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat();
    Folder::new(source).with("x.npy", array)
}

#[test]
fn a_launch_is_held_to_the_kernels_types() {
    let run = |folder: &Folder, numbers: &str| {
        launch(folder, 1, &format!(r#"{{"buffer": "x.npy"}}, {numbers}"#), "run in.ll launch.json -mcpu=gfx942")
    };
    let floats = scaling("<f4", &1.5f32.to_le_bytes());
    assert!(run(&floats, r#"{"i32": 2}, {"u32": 0}"#).unwrap().contains("[3.0]"));
    assert!(run(&floats, r#"{"u32": 2139095040}, {"i32": 0}"#).unwrap().contains("[inf]"));
    assert!(run(&floats, r#"{"u32": 2}, {"i32": 0}"#).unwrap_err().contains("args[1] is the u32 2"));
    assert!(run(&floats, r#"{"f32": 2}, {"f32": 1}"#).unwrap_err().contains("args[2] is the float 1.0"));
    let doubles = scaling("<f8", &1.5f64.to_le_bytes());
    assert!(run(&doubles, r#"{"f32": 2}, {"i32": 0}"#).unwrap_err().contains("args[0] is an array of f64"));
}

#[test]
fn a_rule_has_a_level_that_holds_under_strict() {
    let folder = scaling("<f4", &1.5f32.to_le_bytes());
    let arguments = r#"{"buffer": "x.npy"}, {"f32": 2}, {"i32": 0}"#;
    let run = |flags: &str| launch(&folder, 2, arguments, &format!("run in.ll launch.json -mcpu=gfx1100 {flags}"));
    let fault = run("--rule global-race=error").unwrap_err();
    assert!(fault.contains(r#""x.npy"[0] of shape (1,)"#) && fault.contains("[global-race]"), "{fault}");
    assert!(run("--strict").is_err());
    assert!(run("--strict --rule global-race=off").unwrap().contains("[6.0]"));
    assert!(run("--rule races=off").unwrap_err().contains("the rules are out-of-bounds-read"));
}

#[test]
fn a_structure_is_laid_out_as_in_c() {
    let source = "%s = type { i8, { i16, ptr addrspace(1) }, [3 x i8], float, i8 }
define amdgpu_kernel void @k(%s %s) {
  %p = extractvalue %s %s, 1, 1
  %byte = extractvalue %s %s, 2, 2
  %factor = extractvalue %s %s, 3
  %x = uitofp i8 %byte to float
  %y = fmul float %x, %factor
  store float %y, ptr addrspace(1) %p
  ret void
}";
    let folder = scaling("<f4", &[0; 4]).with("in.ll", source);
    let run = |last: &str| {
        let fields = r#"{"i8": 1}, {"struct": [{"i16": 2}, {"buffer": "x.npy"}]}, {"bytes": [3, 4, 5]}, {"f32": 1.5}"#;
        launch(&folder, 1, &format!(r#"{{"struct": [{fields}{last}]}}"#), "run in.ll launch.json -mcpu=gfx942")
    };
    assert!(run(r#", {"i8": 6}"#).unwrap().contains("[7.5]"));
    assert!(run("").unwrap_err().contains("args[0] has 32 bytes, and the kernel takes 40 there"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_lack_of_memory_is_an_error_and_leaves_no_file() {
    let source = "@g = addrspace(4) constant [1000000000 x i8] zeroinitializer";
    let folder = Folder::new(source).with("in.s", ".zero 1000000000");
    for args in ["in.ll -filetype=obj", "as in.s"] {
        let output = folder.run_limited("ulimit -v 500000", &format!("{args} -mcpu=gfx942 -o out"));
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b"error: out of memory\n"[..]));
        assert_eq!(folder.names().len(), 2);
    }
}
