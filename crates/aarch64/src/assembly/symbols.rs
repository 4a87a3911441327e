//! Labels, and the symbols that `.set` defines.
//!
//! A name that is set again starts a new symbol. So an expression means the definition before it, or if there is none,
//! the first after it.

use std::fmt::Write;
use std::rc::Rc;

use super::assembler::Assembler;
use super::expression::{Expression, NO_RELOCATION, Sum};
use super::{Base, Fault, Symbol, source};

/// A `.set` whose value was not a number when it was read.
pub(super) struct Assignment {
    expression: Expression,
    pub statement: Rc<str>,
    /// What it depends on is being worked out.
    is_open: bool,
}

impl Assembler<'_> {
    fn new_symbol(&mut self, name: String) -> usize {
        self.unit.symbols.push(Symbol { name, ..Symbol::default() });
        self.unit.symbols.len() - 1
    }

    pub fn symbol(&mut self, text: &str) -> Result<usize, Fault> {
        let name = source::name(text)?;
        Ok(self.names.get(&name).copied().unwrap_or_else(|| {
            let symbol = self.new_symbol(name.clone());
            self.names.insert(name, symbol);
            symbol
        }))
    }

    fn has_definition(&self, symbol: usize) -> bool {
        self.unit.symbols[symbol].value.is_some() || self.assignments.contains_key(&symbol)
    }

    pub fn is_defined(&mut self, name: &str) -> bool {
        let is_defined = self.names.get(name).is_some_and(|&symbol| self.has_definition(symbol))
            || self.prelude.is_some_and(|prelude| prelude.names.contains_key(name));
        if !is_defined {
            self.found_undefined.push(name.into());
        }
        is_defined
    }

    /// The number that a name stands for by now.
    fn number_named(&mut self, name: &str) -> Option<i64> {
        if let Some(&symbol) = self.names.get(name).filter(|&&symbol| self.has_definition(symbol)) {
            return self.unit.symbols[symbol].value?.constant().ok();
        }
        let number = (*self.prelude?.names.get(name)?)?;
        self.unit.names.assumed.push(name.into());
        Some(number)
    }

    fn define_here(&mut self, symbol: usize) -> Result<(), Fault> {
        if self.has_definition(symbol) {
            return Err(format!("'{}' is defined twice", self.unit.symbols[symbol].name));
        }
        let offset = self.here().bytes.len() as i64;
        self.unit.symbols[symbol].value = Some(Sum::of_address(Base::Chunk(self.chunk), offset));
        Ok(())
    }

    pub fn assign(&mut self, name: &str, value: &str) -> Result<(), Fault> {
        if name == "." {
            return Err("assigning to '.' is not supported".into());
        }
        let (expression, mut symbol) = (self.expression(value)?, self.symbol(name)?);
        if self.has_definition(symbol) {
            let old = &mut self.unit.symbols[symbol];
            if !old.is_variable {
                return Err(format!("'{}' is defined twice", old.name));
            }
            let new = std::mem::replace(old, Symbol { value: old.value, ..Symbol::default() });
            symbol = self.unit.symbols.len();
            self.names.insert(new.name.clone(), symbol);
            self.set_again.insert(new.name.clone());
            self.unit.symbols.push(Symbol { value: None, ..new });
        }
        self.unit.symbols[symbol].is_variable = true;
        match self.evaluate(&expression, false).and_then(Sum::constant) {
            Ok(number) => self.unit.symbols[symbol].value = Some(Sum::of_number(number)),
            Err(_) => {
                let statement = self.statement.clone();
                self.assignments.insert(symbol, Assignment { expression, statement, is_open: false });
            }
        }
        Ok(())
    }

    /// Works out the assignments of these symbols, after those that they depend on. Until the text `has_ended`, a symbol
    /// that is not defined may still be, so nothing can be made of it.
    pub fn resolve(&mut self, symbols: &[usize], has_ended: bool) -> Result<(), Fault> {
        let mut work: Vec<_> = symbols.iter().map(|&symbol| (symbol, false)).collect();
        while let Some((symbol, is_ready)) = work.pop() {
            if is_ready {
                let Assignment { expression, .. } = self.assignments.remove(&symbol).expect("it is open");
                let sum = self.evaluate(&expression, false)?;
                self.unit.symbols[symbol].value = Some(sum.minus.map_or(Ok(sum), |_| Err(NO_RELOCATION))?);
            } else if let Some(assignment) = self.assignments.get_mut(&symbol) {
                if std::mem::replace(&mut assignment.is_open, true) {
                    return Err("a symbol depends on itself".into());
                }
                work.push((symbol, true));
                work.extend(assignment.expression.symbols.iter().map(|&other| (other, false)));
            } else if self.unit.symbols[symbol].value.is_none() {
                match &*self.unit.symbols[symbol].name {
                    _ if !has_ended => return Err("expected a number that is known at this point".into()),
                    "" => return Err("no label of that number follows".into()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The label that a number will next be.
    fn next_numbered(&mut self, number: &str) -> usize {
        self.numbered.get(number).and_then(|labels| labels[1]).unwrap_or_else(|| {
            let symbol = self.new_symbol(String::new());
            self.numbered.entry(number.into()).or_default()[1] = Some(symbol);
            symbol
        })
    }

    /// Defines the labels that start a statement, and gives the rest.
    pub fn labels<'a>(&mut self, mut statement: &'a str) -> Result<&'a str, Fault> {
        loop {
            statement = statement.trim();
            let (label, rest) = source::word(statement);
            let Some(rest) = rest.trim_start().strip_prefix(':').filter(|_| !label.is_empty()) else {
                return Ok(statement);
            };
            let symbol = if is_number(label) { self.next_numbered(label) } else { self.symbol(label)? };
            if is_number(label) {
                self.numbered.insert(label.into(), [Some(symbol), None]);
            }
            self.define_here(symbol)?;
            statement = rest;
        }
    }

    /// Puts numbers in place of the names of constants, and offers `other` each other word.
    pub fn scan(
        &mut self,
        mut text: &str,
        other: impl Fn(&mut Self, &str) -> Result<Option<usize>, Fault>,
    ) -> Result<Expression, Fault> {
        let mut found = Expression::default();
        while let Some(first) = text.chars().next() {
            let (word, rest) = source::word(text);
            let written = match word {
                "" if first == '@' => return Err("'@' is no operator".into()),
                "" => found.text.write_char(first),
                _ if let Some(number) = self.number_named(word) => write!(found.text, "({})", number as u64),
                _ if let Some(symbol) = other(self, word)? => {
                    found.symbols.push(symbol);
                    write!(found.text, "@{}", found.symbols.len() - 1)
                }
                _ => found.text.write_str(word),
            };
            written.expect("a string takes any text");
            text = if word.is_empty() { &text[first.len_utf8()..] } else { rest };
        }
        Ok(found)
    }

    pub fn expression(&mut self, text: &str) -> Result<Expression, Fault> {
        self.scan(text, |this, word| match word.strip_suffix(['b', 'f']).filter(|number| is_number(number)) {
            Some(number) if word.ends_with('f') => Ok(Some(this.next_numbered(number))),
            Some(number) => this
                .numbered
                .get(number)
                .and_then(|labels| labels[0])
                .map(Some)
                .ok_or(format!("no label {number} comes before")),
            None if word == "." => {
                let symbol = this.new_symbol(String::new());
                this.define_here(symbol).map(|()| Some(symbol))
            }
            None if word.starts_with(|c: char| c.is_ascii_digit()) => Ok(None),
            None => this.symbol(word).map(Some),
        })
    }

    /// Unless it `keeps_names`, a symbol that is defined here counts from its chunk.
    pub fn evaluate(&self, expression: &Expression, keeps_names: bool) -> Result<Sum, Fault> {
        expression.evaluate(|index| {
            let Symbol { ref name, value, .. } = self.unit.symbols[index];
            let value = value.filter(|value| !keeps_names || name.is_empty() || value.plus.is_none());
            value.unwrap_or(Sum::of_address(Base::Symbol(index), 0))
        })
    }

    /// A value that is needed at once.
    pub fn constant(&mut self, text: &str) -> Result<i64, Fault> {
        let expression = self.expression(text)?;
        self.resolve(&expression.symbols, false)?;
        self.evaluate(&expression, false)?.constant()
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}
