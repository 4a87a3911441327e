//! Taint analysis: follows values that were never written, lane by lane, to the stores and branches that they reach.
//!
//! It is conservative: a result is tainted if any source is. [`crate::triage`] has the last word.

use std::hash::{BuildHasher, Hash};

use planish_amdgpu_isa::{Flags, Inst, Opcode, Operand, OperandType, Registers, Role, Unit};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::Rule;
use crate::instruction::{Addresses, Scalar, Site, Space};
use crate::memory::nearest_address;
use crate::number::low_bits;
use crate::rules::Violation;
use crate::wave::{MAX_LANES, Wave, lanes_of};

/// For each dword that an access moves, the lanes whose value was never written.
pub type DataTaint = [u64; 4];

/// Whether this register is a part of EXEC. In wave32 the high half is a register like any other.
fn is_exec(unit: u16, lanes: usize) -> bool {
    unit == Registers::EXEC || (unit == Registers::EXEC + 1 && lanes == MAX_LANES)
}

/// A store to global memory, a branch or a change of EXEC, that a tainted value has reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sink {
    pub group: [u32; 3],
    pub wave: u32,
    pub address: u64,
    /// The instruction that first read the value.
    pub origin: u64,
    pub is_store: bool,
    /// A hash of what it did.
    pub digest: u64,
}

impl Sink {
    pub fn new(address: u64, origin: u64, is_store: bool, effect: impl Hash) -> Self {
        Self { group: [0; 3], wave: 0, address, origin, is_store, digest: FxBuildHasher.hash_one(effect) }
    }

    pub fn to_violation(self) -> Violation {
        let what = if self.is_store { "what it stores, or where," } else { "the way that the wave takes" };
        let rule = format!("{what} depends on a value that was never written");
        Violation { earlier: Some(self.origin).filter(|&origin| origin != self.address), ..rule.into() }
            .named(Rule::UnwrittenValue)
    }
}

/// The first sinks at each instruction, in the order in which they ran.
#[derive(Default)]
pub struct Sinks {
    pub list: Vec<Sink>,
    counts: FxHashMap<u64, u32>,
}

impl Sinks {
    const FOR_EACH_INSTRUCTION: u32 = 256;

    pub fn add(&mut self, sink: Sink) {
        let count = self.counts.entry(sink.address).or_default();
        if *count < Self::FOR_EACH_INSTRUCTION {
            *count += 1;
            self.list.push(sink);
        }
    }
}

/// Which lanes of its sources a result depends on.
#[derive(Clone, Copy)]
enum Reach {
    /// The same lane, if it is active.
    Active,
    /// The same lane. In a scalar register that is not a mask, every lane is tainted alike.
    Every,
    Inactive,
    AnyActive,
    Any,
    ReadLane(Option<Scalar>),
    WriteLane(Scalar),
}

/// How an instruction's results depend on its sources. Loads and stores see to their own.
pub struct Dependence {
    sources: SmallVec<[u16; 8]>,
    /// Each result, with a bit for each source that it depends on.
    results: SmallVec<[(u16, u64); 2]>,
    reach: Reach,
    /// It is a branch.
    branches: bool,
}

impl Dependence {
    /// Whether a [`Summary`] can stand for it.
    pub fn can_be_summarised(&self) -> bool {
        !matches!(self.reach, Reach::WriteLane(_))
    }

    pub fn of(inst: &Inst, site: &Site) -> Self {
        let is_access =
            matches!(site.opcode.unit(), Unit::Vmem | Unit::Flat | Unit::Lds) && !site.opcode.is(Flags::CROSS_LANE);
        let (mut sources, mut results, lanes) = (SmallVec::new(), SmallVec::new(), site.gpu.wave_size() as usize);
        for half in inst.halves().map_or(vec![*inst], Vec::from).iter().filter(|_| !is_access) {
            let first = sources.len();
            let mut low = 0;
            for (unit, is_high) in sources_of(half, site).filter(|&(unit, _)| !is_exec(unit, lanes)).take(60) {
                low |= u64::from(!is_high) << (sources.len() % 64);
                sources.push(unit);
            }
            let all = (first..sources.len()).fold(0, |all, index| all | 1 << (index % 64));
            let is_carried = ["v_mad_u64", "v_mad_i64", "v_lshl_add_u64", "v_lshlrev_b64", "v_mov_b64", "s_mov_b64"]
                .iter()
                .any(|name| site.name.starts_with(name));
            let units = half.writes(site.gpu).into_iter().flat_map(Registers::units).enumerate();
            results.extend(units.map(|(index, unit)| (unit as u16, if is_carried && index == 0 { low } else { all })));
        }
        let branches =
            site.opcode.is(Flags::BRANCH) || matches!(site.opcode, Opcode::S_SETPC_B64 | Opcode::S_SWAPPC_B64);
        Self { sources, results, reach: reach(site), branches }
    }
}

