//! Instruction selection: legal IR in, machine IR in SSA form out, block for block.
//!
//! One forward walk gives every value a list of units: registers of either bank, or constants. Moving data about
//! (casts, building vectors and taking them apart) only rearranges such lists. A rule may look through its operands
//! to fold them; what that leaves unused is removed afterwards as dead code.
//!
//! A value's [`Level`] says which unit should compute it. That is only a choice of cost: a uniform value in a VGPR is
//! read back where a scalar is needed. An `i1` is always a lane mask, whose bits for inactive lanes mean nothing, and
//! a value narrower than 32 bits leaves the rest of its register undefined.

mod address;
mod assembly;
mod atomic;
mod bounds;
mod buffer;
mod call;
mod clobbers;
mod command;
mod compare;
mod constraint;
mod control;
mod convert;
mod direct;
mod emit;
mod entry;
mod float;
mod fused;
mod halves;
mod image;
mod indexed;
mod integer;
mod intrinsic;
mod lanes;
mod levels;
mod memory;
mod mode;
mod packing;
mod pairs;
mod shader;
mod source;
mod stack;
mod transfer;
mod trim;
mod values;
pub mod waterfall;
mod wide;

use planish_amdgpu_isa::Gpu;
use planish_ir::{Block, Error, Function, Module, Node, Op, Position, Result, Value};
use planish_machine::{BlockData, Operand};
use planish_opt::Shape;
use rustc_hash::FxHashMap;

use crate::budget::RegisterBudget;
use crate::flow::uniformity::{Level, Uniformity};
use crate::mir;
use crate::module_info::ModuleInfo;
use crate::subtarget::Subtarget;

pub use clobbers::Clobbers;
pub use levels::rule;
pub use trim::trim_loads;

/// What the analyses found out about the function.
#[derive(Clone, Copy)]
pub struct Analyses<'a> {
    pub known: &'a planish_opt::Facts,
    pub uses: &'a planish_opt::Uses,
    pub shape: &'a Shape<'a>,
    pub uniformity: &'a Uniformity,
    pub clobbers: &'a Clobbers,
}

/// Memory that is kept from one function to the next.
#[derive(Default)]
pub struct Scratch {
    values: values::Values,
    memo: emit::Memo,
    pairs: pairs::Pairs,
}

struct Selector<'a> {
    gpu: Gpu,
    /// Whether `float` arithmetic flushes denormal operands and results.
    flushes_floats: bool,
    module: &'a Module,
    subtarget: &'a Subtarget<'a>,
    module_info: ModuleInfo<'a>,
    budget: &'a RegisterBudget,
    func: &'a Function,
    analyses: Analyses<'a>,
    values: &'a mut values::Values,
    memo: &'a mut emit::Memo,
    pairs: &'a mut pairs::Pairs,
    hoisted: emit::Hoisted,
    out: &'a mut mir::Function,
    /// For a VGPR that is a copy of an AGPR, that AGPR.
    agpr_sources: FxHashMap<Operand, Operand>,
    /// What a fence must wait for, once there is a scalar load of memory that is written later.
    scalar_reads: mir::Pending,
    entry: entry::Entry,
    block: Block,
    /// The instruction that was selected last.
    previous: Option<Value>,
    position: Position,
}

