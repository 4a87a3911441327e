//! LLVM's assembly syntax. This file describes the text of an instruction once, for the printer and the parser: a
//! mnemonic, then [`Item`]s with commas between them, then [`Opt`]ions.

mod parse;
mod print;
mod values;

use arrayvec::ArrayVec;

pub use parse::{Line, SymbolUse, parse, parse_in_file};
pub use print::Listing;

use crate::modifiers::Field;
use crate::tables::Kind;
use crate::{Accepts, Extension, Family, Feature, Flags, Format, Gpu, Inst, Modifiers, Opcode, Role, verify};

/// What stands between commas.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Operand(usize),
    /// An image's address, whole or in brackets, which starts at this operand.
    Address(usize),
    /// A scalar memory instruction's `soffset`, or else its offset.
    ScalarOffset(usize),
    Value(Field, Style),
    /// `attr3.y`.
    Attribute,
}

/// How the value of a modifier is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// By the option's name alone.
    Flag,
    Decimal,
    Hex,
    /// Decimal up to this, and hexadecimal above.
    Small(u32),
    Signed,
    SignedHex,
    /// The nth of these words, in which `-` stands for a value that has none.
    Word(&'static str),
    /// `[0,1,0]`.
    Bits,
    Label,
    Waitcnt,
    Depctr,
    DelayAlu,
    HwReg,
    Message,
    Version,
    GprIndex,
    Swizzle,
    BufferFormat,
    TemporalHint,
    Dimension,
    Target,
    /// `[7,6,5,4,3,2,1,0]`.
    Dpp8,
    /// These two have several names, each for some of their values.
    Dpp16,
    Omod,
}

/// A modifier that follows the operands, as `name` or `name:value`.
#[derive(Clone, Copy)]
struct Opt {
    name: &'static str,
    field: Field,
    style: Style,
    /// The bits of the field that make the value, from its lowest; empty for the whole field.
    order: &'static [u8],
    /// The value that goes unsaid.
    default: u32,
    /// Whether even that is printed.
    always: bool,
}

impl Opt {
    const fn new(name: &'static str, field: Field, style: Style) -> Self {
        Self { name, field, style, order: &[], default: 0, always: false }
    }

    const fn flag(name: &'static str, field: Field) -> Self {
        Self::new(name, field, Style::Flag)
    }

    const fn always(self, default: u32) -> Self {
        Self { always: true, default, ..self }
    }

    const fn of(self, order: &'static [u8]) -> Self {
        Self { order, ..self }
    }

    fn get(self, modifiers: Modifiers) -> u32 {
        let bits = modifiers.get(self.field);
        if self.order.is_empty() {
            bits
        } else {
            self.order.iter().rev().fold(0, |value, at| value << 1 | bits >> at & 1)
        }
    }

    /// None if the value does not fit.
    fn set(self, modifiers: Modifiers, value: u32) -> Option<Modifiers> {
        if self.order.is_empty() {
            return (value <= self.field.max()).then(|| modifiers.with(self.field, value));
        }
        let place = |bits: u32, (nth, at): (usize, &u8)| bits & !(1 << at) | (value >> nth & 1) << at;
        let bits = self.order.iter().enumerate().fold(modifiers.get(self.field), place);
        (value >> self.order.len() == 0).then(|| modifiers.with(self.field, bits))
    }
}

fn simm16_style(opcode: Opcode) -> Style {
    use Opcode::*;
    match opcode {
        _ if opcode.is(Flags::BRANCH) => Style::Label,
        S_WAITCNT => Style::Waitcnt,
        S_WAITCNT_DEPCTR => Style::Depctr,
        S_DELAY_ALU => Style::DelayAlu,
        S_GETREG_B32 | S_SETREG_B32 | S_SETREG_IMM32_B32 => Style::HwReg,
        S_SENDMSG | S_SENDMSGHALT | S_SENDMSG_RTN_B32 | S_SENDMSG_RTN_B64 => Style::Message,
        S_VERSION => Style::Version,
        S_SET_GPR_IDX_ON | S_SET_GPR_IDX_MODE => Style::GprIndex,
        S_ENDPGM => Style::Decimal,
        S_NOP | S_SETKILL | S_SETHALT | S_SLEEP | S_SETPRIO | S_TRAP | S_INCPERFLEVEL | S_DECPERFLEVEL
        | S_DENORM_MODE | S_BARRIER_WAIT => Style::Small(64),
        _ => Style::Hex,
    }
}

