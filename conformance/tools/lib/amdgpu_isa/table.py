"""Merges what each instruction set answered into the rows of tables/opcodes.txt."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from . import facts
from .encodings import SETS, format_sets, read_layouts
from .mc import Mc
from .probe import TAKES_MASK, Form

HEADER = """\
# One row for each opcode. `scripts/amdgpu-isa-tables` writes this file from llvm-mc's answers; build/main.rs compiles it.
#
#   name format [definitions = uses] flags... | sets: variant | sets: variant ...
#
# An operand is role:type. `commuted=` names the opcode with the first two sources exchanged, and `dual=` is the number
# in a dual-issue pair. A variant keeps whatever it does not restate from the one before it:
#
#   "mnemonic"            if it is not the name
#   <vop2:3+dpp16 ...>    each encoding: its kind in encodings.txt, the opcode's number, the extensions that it takes
#   (v vsil*2 ...)        for each operand, what it accepts (Vgpr, Agpr, Sgpr, Inline, Literal, None, Half) and, unless
#                         it is 1, its number of registers; 8/4 is 8 in wave32 and 4 in wave64
#   {neg=3 clamp gds!1}   the modifiers that may be set, with the bits of small fields; after ! the bits that must be
#   passes=8              of a matrix instruction
"""
SHORT_KINDS = ("vop1", "vop2", "vopc", "vintrp")
FORMATS = {"vintrp": "interp", "vinterp": "interp", "ldsdir": "lds_direct", "sample": "image"}
ORDER = "vdst sdst sdata src0 src1 src2 src3 src4 vaddr vdata vdata1 saddr sbase srsrc ssamp soffset"
ORDERS = {"mubuf": "vdst vdata vaddr srsrc soffset", "image": "vdst vdata srsrc ssamp vaddr"}
PREFERENCE = ["gfx110", "gfx115", "gfx120", "gfx103", "gfx950", "gfx942", "gfx90a"]
"""An opcode's format is the one that it has in the first of these."""


@dataclass
class Operand:
    role: str
    accepts: str
    widths: list[int] = field(default_factory=lambda: [1, 1])

    def __str__(self) -> str:
        letters = "".join(letter for letter in "vasilnh" if letter in self.accepts)
        widths = "/".join(str(width) for width in dict.fromkeys(self.widths))
        return letters if widths == "1" else f"{letters}*{widths}"


def mnemonic_of(form: Form) -> str:
    return re.sub(r"_e(32|64)$", "", form.mnemonic)


def format_of(form: Form) -> str:
    if form.kind == "vop3_interp":
        return "interp"
    family = form.kind.split("_")[0]
    return FORMATS.get(family, family)


