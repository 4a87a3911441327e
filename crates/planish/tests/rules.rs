//! Each attribute, feature, module flag, piece of metadata and flag is obeyed, is safe to drop, or draws a message.

use planish::{Compiler, Format, Options, Output};
use planish_sim::{Argument, Buffer, Launch};

const GPU: &str = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942";
const CPU: &str = "-mtriple=aarch64-linux-gnu";

fn compile(source: &str, flags: &str) -> Result<Output, String> {
    let mut options = Options::from_flags(flags.split_whitespace()).map_err(|error| error.to_string())?;
    options.format = if flags.contains("hsaco") { Format::CodeObject } else { Format::Assembly };
    Compiler::new().compile(source.as_bytes(), &options).map_err(|error| error.to_string())
}

fn listing(source: &str, flags: &str) -> String {
    let output = compile(source, flags).unwrap();
    assert!(output.warnings.is_empty(), "{:?}", output.warnings);
    String::from_utf8(output.bytes).unwrap()
}

/// The error, or else the warnings.
fn messages(source: &str, flags: &str) -> Vec<String> {
    let warnings = |output: Output| output.warnings.iter().map(|warning| format!("warning: {warning}")).collect();
    compile(source, flags).map_or_else(|error| vec![format!("error: {error}")], warnings)
}

fn expect_one(kind: &str, source: &str, flags: &str, wanted: &str) {
    let found = messages(source, flags);
    assert!(matches!(&found[..], [one] if one.starts_with(kind) && one.contains(wanted)), "{wanted}: {found:?}");
}

fn function(attributes: &str) -> String {
    format!("define void @f() {attributes} {{\n  ret void\n}}\n")
}

fn kernel(attributes: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {attributes} {{
           %old = load volatile i32, ptr addrspace(1) %out
           store volatile i32 %a, ptr addrspace(1) %out
           %sum = add i32 %old, %b
           store volatile i32 %sum, ptr addrspace(1) %out
           ret void
         }}\n"
    )
}

fn module_flag(name: &str, value: &str) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", {value}}}\n")
}

fn features(list: &str) -> String {
    kernel(&format!("\"target-features\"=\"{list}\""))
}

