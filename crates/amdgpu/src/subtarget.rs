//! The processor as one function sees it: how its calling convention and its attributes say that it runs.

use planish_amdgpu_isa::{Family, Feature, Gpu};
use planish_ir::{
    Attributes, Convention, Denormal, DenormalMode, DenormalModes, Error, Flags, Function, Intrinsic, Module, Op,
    Position, Prototype, Result,
};
use planish_ir::{Compound, SymbolId, SymbolKind, Type, Value};
use planish_opt::{Addressing, Facts, KnownBits, RegisterCounts};

use crate::address_space as space;
use crate::hidden;

/// Whether 16 bytes of LDS with no more than this alignment are best moved at once. The pieces would be less than words.
pub fn is_wide_unaligned(gpu: Gpu, align: u64) -> bool {
    align < 4 && gpu.family() != Family::Gfx10
}

/// Also the size that is assumed where none is given.
pub const MAX_GROUP_SIZE: u32 = 1024;
const PIXEL_SHADER: Convention = Convention(89);
/// `amdgpu_vs`, `amdgpu_ps` and `amdgpu_cs`.
const SHADERS: [Convention; 3] = [Convention(87), PIXEL_SHADER, Convention(90)];

#[derive(Clone, Copy)]
pub struct Subtarget<'a> {
    pub module: &'a Module,
    pub symbol: SymbolId,
    pub prototype: &'a Prototype,
    pub gpu: Gpu,
    pub max_group_size: u32,
    /// MODE's DX10 clamp bit is known to be set, where the chip has one.
    pub dx10_clamp: bool,
}

impl<'a> Subtarget<'a> {
    pub fn new(module: &'a Module, symbol: SymbolId, gpu: Gpu) -> Result<Self> {
        let position = module.symbols[symbol].position;
        let prototype = module.prototype(symbol).ok_or_else(|| Error::new(position, "this is not a function"))?;
        let dx10_clamp = module.attributes[prototype.attributes].get("amdgpu-dx10-clamp") != Some("false");
        let mut subtarget = Subtarget { module, symbol, prototype, gpu, max_group_size: MAX_GROUP_SIZE, dx10_clamp };
        if !subtarget.is_kernel() && !prototype.convention.is_ordinary() {
            return Err(Error::unsupported(position, format_args!("calling convention {}", prototype.convention.0)));
        }
        let required = prototype.group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        let stated = subtarget.numbers("amdgpu-flat-work-group-size")?.and_then(|(_, most)| most);
        subtarget.max_group_size = required.or(stated).unwrap_or(MAX_GROUP_SIZE);
        if !(1..=MAX_GROUP_SIZE).contains(&subtarget.max_group_size) {
            return Err(Error::new(position, format!("a group must have 1 to {MAX_GROUP_SIZE} work-items")));
        }
        Ok(subtarget)
    }

