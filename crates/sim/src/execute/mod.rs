//! What each instruction does.
//!
//! An instruction is turned, once, into an [`Action`]: a closure that has its operands and modifiers resolved.
//! Semantics are found by mnemonic, and follow the pseudo-code of AMD's instruction set manuals.

pub mod access;
pub mod address;
mod atomic;
mod control;
mod lanes;
pub mod matrix;
mod scalar;
pub mod site;
mod typed;
mod vector;

use planish_amdgpu_isa::{Flags, Unit};

pub use self::control::DEALLOC_VGPRS;
use self::site::Site;
pub use self::vector::Type;
use crate::Observer;
use crate::check::in_flight::{InFlight, Unsettled};
use crate::check::races::Races;
use crate::check::unwritten::{Marks, Suspect, Written};
use crate::check::{Broken, Counters};
use crate::dispatch::Dispatch;
use crate::host::Host;
use crate::memory::{Junk, Memory};
use crate::timing::Transfer;
use crate::wave::Wave;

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

pub type Action = Box<dyn Fn(&mut Context) -> Result<Flow, Broken> + Send + Sync>;

/// What lasts for a whole launch.
pub struct Device<'m> {
    pub memory: Memory<'m>,
    pub junk: Junk,
    /// Bytes of scratch that each lane has.
    pub scratch_size: usize,
    /// Whether the waves of a group may sit behind different caches.
    pub groups_span_caches: bool,
    /// Those of the current instruction.
    pub warnings: Vec<Broken>,
    /// Those of the current turn.
    pub suspects: Vec<Suspect>,
    host: Option<Host>,
    /// That of the current instruction, if the launch is being timed.
    pub transfer: Option<Transfer>,
    lanewise: vector::Workspace,
    matrices: matrix::Workspace,
}

impl<'m> Device<'m> {
    pub fn new(memory: Memory<'m>, dispatch: &Dispatch) -> Self {
        let (junk, warnings, suspects, transfer, lanewise, matrices) = Default::default();
        let (scratch_size, host) = (dispatch.scratch_size() as usize, dispatch.host_buffer.map(Host::new));
        let groups_span_caches = !dispatch.chip.is_cdna() || dispatch.kernel.gpu.tgsplit();
        Self { memory, junk, scratch_size, groups_span_caches, warnings, suspects, host, transfer, lanewise, matrices }
    }

    /// Answers the calls that waves have made to the host.
    pub fn serve_host(&mut self, observer: &mut dyn Observer) -> Result<(), String> {
        self.host.as_mut().map_or(Ok(()), |host| host.serve(&mut self.memory, observer))
    }
}

/// What the waves of a group share.
#[derive(Default)]
pub struct Shared {
    pub lds: Vec<u8>,
    pub written: Written,
    /// A bit for each wave that has signalled the barrier.
    pub arrived: u32,
    pub unsettled: Unsettled,
    pub races: Races,
}

impl Shared {
    pub fn new(waves: u32) -> Self {
        Self { races: Races::new(waves), ..Self::default() }
    }
}

/// Everything that an instruction can touch.
pub struct Context<'a, 'm> {
    /// The address of the instruction.
    pub address: u64,
    pub wave: &'a mut Wave,
    pub counters: &'a mut Counters,
    pub in_flight: &'a mut InFlight,
    pub marks: &'a mut Marks,
    pub group: &'a mut Shared,
    pub device: &'a mut Device<'m>,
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

/// The action of an instruction, or of a dual-issue pair.
pub fn action(site: &Site, partner: Option<&Site>) -> Result<Action, Broken> {
    let action = match site.opcode.unit() {
        Unit::Salu => control::action(site).or_else(|| scalar::action(site)).or_else(|| vector::action(site, None)),
        Unit::Valu if site.opcode.is(Flags::MATRIX) => matrix::action(site),
        Unit::Valu => lanes::action(site).or_else(|| vector::action(site, partner)),
        Unit::Lds => lanes::action(site).or_else(|| access::action(site)),
        Unit::Smem | Unit::Vmem | Unit::Flat => control::action(site).or_else(|| access::action(site)),
        Unit::Export => None,
    };
    action.ok_or_else(|| format!("the simulator does not model this form of {}", site.gpu.mnemonic(site.opcode)).into())
}
