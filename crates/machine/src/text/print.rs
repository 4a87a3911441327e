//! Writes the text of a function.

use std::fmt::{self, Display, Formatter};

use crate::{Block, Function, Inst, Isa, Memory, Operand, OperandFlags, OperandKind, tuples};

impl<I: Isa> Display for Function<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.returns_twice {
            writeln!(f, "returns_twice")?;
        }
        for (block, data) in &self.blocks {
            write!(f, "{block}")?;
            self.write_parenthesised(f, &data.params, true)?;
            f.write_str(":")?;
            if data.loop_depth > 0 {
                write!(f, " depth={}", data.loop_depth)?;
            }
            if data.frequency > 0.0 {
                write!(f, " frequency={}", data.frequency)?;
            }
            write_blocks(f, " from ", &data.preds)?;
            writeln!(f)?;
            for inst in &data.insts {
                writeln!(f, "    {}", self.display_inst(inst))?;
            }
            if !data.succs.is_empty() {
                write_blocks(f, "    -> ", &data.succs)?;
                self.write_parenthesised(f, &data.args, false)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl<I: Isa> Function<I> {
    pub fn display_inst(&self, inst: &Inst<I>) -> impl Display {
        fmt::from_fn(|f| {
            self.write_operands(f, self.defs(inst), true)?;
            f.write_str(if inst.defs > 0 { " = " } else { "" })?;
            I::write_opcode(inst, f)?;
            f.write_str(if inst.uses > 0 { " " } else { "" })?;
            self.write_operands(f, self.uses(inst), false)?;
            let Memory { reads, writes, object } = inst.memory;
            let facts = [("reads", reads.into()), ("writes", writes.into()), ("object", object)];
            facts.iter().filter(|fact| fact.1 != 0).try_for_each(|(name, value)| write!(f, " !{name}={value}"))
        })
    }

    fn write_parenthesised(&self, f: &mut Formatter<'_>, operands: &[Operand], are_defs: bool) -> fmt::Result {
        match operands {
            [] => Ok(()),
            _ => write!(f, "({})", fmt::from_fn(|f| self.write_operands(f, operands, are_defs))),
        }
    }

    fn write_operands(&self, f: &mut Formatter<'_>, operands: &[Operand], are_defs: bool) -> fmt::Result {
        for (index, tuple) in tuples(operands).enumerate() {
            f.write_str(if index > 0 { ", " } else { "" })?;
            for (name, _) in (tuple[0].flags - OperandFlags::JOINED).iter_names() {
                write!(f, "{} ", name.to_lowercase())?;
            }
            let (open, close) = if tuple.len() > 1 { ("[", "]") } else { ("", "") };
            for (member, &operand) in tuple.iter().enumerate() {
                f.write_str(if member == 0 { open } else { " " })?;
                write_operand::<I>(f, operand)?;
                if let Some(register) = operand.vreg().filter(|_| are_defs).map(|vreg| self.registers[vreg]) {
                    f.write_str(if register.is_wide { "+" } else { "" })?;
                    register.preferred.iter().try_for_each(|unit| write!(f, "?{unit}"))?;
                }
            }
            f.write_str(close)?;
        }
        Ok(())
    }
}

fn write_blocks(f: &mut Formatter<'_>, prefix: &str, blocks: &[Block]) -> fmt::Result {
    blocks.iter().enumerate().try_for_each(|(i, block)| write!(f, "{}{block}", if i == 0 { prefix } else { ", " }))
}

fn write_operand<I: Isa>(f: &mut Formatter<'_>, operand: Operand) -> fmt::Result {
    let payload = operand.payload;
    match operand.kind() {
        OperandKind::Register => write!(f, "%{payload}:")?,
        OperandKind::Undefined => f.write_str("undef:")?,
        OperandKind::Slot => write!(f, "%{payload}:slot.")?,
        OperandKind::Immediate if (payload as i32).unsigned_abs() < 4096 => return write!(f, "{}", payload as i32),
        OperandKind::Immediate => return write!(f, "{payload:#x}"),
        OperandKind::Special => return write!(f, "${payload}"),
        OperandKind::Reference => return write!(f, "@{payload}"),
        OperandKind::Absent => return f.write_str("_"),
    }
    f.write_str(I::BANKS[operand.bank().index()])?;
    if operand.unit == Operand::UNASSIGNED { Ok(()) } else { write!(f, "{}", operand.unit) }
}
