"""What LLVM's passes may add to right code, each kind with the source that shows it to be harmless."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lib.llvm_listing import Instruction, units
from lib.llvm_passes import NEVER_FALLS_THROUGH, Finding, accesses, depctr

#: For each counter, the instructions whose writes it counts, and of which registers.
MASK_WRITES = {"sa_sdst": ("s_", ("sgpr", "vcc")), "va_sdst": ("v_", ("sgpr",)), "va_vcc": ("v_", ("vcc",))}


@dataclass(frozen=True)
class Kind:
    name: str
    #: Matches what LLVM adds or says.
    what: str
    reason: str
    applies: Callable[[Finding], bool] = lambda _: True


def ends_program(finding: Finding) -> bool:
    return finding.function.code[finding.at].text.startswith("s_endpgm")


def is_dpp_after_load(finding: Finding) -> bool:
    """A load, its wait and DPP that reads it, with no write of EXEC by a vector instruction that could be the cause."""
    *earlier, load, wait, dpp = finding.function.code[max(0, finding.at - 5) : finding.at + 1]
    return (
        "_dpp " in dpp.text
        and wait.text.startswith("s_waitcnt")
        and bool(re.match("(ds|global|buffer|scratch|flat)_", load.text))
        and any(units(load.operands[0]) & units(operand) for operand in dpp.operands)
        and not any(re.match(r"v_cmpx|v_\S+ (v\S+ )?exec", inst.text) for inst in earlier)
    )


def waits_before_next_read(finding: Finding) -> bool:
    """On every path from the write before the finding, the same wait comes before any ALU reads what was written."""
    code, counter = finding.function.code, re.findall(r"wait (\w+)", finding.what)[0]
    places = {inst.address: at for at, inst in enumerate(code)}

    def is_alu(inst: Instruction) -> bool:
        return inst.text.startswith(("v_", "s_")) and not inst.text.startswith(("s_load", "s_buffer"))

    def written_by(inst: Instruction) -> set[str]:
        unit, registers = MASK_WRITES[counter]
        results = accesses(inst, finding.function)[0] if is_alu(inst) and inst.text.startswith(unit) else ()
        return {result for result in results if result.startswith(registers)}

    # LLVM may have moved its wait on, to merge it with a later one.
    writer = next((at for at in reversed(range(finding.at)) if written_by(code[at])), None)
    if writer is None:
        return False
    written, pending, seen = written_by(code[writer]), [writer + 1], set()
    while pending:
        seen.add(at := pending.pop())
        inst = code[at]
        if inst.text.startswith("s_waitcnt_depctr") and depctr(int(inst.operands[0])).get(counter) == 0:
            continue
        if (
            inst.text.startswith(("s_swappc", "s_setpc"))
            or is_alu(inst)
            and written & accesses(inst, finding.function)[1]
        ):
            return False
        ends = [inst.destination, None if NEVER_FALLS_THROUGH.match(inst.text) else inst.end]
        pending += {places[end] for end in ends if end in places} - seen
    return finding.function.cpu.startswith("gfx11")


KINDS = [
    Kind(
        "early release",
        "S_NOP|S_SENDMSG",
        "Before s_endpgm, LLVM may give the VGPRs back while stores are in flight. Its SIInsertWaitcnts.cpp does so "
        "only when optimising, for a kernel that calls or whose registers limit occupancy: it is a matter of speed.",
        ends_program,
    ),
    Kind(
        "DPP after a load",
        "S_NOP 0",
        "LLVM's checkDPPHazards counts from any write of the register. The table of wait states in the CDNA3 ISA guide "
        '(4.5) has only "VALU writes VGPR", and the result of a load has been awaited.',
        is_dpp_after_load,
    ),
    Kind(
        "late mask wait",
        r"wait (sa_sdst|va_sdst|va_vcc)\(0\)",
        "In gfx11's wave64, the hazard takes a read as a mask, a write, and another read. LLVM waits right after the "
        "write, to spare itself the search (fixVALUMaskWriteHazard). Mesa's aco_insert_NOPs.cpp waits before the read. "
        "This tool follows every path to see that such a wait is there.",
        waits_before_next_read,
    ),
    Kind(
        "constant in SDWA",
        "verifier: Only reg allowed as operands in SDWA",
        "LLVM's code generator never makes one, but llvm-mc encodes an inline constant there. Mesa allows it from "
        "gfx9: can_use_SDWA in aco_ir.cpp refuses only literals.",
    ),
    Kind(
        "liveness",
        "verifier: (Dst register should have tied register|missing implicit register operands)",
        "These ask for implicit operands of MIR, which tell LLVM what is live and have no bits in an instruction.",
    ),
]


def excuse(finding: Finding) -> Kind | None:
    return next((kind for kind in KINDS if re.match(kind.what, finding.what) and kind.applies(finding)), None)
