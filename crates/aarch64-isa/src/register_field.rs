//! Where an instruction keeps each register that its row names.

/// What may stand in a register field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterClass {
    /// Number 31 is the zero register.
    General,
    GeneralOrSp,
    Vector,
    /// General for the sizes W and X, and otherwise a vector register.
    BySize,
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterField {
    /// What the register's number is multiplied by. Some aliases hold it in two places.
    pub place: u32,
    pub class: RegisterClass,
    pub is_written: bool,
}

macro_rules! register_fields {
    ($($class:ident at $place:expr => $($name:ident)+;)*) => {$($(
        #[allow(non_upper_case_globals)]
        pub(crate) const $name: RegisterField = RegisterField { place: $place, class: RegisterClass::$class, is_written: false };
    )+)*};
}

register_fields! {
    General at 1 << 0 => Rd Wd Xd Gd GdAlike GdOfLane RdPair Tested;
    General at 1 << 5 => Rn Wn Gn GnAlike GnOfLane;
    General at 1 << 10 => Ra;
    General at 1 << 16 => Rm Wm Xm RmPair RmShifted RmRotated RmExtended;
    General at 1 << 5 | 1 << 16 => RnTwice;
    GeneralOrSp at 1 << 0 => RdSp;
    GeneralOrSp at 1 << 5 => RnSp XnSp Base Address FixedAddress PairAddress FixedPairAddress
        Lists1At Lists2At Lists3At Lists4At Lanes1At Lanes2At Lanes3At Lanes4At;
    BySize at 1 << 0 => Rt;
    BySize at 1 << 10 => Rt2;
    Vector at 1 << 0 => Fd Hd Sd Dd Qd Vd Ld Pd Ed EdLong LaneD UpperD List1 List2 List3 List4 Lanes1 Lanes2 Lanes3 Lanes4;
    Vector at 1 << 5 => Fn Sn Qn Vn Ln Bn Hn NarrowN TwoLanes LaneN SourceLane UpperN Table1 Table2 Table3 Table4;
    Vector at 1 << 10 => Fa Va;
    Vector at 1 << 16 => Fm Vm Lm Bm Hm NarrowM Factor FourBytes Sm3Lane;
    Vector at 1 << 5 | 1 << 16 => VnTwice;
}