/// Every item that the instruction may have. Those of an absent result are left out of the text.
fn items(gpu: Gpu, inst: &Inst) -> ArrayVec<Item, 8> {
    let (opcode, variant) = (inst.opcode, gpu.variant(inst.opcode));
    let (format, kind) = (opcode.format(), variant.long.kind);
    let is_tied = inst.has_optional_result() && matches!(format, Format::Smem | Format::Mubuf | Format::Image);
    let is_prefetch = kind == Kind::SmemHint && opcode.name().contains("prefetch");
    let shown = variant.operands().iter().enumerate().skip(usize::from(is_tied));
    let mut items: ArrayVec<_, 8> = (shown.filter(|(_, info)| info.accepts != Accepts::NONE))
        .map(|(index, info)| match (format, info.role) {
            (Format::Smem, Role::Soffset) if !is_prefetch => Item::ScalarOffset(index),
            (Format::Image, Role::Vaddr) => Item::Address(index),
            _ => Item::Operand(index),
        })
        .collect();
    let (count, hint) = (items.len(), Item::Value(Field::HINT, Style::Small(64)));
    match kind {
        Kind::Sopk | Kind::Sopp | Kind::Sop1Message | Kind::SopcMode if variant.modifiers != 0 => {
            let at = if opcode.name().starts_with("s_setreg") { 0 } else { count };
            items.insert(at, Item::Value(Field::SIMM16, simm16_style(opcode)));
        }
        Kind::SmemHint if is_prefetch => {
            items.insert(count - 1, Item::Value(Field::OFFSET, Style::SignedHex));
            items.push(hint);
        }
        Kind::SmemHint => items.insert(0, hint),
        Kind::DsSwapped => items.swap(count - 2, count - 1),
        Kind::Image | Kind::Sample => items[1..].rotate_right(1),
        Kind::Export => items.insert(0, Item::Value(Field::TARGET, Style::Target)),
        Kind::Vop3Interp => items.insert(2, Item::Attribute),
        Kind::Vop3Param => items.extend([Item::Value(Field::HINT, Style::Word("p10 p20 p0")), Item::Attribute]),
        Kind::Ldsdir if opcode == Opcode::LDS_PARAM_LOAD => items.push(Item::Attribute),
        _ => {}
    }
    items
}

/// Whether `neg` and `abs` are written on the operands, as against in lists.
fn has_source_modifiers(opcode: Opcode) -> bool {
    opcode.default_modifiers() == Modifiers::NONE
}

/// The options that the instruction takes in its encoding, in the order in which they are printed.
fn options(gpu: Gpu, inst: &Inst) -> ArrayVec<Opt, 24> {
    let mut options = ArrayVec::new();
    if inst.dual.is_some() || !gpu.supports_extension(inst.opcode, inst.modifiers.extension()) {
        return options;
    }
    let (variant, layout) = (gpu.variant(inst.opcode), inst.form(gpu).1);
    let spoken = Field::GDS.mask() | Field::LDS.mask() | Field::GLC.mask();
    let taken = verify::permitted(gpu, inst, layout)
        & (layout.modifiers | layout.implied)
        & (!variant.forced | variant.modifiers | spoken);
    let mut add = |more: &[Opt]| options.extend(more.iter().copied().filter(|opt| opt.field.mask() & taken != 0));
    let offset = Opt::new("offset", Field::OFFSET, Style::Signed);
    match inst.opcode.format() {
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => {}
        Format::Smem => {
            add(&[Opt { style: Style::SignedHex, ..offset }]);
            add(if gpu.has(Feature::ScopeBits) { &OLD_CACHE } else { cache_options(gpu) });
        }
        Format::Ds if inst.opcode.is(Flags::TWO_ADDRESS) => add(&TWO_ADDRESS),
        Format::Ds if inst.opcode == Opcode::DS_SWIZZLE_B32 => add(&[Opt { style: Style::Swizzle, ..offset }, GDS]),
        Format::Ds => add(&[offset, GDS]),
        Format::Flat | Format::Global | Format::Scratch => {
            add(&[offset]);
            add(cache_options(gpu));
        }
        Format::Mubuf | Format::Mtbuf => {
            add(&[Opt { default: 1, ..Opt::new("format", Field::FORMAT, Style::BufferFormat) }]);
            add(&[Opt::flag("idxen", Field::IDXEN), Opt::flag("offen", Field::OFFEN), offset]);
            let (lds, is_store) = ([Opt::flag("lds", Field::LDS)], inst.opcode.is(Flags::LDS_DMA));
            add(if is_store { &lds } else { &[] });
            add(cache_options(gpu));
            add(if is_store { &[] } else { &lds });
            add(&[TFE]);
        }
        Format::Image => {
            add(&IMAGE[..3]);
            add(cache_options(gpu));
            add(&IMAGE[3..]);
        }
        Format::Export => add(&EXPORT),
        Format::LdsDirect => {
            let name = if gpu.family() == Family::Gfx12 { "wait_va_vdst" } else { "wait_vdst" };
            add(&[Opt::new(name, Field::WAIT_VA_VDST, Style::Decimal).always(0)]);
            add(&[Opt::new("wait_vm_vsrc", Field::WAIT_VM_VSRC, Style::Decimal).always(1)]);
        }
        Format::Interp if layout.kind == Kind::Vinterp => {
            add(&[CLAMP, OP_SEL.of(&[0, 1, 2, 3]), Opt::new("wait_exp", Field::WAIT_EXP, Style::Decimal).always(0)]);
        }
        Format::Interp => add(&[Opt::flag("high", Field::HIGH), CLAMP, OMOD]),
        Format::Mfma => add(&matrix_options(gpu, inst.opcode)),
        Format::Vop3p => add(&packed_options(inst.opcode, Modifiers(variant.modifiers))),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => {
            if layout.kind == Kind::Vop3Bitop {
                add(&[Opt::new("bitop3", Field::BITOP3, Style::Small(10))]);
            }
            add(&select_options(gpu, inst));
            add(&[CLAMP, OMOD]);
        }
    }
    match inst.modifiers.extension() {
        Extension::None => {}
        Extension::Dpp16 => add(&DPP16),
        Extension::Dpp8 => options.extend([Opt::new("dpp8", Field::DPP8, Style::Dpp8).always(0), FI]),
        Extension::Sdwa => add(&SDWA[if inst.has_whole_sdwa_result() { 2 } else { 0 }..]),
    }
    options
}

