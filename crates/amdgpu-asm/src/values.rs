//! Symbols, and the values of expressions over them.

use std::borrow::Cow;

use object::elf;
use planish_amdgpu_isa::code_object::KernelDescriptor;
use planish_amdgpu_isa::{Algebra, Gpu, Operator};
use rustc_hash::FxHashMap;

use crate::sections::Place;
use crate::{Result, fault};

pub const NEXT_FREE_VGPR: &str = ".amdgcn.next_free_vgpr";
pub const NEXT_FREE_SGPR: &str = ".amdgcn.next_free_sgpr";
/// How long a chain of symbols may be that each wait for a later one.
const MAX_DEPTH: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Number(i64),
    /// A label or a symbol that is not defined yet, plus a number.
    Address(SymbolId, i64),
    /// The index of an operation that could not be done when it was read.
    Later(u32),
}

#[derive(Clone, Copy, Default)]
pub enum Definition {
    #[default]
    None,
    Label(Place),
    Variable(Value),
}

#[derive(Default)]
pub struct Symbol {
    pub name: String,
    pub definition: Definition,
    pub binding: Option<elf::SymbolBind>,
    pub visibility: elf::SymbolVisibility,
    pub ty: elf::SymbolType,
    pub size: Option<Value>,
    /// Where a directive last spoke of it.
    pub line: u32,
    /// A [`Value::Address`] counts from it.
    is_referenced: bool,
}

impl Symbol {
    /// Such a symbol stays out of the object.
    pub fn is_temporary(&self) -> bool {
        self.name.starts_with(".L") && self.binding.is_none()
    }
}

struct Operation {
    operator: Operator,
    operands: [Value; 2],
    result: Option<Value>,
}

pub struct Symbols {
    gpu: Gpu,
    pub all: Vec<Symbol>,
    by_name: FxHashMap<String, SymbolId>,
    /// How often each label that is a number has been defined.
    local_labels: FxHashMap<u32, u32>,
    operations: Vec<Operation>,
    /// What `.` stands for.
    pub here: Place,
}

/// A name has no escapes but those of the quote and the backslash.
pub fn unquote(name: &str) -> Cow<'_, str> {
    if name.contains('\\') { name.replace("\\\"", "\"").replace("\\\\", "\\").into() } else { name.into() }
}

impl Symbols {
    pub fn new(gpu: Gpu) -> Self {
        let (all, by_name, local_labels, operations, here) = Default::default();
        let mut symbols = Symbols { gpu, all, by_name, local_labels, operations, here };
        // A name is `gfx`, the generation, and two hexadecimal digits. A generic one has fewer parts.
        let (major, rest) = match gpu.name()[3..].split_once('-') {
            Some((major, rest)) => (major, rest.replace("generic", "").replace('-', "")),
            None => (&gpu.name()[3..gpu.name().len() - 2], gpu.name()[gpu.name().len() - 2..].into()),
        };
        let digit = |nth| rest.chars().nth(nth).and_then(|digit| digit.to_digit(16)).map_or(0, i64::from);
        for (name, number) in [
            (".amdgcn.gfx_generation_number", major.parse().unwrap_or(0)),
            (".amdgcn.gfx_generation_minor", digit(0)),
            (".amdgcn.gfx_generation_stepping", digit(1)),
            (NEXT_FREE_VGPR, 0),
            (NEXT_FREE_SGPR, 0),
        ] {
            let id = symbols.id(name);
            symbols[id].definition = Definition::Variable(Value::Number(number));
        }
        symbols
    }

    pub fn find(&self, name: &str) -> Option<&Symbol> {
        self.by_name.get(&*unquote(name)).map(|&id| &self[id])
    }

    /// The symbol of this name, as it is written.
    pub fn id(&mut self, name: &str) -> SymbolId {
        let local = name.strip_suffix(['f', 'b']).and_then(|digits| digits.parse::<u32>().ok());
        let name = local.map_or_else(
            || unquote(name),
            |label| {
                let nth = self.local_labels.get(&label).unwrap_or(&0) + u32::from(name.ends_with('f'));
                format!(".L{label} ({nth})").into()
            },
        );
        self.by_name.get(&*name).copied().unwrap_or_else(|| {
            let id = self.add(Symbol { name: name.to_string(), ..Symbol::default() });
            self.by_name.insert(name.into(), id);
            id
        })
    }

