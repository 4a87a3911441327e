//! How LLVM's text spells the IR's operations and flags. The reader and the printer share these tables.

use crate::{
    Access, AtomicOp, Convention, Flags, FloatPredicate, FunctionFlags, IntPredicate, Linkage, Op, Ordering,
    ParamFlags, Scope, ThreadLocal, Type, Visibility,
};

pub trait Keyword: Sized {
    fn from_keyword(word: &[u8]) -> Option<Self>;

    /// The first spelling of the table.
    fn keyword(self) -> Option<&'static str>;
}

macro_rules! keywords {
    ($($ty:ident { $($word:literal $value:expr,)* })*) => {$(
        impl Keyword for $ty {
            #[inline]
            fn from_keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($word => Some($value),)*
                    _ => None,
                }
            }

            fn keyword(self) -> Option<&'static str> {
                $(if self == $value {
                    return str::from_utf8($word).ok();
                })*
                None
            }
        }
    )*};
}

keywords! {
    Op {
        b"add" Op::Add, b"sub" Op::Sub, b"mul" Op::Mul,
        b"udiv" Op::UDiv, b"sdiv" Op::SDiv, b"urem" Op::URem, b"srem" Op::SRem,
        b"shl" Op::Shl, b"lshr" Op::LShr, b"ashr" Op::AShr, b"and" Op::And, b"or" Op::Or, b"xor" Op::Xor,
        b"fneg" Op::FNeg, b"fadd" Op::FAdd, b"fsub" Op::FSub, b"fmul" Op::FMul, b"fdiv" Op::FDiv, b"frem" Op::FRem,
        b"select" Op::Select, b"freeze" Op::Freeze, b"phi" Op::Phi,
        b"trunc" Op::Trunc, b"zext" Op::ZExt, b"sext" Op::SExt, b"fptrunc" Op::FpTrunc, b"fpext" Op::FpExt,
        b"fptoui" Op::FpToUi, b"fptosi" Op::FpToSi, b"uitofp" Op::UiToFp, b"sitofp" Op::SiToFp,
        b"ptrtoint" Op::PtrToInt, b"ptrtoaddr" Op::PtrToInt, b"inttoptr" Op::IntToPtr,
        b"bitcast" Op::Bitcast, b"addrspacecast" Op::AddrSpaceCast, b"getelementptr" Op::PtrAdd,
        b"extractelement" Op::ExtractElement, b"insertelement" Op::InsertElement, b"shufflevector" Op::Shuffle,
        b"extractvalue" Op::ExtractValue, b"insertvalue" Op::InsertValue,
        b"alloca" Op::Alloca, b"load" Op::Load, b"store" Op::Store, b"cmpxchg" Op::CmpXchg, b"fence" Op::Fence,
        b"va_arg" Op::VaArg, b"call" Op::Call, b"landingpad" Op::LandingPad,
        b"br" Op::Branch, b"switch" Op::Switch, b"indirectbr" Op::IndirectBranch, b"invoke" Op::Invoke,
        b"callbr" Op::CallBranch, b"resume" Op::Resume, b"ret" Op::Return, b"unreachable" Op::Unreachable,
        // A second keyword gives these their payload.
        b"icmp" Op::ICmp(IntPredicate::Eq), b"fcmp" Op::FCmp(FloatPredicate::False),
        b"atomicrmw" Op::AtomicRmw(AtomicOp::Xchg),
    }

    Type {
        b"void" Type::VOID, b"half" Type::F16, b"bfloat" Type::BF16, b"float" Type::F32, b"double" Type::F64,
        b"fp128" Type::F128, b"token" Type::TOKEN, b"metadata" Type::METADATA, b"label" Type::LABEL,
    }

    Flags {
        b"nuw" Flags::NUW, b"nsw" Flags::NSW, b"nusw" Flags::NSW, b"exact" Flags::EXACT, b"disjoint" Flags::DISJOINT,
        b"nneg" Flags::NON_NEGATIVE, b"samesign" Flags::SAME_SIGN, b"inbounds" Flags::INBOUNDS,
        b"nnan" Flags::NO_NANS, b"ninf" Flags::NO_INFINITIES, b"nsz" Flags::NO_SIGNED_ZEROS, b"arcp" Flags::RECIPROCAL,
        b"contract" Flags::CONTRACT, b"afn" Flags::APPROXIMATE, b"reassoc" Flags::REASSOCIATE, b"fast" FAST_MATH,
    }

    IntPredicate {
        b"eq" Self::Eq, b"ne" Self::Ne, b"ult" Self::Ult, b"ule" Self::Ule, b"ugt" Self::Ugt, b"uge" Self::Uge,
        b"slt" Self::Slt, b"sle" Self::Sle, b"sgt" Self::Sgt, b"sge" Self::Sge,
    }

    FloatPredicate {
        b"false" Self::False, b"oeq" Self::Oeq, b"ogt" Self::Ogt, b"oge" Self::Oge, b"olt" Self::Olt, b"ole" Self::Ole,
        b"one" Self::One, b"ord" Self::Ord, b"uno" Self::Uno, b"ueq" Self::Ueq, b"ugt" Self::Ugt, b"uge" Self::Uge,
        b"ult" Self::Ult, b"ule" Self::Ule, b"une" Self::Une, b"true" Self::True,
    }

    AtomicOp {
        b"xchg" Self::Xchg, b"add" Self::Add, b"sub" Self::Sub, b"and" Self::And, b"nand" Self::Nand, b"or" Self::Or,
        b"xor" Self::Xor, b"max" Self::Max, b"min" Self::Min, b"umax" Self::UMax, b"umin" Self::UMin,
        b"fadd" Self::FAdd, b"fsub" Self::FSub, b"fmax" Self::FMax, b"fmin" Self::FMin,
        b"fmaximum" Self::FMaximum, b"fminimum" Self::FMinimum, b"uinc_wrap" Self::UIncWrap,
        b"udec_wrap" Self::UDecWrap, b"usub_cond" Self::USubCond, b"usub_sat" Self::USubSat,
    }

    Ordering {
        b"unordered" Self::Unordered, b"monotonic" Self::Monotonic, b"acquire" Self::Acquire, b"release" Self::Release,
        b"acq_rel" Self::AcquireRelease, b"seq_cst" Self::SequentiallyConsistent,
    }

    Scope {
        b"" Self::System, b"agent" Self::Agent, b"workgroup" Self::Workgroup, b"wavefront" Self::Wavefront,
        b"singlethread" Self::SingleThread,
        // No supported processor has clusters, so the next wider scope serves.
        b"cluster" Self::Agent,
    }

    // The attachments whose presence is their whole meaning.
    Access {
        b"nontemporal" Self::NONTEMPORAL, b"invariant.load" Self::INVARIANT, b"amdgpu.noclobber" Self::NO_CLOBBER,
        b"amdgpu.no.fine.grained.memory" Self::NO_FINE_GRAINED_MEMORY, b"amdgpu.no.remote.memory" Self::NO_REMOTE_MEMORY,
        b"amdgpu.ignore.denormal.mode" Self::IGNORE_DENORMAL_MODE,
    }

    Linkage {
        b"external" Self::External, b"private" Self::Private, b"internal" Self::Internal,
        b"available_externally" Self::AvailableExternally, b"linkonce" Self::LinkOnce,
        b"linkonce_odr" Self::LinkOnceOdr, b"weak" Self::Weak, b"weak_odr" Self::WeakOdr, b"common" Self::Common,
        b"appending" Self::Appending, b"extern_weak" Self::ExternWeak,
    }

    Visibility {
        b"default" Self::Default, b"hidden" Self::Hidden, b"protected" Self::Protected,
    }

    ThreadLocal {
        b"localdynamic" Self::LocalDynamic, b"initialexec" Self::InitialExec, b"localexec" Self::LocalExec,
    }

    Convention {
        b"ccc" Self::C, b"fastcc" Self::FAST, b"coldcc" Self(9), b"ghccc" Self(10), b"anyregcc" Self(13),
        b"preserve_mostcc" Self(14), b"preserve_allcc" Self(15), b"swiftcc" Self(16), b"cxx_fast_tlscc" Self(17),
        b"tailcc" Self(18), b"swifttailcc" Self(20), b"preserve_nonecc" Self(21),
        b"spir_func" Self(75), b"spir_kernel" Self(76), b"win64cc" Self(79),
        b"amdgpu_vs" Self(87), b"amdgpu_gs" Self(88), b"amdgpu_ps" Self(89), b"amdgpu_cs" Self(90),
        b"amdgpu_kernel" Self::KERNEL, b"amdgpu_hs" Self(93), b"amdgpu_ls" Self(95), b"amdgpu_es" Self(96),
        b"aarch64_vector_pcs" Self(97), b"aarch64_sve_vector_pcs" Self(98), b"amdgpu_gfx" Self(100),
        b"amdgpu_cs_chain" Self(104), b"amdgpu_cs_chain_preserve" Self(105), b"amdgpu_gfx_whole_wave" Self(124),
    }

    ParamFlags {
        b"zeroext" Self::ZERO_EXTEND, b"signext" Self::SIGN_EXTEND, b"inreg" Self::IN_REGISTER,
        b"byval" Self::BY_VALUE, b"byref" Self::BY_REFERENCE, b"sret" Self::STRUCT_RETURN,
        b"elementtype" Self::ELEMENT_TYPE, b"noalias" Self::NO_ALIAS, b"nonnull" Self::NON_NULL,
        b"readonly" Self::READ_ONLY, b"writeonly" Self::WRITE_ONLY, b"readnone" Self::READ_ONLY.union(Self::WRITE_ONLY),
    }

    FunctionFlags {
        b"alwaysinline" Self::ALWAYS_INLINE, b"noinline" Self::NO_INLINE, b"convergent" Self::CONVERGENT,
        b"noreturn" Self::NO_RETURN, b"nounwind" Self::NO_UNWIND, b"norecurse" Self::NO_RECURSE, b"cold" Self::COLD,
        b"returns_twice" Self::RETURNS_TWICE, b"optnone" Self::OPTIMIZE_NONE, b"naked" Self::NAKED,
        b"optsize" Self::OPTIMIZE_SIZE, b"minsize" Self::MINIMIZE_SIZE, b"uwtable" Self::UNWIND_TABLE,
        b"strictfp" Self::STRICT_FLOATS, b"noduplicate" Self::NO_DUPLICATE, b"nobuiltin" Self::NO_BUILTIN,
        b"willreturn" Self::WILL_RETURN, b"null_pointer_is_valid" Self::NULL_IS_VALID,
        b"noimplicitfloat" Self::NO_IMPLICIT_FLOAT, b"ssp" Self::STACK_PROTECT, b"sspstrong" Self::STACK_PROTECT_STRONG,
        b"sspreq" Self::STACK_PROTECT_ALWAYS, b"readonly" Self::NO_WRITES, b"writeonly" Self::NO_READS,
        b"readnone" Self::NO_READS.union(Self::NO_WRITES), b"nonlazybind" Self::NON_LAZY_BIND,
    }
}

