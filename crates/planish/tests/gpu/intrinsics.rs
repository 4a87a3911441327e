//! Compiles one call of every `llvm.amdgcn` intrinsic for each instruction set, and checks that the manual's table
//! says which of them compile. `BLESS=1` rewrites the table.

use std::collections::BTreeMap;
use std::fmt::Write;

use libtest_mimic::{Failed, Trial};
use planish::Format;
use planish_ir::Intrinsic;

use crate::setup::{Mode, Setup};

const CHIPS: [&str; 6] = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
const TABLE_START: &str = "| Compiled for |";

/// For the intrinsics whose names contain a text, the types to try for the variables of their signatures.
const OVERLOADS: [(&str, &[&str]); 22] = [
    ("swmmac.f32.16x16x32.f16", &["F=v8f32 F2=v8f16 F3=v16f16 I=i16"]),
    ("swmmac.f32.16x16x32.bf16", &["F=v8f32 I=v8i16 I2=v16i16 I3=i16"]),
    ("swmmac.f32", &["F=v8f32 I=v2i32 I2=v4i32 I3=i16"]),
    ("swmmac.f16", &["F=v8f16 F2=v8f16 F3=v16f16 I=i16"]),
    ("swmmac.bf16", &["I=v8i16 I2=v8i16 I3=v16i16 I4=i16"]),
    ("swmmac.i32.16x16x32.iu4", &["I=v8i32 I2=i32 I3=v2i32 I4=i16"]),
    ("swmmac.i32", &["I=v8i32 I2=v2i32 I3=v4i32 I4=i32"]),
    ("wmma.f32", &["F=v8f32 F2=v16f16 I=v16i16", "F=v8f32 F2=v8f16 I=v8i16", "F=v8f32 I=v2i32 F2=f16"]),
    (".tied", &["F=v16f16 F2=v16f16 I=v16i16 I2=v16i16"]),
    ("wmma.i32", &["I=v8i32 I2=v4i32", "I=v8i32 I2=v2i32", "I=v8i32 I2=i32"]),
    ("wmma", &["F=v16f16 F2=v16f16 I=v16i16 I2=v16i16", "F=v8f16 F2=v8f16 I=v8i16 I2=v8i16"]),
    ("mfma.scale", &["V=v8i32 V2=v8i32"]),
    ("tr6.b96", &["T=v3i32"]),
    ("tr.b128", &["T=v8i16"]),
    (".b64", &["T=v2i32"]),
    ("addrspacecast", &["P=p0 P2=p3"]),
    ("make.buffer", &["P=p8 P2=p1"]),
    ("ds.", &["P=p3"]),
    ("trig.preop", &["F=f64"]),
    ("reduce.f", &["T=f32"]),
    ("flat.atomic", &["P=p0 F=f32 F2=f32"]),
    ("", &["I=i32 I2=i32 F=f32 F2=f32 T=i32 P=p1", "I=i64 I2=i32 F=f64 F2=f64 T=f32 P=p1", "I=i16 F=f16"]),
];

pub fn trials() -> Vec<Trial> {
    vec![Trial::test("intrinsics_are_as_the_manual_says", check)]
}

fn check() -> Result<(), Failed> {
    let mut groups = BTreeMap::<Vec<usize>, Vec<&str>>::new();
    for intrinsic in Intrinsic::all() {
        let Some(name) = intrinsic.name().strip_prefix("amdgcn.").filter(|name| !name.starts_with("image")) else {
            continue;
        };
        let mut chips = Vec::new();
        for (index, cpu) in CHIPS.into_iter().enumerate() {
            chips.extend(compiles(intrinsic, cpu)?.then_some(index));
        }
        groups.entry(chips).or_default().push(name);
    }
    let mut table = format!("{TABLE_START} `llvm.amdgcn.` |\n|---|---|\n");
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(chips, _)| std::cmp::Reverse(chips.len()));
    for (chips, mut names) in groups {
        names.sort_unstable();
        let chips = match chips.len() {
            0 => "None: refused".into(),
            count if count == CHIPS.len() => "All".into(),
            _ => chips.iter().map(|&index| CHIPS[index]).collect::<Vec<_>>().join(", "),
        };
        writeln!(table, "| {chips} | `{}` |", names.join("`, `"))?;
    }

    crate::manual::ends_with("reference/amdgpu-intrinsics.md", &table)
}

/// Anything but a refusal by name is a failure.
fn compiles(intrinsic: Intrinsic, cpu: &'static str) -> Result<bool, String> {
    let is_overloaded = intrinsic.signature().contains(|c: char| c.is_ascii_uppercase());
    let (_, choices) =
        OVERLOADS.iter().find(|(text, _)| intrinsic.name().contains(text)).expect("the last row fits all");
    for source in
        choices[..if is_overloaded { choices.len() } else { 1 }].iter().filter_map(|types| caller(intrinsic, types))
    {
        match (Setup { cpu, features: "", mode: Mode::Quick }).compile(&source, Format::Object, 0) {
            Ok(_) => return Ok(true),
            Err(error) if error.contains("is not supported") => {}
            Err(error) => return Err(format!("{cpu}: {error}\n{source}")),
        }
    }
    Ok(false)
}

/// A function that hands its parameters to the intrinsic. Nothing if a variable has no type.
fn caller(intrinsic: Intrinsic, types: &str) -> Option<String> {
    let spell = |pattern: &str| match pattern.starts_with(|c: char| c.is_ascii_uppercase()) {
        true => types.split(' ').find_map(|binding| binding.strip_prefix(pattern)?.strip_prefix('=')).map(type_name),
        false => Some(type_name(pattern)),
    };
    let words = |text: &'static str| text.split([',', ' ', '(', '-', '>']).filter(|word| !word.is_empty());
    let (patterns, results) = intrinsic.signature().split_once(')')?;
    let (mut params, mut args) = (Vec::new(), Vec::new());
    for (index, pattern) in words(patterns).enumerate() {
        args.push(match pattern.strip_prefix('#') {
            Some("i1") => "i1 false".into(),
            Some(ty) => format!("{ty} 1"),
            None => params.push_mut(format!("{} %p{index}", spell(pattern)?)).clone(),
        });
    }
    let (params, call) = (params.join(", "), format!("@llvm.{}({})", intrinsic.name(), args.join(", ")));
    let result = match &words(results).map(spell).collect::<Option<Vec<_>>>()?[..] {
        [] => return Some(format!("define void @f({params}) {{\n  call void {call}\n  ret void\n}}\n")),
        [only] => only.clone(),
        several => format!("{{ {} }}", several.join(", ")),
    };
    Some(format!("define {result} @f({params}) {{\n  %r = call {result} {call}\n  ret {result} %r\n}}\n"))
}

fn type_name(short: &str) -> String {
    match (short, short.split_at(1)) {
        ("f16", _) => "half".into(),
        ("bf16", _) => "bfloat".into(),
        ("f32", _) => "float".into(),
        ("f64", _) => "double".into(),
        (_, ("p", space)) => format!("ptr addrspace({space})"),
        (_, ("v", rest)) => {
            let (lanes, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
            format!("<{lanes} x {}>", type_name(element))
        }
        _ => short.into(),
    }
}
