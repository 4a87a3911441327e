//! Metadata. It is read only where it changes the code; of the rest, only the names are.

use planish_ir::{Position, Result, Symbol, Value};

use super::Parser;
use super::cursor::{Cursor, Name, unescape};
use crate::build::attachment::{Attachment, Item, Items};
use crate::build::hints::Hint;
use crate::build::module::check_attachment;
use crate::build::properties::{Properties, Property, associated};

/// Steps over `!{...}` or `!DIName(...)`.
pub fn skip_literal(text: &mut Cursor) -> Result<()> {
    text.expect(b'!')?;
    let open = if text.word().is_empty() { b'{' } else { b'(' };
    if text.peek() == open { text.skip() } else { text.expect(open) }
}

impl<'a> Parser<'a, '_> {
    /// Steps over a node or a reference to one.
    #[inline]
    pub fn skip_node(&mut self) -> Result<()> {
        match self.text.peek_digits(1) {
            Some((_, end)) if self.text.peek() == b'!' => {
                self.text.advance(end);
                Ok(())
            }
            _ => skip_literal(&mut self.text),
        }
    }

    /// Steps over a node or a reference to one, and gives the node's place.
    fn node(&mut self) -> Result<Position> {
        let start = self.text;
        self.skip_node()?;
        let Some((number, _)) = start.peek_digits(1) else { return Ok(start.position()) };
        let place = u32::try_from(number).ok().and_then(|number| self.index.metadata(number));
        place.map_or_else(|| start.error(format!("!{number} is never defined")), Ok)
    }

    /// The first operands of a node. A specialised node has none.
    fn items(&mut self, node: Position, limit: usize) -> Result<Items<'a>> {
        self.visit(node, |this| {
            let mut items = Items::new();
            this.text.expect(b'!')?;
            let mut more = this.text.eat(b'{') && this.text.peek() != b'}';
            while more && items.len() < limit {
                items.push(this.item()?);
                more = this.text.eat(b',');
            }
            Ok(items)
        })
    }

    fn item(&mut self) -> Result<Item<'a>> {
        Ok(match self.text.peek() {
            b'!' if self.text.ahead(1) == b'"' => Item::Text(self.text.string_after(1)?),
            b'!' => Item::Node(self.node()?.0),
            _ if self.text.eat_word("null") => Item::Other,
            _ => match self.ty()? {
                ty if ty.is_pointer() => {
                    let value = self.constant(ty)?;
                    self.build.as_symbol(value)?.map_or(Item::Constant(ty), |(symbol, _)| Item::Symbol(symbol))
                }
                ty => self.integer_bits(ty)?.map_or(Item::Constant(ty), Item::Number),
            },
        })
    }

    fn node_items(&mut self, limit: usize) -> Result<Items<'a>> {
        let node = self.node()?;
        self.items(node, limit)
    }

    /// The `, !name !0` after an instruction. The first comma may be gone already.
    #[inline]
    pub fn attachments(&mut self, inst: Value) -> Result<()> {
        while self.text.eat(b',') || self.text.peek() == b'!' {
            if self.text.eat_word("!dbg") {
                self.scratch.attached.push((self.build.position, super::debug::reference(&self.text)));
                self.skip_node()?;
            } else if self.text.eat_word("!tbaa") {
                self.hint(inst, Hint::Type)?;
            } else {
                self.attachment(inst)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn attachment(&mut self, inst: Value) -> Result<()> {
        let name = self.attachment_name()?;
        if let Some(hint) = Hint::named(name) {
            return self.hint(inst, hint);
        }
        let attachment = Attachment::named(name).filter(|_| self.build.is_current(inst));
        match attachment.and_then(|known| Some((known, self.build.operands_needed(inst, known)?))) {
            Some((attachment, limit)) => {
                let items = if limit == 0 { self.skip_node().map(|()| Items::new()) } else { self.node_items(limit) }?;
                self.build.attach(self.build.block, inst, attachment, &items);
                Ok(())
            }
            None => self.skip_node(),
        }
    }

    #[inline]
    fn hint(&mut self, inst: Value, hint: Hint) -> Result<()> {
        let mut start = self.text;
        self.skip_node()?;
        if self.build.wants_hint(inst, hint) && self.build.is_current(inst) {
            std::mem::swap(&mut self.text, &mut start);
            self.node().into_iter().for_each(|node| self.read_hint(inst, hint, node.0));
            self.text = start;
        }
        Ok(())
    }

    fn read_hint(&mut self, inst: Value, hint: Hint, node: u32) {
        if hint != Hint::Type || !self.build.recall_type(inst, node) {
            let reading = hint.read(node, &mut |node, limit| self.items(Position(node), limit).ok());
            self.build.apply_hint(self.build.block, inst, reading, (hint == Hint::Type).then_some(node));
        }
    }

    /// Also applies its rule.
    fn attachment_name(&mut self) -> Result<&'a [u8]> {
        let start = self.text;
        match start.peek() {
            b'!' if let Name::Text(name) = self.text.name()? => {
                check_attachment(self.build.module, name, start.position()).map(|()| name)
            }
            _ => start.expected("metadata, such as '!dbg'"),
        }
    }

    /// One `!name !0` of a variable or a declaration.
    pub fn symbol_attachment(&mut self, symbol: &mut Symbol) -> Result<()> {
        if Property::named(self.attachment_name()?) != Some(Property::Associated) {
            return self.skip_node();
        }
        symbol.associated = associated(&self.node_items(2)?).map(Into::into).unwrap_or_default();
        Ok(())
    }

    /// One of a function that has a body.
    pub fn function_attachment(&mut self, properties: &mut Properties, is_kernel: bool) -> Result<()> {
        let Some(property) = Property::named(self.attachment_name()?).filter(|property| property.applies(is_kernel))
        else {
            return self.skip_node();
        };
        let at = self.text.position();
        properties.set(property, &self.node_items(usize::MAX)?, unescape, at)
    }

    /// The argument of an intrinsic: a string, or a node that holds one.
    pub fn metadata_argument(&mut self) -> Result<Value> {
        let start = self.text;
        let item = match self.item()? {
            Item::Node(node) => self.items(Position(node), 1)?.pop(),
            item => Some(item),
        };
        let Some(Item::Text(text)) = item else { return start.expected("a metadata string") };
        Ok(self.build.metadata_string(&unescape(text)))
    }

    /// The first operands of each node of named metadata.
    pub fn listed_items(&mut self, list: Option<Position>, limit: usize) -> Result<Vec<Items<'a>>> {
        let nodes = list.map_or(Ok(Items::new()), |list| self.items(list, usize::MAX))?;
        let items = |item| if let Item::Node(node) = item { Some(self.items(Position(node), limit)) } else { None };
        nodes.into_iter().filter_map(items).collect()
    }
}
