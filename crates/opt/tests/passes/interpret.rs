//! Runs integer programs, with poison and undefined behaviour, so that a test can ask whether one refines another.

use std::collections::{BTreeMap, HashMap};

use planish_ir::{Block, Bodies, Flags, Function, IntPredicate, Intrinsic, Module, Node, Op, Type, Value};
use planish_ir::{Initializer, SymbolKind, Variable};
use planish_opt::Facts;
use planish_testing::Rng;

/// Stack objects lie from here up.
const STACK: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// LLVM's rule.
    Spreads,
    /// The rule of lowered code: each bit is poison or not, and logic with a bit that decides stops it.
    StopsAtLogic,
}

/// The program may do anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Lane {
    bits: u64,
    poison: u64,
}

impl Lane {
    fn of(bits: Option<u64>, width: u32) -> Lane {
        Lane { bits: bits.unwrap_or(0), poison: if bits.is_none() { wrap(-1, width) } else { 0 } }
    }

    fn value(self) -> Option<u64> {
        (self.poison == 0).then_some(self.bits)
    }

    fn refines(self, other: Lane) -> bool {
        (self.poison | self.bits ^ other.bits) & !other.poison == 0
    }
}

#[derive(Clone, Default)]
struct Datum {
    lanes: Vec<Lane>,
    /// It stems from undef, so facts need not hold of it.
    is_tainted: bool,
}

/// The result, and the bytes written outside the stack.
#[derive(Debug)]
pub struct Outcome(Vec<Lane>, BTreeMap<u64, Lane>);

impl Outcome {
    /// A store of poison may be left out.
    pub fn refines(&self, other: &Outcome) -> bool {
        self.0.iter().zip(&other.0).all(|(new, &old)| new.refines(old))
            && self.1.keys().chain(other.1.keys()).all(|&at| byte_at(&self.1, at).refines(byte_at(&other.1, at)))
    }
}

fn byte_at(memory: &BTreeMap<u64, Lane>, address: u64) -> Lane {
    memory.get(&address).copied().unwrap_or(Lane { bits: Rng::with_seed(address).u8(..).into(), poison: 0 })
}

pub struct Machine<'a> {
    module: &'a Module,
    bodies: &'a dyn Bodies,
    facts: Option<&'a Facts>,
    poison: Poison,
    memory: BTreeMap<u64, Lane>,
    stack: u64,
    depth: u32,
    junk: Rng,
    broken: HashMap<Value, Flags>,
    pub false_fact: Option<Value>,
}

fn signed(bits: u64, width: u32) -> i128 {
    i128::from(bits) << (128 - width) >> (128 - width)
}

pub fn wrap(number: i128, width: u32) -> u64 {
    (number & ((1 << width) - 1)) as u64
}

/// Whether what is known of a value is true of these bits.
pub fn facts_hold(facts: &Facts, value: Value, bits: u64, width: u32) -> bool {
    let (known, rest) = (facts.known_bits(value), signed(bits, width) >> (width - facts.sign_bits(value)));
    let is_in_range = signed(bits, width) <= facts.greatest(value, width).into();
    bits & known.zeros == 0 && !bits & known.ones == 0 && matches!(rest, 0 | -1) && is_in_range
}

