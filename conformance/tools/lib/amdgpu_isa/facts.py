"""What llvm-mc cannot tell: which mnemonics are one operation, the types of operands, and what opcodes do."""

import re

SIZES = {"ubyte": "u8", "sbyte": "i8", "ushort": "u16", "sshort": "i16", "byte": "b8", "short": "b16", "dword": "b32"}
SIZES |= {f"dwordx{n}": f"b{32 * n}" for n in (2, 3, 4, 8, 16)}
ATOMICS = {"smin": "min_i", "smax": "max_i", "umin": "min_u", "umax": "max_u", "fmin": "min_f", "fmax": "max_f"}
ATOMICS |= {"fcmpswap": "cmpswap_f"} | {op: f"{op}_u" for op in ("add", "sub", "csub", "inc", "dec")}
ATOMICS |= {op: f"{op}_b" for op in ("swap", "cmpswap", "and", "or", "xor")}

RENAMES = [
    *((rf"_{old}(_d16(?:_hi)?|_addtid|)$", rf"\1_{new}") for old, new in SIZES.items()),
    *((rf"(?<!image)_atomic_{old}$", f"_atomic_{new}32") for old, new in ATOMICS.items()),
    *((rf"_atomic_{old}_x2$", f"_atomic_{new}64") for old, new in ATOMICS.items()),
    (r"_format_(d16(?:_hi)?)_", r"_\1_format_"),
    (r"^ds_read", "ds_load"),
    (r"^ds_write", "ds_store"),
    (r"^ds_wrxchg", "ds_storexchg"),
    (r"^ds_cmpst_", "ds_cmpstore_"),
    (r"(load|store|storexchg)2_", r"\1_2addr_"),
    (r"2st64", "_2addr_stride64"),
    (r"^ds_(param|direct)_load", r"lds_\1_load"),
    (r"^s_(and|or)n2", r"s_\1_not1"),
    (r"^s_(and|or)n1", r"s_\1_not0"),
    (r"^s_ff1", "s_ctz"),
    (r"^s_flbit_i32_b", "s_clz_i32_u"),
    (r"^s_flbit", "s_cls"),
    (r"^s_inst_prefetch", "s_set_inst_prefetch_distance"),
    (r"^s_add_co_ci", "s_addc"),
    (r"^s_sub_co_ci", "s_subb"),
    (r"^(s_add|s_addk|s_sub|v_mad)_co_", r"\1_"),
    (r"^s_wait_alu", "s_waitcnt_depctr"),
    (r"^v_(add|sub|subrev)_([iu]\d\d)$", r"v_\1_nc_\2"),
    (r"^v_(?:(add)c|(sub)b)(rev)?_co", r"v_\1\2\3_co_ci"),
    (r"^v_ffbh_u32", "v_clz_i32_u32"),
    (r"^v_ffbh_i32", "v_cls_i32"),
    (r"^v_ffbl_b32", "v_ctz_i32_b32"),
    (r"^v_cvt_rpi", "v_cvt_nearest"),
    (r"^v_cvt_flr", "v_cvt_floor"),
    (r"^v_cvt_pk(rtz|norm)", r"v_cvt_pk_\1"),
    (r"^v_dot2c_f32", "v_dot2acc_f32"),
    (r"_legacy_f32", "_dx9_zero_f32"),
    (r"_tru_", "_t_"),
    (r"_num_", "_"),
    (r"atomic_sub_clamp", "atomic_csub"),
    (r"^image_atomic_(min|max)_(?:(u)int|int)", r"image_atomic_s\2\1"),
    (r"^image_atomic_su(min|max)", r"image_atomic_u\1"),
    (r"^image_atomic_(min|max)_flt", r"image_atomic_f\1"),
    (r"_uint$", ""),
    (r"^export$", "exp"),
]
"""Applied in order. The outcome counts if some instruction set has that mnemonic."""


def opcode_name(mnemonic: str, kind: str, result_dwords: int, gfx11: set[str], known: set[str]) -> str:
    if kind.endswith("_lds"):
        return mnemonic.replace("_load_", "_load_lds_")
    if (kind, mnemonic) == ("vintrp", "v_interp_p2_f32"):
        return "v_interp_p2_legacy_f32"
    if mnemonic in gfx11:
        return mnemonic
    name = mnemonic
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    if old := re.fullmatch(r"(v_mfma_.(\d\d)_(\d+)x\d+x\d+)([fi]\d+|bf16(?=_1k))(_1k)?", name):
        blocks = 64 * 32 * result_dwords // int(old[2]) // int(old[3]) ** 2
        name = f"{old[1]}_{blocks}b_{old[4]}".replace("_1b_", "_")
    return name if name in known else mnemonic


