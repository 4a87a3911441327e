//! Inline assembly: a place for each operand. The text is assembled once the registers are known.

use super::{Selector, vector};
use crate::assembly::constraint::{self, Constraint, FIRST_LABEL, Role};
use crate::assembly::template::{Slot, Statement};
use crate::mir::{self, BASE_POINTER, FPR, FRAME_POINTER, GPR, ORDERS_ALL_MEMORY, SCRATCH};
use crate::types::bank_of;
use planish_aarch64_isa::Opcode::{FMOV_FROM_GENERAL, MOV, MOV_V};
use planish_aarch64_isa::{Modifiers, Size};
use planish_ir::{Error, Op, Result, Type, Value};
use planish_machine::{Bank, Operand, OperandFlags};
use planish_object::{Object, Quoted};

/// The most constraints of one statement.
const MAX_CONSTRAINTS: usize = 256;

/// A statement while its operands are found.
#[derive(Default)]
struct Operands<'a> {
    constraints: Vec<Constraint<'a>>,
    defs: Vec<Operand>,
    uses: Vec<Operand>,
    slots: Vec<Slot>,
    /// For each of `slots` that is in memory, its size in bytes.
    sizes: Vec<Option<u64>>,
    /// Operands that only the text below names. They are numbered after the others.
    hidden: Vec<Slot>,
    before: String,
    after: String,
    /// By bank, a bit for each register that a constraint names or that has been picked for one.
    named: [u32; 2],
}

pub(super) fn select(s: &mut Selector, call: Value) -> Result<()> {
    let (node, args) = (&s.func[call], s.func.args(call));
    let asm = &s.func.asms[s.func[args[0]].data as usize];
    let (clobbers, constraints): (Vec<_>, Vec<_>) =
        constraint::parse(&asm.constraints).partition(|it| it.role == Role::Clobber);
    let (types, results) =
        (s.pieces(&node.ty), constraints.iter().filter(|it| it.role == Role::Output && !it.is_indirect).count());
    if constraints.len() + clobbers.len() > MAX_CONSTRAINTS {
        return Err(s.unsupported(format_args!("inline assembly with more than {MAX_CONSTRAINTS} constraints")));
    }
    let mut labels = FIRST_LABEL..FIRST_LABEL + constraints.iter().filter(|it| it.role == Role::Label).count();
    if (results, constraints.len() - results - labels.len()) != (types.len(), args.len() - 1) {
        return Err(s.unsupported("inline assembly that has not exactly one register's worth for each constraint"));
    }
    let text = str::from_utf8(&asm.text).map_err(|_| s.unsupported("inline assembly that is not UTF-8"))?;
    let mut named = [0; 2];
    for (bank, number) in constraints.iter().chain(&clobbers).filter_map(Constraint::register) {
        named[usize::from(bank.0)] |= 1 << number;
    }
    let mut all = Operands { constraints, named, ..Operands::default() };
    let (mut next_type, mut next_arg) = (types.iter(), args[1..].iter());
    for constraint in all.constraints.clone() {
        let pointee = s.call_info(call).attributes_of(args.len() - 1 - next_arg.len()).pointee;
        all.sizes.push(pointee.filter(|_| constraint.is_indirect).map(|ty| s.module.size_of(ty)));
        let slot = match constraint.role == Role::Output && !constraint.is_indirect {
            true => all.output(s, &constraint, *next_type.next().expect("they were counted")),
            _ if constraint.role == Role::Label => labels.next().map(|label| Slot::Symbol(format!("{label}f"))),
            false => all.input(s, &constraint, *next_arg.next().expect("they were counted"), &args[1..]),
        };
        all.slots.push(slot.ok_or_else(|| unfit(s, &constraint))?);
    }
    clobbers.iter().try_for_each(|clobber| all.clobber(s, clobber).ok_or_else(|| unfit(s, clobber)))?;
    all.order_ties();

    let Operands { defs, uses, mut slots, hidden, before, after, .. } = all;
    let number = s.info.statements.len() as u32;
    slots.extend(hidden);
    let id = format!("{}{number:07}", s.subtarget.symbol.as_u32() + 1);
    s.info.statements.push(Statement { template: format!("{before}{text}\n{after}"), slots, id });
    s.pseudo(mir::Op::Assembly(number), &defs, &uses).memory = ORDERS_ALL_MEMORY;
    let results: Vec<Operand> = defs.iter().zip(types).map(|(def, &ty)| moved(s, def.plain(), bank_of(ty))).collect();
    match results[..] {
        _ if node.ty.is_compound() => s.define_members(call, &results),
        [result] => s.define(call, result, s.code.registers.len()),
        _ => {}
    }
    Ok(())
}

fn unfit(s: &Selector, constraint: &Constraint) -> Error {
    s.unsupported(format_args!("the constraint '{}' with this operand", constraint.text))
}

