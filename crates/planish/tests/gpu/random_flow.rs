//! Random control flow, irreducible too, compared lane by lane with running the same graph on the host.
//!
//! Each block has a phi for every variable and changes a few. Some variables start uniform and some divergent, so
//! that every mix of branches, joins and loop exits occurs.

use std::fmt::Write;

use libtest_mimic::Trial;
use planish_testing::Rng;

use crate::setup::{SETUPS, Setup, launch, random_trials};

const LANES: u32 = 70;
const UNIFORM_START: u32 = 0x9e37_79b9;
const WORDS: usize = 5;
/// The word that counts down the edges that lead backwards.
const FUEL: usize = 0;
const FLAGS: usize = 2;

pub fn trials() -> Vec<Trial> {
    random_trials("random_flow", &SETUPS, 20, check)
}

enum Step {
    /// `word = word * 3 + other + constant`
    Mix {
        word: usize,
        other: usize,
        constant: u32,
    },
    Set {
        word: usize,
        constant: u32,
    },
    /// `flag = word & bit != 0`
    Test {
        flag: usize,
        word: usize,
        bit: u32,
    },
    SetFlag {
        flag: usize,
        to: bool,
    },
    /// `word = flag ? other : word`
    Pick {
        word: usize,
        flag: usize,
        other: usize,
    },
    /// Folds a word into the lane's checksum in memory.
    Record {
        word: usize,
    },
}

enum End {
    Jump(usize),
    /// An edge that leads backwards is always the first, and needs fuel.
    Branch {
        flag: usize,
        targets: [usize; 2],
    },
    Return,
}

impl End {
    fn targets(&self) -> &[usize] {
        match self {
            End::Jump(target) => std::slice::from_ref(target),
            End::Branch { targets, .. } => targets,
            End::Return => &[],
        }
    }
}

fn generate(random: &mut Rng) -> Vec<(Vec<Step>, End)> {
    let count = 3 + random.usize(..14);
    // Words below the first divergent one are mixed only with each other.
    let divergent = 2 + random.usize(..3);
    let block = |index: usize| {
        let steps = (0..random.usize(..4)).map(|_| {
            let (word, flag, constant) = (1 + random.usize(..WORDS - 1), random.usize(..FLAGS), random.u32(..1000));
            let other = random.usize(..if word < divergent { divergent } else { WORDS });
            match random.usize(..12) {
                0..4 => Step::Mix { word, other, constant },
                4 => Step::Set { word, constant },
                5..8 => Step::Test { flag, word, bit: 1 << random.usize(..4) },
                8 => Step::SetFlag { flag, to: constant % 2 == 0 },
                9 => Step::Pick { word, flag, other },
                _ => Step::Record { word },
            }
        });
        let mut steps: Vec<Step> = steps.collect();
        let (flag, remaining) = (random.usize(..FLAGS), count - index - 1);
        if random.usize(..3) > 0 {
            steps.push(Step::Test { flag, word: 1 + random.usize(..WORDS - 1), bit: 1 << random.usize(..4) });
        }
        let end = match random.usize(..12) {
            _ if remaining == 0 => End::Return,
            0 if index > 2 => End::Return,
            0..3 => End::Jump(index + 1 + random.usize(..remaining.min(3))),
            3..6 => {
                End::Branch { flag, targets: [random.usize(..index + 1), index + 1 + random.usize(..remaining.min(2))] }
            }
            _ => End::Branch { flag, targets: [index + 1 + random.usize(..remaining), index + 1] },
        };
        (steps, end)
    };
    (0..count).map(block).collect()
}

fn evaluate(blocks: &[(Vec<Step>, End)], lane: u32) -> u32 {
    let (mut words, mut flags) = ([6, UNIFORM_START, UNIFORM_START >> 7, UNIFORM_START >> 13, lane], [false, true]);
    let (mut at, mut sum) = (0, 0u32);
    loop {
        for step in &blocks[at].0 {
            match *step {
                Step::Mix { word, other, constant } => {
                    words[word] = words[word].wrapping_mul(3).wrapping_add(words[other]).wrapping_add(constant)
                }
                Step::Set { word, constant } => words[word] = constant,
                Step::Test { flag, word, bit } => flags[flag] = words[word] & bit != 0,
                Step::SetFlag { flag, to } => flags[flag] = to,
                Step::Pick { word, flag, other } => words[word] = words[if flags[flag] { other } else { word }],
                Step::Record { word } => sum = sum.wrapping_mul(31).wrapping_add(words[word]),
            }
        }
        at = match blocks[at].1 {
            End::Jump(target) => target,
            End::Branch { flag, targets } if targets[0] <= at => {
                words[FUEL] = words[FUEL].wrapping_sub(1);
                targets[usize::from(!flags[flag] || words[FUEL] as i32 <= 0)]
            }
            End::Branch { flag, targets } => targets[usize::from(!flags[flag])],
            End::Return => {
                let variables = words.into_iter().chain(flags.map(u32::from));
                return variables.fold(sum, |sum, word| sum.wrapping_mul(31).wrapping_add(word));
            }
        };
    }
}