    pub fn position(&self) -> Position {
        self.module.symbols[self.symbol].position
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.position(), message)
    }

    /// Whether a wave starts in it. That is so of a shader too.
    pub fn is_kernel(&self) -> bool {
        self.prototype.convention == Convention::KERNEL || self.is_shader()
    }

    pub fn is_shader(&self) -> bool {
        SHADERS.contains(&self.prototype.convention)
    }

    pub fn is_pixel_shader(&self) -> bool {
        self.prototype.convention == PIXEL_SHADER
    }

    pub fn check_environment(&self, is_for_graphics: bool) -> Result<()> {
        match (self.is_shader(), is_for_graphics) {
            (true, false) => Err(Error::unsupported(self.position(), "a shader for any system but amdpal")),
            (false, true) => {
                Err(Error::unsupported(self.position(), "a kernel, or a function that is not inlined, for amdpal"))
            }
            _ => Ok(()),
        }
    }

    pub fn attributes(&self) -> &'a Attributes {
        &self.module.attributes[self.prototype.attributes]
    }

    /// An attribute that is one number, or two with a comma between.
    pub fn numbers(&self, key: &str) -> Result<Option<(u32, Option<u32>)>> {
        let Some(text) = self.attributes().get(key) else { return Ok(None) };
        match text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>().as_deref() {
            Some([first, rest @ ..]) if rest.len() < 2 => Ok(Some((*first, rest.first().copied()))),
            _ => Err(self.error(format!("\"{key}\" must be one or two numbers, not {text:?}"))),
        }
    }

    /// Whether the type is `i1`, or a struct with one among its members.
    pub fn holds_condition(&self, ty: Type) -> bool {
        ty == Type::I1
            || matches!(self.module.types.compound(ty), Some(Compound::Struct { fields, .. }) if fields.contains(&Type::I1))
    }

    /// MODE's two denormal fields, unless the caller decides them.
    pub fn known_denormals(&self) -> [Option<u8>; 2] {
        let DenormalModes { float, other } = self.attributes().denormals();
        [float, other].map(|mode| (self.is_kernel() || !mode.is_dynamic()).then(|| denormal_field(mode)))
    }

    pub fn is_one_wave(&self) -> bool {
        self.max_group_size <= self.gpu.wave_size()
    }

    pub fn max_item_id(&self, axis: usize) -> u32 {
        self.prototype.group_size.map_or(self.max_group_size, |size| size[axis]) - 1
    }

    /// Whether all lanes of a wave have the same work-item id on this axis.
    pub fn wave_shares_item_id(&self, axis: usize) -> bool {
        let rows_fill_waves = |size: [u32; 3]| size[..axis].iter().product::<u32>() % self.gpu.wave_size() == 0;
        self.prototype.group_size.is_some_and(rows_fill_waves)
    }

    /// The most vector registers that it may have: a whole group must fit, and as many waves as it asks for.
    pub fn vgpr_budget(&self) -> Result<u32> {
        let wanted = self.numbers("amdgpu-waves-per-eu")?.map_or(1, |(least, _)| least);
        Ok(self.gpu.vgpr_budget(wanted.max(self.gpu.waves_for_group(self.max_group_size))))
    }

    /// The most waves on a SIMD that it has any use for.
    pub fn max_waves(&self) -> Result<u32> {
        let most = self.numbers("amdgpu-waves-per-eu")?.and_then(|(_, most)| most).filter(|&most| most > 0);
        Ok(self.gpu.max_waves().min(most.unwrap_or(u32::MAX)))
    }

    /// The fewest vector registers that a wave must take, so that no more waves fit a SIMD than it asks for. That is
    /// 0 where registers cannot hold them back without shutting out a wave that must fit.
    pub fn vgpr_floor(&self) -> Result<u32> {
        let fewest = self.gpu.waves_by_vgprs(self.gpu.addressable_vgprs());
        let most = self.max_waves()?.max(fewest);
        let floor = self.gpu.vgpr_budget(most + 1) + 1;
        Ok(if most < self.gpu.max_waves() && floor <= self.vgpr_budget()? { floor } else { 0 })
    }

    /// The most groups of a launch on each axis, where it names a limit.
    pub fn max_groups(&self) -> Result<[Option<u32>; 3]> {
        const KEY: &str = "amdgpu-max-num-workgroups";
        let Some(text) = self.attributes().get(KEY) else { return Ok([None; 3]) };
        let counts = text.split(',').map(|count| count.trim().parse().ok()).collect::<Option<Vec<u32>>>();
        match counts.and_then(|counts| <[u32; 3]>::try_from(counts).ok()) {
            Some(counts) => Ok(counts.map(|count| (1..u32::MAX).contains(&count).then_some(count))),
            None => Err(self.error(format!("\"{KEY}\" must be three numbers, not {text:?}"))),
        }
    }

    /// Whether the `clamp` modifier turns a NaN into zero.
    pub fn clamps_nan(&self) -> bool {
        self.dx10_clamp || !self.gpu.has(Feature::IeeeMode)
    }

    /// MODE's denormal bits: those for `float`, then those for `half` and `double`.
    pub fn denormal_bits(&self) -> u8 {
        let DenormalModes { float, other } = self.attributes().denormals();
        denormal_field(float) | denormal_field(other) << 2
    }

    pub fn flushes_floats(&self) -> bool {
        denormal_field(self.attributes().denormals().float) == 0
    }

    fn known_address(&self, symbol: SymbolId) -> KnownBits {
        let data = &self.module.symbols[symbol];
        let SymbolKind::Variable(variable) = &data.kind else { return KnownBits::NONE };
        let limit = if data.address_space == space::LOCAL { self.gpu.max_lds().into() } else { u64::MAX };
        aligned(KnownBits::at_most(limit), data.align.unwrap_or_else(|| self.module.align_of(variable.ty)))
    }
}

fn aligned(known: KnownBits, align: u64) -> KnownBits {
    KnownBits { zeros: known.zeros | (align - 1), ..known }
}

/// One of MODE's two fields: a bit for results and one for operands, set to keep denormals.
fn denormal_field(mode: DenormalMode) -> u8 {
    u8::from(mode.output != Denormal::PreserveSign) << 1 | u8::from(mode.input != Denormal::PreserveSign)
}

