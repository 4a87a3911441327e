//! The instruction for each intrinsic, how it takes the arguments, and the extension that it belongs to.

use planish_aarch64_isa::Opcode::{self, *};
use planish_ir::Intrinsic::{self, *};

use self::Form::*;
use crate::features::Features;

/// Unless a form says otherwise, the result gives the size, and the arguments are the registers in their order. If
/// there is one for every register, the first is the old value of the destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The first argument gives the size.
    BySource,
    /// For these four, the last argument is a constant.
    Left,
    Right,
    Rotation,
    HashedLane,
    /// A shift by a register, with the form for a positive constant.
    OrLeft(Opcode),
    /// The same with the form for a negative one.
    OrRight(Opcode),
    /// A conversion, with the form whose integer is in a general register.
    Converts(Opcode),
    /// The same with a constant number of bits of fraction.
    Fixed(Opcode),
    /// By so many degrees.
    Complex(u32),
    /// So many arguments are one table.
    Table(u8),
    /// A reduction.
    Across,
    /// A load or store of several registers.
    Structures,
}

macro_rules! rows {
    ($($intrinsic:ident $opcode:ident $form:expr, $feature:ident;)*) => {
        pub fn row(intrinsic: Intrinsic) -> Option<(Opcode, Form, Features)> {
            match intrinsic {
                $($intrinsic => Some(($opcode, $form, Features::$feature)),)*
                _ => None,
            }
        }
    };
}

