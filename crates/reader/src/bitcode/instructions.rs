//! Instructions, but for calls.

use planish_ir::{Access, AtomicOp, Flags, FloatPredicate, IntPredicate, Node, Op, Ordering, Result, Type, Value};
use smallvec::SmallVec;

use super::stream::{damaged, signed};
use super::{Context, Decoder, Fields, alignment, refuse, unknown};
use crate::build::attributes::scope;

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const INVOKE: u64 = 13;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const INDIRECT_BRANCH: u64 = 31;
const CALL: u64 = 34;
const FENCE: u64 = 36;
const RESUME: u64 = 39;
const ATOMIC_LOAD: u64 = 41;
const ELEMENT_ADDRESS: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_EXCHANGE: u64 = 46;
const LANDING_PAD: u64 = 47;
const NEGATE: u64 = 56;
const CALL_BRANCH: u64 = 57;
const FREEZE: u64 = 58;
const READ_MODIFY_WRITE: u64 = 59;

/// The flags that the low bits of a field stand for.
#[inline]
fn flags_of<const COUNT: usize>(field: u64, meanings: [Flags; COUNT]) -> Flags {
    meanings.into_iter().enumerate().filter(|(bit, _)| field >> bit & 1 != 0).map(|(_, flag)| flag).collect()
}

#[inline]
pub fn fast_math(field: u64) -> Flags {
    use Flags as F;
    // The lowest bit once stood for all of them.
    let meanings =
        [F::NO_NANS, F::NO_INFINITIES, F::NO_SIGNED_ZEROS, F::RECIPROCAL, F::CONTRACT, F::APPROXIMATE, F::REASSOCIATE];
    flags_of(if field & 1 != 0 { u64::MAX } else { field >> 1 }, meanings)
}

#[inline]
pub fn address_flags(field: u64) -> Flags {
    flags_of(field, [Flags::INBOUNDS, Flags::NSW, Flags::NUW])
}

#[inline]
pub fn arithmetic(number: u64, ty: Type, flags: u64) -> Result<(Op, Flags)> {
    use Op::*;
    const OF_INTEGERS: [Op; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let Some(&op) = OF_INTEGERS.get(number as usize) else { return unknown("operation", number) };
    Ok(match op {
        Add if ty.is_float() => (FAdd, fast_math(flags)),
        Sub if ty.is_float() => (FSub, fast_math(flags)),
        Mul if ty.is_float() => (FMul, fast_math(flags)),
        SDiv if ty.is_float() => (FDiv, fast_math(flags)),
        SRem if ty.is_float() => (FRem, fast_math(flags)),
        Add | Sub | Mul | Shl => (op, flags_of(flags, [Flags::NUW, Flags::NSW])),
        // No other has more than one flag.
        _ => (op, flags_of(flags, [op.spelled_flags()])),
    })
}

#[inline]
pub fn conversion(number: u64, flags: u64) -> Result<(Op, Flags)> {
    use Op::*;
    #[rustfmt::skip]
    const CONVERSIONS: [Op; 14] = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast, AddrSpaceCast,
        PtrToInt,
    ];
    let Some(&op) = CONVERSIONS.get(number as usize) else { return unknown("conversion", number) };
    Ok(match op {
        Trunc => (op, flags_of(flags, [Flags::NUW, Flags::NSW])),
        FpTrunc | FpExt => (op, fast_math(flags)),
        _ => (op, flags_of(flags, [op.spelled_flags()])),
    })
}

#[inline]
pub fn comparison(predicate: u64, flags: u64) -> Result<(Op, Flags)> {
    use IntPredicate::*;
    match predicate {
        0..16 => Ok((Op::FCmp(FloatPredicate::from_outcomes(predicate as u8)), fast_math(flags))),
        32..42 => {
            let predicate = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][predicate as usize - 32];
            Ok((Op::ICmp(predicate), flags_of(flags, [Flags::SAME_SIGN])))
        }
        _ => unknown("predicate", predicate),
    }
}

