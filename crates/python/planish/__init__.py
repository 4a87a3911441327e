"""Compile LLVM IR for AMD GPUs and AArch64, and run GPU kernels on numpy arrays with no GPU.

`planish.triton` and `planish.tinygrad` put this compiler behind those front ends.
"""

from ._compile import assemble, compile, disassemble
from ._errors import CompileError, Error, InternalError, KernelFault, LaunchError, PlanishWarning
from ._native import VERSION as __version__
from ._native import revision
from ._run import Statistics, run

__all__ = [
    "CompileError",
    "Error",
    "InternalError",
    "KernelFault",
    "LaunchError",
    "PlanishWarning",
    "Statistics",
    "__version__",
    "assemble",
    "compile",
    "disassemble",
    "revision",
    "run",
]
