//! The assembler: one pass that lays out bytes and labels, then one over the places that wait for an address.

use std::rc::Rc;

use planish_aarch64_isa::{self as isa, Field, Opcode};
use planish_object::{Binding, RelocationKind, SectionKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::{Expression, NO_RELOCATION, Sum};
use super::frames::Procedure;
use super::macros::Statements;
use super::symbols::Assignment;
use super::{Base, Chunk, Fault, Holder, Link, Prelude, Symbol, Unit, source};

/// The most bytes in one section.
const MAX_BYTES: usize = 1 << 26;

/// What takes the value of an expression, once every label is known.
pub(super) enum Need {
    Instruction(isa::Fixup),
    /// Of so many bytes.
    Data(usize),
    /// Of this symbol.
    Size(usize),
    /// The instruction at this index in its chunk, whose operands may be numbers that are defined later.
    Operands(usize, String),
}

struct Waiting {
    need: Need,
    expression: Expression,
    chunk: usize,
    offset: usize,
    statement: Rc<str>,
}

#[derive(Default)]
pub(super) struct Assembler<'a> {
    pub unit: Unit,
    /// There is one if the first chunk is part of a function.
    pub prelude: Option<&'a Prelude>,
    pub chunk: usize,
    pub previous_chunk: usize,
    /// The two above, for each `.pushsection`.
    pub pushed: Vec<(usize, usize)>,
    /// By name and group.
    pub sections: FxHashMap<(String, Option<String>), usize>,
    pub names: FxHashMap<String, usize>,
    /// For each number, the label that it last was and the one that it will next be.
    pub numbered: FxHashMap<String, [Option<usize>; 2]>,
    /// By symbol.
    pub assignments: FxHashMap<usize, Assignment>,
    /// The names that were set more than once.
    pub set_again: FxHashSet<String>,
    /// The names for which `.ifdef` or `.ifndef` found nothing.
    pub found_undefined: Vec<String>,
    pub procedure: Option<Procedure>,
    pub unwind_chunk: Option<usize>,
    pub statement: Rc<str>,
    waiting: Vec<Waiting>,
}

const UNKNOWN_INSTRUCTION: &str = "this instruction is unknown, or does not take these operands";

fn blame(statement: &str, fault: Fault) -> Fault {
    format!("{fault}, in the assembly `{}`", statement.trim())
}

/// Assembles a module's own assembly. A fault names the statement that has it.
pub fn assemble_top_level(text: &str) -> Result<(Unit, Prelude), Fault> {
    let (mut this, mut statements) = (Assembler::default(), Statements::new(text));
    this.sections.insert((".text".into(), None), 0);
    this.run(&mut statements)?;
    let defined = this.unit.symbols.iter().filter(|symbol| !symbol.name.is_empty());
    let names = defined.filter_map(|symbol| Some((symbol.name.clone(), symbol.value?.constant().ok()))).collect();
    Ok((this.unit, Prelude { names, macros: statements.macros }))
}

/// The same for a statement of inline assembly.
pub fn assemble_inline(text: &str, prelude: &Prelude) -> Result<Unit, Fault> {
    let mut this = Assembler { prelude: Some(prelude), ..Assembler::default() };
    this.run(&mut Statements::new(text))?;
    if this.chunk != 0 {
        return Err("inline assembly must end in the section that it starts in".into());
    }
    let Unit { chunks, symbols, names, .. } = &mut this.unit;
    // An include guard only keeps a statement from repeating its own definitions, unless it fills a section too.
    let is_guard = |name: &String| chunks.len() == 1 && this.names.get(name).is_some_and(|&it| symbols[it].is_variable);
    names.assumed.extend(this.found_undefined.into_iter().filter(|name| !is_guard(name)));
    for symbol in symbols.iter_mut().filter(|symbol| symbol.is_variable && !symbol.name.is_empty()) {
        names.assigned.push(symbol.name.clone());
        if symbol.declaration.binding.is_none() && symbol.value.is_some_and(|value| value.plus.is_none()) {
            symbol.name.clear();
        }
    }
    Ok(this.unit)
}

