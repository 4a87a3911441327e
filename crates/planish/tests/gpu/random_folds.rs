//! Folding changes no result. Random expressions, of the shapes that selection and folding look for, are compiled
//! twice: as they are, and with every value passed through volatile memory so that nothing can fold.

use std::fmt::Write;

use libtest_mimic::Trial;
use planish_sim::Buffer;
use planish_testing::Rng;

use crate::setup::{SETUPS, Setup, launch, random_trials, unpack};

const LANES: usize = 16;
const EXPRESSIONS: usize = 24;
/// The inputs of each kind, and each result, take this many bytes for each lane.
const SLOT: usize = 8;
const INPUTS: usize = 3;

struct Kind {
    ty: &'static str,
    constants: &'static [&'static str],
    /// `#n` is an operand of kind `n`, `$` one of this kind, and `T` this type.
    shapes: &'static [&'static [&'static str]],
}

const INTEGER: &[&str] = &[
    "add T $, $",
    "sub T $, $",
    "mul T $, $",
    "and T $, $",
    "or T $, $",
    "xor T $, $",
    "call T @llvm.smin(T $, T $)",
    "call T @llvm.smax(T $, T $)",
    "call T @llvm.umin(T $, T $)",
    "call T @llvm.umax(T $, T $)",
];
const SCALAR_INTEGER: &[&str] = &[
    "xor T $, -1",
    "shl T $, 3",
    "shl T $, 8",
    "lshr T $, 8",
    "ashr T $, 8",
    "lshr T $, 5",
    "and T $, 255",
    "zext i1 #8 to T",
    "sext i1 #8 to T",
];
const FLOAT: &[&str] = &[
    "fadd T $, $",
    "fsub T $, $",
    "fmul T $, $",
    "fneg T $",
    "call T @llvm.fabs(T $)",
    "call T @llvm.fma(T $, T $, T $)",
    "call T @llvm.minnum(T $, T $)",
    "call T @llvm.maxnum(T $, T $)",
];
const SELECT: &[&str] = &["select i1 #8, T $, T $"];
const SHUFFLES: &[&str] = &[
    "shufflevector T $, T poison, <2 x i32> <i32 1, i32 0>",
    "shufflevector T $, T poison, <2 x i32> <i32 1, i32 1>",
    "shufflevector T $, T $, <2 x i32> <i32 0, i32 2>",
    "shufflevector T $, T $, <2 x i32> <i32 1, i32 2>",
];

