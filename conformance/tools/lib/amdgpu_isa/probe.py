"""Finds every instruction of one instruction set, and its shape, by handing bit patterns to llvm-mc."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

from .encodings import ABSENT, AGPR, LITERAL, SETS, VGPR, Layout, Values, read_layouts
from .mc import Mc

NUMBER = {"vdst": 32, "sdst": 40, "sdata": 40, "vdata": 32, "src0": 64, "src1": 96, "src2": 16, "src3": 4, "src4": 8}
NUMBER |= {"vaddr": 64, "vdata1": 96, "saddr": 48, "sbase": 48, "srsrc": 48, "ssamp": 80, "soffset": 72}
"""A register number by which each operand is recognised in the text."""
ONLY_VALUE = {
    r"s_waitcnt_": ("sdst", "null"),
    r"s_barrier_|s_get_barrier_state": ("src0", "inline"),
    r"v_writelane": ("src1", "inline"),
}
"""Operands that the disassembler shows as SGPRs, where the assembler wants something else."""
TAKES_MASK = r"v_cndmask|v_(add|sub|subrev)_co_ci|v_(addc|subb|subbrev)_co"

SPECIAL_KINDS = {
    "sop1_message": r"s_sendmsg_rtn",
    "smem_hint": r"s_atc_probe|s_(buffer_)?prefetch",
    "vop1_scalar": r"v_readfirstlane",
    "vop3_scalar": r"v_cmp|v_read(first)?lane|v_s_",
    "vop3_carry": r"v_\w+_co_|v_div_scale|v_mad_[iu]64_",
    "vop3_bitop": r"v_bitop3",
    "vop3_interp": r"v_interp_p",
    "vop3_param": r"v_interp_mov",
    "vintrp_param": r"v_interp_mov",
    "sopc_mode": r"s_set_gpr_idx_on",
    "mfma_sparse": r"v_smfmac",
    "mfma_scaled": r"v_mfma_scale",
    "mfma": r"v_mfma_[fi]",
    "ds_two": r"ds_\w+_2addr|ds_(read|write|wrxchg)2",
    "ds_swapped": r"ds_cmpst_",
    "ds_gws": r"ds_gws",
    "global_cache": r"global_(inv|wb)",
    "mtbuf": r"tbuffer",
}
"""Kinds that share their opcode numbers with another kind, and the mnemonics that they take from it."""

Key = TypeVar("Key")


@dataclass
class Form:
    """One encoding of one instruction."""

    kind: str
    mnemonic: str
    values: Values
    """Fields that make a valid instruction."""
    text: str = ""
    widths: dict[str, list[int]] = field(default_factory=dict)
    """Each operand's registers in wave32 and wave64."""
    accepts: dict[str, str] = field(default_factory=dict)
    modifiers: Values = field(default_factory=dict)
    """The bits of each modifier that may vary."""
    extensions: list[str] = field(default_factory=list)


def claims(kind: str, mnemonic: str, layouts: dict[str, Layout]) -> bool:
    special = [name for name, pattern in SPECIAL_KINDS.items() if name in layouts and re.match(pattern, mnemonic)]
    if kind in SPECIAL_KINDS:
        return kind in special
    rivals = {"vop3p": ["mfma"], "vop3": ["vop3", "mfma"], "mubuf": ["mtbuf"]}.get(kind, [kind])
    return not any(name.split("_")[0] in rivals for name in special)


def seeds(isa: str, kind: str, layout: Layout) -> list[Values]:
    """Guesses at the fields that an opcode of this kind needs before it decodes at all."""
    choices: dict[str, list[int]] = {}
    if kind[:3] in ("vop", "mfm") or kind == "vinterp":
        choices = {role: [0, VGPR] for role in ("src0", "src1", "src2") if role in layout.roles}
    choices |= {
        "vop3_scalar": {"sdst": [ABSENT, 0]},
        "vop3p": {"op_sel_hi": [7, 3, 0]},
        "mfma_scaled": {"src3": [VGPR], "src4": [VGPR]},
        "smem": {"glc": [0, 1], "soffset": [ABSENT, 0], "raw": [1 << 17, 0] if isa[3] == "9" else [0]},
        "ds": {"gds": [0, 1]},
        "mubuf": {"glc": [0, 1], "lds": [0, 1], "format": [1]},
        "image": {"dmask": [1, 3, 15], "dim": [0, 6], "unorm": [0, 1], "r128": [0, 1]},
        "sample": {"dmask": [1], "dim": [0, 6]},
        "export": {"src0": [VGPR], "src1": [VGPR], "src2": [VGPR], "src3": [VGPR]},
    }.get({"smem_hint": "smem", "ds_gws": "ds"}.get(kind, kind), {})
    if "saddr" in layout.roles:
        choices = {"saddr": [ABSENT], "glc": [0, 1]}
    if kind in ("sop2", "sopk", "vop2"):
        choices["literal"] = [ABSENT, 0x1234]
    choices = {name: values for name, values in choices.items() if name in layout.fields or name in ("raw", "literal")}
    guesses = [dict(zip(choices, values)) for values in product(*choices.values())]
    return [{name: value for name, value in guess.items() if (name, value) != ("literal", ABSENT)} for guess in guesses]


