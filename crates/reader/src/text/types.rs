//! Types. Any typed pointer reads as `ptr`.

use planish_ir::{Position, Result, Type};

use super::Parser;
use super::index::NamedType;

/// Whether a byte starts a token that cannot go on with the type before it.
#[inline]
fn ends_type(byte: u8) -> bool {
    byte == b'%' || matches!(byte, b'-' | b'0'..=b'9' | b'b'..=b'z' | b'@' | b'[')
}

impl Parser<'_, '_> {
    pub fn ty(&mut self) -> Result<Type> {
        // The usual types in their usual spelling, where the next byte rules out a suffix.
        let (ty, length) = match self.text.window::<8>(0) {
            Some(&[b'p', b't', b'r', b' ', next, ..]) if ends_type(next) => (Type::pointer(0), 4),
            Some(&[b'i', b'3', b'2', b' ', next, ..]) if ends_type(next) => (Type::I32, 4),
            Some(&[b'i', b'6', b'4', b' ', next, ..]) if ends_type(next) => (Type::I64, 4),
            Some(&[b'i', b'1', b' ', next, ..]) if ends_type(next) => (Type::I1, 3),
            Some(&[b'i', b'8', b' ', next, ..]) if ends_type(next) => (Type::I8, 3),
            Some(&[b'i', b'8', b',', ..]) => (Type::I8, 2),
            Some(&[b'p', b't', b'r', b',', ..]) => (Type::pointer(0), 3),
            Some(&[b'i', b'3', b'2', b',', ..]) => (Type::I32, 3),
            Some(&[b'i', b'6', b'4', b',', ..]) => (Type::I64, 3),
            Some(&[b'f', b'l', b'o', b'a', b't', b' ', next, _]) if ends_type(next) => (Type::F32, 6),
            _ => return self.any_type(),
        };
        self.text = self.text.at(Position(self.text.position().0 + length));
        Ok(ty)
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Type> {
        let ty = match self.text.peek() {
            b'i' if self.text.ahead(1).is_ascii_digit() => self.integer_type()?,
            b'p' if self.text.eat_word("ptr") => Type::pointer(self.address_space()?),
            b'f' if self.text.eat_word("float") => Type::F32,
            b'{' | b'<' if self.depth == 0 => self.repeated_type()?,
            _ => self.other_type()?,
        };
        if self.is_at_pointer_suffix() || self.text.peek() == b'(' { self.type_suffixes(ty) } else { Ok(ty) }
    }

    /// A tile is a struct of some hundred members, which each `insertvalue` spells out again.
    fn repeated_type(&mut self) -> Result<Type> {
        let rest = self.text.rest();
        if let Some(&(spelling, ty)) = self.scratch.spelled.iter().flatten().find(|known| rest.starts_with(known.0)) {
            self.text.advance(spelling.len());
            return Ok(ty);
        }
        let ty = self.other_type()?;
        let spelling = rest[..rest.len() - self.text.rest().len()].trim_ascii_end();
        // The cursor has also stepped over any comment.
        if !spelling.contains(&b';') {
            self.scratch.spelled.rotate_right(1);
            self.scratch.spelled[0] = Some((spelling, ty));
        }
        Ok(ty)
    }

    #[inline]
    fn integer_type(&mut self) -> Result<Type> {
        let at = self.text.position();
        self.build.integer_type(self.text.number_after(1)?, at)
    }

    /// `addrspace(N)`, or 0 if that does not stand here.
    #[inline]
    pub fn address_space(&mut self) -> Result<u32> {
        if self.text.peek() == b'a' && self.text.eat_word("addrspace") { self.address_space_number() } else { Ok(0) }
    }

    fn address_space_number(&mut self) -> Result<u32> {
        self.text.expect(b'(')?;
        let (start, layout) = (self.text, &self.build.module.layout);
        let space = match self.text.peek() {
            b'"' => match self.text.string_after(0)? {
                b"A" => layout.stack_address_space,
                b"G" => layout.global_address_space,
                b"P" => 0,
                _ => return start.expected("an address space"),
            },
            _ => self.text.number()?,
        };
        self.build.pointer_type(space.into(), start.position())?;
        self.text.expect(b')').map(|()| space)
    }

    #[inline]
    fn is_at_pointer_suffix(&self) -> bool {
        self.text.peek() == b'*' || (self.text.peek() == b'a' && self.text.is_at_word("addrspace"))
    }

    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            let at = self.text.position();
            if self.is_at_pointer_suffix() {
                ty = Type::pointer(self.address_space()?);
                self.text.expect(b'*')?;
            } else if self.text.eat(b'(') {
                let (first, variadic) = self.type_list(b')')?;
                ty = self.build.function_type(ty, &self.scratch.types[first..], variadic, at)?;
                self.scratch.types.truncate(first);
            } else {
                return Ok(ty);
            }
        }
    }

    #[inline(never)]
    fn other_type(&mut self) -> Result<Type> {
        let start = self.text;
        match self.text.peek() {
            b'%' => self.named_type(),
            b'{' => self.struct_type(false),
            b'<' => {
                self.text.advance(1);
                let ty = match self.text.peek() {
                    b'{' => self.struct_type(true)?,
                    b'v' if self.text.is_at_word("vscale") => return start.unsupported("a scalable vector"),
                    _ => {
                        let (lanes, element) = self.repetition()?;
                        self.build.vector_type(element, lanes, start.position())?
                    }
                };
                self.text.expect(b'>').map(|()| ty)
            }
            b'[' => {
                self.text.advance(1);
                let (length, element) = self.repetition()?;
                self.text.expect(b']')?;
                self.build.array_type(element, length, start.position())
            }
            _ if let Some(ty) = self.text.eat_keyword() => Ok(ty),
            _ => match self.text.peek_word() {
                word @ (b"x86_fp80" | b"x86_amx" | b"x86_mmx" | b"ppc_fp128" | b"target") => {
                    start.unsupported(format_args!("the type '{}'", word.escape_ascii()))
                }
                [b'b', b'0'..=b'9', ..] => start.unsupported("the byte type"),
                _ => start.expected("a type"),
            },
        }
    }

    /// `4 x float`
    #[inline]
    fn repetition(&mut self) -> Result<(u64, Type)> {
        let count = self.text.number()?;
        self.text.expect_word("x")?;
        Ok((count, self.nested(Self::ty)?))
    }

    fn struct_type(&mut self, packed: bool) -> Result<Type> {
        let at = self.text.position();
        self.text.advance(1);
        let (first, _) = self.type_list(b'}')?;
        let ty = self.build.struct_type(&self.scratch.types[first..], packed, at);
        self.scratch.types.truncate(first);
        ty
    }

    /// Pushes types on their stack. Gives the place of the first, and whether `...` ends a list of parameters.
    fn type_list(&mut self, close: u8) -> Result<(usize, bool)> {
        let (first, mut variadic) = (self.scratch.types.len(), false);
        self.list(close, |this| {
            variadic = close == b')' && this.eat_ellipsis()?;
            if !variadic {
                let ty = this.nested(Self::ty)?;
                this.scratch.types.push(ty);
            }
            Ok(())
        })?;
        Ok((first, variadic))
    }

    /// The `...` that ends a list of parameters.
    #[inline]
    pub fn eat_ellipsis(&mut self) -> Result<bool> {
        match self.text.eat_word("...") {
            true if self.text.peek() != b')' => self.text.expected("')'"),
            found => Ok(found),
        }
    }

    fn named_type(&mut self) -> Result<Type> {
        let (start, name) = (self.text, self.text.name()?);
        match self.index.type_names.get(name) {
            None => start.error(format!("the type %{name} is never defined")),
            // A struct may point to itself, and what a pointer points to does not matter.
            Some(_) if self.is_at_pointer_suffix() => Ok(Type::I8),
            Some(index) => self.define_type(&self.index.types[index as usize]),
        }
    }

    /// Reads every named type after those that it names, so that a long chain of them needs no recursion.
    pub fn define_types(&mut self) -> Result<()> {
        let (named, text) = (&self.index.types, self.text);
        let (mut is_started, mut stack) = (vec![false; named.len()], Vec::new());
        for root in 0..named.len() {
            let mut next = Some(root);
            loop {
                if let Some(index) = next.filter(|&index| !std::mem::replace(&mut is_started[index], true)) {
                    stack.push((&named[index], named[index].span.start.0));
                }
                let Some((ty, at)) = stack.last_mut() else { break };
                let rest = &text.at(Position(*at)).rest()[..(ty.span.end.0 - *at) as usize];
                next = None;
                if let Some(distance) = memchr::memchr(b'%', rest) {
                    *at += distance as u32 + 1;
                    let name = text.at(Position(*at - 1)).name();
                    next = name.ok().and_then(|name| self.index.type_names.get(name)).map(|index| index as usize);
                } else {
                    self.define_type(ty)?;
                    stack.pop();
                }
            }
        }
        Ok(())
    }

    /// Reads a named type's definition, the first time that it is needed.
    fn define_type(&mut self, named: &NamedType) -> Result<Type> {
        if let Some(&ty) = named.ty.get() {
            return Ok(ty);
        }
        let ty = self.visit(named.span.start, |this| {
            let is_opaque = this.text.eat_word("opaque");
            let ty = if is_opaque { this.build.struct_type(&[], false, named.span.start) } else { this.ty() }?;
            this.expect_end(named.span).map(|()| ty)
        })?;
        Ok(*named.ty.get_or_init(|| ty))
    }
}
