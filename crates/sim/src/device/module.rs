//! A code object in memory: its image, its variables, and its kernels with what has been decoded of them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use planish_amdgpu_isa::code_object::LineTable;
use rustc_hash::FxHashMap;

use crate::dispatch::Dispatch;
use crate::kernel::Kernel;
use crate::memory::{Block, Mapping, Memory, Others};
use crate::program::{Program, Text};
use crate::schedule::{self, Config, Outcome, Tally};
use crate::triage::classify;
use crate::{Error, Launch, Observer, Statistics};

const NAME: &str = "the code object";

pub struct Module {
    image: Block,
    writable: Vec<Range<usize>>,
    text: Arc<Text>,
    pub kernels: Vec<(Kernel, OnceLock<Program>)>,
    /// The place of each in `kernels`.
    names: FxHashMap<String, usize>,
    pub variables: FxHashMap<String, Range<u64>>,
}

impl Module {
    /// Kernels see the image at `base`, or else where it lies in the host's memory.
    pub fn load(file: &[u8], base: Option<u64>) -> Result<Self, Error> {
        let (object, kernels) = Kernel::read_all(file)?;
        let mut image = Block::new(object.contents().len())?;
        let base = base.unwrap_or(image.address());
        image.fill(&object.load(base).map_err(|error| Error::Code(error.to_string()))?);
        let mut module = Self::new(image, base, kernels, object.line_table())?;
        let writable = object.regions.iter().filter(|region| region.writable);
        module.writable.extend(writable.map(|region| region.range.start as usize..region.range.end as usize));
        for symbol in object.symbols.iter().filter(|symbol| !symbol.is_function && symbol.size != 0) {
            let span = symbol.offset.map(|start| start..start.saturating_add(symbol.size));
            let span = span.filter(|span| span.end <= object.contents().len() as u64);
            module.variables.extend(span.map(|span| (symbol.name.clone(), base + span.start..base + span.end)));
        }
        Ok(module)
    }

    pub fn new(image: Block, base: u64, kernels: Vec<Kernel>, lines: LineTable) -> Result<Self, Error> {
        let code = kernels.first().map_or(0..0, |kernel| kernel.code.clone());
        planish_headroom::ensure(code.len())?;
        let text = Arc::new(Text { base, bytes: image.mapping(NAME).bytes()[code].into(), lines });
        let names =
            kernels.iter().enumerate().rev().map(|(index, kernel)| (kernel.metadata.name.clone(), index)).collect();
        let kernels = kernels.into_iter().map(|kernel| (kernel, OnceLock::new())).collect();
        Ok(Self { image, writable: Vec::new(), text, kernels, names, variables: FxHashMap::default() })
    }

    pub fn image(&self) -> Mapping<'_> {
        self.image.mapping(NAME)
    }

    /// What the kernels of other modules can reach of it.
    pub fn data(&self) -> impl Iterator<Item = Mapping<'_>> {
        self.writable.iter().map(|span| self.image.mapping("the variables of another code object").part(span.clone()))
    }

    fn program(&self, name: &str) -> Result<&Program, Error> {
        let Some((kernel, program)) = self.names.get(name).map(|&index| &self.kernels[index]) else {
            let names: Vec<_> = self.kernels.iter().map(|(kernel, _)| &kernel.metadata.name).collect();
            return Err(Error::Launch(format!("there is no kernel {name:?}; the kernels are {names:?}")));
        };
        if program.get().is_none() {
            planish_headroom::ensure(Program::BYTES_FOR_CODE_BYTE * kernel.code.len())?;
        }
        Ok(program.get_or_init(|| Program::new(kernel.clone(), self.text.clone())))
    }

    /// No other launch may use the module, or any of these mappings, meanwhile.
    pub fn launch<'a>(
        &'a self,
        launch: &Launch,
        buffers: &'a mut [Mapping],
        others: Others<'a>,
        observer: &mut dyn Observer,
    ) -> Result<Statistics, Error> {
        let (program, mut memory) = (self.program(&launch.kernel)?, Memory::new(others));
        memory.add_image(&self.image(), &self.writable, self.text.base);
        let addresses = memory.add_buffers(buffers)?;
        let dispatch = Dispatch::new(program, launch, &addresses, &mut memory)?;

        let outcome = schedule::run(&dispatch, &mut memory, Config::of(launch), observer)?;
        let warnings = classify(&dispatch, &mut memory, &outcome, observer)?;
        let changes = if launch.records { memory.changes()? } else { Vec::new() };
        if !launch.is_rehearsal {
            memory.commit();
        }
        let Outcome { tally: Tally { waves, instructions, .. }, timing, .. } = outcome;
        let (processor, wave_size) = (program.kernel.gpu.name(), program.kernel.gpu.wave_size());
        Ok(Statistics { processor, wave_size, waves, instructions, timing, warnings, doubts: dispatch.doubts, changes })
    }
}
