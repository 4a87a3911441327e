from collections.abc import Mapping, Sequence
from functools import partial

from . import _native
from ._errors import KernelFault, LaunchError
from ._launch import Argument, Launch, Level, Parameter, Statistics, checked_rules

__all__ = ["Argument", "Statistics", "run"]


def _kernel(code: bytes, name: str | None) -> tuple[str, list[Parameter]]:
    described = (kernel.describe() for kernel in _native.kernels(code))
    kernels = {fields["name"]: [Parameter(*it) for it in fields["parameters"]] for fields in described}
    if name is None and len(kernels) == 1:
        return kernels.popitem()
    if name is None or name not in kernels:
        raise LaunchError(f"give one of the kernels {sorted(kernels)} as `kernel`")
    return name, kernels[name]


def run(
    code: bytes,
    groups: int | Sequence[int],
    group_size: int | Sequence[int],
    args: Sequence[Argument],
    *,
    kernel: str | None = None,
    dynamic_lds: int = 0,
    strict: bool = False,
    timed: bool = False,
    step_limit: int | None = None,
    rules: Mapping[str, Level] | None = None,
) -> Statistics:
    """Run a kernel of a GPU code object, from any compiler, in the simulator. Arrays are changed in place.

    An array is passed as the address of its first element, and the kernel may reach only the memory that it spans.
    A number takes its parameter's type. None is a null pointer.
    `kernel` is needed if the code has several. `strict` makes warnings faults, `rules` sets the level of single rules,
    and `step_limit` is how many wave instructions may run with no group finishing.
    """
    launch = Launch(
        *_kernel(code, kernel),
        (groups, group_size),
        args,
        relocates=True,
        dynamic_lds=dynamic_lds,
        strict=strict,
        rules=list(checked_rules(rules).items()),
        timed=timed,
        step_limit=step_limit,
        threads=0,
        records=False,
        is_rehearsal=False,
    )
    try:
        return launch.run(partial(_native.run, code))
    except KernelFault as fault:
        # The mistake is the caller's, who gave a read-only array for a result.
        if fault.rule == "read-only" and "of args[" in str(fault):
            raise LaunchError(str(fault)) from None
        raise
