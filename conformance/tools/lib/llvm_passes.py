"""Hands finished code to LLVM as MIR, and reports what its verifier and its wait and hazard passes find to do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lib.gpu import TRIPLE
from lib.harness import REFERENCE
from lib.llvm_listing import Function, Instruction, Listing, register, signed_half, units
from lib.llvm_opcodes import Opcode, table
from lib.process import Failure, attempt

PASSES = "si-insert-waitcnts,post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"
ENDS_BLOCK, NEVER_FALLS_THROUGH = re.compile("s_c?branch|s_endpgm|s_setpc"), re.compile("s_branch|s_endpgm|s_setpc")
#: Each instruction carries its place in the function as this, which the passes keep.
TAG = "debug-instr-number"
NO_WAIT = 99


@dataclass
class Finding:
    function: Function
    #: The place of the instruction that something was added before. At the end of a block, that of the next.
    at: int
    #: An instruction of MIR, a counter with its value, as "wait vm(0)", or a complaint.
    what: str

    @property
    def is_about_operands(self) -> bool:
        return self.what.startswith("verifier")


def as_pseudo(inst: Instruction, function: Function) -> tuple[Opcode, list[str]]:
    operands, named = list(inst.operands), table().named
    opcode = table().matrix_form(table().pseudo(inst.opcode, function.cpu), operands)
    if inst.text.startswith("s_swappc"):
        opcode = named["SI_CALL"]
    elif inst.text.startswith("s_setpc") and not function.is_kernel:
        opcode = named["S_SETPC_B64_return"]
    elif re.match(r"s_(movk|addk|mulk|cmovk|cmpk_\w+)_(co_)?i32|s_setreg", inst.text):
        operands[-1] = str(signed_half(operands[-1]))
    # In MIR every ttmp has the number of s0, which would show hazards that are not there.
    operands = [re.sub(r"^\$ttmp\d+$", "$m0", operand) for operand in operands]
    return opcode, (operands + ["0"] * len(opcode.ties))[: len(opcode.ties)]


def accesses(inst: Instruction, function: Function) -> tuple[set[str], set[str]]:
    """The registers that it writes, and those that it reads."""
    opcode, operands = as_pseudo(inst, function)
    results = [*operands[: opcode.results], *map(register, opcode.implicit_results)]
    sources = [*operands[opcode.results :], *map(register, opcode.implicit_sources)]
    return set().union(*map(units, results)), set().union(*map(units, sources))


def overlaps_source(opcode: Opcode, operands: list[str]) -> bool:
    sources = [operand for operand, tie in zip(operands, opcode.ties) if tie < 0][opcode.results :]
    return opcode.is_early and any(units(operands[0]) & units(source) for source in sources)


def spell(opcode: Opcode, operands: list[str], place: int) -> str:
    operands = [f"{operands[tie]}(tied-def {tie})" if tie >= 0 else text for text, tie in zip(operands, opcode.ties)]
    sources = operands[opcode.results :] + [f"implicit-def {register(name)}" for name in opcode.implicit_results]
    sources += [f"implicit {register(name)}" for name in opcode.implicit_sources] + [f"{TAG} {place + 1}"]
    return f"{', '.join(operands[: opcode.results])}{' = ' * bool(opcode.results)}{opcode.name} {', '.join(sources)}"


def blocks_of(function: Function) -> list[range]:
    code = function.code
    destinations = {inst.destination for inst in code}
    starts = [
        at
        for at, inst in enumerate(code)
        if not at or inst.address in destinations or ENDS_BLOCK.match(code[at - 1].text)
    ]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(code)])]


def body(function: Function, dropped: str | None, findings: list[Finding]) -> Iterator[str]:
    """Block 0 is empty, so that the entry has no predecessor."""
    code, blocks = function.code, blocks_of(function)
    labels: dict[int | None, str] = {
        code[block.start].address: f"%bb.{number}" for number, block in enumerate(blocks, 1)
    }
    yield "bb.0:\n    successors: %bb.1"
    for number, block in enumerate(blocks, 1):
        last = code[block[-1]]
        ends = [last.destination, None if NEVER_FALLS_THROUGH.match(last.text) else last.end]
        yield f"bb.{number}:\n    successors: {', '.join(dict.fromkeys(labels[end] for end in ends if end in labels))}"
        for place in block:
            if not (dropped and re.match(dropped, code[place].text)):
                opcode, operands = as_pseudo(code[place], function)
                if overlaps_source(opcode, operands):
                    findings.append(Finding(function, place, "verifier: a result overlaps a source"))
                destination = code[place].destination
                yield "  " + spell(opcode, operands if destination is None else [labels[destination]], place)


def module(listing: Listing, dropped: str | None, findings: list[Finding]) -> str:
    functions = list(enumerate(listing.functions))
    text = "--- |\n"
    text += "".join(f"  define {'amdgpu_kernel ' * f.is_kernel}void @f{n}() {{ ret void }}\n" for n, f in functions)
    for number, function in functions:
        text += f"...\n---\nname: f{number}\ntracksRegLiveness: false\n"
        text += f"machineFunctionInfo: {{ isEntryFunction: {str(function.is_kernel).lower()} }}\nbody: |\n"
        text += "".join(f"  {line}\n" for line in body(function, dropped, findings))
    return text + "...\n"


def demands(bits: int, fields: list[tuple[str, int, int]]) -> dict[str, int]:
    """A field is a counter, its first bit, and the value that waits for nothing."""
    return {counter: bits >> shift & most for counter, shift, most in fields if bits >> shift & most != most}


def depctr(bits: int) -> dict[str, int]:
    low = [("sa_sdst", 0, 1), ("va_vcc", 1, 1), ("vm_vsrc", 2, 7), ("hold_cnt", 7, 1)]
    return demands(bits, [*low, ("va_ssrc", 8, 1), ("va_sdst", 9, 7), ("va_vdst", 12, 15)])


def counters(line: str, cpu: str) -> dict[str, int] | None:
    """What a wait of MIR demands."""
    found = re.match(r"S_WAIT(\w*?)(?:_soft)? (?:undef )?(?:\$sgpr_null, )?(-?\d+)", line)
    if not found:
        return None
    name, bits = found[1], int(found[2])
    if name == "CNT_DEPCTR":
        return depctr(bits)
    if name == "CNT" and cpu.startswith("gfx11"):
        fields = [("vm", 10, 63), ("lgkm", 4, 63), ("exp", 0, 7)]
    elif name == "CNT":
        bits = bits & 0xFFFF | (bits & 15 | bits >> 10 & 48) << 16
        fields = [("vm", 16, 63), ("lgkm", 8, 15 if cpu.startswith("gfx9") else 63), ("exp", 4, 7)]
    else:
        names = name.removeprefix("CNT").lower().split("_")[1:]
        fields = [(counter, 8 * shift, 63) for shift, counter in enumerate(reversed(names))]
    return demands(bits, fields)


@dataclass
class Gap:
    """What stands between two instructions that are not waits."""

    waits: dict[str, int] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)


def gaps(text: str, listing: Listing) -> dict[tuple[int, int, bool], Gap]:
    """By function, place, and whether the gap ends a block."""
    result = {}
    for name, lines in re.findall(r"^name: +f(\d+)\n.*?^body: +\|\n(.*?)^\.\.\.", text, re.MULTILINE | re.DOTALL):
        starts = [0, *(block.start for block in blocks_of(listing.functions[int(name)]))]
        gap, block = Gap(), -1
        for line in map(str.strip, lines.splitlines()):
            if line.startswith("bb."):
                block += 1
                result[int(name), starts[block], True], gap = gap, Gap()
            elif (asked := counters(line, listing.functions[0].cpu)) is not None:
                gap.waits |= {counter: min(value, gap.waits.get(counter, NO_WAIT)) for counter, value in asked.items()}
            elif tag := re.search(rf"{TAG} (\d+)", line):
                result[int(name), int(tag[1]) - 1, False], gap = gap, Gap()
            elif line and not re.match(r"successors|liveins|;|}|.*BUNDLE", line):
                gap.added.append(re.sub(r",? implicit.*", "", line))
    return result


def complaints(errors: str, listing: Listing) -> Iterator[Finding]:
    pattern = rf"\*\*\* Bad machine code: (.*) \*\*\*\n- function: +f(\d+)\n.*\n- instruction: .*{TAG} (\d+)"
    for complaint, function, place in dict.fromkeys(re.findall(pattern, errors)):
        yield Finding(listing.functions[int(function)], int(place) - 1, f"verifier: {complaint}")


def judge(listing: Listing, source: Path, dropped: str | None = None) -> list[Finding]:
    """Instructions that match `dropped` are left out first."""
    findings: list[Finding] = []
    source.write_text(text := module(listing, dropped, findings))
    command = [*REFERENCE, f"-mtriple={TRIPLE}", *listing.flags, f"-run-pass={PASSES}", str(source), "-o", "-"]
    done = attempt(command)
    if "Bad machine code" in done.errors:
        findings += complaints(done.errors, listing)
        # LLVM does not verify a function that is marked so.
        source.write_text(text.replace("tracksRegLiveness", "failedISel: true\ntracksRegLiveness"))
        done = attempt(command)
    if done.code:
        raise Failure(f"llc-22 does not take the code: {done.errors[:300]}")
    before = gaps(text, listing)
    for (function, at, ends_block), gap in gaps(done.text, listing).items():
        if (at, ends_block) == (0, True):  # LLVM puts a function's opening wait in the empty block.
            at, ends_block = next(place for number, place, ends in before if number == function and not ends), False
        had = before[function, at, ends_block].waits
        waits = [f"wait {name}({value})" for name, value in gap.waits.items() if value < had.get(name, NO_WAIT)]
        findings += (Finding(listing.functions[function], at, what) for what in waits + gap.added)
    return findings
