//! Runs integer programs. A flag that does not hold gives junk bits, so that one set in error shows in the result.

use std::collections::{BTreeMap, HashMap};

use planish_ir::{Block, Bodies, Flags, Function, IntPredicate, Intrinsic, Module, Node, Op, Type, Value};
use planish_opt::Facts;
use planish_testing::Rng;

/// Stack objects lie from here up.
const STACK: u64 = 1 << 40;

#[derive(Clone, Default)]
struct Datum {
    lanes: Vec<u64>,
    /// It stems from poison, so facts need not hold of it.
    is_tainted: bool,
}

pub struct Machine<'a> {
    module: &'a Module,
    bodies: &'a dyn Bodies,
    facts: Option<&'a Facts>,
    memory: BTreeMap<u64, u8>,
    stack: u64,
    depth: u32,
    junk: Rng,
    broken: HashMap<Value, Flags>,
    pub false_fact: Option<Value>,
}

pub fn signed(bits: u64, width: u32) -> i128 {
    i128::from(bits) << (128 - width) >> (128 - width)
}

pub fn wrap(number: i128, width: u32) -> u64 {
    (number & ((1 << width) - 1)) as u64
}

/// The result, and the flags that would be broken. `None` if the operation is no cast.
pub fn cast(op: Op, x: u64, width: u32) -> Option<(i128, Flags)> {
    match op {
        Op::ZExt if signed(x, width) < 0 => Some((x.into(), Flags::NON_NEGATIVE)),
        Op::ZExt | Op::Trunc | Op::PtrToInt | Op::IntToPtr => Some((x.into(), Flags::empty())),
        Op::SExt => Some((signed(x, width), Flags::empty())),
        _ => None,
    }
}

/// Whether what is known of a value is true of these bits.
pub fn facts_hold(facts: &Facts, value: Value, bits: u64, width: u32) -> bool {
    let (known, rest) = (facts.known_bits(value), signed(bits, width) >> (width - facts.sign_bits(value)));
    bits & known.zeros == 0 && !bits & known.ones == 0 && matches!(rest, 0 | -1)
}

