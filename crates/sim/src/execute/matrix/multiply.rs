//! Adds the product of two matrices to a third, all held as planes.
//!
//! Each sum takes its terms in the order of K, however the host's registers are filled.

use super::arrangement::{Places, RowStart};
use super::operand::{Planes, SPAN};
use super::shape::Shape;
use crate::execute::Type;
use crate::simd::Simd;

pub fn dense(simd: Simd, shape: &Shape, places: &Places, [a, b]: [&Planes; 2], d: &mut Planes) {
    let (a, b, d) = (a.numbers(), b.numbers(), d.numbers_mut());
    simd.run(
        #[inline(always)]
        |simd| match (shape.n, simd.sums_in_registers()) {
            _ if shape.d == Type::Double => tiles::<4, 4>(shape.n, places, a, b, d, f64::mul_add),
            (4, _) => tiles::<4, 4>(4, places, a, b, d, |x, y, sum| simd.add_exact_product(x, y, sum)),
            (n, ..128) => tiles::<2, 16>(n, places, a, b, d, |x, y, sum| simd.add_exact_product(x, y, sum)),
            (16, _) => tiles::<4, 16>(16, places, a, b, d, |x, y, sum| simd.add_exact_product(x, y, sum)),
            _ => tiles::<4, 32>(32, places, a, b, d, |x, y, sum| simd.add_exact_product(x, y, sum)),
        },
    );
}

/// Works on `ROWS` by `COLUMNS` sums at a time. The rows of a tile are in one block, since no block has fewer than four.
#[inline(always)]
fn tiles<const ROWS: usize, const COLUMNS: usize>(
    n: usize,
    places: &Places,
    a: &[f64],
    b: &[f64],
    d: &mut [f64],
    add_product: impl Fn(f64, f64, f64) -> f64,
) {
    for starts in places.rows.as_chunks::<ROWS>().0 {
        let a_rows = starts.map(|RowStart { a: start, .. }| &a[usize::from(start) % SPAN..][..SPAN]);
        for column in (0..n).step_by(COLUMNS) {
            let b = &b[(usize::from(starts[0].b) + column) % SPAN..][..SPAN];
            let d_start = |row: usize| (usize::from(starts[row].d) + column) % SPAN;
            let mut sums = [[0.0; COLUMNS]; ROWS];
            for (row, sums) in sums.iter_mut().enumerate() {
                sums.copy_from_slice(&d[d_start(row)..][..COLUMNS]);
            }
            for (&a_step, &b_step) in places.a_steps.iter().zip(&places.b_steps) {
                // A step is a multiple of the row's length, which the mask tells the compiler.
                let b_row = &b[usize::from(b_step) & (SPAN - COLUMNS)..][..COLUMNS];
                for (sums, a_row) in sums.iter_mut().zip(a_rows) {
                    let x = a_row[usize::from(a_step) % SPAN];
                    for (sum, &y) in sums.iter_mut().zip(b_row) {
                        *sum = add_product(x, y, *sum);
                    }
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                d[d_start(row)..][..COLUMNS].copy_from_slice(sums);
            }
        }
    }
}

/// A holds two of every four elements, and `index`, which lies as A does, gives each one's place among the four.
pub fn sparse(simd: Simd, shape: &Shape, places: &Places, [a, b, index]: [&Planes; 3], d: &mut Planes) {
    const COLUMNS: usize = 16;
    let (a, b, index, d) = (a.numbers(), b.numbers(), index.numbers(), d.numbers_mut());
    simd.run(
        #[inline(always)]
        |simd| {
            for (start, column) in
                places.rows.iter().flat_map(|start| (0..shape.n).step_by(COLUMNS).map(move |column| (start, column)))
            {
                let d_row: &mut [f64; COLUMNS] =
                    d[usize::from(start.d) + column..].first_chunk_mut().expect("a row of D");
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
        },
    );
}