#[rustfmt::skip]
const KINDS: [Kind; 9] = [
    Kind {
        ty: "i32",
        constants: &["0", "1", "-1", "64", "65", "-17", "255", "65535", "40000", "1065353216", "305419896", "-2147483648", "17"],
        shapes: &[INTEGER, SCALAR_INTEGER, SELECT, &[
            "lshr T $, 16", "lshr T $, 24", "ashr T $, 16", "ashr T $, 24", "shl T $, 16", "shl T $, 24", "and T $, 65535",
            "zext i16 #1 to T", "sext i16 #1 to T", "trunc i64 #2 to T", "bitcast <2 x i16> #5 to T",
            "call T @llvm.amdgcn.update.dpp(T #0, T $, i32 273, i32 15, i32 15, i1 false)",
            "call T @llvm.amdgcn.update.dpp(T #0, T $, i32 177, i32 15, i32 5, i1 true)",
            "call T @llvm.amdgcn.update.dpp(T poison, T $, i32 258, i32 15, i32 15, i1 true)",
        ]],
    },
    Kind {
        ty: "i16",
        constants: &["0", "1", "-1", "64", "-40", "15360", "255", "-32768", "1000"],
        shapes: &[INTEGER, SCALAR_INTEGER, SELECT, &[
            "trunc i32 #0 to T", "extractelement <2 x i16> #5, i32 0", "extractelement <2 x i16> #5, i32 1",
        ]],
    },
    Kind {
        ty: "i64",
        constants: &["0", "-1", "64", "305419896", "2147483648", "4294967296", "-4294967296", "81985526906748928"],
        shapes: &[INTEGER, SCALAR_INTEGER, SELECT, &[
            "zext i32 #0 to T", "sext i32 #0 to T", "shl T $, 40", "ashr T $, 52", "lshr T $, 44", "lshr T $, 32",
        ]],
    },
    Kind {
        ty: "float",
        constants: &["0.0", "1.0", "-0.0", "0.5", "2.0", "-4.0", "10.0", "0.375"],
        shapes: &[FLOAT, SELECT, &[
            "fpext half #4 to T", "sitofp i16 #1 to T", "uitofp i16 #1 to T", "extractelement <2 x float> #7, i32 1",
            "call T @llvm.minnum(T $, T 1.0)", "call T @llvm.maxnum(T $, T 0.0)",
            "call T @llvm.amdgcn.update.dpp(T #3, T $, i32 273, i32 15, i32 15, i1 false)",
        ]],
    },
    Kind {
        ty: "half",
        constants: &["0.0", "1.0", "-0.0", "0.5", "-2.0", "10.0", "0.375"],
        shapes: &[FLOAT, SELECT, &[
            "fptrunc float #3 to T", "extractelement <2 x half> #6, i32 0", "extractelement <2 x half> #6, i32 1",
            "call T @llvm.minnum(T $, T 1.0)", "call T @llvm.maxnum(T $, T 0.0)",
        ]],
    },
    Kind {
        ty: "<2 x i16>",
        constants: &["splat (i16 11)", "splat (i16 -40)", "<i16 0, i16 3>", "<i16 -1, i16 -5>", "<i16 7, i16 0>", "<i16 1000, i16 7>", "splat (i16 15360)"],
        shapes: &[INTEGER, SELECT, SHUFFLES, &[
            "bitcast i32 #0 to T", "insertelement T $, i16 #1, i32 1", "insertelement T $, i16 #1, i32 0",
            "shl T $, <i16 3, i16 0>", "ashr T $, splat (i16 4)",
        ]],
    },
    Kind {
        ty: "<2 x half>",
        constants: &["splat (half 4.0)", "<half 0.0, half 2.0>", "<half 2.0, half 0.0>", "<half 2.0, half 4.0>", "splat (half 3.0)"],
        shapes: &[FLOAT, SELECT, SHUFFLES, &[
            "fptrunc <2 x float> #7 to T", "insertelement T $, half #4, i32 1", "insertelement T $, half #4, i32 0",
            "call T @llvm.minnum(T $, T splat (half 1.0))", "call T @llvm.maxnum(T $, T zeroinitializer)",
        ]],
    },
    Kind {
        ty: "<2 x float>",
        constants: &["splat (float 4.0)", "splat (float 3.0)", "<float 0.0, float 2.0>", "<float 1.0, float 0.0>"],
        shapes: &[FLOAT, SELECT, SHUFFLES, &["fpext <2 x half> #6 to T", "insertelement T $, float #3, i32 1"]],
    },
    Kind {
        ty: "i1",
        constants: &[],
        shapes: &[&[
            "icmp eq i32 #0, #0", "icmp ult i32 #0, #0", "icmp sge i32 #0, #0", "icmp ult i16 #1, #1", "icmp sgt i16 #1, #1",
            "icmp ne i16 #1, #1", "icmp ugt i64 #2, #2", "icmp slt i64 #2, #2", "fcmp olt float #3, #3", "fcmp uge half #4, #4",
        ]],
    },
];

/// The same program in its two forms.
struct Writer {
    random: Rng,
    texts: [String; 2],
    values: usize,
    /// How many in a hundred inputs are uniform.
    uniform: u32,
}

impl Writer {
    fn define(&mut self, ty: &str, text: &str) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        let [plain, opaque] = &mut self.texts;
        writeln!(plain, "{name} = {text}").unwrap();
        writeln!(opaque, "{name}.made = {text}\nstore volatile {ty} {name}.made, ptr addrspace(5) %cell").unwrap();
        writeln!(opaque, "{name} = load volatile {ty}, ptr addrspace(5) %cell").unwrap();
        name
    }

    fn address(&mut self, base: &str, slot: usize) -> String {
        self.values += 1;
        let line =
            format!("%at{} = getelementptr i8, ptr addrspace(1) {base}, i32 {}\n", self.values, slot * SLOT * LANES);
        self.texts.iter_mut().for_each(|text| *text += &line);
        format!("ptr addrspace(1) %at{}, align 8", self.values)
    }

    fn expression(&mut self, kind: usize, depth: u32) -> String {
        let Kind { ty, constants, shapes } = KINDS[kind];
        if !constants.is_empty() && (depth == 0 || self.random.u32(..5) == 0) {
            if self.random.u32(..3) == 0 {
                let constant = self.random.choice(constants).unwrap();
                return self.define(ty, &format!("bitcast {ty} {constant} to {ty}"));
            }
            let base = if self.random.u32(..100) < self.uniform { "%inputs" } else { "%in" };
            let slot = kind * INPUTS + self.random.usize(..INPUTS);
            let address = self.address(base, slot);
            return self.define(ty, &format!("load {ty}, {address}"));
        }
        let shape = self.random.choice(shapes.concat()).unwrap().replace('$', &format!("#{kind}")).replace('T', ty);
        let mut pieces = shape.split('#');
        let mut text = pieces.next().unwrap().to_string();
        for piece in pieces {
            let (digit, rest) = piece.split_at(1);
            text += &(self.expression(digit.parse().unwrap(), depth.saturating_sub(1)) + rest);
        }
        self.define(ty, &text)
    }
}

