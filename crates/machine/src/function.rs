//! The container of machine instructions that all targets share.

use std::fmt::{self, Debug};
use std::ops::Range;

use cranelift_entity::PrimaryMap;
use planish_ir::graph::Graph;
use planish_ir::{Block, Position};
use smallvec::SmallVec;

use crate::{Bank, Operand, UnitSet, VReg};

/// What a target's instructions are made of.
pub trait Isa: Copy + Default {
    type Opcode: Copy + Eq + Debug + Clobbers;
    type Modifiers: Copy + Default + Debug;
    /// What a function declares to the target's passes beside its code.
    type Properties: Default;

    /// A parallel copy: each definition takes the value that the use at the same index had before.
    /// A source may be a register of another bank or a constant, which is built again rather than spilled.
    /// The allocator adds slots, on either side.
    const COPY: Self::Opcode;

    /// What a listing calls each bank.
    const BANKS: &[&str];

    /// How many units of each bank an instruction can name.
    const UNITS: &[usize];

    /// The banks that are allocated only if selection used them.
    const OPTIONAL_BANKS: &[Bank] = &[];

    /// Reads what `write_opcode` wrote. It need not know the pseudo-instructions: those that a function had before its
    /// text was edited are found by their spelling.
    fn read_opcode(_text: &str) -> Option<(Self::Opcode, Self::Modifiers)> {
        None
    }

    /// Says what is wrong with the operands of an opcode that `read_opcode` gave.
    fn check_operands(_opcode: Self::Opcode, _defs: &[Operand], _uses: &[Operand]) -> Result<(), &'static str> {
        Ok(())
    }

    /// Writes the opcode and modifiers for a listing, with no space outside brackets.
    fn write_opcode(inst: &Inst<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", inst.opcode)
    }
}

/// What an opcode means for the calling convention.
pub trait Clobbers {
    /// The units that it destroys after it reads its uses and before it writes its results.
    fn clobbers(self, bank: Bank) -> Option<UnitSet>;
}

#[derive(Clone, Copy)]
pub struct Inst<I: Isa> {
    pub opcode: I::Opcode,
    pub defs: u16,
    pub uses: u16,
    /// Index into `Function::operands`, where definitions precede uses.
    pub first_operand: u32,
    pub modifiers: I::Modifiers,
    pub memory: Memory,
    pub position: Position,
}

impl<I: Isa> Inst<I> {
    /// Where the definitions are in `Function::operands`.
    #[inline]
    pub fn def_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.defs)
    }

    #[inline]
    pub fn use_range(&self) -> Range<usize> {
        self.def_range().end..self.def_range().end + usize::from(self.uses)
    }

    #[inline]
    pub fn operand_range(&self) -> Range<usize> {
        self.def_range().start..self.use_range().end
    }
}

/// What an instruction does that neither its virtual registers nor its `Memory` show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// It is never removed, and keeps its order among the other pinned instructions.
    pub pinned: bool,
    /// One bit for each unallocated register, such as the flags, that it takes from earlier in its block.
    pub reads: u8,
    /// The same for those that it overwrites.
    pub writes: u8,
}

/// The memory that an instruction may access. The default touches no memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// One bit for each kind of memory that it may read, as the target numbers them.
    /// A load of memory that nothing writes has none.
    pub reads: u8,
    /// The same for writes. A volatile or atomic access, or a fence, writes all that it orders.
    pub writes: u8,
    /// Accesses to different objects never overlap; 0 may overlap any.
    pub object: u16,
}

impl Memory {
    /// Among `reads`: no write can come before the load, so it may rise past whatever orders its kinds of memory.
    pub const UNWRITTEN: u8 = 1 << 7;
}

#[derive(Default)]
pub struct BlockData<I: Isa> {
    /// The registers that take the arguments of the predecessors.
    pub params: Vec<Operand>,
    /// A block with more than one successor, or none, ends with its terminator. Any other has none: it just goes on.
    pub insts: Vec<Inst<I>>,
    /// One register, constant or undefined use for each parameter of the only successor.
    pub args: Vec<Operand>,
    pub preds: SmallVec<[Block; 4]>,
    pub succs: SmallVec<[Block; 4]>,
    pub loop_depth: u32,
    /// How often it runs for each run of the function, or 0 in all blocks if that is not known.
    pub frequency: f32,
}

impl<I: Isa> BlockData<I> {
    #[inline]
    pub fn has_terminator(&self) -> bool {
        self.succs.len() != 1 && !self.insts.is_empty()
    }

