//! The machine IR as this target uses it.
//!
//! A machine instruction has the operands of its table row, each as a tuple of units. Where the row also reads its
//! destination, that value is one more use, last and tied. Operands are legal for the long encoding, or for the only
//! one; shorter forms are chosen after allocation.
//!
//! SCC and M0 are not allocated. An instruction that reads one follows at once the instruction that writes it, or
//! another reader, and only copies that keep both may come between.

use std::fmt;

use cranelift_entity::EntitySet;
use planish_amdgpu_isa::{self as isa, Flags, Format, Gpu, Modifiers, Opcode, Special};
use planish_ir::SymbolId;
use planish_machine::{
    self as machine, Bank, Effects, Memory, Operand, OperandFlags, OperandKind, UnitSet, VReg, tuples,
};

use crate::template::Template;

#[derive(Clone, Copy, Default)]
pub struct Amdgpu;

impl machine::Isa for Amdgpu {
    type Opcode = Op;
    type Modifiers = Modifiers;
    type Properties = Properties;

    const COPY: Op = Op::Copy;
    const BANKS: &[&str] = &["s", "v", "a", "w"];
    const OPTIONAL_BANKS: &[Bank] = &[AGPR, WAVE];
    const UNITS: &[usize] = &[isa::Registers::VCC as usize + 2, FILE_UNITS as _, FILE_UNITS as _, FILE_UNITS as _];

    fn write_opcode(inst: &Inst, f: &mut fmt::Formatter) -> fmt::Result {
        match inst.opcode {
            Op::Machine(opcode) if inst.modifiers == Modifiers::NONE => f.write_str(opcode.name()),
            Op::Machine(opcode) => write!(f, "{}{{{:#x}}}", opcode.name(), inst.modifiers.to_bits()),
            pseudo if inst.modifiers == Modifiers::NONE => write!(f, "{pseudo:?}"),
            pseudo => write!(f, "{pseudo:?}{{{:#x}}}", inst.modifiers.to_bits()),
        }
    }

    fn read_opcode(text: &str) -> Option<(Op, Modifiers)> {
        if let Some(pseudo) = [Op::Entry, Op::Boundary, Op::Hint].into_iter().find(|op| format!("{op:?}") == text) {
            return Some((pseudo, Modifiers::NONE));
        }
        let (name, bits) = text.strip_suffix('}').and_then(|text| text.split_once("{0x")).unwrap_or((text, "0"));
        Some((Op::Machine(Opcode::from_name(name)?), Modifiers::from_bits(u64::from_str_radix(bits, 16).ok()?)))
    }

    /// Widths and kinds are left to the verifier that sees the encoded instruction.
    fn check_operands(opcode: Op, defs: &[Operand], uses: &[Operand]) -> Result<(), &'static str> {
        let is_register = |def: &Operand| def.vreg().is_some();
        let fits = match opcode {
            Op::Machine(opcode) => {
                let is_sound = |operand: &Operand| match operand.kind() {
                    OperandKind::Special => operand.payload < FIRST_SGPR + u32::from(isa::Registers::VCC),
                    kind => !matches!(kind, OperandKind::Slot | OperandKind::Reference),
                };
                let untied = tuples(uses).filter(|tuple| !tuple[0].flags.contains(OperandFlags::TIED)).count();
                let results = opcode.defs() + usize::from(opcode.is(Flags::SWAPS));
                tuples(defs).count() == results
                    && results + untied == opcode.operands().len()
                    && !opcode.is(Flags::BRANCH | Flags::ENDS_FLOW)
                    && defs.iter().chain(uses).all(is_sound)
            }
            Op::Entry => uses.is_empty() && defs.iter().all(is_register),
            Op::Hint => defs.is_empty() && matches!(uses.len(), 1 | 2) && uses.iter().all(|arg| arg.bits().is_some()),
            _ => defs.is_empty() && uses.is_empty(),
        };
        if fits { Ok(()) } else { Err("the opcode does not take these operands") }
    }
}