/// What an ALU block does to the taint, if none of its inputs is tainted.
#[derive(Default)]
pub struct Summary {
    /// The registers that it reads before it writes them, and those that it writes.
    inputs: SmallVec<[u16; 16]>,
    results: SmallVec<[u16; 16]>,
    /// It reads or writes idle lanes.
    needs_every_lane: bool,
}

impl Summary {
    pub fn add(&mut self, dependence: &Dependence) {
        self.needs_every_lane |= matches!(dependence.reach, Reach::Any | Reach::ReadLane(_));
        for unit in &dependence.sources {
            if !self.inputs.contains(unit) && !self.results.contains(unit) {
                self.inputs.push(*unit);
            }
        }
        for (unit, _) in &dependence.results {
            if !self.results.contains(unit) {
                self.results.push(*unit);
            }
        }
    }
}

/// The registers that are read, each with whether it is not the first of its operand.
fn sources_of(inst: &Inst, site: &Site) -> impl Iterator<Item = (u16, bool)> {
    let (mut reads, modifiers) = (inst.reads(site.gpu), inst.modifiers);
    // A register of which a part is written counts as written, and so does one that DPP leaves some lanes of.
    let accumulates = inst.opcode.is(Flags::READS_DST) && inst.opcode != Opcode::V_WRITELANE_B32;
    let keeps_part =
        inst.opcode.operands().first().is_some_and(|result| result.ty.bits() == 16) || site.name.contains("cvt");
    if inst.reads_destination() && inst.registers(site.gpu, 0).is_some() && (!accumulates || keeps_part) {
        reads.remove(0);
    }
    // Packed `f32` often takes both of its elements from the first register of a pair.
    for slot in site.uses().filter(|slot| slot.ty == OperandType::PackedF32) {
        let is_low = (modifiers.op_sel() | modifiers.op_sel_hi()) & slot.bit == 0;
        let pair = reads.iter_mut().find(|pair| is_low && Some(pair.first) == slot.operand.unit() && pair.count == 2);
        pair.into_iter().for_each(|pair| pair.count = 1);
    }
    reads.into_iter().flat_map(|registers| registers.units().enumerate().map(|(index, unit)| (unit as u16, index != 0)))
}

fn reach(site: &Site) -> Reach {
    let lane = || site.scalar(site.slot(Role::Src1)?, false);
    let names_exec = |role| site.slot(role).is_some_and(|slot| slot.operand == Operand::EXEC);
    match site.name {
        "v_readfirstlane_b32" => Reach::ReadLane(None),
        "v_readlane_b32" => Reach::ReadLane(lane()),
        "v_writelane_b32" => lane().map_or(Reach::Any, Reach::WriteLane),
        "s_and_not1_b32" | "s_and_not1_b64" if names_exec(Role::Src1) => Reach::Inactive,
        "s_and_b32" | "s_and_b64" if names_exec(Role::Src0) || names_exec(Role::Src1) => Reach::Active,
        "s_and_saveexec_b32" | "s_and_saveexec_b64" => Reach::Active,
        _ if site.opcode.is(Flags::MATRIX) => Reach::Any,
        _ if site.opcode.is(Flags::CROSS_LANE) || site.modifiers.is_dpp() => Reach::AnyActive,
        _ if site.opcode.unit() == Unit::Valu => Reach::Active,
        _ => Reach::Every,
    }
}

/// Which bytes of LDS hold a value that was written: all ones for those that do. Those past the end do not.
#[derive(Clone, Default)]
pub struct Written(Vec<u8>);

