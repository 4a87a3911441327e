//! A wave's registers at its first instruction. What no document defines stays junk.
//!
//! The sources are "Initial Kernel Execution State" in LLVM 22's AMDGPUUsage, and the table "CS SGPR Load" in each of
//! AMD's instruction set guides.

use planish_amdgpu_isa::{Operand, Registers};

use crate::check::Taint;
use crate::chip::Chip;
use crate::dispatch::Dispatch;
use crate::memory::{Junk, SCRATCH_WAVE_OFFSET};
use crate::number::low_bits;
use crate::wave::{EXEC, Wave};

/// A wave, and which of its registers nothing has written.
pub struct Start {
    pub wave: Wave,
    pub taint: Taint,
}

/// A register's value, and the bits of it that are defined.
type Partial = (u32, u32);

const fn whole(value: u32) -> Partial {
    (value, u32::MAX)
}

const fn ttmp(number: u8) -> u8 {
    Operand::Ttmp(number).unit().unwrap() as u8
}

impl Start {
    /// Wave `index` of a group.
    pub fn new(dispatch: &Dispatch, group: [u32; 3], index: u32, junk: &mut Junk) -> Self {
        let kernel = dispatch.kernel;
        let mut wave = Wave::new(kernel.gpu.wave_size() as usize, kernel.layout().spare(), index, junk);
        (wave.pc, wave.mode) = (dispatch.entry(), kernel.first_mode());
        let mut start = Self { wave, taint: Taint::default() };
        start.give(0, dispatch.user_sgprs.iter().copied().map(whole));
        start.give_system_sgprs(dispatch, group);
        start.give_trap_registers(dispatch, group);
        start.give_lanes(dispatch);
        start
    }

    /// Sets the scalar registers from `first` on.
    fn give(&mut self, first: u8, values: impl IntoIterator<Item = Partial>) {
        for (register, (value, defined)) in (first..).zip(values) {
            self.wave.set_scalar(register, self.wave.scalar(register) & !defined | value & defined);
            self.taint.clear(register.into(), u64::MAX);
        }
    }

    fn give_system_sgprs(&mut self, dispatch: &Dispatch, [x, y, z]: [u32; 3]) {
        const ORDERED_APPEND_TERM: u32 = 0xfff << 6;
        const WAVE_IN_GROUP: u32 = 31 << 20;
        let (index, waves) = (self.wave.index, dispatch.waves_per_group());
        let info = u32::from(index == 0) << 31 | index << 20 | waves;
        let group_info = match dispatch.chip {
            Chip::Cdna2 => (info, !(ORDERED_APPEND_TERM | WAVE_IN_GROUP)),
            Chip::Cdna3 | Chip::Cdna4 => whole(info),
            Chip::Rdna2 | Chip::Rdna3 | Chip::Rdna35 => (info, !ORDERED_APPEND_TERM),
            Chip::Rdna4 => (waves, !ORDERED_APPEND_TERM),
        };
        let values = [whole(x), whole(y), whole(z), group_info, whole(SCRATCH_WAVE_OFFSET)];
        let enabled = values.into_iter().zip(dispatch.kernel.system_sgprs()).filter(|&(_, is_enabled)| is_enabled);
        self.give(dispatch.kernel.descriptor.user_sgpr_count, enabled.map(|(value, _)| value));
    }

    fn give_trap_registers(&mut self, dispatch: &Dispatch, [x, y, z]: [u32; 3]) {
        const DISPATCH_INDEX: u32 = low_bits(25) as u32;
        let (d, index, packet) = (&dispatch.kernel.descriptor, self.wave.index, dispatch.packet);
        match dispatch.chip {
            Chip::Cdna3 | Chip::Cdna4 => {
                self.give(ttmp(4), [0, 0, packet as u32, (packet >> 32) as u32, x, y, z, index].map(whole));
            }
            Chip::Rdna4 => {
                // A kernel that asks for y alone gets z too: Triton's pull request 7455 found that on silicon.
                let has_y_and_z = d.system_sgpr_workgroup_id_y || d.system_sgpr_workgroup_id_z;
                self.give(ttmp(7), has_y_and_z.then_some(whole(z << 16 | y)));
                self.give(ttmp(8), [(u32::from(has_y_and_z) << 30 | index << 25, !DISPATCH_INDEX), whole(x)]);
            }
            _ => {}
        }
    }

    /// EXEC, and the work-item ids of the lanes that it has. Packed ids that are not asked for are zero.
    fn give_lanes(&mut self, dispatch: &Dispatch) {
        let ([width, height, depth], lanes) = (dispatch.launch.group_size, self.wave.lanes() as u32);
        let first = self.wave.index * lanes;
        let active = (width * height * depth - first).min(lanes);
        let exec = low_bits(active);
        self.give(EXEC, [exec as u32, (exec >> 32) as u32].map(whole).into_iter().take(self.wave.rows));
        for axis in 0..=u16::from(dispatch.kernel.descriptor.system_vgpr_workitem_id).min(2) {
            let (register, shift) = if dispatch.chip == Chip::Rdna2 { (axis, 0) } else { (0, 10 * axis) };
            for (value, item) in self.wave.tuple_mut(register, 1).iter_mut().zip(first..first + active) {
                let id = [item % width, item / width % height, item / width / height][usize::from(axis)];
                *value = if shift == 0 { id } else { *value | id << shift };
            }
            self.taint.clear(Registers::FIRST_VGPR + register, exec);
        }
    }
}
