//! Symbols, and the values of expressions over them.
//!
//! A value is a number, plus one symbol and less another: what a relocation can give. An operation that does not
//! fit this form yet, such as `(end - start) / 4` before `end`, becomes a symbol with no name, to be resolved later.
//!
//! A name that is set again starts a new symbol. So an expression means the definition before it, or if there is none,
//! the first after it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use planish_asm_syntax::{Algebra, Lexer, Operator, ParseError, Result};
use planish_object::{Binding, Declaration};
use rustc_hash::FxHashMap;

use crate::source::{Location, fault};

/// An offset in a fragment of a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub fragment: u32,
    pub offset: u32,
}

impl Place {
    pub fn plus(self, bytes: u32) -> Self {
        Place { offset: self.offset + bytes, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolId(pub(crate) u32);

#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub number: i64,
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Value { number, plus: None, minus: None }
    }
}

impl Value {
    pub fn of(symbol: SymbolId, number: i64) -> Self {
        Value { number, plus: Some(symbol), minus: None }
    }

    pub fn constant(self) -> Option<i64> {
        self.plus.or(self.minus).is_none().then_some(self.number)
    }

    fn symbols(self) -> impl Iterator<Item = SymbolId> {
        self.plus.into_iter().chain(self.minus)
    }

    fn negated(self) -> Self {
        Value { number: self.number.wrapping_neg(), plus: self.minus, minus: self.plus }
    }
}

#[derive(Clone, Copy, Default)]
pub enum Definition {
    #[default]
    None,
    Label(Place),
    Variable(Value),
    Operation(Operator, [Value; 2]),
}

#[derive(Default)]
pub struct Symbol {
    pub name: String,
    pub definition: Definition,
    pub declaration: Declaration,
    pub size: Option<Value>,
    /// What `.symver` calls it.
    pub(crate) versions: Vec<String>,
    /// Where a directive last spoke of it.
    pub(crate) at: Location,
    /// Orders the object's symbols: by first mention, or by last assignment. `None` keeps it out of the object.
    pub(crate) rank: Option<u32>,
    /// A [`Value`] counts from it.
    is_referenced: bool,
    /// The last search of [`Symbols::resolve`] that reached it, and whether that has yet to finish it.
    visit: (u32, bool),
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::None)
    }

    /// Such a symbol stays out of the object.
    pub(crate) fn is_temporary(&self) -> bool {
        self.name.starts_with(".L") && self.declaration.binding.is_none()
    }

    /// Another object's definition may take its place.
    pub fn is_exported(&self) -> bool {
        matches!(self.declaration.binding, Some(Binding::Global | Binding::Weak))
    }
}

/// Each statement of inline assembly is assembled alone, so it must not count on a name that an earlier one sets.
#[derive(Default)]
pub struct SharedNames {
    /// Those that it took to be as the module's assembly leaves them.
    pub assumed: BTreeSet<String>,
    pub assigned: BTreeSet<String>,
}

/// All that a module's assembly defines, with the values of those that are numbers.
pub type Inherited = FxHashMap<String, Option<i64>>;

/// What each name in some operands meant where they stood.
pub type Captured = FxHashMap<String, Value>;

pub struct Symbols<'a> {
    pub(crate) all: Vec<Symbol>,
    by_name: FxHashMap<String, SymbolId>,
    /// For each number, the label that it last was and the one that it will next be.
    numbered: FxHashMap<u32, [Option<SymbolId>; 2]>,
    inherited: &'a Inherited,
    /// The inherited numbers that were read.
    pub(crate) assumed: RefCell<BTreeSet<String>>,
    ranks: u32,
    searches: u32,
}

/// A name has no escapes but those of the quote and the backslash.
pub fn unquote(name: &str) -> Cow<'_, str> {
    if name.contains('\\') { name.replace("\\\"", "\"").replace("\\\\", "\\").into() } else { name.into() }
}

/// The number in `1b` or `1f`, and whether it looks forwards.
fn numbered(name: &str) -> Option<(u32, bool)> {
    Some((name.strip_suffix(['f', 'b'])?.parse().ok()?, name.ends_with('f')))
}

impl<'a> Symbols<'a> {
    pub(crate) fn new(inherited: &'a Inherited) -> Self {
        let (all, by_name, numbered, assumed, ranks, searches) = Default::default();
        Symbols { all, by_name, numbered, inherited, assumed, ranks, searches }
    }

