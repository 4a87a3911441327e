//! The forward walk after selection. It puts registers in place of IR values, builds each constant where it costs
//! least, drops extensions of what is extended already, and shares the flags between comparisons.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::{Flags, Opcode};
use planish_ir::graph::Loop;
use planish_ir::{Block, Op, Value};
use planish_machine::{Bank, Operand, OperandFlags, OperandKind};
use rustc_hash::FxHashMap;

use super::Selector;
use super::emit::{ActiveBits, OF_CONSTANT, OF_VALUE, Pending};
use crate::mir::{self, FPR, GPR, Reference, ZR};

/// The most constants of one bank that are held in registers through one loop.
const HOISTED_PER_LOOP: u8 = 10;
/// The most loops that a constant is moved out of.
const DEEPEST_HOIST: usize = 4;
/// How many instructions back a comparison looks for the arithmetic that can do its work.
const FUSING_WINDOW: usize = 6;
/// The walks over the parameters after which their extents are given up on.
const MOST_ROUNDS: usize = 6;

struct Constant {
    source: Operand,
    /// The register that it was last built in, or `ABSENT`.
    register: Operand,
    home: Block,
    /// The loop that it is held through.
    held: Option<Loop>,
    /// How many calls the walk had passed by then.
    calls: u32,
}

#[derive(Default)]
pub(super) struct Constants {
    all: Vec<Constant>,
    numbers: FxHashMap<(u8, Operand), u32>,
}

impl Constants {
    pub fn clear(&mut self) {
        self.all.clear();
        // Clearing costs as much as the table is large, and the last function may have been huge.
        if self.numbers.capacity() > 1024 {
            self.numbers = FxHashMap::default();
        }
        self.numbers.clear();
    }

    /// What stands for a register that a copy from `source` would fill.
    pub fn operand(&mut self, bank: Bank, source: Operand) -> Operand {
        let number = *self.numbers.entry((bank.0, source)).or_insert_with(|| {
            self.all.push(Constant { source, register: Operand::ABSENT, home: Block::ENTRY, held: None, calls: 0 });
            self.all.len() as u32 - 1
        });
        Operand::new(OperandKind::Register, bank, OF_CONSTANT | number)
    }
}

/// The comparison whose outcome is in the flags.
#[derive(Clone, Copy)]
struct Comparison {
    inst: mir::Inst,
    /// Its index, if it is in the block at hand and has no result.
    index: Option<usize>,
}

#[derive(Default)]
pub(super) struct Finalizer {
    /// By virtual register: the one that stands for it, or `ABSENT`.
    replacements: Vec<Operand>,
    /// By loop and bank.
    hoisted: Vec<[u8; 2]>,
    /// By machine block: what it leaves in the flags.
    flags_after: Vec<Option<mir::Inst>>,
    /// Parameters with one of their arguments.
    inflows: Vec<(Operand, Operand)>,
    calls: u32,
}

/// The instruction that compares as this one computes, and the one that does both.
fn flag_setting_forms(opcode: mir::Op) -> Option<(Opcode, Opcode)> {
    use Opcode::*;
    let mir::Op::Machine(opcode) = opcode else { return None };
    Some(match opcode {
        ADD => (CMN, ADDS),
        ADD_IMM => (CMN_IMM, ADDS_IMM),
        ADD_EXT => (CMN_EXT, ADDS_EXT),
        SUB => (CMP, SUBS),
        SUB_IMM => (CMP_IMM, SUBS_IMM),
        SUB_EXT => (CMP_EXT, SUBS_EXT),
        AND => (TST, ANDS),
        AND_IMM => (TST_IMM, ANDS_IMM),
        _ => return None,
    })
}

fn touches_flags(inst: &mir::Inst) -> bool {
    match inst.opcode {
        mir::Op::Machine(opcode) => opcode.is(Flags::SETS_FLAGS | Flags::READS_FLAGS),
        opcode => opcode != mir::Op::Copy,
    }
}