/// The result, and the promises that would be broken. `None` is poison.
fn compute(op: Op, [x, y, z]: [u64; 3], [width, to]: [u32; 2]) -> Option<(i128, Flags)> {
    let (ux, uy, sx, sy) = (i128::from(x), i128::from(y), signed(x, width), signed(y, width));
    let unless = |holds: bool, flag| if holds { Flags::empty() } else { flag };
    let wrapping = |unsigned: i128, exact: i128| {
        let result = wrap(exact, to);
        (exact, unless(unsigned == result.into(), Flags::NUW) | unless(exact == signed(result, to), Flags::NSW))
    };
    let plain = |result| (result, Flags::empty());
    Some(match op {
        Op::ZExt => (ux, unless(sx >= 0, Flags::NON_NEGATIVE)),
        Op::SExt => plain(sx),
        Op::Trunc => wrapping(ux, sx),
        Op::PtrToInt | Op::IntToPtr => plain(ux),
        Op::UMulHigh => plain(((x as u128 * y as u128) >> width) as i128),
        Op::Intrinsic(Intrinsic::Ctlz | Intrinsic::Cttz) if x == 0 && y == 1 => return None,
        Op::Intrinsic(Intrinsic::Ctlz) => plain((x.leading_zeros() + width - 64).into()),
        Op::Intrinsic(Intrinsic::Cttz) => plain(x.trailing_zeros().min(width).into()),
        Op::Intrinsic(Intrinsic::Abs) => plain(sx.abs()),
        Op::Intrinsic(Intrinsic::Fshr) => plain((ux << width | uy) >> (z % u64::from(width))),
        // Floats are run as integers that wrap. Those too are a ring, in which contraction changes nothing.
        Op::FNeg => plain(-sx),
        Op::FAdd => plain(sx + sy),
        Op::FSub => plain(sx - sy),
        Op::FMul => plain(sx * sy),
        Op::Intrinsic(Intrinsic::Fma) => plain(sx * sy + i128::from(z)),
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

/// An operation on scalars, with the widths of its first argument and its result. It also gives the broken promises.
fn apply(op: Op, flags: Flags, args: &[Lane], widths: [u32; 2], poison: Poison) -> Result<(Lane, Flags), Undefined> {
    let ([from, to], x, y) = (widths, args[0], args.get(1).copied().unwrap_or_default());
    let may_overflow = y.bits == wrap(-1, from) && x.value().is_none_or(|bits| bits == 1 << (from - 1));
    match op {
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem if y.value().is_none_or(|bits| bits == 0) => return Err(Undefined),
        Op::SDiv | Op::SRem if may_overflow => return Err(Undefined),
        Op::Select if x.poison == 0 => return Ok((args[if x.bits == 1 { 1 } else { 2 }], Flags::empty())),
        Op::Select if poison == Poison::StopsAtLogic && y == args[2] => return Ok((y, Flags::empty())),
        Op::Select => return Ok((Lane::of(None, to), Flags::empty())),
        _ => {}
    }
    let result = compute(op, [x.bits, y.bits, args.get(2).map_or(0, |z| z.bits)], widths);
    let Some((number, broken)) = result.filter(|(_, broken)| !flags.intersects(*broken)) else {
        return Ok((Lane::of(None, to), result.map_or(Flags::empty(), |(_, broken)| broken)));
    };
    let (either, moved) = (x.poison | y.poison, || compute(op, [x.poison, y.bits, 0], widths).map_or(-1, |it| it.0));
    let mask = match op {
        _ if args.iter().all(|arg| arg.poison == 0) => 0,
        _ if poison == Poison::Spreads => -1,
        Op::Or if flags.contains(Flags::DISJOINT) && (x.bits | x.poison) & (y.bits | y.poison) != 0 => -1,
        Op::And => (either & (x.bits | x.poison) & (y.bits | y.poison)).into(),
        Op::Or => (either & (!x.bits | x.poison) & (!y.bits | y.poison)).into(),
        Op::Xor => either.into(),
        Op::Shl | Op::LShr | Op::AShr | Op::Trunc | Op::ZExt | Op::SExt if y.poison == 0 => moved(),
        _ => -1,
    };
    Ok((Lane { bits: wrap(number & !mask, to), poison: wrap(mask, to) }, broken))
}

/// As a machine computes it, for values that are wholly poison (`None`) or not at all.
pub fn scalar(
    op: Op,
    flags: Flags,
    args: &[Option<u64>],
    widths: [u32; 2],
    poison: Poison,
) -> Result<Option<u64>, Undefined> {
    let width = |index| if op == Op::Select && index > 0 { widths[1] } else { widths[0] };
    let lanes: [Lane; 3] = std::array::from_fn(|index| Lane::of(args.get(index).copied().flatten(), width(index)));
    Ok(apply(op, flags, &lanes[..args.len()], widths, poison)?.0.value())
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, bodies: &'a dyn Bodies, facts: Option<&'a Facts>, poison: Poison) -> Self {
        let ((memory, broken), junk) = (Default::default(), Rng::with_seed(0));
        Machine { module, bodies, facts, poison, memory, stack: STACK, depth: 0, junk, broken, false_fact: None }
    }

    pub fn outcome(&mut self, func: &Function, args: &[u64]) -> Result<Outcome, Undefined> {
        let datum = |&bits| Datum { lanes: vec![Lane { bits, poison: 0 }], is_tainted: false };
        (self.memory, self.depth) = Default::default();
        let result = self.call(func, &args.iter().map(datum).collect::<Vec<_>>())?;
        self.memory.split_off(&STACK);
        Ok(Outcome(result.lanes, std::mem::take(&mut self.memory)))
    }

    /// The promises that some run of the outermost function would have broken.
    pub fn broken_flags(&self, inst: Value) -> Flags {
        self.broken.get(&inst).copied().unwrap_or_default()
    }

    fn width(&self, ty: Type) -> u32 {
        self.module.layout.bits(ty.element())
    }

    fn junk(&mut self, ty: Type) -> Lane {
        Lane { bits: wrap(self.junk.u64(..).into(), self.width(ty)), poison: 0 }
    }

    fn call(&mut self, func: &Function, params: &[Datum]) -> Result<Datum, Undefined> {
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
                    Op::Return => return Ok(args[0].clone()),
                    Op::Unreachable => return Err(Undefined),
                    Op::Jump | Op::Branch => {
                        let condition = args.first().map_or(Some(1), |arg| arg.lanes[0].value()).ok_or(Undefined)?;
                        let next = func.blocks[block].succs[usize::from(condition == 0)];
                        (block, edge) = (next.block, next.index as usize);
                        break;
                    }
                    Op::Switch => {
                        let value = Some(args[0].lanes[0].value().ok_or(Undefined)?);
                        let case = (1..args.len()).find(|&case| args[case].lanes[0].value() == value);
                        let next = func.blocks[block].succs[case.unwrap_or(0)];
                        (block, edge) = (next.block, next.index as usize);
                        break;
                    }
                    Op::InsertValue => {
                        let (mut whole, index) = (args[0].clone(), func[inst].data as usize);
                        whole.lanes.resize(whole.lanes.len().max(index + 1), Lane::default());
                        whole.lanes[index] = args[1].lanes[0];
                        whole
                    }
                    Op::ExtractValue => Datum { lanes: vec![args[0].lanes[func[inst].data as usize]], ..args[0] },
                    _ => self.execute(func, inst, &args)?,
                };
                self.check_facts(inst, func[inst].ty, &datum);
                values[inst.as_u32() as usize] = datum;
            }
        }
    }

    fn check_facts(&mut self, inst: Value, ty: Type, datum: &Datum) {
        let facts =
            self.facts.filter(|_| self.depth == 0 && !datum.is_tainted && datum.lanes.len() == 1 && !ty.is_compound());
        let is_false =
            |facts| datum.lanes[0].value().is_some_and(|bits| !facts_hold(facts, inst, bits, self.width(ty)));
        if facts.is_some_and(is_false) {
            self.false_fact.get_or_insert(inst);
        }
    }

    fn read(&mut self, func: &Function, values: &[Datum], value: Value) -> Datum {
        let node = &func[value];
        let lanes = match node.op {
            Op::Undef => (0..node.ty.lanes()).map(|_| self.junk(node.ty)).collect(),
            Op::Poison => vec![Lane::of(None, self.width(node.ty)); node.ty.lanes() as usize],
            Op::Const => vec![Lane::of(node.bits(), 64)],
            Op::Global => vec![Lane::of(Some(self.place_symbol(node)), 64)],
            Op::Aggregate => func.args(value).iter().flat_map(|&lane| self.read(func, values, lane).lanes).collect(),
            _ => return values[value.as_u32() as usize].clone(),
        };
        Datum { lanes, is_tainted: node.op == Op::Undef }
    }

    /// The address of a symbol, with its initial data there.
    fn place_symbol(&mut self, global: &Node) -> u64 {
        let address = 2 * STACK + 64 * u64::from(global.data);
        if let Some(SymbolKind::Variable(Variable { initializer: Initializer::Data { bytes, .. }, .. })) =
            global.symbol().map(|symbol| &self.module.symbols[symbol].kind)
        {
            let bytes = bytes.iter().chain(&[0; 64]).take(64).map(|&byte| Lane { bits: byte.into(), poison: 0 });
            self.memory.extend((address..).zip(bytes));
        }
        address
    }

    fn execute(&mut self, func: &Function, inst: Value, args: &[Datum]) -> Result<Datum, Undefined> {
        let (node, is_tainted) = (&func[inst], args.iter().any(|arg| arg.is_tainted));
        if let Some(mut lanes) = self.move_data(func, inst, args)? {
            for lane in lanes.iter_mut().filter(|_| self.poison == Poison::Spreads) {
                *lane = Lane::of(lane.value(), self.width(node.ty));
            }
            return Ok(Datum { lanes, is_tainted });
        }
        let widths = [func[node.arg(0)].ty, node.ty].map(|ty| self.width(ty));
        let mut lanes = Vec::new();
        for lane in 0..node.ty.lanes() as usize {
            let args: Vec<Lane> = args.iter().map(|arg| arg.lanes[lane % arg.lanes.len()]).collect();
            let (result, broken) = apply(node.op, node.flags, &args, widths, self.poison)?;
            if self.depth == 0 {
                *self.broken.entry(inst).or_default() |= broken;
            }
            lanes.push(result);
        }
        Ok(Datum { lanes, is_tainted })
    }

    /// The operations that compute nothing.
    fn move_data(&mut self, func: &Function, inst: Value, args: &[Datum]) -> Result<Option<Vec<Lane>>, Undefined> {
        let Node { op, ty, .. } = func[inst];
        let (scalar, poison) = (|index: usize| args[index].lanes[0].value(), || Lane::of(None, self.width(ty)));
        let all = || args.iter().flat_map(|arg| arg.lanes.clone());
        let bytes_of = |index: usize| -> Vec<Lane> {
            let shifts = (0..self.width(func[func.args(inst)[index]].ty)).step_by(8);
            let byte =
                |lane: Lane, shift| Lane { bits: lane.bits >> shift & 0xff, poison: lane.poison >> shift & 0xff };
            args[index].lanes.iter().flat_map(|&lane| shifts.clone().map(move |shift| byte(lane, shift))).collect()
        };
        let lanes_of = |bytes: Vec<Lane>| {
            let append = |high: Lane, low: &Lane| Lane {
                bits: high.bits << 8 | low.bits,
                poison: high.poison << 8 | low.poison,
            };
            let lane = |bytes: &[Lane]| bytes.iter().rev().fold(Lane::default(), append);
            bytes.chunks(self.width(ty).div_ceil(8) as usize).map(lane).collect()
        };
        let address = || scalar(0).filter(|address| address % func[inst].access().align() == 0).ok_or(Undefined);
        Ok(Some(match op {
            Op::BuildVector => all().collect(),
            Op::ExtractElement => {
                vec![scalar(1).and_then(|lane| args[0].lanes.get(lane as usize).copied()).unwrap_or(poison())]
            }
            Op::InsertElement => {
                let new =
                    |(lane, &old)| scalar(2).map_or(poison(), |at| if lane == at { args[1].lanes[0] } else { old });
                (0..).zip(&args[0].lanes).map(new).collect()
            }
            Op::Shuffle => {
                func.shuffle_mask(inst).iter().map(|&lane| all().nth(lane as usize).unwrap_or(poison())).collect()
            }
            Op::Bitcast => lanes_of(bytes_of(0)),
            Op::Freeze => all().map(|lane| if lane.poison == 0 { lane } else { self.junk(ty) }).collect(),
            Op::Load => {
                let size = self.module.layout.store_size(ty) as usize;
                lanes_of((address()?..).take(size).map(|address| byte_at(&self.memory, address)).collect())
            }
            Op::Store => {
                self.memory.extend((address()?..).zip(bytes_of(1)));
                Vec::new()
            }
            Op::Intrinsic(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => {
                let (from, length) = (scalar(1).ok_or(Undefined)?, scalar(2).ok_or(Undefined)?);
                let fill = (op == Op::Intrinsic(Intrinsic::Memset)).then_some(args[1].lanes[0]);
                let bytes =
                    Vec::from_iter((0..length).map(|at| fill.unwrap_or_else(|| byte_at(&self.memory, from + at))));
                self.memory.extend((address()?..).zip(bytes));
                Vec::new()
            }
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => Vec::new(),
            Op::Alloca => {
                self.stack += 64;
                vec![Lane { bits: self.stack, poison: 0 }]
            }
            Op::Call => {
                let symbol = func[func.args(inst)[0]].symbol().expect("the call is direct");
                self.depth += 1;
                let result = self.call(&crate::read_body(self.module, self.bodies, symbol), &args[1..])?;
                self.depth -= 1;
                result.lanes
            }
            _ => return Ok(None),
        }))
    }
}
