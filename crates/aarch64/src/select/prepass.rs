//! The forward walk before selection: lays out stack objects, and finds pre- and post-indexed accesses.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_aarch64_isa::Offset;
use planish_ir::{Access, Block, FunctionFlags, Op, Result, Value};
use planish_machine::Operand;

use super::Selector;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub(super) struct Marks: u8 {
        /// Some instruction reads its register.
        const DEMANDED = 1 << 0;
        const DEMANDED_SIGNED = 1 << 1;
        const DEMANDED_UNSIGNED = 1 << 2;
        const FEEDS_PHI = 1 << 3;
        /// A later store has done its work.
        const IS_MERGED = 1 << 4;
        /// A load of an integer that is demanded in a vector register, which is its `result` until it is selected.
        const IN_VECTOR = 1 << 5;
    }
}

impl Marks {
    /// Whether an instruction that can extend either way should extend the sign.
    pub fn prefers_signed(self) -> bool {
        self.contains(Marks::DEMANDED_SIGNED) && !self.contains(Marks::DEMANDED_UNSIGNED)
    }
}

/// What stands for a value.
#[derive(Clone, Copy, Default)]
pub(super) enum Lowered {
    /// Also a member of a struct, which is looked up once that has been selected.
    #[default]
    NotYet,
    Operand(Operand),
    /// Where they start in `Tables::members`.
    Members(u32),
    /// An index into `FunctionInfo::objects`.
    Object(u32),
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    pub result: Lowered,
    /// Instructions with the same one are in one block, and see the same memory.
    pub epoch: u32,
    /// An access and a pointer increment that are one instruction name each other.
    pub partner: PackedOption<Value>,
    /// The value's last user so far.
    last_user: PackedOption<Value>,
    /// That user could be half of such a pair.
    may_pair: bool,
    /// How many users load or store through it.
    pub address_uses: u8,
    /// For a struct, a bit for each of the first members that is read.
    members_read: u8,
    pub marks: Marks,
}

impl ValueState {
    pub fn is_member_read(&self, index: u32) -> bool {
        self.members_read >> index & 1 != 0
    }
}

/// An access that could write its pointer back, if no later instruction uses the old one.
pub(super) struct WritebackCandidate {
    access: Value,
    sum: Value,
    last_user_of_base: PackedOption<Value>,
}

