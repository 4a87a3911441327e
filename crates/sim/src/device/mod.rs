//! A simulated GPU that lasts: its memory and its modules outlive a launch.

mod info;
mod module;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::info::{KernelInfo, Parameter};
pub(crate) use self::module::Module;
use crate::memory::{Block, Mapping};
use crate::{Error, Launch, Observer, Statistics};

/// A code object that a [`Device`] has loaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ModuleId(u64);

type Finder = Box<dyn Fn() -> Vec<Mapping<'static>> + Send + Sync>;

/// Runs kernels in place on the host's memory, at the host's addresses. It takes code for any processor.
///
/// A kernel can reach the buffers of its launch. It can also reach what the device has allocated or mapped, and the
/// variables of its modules, if a pointer among its arguments leads there, directly or through other memory.
#[derive(Default)]
pub struct Device {
    /// By address.
    allocations: BTreeMap<u64, (Block, String)>,
    mappings: BTreeMap<u64, Mapping<'static>>,
    modules: BTreeMap<ModuleId, Module>,
    loaded: u64,
    finder: Option<Finder>,
}

impl Device {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the address of so many zero bytes, which reports call by `name`.
    pub fn allocate(&mut self, name: &str, size: usize) -> Result<u64, Error> {
        let block = Block::new(size)?;
        let address = block.address();
        self.allocations.insert(address, (block, name.into()));
        Ok(address)
    }

    /// Lets kernels reach this memory until it is freed. It replaces a mapping that starts at the same address.
    pub fn map(&mut self, mapping: Mapping<'static>) {
        self.mappings.insert(mapping.address(), mapping);
    }

    /// Frees the allocation, or ends the mapping, that starts at this address.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        let was_known = self.mappings.remove(&address).is_some() || self.allocations.remove(&address).is_some();
        was_known.then_some(()).ok_or_else(|| Error::Launch(format!("no allocation or mapping starts at {address:#x}")))
    }

    /// Sets what lists further memory. It is called at most once in a launch, and only if an access misses its buffers.
    pub fn set_finder(&mut self, finder: impl Fn() -> Vec<Mapping<'static>> + Send + Sync + 'static) {
        self.finder = Some(Box::new(finder));
    }

    /// The part of an allocation, a mapping or a module that holds these bytes.
    fn part(&self, address: u64, size: usize) -> Result<Mapping<'_>, Error> {
        let allocation = self.allocations.range(..=address).next_back().map(|(_, (block, name))| block.mapping(name));
        let mappings = self.mappings.range(..=address).rev().map(|(_, mapping)| mapping.share());
        let mut all = allocation.into_iter().chain(mappings).chain(self.modules.values().map(Module::image));
        let part = all.find_map(|mapping| {
            let start = usize::try_from(address.checked_sub(mapping.address())?).ok()?;
            let end = start.checked_add(size).filter(|&end| end <= mapping.size())?;
            Some(mapping.part(start..end))
        });
        part.ok_or_else(|| Error::Launch(format!("the device has no buffer with {size} bytes at {address:#x}")))
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), Error> {
        self.part(address, into.len()).map(|part| into.copy_from_slice(part.bytes()))
    }

    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), Error> {
        let mut part = self.part(address, from.len())?;
        let bytes =
            part.bytes_mut().ok_or_else(|| Error::Launch(format!("the memory at {address:#x} is read-only")))?;
        bytes.copy_from_slice(from);
        Ok(())
    }

    /// Loads a code object or a relocatable object, from any compiler. Each instruction is decoded once.
    pub fn load(&mut self, code: &[u8]) -> Result<ModuleId, Error> {
        self.loaded += 1;
        self.modules.insert(ModuleId(self.loaded), Module::load(code, None)?);
        Ok(ModuleId(self.loaded))
    }

    pub fn unload(&mut self, module: ModuleId) {
        self.modules.remove(&module);
    }

    fn module(&self, module: ModuleId) -> Result<&Module, Error> {
        self.modules.get(&module).ok_or_else(|| Error::Launch("the module is not loaded on this device".into()))
    }

    pub fn kernels(&self, module: ModuleId) -> Result<Vec<KernelInfo>, Error> {
        Ok(self.module(module)?.kernels.iter().map(|(kernel, _)| KernelInfo::of(kernel)).collect())
    }

    /// The addresses of a module's variable.
    pub fn variable(&self, module: ModuleId, name: &str) -> Result<Range<u64>, Error> {
        let span = self.module(module)?.variables.get(name).cloned();
        span.ok_or_else(|| Error::Launch(format!("there is no variable {name:?}")))
    }

    /// Runs a kernel to its end. After an error, no memory has changed.
    ///
    /// [`crate::Argument::Buffer`] counts in `buffers`. An address is given as a number.
    pub fn launch(
        &mut self,
        module: ModuleId,
        launch: &Launch,
        buffers: &mut [Mapping],
        observer: &mut dyn Observer,
    ) -> Result<Statistics, Error> {
        let this = &*self;
        let others = || {
            let allocations = this.allocations.values().map(|(block, name)| block.mapping(name));
            let own = allocations.chain(this.mappings.values().map(|mapping| mapping.share()));
            let found: Vec<Mapping> = this.finder.as_ref().map_or_else(Vec::new, |finder| finder());
            own.chain(this.modules.values().flat_map(Module::data)).chain(found).collect()
        };
        this.module(module)?.launch(launch, buffers, &others, observer)
    }
}