TYPES = [
    (r"v_cmpx?_class_f16", "mask S S"),
    (r"v_cmpx?_class", "mask S i32"),
    (r"v_ldexp_f16", "f16 f16 i16"),
    (r"v_ldexp|v_trig_preop", "D S i32"),
    (r"v_mad_[iu]32_[iu]16", "i32 i16 i16 i32"),
    (r"v_mad_[iu]64_", "i64 i32 i32 i64"),
    (r"v_dot2", "D pS pS D"),
    (r"v_dot|v_mfma_ld", "D i32 i32 D"),
    (r"v_pk_mov", "pf32 pf32 pf32"),
    (r"v_pk_", "pS pS pS pS"),
    (r"v_fma_mix", "D f16 f16 f16"),
    (r"v_(wmma|swmmac|mfma|smfmac)_", "pD pS pS pD i32 i32"),
    (r"v_cvt_scalef32_(sr_)?(2xpk16|pk)_(fp|bf)[468]_f32", "i32 f32 f32 f32"),
    (r"v_cvt_scalef32_sr_pk", "i32 pS i32 f32"),
    (r"v_cvt_scalef32_sr_", "i32 S i32 f32"),
    (r"v_cvt_scalef32_pk", "pD pS f32"),
    (r"v_cvt_scalef32", "D S f32"),
    (r"v_cvt_sr_", "D f32 i32"),
    (r"v_cvt_pk(accum)?_u8_f32", "i32 f32 i32 i32"),
    (r"v_cvt_pk_f32", "f32 i32"),
    (r"[sv]_cvt_pk", "pD S S"),
    (r"v_sat_pk_u8|v_ashr_pk", "i16 i32 i32 i32"),
    (r"v_cvt_f32_ubyte|v_cvt_off|s_cvt_hi", "f32 i32"),
    (r"v_m?qsad_pk", "i64 i64 i32 i64"),
    (r"v_mqsad", "i32 i64 i32 i32"),
    (r"v_\w*sad_|s_pack|s_sext", "i32 i32 i32 i32"),
    (r"v_interp", "f32 f32 f32 f32"),
    (r"[sv]_(?!\w*(load|store|atomic))", "D S S S"),
    (r"", "i32 i32 i32 i32 i32"),
]
"""The type of the result, then of each source. D is the first type in the name, S the last, and p packs 16 bits."""


def operand_type(name: str, position: int, dwords: int) -> str:
    """Position 0 is the result."""
    named = re.findall(r"(?:_|(?<=\d))(b?f\d+|[iub]\d+|fp\d|xf32)(?=_|$)", name) or ["i32"]
    pattern = next(types for pattern, types in TYPES if re.match(pattern, name)).split()[position]
    if pattern[-1] not in "DS":
        return pattern
    ty = named[0 if pattern[-1] == "D" else -1]
    ty = ty if ty in ("f16", "bf16", "f32", "f64") else "i16" if ty[1:] == "16" else "f32" if ty == "xf32" else "i32"
    if pattern[0] == "p":
        return f"p{ty}" if ty.endswith("16") or name.startswith("v_pk_") else ty
    return "i64" if dwords == 2 and ty == "i32" else ty