impl Selector<'_> {
    pub(super) fn finalize(&mut self) {
        let (registers, tables) = (self.code.registers.len(), &mut *self.tables);
        tables.active_bits.resize(registers, ActiveBits::WHOLE);
        let finalizer = &mut tables.finalizer;
        finalizer.replacements.clear();
        finalizer.replacements.resize(registers, Operand::ABSENT);
        finalizer.hoisted.clear();
        finalizer.hoisted.resize(self.flow.loops.all().len(), [0; 2]);
        finalizer.flags_after.clear();
        if self.subtarget.optimize {
            self.solve_active_bits_of_params();
        }
        let mut end = self.tables.pending.len();
        for (&block, index) in self.flow.order.iter().zip((0..self.flow.order.len()).rev()) {
            let start = self.tables.starts[index] as usize;
            self.block = block;
            self.finalize_block(start..end);
            end = start;
        }
    }

    /// The register, constant or undefined use that an operand comes down to.
    #[inline]
    fn resolve(&mut self, operand: Operand) -> Operand {
        let mut found = operand;
        while found.kind() == OperandKind::Register && found.payload & OF_VALUE != 0 {
            let value = Value::from_u32(found.payload & !OF_VALUE);
            found = self.state(value).result;
            if found == Operand::ABSENT {
                let node = &self.func[value];
                debug_assert_eq!(node.op, Op::ExtractValue);
                found = self.tables.members[self.state(node.arg(0)).result.index() + node.data as usize];
            }
        }
        if operand.kind() == OperandKind::Register && operand.payload & OF_VALUE != 0 {
            // A long chain of aliases is walked once.
            self.tables.values[(operand.payload & !OF_VALUE) as usize].result = found;
        }
        match self.tables.finalizer.replacements.get(found.index()) {
            Some(&other) if other != Operand::ABSENT && found.kind() == OperandKind::Register => other,
            _ => found,
        }
    }

    fn constant_of(&self, operand: Operand) -> Option<usize> {
        let is_constant = operand.kind() == OperandKind::Register && operand.payload & OF_CONSTANT != 0;
        is_constant.then_some((operand.payload & !OF_CONSTANT) as usize)
    }

    fn active_bits(&self, operand: Operand) -> ActiveBits {
        let operand = self.constant_of(operand).map_or(operand, |number| self.tables.constants.all[number].source);
        match operand.kind() {
            OperandKind::Register => self.tables.active_bits.get(operand.index()).copied().unwrap_or(ActiveBits::WHOLE),
            OperandKind::Immediate => ActiveBits::new(32 - operand.payload.leading_zeros(), false),
            _ if operand == ZR => ActiveBits::ZERO,
            _ => ActiveBits::WHOLE,
        }
    }

    /// Starts each narrow integer phi at the least extent, and widens it until it covers its arguments.
    fn solve_active_bits_of_params(&mut self) {
        let mut inflows = std::mem::take(&mut self.tables.finalizer.inflows);
        inflows.clear();
        for &block in self.flow.order {
            let [edge] = self.func.blocks[block].succs[..] else { continue };
            for (index, &phi) in self.func.phis(edge.block).iter().enumerate() {
                if self.ty(phi).is_int() && !self.ty(phi).is_vector() {
                    let (param, arg) =
                        (self.state(phi).result, self.code.blocks[self.machine_block(block)].args[index]);
                    inflows.push((param, self.resolve(arg)));
                    self.tables.active_bits[param.index()] = ActiveBits::ZERO;
                }
            }
        }
        let is_stable = (0..MOST_ROUNDS).any(|_| {
            inflows.iter().fold(true, |is_stable, &(param, arg)| {
                let (old, new) = (self.active_bits(param), self.active_bits(param).either(self.active_bits(arg)));
                self.tables.active_bits[param.index()] = new;
                is_stable && old == new
            })
        });
        if !is_stable {
            inflows.iter().for_each(|&(param, _)| self.tables.active_bits[param.index()] = ActiveBits::WHOLE);
        }
        self.tables.finalizer.inflows = inflows;
    }

    fn finalize_block(&mut self, range: std::ops::Range<usize>) {
        let number = self.machine_block(self.block);
        let mut insts = std::mem::take(&mut self.code.blocks[number].insts);
        let inherited = match self.code.blocks[number].preds[..] {
            [pred] if self.subtarget.optimize => self.tables.finalizer.flags_after.get(pred.index()).copied().flatten(),
            _ => None,
        };
        let mut flags = inherited.map(|inst| Comparison { inst, index: None });
        for index in range.rev() {
            let Pending { inst, is_extension } = self.tables.pending[index];
            if is_extension && self.drop_extension(&inst) {
                continue;
            }
            self.position = inst.position;
            for place in inst.use_range() {
                let operand = self.code.operands[place];
                if operand.kind() != OperandKind::Register {
                    continue;
                }
                let mut found = self.resolve(operand);
                if let Some(constant) = self.constant_of(found) {
                    found = self.build(constant, found.bank(), operand.flags, &mut insts);
                }
                self.code.operands[place] = found.with(operand.flags).at(operand.unit);
            }
            self.append(inst, &mut insts, &mut flags);
        }
        for index in 0..self.code.blocks[number].args.len() {
            let arg = self.resolve(self.code.blocks[number].args[index]);
            self.code.blocks[number].args[index] = match self.constant_of(arg) {
                Some(constant) => self.tables.constants.all[constant].source,
                None => arg,
            };
        }
        self.tables.finalizer.flags_after.push(flags.map(|flags| flags.inst));
        self.code.blocks[number].insts = insts;
    }

    fn drop_extension(&mut self, inst: &mir::Inst) -> bool {
        let (result, source) = (self.code.defs(inst)[0], self.resolve(self.code.uses(inst)[0]));
        let (wanted, found) = (self.active_bits(result), self.active_bits(source));
        let is_done = wanted.either(found) == wanted;
        if is_done {
            self.tables.finalizer.replacements[result.index()] = source;
        }
        is_done
    }

    #[inline]
    fn append(&mut self, inst: mir::Inst, insts: &mut Vec<mir::Inst>, flags: &mut Option<Comparison>) {
        match inst.opcode {
            mir::Op::Machine(opcode) if opcode.is(Flags::SETS_FLAGS) => {
                let is_comparison = inst.defs == 0 && !opcode.is(Flags::READS_FLAGS);
                if is_comparison
                    && flags.is_some_and(|flags| flags.inst.opcode == inst.opcode && self.is_alike(&flags.inst, &inst))
                {
                    return;
                }
                let is_fused = is_comparison && self.fuse_with_earlier(&inst, insts);
                *flags = is_comparison.then_some(Comparison { inst, index: (!is_fused).then_some(insts.len()) });
                if is_fused {
                    return;
                }
            }
            mir::Op::Machine(opcode) => {
                if let Some(Comparison { inst: earlier, index: index @ Some(_) }) = flags
                    && let Some((compare, both)) = flag_setting_forms(inst.opcode)
                    && earlier.opcode == mir::Op::Machine(compare)
                    && self.is_alike(earlier, &inst)
                    && let Some(index) = index.take()
                {
                    return insts[index] = mir::Inst { opcode: mir::Op::Machine(both), ..inst };
                }
                self.refine_active_bits(opcode, &inst);
            }
            mir::Op::Copy | mir::Op::BranchIf(_) => {}
            opcode => {
                self.tables.finalizer.calls += u32::from(opcode == mir::Op::Call);
                *flags = None;
            }
        }
        insts.push(inst);
    }

    fn is_alike(&self, first: &mir::Inst, second: &mir::Inst) -> bool {
        first.modifiers == second.modifiers && self.code.uses(first) == self.code.uses(second)
    }

    /// Lets the arithmetic that has a comparison's operands set the flags in its place.
    fn fuse_with_earlier(&self, comparison: &mir::Inst, insts: &mut [mir::Inst]) -> bool {
        for inst in insts.iter_mut().rev().take(FUSING_WINDOW).take_while(|inst| !touches_flags(inst)) {
            if let Some((compare, both)) = flag_setting_forms(inst.opcode)
                && comparison.opcode == mir::Op::Machine(compare)
                && self.is_alike(inst, comparison)
            {
                inst.opcode = mir::Op::Machine(both);
                return true;
            }
        }
        false
    }

    /// What the extents of an instruction's uses say of its result.
    #[inline]
    fn refine_active_bits(&mut self, opcode: Opcode, inst: &mir::Inst) {
        use Opcode::{AND, CSEL, EOR, ORR};
        if !matches!(opcode, AND | CSEL | EOR | ORR) || opcode != CSEL && inst.modifiers.fields != 0 {
            return;
        }
        let ([x, y], result) =
            ([0, 1].map(|index| self.active_bits(self.code.uses(inst)[index])), self.code.defs(inst)[0]);
        let bits = if opcode == AND { x.unsigned.min(y.unsigned) } else { x.unsigned.max(y.unsigned) };
        if result.is_register_of(GPR) {
            self.tables.active_bits[result.index()] =
                self.active_bits(result).both(ActiveBits::new(bits.into(), false));
        }
    }

    /// A register that holds a constant at the end of `insts`.
    fn build(&mut self, number: usize, bank: Bank, constraints: OperandFlags, insts: &mut Vec<mir::Inst>) -> Operand {
        let (Constant { source, register, home, held, calls }, flow) = (&self.tables.constants.all[number], self.flow);
        let (source, referent) = (*source, self.info.referent(*source));
        // A copy from another register would cost as much as these do.
        let is_cheap = !matches!(referent, Some(Reference::Address(..) | Reference::Got(_) | Reference::Vector(_)));
        let is_consumed = constraints.intersects(OperandFlags::FIXED | OperandFlags::TIED | OperandFlags::JOINED);
        let is_shared = !(is_consumed && is_cheap || matches!(referent, Some(Reference::Outgoing(_))));
        let is_at_hand = *register != Operand::ABSENT
            && flow.dominators.dominates(*home, self.block)
            && (held.is_some_and(|held| flow.loops.contains(held, self.block))
                || *calls == self.tables.finalizer.calls && (*home == self.block || self.subtarget.optimize));
        if is_shared && is_at_hand {
            return *register;
        }
        let register = self.new_register(bank, matches!(referent, Some(Reference::Vector(_))));
        let copy = self.code.new_inst(mir::Op::Copy, &[register], &[source], self.position);
        let hoisted = if is_shared && self.subtarget.optimize { self.place_to_hoist(bank) } else { None };
        match hoisted {
            Some((home, _)) => {
                let number = self.machine_block(home);
                let data = &mut self.code.blocks[number];
                let end = data.insts.len() - usize::from(data.has_terminator());
                data.insts.insert(end, copy);
            }
            None => insts.push(copy),
        }
        if is_shared {
            let (home, held) = (hoisted.map_or(self.block, |place| place.0), hoisted.map(|place| place.1));
            self.tables.constants.all[number] =
                Constant { source, register, home, held, calls: self.tables.finalizer.calls };
        }
        register
    }

    /// The block before the outermost loop that is worth a register for a constant used here.
    fn place_to_hoist(&mut self, bank: Bank) -> Option<(Block, Loop)> {
        let (flow, mut best) = (self.flow, None);
        let mut frequency = flow.frequency(self.block);
        for id in
            std::iter::successors(flow.loops.innermost(self.block), |&id| flow.loops.parent(id)).take(DEEPEST_HOIST)
        {
            let (before, count) =
                (flow.dominators.parent(flow.loops.header(id))?, &mut self.tables.finalizer.hoisted[id.index()]);
            let count = &mut count[usize::from(bank == FPR)];
            if *count == HOISTED_PER_LOOP || 2.0 * flow.frequency(before) > frequency {
                break;
            }
            (*count, frequency, best) = (*count + 1, flow.frequency(before), Some((before, id)));
        }
        best
    }
}