#[test]
fn what_is_safe_to_drop_draws_nothing() {
    let both = [
        function(r#"mustprogress hot noredzone sanitize_address "no-trapping-math"="true" "no-builtin-memcpy""#),
        function(r#""patchable-function-entry"="0" "use-soft-float"="false" "frame-pointer"="all" !type !{}"#),
        module_flag("ProfileSummary", "!{}") + "!llvm.linker.options = !{}\n!llvm.ident = !{!0}",
        module_flag("stack-protector-guard", "!\"global\""),
    ];
    for source in both {
        assert_eq!([messages(&source, GPU), messages(&source, CPU)], [[""; 0]; 2], "{source}");
    }
    assert_eq!(messages(&features("+dot8-insts,+dpp,-vopd,+future-insts,+trap-handler"), GPU), [""; 0]);
    assert_eq!(messages("declare void @f() \"aarch64_pstate_sm_compatible\"", CPU), [""; 0]);
}

#[test]
fn what_tunes_or_is_unknown_draws_one_warning() {
    let inline = "declare void @g()\ndefine void @f() {\n call void @g() \"novel\"\n ret void\n}";
    for (source, flags, wanted) in [
        (function("\"novel\"=\"1\""), CPU, "1:13: the attribute 'novel' is unknown to planish, and is ignored"),
        (inline.into(), GPU, "the attribute 'novel' is unknown"),
        ("@x = global i32 0 \"novel\"".into(), CPU, "1:1: the attribute 'novel' is unknown"),
        ("declare void @f(i32 \"novel\", i32 \"novel\")".into(), CPU, "1:21: the parameter attribute 'novel' is"),
        (function("\"amdgpu-ieee\"=\"false\""), CPU, "the attribute 'amdgpu-ieee' is unknown"),
        (kernel("\"amdgpu-sched-strategy\"=\"max-ilp\""), GPU, "'amdgpu-sched-strategy' does nothing in planish"),
        (function("!novel !{}"), CPU, "1:18: the metadata 'novel' is unknown"),
        ("!novel = !{!0}\n!0 = !{}".into(), GPU, "1:1: the named metadata 'novel' is unknown"),
        ("!llvm.dependent-libraries = !{!0}\n!0 = !{!\"m\"}".into(), CPU, "'llvm.dependent-libraries' does nothing"),
        (module_flag("novel", "!\"yes\""), GPU, "the module flag 'novel' is unknown"),
        (features("+novel,+novel"), GPU, "the feature '+novel' is unknown"),
        (function("\"target-features\"=\"+lse,+novel\""), CPU, "1:13: the feature 'novel' is unknown"),
        (function(""), "-mtriple=aarch64 -mattr=+slow-paired-128", "the feature 'slow-paired-128' does nothing"),
        (features("-dot2-insts"), GPU, "the feature '-dot2-insts' does nothing in planish"),
        (kernel(""), "-mcpu=gfx942 -mattr=-dpp", "the feature '-dpp' does nothing"),
        (kernel(""), "-mcpu=gfx942 -mattr=+dot8-insts", "the feature '+dot8-insts' does nothing"),
        (kernel(""), "-mcpu=gfx1100 -mattr=+xnack", "the feature '+xnack' does nothing"),
        (kernel(""), "-mcpu=gfx942 -lsr-drop-solution=1 --lsr-drop-solution", "-lsr-drop-solution tunes LLVM"),
        (kernel(""), "-mcpu=gfx942 -unroll-threshold 9", "-unroll-threshold tunes LLVM"),
        (kernel(""), "-mcpu=gfx942 -pass-remarks-analysis=regalloc", "-pass-remarks-analysis tunes LLVM"),
    ] {
        expect_one("warning", &source, flags, wanted);
    }
}

#[test]
fn what_changes_results_safety_or_layout_is_an_error() {
    let array = "define void @f(i32 %i) sspstrong {\n %a = alloca [9 x i8], addrspace(5)
        %p = getelementptr i8, ptr addrspace(5) %a, i32 %i\n store volatile i8 0, ptr addrspace(5) %p\n ret void\n}";
    let hidden = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        %p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
        store ptr addrspace(4) %p, ptr addrspace(1) %out\n ret void\n}\n";
    for (source, flags, wanted) in [
        (function("\"split-stack\""), GPU, "1:13: the attribute 'split-stack' is not supported"),
        (function("\"use-soft-float\"=\"true\""), CPU, "the attribute 'use-soft-float' is not"),
        (function("\"probe-stack\"=\"__probe\""), CPU, "the attribute 'probe-stack' with the value \"__probe\" is not"),
        (function("\"frame-pointer\"=\"some\""), CPU, "'frame-pointer' with the value \"some\""),
        (function("\"denormal-fp-math\"=\"ieee,odd\""), GPU, "'denormal-fp-math' with the value"),
        (function("\"warn-stack-size\"=\"big\""), CPU, "'warn-stack-size' with the value"),
        (function("\"branch-protection-pauth-lr\""), CPU, "'branch-protection-pauth-lr' is not"),
        (function("\"aarch64_pstate_sm_compatible\""), CPU, "'aarch64_pstate_sm_compatible' is not"),
        (function("alignstack(64)"), GPU, "'alignstack' with the value \"64\""),
        (function("!kcfi_type !{i32 1}"), CPU, "the metadata 'kcfi_type' is not"),
        (function("!func_sanitize !{i32 1, i32 2}"), GPU, "'func_sanitize' on a GPU is not"),
        (array.into(), GPU, "a stack protector"),
        (kernel("\"amdgpu-gds-size\"=\"64\""), GPU, "'amdgpu-gds-size' is not"),
        (kernel("\"amdgpu-cluster-dims\"=\"2,1,1\""), GPU, "'amdgpu-cluster-dims' with the value"),
        (
            "@x = addrspace(3) global i32 poison, !absolute_symbol !{i32 8, i32 9}".into(),
            GPU,
            "'absolute_symbol' is not",
        ),
        (module_flag("stack-protector-guard", "!\"sysreg\""), CPU, "'stack-protector-guard' with the value \"sysreg\""),
        (module_flag("Code Model", "i32 0"), CPU, "the module flag 'Code Model' with the value \"0\""),
        (hidden.to_owned() + &module_flag("amdgpu_code_object_version", "i32 400"), GPU, "code object version 4"),
        (function("\"target-features\"=\"+strict-align\""), CPU, "the feature 'strict-align' is not"),
        (
            kernel("") + &function("\"target-features\"=\"+wavefrontsize64\""),
            "-mcpu=gfx1100",
            "differ in processor or wave",
        ),
        (features("-unaligned-access-mode"), GPU, "the feature '-unaligned-access-mode' is not"),
        (kernel(""), "-mcpu=gfx90a -mattr=+architected-flat-scratch", "the feature '+architected-flat-scratch' is not"),
        (kernel(""), "-mcpu=gfx1201 -mattr=+valu-trans-use-hazard", "the feature '+valu-trans-use-hazard' is not"),
        (kernel(""), "-mcpu=gfx942 -amdgpu-waitcnt-forcezero", "unknown flag '-amdgpu-waitcnt-forcezero'"),
    ] {
        expect_one("error", &source, flags, wanted);
    }
}

