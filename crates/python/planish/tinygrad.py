"""tinygrad 0.14 with planish in place of LLVM on AMD GPUs, and with the simulator as a device."""

import ctypes
import hashlib
import math
import re
import sys
import threading
import time
from importlib.metadata import version
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from tinygrad import device
from tinygrad.helpers import DEV, getenv
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.ops_python import PythonAllocator

from ._cache import build_name
from ._compile import compile, disassemble
from ._device import Kernel
from ._errors import CompileError, Error
from ._launch import Argument, Pointer
from ._native import VERSION
from ._session import KernelRecord, Session, Settings, current

__all__ = ["enable", "simulate"]

if not version("tinygrad").startswith("0.14."):
    raise Error(f"planish {VERSION} plugs into tinygrad 0.14, not {version('tinygrad')}")

_BUILD = build_name(__file__)
_LLVM = "tinygrad.runtime.support.compiler_llvm"
_standing_in = threading.Lock()


class _Compiler(device.Compiler):
    def __init__(self, arch: str) -> None:
        self.arch, self.optimizes = arch, bool(getenv("LLVMOPT", 1))
        super().__init__(re.sub(r"\W", "_", f"compile_{_BUILD}_{arch}{'_opt' * self.optimizes}"))

    def compile(self, src: str) -> bytes:
        try:
            return compile(src, self.arch, filetype="hsaco", flags=["-mattr=+cumode", f"-optimize-ir={self.optimizes}"])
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
        # On gfx942 tinygrad offers tensor cores for 8-bit floats that it emulates, and writes invalid IR for them.
        self.tensor_cores: list[Any] = [core for core in self.tensor_cores if core.dtype_in in self.supported_dtypes()]


def enable() -> None:
    """Make planish the only compiler of every AMD device. What it cannot compile is an error."""
    from tinygrad.runtime.ops_amd import AMDDevice

    AMDDevice.renderers = property(lambda self: [PlanishRenderer], lambda self, others: None)
    AMDDevice._renderer_name = _Device._renderer_name


class _SimulatedRenderer(PlanishRenderer):
    def __init__(self, target: Any) -> None:
        super().__init__(target)
        # It is in the key of BEAM's cache, where a real GPU must not find what was quickest in the model.
        self.suffix = f"planish-{target.arch}"


class _Allocator(PythonAllocator):
    def _alloc(self, size: int, options: Any) -> memoryview:
        if options.external_ptr is None:
            return memoryview(bytearray(size))
        return memoryview((ctypes.c_char * size).from_address(options.external_ptr)).cast("B")


class _Program(device.Program):
    def __init__(self, dev: Any, obj: Any) -> None:
        self.key = hashlib.sha256(obj.lib).hexdigest()
        self.code, self.name, self.signature = obj.lib, obj.name, obj.signature
        self.loaded: tuple[Session, Kernel] | None = None

    def __call__(
        self,
        *buffers: memoryview,
        global_size: tuple[int, ...] = (1, 1, 1),
        local_size: tuple[int, ...] | None = None,
        vals: tuple[int | None, ...] = (),
        wait: bool = False,
        **_: Any,
    ) -> float | None:
        session, group_size = _Device.session, local_size or (1,)
        if self.loaded is None or self.loaded[0] is not session:
            self.loaded = session, session.device.load(self.code).kernels[self.name]
        kernel = self.loaded[1]
        args: list[Argument] = [*map(_pointer, buffers, self.signature), *(value or 0 for value in vals)]
        record = self._record(session, kernel, math.prod(group_size))
        record.launches += 1
        start = time.perf_counter()
        statistics = session.device.launch(kernel, global_size, group_size, args, timed=wait)
        record.seconds += time.perf_counter() - start
        record.instructions += statistics.instructions
        # tinygrad wants seconds, and only compares them.
        return None if statistics.cycles is None else statistics.cycles * 1e-9

    def _record(self, session: Session, kernel: Kernel, group_size: int) -> KernelRecord:
        if self.key not in session.kernels:
            record = session.kernels[self.key] = KernelRecord.of(kernel, "planish", group_size)
            record.not_compared = "it is tinygrad's, so Triton has no code for it"
        return session.kernels[self.key]


def _pointer(buffer: memoryview, parameter: tuple[str | None, int, Any, Any]) -> Pointer:
    """A kernel sees a flat array, under the name that its IR gives the parameter."""
    name, slot, dtype, _ = parameter
    address, size = np.frombuffer(buffer, np.uint8).ctypes.data, buffer.nbytes
    shape, strides = (size // dtype.itemsize,), (dtype.itemsize,)
    return Pointer(address, address, size, name or f"data{slot}", shape, strides, dtype.itemsize, not buffer.readonly)


class _Device(device.Compiled):
    """It passes for `AMD:LLVM`, since programs choose what to run, and what to expect, by those names."""

    session: ClassVar[Session]

    def __init__(self, name: str) -> None:
        super().__init__(name, _Allocator(self), [_SimulatedRenderer], _Program)

    arch = property(lambda self: self.session.settings.cpu, lambda self, other: None)

    def _renderer_name(self, renderer: type) -> str:
        return "LLVM"


def _is_amd(name: str) -> bool:
    return name.partition(":")[0] == "AMD"


def install(session: Session) -> None:
    """Make the session's GPU each of tinygrad's `AMD` devices, and the default one."""
    devices = device.Device
    if any(_is_amd(name) and not isinstance(devices[name], _Device) for name in devices._opened_devices):
        raise Error("tinygrad has already opened a real AMD GPU, which the simulator cannot replace")
    _Device.session = session
    real = type(devices).get_class
    devices.get_class = lambda name: _Device if _is_amd(name) else real(devices, name)
    DEV.value = "AMD:LLVM"


def simulate(cpu: str) -> None:
    """Make the default device `AMD`, which then compiles for `cpu` and runs its kernels in the simulator."""
    lasting = current()
    install(lasting if lasting and lasting.settings.cpu == cpu else Session(Settings(cpu)))
