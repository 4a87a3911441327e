//! Instructions, but for calls.

use planish_ir::{Access, Flags, Node, Op, Ordering, Result, TailCall, Type, Value};
use smallvec::SmallVec;

use super::attributes::alignment;
use super::{Context, Parser};
use crate::build::attributes::scope;

impl Parser<'_, '_> {
    /// Gives the instruction's value, which lowering may have found among the earlier ones.
    #[inline]
    pub fn instruction(&mut self) -> Result<Value> {
        use Op::*;
        let op = match self.text.peek() {
            b'g' if self.text.eat_spelled("getelementptr ") => PtrAdd,
            b'l' if self.text.eat_spelled("load ") => Load,
            b'b' if self.text.eat_spelled("br ") => Branch,
            b't' if self.text.eat_spelled("tail call ") => return self.call(Call, TailCall::Allowed),
            _ if let Some(op) = self.text.eat_keyword() => op,
            _ => return self.tail_call(),
        };
        match op {
            Load | Store | AtomicRmw(_) | CmpXchg | Fence => self.access(op),
            Call | Invoke | CallBranch => self.call(op, TailCall::None),
            PtrAdd => self.element_address(),
            Phi => self.phi(),
            Alloca => self.alloca(),
            ExtractValue | InsertValue => self.member_access(op),
            LandingPad => self.landing_pad(),
            Branch | Switch | IndirectBranch | Resume | Return | Unreachable => self.terminator(op),
            FNeg | Freeze => self.typed_operands::<1>(op),
            ExtractElement => self.typed_operands::<2>(op),
            Select | InsertElement => self.typed_operands::<3>(op),
            Shuffle => self.shuffle(),
            VaArg => {
                let list = self.operand_before_comma()?;
                let ty = self.ty()?;
                Ok(self.build.emit(Node::new(op, ty), &[list]))
            }
            _ if op.is_conversion() => {
                let (flags, value) = (self.flags(op)?, self.typed_value()?);
                self.text.expect_word("to")?;
                let to = self.ty()?;
                self.build.convert(op, flags, value, to)
            }
            _ => {
                let (flags, op, left) = (self.flags(op)?, self.with_payload(op)?, self.operand_before_comma()?);
                let right = self.value(self.build.type_of(left))?;
                self.build.operation(op, flags, &[left, right])
            }
        }
    }

    fn tail_call(&mut self) -> Result<Value> {
        let tail = match self.text.peek_word() {
            b"tail" => TailCall::Allowed,
            b"musttail" => TailCall::Required,
            b"notail" => TailCall::Forbidden,
            _ => return self.no_instruction(),
        };
        self.text.word();
        self.text.expect_word("call")?;
        self.call(Op::Call, tail)
    }

    #[inline]
    pub fn flags(&mut self, op: Op) -> Result<Flags> {
        if self.may_be_at_flag() { self.spelled_flags(op) } else { Ok(Flags::empty()) }
    }

    /// Two bytes tell a flag from nearly all else that can stand in its place.
    #[inline]
    fn may_be_at_flag(&self) -> bool {
        match self.text.peek() {
            b'a' | b'c' | b'n' | b'r' => true,
            first => matches!(&[first, self.text.ahead(1)], b"in" | b"di" | b"ex" | b"fa" | b"sa"),
        }
    }

    #[inline(never)]
    fn spelled_flags(&mut self, op: Op) -> Result<Flags> {
        let mut flags = Flags::empty();
        while self.may_be_at_flag() {
            let start = self.text;
            match self.text.eat_keyword() {
                Some(flag) if op.spelled_flags().contains(flag) => flags |= flag,
                // After LLVM 22 these may have fast-math flags, which gain them nothing.
                Some(flag) if matches!(op, Op::UiToFp | Op::SiToFp) && Op::FAdd.spelled_flags().contains(flag) => {}
                Some(_) => return start.error(format!("'{}' cannot have this flag", op.mnemonic())),
                None => break,
            }
        }
        Ok(flags)
    }

    /// Reads the keyword that says which compare or atomic operation this is.
    #[inline]
    pub fn with_payload(&mut self, op: Op) -> Result<Op> {
        match op {
            Op::ICmp(_) => self.text.keyword("a predicate, such as 'eq'").map(Op::ICmp),
            Op::FCmp(_) => self.text.keyword("a predicate, such as 'oeq'").map(Op::FCmp),
            Op::AtomicRmw(_) if let word @ (b"fmaximumnum" | b"fminimumnum") = self.text.peek_word() => {
                self.text.unsupported(format_args!("'atomicrmw {}'", word.escape_ascii()))
            }
            Op::AtomicRmw(_) => self.text.keyword("an operation, such as 'add'").map(Op::AtomicRmw),
            _ => Ok(op),
        }
    }

