//! What becomes of each flag that clang would hand to its own back end, and so does not write into the IR.
//!
//! [`RULES`] has those flags: the ones that `initTargetOptions` and `setCommandLineOpts` read in clang's
//! `BackendUtil.cpp`, as `clang -cc1` spells them. `conformance/tools/check-clang-flags` shows that none is missing.
//! A flag that is newer than that check draws a warning.

use std::path::PathBuf;

use planish::{FLAGS, Format, Options, Topic};

use super::job::{self, Job};
use super::optimizer::{self, Optimizer};

#[derive(Clone, Copy)]
enum Rule {
    /// It means this flag of planish, with this value.
    Obeyed(&'static str, &'static str),
    /// Nothing that a program or a linker relies on changes without it, for this reason.
    Safe(#[expect(dead_code, reason = "it is for the reader")] &'static str),
    /// It tunes the code or serves a debugger. It draws a warning, under the name that the user knows.
    Ignored(&'static str),
    /// It would change results, safety or layout. It is an error, under the name that the user knows.
    Refused(&'static str),
}

use Rule::{Ignored, Obeyed, Refused, Safe};

/// The first row that matches counts. A `*` at the end matches anything, and a flag's next word is joined to it by `=`.
const RULES: &[(&str, Rule)] = &[
    ("-O0", Obeyed("O", "0")),
    ("-O*", Obeyed("O", "2")),
    ("-mrelocation-model=static", Obeyed("relocation-model", "static")),
    ("-mrelocation-model=dynamic-no-pic", Obeyed("relocation-model", "dynamic-no-pic")),
    ("-mrelocation-model=pic", Obeyed("relocation-model", "pic")),
    ("-mrelocation-model=*", Refused("-fropi or -frwpi")),
    ("-ffunction-sections", Obeyed("function-sections", "")),
    ("-fdata-sections", Obeyed("data-sections", "")),
    ("-fno-unique-section-names", Obeyed("unique-section-names", "false")),
    ("-fseparate-named-sections", Obeyed("separate-named-sections", "")),
    ("-fno-zero-initialized-in-bss", Obeyed("nozero-initialized-in-bss", "")),
    ("-fno-use-init-array", Obeyed("use-ctors", "")),
    ("-faddrsig", Obeyed("addrsig", "")),
    ("-mllvm=-aarch64-fix-cortex-a53-835769=1", Obeyed("mattr", "+fix-cortex-a53-835769")),
    //
    ("-ffp-contract=*", Safe("the IR marks each operation that may be fused")),
    ("-fveclib=*", Safe("the IR's own calls stand, and the others go to the scalar routines")),
    ("-mlimit-float-precision=*", Safe("it only allows less precision")),
    ("-mthread-model=*", Safe("atomics stay atomic")),
    ("-mtls-size=12", Safe("24 bits reach further")),
    ("-mtls-size=24", Safe("it is what planish does")),
    ("-enable-tlsdesc", Safe("it is what planish does")),
    ("-mnoexecstack", Safe("it is what planish does")),
    ("-exception-model=dwarf", Safe("it is what planish does")),
    ("-target-abi=aapcs*", Safe("the IR has the rest of it")),
    ("-fbasic-block-sections=none", Safe("it is what planish does")),
    ("-fbinutils-version=*", Safe("it only allows newer forms")),
    ("-mrelax-all", Safe("no instruction has a longer form")),
    ("--crel", Safe("the relocations are the same, in more bytes")),
    ("--compress-debug-sections*", Safe("the sections are the same, in more bytes")),
    ("-mmapsyms=implicit", Safe("it only allows fewer mapping symbols")),
    ("-massembler-*", Safe("they change no code")),
    ("-mllvm=-treat-scalable-fixed-error-as-warning", Safe("scalable vectors are refused")),
    ("-mllvm=-amdgpu-internalize-symbols", Safe("either optimiser does it")),
    ("-mllvm=--amdhsa-code-object-version=*", Safe("the IR has it too")),
    ("-mllvm=-enable-machine-outliner=never", Safe("it is what planish does")),
    ("-mllvm=-aarch64-enable-global-merge=false", Safe("it is what planish does")),
    //
    ("-falign-loops=*", Ignored("-falign-loops")),
    ("-fsplit-machine-functions", Ignored("-fsplit-machine-functions")),
    ("-fpartition-static-data-sections", Ignored("-fpartition-static-data-sections")),
    ("-fforce-dwarf-frame", Ignored("-fforce-dwarf-frame")),
    ("-gembed-source", Ignored("-gembed-source")),
    ("-gpubnames", Ignored("-gpubnames")),
    ("-ggnu-pubnames", Ignored("-ggnu-pubnames")),
    ("-debug-info-macro", Ignored("-fdebug-macro")),
    ("-Rpass-analysis=stack-frame-layout", Ignored("-Rpass-analysis=stack-frame-layout")),
    ("-Rpass-analysis=prologepilog", Ignored("-Rpass-analysis=prologepilog")),
    ("-Rpass-analysis=asm-printer", Ignored("-Rpass-analysis=asm-printer")),
    ("-Rpass-missed=regalloc", Ignored("-Rpass-missed=regalloc")),
    ("-msave-temp-labels", Ignored("-Wa,-L")),
    ("-mllvm=-enable-machine-outliner", Ignored("-moutline")),
    ("-mllvm=-aarch64-enable-global-merge=true", Ignored("-mglobal-merge")),
    ("-mllvm=-generate-arange-section", Ignored("-gdwarf-aranges")),
    ("-mllvm=-generate-type-units", Ignored("-fdebug-types-section")),
    //
    ("-flto=*", Refused("link-time optimisation (-flto), in which LLVM would make the code,")),
    ("-split-dwarf-*", Refused("-gsplit-dwarf")),
    ("-femulated-tls", Refused("-femulated-tls")),
    ("-mtls-size=*", Refused("-mtls-size above 24")),
    ("-fbasic-block-sections=*", Refused("-fbasic-block-sections")),
    ("-fbasic-block-address-map", Refused("-fbasic-block-address-map")),
    ("-fexperimental-call-graph-section", Refused("-fexperimental-call-graph-section")),
    ("-fstack-size-section", Refused("-fstack-size-section")),
    ("-stack-usage-file*", Refused("-fstack-usage")),
    ("-fembed-bitcode=all", Refused("-fembed-bitcode")),
    ("-fjmc", Refused("-fjmc")),
    ("-fms-hotpatch", Refused("-fms-hotpatch")),
    ("--gsframe", Refused("-Wa,--gsframe")),
    ("-exception-model=*", Refused("-fsjlj-exceptions, -fseh-exceptions or -fwasm-exceptions")),
    ("-target-abi=*", Refused("this -mabi")),
    ("-mllvm=-trap-unreachable*", Refused("-mllvm -trap-unreachable")),
    ("-mllvm=-emulated-tls*", Refused("-mllvm -emulated-tls")),
    ("-mllvm=-align-all-functions*", Refused("-mllvm -align-all-functions")),
    ("-mllvm=-aarch64-mark-bti-property*", Refused("-mllvm -aarch64-mark-bti-property")),
    ("-mllvm=-amdgpu-assume-*", Refused("-mllvm -amdgpu-assume-...-size")),
    ("-mllvm=-amdgpu-waitcnt-*", Refused("-mllvm -amdgpu-waitcnt-...")),
];

/// The flags of `clang -cc1` that start with `-f`, `-g` or `-m`, in the newest clang that was checked.
const CHECKED: &str = include_str!("checked-flags.txt");

/// How planish is to compile a job's IR.
pub struct BackEnd {
    /// For IR that LLVM has optimised.
    pub options: Options,
    pub optimizer: Optimizer,
    /// The user asked for planish's optimiser, and is told if LLVM's runs.
    pub insists: bool,
    pub warnings: Vec<String>,
}

impl BackEnd {
    /// `is_users` says whether the user wrote a flag. Any other is the driver's own habit, in every build.
    pub fn new(job: &Job, switch: Option<Optimizer>, is_users: impl Fn(&str) -> bool) -> Result<Self, String> {
        let mut this = BackEnd {
            options: Options::from_flags(["-O0"]).map_err(text)?,
            optimizer: switch.unwrap_or_else(|| optimizer::default_for(job)),
            insists: switch == Some(Optimizer::Planish),
            warnings: Vec::new(),
        };
        this.options.format = if job.has("-emit-obj") { Format::Object } else { Format::Assembly };
        this.options.position_independent = true;
        this.options.include_directories = Some(include_directories(job));
        this.set_processor(job);
        let mut flags = job.flags().peekable();
        while let Some(flag) = flags.next() {
            match (rule_for(&flag), flag.strip_prefix("-mllvm=")) {
                (Some(Obeyed(name, value)), _) => this.options.set(name, value).map_err(text)?,
                (Some(Safe(_)), _) => {}
                (Some(Ignored(name)), _) => this.warnings.push(format!("{name} does nothing in planish")),
                (Some(Refused(name)), _) => return Err(format!("{name} is not supported")),
                (None, Some(option)) => {
                    let value = flags.next_if(|next| next.starts_with("-mllvm=") && !next.starts_with("-mllvm=-"));
                    this.pass_on(option, value.as_deref().and_then(|value| value.strip_prefix("-mllvm=")))?;
                }
                // The pattern may also name passes of clang's optimiser, which reports on those itself.
                (None, None) if let Some(pattern) = flag.strip_prefix("-Rpass-analysis=") => {
                    let asked = Options::from_flags([&*format!("-pass-remarks-analysis={pattern}")]).map_err(text)?;
                    this.options.reports_resources = asked.reports_resources;
                }
                (None, None) if is_users(&flag) && is_unchecked(&flag) => {
                    this.warnings
                        .push(format!("{flag} is newer than planish, which obeys only what it does to the IR"));
                    this.use_llvm_for(&flag);
                }
                (None, None) => {}
            }
        }
        // With no optimiser asked for, there is nothing to choose.
        this.insists &= this.options.optimize;
        if let Some(flag) = optimizer::obstacle(job) {
            this.use_llvm_for(&flag);
        }
        this.warnings.sort();
        this.warnings.dedup();
        Ok(this)
    }

    fn use_llvm_for(&mut self, flag: &str) {
        if std::mem::replace(&mut self.optimizer, Optimizer::Llvm) == Optimizer::Planish && self.insists {
            self.warnings.push(format!("{flag} needs LLVM's optimiser, which runs in place of planish's"));
        }
    }

    /// The options for IR that no optimiser has seen.
    pub fn optimizing(&self, job: &Job) -> Options {
        let mut options = self.options.clone();
        options.optimize_ir = Some(true);
        options.internalize = job.has("-amdgpu-internalize-symbols");
        options
    }

    /// Most functions name these themselves, but not those from an instrumenting pass or from a file of IR.
    fn set_processor(&mut self, job: &Job) {
        let features = Vec::from_iter(job.values("-target-feature")).join(",");
        let defaults = [("target-cpu", job.value("-target-cpu").unwrap_or_default()), ("target-features", &features)];
        let defaults = defaults.into_iter().filter(|(_, value)| !value.is_empty());
        self.options.default_attributes.extend(defaults.map(|(key, value)| (key.into(), value.into())));
        // A GPU's object names its processor and these modes, even if it has no function.
        if let Some(cpu) = job.gpu() {
            let modes = job.values("-target-feature").filter(|it| matches!(it.get(1..), Some("xnack" | "sramecc")));
            (self.options.cpu, self.options.features) = (Some(cpu.into()), Vec::from_iter(modes).join(","));
        }
    }

    /// An option after `-mllvm` is one of llc's, or else one of the optimiser's, which clang must then run.
    fn pass_on(&mut self, option: &str, value: Option<&str>) -> Result<(), String> {
        let word = option.trim_start_matches('-');
        let (name, value) = word.split_once('=').unwrap_or((word, value.unwrap_or_default()));
        let topic = FLAGS.iter().find(|flag| flag.name == name).map(|flag| flag.topic);
        if matches!(topic, None | Some(Topic::Ignored)) {
            self.use_llvm_for(&format!("-mllvm {option}"));
        }
        if topic.is_some() {
            return self.options.set(name, value).map_err(text);
        }
        self.warnings.push(format!("-mllvm {option} reaches clang's optimiser, but does nothing in planish"));
        Ok(())
    }
}

/// Clang's assembler searches those for headers: each `-I` first, and then the others in the order of the flags.
fn include_directories(job: &Job) -> Vec<PathBuf> {
    let mut words = job.args.iter();
    let (mut found, mut later) = (Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match &**word {
            "-I" => found.extend(words.next().map(PathBuf::from)),
            "-iquote" | "-isystem" | "-internal-isystem" => later.extend(words.next().map(PathBuf::from)),
            _ => found.extend(word.strip_prefix("-I").map(PathBuf::from)),
        }
    }
    found.append(&mut later);
    found
}

fn text(error: planish::Diagnostic) -> String {
    error.to_string()
}

fn rule_for(flag: &str) -> Option<Rule> {
    RULES.iter().find(|(pattern, _)| job::matches(pattern, flag)).map(|&(_, rule)| rule)
}

fn is_unchecked(flag: &str) -> bool {
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    matches!(name.as_bytes(), [b'-', b'f' | b'g' | b'm', ..]) && !CHECKED.lines().any(|known| known == name)
}

/// A job that leaves the code to a later LLVM is refused, though it makes none itself.
pub fn check_ir_job(job: &Job, asks_for_ir: bool) -> Result<(), String> {
    if job.has("-fgpu-rdc") && !asks_for_ir {
        return Err("relocatable device code (-fgpu-rdc) is not supported".into());
    }
    match job.flags().find(|flag| flag.starts_with("-flto=")).and_then(|flag| rule_for(&flag)) {
        Some(Refused(name)) => Err(format!("{name} is not supported")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn back_end(flags: &str) -> Result<BackEnd, String> {
        with_switch(None, flags)
    }

    fn with_switch(switch: Option<Optimizer>, flags: &str) -> Result<BackEnd, String> {
        let args = ["-cc1", "-emit-obj"].into_iter().chain(flags.split(' ')).map(String::from).collect();
        BackEnd::new(&Job { line: "", program: "clang".into(), args }, switch, |flag| flag != "-fnew-habit")
    }

    #[test]
    fn every_obeyed_flag_is_one_of_ours() {
        for &(pattern, rule) in RULES {
            if let Obeyed(name, value) = rule {
                assert!(Options::default().set(name, value).is_ok(), "{pattern}");
            }
        }
    }

    #[test]
    fn flags_are_obeyed() {
        let BackEnd { options, warnings, .. } =
            back_end("-O2 -mrelocation-model static -fno-use-init-array -mllvm -print-after -mllvm select").unwrap();
        assert!(options.optimize && !options.position_independent && options.use_ctors && warnings.is_empty());
        assert_eq!(options.debug.print_after, ["select"]);
        let reports = |pattern| back_end(&format!("-Rpass-analysis={pattern}")).unwrap().options.reports_resources;
        assert!(reports("kernel-resource") && reports(".*") && !reports("loop-vectorize"));
        assert!(!back_end("-D -O2").unwrap().options.optimize);
    }

    #[test]
    fn a_flag_for_llvms_optimiser_gets_it() {
        let choice = |flags: &str| {
            let chosen = with_switch(Some(Optimizer::Planish), &format!("-O3 -vectorize-slp {flags}")).unwrap();
            (chosen.optimizer, chosen.warnings.iter().filter(|warning| warning.contains("needs LLVM's")).count())
        };
        for flags in ["-fno-inline", "-Rpass-analysis=kernel-resource-usage", "-mllvm -print-after=select", "-D -Os"] {
            assert_eq!(choice(flags), (Optimizer::Planish, 0), "{flags}");
        }
        for flags in ["-Os", "-fsanitize=address -Rpass=inline", "-mllvm -inline-threshold=9", "-fnew-wish"] {
            assert_eq!(choice(flags), (Optimizer::Llvm, 1), "{flags}");
        }
        assert_eq!(choice("-O0"), (Optimizer::Llvm, 0));
        assert_eq!(back_end("-O2 -vectorize-slp -target-cpu generic").unwrap().optimizer, Optimizer::Llvm);
    }

    #[test]
    fn what_is_not_obeyed_is_named_once() {
        assert_eq!(back_end("-mtls-size=32").err().unwrap(), "-mtls-size above 24 is not supported");
        let flags =
            "-falign-loops=16 -falign-loops=32 -fcommon -fnew-habit -fnew-wish=1 -mllvm -attributor-max-iterations=9";
        let warnings = back_end(flags).unwrap().warnings;
        let names = warnings.iter().map(|warning| warning.split(' ').next().unwrap());
        assert_eq!(Vec::from_iter(names), ["-falign-loops", "-fnew-wish=1", "-mllvm"]);
    }
}
