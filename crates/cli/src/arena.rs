//! The command's allocator: the first few megabytes are handed out in order, and never taken back.
//!
//! A kernel compiles in a millisecond, in a process that has no memory to reuse yet. `malloc` and the faults of fresh
//! pages took a tenth of that; here a huge page takes the place of some hundreds of faults. A larger job goes on with
//! the system's allocator, whose heap gets huge pages too. If that fails, the command ends with an error, where Rust would abort.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HUGE_PAGE: usize = 2 << 20;
const CAPACITY: usize = 2 * HUGE_PAGE;
/// A larger block would leave too little for the others.
const LARGEST: usize = CAPACITY / 8;

struct Arena {
    /// With room to start on a huge page, which a loader does not guarantee.
    bytes: UnsafeCell<[u8; CAPACITY + HUGE_PAGE]>,
    used: AtomicUsize,
}

// SAFETY: `used` only grows, and each byte below it was handed to one owner.
unsafe impl Sync for Arena {}

#[global_allocator]
static ARENA: Arena = Arena { bytes: UnsafeCell::new([0; _]), used: AtomicUsize::new(0) };

impl Arena {
    #[inline]
    fn start(&self) -> *mut u8 {
        self.bytes.get().cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE))
    }

    #[inline]
    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.start().addr()) < CAPACITY
    }

    /// A block that is all zero, since no byte is handed out twice.
    #[inline]
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let aligned = |used: usize| (used + layout.align() - 1) & !(layout.align() - 1);
        let fits = layout.size().max(layout.align()) <= LARGEST;
        let end = |used| Some(aligned(used) + layout.size()).filter(|&end| fits && end <= CAPACITY);
        let used = self.used.fetch_update(Relaxed, Relaxed, end).ok()?;
        if used == 0 {
            ask_for_huge_pages(self.start(), CAPACITY);
        }
        Some(self.start().wrapping_add(aligned(used)))
    }
}

#[cold]
fn ask_for_huge_pages(start: *mut u8, length: usize) {
    const MADV_HUGEPAGE: i32 = 14;
    unsafe extern "C" {
        fn madvise(start: *mut u8, length: usize, advice: i32) -> i32;
    }
    // SAFETY: this advice changes no content. If it is refused, pages are merely small.
    unsafe { madvise(start, length, MADV_HUGEPAGE) };
}

/// Faults took a third of a large compile, since glibc maps each large block anew and gives memory back early. Here it
/// keeps all in its heap, which grows in large steps, and each step gets huge pages.
#[cfg(target_env = "gnu")]
mod heap {
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    const M_TRIM_THRESHOLD: i32 = -1;
    const M_TOP_PAD: i32 = -2;
    const M_MMAP_THRESHOLD: i32 = -3;

    unsafe extern "C" {
        fn sbrk(increment: isize) -> *mut u8;
        safe fn mallopt(parameter: i32, value: i32) -> i32;
    }

    #[inline]
    pub fn follow() {
        static END: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());
        // SAFETY: with no increment it only gives the end of the heap.
        let (known, end) = (END.load(Relaxed), unsafe { sbrk(0) });
        if known == end {
            return;
        }
        END.store(end, Relaxed);
        if known.is_null() {
            mallopt(M_TRIM_THRESHOLD, 256 << 20);
            mallopt(M_TOP_PAD, 64 << 20);
            mallopt(M_MMAP_THRESHOLD, 32 << 20);
        } else if known < end {
            super::ask_for_huge_pages(known, end.addr() - known.addr());
        }
    }

    pub fn take_small_steps() {
        mallopt(M_TOP_PAD, 0);
    }
}

#[cfg(not(target_env = "gnu"))]
mod heap {
    pub fn follow() {}
    pub fn take_small_steps() {}
}

// SAFETY: a block is either a part of the arena that nothing else has, or the system's; its address tells which.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.take(layout).unwrap_or_else(|| given(|| unsafe { System.alloc(layout) }))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.take(layout).unwrap_or_else(|| given(|| unsafe { System.alloc_zeroed(layout) }))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.holds(block) {
            unsafe { System.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !self.holds(block) {
            return given(|| unsafe { System.realloc(block, layout, size) });
        }
        if size <= layout.size() {
            return block;
        }
        unsafe {
            let larger = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            larger.copy_from_nonoverlapping(block, layout.size());
            larger
        }
    }
}

/// The system's block. If there is none, no file has its name yet, so the command can simply end.
#[inline]
fn given(ask: impl Fn() -> *mut u8) -> *mut u8 {
    let mut block = ask();
    if block.is_null() {
        heap::take_small_steps();
        block = ask();
    }
    heap::follow();
    if block.is_null() { out_of_memory() } else { block }
}

#[cold]
fn out_of_memory() -> ! {
    const MESSAGE: &[u8] = b"error: out of memory\n";
    unsafe extern "C" {
        fn write(file: i32, bytes: *const u8, count: usize) -> isize;
        safe fn _exit(status: i32) -> !;
    }
    // Nothing here may allocate, or take a lock that the failed allocation's caller holds.
    // SAFETY: the count is that of the bytes.
    unsafe { write(2, MESSAGE.as_ptr(), MESSAGE.len()) };
    _exit(1)
}
