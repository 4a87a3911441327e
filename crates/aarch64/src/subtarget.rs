//! One function, and what its attributes and the options say about compiling it.

use planish_ir::{Attributes, Error, FunctionFlags, Module, Position, Prototype, Result, SymbolId};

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
        base.with(features.unwrap_or_default(), Some(at), &module.warnings)?.with(self.features, None, &module.warnings)
    }
}

pub struct Subtarget<'a> {
    pub module: &'a Module,
    pub symbol: SymbolId,
    pub prototype: &'a Prototype,
    pub attributes: &'a Attributes,
    pub features: Features,
    pub options: &'a Options,
    pub optimize: bool,
}

/// What the attribute `frame-pointer` asks for.
pub struct FramePolicy {
    pub needs_record: bool,
    /// Nothing else may use the frame pointer.
    pub is_reserved: bool,
}

pub fn has_flag(module: &Module, name: &str) -> bool {
    module.flags.iter().any(|(flag, value)| flag == name && *value != 0)
}

/// Whether the code is linked into a program, not into a shared library.
pub fn is_executable(module: &Module, options: &Options) -> bool {
    !options.pic || has_flag(module, "PIE Level")
}

impl<'a> Subtarget<'a> {
    pub fn new(module: &'a Module, symbol: SymbolId, features: Features, options: &'a Options) -> Result<Self> {
        let prototype = module.prototype(symbol).expect("only functions are compiled");
        let (attributes, entry) = (&module.attributes[prototype.attributes], &module.symbols[symbol]);
        // If every caller is ours, none counts on the registers that such a convention would preserve.
        if abi::extends_c(prototype.convention).is_none_or(|preserves_more| preserves_more && !entry.linkage.is_local())
        {
            let number = prototype.convention.0;
            return Err(Error::unsupported(entry.position, format_args!("the calling convention {number}")));
        }
        let optimize = options.optimize && !attributes.flags.contains(FunctionFlags::OPTIMIZE_NONE);
        Ok(Subtarget { module, symbol, prototype, attributes, features, options, optimize })
    }

    pub fn position(&self) -> Position {
        self.module.symbols[self.symbol].position
    }

    pub fn frame_policy(&self, has_calls: bool) -> FramePolicy {
        match self.attributes.get("frame-pointer") {
            Some("all") => FramePolicy { needs_record: true, is_reserved: true },
            Some("non-leaf") => FramePolicy { needs_record: has_calls, is_reserved: true },
            Some("non-leaf-no-reserve") => FramePolicy { needs_record: has_calls, is_reserved: has_calls },
            policy => FramePolicy { needs_record: false, is_reserved: policy == Some("reserved") },
        }
    }
}
