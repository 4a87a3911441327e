//! Instructions that move values between lanes, or that choose their registers as they run.

use planish_amdgpu_isa::{Extension, Modifiers, Registers, Role};

use super::{Action, Context, nothing, on_wave};
use crate::chip::Chip;
use crate::instruction::{Layout, Scalar, Site};
use crate::number::low_bits;
use crate::rules::Violation;
use crate::simd::{Simd, vectorised};
use crate::wave::{Lanes, M0, MAX_LANES, ROW, Wave, has_lane, lanes_of, map_lanes, row_of};

/// The lane that each lane reads. One at or past [`MAX_LANES`] is no lane.
type Pattern = [u8; MAX_LANES];
const NO_LANE: usize = MAX_LANES;

#[inline(always)]
fn pattern(source_of: impl Fn(usize) -> usize) -> Pattern {
    let mut pattern = [0; MAX_LANES];
    for (lane, source) in pattern.iter_mut().enumerate() {
        *source = source_of(lane) as u8;
    }
    pattern
}

/// Each lane's value from the lane of `register` that `pattern` names, or zero if that is not `readable`.
#[inline(always)]
fn gather(wave: &Wave, register: u16, pattern: &Pattern, readable: u64) -> Lanes {
    // The rows past the wave's stay zero, for the lanes that read no lane.
    let (column, mut values, mut moved) = (wave.column(register), [[0; ROW]; 4], [0; MAX_LANES]);
    map_lanes!(values[..wave.rows], |_, row, lane| if has_lane(row_of(readable, row), lane) {
        column[row][lane]
    } else {
        0
    });
    for (moved, sources) in moved.as_chunks_mut::<ROW>().0.iter_mut().zip(pattern.as_chunks::<ROW>().0).take(wave.rows)
    {
        for (moved, &source) in moved.iter_mut().zip(sources) {
            *moved = values.as_flattened()[usize::from(source) % (4 * ROW)];
        }
    }
    moved
}

/// The lanes whose source is `readable`.
#[inline(always)]
fn served(pattern: &Pattern, readable: u64) -> u64 {
    let mut lanes = 0;
    for (lane, &source) in pattern.iter().enumerate() {
        lanes |= (readable.unbounded_shr(source.into()) & 1) << lane;
    }
    lanes
}

/// An action that changes only registers, compiled for the host's vector unit.
macro_rules! on_lanes {
    (|$wave:ident| $change:expr) => {{
        let simd = Simd::best();
        on_wave(move |$wave| vectorised!(simd, $change))
    }};
}

/// The lane pattern that DPP applies to an instruction's first source.
pub struct Dpp {
    source: u16,
    registers: u16,
    pattern: Pattern,
    /// The lanes that the row and bank masks let write.
    enabled: u64,
    /// The lanes that have a source, when all are readable.
    served: u64,
    fetch_inactive: bool,
    /// A lane with no source reads zero, instead of being switched off.
    bound_ctrl: bool,
}

impl Dpp {
    pub fn new(site: &Site) -> Option<Self> {
        let modifiers = site.modifiers;
        let (source, registers) = (site.vector(Role::Src0)?, site.slot(Role::Src0)?.dwords);
        let (pattern, enabled, bound_ctrl) = if modifiers.extension() == Extension::Dpp8 {
            (pattern(|lane| lane & !7 | (modifiers.dpp8_lanes() as usize >> (3 * (lane & 7)) & 7)), u64::MAX, true)
        } else {
            dpp16_source(modifiers.dpp_ctrl(), 0)?;
            let source_of = |lane| dpp16_source(modifiers.dpp_ctrl(), lane).unwrap_or(NO_LANE);
            (pattern(source_of), enabled_lanes(modifiers), modifiers.bound_ctrl())
        };
        let (served, fetch_inactive) = (served(&pattern, low_bits(site.gpu.wave_size())), modifiers.fetch_inactive());
        Some(Self { source, registers, pattern, enabled, served, fetch_inactive, bound_ctrl })
    }

    /// Leaves the moved source in the wave's spare registers, and returns the lanes that may write a result.
    #[inline(never)]
    pub fn move_source(&self, simd: Simd, wave: &mut Wave) -> u64 {
        let (exec, all) = (wave.exec(), low_bits(wave.lanes() as u32));
        let readable = if self.fetch_inactive { all } else { exec };
        vectorised!(simd, {
            for offset in 0..self.registers {
                let moved = gather(wave, self.source + offset, &self.pattern, readable);
                wave.set_vector(wave.spare + offset, all, &moved);
            }
            exec & self.enabled
                & match self.bound_ctrl {
                    true => all,
                    false if readable == all => self.served,
                    false => served(&self.pattern, readable),
                }
        })
    }
}

fn enabled_lanes(modifiers: Modifiers) -> u64 {
    let is_enabled =
        |lane: &u32| modifiers.row_mask() >> (lane / 16) & modifiers.bank_mask() >> (lane / 4 % 4) & 1 == 1;
    (0..64).filter(is_enabled).map(|lane| 1 << lane).sum()
}

