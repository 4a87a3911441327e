//! Typed buffer accesses, which convert between a format in memory and 32 or 16 bits in each register.

use planish_amdgpu_isa::{Flags, Format as Encoding, Gpu, Role};

use super::data::{NO_DATA, set_lane, whole_lane};
use super::{Action, Context, Flow, access};
use crate::chip::Chip;
use crate::instruction::{Addresses, Addressing, Descriptor, Kind, Site};
use crate::number::{Format, Round, low_bits, sign_extend};
use crate::rules::Violation;
use crate::wave::lanes_of;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    /// From 0 or -1 to 1.
    Normalised,
    /// An integer in memory, and a float in the register.
    Scaled,
    Integer,
    Float,
}

/// How an element lies in memory.
struct Element {
    /// The first bit and the width of each component.
    fields: Vec<(u32, u32)>,
    number: Number,
    signed: bool,
    /// The register holds 16 bits of each component.
    is_narrow: bool,
}

impl Element {
    /// `None` for the invalid format, whose loads give zero and whose stores do nothing.
    fn of(gpu: Gpu, code: u32, is_narrow: bool) -> Option<Self> {
        let name = gpu.buffer_format(code)?;
        let (widths, number) = name.rsplit_once('_')?;
        // A name starts with the highest component.
        let (widths, mut fields) = (widths.rsplit('_').map(|width| width.parse().ok()), Vec::new());
        for width in widths {
            fields.push((fields.last().map_or(0, |(start, width)| start + width), width?));
        }
        let (signed, number) = match number.split_at(1) {
            (sign, "NORM") => (sign == "S", Number::Normalised),
            (sign, "SCALED") => (sign == "S", Number::Scaled),
            (sign, "INT") => (sign == "S", Number::Integer),
            _ => (false, Number::Float),
        };
        Some(Self { fields, number, signed, is_narrow })
    }

    fn bytes(&self) -> usize {
        self.fields.iter().map(|&(_, width)| width as usize).sum::<usize>() / 8
    }

    fn register_format(&self) -> Format {
        if self.is_narrow { Format::F16 } else { Format::F32 }
    }

    fn one(&self) -> u32 {
        if self.number == Number::Integer { 1 } else { self.register_format().encode(1.0, Round::Nearest, false) }
    }

    fn largest(&self, width: u32) -> f64 {
        low_bits(width - u32::from(self.signed)) as f64
    }

    fn load(&self, element: u128, component: usize) -> u32 {
        let Some(&(start, width)) = self.fields.get(component) else { return 0 };
        let bits = (element >> start) as u64 & low_bits(width);
        let whole = if self.signed { sign_extend(bits, width) } else { bits as i64 };
        let (real, round) = match (self.number, width) {
            (Number::Integer, _) => return whole as u32,
            (Number::Float, 32) if !self.is_narrow => return bits as u32,
            (Number::Float, 32) => (Format::F32.decode(bits as u32), Round::Zero),
            // The floats of 10 and 11 bits are halves with no sign and a shorter fraction.
            (Number::Float, _) => (Format::F16.decode((bits as u32) << 15u32.saturating_sub(width)), Round::Nearest),
            (Number::Scaled, _) => (whole as f64, Round::Nearest),
            (Number::Normalised, _) => ((whole as f64 / self.largest(width)).max(-1.0), Round::Nearest),
        };
        self.register_format().encode(real, round, false)
    }

    fn store(&self, value: u32, component: usize) -> u128 {
        let (start, width) = self.fields[component];
        let (real, most) = (self.register_format().decode(value), self.largest(width));
        let clamped = |x: f64| x.clamp(if self.signed { -most - 1.0 } else { 0.0 }, most) as i64 as u64;
        let register_bits = if self.is_narrow { 16 } else { 32 };
        let bits = match (self.number, width) {
            (Number::Integer, _) if self.signed => clamped(sign_extend(value.into(), register_bits) as f64),
            (Number::Integer, _) => clamped((u64::from(value) & low_bits(register_bits)) as f64),
            (Number::Float, 32) if !self.is_narrow => value.into(),
            (Number::Float, 32) => Format::F32.encode(real, Round::Nearest, false).into(),
            (Number::Float, 16) => Format::F16.encode(real, Round::Zero, false).into(),
            (Number::Float, _) if real < 0.0 => 0,
            (Number::Float, _) => (Format::F16.encode(real, Round::Zero, false) >> (15 - width)).into(),
            (Number::Scaled, _) => clamped(real),
            (Number::Normalised, _) => clamped((real.clamp(-1.0, 1.0) * most).round_ties_even()),
        };
        u128::from(bits & low_bits(width)) << start
    }
}