pub type Function = machine::Function<Amdgpu>;
pub type Inst = machine::Inst<Amdgpu>;

/// What a function declares beside its code. The pass that makes one of these true sets it.
#[derive(Default)]
pub struct Properties {
    pub stack: Stack,
    /// How many words of a kernel's arguments arrive in SGPRs.
    pub preloaded: u8,
    /// What operands of the kind `Reference` index.
    pub references: Vec<Reference>,
    /// The text of each `Op::Assembly`.
    pub templates: Vec<Template>,
    pub assembly_agprs: AssemblyAgprs,
    /// The first unit of each block parameter that is a lane mask.
    pub mask_params: EntitySet<VReg>,
    pub has_whole_wave_mode: bool,
    pub has_whole_quad_mode: bool,
    /// Whether any register is of the bank [`WAVE`], and the VGPRs that those were given.
    pub uses_wave_bank: bool,
    pub whole_wave_vgprs: UnitSet,
    /// Whether an instruction has a MODE of its own, or the source writes that register; and whether it does so by
    /// LLVM's intrinsics for the rounding mode, or for constrained arithmetic.
    pub needs_mode: bool,
    pub sets_rounding: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Stack {
    /// Of its own stack arguments and then its stack objects, in each lane. Those of a kernel start at address 0.
    pub bytes: u32,
    /// The most bytes of arguments that it stores beyond its frame.
    pub argument_bytes: u32,
    /// Whether it keeps a stack pointer, as it must if it calls or is called.
    pub has_pointer: bool,
    /// Whether it has an object whose size is known only as it runs.
    pub is_dynamic: bool,
}

/// The AGPRs that inline assembly needs: for its most demanding statement, and for the outputs of all.
#[derive(Clone, Copy, Default)]
pub struct AssemblyAgprs {
    pub at_once: u32,
    pub written: u32,
}

pub const SGPR: Bank = Bank(0);
pub const VGPR: Bank = Bank(1);
pub const AGPR: Bank = Bank(2);
/// VGPRs that hold one value in all lanes: see [`crate::whole_wave`].
pub const WAVE: Bank = Bank(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// An `s_cbranch` ends a block, has no operand for its target, and is taken to the first successor.
    Machine(Opcode),
    /// The same, run in a way that the passes after allocation must know of.
    Qualified(Opcode, Qualifier),
    /// Inline assembly. Its modifiers are the index of its text. Unless it is pure, it orders all memory.
    Assembly,
    /// Ends a batch of asynchronous loads.
    Mark,
    /// Waits until no more than so many batches are incomplete.
    AwaitMarks(u8),
    Copy,
    /// Defines what is in registers when the function starts. It comes first, and emits nothing.
    Entry,
    /// Waits until these accesses, if any are pending, are complete.
    Drain(Pending),
    /// Sends the lanes in a mask to the first successor and the rest to the second. Linearisation removes it.
    LaneBranch,
    /// Defines an SGPR pair with the address that its one use refers to. It overwrites SCC.
    Address,
    /// Nothing is scheduled across it. It emits nothing.
    Boundary,
    /// `sched.barrier`, with its mask as a use, or `sched.group.barrier`, with its mask and size. It emits nothing.
    Hint,
    /// `strict.wwm`: its one use, as all lanes compute it. Gone before scheduling, as is the next.
    WholeWave,
    /// Its second use in the lanes of the mask that is its third, and its first in the others.
    SetInactive,
    /// One register of the tuple that is its second use, by the index in an SGPR that is its first. It overwrites M0.
    ReadIndexed,
    /// Its uses are such an index, the new word, and the tuple, tied.
    WriteIndexed,
    /// Its uses are the target, then the arguments. They and the results are fixed.
    Call,
    /// The same, by [`crate::abi::Convention::Cold`].
    ColdCall,
    /// Its uses are the return address, then the results, all fixed.
    Return,
}

impl Op {
    /// The real instruction, unless this is a pseudo-instruction.
    #[inline]
    pub fn machine(self) -> Option<Opcode> {
        if let Op::Machine(opcode) | Op::Qualified(opcode, _) = self { Some(opcode) } else { None }
    }

