//! The properties of a machine function that its instructions do not show, and the tables that they index.

use planish_ir::SymbolId;
use planish_machine::{Allocation, Bank, Block, Operand, OperandKind};
use rustc_hash::FxHashMap;

use crate::abi::STACK_ALIGN;
use crate::assembly::template::Statement;
use crate::mir::Reference;

/// The stack objects from the lowest address up. An overrun of an array meets only arrays before it meets the guard.
/// In a function with no stack protector, all are `Plain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProtectorLayer {
    Plain,
    AddressTaken,
    SmallArray,
    LargeArray,
    Buffer,
    Guard,
}

impl ProtectorLayer {
    pub fn is_array_or_guard(self) -> bool {
        !matches!(self, Self::Plain | Self::AddressTaken)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StackObject {
    pub size: u64,
    pub align: u64,
    pub layer: ProtectorLayer,
}

/// What a landing pad is for. The numbers are indices into `FunctionInfo::type_table`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Clauses {
    pub cleanup: bool,
    pub clauses: Vec<Clause>,
}

#[derive(Default)]
pub struct FunctionInfo {
    /// Its own, or that of a callee that was inlined.
    pub personality: Option<SymbolId>,
    references: Vec<Reference>,
    reference_numbers: FxHashMap<Reference, u32>,
    pub objects: Vec<StackObject>,
    /// What `alignstack` asks of the stack pointer.
    pub stack_align: u64,
    /// The most that a call passes on the stack.
    pub outgoing_bytes: u64,
    /// Tail calls do not count.
    pub has_calls: bool,
    pub has_dynamic_stack: bool,
    /// The function asks for a frame record, or reads it.
    pub needs_frame_pointer: bool,
    /// Each entry is an index into the successors of the block that the table ends.
    pub jump_tables: Vec<Vec<u32>>,
    pub clauses: Vec<Clauses>,
    pub statements: Vec<Statement>,
    /// The type with id n is at n - 1. `None` catches all.
    pub type_table: Vec<Option<SymbolId>>,
    /// The machine block for each of the IR's `address_taken`.
    pub address_taken: Vec<Block>,
    /// By bank.
    pub allocations: [Allocation; 2],
}

impl FunctionInfo {
    pub fn clear(&mut self) {
        self.references.clear();
        self.reference_numbers.clear();
        self.objects.clear();
        self.jump_tables.clear();
        self.clauses.clear();
        self.statements.clear();
        self.type_table.clear();
        self.address_taken.clear();
        (self.outgoing_bytes, self.has_calls, self.has_dynamic_stack) = Default::default();
        (self.needs_frame_pointer, self.allocations) = Default::default();
    }

    /// The operand for a reference. Equal references get equal operands.
    pub fn reference(&mut self, reference: Reference) -> Operand {
        let number = *self.reference_numbers.entry(reference).or_insert_with(|| {
            self.references.push(reference);
            self.references.len() as u32 - 1
        });
        Operand::new(OperandKind::Reference, Bank(0), number)
    }

    /// What the operand stands for, if it is a reference.
    #[inline]
    pub fn referent(&self, operand: Operand) -> Option<Reference> {
        (operand.kind() == OperandKind::Reference).then(|| self.references[operand.index()])
    }

    pub fn allocation(&self, bank: Bank) -> &Allocation {
        &self.allocations[usize::from(bank.0)]
    }

    pub fn frame_align(&self) -> u64 {
        self.objects.iter().map(|object| object.align).fold(STACK_ALIGN.max(self.stack_align), u64::max)
    }

    pub fn has_frame_pointer(&self) -> bool {
        self.needs_frame_pointer || self.has_dynamic_stack || self.frame_align() > STACK_ALIGN
    }

    /// Whether neither the stack pointer nor the frame pointer is a fixed distance from the objects.
    pub fn needs_base_pointer(&self) -> bool {
        self.has_dynamic_stack && self.frame_align() > STACK_ALIGN
    }
}
