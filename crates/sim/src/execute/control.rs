//! Branches, calls, barriers, messages and hardware registers; and the instructions that change nothing here.

use planish_amdgpu_isa::{Flags, Role};

use super::{Action, Flow, nothing, on_wave};
use crate::chip::Chip;
use crate::instruction::{DEALLOC_VGPRS, Scalar, Site};
use crate::memory::{PRIVATE_BASE, SHARED_BASE};
use crate::number::{Mode, low_bits};
use crate::wave::{FLAT_SCRATCH, M0, VCC, Wave};

/// Instructions that matter only to speed, to caches or to the checks. A name here also covers those that it begins.
const WITHOUT_EFFECT: [&str; 24] = [
    "s_nop",
    "s_wait",
    "s_clause",
    "s_delay_alu",
    "s_setprio",
    "s_version",
    "s_wakeup",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_cbranch_cdbg",
    "s_set_inst_prefetch_distance",
    "s_icache_inv",
    "s_prefetch",
    "s_buffer_prefetch",
    "s_atc_probe",
    "s_gl1_inv",
    "s_dcache_wb",
    "s_dcache_discard",
    "buffer_gl",
    "buffer_inv",
    "buffer_wb",
    "global_inv",
    "global_wb",
];

pub fn action(site: &Site) -> Option<Action> {
    if let Some(action) = fence(site) {
        return Some(action);
    } else if WITHOUT_EFFECT.iter().any(|prefix| site.name.starts_with(prefix)) {
        return Some(nothing());
    }
    jump(site).or_else(|| schedule(site)).or_else(|| mode(site)).or_else(|| hardware_register(site))
}

/// Whether a scalar instruction may do more than compute registers from registers.
pub fn is_control(site: &Site) -> bool {
    !WITHOUT_EFFECT.iter().any(|prefix| site.name.starts_with(prefix)) && action(site).is_some()
}

/// The cache instructions of a release and of an acquire whose scope is the whole device.
fn fence(site: &Site) -> Option<Action> {
    const DEVICE_SCOPE: u8 = 2;
    let acquires = match site.name {
        "buffer_wbl2" => false,
        "buffer_gl1_inv" | "buffer_invl2" | "buffer_wbinvl1" | "buffer_wbinvl1_vol" => true,
        "buffer_inv" if site.modifiers.sc1() => true,
        "global_inv" if site.modifiers.scope() >= DEVICE_SCOPE => true,
        _ => return None,
    };
    Some(Box::new(move |cx| {
        if !acquires {
            cx.group.clock.write_back();
        } else if !std::mem::replace(&mut cx.group.clock.has_acquired, true) {
            cx.core.global.shadow().into_iter().for_each(|shadow| shadow.acquire(cx.group.index));
        }
        Ok(Flow::Continue)
    }))
}

fn jump(site: &Site) -> Option<Action> {
    let label = site.next.wrapping_add_signed(4 * i64::from(site.modifiers.simm16() as i16));
    let condition: fn(&Wave) -> bool = match site.name {
        "s_branch" => |_| true,
        "s_cbranch_scc0" => |wave| !wave.scc(),
        "s_cbranch_scc1" => |wave| wave.scc(),
        "s_cbranch_vccz" => |wave| wave.mask(VCC) == 0,
        "s_cbranch_vccnz" => |wave| wave.mask(VCC) != 0,
        "s_cbranch_execz" => |wave| wave.exec() == 0,
        "s_cbranch_execnz" => |wave| wave.exec() != 0,
        "s_getpc_b64" | "s_setpc_b64" | "s_swappc_b64" | "s_call_b64" => {
            let unnamed = Scalar::Constant(if site.opcode.is(Flags::BRANCH) { label } else { site.next });
            let callee = site.slot(Role::Src0).map_or(Some(unnamed), |slot| site.scalar(slot, false))?;
            let link = site.slot(Role::Sdst).and_then(|slot| site.scalar_target(slot));
            return Some(on_wave(move |wave| {
                let next = wave.pc;
                wave.pc = callee.read(wave);
                link.inspect(|link| link.write(wave, next));
            }));
        }
        _ => return None,
    };
    Some(on_wave(move |wave| wave.pc = if condition(wave) { label } else { wave.pc }))
}