const CLAMP: Opt = Opt::flag("clamp", Field::CLAMP);
const OMOD: Opt = Opt::new("", Field::OMOD, Style::Omod);
const OP_SEL: Opt = Opt::new("op_sel", Field::OP_SEL, Style::Bits);
const OP_SEL_HI: Opt = Opt::new("op_sel_hi", Field::OP_SEL_HI, Style::Bits);
const FI: Opt = Opt::new("fi", Field::FI, Style::Decimal);
const GDS: Opt = Opt::flag("gds", Field::GDS);
const TFE: Opt = Opt::flag("tfe", Field::TFE);
const TWO_ADDRESS: [Opt; 3] =
    [Opt::new("offset0", Field::OFFSET0, Style::Decimal), Opt::new("offset1", Field::OFFSET1, Style::Decimal), GDS];
const DPP16: [Opt; 5] = [
    Opt::new("", Field::DPP_CTRL, Style::Dpp16).always(0xe4),
    Opt::new("row_mask", Field::ROW_MASK, Style::Hex).always(0xf),
    Opt::new("bank_mask", Field::BANK_MASK, Style::Hex).always(0xf),
    Opt::new("bound_ctrl", Field::BOUND_CTRL, Style::Decimal),
    FI,
];
const SELECT: Style = Style::Word("BYTE_0 BYTE_1 BYTE_2 BYTE_3 WORD_0 WORD_1 DWORD");
const SDWA: [Opt; 4] = [
    Opt::new("dst_sel", Field::DST_SEL, SELECT).always(6),
    Opt::new("dst_unused", Field::DST_UNUSED, Style::Word("UNUSED_PAD UNUSED_SEXT UNUSED_PRESERVE")).always(2),
    Opt::new("src0_sel", Field::SRC0_SEL, SELECT).always(6),
    Opt::new("src1_sel", Field::SRC1_SEL, SELECT).always(6),
];
const IMAGE: [Opt; 9] = [
    Opt::new("dmask", Field::DMASK, Style::Hex),
    Opt::new("dim", Field::DIM, Style::Dimension).always(0),
    Opt::flag("unorm", Field::UNORM),
    Opt::flag("r128", Field::R128),
    Opt::flag("a16", Field::A16),
    TFE,
    Opt::flag("lwe", Field::LWE),
    Opt::flag("da", Field::DA),
    Opt::flag("d16", Field::D16),
];
const EXPORT: [Opt; 4] = [
    Opt::flag("done", Field::DONE),
    Opt::flag("compr", Field::COMPR),
    Opt::flag("vm", Field::VM),
    Opt::flag("row_en", Field::ROW_EN),
];

