//! The rules that a launch can go on past, by name, and what breaking each one does.

use std::fmt;
use std::str::FromStr;

/// What breaking a rule does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Level {
    /// It stops the launch.
    Error,
    Warn,
    Off,
}

macro_rules! rules {
    ($($variant:ident $name:literal $level:ident $meaning:literal)*) => {
        /// A kind of mistake that the simulator looks for.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $meaning] $variant),*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            const TABLE: &[(&str, Level, &str)] = &[$(($name, Level::$level, $meaning)),*];
        }
    };
}

rules! {
    OutOfBoundsRead "out-of-bounds-read" Error "A load from outside a buffer, LDS or scratch"
    OutOfBoundsWrite "out-of-bounds-write" Error "A store or an atomic outside them"
    ReadOnly "read-only" Error "A store or an atomic to memory that is read-only"
    StrayPointer "stray-pointer" Error "An access to a buffer that no pointer among the arguments leads to"
    GlobalRace "global-race" Warn "Two waves touch a byte of global memory, one changes it, and nothing orders them"
    LdsRace "lds-race" Warn "The same in LDS"
    UnwrittenValue "unwritten-value" Warn "A value that was never written changes a store or a branch"
    SkippedBarrier "skipped-barrier" Warn "A wave ends without reaching a barrier at which others wait"
    StaleScalarLoad "stale-scalar-load" Error "A scalar load gets memory that the launch has changed, and that matters"
    MissingWait "missing-wait" Error "A register or LDS is touched while a load is still writing it"
    BarrierWait "barrier-wait" Warn "A wave enters a barrier with an access in flight that another then depends on"
    WriteBackWait "write-back-wait" Warn "A release does not wait for the cache to be written back"
    DeallocWait "dealloc-wait" Error "A wave frees its VGPRs, and so its scratch, with a store to scratch in flight"
    Hazard "hazard" Error "Two instructions are closer than the hardware allows"
    XnackClause "xnack-clause" Warn "A long clause that may be replayed overwrites its own input"
    Approximation "approximation" Off "Unless it is off, approximate instructions are as inexact as the guides allow"
}

impl Rule {
    /// Such as `global-race`.
    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].0
    }

    pub fn meaning(self) -> &'static str {
        Self::TABLE[self as usize].2
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|rule| rule.name()).collect();
            format!("there is no rule {name:?}; the rules are {}", names.join(", "))
        })
    }
}

impl FromStr for Level {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "error" => Ok(Self::Error),
            "warn" => Ok(Self::Warn),
            "off" => Ok(Self::Off),
            _ => Err(format!("a rule is \"error\", \"warn\" or \"off\", not {name:?}")),
        }
    }
}

/// The levels that a user has chosen. They hold in a strict launch too.
#[derive(Clone, Copy, Default, Debug)]
pub struct Rules([Option<Level>; Rule::ALL.len()]);

impl Rules {
    pub fn set(&mut self, rule: Rule, level: Level) {
        self.0[rule as usize] = Some(level);
    }

    pub(crate) fn is_chosen(&self, rule: Rule) -> bool {
        self.0[rule as usize].is_some()
    }

    pub(crate) fn levels(&self, is_strict: bool) -> Levels {
        let usual = |index: usize| if is_strict { Level::Error } else { Rule::TABLE[index].1 };
        Levels(std::array::from_fn(|index| self.0[index].unwrap_or(usual(index))))
    }
}

/// The level of every rule.
#[derive(Clone, Copy)]
pub struct Levels([Level; Rule::ALL.len()]);

impl Levels {
    pub fn of(&self, rule: Rule) -> Level {
        self.0[rule as usize]
    }

    pub fn is_on(&self, rule: Rule) -> bool {
        self.of(rule) != Level::Off
    }

    /// Those of a run that behaves the same, and looks only for what would derail it.
    pub fn for_triage(mut self) -> Self {
        for &rule in Rule::ALL {
            let matters =
                matches!(rule, Rule::OutOfBoundsRead | Rule::OutOfBoundsWrite | Rule::ReadOnly | Rule::StrayPointer);
            if rule != Rule::Approximation && !(matters && self.of(rule) == Level::Error) {
                self.0[rule as usize] = Level::Off;
            }
        }
        self
    }
}

/// A broken rule, the address of the earlier instruction that it involves, and what would mend it.
#[derive(Clone, Debug)]
pub struct Violation {
    pub rule: String,
    /// `None` if no launch can go on past it.
    pub name: Option<Rule>,
    pub earlier: Option<u64>,
    pub fix: Option<String>,
}

impl Violation {
    pub fn after(earlier: u64, rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { earlier: Some(earlier), ..Self::new(rule, fix) }
    }

    pub fn new(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..Self::from(rule.into()) }
    }

    pub fn named(self, name: Rule) -> Self {
        Self { name: Some(name), ..self }
    }
}

impl From<String> for Violation {
    fn from(rule: String) -> Self {
        Self { rule, name: None, earlier: None, fix: None }
    }
}

impl From<&str> for Violation {
    fn from(rule: &str) -> Self {
        rule.to_string().into()
    }
}
