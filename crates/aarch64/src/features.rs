//! Processors, and the features that decide which instructions may be used.

use planish_ir::rules::{Reason, Request, Rule, Warnings};
use planish_ir::{Error, Position, Result};
use planish_machine::UnitSet;

use crate::mir;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        /// Bit n says that xn is left alone.
        const RESERVED = u32::MAX as u64;
        const FLOATS = 1 << 32;
        const NEON = 1 << 33;
        const LSE = 1 << 34;
        const OUTLINE_ATOMICS = 1 << 35;
        const RCPC = 1 << 36;
        const FULL_FP16 = 1 << 37;
        const FP16_FML = 1 << 38;
        const BF16 = 1 << 39;
        const CRC = 1 << 40;
        const AES = 1 << 41;
        const SHA2 = 1 << 42;
        const SHA3 = 1 << 43;
        const SM4 = 1 << 44;
        const RDM = 1 << 45;
        const DOT_PRODUCT = 1 << 46;
        const I8MM = 1 << 47;
        const COMPLEX = 1 << 48;
        const JS_CONVERSION = 1 << 49;
        const ERRATUM_835769 = 1 << 50;
    }
}

const fn all(features: &[Features]) -> Features {
    match features {
        [] => Features::empty(),
        [first, rest @ ..] => first.union(all(rest)),
    }
}

const V8: Features = all(&[Features::FLOATS, Features::NEON]);
const V8_1: Features = all(&[V8, Features::CRC, Features::LSE, Features::RDM]);
const V8_3: Features = all(&[V8_1, Features::RCPC, Features::COMPLEX, Features::JS_CONVERSION]);
const V8_4: Features = all(&[V8_3, Features::DOT_PRODUCT]);
const V8_6: Features = all(&[V8_4, Features::BF16, Features::I8MM]);
const CRYPTO: Features = all(&[Features::AES, Features::SHA2]);
const HALVES: Features = all(&[Features::FULL_FP16, Features::FP16_FML]);

const PROCESSORS: &[(Features, &str)] = &[
    (V8, "generic"),
    (all(&[V8, CRYPTO, Features::CRC]), "cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73"),
    (all(&[V8_1, CRYPTO]), "thunderx2t99"),
    (all(&[V8_1, CRYPTO, Features::FULL_FP16, Features::COMPLEX]), "a64fx"),
    (
        all(&[V8_1, CRYPTO, Features::FULL_FP16, Features::DOT_PRODUCT, Features::RCPC]),
        "cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae \
         cortex-a78c cortex-x1 cortex-x1c neoverse-e1 neoverse-n1",
    ),
    (all(&[V8_4, CRYPTO, HALVES, Features::SHA3]), "apple-m1"),
    (all(&[V8_6, CRYPTO, HALVES, Features::SHA3]), "ampere1 apple-m2 apple-m3 apple-m4 apple-m5"),
    (
        all(&[V8_6, CRYPTO, HALVES, Features::SHA3, Features::SM4]),
        "ampere1a ampere1b grace neoverse-512tvb neoverse-v1",
    ),
    (
        all(&[V8_6, HALVES]),
        "cobalt-100 cortex-a510 cortex-a520 cortex-a520ae cortex-a710 cortex-a715 cortex-a720 cortex-a720ae \
         cortex-a725 cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3 \
         neoverse-v3ae",
    ),
];

/// What turning a name on gives, and what turning it off takes.
const NAMES: &[(Features, Features, &str)] = {
    const NONE: Features = Features::empty();
    const fn only(feature: Features, names: &str) -> (Features, Features, &str) {
        (feature, feature, names)
    }
    &[
        (Features::FLOATS, V8, "fp-armv8"),
        (V8, Features::NEON, "neon"),
        only(Features::OUTLINE_ATOMICS, "outline-atomics"),
        (NONE, NONE, "v8a fmv"),
        (V8_1.difference(V8), NONE, "v8.1a v8.2a"),
        (V8_3.difference(V8), NONE, "v8.3a"),
        (V8_4.difference(V8), NONE, "v8.4a v8.5a v9a v8r"),
        (V8_6.difference(V8), NONE, "v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a"),
        only(Features::LSE, "lse"),
        only(Features::RCPC, "rcpc"),
        (Features::RCPC, NONE, "rcpc-immo rcpc3"),
        (Features::FULL_FP16, HALVES, "fullfp16"),
        (HALVES, Features::FP16_FML, "fp16fml"),
        (Features::FULL_FP16, NONE, "sve sve2"),
        only(Features::BF16, "bf16"),
        only(Features::CRC, "crc"),
        only(CRYPTO, "crypto"),
        only(Features::AES, "aes"),
        only(Features::SHA2, "sha2"),
        (all(&[Features::SHA2, Features::SHA3]), Features::SHA3, "sha3"),
        only(Features::SM4, "sm4"),
        only(Features::RDM, "rdm"),
        only(Features::DOT_PRODUCT, "dotprod"),
        only(Features::I8MM, "i8mm"),
        only(Features::COMPLEX, "complxnum"),
        only(Features::JS_CONVERSION, "jsconv"),
        only(Features::ERRATUM_835769, "fix-cortex-a53-835769"),
        // Instructions that are never selected, and system features.
        (
            NONE,
            NONE,
            "altnzcv am amvs brbe bti ccdp ccidx ccpp chk clrbhb cmpbr cpa cssc d128 dit ecv el2vmsa el3 ete f32mm f64mm \
             faminmax fgt flagm fp8 fp8dot2 fp8dot4 fp8fma fpac fprcvt fptoint gcs hbc hcx ite lor ls64 lse128 lse2 \
             lsfe lsui lut mec mops mpam mte nmi nv occmo pan pan-rwv pauth pauth-lr pcdphint perfmon pops predres \
             prfm-slc-target rand ras rasv2 rme sb sel2 spe spe-eef specres2 specrestrict ssbs the tlb-rmi tlbiw \
             tracev8.4 trbe uaops vh wfxt xs CONTEXTIDREL2 all btie cmh f16f32dot f16f32mm f16mm f8f16mm f8f32mm gcie lscp \
             mops-go mpamv2 mtetc poe2 tev tlbid tme",
        ),
    ]
};