    #[inline]
    fn operand_before_comma(&mut self) -> Result<Value> {
        let value = self.typed_value()?;
        self.text.expect(b',').map(|()| value)
    }

    /// Takes a comma, and says whether an operand follows it rather than an attachment.
    #[inline]
    fn has_more(&mut self) -> bool {
        self.text.eat(b',') && self.text.peek() != b'!'
    }

    fn typed_operands<const COUNT: usize>(&mut self, op: Op) -> Result<Value> {
        let flags = self.flags(op)?;
        let mut args = [self.typed_value()?; COUNT];
        for arg in &mut args[1..] {
            self.text.expect(b',')?;
            *arg = self.typed_value()?;
        }
        self.build.operation(op, flags, &args)
    }

    fn shuffle(&mut self) -> Result<Value> {
        let (first, second, ty) = (self.operand_before_comma()?, self.operand_before_comma()?, self.ty()?);
        if let Some(lanes) = self.plain_mask(ty) {
            return self.build.shuffle(first, second, &lanes);
        }
        let mask = self.value(ty)?;
        self.build.operation(Op::Shuffle, Flags::empty(), &[first, second, mask])
    }

    fn element_address(&mut self) -> Result<Value> {
        let usual = if self.text.eat_spelled("inbounds nuw ") { Flags::INBOUNDS | Flags::NUW } else { Flags::empty() };
        let (flags, pointee) = (usual | self.flags(Op::PtrAdd)?, self.ty()?);
        self.text.expect(b',')?;
        let base = self.typed_value()?;
        while self.has_more() {
            let index = self.typed_value()?;
            self.scratch.values.push(index);
        }
        let address = self.build.element_address(flags, pointee, base, &self.scratch.values);
        self.scratch.values.clear();
        address
    }

    fn phi(&mut self) -> Result<Value> {
        let (flags, ty) = (self.flags(Op::Phi)?, self.ty()?);
        let mut more = self.text.peek() == b'[';
        while more {
            self.text.expect(b'[')?;
            let value = self.value(ty)?;
            self.text.expect(b',')?;
            let label = self.label_name()?;
            self.text.expect(b']')?;
            self.scratch.values.push(value);
            self.build.add_incoming(label);
            more = self.has_more();
        }
        let phi = self.build.phi(Node::new(Op::Phi, ty).with_flags(flags), &self.scratch.values);
        self.scratch.values.clear();
        Ok(phi)
    }

    fn alloca(&mut self) -> Result<Value> {
        if let word @ (b"inalloca" | b"swifterror") = self.text.peek_word() {
            return self.text.unsupported(format_args!("'alloca {}'", word.escape_ascii()));
        }
        let (ty, mut count, mut align, mut space) = (self.ty()?, None, None, 0);
        while self.has_more() {
            if self.text.eat_word("align") {
                align = Some(alignment(&mut self.text)?);
            } else if self.text.is_at_word("addrspace") {
                space = self.address_space()?;
            } else if count.replace(self.typed_value()?).is_some() {
                return self.build.error("'alloca' takes one count");
            }
        }
        self.build.alloca(ty, count, align, space)
    }

    fn member_access(&mut self, op: Op) -> Result<Value> {
        let whole = self.operand_before_comma()?;
        let member = if op == Op::InsertValue { Some(self.operand_before_comma()?) } else { None };
        let mut path = SmallVec::<[u32; 4]>::from_elem(self.text.number()?, 1);
        while self.has_more() {
            path.push(self.text.number()?);
        }
        self.build.member_access(whole, member, &path)
    }

