"""Compile LLVM IR for AMD GPUs and AArch64, and run GPU kernels on numpy arrays with no GPU.

`planish.triton` and `planish.tinygrad` put this compiler behind those front ends, and `use` gives PyTorch and both of
them a simulated GPU.

PYTEST_DONT_REWRITE: pytest would warn that its plug-in's package was imported before it.
"""

import importlib
from typing import TYPE_CHECKING

from ._compile import assemble, compile, disassemble
from ._errors import CompileError, Error, InternalError, KernelFault, LaunchError, PlanishWarning
from ._native import VERSION as __version__
from ._native import revision

# Every run of pytest imports this package, so what needs numpy is imported when it is first used.
if TYPE_CHECKING:
    from ._device import Device, Kernel, Module
    from ._launch import RULES, Change, Pointer, Statistics
    from ._run import run
    from ._use import use
else:

    def __getattr__(name: str) -> object:
        for module in ("_launch", "_device", "_run", "_use") if name in __all__ else ():
            if name in (names := vars(importlib.import_module(f".{module}", __name__))):
                return globals().setdefault(name, names[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "use",
]