fn ordering(number: u64) -> Result<Ordering> {
    use Ordering::*;
    let atomic = [Unordered, Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent];
    atomic.get((number as usize).wrapping_sub(1)).map_or_else(|| unknown("ordering", number), |&known| Ok(known))
}

fn atomic_operation(number: u64) -> Result<AtomicOp> {
    use AtomicOp::*;
    #[rustfmt::skip]
    const OPERATIONS: [AtomicOp; 21] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap, USubCond,
        USubSat, FMaximum, FMinimum,
    ];
    match number {
        0..21 => Ok(OPERATIONS[number as usize]),
        21 | 22 => refuse("'atomicrmw fmaximumnum' or 'fminimumnum'"),
        32..55 => elementwise(),
        _ => unknown("atomic operation", number),
    }
}

fn elementwise<T>() -> Result<T> {
    refuse("an elementwise atomic operation")
}

impl Decoder<'_, '_> {
    /// Gives the instruction's value, which lowering may have found among the earlier ones.
    #[inline]
    pub fn instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        match code {
            BINARY | COMPARE => {
                let left = self.typed_value(fields)?;
                let ty = self.build.type_of(left);
                let (right, number, flags) = (self.value(fields, ty)?, fields.next()?, fields.or_zero());
                let (op, flags) =
                    if code == BINARY { arithmetic(number, ty, flags) } else { comparison(number, flags) }?;
                self.build.operation(op, flags, &[left, right])
            }
            CAST => {
                let (value, to) = (self.typed_value(fields)?, self.ty(fields)?);
                let (op, flags) = conversion(fields.next()?, fields.or_zero())?;
                self.build.convert(op, flags, value, to)
            }
            ELEMENT_ADDRESS => {
                let (flags, pointee, base) =
                    (address_flags(fields.next()?), self.ty(fields)?, self.typed_value(fields)?);
                self.scratch.args.clear();
                self.push_typed_values(fields)?;
                self.build.element_address(flags, pointee, base, &self.scratch.args)
            }
            LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE => self.load_or_store(code, fields),
            COMPARE_EXCHANGE | READ_MODIFY_WRITE | FENCE => self.atomic(code, fields),
            CALL => self.call(Op::Call, fields),
            INVOKE => self.call(Op::Invoke, fields),
            CALL_BRANCH => self.call(Op::CallBranch, fields),
            PHI => self.phi(fields),
            RETURN | BRANCH | SWITCH | INDIRECT_BRANCH | RESUME | UNREACHABLE => self.terminator(code, fields),
            SELECT => {
                let (yes, no, condition) = (self.operand(fields)?, fields.next()?, self.typed_value(fields)?);
                let yes = self.value_of(yes)?;
                let no = self.numbered(self.number(no), self.build.type_of(yes))?;
                self.build.operation(Op::Select, fast_math(fields.or_zero()), &[condition, yes, no])
            }
            EXTRACT_ELEMENT => {
                let args = [self.typed_value(fields)?, self.typed_value(fields)?];
                self.build.operation(Op::ExtractElement, Flags::empty(), &args)
            }
            INSERT_ELEMENT => {
                let vector = self.typed_value(fields)?;
                let lane = self.value(fields, self.build.type_of(vector).element())?;
                let index = self.typed_value(fields)?;
                self.build.operation(Op::InsertElement, Flags::empty(), &[vector, lane, index])
            }
            _ => self.rare_instruction(code, fields),
        }
    }

    #[inline(never)]
    fn rare_instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        match code {
            SHUFFLE => {
                let first = self.typed_value(fields)?;
                let (second, mask) = (self.value(fields, self.build.type_of(first))?, self.operand(fields)?);
                if let Some(lanes) = self.plain_mask(mask.0) {
                    return self.build.shuffle(first, second, &lanes);
                }
                let mask = self.value_of(mask)?;
                self.build.operation(Op::Shuffle, Flags::empty(), &[first, second, mask])
            }
            NEGATE | FREEZE => {
                let (value, number, flags) = (self.typed_value(fields)?, fields.or_zero(), fast_math(fields.or_zero()));
                let 0 = number else { return unknown("unary operation", number) };
                self.build.operation(if code == NEGATE { Op::FNeg } else { Op::Freeze }, flags, &[value])
            }
            EXTRACT_VALUE | INSERT_VALUE => {
                let whole = self.typed_value(fields)?;
                let member = (code == INSERT_VALUE).then(|| self.typed_value(fields)).transpose()?;
                let mut path = SmallVec::<[u32; 4]>::from_elem(fields.next()? as u32, 1);
                path.extend(fields.0.iter().map(|&index| index as u32));
                self.build.member_access(whole, member, &path)
            }
            ALLOCA => self.alloca(fields),
            VA_ARG => {
                let pointer = self.ty(fields)?;
                let (list, ty) = (self.value(fields, pointer)?, self.ty(fields)?);
                Ok(self.build.emit(Node::new(Op::VaArg, ty), &[list]))
            }
            LANDING_PAD => {
                let node = Node::new(Op::LandingPad, self.ty(fields)?).with_data((fields.next()? != 0).into());
                self.scratch.args.clear();
                for _ in 0..fields.next()? {
                    let (_kind, clause) = (fields.next()?, self.operand(fields)?);
                    let clause = self.constant(clause.0)?;
                    self.scratch.args.push(clause);
                }
                Ok(self.build.emit(node, &self.scratch.args))
            }
            48..=52 => self.build.unsupported("an instruction of Windows exceptions"),
            _ => unknown("instruction", code),
        }
    }

    #[inline]
    fn ty(&self, fields: &mut Fields) -> Result<Type> {
        self.tables.types.get(fields.next()?)
    }

    /// Reads the rest of the record as arguments.
    #[inline]
    pub fn push_typed_values(&mut self, fields: &mut Fields) -> Result<()> {
        while !fields.0.is_empty() {
            let value = self.typed_value(fields)?;
            self.scratch.args.push(value);
        }
        Ok(())
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Value> {
        let (ty, (pairs, flags)) = (self.ty(fields)?, fields.0.as_chunks());
        self.scratch.args.clear();
        for &[value, block] in pairs {
            let value = self.numbered(self.number(signed(value)), ty)?;
            self.scratch.args.push(value);
            self.build.add_incoming(self.label(block)?);
        }
        let node = Node::new(Op::Phi, ty).with_flags(fast_math(Fields(flags).or_zero()));
        Ok(self.build.phi(node, &self.scratch.args))
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Value> {
        const IN_ALLOCA_OR_SWIFT_ERROR: u64 = 1 << 5 | 1 << 7;
        let (ty, count_type, count, packed) =
            (self.ty(fields)?, self.ty(fields)?, fields.next()? as u32, fields.next()?);
        if packed & IN_ALLOCA_OR_SWIFT_ERROR != 0 {
            return self.build.unsupported("'alloca inalloca' or 'alloca swifterror'");
        }
        let space = fields.0.first().copied().unwrap_or(self.tables.stack_space.into());
        let space = self.build.pointer_type(space, self.build.position)?.address_space();
        let count = (!self.is_one(count)).then(|| self.numbered(count, count_type)).transpose()?;
        self.build.alloca(ty, count, alignment(packed & 31 | (packed >> 8 & 7) << 5)?, space)
    }

    #[inline]
    fn load_or_store(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        let address = self.operand(fields)?;
        let inst = if matches!(code, LOAD | ATOMIC_LOAD) {
            let (address, ty) = (self.value_of(address)?, self.ty(fields)?);
            self.build.emit(Node::new(Op::Load, ty), &[address])
        } else {
            let (value, address) = (self.typed_value(fields)?, self.value_of(address)?);
            self.build.emit(Node::new(Op::Store, Type::VOID), &[address, value])
        };
        let (align, mut access) = (fields.next()?, volatility(fields)?);
        if matches!(code, ATOMIC_LOAD | ATOMIC_STORE) {
            access = self.synchronisation(access, fields)?;
            let 0 = fields.or_zero() else { return elementwise() };
        }
        self.set_access(inst, access, align)
    }

    fn atomic(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        if code == FENCE {
            let inst = self.build.emit(Node::new(Op::Fence, Type::VOID), &[]);
            return self.set_access(inst, self.synchronisation(Access::default(), fields)?, 0);
        }
        let (address, operand) = (self.typed_value(fields)?, self.typed_value(fields)?);
        let ty = self.build.type_of(operand);
        if code == READ_MODIFY_WRITE {
            let op = Op::AtomicRmw(atomic_operation(fields.next()?)?);
            let access = self.synchronisation(volatility(fields)?, fields)?;
            let inst = self.build.emit(Node::new(op, ty), &[address, operand]);
            return self.set_access(inst, access, fields.or_zero());
        }
        let new = self.value(fields, ty)?;
        let inst = self.build.compare_exchange([address, operand, new])?;
        let success = self.synchronisation(volatility(fields)?, fields)?;
        let mut access = success.with_failure_ordering(ordering(fields.next()?)?);
        access.set(Access::WEAK, fields.next()? != 0);
        self.set_access(inst, access, fields.or_zero())
    }

    fn synchronisation(&self, access: Access, fields: &mut Fields) -> Result<Access> {
        let (ordering, number) = (ordering(fields.next()?)?, fields.next()? as usize);
        let name = match self.tables.scopes.get(number) {
            Some(name) => &name[..],
            // A writer may leave out the two that every module has.
            None if number < 2 => [&b"singlethread"[..], b""][number],
            None => return damaged("a scope is never defined"),
        };
        Ok(access.with_ordering(ordering).with_scope(scope(name, self.build.position)?))
    }

    #[inline]
    fn set_access(&mut self, inst: Value, access: Access, align: u64) -> Result<Value> {
        let align = alignment(align)?.unwrap_or_else(|| self.build.default_align(inst));
        self.build.func[inst].data = access.with_align(align).bits();
        Ok(inst)
    }

    #[inline]
    pub fn successor(&mut self, block: u64) -> Result<()> {
        self.label(block).map(|label| self.build.add_successor(label))
    }

    fn terminator(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        self.scratch.args.clear();
        let op = match (code, fields.0) {
            (BRANCH, &[to]) => self.successor(to).map(|()| Op::Jump)?,
            (BRANCH, &[yes, no, condition]) => {
                let condition = self.numbered(self.number(condition), Type::I1)?;
                self.scratch.args.push(condition);
                self.successor(yes).and(self.successor(no)).map(|()| Op::Branch)?
            }
            (RETURN, _) => self.push_typed_values(fields).and_then(|()| self.check_result()).map(|()| Op::Return)?,
            (RESUME, _) => self.push_typed_values(fields).map(|()| Op::Resume)?,
            (UNREACHABLE, _) => Op::Unreachable,
            (SWITCH | INDIRECT_BRANCH, _) => {
                let ty = self.ty(fields)?;
                let value = self.value(fields, ty)?;
                self.scratch.args.push(value);
                if code == SWITCH {
                    self.successor(fields.next()?)?;
                }
                while !fields.0.is_empty() {
                    if code == SWITCH {
                        let case = self.constant(fields.next()? as u32)?;
                        self.scratch.args.push(case);
                    }
                    self.successor(fields.next()?)?;
                }
                if code == SWITCH { Op::Switch } else { Op::IndirectBranch }
            }
            _ => return damaged("a branch has the wrong fields"),
        };
        Ok(self.build.emit(Node::new(op, Type::VOID), &self.scratch.args))
    }

    fn check_result(&self) -> Result<()> {
        let Context::Body(symbol) = self.context else { return Ok(()) };
        match (self.build.module.prototype(symbol).map(|own| own.result.ty), &self.scratch.args[..]) {
            (Some(Type::VOID), []) => Ok(()),
            (Some(ty), &[value]) => self.build.expect_type(value, ty, self.build.position),
            _ => self.build.error("'ret' must give one value of the function's result type"),
        }
    }
}

#[inline]
fn volatility(fields: &mut Fields) -> Result<Access> {
    fields.next().map(|field| if field != 0 { Access::VOLATILE } else { Access::default() })
}
