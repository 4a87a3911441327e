//! The named operands of system instructions.

use super::Piece;
use super::immediate::Unsigned;
use crate::{Field, SystemRegister};

#[rustfmt::skip]
pub const barrier: Unsigned = Unsigned { at: 8, width: 4, names: &[
    "", "oshld", "oshst", "osh", "", "nshld", "nshst", "nsh", "", "ishld", "ishst", "ish", "", "ld", "st", "sy",
] };

#[rustfmt::skip]
pub const prefetch: Unsigned = Unsigned { at: 0, width: 5, names: &[
    "pldl1keep", "pldl1strm", "pldl2keep", "pldl2strm", "pldl3keep", "pldl3strm", "", "",
    "plil1keep", "plil1strm", "plil2keep", "plil2strm", "plil3keep", "plil3strm", "", "",
    "pstl1keep", "pstl1strm", "pstl2keep", "pstl2strm", "pstl3keep", "pstl3strm",
] };

/// Those that a program under Linux can reach. Any other is written by its numbers, as in `s3_0_c1_c0_0`.
const SYSTEM_REGISTERS: &[(&str, SystemRegister)] = &[
    ("nzcv", SystemRegister::new(3, 3, 4, 2, 0)),
    ("fpcr", SystemRegister::FPCR),
    ("fpsr", SystemRegister::new(3, 3, 4, 4, 1)),
    ("tpidr_el0", SystemRegister::TPIDR_EL0),
    ("cntvct_el0", SystemRegister::CNTVCT_EL0),
    ("tpidrro_el0", SystemRegister::new(3, 3, 13, 0, 3)),
    ("cntfrq_el0", SystemRegister::new(3, 3, 14, 0, 0)),
    ("cntpct_el0", SystemRegister::new(3, 3, 14, 0, 1)),
    ("pmccntr_el0", SystemRegister::new(3, 3, 9, 13, 0)),
    ("ctr_el0", SystemRegister::new(3, 3, 0, 0, 1)),
    ("dczid_el0", SystemRegister::new(3, 3, 0, 0, 7)),
    ("daif", SystemRegister::new(3, 3, 4, 2, 1)),
    ("midr_el1", SystemRegister::new(3, 0, 0, 0, 0)),
    ("mpidr_el1", SystemRegister::new(3, 0, 0, 0, 5)),
    ("revidr_el1", SystemRegister::new(3, 0, 0, 0, 6)),
    ("id_aa64pfr0_el1", SystemRegister::new(3, 0, 0, 4, 0)),
    ("id_aa64pfr1_el1", SystemRegister::new(3, 0, 0, 4, 1)),
    ("id_aa64dfr0_el1", SystemRegister::new(3, 0, 0, 5, 0)),
    ("id_aa64isar0_el1", SystemRegister::new(3, 0, 0, 6, 0)),
    ("id_aa64isar1_el1", SystemRegister::new(3, 0, 0, 6, 1)),
    ("id_aa64isar2_el1", SystemRegister::new(3, 0, 0, 6, 2)),
    ("id_aa64mmfr0_el1", SystemRegister::new(3, 0, 0, 7, 0)),
    ("id_aa64mmfr1_el1", SystemRegister::new(3, 0, 0, 7, 1)),
    ("id_aa64mmfr2_el1", SystemRegister::new(3, 0, 0, 7, 2)),
];

impl SystemRegister {
    /// By its name, or by its numbers.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        if let Some(&(_, register)) = SYSTEM_REGISTERS.iter().find(|(known, _)| *known == name) {
            return Some(register);
        }
        let mut parts = name.split('_');
        let [op0, op1, crn, crm, op2] = [("s", 4), ("", 8), ("c", 16), ("c", 16), ("", 8)]
            .map(|(prefix, limit)| parts.next()?.strip_prefix(prefix)?.parse().ok().filter(|&number| number < limit));
        Some(Self::new(op0.filter(|&op0| op0 >= 2)?, op1?, crn?, crm?, op2?)).filter(|_| parts.next().is_none())
    }
}

pub const system_register: Piece = Piece {
    print: |inst, f| match SYSTEM_REGISTERS.iter().find(|(_, known)| known.bits() == inst.field(5, 15) << 5) {
        Some((name, _)) => f.write_str(name),
        None => {
            let [op0, op1, crn, crm, op2] =
                [(19, 1), (16, 3), (12, 4), (8, 4), (5, 3)].map(|(at, width)| inst.field(at, width));
            write!(f, "s{}_{op1}_c{crn}_c{crm}_{op2}", op0 + 2)
        }
    },
    parse: |cursor| {
        let name = cursor.word();
        cursor.set_field(SystemRegister::named(name))
    },
};

/// By the field CRm.
const CACHE_OPERATIONS: [&str; 16] =
    ["", "", "", "", "zva", "", "", "", "", "", "cvac", "cvau", "cvap", "", "civac", ""];

pub const cache_operation: Piece = Piece {
    print: |inst, f| f.write_str(CACHE_OPERATIONS[inst.field(8, 4) as usize]),
    parse: |cursor| {
        let crm = cursor.one_of(&CACHE_OPERATIONS)?;
        cursor.set_field(Some(SystemRegister::new(0, 3, 7, crm, 1)))
    },
};
