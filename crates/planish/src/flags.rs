//! llc's flags, as a table. The command, the C library and the Python package all set their options through it.

use std::str::FromStr;

use crate::tuning::TUNING;
use crate::{Contraction, Diagnostic, Format, FramePointer, Options};

/// One flag that [`Options::set`] knows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Flag {
    /// Without a dash.
    pub name: &'static str,
    /// A word that stands for the value, or the choices with `|` between them. Empty for a switch.
    pub value: &'static str,
    pub help: &'static str,
    pub topic: Topic,
    apply: Apply,
}

/// What a flag is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    /// It chooses the machine, or how hard to optimise.
    Target,
    /// It chooses the form of the output.
    Output,
    /// It is for work on planish itself.
    Debugging,
    /// It only tunes LLVM's own passes, so it gives a warning and does nothing else.
    Ignored,
}

/// Fails if the flag has no such value.
type Apply = fn(&mut Options, &str) -> Option<()>;

const fn flag(topic: Topic, name: &'static str, value: &'static str, help: &'static str, apply: Apply) -> Flag {
    Flag { name, value, help, topic, apply }
}

const fn ignored(entry: &'static str) -> Flag {
    let (name, value) = match entry.as_bytes() {
        [.., b'='] => (entry.split_at(entry.len() - 1).0, "VALUE"),
        _ => (entry, ""),
    };
    flag(Topic::Ignored, name, value, "", |_, _| Some(()))
}

fn default_attribute(options: &mut Options, name: &str, value: &str) -> Option<()> {
    options.default_attributes.retain(|(known, _)| known != name);
    options.default_attributes.push((name.into(), value.into()));
    Some(())
}

/// Whether llc's regular expression, if it is made of plain words, `|` and `.*`, matches the name of our one report.
fn names_resource_usage(pattern: &str) -> bool {
    let matches = |choice: &str| choice.split(".*").all(|word| "kernel-resource-usage".contains(word));
    pattern.split('|').any(|choice| matches(choice.trim_matches(['^', '$', '(', ')'])))
}

fn put<T>(field: &mut T, value: impl Into<T>) -> Option<()> {
    *field = value.into();
    Some(())
}

fn parse<T: FromStr>(field: &mut Option<T>, value: &str) -> Option<()> {
    put(field, value.parse::<T>().ok()?)
}

fn switch(field: &mut bool, value: &str) -> Option<()> {
    match value {
        "" | "1" | "true" | "True" | "TRUE" => put(field, true),
        "0" | "false" | "False" | "FALSE" => put(field, false),
        _ => None,
    }
}

use Topic::{Debugging, Output, Target};

/// Every flag, in the order of the command's help.
pub static FLAGS: &[Flag] = &{
    let (mut all, mut index) = ([OBEYED[0]; OBEYED.len() + TUNING.len()], 0);
    while index < all.len() {
        all[index] = if index < OBEYED.len() { OBEYED[index] } else { ignored(TUNING[index - OBEYED.len()]) };
        index += 1;
    }
    all
};