#[test]
fn warnings_are_the_same_on_any_number_of_threads() {
    let body = |n| format!("define void @f{n}(ptr %p) {{\n store i8 0, ptr %p, !novel{} !{{}}\n ret void\n}}\n", n % 3);
    let source = String::from_iter((0..300).map(body));
    let wanted = [(2, 0), (6, 1), (10, 2)]
        .map(|(line, n)| format!("warning: {line}:22: the metadata 'novel{n}' is unknown to planish, and is ignored"));
    for flags in [GPU, CPU].into_iter().flat_map(|target| [1, 4].map(|threads| format!("{target} -j{threads}"))) {
        assert_eq!(messages(&source, &flags), wanted);
    }
}

#[test]
fn only_calls_that_survive_are_forbidden() {
    let source = |attribute: &str, condition: &str| {
        format!(
            "define void @bad() \"{attribute}\"=\"too small\" {{\n ret void\n}}
             define void @f(i1 %c, i32 %x) {{
               %known = call i1 @llvm.is.constant.i32(i32 %x)
               br i1 {condition}, label %call, label %done
             call:\n call void @bad()\n br label %done\n done:\n ret void\n }}"
        )
    };
    for flags in [GPU, CPU].into_iter().flat_map(|target| [0, 2].map(|level| format!("{target} -O{level}"))) {
        let error = "error: 8:2: call to bad marked \"dontcall-error\": too small";
        assert_eq!(messages(&source("dontcall-error", "%c"), &flags), [error]);
        let warning = "warning: 8:2: call to bad marked \"dontcall-warn\": too small";
        assert_eq!(messages(&source("dontcall-warn", "%c"), &flags), [warning]);
        for condition in ["false", "%known"] {
            assert_eq!(messages(&source("dontcall-error", condition), &flags), [""; 0], "{flags} {condition}");
        }
    }
}

#[test]
fn a_large_frame_is_warned_of() {
    for (flags, space) in [(GPU, 5), (CPU, 0)] {
        let source = |limit: u32| {
            format!(
                "define void @f(i32 %i) \"warn-stack-size\"=\"{limit}\" {{
                   %a = alloca [512 x i8], addrspace({space})
                   %p = getelementptr i8, ptr addrspace({space}) %a, i32 %i
                   store volatile i8 0, ptr addrspace({space}) %p\n ret void\n }}"
            )
        };
        let warning = "warning: 1:13: stack frame size (512) exceeds limit (511) in function 'f'";
        assert_eq!(messages(&source(511), flags), [warning]);
        assert_eq!(messages(&source(512), flags), [""; 0]);
    }
}

#[test]
fn zeros_stay_out_of_bss_on_every_target() {
    for target in [GPU, CPU, "-mtriple=amdgcn-amd-amdpal -mcpu=gfx1100"] {
        let source = format!("@zeros = addrspace({}) global i64 0", u8::from(target != CPU));
        assert!(listing(&source, target).contains(".bss"), "{target}");
        assert!(!listing(&source, &format!("{target} -nozero-initialized-in-bss")).contains(".bss"), "{target}");
    }
}

#[test]
fn precise_memory_waits_after_every_access() {
    for cpu in ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let text = listing(&features("+precise-memory").replace("volatile i32 %", "i32 %"), &format!("-mcpu={cpu}"));
        let lines = Vec::from_iter(text.lines().map(str::trim));
        let is_access = |line: &str| line.starts_with("global_") || line.starts_with("s_load");
        let next = Vec::from_iter(lines.windows(2).filter(|pair| is_access(pair[0])).map(|pair| pair[1]));
        assert!(next.len() >= 3 && next.iter().all(|line| line.starts_with("s_wait")), "{text}");
    }
}

#[test]
fn a_flag_preloads_arguments() {
    assert!(listing(&kernel(""), "-mcpu=gfx942 -amdgpu-kernarg-preload-count=2").contains("preload_length 3\n"));
    let code = compile(&kernel(""), "-mcpu=gfx942 -amdgpu-kernarg-preload-count=16 -filetype=hsaco").unwrap().bytes;
    let word = |number: u32| number.to_le_bytes().to_vec();
    let arguments = vec![Argument::Buffer(0), Argument::Bytes(word(5)), Argument::Bytes(word(40))];
    let mut buffers = [Buffer::new("out", word(2))];
    planish_sim::run(&code, &Launch::new("k", [1; 3], [1; 3], arguments), &mut buffers).unwrap();
    assert_eq!(buffers[0].data, word(42));
}

