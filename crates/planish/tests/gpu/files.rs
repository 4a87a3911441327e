//! One test for each file in `tests/kernels`. Comments in the file say how its kernel, `@test`, is run:
//!
//! | Comment | Means |
//! |---|---|
//! | `; lanes 64` | The size of a group. `; groups 2` and `; lds 256` give the rest of the launch. |
//! | `; buffer i32 1 2 0*6 -> 3 4 5*6` | The next argument is a buffer, which must end with the content after the arrow. |
//! | `; value f32 1.5` | The next argument is a scalar. |
//! | `; only gfx942 wave32` | Only the processors that start so, or waves of that size. |
//! | `; vgprs 40` | The fewest VGPRs that the allocator is held to. |
//! | `; shows v_add3`, `; hides v_mov` | Optimised assembly has that text, or lacks it. `\n` starts the next instruction. |
//! | `; refused TEXT` | The compile fails with that in its message. |
//!
//! `5*6` is six fives, and `0..8` the numbers below 8.

use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};
use planish::Format;
use planish_sim::{Argument, Buffer, Launch};

use crate::setup::{Mode, SETUPS, Setup};

pub fn trials() -> Vec<Trial> {
    let trial = |path: PathBuf| Trial::test(path.file_stem().unwrap().display().to_string(), move || check(&path));
    planish_testing::files("tests/kernels", "").into_iter().map(trial).collect()
}

fn directives<'a>(source: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(' '))
}

fn number(source: &str, name: &str, default: u32) -> u32 {
    directives(source, name).next().map_or(default, |text| text.parse().unwrap())
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = &std::fs::read_to_string(path)?;
    let matches =
        |setup: &Setup, name: &str| setup.cpu.starts_with(name) || name == format!("wave{}", setup.wave_size());
    let is_wanted =
        |setup: &&Setup| directives(source, "only").all(|names| names.split(' ').any(|name| matches(setup, name)));
    let setups: Vec<_> = SETUPS.iter().filter(is_wanted).collect();
    assert!(!setups.is_empty(), "the test is for no processor");
    setups
        .into_iter()
        .try_for_each(|&setup| check_on(setup, source).map_err(|error| format!("{setup:?}: {error}").into()))
}

fn check_on(setup: Setup, source: &str) -> Result<(), String> {
    let vgprs = number(source, "vgprs", 12);
    if let Some(wanted) = directives(source, "refused").next() {
        let error = setup.compile(source, Format::Object, vgprs).err().ok_or("it compiles")?;
        return if error.contains(wanted) { Ok(()) } else { Err(error) };
    }
    if setup.mode == Mode::Optimized {
        let listing = String::from_utf8(setup.compile(source, Format::Assembly, vgprs)?).unwrap();
        let has = |text: &&str| listing.contains(&text.replace("\\n", "\n\t"));
        let missing = directives(source, "shows").find(|text| !has(text));
        if let Some(text) = missing.or(directives(source, "hides").find(has)) {
            return Err(format!("wrong about {text:?}:\n{listing}"));
        }
    }

    let code = setup.compile(source, Format::Object, vgprs)?;
    if let Some(finding) = planish_sim::check(&code, false).map_err(|error| error.to_string())?.first() {
        return Err(finding.to_string());
    }

    let (mut arguments, mut buffers, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for line in source.lines() {
        if let Some((ty, text)) = line.strip_prefix("; value ").and_then(|rest| rest.split_once(' ')) {
            arguments.push(Argument::Bytes(encode(ty, text)));
        } else if let Some((ty, text)) = line.strip_prefix("; buffer ").and_then(|rest| rest.split_once(' ')) {
            let (before, after) = text.split_once("->").unwrap_or((text, text));
            arguments.push(Argument::Buffer(buffers.len()));
            buffers.push(Buffer::new(format!("buffer {}", buffers.len()), encode(ty, before)));
            expected.push((encode(ty, "0").len(), encode(ty, after)));
        }
    }
    assert!(
        buffers.iter().zip(&expected).any(|(buffer, (_, after))| buffer.data != *after),
        "the test expects no change"
    );
    let mut launch =
        Launch::new("test", [number(source, "groups", 1), 1, 1], [number(source, "lanes", 1), 1, 1], arguments);
    launch.dynamic_lds = number(source, "lds", 0);
    setup.run(source, &launch, &mut buffers, vgprs)?;
    match buffers.iter().zip(&expected).find(|(buffer, (_, after))| buffer.data != *after) {
        Some((buffer, (size, after))) => {
            Err(format!("{} is\n{:x?}, not\n{:x?}", buffer.name, decode(&buffer.data, *size), decode(after, *size)))
        }
        None => Ok(()),
    }
}

fn encode(ty: &str, text: &str) -> Vec<u8> {
    let size = ty[1..].parse::<usize>().unwrap() / 8;
    let bits = |word: &str| match (word.strip_prefix("0x"), ty) {
        (Some(digits), _) => u128::from_str_radix(digits, 16).unwrap(),
        (None, "f32") => word.parse::<f32>().unwrap().to_bits().into(),
        (None, "f64") => word.parse::<f64>().unwrap().to_bits().into(),
        (None, _) => word.parse::<i128>().unwrap() as u128,
    };
    let expand = |word: &str| match (word.split_once('*'), word.split_once("..")) {
        (Some((word, count)), _) => vec![bits(word); count.parse().unwrap()],
        (_, Some((start, end))) => {
            (start.parse::<i64>().unwrap()..end.parse().unwrap()).map(|n| bits(&n.to_string())).collect()
        }
        _ => vec![bits(word)],
    };
    text.split_whitespace().flat_map(expand).flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect()
}

fn decode(bytes: &[u8], size: usize) -> Vec<u128> {
    bytes.chunks(size).map(|element| element.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))).collect()
}
