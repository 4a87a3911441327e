//! Feeds every parser seeded damage to good files. Each must give a result or an error, and never a panic.
//!
//! A seed is one input. `cargo test` makes a short pass; `PLANISH_SEEDS=1000000 cargo test --profile quick --test fuzz
//! bitcode` searches further. One input for each kind of failure is kept under `target/tmp`.

mod mutate;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use planish::{Compiler, Diagnostic, Format, Options, Output};
use planish_testing::{Rng, escaped, files, repeat, seeds};

/// The files that end so, in folders named from this crate's.
fn samples(folders: &[&str], ending: &str) -> Vec<Vec<u8>> {
    folders.iter().flat_map(|folder| files(folder, ending)).map(|path| std::fs::read(path).unwrap()).collect()
}

fn fuzz(
    name: &str,
    usual_seeds: u64,
    samples: &[Vec<u8>],
    damage: fn(&[u8], &mut Rng) -> Vec<u8>,
    mut parse: impl FnMut(&[u8], &mut Rng),
) {
    let path = |suffix: &str| Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}-{suffix}"));
    let keep = |suffix: &str, input: &[u8]| std::fs::write(path(suffix), input).map(|()| path(suffix)).unwrap();
    let (mut latest, mut failures) = (File::create(path("latest")).unwrap(), BTreeMap::new());
    for seed in seeds(usual_seeds) {
        let mut random = Rng::with_seed(seed);
        let input = damage(&samples[random.usize(..samples.len())], &mut random);
        // A hang, or a stack that overflows, leaves no other trace.
        latest.rewind().and_then(|()| latest.write_all(&input)).unwrap();
        latest.set_len(input.len() as u64).unwrap();
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| parse(&input, &mut random))) {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let (text, number) = (text.unwrap_or_default().lines().next().unwrap_or_default(), failures.len());
            let kind: String = text.chars().filter(|letter| !letter.is_ascii_digit()).take(100).collect();
            let describe = || format!("{}, {}: {text}", keep(&number.to_string(), &input).display(), repeat(seed));
            failures.entry(kind).or_insert_with(describe);
        }
    }
    assert!(failures.is_empty(), "\n{}", Vec::from_iter(failures.into_values()).join("\n"));
}

fn reprint(source: &[u8]) -> planish_ir::Result<String> {
    let (module, input) = planish_reader::read(source)?;
    let printed = planish_ir::print_module(&module, &input).map_err(|error| input.explain(&module, error))?;
    if let Some(mut locator) = planish_ir::Locator::new(&module, &input) {
        (0..2 * source.len() as u32).for_each(|position| _ = locator.locate(planish_ir::Position(position)));
        module.symbols.keys().for_each(|symbol| _ = locator.function(symbol));
    }
    Ok(printed)
}

/// What is accepted must print as text that is accepted too.
fn read_ir(source: &[u8], _: &mut Rng) {
    match reprint(source) {
        Ok(printed) => _ = reprint(printed.as_bytes()).unwrap_or_else(|error| panic!("{error} in\n{printed}")),
        Err(error) => assert!(error.position().offset().is_none_or(|offset| offset <= source.len()), "{error}"),
    }
}

fn options(cpu: &str, format: Format) -> Options {
    let mut options = Options::default();
    options.triple =
        Some(if cpu.starts_with("gfx") { "amdgcn-amd-amdhsa" } else { "aarch64-unknown-linux-gnu" }.into());
    (options.cpu, options.format, options.debug.verify) = (Some(cpu.into()), format, true);
    options
}

/// Bad input may be refused, but never with an internal error.
fn expect_no_fault(result: Result<Output, Diagnostic>, options: &Options) {
    result.err().filter(|error| error.is_internal).inspect(|error| panic!("{:?} {}", options.cpu, error.message));
}

fn compile_for(cpus: &[&str]) -> impl FnMut(&[u8], &mut Rng) {
    let mut compiler = Compiler::new();
    move |source, random| {
        let mut options = options(cpus[random.usize(..cpus.len())], Format::Object);
        options.optimize = random.u8(..4) > 0;
        expect_no_fault(compiler.compile(source, &options), &options);
    }
}

/// The example kernel, compiled.
fn example(format: Format) -> Vec<u8> {
    let source = &samples(&["../../examples/softmax"], ".ll")[0];
    Compiler::new().compile(source, &options("gfx1100", format)).unwrap().bytes
}

#[test]
fn text() {
    fuzz("text", 1500, &samples(&["../reader/tests/valid", "../reader/tests/bitcode"], ".ll"), mutate::text, read_ir);
}