    /// Whether it is a real instruction with any of these flags.
    #[inline]
    pub fn is(self, flags: Flags) -> bool {
        self.machine().is_some_and(|opcode| opcode.is(flags))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    /// In this direction, as MODE numbers them.
    Rounded(u8),
    /// With `float` denormals kept.
    WithDenormals,
    /// A load into LDS that only `Op::AwaitMarks` waits for.
    Asynchronous,
    /// With its sources computed by whole quads of lanes.
    InQuads,
}

bitflags::bitflags! {
    /// Kinds of access that may be outstanding.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Pending: u8 {
        const LOADS = 1 << 0;
        const STORES = 1 << 1;
        const LDS = 1 << 2;
        const SCALAR = 1 << 3;
    }
}

/// The bits of `Memory::reads` and `Memory::writes`.
pub mod space {
    pub const GLOBAL: u8 = 1 << 0;
    pub const LDS: u8 = 1 << 1;
    pub const SCRATCH: u8 = 1 << 2;
    pub const ALL: u8 = GLOBAL | LDS | SCRATCH;
}

/// What an operand of the kind `Reference` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub symbol: SymbolId,
    pub addend: i64,
}

/// The most registers of one bank that an instruction can name.
pub const FILE_UNITS: u32 = 256;
pub const ALL_UNITS: UnitSet = UnitSet::range(0..FILE_UNITS as u16);

/// For an instruction that no access to memory may pass.
pub const ORDERS_ALL_MEMORY: Memory = Memory { reads: space::ALL, writes: space::ALL, object: 0 };

/// Only the first unit counts in wave32.
pub const EXEC: [Operand; 2] = [special(isa::Operand::EXEC), special(isa::Operand::Special(Special::ExecHi))];

/// The units of a lane mask.
#[inline]
pub fn mask_units(gpu: Gpu) -> usize {
    1 + usize::from(gpu.is_wave64())
}

/// The scalar operations on lane masks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaskOp {
    Move,
    Select,
    And,
    Or,
    Xor,
    Xnor,
    /// These two negate their second source.
    AndNot,
    OrNot,
    /// These two give EXEC, and then leave in it only the lanes that are, or are not, in their source.
    AndSaveExec,
    AndNotSaveExec,
    /// All four lanes of each quad that has one in the source.
    WholeQuads,
}

impl MaskOp {
    pub fn opcode(self, gpu: Gpu) -> Opcode {
        use Opcode::*;
        const OPCODES: [[Opcode; 2]; 11] = [
            [S_MOV_B32, S_MOV_B64],
            [S_CSELECT_B32, S_CSELECT_B64],
            [S_AND_B32, S_AND_B64],
            [S_OR_B32, S_OR_B64],
            [S_XOR_B32, S_XOR_B64],
            [S_XNOR_B32, S_XNOR_B64],
            [S_AND_NOT1_B32, S_AND_NOT1_B64],
            [S_OR_NOT1_B32, S_OR_NOT1_B64],
            [S_AND_SAVEEXEC_B32, S_AND_SAVEEXEC_B64],
            [S_AND_NOT0_SAVEEXEC_B32, S_AND_NOT0_SAVEEXEC_B64],
            [S_WQM_B32, S_WQM_B64],
        ];
        OPCODES[self as usize][usize::from(gpu.is_wave64())]
    }
}

/// The bits of `Effects::reads` and `Effects::writes`.
pub const SCC: u8 = 1 << 0;
pub const M0: u8 = 1 << 1;