#[test]
fn the_most_waves_set_the_fewest_registers() {
    // The first five are llc-22's numbers.
    for (cpu, waves, wanted) in [
        ("gfx942", "1,1", 257),
        ("gfx942", "4,5", 81),
        ("gfx942", "1,7", 65),
        ("gfx1100", "2,2", 241),
        ("gfx1030", "4,5", 161),
        ("gfx1100", "2,15", 97),
    ] {
        let source = kernel(&format!(r#""amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="{waves}""#));
        let flags = format!("-mcpu={cpu} -pass-remarks-analysis=kernel-resource-usage");
        assert!(listing(&source, &flags).contains(&format!("next_free_vgpr {wanted}\n")), "{cpu} {waves}");
    }
    // A group of 1024 needs four waves on each SIMD.
    assert!(!listing(&kernel(r#""amdgpu-waves-per-eu"="1,1""#), GPU).contains("next_free_vgpr 257"));
}

#[test]
fn resources_are_reported() {
    let source = kernel(r#""amdgpu-flat-work-group-size"="1,64" "amdgpu-waves-per-eu"="3,3" "amdgpu-lds-size"="256""#);
    assert!(compile(&source, GPU).unwrap().remarks.is_empty());
    let remarks = compile(&source, "-mcpu=gfx942 -pass-remarks-analysis=.*resource.*").unwrap().remarks;
    let figures = Vec::from_iter(remarks.iter().map(|line| line.trim()));
    assert_eq!((figures.len(), figures[0]), (10, "Function Name: k"));
    for wanted in ["AGPRs: 0", "Occupancy [waves/SIMD]: 3", "LDS Size [bytes/block]: 256", "Dynamic Stack: False"] {
        assert!(figures.contains(&wanted), "{figures:?}");
    }
}

#[test]
fn a_gpu_function_has_its_alignment() {
    assert!(listing(&function("align 1024"), GPU).contains(".p2align\t10"));
}

#[test]
fn newer_spellings_of_the_modes_are_obeyed() {
    let source = kernel("\"amdgpu-tg-split\"") + &module_flag("amdgpu.xnack", "i32 0");
    let text = listing(&source, GPU);
    assert!(text.contains("gfx942:xnack-") && text.contains(".amdhsa_tg_split 1"), "{text}");
    assert!(listing(&kernel(""), "-mcpu=gfx942 -amdhsa-code-object-version=5").contains("object_version 5"));
}

#[test]
fn the_note_has_what_opencl_says() {
    let source = r#"
        @handle = internal addrspace(1) externally_initialized constant [2 x i64] zeroinitializer,
            section ".amdgpu.kernel.runtime.handle"
        define internal amdgpu_kernel void @k(ptr addrspace(4) %0, ptr addrspace(4) %1, ptr addrspace(1) %2,
            ptr addrspace(1) %3) "amdgpu-max-num-workgroups"="4,4294967295,6" !kernel_arg_type !0
            !kernel_arg_base_type !0 !kernel_arg_access_qual !{!"write_only", !"none", !"none", !"read_only"}
            !kernel_arg_type_qual !{!"", !"", !"restrict const", !"pipe"} !kernel_arg_name !{!"picture"}
            !vec_type_hint !{<4 x i16> poison, i32 0} !work_group_size_hint !{i32 8, i32 4, i32 2}
            !associated !{ptr addrspace(1) @handle} {
          ret void
        }
        !0 = !{!"image2d_array_t", !"sampler_t", !"int*", !"float"}
        !1 = !{i32 2, i32 0}
        !opencl.ocl.version = !{!1}"#;
    let text = listing(source, GPU);
    let note = Vec::from_iter(text.split_whitespace()).join(" ");
    for wanted in [
        ".access: write_only .name: picture .offset: 0 .size: 8 .type_name: image2d_array_t .value_kind: image",
        "- .offset: 8 .size: 8 .type_name: sampler_t .value_kind: sampler",
        "global .is_const: true .is_restrict: true .offset: 16 .size: 8 .type_name: 'int*' .value_kind: global_buffer",
        ".access: read_only .is_pipe: true .offset: 24 .size: 8 .type_name: float .value_kind: pipe",
        ".device_enqueue_symbol: handle",
        ".language: OpenCL C .language_version: - 2 - 0",
        ".max_num_workgroups_x: 4 .max_num_workgroups_z: 6",
        ".vec_type_hint: ushort4",
        ".workgroup_size_hint: - 8 - 4 - 2",
        ".globl handle",
        ".globl k",
    ] {
        assert!(note.contains(wanted), "{wanted} in\n{text}");
    }
    let options = Options::from_flags(["-mcpu=gfx942", "-filetype=hsaco"]).unwrap();
    for code in [planish::assemble(text.as_bytes(), &options), Compiler::new().compile(source.as_bytes(), &options)] {
        assert!(code.unwrap().bytes.windows(5).any(|bytes| bytes == b"\xa4int*"));
    }
}