rows! {
    Aarch64Crc32b CRC32B Plain, CRC;
    Aarch64Crc32cb CRC32CB Plain, CRC;
    Aarch64Crc32ch CRC32CH Plain, CRC;
    Aarch64Crc32cw CRC32CW Plain, CRC;
    Aarch64Crc32cx CRC32CX Plain, CRC;
    Aarch64Crc32h CRC32H Plain, CRC;
    Aarch64Crc32w CRC32W Plain, CRC;
    Aarch64Crc32x CRC32X Plain, CRC;
    Aarch64CryptoAesd AESD Plain, AES;
    Aarch64CryptoAese AESE Plain, AES;
    Aarch64CryptoAesimc AESIMC Plain, AES;
    Aarch64CryptoAesmc AESMC Plain, AES;
    Aarch64CryptoBcaxs BCAX Plain, SHA3;
    Aarch64CryptoBcaxu BCAX Plain, SHA3;
    Aarch64CryptoEor3s EOR3 Plain, SHA3;
    Aarch64CryptoEor3u EOR3 Plain, SHA3;
    Aarch64CryptoRax1 RAX1 Plain, SHA3;
    Aarch64CryptoSha1c SHA1C Plain, SHA2;
    Aarch64CryptoSha1h SHA1H Plain, SHA2;
    Aarch64CryptoSha1m SHA1M Plain, SHA2;
    Aarch64CryptoSha1p SHA1P Plain, SHA2;
    Aarch64CryptoSha1su0 SHA1SU0 Plain, SHA2;
    Aarch64CryptoSha1su1 SHA1SU1 Plain, SHA2;
    Aarch64CryptoSha256h SHA256H Plain, SHA2;
    Aarch64CryptoSha256h2 SHA256H2 Plain, SHA2;
    Aarch64CryptoSha256su0 SHA256SU0 Plain, SHA2;
    Aarch64CryptoSha256su1 SHA256SU1 Plain, SHA2;
    Aarch64CryptoSha512h SHA512H Plain, SHA3;
    Aarch64CryptoSha512h2 SHA512H2 Plain, SHA3;
    Aarch64CryptoSha512su0 SHA512SU0 Plain, SHA3;
    Aarch64CryptoSha512su1 SHA512SU1 Plain, SHA3;
    Aarch64CryptoSm3partw1 SM3PARTW1 Plain, SM4;
    Aarch64CryptoSm3partw2 SM3PARTW2 Plain, SM4;
    Aarch64CryptoSm3ss1 SM3SS1 Plain, SM4;
    Aarch64CryptoSm3tt1a SM3TT1A HashedLane, SM4;
    Aarch64CryptoSm3tt1b SM3TT1B HashedLane, SM4;
    Aarch64CryptoSm3tt2a SM3TT2A HashedLane, SM4;
    Aarch64CryptoSm3tt2b SM3TT2B HashedLane, SM4;
    Aarch64CryptoSm4e SM4E Plain, SM4;
    Aarch64CryptoSm4ekey SM4EKEY Plain, SM4;
    Aarch64CryptoXar XAR Rotation, SHA3;
    Aarch64NeonAbs ABS Plain, NEON;
    Aarch64NeonAddhn ADDHN Plain, NEON;
    Aarch64NeonAddp ADDP Plain, NEON;
    Aarch64NeonBfdot BFDOT Plain, BF16;
    Aarch64NeonBfmlalb BFMLALB Plain, BF16;
    Aarch64NeonBfmlalt BFMLALT Plain, BF16;
    Aarch64NeonBfmmla BFMMLA Plain, BF16;
    Aarch64NeonCls CLS_V Plain, NEON;
    Aarch64NeonFabd FABD Plain, NEON;
    Aarch64NeonFacge FACGE BySource, NEON;
    Aarch64NeonFacgt FACGT BySource, NEON;
    Aarch64NeonFaddp FADDP Plain, NEON;
    Aarch64NeonFaddv FADDP Across, NEON;
    Aarch64NeonFcvtas FCVTAS_V Converts(FCVTAS), NEON;
    Aarch64NeonFcvtau FCVTAU_V Converts(FCVTAU), NEON;
    Aarch64NeonFcvtms FCVTMS_V Converts(FCVTMS), NEON;
    Aarch64NeonFcvtmu FCVTMU_V Converts(FCVTMU), NEON;
    Aarch64NeonFcvtns FCVTNS_V Converts(FCVTNS), NEON;
    Aarch64NeonFcvtnu FCVTNU_V Converts(FCVTNU), NEON;
    Aarch64NeonFcvtps FCVTPS_V Converts(FCVTPS), NEON;
    Aarch64NeonFcvtpu FCVTPU_V Converts(FCVTPU), NEON;
    Aarch64NeonFcvtxn FCVTXN Plain, NEON;
    Aarch64NeonFcvtzs FCVTZS_V Converts(FCVTZS), NEON;
    Aarch64NeonFcvtzu FCVTZU_V Converts(FCVTZU), NEON;
    Aarch64NeonFmax FMAX_V Plain, NEON;
    Aarch64NeonFmaxnm FMAXNM_V Plain, NEON;
    Aarch64NeonFmaxnmp FMAXNMP Plain, NEON;
    Aarch64NeonFmaxnmv FMAXNMV Across, NEON;
    Aarch64NeonFmaxp FMAXP Plain, NEON;
    Aarch64NeonFmaxv FMAXV Across, NEON;
    Aarch64NeonFmin FMIN_V Plain, NEON;
    Aarch64NeonFminnm FMINNM_V Plain, NEON;
    Aarch64NeonFminnmp FMINNMP Plain, NEON;
    Aarch64NeonFminnmv FMINNMV Across, NEON;
    Aarch64NeonFminp FMINP Plain, NEON;
    Aarch64NeonFminv FMINV Across, NEON;
    Aarch64NeonFmlal FMLAL Plain, FP16_FML;
    Aarch64NeonFmlal2 FMLAL2 Plain, FP16_FML;
    Aarch64NeonFmlsl FMLSL Plain, FP16_FML;
    Aarch64NeonFmlsl2 FMLSL2 Plain, FP16_FML;
    Aarch64NeonFmulx FMULX Plain, NEON;
    Aarch64NeonFrecpe FRECPE Plain, NEON;
    Aarch64NeonFrecps FRECPS Plain, NEON;
    Aarch64NeonFrecpx FRECPX Plain, NEON;
    Aarch64NeonFrint32x FRINT32X_V Plain, NEON;
    Aarch64NeonFrint32z FRINT32Z_V Plain, NEON;
    Aarch64NeonFrint64x FRINT64X_V Plain, NEON;
    Aarch64NeonFrint64z FRINT64Z_V Plain, NEON;
    Aarch64NeonFrsqrte FRSQRTE Plain, NEON;
    Aarch64NeonFrsqrts FRSQRTS Plain, NEON;
    Aarch64NeonLd1x2 LD1X2 Structures, NEON;
    Aarch64NeonLd1x3 LD1X3 Structures, NEON;
    Aarch64NeonLd1x4 LD1X4 Structures, NEON;
    Aarch64NeonLd2 LD2 Structures, NEON;
    Aarch64NeonLd2lane LD2_LANE Structures, NEON;
    Aarch64NeonLd2r LD2R Structures, NEON;
    Aarch64NeonLd3 LD3 Structures, NEON;
    Aarch64NeonLd3lane LD3_LANE Structures, NEON;
    Aarch64NeonLd3r LD3R Structures, NEON;
    Aarch64NeonLd4 LD4 Structures, NEON;
    Aarch64NeonLd4lane LD4_LANE Structures, NEON;
    Aarch64NeonLd4r LD4R Structures, NEON;
    Aarch64NeonPmul PMUL Plain, NEON;
    Aarch64NeonPmull PMULL BySource, NEON;
    Aarch64NeonPmull64 PMULL BySource, AES;
    Aarch64NeonRaddhn RADDHN Plain, NEON;
    Aarch64NeonRshrn RSHRN Right, NEON;
    Aarch64NeonRsubhn RSUBHN Plain, NEON;
    Aarch64NeonSabd SABD Plain, NEON;
    Aarch64NeonSaddlp SADDLP BySource, NEON;
    Aarch64NeonSaddlv SADDLV Across, NEON;
    Aarch64NeonSaddv ADDV Across, NEON;
    Aarch64NeonScalarSqxtn SQXTN Plain, NEON;
    Aarch64NeonScalarSqxtun SQXTUN Plain, NEON;
    Aarch64NeonScalarUqxtn UQXTN Plain, NEON;
    Aarch64NeonSdot SDOT Plain, DOT_PRODUCT;
    Aarch64NeonShadd SHADD Plain, NEON;
    Aarch64NeonShsub SHSUB Plain, NEON;
    Aarch64NeonSmax SMAX Plain, NEON;
    Aarch64NeonSmaxp SMAXP Plain, NEON;
    Aarch64NeonSmaxv SMAXV Across, NEON;
    Aarch64NeonSmin SMIN Plain, NEON;
    Aarch64NeonSminp SMINP Plain, NEON;
    Aarch64NeonSminv SMINV Across, NEON;
    Aarch64NeonSmmla SMMLA Plain, I8MM;
    Aarch64NeonSmull SMULL_V BySource, NEON;
    Aarch64NeonSqabs SQABS Plain, NEON;
    Aarch64NeonSqadd SQADD Plain, NEON;
    Aarch64NeonSqdmulh SQDMULH Plain, NEON;
    Aarch64NeonSqdmull SQDMULL BySource, NEON;
    Aarch64NeonSqdmullsScalar SQDMULL BySource, NEON;
    Aarch64NeonSqneg SQNEG Plain, NEON;
    Aarch64NeonSqrdmlah SQRDMLAH Plain, RDM;
    Aarch64NeonSqrdmlsh SQRDMLSH Plain, RDM;
    Aarch64NeonSqrdmulh SQRDMULH Plain, NEON;
    Aarch64NeonSqrshl SQRSHL Plain, NEON;
    Aarch64NeonSqrshrn SQRSHRN Right, NEON;
    Aarch64NeonSqrshrun SQRSHRUN Right, NEON;
    Aarch64NeonSqshl SQSHL OrLeft(SQSHL_IMM), NEON;
    Aarch64NeonSqshlu SQSHLU Left, NEON;
    Aarch64NeonSqshrn SQSHRN Right, NEON;
    Aarch64NeonSqshrun SQSHRUN Right, NEON;
    Aarch64NeonSqsub SQSUB Plain, NEON;
    Aarch64NeonSqxtn SQXTN Plain, NEON;
    Aarch64NeonSqxtun SQXTUN Plain, NEON;
    Aarch64NeonSrhadd SRHADD Plain, NEON;
    Aarch64NeonSrshl SRSHL OrRight(SRSHR), NEON;
    Aarch64NeonSshl SSHL OrRight(SSHR), NEON;
    Aarch64NeonSt1x2 ST1X2 Structures, NEON;
    Aarch64NeonSt1x3 ST1X3 Structures, NEON;
    Aarch64NeonSt1x4 ST1X4 Structures, NEON;
    Aarch64NeonSt2 ST2 Structures, NEON;
    Aarch64NeonSt2lane ST2_LANE Structures, NEON;
    Aarch64NeonSt3 ST3 Structures, NEON;
    Aarch64NeonSt3lane ST3_LANE Structures, NEON;
    Aarch64NeonSt4 ST4 Structures, NEON;
    Aarch64NeonSt4lane ST4_LANE Structures, NEON;
    Aarch64NeonSubhn SUBHN Plain, NEON;
    Aarch64NeonSuqadd SUQADD Plain, NEON;
    Aarch64NeonTbl1 TBL1 Table(1), NEON;
    Aarch64NeonTbl2 TBL2 Table(2), NEON;
    Aarch64NeonTbl3 TBL3 Table(3), NEON;
    Aarch64NeonTbl4 TBL4 Table(4), NEON;
    Aarch64NeonTbx1 TBX1 Table(1), NEON;
    Aarch64NeonTbx2 TBX2 Table(2), NEON;
    Aarch64NeonTbx3 TBX3 Table(3), NEON;
    Aarch64NeonTbx4 TBX4 Table(4), NEON;
    Aarch64NeonUabd UABD Plain, NEON;
    Aarch64NeonUaddlp UADDLP BySource, NEON;
    Aarch64NeonUaddlv UADDLV Across, NEON;
    Aarch64NeonUaddv ADDV Across, NEON;
    Aarch64NeonUdot UDOT Plain, DOT_PRODUCT;
    Aarch64NeonUhadd UHADD Plain, NEON;
    Aarch64NeonUhsub UHSUB Plain, NEON;
    Aarch64NeonUmax UMAX Plain, NEON;
    Aarch64NeonUmaxp UMAXP Plain, NEON;
    Aarch64NeonUmaxv UMAXV Across, NEON;
    Aarch64NeonUmin UMIN Plain, NEON;
    Aarch64NeonUminp UMINP Plain, NEON;
    Aarch64NeonUminv UMINV Across, NEON;
    Aarch64NeonUmmla UMMLA Plain, I8MM;
    Aarch64NeonUmull UMULL_V BySource, NEON;
    Aarch64NeonUqadd UQADD Plain, NEON;
    Aarch64NeonUqrshl UQRSHL Plain, NEON;
    Aarch64NeonUqrshrn UQRSHRN Right, NEON;
    Aarch64NeonUqshl UQSHL OrLeft(UQSHL_IMM), NEON;
    Aarch64NeonUqshrn UQSHRN Right, NEON;
    Aarch64NeonUqsub UQSUB Plain, NEON;
    Aarch64NeonUqxtn UQXTN Plain, NEON;
    Aarch64NeonUrecpe URECPE Plain, NEON;
    Aarch64NeonUrhadd URHADD Plain, NEON;
    Aarch64NeonUrshl URSHL OrRight(URSHR), NEON;
    Aarch64NeonUrsqrte URSQRTE Plain, NEON;
    Aarch64NeonUsdot USDOT Plain, I8MM;
    Aarch64NeonUshl USHL OrRight(USHR), NEON;
    Aarch64NeonUsmmla USMMLA Plain, I8MM;
    Aarch64NeonUsqadd USQADD Plain, NEON;
    Aarch64NeonVcaddRot270 FCADD Complex(270), COMPLEX;
    Aarch64NeonVcaddRot90 FCADD Complex(90), COMPLEX;
    Aarch64NeonVcmlaRot0 FCMLA Complex(0), COMPLEX;
    Aarch64NeonVcmlaRot180 FCMLA Complex(180), COMPLEX;
    Aarch64NeonVcmlaRot270 FCMLA Complex(270), COMPLEX;
    Aarch64NeonVcmlaRot90 FCMLA Complex(90), COMPLEX;
    Aarch64NeonVcvtfp2fxs FCVTZS_FIXED_V Fixed(FCVTZS_FIXED), NEON;
    Aarch64NeonVcvtfp2fxu FCVTZU_FIXED_V Fixed(FCVTZU_FIXED), NEON;
    Aarch64NeonVcvtfp2hf FCVTN Plain, NEON;
    Aarch64NeonVcvtfxs2fp SCVTF_FIXED_V Fixed(SCVTF_FIXED), NEON;
    Aarch64NeonVcvtfxu2fp UCVTF_FIXED_V Fixed(UCVTF_FIXED), NEON;
    Aarch64NeonVcvthf2fp FCVTL BySource, NEON;
    Aarch64NeonVsli SLI Left, NEON;
    Aarch64NeonVsri SRI Right, NEON;
    Aarch64SisdFabd FABD Plain, NEON;
    Aarch64SisdFcvtxn FCVTXN Plain, NEON;
}
