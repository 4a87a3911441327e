//! Stack objects. Those of a fixed size lie in the frame; the others are made by moving the stack pointer.

use planish_amdgpu_isa::Opcode;
use planish_ir::{Node, Result, Type, Value};

use super::Selector;
use super::call::{FRAME_POINTER, STACK_POINTER};
use super::emit::Alu;
use super::source::Src;
use crate::mir::{self, SGPR};
use crate::{abi, address_space as space};

impl Selector<'_> {
    pub fn stack_object(&mut self, node: &Node) -> Result<Src> {
        if node.ty.address_space() != space::PRIVATE {
            return Err(self.unsupported("a stack object outside address space 5"));
        }
        let size = self.constant(node.arg(0)).filter(|_| !self.is_in_loop());
        let Some(size) = size else { return Ok(self.growing_object(node)) };
        // A frame is only so well aligned. An object that needs more is given room to move up in.
        let align = node.access().align();
        let slack = if self.subtarget.is_kernel() { 0 } else { align.saturating_sub(abi::STACK_ALIGN.into()) };
        let start = u64::from(self.out.properties.stack.bytes).next_multiple_of((align - slack).max(4)) + slack;
        let end = start.checked_add(size).filter(|&end| end <= self.gpu.max_scratch().into());
        let limit = || self.unsupported(format_args!("a stack of more than {} bytes", self.gpu.max_scratch()));
        self.out.properties.stack.bytes = end.ok_or_else(limit)? as u32;
        let base = if self.subtarget.is_kernel() { Src::ZERO } else { FRAME_POINTER };
        let address = self.word_op(Alu::ADD, base, Src::imm(start as u32));
        Ok(self.word_op(Alu::AND, address, Src::imm(if slack > 0 { !(align as u32 - 1) } else { !0 })))
    }

    /// All lanes share the stack pointer, so the size must be uniform.
    fn growing_object(&mut self, node: &Node) -> Src {
        let round_up = |s: &mut Self, bytes: Src, align: u32| {
            let sum = s.word_op(Alu::ADD, bytes, Src::imm(align - 1));
            s.word_op(Alu::AND, sum, Src::imm(!(align - 1)))
        };
        let (size, align) = (self.src(node.arg(0)).lower(), node.access().align() as u32);
        let (size, top) = (self.scalar_src(size), self.current_stack_top());
        let start = if align > abi::STACK_ALIGN { round_up(self, top, align) } else { top };
        let size = round_up(self, size, abi::STACK_ALIGN);
        let end = self.word_op(Alu::ADD, start, size);
        self.move_stack_top(end);
        self.out.properties.stack.is_dynamic = true;
        start
    }

    pub fn save_or_restore_stack(&mut self, value: Value, node: &Node) -> Result<()> {
        const STACK: Type = Type::pointer(space::PRIVATE);
        match *self.func.args(value) {
            [] if node.ty == STACK => {
                let top = self.current_stack_top();
                self.define(value, top);
            }
            [top] if self.func[top].ty == STACK => {
                let top = self.scalar_value(top);
                self.move_stack_top(top);
            }
            _ => return Err(self.refuse(node)),
        }
        Ok(())
    }

    /// A copy, in bytes of one lane.
    fn current_stack_top(&mut self) -> Src {
        let top = self.fresh(SGPR, 1);
        self.in_order(Opcode::S_LSHR_B32, &[top], &[STACK_POINTER, Src::imm(abi::stack_scale(self.gpu))], 0);
        self.out.properties.stack.has_pointer = true;
        top
    }

    /// No operand shows who depends on the stack pointer, so nothing may move across this.
    fn move_stack_top(&mut self, top: Src) {
        self.emit(mir::Op::Boundary, &[], &[]);
        self.in_order(Opcode::S_LSHL_B32, &[STACK_POINTER], &[top, Src::imm(abi::stack_scale(self.gpu))], 0);
        self.emit(mir::Op::Boundary, &[], &[]);
        self.memo.clear();
        self.out.properties.stack.has_pointer = true;
    }
}