/// Floats are small multiples of an eighth, so that expressions stay far from infinity.
fn input(random: &mut Rng, ty: &str) -> u64 {
    let mut float = || u64::from((random.i32(-24..=24) as f32 / 8.0).to_bits());
    let half =
        |bits: u64| if bits << 33 == 0 { 0 } else { bits >> 16 & 0x8000 | ((bits >> 13 & 0x3ffff) - (112 << 10)) };
    match ty {
        _ if ty.contains("float") => float() << 32 | float(),
        _ if ty.contains("half") => half(float()) << 16 | half(float()),
        _ => random.u64(..) >> random.choice([0, 0, 0, 60]).unwrap(),
    }
}

/// The bits of a result, with one form for all zeros and one for all NaNs.
fn canonical(ty: &str, bits: u64) -> u64 {
    let (width, infinity) = match ty {
        _ if ty.contains("float") => (32, 0x7f80_0000),
        _ if ty.contains("half") => (16, 0x7c00),
        _ => return bits,
    };
    let lane = |bits: u64| match bits & ((1 << (width - 1)) - 1) {
        size if size == 0 || size > infinity => size.min(infinity + 1),
        _ => bits & ((1 << width) - 1),
    };
    lane(bits >> width) << width | lane(bits)
}

fn check(setup: Setup, seed: u64) -> Result<(), String> {
    let mut writer = Writer { random: Rng::with_seed(seed), texts: Default::default(), values: 0, uniform: 0 };
    let mut results = Vec::new();
    for slot in 0..EXPRESSIONS {
        let (kind, start) = (writer.random.usize(..KINDS.len() - 1), writer.texts[0].len());
        writer.uniform = writer.random.choice([0, 30, 100]).unwrap();
        let (value, address) = (writer.expression(kind, 3), writer.address("%out", slot));
        writer.texts.iter_mut().for_each(|text| writeln!(text, "store {} {value}, {address}", KINDS[kind].ty).unwrap());
        results.push((KINDS[kind].ty, writer.texts[0][start..].to_string()));
    }
    let types = KINDS.iter().flat_map(|kind| [kind.ty; INPUTS * LANES]);
    let inputs: Vec<u8> = types.flat_map(|ty| input(&mut writer.random, ty).to_le_bytes()).collect();
    let run = |body: &String| {
        let source = format!(
            "define amdgpu_kernel void @test(ptr addrspace(1) noalias readonly %inputs, ptr addrspace(1) noalias %results) {{
             %cell = alloca i64, addrspace(5)
             %lane = call i32 @llvm.amdgcn.workitem.id.x()
             %in = getelementptr i64, ptr addrspace(1) %inputs, i32 %lane
             %out = getelementptr i64, ptr addrspace(1) %results, i32 %lane
             {body} ret void }}"
        );
        let mut buffers =
            [Buffer::new("inputs", inputs.clone()), Buffer::new("results", vec![0; EXPRESSIONS * LANES * SLOT])];
        setup
            .run(&source, &launch(1, LANES as u32, 2, &[]), &mut buffers, 16)
            .map(|()| unpack(&buffers[1], u64::from_le_bytes))
    };
    let (folded, opaque) = (run(&writer.texts[0])?, run(&writer.texts[1])?);
    for (index, (&got, &expected)) in folded.iter().zip(&opaque).enumerate() {
        let (ty, text) = &results[index / LANES];
        if canonical(ty, got) != canonical(ty, expected) {
            return Err(format!("lane {} gives {got:#x}, not {expected:#x}, in\n{text}", index % LANES));
        }
    }
    Ok(())
}

pub fn trials() -> Vec<Trial> {
    random_trials("random_folds", &SETUPS, 3, check)
}