const OBEYED: &[Flag] = &[
    flag(Target, "mcpu", "CPU", "The processor, such as gfx942 or gfx1100", |o, v| parse(&mut o.cpu, v)),
    flag(Target, "mattr", "FEATURES", "Features, such as +wavefrontsize64,-xnack", |o, v| {
        o.features.extend([",", v]);
        Some(())
    }),
    flag(Target, "mtriple", "TRIPLE", "The target, in place of the module's", |o, v| parse(&mut o.triple, v)),
    flag(Target, "march", "amdgcn|aarch64", "The same, by its architecture", |o, v| {
        o.triple.get_or_insert_with(|| if v == "amdgcn" { "amdgcn-amd-amdhsa" } else { "aarch64-linux-gnu" }.into());
        Some(())
    }),
    flag(Target, "O", "0|1|2|3", "0 compiles fastest; the others are alike [default: 2]", |o, v| {
        put(&mut o.optimize, v != "0")
    }),
    flag(
        Target,
        "optimize-ir",
        "",
        "Optimise IR that no optimiser has seen [default: on a GPU, above -O0, only functions that seem so]",
        |o, v| switch(o.optimize_ir.insert(false), v),
    ),
    flag(Target, "fp-contract", "fast|on|off", "When to fuse a product and a sum [default: on]", |o, v| match v {
        "fast" => put(&mut o.contraction, Contraction::Fast),
        "on" => put(&mut o.contraction, Contraction::On),
        _ => put(&mut o.contraction, Contraction::Off),
    }),
    flag(Target, "frame-pointer", "all|non-leaf|none", "Which functions keep one, unless they say", |o, v| match v {
        "all" => put(&mut o.frame_pointer, FramePointer::All),
        "non-leaf" => put(&mut o.frame_pointer, FramePointer::NonLeaf),
        _ => put(&mut o.frame_pointer, FramePointer::None),
    }),
    flag(Target, "denormal-fp-math", "MODE", "The denormal mode of functions that name none", |o, v| {
        default_attribute(o, "denormal-fp-math", v)
    }),
    flag(Target, "denormal-fp-math-f32", "MODE", "The same for float alone", |o, v| {
        default_attribute(o, "denormal-fp-math-f32", v)
    }),
    flag(Target, "code-model", "small", "The only one that planish has", |_, _| Some(())),
    flag(Target, "amdgpu-kernarg-preload-count", "N", "Start each kernel with N arguments in registers", |o, v| {
        put(&mut o.kernarg_preload_count, v.parse::<usize>().ok()?)
    }),
    flag(Target, "amdgpu-internalize-symbols", "", "Export no function but the kernels", |o, v| {
        switch(&mut o.internalize, v)
    }),
    flag(Target, "amdhsa-code-object-version", "5|6", "For a module that names none [default: 6]", |o, v| {
        parse(&mut o.code_object_version, v)
    }),
    flag(Target, "I", "DIR", "Where .incbin looks after the working directory; may repeat", |o, v| {
        o.include_directories.get_or_insert_default().push(v.into());
        Some(())
    }),
    flag(Target, "j", "N", "Threads, or 0 for all cores; the output is the same [default: 1]", |o, v| {
        put(&mut o.threads, v.parse::<usize>().ok()?)
    }),
    flag(
        Output,
        "filetype",
        "asm|obj|hsaco|null",
        "Assembly, an object to link, a GPU code object that is ready to load, or nothing",
        |o, v| match v {
            "asm" => put(&mut o.format, Format::Assembly),
            "obj" => put(&mut o.format, Format::Object),
            "hsaco" => put(&mut o.format, Format::CodeObject),
            _ => put(&mut o.format, Format::Nothing),
        },
    ),
    flag(Output, "relocation-model", "static|pic|dynamic-no-pic", "pic is for shared libraries and PIE", |o, v| {
        put(&mut o.position_independent, v == "pic")
    }),
    flag(Output, "function-sections", "", "Give each function a section", |o, v| switch(&mut o.function_sections, v)),
    flag(Output, "data-sections", "", "Give each variable a section", |o, v| switch(&mut o.data_sections, v)),
    flag(Output, "unique-section-names", "", "Put the symbol's name in its section's [default: true]", |o, v| {
        switch(&mut o.unique_section_names, v)
    }),
    flag(Output, "separate-named-sections", "", "Give each symbol that names a section its own", |o, v| {
        switch(&mut o.separate_named_sections, v)
    }),
    flag(Output, "nozero-initialized-in-bss", "", "Keep variables of zeros out of .bss", |o, v| {
        switch(&mut o.zeros_in_data, v)
    }),
    flag(Output, "use-ctors", "", "List constructors in .ctors, not .init_array", |o, v| switch(&mut o.use_ctors, v)),
    flag(Output, "addrsig", "", "List the symbols whose addresses matter", |o, v| {
        switch(&mut o.address_significance, v)
    }),
    flag(Output, "pass-remarks-analysis", "PASS", "kernel-resource-usage prints what each kernel takes", |o, v| {
        o.ignored.extend((!names_resource_usage(v)).then_some("pass-remarks-analysis"));
        put(&mut o.reports_resources, names_resource_usage(v))
    }),
    flag(Debugging, "verify-machineinstrs", "", "Run every checker between the passes", |o, v| {
        switch(&mut o.debug.verify, v)
    }),
    flag(Debugging, "time-passes", "", "Print the time that each pass takes", |o, v| {
        switch(&mut o.debug.time_passes, v)
    }),
    flag(Debugging, "print-after", "PASS", "Print the code after a pass", |o, v| {
        o.debug.print_after.extend(v.split(',').map(String::from));
        Some(())
    }),
    flag(Debugging, "print-after-all", "", "Print the code after every pass", |o, v| {
        switch(&mut o.debug.print_after_all, v)
    }),
    flag(Debugging, "stop-after", "PASS", "Write the IR that a pass leaves, in place of code", |o, v| {
        parse(&mut o.debug.stop_after, v)
    }),
    flag(Debugging, "start-after", "PASS", "Leave out the optional passes up to this one", |o, v| {
        parse(&mut o.debug.start_after, v)
    }),
    flag(Debugging, "run-pass", "PASS", "Run no other optional pass, and write the IR that it leaves", |o, v| {
        parse(&mut o.debug.run_pass, v)
    }),
    flag(Debugging, "opt-bisect-limit", "N", "Run only the first N optional passes, and list them all", |o, v| {
        put(&mut o.debug.bisect_limit, if v == "-1" { usize::MAX } else { v.parse().ok()? })
    }),
    flag(Debugging, "amdgpu-max-vgprs", "N", "Test the allocator with at most N vector registers", |o, v| {
        parse(&mut o.debug.max_vgprs, v)
    }),
    flag(Debugging, "amdgpu-max-sgprs", "N", "Test the allocator with at most N scalar registers", |o, v| {
        parse(&mut o.debug.max_sgprs, v)
    }),
];

