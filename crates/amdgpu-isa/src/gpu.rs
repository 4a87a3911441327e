//! A processor in one configuration, and the limits that follow from it.

use std::fmt;

use crate::processor::InstructionSet;
use crate::{Family, Feature, Processor};

/// Whether code needs a mode of the chip on, needs it off, or runs either way. The values are those of `e_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported,
    Any,
    Off,
    On,
}

/// Why a processor name, feature string or `e_flags` was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GpuError {
    #[error("unknown processor '{0}'; the processors are {names}", names = processor_names())]
    UnknownProcessor(String),
    #[error("the code is for an unsupported processor (machine {0:#x}); the processors are {names}", names = processor_names())]
    UnknownMachine(u8),
    #[error("unknown feature '{0}'")]
    UnknownFeature(String),
    #[error("{processor} does not support '{feature}'")]
    UnsupportedFeature { processor: &'static str, feature: &'static str },
}

fn processor_names() -> String {
    Processor::all().iter().map(|processor| processor.name).collect::<Vec<_>>().join(", ")
}

/// What code is compiled for: a processor, a wave size and the modes that change the code.
///
/// It displays as a target id, such as `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gpu {
    features: u64,
    /// Its place in [`Processor::all`].
    pub(crate) processor: u8,
    family: Family,
    pub(crate) instructions: InstructionSet,
    wave64: bool,
    cumode: bool,
    tgsplit: bool,
    xnack: Setting,
    sramecc: Setting,
}

const WAVE32_ONLY: u64 = Feature::set(&[Feature::Vopd]);
const WAVE64_ONLY: u64 = Feature::set(&[Feature::PartialForwardingHazard, Feature::MaskWriteHazard]);
const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// The features that ask for plainer or more careful code: a name, the sign that asks, and what it sets or clears.
const RESTRICTIONS: [(&str, bool, Feature, bool); 5] = [
    ("fma-mix-insts", false, Feature::AvoidMixedFma, true),
    ("sdwa", false, Feature::AvoidSdwa, true),
    ("vopd", false, Feature::Vopd, false),
    ("packed-fp32-ops", false, Feature::PackedF32, false),
    ("precise-memory", true, Feature::PreciseMemory, true),
];

/// Each name in a list such as `+wavefrontsize64,-xnack`, and whether it is turned on.
pub fn each_feature(list: &str) -> impl Iterator<Item = (&str, bool)> {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| (item.strip_prefix(['+', '-']).unwrap_or(item), !item.starts_with('-')))
}

impl Gpu {
    /// From a processor's name and features in llc's form, such as `+wavefrontsize64,-xnack`. The last mention of a
    /// feature wins. Only the wave size and the modes change anything.
    pub fn new(name: &str, features: &str) -> Result<Self, GpuError> {
        let index = Processor::all().iter().position(|processor| processor.name == name);
        Self::of_processor(index.ok_or_else(|| GpuError::UnknownProcessor(name.into()))?).with_features(features)
    }

    /// From an ELF header, which does not give the wave size: see [`Gpu::with_wave_size`].
    pub fn from_e_flags(flags: u32) -> Result<Self, GpuError> {
        let machine = flags as u8;
        let index = Processor::all().iter().position(|processor| processor.machine == machine);
        let gpu = Self::of_processor(index.ok_or(GpuError::UnknownMachine(machine))?);
        let setting = |default, shift: u32| match (default, flags >> shift & 3) {
            (Setting::Any, 2) => Setting::Off,
            (Setting::Any, 3) => Setting::On,
            _ => default,
        };
        Ok(Self { xnack: setting(gpu.xnack, XNACK_SHIFT), sramecc: setting(gpu.sramecc, SRAMECC_SHIFT), ..gpu })
    }

    fn of_processor(index: usize) -> Self {
        let processor = &Processor::all()[index];
        let has = |feature| processor.features & Feature::set(&[feature]) != 0;
        let setting = |feature| if has(feature) { Setting::Any } else { Setting::Unsupported };
        let gpu = Self {
            features: processor.features,
            processor: index as u8,
            family: processor.family,
            instructions: processor.instructions,
            wave64: true,
            cumode: !has(Feature::Wave32),
            tgsplit: false,
            xnack: setting(Feature::Xnack),
            sramecc: setting(Feature::Sramecc),
        };
        gpu.with_wave_size(32)
    }

    /// Applies more features. A name that LLVM does not know is an error.
    pub fn with_features(self, features: &str) -> Result<Self, GpuError> {
        match each_feature(features).find(|(name, _)| self.has_in_llvm(name).is_none()) {
            Some((name, _)) => Err(GpuError::UnknownFeature(name.into())),
            None => self.with_modes_of(features),
        }
    }