    pub(crate) fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.get(&*unquote(name)).copied()
    }

    fn add(&mut self, symbol: Symbol) -> SymbolId {
        planish_headroom::require_for_entries(self.all.len(), 4 * size_of::<Symbol>());
        self.all.push(symbol);
        SymbolId(self.all.len() as u32 - 1)
    }

    /// The symbol of this name, as it is written. It may yet stay out of the object.
    fn intern(&mut self, name: &str) -> SymbolId {
        let label = numbered(name);
        let known = match label {
            Some((number, is_next)) => self.numbered.get(&number).and_then(|labels| labels[usize::from(is_next)]),
            None => self.find(name),
        };
        known.unwrap_or_else(|| {
            let id = self.add(Symbol { name: unquote(name).into(), ..Symbol::default() });
            match label {
                Some((number, is_next)) => self.numbered.entry(number).or_default()[usize::from(is_next)] = Some(id),
                None => _ = self.by_name.insert(unquote(name).into(), id),
            }
            id
        })
    }

    /// The symbol of this name, which the object will have.
    pub fn id(&mut self, name: &str) -> SymbolId {
        let id = self.intern(name);
        if self[id].rank.is_none() && numbered(name).is_none() {
            self.ranks += 1;
            self[id].rank = Some(self.ranks);
        }
        id
    }

    pub fn address(&mut self, name: &str, addend: i64) -> Value {
        let id = self.id(name);
        self[id].is_referenced = true;
        Value::of(id, addend)
    }

    pub fn anonymous(&mut self, definition: Definition) -> Value {
        Value::of(self.add(Symbol { definition, ..Symbol::default() }), 0)
    }

    /// Only a variable may be defined again, and only as a variable.
    pub fn define(&mut self, name: &str, definition: Definition) -> Result<SymbolId> {
        let mut id = match name.parse::<u32>() {
            Ok(number) => {
                let id = self.intern(&format!("{number}f"));
                self.numbered.insert(number, [Some(id), None]);
                id
            }
            Err(_) => self.id(name),
        };
        match (self[id].definition, definition) {
            (Definition::None, _) => {}
            (old @ Definition::Variable(_), Definition::Variable(_)) => {
                if self[id].is_referenced {
                    let new = std::mem::replace(&mut self[id], Symbol { definition: old, ..Symbol::default() });
                    id = self.add(Symbol { is_referenced: false, ..new });
                    self.by_name.insert(unquote(name).into(), id);
                }
                self.ranks += 1;
                self[id].rank = Some(self.ranks);
            }
            _ => return Err(fault(format!("'{name}' is already defined"))),
        }
        self[id].definition = definition;
        Ok(id)
    }

    /// Sets a variable that the assembler itself keeps.
    pub fn set_built_in(&mut self, name: &str, number: i64) {
        let id = self.intern(name);
        self[id].definition = Definition::Variable(number.into());
    }

    pub(crate) fn is_defined(&self, name: &str) -> bool {
        self.find(name).is_some_and(|id| self[id].is_defined()) || self.inherited.contains_key(name)
    }

    /// The number that a name stands for by now.
    pub fn constant(&self, name: &str) -> Option<i64> {
        match self.find(name).map(|id| self[id].definition) {
            Some(Definition::Variable(value)) => value.constant(),
            Some(Definition::None) | None => {
                self.inherited.get(name)?.inspect(|_| _ = self.assumed.borrow_mut().insert(name.into()))
            }
            _ => None,
        }
    }

    /// The fragment of a label plus a number, and its offset there.
    pub fn place(&self, value: Value) -> Option<(u32, i64)> {
        let Definition::Label(place) = self[value.plus.filter(|_| value.minus.is_none())?].definition else {
            return None;
        };
        Some((place.fragment, value.number.wrapping_add(place.offset.into())))
    }

    /// `None` if more than one symbol on a side is left, when those of one fragment have cancelled.
    fn sum(&self, left: Value, right: Value) -> Option<Value> {
        let mut number = left.number.wrapping_add(right.number);
        let (mut plus, mut minus) = ([left.plus, right.plus], [left.minus, right.minus]);
        for (p, m) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let Some((added, taken)) = plus[p].zip(minus[m]) else { continue };
            let distance = match (self[added].definition, self[taken].definition) {
                (Definition::Label(a), Definition::Label(b)) if a.fragment == b.fragment => {
                    i64::from(a.offset) - i64::from(b.offset)
                }
                _ if added == taken => 0,
                _ => continue,
            };
            (number, plus[p], minus[m]) = (number.wrapping_add(distance), None, None);
        }
        let single = |[a, b]: [Option<SymbolId>; 2]| a.and(b).is_none().then_some(a.or(b));
        Some(Value { number, plus: single(plus)?, minus: single(minus)? })
    }

    /// `Some(None)` if the operation cannot be done on these yet, and `None` for a division by zero.
    pub(crate) fn fold(&self, operator: Operator, left: Value, right: Value) -> Option<Option<Value>> {
        use Operator::*;
        Some(match (operator, left.constant().zip(right.constant())) {
            (_, Some((left, right))) => Some(operator.apply(left, right)?.into()),
            (Add, _) => self.sum(left, right),
            (Subtract, _) => self.sum(left, right.negated()),
            (Equal | Unequal | Less | AtMost | Greater | AtLeast, _) => {
                let labels = self.place(left).zip(self.place(right)).filter(|(left, right)| left.0 == right.0);
                labels.and_then(|(left, right)| operator.apply(left.1, right.1)).map(Value::from)
            }
            _ => None,
        })
    }

    /// The value in terms of labels and undefined symbols. Each variable on the way is left in those terms too.
    pub fn resolve(&mut self, value: Value) -> Result<Value> {
        self.searches += 1;
        let mut work: Vec<_> = value.symbols().map(|id| (id, false)).collect();
        while let Some((id, is_ready)) = work.pop() {
            let (operator, operands) = match self[id].definition {
                Definition::Variable(value) => (Operator::Add, [value, Value::default()]),
                Definition::Operation(operator, operands) => (operator, operands),
                _ => continue,
            };
            if is_ready {
                let (left, right) = (self.substitute(operands[0])?, self.substitute(operands[1])?);
                let result = self.fold(operator, left, right).ok_or_else(|| fault("division by zero"))?;
                let result = result.ok_or_else(|| self.not_a_number([left, right]))?;
                (self[id].definition, self[id].visit) = (Definition::Variable(result), (self.searches, false));
            } else if self[id].visit.0 != self.searches {
                self[id].visit = (self.searches, true);
                work.push((id, true));
                work.extend(operands.into_iter().flat_map(Value::symbols).map(|id| (id, false)));
            } else if self[id].visit.1 {
                return Err(fault("a symbol depends on itself"));
            }
        }
        self.substitute(value)
    }

    /// Puts the values of variables in place of their names.
    fn substitute(&self, value: Value) -> Result<Value> {
        let [plus, minus] = [value.plus, value.minus].map(|id| match id.map(|id| self[id].definition) {
            Some(Definition::Variable(value)) => value,
            _ => Value { plus: id, ..Value::default() },
        });
        let sum = self.sum(Value { number: plus.number.wrapping_add(value.number), ..plus }, minus.negated());
        sum.ok_or_else(|| self.not_a_number([plus, minus]))
    }

    pub fn resolve_number(&mut self, value: Value) -> Result<i64> {
        let value = self.resolve(value)?;
        value.constant().ok_or_else(|| self.not_a_number([value]))
    }

    pub fn not_a_number<const N: usize>(&self, operands: [Value; N]) -> ParseError {
        fault(match operands.into_iter().flat_map(Value::symbols).find(|&id| !self[id].is_defined()) {
            Some(id) => {
                format!("'{}' is never defined, and an address that is not known cannot stand here", self[id].name)
            }
            None => "this value depends on where the code is loaded".into(),
        })
    }

    /// For operands that can be read only when every symbol is defined. Some of their words may be no symbols at all.
    pub fn capture(&mut self, operands: &str, here: Place) -> Captured {
        let (mut captured, mut text) = (Captured::default(), Lexer::new(operands));
        while let Some(first) = text.rest().chars().next() {
            let Some(name) = text.name() else {
                _ = !text.word().is_empty() || text.eat(first.encode_utf8(&mut [0; 4]));
                continue;
            };
            let value = match self.constant(name) {
                Some(number) => number.into(),
                None if name == "." => self.anonymous(Definition::Label(here)),
                None => {
                    let id = self.intern(name);
                    self[id].is_referenced = true;
                    Value::of(id, 0)
                }
            };
            captured.insert(name.into(), value);
        }
        captured
    }

    /// Reads an expression whose names were captured, and have since been resolved.
    pub fn read_captured(&self, captured: &Captured, text: &mut Lexer) -> Option<i64> {
        text.expression(&mut Late { symbols: self, captured }).ok()?.constant()
    }
}

struct Late<'a> {
    symbols: &'a Symbols<'a>,
    captured: &'a Captured,
}

impl Algebra for Late<'_> {
    type Value = Value;

    fn number(&mut self, number: i64) -> Value {
        number.into()
    }

    fn name(&mut self, name: &str) -> Option<Value> {
        self.captured.get(name).copied()
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Option<Value> {
        self.symbols.fold(operator, left, right)?
    }
}

impl std::ops::Index<SymbolId> for Symbols<'_> {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for Symbols<'_> {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.0 as usize]
    }
}