#[test]
fn bitcode() {
    fuzz("bitcode", 1500, &samples(&["../reader/tests/bitcode"], ".bc"), mutate::bytes, read_ir);
}

#[test]
fn compiling_for_a_gpu() {
    fuzz("gpu", 200, &samples(&["tests/kernels"], ".ll"), mutate::text, compile_for(&["gfx942", "gfx1100", "gfx1201"]));
}

#[test]
fn compiling_for_aarch64() {
    let samples = samples(&["tests/aarch64/listings", "tests/aarch64/programs"], ".ll");
    fuzz("aarch64", 100, &samples, mutate::text, compile_for(&["generic", "neoverse-v1"]));
}

#[test]
fn gpu_assembly() {
    let samples =
        [samples(&["../amdgpu-asm/tests/files", "tests/assembler"], ".s"), vec![example(Format::Assembly)]].concat();
    let options = Options::default();
    fuzz("assembly", 200, &samples, mutate::text, |source, _| {
        expect_no_fault(planish::assemble(source, &options), &options)
    });
}

#[test]
fn machine_ir() {
    let sources = [
        ("gfx942", "tests/kernels", "select"),
        ("gfx942", "tests/kernels", "allocate-vgprs"),
        ("gfx942", "tests/kernels", "allocate-sgprs"),
        ("generic", "tests/aarch64/listings", "select"),
        ("generic", "tests/aarch64/listings", "allocate-general"),
    ];
    let stopped = |(cpu, folder, pass): (_, _, &str)| {
        let mut options = options(cpu, Format::Assembly);
        options.debug.stop_after = Some(pass.into());
        let compile = move |source: Vec<u8>| Compiler::new().compile(&source, &options).ok();
        samples(&[folder], ".ll").into_iter().take(20).filter_map(compile).map(|output| output.bytes)
    };
    let damage = |file: &[u8], random: &mut Rng| {
        let (ir, listing) = file.split_at(file.windows(3).position(|start| start == b"\n;|").unwrap());
        [ir, &mutate::text(listing, random)].concat()
    };
    let mut compiler = Compiler::new();
    fuzz("mir", 200, &Vec::from_iter(sources.into_iter().flat_map(stopped)), damage, |source, _| {
        let text = String::from_utf8_lossy(source);
        let mut options = options(if text.contains("amdgpu") { "gfx942" } else { "generic" }, Format::Object);
        let pass = text.lines().find_map(|line| line.strip_prefix(";| @")?.split_once(" after "));
        options.debug.start_after = Some(pass.map_or("select", |(_, pass)| pass).into());
        expect_no_fault(compiler.compile(source, &options), &options);
    });
}

#[test]
fn aarch64_assembly() {
    let mut compile = compile_for(&["neoverse-v1"]);
    let mut samples = samples(&["tests/aarch64/listings", "tests/assembler"], ".s");
    samples.extend(vec![include_bytes!("aarch64-directives.s").to_vec(); 16]);
    fuzz("aarch64-assembly", 200, &samples, mutate::text, |text, random| {
        compile(format!("module asm \"{}\"", escaped(text)).as_bytes(), random);
    });
}

#[test]
fn code_objects() {
    let samples = [example(Format::Object), example(Format::CodeObject)];
    fuzz("object", 100, &samples, mutate::bytes, |code, _| _ = planish_sim::check(code, true));
}

#[test]
fn arrays() {
    let damage = |file: &[u8], random: &mut Rng| {
        let (header, data) = file.split_at(file.iter().position(|&byte| byte == b'\n').unwrap());
        [&[mutate::text, mutate::bytes][random.usize(..2)](header, random), data].concat()
    };
    fuzz("npy", 1000, &samples(&["../../examples/softmax"], ".npy"), damage, |file, _| {
        _ = planish_sim::Array::parse(file.into()).map(|array| array.elements().take(8).count());
    });
}

#[test]
fn launch_files() {
    let code = example(Format::CodeObject);
    fuzz("launch", 200, &samples(&["../../examples/softmax"], ".json"), mutate::text, |file, _| {
        if let Ok((mut launch, names)) = planish_sim::Launch::from_json(&String::from_utf8_lossy(file)) {
            // Buffers this short stop the first wave that uses them.
            let mut buffers: Vec<_> = names.iter().map(|name| planish_sim::Buffer::new(name, vec![0; 16])).collect();
            // A launch may rightly take days.
            (launch.step_limit, launch.groups) = (1000, launch.groups.map(|count| count.min(4)));
            _ = planish_sim::run(&code, &launch, &mut buffers);
        }
    });
}