def code_of(role: str, base: int) -> int:
    """Matrices of 32 registers must not overlap."""
    return base + (160 if role == "src2" and base else NUMBER[role])


def find_register(text: str, code: int) -> tuple[str, int, bool] | None:
    """The file and width of the register with this number, and whether it is a half."""
    number = code % VGPR
    match = re.search(rf"\b([vas])(?:{number}(\.[lh])?\b|\[{number}:(\d+)\])(?!/\*)", text)
    return match and (match[1], int(match[3] or number) - number + 1, bool(match[2]))


class Prober:
    """The steps of `run`, each one batch of questions."""

    def __init__(self, isa: str) -> None:
        self.isa = isa
        self.layouts = read_layouts(isa)
        true16 = "+real-true16," if isa >= "gfx110" and isa[3] != "9" else ""
        self.wave64 = Mc(SETS[isa], true16 + "+wavefrontsize64")
        self.mc = self.wave64 if isa[3] == "9" else Mc(SETS[isa], true16 + "+wavefrontsize32")
        self.forms: list[Form] = []

    def ask(
        self, oracle: Callable[[list[bytes]], list[str | None]], questions: Callable[[Form], Iterable[tuple[Key, Values]]]
    ) -> Iterator[tuple[Form, Key, Values, str]]:
        """Changes some fields of each form, and yields the changes after which it is still the same instruction."""
        asked = [(form, key, change) for form in self.forms for key, change in questions(form)]
        texts = oracle([self.layouts[form.kind].build(form.values | change) for form, _, change in asked])
        for (form, key, change), text in zip(asked, texts):
            if text and text.split()[0] == form.mnemonic:
                yield form, key, change, text

    def find_opcodes(self) -> None:
        for kind, layout in self.layouts.items():
            if "+" in kind:
                continue
            numbers = range(1 << layout.fields["op"].width if "op" in layout.fields else 1)
            guesses = [seed | {"op": number} for number in numbers for seed in seeds(self.isa, kind, layout)]
            codes = [layout.build(guess) for guess in guesses]
            texts = zip(guesses, codes, self.mc.disassemble(codes))
            valid = [(g, code, text) for g, code, text in texts if text and self.is_own(kind, code, text)]
            found: dict[int, tuple[int, Form]] = {}
            for (guess, code, text), again in zip(valid, self.mc.assemble([text for _, _, text in valid])):
                faults = text.count("/*") + (again is None)
                if guess["op"] not in found or faults < found[guess["op"]][0]:
                    found[guess["op"]] = faults, Form(kind, text.split()[0], guess)
            self.forms += [form for _, form in found.values()]

    def is_own(self, kind: str, code: bytes, text: str) -> bool:
        return not self.is_shadowed(kind, code) and claims(kind, text, self.layouts)

    @staticmethod
    def is_shadowed(kind: str, code: bytes) -> bool:
        """Whether the opcode's number spells the prefix of another encoding."""
        top = code[3]
        return {"sop2": top >= 0xB0, "sopk": top > 0xBE or top == 0xBE and code[2] >= 0x80, "vop2": top >= 0x7C}.get(
            kind, kind.startswith("vop3") and kind != "vop3p" and top == 0xD3 and code[2] >= 0x80
        )

    def find_operands(self) -> None:
        def questions(form: Form) -> Iterator[tuple[str, Values]]:
            layout = self.layouts[form.kind]
            atomic = "_atomic_" in form.mnemonic
            for role, base in product(layout.roles, (VGPR, 0)):
                is_mask = role == "src2" and re.match(TAKES_MASK, form.mnemonic)
                if layout.fields[role].holds(code_of(role, base)) and not (is_mask and base):
                    returns = {"glc": 1, "th": 1} if atomic and role == "vdst" else {}
                    yield role, {role: code_of(role, base)} | returns | ({"offen": 1} if role == "vaddr" else {})

        found: list[tuple[Form, str, int]] = []
        for form, role, change, text in self.ask(self.mc.disassemble, questions):
            if role not in form.widths and (register := find_register(text, change[role])):
                form.widths[role] = [register[1]] * 2
                form.accepts[role] = register[0] + "h" * register[2]
                found.append((form, role, change[role]))
        for form, role, code in found:
            if "saddr" not in form.values or role != "saddr" and not (role == "vdst" and "_atomic_" in form.mnemonic):
                form.values[role] = code
        for form in self.forms:
            if form.kind in ("mubuf", "mtbuf") and "vaddr" in form.widths:
                form.values["offen"] = 1
            if "soffset" not in form.widths:
                form.values.pop("soffset", None)
            for pattern, (role, value) in ONLY_VALUE.items():
                if role in form.widths and re.match(pattern, form.mnemonic):
                    form.values[role] = 129 if value == "inline" else 125 if self.isa == "gfx103" else 124
        for form, _, _, text in self.ask(self.wave64.disassemble, lambda form: [(None, {})]):
            for role, widths in form.widths.items():
                if (form.kind[0] == "v" or "_tr_" in text) and (register := find_register(text, form.values[role])):
                    widths[1] = register[1]

    def find_accepted(self) -> None:
        def questions(form: Form) -> Iterator[tuple[tuple[str, str], Values]]:
            fields = self.layouts[form.kind].fields
            # Scalar operands would use up the constant bus, unless they name the register that is being tried.
            scalars = [role for role in form.widths if role[:3] == "src" and form.accepts[role][0] == "s"]
            returns = {"glc": 1} if "_atomic_" in form.mnemonic else {}
            for role in form.widths:
                codes = {"a": code_of(role, AGPR), "s": NUMBER[role], "i": 129, "l": LITERAL}
                if self.isa[3] == "9" and self.layouts[form.kind].size > 4:
                    del codes["l"]  # There is no such encoding, and the disassembler crashes on it.
                for letter, code in codes.items():
                    if fields[role].holds(code) and (role[:3] == "src" or letter == "a" or role == "soffset"):
                        literal = {"literal": form.values.get("literal", 0x1234)} if letter == "l" else {}
                        yield (role, letter), {role: code} | literal | returns
                        yield (role, letter), dict.fromkeys(scalars, 129) | {role: code} | literal

        for form, (role, letter), _, _ in list(self.ask(self.mc.canonical, questions)):
            form.accepts[role] += letter

    def find_modifiers(self) -> None:
        def questions(form: Form) -> Iterator[tuple[str, Values]]:
            layout = self.layouts[form.kind]
            for name in layout.modifiers:
                width, now = layout.fields[name].width, form.values.get(name, 0)
                flips = range(1, 16) if name == "dmask" else [1 << bit for bit in range(min(width, 4))]
                for flip in flips:
                    yield name, {name: now ^ flip}
                if name in ("lds", "offen"):
                    yield name, {name: 1 - now} | dict.fromkeys(["vdst", "vdata"] if name == "lds" else ["vaddr"], VGPR)

        sparse = self.ask(self.wave64.canonical, lambda form: questions(form) if "swmmac" in form.mnemonic else [])
        for form, name, change, _ in [*self.ask(self.mc.canonical, questions), *sparse]:
            width = self.layouts[form.kind].fields[name].width
            bits = change[name] ^ form.values.get(name, 0) if width <= 4 and name != "th" else (1 << width) - 1
            form.modifiers[name] = form.modifiers.get(name, 0) | bits

    def find_extensions(self) -> None:
        for extension, suffix in (("dpp16", "_dpp"), ("dpp8", "_dpp"), ("sdwa", "_sdwa")):
            forms = [form for form in self.forms if f"{form.kind}+{extension}" in self.layouts]
            # Some opcodes take nothing but row_newbcast, and some nothing but a whole result.
            control = {"dpp_ctrl": 0x151, "dst_sel": 6}
            codes = [self.layouts[f"{form.kind}+{extension}"].build(form.values | control) for form in forms]
            for form, text in zip(forms, self.mc.disassemble(codes)):
                if text and (suffix in text.split()[0] or " dpp8:" in text or " row_mask" in text):
                    form.extensions.append(extension)

    def run(self) -> list[Form]:
        self.find_opcodes()
        self.find_operands()
        for form, _, _, text in self.ask(self.mc.canonical, lambda form: [(None, {})]):
            form.text = text
        self.find_accepted()
        self.find_modifiers()
        self.find_extensions()
        return self.forms