const OLD_CACHE: [Opt; 4] = [
    Opt::flag("glc", Field::GLC),
    Opt::flag("slc", Field::SLC),
    Opt::flag("dlc", Field::DLC),
    Opt::flag("scc", Field::SC1),
];

fn cache_options(gpu: Gpu) -> &'static [Opt] {
    const BITS: &[Opt] = &[Opt::flag("sc0", Field::SC0), Opt::flag("nt", Field::NT), Opt::flag("sc1", Field::SC1)];
    const FIELDS: &[Opt] = &[
        Opt::new("th", Field::TH, Style::TemporalHint),
        Opt::new("scope", Field::SCOPE, Style::Word("SCOPE_CU SCOPE_SE SCOPE_DEV SCOPE_SYS")),
    ];
    match gpu {
        _ if gpu.has(Feature::ScopeField) => FIELDS,
        _ if gpu.has(Feature::ScopeBits) => BITS,
        _ => &OLD_CACHE,
    }
}

fn sources(opcode: Opcode) -> usize {
    opcode.operands().len() - opcode.defs()
}

/// How `op_sel` is spelled on an instruction that is not packed.
fn select_options(gpu: Gpu, inst: &Inst) -> ArrayVec<Opt, 2> {
    use Opcode::*;
    let opcode = inst.opcode;
    let number = |name, order| Opt::new(name, Field::OP_SEL, Style::Decimal).of(order);
    let is_gfx12 = gpu.family() == Family::Gfx12;
    let option = match opcode {
        V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32 => {
            return [number("bound_ctrl", &[1]), number("fi", &[0])].into();
        }
        V_CNDMASK_B16 => return ArrayVec::new(),
        V_CVT_F32_FP8 | V_CVT_F32_BF8 if is_gfx12 => number("byte_sel", &[1, 0]),
        V_CVT_SR_FP8_F32 | V_CVT_SR_BF8_F32 if is_gfx12 => number("byte_sel", &[2, 3]),
        V_PERMLANE16_B32 | V_PERMLANEX16_B32 | V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32 => OP_SEL.of(&[0, 1]),
        _ if opcode.is(Flags::WRITES_EXEC) || opcode.format() == Format::Vopc && inst.modifiers.is_dpp() => {
            OP_SEL.of(&[0, 1])
        }
        V_FMAC_F16 => OP_SEL.of(&[0, 1, 3, 3]),
        _ if sources(opcode) == 3 || gpu.modifiers(opcode).op_sel() & 4 != 0 => OP_SEL.of(&[0, 1, 2, 3]),
        _ => OP_SEL.of(if sources(opcode) == 2 { &[0, 1, 3] } else { &[0, 3] }),
    };
    [option].into_iter().collect()
}

fn packed_options(opcode: Opcode, free: Modifiers) -> ArrayVec<Opt, 5> {
    let order = &[0, 1, 2][..sources(opcode)];
    let mut options = ArrayVec::new();
    let is_sparse = opcode.is(Flags::MATRIX) && opcode.is(Flags::READS_DST);
    options.push(if is_sparse { Opt::new("index_key", Field::OP_SEL, Style::Decimal) } else { OP_SEL.of(order) });
    if free.op_sel_hi() != 0 {
        let option = OP_SEL_HI.of(order);
        options.push(Opt { default: option.get(opcode.default_modifiers()), ..option });
    }
    if !has_source_modifiers(opcode) {
        options.extend(
            [("neg_lo", Field::NEG), ("neg_hi", Field::NEG_HI)]
                .map(|(name, field)| Opt::new(name, field, Style::Bits).of(order)),
        );
    }
    options.push(CLAMP);
    options
}

fn matrix_options(gpu: Gpu, opcode: Opcode) -> [Opt; 5] {
    let number = |name, field| Opt::new(name, field, Style::Decimal);
    let negates = gpu.has(Feature::ScopeBits) && opcode.name().ends_with("f64");
    let last =
        if negates { Opt::new("neg", Field::BLGP, Style::Bits).of(&[0, 1, 2]) } else { number("blgp", Field::BLGP) };
    let high = OP_SEL_HI.of(&[0, 1, 2]).always(0);
    [OP_SEL.of(&[0, 1, 2]), high, number("cbsz", Field::CBSZ), number("abid", Field::ABID), last]
}