    fn add(&mut self, symbol: Symbol) -> SymbolId {
        self.all.push(symbol);
        SymbolId(self.all.len() as u32 - 1)
    }

    pub fn address(&mut self, name: &str, addend: i64) -> Value {
        let id = self.id(name);
        self[id].is_referenced = true;
        Value::Address(id, addend)
    }

    pub fn anonymous(&mut self, place: Place) -> Value {
        let symbol = Symbol { name: ".L".into(), definition: Definition::Label(place), ..Symbol::default() };
        Value::Address(self.add(symbol), 0)
    }

    /// Only a variable may be defined again, and only as a variable. What has referred to it keeps the old value.
    pub fn define(&mut self, name: &str, definition: Definition) -> Result<SymbolId> {
        let mut id = match name.parse::<u32>() {
            Ok(label) => {
                *self.local_labels.entry(label).or_default() += 1;
                self.id(&format!("{label}b"))
            }
            Err(_) => self.id(name),
        };
        if self[id].is_referenced && matches!(self[id].definition, Definition::Variable(_)) {
            let old = Symbol { name: ".L".into(), definition: self[id].definition, ..Symbol::default() };
            let new = Symbol { is_referenced: false, ..std::mem::replace(&mut self[id], old) };
            self.by_name.insert(new.name.clone(), SymbolId(self.all.len() as u32));
            id = self.add(new);
        }
        match (std::mem::replace(&mut self[id].definition, definition), definition) {
            (Definition::None, _) | (Definition::Variable(_), Definition::Variable(_)) => Ok(id),
            _ => Err(fault(format!("'{name}' is already defined"))),
        }
    }

    /// A section's name, if nothing else has it, stands for the section's start.
    pub fn name_section(&mut self, name: &str, start: Place) {
        if let Some(&id) = self.by_name.get(name).filter(|&&id| matches!(self[id].definition, Definition::None)) {
            let start = self.anonymous(start);
            self[id].definition = Definition::Variable(start);
        }
    }

