//! Compiles a piece of code once for each vector unit that a host may have.
//!
//! An instruction takes [`Simd::best`] when it is decoded, and does its loops over lanes inside [`Simd::run`]. Every
//! unit must give the same bits. Hosts and compilers differ in which NaN arithmetic returns, so no result may keep one.

/// A vector unit that this host has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Simd(Level);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Defines a function that calls its argument with these features on, and one that says whether the host has them.
#[cfg(target_arch = "x86_64")]
macro_rules! level {
    ($level:ident, $with:ident, $has:ident: $($feature:tt)*) => {
        $(#[target_feature(enable = $feature)])*
        fn $with<R>(work: impl FnOnce(Simd) -> R) -> R {
            work(Simd(Level::$level))
        }

        fn $has() -> bool {
            $(is_x86_feature_detected!($feature))&&*
        }
    };
}

#[cfg(target_arch = "x86_64")]
level!(Avx2, with_avx2, has_avx2: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt");
#[cfg(target_arch = "x86_64")]
level!(Avx512, with_avx512, has_avx512: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"
    "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");

#[cfg(test)]
thread_local!(static FORCED: std::cell::Cell<Option<Simd>> = const { std::cell::Cell::new(None) });

impl Simd {
    /// The host's units, from the narrowest.
    fn all() -> impl Iterator<Item = Self> {
        let levels = [
            Some(Level::Baseline),
            #[cfg(target_arch = "x86_64")]
            has_avx2().then_some(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            has_avx512().then_some(Level::Avx512),
        ];
        levels.into_iter().flatten().map(Self)
    }

    pub fn best() -> Self {
        static BEST: std::sync::OnceLock<Simd> = std::sync::OnceLock::new();
        #[cfg(test)]
        if let Some(forced) = FORCED.get() {
            return forced;
        }
        *BEST.get_or_init(|| Self::all().last().unwrap_or(Self(Level::Baseline)))
    }

    /// Runs `test` once for each of the host's units, with that one as this thread's best.
    #[cfg(test)]
    pub fn for_each(mut test: impl FnMut(Self)) {
        for simd in Self::all() {
            FORCED.set(Some(simd));
            test(simd);
        }
        FORCED.set(None);
    }

    /// How many `f64` can stay in registers as sums, and leave room for their terms.
    #[inline(always)]
    pub fn sums_in_registers(self) -> usize {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => 128,
            _ => 32,
        }
    }

    /// `a * b + sum` for a product that is exact, so that fusing changes only the speed.
    #[inline(always)]
    pub fn add_exact_product(self, a: f64, b: f64, sum: f64) -> f64 {
        if self.0 == Level::Baseline { a * b + sum } else { a.mul_add(b, sum) }
    }

    /// Eight `f16` as `f64`, if this unit has instructions for that. They more than halve the time to unpack a matrix.
    #[inline(always)]
    #[allow(unsafe_code, unused_variables)]
    pub fn widen_halves(self, halves: [u16; 8]) -> Option<[f64; 8]> {
        #[cfg(target_arch = "x86_64")]
        use std::{arch::x86_64::*, mem::transmute};
        // SAFETY: the host has this level's features, and all bits are valid both as vectors and as arrays.
        match self.0 {
            Level::Baseline => None,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => Some(unsafe {
                let singles = _mm256_cvtph_ps(transmute::<[u16; 8], __m128i>(halves));
                let (low, high) = (_mm256_castps256_ps128(singles), _mm256_extractf128_ps::<1>(singles));
                transmute::<[__m256d; 2], [f64; 8]>([_mm256_cvtps_pd(low), _mm256_cvtps_pd(high)])
            }),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => Some(unsafe {
                transmute::<__m512d, [f64; 8]>(_mm512_cvtps_pd(_mm256_cvtph_ps(transmute::<[u16; 8], __m128i>(halves))))
            }),
        }
    }

    /// Eight `f32` as the nearest `f16`, if this unit has an instruction for that.
    #[inline(always)]
    #[allow(unsafe_code, unused_variables)]
    pub fn narrow_to_halves(self, singles: [u32; 8]) -> Option<[u16; 8]> {
        #[cfg(target_arch = "x86_64")]
        use std::{arch::x86_64::*, mem::transmute};
        // SAFETY: as above.
        match self.0 {
            Level::Baseline => None,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => Some(unsafe {
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute::<[u32; 8], __m256>(singles));
                transmute::<__m128i, [u16; 8]>(halves)
            }),
        }
    }

    /// Calls `work` as compiled for this unit, which it is given as a constant.
    ///
    /// Only inlined code gains, so mark the closure and the functions with its loops `#[inline(always)]`.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn run<R>(self, work: impl FnOnce(Self) -> R) -> R {
        // SAFETY: a `Simd` is made only for a level whose features the host has.
        match self.0 {
            Level::Baseline => with_baseline(work),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(work) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

/// Evaluates an expression as compiled for a [`Simd`], or calls a closure with that unit as a constant.
macro_rules! vectorised {
    ($simd:expr, $($capture:ident)? |$unit:ident| $work:expr) => {
        $simd.run(#[inline(always)] $($capture)? |$unit| $work)
    };
    ($simd:expr, $work:expr) => {
        $simd.run(
            #[inline(always)]
            |_| $work,
        )
    };
}
pub(crate) use vectorised;

/// Asks the host to bring the start of a value into its caches.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let _start = std::ptr::from_ref(value).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    for offset in [0, 64, 128] {
        // SAFETY: every x86-64 has the instruction, and it faults on no address.
        unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_start.wrapping_add(offset)) }
    }
}

/// Out of line like the others, so that its stack frame is not every caller's.
#[inline(never)]
fn with_baseline<R>(work: impl FnOnce(Simd) -> R) -> R {
    work(Simd(Level::Baseline))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unit_can_be_forced_and_is_the_one_that_runs() {
        let mut seen = Vec::new();
        Simd::for_each(|_| seen.push(Simd::best().run(|simd| simd)));
        assert_eq!(seen, Simd::all().collect::<Vec<_>>());
        assert_eq!(seen.last(), Some(&Simd::best()));
    }
}
