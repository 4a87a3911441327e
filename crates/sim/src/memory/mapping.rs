//! The host's memory, as kernels are given it. This is the simulator's one foreign boundary.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use planish_headroom::Shortage;

/// How a buffer's owner indexes it, for reports.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Tensor {
    /// The bytes from the start of the buffer to the element whose indices are all zero.
    pub offset: u64,
    pub element_size: u64,
    /// Each extent, with its stride in bytes.
    pub axes: Vec<(u64, i64)>,
}

/// Memory of the caller's, which kernels use in place.
#[derive(Debug)]
pub struct Mapping<'a> {
    pub(super) bytes: HostBytes,
    pub(super) is_writable: bool,
    pub(super) is_relocated: bool,
    pub(super) name: Arc<str>,
    pub(super) tensor: Option<Tensor>,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Mapping<'a> {
    /// Reports call it by `name`.
    pub fn new(name: &str, bytes: &'a mut [u8]) -> Self {
        // SAFETY: the bytes are borrowed for as long as the mapping lasts.
        unsafe { Self::from_raw(name, bytes.as_mut_ptr(), bytes.len(), true) }
    }

    /// A store to it is a fault.
    pub fn read_only(name: &str, bytes: &'a [u8]) -> Self {
        // SAFETY: the same, and nothing writes a mapping that is not writable.
        unsafe { Self::from_raw(name, bytes.as_ptr().cast_mut(), bytes.len(), false) }
    }

    /// # Safety
    ///
    /// The `size` bytes at `start` must be readable, and writable if `is_writable`, during each launch that can reach
    /// the mapping. Meanwhile nothing else may change a byte that the kernel touches, or touch one that it changes.
    /// Mappings may overlap.
    pub unsafe fn from_raw(name: &str, start: *mut u8, size: usize, is_writable: bool) -> Self {
        let bytes = HostBytes { start: start.expose_provenance(), size };
        Self { bytes, is_writable, is_relocated: false, name: name.into(), tensor: None, borrow: PhantomData }
    }

    /// Reports then give an index as well as an offset.
    pub fn with_tensor(self, tensor: Tensor) -> Self {
        Self { tensor: Some(tensor), ..self }
    }

    /// As an argument it then has an address far from any other buffer, so that no overrun can land in a neighbour.
    /// A pointer that the kernel loads from memory still reaches it at the host's address.
    pub fn relocated(self) -> Self {
        Self { is_relocated: true, ..self }
    }

    pub fn address(&self) -> u64 {
        self.bytes.start as u64
    }

    pub fn size(&self) -> usize {
        self.bytes.size
    }

    /// These of its bytes.
    pub(crate) fn part(self, span: Range<usize>) -> Self {
        assert!(span.start <= span.end && span.end <= self.size());
        Self { bytes: HostBytes { start: self.bytes.start + span.start, size: span.len() }, tensor: None, ..self }
    }

    /// A second handle, for a launch that has the owner of this one to itself.
    pub(crate) fn share(&self) -> Mapping<'a> {
        Mapping { name: self.name.clone(), tensor: self.tensor.clone(), ..*self }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.bytes.get()
    }

    pub(crate) fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        self.is_writable.then(|| self.bytes.get_mut())
    }
}

/// The bytes of one [`Mapping`], of a part of one, or of several that overlap.
#[derive(Clone, Copy, Debug)]
pub(super) struct HostBytes {
    pub start: usize,
    pub size: usize,
}

impl HostBytes {
    pub fn end(&self) -> usize {
        self.start + self.size
    }

    fn pointer(&self) -> *mut u8 {
        if self.size == 0 { NonNull::dangling().as_ptr() } else { std::ptr::with_exposed_provenance_mut(self.start) }
    }

    #[inline]
    pub fn get(&self) -> &[u8] {
        // SAFETY: see `Mapping::from_raw`. A launch's regions are disjoint, and last no longer than their mappings.
        unsafe { std::slice::from_raw_parts(self.pointer(), self.size) }
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut [u8] {
        // SAFETY: the same. Callers have checked that the bytes which they change are writable.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.size) }
    }
}

/// Zeroed memory that the simulator owns. It is aligned as a GPU's allocations are, with a gap on either side.
#[derive(Debug)]
pub struct Block {
    allocation: usize,
    size: usize,
}

impl Block {
    const GAP: usize = 4096;

    pub fn new(size: usize) -> Result<Self, Shortage> {
        let layout = Self::layout(size).ok_or(Shortage(size))?;
        // SAFETY: the gaps keep the size above zero.
        let allocation = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        if allocation == 0 { Err(Shortage(size)) } else { Ok(Self { allocation, size }) }
    }

    /// With no alignment of its own, the system hands out zero pages without touching them.
    fn layout(size: usize) -> Option<Layout> {
        Layout::array::<u8>(size.checked_add(3 * Self::GAP)?).ok()
    }

    pub fn holding(bytes: &[u8]) -> Result<Self, Shortage> {
        let mut block = Self::new(bytes.len())?;
        block.fill(bytes);
        Ok(block)
    }

    pub fn fill(&mut self, bytes: &[u8]) {
        self.mapping("").bytes.get_mut().copy_from_slice(bytes);
    }

    pub fn address(&self) -> u64 {
        (self.allocation + Self::GAP).next_multiple_of(Self::GAP) as u64
    }

    /// Its users exclude one another through the device or the launch that owns the block.
    pub fn mapping(&self, name: &str) -> Mapping<'_> {
        let start = std::ptr::with_exposed_provenance_mut(self.address() as usize);
        // SAFETY: the block is borrowed for as long as the mapping lasts.
        unsafe { Mapping::from_raw(name, start, self.size, true) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(layout) = Self::layout(self.size) {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(std::ptr::with_exposed_provenance_mut(self.allocation), layout) }
        }
    }
}