impl Flag {
    /// The values that it takes, if they are few.
    pub fn choices(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.value.split('|').filter(|word| word.starts_with(|first: char| !first.is_ascii_uppercase()))
    }

    fn named(name: &str) -> Result<&'static Flag, Diagnostic> {
        let flag = FLAGS.iter().find(|flag| flag.name == name);
        flag.ok_or_else(|| Diagnostic::bare(format!("unknown flag '-{}'", name.escape_debug())))
    }
}

impl Options {
    /// Does what llc's `-name=value` does. A switch takes `""`, `"true"` or `"false"`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Diagnostic> {
        let flag = Flag::named(name)?;
        let is_listed = flag.choices().next().is_none() || flag.choices().any(|choice| choice == value);
        if flag.topic == Topic::Ignored {
            self.ignored.push(flag.name);
        }
        is_listed.then(|| (flag.apply)(self, value)).flatten().ok_or_else(|| {
            let wanted = if flag.value.is_empty() { "true|false" } else { flag.value };
            Diagnostic::bare(format!("-{name} takes {wanted}, not '{}'", value.escape_debug()))
        })
    }

    /// The default options, changed by flags as llc spells them.
    ///
    /// ```
    /// let options = planish::Options::from_flags(["-mcpu=gfx942", "--mattr", "-xnack", "-O0"])?;
    /// assert_eq!((options.cpu.as_deref(), options.optimize), (Some("gfx942"), false));
    /// # Ok::<(), planish::Diagnostic>(())
    /// ```
    pub fn from_flags<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Options, Diagnostic> {
        let (mut options, mut words) = (Options::default(), words.into_iter());
        while let Some(word) = words.next() {
            let text = word.strip_prefix("--").or(word.strip_prefix('-'));
            let text = text.ok_or_else(|| Diagnostic::bare(format!("'{}' is not a flag", word.escape_debug())))?;
            let (name, value) = match text.split_once('=') {
                _ if matches!(text.as_bytes(), [b'I', next, ..] if *next != b'=') => text.split_at(1),
                Some(pair) => pair,
                None if matches!(text.as_bytes(), [b'O' | b'j', b'0'..=b'9', ..]) => text.split_at(1),
                None if Flag::named(text)?.value.is_empty() => (text, ""),
                None => (text, words.next().ok_or_else(|| Diagnostic::bare(format!("-{text} needs a value")))?),
            };
            options.set(name, value)?;
        }
        Ok(options)
    }
}
