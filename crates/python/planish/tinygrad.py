"""tinygrad 0.14 with planish in place of LLVM on AMD GPUs, and with the simulator as a device."""

import re
import sys
import threading
from importlib.metadata import version
from types import ModuleType
from typing import Any

import numpy as np
from tinygrad import device
from tinygrad.helpers import DEV
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.ops_python import PythonAllocator

from . import CompileError, Error, __version__, compile, disassemble, run
from ._cache import build_name
from ._run import Argument

__all__ = ["enable", "simulate"]

if not version("tinygrad").startswith("0.14."):
    raise Error(f"planish {__version__} plugs into tinygrad 0.14, not {version('tinygrad')}")

_BUILD = build_name(__file__)
_LLVM = "tinygrad.runtime.support.compiler_llvm"
_standing_in = threading.Lock()


class _Compiler(device.Compiler):
    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(re.sub(r"\W", "_", f"compile_{_BUILD}_{arch}"))

    def compile(self, src: str) -> bytes:
        try:
            return compile(src, self.arch, filetype="hsaco", flags=["-mattr=+cumode"])
        except CompileError as error:
            raise device.CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        print(disassemble(lib))


class PlanishRenderer(AMDLLVMRenderer):
    """tinygrad's compile workers build one from its name, so it sets itself up in each of them."""

    def __init__(self, target: Any) -> None:
        # The base imports its compiler here, and that import would load libLLVM.
        stand_in = ModuleType(_LLVM)
        vars(stand_in)["AMDLLVMCompiler"] = _Compiler
        with _standing_in:
            real = sys.modules.get(_LLVM)
            sys.modules[_LLVM] = stand_in
            try:
                super().__init__(target)
            finally:
                del sys.modules[_LLVM]
                sys.modules.update({_LLVM: real} if real else {})


def enable() -> None:
    """Make planish the only compiler of every AMD device. What it cannot compile is an error."""
    from tinygrad.runtime.ops_amd import AMDDevice

    AMDDevice.renderers = property(lambda self: [PlanishRenderer], lambda self, others: None)


class _Program(device.Program):
    def __init__(self, dev: Any, obj: Any) -> None:
        self.code, self.name = obj.lib, obj.name

    def __call__(
        self,
        *buffers: memoryview,
        global_size: tuple[int, ...] = (1, 1, 1),
        local_size: tuple[int, ...] | None = None,
        vals: tuple[int | None, ...] = (),
        wait: bool = False,
        **_: Any,
    ) -> float | None:
        args: list[Argument] = [
            *(np.frombuffer(buffer, np.uint8) for buffer in buffers),
            *(value or 0 for value in vals),
        ]
        cycles = run(self.code, global_size, local_size or 1, args, timed=wait).cycles
        # tinygrad wants seconds, and only compares them.
        return None if cycles is None else cycles * 1e-9


def simulate(cpu: str) -> None:
    """Make the default device `PLANISH`, which compiles for `cpu` and runs its kernels in the simulator."""

    class PlanishDevice(device.Compiled):
        def __init__(self, name: str) -> None:
            super().__init__(name, PythonAllocator(self), [PlanishRenderer], _Program)

    # tinygrad finds a device by the name of its module.
    module = ModuleType("tinygrad.runtime.ops_planish")
    vars(module)["PlanishDevice"] = PlanishDevice
    sys.modules.setdefault(module.__name__, module)
    DEV.value = f"PLANISH::{cpu}"
