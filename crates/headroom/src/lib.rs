//! Turns a lack of memory into an error.
//!
//! Rust aborts when an allocation fails, and a library cannot change that. So wherever the input decides how much
//! memory is about to be taken, the code first asks the system for a bound on it, and gives that back untouched.
//!
//! Cost: a comparison for a small amount, and a few system calls for a large one.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Smaller amounts are taken on trust.
const LEAST: usize = 1 << 20;
/// Linux refuses one block that is larger than its memory, even where it would give several. A bound is generous, so it
/// must meet only hard limits.
const PIECE: usize = 256 << 20;
/// No machine has so much, and asking would take long.
const MOST: u64 = 1 << 42;

static ALLOCATOR_REPORTS: AtomicBool = AtomicBool::new(false);

/// The system will not give so many more bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage(pub usize);

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "out of memory: this may need {} MiB more", self.0.div_ceil(1 << 20))
    }
}

impl std::error::Error for Shortage {}

/// Makes sure that so many more bytes can be allocated.
#[inline]
pub fn ensure(bytes: usize) -> Result<(), Shortage> {
    if bytes < LEAST || can_allocate(bytes) { Ok(()) } else { Err(Shortage(bytes)) }
}

/// As [`ensure`], for code that returns no error: it unwinds, in silence, with the [`Shortage`] as the payload.
#[inline]
pub fn require(bytes: usize) {
    if let Err(shortage) = ensure(bytes) {
        std::panic::resume_unwind(Box::new(shortage));
    }
}

/// For a total that has grown from `before` to `after`: now and then requires `factor` bytes for each of its units.
#[inline]
pub fn require_as_it_grows(before: usize, after: usize, factor: usize) {
    // It asks each time that the total gains about a quarter.
    if (before ^ after) > after / 8 {
        require(after.saturating_mul(factor));
    }
}

/// For a table that gains one entry at a time: now and then requires `factor` bytes for each of its `count`.
#[inline]
pub fn require_for_entries(count: usize, factor: usize) {
    if count % 1024 == 1023 {
        require(count * factor);
    }
}

/// Says that the program's allocator itself reports a failure. That is exact, so no bound is asked for any more.
pub fn leave_to_allocator() {
    ALLOCATOR_REPORTS.store(true, Relaxed);
}

#[cold]
fn can_allocate(bytes: usize) -> bool {
    let piece = |start: usize| {
        let mut piece = Vec::<u8>::new();
        piece.try_reserve_exact(PIECE.min(bytes - start)).map(|()| piece)
    };
    // An allocation that nothing uses would be optimised away.
    ALLOCATOR_REPORTS.load(Relaxed)
        || ((bytes as u64) < MOST
            && std::hint::black_box((0..bytes).step_by(PIECE).map(piece).collect::<Result<Vec<_>, _>>()).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_the_address_space_is_a_shortage() {
        assert_eq!(ensure(8 << 20), Ok(()));
        let payload = std::panic::catch_unwind(|| require_as_it_grows(0, usize::MAX / 2, 3)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&Shortage(usize::MAX)));
    }
}