/// The result, and the promises that would be broken. `None` is poison.
pub fn binary(op: Op, x: u64, y: u64, width: u32) -> Option<(i128, Flags)> {
    let (ux, uy, sx, sy) = (i128::from(x), i128::from(y), signed(x, width), signed(y, width));
    let unless = |holds: bool, flag| if holds { Flags::empty() } else { flag };
    let wrapping = |unsigned: i128, exact: i128| {
        let result = wrap(exact, width);
        (exact, unless(unsigned == result.into(), Flags::NUW) | unless(exact == signed(result, width), Flags::NSW))
    };
    let plain = |result| (result, Flags::empty());
    Some(match op {
        Op::Add | Op::PtrAdd => wrapping(ux + uy, sx + sy),
        Op::Sub => wrapping(ux - uy, sx - sy),
        Op::Mul => wrapping(ux.saturating_mul(uy), sx * sy),
        Op::Shl | Op::LShr | Op::AShr if y >= width.into() => return None,
        Op::Shl => wrapping(ux << y, sx << y),
        Op::LShr | Op::AShr => (if op == Op::LShr { ux } else { sx } >> y, unless(x >> y << y == x, Flags::EXACT)),
        Op::UDiv => (ux / uy, unless(ux % uy == 0, Flags::EXACT)),
        Op::SDiv => (sx / sy, unless(sx % sy == 0, Flags::EXACT)),
        Op::URem => plain(ux % uy),
        Op::SRem => plain(sx % sy),
        Op::And => plain(ux & uy),
        Op::Or => (ux | uy, unless(x & y == 0, Flags::DISJOINT)),
        Op::Xor => plain(ux ^ uy),
        Op::Intrinsic(Intrinsic::Smin) => plain(sx.min(sy)),
        Op::Intrinsic(Intrinsic::Smax) => plain(sx.max(sy)),
        Op::Intrinsic(Intrinsic::Umin) => plain(ux.min(uy)),
        Op::Intrinsic(Intrinsic::Umax) => plain(ux.max(uy)),
        Op::ICmp(predicate) => {
            use IntPredicate::*;
            let order = if predicate.is_signed() { sx.cmp(&sy) } else { x.cmp(&y) };
            plain(i128::from(match predicate {
                Eq => order.is_eq(),
                Ne => order.is_ne(),
                Ult | Slt => order.is_lt(),
                Ule | Sle => order.is_le(),
                Ugt | Sgt => order.is_gt(),
                Uge | Sge => order.is_ge(),
            }))
        }
        _ => panic!("{op:?} is not interpreted"),
    })
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, bodies: &'a dyn Bodies, facts: Option<&'a Facts>) -> Self {
        let ((memory, broken), junk) = (Default::default(), Rng::with_seed(0));
        Machine { module, bodies, facts, memory, stack: STACK, depth: 0, junk, broken, false_fact: None }
    }

    /// The result, and the bytes written outside the stack.
    pub fn outcome(&mut self, func: &Function, args: &[u64]) -> (Vec<u64>, BTreeMap<u64, u8>) {
        let args: Vec<Datum> = args.iter().map(|&arg| Datum { lanes: vec![arg], is_tainted: false }).collect();
        let result = self.call(func, &args);
        self.memory.split_off(&STACK);
        (result.lanes, std::mem::take(&mut self.memory))
    }

    /// The promises that some run of the outermost function would have broken.
    pub fn broken_flags(&self, inst: Value) -> Flags {
        self.broken.get(&inst).copied().unwrap_or_default()
    }

    fn width(&self, ty: Type) -> u32 {
        self.module.layout.bits(ty.element())
    }

    fn poison(&mut self, ty: Type) -> Datum {
        let lanes = (0..ty.lanes()).map(|_| wrap(self.junk.u64(..).into(), self.width(ty))).collect();
        Datum { lanes, is_tainted: true }
    }

    fn call(&mut self, func: &Function, params: &[Datum]) -> Datum {
        let mut values = params.to_vec();
        values.resize(func.value_count(), Datum::default());
        let (mut block, mut edge) = (Block::ENTRY, 0);
        loop {
            let phis = func.phis(block);
            let inputs: Vec<Datum> = phis.iter().map(|&phi| self.read(func, &values, func.args(phi)[edge])).collect();
            for (index, &inst) in func.blocks[block].insts.iter().enumerate() {
                let args = if index < phis.len() { &[] } else { func.args(inst) };
                let args: Vec<Datum> = args.iter().map(|&arg| self.read(func, &values, arg)).collect();
                let datum = match func[inst].op {
                    Op::Phi => inputs[index].clone(),
                    Op::Return => return args[0].clone(),
                    Op::Jump | Op::Branch => {
                        let next =
                            func.blocks[block].succs[usize::from(args.first().is_some_and(|arg| arg.lanes[0] == 0))];
                        (block, edge) = (next.block, next.index as usize);
                        break;
                    }
                    _ => self.execute(func, inst, &args),
                };
                self.check_facts(inst, func[inst].ty, &datum);
                values[inst.as_u32() as usize] = datum;
            }
        }
    }

    fn check_facts(&mut self, inst: Value, ty: Type, datum: &Datum) {
        let facts = self.facts.filter(|_| self.depth == 0 && !datum.is_tainted && datum.lanes.len() == 1);
        if facts.is_some_and(|facts| !facts_hold(facts, inst, datum.lanes[0], self.width(ty))) {
            self.false_fact.get_or_insert(inst);
        }
    }

    fn read(&mut self, func: &Function, values: &[Datum], value: Value) -> Datum {
        let node = &func[value];
        match node.op {
            Op::Undef | Op::Poison => self.poison(node.ty),
            Op::Const | Op::Global => Datum { lanes: node.bits().into_iter().collect(), is_tainted: false },
            Op::Aggregate => {
                let lanes: Vec<Datum> = func.args(value).iter().map(|&lane| self.read(func, values, lane)).collect();
                self.execute(func, value, &lanes)
            }
            _ => values[value.as_u32() as usize].clone(),
        }
    }

    fn execute(&mut self, func: &Function, inst: Value, args: &[Datum]) -> Datum {
        let node = &func[inst];
        let (first, source) = (args[0].lanes.first().copied().unwrap_or(0), self.width(func[func.args(inst)[0]].ty));
        let is_tainted = args.iter().any(|arg| arg.is_tainted);
        let (number, broken) = match node.op {
            op if let Some(result) = cast(op, first, source) => result,
            _ if let Some(lanes) = self.move_data(func, inst, args) => return Datum { lanes, is_tainted },
            op if let Some(result) = binary(op, first, args[1].lanes[0], source) => result,
            _ => return self.poison(node.ty),
        };
        if self.depth == 0 {
            *self.broken.entry(inst).or_default() |= broken;
        }
        if node.flags.intersects(broken) {
            return self.poison(node.ty);
        }
        Datum { lanes: vec![wrap(number, self.width(node.ty))], is_tainted }
    }

    /// The operations that compute nothing.
    fn move_data(&mut self, func: &Function, inst: Value, args: &[Datum]) -> Option<Vec<u64>> {
        let Node { op, ty, .. } = func[inst];
        let scalar = |index: usize| args[index].lanes[0];
        let all = || args.iter().flat_map(|arg| arg.lanes.clone());
        let bytes_of = |index: usize| -> Vec<u8> {
            let size = self.width(func[func.args(inst)[index]].ty) as usize / 8;
            args[index].lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect()
        };
        let lanes_of = |bytes: Vec<u8>| {
            let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
            bytes.chunks(self.width(ty) as usize / 8).map(lane).collect()
        };
        Some(match op {
            Op::Select => args[if scalar(0) == 1 { 1 } else { 2 }].lanes.clone(),
            Op::Aggregate | Op::BuildVector => all().collect(),
            Op::ExtractElement => vec![args[0].lanes[scalar(1) as usize]],
            Op::InsertElement => {
                (0..).zip(&args[0].lanes).map(|(lane, &old)| if lane == scalar(2) { scalar(1) } else { old }).collect()
            }
            Op::Shuffle => func.shuffle_mask(inst).iter().map(|&lane| all().nth(lane as usize).unwrap_or(0)).collect(),
            Op::Bitcast => lanes_of(bytes_of(0)),
            Op::Load | Op::Store if scalar(0) % func[inst].access().align() != 0 => panic!("{inst} is misaligned"),
            Op::Load => {
                let byte = |address| self.memory.get(&address).copied().unwrap_or(Rng::with_seed(address).u8(..));
                lanes_of((scalar(0)..).take(self.module.layout.store_size(ty) as usize).map(byte).collect())
            }
            Op::Store => {
                self.memory.extend((scalar(0)..).zip(bytes_of(1)));
                Vec::new()
            }
            Op::Alloca => {
                self.stack += 64;
                vec![self.stack]
            }
            Op::Call => {
                let callee = crate::read_body(self.module, self.bodies, func[func.args(inst)[0]].symbol()?);
                self.depth += 1;
                let result = self.call(&callee, &args[1..]);
                self.depth -= 1;
                result.lanes
            }
            _ => return None,
        })
    }
}
