//! A function's blocks, and the names of its values and labels.

use planish_ir::{Error, Position, Result, SymbolId, Type, Value};

use super::Parser;
use super::cursor::{Name, short_number};
use super::names::Names;
use super::symbols::Definitions;
use crate::build::Label;

#[derive(Clone, Copy)]
enum Local {
    Unseen,
    Value(Value),
    /// Used, and not defined yet.
    Placeholder(Value),
    Label(Label),
}

#[derive(Default)]
pub struct Locals<'a> {
    numbered: Vec<Local>,
    /// Numbers may leave gaps. Those from here on are hashed, so that the table stays in proportion to the text.
    dense_limit: usize,
    others: Names<'a, Local>,
    /// The number of the next value or block that has no name.
    next_number: u32,
}

impl<'a> Locals<'a> {
    fn clear(&mut self, text_length: usize) {
        self.numbered.clear();
        self.others.clear();
        (self.dense_limit, self.next_number) = (text_length, 0);
    }

    #[inline]
    fn get(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            _ => self.find_or_add(name),
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                self.numbered.resize((number as usize + 64).min(self.dense_limit), Local::Unseen);
                &mut self.numbered[number as usize]
            }
            _ => self.others.entry(name, Local::Unseen),
        }
    }

    /// The entry for a definition, which takes the next number if it has no name.
    #[inline]
    fn define(&mut self, name: Option<Name<'a>>, at: Position) -> Result<&mut Local> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                return Err(out_of_order(self.next_number, at));
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(self.get(name))
    }
}

#[cold]
fn out_of_order(next_number: u32, at: Position) -> Error {
    Error::new(at, format!("numbers must rise, so this one must be {next_number} or more"))
}

