//! A kernel's instructions, each decoded when a wave first reaches it. All threads and launches share them.

mod alu_block;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use planish_amdgpu_isa::code_object::LineTable;
use planish_amdgpu_isa::{Flags, Inst, verify};

use self::alu_block::AluBlock;
use crate::check::{Automaton, Dependence, Facts, RegisterSet, Traffic, Transitions};
use crate::cost::Cost;
use crate::execute::{self, Context, Flow};
use crate::instruction::Site;
use crate::kernel::Kernel;
use crate::rules::Violation;
use crate::{Fault, Location};

/// The code of a loaded code object.
pub struct Text {
    /// The address of the image.
    pub base: u64,
    /// Those of [`Kernel::code`].
    pub bytes: Vec<u8>,
    pub lines: LineTable,
}

pub type SharedAction = Arc<dyn Fn(&mut Context) -> Result<Flow, Violation> + Send + Sync>;

/// One instruction, ready to be checked and run. What every run of it reads comes first, and so shares cache lines.
#[repr(C)]
pub struct Step {
    pub action: SharedAction,
    pub transitions: Transitions,
    /// The address of the instruction after it.
    pub next: u64,
    pub does_work: bool,
    /// It is an atomic or a coherent access.
    pub synchronises: bool,
    /// It counts, waits or fences.
    pub uses_counters: bool,
    /// It can be part of an [`AluBlock`].
    pub is_alu: bool,
    /// The one that starts here, once a wave has come to it from another kind of instruction.
    alu_block: OnceLock<Box<AluBlock>>,
    pub dependence: Dependence,
    pub touched: RegisterSet,
    pub address: u64,
    pub facts: Arc<Facts>,
    pub traffic: Traffic,
    /// Only a timed launch needs it.
    cost: OnceLock<Box<Cost>>,
}

impl Step {
    /// For one that [`Program::cost`] has been asked about.
    #[inline]
    pub fn cost(&self) -> &Cost {
        self.cost.get().expect("the timing model prepares each step")
    }
}

pub struct Program {
    pub kernel: Kernel,
    pub text: Arc<Text>,
    /// The address of the code.
    pub start: u64,
    /// One for each dword of the code.
    steps: Vec<OnceLock<Box<Step>>>,
    pub hazards: Automaton,
    /// A launch has found the quick check of LDS too coarse, so later ones need not try it.
    pub needs_lds_history: AtomicBool,
}

impl Program {
    /// A bound on the memory that decoded instructions take.
    pub const BYTES_FOR_CODE_BYTE: usize = 256;

    pub fn new(kernel: Kernel, text: Arc<Text>) -> Self {
        let steps = std::iter::repeat_with(OnceLock::new).take(kernel.code.len() / 4).collect();
        let (start, hazards) = (text.base + kernel.code.start as u64, Automaton::new(kernel.gpu));
        Self { kernel, text, start, steps, hazards, needs_lds_history: false.into() }
    }

    /// The instruction at `pc`. `blamed` becomes `pc` too, unless that is no instruction's address.
    #[inline(always)]
    pub fn step(&self, pc: u64, blamed: &mut u64) -> Result<&Step, Violation> {
        // The rotation sends a misaligned address out of range.
        let Some(cell) = self.steps.get(pc.wrapping_sub(self.start).rotate_right(2) as usize) else {
            return Err(format!("it leads to {:#x}, which is not in the code", pc.wrapping_sub(self.text.base)).into());
        };
        *blamed = pc;
        match cell.get() {
            Some(step) => Ok(step),
            None => self.prepare(pc).map(|step| &**cell.get_or_init(|| step)),
        }
    }

    /// The instruction at an address that a wave has run, with its cost.
    #[inline]
    pub fn known(&self, pc: u64) -> &Step {
        let step = self.step(pc, &mut 0).expect("it ran before");
        self.cost(step);
        step
    }

    /// The block that starts with an instruction that [`Step::is_alu`].
    #[inline(always)]
    pub fn alu_block<'p>(&self, step: &'p Step) -> &'p AluBlock {
        step.alu_block.get_or_init(|| Box::new(AluBlock::new(self, step.address)))
    }

    #[inline]
    pub fn cost<'p>(&self, step: &'p Step) -> &'p Cost {
        step.cost.get_or_init(|| {
            let (gpu, layout) = (self.kernel.gpu, self.kernel.layout());
            let (inst, _) = Inst::decode(gpu, self.bytes(step.address)).expect("it was decoded before");
            let site = Site::new(&inst, gpu, layout, step.address, step.next);
            Box::new(Cost::of(&inst, &site, &step.facts, step.traffic))
        })
    }

    /// Asks the host for the instruction at `pc`, which may be about to run.
    #[inline(always)]
    pub fn prefetch(&self, pc: u64) {
        if let Some(step) = self.steps.get(pc.wrapping_sub(self.start) as usize / 4).and_then(OnceLock::get) {
            crate::simd::prefetch(&**step);
        }
    }

    fn bytes(&self, address: u64) -> &[u8] {
        self.text.bytes.get(address.wrapping_sub(self.start) as usize..).unwrap_or_default()
    }

    #[cold]
    fn prepare(&self, address: u64) -> Result<Box<Step>, Violation> {
        let gpu = self.kernel.gpu;
        let (inst, size) = Inst::decode(gpu, self.bytes(address)).map_err(|error| error.to_string())?;
        verify(gpu, &inst).map_err(|error| format!("illegal instruction: {error}"))?;
        let (layout, next) = (self.kernel.layout(), address + size as u64);
        let site = Site::new(&inst, gpu, layout, address, next);
        site.check_registers()?;
        let facts = Arc::new(Facts::of(&site));
        let (traffic, action) = (Traffic::of(&facts, site.chip), execute::action(&site)?);
        let does_work = !inst.opcode.is(Flags::PADDING);
        let (cost, transitions) = (OnceLock::new(), Transitions::default());
        let is_coherent = facts.is_vmem() && facts.is_coherent && inst.opcode.is(Flags::LOAD | Flags::STORE);
        let (synchronises, dependence) = (is_coherent || inst.opcode.is(Flags::ATOMIC), Dependence::of(&inst, &site));
        let (uses_counters, touched) = (traffic != Traffic::None || facts.orders_memory, facts.touched);
        let keeps_lanes = !facts.writes.meets(&RegisterSet::EXEC) && dependence.can_be_summarised();
        let is_alu = !uses_counters && keeps_lanes && execute::is_arithmetic(&site);
        Ok(Box::new(Step {
            action: action.into(),
            is_alu,
            alu_block: OnceLock::new(),
            transitions,
            next,
            does_work,
            synchronises,
            uses_counters,
            dependence,
            touched,
            address,
            facts,
            traffic,
            cost,
        }))
    }

    pub fn fault(&self, group: [u32; 3], wave: u32, address: u64, violation: Violation) -> Fault {
        let Violation { rule, name, earlier, fix } = violation;
        let (instruction, earlier) = (self.locate(address), earlier.map(|address| self.locate(address)));
        let kernel = self.kernel.metadata.name.clone();
        Fault { kernel, group, wave, instruction, rule, name, fix, earlier, warnings: Vec::new() }
    }

    pub fn locate(&self, address: u64) -> Location {
        Location::new(self.kernel.gpu, address.wrapping_sub(self.text.base), self.bytes(address), &self.text.lines)
    }
}