/// Whether one instruction does this arithmetic on two elements.
#[inline]
pub fn has_packed_form(gpu: Gpu, op: Op, element: Type) -> bool {
    use Intrinsic::*;
    match (element, op) {
        (Type::F32, Op::FAdd | Op::FSub | Op::FMul | Op::FNeg | Op::Intrinsic(Fma | Fmuladd)) => {
            gpu.has(Feature::PackedF32)
        }
        (Type::F16, Op::FAdd | Op::FSub | Op::FMul | Op::FNeg) => true,
        (Type::F16, Op::Intrinsic(Fabs | Fma | Fmuladd | Minnum | Maxnum)) => true,
        (Type::I16, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr) => true,
        (Type::I16, Op::Intrinsic(Smin | Smax | Umin | Umax)) => true,
        _ => false,
    }
}

impl planish_opt::Target for Subtarget<'_> {
    fn known_bits(&self, func: &Function, value: Value, facts: &Facts) -> KnownBits {
        use Intrinsic::*;
        let node = &func[value];
        match node.op {
            Op::Global => node.symbol().map_or(KnownBits::NONE, |symbol| self.known_address(symbol)),
            Op::Alloca => aligned(KnownBits::at_most(i32::MAX as u64), node.access().align()),
            Op::Intrinsic(AmdgcnWorkitemIdX) => KnownBits::at_most(self.max_item_id(0).into()),
            Op::Intrinsic(AmdgcnWorkitemIdY) => KnownBits::at_most(self.max_item_id(1).into()),
            Op::Intrinsic(AmdgcnWorkitemIdZ) => KnownBits::at_most(self.max_item_id(2).into()),
            Op::Intrinsic(AmdgcnWavefrontsize) => KnownBits::exactly(self.gpu.wave_size().into()),
            Op::Intrinsic(AmdgcnWaveId) => KnownBits::at_most((MAX_GROUP_SIZE / self.gpu.wave_size() - 1).into()),
            // The two halves count the lanes below this one.
            Op::Intrinsic(AmdgcnMbcntHi)
                if let low = &func[node.arg(1)]
                    && low.op == Op::Intrinsic(AmdgcnMbcntLo)
                    && func[low.arg(1)].bits() == Some(0) =>
            {
                KnownBits::at_most((self.gpu.wave_size() - 1).into())
            }
            Op::Intrinsic(AmdgcnMbcntLo) if self.gpu.wave_size() == 32 && func[node.arg(1)].bits() == Some(0) => {
                KnownBits::at_most(31)
            }
            Op::Intrinsic(AmdgcnMbcntLo | AmdgcnMbcntHi) => match facts.known_bits(node.arg(1)).max() + 32 {
                most if most <= u32::MAX.into() => KnownBits::at_most(most),
                _ => KnownBits::NONE,
            },
            Op::Load | Op::ICmp(_) => {
                hidden::known_bits(func, facts, value, self.attributes(), self.prototype.group_size)
                    .unwrap_or(KnownBits::NONE)
            }
            Op::Intrinsic(AmdgcnReadfirstlane) => facts.known_bits(node.arg(0)),
            _ => KnownBits::NONE,
        }
    }

    fn buffer_end(&self, func: &Function, resource: Value) -> Option<u32> {
        // In a descriptor's last word: ADD_TID_ENABLE, and RDNA's OOB_SELECT, which at 3 checks the offset alone.
        const ADDS_LANE: u64 = 1 << 23;
        const CHECKS_OFFSET: u64 = 3 << 28;
        let args =
            (func[resource].op == Op::Intrinsic(Intrinsic::AmdgcnMakeBufferRsrc)).then(|| func.args(resource))?;
        let (stride, size, flags) = (func[args[1]].bits()?, func[args[2]].bits()?, func[args[3]].bits()?);
        let checks_offset = self.gpu.family() == Family::Gfx9 || flags & CHECKS_OFFSET == CHECKS_OFFSET;
        u32::try_from(size).ok().filter(|_| stride == 0 && flags & ADDS_LANE == 0 && checks_offset)
    }

    fn register_bits(&self) -> u32 {
        32
    }

    fn for_callee(&self, callee: SymbolId) -> Option<Box<dyn planish_opt::Target + '_>> {
        Some(Box::new(Subtarget::new(self.module, callee, self.gpu).ok().filter(|callee| !callee.is_kernel())?))
    }

    fn is_read_only(&self, address_space: u32) -> bool {
        address_space == space::CONSTANT
    }

    fn is_global(&self, address_space: u32) -> bool {
        matches!(address_space, space::GLOBAL | space::CONSTANT)
    }

    fn keeps_denormals(&self, ty: Type) -> Option<bool> {
        let modes = self.attributes().denormals();
        let mode = if ty == Type::F32 { modes.float } else { modes.other };
        match (mode.input, mode.output) {
            (Denormal::Ieee, Denormal::Ieee) => Some(true),
            (Denormal::PreserveSign, Denormal::PreserveSign) => Some(false),
            _ => None,
        }
    }

    fn group_space(&self) -> Option<u32> {
        Some(space::LOCAL)
    }

    fn generic_space(&self) -> Option<u32> {
        Some(space::FLAT)
    }

    fn assumed_space(&self, func: &Function, pointer: Value) -> Option<u32> {
        // Only the host can have written it, and the host can name neither LDS nor a stack.
        let node = &func[pointer];
        let is_from_host = match node.op {
            Op::Param => {
                let param = self.prototype.params.get(node.data as usize);
                self.is_kernel() && param.is_some_and(|param| param.attributes.pointee.is_none())
            }
            _ => func[node.arg(0)].ty.address_space() == space::CONSTANT,
        };
        is_from_host.then_some(space::GLOBAL)
    }

    fn spaces_overlap(&self, first: u32, second: u32) -> bool {
        let is_apart = |one, other| matches!(one, space::LOCAL | space::PRIVATE) && other != space::FLAT;
        !is_apart(first, second) && !is_apart(second, first)
    }

    fn widest_access(&self, address_space: u32, align: u64, is_store: bool) -> u64 {
        match address_space {
            space::CONSTANT if !is_store && align >= 4 => 64,
            space::GLOBAL | space::CONSTANT => 16,
            space::LOCAL if is_wide_unaligned(self.gpu, align) => 16,
            space::LOCAL => align.min(16),
            _ if align >= 4 => 16,
            _ => align,
        }
    }

    fn merges_to(&self, address_space: u32, bytes: u64) -> bool {
        bytes.is_power_of_two() || bytes == 12 && address_space != space::LOCAL
    }

    fn packs(&self, op: Op, ty: Type) -> bool {
        // The user of a sign takes it for nothing.
        has_packed_form(self.gpu, op, ty) && !matches!(op, Op::FNeg | Op::Intrinsic(Intrinsic::Fabs))
            || matches!(op, Op::Phi | Op::Select | Op::And | Op::Or | Op::Xor)
                && matches!(ty, Type::F16 | Type::BF16 | Type::I16)
    }

    fn absorbs(&self, func: &Function, user: Value, operand: Value) -> bool {
        let (user, operand, mixes) = (&func[user], &func[operand], !self.gpu.has(Feature::AvoidMixedFma));
        match (user.op, operand.op) {
            (Op::FpTrunc, _) => mixes && user.ty == Type::F16 && operand.flags.contains(Flags::CONTRACT),
            (Op::Phi | Op::Select, _) => false,
            (_, Op::FpExt) => mixes && func[operand.arg(0)].ty == Type::F16,
            (_, Op::Intrinsic(Intrinsic::Fabs | Intrinsic::AmdgcnMovDpp | Intrinsic::AmdgcnUpdateDpp)) => true,
            _ => false,
        }
    }

    #[inline]
    fn needs_vector_register(&self, func: &Function, value: Value) -> Option<bool> {
        use Intrinsic::*;
        let node = &func[value];
        match node.op {
            Op::Param => Some(!self.is_kernel() || self.is_shader()),
            Op::Load => matches!(func[node.arg(0)].ty.address_space(), space::FLAT | space::PRIVATE | space::LOCAL)
                .then_some(true),
            Op::Intrinsic(AmdgcnReadfirstlane | AmdgcnReadlane | AmdgcnBallot | AmdgcnIcmp | AmdgcnFcmp) => Some(false),
            Op::Intrinsic(AmdgcnWorkitemIdX | AmdgcnWorkitemIdY | AmdgcnWorkitemIdZ) => Some(true),
            Op::Intrinsic(AmdgcnMbcntLo | AmdgcnMbcntHi) | Op::AtomicRmw(_) | Op::CmpXchg | Op::Call => Some(true),
            Op::Intrinsic(intrinsic) if !intrinsic.effects().is_empty() => Some(true),
            _ => None,
        }
    }

    fn registers(&self) -> RegisterCounts {
        // An attribute that is wrong is reported when the real budget is made.
        let vector = self.vgpr_budget().unwrap_or(0);
        RegisterCounts { scalar: self.gpu.addressable_sgprs(), vector, for_condition: self.gpu.wave_size() / 32 }
    }

    fn addressing(&self, address_space: u32) -> Addressing {
        match address_space {
            space::GLOBAL | space::CONSTANT => Addressing::UniformBase,
            space::LOCAL => Addressing::Offset,
            _ => Addressing::Whole,
        }
    }

    fn largest_indexed_vector(&self) -> u64 {
        32
    }
}
