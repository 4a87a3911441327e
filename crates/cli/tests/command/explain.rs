//! `planish explain`: what it finds, and that its advice works.

use serde_json::{Value, json};

use crate::folder::{Folder, text};

fn first_function(folder: Folder, args: &str) -> Value {
    let report: Value =
        serde_json::from_slice(&folder.succeed(&format!("explain in.ll {args} --json -")).stdout).unwrap();
    assert_eq!(report["format_version"], 1);
    report["functions"][0].clone()
}

/// Loads so many values from line 2 on, and then stores them all.
fn holding(count: usize, attributes: &str) -> Folder {
    let loads = (0..count).map(|n| format!("%v{n} = load volatile i32, ptr addrspace(1) %p\n"));
    let stores = (0..count).map(|n| format!("store volatile i32 %v{n}, ptr addrspace(1) %p\n"));
    let body = String::from_iter(loads.chain(stores));
    Folder::new(&format!("define amdgpu_kernel void @hold(ptr addrspace(1) %p) {attributes} {{\n{body}ret void\n}}"))
}

#[test]
fn spilled_values_are_named_and_the_advice_removes_them() {
    let kernel = first_function(holding(150, ""), "-mcpu=gfx942");
    let (loaded, spilled) = (&kernel["pressure"]["values"][0], &kernel["spills"][0]);
    assert_eq!((&loaded["kind"], &loaded["registers"]), (&json!("values loaded from memory"), &json!(150)));
    assert_eq!((&spilled["kind"], &spilled["cause"]), (&loaded["kind"], &json!("pressure")));
    assert!(spilled["lines"][0]["place"]["text"].as_str().unwrap().contains(" = load volatile"));
    assert!(kernel["advice"][0].as_str().unwrap().contains("If you launch no more than 512"));

    let bounded = first_function(holding(150, r#""amdgpu-flat-work-group-size"="1,512""#), "-mcpu=gfx942");
    assert_eq!((&bounded["spills"], &bounded["occupancy"]["scratch_bytes"]), (&json!([]), &json!(0)));
}

#[test]
fn dropping_what_it_says_gains_a_wave_and_less_does_not() {
    let occupancy = |count| first_function(holding(count, ""), "-mcpu=gfx942")["occupancy"].clone();
    let before = occupancy(100);
    let number = |key: &str| before["resources"][0][key].as_u64().unwrap() as usize;
    let excess = number("used") - number("target");
    assert_eq!([&before["waves"], &occupancy(101 - excess)["waves"], &occupancy(100 - excess)["waves"]], [4, 4, 5]);
}

#[test]
fn divergence_is_traced_to_its_cause() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %tables, i32 %n) {
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr ptr addrspace(8), ptr addrspace(1) %tables, i32 %lane
          %table = load ptr addrspace(8), ptr addrspace(1) %at
          br label %loop
        loop:
          %i = phi i32 [%n, %0], [%next, %loop]
          call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %i, ptr addrspace(8) %table, i32 %i, i32 0, i32 0)
          %next = add i32 %i, 4
          %more = icmp ult i32 %next, %lane
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let found = first_function(Folder::new(source), "-mcpu=gfx1100")["divergence"].clone();
    let brief =
        |one: &Value| json!([one["kind"], one["place"]["ir_line"], one["cause"], one["cause_place"]["ir_line"]]);
    let expected = [json!(["waterfall", 8, "amdgcn.workitem.id.x", 2]), json!(["loop", 11, "amdgcn.workitem.id.x", 2])];
    assert_eq!(found.as_array().unwrap().iter().map(brief).collect::<Vec<_>>(), expected);
}

const COLUMN: &str = r#"
@tile = addrspace(3) global [4096 x i32] poison
define amdgpu_kernel void @"</script>\1B"(ptr addrspace(1) %out) !dbg !2 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %i = mul i32 %lane, 64
  %cell = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store volatile i32 %lane, ptr addrspace(3) %cell, !dbg !5
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %lane, ptr addrspace(1) %to, !dbg !3
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!4}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "column.c", directory: "/nowhere")
!2 = distinct !DISubprogram(name: "column", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocation(line: 3, scope: !2)
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = !DILocation(line: 2, scope: !2)
"#;
const COLUMN_C: &str = "void column() {\r\n  tile[64 * lane] = lane;\r\n  out[64 * lane] = lane; // <!--\r\n}";

#[test]
fn a_launch_blames_source_lines_for_conflicts_and_scattered_accesses() {
    let header = "{'descr': '<i4', 'fortran_order': False, 'shape': (4096,), }";
    let array = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &[0; 16384]].concat();
    let launch = json!({"kernel": "</script>\x1b", "groups": [1, 1, 1], "group_size": [64, 1, 1], "args": [{"buffer": "out.npy"}]});
    let folder = Folder::new(COLUMN).with("column.c", COLUMN_C).with("out.npy", array);
    let kernel = first_function(folder.with("launch.json", launch.to_string()), "-mcpu=gfx942 --launch launch.json");
    let lines = kernel["profile"]["lines"].as_array().unwrap();
    let blamed =
        |cost: &str| lines.iter().filter(|line| line[cost] != 0).map(|line| &line["place"]["text"]).collect::<Vec<_>>();
    assert_eq!(blamed("bank_conflicts"), ["tile[64 * lane] = lane;"]);
    assert_eq!(blamed("uncoalesced_lines"), ["out[64 * lane] = lane; // <!--"]);
}

#[test]
fn names_and_source_stay_text() {
    let output = Folder::new(COLUMN).with("column.c", COLUMN_C).succeed("explain in.ll -mcpu=gfx942 --html -");
    let page = text(&output.stdout);
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
    assert!(page.contains(r"\u003c!--"));
    let report = Folder::new(COLUMN).succeed("explain in.ll -mcpu=gfx942").stdout;
    assert!(text(&report).starts_with("Kernel </script>  on gfx942\n"));
}
