//! Bitcode must give the module that its text gives.

use planish_ir::{Result, SymbolId};

const EVERYTHING: [&[u8]; 2] = [include_bytes!("bitcode/everything.ll"), include_bytes!("bitcode/everything.bc")];
const REQUESTS: [&[u8]; 2] = [include_bytes!("bitcode/requests.ll"), include_bytes!("bitcode/requests.bc")];
const RETIRED: [&[u8]; 2] = [include_bytes!("bitcode/retired.ll"), include_bytes!("bitcode/retired.bc")];

/// The printed module, with each group of attributes in place of its number, and then what printing leaves out.
fn describe(source: &[u8]) -> Result<String> {
    let (mut module, input) = planish_reader::read(source)?;
    let printed = planish_ir::print_module(&module, &input).map_err(|error| input.explain(&module, error))?;
    let mut text: String = printed.split_inclusive('\n').filter(|line| !line.starts_with("attributes #")).collect();
    for (id, attributes) in module.attributes.iter().collect::<Vec<_>>().into_iter().rev() {
        text = text.replace(&id.to_string(), &format!("{attributes:?}"));
    }
    let mut func = Default::default();
    for (id, prototype) in module.symbols.keys().filter_map(|id: SymbolId| Some((id, module.prototype(id)?))) {
        if prototype.is_defined {
            planish_ir::Bodies::read(&input, &module, id, &mut func)?;
            let names: Vec<_> = prototype.params.iter().map(|param| param.name.get()).collect();
            let weights: Vec<_> = func.blocks.values().map(|block| &block.weights).collect();
            text += &format!("{names:?} {:?} {weights:?} {:?}\n", prototype.group_size, func.upper_bounds);
        }
    }
    Ok(text + &String::from_iter(module.warnings.take().map(|(warning, _)| warning + "\n")))
}

#[test]
fn bitcode_reads_as_its_text_does() {
    for [text, bitcode] in [EVERYTHING, REQUESTS, RETIRED] {
        let (text, bitcode) = (describe(text).unwrap(), describe(bitcode).unwrap());
        text.lines().zip(bitcode.lines()).for_each(|(text, bitcode)| assert_eq!(text, bitcode));
        assert_eq!(text.len(), bitcode.len());
    }
}

#[test]
fn requests_are_kept_or_named() {
    let text = describe(REQUESTS[1]).unwrap();
    let kept = ["bss-section", "NON_LAZY_BIND", "Some(64)", "i32 3238382334, i32 7", "image2d_t", "<4 x i32> poison"];
    for wanted in kept.into_iter().chain(["@handle}", "!\"inline-asm\"", "!opencl.ocl.version"]) {
        assert!(text.contains(wanted), "{wanted} in\n{text}");
    }
    let named = text.lines().filter(|line| line.ends_with("is ignored")).filter_map(|line| line.split('\'').nth(1));
    let unknown = ["on.declaration", "on.function", "on.store", "on.variable", "in.module", "on-parameter"];
    assert_eq!(Vec::from_iter(named), unknown);
    assert!(!text.contains("linker"));
}

#[test]
fn retired_intrinsics_are_upgraded() {
    let text = describe(RETIRED[1]).unwrap();
    for upgraded in ["atomicrmw volatile uinc_wrap", "\"agent\") monotonic", "atomicrmw fadd", "@llvm.get.rounding"] {
        assert!(text.contains(upgraded), "{upgraded} in\n{text}");
    }
}

#[test]
fn a_wrapper_is_taken_off() {
    let header = [0x0b17_c0de, 0, 20, RETIRED[1].len() as u32, 0].map(u32::to_le_bytes);
    assert_eq!(describe(&[header.as_flattened(), RETIRED[1]].concat()).unwrap(), describe(RETIRED[1]).unwrap());
}

#[test]
fn a_file_that_is_cut_short_names_its_writer() {
    let error = describe(&EVERYTHING[1][..1000]).unwrap_err();
    assert!(error.message().starts_with("the bitcode is damaged: it ends too early (written by LLVM22."), "{error}");
}

#[test]
fn text_from_a_newer_release_says_so() {
    let error = describe(b"declare void @f() futuristic\n!0 = !{!\"clang version 31.1.0\"}").unwrap_err();
    assert!(error.message().ends_with("'futuristic' (written by clang 31; planish knows LLVM 15 to 24)"), "{error}");
}

#[test]
fn denormal_modes_read_as_the_older_strings() {
    let modes = |spelling: &str| {
        let (module, _) =
            planish_reader::read(format!("declare void @f() denormal_fpenv({spelling})").as_bytes()).unwrap();
        let attributes = &module.attributes[module.prototype(SymbolId::from_u32(0)).unwrap().attributes];
        ["denormal-fp-math", "denormal-fp-math-f32"].map(|key| attributes.get(key).unwrap().to_string())
    };
    assert_eq!(modes("dynamic"), ["dynamic,dynamic"; 2]);
    assert_eq!(modes("float: preservesign"), ["ieee,ieee", "preserve-sign,preserve-sign"]);
    assert_eq!(modes("positivezero|ieee, float: ieee|dynamic"), ["positive-zero,ieee", "ieee,dynamic"]);
}