impl<'a> Parser<'a, '_> {
    pub fn body(&mut self, symbol: SymbolId, definitions: &Definitions<'a>) -> Result<()> {
        let (module, body) = (self.build.module, &definitions.bodies[symbol]);
        let (Some(span), Some(prototype)) = (body.span, module.prototype(symbol)) else {
            return Err(Error::internal(module.symbols[symbol].position, "this symbol has no body to read"));
        };
        self.text = self.text.at(span.start);
        self.build.start_function(prototype);
        self.scratch.locals.clear(span.end.0.saturating_sub(span.start.0) as usize);
        for (param, declared) in prototype.params.iter().zip(&definitions.params[body.params.clone()]) {
            self.build.position = declared.position;
            let value = self.build.param(param.ty);
            self.build.bound(value, declared.bound);
            self.define_value(declared.name, value)?;
        }
        for &(at, name) in &body.taken {
            let label = self.find_label(name, at)?;
            self.build.take_address(label);
        }
        loop {
            self.block()?;
            while self.text.eat_word("uselistorder") {
                super::index::skip_through_braces(&mut self.text)?;
            }
            if self.text.eat(b'}') {
                self.expect_end(span)?;
                body.attached.get_or_init(|| self.scratch.attached[..].into());
                return self.build.finish(symbol);
            }
        }
    }

    fn block(&mut self) -> Result<()> {
        self.build.position = self.text.position();
        let name = self.block_name()?;
        let local = self.scratch.locals.define(name, self.build.position)?;
        let label = match *local {
            Local::Unseen => self.build.label(self.build.position),
            Local::Label(label) => label,
            _ => return self.build.error("this label has the name of a value"),
        };
        *local = Local::Label(label);
        self.build.start_block(label)?;
        while !self.statement()? {}
        self.build.end_block();
        Ok(())
    }

    /// The `name:` that may start a block.
    fn block_name(&mut self) -> Result<Option<Name<'a>>> {
        let mut after = self.text;
        let name = match after.peek_digits(0) {
            Some((_, end)) if after.ahead(end) == b':' => Name::Number(after.number()?),
            _ if after.peek() == b'"' => Name::Text(after.string_after(0)?),
            _ => Name::Text(after.word()),
        };
        let is_label = after.position() != self.text.position() && after.eat(b':');
        if is_label {
            self.text = after;
        }
        Ok(is_label.then_some(name))
    }

    /// Reads one instruction or debug record, and says whether it ends the block.
    #[inline]
    fn statement(&mut self) -> Result<bool> {
        self.build.position = self.text.position();
        let name = match self.text.peek() {
            b'%' => {
                let name = self.text.name()?;
                if !self.text.eat_spelled("= ") {
                    self.text.expect(b'=')?;
                }
                Some(name)
            }
            b'#' if self.text.rest().starts_with(b"#dbg_") => {
                self.text.name()?;
                return self.text.skip_parentheses().map(|()| false);
            }
            _ => None,
        };
        let value = self.instruction()?;
        let node = &self.build.func[value];
        let ends_block = node.op.is_terminator() && self.build.is_current(value);
        if node.ty != Type::VOID {
            self.define_value(name, value)?;
        } else if name.is_some() {
            return self.build.error("this instruction gives no value to name");
        }
        self.attachments(value).map(|()| ends_block)
    }

    /// The error for a word that is no instruction.
    #[cold]
    pub fn no_instruction<T>(&mut self) -> Result<T> {
        let start = self.text;
        match start.peek_word() {
            word @ (b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret") => {
                start.unsupported(format_args!("'{}', which Windows exceptions use,", word.escape_ascii()))
            }
            _ if start.peek() == b'}' || self.block_name()?.is_some() => {
                start.error("the block before this does not end with a terminator, such as 'br' or 'ret'")
            }
            _ => start.expected("an instruction"),
        }
    }

    #[inline(always)]
    fn define_value(&mut self, name: Option<Name<'a>>, value: Value) -> Result<()> {
        match std::mem::replace(self.scratch.locals.define(name, self.build.position)?, Local::Value(value)) {
            Local::Unseen => Ok(()),
            Local::Placeholder(placeholder) => self.build.resolve(placeholder, value),
            Local::Value(_) => self.build.error("this name is defined twice"),
            Local::Label(_) => self.build.error("this value has the name of a label"),
        }
    }

    pub fn value(&mut self, ty: Type) -> Result<Value> {
        // The usual operand, on a path that calls nothing and so saves no registers.
        if let Some(&[b'%', ref digits @ ..]) = self.text.window::<9>(0)
            && let Some((number, length)) = short_number(digits)
            && let Some(&Local::Value(value)) = self.scratch.locals.numbered.get(number as usize)
            && self.build.type_of(value) == ty
            && self.text.try_advance(1 + length)
        {
            return Ok(value);
        }
        self.any_value(ty)
    }

    #[inline(never)]
    fn any_value(&mut self, ty: Type) -> Result<Value> {
        if self.text.peek() != b'%' {
            return self.constant(ty);
        }
        let at = self.text.position();
        let local = self.scratch.locals.get(self.text.name()?);
        match *local {
            Local::Value(value) => self.build.expect_type(value, ty, at).map(|()| value),
            Local::Placeholder(value) => self.build.use_placeholder(value, ty, at),
            Local::Unseen => {
                let value = self.build.placeholder(ty, at);
                *local = Local::Placeholder(value);
                self.build.use_placeholder(value, ty, at)
            }
            Local::Label(_) => Err(Error::new(at, "this is a label, not a value")),
        }
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// `%name`, of a block.
    pub fn label_name(&mut self) -> Result<Label> {
        let (at, name) = (self.text.position(), self.text.name_after(b'%')?);
        self.find_label(name, at)
    }

    fn find_label(&mut self, name: Name<'a>, at: Position) -> Result<Label> {
        let local = self.scratch.locals.get(name);
        if let Local::Unseen = local {
            *local = Local::Label(self.build.label(at));
        }
        if let Local::Label(label) = *local { Ok(label) } else { Err(Error::new(at, "this is a value, not a label")) }
    }

    /// `label %name`, as the next successor of the current block.
    pub fn successor(&mut self) -> Result<()> {
        if !self.text.eat_spelled("label ") {
            self.text.expect_word("label")?;
        }
        self.label_name().map(|label| self.build.add_successor(label))
    }
}
