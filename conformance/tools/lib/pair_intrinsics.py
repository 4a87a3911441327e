"""The `llvm.amdgcn` intrinsics that compute a value from values, as operations for folded pairs.

The names and signatures are read from the compiler's table, and the chips from the manual, so a new intrinsic is
covered without a change here. This file adds what a signature does not say: the types to try, and the valid constants.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lib.gpu import Machine
from lib.harness import ROOT
from lib.ir_text import BFLOAT, DOUBLE, FLOAT, HALF, Type, integer
from lib.pair_operations import BOOLEANS, Need, Operation, Trait, constants, intrinsic

ROW = re.compile(r'"amdgcn\.(\S+)" "\((.+)\) -> (.+)" (PURE|LANES);')
#: Those that take pointers or descriptors, and those whose meaning depends on what is computed around them.
LEFT_OUT = re.compile(r"addrspacecast|is\.|.*buffer|set\.inactive|(strict\.)?wwm")
#: gfx10 has no instruction that crosses the halves of a wave, and the simulator no layout for that sparse matrix.
NOT_IN_WAVE64 = {"gfx1030": {"permlane64", "wave.shuffle"}, "gfx1201": {"swmmac.i32.16x16x32.iu4"}}
MOVES = re.compile(r"(update|mov)\.dpp|permlane|read(first)?lane|writelane|wave\.shuffle|softwqm")
APPROXIMATE = re.compile(r"(cos|sin|exp2|log|rcp|rsq|rsq\.clamp|sqrt|fdiv\.fast)$")
MATRIX = re.compile(r"s?(mfma|wmma)")
MOVED = "i32 i32 i32 f32 f32 i16 f16 bf16 i64 f64 v2i16 v2f16 v2bf16 v2f32 v3i32"

#: For the first pattern that matches a name, the types of each use, for the variables in the order of their names.
#: `w` is the wave size. A matrix has `/w` of its elements in each lane; gfx11 holds A and B whole, in each 16 lanes.
OVERLOADS = {
    r"(inverse\.)?ballot": "iw",
    r"fcmp": "f16,iw f32,iw f64,iw",
    r"icmp": "iw,i16 iw,i32 iw,i64",
    r"mov\.dpp$": "i32 i32 i64",
    r"read(first)?lane": f"{MOVED} i1 i8 v4i8",
    r"wave\.shuffle": "i32 f32",
    MOVES.pattern: MOVED,
    r"wave\.reduce\.f": "f32",
    r"wave\.reduce|mul\.[iu]24": "i32 i64",
    r"s\.(quadmask|wqm)": "i32,i32 i64,i64",
    r"bitop3": "i16 i32",
    r"[su]bfe|sffbh": "i32",
    r"frexp\.exp": "f16,i16 f32,i32 f64,i32",
    r"div\.(fmas|scale)|rsq\.clamp": "f32 f64",
    r"trig\.preop": "f64",
    r"cos|sin|exp2|log|fmad\.ftz|fmed3": "f16 f32",
    r"class|div\.fixup|fract|frexp\.mant|rcp|rsq|sqrt": "f16 f32 f64",
    r"mfma\.scale": "v8i32,v8i32",
    r"wmma\.f32\.16x16x16\.f16": "256/wf32,256/wf16",
    r"wmma\.f32\.16x16x16\.bf16": "256/wf32,256/wi16",
    r"wmma\.f32": "256/wf32,64/wi32",
    r"wmma\.f16": "256/wf16,256/wf16",
    r"wmma\.bf16": "256/wi16,256/wi16",
    r"wmma\.i32\.16x16x16\.iu4": "256/wi32,i32",
    r"wmma\.i32": "256/wi32,64/wi32",
    r"swmmac\.f32\.16x16x32\.f16": "256/wf32,256/wf16,512/wf16,i16",
    r"swmmac\.f32\.16x16x32\.bf16": "256/wf32,256/wi16,512/wi16,i16",
    r"swmmac\.f32": "256/wf32,64/wi32,128/wi32,i16",
    r"swmmac\.f16": "256/wf16,256/wf16,512/wf16,i16",
    r"swmmac\.bf16": "256/wi16,256/wi16,512/wi16,i16",
    r"swmmac\.i32\.16x16x32\.iu4": "256/wi32,i32,64/wi32,i16",
    r"swmmac\.i32\.16x16x32": "256/wi32,64/wi32,128/wi32,i16",
    r"swmmac\.i32": "256/wi32,64/wi32,128/wi32,i32",
}
GFX11_OVERLOADS = {
    r"wmma\.f32\.16x16x16\.f16": "256/wf32,v16f16",
    r"wmma\.f32": "256/wf32,v16i16",
    r"wmma\.f16": "512/wf16,v16f16",
    r"wmma\.bf16": "512/wi16,v16i16",
    r"wmma\.i32.*iu8": "256/wi32,v4i32",
    r"wmma\.i32": "256/wi32,v2i32",
}
NEEDS = {
    r"inverse\.ballot|s\.": {0: Need.UNIFORM},
    r"readlane": {1: Need.UNIFORM_LANE},
    r"writelane": {0: Need.UNIFORM, 1: Need.UNIFORM_LANE},
    r"permlanex?16$": {2: Need.UNIFORM, 3: Need.UNIFORM},
    r"wave\.shuffle": {1: Need.LANE},
    r"trig\.preop": {1: Need.COUNT},
}


def dpp_controls(machine: Machine) -> list[int]:
    quads = [0x00, 0x1B, 0x4E, 0xB1, 0xE4, 0xF5]
    rows = [0x101, 0x104, 0x10F, 0x111, 0x112, 0x118, 0x121, 0x128, 0x140, 0x141]
    own = [0x130, 0x134, 0x138, 0x13C, 0x142, 0x143] if machine.is_cdna else [0x150, 0x157, 0x15F, 0x161, 0x16F]
    return quads + rows + own


def immediates(name: str, machine: Machine) -> list[Sequence[int]]:
    """The values of each `i32` constant."""
    masks = [15, 15, 15, 15, 15, 10, 12, 1, 7]
    table: dict[str, list[Sequence[int]]] = {
        r"update\.dpp": [dpp_controls(machine), masks, masks],
        r"mov\.dpp8": [range(0, 1 << 24, 4099)],
        r"mov\.dpp": [dpp_controls(machine), [15], [15]],
        r"ds\.swizzle": [range(0, 0x8100, 7)],
        r"fcmp": [range(1, 15)],
        r"icmp": [range(32, 42)],
        r"wave\.reduce": [range(3)],
        r"bitop3": [range(256)],
        r"cvt": [range(4)],
        r"mfma\.scale": [range(5), range(5), range(4), range(4)],
        r"mfma": [[0], [0], [0]],
        r"smfmac": [[0], [0, 1]],
    }
    return next((values for pattern, values in table.items() if re.match(pattern, name)), [])


def parse_type(text: str, wave: int) -> Type:
    found = re.fullmatch(r"(?:v(\d+)|(\d+)/w)?(i|f|bf)(\d+|w)", text)
    assert found, f"{text} is no type"
    count, shared, kind, bits = found.groups()
    floats = {"f16": HALF, "bf16": BFLOAT, "f32": FLOAT, "f64": DOUBLE}
    element = integer(wave if bits == "w" else int(bits)) if kind == "i" else floats[kind + bits]
    lanes = int(shared) // wave if shared else int(count or 0)
    return element.times(lanes if lanes > 1 else 0)


def names_for(machine: Machine) -> set[str]:
    chip = {"gfx10": "gfx1030", "gfx11": "gfx1100", "gfx12": "gfx1201"}.get(machine.cpu[:5], machine.cpu)
    rows = re.findall(r"^\| (.*?) \| (`.*) \|$", (ROOT / "docs/reference/amdgpu-intrinsics.md").read_text(), re.MULTILINE)
    known = {name for chips, names in rows if chips == "All" or chip in chips for name in re.findall("`(.*?)`", names)}
    return known - NOT_IN_WAVE64.get(chip, set()) if machine.wave == 64 else known


def bindings(name: str, words: list[str], machine: Machine) -> list[dict[str, str]]:
    variables = sorted({word for word in words if word[0].isupper()})
    if not variables:
        return [{}]
    rows = [*(GFX11_OVERLOADS.items() if machine.cpu.startswith("gfx11") else ()), *OVERLOADS.items()]
    if name == "fmad.ftz" and machine.cpu != "gfx90a":  # Later chips have no v_mad_f32.
        return [{"F": "f16"}]
    uses = next((uses for pattern, uses in rows if re.match(pattern, name)), None)
    assert uses, f"OVERLOADS has no types for {name}"
    return [dict(zip(variables, use.split(","), strict=True)) for use in uses.split()]


def even_elements(operation: Operation) -> Operation:
    """On gfx11, a WMMA with 16-bit results defines only the low half of each register."""
    t = operation.result
    mask = ", ".join(f"i32 {lane}" for lane in range(0, t.lanes, 2))
    pick = f"{{r}} = shufflevector {t} {{r}}.all, {t} poison, <{t.lanes // 2} x i32> <{mask}>"
    text = operation.text.replace("{r}", "{r}.all") + "\n" + pick
    return replace(operation, result=t.times(t.lanes // 2), text=text)


def uses_of(
    name: str, parameters: list[str], results: list[str], traits: Trait, machine: Machine
) -> Iterator[Operation]:
    needs = next((needs for pattern, needs in NEEDS.items() if re.match(pattern, name)), {})
    has_half_results = bool(re.fullmatch(r"wmma\.b?f16.*16", name))
    # Without bound_ctrl, mov.dpp leaves some lanes undefined.
    truths = BOOLEANS[1:] if name == "mov.dpp" else BOOLEANS[:1] if has_half_results else BOOLEANS
    for binding in bindings(name, parameters + results, machine):
        numbers = iter(immediates(name, machine))
        arguments: list[Type | Sequence[str]] = []
        for word in parameters:
            if word.startswith("#"):
                arguments.append(truths if word == "#i1" else constants("i32", next(numbers)))
            else:
                arguments.append(parse_type(binding.get(word, word), machine.wave))
        types = [parse_type(binding.get(word, word), machine.wave) for word in results]
        for member in range(len(types)):
            result = types if len(types) > 1 else types[0]
            operation = intrinsic(f"amdgcn.{name}", result, *arguments, traits=traits, needs=needs, member=member)
            yield even_elements(operation) if has_half_results and machine.cpu.startswith("gfx11") else operation


def amdgcn(machine: Machine) -> Iterator[Operation]:
    known = names_for(machine)
    for name, parameters, results, effects in ROW.findall((ROOT / "crates/ir/src/intrinsic/table.rs").read_text()):
        if name not in known or LEFT_OUT.match(name):
            continue
        traits = Trait.MOVES if MOVES.match(name) else Trait.NONE if MATRIX.match(name) else Trait.READS_BITS
        traits |= Trait.CROSSES_LANES if effects == "LANES" else Trait.NONE
        traits |= Trait.APPROXIMATE if APPROXIMATE.match(name) else Trait.NONE
        yield from uses_of(name, parameters.split(", "), results.split(", "), traits, machine)
