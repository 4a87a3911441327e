//! Parameters, arguments and results, cut into the pieces that a calling convention passes.
//!
//! A call has its pieces as arguments, and so has a `Return`. A result or a parameter of several pieces has a flat struct
//! of them as its type, and is read by `ExtractValue`.

use std::slice::Iter;

use cranelift_entity::EntityRef;
use planish_ir::{Block, CallInfo, Compound, Node, Op, ParamAttributes, ParamFlags, Prototype, Result, Type, Value};

use super::{Inst, Step, Values};
use crate::Builder;

/// The `data` of an `Op::Parts` whose arguments are still pieces.
const OF_PIECES: u32 = 1;

/// How a convention cuts values. The provided functions do the rest.
pub trait Pieces {
    fn is_piece(ty: Type) -> bool;

    /// A struct of the pieces of `ty`.
    fn flat_type(b: &Builder, ty: Type) -> Type;

    fn split(b: &mut Builder, x: Value, flags: ParamFlags, pieces: &mut Values);

    fn join(b: &mut Builder, ty: Type, pieces: &mut Iter<Value>) -> Value;

    /// The attributes of one piece of an argument, from those that the argument was given.
    fn attributes(ty: Type, given: Option<ParamAttributes>, is_first: bool) -> Option<ParamAttributes>;

    fn is_flat(b: &Builder, ty: Type) -> bool {
        match b.module.types.compound(ty) {
            Some(Compound::Struct { fields, .. }) => fields.iter().all(|&field| Self::is_piece(field)),
            _ => Self::is_piece(ty),
        }
    }

    /// The rule for a `Call`, a `Return` or a `Parts`. `call` rewrites a call that has something to cut.
    fn expand(b: &mut Builder, inst: &Inst, call: fn(&mut Builder, &Inst) -> Option<Value>) -> Result<Option<Step>> {
        if inst.op == Op::Parts {
            return Ok((inst.data == OF_PIECES).then(|| Step::Replace(Self::join(b, inst.ty, &mut inst.args.iter()))));
        }
        if Self::is_flat(b, inst.ty) && inst.args.iter().all(|&arg| Self::is_piece(b.ty(arg))) {
            return Ok(Some(Step::Keep));
        }
        inst.args.iter().map(|&arg| b.ty(arg)).chain([inst.ty]).try_for_each(|ty| b.check_size(ty, inst))?;
        if inst.op == Op::Call {
            return Ok(call(b, inst).map(Step::Replace));
        }
        let mut pieces = Values::new();
        Self::split(b, inst.args[0], ParamFlags::from_bits_retain(inst.data as u16), &mut pieces);
        b.func.set_args(inst.value, &pieces);
        Ok(Some(Step::Keep))
    }

    fn call_in_pieces(b: &mut Builder, inst: &Inst) -> Option<Value> {
        let mut info = b.func.calls[inst.data as usize].clone();
        let mut given = std::mem::take(&mut info.params).into_iter().peekable();
        let mut args = Values::from_slice(&inst.args[..1]);
        for (&arg, index) in inst.args[1..].iter().zip(0..) {
            let (first, ty) = (args.len() as u32, b.ty(arg));
            let given = given.next_if(|&(at, _)| at == index).map(|(_, attributes)| attributes);
            Self::split(b, arg, given.unwrap_or_default().flags, &mut args);
            let attributes = |piece: u32| Some((piece - 1, Self::attributes(ty, given, piece == first)?));
            info.params.extend((first..args.len() as u32).filter_map(attributes));
        }
        let result = if Self::is_flat(b, inst.ty) { inst.ty } else { Self::flat_type(b, inst.ty) };
        let variadic = b.fixed_params(inst).is_some();
        let value = b.call_again(inst, info, result, &args, variadic);
        if result == inst.ty {
            return Some(value);
        }
        let pieces = b.parts(value);
        Some(Self::join(b, inst.ty, &mut pieces.iter()))
    }

    /// Rebuilds each parameter that arrives in pieces. Each `Return` gets the flags of the result, for the rule that cuts it.
    fn receive_params(b: &mut Builder, prototype: &Prototype) -> Result<()> {
        for block in b.func.blocks.keys().filter(|_| !Self::is_piece(prototype.result.ty)) {
            let last = b.func.terminator(block);
            if b.func[last].op == Op::Return {
                b.func[last].data = prototype.result.attributes.flags.bits().into();
            }
        }
        b.rebuild_params(
            |b, param| Self::is_flat(b, b.ty(param)),
            |b, param| {
                let ty = b.ty(param);
                b.func[param].ty = Self::flat_type(b, ty);
                let pieces = b.parts(param);
                b.emit(Node::new(Op::Parts, ty).with_data(OF_PIECES), &pieces)
            },
        )
    }
}

impl Builder<'_> {
    /// The number of fixed parameters, if this is a call that takes more.
    pub fn fixed_params(&self, inst: &Inst) -> Option<usize> {
        let call = (inst.op == Op::Call).then(|| &self.func.calls[inst.data as usize])?;
        match self.module.types.compound(call.signature)? {
            Compound::Function { params, variadic: true, .. } => Some(params.len()),
            _ => None,
        }
    }

    /// Emits a call in place of `inst`, with a signature to match its new result and arguments.
    pub fn call_again(
        &mut self,
        inst: &Inst,
        mut info: CallInfo,
        result: Type,
        args: &[Value],
        variadic: bool,
    ) -> Value {
        let params = args[1..].iter().map(|&arg| self.ty(arg)).collect();
        info.signature = self.module.types.intern(Compound::Function { result, params, variadic }, &self.module.layout);
        self.func.calls.push(info);
        self.emit(Node::new(Op::Call, result).with_flags(inst.flags).with_data(self.func.calls.len() as u32 - 1), args)
    }

    /// Outside a walk: replaces each parameter that does not arrive whole by what `rebuild` emits at the entry.
    pub fn rebuild_params(
        &mut self,
        arrives_whole: impl Fn(&Builder, Value) -> bool,
        mut rebuild: impl FnMut(&mut Builder, Value) -> Value,
    ) -> Result<()> {
        if self.func.params().all(|param| arrives_whole(self, param)) {
            return Ok(());
        }
        let body = std::mem::take(&mut self.func.blocks[Block::ENTRY].insts);
        let mut rebuilt: Vec<Value> = self.func.params().collect();
        for param in &mut rebuilt {
            if !arrives_whole(self, *param) {
                self.check_size(self.ty(*param), &self.func[*param])?;
                *param = rebuild(self, *param);
            }
        }
        let later: Vec<Value> = self.func.blocks.values().skip(1).flat_map(|block| &block.insts).copied().collect();
        for &inst in body.iter().chain(&later) {
            self.func
                .args_mut(inst)
                .iter_mut()
                .for_each(|arg| *arg = rebuilt.get(arg.index()).copied().unwrap_or(*arg));
        }
        self.func.blocks[Block::ENTRY].insts.extend(body);
        Ok(())
    }
}
