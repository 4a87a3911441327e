//! The 16-bit immediates of waits, delays, hardware registers and messages, taken apart and put together.

use crate::spelled::spelled;
use crate::{Family, Gpu};

/// Pieces of an immediate, as a lowest bit and a width each, from the low bits of the value up.
type Pieces = &'static [(u16, u16)];

fn place(pieces: Pieces, value: u8) -> u16 {
    let mut rest = u16::from(value.min(extract(pieces, u16::MAX)));
    pieces.iter().fold(0, |bits, &(at, width)| {
        let piece = rest & ((1 << width) - 1);
        rest >>= width;
        bits | piece << at
    })
}

fn extract(pieces: Pieces, bits: u16) -> u8 {
    pieces.iter().rev().fold(0, |value, &(at, width)| value << width | (bits >> at) & ((1 << width) - 1)) as u8
}

/// The immediate of `s_waitcnt`: how many operations of each counter may still be pending. A count at or above the
/// counter's limit does not wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Waitcnt {
    pub const NO_WAIT: Self = Self { vm: u8::MAX, exp: u8::MAX, lgkm: u8::MAX };

    fn fields(gpu: Gpu) -> [Pieces; 3] {
        match gpu.family() {
            Family::Gfx9 => [&[(0, 4), (14, 2)], &[(4, 3)], &[(8, 4)]],
            Family::Gfx10 => [&[(0, 4), (14, 2)], &[(4, 3)], &[(8, 6)]],
            Family::Gfx11 | Family::Gfx12 => [&[(10, 6)], &[(0, 3)], &[(4, 6)]],
        }
    }

    /// The largest value of each field, which means no wait.
    pub fn limits(gpu: Gpu) -> Self {
        Self::decode(gpu, u16::MAX)
    }

    pub fn encode(self, gpu: Gpu) -> u16 {
        let [vm, exp, lgkm] = Self::fields(gpu);
        place(vm, self.vm) | place(exp, self.exp) | place(lgkm, self.lgkm)
    }

    pub fn decode(gpu: Gpu, simm16: u16) -> Self {
        let [vm, exp, lgkm] = Self::fields(gpu).map(|field| extract(field, simm16));
        Self { vm, exp, lgkm }
    }
}

/// The immediate of gfx12's `s_wait_loadcnt_dscnt` and `s_wait_storecnt_dscnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CombinedWait {
    /// Loads or stores.
    pub memory: u8,
    pub ds: u8,
}

impl CombinedWait {
    pub fn encode(self) -> u16 {
        place(&[(8, 6)], self.memory) | place(&[(0, 6)], self.ds)
    }

    pub fn decode(simm16: u16) -> Self {
        Self { memory: extract(&[(8, 6)], simm16), ds: extract(&[(0, 6)], simm16) }
    }
}

spelled! {
    /// A field of the immediate of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
    Depctr by name {
        HoldCnt: "depctr_hold_cnt",
        SaSdst: "depctr_sa_sdst",
        VaVdst: "depctr_va_vdst",
        VaSdst: "depctr_va_sdst",
        VaSsrc: "depctr_va_ssrc",
        VaVcc: "depctr_va_vcc",
        VmVsrc: "depctr_vm_vsrc",
    }
}

impl Depctr {
    /// The immediate that waits for nothing. Two immediates that wait for zeros combine with `&`.
    pub const NO_WAIT: u16 = 0xff9f;

    fn pieces(self) -> Pieces {
        match self {
            Self::HoldCnt => &[(7, 1)],
            Self::SaSdst => &[(0, 1)],
            Self::VaVdst => &[(12, 4)],
            Self::VaSdst => &[(9, 3)],
            Self::VaSsrc => &[(8, 1)],
            Self::VaVcc => &[(1, 1)],
            Self::VmVsrc => &[(2, 3)],
        }
    }

    /// The immediate that waits for this field alone to reach zero.
    pub fn wait(self) -> u16 {
        self.set(Self::NO_WAIT, 0)
    }

    pub fn get(self, simm16: u16) -> u8 {
        extract(self.pieces(), simm16)
    }

