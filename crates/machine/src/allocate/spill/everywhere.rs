//! Keeps values in memory for all their lives, which needs no liveness. It is for those that would take too long to
//! follow: thousands of values, each live in thousands of blocks.

use planish_ir::Result;

use super::slots;
use crate::allocate::copies::Copies;
use crate::{Bank, Function, Isa, Operand, OperandKind};

/// Takes a slot for each value but a constant, which is built again at each use.
pub(in crate::allocate) fn everywhere<I: Isa>(
    func: &mut Function<I>,
    bank: Bank,
    values: &[u32],
    copies: &mut Copies,
) -> Result<()> {
    let mut homes = vec![None; func.registers.len()];
    values.iter().for_each(|&value| homes[value as usize] = Some(Operand::new(OperandKind::Slot, bank, value)));
    for copy in func.insts().filter(|inst| inst.opcode == I::COPY) {
        for (def, &source) in func.defs(copy).iter().zip(func.uses(copy)) {
            if def.is_register_of(bank) && source.is_constant() {
                homes[def.index()] = homes[def.index()].and(Some(source));
            }
        }
    }
    let mut count = func.slots[bank.index()] as usize;
    for home in homes.iter_mut().flatten().filter(|home| !home.is_constant()) {
        (*home, count) = (home.at(count as u16), count + 1);
    }
    func.slots[bank.index()] = slots::limited(count)?;
    let home_of = |operand: Operand| operand.vreg().and_then(|_| *homes.get(operand.index())?);
    let slot_of = |operand: Operand| home_of(operand).filter(|home| !home.is_constant());
    let store = |copies: &mut Copies, defs: &[Operand], index: usize| {
        for (slot, def) in defs.iter().filter_map(|&def| Some((slot_of(def)?, def))) {
            copies.add(slot, def.plain());
            copies.close(index);
        }
    };
    let reload = |func: &mut Function<I>, copies: &mut Copies, mut operand: Operand, index: usize| {
        if let Some(home) = home_of(operand) {
            operand.payload = func.new_register_like(operand).payload;
            copies.add(operand.plain(), home);
            copies.close(index);
        }
        operand
    };
    for block in func.blocks.keys() {
        let (data, len) = (&func.blocks[block], func.blocks[block].insts.len());
        // The results of a terminator are stored in its successors.
        let branches = data.preds.iter().map(|&pred| &func.blocks[pred]).filter(|pred| pred.has_terminator());
        branches.filter_map(|pred| pred.insts.last()).for_each(|branch| store(copies, func.defs(branch), 0));
        store(copies, &data.params, 0);
        let body = len - usize::from(data.has_terminator());
        for index in 0..len {
            let inst = func.blocks[block].insts[index];
            for position in inst.use_range() {
                func.operands[position] = reload(func, copies, func.operands[position], index);
            }
            if index < body {
                store(copies, func.defs(&inst), index + 1);
            }
        }
        for index in 0..func.blocks[block].args.len() {
            func.blocks[block].args[index] = reload(func, copies, func.blocks[block].args[index], len);
        }
        copies.insert(func, block);
    }
    Ok(())
}