const FAST_MATH: Flags = Flags::NO_NANS
    .union(Flags::NO_INFINITIES)
    .union(Flags::NO_SIGNED_ZEROS)
    .union(Flags::RECIPROCAL)
    .union(Flags::CONTRACT)
    .union(Flags::APPROXIMATE)
    .union(Flags::REASSOCIATE);

impl Op {
    /// The flags that LLVM's text allows after the operation's keyword.
    #[inline]
    pub fn spelled_flags(self) -> Flags {
        use Op::*;
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            ZExt | UiToFp => Flags::NON_NEGATIVE,
            ICmp(_) => Flags::SAME_SIGN,
            PtrAdd => Flags::INBOUNDS | Flags::NUW | Flags::NSW,
            FNeg | FAdd | FSub | FMul | FDiv | FRem | FCmp(_) | FpTrunc | FpExt => FAST_MATH,
            Select | Phi | Call | Intrinsic(_) => FAST_MATH,
            _ => Flags::empty(),
        }
    }

    /// Whether it turns its one argument into another type.
    #[inline]
    pub fn is_conversion(self) -> bool {
        use Op::*;
        matches!(self, Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp)
            || matches!(self, PtrToInt | IntToPtr | Bitcast | AddrSpaceCast)
    }

    /// The instruction's keyword, whatever its payload; for an operation that LLVM lacks, a name in the same style.
    pub fn mnemonic(self) -> &'static str {
        match self {
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::AtomicRmw(_) => "atomicrmw",
            Op::Intrinsic(_) => "call",
            Op::Jump => "br",
            Op::UMulHigh => "umulhigh",
            Op::SMulHigh => "smulhigh",
            Op::BuildVector => "buildvector",
            _ => self.keyword().unwrap_or("leaf"),
        }
    }
}