struct Typed {
    gpu: Gpu,
    addressing: Addressing,
    descriptor: u8,
    /// An instruction with a format of its own also takes the components in order.
    format: Option<u32>,
    components: usize,
    /// The data's first register, in the wave's file and as the checks number it.
    register: u16,
    unit: u16,
    /// For 16-bit data, the half that holds the first component.
    half: Option<usize>,
}

pub fn action(site: &Site) -> Option<Action> {
    let is_load = site.opcode.is(Flags::LOAD);
    let data = site.slot(if is_load { Role::Vdst } else { Role::Vdata })?.operand;
    let typed = Typed {
        gpu: site.gpu,
        addressing: Addressing::of(site)?,
        descriptor: site.scalar_target(site.slot(Role::Srsrc)?)?.first,
        format: (site.opcode.format() == Encoding::Mtbuf).then(|| site.modifiers.format().into()),
        components: site.name.rsplit('_').next()?.len(),
        register: site.layout.vector(data)?,
        unit: data.unit()?,
        half: site.name.contains("d16").then(|| site.name.contains("_hi_").into()),
    };
    let run = if is_load { Typed::load } else { Typed::store };
    Some(Box::new(move |cx| run(&typed, cx).map(|()| Flow::Continue)))
}

impl Typed {
    /// The element, and for each component of the registers: 0 or 1 for that constant, or 4 to 7 for one in memory.
    fn layout(&self, cx: &Context) -> (Option<Element>, [usize; 4]) {
        let descriptor = Descriptor::read(cx.wave, self.descriptor);
        let (format, selects) = match self.format {
            Some(format) => (format, [4, 5, 6, 7]),
            None => (descriptor.format(Chip::of(self.gpu)), descriptor.selects()),
        };
        (Element::of(self.gpu, format, self.half.is_some()), selects)
    }

    /// The offset of a component's register, its first bit there, and a mask of its width.
    fn place(&self, component: usize) -> (u16, u32, u32) {
        match self.half.map(|first| first + component) {
            Some(half) => (half as u16 / 2, half as u32 % 2 * 16, 0xffff),
            None => (component as u16, 0, u32::MAX),
        }
    }

    fn registers(&self) -> usize {
        usize::from(self.place(self.components - 1).0) + 1
    }

    fn load(&self, cx: &mut Context) -> Result<(), Violation> {
        let ((element, selects), mut data) = (self.layout(cx), NO_DATA);
        if let Some(element) = &element {
            let mut room = Addresses::NONE;
            let all = access::addresses(cx, &self.addressing, element.bytes(), &mut room)?;
            all.drop_partial_lanes();
            access::read(cx, all, element.bytes(), Kind::Read, &mut data)?;
        }
        for (component, select) in selects.into_iter().enumerate().take(self.components) {
            let ((offset, shift, mask), exec) = (self.place(component), cx.wave.exec());
            let register = cx.wave.tuple_mut(self.register + offset, 1);
            for lane in lanes_of(exec) {
                let value = element.as_ref().map_or(0, |element| match select {
                    1 => element.one(),
                    4.. => element.load(whole_lane(&data, lane), select - 4),
                    _ => 0,
                });
                register[lane] = register[lane] & !(mask << shift) | (value & mask) << shift;
            }
        }
        cx.taint.clear_tuple(self.unit, self.registers(), cx.wave.exec());
        Ok(())
    }

    fn store(&self, cx: &mut Context) -> Result<(), Violation> {
        let (Some(element), selects) = self.layout(cx) else { return Ok(()) };
        // What the instruction lacks of the format is zero, or on gfx12 its first component again.
        let spare = (Chip::of(self.gpu) == Chip::Rdna4).then_some(0);
        let mut data = NO_DATA;
        for lane in lanes_of(cx.wave.exec()) {
            let field = |field: usize| {
                let component = selects[..self.components].iter().position(|&select| select == 4 + field).or(spare);
                let value = component
                    .map(|component| self.place(component))
                    .map_or(0, |(offset, shift, mask)| cx.wave.tuple(self.register + offset, 1)[lane] >> shift & mask);
                element.store(value, field)
            };
            set_lane::<16>(&mut data, lane, &(0..element.fields.len()).map(field).sum::<u128>().to_le_bytes());
        }
        let mut room = Addresses::NONE;
        let all = access::addresses(cx, &self.addressing, element.bytes(), &mut room)?;
        all.drop_partial_lanes();
        let units: Vec<_> = (self.unit..).take(self.registers()).collect();
        let values = |lane| whole_lane(&data, lane);
        cx.core.sinks.extend(cx.taint.store(cx.address, all, [&units, &[]], values));
        access::write(cx, all, element.bytes(), &data, Kind::Write, &[])
    }
}
