//! Intrinsics that command the wave: barriers, waits, messages, clocks, hardware registers and caches.

use planish_amdgpu_isa::{HwReg, Message, Modifiers, Opcode, OperandType};
use planish_ir::{Intrinsic, Node, Result, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::emit::is_inline;
use super::source::Src;
use crate::mir::{self, SGPR};

use Opcode::*;

/// The barrier of the whole group, where barriers have numbers.
const GROUP_BARRIER: i32 = -1;
const DEBUG_TRAP_ID: u16 = 3;

/// The instruction of an intrinsic whose only argument, if it has one, is the instruction's immediate.
fn opcode_of(intrinsic: Intrinsic) -> Option<Opcode> {
    use Intrinsic::*;
    Some(match intrinsic {
        AmdgcnBufferWbinvl1 => BUFFER_WBINVL1,
        AmdgcnBufferWbinvl1Vol => BUFFER_WBINVL1_VOL,
        AmdgcnEndpgm => S_ENDPGM,
        AmdgcnSBarrierWait => S_BARRIER_WAIT,
        AmdgcnSDcacheInv => S_DCACHE_INV,
        AmdgcnSDcacheInvVol => S_DCACHE_INV_VOL,
        AmdgcnSDcacheWb => S_DCACHE_WB,
        AmdgcnSDcacheWbVol => S_DCACHE_WB_VOL,
        AmdgcnSDecperflevel => S_DECPERFLEVEL,
        AmdgcnSIncperflevel => S_INCPERFLEVEL,
        AmdgcnSNop => S_NOP,
        AmdgcnSSethalt => S_SETHALT,
        AmdgcnSSetprio => S_SETPRIO,
        AmdgcnSSleep => S_SLEEP,
        AmdgcnSTtracedataImm => S_TTRACEDATA_IMM,
        AmdgcnSWaitBvhcnt => S_WAIT_BVHCNT,
        AmdgcnSWaitDscnt => S_WAIT_DSCNT,
        AmdgcnSWaitExpcnt => S_WAIT_EXPCNT,
        AmdgcnSWaitKmcnt => S_WAIT_KMCNT,
        AmdgcnSWaitLoadcnt => S_WAIT_LOADCNT,
        AmdgcnSWaitSamplecnt => S_WAIT_SAMPLECNT,
        AmdgcnSWaitStorecnt => S_WAIT_STORECNT,
        AmdgcnSWaitcnt => S_WAITCNT,
        _ => return None,
    })
}

impl Selector<'_> {
    /// False if the intrinsic is none of these.
    pub fn command(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<bool> {
        use Intrinsic::*;
        let args = self.func.args(value);
        let first = args.first().map_or(0, |&arg| self.immediate(arg));
        match intrinsic {
            AmdgcnSBarrier if self.subtarget.is_one_wave() => self.drain(mir::Pending::empty()),
            AmdgcnSBarrier if self.gpu.supports(S_BARRIER_SIGNAL) => {
                self.in_order(S_BARRIER_SIGNAL, &[], &[Src::imm(GROUP_BARRIER as u32)], 0);
                self.in_order(S_BARRIER_WAIT, &[], &[], GROUP_BARRIER as u16);
            }
            AmdgcnSBarrier => self.in_order(S_BARRIER, &[], &[], 0),
            AmdgcnSBarrierSignal => {
                let barrier = self.barrier(args[0]);
                self.ordered(node, S_BARRIER_SIGNAL, &[barrier], 0)?
            }
            AmdgcnWaveBarrier => self.drain(mir::Pending::empty()),
            AmdgcnSchedBarrier if first == 0 => self.emit(mir::Op::Boundary, &[], &[]).memory = mir::ORDERS_ALL_MEMORY,
            AmdgcnSchedBarrier => _ = self.emit(mir::Op::Hint, &[], &[&[Operand::immediate(first)]]),
            AmdgcnSchedGroupBarrier => {
                let size = Operand::immediate(self.immediate(args[1]));
                self.emit(mir::Op::Hint, &[], &[&[Operand::immediate(first)], &[size]]);
            }
            // The scheduler interleaves matrix instructions with other work unasked.
            AmdgcnIglpOpt => {}
            // A hint to a cache that only gfx12 lets a program fill.
            Prefetch => {}
            VaEnd => {}
            AmdgcnAsyncmark => self.emit(mir::Op::Mark, &[], &[]).memory = mir::ORDERS_ALL_MEMORY,
            AmdgcnWaitAsyncmark => {
                let left = first.try_into().unwrap_or(u8::MAX);
                self.emit(mir::Op::AwaitMarks(left), &[], &[]).memory = mir::ORDERS_ALL_MEMORY
            }
            Trap | Ubsantrap => self.in_order(S_TRAP, &[], &[], mir::TRAP_ID),
            Debugtrap => self.in_order(S_TRAP, &[], &[], DEBUG_TRAP_ID),
            AmdgcnSSendmsg | AmdgcnSSendmsghalt | AmdgcnSTtracedata => {
                let payload = self.src(args[args.len() - 1]);
                self.set_m0(payload);
                match intrinsic {
                    AmdgcnSTtracedata => self.in_order(S_TTRACEDATA, &[], &[], 0),
                    AmdgcnSSendmsg => self.in_order(S_SENDMSG, &[], &[], first as u16),
                    _ => self.in_order(S_SENDMSGHALT, &[], &[], first as u16),
                }
            }
            AmdgcnSSetreg => {
                let bits = self.src(args[1]);
                self.set_register(first as u16, bits);
            }
            AmdgcnSSleepVar => {
                let time = self.scalar_value(args[0]);
                self.ordered(node, S_SLEEP_VAR, &[time], 0)?
            }
            AmdgcnSPrefetchData | AmdgcnSBufferPrefetchData => self.prefetch(node, args)?,
            _ if let Some(opcode) = opcode_of(intrinsic) => self.ordered(node, opcode, &[], first as u16)?,
            _ => match self.answer(node, intrinsic, first as u16)? {
                Some(result) => self.define(value, result),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// The commands that give a value.
    fn answer(&mut self, node: &Node, intrinsic: Intrinsic, immediate: u16) -> Result<Option<Src>> {
        use Intrinsic::*;
        let (opcode, source, immediate) = match intrinsic {
            AmdgcnSGetreg => (S_GETREG_B32, None, immediate),
            AmdgcnSMemtime => (S_MEMTIME, None, 0),
            Readcyclecounter if self.gpu.supports(S_MEMTIME) => (S_MEMTIME, None, 0),
            Readcyclecounter => return Ok(Some(self.shader_cycles())),
            Readsteadycounter if !self.gpu.supports(S_MEMREALTIME) => {
                (S_SENDMSG_RTN_B64, None, Message::RTN_GET_REALTIME.encode())
            }
            AmdgcnSMemrealtime | Readsteadycounter => (S_MEMREALTIME, None, 0),
            AmdgcnSSendmsgRtn if node.ty == Type::I32 => (S_SENDMSG_RTN_B32, None, immediate & 0xff),
            AmdgcnSSendmsgRtn if node.ty == Type::I64 => (S_SENDMSG_RTN_B64, None, immediate & 0xff),
            AmdgcnSGetBarrierState => (S_GET_BARRIER_STATE, Some(self.barrier(node.arg(0))), 0),
            AmdgcnSBarrierSignalIsfirst => {
                // In a group of one wave it does nothing, and that wave is the first.
                let barrier = self.barrier(node.arg(0));
                self.salu_into(S_CMP_EQ_U32, &[], &[Src::ZERO, Src::ZERO]);
                self.ordered(node, S_BARRIER_SIGNAL_ISFIRST, &[barrier], 0)?;
                return Ok(Some(self.mask_from_scc()));
            }
            _ => return Ok(None),
        };
        self.require(node, opcode)?;
        let result = self.fresh(SGPR, self.unit_count(node.ty) as u32);
        self.in_order(opcode, &[result], source.as_slice(), immediate);
        Ok(Some(result))
    }

    /// gfx11 counts 20 bits. gfx12 has two registers: if the high one moved on meanwhile, the low one was just zero.
    fn shader_cycles(&mut self) -> Src {
        let register = |id, width| HwReg { id, offset: 0, width }.encode();
        if !self.gpu.supports(S_BARRIER_SIGNAL) {
            return Src::pair(self.get_register(register(HwReg::SHADER_CYCLES, 20)), Src::ZERO);
        }
        let [before, low, high] = [HwReg::SHADER_CYCLES_HI, HwReg::SHADER_CYCLES, HwReg::SHADER_CYCLES_HI]
            .map(|id| self.get_register(register(id, 32)));
        self.salu_into(S_CMP_EQ_U32, &[], &[before, high]);
        Src::pair(self.salu(S_CSELECT_B32, &[low, Src::ZERO]), high)
    }

    /// A barrier is named by an inline constant, or else by M0.
    fn barrier(&mut self, number: Value) -> Src {
        let number = self.src(number);
        if is_inline(number, OperandType::I32) {
            return number;
        }
        self.set_m0(number);
        Src::M0
    }

    fn prefetch(&mut self, node: &Node, args: &[Value]) -> Result<()> {
        let (opcode, offset) =
            if args.len() == 3 { (S_BUFFER_PREFETCH_DATA, self.immediate(args[1])) } else { (S_PREFETCH_DATA, 0) };
        self.require(node, opcode)?;
        let (base, length) = (self.units(args[0]), self.src(args[args.len() - 1]));
        let offset = i32::try_from(offset).ok().filter(|offset| self.gpu.offset_range(opcode).contains(offset));
        // A hint that cannot be encoded, or is for memory that has no cache, is dropped.
        let Some(offset) = offset.filter(|_| base.len() > 1) else { return Ok(()) };
        let (lines, length) = match length.bits() {
            Some(lines @ ..32) => (lines as u8, Src::ABSENT),
            _ => (0, self.src_in(SGPR, length)),
        };
        let base = self.tuple_in(SGPR, &base);
        let inst = self.emit(mir::Op::Machine(opcode), &[], &[&base, &[length.low]]);
        inst.modifiers = Modifiers::NONE.with_offset(offset).with_hint(lines);
        Ok(())
    }

    fn ordered(&mut self, node: &Node, opcode: Opcode, uses: &[Src], immediate: u16) -> Result<()> {
        self.require(node, opcode).map(|()| self.in_order(opcode, &[], uses, immediate))
    }

    /// An instruction that no access to memory may pass.
    pub fn in_order(&mut self, opcode: Opcode, defs: &[Src], uses: &[Src], immediate: u16) {
        let inst = self.emit_plain(opcode, defs, uses);
        (inst.modifiers, inst.memory) = (Modifiers::NONE.with_simm16(immediate), mir::ORDERS_ALL_MEMORY);
    }
}
