//! Options that mean the same as something the IR can say. They are written into it, so no target needs to know them.

use planish_ir::{
    Bodies, Convention, Flags, Function, Intrinsic, Linkage, Module, Node, Op, ParamFlags, Result, Symbol,
};
use planish_ir::{Initializer, SymbolId, SymbolKind, Variable, Visibility, debug};

use crate::{Contraction, FramePointer, Options};

pub fn set_attributes(module: &mut Module, options: &Options) {
    let frame_pointer = options.frame_pointer.map(|policy| match policy {
        FramePointer::None => ("frame-pointer", "none"),
        FramePointer::NonLeaf => ("frame-pointer", "non-leaf"),
        FramePointer::All => ("frame-pointer", "all"),
    });
    let defaults = options.default_attributes.iter().map(|(key, value)| (&**key, &**value)).chain(frame_pointer);
    if defaults.clone().next().is_none() {
        return;
    }
    let mut extended = vec![None; module.attributes.iter().count()];
    for symbol in module.symbols.values_mut() {
        let SymbolKind::Function(prototype) = &mut symbol.kind else { continue };
        let old = prototype.attributes;
        prototype.attributes = *extended[old.as_u32() as usize].get_or_insert_with(|| {
            let mut attributes = module.attributes[old].clone();
            let lacking = defaults.clone().filter(|(key, _)| module.attributes[old].get(key).is_none());
            attributes.strings.extend(lacking.map(|(key, value)| (key.into(), value.into())));
            module.attributes.push(attributes)
        });
    }
}

pub fn prepare_kernels(module: &mut Module, options: &Options) {
    const VERSION: &str = "amdhsa_code_object_version";
    if let Some(version) = options.code_object_version.filter(|_| module.flag(VERSION).is_none()) {
        module.flags.push((VERSION.into(), 100 * u64::from(version)));
    }
    if options.internalize {
        internalize(module);
    }
    // The runtime finds by name the kernels that a device enqueues, and the handles that it fills in for them.
    let is_handle = |symbol: &Symbol| symbol.section.as_deref() == Some(".amdgpu.kernel.runtime.handle");
    let enqueues = module.symbols.values().any(is_handle);
    for symbol in module.symbols.values_mut() {
        if is_handle(symbol) {
            (symbol.linkage, symbol.dso_local) = (Linkage::External, false);
        } else if let SymbolKind::Function(prototype) = &mut symbol.kind
            && prototype.convention == Convention::KERNEL
        {
            let preloaded = prototype.params.iter_mut().take(options.kernarg_preload_count);
            preloaded.for_each(|param| param.attributes.flags |= ParamFlags::IN_REGISTER);
            if enqueues && symbol.linkage.is_local() {
                (symbol.linkage, symbol.visibility) = (Linkage::External, Visibility::Protected);
            }
        }
    }
}

/// Variables stay as they are, since the host finds them by name.
fn internalize(module: &mut Module) {
    let mut is_used = vec![false; module.symbols.len()];
    for list in module.symbols.values().filter(|symbol| *symbol.name == *b"llvm.used") {
        if let SymbolKind::Variable(Variable { initializer: Initializer::Data { addresses, .. }, .. }) = &list.kind {
            addresses.iter().for_each(|address| is_used[address.symbol.as_u32() as usize] = true);
        }
    }
    for (symbol, is_used) in module.symbols.values_mut().zip(is_used) {
        let SymbolKind::Function(prototype) = &symbol.kind else { continue };
        let is_own = prototype.is_defined && symbol.linkage != Linkage::AvailableExternally;
        if is_own && !is_used && prototype.convention.is_ordinary() {
            (symbol.linkage, symbol.visibility, symbol.comdat) = (Linkage::Internal, Visibility::Default, None);
        }
    }
}

/// Function bodies, as `-fp-contract` has them.
pub struct Contracted<'a>(pub &'a dyn Bodies, pub Contraction);

impl Bodies for Contracted<'_> {
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()> {
        self.0.read(module, symbol, func)?;
        match self.1 {
            Contraction::Off => separate(func),
            Contraction::On => {}
            Contraction::Fast => allow_fusion(func),
        }
        Ok(())
    }

    fn metadata(&self) -> Option<Box<dyn debug::Metadata + '_>> {
        self.0.metadata()
    }
}

fn allow_fusion(func: &mut Function) {
    for block in func.blocks.keys() {
        for index in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[index];
            if matches!(func[inst].op, Op::FAdd | Op::FSub | Op::FMul) {
                func[inst].flags |= Flags::CONTRACT;
            }
        }
    }
}

/// Turns each `llvm.fmuladd` into a product and a sum.
fn separate(func: &mut Function) {
    for block in func.blocks.keys() {
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let node = func[inst];
            if node.op == Op::Intrinsic(Intrinsic::Fmuladd) {
                let product = Node::new(Op::FMul, node.ty).with_flags(node.flags).at(node.position);
                let product = func.add(product, &[node.arg(0), node.arg(1)]);
                func.blocks[block].insts.push(product);
                func.redefine(inst, Op::FAdd, &[product, node.arg(2)]);
                func[inst].flags = node.flags;
            }
            func.blocks[block].insts.push(inst);
        }
    }
}