fn schedule(site: &Site) -> Option<Action> {
    const INTERRUPT: u16 = 1;
    const GROUP_BARRIER: u16 = u16::MAX;
    let immediate = site.modifiers.simm16();
    let barrier = site.slot(Role::Src0).and_then(|slot| site.scalar(slot, true));
    let names_group_barrier = matches!(barrier, Some(Scalar::Constant(id)) if id as u16 == GROUP_BARRIER);
    let flow = match site.name {
        "s_endpgm" => Flow::End,
        "s_sleep" | "s_sleep_var" => Flow::Yield,
        "s_barrier" => Flow::Barrier { signal: true, wait: true },
        "s_barrier_wait" if immediate == GROUP_BARRIER => Flow::Barrier { signal: false, wait: true },
        "s_barrier_signal" if names_group_barrier => Flow::Barrier { signal: true, wait: false },
        "s_barrier_signal_isfirst" if names_group_barrier => {
            return Some(Box::new(|cx| {
                cx.wave.set_scc(cx.group.arrived == 0);
                Ok(Flow::Barrier { signal: true, wait: false })
            }));
        }
        // Trap 3 asks for a debugger, and does nothing without one.
        "s_trap" if immediate == 3 => Flow::Continue,
        "s_trap" => return Some(Box::new(|_| Err("the kernel traps".into()))),
        "s_sethalt" if immediate & 1 == 1 => return Some(Box::new(|_| Err("the wave halts".into()))),
        "s_code_end" => return Some(Box::new(|_| Err("the wave has run past the end of its code".into()))),
        "s_sendmsg" if immediate == DEALLOC_VGPRS && site.chip >= Chip::Rdna3 => Flow::Continue,
        // The host needs no interrupt to notice a call.
        "s_sendmsg" if immediate == INTERRUPT => Flow::Yield,
        "s_dcache_inv" | "s_dcache_inv_vol" => return Some(on_wave(|wave| wave.refreshes_scalar_cache = true)),
        _ => return None,
    };
    Some(Box::new(move |_| Ok(flow)))
}

/// `old`, with the bits `mask` taken from `new`.
fn merge(old: u32, new: u32, mask: u32) -> u32 {
    old & !mask | new & mask
}

fn mode(site: &Site) -> Option<Action> {
    let immediate = u32::from(site.modifiers.simm16());
    let set_mode = |bits, mask| on_wave(move |wave| wave.mode.0 = merge(wave.mode.0, bits, mask));
    // M0 has the index in its low byte, and from bit 12 the operands to which that applies.
    let set_index = |index: Scalar, mask, mode: u32| {
        on_wave(move |wave| {
            wave.mode.0 |= mode;
            wave.set_scalar(M0, merge(wave.scalar(M0), index.read(wave) as u32 & 0xff | immediate << 12, mask));
        })
    };
    let source = |role| site.scalar(site.slot(role)?, false);
    Some(match site.name {
        "s_round_mode" => set_mode(immediate, 0xf),
        "s_denorm_mode" => set_mode(immediate << 4, 0xf0),
        "s_set_gpr_idx_off" => set_mode(0, Mode::GPR_INDEX),
        "s_set_gpr_idx_mode" => set_index(Scalar::Constant(0), 0xf000, 0),
        "s_set_gpr_idx_idx" => set_index(source(Role::Src0)?, 0xff, 0),
        "s_set_gpr_idx_on" => set_index(source(Role::Src0)?, 0xf0ff, Mode::GPR_INDEX),
        _ => return None,
    })
}

/// Register numbers of `s_getreg_b32` and `s_setreg_b32`.
mod register {
    pub const MODE: u16 = 1;
    pub const TRAP_STATUS: u16 = 3;
    pub const HW_ID: u16 = 4;
    pub const MEMORY_BASES: u16 = 15;
    pub const EXCEPTION_FLAGS: u16 = 18;
    pub const XCC_ID: u16 = 20;
    pub const FLAT_SCRATCH_LO: u16 = 20;
    pub const FLAT_SCRATCH_HI: u16 = 21;
    pub const HW_ID1: u16 = 23;
    pub const HW_ID2: u16 = 24;
    pub const SHADER_CYCLES: u16 = 29;
    pub const SHADER_CYCLES_HI: u16 = 30;
}

