//! Adds the product of two matrices to a third, all held as planes.
//!
//! Each sum takes its terms in the order of K, however the host's registers are filled.

use super::arrangement::Places;
use super::operand::{Planes, SPAN, single};
use crate::instruction::Shape;
use crate::number::Type;
use crate::simd::{Simd, vectorised};
use crate::wave::MAX_LANES;

/// Where the sums start from and go to. Each is found by its place among planes.
pub trait Sums {
    fn load<const N: usize>(&self, place: usize) -> [f64; N];
    fn store<const N: usize>(&mut self, place: usize, sums: &[f64; N]);
}

impl Sums for &mut Planes {
    #[inline(always)]
    fn load<const N: usize>(&self, place: usize) -> [f64; N] {
        *self.numbers()[place % SPAN..].first_chunk().expect("a row")
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, place: usize, sums: &[f64; N]) {
        self.numbers_mut()[place % SPAN..][..N].copy_from_slice(sums);
    }
}

/// C and D of `f32`, used in their registers. They are the same tuple, or do not overlap.
pub struct Singles<'a> {
    pub words: &'a mut [u32],
    pub lanes: usize,
    /// The first word of each.
    pub c: usize,
    pub d: usize,
}

impl Singles<'_> {
    #[inline(always)]
    fn word(&self, place: usize) -> usize {
        place / MAX_LANES * self.lanes + place % MAX_LANES
    }
}

impl Sums for Singles<'_> {
    #[inline(always)]
    fn load<const N: usize>(&self, place: usize) -> [f64; N] {
        let mut sums = [0.0; N];
        for (sum, &word) in sums.iter_mut().zip(&self.words[self.c + self.word(place)..][..N]) {
            *sum = f32::from_bits(word).into();
        }
        sums
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, place: usize, sums: &[f64; N]) {
        let first = self.d + self.word(place);
        for (word, &sum) in self.words[first..][..N].iter_mut().zip(sums) {
            *word = single(sum);
        }
    }
}

pub fn dense(simd: Simd, shape: &Shape, places: &Places, [a, b]: [&Planes; 2], d: impl Sums) {
    vectorised!(simd, move |simd| {
        let (n, add) = (shape.n, |x, y, sum| simd.add_exact_product(x, y, sum));
        // Only gfx11 spaces out the rows of a block. A constant stride frees a host register for each.
        let stride = usize::from(places.rows[1].a - places.rows[0].a) % 8;
        match (shape.m, n, simd.sums_in_registers()) {
            _ if shape.d == Type::Double => tiles::<4, 4>([n, stride], places, a, b, d, f64::mul_add),
            (_, 4, _) => tiles::<4, 4>([n, stride], places, a, b, d, add),
            (_, _, ..128) => tiles::<2, 16>([n, stride], places, a, b, d, add),
            (4, _, _) => tiles::<4, 16>([n, stride], places, a, b, d, add),
            (_, 16, _) if stride == 2 => tiles::<8, 16>([n, 2], places, a, b, d, add),
            (_, 16, _) => tiles::<8, 16>([n, 1], places, a, b, d, add),
            _ => tiles::<4, 32>([n, 1], places, a, b, d, add),
        }
    });
}

/// Repeats a statement for each row of a tile. The compiler would leave so long a loop rolled, and its sums in memory.
macro_rules! each_row {
    ($row:ident < $rows:ident => $body:expr) => {
        each_row!($row < $rows => $body; 0 1 2 3 4 5 6 7)
    };
    ($row:ident < $rows:ident => $body:expr; $($index:literal)*) => {$(
        if const { $index < $rows } {
            let $row = $index % $rows;
            $body;
        }
    )*};
}

/// Works on `ROWS` by `COLUMNS` sums at a time. `ROWS` must divide those of a block, which are `stride` apart in A.
#[inline(always)]
fn tiles<const ROWS: usize, const COLUMNS: usize>(
    [n, stride]: [usize; 2],
    places: &Places,
    a: &Planes,
    b: &Planes,
    mut d: impl Sums,
    add_product: impl Fn(f64, f64, f64) -> f64,
) {
    for starts in places.rows.as_chunks::<ROWS>().0 {
        let a = a.span(starts[0].a.into());
        for column in (0..n / COLUMNS).map(|strip| strip * COLUMNS) {
            let (b, mut sums) = (b.span(usize::from(starts[0].b) + column), [[0.0; COLUMNS]; ROWS]);
            each_row!(row < ROWS => sums[row] = d.load(usize::from(starts[row].d) + column));
            for (&a_step, &b_step) in places.a_steps.iter().zip(&places.b_steps) {
                // A step is a multiple of the row's length, which the mask tells the compiler.
                let b_row = &b[usize::from(b_step) & (SPAN - COLUMNS)..][..COLUMNS];
                each_row!(row < ROWS => {
                    let x = a[usize::from(a_step) % SPAN + row * stride];
                    for (sum, &y) in sums[row].iter_mut().zip(b_row) {
                        *sum = add_product(x, y, *sum);
                    }
                });
            }
            each_row!(row < ROWS => d.store(usize::from(starts[row].d) + column, &sums[row]));
        }
    }
}

/// A holds two of every four elements, and `index`, which lies as A does, gives each one's place among the four.
pub fn sparse(simd: Simd, shape: &Shape, places: &Places, [a, b, index]: [&Planes; 3], d: &mut Planes) {
    const COLUMNS: usize = 16;
    let (a, b, index, d) = (a.numbers(), b.numbers(), index.numbers(), d.numbers_mut());
    vectorised!(simd, |simd| {
        for (start, column) in
            places.rows.iter().flat_map(|start| (0..shape.n).step_by(COLUMNS).map(move |column| (start, column)))
        {
            let d_row: &mut [f64; COLUMNS] = d[usize::from(start.d) + column..].first_chunk_mut().expect("a row of D");
            let mut sums = *d_row;
            for (k, &step) in places.a_steps.iter().enumerate() {
                let at = usize::from(start.a + step);
                let b_start = usize::from(start.b + places.b_steps[k / 2 * 4 + index[at] as usize]) + column;
                for (sum, &y) in sums.iter_mut().zip(&b[b_start..][..COLUMNS]) {
                    *sum = simd.add_exact_product(a[at], y, *sum);
                }
            }
            *d_row = sums;
        }
    });
}
