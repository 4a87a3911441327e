//! One function, and what its attributes and the options say about compiling it.

use planish_ir::{Attributes, Error, FunctionFlags, Module, Position, Prototype, Result, SymbolId};
use planish_opt::Target;

use crate::features::Features;
use crate::{Options, abi};

/// The processor and features that the user names. They apply in place of and after a function's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Processor<'a> {
    pub name: Option<&'a str>,
    pub features: &'a str,
}

impl Processor<'_> {
    /// `request` is a function's `target-cpu` and `target-features`.
    pub(crate) fn features_for(
        &self,
        module: &Module,
        [name, features]: [Option<&str>; 2],
        at: Position,
    ) -> Result<Features> {
        let base = match self.name {
            Some(name) => Features::of_processor(name, Position::NONE)?,
            None => Features::of_processor(name.unwrap_or("generic"), at)?,
        };
        base.with(features.unwrap_or_default(), Some(at), &module.unheeded)?.with(self.features, None, &module.unheeded)
    }
}

pub struct Subject<'a> {
    pub module: &'a Module,
    pub symbol: SymbolId,
    pub prototype: &'a Prototype,
    pub attributes: &'a Attributes,
    pub features: Features,
    pub optimize: bool,
    /// The code is linked into a program, not into a shared library.
    pub is_executable: bool,
}

impl<'a> Subject<'a> {
    pub fn new(module: &'a Module, symbol: SymbolId, features: Features, options: &Options) -> Result<Self> {
        let prototype = module.prototype(symbol).expect("only functions are compiled");
        let (attributes, entry) = (&module.attributes[prototype.attributes], &module.symbols[symbol]);
        // If every caller is ours, none counts on the registers that such a convention would preserve.
        if abi::extends_c(prototype.convention).is_none_or(|preserves_more| preserves_more && !entry.linkage.is_local())
        {
            let number = prototype.convention.0;
            return Err(Error::unsupported(entry.position, format_args!("the calling convention {number}")));
        }
        Ok(Subject {
            module,
            symbol,
            prototype,
            attributes,
            features,
            optimize: options.optimize && !attributes.flags.contains(FunctionFlags::OPTIMIZE_NONE),
            is_executable: !options.pic || module.flags.iter().any(|(name, level)| name == "PIE Level" && *level > 0),
        })
    }

    pub fn position(&self) -> Position {
        self.module.symbols[self.symbol].position
    }

    /// Whether code with no vector in it may get some.
    pub fn may_use_vectors(&self) -> bool {
        self.features.contains(Features::NEON) && !self.attributes.flags.contains(FunctionFlags::NO_IMPLICIT_FLOAT)
    }

    /// Whether its attributes ask for a frame record, and whether they keep x29 from other uses.
    pub fn frame_policy(&self, has_calls: bool) -> (bool, bool) {
        match self.attributes.get("frame-pointer") {
            Some("all") => (true, true),
            Some("non-leaf") => (has_calls, true),
            Some("non-leaf-no-reserve") => (has_calls, has_calls),
            Some("reserved") => (false, true),
            _ => (false, false),
        }
    }
}

impl Target for Subject<'_> {
    fn has_shuffles(&self) -> bool {
        true
    }

    fn runs_in_lanes(&self) -> bool {
        false
    }
}
