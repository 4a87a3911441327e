"""Compile LLVM IR for AMD GPUs and AArch64, and run GPU kernels on numpy arrays with no GPU.

`planish.triton` and `planish.tinygrad` put this compiler behind those front ends.
"""

from ._compile import assemble, compile, disassemble
from ._device import Device, Kernel, Module
from ._errors import CompileError, Error, InternalError, KernelFault, LaunchError, PlanishWarning
from ._launch import RULES, Change, Pointer, Statistics
from ._native import VERSION as __version__
from ._native import revision
from ._run import run

__all__ = [
    "RULES",
    "Change",
    "CompileError",
    "Device",
    "Error",
    "InternalError",
    "Kernel",
    "KernelFault",
    "LaunchError",
    "Module",
    "PlanishWarning",
    "Pointer",
    "Statistics",
    "__version__",
    "assemble",
    "compile",
    "disassemble",
    "revision",
    "run",
]
