//! A kernel's instructions, each decoded when a wave first reaches it.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use planish_amdgpu_isa::{Flags, Inst, verify};

use crate::check::hazards::Transitions;
use crate::check::unwritten::Dependence;
use crate::check::{Broken, Facts, Traffic};
use crate::execute::site::Site;
use crate::execute::{self, Action};
use crate::kernel::Kernel;
use crate::memory::CODE_BASE;
use crate::timing::{Cost, Counts};
use crate::{Fault, Location};

/// One instruction, ready to be checked and run.
pub struct Step {
    pub facts: Rc<Facts>,
    pub traffic: Traffic,
    pub transitions: Transitions,
    pub action: Action,
    /// The address of the instruction after it.
    pub next: u64,
    pub does_work: bool,
    /// It is an atomic or a coherent access.
    pub synchronises: bool,
    pub dependence: Dependence,
    pub cost: Cost,
    pub counts: RefCell<Counts>,
}

pub struct Program<'k> {
    pub kernel: &'k Kernel,
    /// One for each dword of the code.
    steps: Vec<OnceCell<Box<Step>>>,
}

impl<'k> Program<'k> {
    /// A bound on the memory that decoded instructions take.
    pub const BYTES_FOR_CODE_BYTE: usize = 256;

    pub fn new(kernel: &'k Kernel) -> Self {
        Self { kernel, steps: std::iter::repeat_with(OnceCell::new).take(kernel.code.len() / 4).collect() }
    }

    /// The instruction at `pc`. `blamed` becomes `pc` too, unless that is no instruction's address.
    #[inline]
    pub fn step(&self, pc: u64, blamed: &mut u64) -> Result<&Step, Broken> {
        let offset = pc.wrapping_sub(CODE_BASE + self.kernel.code.start as u64);
        // The rotation sends a misaligned address out of range.
        let Some(cell) = self.steps.get(offset.rotate_right(2) as usize) else {
            return Err(format!("it leads to {:#x}, which is not in the code", pc.wrapping_sub(CODE_BASE)).into());
        };
        *blamed = pc;
        match cell.get() {
            Some(step) => Ok(step),
            None => self.prepare(pc).map(|step| &**cell.get_or_init(|| step)),
        }
    }

    /// The instruction at an address that a wave has run.
    #[inline]
    pub fn known(&self, pc: u64) -> &Step {
        self.step(pc, &mut 0).expect("it ran before")
    }

    /// The instructions that have been reached, in order.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter_map(|cell| cell.get().map(|step| &**step))
    }

    fn bytes(&self, address: u64) -> &[u8] {
        self.kernel.image.get(address.wrapping_sub(CODE_BASE) as usize..self.kernel.code.end).unwrap_or_default()
    }

    #[cold]
    fn prepare(&self, address: u64) -> Result<Box<Step>, Broken> {
        let gpu = self.kernel.gpu;
        let (inst, size) = Inst::decode(gpu, self.bytes(address)).map_err(|error| error.to_string())?;
        verify(gpu, &inst).map_err(|error| format!("illegal instruction: {error}"))?;
        let (layout, next) = (self.kernel.layout(), address + size as u64);
        let (site, partner) = Site::of(&inst, gpu, layout, address, next);
        [&site].into_iter().chain(&partner).try_for_each(Site::check_registers)?;
        let facts = Rc::new(Facts::of(&site, partner.as_ref()));
        let (traffic, action) = (Traffic::of(&facts, site.chip), execute::action(&site, partner.as_ref())?);
        let does_work = !inst.opcode.is(Flags::PADDING);
        let (cost, (transitions, counts)) = (Cost::of(&inst, &site, &facts, traffic), Default::default());
        let is_coherent = facts.is_vmem() && facts.is_coherent && inst.opcode.is(Flags::LOAD | Flags::STORE);
        let (synchronises, dependence) = (is_coherent || inst.opcode.is(Flags::ATOMIC), Dependence::of(&inst, &site));
        let step =
            Step { facts, traffic, transitions, action, next, does_work, synchronises, dependence, cost, counts };
        Ok(Box::new(step))
    }

    pub fn fault(&self, group: [u32; 3], wave: u32, address: u64, Broken { rule, earlier, fix }: Broken) -> Fault {
        let (instruction, earlier) = (self.locate(address), earlier.map(|address| self.locate(address)));
        let kernel = self.kernel.metadata.name.clone();
        Fault { kernel, group, wave, instruction, rule, fix, earlier, warnings: Vec::new() }
    }

    pub fn locate(&self, address: u64) -> Location {
        Location::new(self.kernel.gpu, address.wrapping_sub(CODE_BASE), self.bytes(address), &self.kernel.lines)
    }
}