impl Selector<'_> {
    pub(super) fn prepass(&mut self) -> Result<()> {
        let (func, tables) = (self.func, &mut *self.tables);
        tables.values.clear();
        tables.values.resize(func.value_count(), ValueState::default());
        tables.members.clear();
        tables.selected.clear();
        tables.starts.clear();
        tables.active_bits.clear();
        tables.extensions.clear();
        tables.replacements.clear();
        tables.flags_after.clear();
        tables.constants.reset(self.flow.loops.all().len());
        tables.writebacks.clear();
        tables.computed_constants.clear();
        let mut epoch = 0;
        for &block in self.flow.order {
            self.block = block;
            for &inst in &func.blocks[block].insts {
                self.state_mut(inst).epoch = epoch;
                epoch += u32::from(func[inst].effects().is_observable());
                self.scan_instruction(inst)?;
            }
            if let [edge] = func.blocks[block].succs[..] {
                for &phi in func.phis(edge.block) {
                    let arg = func.args(phi)[edge.index as usize];
                    self.note_user(arg, phi).marks |= Marks::FEEDS_PHI;
                }
            }
        }
        if self.subtarget.optimize {
            self.pair_writebacks();
        }
        self.plan_frame()
    }

    #[inline]
    fn note_user(&mut self, value: Value, user: Value) -> &mut ValueState {
        let state = &mut self.tables.values[value.index()];
        (state.last_user, state.may_pair) = (user.into(), false);
        state
    }

    #[inline]
    fn scan_instruction(&mut self, inst: Value) -> Result<()> {
        let (node, args) = (&self.func[inst], self.func.args(inst));
        let (Some(&first), false) = (args.first(), node.op == Op::Phi) else { return Ok(()) };
        let before = *self.state(first);
        args.iter().for_each(|&arg| _ = self.note_user(arg, inst));
        match node.op {
            Op::Load | Op::Store if !node.access().is_atomic() => {
                self.state_mut(first).address_uses = before.address_uses.saturating_add(1);
                self.scan_access(inst, &before);
            }
            Op::PtrAdd if self.is_increment(inst) => match self.other_half(&before) {
                Some(access) if self.func[access].op != Op::PtrAdd => self.add_candidate(access, inst),
                _ => self.state_mut(first).may_pair = true,
            },
            Op::Call => {
                self.code.returns_twice |=
                    self.module.call_flags(self.func, inst).contains(FunctionFlags::RETURNS_TWICE)
            }
            Op::ExtractValue => self.state_mut(first).members_read |= 1 << node.data.min(7),
            Op::Alloca => match self.func[first].bits() {
                Some(size) if self.block == Block::ENTRY || node.access().contains(Access::TEMPORARY) => {
                    self.place_object(inst, size)?;
                }
                _ => self.info.has_dynamic_stack = true,
            },
            _ => {}
        }
        Ok(())
    }

    /// The last user of a pointer, if the instruction at hand could pair with it.
    fn other_half(&self, pointer: &ValueState) -> Option<Value> {
        pointer.last_user.expand().filter(|&user| pointer.may_pair && self.uses.home(user) == self.block)
    }

    /// Whether all its users load or store through it.
    pub(super) fn is_only_address(&self, value: Value) -> bool {
        self.uses.count(value) == self.state(value).address_uses.into()
    }

    /// Whether it adds a constant that an access can write back.
    #[inline]
    fn is_increment(&self, value: Value) -> bool {
        let node = &self.func[value];
        node.op == Op::PtrAdd
            && self.func[node.arg(1)].signed().is_some_and(|step| Offset::unscaled(step).is_some())
            && !matches!(self.func[node.arg(0)].op, Op::Alloca | Op::Global | Op::Const | Op::Undef | Op::Poison)
    }

    /// `before` is what was known of the pointer until this use.
    #[inline]
    fn scan_access(&mut self, access: Value, before: &ValueState) {
        let pointer = self.func[access].arg(0);
        if before.last_user.is_none() && self.uses.home(pointer) == self.block && self.is_increment(pointer) {
            self.add_candidate(access, pointer);
        }
        match self.other_half(before) {
            Some(sum) if self.func[sum].op == Op::PtrAdd && self.state(sum).last_user.is_none() => {
                self.add_candidate(access, sum)
            }
            _ => self.state_mut(pointer).may_pair = true,
        }
    }

    #[inline]
    fn add_candidate(&mut self, access: Value, sum: Value) {
        let last_user_of_base = self.state(self.func[sum].arg(0)).last_user;
        self.tables.writebacks.push(WritebackCandidate { access, sum, last_user_of_base });
    }

    fn pair_writebacks(&mut self) {
        for index in 0..self.tables.writebacks.len() {
            let WritebackCandidate { access, sum, last_user_of_base } = self.tables.writebacks[index];
            let (base, state) = (self.func[sum].arg(0), self.state(sum));
            let is_worthwhile = !self.is_only_address(sum) && last_user_of_base == self.state(base).last_user;
            if !is_worthwhile || state.partner.is_some() || self.state(access).partner.is_some() {
                continue;
            }
            // A store of the register that it writes back is unpredictable.
            let moved = self.func.args(access).get(1).copied().unwrap_or(access);
            if moved != sum && self.strip_casts(moved) != self.strip_casts(base) {
                self.state_mut(sum).partner = access.into();
                self.state_mut(access).partner = sum.into();
                self.state_mut(access).marks |= Marks::DEMANDED;
            }
        }
    }
}