/// LLVM's knobs for particular cores, and the cores' own names.
const TUNING: &str = "addr-lsl-slow-14 aggressive-fma aggressive-interleaving alternate-sextload-cvt-f32-pattern \
    alu-lsl-fast arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur balance-fp-ops cmp-bcc-fusion \
    disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp disable-maximize-scalable-bandwidth disable-stp \
    disable-unpredicated-ld-st-lower enable-select-opt exynos-cheap-as-move force-32bit-jump-tables ldp-aligned-only \
    max-interleave-factor-4 no-bti-at-return-twice no-neg-immediates no-sve-fp-ld1r no-zcz-fpr64 \
    predictable-select-expensive slow-misaligned-128store slow-paired-128 slow-strqro-store store-pair-suppress \
    stp-aligned-only use-experimental-zeroing-pseudos use-fixed-over-scalable-if-equal-cost use-postra-scheduler \
    use-reciprocal-square-root use-wzr-to-vec-move a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 \
    a720ae a73 a75 a76 a77 a78 a78ae a78c carmel falkor fujitsu-monaka kryo olympus oryon-1 saphira tsv110";

/// The rule of a feature that [`NAMES`] lacks.
fn rule(name: &str, is_on: bool) -> Rule {
    let starts_with = |prefixes: &str| prefixes.split(' ').any(|prefix| name.starts_with(prefix));
    match () {
        _ if starts_with("sve sme ssve-") => Rule::Dropped(Reason::Assumption),
        _ if starts_with("fuse- zcm zcz") => Rule::Dropped(Reason::Hint),
        _ if starts_with("strict-align execute-only tagged-globals harden-sls- call-saved- tpidr reserve-") => {
            if is_on { Rule::Refused } else { Rule::Dropped(Reason::Granted) }
        }
        _ if starts_with("ampere apple- c1- cortex- exynosm neoverse thunderx") => Rule::Ignored,
        _ if TUNING.split(' ').any(|known| known == name) => Rule::Ignored,
        _ => Rule::Unknown,
    }
}

impl Features {
    pub fn of_processor(name: &str, at: Position) -> Result<Features> {
        let row = PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
        row.map(|row| row.0).ok_or_else(|| Error::new(at, format!("'{name}' is not a known AArch64 processor")))
    }

    /// Applies a list such as `+lse,-neon`, which is a function's or else the user's. A name that the user has mistyped
    /// is an error.
    pub fn with(mut self, list: &str, function: Option<Position>, warnings: &Warnings) -> Result<Features> {
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (is_on, name) = (!item.starts_with('-'), item.strip_prefix(['+', '-']).unwrap_or(item));
            let row = NAMES.iter().find(|(_, _, names)| names.split(' ').any(|known| known == name));
            let reserved = name.strip_prefix("reserve-x").and_then(|number| number.parse::<u32>().ok());
            match (row, reserved) {
                (Some(&(given, taken, _)), _) => self = if is_on { self | given } else { self - taken },
                (_, Some(number @ (1..=7 | 9..=15 | 18 | 20..=28))) => {
                    self.set(Features::from_bits_retain(1 << number), is_on);
                }
                _ => match rule(name, is_on) {
                    Rule::Unknown if function.is_none() => {
                        return Err(Error::new(Position::NONE, format!("'{name}' is not a known AArch64 feature")));
                    }
                    rule => warnings.apply(rule, Request::new("feature", name), function.unwrap_or_default())?,
                },
            }
        }
        Ok(self)
    }

    pub fn reserved_registers(self) -> UnitSet {
        mir::units(mir::members((self & Features::RESERVED).bits() as u32))
    }
}
