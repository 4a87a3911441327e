//! Inlining at an `invoke`: whatever unwinds out of the copied body must go on to the invoke's landing pad.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Function, FunctionFlags, Module, Node, Op, Type, Value};

pub(super) struct Handler {
    /// Holds only a landing pad, for calls that had none.
    pad: Block,
    /// Follows it, and starts with a phi of the exceptions.
    rest: Block,
}

impl Handler {
    /// Makes a plain call of the instruction, if it is an invoke.
    pub fn take_from_invoke(func: &mut Function, block: Block, index: usize) -> Option<Handler> {
        let call = Some(func.blocks[block].insts[index]).filter(|&call| func[call].op == Op::Invoke)?;
        func.separate_landing_pads(func.blocks[block].succs[1].block);
        let pad = func.blocks[block].succs[1].block;
        let (exception, rest) = (func.blocks[pad].insts[0], func.split_block(pad, 0));
        let clauses = func.args(exception).to_vec();
        let own = func.add(func[exception], &clauses);
        func.blocks[pad].insts.push(own);
        func.add_jump(pad, rest);
        func.redefine(exception, Op::Phi, &[own]);

        func.remove_edge(block, 1);
        let jump = func.add(Node::new(Op::Jump, Type::VOID), &[]);
        func.blocks[block].insts.push(jump);
        func[call].op = Op::Call;
        Some(Handler { pad, rest })
    }

    /// Covers the blocks from the one numbered `first` on.
    pub fn catch_from(&self, module: &Module, func: &mut Function, first: usize) {
        let (outer, phi) = (func.blocks[self.pad].insts[0], func.blocks[self.rest].insts[0]);
        let clauses = func.args(outer).to_vec();
        let may_unwind = |func: &Function, call: Value| {
            !module.call_flags(func, call).contains(FunctionFlags::NO_UNWIND)
                && func[func.args(call)[0]].op != Op::InlineAsm
        };
        for block in (first..func.blocks.len()).map(Block::new) {
            for index in (0..func.blocks[block].insts.len()).rev() {
                let inst = func.blocks[block].insts[index];
                match func[inst].op {
                    Op::Call if may_unwind(func, inst) => {
                        let next = func.split_block(block, index + 1);
                        func[inst].op = Op::Invoke;
                        func.add_edge(block, next);
                        func.add_edge(block, self.pad);
                    }
                    // The unwinder stops only once in a frame, so it must know here of the outer clauses too.
                    Op::LandingPad => {
                        clauses.iter().for_each(|&clause| func.push_arg(inst, clause));
                        func[inst].data |= func[outer].data;
                    }
                    Op::Resume => {
                        func.push_arg(phi, func[inst].arg(0));
                        func.redefine(inst, Op::Jump, &[]);
                        func.add_edge(block, self.rest);
                    }
                    _ => {}
                }
            }
        }
    }
}
