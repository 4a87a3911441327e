//! Reads the text of a function, and checks its shape.

use std::fmt;
use std::str::FromStr;

use cranelift_entity::EntityRef;
use planish_ir::{Error, Position, Result};
use rustc_hash::FxHashMap;

use crate::{
    Bank, Block, BlockData, Function, Isa, Memory, Operand, OperandFlags, OperandKind, Register, UnitSet, VReg,
};

/// Numbers need not be dense, but each takes a place in the tables.
const MAX_REGISTERS: u32 = 1 << 24;

struct Parser<I: Isa> {
    func: Function<I>,
    /// By register: whether its bank is known.
    is_seen: Vec<bool>,
    opcodes: FxHashMap<String, (I::Opcode, I::Modifiers)>,
    /// By block.
    headings: Vec<Position>,
}

/// A fault within a line.
type Parsed<T> = std::result::Result<T, String>;

impl<I: Isa> Function<I> {
    /// Reads another version of this function, from lines with their places in the input.
    pub fn read(&self, lines: &[(Position, String)]) -> Result<Function<I>> {
        let spelled = |inst| (fmt::from_fn(|f| I::write_opcode(inst, f)).to_string(), (inst.opcode, inst.modifiers));
        let mut opcodes: FxHashMap<_, _> = self.insts().map(spelled).collect();
        opcodes.insert(format!("{:?}", I::COPY), (I::COPY, I::Modifiers::default()));
        let mut parser = Parser { func: Function::default(), is_seen: Vec::new(), opcodes, headings: Vec::new() };
        for (position, line) in lines {
            let line = line.split_once(';').map_or(&line[..], |(code, _)| code);
            parser.line(line.trim(), *position).map_err(|fault| Error::new(*position, fault))?;
        }
        for (block, &position) in parser.func.blocks.keys().zip(&parser.headings) {
            check_edges(&parser.func, block).map_err(|fault| Error::new(position, fault))?;
        }
        Ok(parser.func)
    }
}

fn check_edges<I: Isa>(func: &Function<I>, block: Block) -> Parsed<()> {
    let data = &func.blocks[block];
    let other = |other: Block| func.blocks.get(other).ok_or_else(|| format!("there is no block {other}"));
    for &pred in &data.preds {
        if !other(pred)?.succs.contains(&block) {
            return Err(format!("{pred} does not lead to {block}"));
        }
    }
    for &succ in &data.succs {
        if !other(succ)?.preds.contains(&block) {
            return Err(format!("{succ} does not list {block} after 'from'"));
        }
        if other(succ)?.params.len() != data.args.len() {
            return Err(format!("{block} must pass one argument for each parameter of {succ}"));
        }
    }
    Ok(())
}

fn number<T: FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("'{}' is not a number that fits here", text.escape_debug()))
}

fn blocks(text: &str) -> impl Iterator<Item = Parsed<Block>> {
    let block = |name: &str| match name.strip_prefix('b').map(str::parse) {
        Some(Ok(index)) if index < u32::MAX => Ok(Block::from_u32(index)),
        _ => Err(format!("'{}' is not a block", name.escape_debug())),
    };
    text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(block)
}

/// Splits `name(inside)`.
fn parenthesised(text: &str) -> (&str, &str) {
    text.trim_end().strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""))
}

/// Splits at the first space outside brackets.
fn first_word(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let is_end = |c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        depth == 0 && c.is_whitespace()
    };
    text.split_once(is_end).unwrap_or((text, ""))
}

