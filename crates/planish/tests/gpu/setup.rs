//! The ways in which a kernel is compiled, and running it.

use libtest_mimic::Trial;
use planish::{Compiler, Format, Options};
use planish_sim::{Argument, Buffer, Launch};
use planish_testing::{repeat, seeds};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Optimized,
    Quick,
    /// So few registers that the allocator spills and shuffles.
    Starved,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub cpu: &'static str,
    pub features: &'static str,
    pub mode: Mode,
}

const fn setup(cpu: &'static str, features: &'static str, mode: Mode) -> Setup {
    Setup { cpu, features, mode }
}

pub const SETUPS: [Setup; 11] = [
    setup("gfx1100", "", Mode::Optimized),
    setup("gfx1100", "", Mode::Quick),
    setup("gfx1100", "", Mode::Starved),
    setup("gfx1100", "+wavefrontsize64", Mode::Optimized),
    setup("gfx942", "", Mode::Optimized),
    setup("gfx942", "", Mode::Quick),
    setup("gfx942", "", Mode::Starved),
    setup("gfx1201", "", Mode::Optimized),
    setup("gfx90a", "", Mode::Optimized),
    setup("gfx950", "", Mode::Optimized),
    setup("gfx1030", "", Mode::Optimized),
];

/// A test for each setup. The seeds, of which there are usually so many for each, are dealt among them.
pub fn random_trials(
    name: &str,
    setups: &[Setup],
    each: u64,
    check: fn(Setup, u64) -> Result<(), String>,
) -> Vec<Trial> {
    let count = setups.len() as u64;
    let trial = |(index, &setup): (u64, &Setup)| {
        Trial::test(format!("{name}_{index}"), move || {
            seeds(each * count).filter(|seed| seed % count == index).try_for_each(|seed| {
                check(setup, seed).map_err(|error| format!("{setup:?}, {}: {error}", repeat(seed)).into())
            })
        })
    };
    (0..).zip(setups).map(trial).collect()
}

pub fn compile(source: &str, options: &Options) -> Result<Vec<u8>, String> {
    Compiler::new().compile(source.as_bytes(), options).map(|output| output.bytes).map_err(|error| error.to_string())
}

/// A launch of `@test` whose arguments are so many buffers, and then these words.
pub fn launch(groups: u32, lanes: u32, buffers: usize, words: &[u32]) -> Launch {
    let words = words.iter().map(|word| Argument::Bytes(word.to_le_bytes().into()));
    Launch::new("test", [groups, 1, 1], [lanes, 1, 1], (0..buffers).map(Argument::Buffer).chain(words).collect())
}

pub fn unpack<T, const SIZE: usize>(buffer: &Buffer, from_bytes: fn([u8; SIZE]) -> T) -> Vec<T> {
    buffer.data.as_chunks().0.iter().copied().map(from_bytes).collect()
}

impl Setup {
    pub fn wave_size(self) -> u32 {
        if self.cpu.starts_with("gfx9") || self.features.contains("64") { 64 } else { 32 }
    }

    pub fn compile(self, source: &str, format: Format, starved_vgprs: u32) -> Result<Vec<u8>, String> {
        let mut options = Options::default();
        (options.cpu, options.features) = (Some(self.cpu.into()), self.features.into());
        (options.format, options.debug.verify, options.optimize) = (format, true, self.mode != Mode::Quick);
        if self.mode == Mode::Starved {
            (options.debug.max_vgprs, options.debug.max_sgprs) = (Some(starved_vgprs), Some(16));
        }
        compile(source, &options)
    }

    pub fn run(self, source: &str, launch: &Launch, buffers: &mut [Buffer], starved_vgprs: u32) -> Result<(), String> {
        let code = self.compile(source, Format::CodeObject, starved_vgprs)?;
        let mut launch = launch.clone();
        (launch.strict, launch.step_limit) = (true, 1_000_000);
        planish_sim::run(&code, &launch, buffers).map(drop).map_err(|error| error.to_string())
    }

    /// Runs a kernel whose one buffer starts full of `before`, and must end as `expected`.
    pub fn expect(
        self,
        source: &str,
        launch: &Launch,
        before: u32,
        expected: &[u32],
        vgprs: u32,
    ) -> Result<(), String> {
        let mut buffers = [Buffer::new("out", before.to_le_bytes().repeat(expected.len()))];
        self.run(source, launch, &mut buffers, vgprs)?;
        let wrong = unpack(&buffers[0], u32::from_le_bytes).iter().zip(expected).position(|(got, word)| got != word);
        wrong.map_or(Ok(()), |index| Err(format!("word {index} is wrong")))
    }
}