    /// Its frequency, or for want of one, a guess from its depth.
    #[inline]
    pub fn weight(&self) -> f32 {
        if self.frequency > 0.0 { self.frequency } else { (1u64 << (3 * self.loop_depth.min(16))) as f32 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub bank: Bank,
    /// A unit that would make the code shorter.
    pub preferred: Option<u8>,
    /// It fills more of its unit than a call preserves, so it is in memory during any instruction that clobbers.
    pub is_wide: bool,
}

/// A function in SSA form until its banks are allocated, one at a time.
///
/// Blocks are numbered in layout order, and a block's dominators come before it. No edge leads from a block with
/// several successors to one with several predecessors or with parameters.
#[derive(Default)]
pub struct Function<I: Isa> {
    pub blocks: PrimaryMap<Block, BlockData<I>>,
    pub operands: Vec<Operand>,
    pub registers: PrimaryMap<VReg, Register>,
    pub properties: I::Properties,
    /// It calls something like `setjmp`, after which a slot may be read that the graph shows as dead.
    pub returns_twice: bool,
    /// By bank: how many slots are taken.
    pub slots: [u32; Bank::COUNT],
    pub(crate) is_allocated: [bool; Bank::COUNT],
}

impl<I: Isa> Function<I> {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.operands.clear();
        self.registers.clear();
        (self.properties, self.returns_twice, self.slots, self.is_allocated) = Default::default();
    }

    #[inline]
    pub fn new_register(&mut self, bank: Bank) -> Operand {
        // One node of the IR may become thousands of registers. This bounds what the later passes take for each.
        planish_headroom::require_for_entries(self.registers.len(), 1024);
        Operand::register(bank, self.registers.push(Register { bank, preferred: None, is_wide: false }))
    }

    #[inline]
    pub fn new_wide_register(&mut self, bank: Bank) -> Operand {
        Operand::register(bank, self.registers.push(Register { bank, preferred: None, is_wide: true }))
    }

    /// A new register like the one that a register or a slot names.
    pub(crate) fn new_register_like(&mut self, operand: Operand) -> Operand {
        let register = self.registers[VReg::from_u32(operand.payload)];
        Operand::register(register.bank, self.registers.push(register))
    }

    #[inline]
    pub(crate) fn is_wide(&self, value: u32) -> bool {
        self.registers[VReg::from_u32(value)].is_wide
    }

    /// Makes an instruction. The caller puts it in a block.
    #[inline]
    pub fn new_inst(&mut self, opcode: I::Opcode, defs: &[Operand], uses: &[Operand], position: Position) -> Inst<I> {
        let first_operand = self.operands.len() as u32;
        self.operands.extend(defs.iter().chain(uses));
        let (defs, uses) = (defs.len() as u16, uses.len() as u16);
        Inst { opcode, defs, uses, first_operand, modifiers: Default::default(), memory: Memory::default(), position }
    }

    pub fn add_edge(&mut self, from: Block, to: Block) {
        self.blocks[from].succs.push(to);
        self.blocks[to].preds.push(from);
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst<I>> {
        self.blocks.values().flat_map(|data| &data.insts)
    }

    #[inline]
    pub fn defs(&self, inst: &Inst<I>) -> &[Operand] {
        &self.operands[inst.def_range()]
    }

    #[inline]
    pub fn uses(&self, inst: &Inst<I>) -> &[Operand] {
        &self.operands[inst.use_range()]
    }

    /// Keeps the parameters of a block that `keep` accepts, and their arguments.
    pub fn retain_params(&mut self, block: Block, keep: impl Fn(Operand) -> bool) {
        if self.blocks[block].params.iter().all(|&param| keep(param)) {
            return;
        }
        let mut params = std::mem::take(&mut self.blocks[block].params);
        for index in 0..self.blocks[block].preds.len() {
            let (pred, mut params) = (self.blocks[block].preds[index], params.iter());
            self.blocks[pred].args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        params.retain(|&param| keep(param));
        self.blocks[block].params = params;
    }

    /// Makes a parallel copy from pairs of a definition and its source.
    pub fn new_copy(&mut self, pairs: &[(Operand, Operand)], position: Position) -> Inst<I> {
        let empty = self.new_inst(I::COPY, &[], &[], position);
        self.operands.extend(pairs.iter().map(|pair| pair.0).chain(pairs.iter().map(|pair| pair.1)));
        Inst { defs: pairs.len() as u16, uses: pairs.len() as u16, ..empty }
    }
}

/// Narrows a parallel copy to the pairs of a definition and its source that `keep` accepts. Returns whether any are left.
pub(crate) fn retain_pairs<I: Isa>(
    copy: &mut Inst<I>,
    operands: &mut [Operand],
    mut keep: impl FnMut(Operand, Operand) -> bool,
) -> bool {
    let operands = &mut operands[copy.operand_range()];
    let (pairs, mut kept) = (usize::from(copy.defs), 0);
    for pair in 0..pairs {
        if keep(operands[pair], operands[pairs + pair]) {
            (operands[kept], operands[pairs + kept]) = (operands[pair], operands[pairs + pair]);
            kept += 1;
        }
    }
    if kept < pairs {
        operands.copy_within(pairs..pairs + kept, kept);
        (copy.defs, copy.uses) = (kept as u16, kept as u16);
    }
    kept > 0
}

/// Splits operands into the tuples that the instruction sees; a lone operand is a tuple of one.
pub fn tuples(operands: &[Operand]) -> impl Iterator<Item = &[Operand]> {
    operands.chunk_by(|_, next| next.is_joined())
}

impl<I: Isa> Graph for Function<I> {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successor(&self, block: Block, index: usize) -> Option<Block> {
        self.blocks[block].succs.get(index).copied()
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].preds.iter().copied()
    }
}