impl<I: Isa> Parser<I> {
    fn line(&mut self, line: &str, position: Position) -> Parsed<()> {
        if line.is_empty() || line == "returns_twice" {
            self.func.returns_twice |= !line.is_empty();
            return Ok(());
        }
        if line.strip_prefix('b').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            self.headings.push(position);
            return self.heading(line);
        }
        let block = self.func.blocks.keys().next_back().ok_or("a function starts with 'b0:'")?;
        let Some(edges) = line.strip_prefix("->") else { return self.instruction(block, line, position) };
        let (succs, args) = parenthesised(edges);
        self.func.blocks[block].succs = blocks(succs).collect::<Parsed<_>>()?;
        self.func.blocks[block].args = self.operands(args)?;
        Ok(())
    }

    fn heading(&mut self, line: &str) -> Parsed<()> {
        let (head, rest) = line.rsplit_once(':').ok_or("a colon follows the name and parameters of a block")?;
        let ((name, params), (facts, preds)) = (parenthesised(head), rest.split_once("from").unwrap_or((rest, "")));
        let next = self.func.blocks.next_key();
        if blocks(name).collect::<Parsed<Vec<_>>>()? != [next] {
            return Err(format!("the next block must be {next}"));
        }
        let (params, preds) = (self.operands(params)?, blocks(preds).collect::<Parsed<_>>()?);
        let mut data = BlockData { params, preds, ..BlockData::default() };
        for fact in facts.split_whitespace() {
            match fact.split_once('=') {
                Some(("depth", depth)) => data.loop_depth = number(depth)?,
                Some(("frequency", frequency)) => data.frequency = number(frequency)?,
                _ => return Err(format!("a block has no '{}'", fact.escape_debug())),
            }
        }
        self.func.blocks.push(data);
        Ok(())
    }

    fn instruction(&mut self, block: Block, line: &str, position: Position) -> Parsed<()> {
        let (defs, rest) = line.split_once(" = ").unwrap_or(("", line));
        let (name, rest) = first_word(rest.trim_start());
        let known = I::read_opcode(name).or_else(|| self.opcodes.get(name).copied());
        let (opcode, modifiers) = known.ok_or_else(|| format!("'{}' is not an opcode", name.escape_debug()))?;
        let (mut parts, mut memory) = (rest.split('!'), Memory::default());
        let (defs, uses) = (self.operands(defs)?, self.operands(parts.next().unwrap_or(""))?);
        for fact in parts {
            match fact.trim().split_once('=') {
                Some(("reads", kinds)) => memory.reads = number(kinds)?,
                Some(("writes", kinds)) => memory.writes = number(kinds)?,
                Some(("object", object)) => memory.object = number(object)?,
                _ => return Err(format!("an instruction has no '{}'", fact.trim().escape_debug())),
            }
        }
        if defs.len().max(uses.len()) > u16::MAX.into() {
            return Err(format!("an instruction has at most {} operands on each side", u16::MAX));
        }
        if opcode == I::COPY && defs.len() != uses.len() {
            return Err("a copy has one source for each result".into());
        }
        let mut inst = self.func.new_inst(opcode, &defs, &uses, position);
        (inst.modifiers, inst.memory) = (modifiers, memory);
        self.func.blocks[block].insts.push(inst);
        Ok(())
    }

    fn operands(&mut self, text: &str) -> Parsed<Vec<Operand>> {
        let mut operands = Vec::new();
        for tuple in text.split(',') {
            let mut flags = OperandFlags::empty();
            for word in tuple.split(|c: char| c.is_whitespace() || "[]".contains(c)).filter(|word| !word.is_empty()) {
                match OperandFlags::from_name(&word.to_uppercase()) {
                    Some(flag) => flags |= flag,
                    None => {
                        operands.push(self.operand(word)?.with(std::mem::replace(&mut flags, OperandFlags::JOINED)))
                    }
                }
            }
        }
        Ok(operands)
    }

    fn operand(&mut self, word: &str) -> Parsed<Operand> {
        let unbanked = |kind, text| Ok(Operand::new(kind, Bank(0), number(text)?));
        if let Some((name, place)) = word.split_once(':') {
            return self.banked(name, place);
        }
        match word.split_at_checked(1) {
            Some(("_", "")) => Ok(Operand::ABSENT),
            Some(("$", code)) => unbanked(OperandKind::Special, code),
            Some(("@", index)) => unbanked(OperandKind::Reference, index),
            _ => match word.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16)) {
                Some(Ok(bits)) => Ok(Operand::immediate(bits)),
                _ => Ok(Operand::immediate(number::<i32>(word)? as u32)),
            },
        }
    }

    /// `%7` or `undef`, and then something like `v`, `v12`, `v+?3` or `slot.v2`.
    fn banked(&mut self, name: &str, place: &str) -> Parsed<Operand> {
        let (place, preferred) = place.split_once('?').map_or((place, None), |(place, unit)| (place, Some(unit)));
        let (place, is_wide) = place.strip_suffix('+').map_or((place, false), |place| (place, true));
        let (place, is_slot) = place.strip_prefix("slot.").map_or((place, false), |place| (place, true));
        let (bank, unit) = place.split_at(place.find(|c: char| c.is_ascii_digit()).unwrap_or(place.len()));
        let index = I::BANKS.iter().position(|&known| known == bank);
        let bank = Bank(index.ok_or_else(|| format!("'{}' is not a bank", bank.escape_debug()))? as u8);
        let unit = if unit.is_empty() && !is_slot { Operand::UNASSIGNED } else { number(unit)? };
        if is_slot {
            let slots = &mut self.func.slots[bank.index()];
            *slots = (*slots).max(u32::from(unit) + 1);
        } else if (UnitSet::CAPACITY..Operand::UNASSIGNED.into()).contains(&unit.into()) {
            return Err(format!("a bank has at most {} units", UnitSet::CAPACITY));
        }
        if name == "undef" {
            return Ok(Operand::undefined(bank).at(unit));
        }
        let value =
            name.strip_prefix('%').and_then(|digits| digits.parse().ok()).filter(|&value| value < MAX_REGISTERS);
        let value = value.ok_or_else(|| format!("'{}' is not a register", name.escape_debug()))?;
        let register = self.register(VReg::from_u32(value), bank)?;
        register.is_wide |= is_wide;
        register.preferred = preferred.map(number).transpose()?.or(register.preferred);
        Ok(Operand::new(if is_slot { OperandKind::Slot } else { OperandKind::Register }, bank, value).at(unit))
    }

    fn register(&mut self, vreg: VReg, bank: Bank) -> Parsed<&mut Register> {
        while !self.func.registers.is_valid(vreg) {
            self.func.new_register(bank);
            self.is_seen.push(false);
        }
        let register = &mut self.func.registers[vreg];
        if std::mem::replace(&mut self.is_seen[vreg.index()], true) && register.bank != bank {
            return Err(format!("{vreg} is in another bank elsewhere"));
        }
        register.bank = bank;
        Ok(register)
    }
}