/// What an instruction does that its operands and its `Memory` do not show.
#[inline]
pub fn effects(func: &Function, inst: &Inst) -> Effects {
    let bit_if = |bit, is_set: bool| if is_set { bit } else { 0 };
    match inst.opcode {
        Op::Machine(opcode) | Op::Qualified(opcode, _) => {
            let sets_m0 = opcode == Opcode::S_MOV_B32 && func.defs(inst)[0] == special(isa::Operand::M0);
            let may_name_m0 = opcode.format() == Format::Sop1 || opcode == Opcode::V_WRITELANE_B32;
            let names_m0 = may_name_m0 && func.uses(inst).contains(&special(isa::Operand::M0));
            let reads_m0 = opcode.is(Flags::READS_M0) || names_m0 || opcode.is(Flags::BUFFER) && inst.modifiers.lds();
            Effects {
                pinned: opcode.is(Flags::SIDE_EFFECTS | Flags::WRITES_MODE | Flags::BRANCH | Flags::ENDS_FLOW),
                reads: bit_if(SCC, opcode.is(Flags::READS_SCC) || opcode == Opcode::S_BARRIER_SIGNAL_ISFIRST)
                    | bit_if(M0, reads_m0),
                writes: bit_if(SCC, opcode.is(Flags::WRITES_SCC)) | bit_if(M0, sets_m0),
            }
        }
        Op::Copy | Op::WholeWave | Op::SetInactive => Effects { pinned: false, reads: 0, writes: 0 },
        Op::Address => Effects { pinned: false, reads: 0, writes: SCC },
        Op::ReadIndexed | Op::WriteIndexed => Effects { pinned: false, reads: 0, writes: M0 },
        Op::Call | Op::ColdCall => Effects { pinned: true, reads: 0, writes: SCC | M0 },
        Op::Assembly => {
            let reads = bit_if(M0, func.uses(inst).last() == Some(&special(isa::Operand::M0)));
            Effects { pinned: inst.memory.writes != 0, reads, writes: SCC | M0 }
        }
        Op::Mark
        | Op::AwaitMarks(_)
        | Op::Entry
        | Op::Drain(_)
        | Op::LaneBranch
        | Op::Boundary
        | Op::Hint
        | Op::Return => Effects { pinned: true, reads: 0, writes: 0 },
    }
}

/// The selector of the `v_perm_b32` that puts the low half of its first source above that of its second.
pub const JOIN_LOW_HALVES: u32 = 0x0504_0100;

/// The bit of a buffer intrinsic's cache policy that makes an access volatile.
pub const VOLATILE: u64 = 1 << 31;

/// The immediate of the `s_trap` that aborts a kernel.
pub const TRAP_ID: u16 = 2;

/// What operands of the kind `Special` index. Trap registers and SGPRs follow.
const NAMED: [Special; 8] = {
    use Special::*;
    [ExecLo, ExecHi, M0, Null, SharedBase, PrivateBase, FlatScratchLo, FlatScratchHi]
};
const FIRST_TTMP: u32 = NAMED.len() as u32;
const FIRST_SGPR: u32 = FIRST_TTMP + 16;

/// The operand for a scalar register that is never allocated.
pub const fn special(register: isa::Operand) -> Operand {
    Operand::special(match register {
        isa::Operand::Ttmp(number) => FIRST_TTMP + number as u32,
        isa::Operand::Sgpr(number) => FIRST_SGPR + number as u32,
        isa::Operand::Special(name) => {
            let mut index = 0;
            while NAMED[index] as u8 != name as u8 {
                index += 1;
            }
            index as u32
        }
        _ => panic!("only scalar registers are special"),
    })
}

/// The register that an operand of the kind `Special` names.
#[inline]
pub fn special_register(payload: u32) -> isa::Operand {
    match payload {
        FIRST_SGPR.. => isa::Operand::Sgpr((payload - FIRST_SGPR) as u8),
        FIRST_TTMP.. => isa::Operand::Ttmp((payload - FIRST_TTMP) as u8),
        _ => isa::Operand::Special(NAMED[payload as usize]),
    }
}
