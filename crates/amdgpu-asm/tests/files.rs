//! Whole files. `conformance/tools/check-assembler` also compares those in `files/` with llvm-mc.

use planish_amdgpu_asm::Assembled;
use planish_amdgpu_isa::code_object::CodeObject;
use planish_asm::{Error, Prelude};

const MACROS: &str = include_str!("files/macros.s");

fn assemble(source: &str, cpu: Option<&str>) -> Result<Assembled, Error> {
    planish_amdgpu_asm::assemble(source, cpu, "", &Prelude::default())
}

fn load(source: &str) -> CodeObject {
    CodeObject::parse(&assemble(source, Some("gfx942")).unwrap().object).unwrap()
}

#[test]
fn macros_and_names_expand_to_the_plain_instructions() {
    let plain = "s_load_dwordx2 s[4:5], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, -3
        v_add_u32 v2, 0, v2; v_add_u32 v2, 100, v2; v_add_u32 v2, 200, v2; v_add_u32 v2, 7, v2
        v_add_u32 v2, 2, v2; v_add_u32 v2, 3, v2; v_add_u32 v2, 4, v2
        s_mov_b32 s8, 2; s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 -3; s_nop 3
        s_mov_b32 s9, 3; s_sub_u32 s9, s9, 1; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 -3
        v_mov_b32 v5, 5; v_mov_b32 v6, 6; s_branch 0; s_waitcnt lgkmcnt(0); s_getpc_b64 s[6:7]
        s_add_u32 s6, s6, lit(24); s_add_u32 s6, s6, lit(0); s_mov_b32 s7, lit(36)
        global_store_dword v1, v2, s[4:5]; s_endpgm";
    let code = |object: CodeObject| object.contents()[..object.code[0].end as usize].to_vec();
    assert_eq!(code(load(MACROS)), code(load(&plain.replace(';', "\n"))));
}

#[test]
fn a_descriptor_and_data_wait_for_later_symbols() {
    let object = load(MACROS);
    let (kernel, data) = (&object.kernels[0], object.kernels[0].descriptor_offset as usize + 64);
    let descriptor = kernel.descriptor;
    assert_eq!((descriptor.private_segment_fixed_size, descriptor.vgprs, descriptor.sgprs), (16, 8, 16));
    assert_eq!((kernel.entry, descriptor.user_sgpr_count, kernel.metadata.args.len()), (0, 2, 1));
    assert_eq!(
        &object.contents()[data..][..24],
        b"\x01\xff\x18\0a;\"b\nAB\0\x34\x12\x34\x12\0\0\xc0\x3f\xac\x02\xbf\x7f"
    );
}

#[test]
fn a_name_that_is_set_twice_has_its_first_value_before_both() {
    let object = load(".set y, x + 1\n.byte x\n.set x, 1\n.byte x\n.set x, 5\n.byte x, y");
    assert_eq!(object.contents()[..4], [1, 1, 5, 2]);
}

#[test]
fn the_size_to_prefetch_is_in_lines_and_fits_its_field() {
    let source = ".amdgpu_info k\n.amdgpu_flags 0\n.end_amdgpu_info
        .byte instprefsize(end - start), instprefsize(128), instprefsize(1 << 20), min(end - start, 200, 300)
        start: .zero 129\nend:";
    for (cpu, most) in [("gfx1100", 63), ("gfx1201", 255)] {
        let object = CodeObject::parse(&assemble(source, Some(cpu)).unwrap().object).unwrap();
        assert_eq!(object.contents()[..4], [2, 1, most, 129]);
    }
}

#[test]
fn an_instruction_knows_its_line() {
    let assembled = assemble(MACROS, None).unwrap();
    let object = CodeObject::parse(&assembled.object).unwrap();
    let text = |offset| MACROS.lines().nth(assembled.line_at(&object, offset).unwrap() as usize - 1).unwrap().trim();
    assert_eq!([text(12), text(16)], ["v_mov_b32 v[v_sum], -STEPS", r"v_add_u32 v[\into], \amount, v[\into]"]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let object = |source: &str| assemble(source, None).unwrap().object;
    assert_eq!(object(&format!("\u{feff}{}", MACROS.replace('\n', "\r\n"))), object(MACROS));
}

#[test]
fn faults_are_named_with_their_place() {
    for (source, expected) in [
        ("s_nop 0\n s_branch .Lnowhere", "2:1: '.Lnowhere' is never defined"),
        ("a:\na:", "2:1: 'a' is already defined"),
        ("s_branch far\n.zero 200000\nfar:", "1:1: the branch is too far"),
        (".byte 256", "1:1: 256 does not fit 8 bits"),
        (".fill 1, 1, 256", "1:13: expected a number from -128 to 255"),
        (".fill 1, 8, -1", "1:13: expected a number from 0 to 4294967295"),
        (".balign 8, 256", "1:12: expected a number from -128 to 255"),
        (".ascii \"\\777\"", "1:8: an octal escape does not fit 8 bits"),
        ("s_branch a+2\na:", "1:1: the branch's target is not a multiple of four bytes away"),
        ("v_add_f16 v0, a, v1\na = 0x12345", "1:1: 74565 does not fit 16 bits"),
        ("s_mov_b64 s[0:1], a\na = -1", "1:1: -1 must be known at this point"),
        (".set a, b\n.set b, a\n.long b", "3:1: a symbol depends on itself"),
        (".macro m\n v_frob\n.endm\nm", "2:1: unknown instruction 'v_frob', as line 4 expands it"),
        (".macro m\nm\n.endm\nm", "2:1: macros and repeats are nested more than 64 deep"),
        (".rept 60000000\n.endr", "1:1: macros and repeats give more than 64 MiB"),
        (".bss\n.zero 1 << 30\n.zero 1", "3:1: an object of more than 1 GiB"),
        (".if 1\ns_nop 0", "1:1: this has no '.endif'"),
        ("  .include \"a.s\"", "1:3: the directive '.include' is not supported"),
        ("s_nop 0 /* open", "1:9: this comment never ends"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"", "1:1: the file is for gfx90a, not gfx942"),
        (
            ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.end_amdhsa_kernel",
            "1:1: the kernel needs .amdhsa_next_free_sgpr",
        ),
        (
            ".amdhsa_kernel k\n.amdhsa_wavefront_size32 1\n.end_amdhsa_kernel",
            "2:1: gfx942 has no '.amdhsa_wavefront_size32'",
        ),
        (".amdgpu_metadata\na: [\n.end_amdgpu_metadata", "2:1: the metadata is not YAML"),
    ] {
        let error = assemble(source, Some("gfx942")).err().expect(source).to_string();
        assert!(error.starts_with(expected), "{source}: {error}");
    }
}

#[test]
fn damaged_files_give_an_object_or_an_error() {
    let (mut random, mut refused) = (planish_testing::random(), 0);
    let words: Vec<_> = MACROS.split_inclusive([' ', '\n', ',', '\\']).collect();
    for _ in 0..400 {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..4) {
            let odd = ["", "\"", "é", "\n", "(", "-", "0 ", "\\", ".", "99999999999"];
            let source = if random.bool() { &odd[..] } else { &words };
            damaged[random.usize(..words.len())] = source[random.usize(..source.len())];
        }
        refused += usize::from(assemble(&damaged.concat(), None).is_err());
    }
    assert!((100..400).contains(&refused), "{refused}");
}