def operands_of(name: str, forms: list[Form]) -> list[Operand]:
    """In the order that the crate documents. The long form has them all, where the short one implies VCC."""
    form, fmt, flags = forms[-1], format_of(forms[0]), facts.flags(name)
    found = {role: Operand(role, form.accepts[role], form.widths[role]) for role in form.widths}
    for result, data in (("vdst", "vdata"), ("sdst", "sdata")):
        if fmt in ("smem", "mubuf", "mtbuf", "image") and result in found:
            if "atomic" not in flags:
                del found[result if "store" in flags else data]
            elif "cmpswap" in name:
                found[result].widths = [width // 2 for width in found[data].widths]
    if fmt == "vopc":
        found.setdefault("sdst", Operand("sdst", "n", [1, 2]))
    if fmt == "flat":
        found["saddr"] = Operand("saddr", "n", [2, 2])
    optional = {"saddr", "soffset"} | ({"vaddr"} if fmt in ("scratch", "mubuf", "mtbuf") else set())
    optional |= {"vdst", "sdst"} if "_atomic_" in name or "lds" in form.modifiers else set()
    for role in found.keys() & (found.keys() if fmt == "export" else optional):
        found[role].accepts += "n"
    operands = [found[role] for role in ORDERS.get(fmt.replace("mtbuf", "mubuf"), ORDER).split() if role in found]
    if "literal" in form.values:
        operands.insert(2 if "mk_" in name else len(operands), Operand("k", "l"))
    return operands


def signature(name: str, fmt: str, operands: list[Operand]) -> str:
    results = [] if re.match(r"s_(cmpk|setreg|waitcnt|cbranch)", name) else ["vdst", "sdst"]
    defs: list[str] = []
    uses: list[str] = []
    for operand in operands:
        role, dwords = operand.role, operand.widths[0]
        if role == "sdst" and (fmt == "vopc" or operands[0].role == "vdst") or role == "src2" and re.match(TAKES_MASK, name):
            ty = "mask"
        elif role == "src2" and re.match(r"v_s[mw]", name) or role[:3] != "src" and role not in ("vdst", "sdst", "k"):
            ty = "i32"
        else:
            position = int(role[3]) + 1 if role[:3] == "src" else int(role == "k")
            ty = facts.operand_type(name, position, dwords)
        (defs if role in results else uses).append(f"{role}:{ty}")
    return f"[{' '.join([*defs, '=', *uses])}]"


def modifiers_of(isa_layouts: dict[str, dict[str, int]], forms: list[Form]) -> str:
    form = forms[-1]
    items = []
    for name, full in isa_layouts[form.kind].items():
        free = form.modifiers.get(name, 0)
        forced = form.values.get(name, 0) & ~free
        items += [name if full == 1 or full > 15 else f"{name}={free}"] * bool(free) + [f"{name}!{forced}"] * bool(forced)
    return " ".join(items)


def dual_numbers() -> dict[str, int]:
    """Each operation's number in a pair, from pairs of `v_dual_mov_b32` with every second half."""
    words = [0x32 << 26 | 8 << 22 | number << 17 | 0x100 | 0x101 << 32 for number in range(32)]
    codes = [word.to_bytes(8, "little") + literal for literal in (b"", b"1234") for word in words]
    texts = Mc(SETS["gfx110"]).disassemble(codes)
    return {"v_" + text.split(":: v_dual_")[1].split()[0]: n % 32 for n, text in enumerate(texts) if text}


def group(probed: dict[str, list[Form]], duals: set[str]) -> dict[str, dict[str, list[Form]]]:
    """For each opcode and set, its short form if it has one and then its long form."""
    gfx11 = {mnemonic_of(form) for isa in ("gfx110", "gfx115") for form in probed[isa]}
    known = {mnemonic_of(form) for forms in probed.values() for form in forms} | duals
    opcodes: dict[str, dict[str, list[Form]]] = defaultdict(lambda: defaultdict(list))
    for isa in SETS:
        for form in sorted(probed[isa], key=lambda form: not form.kind.startswith(SHORT_KINDS)):
            kind = "vintrp" if form.kind == "vop3_interp" else form.kind
            dwords = form.widths.get("vdst", [0])[0]
            opcodes[facts.opcode_name(mnemonic_of(form), kind, dwords, gfx11, known)][isa].append(form)
    return opcodes


def variants_of(name: str, sets: dict[str, list[Form]], limits: dict[str, dict[str, dict[str, int]]], dual: bool) -> str:
    variants: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for isa in SETS:
        if forms := sets.get(isa):
            encodings = " ".join("+".join([f"{form.kind}:{form.values['op']}", *form.extensions]) for form in forms)
            operands = " ".join(map(str, operands_of(name, forms)))
            parts = f'"{mnemonic_of(forms[0])}"', f"<{encodings}>", f"({operands})", f"{{{modifiers_of(limits[isa], forms)}}}"
            variants[*parts, f"passes={facts.passes(name, isa)}"].append(isa)
        elif dual and isa in ("gfx110", "gfx115", "gfx120"):
            variants[f'"{name}"', "<>", "(v vsil v)", "{}", "passes=0"].append(isa)
    before: tuple[str, ...] = (f'"{name}"', "", "()", "{}", "passes=0")
    texts = []
    for stated, isas in variants.items():
        texts.append(" ".join([f"{format_sets(isas)}:", *(new for old, new in zip(before, stated) if old != new)]))
        before = stated
    return " | ".join(texts)


def write_table(probed: dict[str, list[Form]]) -> str:
    duals = dual_numbers()
    opcodes = group(probed, set(duals))
    limits = {
        isa: {
            kind: {name: (1 << layout.fields[name].width) - 1 for name in layout.modifiers}
            for kind, layout in read_layouts(isa).items()
        }
        for isa in SETS
    }
    rows = []
    for name, sets in sorted(opcodes.items()):
        forms = next(sets[isa] for isa in PREFERENCE if isa in sets)
        roles = {tuple(operand.role for operand in operands_of(name, forms)) for forms in sets.values()}
        assert len(roles) == 1, f"{name} has different operands in different sets: {roles}"
        words = [name, format_of(forms[0]), signature(name, format_of(forms[0]), operands_of(name, forms))]
        words += facts.flags(name)
        if "matrix" in words and (name.startswith(("v_wmma", "v_swmmac")) or forms[0].widths["vdst"][0] > 4):
            words.append("early_clobber")
        if (other := facts.commuted(name)) in opcodes and sets.keys() <= opcodes[other].keys():
            words.append(f"commuted={other}")
        if name in duals:
            words += ["dual_x"] * (duals[name] < 16) + ["dual_y", f"dual={duals[name]}"]
        rows.append(f"{' '.join(words)} | {variants_of(name, sets, limits, name in duals)}\n")
    return HEADER + "\n" + "".join(rows)
