"""Render a tinygrad case, and write it as a folder of the corpus.

A case is one kernel of a tensor expression's schedule. `<cpu>.raw.ll` is what the renderer emits; `<cpu>.ll` is that
after `opt -O2`. The schedule is run on the host CPU to get the kernel's inputs, and its result must agree with numpy.
Expected values are numpy's when the kernel writes the final result, and the host run's otherwise.
"""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from common import BF16, Rng, anonymous, build, case_parser, describe, launch, narrow, save, wide
from tinygrad import Context, Tensor, dtypes
from tinygrad.codegen import to_program
from tinygrad.codegen.opt import Opt
from tinygrad.device import Compiler
from tinygrad.engine.realize import get_call_arg_uops, run_linear
from tinygrad.helpers import Target
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm
from tinygrad.uop.ops import Ops, UOp

compiler_llvm.AMDLLVMCompiler = compiler_llvm.CPULLVMCompiler = lambda arch: (
    Compiler()
)  # render only: no libLLVM needed

CPUS = ("gfx1100", "gfx942", "gfx1201")


@dataclass
class Case:
    """A uint16 input is a bf16 tensor. With no `want` the case is compile-only."""

    about: str
    inputs: list[np.ndarray]
    expression: Callable[..., Tensor]
    want: np.ndarray | None
    tags: list[str]
    tol: tuple[float, float] = (1e-4, 1e-5)
    kernel: int = -1  # which kernel of the schedule
    opts: tuple[Opt, ...] | None = None  # in place of the heuristic's choice, as a beam search would give
    context: tuple[tuple[str, int], ...] = ()


def tensor(x: np.ndarray) -> Tensor:
    t = Tensor.empty(*x.shape, dtype=dtypes.bfloat16 if x.dtype == BF16 else getattr(dtypes, x.dtype.name))
    t.uop.buffer.ensure_allocated().as_memoryview(force_zero_copy=True).cast("B")[:] = x.tobytes()
    return t


def content(buffer: Any) -> np.ndarray:
    return np.frombuffer(
        bytes(buffer.ensure_allocated().as_memoryview()), BF16 if buffer.dtype == dtypes.bfloat16 else buffer.dtype.fmt
    )


def schedule(case: Case) -> tuple[Tensor, list[UOp], UOp, dict[str, int]]:
    """Return the result, every step, the chosen kernel's call and the values of symbolic sizes."""
    with Context(**dict(case.context)):
        result = case.expression(*map(tensor, case.inputs)).contiguous()
        linear, variables = result.linear_with_vars()
    return result, list(linear.src), [c for c in linear.src if c.src[0].op is Ops.SINK][case.kernel], variables


def render(case: Case, call: UOp, renderer: Any) -> UOp:
    ast = call.src[0]
    with Context(**dict(case.context)):
        return to_program(ast.replace(arg=replace(ast.arg, opts_to_apply=case.opts)) if case.opts else ast, renderer)


def host_run(
    case: Case, result: Tensor, steps: list[UOp], call: UOp, variables: dict[str, int]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the chosen kernel's buffers before and after it."""
    buffers = [u.buffer for u in get_call_arg_uops(call)]
    at = steps.index(call)
    run_linear(UOp(Ops.LINEAR, src=tuple(steps[:at])), variables)
    before = [content(b) for b in buffers]
    run_linear(UOp(Ops.LINEAR, src=(call,)), variables)
    after = [content(b) for b in buffers]
    run_linear(UOp(Ops.LINEAR, src=tuple(steps[at + 1 :])), variables)
    got = content(result.uop.buffer)
    want = narrow(case.want, got.dtype).ravel()
    np.testing.assert_allclose(wide(got), wide(want), rtol=case.tol[0], atol=case.tol[1])
    return before, [want if b is result.uop.buffer else a for b, a in zip(buffers, after)]


def optimise(raw: str, cpu: str) -> str:
    # The renderer's allocas are in address space 0, which the verifier refuses once the triple is AMDGPU. SROA removes them.
    command = ["opt-22", "-O2", "-S", "-disable-verify", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-mattr=+cumode"]
    return anonymous(subprocess.check_output(command, input=raw, text=True))


def write_case(folder: Path, case: Case) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    result, steps, call, variables = schedule(case)
    for cpu in CPUS:
        program = render(case, call, AMDLLVMRenderer(Target("AMD", "LLVM", cpu)))
        raw, info = program.src[2].arg, program.arg
        (folder / f"{cpu}.raw.ll").write_text(raw)
        (folder / f"{cpu}.ll").write_text(optimise(raw, cpu))
        if case.want is not None:
            args = [{"buffer": f"data{i}.npy"} for i in info.globals] + [{"i32": v or 0} for v in info.vals(variables)]
            dispatch = launch(info.function_name, args, *info.launch_dims(variables))
            (folder / f"{cpu}.launch.json").write_text(json.dumps(dispatch) + "\n")
    bf16 = []
    if case.want is not None:
        before, after = host_run(case, result, steps, call, variables)
        for slot in set(info.outs) - set(info.ins):
            before[slot] = narrow(np.full(before[slot].shape, 77), before[slot].dtype)
        save(folder, {f"data{slot}": before[slot] for slot in info.globals})
        save(folder / "expect", {f"data{slot}": after[slot] for slot in info.globals if slot in info.outs})
        bf16 = [f"data{slot}" for slot, array in enumerate(before) if array.dtype == BF16]
    describe(folder, case.about, "tinygrad 0.14.0", case.tags, case.tol, bf16)


def main(description: str, cases: dict[str, Callable[[Rng], Case]]) -> None:
    args = case_parser(description).parse_args()
    for name in args.names or cases:
        write_case(args.out / name, build(name, cases[name]))
    print(f"wrote {len(args.names or cases)} tinygrad cases")