    pub fn set(self, simm16: u16, count: u8) -> u16 {
        simm16 & !place(self.pieces(), u8::MAX) | place(self.pieces(), count)
    }
}

/// What an instruction that `s_delay_alu` covers depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    None,
    /// The vector instruction 1 to 4 back.
    Valu(u8),
    /// The transcendental 1 to 3 back.
    Trans(u8),
    FmaAccumulator,
    /// A scalar result that is 1 to 3 cycles away.
    Salu(u8),
}

/// The immediate of `s_delay_alu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DelayAlu {
    /// Of the next instruction.
    pub first: Delay,
    /// How far after the next instruction the second one is: 0 to 5.
    pub skip: u8,
    pub second: Delay,
}

impl DelayAlu {
    pub fn encode(self) -> u16 {
        let code = |delay| match delay {
            Delay::None => 0,
            Delay::Valu(back) => back,
            Delay::Trans(back) => 4 + back,
            Delay::FmaAccumulator => 8,
            Delay::Salu(cycles) => 8 + cycles,
        };
        place(&[(0, 4)], code(self.first)) | place(&[(4, 3)], self.skip) | place(&[(7, 4)], code(self.second))
    }

    /// `None` if a field has a reserved value.
    pub fn decode(simm16: u16) -> Option<Self> {
        let delay = |code| match code {
            0 => Some(Delay::None),
            1..=4 => Some(Delay::Valu(code)),
            5..=7 => Some(Delay::Trans(code - 4)),
            8 => Some(Delay::FmaAccumulator),
            9..=11 => Some(Delay::Salu(code - 8)),
            _ => None,
        };
        let (first, second) = (delay(extract(&[(0, 4)], simm16))?, delay(extract(&[(7, 4)], simm16))?);
        let skip = extract(&[(4, 3)], simm16);
        (skip <= 5 && simm16 >> 11 == 0).then_some(Self { first, skip, second })
    }
}

/// The immediate of `s_getreg_b32` and `s_setreg_b32`: some bits of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HwReg {
    pub id: u8,
    pub offset: u8,
    /// 1 to 32.
    pub width: u8,
}

impl HwReg {
    pub const MODE: u8 = 1;
    pub const TRAP_STATUS: u8 = 3;
    /// From gfx10.3. On gfx12 it is the low half, and there is a high one.
    pub const SHADER_CYCLES: u8 = 29;
    pub const SHADER_CYCLES_HI: u8 = 30;
    /// On gfx10, the base of flat scratch.
    pub const FLAT_SCRATCH_LO: u8 = 20;
    pub const FLAT_SCRATCH_HI: u8 = 21;

    pub fn encode(self) -> u16 {
        place(&[(0, 6)], self.id) | place(&[(6, 5)], self.offset) | place(&[(11, 5)], self.width - 1)
    }

    pub fn decode(simm16: u16) -> Self {
        let (id, offset) = (extract(&[(0, 6)], simm16), extract(&[(6, 5)], simm16));
        Self { id, offset, width: extract(&[(11, 5)], simm16) + 1 }
    }
}

/// The immediate of `s_sendmsg`. From gfx11 it is all `id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub id: u8,
    pub operation: u8,
    pub stream: u8,
}

impl Message {
    pub const INTERRUPT: Self = Self::new(1);
    /// For `s_sendmsg_rtn`.
    pub const RTN_GET_DOORBELL: Self = Self::new(128);
    pub const RTN_GET_REALTIME: Self = Self::new(131);

    pub const fn new(id: u8) -> Self {
        Self { id, operation: 0, stream: 0 }
    }

    pub fn encode(self) -> u16 {
        u16::from(self.id) | place(&[(4, 3)], self.operation) | place(&[(8, 2)], self.stream)
    }

    pub fn decode(gpu: Gpu, simm16: u16) -> Self {
        if gpu.family() >= Family::Gfx11 {
            return Self::new(simm16 as u8);
        }
        let [id, operation, stream] = [&[(0, 4)], &[(4, 3)], &[(8, 2)]].map(|field| extract(field, simm16));
        Self { id, operation, stream }
    }
}