/// The lane that `lane` reads under this DPP16 control; `None` if there is no such control.
fn dpp16_source(control: u16, lane: usize) -> Option<usize> {
    let (row, index, count) = (lane & !15, lane & 15, usize::from(control & 15));
    let in_row = |index: usize| if index < 16 { row + index } else { NO_LANE };
    Some(match control {
        0..=0xff => quad_source(control, lane),
        0x101..=0x10f => in_row(index + count),
        0x111..=0x11f => in_row(index.wrapping_sub(count)),
        0x121..=0x12f => in_row(index.wrapping_sub(count) & 15),
        0x130 => lane + 1,
        0x134 => (lane + 1) % MAX_LANES,
        0x138 => lane.checked_sub(1).unwrap_or(NO_LANE),
        0x13c => (lane + MAX_LANES - 1) % MAX_LANES,
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        0x142 => row.checked_sub(1).unwrap_or(NO_LANE),
        0x143 => (lane & 32).checked_sub(1).unwrap_or(NO_LANE),
        0x150..=0x15f => row + count,
        0x160..=0x16f => lane ^ count,
        _ => return None,
    })
}

fn quad_source(selects: u16, lane: usize) -> usize {
    lane & !3 | usize::from(selects) >> (2 * (lane & 3)) & 3
}

fn swizzle_source(offset: u16, lane: usize) -> usize {
    let [first, second, third] = [0, 5, 10].map(|shift| usize::from(offset) >> shift & 31);
    let index = lane & 31;
    let source = match offset {
        0xe000.. => index.reverse_bits() >> (usize::BITS - 5) >> first.count_ones() | index & first,
        0xc000.. => index & first | (index + if third & 1 == 1 { 32 - second } else { second }) & !first,
        0x8000.. => quad_source(offset, index),
        _ => (index & first | second) ^ third,
    };
    lane & 32 | source & 31
}

pub fn action(site: &Site) -> Option<Action> {
    let scalar = |role| site.scalar(site.slot(role)?, false);
    let result = || site.scalar_target(site.defs().next()?);
    Some(match site.name {
        "v_nop" | "v_pipeflush" | "v_clrexcp" | "ds_nop" => nothing(),
        "v_readfirstlane_b32" => {
            let (source, result) = (site.vector(Role::Src0)?, result()?);
            on_wave(move |wave| {
                result.write(wave, wave.tuple(source, 1)[lanes_of(wave.exec()).next().unwrap_or(0)].into())
            })
        }
        "v_readlane_b32" => {
            let (source, lane, result) = (site.vector(Role::Src0)?, scalar(Role::Src1)?, result()?);
            on_wave(move |wave| {
                result.write(wave, wave.tuple(source, 1)[lane.read(wave) as usize & (wave.lanes() - 1)].into())
            })
        }
        "v_writelane_b32" => {
            let (target, value, lane) = (site.vector(Role::Vdst)?, scalar(Role::Src0)?, scalar(Role::Src1)?);
            on_wave(move |wave| {
                let (lane, value) = (lane.read(wave) as usize & (wave.lanes() - 1), value.read(wave) as u32);
                wave.tuple_mut(target, 1)[lane] = value;
            })
        }
        "v_permlane16_swap_b32" => swap_rows(site, 16)?,
        "v_permlane32_swap_b32" => swap_rows(site, 32)?,
        "v_permlane64_b32" if !site.gpu.is_wave64() => nothing(),
        "v_permlane64_b32" => {
            let (target, source, across) =
                (site.vector(Role::Vdst)?, site.vector(Role::Src0)?, pattern(|lane| lane ^ 32));
            on_lanes!(|wave| wave.set_vector(target, wave.exec(), &gather(wave, source, &across, u64::MAX)))
        }
        name if name.starts_with("v_permlane") => permute_rows(site)?,
        "ds_swizzle_b32" | "ds_permute_b32" | "ds_bpermute_b32" | "ds_bpermute_fi_b32" => permute_through_lds(site)?,
        _ => return None,
    })
}

/// Exchanges the odd groups of `width` lanes of one register with the even groups of another.
fn swap_rows(site: &Site, width: usize) -> Option<Action> {
    let mut registers = site.slots.iter().filter_map(|slot| site.layout.vector(slot.operand));
    let (first, second) = (registers.next()?, registers.next()?);
    let (across, odd) =
        (pattern(|lane| lane ^ width), (0..64).filter(|lane| lane & width != 0).map(|lane| 1 << lane).sum::<u64>());
    Some(on_lanes!(|wave| {
        let (from_first, from_second) =
            (gather(wave, first, &across, u64::MAX), gather(wave, second, &across, u64::MAX));
        wave.set_vector(first, wave.exec() & odd, &from_second);
        wave.set_vector(second, wave.exec() & !odd, &from_first);
    }))
}

