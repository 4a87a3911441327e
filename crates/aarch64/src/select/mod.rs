//! Instruction selection.
//!
//! One backward walk selects each instruction that has an effect, or that a later one demands. A rule that looks
//! through an operand does not demand it, which is all that folding takes. Operands are placeholders for IR values
//! and constants until [`finalize`] has walked forward over the result.
//!
//! Needs: expansion, and the shape that [`Flow`] gives.
//! Ensures: SSA machine code, in which the flags never live across a call or a join. An integer narrower than its
//! register has junk above it.
//! Cost: two walks over the IR, and one over the machine code.

mod address;
mod arithmetic;
mod assembly;
mod atomic;
mod bits;
mod bytes;
mod call;
mod compare;
mod constants;
mod control;
mod csel;
mod emit;
mod entry;
mod extend;
mod finalize;
mod flags;
mod float;
mod intrinsic;
mod memory;
mod operands;
mod prepass;
mod symbols;
mod vector;

use cranelift_entity::{EntityRef, EntitySet};
use planish_ir::{Block, Error, Function, Module, Op, Position, Result, Type, Value};
use planish_machine::{Operand, VReg};
use planish_opt::Flow;

use self::constants::Constants;
use self::extend::ActiveBits;
use self::prepass::{Marks, ValueState};
use crate::expand::{Libcalls, is_simd};
use crate::features::Features;
use crate::function_info::FunctionInfo;
use crate::mir;
use crate::subtarget::Subtarget;
use crate::types::bank_of;

/// What is known of the function before selection.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub subtarget: &'a Subtarget<'a>,
    pub func: &'a Function,
    pub flow: Flow<'a>,
    pub known: &'a planish_opt::Facts,
    pub uses: &'a planish_opt::Uses,
    pub libcalls: &'a Libcalls,
}

/// The selector's memory, kept between functions.
#[derive(Default)]
pub struct Tables {
    values: Vec<ValueState>,
    /// The machine block of each block.
    numbers: Vec<Block>,
    /// The registers of the members of struct values.
    members: Vec<Operand>,
    /// The function's code, last instruction first.
    selected: Vec<mir::Inst>,
    /// Where each block starts in `selected`, last block first.
    starts: Vec<u32>,
    /// By virtual register.
    active_bits: Vec<ActiveBits>,
    /// The results of instructions that only extend.
    extensions: EntitySet<VReg>,
    /// For each of those that is dropped, its source. `ABSENT` for any other register.
    replacements: Vec<Operand>,
    /// Phis, each with one of its arguments.
    inflows: Vec<(Operand, Operand)>,
    /// By machine block: the comparison that it leaves in the flags.
    flags_after: Vec<Option<mir::Inst>>,
    constants: Constants,
    writebacks: Vec<prepass::WritebackCandidate>,
    /// Thread-local addresses and vectors of addresses, which are made at the entry.
    computed_constants: Vec<Value>,
}

pub struct Selector<'a> {
    func: &'a Function,
    module: &'a Module,
    subtarget: &'a Subtarget<'a>,
    features: Features,
    flow: Flow<'a>,
    known: &'a planish_opt::Facts,
    uses: &'a planish_opt::Uses,
    libcalls: &'a Libcalls,
    code: &'a mut mir::Function,
    info: &'a mut FunctionInfo,
    tables: &'a mut Tables,
    block: Block,
    /// The place of the instruction at hand in its block.
    index: usize,
    position: Position,
    frame: entry::Frame,
    /// The registers that an exception arrives in, from an invoke until the walk reaches its call.
    unwinding: Option<[Operand; 2]>,
}