pub fn run(
    scratch: &mut Scratch,
    subtarget: &Subtarget,
    module_info: ModuleInfo,
    budget: &RegisterBudget,
    func: &Function,
    analyses: Analyses,
    out: &mut mir::Function,
) -> Result<()> {
    out.clear();
    for block in func.blocks.keys() {
        out.blocks.push(BlockData { loop_depth: analyses.shape.loops.depth(block), ..BlockData::default() });
    }
    scratch.memo.clear();
    scratch.pairs.clear();
    let mut selector = Selector {
        gpu: subtarget.gpu,
        flushes_floats: subtarget.flushes_floats(),
        module: subtarget.module,
        subtarget,
        module_info,
        budget,
        func,
        analyses,
        values: &mut scratch.values,
        memo: &mut scratch.memo,
        pairs: &mut scratch.pairs,
        hoisted: emit::Hoisted::default(),
        out,
        agpr_sources: FxHashMap::default(),
        scalar_reads: mir::Pending::empty(),
        entry: entry::Entry::default(),
        block: Block::ENTRY,
        previous: None,
        position: subtarget.position(),
    };
    selector.values.clear(func);
    if subtarget.is_shader() {
        selector.enter_shader()?;
    } else if subtarget.is_kernel() {
        selector.enter_kernel();
    } else {
        selector.enter_function()?;
    }
    for (block, data) in func.blocks.iter() {
        selector.block = block;
        selector.hoisted.first_registers.push(selector.out.registers.len() as u32);
        selector.out.blocks[block].insts.reserve(data.insts.len());
        for &value in &data.insts {
            selector.position = func[value].position;
            selector.select(value, &func[value])?;
            selector.copy_out_of_loop(value);
            selector.previous = Some(value);
        }
    }
    Ok(())
}

impl Selector<'_> {
    /// A rule gives the units of its value. Those that may give part of a unit, or nothing, define it themselves.
    fn select(&mut self, value: Value, node: &Node) -> Result<()> {
        use Op::*;
        let units = match node.op {
            Add | Sub | Mul | UMulHigh | SMulHigh | Shl | LShr | AShr | And | Or | Xor | PtrAdd => {
                return self.integer(value, node);
            }
            FNeg | FAdd | FSub | FMul => self.float(value, node)?.into(),
            FDiv => self.divide_with_denormals(node).into(),
            ICmp(_) | FCmp(_) => self.compare(value, node)?.into(),
            Select if let Some(unit) = self.choose_high_half(value, node) => {
                self.define_narrow(value, unit, 2, values::Padding::Undefined);
                return Ok(());
            }
            Select => self.choose(value, node)?,
            Trunc | ZExt | SExt => return self.resize(value, node),
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => self.convert(value, node)?.into(),
            ExtractElement | InsertElement if self.has_variable_lane(value) => self.index(value, node),
            Bitcast | PtrToInt | IntToPtr | ExtractElement => return self.rename(value, node),
            ExtractValue => self.member(node),
            Freeze => self.units(node.arg(0)).into_iter().map(values::frozen).collect(),
            BuildVector | InsertElement | Shuffle
                if node.ty.lanes() == 1
                    && let Some((source, lane)) = self.lane_source(value, node, 0) =>
            {
                self.define_part(value, source, lane * self.byte_size(node.ty));
                return Ok(());
            }
            BuildVector | InsertElement | Shuffle => self.gather(value, node),
            AddrSpaceCast => self.cast_pointer(node, true)?,
            Alloca => self.stack_object(node)?.into(),
            Load => return self.load(value, node),
            Store => return self.store(node),
            AtomicRmw(_) | CmpXchg => self.atomic(value, node)?,
            Fence => return self.fence(node.access()),
            Intrinsic(intrinsic) => return self.intrinsic(value, node, intrinsic),
            Phi => self.phi(value, node),
            Call => return self.call(value, node),
            Jump | Branch | Return | Unreachable => return self.terminator(value, node),
            _ => return Err(self.refuse(node)),
        };
        self.define_units(value, &units);
        Ok(())
    }

    #[inline]
    fn is_scalar(&self, value: Value) -> bool {
        self.level(value) == Level::Scalar
    }

    #[inline]
    fn is_uniform(&self, value: Value) -> bool {
        self.level(value) != Level::Divergent
    }

    #[cold]
    fn refuse(&self, node: &Node) -> Error {
        match node.op {
            Op::Intrinsic(intrinsic) => self.unsupported(format_args!("this use of llvm.{}", intrinsic.name())),
            Op::Invoke | Op::LandingPad | Op::Resume => self.unsupported("exception handling"),
            Op::IndirectBranch => self.unsupported("indirectbr"),
            Op::CallBranch => self.unsupported("callbr"),
            Op::VaArg => self.unsupported("va_arg"),
            op => self.unsupported(format_args!("{op:?} of this type")),
        }
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        Error::new(self.position, format!("{what} is not supported on {}", self.gpu.name()))
    }
}
