"""Kernels of random inline assembly over a few registers, so that nearly every pair of instructions may be a hazard.

planish adds the waits and no-ops that inline assembly needs. These kernels test its rules far more densely than compiled
code does. They are never run.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random

from lib.gpu import TRIPLE, Machine
from lib.process import attempt

FORMS = [line for line in Path(__file__).with_suffix(".txt").read_text().splitlines() if line and line[0] != "#"]
#: For the suffix of V, A or S: how many registers, and where they may start.
TUPLES = {"": (1, [0, 1, 2, 3, 4, 5]), "2": (2, [0, 2, 4]), "4": (4, [0, 4]), "E": (8, [0, 8]), "W": (16, [0, 16])}
FIRST_SGPR = 4
KERNELS, FORMS_IN_KERNEL, LENGTH = 20, 14, 120


def operand(rng: Random, word: str, machine: Machine) -> str:
    match word:
        case "VCC":
            return "vcc" if machine.wave == 64 else "vcc_lo"
        case "M":  # a lane mask
            return operand(rng, "S2" if machine.wave == 64 else "S", machine)
        case "H":  # a 16-bit value
            return operand(rng, "V", machine) + (rng.choice([".l", ".h"]) if machine.cpu.startswith("gfx11") else "")
        case "RET":  # what makes an atomic update return the old value
            return {"gfx94": "sc0", "gfx95": "sc0", "gfx12": "th:TH_ATOMIC_RETURN"}.get(machine.cpu[:5], "glc")
    file, (size, starts) = word[0].lower(), TUPLES[word[1:]]
    first = rng.choice(starts) + FIRST_SGPR * (file == "s")
    return f"{file}{first}" if size == 1 else f"{file}[{first}:{first + size - 1}]"


@cache
def instructions(machine: Machine) -> list[list[str]]:
    """For each form that the machine has, some instances that llvm-mc takes."""
    rng, word = Random(0), re.compile(r"\b(VCC|RET|M|H|[VAS][24EW]?)\b")
    tried = [(form, word.sub(lambda found: operand(rng, found[0], machine), form)) for form in FORMS for _ in range(24)]
    command, source = ["llvm-mc-22", f"-triple={TRIPLE}", *machine.flags], "\n".join(text for _, text in tried)
    errors = attempt(command, given=source).errors
    refused = set(map(int, re.findall(r"<stdin>:(\d+):\d+: error", errors)))
    taken = defaultdict(list)
    for line, (form, text) in enumerate(tried, 1):
        if line not in refused:
            taken[form].append(text)
    return list(taken.values())


def module(seed: int, machine: Machine) -> str:
    rng, lines = Random(seed), [f'target triple = "{TRIPLE}"']
    for number in range(KERNELS):
        forms = rng.sample(instructions(machine), FORMS_IN_KERNEL)
        text = "\\0A".join(rng.choice(rng.choice(forms)) for _ in range(LENGTH))
        lines += [f'define amdgpu_kernel void @soup{number}() "amdgpu-flat-work-group-size"="1,256" {{']
        lines += [f'  call void asm sideeffect "{text}", ""()', "  ret void", "}"]
    return "\n".join(lines) + "\n"
