//! Constants, constant expressions and initial data.

use planish_ir::{
    Compound, Error, Flags, Function, Initializer, Keyword, Kind, Node, Op, Result, SymbolId, Type, Value,
};
use smallvec::SmallVec;

use super::cursor::{Name, unescape};
use super::index::Global;
use super::{Context, Parser};
use crate::build::{Data, Mask, mask_lane};

impl<'a> Parser<'a, '_> {
    pub fn constant(&mut self, ty: Type) -> Result<Value> {
        match self.text.peek() {
            b'0'..=b'9' | b'-' if ty.is_int() && !ty.is_vector() => self.integer(ty),
            _ => self.other_constant(ty),
        }
    }

    pub fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.nested(|this| this.constant(ty))
    }

    #[cold]
    pub fn wrong_constant<T>(&self, ty: Type) -> Result<T> {
        self.text.expected(format_args!("a value of type {}", self.build.module.type_name(ty)))
    }

    #[inline(never)]
    fn other_constant(&mut self, ty: Type) -> Result<Value> {
        let (start, is_scalar) = (self.text.position(), !ty.is_vector());
        match self.text.peek() {
            b'@' if ty.is_pointer() && is_scalar => return self.global(ty),
            b'<' | b'[' | b'{' => return self.aggregate(ty),
            b'c' if self.text.ahead(1) == b'"' => {
                let members: Vec<_> =
                    self.byte_string(ty)?.iter().map(|&byte| self.build.func.constant(Type::I8, byte.into())).collect();
                return Ok(self.build.aggregate(ty, &members));
            }
            _ => {}
        }
        let (word, is_sized) = (self.text.peek_word(), self.build.module.types.is_sized(ty));
        let value = match word {
            b"null" if ty.is_pointer() && is_scalar => self.build.func.constant(ty, 0),
            b"true" | b"false" if ty == Type::I1 => self.build.func.constant(ty, (word == b"true").into()),
            b"poison" if is_sized => self.build.func.poison(ty),
            b"undef" if is_sized => self.build.func.intern(Node::new(Op::Undef, ty), &[]),
            b"zeroinitializer" if is_sized => self.build.zero(ty),
            b"none" if ty == Type::TOKEN => self.build.zero(ty),
            [b'u' | b's', b'0', b'x', ..] if ty.is_int() && is_scalar => return self.integer(ty),
            [b'0'..=b'9' | b'-', ..] | [b'f', b'0', b'x', ..] | [] if ty.is_float() && is_scalar => {
                return self.float(ty);
            }
            _ => {
                let value = self.expression(Some(ty))?;
                return self.build.expect_type(value, ty, start).map(|()| value);
            }
        };
        self.text.advance(word.len());
        Ok(value)
    }

    /// The lanes of a shuffle's mask in one of its usual spellings. Any other is left unread.
    pub fn plain_mask(&mut self, ty: Type) -> Option<Mask> {
        let (mut text, mut lanes) = (self.text, Mask::new());
        if text.eat_word("zeroinitializer") {
            lanes.resize(ty.lanes() as usize, 0);
        } else {
            text.eat(b'<').then_some(())?;
            while text.eat_word("i32") {
                lanes.push(match text.peek_digits(0) {
                    Some((lane, end)) => {
                        text.advance(end);
                        mask_lane(lane)
                    }
                    None => (text.eat_word("poison") || text.eat_word("undef")).then_some(Function::POISON_LANE)?,
                });
                if !text.eat(b',') {
                    break;
                }
            }
            text.eat(b'>').then_some(())?;
        }
        (ty == Type::I32.vector(ty.lanes()) && lanes.len() == ty.lanes() as usize).then_some(())?;
        self.text = text;
        Some(lanes)
    }

    pub fn symbol(&mut self) -> Result<SymbolId> {
        let (start, name) = (self.text, self.text.name_after(b'@')?);
        match (self.index.globals.get(name), name) {
            (Some(Global::Symbol(symbol)), _) => Ok(symbol),
            (_, Name::Text(text)) if text.starts_with(b"llvm.") => start.error("an intrinsic has no address"),
            _ => start.error(format!("@{name} is never declared")),
        }
    }

    fn global(&mut self, ty: Type) -> Result<Value> {
        let (start, symbol) = (self.text.position(), self.symbol()?);
        if let Context::TopLevel(definitions) = &mut self.context {
            definitions.mentions.push((symbol, ty, start));
        }
        self.build.symbol_address(symbol, ty, start)
    }

    /// `c"text"`
    fn byte_string(&mut self, ty: Type) -> Result<std::borrow::Cow<'a, [u8]>> {
        let (start, bytes) = (self.text, unescape(self.text.string_after(1)?));
        let (module, length) = (self.build.module, bytes.len() as u64);
        if module.types.compound(ty) != Some(&Compound::Array { element: Type::I8, length }) {
            return start.error(format!("this string has {length} bytes, but its type is {}", module.type_name(ty)));
        }
        Ok(bytes)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let first = self.scratch.values.len();
        self.members(ty, |this, member, _| this.constant(member).map(|value| this.scratch.values.push(value)))?;
        let value = self.build.hoist(|build| Ok(build.aggregate(ty, &self.scratch.values[first..])));
        self.scratch.values.truncate(first);
        value
    }

    /// Reads the brackets and types of a vector, struct or array. `member` reads each value, given its type and offset.
    fn members(&mut self, ty: Type, mut member: impl FnMut(&mut Self, Type, u64) -> Result<()>) -> Result<()> {
        let (module, start) = (self.build.module, self.text);
        let (open, close, count): (&[u8], &[u8], u64) = match module.types.compound(ty) {
            Some(Compound::Struct { fields, packed: true }) => (b"<{", b"}>", fields.len() as u64),
            Some(Compound::Struct { fields, .. }) => (b"{", b"}", fields.len() as u64),
            Some(&Compound::Array { length, .. }) => (b"[", b"]", length),
            None if ty.is_vector() => (b"<", b">", ty.lanes().into()),
            _ => return self.wrong_constant(ty),
        };
        open.iter().try_for_each(|&bracket| self.text.expect(bracket))?;
        let mut index = 0;
        let repeated = module.types.member(ty, 1, &module.layout).filter(|_| open == b"[");
        self.list(close[0], |this| {
            let (at, found) = (this.text.position(), this.ty()?);
            let (wanted, offset) = match repeated {
                Some((element, stride)) => (element, stride.wrapping_mul(index)),
                None => module.types.member(ty, index, &module.layout).unwrap_or((ty.element(), 0)),
            };
            index += 1;
            if index > count {
                return Err(Error::new(at, format!("the type has only {count} members")));
            }
            if found != wanted {
                return this.text.at(at).expected(format_args!("a member of type {}", module.type_name(wanted)));
            }
            this.nested(|this| member(this, wanted, offset))
        })?;
        if index < count {
            return start.error(format!("this has {index} members, but its type has {count}"));
        }
        close[1..].iter().try_for_each(|&bracket| self.text.expect(bracket))
    }

    /// A constant that starts with a keyword and has operands. An alias leaves out the type.
    pub fn expression(&mut self, ty: Option<Type>) -> Result<Value> {
        let (start, word) = (self.text, self.text.word());
        match (word, ty) {
            (b"splat", Some(ty)) if ty.is_vector() => {
                self.text.expect(b'(')?;
                let (at, lane) = (self.text.position(), self.typed_constant()?);
                self.build.expect_type(lane, ty.element(), at)?;
                self.text.expect(b')')?;
                self.build.hoist(|build| Ok(build.splat(ty, lane)))
            }
            (b"blockaddress", _) => self.block_address(),
            (b"dso_local_equivalent" | b"no_cfi", Some(ty)) if ty.kind() == Kind::Pointer && !ty.is_vector() => {
                self.global(ty)
            }
            (b"ptrauth", _) => start.unsupported("a signed pointer constant"),
            _ if let Some(op) = Op::from_keyword(word).filter(|&op| is_expression(op)) => self.operation(op),
            _ => {
                self.text = start;
                self.wrong_constant(ty.unwrap_or(Type::pointer(0)))
            }
        }
    }

    /// A chain of expressions, each the first operand of the one before, may have any length.
    fn operation(&mut self, outermost: Op) -> Result<Value> {
        let (mut open, mut next) = (SmallVec::<[_; 2]>::new(), Some(outermost));
        while let Some(op) = next {
            let (flags, op) = (self.flags(op)?, self.with_payload(op)?);
            if self.text.eat_word("inrange") {
                self.text.skip_parentheses()?;
            }
            self.text.expect(b'(')?;
            let pointee = if op == Op::PtrAdd {
                self.ty().and_then(|ty| self.text.expect(b',').map(|()| ty))?
            } else {
                Type::VOID
            };
            open.push((op, flags, pointee, self.ty()?, self.text.position()));
            next = Op::from_keyword(self.text.peek_word()).filter(|&op| is_expression(op));
            next.inspect(|_| _ = self.text.word());
        }
        let (.., innermost, _) = open[open.len() - 1];
        let first = self.nested(|this| this.constant(innermost))?;
        open.into_iter().rev().try_fold(first, |first, (op, flags, pointee, ty, at)| {
            self.build.expect_type(first, ty, at)?;
            self.close_operation(op, flags, pointee, first)
        })
    }

    /// Reads what follows the first operand.
    fn close_operation(&mut self, op: Op, flags: Flags, pointee: Type, first: Value) -> Result<Value> {
        if op.is_conversion() {
            self.text.expect_word("to")?;
            let to = self.ty()?;
            self.text.expect(b')')?;
            return self.build.hoist(|build| build.convert(op, flags, first, to));
        }
        let mut args = SmallVec::<[Value; 4]>::from_elem(first, 1);
        while self.text.eat(b',') {
            self.text.eat_word("inrange");
            args.push(self.typed_constant()?);
        }
        self.text.expect(b')')?;
        self.build.hoist(|build| match op {
            Op::PtrAdd => build.element_address(flags, pointee, first, &args[1..]),
            _ => build.operation(op, flags, &args),
        })
    }

    fn block_address(&mut self) -> Result<Value> {
        self.text.expect(b'(')?;
        let (start, function) = (self.text, self.symbol()?);
        self.text.expect(b',')?;
        let (index, owner) = match &mut self.context {
            Context::Body(current) if *current == function => {
                let label = self.label_name()?;
                (self.build.take_address(label), None)
            }
            Context::Body(_) => return start.unsupported("the address of a block of another function"),
            Context::TopLevel(definitions) => {
                (definitions.take_address(function, self.text.position(), self.text.name_after(b'%')?), Some(function))
            }
        };
        self.text.expect(b')').map(|()| self.build.block_address(index, owner))
    }

    pub fn initializer(&mut self, ty: Type, is_directive: bool) -> Result<Initializer> {
        if self.text.eat_word("undef") || self.text.eat_word("poison") {
            return Ok(Initializer::Undefined);
        }
        let mut data = Data::new(is_directive);
        self.initial_data(&mut data, ty, 0)?;
        Ok(data.into())
    }

    /// Structs, arrays and strings go straight to bytes, however long they are.
    fn initial_data(&mut self, data: &mut Data, ty: Type, offset: u64) -> Result<()> {
        self.build.position = self.text.position();
        match self.text.peek() {
            b'<' | b'[' | b'{' if ty.is_compound() => {
                self.members(ty, |this, member, start| this.initial_data(data, member, offset + start))
            }
            b'c' if self.text.ahead(1) == b'"' => {
                let bytes = self.byte_string(ty)?;
                self.build.store_bytes(data, offset, &bytes)
            }
            _ if let Some(bits) = self.plain_integer(ty) => self.build.store_bytes(data, offset, &bits.to_le_bytes()),
            _ => {
                let value = self.constant(ty)?;
                self.build.store_constant(data, offset, value)
            }
        }
    }
}

/// Whether some release of LLVM since 15 allows the operation in a constant. None of these can trap.
fn is_expression(op: Op) -> bool {
    use Op::*;
    op.is_conversion()
        || matches!(op, Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | ICmp(_) | FCmp(_) | FNeg | Select)
        || matches!(op, PtrAdd | ExtractElement | InsertElement | Shuffle)
}