/// Writes IR, keeping the current name of each word and then of each flag.
struct Writer {
    text: String,
    names: Vec<String>,
    next: u32,
}

impl Writer {
    fn value(&mut self, operation: String) -> String {
        self.next += 1;
        writeln!(self.text, "  %t{} = {operation}", self.next).unwrap();
        format!("%t{}", self.next)
    }

    fn record(&mut self, word: &str) {
        let sum = self.value("load i32, ptr addrspace(1) %sum".into());
        let scaled = self.value(format!("mul i32 {sum}, 31"));
        let sum = self.value(format!("add i32 {scaled}, {word}"));
        writeln!(self.text, "  store i32 {sum}, ptr addrspace(1) %sum").unwrap();
    }

    fn step(&mut self, step: &Step) {
        let names = self.names.clone();
        match *step {
            Step::Mix { word, other, constant } => {
                let scaled = self.value(format!("mul i32 {}, 3", names[word]));
                let sum = self.value(format!("add i32 {scaled}, {}", names[other]));
                self.names[word] = self.value(format!("add i32 {sum}, {constant}"));
            }
            Step::Set { word, constant } => self.names[word] = constant.to_string(),
            Step::Test { flag, word, bit } => {
                let bit = self.value(format!("and i32 {}, {bit}", names[word]));
                self.names[WORDS + flag] = self.value(format!("icmp ne i32 {bit}, 0"));
            }
            Step::SetFlag { flag, to } => self.names[WORDS + flag] = to.to_string(),
            Step::Pick { word, flag, other } => {
                self.names[word] =
                    self.value(format!("select i1 {}, i32 {}, i32 {}", names[WORDS + flag], names[other], names[word]));
            }
            Step::Record { word } => self.record(&names[word]),
        }
    }

    fn end(&mut self, index: usize, end: &End) {
        let line = match *end {
            End::Jump(target) => format!("br label %b{target}"),
            End::Branch { flag, targets } => {
                let mut condition = self.names[WORDS + flag].clone();
                if targets[0] <= index {
                    self.names[FUEL] = self.value(format!("add i32 {}, -1", self.names[FUEL]));
                    let has_fuel = self.value(format!("icmp sgt i32 {}, 0", self.names[FUEL]));
                    condition = self.value(format!("and i1 {condition}, {has_fuel}"));
                }
                format!("br i1 {condition}, label %b{}, label %b{}", targets[0], targets[1])
            }
            End::Return => {
                for (variable, name) in self.names.clone().into_iter().enumerate() {
                    let word = if variable < WORDS { name } else { self.value(format!("zext i1 {name} to i32")) };
                    self.record(&word);
                }
                "ret void".into()
            }
        };
        writeln!(self.text, "  {line}").unwrap();
    }
}

fn write(blocks: &[(Vec<Step>, End)]) -> String {
    let mut incoming = vec![Vec::new(); blocks.len()];
    incoming[0]
        .push(("start".to_string(), ["6", "%u", "%v", "%w", "%lane", "false", "true"].map(String::from).to_vec()));
    let mut writer = Writer { text: String::new(), names: Vec::new(), next: 0 };
    let mut bodies = Vec::new();
    for (index, (steps, end)) in blocks.iter().enumerate() {
        let is_reached = index == 0 || blocks.iter().any(|(_, end)| end.targets().contains(&index));
        writer.names = (0..WORDS + FLAGS)
            .map(|variable| if is_reached { format!("%b{index}.{variable}") } else { "poison".into() })
            .collect();
        steps.iter().for_each(|step| writer.step(step));
        writer.end(index, end);
        for &target in end.targets() {
            incoming[target].push((format!("b{index}"), writer.names.clone()));
        }
        bodies.push(std::mem::take(&mut writer.text));
    }
    let mut text = String::from(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %u) {\nstart:\n  \
         %lane = call i32 @llvm.amdgcn.workitem.id.x()\n  %sum = getelementptr i32, ptr addrspace(1) %out, i32 %lane\n  \
         %v = lshr i32 %u, 7\n  %w = lshr i32 %u, 13\n  br label %b0\n",
    );
    for (index, (body, edges)) in bodies.iter().zip(&incoming).enumerate() {
        writeln!(text, "b{index}:").unwrap();
        for variable in (0..WORDS + FLAGS).filter(|_| !edges.is_empty()) {
            let args: Vec<_> = edges.iter().map(|(from, names)| format!("[{}, %{from}]", names[variable])).collect();
            let ty = if variable < WORDS { "i32" } else { "i1" };
            writeln!(text, "  %b{index}.{variable} = phi {ty} {}", args.join(", ")).unwrap();
        }
        text += body;
    }
    text + "}\n"
}

fn check(setup: Setup, seed: u64) -> Result<(), String> {
    let blocks = generate(&mut Rng::with_seed(seed));
    let source = write(&blocks);
    let expected: Vec<_> = (0..LANES).map(|lane| evaluate(&blocks, lane)).collect();
    let outcome = setup.expect(&source, &launch(1, LANES, 1, &[UNIFORM_START]), 0, &expected, 8);
    outcome.map_err(|error| format!("{error}\n{source}"))
}