impl Written {
    /// Follows a store by these lanes.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, all: &Addresses, lanes: u64, tainted: &DataTaint) {
        for start in lanes_of(lanes).map(|lane| all.lds(lane)) {
            if self.0.len() < start + N {
                self.0.resize((start + N).next_multiple_of(1024), 0);
            }
            self.0[start..start + N].copy_from_slice(&[u8::MAX; N]);
        }
        for (dword, tainted) in tainted.iter().enumerate().take(N.div_ceil(4)) {
            lanes_of(lanes & tainted).for_each(|lane| self.0[all.lds(lane) + 4 * dword..][..N.min(4)].fill(0));
        }
    }

    /// The same the other way, for a load.
    #[inline(always)]
    pub fn load<const N: usize>(&self, all: &Addresses, lanes: u64, tainted: &mut DataTaint) {
        for lane in lanes_of(lanes) {
            if self.0.get(all.lds(lane)..all.lds(lane) + N).is_none_or(|bytes| *bytes != [u8::MAX; N]) {
                self.load_lane(lane, all.lds(lane), N, tainted);
            }
        }
    }

    #[cold]
    fn load_lane(&self, lane: usize, start: usize, size: usize, tainted: &mut DataTaint) {
        (0..size).for_each(|at| tainted[at / 4] |= u64::from(self.0.get(start + at) != Some(&u8::MAX)) << lane);
    }
}

/// The unwritten values in one wave's registers.
pub struct Taint {
    /// For each register, numbered as [`Registers`] does.
    lanes: Box<[u64; Registers::UNITS]>,
    /// The low bits of the address of the instruction that first read the value, plus one; 0 if none has.
    origins: Box<[u32; Registers::UNITS]>,
}

/// Nothing has been written.
impl Default for Taint {
    fn default() -> Self {
        let (lanes, origins) = (Box::new([u64::MAX; Registers::UNITS]), Box::new([0; Registers::UNITS]));
        Self { lanes, origins }
    }
}

impl Taint {
    /// Takes these lanes of a register to be written.
    pub fn clear(&mut self, unit: u16, lanes: u64) {
        self.lanes[usize::from(unit)] &= !lanes;
    }

    /// Taints the results of the instruction at `address`, which is about to run. If a tainted value decides a branch or EXEC,
    /// returns its origin.
    #[inline(always)]
    pub fn step(&mut self, dependence: &Dependence, wave: &Wave, address: u64) -> Option<u64> {
        let tainted = dependence.sources.iter().fold(0, |tainted, &unit| tainted | self.lanes[usize::from(unit)]);
        let exec = wave.exec();
        let (relevant, written) = match dependence.reach {
            Reach::Active | Reach::AnyActive => (exec, exec),
            Reach::WriteLane(_) => return self.spread(dependence, wave, address),
            Reach::Any => (low_bits(wave.lanes() as u32), u64::MAX),
            _ => (u64::MAX, u64::MAX),
        };
        if tainted & relevant != 0 {
            return self.spread(dependence, wave, address);
        }
        for &(unit, _) in &dependence.results {
            self.lanes[usize::from(unit)] &= if unit >= Registers::FIRST_VGPR { !written } else { 0 };
        }
        None
    }

    /// The same for an ALU block that leaves EXEC alone. If an input is tainted, it does nothing and returns false.
    #[inline(always)]
    pub fn skip(&mut self, summary: &Summary, wave: &Wave) -> bool {
        let exec = wave.exec();
        let lanes = |unit: u16| if unit >= Registers::FIRST_VGPR { exec } else { u64::MAX };
        let tainted =
            summary.inputs.iter().fold(0, |tainted, &unit| tainted | self.lanes[usize::from(unit)] & lanes(unit));
        if tainted != 0 || (summary.needs_every_lane && exec != low_bits(wave.lanes() as u32)) {
            return false;
        }
        summary.results.iter().for_each(|&unit| self.clear(unit, lanes(unit)));
        true
    }

