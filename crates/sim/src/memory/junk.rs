//! What registers and memory hold before anything writes them.

/// The contents of whatever the program has not written.
#[derive(Clone, Copy)]
pub enum Junk {
    /// The same on every run, and nothing that looks like data.
    Varied(u32),
    Constant(u32),
}

impl Default for Junk {
    fn default() -> Self {
        Self::Varied(0)
    }
}

impl Junk {
    pub fn for_group(self, index: u64) -> Self {
        if let Self::Varied(_) = self { Self::Varied((index as u32).wrapping_mul(0x85eb_ca6b)) } else { self }
    }

    pub fn words<const N: usize>(&mut self) -> [u32; N] {
        const STEP: u32 = 0x9e37_79b9;
        match *self {
            Self::Constant(word) => [word; N],
            Self::Varied(start) => {
                *self = Self::Varied(start.wrapping_add(STEP.wrapping_mul(N as u32)));
                std::array::from_fn(|index| start.wrapping_add(STEP.wrapping_mul(index as u32)) ^ 0xdead_beef)
            }
        }
    }

    pub fn bytes(&mut self, size: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(size.next_multiple_of(64));
        while bytes.len() < size {
            bytes.extend_from_slice(self.words::<16>().map(u32::to_le_bytes).as_flattened());
        }
        bytes.truncate(size);
        bytes
    }
}