/// `v_permlane16_b32` and its kin.
fn permute_rows(site: &Site) -> Option<Action> {
    let (target, source) = (site.vector(Role::Vdst)?, site.vector(Role::Src0)?);
    let other_row = if site.name.starts_with("v_permlanex") { 16 } else { 0 };
    let op_sel = site.modifiers.op_sel();
    let selects = if let Some(register) = site.vector(Role::Src1) {
        Selects::Vector(register)
    } else {
        Selects::Nibbles([site.scalar(site.slot(Role::Src1)?, false)?, site.scalar(site.slot(Role::Src2)?, false)?])
    };
    let (fetch_inactive, bound_ctrl) = (op_sel & 1 != 0, op_sel & 2 != 0);
    Some(on_lanes!(|wave| {
        let pattern = match selects {
            Selects::Vector(register) => {
                let selects = wave.vector(register);
                pattern(|lane| (lane & !15 ^ other_row) + selects[lane] as usize % 16)
            }
            Selects::Nibbles([low, high]) => {
                let selects = high.read(wave) << 32 | low.read(wave) & low_bits(32);
                pattern(|lane| (lane & !15 ^ other_row) + (selects >> (4 * (lane % 16)) & 15) as usize)
            }
        };
        let (exec, all) = (wave.exec(), low_bits(wave.lanes() as u32));
        let readable = if fetch_inactive { all } else { exec };
        let written = if bound_ctrl || readable == all { exec } else { exec & served(&pattern, readable) };
        wave.set_vector(target, written, &gather(wave, source, &pattern, readable));
    }))
}

/// What tells each lane of a `v_permlane` which lane to read.
#[derive(Clone, Copy)]
enum Selects {
    Vector(u16),
    Nibbles([Scalar; 2]),
}

fn permute_through_lds(site: &Site) -> Option<Action> {
    let (target, offset) = (site.vector(Role::Vdst)?, site.modifiers.offset() as u32);
    let mut sources = site.uses().filter_map(|slot| site.layout.vector(slot.operand));
    let first = sources.next()?;
    let Some(data) = sources.next() else {
        let pattern = pattern(|lane| swizzle_source(offset as u16, lane));
        return Some(on_lanes!(|wave| wave.set_vector(
            target,
            wave.exec(),
            &gather(wave, first, &pattern, wave.exec())
        )));
    };
    // Before gfx12, RDNA permutes each half of a wave64 alone.
    let reach = if site.chip.is_cdna() || site.chip == Chip::Rdna4 { site.gpu.wave_size() as usize } else { 32 };
    let (pushes, fetch_inactive) = (site.name == "ds_permute_b32", site.name == "ds_bpermute_fi_b32");
    Some(on_lanes!(|wave| {
        let (addresses, exec) = (wave.vector(first), wave.exec());
        let partners =
            pattern(|lane| lane & !(reach - 1) | (addresses[lane].wrapping_add(offset) / 4) as usize & (reach - 1));
        let moved = if pushes {
            let (values, mut moved) = (wave.tuple(data, 1), [0; MAX_LANES]);
            lanes_of(exec).for_each(|lane| moved[usize::from(partners[lane])] = values[lane]);
            moved
        } else {
            gather(wave, data, &partners, if fetch_inactive { u64::MAX } else { exec })
        };
        wave.set_vector(target, exec, &moved);
    }))
}

/// For a `movrel` instruction, what M0 adds to the numbers of the source and of the destination.
pub fn relative_offsets(stem: &str) -> Option<fn(u32) -> [u32; 2]> {
    Some(match stem {
        "movrels" => |m0| [m0, 0],
        "movreld" => |m0| [0, m0],
        "movrelsd" => |m0| [m0, m0],
        "movrelsd_2" | "swaprel" => |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff],
        _ => return None,
    })
}

/// What `s_set_gpr_idx_on` adds to the numbers of the three sources and of the destination.
pub fn gpr_index_offsets(wave: &Wave) -> [u32; 4] {
    let m0 = wave.scalar(M0);
    [12, 13, 14, 15].map(|enable| if m0 >> enable & 1 == 1 { m0 & 0xff } else { 0 })
}

/// The VGPR `offset` after `register`, if the wave has it and no load is still writing it.
pub fn indexed_vgpr(cx: &Context, layout: Layout, register: u16, offset: u32) -> Result<u16, Violation> {
    match u32::from(register).saturating_add(offset) {
        _ if offset == 0 => Ok(register),
        indexed if indexed < layout.vgprs.into() => {
            cx.counters.check_unit(Registers::FIRST_VGPR + indexed as u16, 1).map(|()| indexed as u16)
        }
        indexed => {
            Err(format!("M0 leads to v{indexed}, but the kernel descriptor gives the wave {} VGPRs", layout.vgprs)
                .into())
        }
    }
}