    #[cold]
    fn spread(&mut self, dependence: &Dependence, wave: &Wave, address: u64) -> Option<u64> {
        let (exec, all) = (wave.exec(), |tainted: u64| if tainted == 0 { 0 } else { u64::MAX });
        let bit = |lane: Scalar| 1 << (lane.read(wave) as usize % wave.lanes());
        let (relevant, written, is_spread) = match dependence.reach {
            Reach::Active => (exec, exec, false),
            Reach::Every => (u64::MAX, u64::MAX, false),
            Reach::Inactive => (!exec & low_bits(wave.lanes() as u32), u64::MAX, false),
            Reach::AnyActive => (exec, exec, true),
            Reach::Any => (low_bits(wave.lanes() as u32), u64::MAX, true),
            Reach::ReadLane(lane) => (lane.map_or(exec & exec.wrapping_neg(), bit), u64::MAX, true),
            Reach::WriteLane(lane) => (u64::MAX, bit(lane), true),
        };
        let mut tainted = [0; 64];
        let (mut origin, mut branches) = (None, false);
        for (tainted, &unit) in tainted.iter_mut().zip(&dependence.sources) {
            *tainted = self.lanes[usize::from(unit)] & relevant;
            origin = origin.or((*tainted != 0).then(|| self.origin(unit, address)));
        }
        for &(unit, sources) in &dependence.results {
            let lanes = lanes_of(sources).fold(0, |lanes, source| lanes | tainted[source]);
            let (lanes, own) = (if is_spread { all(lanes) } else { lanes }, &mut self.lanes[usize::from(unit)]);
            match unit {
                _ if is_exec(unit, wave.lanes()) => branches |= lanes != 0,
                _ if unit >= Registers::FIRST_VGPR => *own = *own & !written | lanes & written,
                _ => *own = lanes,
            }
            if lanes != 0 {
                self.origins[usize::from(unit)] = origin.map_or(0, |origin| origin as u32 | 1);
            }
        }
        if branches {
            // What `saveexec` saves is the old EXEC, and the new one is judged here.
            let scalars = dependence.results.iter().filter(|&&(unit, _)| unit < Registers::FIRST_VGPR);
            scalars.for_each(|&(unit, _)| self.lanes[usize::from(unit)] = 0);
        }
        origin.filter(|_| branches || dependence.branches)
    }

    fn origin(&self, unit: u16, reader: u64) -> u64 {
        match self.origins[usize::from(unit)] {
            0 => reader,
            low => nearest_address(reader, low & !1),
        }
    }

    /// The tainted lanes of these registers, and the origin of one.
    fn tainted(&self, units: &[u16], active: u64, reader: u64) -> (u64, u64) {
        units.iter().fold((0, 0), |(lanes, origin), &unit| match self.lanes[usize::from(unit)] & active {
            0 => (lanes, origin),
            more => (lanes | more, self.origin(unit, reader)),
        })
    }

    /// Follows the load at `address` into the registers from `first`. `tainted` has the lanes of each that found no value.
    #[inline]
    pub fn load(&mut self, address: u64, all: &Addresses, first: u16, tainted: &[u64], pointers: &[u16]) {
        let (wild, origin) = self.tainted(pointers, all.lanes, address);
        for (unit, tainted) in (usize::from(first)..).zip(tainted.iter().map(|tainted| tainted | wild)) {
            self.lanes[unit] = self.lanes[unit] & !all.lanes | tainted;
            if tainted != 0 {
                self.origins[unit] = if wild == 0 { address } else { origin } as u32 | 1;
            }
        }
    }

    /// Takes these lanes of so many registers to be written.
    pub fn clear_tuple(&mut self, first: u16, count: usize, lanes: u64) {
        (first..).take(count).for_each(|unit| self.clear(unit, lanes));
    }

    /// The store or atomic at `address` is a sink if its pointers are tainted, or its data if that goes to global memory.
    pub fn store(
        &self,
        address: u64,
        all: &Addresses,
        [data, pointers]: [&[u16]; 2],
        values: impl Fn(usize) -> u128,
    ) -> Option<Sink> {
        let (wild, origin) = self.tainted(pointers, all.lanes, address);
        let (tainted, data_origin) = self.tainted(data, all.lanes, address);
        let is_whole = |lane: usize| all.whole >> lane & 1 == 1;
        let is_global = |&lane: &usize| all.space.resolve(all.at[lane]).0 == Space::Global && is_whole(lane);
        let leaked: Vec<_> = lanes_of(tainted).filter(is_global).map(values).collect();
        (wild != 0 || !leaked.is_empty()).then(|| {
            let places: Vec<_> = lanes_of(wild).map(|lane| is_whole(lane).then_some(all.at[lane])).collect();
            Sink::new(address, if wild == 0 { data_origin } else { origin }, true, (places, leaked))
        })
    }

    /// The tainted lanes of each of these registers.
    pub fn of(&self, units: &[u16]) -> DataTaint {
        std::array::from_fn(|at| units.get(at).map_or(0, |&unit| self.lanes[usize::from(unit)]))
    }
}