    /// Whether LLVM gives the processor a feature. `None` if it knows no such feature.
    pub fn has_in_llvm(self, name: &str) -> Option<bool> {
        const TABLE: &str = include_str!("../tables/llvm-features.txt");
        let row_at = |at: usize| TABLE[at + name.len()..].strip_prefix(':').filter(|_| TABLE[..at].ends_with('\n'));
        let row = memchr::memmem::find_iter(TABLE.as_bytes(), name).find_map(row_at)?;
        Some(row.lines().next()?.split_whitespace().any(|start| self.name().starts_with(start)))
    }

    /// Adds the restrictions that these features ask for, and lifts none. The wave size must be final.
    pub fn with_restrictions_of<'a>(mut self, features: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let mut last = [None; RESTRICTIONS.len()];
        for (name, on) in features {
            if let Some(row) = RESTRICTIONS.iter().position(|row| row.0 == name) {
                last[row] = Some(on);
            }
        }
        for ((_, sign, feature, value), last) in RESTRICTIONS.into_iter().zip(last) {
            if last == Some(sign) {
                self.set(feature, value);
            }
        }
        self
    }

    /// Takes the wave size and the modes from a list of features, and passes over the rest.
    pub fn with_modes_of(mut self, features: &str) -> Result<Self, GpuError> {
        let (mut wave32, mut wave64) = (None, None);
        for (name, on) in each_feature(features) {
            let setting = if on { Setting::On } else { Setting::Off };
            match name {
                "wavefrontsize32" => wave32 = Some(on),
                "wavefrontsize64" => wave64 = Some(on),
                "cumode" => self = self.with_modes(on, self.tgsplit),
                "tgsplit" => self = self.with_modes(self.cumode, on),
                "xnack" if self.has(Feature::Xnack) => self.xnack = setting,
                "sramecc" if self.has(Feature::Sramecc) => self.sramecc = setting,
                "real-true16" if self.has(Feature::True16) => self.set(Feature::True16Syntax, on),
                _ => {}
            }
        }
        let unsupported = |feature| Err(GpuError::UnsupportedFeature { processor: self.name(), feature });
        match (wave32, wave64) {
            (Some(true), Some(true)) => unsupported("+wavefrontsize32,+wavefrontsize64"),
            (Some(true), _) if !self.has(Feature::Wave32) => unsupported("+wavefrontsize32"),
            (Some(true), _) | (None, Some(false)) => Ok(self.with_wave_size(32)),
            (_, Some(true)) | (Some(false), None) => Ok(self.with_wave_size(64)),
            _ => Ok(self),
        }
    }

    fn set(&mut self, feature: Feature, on: bool) {
        self.features = self.features & !Feature::set(&[feature]) | u64::from(on) << feature as u32;
    }

    pub(crate) fn with_modes(self, cumode: bool, tgsplit: bool) -> Self {
        Self { cumode: cumode || !self.has(Feature::Wave32), tgsplit: tgsplit && self.has(Feature::TgSplit), ..self }
    }

    /// The same with waves of 32 or 64 lanes. A chip that has only one size keeps it.
    pub fn with_wave_size(self, lanes: u32) -> Self {
        let wave64 = lanes == 64 || !self.has(Feature::Wave32);
        let sized = self.processor().features & if wave64 { WAVE64_ONLY } else { WAVE32_ONLY };
        Self { wave64, features: self.features & !(WAVE32_ONLY | WAVE64_ONLY) | sized, ..self }
    }

    pub fn processor(self) -> &'static Processor {
        &Processor::all()[usize::from(self.processor)]
    }

    pub fn name(self) -> &'static str {
        self.processor().name
    }

    #[inline]
    pub fn family(self) -> Family {
        self.family
    }

    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
    }

    /// Lanes in a wave: 32 or 64.
    #[inline]
    pub fn wave_size(self) -> u32 {
        if self.wave64 { 64 } else { 32 }
    }

    #[inline]
    pub fn is_wave64(self) -> bool {
        self.wave64
    }

    /// Whether a group stays on one compute unit, as against a work-group processor. Always true on CDNA.
    pub fn cumode(self) -> bool {
        self.cumode
    }

    pub fn tgsplit(self) -> bool {
        self.tgsplit
    }

    /// Whether memory instructions may be replayed, so that a clause must not overwrite its own inputs.
    pub fn may_replay(self) -> bool {
        matches!(self.xnack, Setting::Any | Setting::On)
    }

    pub fn sramecc(self) -> Setting {
        self.sramecc
    }

    /// The `e_flags` of a code object.
    pub fn e_flags(self) -> u32 {
        u32::from(self.processor().machine)
            | (self.xnack as u32) << XNACK_SHIFT
            | (self.sramecc as u32) << SRAMECC_SHIFT
            | u32::from(self.processor().is_generic()) << GENERIC_VERSION_SHIFT
    }

    /// How many SGPRs an instruction can name, from `s0`.
    #[inline]
    pub fn addressable_sgprs(self) -> u32 {
        if self.family == Family::Gfx9 { 102 } else { 106 }
    }

    /// How many vector registers a wave can name, VGPRs and AGPRs together. Each kind has at most 256.
    pub fn addressable_vgprs(self) -> u32 {
        if self.has(Feature::Agprs) { 512 } else { 256 }
    }

    /// The SGPRs that a wave is given beyond those that it names: VCC, the XNACK mask and the flat scratch base.
    pub fn hidden_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        match self.family {
            Family::Gfx9 if uses_flat_scratch || self.has(Feature::ArchitectedScratch) => 6,
            Family::Gfx9 if self.may_replay() => 4,
            _ => 2 * u32::from(uses_vcc),
        }
    }

    /// The vector registers that a wave takes from the file, for so many VGPRs and AGPRs.
    pub fn total_vgprs(self, vgprs: u32, agprs: u32) -> u32 {
        if agprs == 0 { vgprs } else { vgprs.next_multiple_of(4) + agprs }
    }

    /// Vector registers a lane in one SIMD.
    pub fn vgpr_file(self) -> u32 {
        self.processor().vgpr_file >> u32::from(self.is_doubled())
    }

    /// The step in which vector registers are handed to a wave.
    pub fn vgpr_granule(self) -> u32 {
        self.processor().vgpr_granule >> u32::from(self.is_doubled())
    }

    /// The unit in which a kernel descriptor counts vector registers.
    pub fn vgpr_encoding_granule(self) -> u32 {
        8 >> u32::from(self.is_doubled())
    }

    /// Whether a wave is twice as wide as the SIMD's registers.
    fn is_doubled(self) -> bool {
        self.wave64 && self.has(Feature::Wave32)
    }

    /// The most waves that one SIMD holds.
    pub fn max_waves(self) -> u32 {
        if self.family == Family::Gfx9 { 8 } else { 16 }
    }

    /// How many SIMDs share the waves of a group.
    pub fn simds(self) -> u32 {
        if self.has(Feature::Wave32) && self.cumode { 2 } else { 4 }
    }

    /// The LDS bytes that the groups on those SIMDs share.
    pub fn lds_pool(self) -> u32 {
        self.max_lds() << u32::from(!self.cumode)
    }

    /// The most LDS bytes of one group.
    pub fn max_lds(self) -> u32 {
        self.processor().lds_bytes
    }

    /// The most scratch bytes of one lane.
    pub fn max_scratch(self) -> u32 {
        self.processor().scratch_bytes / self.wave_size()
    }

    /// Waves a SIMD, as limited by [`Gpu::total_vgprs`].
    pub fn waves_by_vgprs(self, vgprs: u32) -> u32 {
        (self.vgpr_file() / vgprs.max(1).next_multiple_of(self.vgpr_granule())).min(self.max_waves())
    }

    /// Waves a SIMD, as limited by SGPRs, the hidden ones included.
    pub fn waves_by_sgprs(self, sgprs: u32) -> u32 {
        self.max_waves() - u32::from(self.family == Family::Gfx9 && sgprs > 100)
    }

    /// Waves a SIMD, as limited by the LDS bytes of a group of so many lanes.
    pub fn waves_by_lds(self, bytes: u32, group_size: u32) -> u32 {
        let granule = self.processor().lds_granule;
        let Some(groups) = (self.lds_pool() / granule).checked_div(bytes.div_ceil(granule)) else {
            return self.max_waves();
        };
        (groups * group_size.div_ceil(self.wave_size())).div_ceil(self.simds()).min(self.max_waves())
    }

    /// What is left of so many waves a SIMD, since a group of so many lanes is resident whole or not at all.
    pub fn waves_in_whole_groups(self, waves: u32, group_size: u32) -> u32 {
        let in_group = group_size.div_ceil(self.wave_size()).max(1);
        (waves * self.simds() / in_group * in_group).div_ceil(self.simds())
    }

    /// The waves a SIMD that must fit for a group of so many lanes to be launched at all.
    pub fn waves_for_group(self, group_size: u32) -> u32 {
        group_size.div_ceil(self.wave_size()).div_ceil(self.simds()).max(1)
    }

    /// The most vector registers with which so many waves fit in a SIMD.
    pub fn vgpr_budget(self, waves: u32) -> u32 {
        let share = self.vgpr_file() / waves.clamp(1, self.max_waves());
        (share - share % self.vgpr_granule()).min(self.addressable_vgprs())
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::On => write!(f, ":{name}+")?,
                Setting::Off => write!(f, ":{name}-")?,
                Setting::Unsupported | Setting::Any => {}
            }
        }
        Ok(())
    }
}
