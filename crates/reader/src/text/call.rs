//! `call`, `invoke` and `callbr`.

use planish_ir::{CallInfo, Compound, Flags, InlineAsm, Node, Op, ParamAttributes, Result, TailCall, Type, Value};
use smallvec::SmallVec;

use super::Parser;
use super::attributes::Gathered;
use super::cursor::Name;
use super::index::Global;
use crate::build::Builtin;
use crate::build::attributes::{check_bundle, passing};

/// What the attributes of a call's arguments say.
struct Arguments {
    passing: SmallVec<[(u32, ParamAttributes); 1]>,
    /// The least alignment of the pointers among them.
    align: Option<u64>,
}

impl Parser<'_, '_> {
    pub fn call(&mut self, op: Op, tail: TailCall) -> Result<Value> {
        let (flags, convention, (result, bound)) = (self.flags(op)?, self.convention()?, self.param_attributes()?);
        let (pointer, written) = (Type::pointer(self.address_space()?), self.ty()?);
        let (ty, signature) = match self.build.module.types.compound(written) {
            Some(&Compound::Function { result, .. }) => (result, Some(written)),
            _ => (written, None),
        };
        let start = self.text;
        let inst = if let Some(builtin) = self.callee(pointer)? {
            if op != Op::Call {
                return start.unsupported(format_args!("'{}' of an intrinsic", op.mnemonic()));
            }
            self.builtin_call(builtin, ty, flags)?
        } else {
            let params = self.arguments()?.passing;
            let gathered = self.call_attributes()?;
            let signature = signature.map_or_else(|| self.implied_signature(ty), Ok)?;
            let info =
                CallInfo { signature, convention, tail, attributes: self.attributes_id(gathered), result, params };
            self.call_successors(op)?;
            self.build.call(Node::new(op, ty).with_flags(flags), info, &self.scratch.values)
        };
        self.scratch.values.clear();
        self.build.bound(inst, bound);
        Ok(inst)
    }

    /// Pushes the callee on the stack of values, unless it is an intrinsic.
    fn callee(&mut self, pointer: Type) -> Result<Option<Builtin>> {
        let start = self.text;
        let callee = match start.peek() {
            b'@' => match (self.text.name()?, &self.index.globals) {
                (name, globals) if let Some(global) = globals.get(name) => match global {
                    Global::Builtin(builtin) => return Ok(Some(builtin)),
                    Global::Symbol(symbol) => self.build.symbol_address(symbol, pointer, start.position())?,
                },
                (Name::Text(text), _) if text.starts_with(b"llvm.") => {
                    let unknown = || Builtin::unknown(text, start.position());
                    return Builtin::from_symbol(text).map_or_else(unknown, |known| Ok(Some(known)));
                }
                (name, _) => return start.error(format!("@{name} is never declared")),
            },
            b'a' if self.text.eat_word("asm") => self.inline_asm(pointer)?,
            _ => self.value(pointer)?,
        };
        self.scratch.values.push(callee);
        Ok(None)
    }

    fn inline_asm(&mut self, pointer: Type) -> Result<Value> {
        let has_side_effects = self.text.eat_word("sideeffect");
        self.text.eat_word("alignstack");
        if let word @ (b"inteldialect" | b"unwind") = self.text.peek_word() {
            return self.text.unsupported(format_args!("inline assembly with '{}'", word.escape_ascii()));
        }
        let text = self.text.bytes()?.into();
        self.text.expect(b',')?;
        let constraints = self.text.string()?;
        Ok(self.build.inline_asm(pointer, InlineAsm { text, constraints, has_side_effects }))
    }

    fn builtin_call(&mut self, builtin: Builtin, ty: Type, flags: Flags) -> Result<Value> {
        let align = match builtin {
            Builtin::Dropped { .. } if self.text.peek() == b'(' => self.text.skip().map(|()| None)?,
            _ => self.arguments()?.align,
        };
        let inst = self.build.builtin(builtin, ty, flags, &self.scratch.values, align.unwrap_or(1))?;
        self.call_attributes().map(|_| inst)
    }

    /// Pushes the arguments on the stack of values.
    fn arguments(&mut self) -> Result<Arguments> {
        let (first, mut arguments) = (self.scratch.values.len(), Arguments { passing: SmallVec::new(), align: None });
        self.text.expect(b'(')?;
        self.list(b')', |this| {
            // A `musttail` call hands on its caller's variable arguments.
            if this.eat_ellipsis()? {
                return Ok(());
            }
            let (ty, (attributes, _)) = (this.ty()?, this.param_attributes()?);
            let value = if ty == Type::METADATA { this.metadata_argument() } else { this.value(ty) }?;
            if ty.is_pointer() {
                let own = u64::from(attributes.align.unwrap_or(1));
                arguments.align = Some(arguments.align.map_or(own, |least| least.min(own)));
            }
            if let Some(attributes) = passing(attributes) {
                arguments.passing.push(((this.scratch.values.len() - first) as u32, attributes));
            }
            this.scratch.values.push(value);
            Ok(())
        })?;
        Ok(arguments)
    }

    fn implied_signature(&mut self, result: Type) -> Result<Type> {
        self.scratch.types.extend(self.scratch.values[1..].iter().map(|&arg| self.build.type_of(arg)));
        let signature = self.build.function_type(result, &self.scratch.types, false, self.build.position);
        self.scratch.types.clear();
        signature
    }

    /// The attributes and the operand bundles after the arguments.
    fn call_attributes(&mut self) -> Result<Gathered> {
        let mut gathered = Gathered::default();
        while self.gather_attribute(&mut gathered)? {}
        if self.text.eat(b'[') {
            self.list(b']', |this| {
                let at = this.text.position();
                check_bundle(this.text.string_after(0)?, at)?;
                this.text.skip_parentheses()
            })?;
        }
        Ok(gathered)
    }

    fn call_successors(&mut self, op: Op) -> Result<()> {
        if matches!(op, Op::Call) {
            return Ok(());
        }
        self.text.expect_word("to")?;
        self.successor()?;
        if op == Op::Invoke {
            self.text.expect_word("unwind").and_then(|()| self.successor())
        } else {
            self.successor_list()
        }
    }
}