LOGIC = r"s_(n?and|n?or|xn?or)_"
NARROW = r"(fp8|bf8|fp4)_(b?f16|f32)"
FLAGS = {
    "reads_scc": r"s_(addc|subb|cselect|cmov|cbranch_scc)",
    "writes_scc": rf"{LOGIC}|s_(cmp|bitcmp|(add|sub|min|max|abs)_[iu]32|addc|subb|addk|absdiff|lsh|ashr|bfe|bcnt)"
    r"|s_(quadmask|wqm|not_|barrier_signal_isfirst|barrier_leave|alloc_vgpr)",
    "reads_vcc": r"v_div_fmas|s_cbranch_vcc",
    "reads_exec": r"(?!s_|v_readlane|v_writelane|v_s_)|s_\w*(saveexec|wrexec|cbranch_exec|subvector|sendmsg$)",
    "writes_exec": r"v_cmpx|s_\w*(saveexec|wrexec|subvector|_fork|_join$(?<!barrier_join))",
    "reads_m0": r"\w+_(movrel|swaprel)|s_sendmsg(halt)?$|s_ttracedata$|s_set_gpr_idx_(on|idx|mode)|lds_"
    r"|ds_(gws|append|consume|ordered|\w+_addtid)|\w+_(load|store)_(lds|block)|v_interp_(p1_|p1l|mov|p2_legacy|p2_f16$)",
    "writes_m0": r"s_set_gpr_idx_(on|idx|mode)",
    "reads_mode": r"(?!v_cmpx?_class)[sv]_(?!\w*atomic)\w*(f16|f32|f64)|s_getreg",
    "writes_mode": r"s_(setreg|round_mode|denorm_mode|set_gpr_idx|setvskip)",
    "reads_dst": r"s_(cmov|addk|mulk|bitset|fmac|subvector)|v_(pk_)?f?mac_|v_dot\d(acc|c)_|v_writelane|v_permlanex?16_"
    rf"|v_permlane32|v_swap|v_fma_mix(lo|hi)|v_smfmac|v_swmmac|v_cvt_pkaccum|v_cvt_sr_|v_cvt_\w*_{NARROW}$"
    r"|v_cvt_scalef32_f16_|v_interp_p2_legacy|\w+_load_\w*d16(?!_format_xy$|_format_xyzw)",
    "swaps": r"v_swap|v_permlane\d+_swap",
    "lds_dma": r"\w+_(load|store)_lds_",
    "buffer": r"(s_|t)?buffer_(load|store|atomic|prefetch)|s_atc_probe_buffer",
    "two_address": r"ds_\w+_2addr",
    "trans": r"v_(s_)?(rcp|rsq|sqrt|exp|log|sin|cos)_",
    "matrix": r"v_(wmma|swmmac|smfmac|mfma(?!_ld))",
    "xdl": r"v_(smfmac|mfma(?!_ld))(?!\w*(_f32|_f64)$)",
    "dot": r"v_dot",
    "ignores_exec": r"v_(read(first)?lane|writelane|s_|wmma|swmmac|smfmac|mfma)",
    "cross_lane": r"v_(read(first)?lane|permlane|wmma|swmmac|smfmac|mfma)|ds_(swizzle|b?permute)|\w+_tr_b",
    "branch": r"s_(branch|cbranch_(?!g_fork|join)|call|subvector)",
    "ends_flow": r"s_(branch|endpgm|setpc|rfe|code_end)",
    "padding": r"[sv]_nop|s_wait(?!_event|_idle)|s_clause|s_delay_alu|s_set_inst_prefetch",
    "side_effects": r"s_(set(?!_inst_prefetch|pc)|sleep|wait_(event|idle)|trap|endpgm|wakeup|sendmsg|\w+perflevel|ttrace)"
    r"|s_(\w*barrier|getreg|mem(real)?time|swappc|call|rfe|version|alloc_vgpr|atc|\w*prefetch_(inst|data)|\w+cache|gl1)"
    r"|s_cbranch_(._fork|join)|\w+_(movrel|swaprel)|v_(illegal|pipeflush|clrexcp|mfma_ld)|exp$|ds_(nop|gws|\w+_gs_reg)"
    r"|(buffer|global)_(gl._inv|inv|wb)",
    "early_clobber": r"v_m?qsad|v_cvt_scalef32_\w*pk(32|16)_",
    "narrow_bus": r"v_(lshl|lshr|ashr)rev_.64",
}


def memory_flags(name: str) -> list[str]:
    if re.match(r"(?!v_)\w+_atomic_|ds_(?!load|store_|read|nop|swizzle|b?permute|gws|\w+_gs_reg)", name):
        return ["load", "store", "atomic"]
    if re.match(r"\w+_store(_|$)", name):
        return ["store"]
    return ["load"] if re.match(r"\w+_load(_|$)|ds_read|image_", name) else []


def flags(name: str) -> list[str]:
    return [flag for flag, pattern in FLAGS.items() if re.match(pattern, name)] + memory_flags(name)


COMMUTES = (
    r"[sv]_(pk_)?(add|addc|add3|mul|fma|fmac|fmaak|mad|madak|mac|min|max|med3|n?and|n?or|xn?or|or3|xor3|absdiff|xad|sad)"
    r"(?!\w*(_not|saveexec|k_i32|lit_))(_|3_|m[ai]|imum)|v_dot\d(acc|c)?_(?!\w*(fp8_bf8|bf8_fp8))"
    r"|[sv]_cmpx?_(f|eq|ne|lg|o|u|nlg|neq|t)_"
)
MIRRORS = {"lt": "gt", "le": "ge", "nlt": "ngt", "nle": "nge", "sub": "subrev"}
MIRRORS |= {right: left for left, right in MIRRORS.items()}


def commuted(name: str) -> str | None:
    """The name that the opcode with exchanged sources would have."""
    if re.match(COMMUTES, name):
        return name
    if match := re.fullmatch(r"([sv]_cmpx?_|v_)([a-z]+)(_\w+)", name):
        return match[1] + MIRRORS[match[2]] + match[3] if match[2] in MIRRORS else None
    return None


def passes(name: str, isa: str) -> int:
    """From the tables of matrix instructions in the CDNA ISA guides."""
    if not (match := re.match(r"v_(?:mfma|smfmac)\w*?_(\d+)x", name)):
        return 0
    if name.endswith("f64"):
        return 4 if match[1] == "4" else 16 if isa == "gfx950" else 8
    if match[1] == "4":
        return 2
    slow = isa == "gfx90a" or re.search(r"_\d+b_|_f32$|f8f6f4", name)
    return int(match[1]) // (2 if slow else 4)
