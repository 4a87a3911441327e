//! Matrix multiplication: WMMA, SWMMAC, MFMA and SMFMAC.
//!
//! Products are summed in `f64` and rounded once, which is at least as exact as the hardware, whose order is not published.

mod arrangement;
mod multiply;
mod operand;

use planish_amdgpu_isa::Role;

use self::arrangement::{Arrangement, Places};
use self::multiply::Singles;
use self::operand::{Operand, Packing, Planes, Store};
use super::vector::scale_factor;
use super::{Action, Flow};
use crate::chip::Chip;
use crate::instruction::{Shape, Site};
use crate::number::{Type, low_bits};
use crate::simd::{Simd, vectorised};
use crate::wave::{MAX_LANES, Wave, map_lanes};

struct Product {
    simd: Simd,
    shape: Shape,
    places: Places,
    a: Operand,
    b: Operand,
    c: Operand,
    /// The lane whose B each lane sees, unless that is its own.
    b_source: Option<fn(usize) -> usize>,
    /// For each element of a sparse A, its place among four.
    index: Option<Operand>,
    /// The exponents of A and of B.
    scales: Vec<Operand>,
    target: u16,
    saturate: bool,
}

/// Room for the elements of one instruction. It is large, so the first to run makes it.
#[derive(Default)]
pub struct Workspace(Vec<Planes>);

pub fn action(site: &Site) -> Option<Action> {
    let product = Product::new(site)?;
    Some(Box::new(move |cx| {
        product.run(cx.wave, &mut cx.core.matrices);
        Ok(Flow::Continue)
    }))
}

/// The bits of `neg` and `neg_hi`, for float matrices. On C, `neg_hi` takes the absolute value.
fn negations(site: &Site, shape: &Shape) -> (u8, u8) {
    match shape.d {
        Type::Double if site.chip >= Chip::Cdna3 => (site.modifiers.blgp(), site.modifiers.blgp() & 3),
        _ if site.chip.is_cdna() || !shape.d.is_float() => (0, 0),
        _ => (site.modifiers.neg(), site.modifiers.neg_hi()),
    }
}

impl Product {
    fn new(site: &Site) -> Option<Self> {
        let at = Arrangement::of(site)?;
        let (shape, places, (neg, neg_hi)) = (at.shape, at.places(), negations(site, &at.shape));
        let operand = |role, packing @ Packing { ty, .. }| {
            let slot = site.slot(role)?;
            let store = site.vector(role).map(Store::Tuple).or_else(|| site.constant_as(slot, ty).map(Store::Splat))?;
            let [low, high] = [neg, neg_hi].map(|bits| ty.is_float() && bits & slot.bit != 0);
            let is_c = role == Role::Src2;
            Some(Operand { store, packing, negate: [low, if is_c { low } else { high }], absolute: is_c && high })
        };
        let scales = [(Role::Src3, 0), (Role::Src4, 1)].into_iter().filter(|&(role, _)| site.slot(role).is_some());
        let [a, b, d] = at.packings(&places);
        Some(Self {
            simd: Simd::best(),
            shape,
            places,
            a: operand(Role::Src0, a)?,
            b: operand(Role::Src1, b)?,
            c: operand(if shape.sparse { Role::Vdst } else { Role::Src2 }, d)?,
            b_source: at.b_source(),
            index: if shape.sparse { Some(operand(Role::Src2, at.index(a))?) } else { None },
            scales: scales.map(|(role, side)| operand(role, at.scale(side))).collect::<Option<_>>()?,
            target: site.vector(Role::Vdst)?,
            saturate: site.modifiers.clamp(),
        })
    }

