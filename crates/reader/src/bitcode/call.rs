//! `call`, `invoke` and `callbr`.

use planish_ir::{CallInfo, Compound, Convention, Flags, Node, Op, Result, TailCall, Type, Value};

use super::instructions::fast_math;
use super::stream::damaged;
use super::{Decoder, Fields, Global};
use crate::build::Builtin;
use crate::build::attachment::Item;

/// The bits of a call's second field, beside its convention.
const TAIL: u64 = 1 << 0;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_FAST_MATH: u64 = 1 << 17;
const CONVENTION_MASK: u64 = 0x3ff;

impl Decoder<'_, '_> {
    pub fn call(&mut self, op: Op, fields: &mut Fields) -> Result<Value> {
        let (list, options) = (self.list(fields.next()?)?, fields.next()?);
        let (mut flags, mut tail) = (Flags::empty(), TailCall::None);
        match op {
            Op::Invoke => (0..2).try_for_each(|_| self.successor(fields.next()?))?,
            Op::CallBranch => {
                self.successor(fields.next()?)?;
                (0..fields.next()?).try_for_each(|_| self.successor(fields.next()?))?;
            }
            _ => {
                flags = if options & HAS_FAST_MATH != 0 { fast_math(fields.next()?) } else { flags };
                let marks =
                    [(MUST_TAIL, TailCall::Required), (NO_TAIL, TailCall::Forbidden), (TAIL, TailCall::Allowed)];
                tail = marks.into_iter().find(|(bit, _)| options & bit != 0).map_or(tail, |(_, tail)| tail);
            }
        }
        let (signature, callee) = (self.tables.types.get(fields.next()?)?, self.operand(fields)?);
        let Some(Compound::Function { result, params, .. }) = self.build.module.types.compound(signature) else {
            return damaged("a call has no function type");
        };
        self.scratch.args.clear();
        let inst = match self.tables.globals.get(callee.0 as usize) {
            Some(Global::UnknownIntrinsic(name)) => return Builtin::unknown(name, self.build.position),
            Some(Global::Builtin(_)) if op != Op::Call => {
                return self.build.unsupported(format_args!("'{}' of an intrinsic", op.mnemonic()));
            }
            Some(&Global::Builtin(builtin)) => {
                if !matches!(builtin, Builtin::Dropped { .. }) {
                    self.arguments(params, fields)?;
                }
                let pointers = params.iter().enumerate().filter(|(_, ty)| ty.is_pointer());
                let align = pointers.map(|(index, _)| list.param(index).attributes.align.unwrap_or(1)).min();
                self.build.builtin(builtin, *result, flags, &self.scratch.args, align.unwrap_or(1).into())?
            }
            _ => {
                let callee = self.value_of(callee)?;
                self.scratch.args.push(callee);
                self.arguments(params, fields)?;
                let convention = Convention((options >> u32::from(op != Op::Invoke) & CONVENTION_MASK) as u16);
                let (attributes, params) = (list.function, list.passing(self.scratch.args.len() - 1));
                let info = CallInfo { signature, convention, tail, attributes, result: list.result.attributes, params };
                self.build.call(Node::new(op, *result).with_flags(flags), info, &self.scratch.args)
            }
        };
        self.build.bound(inst, list.result.bound);
        Ok(inst)
    }

    fn arguments(&mut self, params: &[Type], fields: &mut Fields) -> Result<()> {
        for &ty in params {
            let value = if ty == Type::METADATA { self.metadata_argument(fields) } else { self.value(fields, ty) }?;
            self.scratch.args.push(value);
        }
        self.push_typed_values(fields)
    }

    /// A string, or a node that holds one.
    fn metadata_argument(&mut self, fields: &mut Fields) -> Result<Value> {
        let id = self.number(fields.next()?).into();
        let (view, record) = self.view(id)?;
        let item = match view.item(id, record) {
            Item::Node(_) => view.items(id, 1, record).pop(),
            item => Some(item),
        };
        let Some(Item::Text(text)) = item else { return self.build.error("expected a metadata string") };
        Ok(self.build.metadata_string(text))
    }
}
