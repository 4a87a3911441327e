//! Logic, shifts, bit fields and extensions.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Bitfield, Logical, Rotation, Size};
use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::Selector;
use super::operands::{self, Forms};
use crate::types::{size_of, width_of};

/// The lowest bit and the width of a run of ones.
fn run_of(mask: u64) -> Option<(u32, u32)> {
    let (start, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && mask >> start == low_mask(width)).then_some((start, width))
}

/// A mask for an integer. Above a narrow one, any bits will do; the second is the mask with those chosen.
pub(super) fn logical(ty: Type, mask: u64) -> Option<(Logical, u64)> {
    let (size, width) = (size_of(ty), width_of(ty));
    let above = low_mask(size.bits()) & !low_mask(width);
    let encode = |mask| Some((Logical::new(size, mask)?, mask));
    encode(mask).or_else(|| {
        (above != 0).then(|| encode(mask | above).or_else(|| encode(mask * (u32::MAX as u64 / low_mask(width)))))?
    })
}

impl Selector<'_> {
    pub(super) fn select_logic(&mut self, inst: Value) -> Operand {
        let node = &self.func[inst];
        let (ty, x, y) = (node.ty, node.arg(0), node.arg(1));
        if ty == Type::I1 && self.chain_of(inst).is_some() {
            return self.select_comparison(inst);
        }
        if let Some(mask) = self.func[y].bits()
            && let Some(result) = self.logic_with_mask(node, x, mask)
        {
            return result;
        }
        if node.op == Op::Or
            && let Some(result) =
                self.combine_loads(inst).or_else(|| self.insert_field(ty, x, y)).or_else(|| self.insert_field(ty, y, x))
        {
            return result;
        }
        if node.flags.contains(Flags::DISJOINT) && (self.extension(x).is_some() || self.extension(y).is_some()) {
            return self.add(ty, x, y);
        }
        let (plain, inverting) = match node.op {
            Op::And => (AND, BIC),
            Op::Or => (ORR, ORN),
            _ => (EOR, EON),
        };
        let (opcode, (x, second)) = match (self.inverted(x), self.inverted(y)) {
            (_, Some(y)) => (inverting, (x, self.logical_operand(y))),
            (Some(x), _) => (inverting, (y, self.logical_operand(x))),
            _ => (plain, self.best_operand2([x, y], Self::logical_operand)),
        };
        self.binary(Forms { shifted: opcode, ..operands::ADD }, ty, x, second)
    }

    fn logic_with_mask(&mut self, node: &Node, x: Value, mask: u64) -> Option<Operand> {
        let (ty, width) = (node.ty, width_of(node.ty));
        let opcode = match node.op {
            Op::And => return self.mask(ty, x, mask),
            Op::Xor if mask == low_mask(width) && width > 1 => {
                let (_, modifiers, source) = self.place_operand2(operands::ADD, ty, self.logical_operand(x));
                return Some(self.int(MVN, modifiers, &[source]));
            }
            Op::Or => ORR_IMM,
            _ => EOR_IMM,
        };
        let Some((immediate, _)) = logical(ty, mask) else {
            return node.flags.contains(Flags::DISJOINT).then(|| self.add(ty, x, node.arg(1)));
        };
        Some(self.int_of(opcode, size_of(ty).with(immediate), [x]))
    }

    fn mask(&mut self, ty: Type, x: Value, mask: u64) -> Option<Operand> {
        let (size, known) = (size_of(ty), self.known.known_bits(x));
        match run_of(mask) {
            Some((0, width)) => {
                let wider = if self.func[x].op == Op::Trunc { self.func[x].arg(0) } else { x };
                let shifted = self.absorbed_shift(wider, Op::LShr).filter(|_| self.is_absorbable(x));
                if let Some((source, start)) = shifted {
                    let (size, room) = (size_of(self.ty(wider)), width_of(self.ty(wider)) - start);
                    return Some(self.extract_of(size, source, start, width.min(room), false));
                }
                if width < size.bits() {
                    let source = self.reg(self.low_bits_of(x, width));
                    return Some(self.extend(source, width, false));
                }
            }
            Some((start, width))
                if let Some((source, _)) = self.absorbed_shift(x, Op::Shl).filter(|by| by.1 == start) =>
            {
                return Some(self.deposit(size, source, start, width, false));
            }
            _ => {}
        }
        // Bits that are known to be zero may be kept, if that gives a mask that fits.
        let filled = (mask | known.zeros) & low_mask(64 - mask.leading_zeros());
        let (size, (immediate, mask)) = match logical(ty, mask).or_else(|| logical(ty, filled)) {
            None if size == Size::X && mask >> 32 == 0 => (Size::W, logical(Type::I32, mask)?),
            found => (size, found?),
        };
        let width = 64 - mask.leading_zeros();
        let result = self.int_of(AND_IMM, size.with(immediate), [self.low_bits_of(x, width)]);
        Some(self.bounded(result, width))
    }

    /// The low `width` bits, extended and moved up to bit `start`.
    fn deposit(&mut self, size: Size, source: Value, start: u32, width: u32, is_signed: bool) -> Operand {
        let width = width.min(size.bits() - start);
        let field = Bitfield::insert(size, start, width).expect("the field lies within the register");
        let opcode = match is_signed {
            _ if start + width == size.bits() => LSL_IMM,
            true => SBFIZ,
            false => UBFIZ,
        };
        let result = self.int_of(opcode, size.with(field), [source]);
        if is_signed { result } else { self.bounded(result, start + width) }
    }

    /// `kept | field`, where `field` is a run of bits that `kept` has clear.
    fn insert_field(&mut self, ty: Type, kept: Value, field: Value) -> Option<Operand> {
        let (size, all) = (size_of(ty), low_mask(width_of(ty)));
        let cleared = self.foldable(kept).and_then(|_| self.with_constant(kept, Op::And));
        // Its place, and where its bits come from.
        let masked = |value: Value| {
            let (source, mask) = self.foldable(value).and_then(|_| self.with_constant(value, Op::And))?;
            Some((source, run_of(mask)?))
        };
        let (opcode, source, start, width, from) = match (self.absorbed_shift(field, Op::Shl), masked(field)) {
            (Some((low, start)), _) => match masked(low) {
                Some((source, (0, width))) => (BFI, source, start, width.min(width_of(ty) - start), 0),
                _ => {
                    let (_, width) = run_of(!cleared?.1 & all).filter(|run| run.0 == start)?;
                    let fits = self.known.known_bits(field).max() & cleared?.1 == 0;
                    (BFI, fits.then_some(low)?, start, width, 0)
                }
            },
            (_, Some((source, (0, width)))) => match self.absorbed_shift(source, Op::LShr) {
                Some((source, from)) if from + width <= width_of(ty) => (BFXIL, source, 0, width, from),
                _ => (BFXIL, source, 0, width, 0),
            },
            (_, Some((raised, (start, width)))) => {
                (BFI, self.absorbed_shift(raised, Op::Shl).filter(|by| by.1 == start)?.0, start, width, 0)
            }
            _ => {
                let (_, width) = run_of(!cleared?.1 & all).filter(|run| run.0 == 0)?;
                (BFXIL, (self.known.known_bits(field).active_bits() <= width).then_some(field)?, 0, width, 0)
            }
        };
        let place = low_mask(width) << start;
        let base = match cleared {
            Some((base, mask)) if mask | place == all && mask & place == 0 => base,
            _ if self.known.known_bits(kept).max() & place == 0 && self.uses.count(kept) == 1 => kept,
            _ => return None,
        };
        let field =
            if opcode == BFI { Bitfield::insert(size, start, width) } else { Bitfield::extract(size, from, width) };
        let (modifiers, source, base) = (size.with(field?), self.reg(source), self.reg(base));
        let result = self.op_into(opcode, modifiers, base, &[source]);
        Some(self.bounded(result, size.bits()))
    }

    pub(super) fn select_shift(&mut self, node: &Node) -> Operand {
        let (size, width, x) = (size_of(node.ty), width_of(node.ty), node.arg(0));
        match self.func[node.arg(1)].bits() {
            Some(amount) if node.op == Op::Shl => self.shift_left(node.ty, x, amount as u32 % width),
            Some(amount) => self.shift_right(node.ty, x, amount as u32 % width, node.op == Op::AShr),
            None => {
                let (opcode, source) = match node.op {
                    Op::Shl => (LSL, self.reg(x)),
                    Op::LShr => (LSR, self.promoted(x, false)),
                    _ => (ASR, self.promoted(x, true)),
                };
                let amount = self.shift_amount(size, node.arg(1));
                self.int(opcode, size, &[source, amount])
            }
        }
    }

    /// A shift reads its amount modulo the register's width.
    fn shift_amount(&mut self, size: Size, amount: Value) -> Operand {
        let amount = self.low_bits_of(amount, size.bits().ilog2());
        let Some(node) = self.folded(amount, Op::Sub) else { return self.reg(amount) };
        let opcode = match self.func[node.arg(0)].bits().map(|minuend| minuend % u64::from(size.bits())) {
            Some(0) => NEG,
            Some(minuend) if minuend + 1 == size.bits().into() => MVN,
            _ => return self.reg(amount),
        };
        self.int_of(opcode, Size::W, [self.low_bits_of(node.arg(1), size.bits().ilog2())])
    }

    fn shift_left(&mut self, ty: Type, x: Value, amount: u32) -> Operand {
        let masked = self.absorbed(x, Op::And).and_then(|(source, mask)| Some((source, run_of(mask)?)));
        let (source, (width, is_signed)) = match (self.extension(x), masked) {
            (Some((source, kind)), _) => (source, (kind.width(), kind.is_signed())),
            (_, Some((source, (0, width)))) => (source, (width, false)),
            _ => (x, (64, false)),
        };
        let source = self.low_bits_of(source, width.min(width_of(ty) - amount));
        self.deposit(size_of(ty), source, amount, width, is_signed)
    }

    fn shift_right(&mut self, ty: Type, x: Value, amount: u32, is_signed: bool) -> Operand {
        let (size, width) = (size_of(ty), width_of(ty));
        let product = if is_signed { Op::SMulHigh } else { Op::UMulHigh };
        if let Some(product) = self.folded(x, product).filter(|_| size == Size::W) {
            return self.high_word(product, amount);
        }
        if let Some((source, left)) = self.absorbed_shift(x, Op::Shl) {
            let source = self.low_bits_of(source, width - left);
            let register = self.reg(source);
            return match amount.checked_sub(left) {
                Some(0) if size == Size::X && left > 0 => self.extend(register, width - amount, is_signed),
                Some(start) => self.extract(size, register, start, width - amount, is_signed),
                None => self.deposit(size, source, left - amount, width - left, is_signed),
            };
        }
        // The field ends where the bits that an extension or a mask has made begin.
        let masked = self.absorbed(x, Op::And).and_then(|(source, mask)| Some((source, run_of(mask >> amount)?)));
        let (source, end) = match (self.extension(x), masked) {
            (Some((source, kind)), _) if kind.is_signed() == is_signed && amount < kind.width() => {
                (source, kind.width())
            }
            (_, Some((source, (0, length)))) if !is_signed => (source, amount + length),
            _ => (x, width),
        };
        self.extract_of(size, source, amount, end - amount, is_signed)
    }

    pub(super) fn select_extension(&mut self, node: &Node) -> Operand {
        let (x, is_signed) = (node.arg(0), node.op == Op::SExt);
        let (source, width) = (&self.func[x], width_of(self.ty(x)));
        if width == 1 && is_signed && self.is_in_flags(x) {
            let cond = self.condition(x);
            return self.int(CSETM, size_of(node.ty).with(cond), &[]);
        }
        let wide = Some(x).filter(|_| source.op == Op::Trunc && self.is_absorbable(x)).map(|_| source.arg(0));
        let shifted = |value: Value| self.absorbed_shift(value, Op::LShr).or(self.absorbed_shift(value, Op::AShr));
        let field = match wide.and_then(|wide| Some((wide, shifted(wide)?))) {
            Some((wide, (source, start))) if start + width <= width_of(self.ty(wide)) => Some((source, start, width)),
            _ if is_signed && self.foldable(x).is_some() => {
                self.absorbed_shift(x, Op::AShr).map(|(source, start)| (source, start, width - start))
            }
            _ => None,
        };
        match field {
            Some((source, start, width)) => self.extract_of(Size::X, source, start, width, is_signed),
            None => self.extended_to_64(x, is_signed),
        }
    }

    /// A funnel shift by a constant, or a rotation.
    pub(super) fn select_funnel(&mut self, node: &Node) -> Operand {
        let (size, is_left) = (size_of(node.ty), node.op == Op::Intrinsic(Intrinsic::Fshl));
        let uses = [self.reg(node.arg(0)), self.reg(node.arg(1))];
        let Some(amount) = self.func[node.arg(2)].bits() else {
            let mut amount = self.shift_amount(size, node.arg(2));
            if is_left {
                amount = self.int(NEG, Size::W, &[amount]);
            }
            return self.int(ROR, size, &[uses[0], amount]);
        };
        let amount = if is_left { amount.wrapping_neg() } else { amount } as u32 % size.bits();
        let Some(rotation) = Rotation::new(size, amount).filter(|_| amount > 0) else {
            return uses[usize::from(!is_left)];
        };
        let (opcode, count): (Opcode, _) = if node.arg(0) == node.arg(1) { (ROR_IMM, 1) } else { (EXTR, 2) };
        self.int(opcode, size.with(rotation), &uses[..count])
    }
}
