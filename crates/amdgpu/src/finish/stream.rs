//! The wrapper that times, checks and prints each pass over the final code, and what is made of the result.

use planish_driver::Passes;
use planish_ir::Result;

use super::Input;
use super::encode::Stream;
use crate::FileType;
use crate::compiled::{Compiled, Kernel};
use crate::module_info::ModuleInfo;

impl Stream<'_> {
    pub fn pass(&mut self, passes: &mut Passes, name: &'static str, run: impl FnOnce(&mut Self)) -> Result<()> {
        self.try_pass(passes, name, |stream| {
            run(stream);
            Ok(())
        })
    }

    pub fn try_pass(
        &mut self,
        passes: &mut Passes,
        name: &'static str,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        passes.run(name, || run(self))?;
        self.code.warnings.drain(..).for_each(|(position, message)| passes.warn(position, message));
        if passes.has_taken_listing() {
            // Code from the input may name any register, and the passes index tables by those.
            passes.run("verify", || self.verify())?;
        }
        passes.print(name, || self.listing());
        Ok(())
    }

    pub fn compile(&self, passes: &mut Passes) -> Result<Compiled> {
        let Input { func, subtarget, module_info: ModuleInfo { usage, lds, .. }, pointees, options, .. } = self.input;
        if options.verify {
            passes.run("verify", || self.verify())?;
        }
        let encoded = passes.run("encode", || self.encode());
        let listing = (options.format == FileType::Assembly).then(|| passes.run("listing", || self.listing()));
        let kernel = subtarget.is_kernel().then(|| Kernel {
            inputs: self.frame.inputs,
            pointees: pointees.to_vec(),
            preloaded: func.properties.preloaded,
            hidden_arguments: usage.hidden_arguments,
            hidden_reach: usage.hidden_reach,
            lds_bytes: lds.bytes(),
            uses_dynamic_lds: lds.has_dynamic(),
        });
        Ok(Compiled {
            symbol: subtarget.symbol,
            gpu: subtarget.gpu,
            kernel,
            callees: usage.callees.clone(),
            calls_unknown: usage.calls_unknown,
            stack: func.properties.stack,
            resources: self.frame.resources(self.code, encoded.has_far_jumps),
            bytes: encoded.bytes,
            fixups: encoded.fixups,
            listing: listing.unwrap_or_default(),
            positions: encoded.positions,
        })
    }
}