fn hardware_register(site: &Site) -> Option<Action> {
    const GET_REALTIME: u16 = 0x83;
    let immediate = site.modifiers.simm16();
    let (id, offset, field) = (immediate & 63, immediate >> 6 & 31, low_bits(u32::from(immediate >> 11) + 1) as u32);
    let target = || site.scalar_target(site.defs().next()?);
    let clock = || target().map(|target| on_wave(move |wave| target.write(wave, wave.steps)));
    match site.name {
        "s_getreg_b32" => {
            let (read, target) = (reader(id, site.chip)?, target()?);
            Some(on_wave(move |wave| target.write(wave, (read(wave) >> offset & field).into())))
        }
        "s_setreg_b32" | "s_setreg_imm32_b32" => {
            let (read, write) = (reader(id, site.chip)?, writer(id, site.chip)?);
            let source = site.scalar(site.uses().next()?, false)?;
            Some(on_wave(move |wave| {
                write(wave, merge(read(wave), (source.read(wave) as u32) << offset, field << offset))
            }))
        }
        "s_memtime" | "s_memrealtime" => clock(),
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" if immediate == GET_REALTIME => clock(),
        _ => None,
    }
}

fn reader(id: u16, chip: Chip) -> Option<fn(&Wave) -> u32> {
    use register::*;
    Some(match id {
        // gfx12 has no such bit, and always behaves as if it were set.
        MODE if chip == Chip::Rdna4 => |wave| wave.mode.0 & !Mode::DX10_CLAMP,
        MODE => |wave| wave.mode.0,
        TRAP_STATUS | EXCEPTION_FLAGS | HW_ID2 => |_| 0,
        // A slot and a SIMD. They differ from wave to wave, and are not the wave's place in its group.
        HW_ID => |wave| ((wave.index / 4 + 3) % 8) | ((wave.index + 1) % 4) << 4,
        HW_ID1 => |wave| (wave.index / 4 + 3) | ((wave.index + 1) % 4) << 8,
        MEMORY_BASES => |_| (SHARED_BASE >> 32 | PRIVATE_BASE >> 48) as u32,
        FLAT_SCRATCH_LO if chip == Chip::Rdna2 => |wave| wave.scalar(FLAT_SCRATCH),
        FLAT_SCRATCH_HI if chip == Chip::Rdna2 => |wave| wave.scalar(FLAT_SCRATCH + 1),
        XCC_ID if chip.is_cdna() => |_| 0,
        SHADER_CYCLES if chip == Chip::Rdna4 => |wave| wave.steps as u32,
        SHADER_CYCLES => |wave| wave.steps as u32 & 0xf_ffff,
        SHADER_CYCLES_HI => |wave| (wave.steps >> 32) as u32,
        _ => return None,
    })
}

fn writer(id: u16, chip: Chip) -> Option<fn(&mut Wave, u32)> {
    use register::*;
    Some(match id {
        MODE if chip == Chip::Rdna4 => {
            |wave, bits| wave.mode.0 = bits & !(Mode::IEEE | Mode::GPR_INDEX) | Mode::DX10_CLAMP
        }
        MODE if chip.is_cdna() => |wave, bits| wave.mode.0 = bits,
        MODE => |wave, bits| wave.mode.0 = bits & !Mode::GPR_INDEX,
        // Floating-point exceptions are not recorded.
        TRAP_STATUS | EXCEPTION_FLAGS => |_, _| {},
        FLAT_SCRATCH_LO => |wave, bits| wave.set_scalar(FLAT_SCRATCH, bits),
        FLAT_SCRATCH_HI => |wave, bits| wave.set_scalar(FLAT_SCRATCH + 1, bits),
        _ => return None,
    })
}
