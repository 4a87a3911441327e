//! Turns constants into the bytes and addresses of a variable's initial data.

use cranelift_entity::EntityRef;
use planish_ir::{DataAddress, Initializer, Op, Result, SymbolId, Value};

use super::Builder;
use crate::MAX_DATA_BYTES;

/// Initial data, written in order of offset.
#[derive(Default)]
pub struct Data {
    /// The variable only tells the compiler about other symbols, as `llvm.used` does, and is never emitted.
    is_directive: bool,
    bytes: Vec<u8>,
    addresses: Vec<DataAddress>,
    /// What the function's first values come to. Each follows its operands.
    sums: Vec<Option<Sum>>,
}

impl Data {
    pub fn new(is_directive: bool) -> Self {
        Data { is_directive, ..Data::default() }
    }
}

impl From<Data> for Initializer {
    fn from(Data { bytes, addresses, .. }: Data) -> Self {
        Initializer::Data { bytes, addresses }
    }
}

/// A symbol, or a block of it.
type Place = (SymbolId, Option<u32>);

/// What a relocation can express.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Place>,
    minus: Option<Place>,
    addend: i64,
}

impl Sum {
    fn number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }

    fn add(self, other: Sum) -> Option<Sum> {
        let either = |a: Option<Place>, b: Option<Place>| a.and(b).is_none().then_some(a.or(b));
        let addend = self.addend.wrapping_add(other.addend);
        Some(Sum { plus: either(self.plus, other.plus)?, minus: either(self.minus, other.minus)?, addend })
    }
}

impl Builder<'_> {
    pub fn store_bytes(&self, data: &mut Data, offset: u64, bytes: &[u8]) -> Result<()> {
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            let place = self.room(data, offset, last + 1)?;
            place.iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        }
        Ok(())
    }

    fn room<'d>(&self, data: &'d mut Data, offset: u64, size: usize) -> Result<&'d mut [u8]> {
        let end = offset.saturating_add(size as u64);
        if end > MAX_DATA_BYTES {
            return self.unsupported("initial data of more than 1 GiB");
        }
        planish_headroom::require_as_it_grows(data.bytes.len(), data.bytes.len().max(end as usize), 3);
        data.bytes.resize(data.bytes.len().max(end as usize), 0);
        Ok(&mut data.bytes[offset as usize..end as usize])
    }

    /// Stores a scalar or a vector, or anything that is all zeros or undefined.
    pub fn store_constant(&self, data: &mut Data, offset: u64, value: Value) -> Result<()> {
        self.store_bits(data, offset, 0, value)
    }

    fn store_bits(&self, data: &mut Data, offset: u64, bit: u32, value: Value) -> Result<()> {
        let (node, layout) = (&self.func[value], &self.module.layout);
        let mut parts = self.func.args(value).iter().zip(0..);
        let (byte, bits) = (offset + u64::from(bit / 8), layout.bits(node.ty));
        let sum = match node.op {
            Op::Zero | Op::Undef | Op::Poison => return Ok(()),
            Op::WideConst | Op::Aggregate | Op::BuildVector => {
                let start = |part, index| bit + index * layout.bits(self.type_of(part));
                return parts.try_for_each(|(&part, index)| self.store_bits(data, offset, start(part, index), part));
            }
            Op::Const => node.bits().map(|bits| Sum { addend: bits as i64, ..Sum::default() }),
            _ => {
                for next in (data.sums.len()..=value.index()).map(Value::new) {
                    data.sums.push(self.evaluate(next, data));
                }
                data.sums[value.index()]
            }
        };
        match sum {
            Some(Sum { plus: None, minus: None, addend }) => {
                self.store_bytes(data, byte, &(u128::from(addend as u64) << (bit % 8)).to_le_bytes())
            }
            Some(Sum { plus: Some((symbol, block)), minus, addend }) if matches!(bits, 8 | 16 | 32 | 64) => {
                let size = bits as u8 / 8;
                self.room(data, byte, size.into())?;
                data.addresses.push(DataAddress { offset: byte, size, symbol, block, addend, relative_to: minus });
                Ok(())
            }
            _ => self.unsupported("initial data that no relocation can express"),
        }
    }

    /// A number comes zero-extended.
    fn evaluate(&self, value: Value, data: &Data) -> Option<Sum> {
        let (node, layout) = (&self.func[value], &self.module.layout);
        let width = layout.bits(node.ty);
        let arg = |index| data.sums[node.arg(index).index()];
        let signed_arg = |index| {
            let (sum, unused) = (arg(index)?, 64 - layout.bits(self.type_of(node.arg(index))));
            Some(Sum { addend: sum.addend << unused >> unused, ..sum })
        };
        let number = |addend| Sum { addend, ..Sum::default() };
        let sum = match node.op {
            Op::Const => return node.bits().map(|bits| number(bits as i64)),
            _ if node.ty.is_vector() || width > 64 || width == 0 => return None,
            Op::Global => Sum { plus: Some((node.symbol()?, None)), ..Sum::default() },
            Op::BlockAddress => Sum { plus: Some((self.func[node.arg(0)].symbol()?, Some(node.data))), ..number(0) },
            _ if self.func.args(value).iter().any(|&arg| layout.bits(self.type_of(arg)) > 64) => return None,
            Op::Add | Op::PtrAdd => signed_arg(0)?.add(signed_arg(1)?)?,
            Op::Sub => {
                let Sum { plus, minus, addend } = signed_arg(1)?;
                signed_arg(0)?.add(Sum { plus: minus, minus: plus, addend: addend.wrapping_neg() })?
            }
            Op::Mul => number(arg(0)?.number()?.wrapping_mul(arg(1)?.number()?)),
            Op::Xor => number(arg(0)?.number()? ^ arg(1)?.number()?),
            Op::Trunc | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::AddrSpaceCast => {
                let (from, sum) = (&self.func[node.arg(0)], arg(0)?);
                let keeps_value = match node.op {
                    // Between spaces of different widths, the address depends on where the program runs.
                    Op::AddrSpaceCast => layout.bits(from.ty) == width || data.is_directive,
                    _ => layout.bits(from.ty) >= width || from.op.is_leaf() || sum.number().is_some(),
                };
                keeps_value.then_some(sum)?
            }
            _ => return None,
        };
        Some(sum.number().map_or(sum, |bits| number(bits & (u64::MAX >> (64 - width)) as i64)))
    }
}