    pub fn constant(&self, name: &str) -> Option<i64> {
        match self.find(name)?.definition {
            Definition::Variable(Value::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// Makes a variable at least so large.
    pub fn raise(&mut self, name: &str, least: i64) {
        let (id, number) = (self.id(name), self.constant(name).unwrap_or(0).max(least));
        self[id].definition = Definition::Variable(Value::Number(number));
    }

    /// The place of a label plus a number.
    pub fn place(&self, value: Value) -> Option<(u32, i64)> {
        let Value::Address(id, addend) = value else { return None };
        let Definition::Label(place) = self[id].definition else { return None };
        Some((place.section, addend.wrapping_add(place.offset.into())))
    }

    /// `Some(None)` if the operation cannot be done on these yet, and `None` for a division by zero.
    fn fold(&self, operator: Operator, left: Value, right: Value) -> Option<Option<Value>> {
        use Value::{Address, Number};
        Some(match (operator, left, right) {
            (_, Number(left), Number(right)) => Some(Number(operator.apply(left, right)?)),
            (Operator::Add | Operator::Subtract, Address(id, addend), Number(number))
            | (Operator::Add, Number(number), Address(id, addend)) => {
                Some(Address(id, operator.apply(addend, number)?))
            }
            (Operator::Subtract, ..) => match (self.place(left), self.place(right)) {
                (Some(left), Some(right)) if left.0 == right.0 => Some(Number(left.1.wrapping_sub(right.1))),
                _ => None,
            },
            _ => None,
        })
    }

    /// The value with all that is defined by now: a number, or an address that a relocation can give.
    pub fn settle(&mut self, value: Value) -> Result<Value> {
        self.settle_within(value, MAX_DEPTH)
    }

    pub fn settle_number(&mut self, value: Value) -> Result<i64> {
        match self.settle(value)? {
            Value::Number(number) => Ok(number),
            other => Err(self.not_a_number([other])),
        }
    }

    pub fn number_so_far(&mut self, value: Value) -> Option<i64> {
        self.settle_number(value).ok()
    }

    /// Does the operations in the order in which they were read, so that a long chain of them needs no deep stack.
    pub fn settle_operations(&mut self) {
        for index in 0..self.operations.len() as u32 {
            _ = self.settle(Value::Later(index));
        }
    }

    fn settle_within(&mut self, value: Value, depth: u32) -> Result<Value> {
        let circular =
            || fault(format!("a symbol depends on itself, or on a chain of more than {MAX_DEPTH} later ones"));
        let depth = depth.checked_sub(1).ok_or_else(circular)?;
        let (operator, operands) = match value {
            Value::Address(id, addend) if let Definition::Variable(value) = self[id].definition => {
                (Operator::Add, [value, Value::Number(addend)])
            }
            Value::Later(index) => match self.operations[index as usize] {
                Operation { result: Some(result), .. } => return Ok(result),
                Operation { operator, operands, .. } => (operator, operands),
            },
            _ => return Ok(value),
        };
        let (left, right) = (self.settle_within(operands[0], depth)?, self.settle_within(operands[1], depth)?);
        let result = self.fold(operator, left, right).ok_or_else(|| fault("division by zero"))?;
        let result = result.ok_or_else(|| self.not_a_number([left, right]))?;
        if let (Value::Later(index), true) = (value, matches!(result, Value::Number(_)) || self.place(result).is_some())
        {
            self.operations[index as usize].result = Some(result);
        }
        Ok(result)
    }

    fn not_a_number<const N: usize>(&self, operands: [Value; N]) -> planish_amdgpu_isa::ParseError {
        let undefined = operands.into_iter().find_map(|operand| match operand {
            Value::Address(id, _) if self.place(operand).is_none() => Some(&self[id].name),
            _ => None,
        });
        fault(undefined.map_or("this value depends on where the code is loaded".into(), |name| {
            format!("'{name}' is never defined")
        }))
    }
}

impl Algebra for Symbols {
    type Value = Value;

    fn number(&mut self, number: i64) -> Value {
        Value::Number(number)
    }

    fn name(&mut self, name: &str) -> Option<Value> {
        if name == "." {
            return Some(self.anonymous(self.here));
        }
        let id = self.id(name);
        Some(if let Definition::Variable(value) = self[id].definition { value } else { self.address(name, 0) })
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Option<Value> {
        Some(self.fold(operator, left, right)?.unwrap_or_else(|| {
            self.operations.push(Operation { operator, operands: [left, right], result: None });
            Value::Later(self.operations.len() as u32 - 1)
        }))
    }

    /// The functions with which llc sums up the size of a kernel, and its registers and its callees'.
    fn call(&mut self, function: &str, arguments: &[Value]) -> Option<Value> {
        use Operator::*;
        use Value::Number;
        let gpu = self.gpu;
        let mut unless_zero = |condition, value| {
            let mask = self.apply(Unequal, condition, Number(0))?;
            self.apply(And, mask, value)
        };
        let (operator, operands) = match (function, arguments) {
            ("max", _) => (Max, arguments.to_vec()),
            ("min", _) => (Min, arguments.to_vec()),
            ("or", _) => (Or, arguments.to_vec()),
            ("alignto", &[value, align]) => {
                let last = self.apply(Add, value, align).and_then(|end| self.apply(Add, end, Number(-1)))?;
                let count = self.apply(Divide, last, align)?;
                (Multiply, vec![count, align])
            }
            ("instprefsize", &[bytes]) => {
                let line = i64::from(KernelDescriptor::PREFETCH_GRANULE);
                let most = KernelDescriptor::directive_limit(gpu, "inst_pref_size").unwrap_or(0);
                let last = self.apply(Add, bytes, Number(line - 1))?;
                (Min, vec![self.apply(Divide, last, Number(line))?, Number(most.into())])
            }
            ("totalnumvgprs", &[agprs, vgprs]) => {
                let mask = unless_zero(agprs, Number(3))?;
                let negated = self.apply(Subtract, Number(0), vgprs)?;
                (Add, vec![vgprs, self.apply(And, negated, mask)?, agprs])
            }
            ("extrasgprs", &[vcc, flat_scratch, _xnack]) => {
                let hidden = |vcc, flat_scratch| Number(gpu.hidden_sgprs(vcc, flat_scratch).into());
                let for_vcc = unless_zero(vcc, hidden(true, false))?;
                (Max, vec![hidden(false, false), for_vcc, unless_zero(flat_scratch, hidden(false, true))?])
            }
            _ => return None,
        };
        operands[1..].iter().try_fold(operands[0], |left, &right| self.apply(operator, left, right))
    }
}

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.0 as usize]
    }
}
