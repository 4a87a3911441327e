"""The forms in a code object: each opcode alone, with each of its modifiers, and with each kind of operand in each place."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lib.process import run

#: Instructions whose operands are counts, masks or labels, and so have no forms.
CONTROL = re.compile(r"s_(wait|nop|delay|clause|c?branch|code_end|[gs]etreg|sendmsg|sleep|setprio|set_gpr_idx_on)")
#: Modifiers that are the same form whatever their number is; and those that are, on any opcode.
NUMBERED = re.compile(r"offset\d?|bitop3|cbsz|abid|blgp|dmask|format")
DPP = re.compile(r"quad_perm|row_\w+|wave_\w+|bank_mask|bound_ctrl|dpp8")
#: Opcodes that differ only in a predicate or a width, and so read their operands and modifiers alike.
GROUPS = (
    (r"([sv]_cmp[xk]?)_(?!class)[a-z]+_(.*)", r"\1_*_\2"),
    (r"((?:global|flat|scratch|t?buffer|s)_(?:load|store|atomic))(?!.*lds).*", r"\1_*"),
    (r"ds_(?!.*permute|swizzle).*", "ds_*"),
)
REGISTER_NUMBER = re.compile(r"(?<=\b[vsa])(\d+|\[\d+:\d+\])|(?<=offset:)\d+")
KINDS = (
    ("", r"v\d+(\.l)?|v\[.*|off"),
    ("high-half", r"v\d+\.h"),
    ("agpr", r"a[\d\[].*"),
    ("sgpr", r"(s|ttmp)[\d\[].*|vcc.*"),
    ("inline-zero", r"0"),
    ("inline-integer", r"-?\d+"),
    ("inline-float", r"-?[\d.]+"),
    ("literal", r"(lit\()?-?0x.*"),
)


def kinds(operand: str) -> Iterator[str]:
    """What an operand is, unless it is a plain VGPR, and what is done to it."""
    for name, wrapper in ("neg", r"-(?![\d.])(.*)|neg\((.*)\)"), ("abs", r"\|(.*)\|"), ("sext", r"sext\((.*)\)"):
        if wrapped := re.fullmatch(wrapper, operand):
            operand = wrapped[wrapped.lastindex or 0]
            yield name
    if kind := next(
        (name for name, pattern in KINDS if re.fullmatch(pattern, operand)), re.sub("_(lo|hi)$", "", operand)
    ):
        yield kind


def modifier_forms(opcode: str, modifier: str) -> Iterator[str]:
    name, _, value = modifier.partition(":")
    if name in ("op_sel", "op_sel_hi", "neg_lo", "neg_hi"):
        default = "1" if name == "op_sel_hi" and "_mix" not in opcode else "0"
        bits = enumerate(value[1:-1].split(","))
        yield from (f"{opcode} {name}[{index}]={bit}" for index, bit in bits if bit != default)
    elif DPP.fullmatch(name):
        yield f"dpp {name}"
    else:
        yield f"{opcode} {name + ':negative' * value.startswith('-') if NUMBERED.fullmatch(name) else modifier}"


def instruction_forms(text: str) -> Iterator[str]:
    mnemonic, _, rest = text.partition(" ")
    opcode = re.sub("_e(32|64)", "", mnemonic)
    yield opcode
    if CONTROL.match(opcode) or not rest:
        return
    group = next((re.sub(pattern, name, opcode) for pattern, name in GROUPS if re.match(pattern, opcode)), opcode)
    words = re.findall(r"(?:[^\s\[(]|\[.*?\]|\(.*?\))+", rest)
    count = sum(word.endswith(",") for word in words) + (not re.match(r"\w+:|sc[01]$", words[0]))
    for index, operand in enumerate(words[:count]):
        yield from (f"{group} {index}:{kind}" for kind in kinds(operand.rstrip(",")))
    # Where halves are named, `op_sel` only repeats that.
    names_halves = re.search(r"v\d+\.[lh]", rest)
    for modifier in words[count:]:
        yield from () if names_halves and modifier.startswith("op_sel:") else modifier_forms(group, modifier)


def forms(instructions: Iterable[str]) -> dict[str, str]:
    """Each form, with an instruction that has it."""
    return {form: line for line in instructions for half in line.split(" :: ") for form in instruction_forms(half)}


def instructions(code: Path, cpu: str) -> list[str]:
    """Those of a code object, less most that differ only in their registers. One disassembler spells them all."""
    halves = ["--mattr=+real-true16"] * cpu.startswith(("gfx11", "gfx12"))
    listing = run("disassemble", ["llvm-objdump-22", "-d", *halves, code]).text
    lines = re.findall(r"^\t([a-z].*?) *//", listing, re.MULTILINE)
    return list({REGISTER_NUMBER.sub("", line): line for line in lines}.values())