pub fn run(tables: &mut Tables, input: Input, code: &mut mir::Function, info: &mut FunctionInfo) -> Result<()> {
    let Input { subtarget, func, flow, known, uses, libcalls } = input;
    code.clear();
    info.clear();
    info.personality = subtarget.prototype.personality.or(func.inherited.personality);
    info.stack_align = subtarget.attributes.stack_align.map_or(0, u64::from);
    let mut s = Selector {
        func,
        module: subtarget.module,
        subtarget,
        features: subtarget.features,
        flow,
        known,
        uses,
        libcalls,
        code,
        info,
        tables,
        block: Block::ENTRY,
        index: 0,
        position: subtarget.position(),
        frame: entry::Frame::default(),
        unwinding: None,
    };
    s.prepass()?;
    s.make_blocks();
    for &block in flow.order.iter().rev() {
        s.select_block(block)?;
    }
    s.finalize();
    info.needs_frame_pointer |= subtarget.frame_policy(info.has_calls).needs_record;
    Ok(())
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block) -> Result<()> {
        self.block = block;
        self.tables.starts.push(self.tables.selected.len() as u32);
        let insts = &self.func.blocks[block].insts[..];
        let taken = self.in_order(self.func.terminator(block), |s| s.select_terminator())?;
        for (index, &inst) in insts[..insts.len() - taken].iter().enumerate().rev() {
            let node = &self.func[inst];
            if matches!(node.op, Op::Phi | Op::LandingPad) {
                break;
            }
            if self.state(inst).marks.intersects(Marks::DEMANDED | Marks::IN_VECTOR) || node.effects().is_observable() {
                self.index = index;
                let first_new = self.code.registers.len();
                let result = self.in_order(inst, |s| s.select(inst))?;
                if result != Operand::ABSENT {
                    self.define(inst, result, first_new);
                }
            }
        }
        self.define_params();
        if block == Block::ENTRY {
            self.in_order(insts[0], Self::select_entry)?;
        }
        Ok(())
    }

    /// Lets a rule emit its instructions first to last.
    #[inline]
    fn in_order<T>(&mut self, inst: Value, rule: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.tables.selected.len();
        self.position = self.func[inst].position;
        let result = rule(self);
        self.tables.selected[start..].reverse();
        result
    }

    /// Gives the instruction's result, or `ABSENT` if it has none or has defined it already.
    #[inline]
    fn select(&mut self, inst: Value) -> Result<Operand> {
        use Op::*;
        let node = &self.func[inst];
        let source = || self.func.args(inst).first().map_or(node.ty, |&arg| self.ty(arg));
        Ok(match node.op {
            Load => self.select_load(inst),
            Store => self.select_store(inst),
            Call => self.select_call(inst)?,
            ExtractValue => self.select_extract_value(inst),
            Freeze => self.reg(node.arg(0)),
            Bitcast | PtrToInt | IntToPtr | AddrSpaceCast if bank_of(node.ty) == bank_of(source()) => {
                self.reg(node.arg(0))
            }
            _ if node.ty.is_vector() || source().is_vector() => vector::select(self, inst)?,
            PtrAdd => self.select_ptr_add(inst),
            Add => self.add(node.ty, node.arg(0), node.arg(1)),
            Sub => self.subtract(node.ty, node.arg(0), node.arg(1)),
            Mul | UMulHigh | SMulHigh | UDiv | SDiv => self.select_mul_div(node),
            And | Or | Xor => self.select_logic(inst),
            Shl | LShr | AShr => self.select_shift(node),
            Trunc => self.reg(node.arg(0)),
            ZExt | SExt => self.select_extension(node),
            ICmp(_) | FCmp(_) => self.select_comparison(inst),
            Select => self.select_csel(node),
            FNeg | FAdd | FSub | FMul | FDiv => self.select_float(inst).expect("each has an instruction"),
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp | Bitcast => self.select_conversion(node),
            Alloca => self.select_alloca(inst),
            AtomicRmw(_) | CmpXchg | Fence => self.select_atomic(inst),
            Intrinsic(intrinsic) if is_simd(intrinsic) => vector::select(self, inst)?,
            Intrinsic(intrinsic) => self.select_intrinsic(inst, intrinsic)?,
            op => return Err(self.unsupported(format_args!("`{}`", op.mnemonic()))),
        })
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.func[value].ty
    }

    #[inline]
    fn state(&self, value: Value) -> &ValueState {
        &self.tables.values[value.index()]
    }

    #[inline]
    fn state_mut(&mut self, value: Value) -> &mut ValueState {
        &mut self.tables.values[value.index()]
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        Error::unsupported(self.position, what)
    }
}
