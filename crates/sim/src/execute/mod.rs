//! What each instruction does.
//!
//! An instruction is turned, once, into an [`Action`]: a closure that has its operands and modifiers resolved.
//! Semantics are found by mnemonic, and follow the pseudo-code of AMD's instruction set manuals.

mod access;
mod atomic;
mod control;
mod data;
mod fork;
mod global;
mod lanes;
mod lds;
mod load_store;
mod matrix;
mod scalar;
mod scratch;
mod typed;
mod update;
mod vector;

use planish_amdgpu_isa::{Flags, Gpu, Unit};

pub use self::fork::{Global, Log, Rerun};
pub use self::scratch::Scratch;
use crate::check::{
    AcrossBarrier, Counters, Findings, GroupClock, InFlight, Injector, LdsDetector, Sink, Taint, WaveClock, WaveId,
    Written,
};
use crate::chip::Chip;
use crate::cost::Transfer;
use crate::host::Host;
use crate::instruction::Site;
use crate::memory::Junk;
use crate::rules::{Levels, Violation};
use crate::simd::Simd;
use crate::wave::Wave;
use crate::{Level, Observer, Rule};

/// What the scheduler must do after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// The wave is probably waiting for another.
    Yield,
    Barrier {
        signal: bool,
        wait: bool,
    },
    End,
}

pub type Action = Box<dyn Fn(&mut Context) -> Result<Flow, Violation> + Send + Sync>;

/// What one thread keeps for a whole run of a launch.
pub struct Core<'r, 'm> {
    pub global: Global<'r, 'm>,
    pub junk: Junk,
    /// Bytes of scratch that each lane has.
    pub scratch_size: usize,
    /// Whether the waves of a group may sit behind different caches.
    pub groups_span_caches: bool,
    pub levels: Levels,
    /// Those of the current instruction.
    pub warnings: Vec<Violation>,
    /// Those of the current time slice.
    pub sinks: Vec<Sink>,
    /// Races in LDS, and stale scalar loads.
    pub findings: Findings,
    /// Why the run was given up. The error that ends it then means nothing.
    pub rerun: Option<Rerun>,
    pub injector: Option<&'r Injector>,
    pub host: Option<Host>,
    /// That of the current instruction, if the launch is being timed.
    pub transfer: Option<Transfer>,
    simd: Simd,
    touched: global::Touched,
    lanewise: vector::Workspace,
    matrices: matrix::Workspace,
}

impl<'r, 'm> Core<'r, 'm> {
    pub fn new(global: Global<'r, 'm>, gpu: Gpu, scratch_size: usize, levels: Levels) -> Self {
        Self {
            global,
            junk: Junk::default(),
            scratch_size,
            groups_span_caches: !Chip::of(gpu).is_cdna() || gpu.tgsplit(),
            levels,
            warnings: Vec::new(),
            sinks: Vec::new(),
            findings: Findings::default(),
            rerun: None,
            injector: None,
            host: None,
            transfer: None,
            simd: Simd::best(),
            touched: global::Touched::default(),
            lanewise: Default::default(),
            matrices: Default::default(),
        }
    }

    /// Answers the calls that waves have made to the host.
    pub fn serve_host(&mut self, observer: &mut dyn Observer) -> Result<(), Violation> {
        let Some(host) = &mut self.host else { return Ok(()) };
        Ok(host.serve(self.global.own()?, observer)?)
    }

    /// Does what the level of a broken rule asks.
    #[cold]
    pub fn report(&mut self, rule: Rule, violation: impl FnOnce() -> Violation) -> Result<(), Violation> {
        match self.levels.of(rule) {
            Level::Error => return Err(violation().named(rule)),
            Level::Warn => self.warnings.push(violation().named(rule)),
            Level::Off => {}
        }
        Ok(())
    }

    /// Those that name no rule break `otherwise`.
    #[inline]
    pub fn report_all(&mut self, violations: Vec<Violation>, otherwise: Rule) -> Result<(), Violation> {
        violations.into_iter().try_for_each(|violation| self.report(violation.name.unwrap_or(otherwise), || violation))
    }

    #[cold]
    fn abandon(&mut self, rerun: Rerun) -> Violation {
        self.rerun = Some(rerun);
        "the launch must run again".into()
    }
}

/// What the waves of a group share.
#[derive(Default)]
pub struct Shared {
    /// The group's number in the launch.
    pub index: u32,
    pub lds: Vec<u8>,
    pub written: Written,
    /// A bit for each wave that has signalled the barrier.
    pub arrived: u32,
    pub across_barrier: AcrossBarrier,
    pub detector: LdsDetector,
    pub clock: GroupClock,
}

/// Everything that an instruction can touch.
pub struct Context<'a, 'r, 'm> {
    /// The address of the instruction.
    pub address: u64,
    pub wave: &'a mut Wave,
    pub scratch: &'a mut Scratch,
    pub counters: &'a mut Counters,
    pub in_flight: &'a mut InFlight,
    pub taint: &'a mut Taint,
    pub clock: &'a mut WaveClock,
    pub group: &'a mut Shared,
    pub core: &'a mut Core<'r, 'm>,
}

impl Context<'_, '_, '_> {
    fn id(&self) -> WaveId {
        WaveId { group: self.group.index, wave: self.wave.index as u8 }
    }
}

/// An action that changes only registers and cannot fail.
fn on_wave(change: impl Fn(&mut Wave) + Send + Sync + 'static) -> Action {
    Box::new(move |cx| {
        change(cx.wave);
        Ok(Flow::Continue)
    })
}

fn nothing() -> Action {
    on_wave(|_| {})
}

/// Whether an instruction's action only computes registers, and goes on to the next.
pub fn is_arithmetic(site: &Site) -> bool {
    site.opcode.unit() == Unit::Valu || (site.opcode.unit() == Unit::Salu && !control::is_control(site))
}

/// The action of an instruction, or of a dual-issue pair.
pub fn action(site: &Site) -> Result<Action, Violation> {
    let action = match site.opcode.unit() {
        Unit::Salu => control::action(site).or_else(|| scalar::action(site)).or_else(|| vector::action(site)),
        Unit::Valu if site.opcode.is(Flags::MATRIX) => matrix::action(site),
        Unit::Valu => lanes::action(site).or_else(|| vector::action(site)),
        Unit::Lds => lanes::action(site).or_else(|| load_store::action(site)),
        Unit::Smem | Unit::Vmem | Unit::Flat => control::action(site).or_else(|| load_store::action(site)),
        Unit::Export => None,
    };
    action.ok_or_else(|| format!("the simulator does not model this form of {}", site.gpu.mnemonic(site.opcode)).into())
}