    fn run(&self, wave: &mut Wave, Workspace(planes): &mut Workspace) {
        if planes.is_empty() {
            allocate(planes);
        }
        let (Self { simd, shape, places, .. }, [a, b, d, extra]) = (self, &mut planes[..]) else { unreachable!() };
        self.a.read(*simd, wave, a);
        self.b.read(*simd, wave, b);
        if let Some(source) = self.b_source {
            for plane in b.numbers_mut().as_chunks_mut::<MAX_LANES>().0.iter_mut().take(self.b.packing.count.into()) {
                *plane = std::array::from_fn(|lane| plane[source(lane)]);
            }
        }
        for ((elements, steps), exponents) in
            [(&mut *a, &places.a_steps), (&mut *b, &places.b_steps)].into_iter().zip(&self.scales)
        {
            exponents.read(*simd, wave, extra);
            self.scale(elements, steps, extra);
        }
        if shape.xf32 {
            for plane in a.0[..self.a.packing.count.into()].iter_mut().chain(&mut b.0[..self.b.packing.count.into()]) {
                vectorised!(simd, map_lanes!(plane, |x, _, _| f64::from_bits(x.to_bits() & !low_bits(42))));
            }
        }
        if let Some(c) = self.c_in_place() {
            let (lanes, words) = (wave.lanes(), wave.tuple_mut(0, wave.spare.into()));
            let sums = Singles { words, lanes, c: usize::from(c) * lanes, d: usize::from(self.target) * lanes };
            return multiply::dense(*simd, shape, places, [a, b], sums);
        }
        self.c.read(*simd, wave, d);
        match &self.index {
            Some(index) => {
                index.read(*simd, wave, extra);
                multiply::sparse(*simd, shape, places, [a, b, extra], d);
            }
            None => multiply::dense(*simd, shape, places, [a, b], &mut *d),
        }
        self.c.packing.write(*simd, d, self.saturate, wave, self.target);
    }

    /// The first register of C, if the sums can go straight from there to D.
    fn c_in_place(&self) -> Option<u16> {
        let Operand { store: Store::Tuple(first), packing, negate: [false, false], absolute: false } = self.c else {
            return None;
        };
        let is_apart = first == self.target || first.abs_diff(self.target) >= packing.count;
        (is_apart && packing.ty == Type::F32 && !self.shape.sparse).then_some(first)
    }

    /// Scaled matrices are square and have one block, so at each of `steps` is a run of `n` elements with the same K.
    fn scale(&self, elements: &mut Planes, steps: &[u16], exponents: &mut Planes) {
        let n = self.shape.n;
        vectorised!(self.simd, {
            map_lanes!(exponents.0[0], |exponent, _, _| scale_factor(exponent));
            for (k, &step) in steps.iter().enumerate() {
                let runs = elements.numbers_mut()[step.into()..][..n].as_chunks_mut::<16>().0.iter_mut();
                for (run, &factors) in runs.zip(exponents.numbers()[n * (k / 32)..].as_chunks::<16>().0) {
                    run.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
                }
            }
        });
    }
}

#[cold]
fn allocate(planes: &mut Vec<Planes>) {
    planes.resize_with(4, || Planes::ZERO);
}

#[cfg(test)]
mod tests {
    use planish_amdgpu_isa::{Flags, Gpu};

    use super::*;
    use crate::execute::vector::samples;

    #[test]
    fn every_vector_unit_gives_the_same_bits() {
        let (mut random, mut space, mut compared) = (planish_testing::random(), Workspace::default(), 0);
        for gpu in ["gfx950", "gfx1100", "gfx1201"].map(|name| Gpu::new(name, "").unwrap()) {
            for site in samples::sites(gpu, |opcode| opcode.is(Flags::MATRIX), 0, &mut random) {
                let (seed, mut results) = (random.u64(..), Vec::new());
                Simd::for_each(|_| {
                    let mut wave = samples::wave(gpu, 80, seed);
                    Product::new(&site).inspect(|product| product.run(&mut wave, &mut space));
                    results.push(samples::results(&wave));
                });
                assert!(results.iter().all(|result| *result == results[0]), "{}", site.name);
                compared += usize::from(results[0] != samples::results(&samples::wave(gpu, 80, seed)));
            }
        }
        assert!(compared > 80, "{compared}");
    }
}