/// The low 64 bits of a register, in either bank.
fn moved(s: &mut Selector, register: Operand, bank: Bank) -> Operand {
    match bank {
        _ if bank == register.bank() => register,
        GPR => vector::to_general(s, 8, (register, 0), false),
        _ => s.float(FMOV_FROM_GENERAL, Modifiers::between_banks(8), &[register]),
    }
}

/// Whether the frame may need the register while the statement runs.
fn holds_frame(s: &Selector, number: u8) -> bool {
    number == FRAME_POINTER && (s.subtarget.frame_policy(true).is_reserved || s.info.has_frame_pointer())
        || number == BASE_POINTER && s.info.needs_base_pointer()
}

fn is_reserved(s: &Selector, number: u8) -> bool {
    number == SCRATCH || s.features.reserved_registers().contains(number.into())
}

/// A symbol and an offset, as text.
fn symbol(s: &Selector, value: Value) -> Option<String> {
    let (base, offset) = s.with_constant(value, Op::PtrAdd).unwrap_or((value, 0));
    let name = Object::name_of(s.module, s.func[s.strip_casts(base)].symbol()?);
    Some(if offset == 0 { Quoted(&name).to_string() } else { format!("{}{:+}", Quoted(&name), offset as i64) })
}

impl Operands<'_> {
    /// The bank for a value of this type, and its register if that is not free to choose.
    fn place(&mut self, s: &Selector, constraint: &Constraint, ty: Type) -> Option<(Bank, Option<u8>)> {
        let may_be_general = constraint.allows("rX") || constraint.condition().is_some();
        let (bank, number) = match constraint.register() {
            Some((bank, number)) => (bank, Some(number)),
            None if may_be_general && (bank_of(ty) == GPR || !constraint.allows("wxyX")) => (GPR, None),
            None if constraint.allows("wX") => (FPR, None),
            None => {
                let limit = if constraint.allows("x") { 16 } else { constraint.allows("y").then_some(8)? };
                let number = Some(self.named[1].trailing_ones()).filter(|&number| number < limit)?;
                self.named[1] |= 1 << number;
                (FPR, Some(number as u8))
            }
        };
        (bank == FPR || s.module.layout.bits(ty) <= 64 && !number.is_some_and(|number| holds_frame(s, number)))
            .then_some((bank, number))
    }

    /// Gives the text that names an operand which the statement itself does not.
    fn hide(&mut self, slot: Slot) -> String {
        self.hidden.push(slot);
        format!("${{{}}}", self.constraints.len() + self.hidden.len() - 1)
    }

    fn output(&mut self, s: &mut Selector, constraint: &Constraint, ty: Type) -> Option<Slot> {
        let ((bank, number), slot) = (self.place(s, constraint, ty)?, Slot::Def(self.defs.len()));
        let def = s.new_register(bank, s.module.layout.bits(ty) > 64);
        let def = if constraint.is_early { def.with(OperandFlags::EARLY) } else { def };
        let reserved = number.filter(|&number| bank == GPR && is_reserved(s, number));
        let def = number.filter(|_| reserved.is_none()).map_or(def, |number| def.fixed(number.into()));
        if def.flags.contains(OperandFlags::FIXED) && find_fixed(&self.defs, def).is_some() {
            return None;
        }
        self.defs.push(def);
        if let Some(condition) = constraint.condition() {
            let name = self.hide(slot.clone());
            self.after += &format!("cset {name}, {condition}\n");
        }
        let Some(number) = reserved else { return Some(slot) };
        let name = self.hide(slot);
        self.after += &format!("mov {name}, x{number}\n");
        Some(Slot::Reserved(number))
    }

    fn input(&mut self, s: &mut Selector, constraint: &Constraint, value: Value, inputs: &[Value]) -> Option<Slot> {
        let (node, index) = (&s.func[value], self.uses.len());
        let tied = constraint.tie().map(|output| self.slots.get(output).cloned());
        if constraint.is_indirect {
            let is_memory = constraint.allows("mQoX")
                || constraint.text.ends_with("Ump")
                || matches!(tied, Some(Some(Slot::Memory(_))));
            (is_memory && node.ty.is_pointer() && !node.ty.is_vector()).then(|| self.uses.push(s.reg(value)))?;
            return Some(Slot::Memory(index));
        }
        let number = node
            .signed()
            .filter(|_| node.ty != Type::I1)
            .or(node.bits().filter(|&bits| bits == 0 || !node.ty.is_float()).map(|bits| bits as i64));
        let (bank, register) = match tied {
            Some(Some(Slot::Def(output))) => {
                let def = self.defs[output];
                (def.bank(), def.flags.contains(OperandFlags::FIXED).then_some(def.unit as u8))
            }
            Some(Some(Slot::Reserved(number))) => (GPR, Some(number)),
            Some(Some(Slot::Memory(address))) => return self.store_first(s, value, constraint.tie()?, address),
            Some(_) => return None,
            None if number == Some(0) && constraint.allows("z") => return Some(Slot::Zero),
            None if let Some(number) = number.filter(|&number| constraint.takes(number)) => {
                return Some(Slot::Number(number));
            }
            None if constraint.allows("isSX")
                && let Some(name) = symbol(s, value) =>
            {
                return Some(Slot::Symbol(name));
            }
            None => self.place(s, constraint, node.ty)?,
        };
        let source = if node.op.is_undefined() { s.constant(bank, 0) } else { s.reg(value) };
        let mut source = moved(s, source, bank);
        if let Some(number) = register.filter(|&number| bank == GPR && is_reserved(s, number)) {
            let name = self.hide(Slot::Use(index));
            self.before += &format!("mov x{number}, {name}\n");
            self.uses.push(source);
            return Some(Slot::Reserved(number));
        }
        let output = match (register, &tied) {
            (Some(number), _) => find_fixed(&self.defs, source.fixed(number.into())),
            (_, &Some(Some(Slot::Def(output)))) => Some(output),
            _ => None,
        };
        // An early output that starts as an input must still be apart from the others, though they be equal.
        if let Some(def) =
            output.map(|output| &mut self.defs[output]).filter(|def| def.flags.contains(OperandFlags::EARLY))
        {
            def.flags.remove(OperandFlags::EARLY);
            if inputs.len() > 1 {
                source =
                    if bank == GPR { s.int(MOV, Size::X, &[source]) } else { s.op(MOV_V, Size::B16, FPR, &[source]) };
            }
        }
        self.uses.push(match (register, output) {
            (Some(number), _) => {
                Some(source.fixed(number.into())).filter(|&fixed| find_fixed(&self.uses, fixed).is_none())?
            }
            (_, Some(output)) if !self.defs[output].flags.contains(OperandFlags::TIED) => {
                self.defs[output].flags |= OperandFlags::TIED;
                source.with(OperandFlags::TIED)
            }
            (_, Some(_)) => return None,
            _ => source,
        });
        Some(output.filter(|_| register.is_none()).map_or(Slot::Use(index), Slot::Def))
    }

    /// An input that shares the place of an output in memory, as in C's `"+g"`, is stored there first.
    fn store_first(&mut self, s: &mut Selector, value: Value, output: usize, address: usize) -> Option<Slot> {
        let source = if s.func[value].op.is_undefined() { s.constant(GPR, 0) } else { s.reg(value) };
        let (store, view) = match (source.bank() == GPR, self.sizes[output]?) {
            (true, 1) => ("strb", 'w'),
            (true, 2) => ("strh", 'w'),
            (true, 4) => ("str", 'w'),
            (true, 8) => ("str", 'x'),
            (false, size @ (1 | 2 | 4 | 8 | 16)) => ("str", ['b', 'h', 's', 'd', 'q'][size.ilog2() as usize]),
            _ => return None,
        };
        self.hidden.push(Slot::Use(self.uses.len()));
        self.uses.push(source);
        self.before +=
            &format!("{store} ${{{}:{view}}}, ${{{output}}}\n", self.constraints.len() + self.hidden.len() - 1);
        Some(Slot::Memory(address))
    }

    /// The flags and memory always count as changed, and other names are of registers that hold no value of ours.
    fn clobber(&mut self, s: &mut Selector, constraint: &Constraint) -> Option<()> {
        let Some((bank, number)) = constraint.register() else { return Some(()) };
        if bank == GPR && (is_reserved(s, number) || holds_frame(s, number)) {
            return (number != BASE_POINTER || is_reserved(s, number)).then_some(());
        }
        let def = s.new_register(bank, false).fixed(number.into());
        if find_fixed(&self.defs, def).is_none() {
            self.defs.push(if find_fixed(&self.uses, def).is_some() { def } else { def.with(OperandFlags::EARLY) });
        }
        Some(())
    }

    /// The n-th tied use goes with the n-th tied definition, whatever order the constraints had.
    fn order_ties(&mut self) {
        let is_tied = |operand: &Operand| operand.flags.contains(OperandFlags::TIED);
        let outputs = self.constraints.iter().zip(&self.slots).filter_map(|(constraint, slot)| match *slot {
            Slot::Def(output) if constraint.role == Role::Input => Some(output),
            _ => None,
        });
        let mut ties: Vec<(usize, Operand)> = outputs.zip(self.uses.iter().copied().filter(is_tied)).collect();
        ties.sort_by_key(|&(output, _)| output);
        self.uses.iter_mut().filter(|operand| is_tied(operand)).zip(ties).for_each(|(operand, tie)| *operand = tie.1);
    }
}

/// Which of these is fixed to the same register.
fn find_fixed(operands: &[Operand], like: Operand) -> Option<usize> {
    operands
        .iter()
        .position(|it| it.flags.contains(OperandFlags::FIXED) && (it.bank(), it.unit) == (like.bank(), like.unit))
}