impl Assembler<'_> {
    fn run(&mut self, statements: &mut Statements) -> Result<(), Fault> {
        self.unit.chunks.push(Chunk::new(".text", SectionKind::Code));
        while let Some(statement) = statements.take().map(Rc::<str>::from) {
            self.statement = statement.clone();
            let done = self.labels(&statement).and_then(|rest| {
                if rest.is_empty() || statements.expand(self, rest)? { Ok(()) } else { self.act(rest) }
            });
            done.map_err(|fault| blame(&statement, fault))?;
        }
        if self.procedure.is_some() {
            return Err("a `.cfi_startproc` of assembly has no `.cfi_endproc`".into());
        }
        for symbol in 0..self.unit.symbols.len() {
            let Some(statement) = self.assignments.get(&symbol).map(|it| it.statement.clone()) else { continue };
            self.resolve(&[symbol], true).map_err(|fault| blame(&statement, fault))?;
        }
        let waiting = std::mem::take(&mut self.waiting);
        waiting.iter().try_for_each(|waiting| self.settle(waiting).map_err(|fault| blame(&waiting.statement, fault)))
    }

    pub fn here(&mut self) -> &mut Chunk {
        &mut self.unit.chunks[self.chunk]
    }

    pub fn wait_for(&mut self, text: &str, need: Need) -> Result<(), Fault> {
        self.expression(text).map(|expression| self.wait(expression, need))
    }

    fn wait(&mut self, expression: Expression, need: Need) {
        let offset = self.here().bytes.len();
        self.waiting.push(Waiting { need, expression, chunk: self.chunk, offset, statement: self.statement.clone() });
    }

    /// Appends a pattern so many times.
    pub fn fill(&mut self, pattern: &[u8], count: usize) -> Result<(), Fault> {
        let bytes = &mut self.here().bytes;
        if pattern.len().saturating_mul(count) > MAX_BYTES - bytes.len() {
            return Err(format!("a section gets more than {MAX_BYTES} bytes"));
        }
        bytes.extend(pattern.iter().cycle().take(pattern.len() * count));
        Ok(())
    }

    fn act(&mut self, statement: &str) -> Result<(), Fault> {
        match source::word(statement) {
            (name, rest) if let Some(value) = rest.trim_start().strip_prefix('=') => self.assign(name, value),
            (name, rest) if name.starts_with('.') => {
                self.directive(&name.to_ascii_lowercase(), &source::operands(rest))
            }
            (name, rest)
                if name.eq_ignore_ascii_case("ldr")
                    && let Some((register, value)) = rest.split_once('=') =>
            {
                self.load_literal(register.trim(), value)
            }
            (name, rest) => {
                let operands = self.scan(rest, |_, _| Ok(None))?;
                self.instruction(&format!("{name}{}", operands.text))
            }
        }
    }

    pub fn instruction(&mut self, text: &str) -> Result<(), Fault> {
        let parsed = isa::parse(text);
        match parsed.map(|parsed| parsed.target) {
            Some(Some((fixup, target))) => self.wait_for(target, Need::Instruction(fixup))?,
            Some(None) => {}
            None => self.wait_for_operands(text),
        }
        let inst = parsed.map_or(isa::Inst::new(Opcode::NOP, isa::Size::X, &[]), |parsed| parsed.inst);
        let chunk = self.here();
        if !chunk.bytes.len().is_multiple_of(4) {
            return Err("an instruction must start at a multiple of four bytes".into());
        }
        chunk.align = chunk.align.max(4);
        chunk.insts.push((chunk.bytes.len() as u32, inst));
        self.fill(&inst.encode().to_le_bytes(), 1)
    }

    fn wait_for_operands(&mut self, text: &str) {
        let index = self.here().insts.len();
        self.wait(Expression::default(), Need::Operands(index, text.into()));
    }

    /// Parses an instruction again, now that all names have values.
    fn with_later_numbers(&mut self, text: &str) -> Result<isa::Inst, Fault> {
        let (name, rest) = source::word(text);
        let operands = self.scan(rest, |_, _| Ok(None))?;
        if let Some(name) = rest.split(|c| !source::is_in_word(c)).find(|&word| self.set_again.contains(word)) {
            return Err(format!("using '{name}' before its value is known, and setting it again, is not supported"));
        }
        let parsed = isa::parse(&format!("{name}{}", operands.text)).filter(|it| it.target.is_none()).map(|it| it.inst);
        parsed.ok_or(UNKNOWN_INSTRUCTION.into())
    }

    /// `ldr REGISTER, =VALUE` builds the value, so that no pool is needed. `register` ends with its comma.
    fn load_literal(&mut self, register: &str, value: &str) -> Result<(), Fault> {
        let expression = self.expression(value)?;
        let Ok(number) = self.evaluate(&expression, false).and_then(Sum::constant) else {
            self.instruction(&format!("adrp {register} {value}"))?;
            return self.instruction(&format!("add {register} {register} :lo12:{}", value.trim()));
        };
        let places = if register.starts_with(['w', 'W']) { 2 } else { 4 };
        narrow(number, 2 * places)?;
        let halves = (0..places).map(|place| (16 * place, (number >> (16 * place)) as u16));
        halves.filter(|&(shift, half)| shift == 0 || half != 0).try_for_each(|(shift, half)| {
            self.instruction(&format!("{} {register} #{half}, lsl #{shift}", if shift == 0 { "movz" } else { "movk" }))
        })
    }

    fn settle(&mut self, &Waiting { ref need, ref expression, chunk, offset, .. }: &Waiting) -> Result<(), Fault> {
        self.resolve(&expression.symbols, true)?;
        if let &Need::Operands(index, ref text) = need {
            let inst = self.with_later_numbers(text)?;
            let Chunk { bytes, insts, .. } = &mut self.unit.chunks[chunk];
            insts[index].1 = inst;
            bytes[offset..][..4].copy_from_slice(&inst.encode().to_le_bytes());
            return Ok(());
        }
        let symbols = || expression.symbols.iter().map(|&symbol| &self.unit.symbols[symbol]);
        // Another definition may take the place of an exported one, and the global offset table goes by symbols.
        let is_exported = |symbol: &Symbol| matches!(symbol.declaration.binding, Some(Binding::Global | Binding::Weak));
        let keeps_name = match *need {
            Need::Instruction(fixup) if fixup as u16 >= isa::Fixup::GotPage as u16 => true,
            Need::Instruction(_) | Need::Data(_) => symbols().count() == 1 && symbols().all(is_exported),
            _ => false,
        };
        let (sum, here) = (self.evaluate(expression, keeps_name)?, Some(Base::Chunk(chunk)));
        let Chunk { bytes, insts, links, .. } = &mut self.unit.chunks[chunk];
        let (holder, base, addend) = match (need, sum.plus, sum.minus) {
            (&Need::Size(symbol), ..) => {
                return sum.constant().map(|size| self.unit.symbols[symbol].declaration.size = Some(size as u64));
            }
            (&Need::Data(size), None, None) => {
                bytes[offset..][..size].copy_from_slice(&narrow(sum.number, size)?[..size]);
                return Ok(());
            }
            (Need::Data(4), Some(base), None) => (Holder::Data(RelocationKind::Absolute32), base, sum.number),
            (Need::Data(8), Some(base), None) => (Holder::Data(RelocationKind::Absolute64), base, sum.number),
            (&Need::Data(size @ (4 | 8)), Some(base), minus) if minus == here => {
                let kind = if size == 4 { RelocationKind::Relative32 } else { RelocationKind::Relative64 };
                (Holder::Data(kind), base, sum.number.wrapping_add(offset as i64))
            }
            (&Need::Instruction(fixup), plus, None) if plus == here && fixup.displacement(0).is_some() => {
                let field =
                    fixup.displacement(sum.number.wrapping_sub(offset as i64)).ok_or("the label is out of reach")?;
                let index = insts.partition_point(|&(at, _)| (at as usize) < offset);
                insts[index].1.operands |= field.bits();
                bytes[offset..][..4].copy_from_slice(&insts[index].1.encode().to_le_bytes());
                return Ok(());
            }
            (&Need::Instruction(fixup), Some(base), None) => (Holder::Instruction(fixup), base, sum.number),
            _ => return Err(NO_RELOCATION.into()),
        };
        if self.prelude.is_some() && chunk == 0 && matches!(holder, Holder::Data(_)) {
            return Err("an address as data among a function's instructions is not supported".into());
        }
        links.push(Link { offset: offset as u32, holder, base, addend });
        Ok(())
    }

    pub fn pad_with_no_ops(&mut self, bytes: usize) -> Result<(), Fault> {
        self.fill(&[0], bytes % 4)?;
        self.fill(&isa::Inst::new(Opcode::NOP, isa::Size::X, &[]).encode().to_le_bytes(), bytes / 4)
    }
}

/// The bytes of a number that must fit so many, with or without a sign.
pub(super) fn narrow(number: i64, size: usize) -> Result<[u8; 8], Fault> {
    match size == 0 || size == 8 || matches!(number >> (8 * size - 1), -1..=1) {
        true => Ok(number.to_le_bytes()),
        false => Err(format!("{number} does not fit {} bits", 8 * size)),
    }
}
