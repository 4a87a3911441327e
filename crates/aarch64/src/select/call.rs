//! Calls, tail calls and returns.

use planish_aarch64_isa::Size;
use planish_ir::{CallInfo, Compound, Op, ParamFlags, Result, TailCall, Type, Value};
use planish_machine::{Operand, OperandKind};
use smallvec::SmallVec;

use super::address::Address;
use super::{Selector, assembly};
use crate::abi::{self, Assigner, INDIRECT_RESULT, Location, TAIL_CALLEE};
use crate::mir::{self, GPR, Name, ORDERS_ALL_MEMORY, Reference};
use crate::types::{bank_of, size_of};

type Operands = SmallVec<[Operand; 10]>;

const EXTENSIONS: ParamFlags = ParamFlags::SIGN_EXTEND.union(ParamFlags::ZERO_EXTEND);

impl<'a> Selector<'a> {
    pub(super) fn call_info(&self, call: Value) -> &'a CallInfo {
        &self.func.calls[self.func[call].data as usize]
    }

    /// The types of a result's or a parameter's pieces.
    pub(super) fn pieces(&self, ty: &'a Type) -> &'a [Type] {
        match self.module.types.compound(*ty) {
            Some(Compound::Struct { fields, .. }) => fields,
            _ if *ty == Type::VOID => &[],
            _ => std::slice::from_ref(ty),
        }
    }

    pub(super) fn place_arguments(&self, call: Value) -> Assigner {
        let (info, args, mut assigner) = (self.call_info(call), &self.func.args(call)[1..], Assigner::default());
        while let Some(&arg) = args.get(assigner.locations.len()) {
            let attributes = info.attributes_of(assigner.locations.len());
            let whole = attributes.pointee.filter(|_| !attributes.flags.names_pointee());
            assigner.place(self.module, whole.unwrap_or(self.ty(arg)), &attributes);
        }
        assigner
    }

    /// A piece as the other side expects it: a `bool` is 0 or 1, and an attribute may ask for more.
    fn extended_piece(&mut self, piece: Value, flags: ParamFlags) -> Operand {
        let ty = self.ty(piece);
        if ty == Type::I1 || flags.intersects(EXTENSIONS) && matches!(ty, Type::I8 | Type::I16) {
            return self.promoted(piece, flags.contains(ParamFlags::SIGN_EXTEND));
        }
        self.reg(piece)
    }

    /// Stores the arguments that go on the stack, and gives the uses of the call.
    fn pass_arguments(&mut self, call: Value, assigner: &Assigner, is_tail: bool) -> Result<Operands> {
        let (info, args) = (self.call_info(call), self.func.args(call));
        if abi::extends_c(info.convention).is_none() {
            return Err(self.unsupported(format_args!("the calling convention {}", info.convention.0)));
        }
        let pieces = || args[1..].iter().copied().zip(assigner.locations.iter().copied()).enumerate();
        for (_, (source, location)) in pieces().filter(|_| assigner.stack_bytes > 0) {
            match location {
                Location::Copied { offset, .. } if is_tail && self.is_copied_param(source, offset) => {}
                Location::Copied { .. } if is_tail => {
                    return Err(self.unsupported("a `musttail` call with a new `byval` argument"));
                }
                Location::Copied { offset, size } => self.copy_argument(source, offset, size),
                _ => {}
            }
        }
        let name = self.func[args[0]].symbol().map(Name::Module);
        let mut uses = Operands::new();
        let callee = match name.or_else(|| self.libcalls.name(self.func, args[0]).map(Name::Runtime)) {
            Some(name) => self.callee(name),
            None => self.reg(args[0]),
        };
        uses.push(if is_tail && callee.kind() != OperandKind::Reference { callee.fixed(TAIL_CALLEE) } else { callee });
        for (index, (piece, location)) in pieces() {
            let ty = self.ty(piece);
            if self.func[piece].op.is_undefined() {
                continue;
            }
            let is_narrow = size_of(ty) == Size::W && ty != Type::I32;
            let flags = if is_narrow { info.attributes_of(index).flags } else { ParamFlags::empty() };
            match location {
                Location::Stack(offset) => {
                    let value = if self.func[piece].bits() == Some(0) {
                        self.reg_or_zero(piece)
                    } else {
                        self.extended_piece(piece, flags)
                    };
                    let place = if is_tail { Reference::Incoming } else { Reference::Outgoing }(offset as i64);
                    let address = self.frame_address(place);
                    self.store(if is_narrow { Type::I32 } else { ty }, value, address);
                }
                Location::Register(unit) => uses.push(self.extended_piece(piece, flags).fixed(unit)),
                Location::Copied { .. } => {}
            }
        }
        if !is_tail {
            self.info.outgoing_bytes = self.info.outgoing_bytes.max(assigner.stack_bytes);
        }
        Ok(uses)
    }

    fn copy_argument(&mut self, source: Value, offset: u64, size: u64) {
        let callee = self.callee(Name::Runtime("memcpy"));
        let to = self.reference(GPR, Reference::Outgoing(offset as i64));
        let uses = [callee, to.fixed(0), self.reg(source).fixed(1), self.constant(GPR, size).fixed(2)];
        self.emit_call(&[], &uses);
    }

    pub(super) fn emit_call(&mut self, defs: &[Operand], uses: &[Operand]) {
        self.pseudo(mir::Op::Call, defs, uses).memory = ORDERS_ALL_MEMORY;
        self.info.has_calls = true;
    }

    pub(super) fn select_call(&mut self, call: Value) -> Result<Operand> {
        let node = &self.func[call];
        if self.func[self.func.args(call)[0]].op == Op::InlineAsm {
            return assembly::select(self, call).map(|()| Operand::ABSENT);
        }
        if self.call_info(call).tail == TailCall::Required {
            let what = "a `musttail` call whose result or arguments need more room than its caller has";
            return Err(self.unsupported(what));
        }
        let unwinding = self.unwinding.take();
        let mut uses = self.pass_arguments(call, &self.place_arguments(call), false)?;
        let pieces = self.pieces(&node.ty);
        let (mut defs, mut results) = (Operands::new(), Operands::new());
        let exception = unwinding.into_iter().flatten().zip(0..).filter(|&(def, _)| def != Operand::ABSENT);
        defs.extend(exception.map(|(def, unit)| def.fixed(unit)));
        if let Some(units) = abi::result_registers(pieces.iter().copied()) {
            let is_used = self.uses.count(call) > 0;
            for (&ty, unit) in pieces.iter().zip(units).filter(|_| is_used) {
                let shared = defs.iter().copied().find(|def| def.bank() == bank_of(ty) && def.unit == unit);
                results.push(shared.unwrap_or_else(|| self.temp_for(ty).fixed(unit)));
                defs.extend(results.last().copied().filter(|_| shared.is_none()));
            }
            self.emit_call(&defs, &uses);
        } else {
            let object = self.new_object(self.module.size_of(node.ty), self.module.align_of(node.ty))?;
            uses.push(self.reference(GPR, Reference::Object(object, 0)).fixed(INDIRECT_RESULT));
            self.emit_call(&defs, &uses);
            for (ty, offset) in self.module.members(node.ty) {
                let address = self.frame_address(Reference::Object(object, offset as i64));
                results.push(self.load(ty, address));
            }
        }
        if node.ty.is_compound() {
            self.define_members(call, &results);
            return Ok(Operand::ABSENT);
        }
        Ok(results.first().copied().unwrap_or(Operand::ABSENT))
    }

    /// Selects a `Return`. Gives how many instructions that took: with a tail call, all from the call on.
    pub(super) fn select_return(&mut self, last: Value) -> Result<usize> {
        if let Some(count) = self.select_tail_call(last)? {
            return Ok(count);
        }
        let (args, flags) = (self.func.args(last), self.subtarget.prototype.result.attributes.flags);
        let mut uses = Operands::new();
        if let Some(units) = abi::result_registers(args.iter().map(|&arg| self.ty(arg))) {
            for (&piece, unit) in args.iter().zip(units) {
                if !self.func[piece].op.is_undefined() {
                    uses.push(self.extended_piece(piece, flags).fixed(unit));
                }
            }
        } else {
            let fields = args.iter().map(|&arg| self.ty(arg)).collect();
            let whole = self.module.types.intern(Compound::Struct { fields, packed: false }, &self.module.layout);
            let pointer = self.result_pointer();
            for (&piece, (ty, offset)) in args.iter().zip(self.module.members(whole)) {
                let value = self.extended_piece(piece, ParamFlags::empty());
                self.store(ty, value, Address::at(pointer, offset as i64));
            }
        }
        self.pseudo(mir::Op::Return, &[], &uses);
        Ok(1)
    }

    fn select_tail_call(&mut self, last: Value) -> Result<Option<usize>> {
        let insts = &self.func.blocks[self.block].insts;
        let Some(between) = insts.iter().rev().skip(1).position(|&inst| !self.func[inst].effects().is_empty()) else {
            return Ok(None);
        };
        let call = insts[insts.len() - 2 - between];
        if self.func[call].op != Op::Call || self.func[self.func.args(call)[0]].op == Op::InlineAsm {
            return Ok(None);
        }
        let is_required = match self.call_info(call).tail {
            TailCall::Required => true,
            TailCall::Allowed if self.may_jump_to(call, last) => false,
            _ => return Ok(None),
        };
        let assigner = self.place_arguments(call);
        let is_copied = |location: &Location| matches!(location, Location::Copied { .. });
        let is_in_memory = abi::result_registers(self.pieces(&self.func[call].ty).iter().copied()).is_none();
        if assigner.stack_bytes > self.frame.params.stack_bytes
            || !is_required
                && (is_in_memory || assigner.locations.iter().chain(&self.frame.params.locations).any(is_copied))
        {
            return Ok(None);
        }
        self.position = self.func[call].position;
        let mut uses = self.pass_arguments(call, &assigner, true)?;
        if is_in_memory {
            uses.push(self.result_pointer().fixed(INDIRECT_RESULT));
        }
        if is_required && self.subtarget.prototype.variadic {
            uses.extend(self.variadic_registers());
        }
        self.pseudo(mir::Op::TailCall, &[], &uses).memory = ORDERS_ALL_MEMORY;
        Ok(Some(between + 2))
    }

    /// Whether the callee's return would do for the caller's.
    fn may_jump_to(&self, call: Value, last: Value) -> bool {
        let (info, returned) = (self.call_info(call), self.func.args(last));
        let is_member = |(&piece, index): (&Value, u32)| {
            let node = &self.func[piece];
            node.op == Op::ExtractValue && node.arg(0) == call && node.data == index
        };
        let wanted = self.subtarget.prototype.result.attributes.flags & EXTENSIONS;
        let passes_on = match *returned {
            [piece] if self.ty(piece) != Type::I1 && self.strip_casts(piece) == call => {
                wanted.is_empty() || piece == call && info.result.flags.contains(wanted)
            }
            [piece] if piece == call => info.result.flags.contains(wanted),
            _ => returned.iter().zip(0..).all(is_member),
        };
        // A linker turns a call of a missing weak symbol into no operation, and a jump to one falls through.
        let callee = self.func[self.func.args(call)[0]].symbol().map(|symbol| &self.module.symbols[symbol]);
        passes_on
            && self.subtarget.optimize
            && !self.code.returns_twice
            && callee.is_none_or(|callee| callee.linkage != planish_ir::Linkage::ExternWeak)
            && self.subtarget.attributes.get("disable-tail-calls") != Some("true")
    }
}
