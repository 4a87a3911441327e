//! What the lanes of a memory instruction load or store.

use crate::number::sign_extend;
use crate::wave::{Lanes, MAX_LANES};

/// Laid out as four registers.
pub type Data = [Lanes; 4];
pub const NO_DATA: Data = [[0; MAX_LANES]; 4];

/// The first `N` bytes of a lane's data.
#[inline(always)]
pub fn get_lane<const N: usize>(data: &Data, lane: usize) -> [u8; N] {
    let mut bytes = [0; N];
    for dword in 0..N.div_ceil(4) {
        bytes[4 * dword..][..N.min(4)].copy_from_slice(&data[dword][lane % MAX_LANES].to_le_bytes()[..N.min(4)]);
    }
    bytes
}

/// The same the other way, from the start of `bytes`.
#[inline(always)]
pub fn set_lane<const N: usize>(data: &mut Data, lane: usize, bytes: &[u8]) {
    let bytes = &bytes[..N];
    for dword in 0..N.div_ceil(4) {
        let mut value = [0; 4];
        value[..N.min(4)].copy_from_slice(&bytes[4 * dword..][..N.min(4)]);
        data[dword][lane % MAX_LANES] = u32::from_le_bytes(value);
    }
}

pub fn whole_lane(data: &Data, lane: usize) -> u128 {
    u128::from_le_bytes(get_lane(data, lane))
}

/// What the words of a mnemonic say about the data.
#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: usize,
    pub signed: bool,
    /// The data is in one half of a register, which starts at this bit.
    pub half: Option<u32>,
}

impl Width {
    pub fn of(words: &[&str]) -> Option<Self> {
        let named = |&word: &&str| {
            // Loads into LDS, which gfx11 lacks, have older names.
            let older = ["ubyte", "sbyte", "ushort", "sshort", "dword", "dwordx3", "dwordx4"];
            let newer = ["u8", "i8", "u16", "i16", "b32", "b96", "b128"];
            let word = older.iter().position(|&name| name == word).map_or(word, |index| newer[index]);
            Some((word.strip_prefix(['b', 'u', 'i'])?.parse::<usize>().ok()?, word.starts_with('i')))
        };
        let (bits, signed) = words.iter().find_map(named)?;
        let half = words.contains(&"d16").then_some(if words.contains(&"hi") { 16 } else { 0 });
        Some(Self { bytes: bits / 8, signed, half })
    }

    pub fn dwords(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// A loaded dword, with the sign of narrower data extended.
    pub fn extend(self, dword: u32) -> u32 {
        if self.signed { sign_extend(dword.into(), 8 * self.bytes as u32) as u32 } else { dword }
    }
}