    fn access(&mut self, op: Op) -> Result<Value> {
        let is_atomic = !matches!(op, Op::Load | Op::Store) || self.text.eat_word("atomic");
        let mut access = Access::default();
        access.set(Access::WEAK, matches!(op, Op::CmpXchg) && self.text.eat_word("weak"));
        access.set(Access::VOLATILE, self.text.eat_word("volatile"));
        if is_atomic && self.text.is_at_word("elementwise") {
            return self.text.unsupported("an elementwise atomic operation");
        }
        let op = self.with_payload(op)?;
        let inst = match op {
            Op::Load => {
                let ty = self.ty()?;
                self.text.expect(b',')?;
                let address = self.typed_value()?;
                self.build.emit(Node::new(op, ty), &[address])
            }
            Op::Store => {
                let (value, address) = (self.operand_before_comma()?, self.typed_value()?);
                self.build.emit(Node::new(op, Type::VOID), &[address, value])
            }
            Op::CmpXchg => {
                let args = [self.operand_before_comma()?, self.operand_before_comma()?, self.typed_value()?];
                self.build.compare_exchange(args)?
            }
            Op::Fence => self.build.emit(Node::new(op, Type::VOID), &[]),
            _ => {
                let args = [self.operand_before_comma()?, self.typed_value()?];
                self.build.emit(Node::new(op, self.build.type_of(args[1])), &args)
            }
        };
        if is_atomic {
            access = self.synchronisation(access, op)?;
        }
        let align = if self.has_more() {
            if !self.text.eat_spelled("align ") {
                self.text.expect_word("align")?;
            }
            alignment(&mut self.text)?
        } else {
            self.build.default_align(inst)
        };
        self.build.func[inst].data = access.with_align(align).bits();
        Ok(inst)
    }

    fn synchronisation(&mut self, mut access: Access, op: Op) -> Result<Access> {
        const ORDERING: &str = "an ordering, such as 'monotonic'";
        if self.text.eat_word("syncscope") {
            self.text.expect(b'(')?;
            let at = self.text.position();
            access = access.with_scope(scope(self.text.string_after(0)?, at)?);
            self.text.expect(b')')?;
        }
        access = access.with_ordering(self.text.keyword(ORDERING)?);
        let failure = if op == Op::CmpXchg { self.text.keyword(ORDERING)? } else { Ordering::NotAtomic };
        Ok(access.with_failure_ordering(failure))
    }

    fn landing_pad(&mut self) -> Result<Value> {
        let node = Node::new(Op::LandingPad, self.ty()?).with_data(self.text.eat_word("cleanup").into());
        while self.text.eat_word("catch") || self.text.eat_word("filter") {
            let clause = self.typed_constant()?;
            self.scratch.values.push(clause);
        }
        Ok(self.emit_stacked(node))
    }

    /// Emits an instruction whose arguments are on the stack of values.
    fn emit_stacked(&mut self, node: Node) -> Value {
        let inst = self.build.emit(node, &self.scratch.values);
        self.scratch.values.clear();
        inst
    }

    fn terminator(&mut self, op: Op) -> Result<Value> {
        let node = Node::new(op, Type::VOID);
        let first = match op {
            Op::Unreachable => return Ok(self.build.emit(node, &[])),
            Op::Branch if self.text.is_at_word("label") => {
                self.successor()?;
                return Ok(self.build.emit(Node::new(Op::Jump, Type::VOID), &[]));
            }
            Op::Return => match self.result_type()? {
                Type::VOID => return Ok(self.build.emit(node, &[])),
                ty => self.value(ty)?,
            },
            _ => self.typed_value()?,
        };
        self.scratch.values.push(first);
        if !matches!(op, Op::Return | Op::Resume) {
            self.text.expect(b',')?;
        }
        match op {
            Op::Branch => {
                self.successor()?;
                self.text.expect(b',')?;
                self.successor()?;
            }
            Op::Switch => {
                self.successor()?;
                self.text.expect(b'[')?;
                while !self.text.eat(b']') {
                    let case = self.typed_constant()?;
                    self.scratch.values.push(case);
                    self.text.expect(b',')?;
                    self.successor()?;
                }
            }
            Op::IndirectBranch => self.successor_list()?,
            _ => {}
        }
        Ok(self.emit_stacked(node))
    }

    /// The type after `ret`.
    fn result_type(&mut self) -> Result<Type> {
        let (module, start, ty) = (self.build.module, self.text, self.ty()?);
        match self.context {
            Context::Body(symbol) if let Some(own) = module.prototype(symbol).filter(|own| own.result.ty != ty) => {
                start.expected(format_args!("the function's result type, {}", module.type_name(own.result.ty)))
            }
            _ => Ok(ty),
        }
    }

    pub fn successor_list(&mut self) -> Result<()> {
        self.text.expect(b'[')?;
        self.list(b']', Self::successor)
    }
}
