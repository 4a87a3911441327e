//! Conditions on the flags.

use std::ops::Not;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    Al,
    /// Holds always too.
    Nv,
}

impl Cond {
    /// By their numbers.
    pub const ALL: [Cond; 16] = {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al, Nv]
    };

    /// The condition to test once the operands of an integer compare have changed places.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Hs => Ls,
            Ls => Hs,
            Lo => Hi,
            Hi => Lo,
            Ge => Le,
            Le => Ge,
            Lt => Gt,
            Gt => Lt,
            other => other,
        }
    }
}

impl Not for Cond {
    type Output = Cond;

    #[inline]
    fn not(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }
}
