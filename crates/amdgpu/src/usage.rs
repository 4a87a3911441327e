//! What a function needs from outside itself: inputs, LDS variables and other functions.

use planish_amdgpu_isa::Feature;
use planish_ir::{Function, Intrinsic, Op, SymbolId, SymbolKind};
use planish_opt::Facts;

use crate::address_space as space;
use crate::hidden::Reach;
use crate::inputs::Inputs;
use crate::subtarget::Subtarget;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Usage {
    /// To a function that is called, the kernarg pointer is the address of the hidden arguments.
    pub inputs: Inputs,
    pub hidden_arguments: bool,
    pub hidden_reach: Reach,
    /// These three are sorted, and list nothing twice.
    pub lds: Vec<SymbolId>,
    pub callees: Vec<SymbolId>,
    /// Functions whose address it takes for any other purpose than to call them.
    pub mentioned: Vec<SymbolId>,
    /// Whether it calls through a pointer, or something that another module defines.
    pub calls_unknown: bool,
    /// Whether it has anything that one lane might do for the wave.
    pub has_collectives: bool,
}

/// The input that an intrinsic reads.
pub fn input_of(intrinsic: Intrinsic) -> Option<Inputs> {
    use Intrinsic::*;
    Some(match intrinsic {
        AmdgcnDispatchPtr => Inputs::DISPATCH_POINTER,
        AmdgcnQueuePtr => Inputs::QUEUE_POINTER,
        AmdgcnKernargSegmentPtr | AmdgcnImplicitargPtr => Inputs::KERNARG_POINTER,
        AmdgcnDispatchId => Inputs::DISPATCH_ID,
        AmdgcnWorkgroupIdX => Inputs::GROUP_X,
        AmdgcnWorkgroupIdY => Inputs::GROUP_Y,
        AmdgcnWorkgroupIdZ => Inputs::GROUP_Z,
        AmdgcnWorkitemIdX => Inputs::ITEM_X,
        AmdgcnWorkitemIdY => Inputs::ITEM_Y,
        AmdgcnWorkitemIdZ => Inputs::ITEM_Z,
        _ => return None,
    })
}

/// What code that we cannot see may ask of its caller.
pub const ALL_INPUTS: Inputs = Inputs::all().difference(Inputs::SCRATCH_BASE.union(Inputs::SCRATCH_DESCRIPTOR));

impl Usage {
    /// Front ends' `amdgpu-no-*` attributes are often wrong, so only the code counts.
    pub fn of(subtarget: &Subtarget, func: &Function, facts: &Facts) -> Usage {
        let mut usage = Usage::default();
        for value in func.insts() {
            let mut args = func.args(value);
            match func[value].op {
                Op::Intrinsic(intrinsic) => {
                    usage.inputs |= input_of(intrinsic).unwrap_or_default();
                    usage.hidden_arguments |= intrinsic == Intrinsic::AmdgcnImplicitargPtr;
                }
                Op::AtomicRmw(_) => usage.has_collectives = true,
                Op::Alloca => usage.has_collectives |= func[args[0]].bits().is_none(),
                Op::Call if func[args[0]].op != Op::InlineAsm => {
                    let is_defined = |&symbol: &SymbolId| subtarget.module.definition(symbol).is_some();
                    match func[args[0]].symbol().filter(is_defined) {
                        Some(callee) => {
                            usage.callees.push(callee);
                            args = &args[1..];
                        }
                        None => usage.calls_unknown = true,
                    }
                }
                _ => {}
            }
            for &arg in args {
                match func[arg].op {
                    Op::Param if subtarget.is_kernel() && !subtarget.is_shader() => {
                        usage.inputs |= Inputs::KERNARG_POINTER
                    }
                    Op::Global => usage.mention(subtarget, func[arg].symbol()),
                    Op::Aggregate => {
                        func.args(arg).iter().for_each(|&member| usage.mention(subtarget, func[member].symbol()))
                    }
                    _ => {}
                }
            }
        }
        if usage.hidden_arguments {
            usage.hidden_reach = Reach::of(subtarget.module, func, facts);
        }
        if subtarget.is_kernel() && usage.has_calls() && !subtarget.gpu.has(Feature::ArchitectedScratch) {
            usage.inputs |= Inputs::SCRATCH_DESCRIPTOR;
        }
        for list in [&mut usage.lds, &mut usage.callees, &mut usage.mentioned] {
            list.sort_unstable();
            list.dedup();
        }
        usage
    }

    fn mention(&mut self, subtarget: &Subtarget, symbol: Option<SymbolId>) {
        let Some(symbol) = symbol else { return };
        let list = match &subtarget.module.symbols[symbol] {
            data if data.address_space == space::LOCAL => &mut self.lds,
            data if matches!(data.kind, SymbolKind::Function(_)) => &mut self.mentioned,
            _ => return,
        };
        if list.last() != Some(&symbol) {
            list.push(symbol);
        }
    }

    pub fn has_calls(&self) -> bool {
        self.calls_unknown || !self.callees.is_empty()
    }
}
