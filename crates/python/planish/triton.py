"""Triton 3.9 with planish as its AMD code generator, and with the simulator as its GPU."""

import numbers
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import triton
from numpy.lib.array_utils import byte_bounds
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import mangle_type

from . import Error, LaunchError, Statistics, __version__, compile, run
from ._cache import build_name
from ._run import Argument

__all__ = ["View", "disable", "enable", "simulate"]

_BUILD = build_name(__file__)
_LDS_BYTES = {"gfx950": 160 << 10}
_FLOATS: dict[str, type[np.floating[Any]]] = {"fp16": np.float16, "fp32": np.float32, "fp64": np.float64}


class _Stages:
    """Triton's hook for its stages. It runs the hook that it replaced afterwards."""

    def __init__(self, previous: Callable[..., Any] | None) -> None:
        self.previous = previous

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self.previous() if self.previous else ("", "")
            return key + _BUILD, digest + _BUILD
        backend, stages, options = arguments[:3]
        if backend.target.backend == "hip":
            _replace_stages(backend, stages, options)
        if self.previous:
            self.previous(*arguments)
        return None


def _replace_stages(backend: Any, stages: dict[str, Any], options: Any) -> None:
    if knobs.amd.swap_mir or knobs.amd.dump_mir:
        raise Error("TRITON_SWAP_MIR and TRITON_DUMP_MIR need LLVM's code generator, and planish is enabled")
    flags = ["-fp-contract=fast"] if options.enable_fp_fusion else []
    flags += ["-O0"] if knobs.getenv_bool("DISABLE_LLVM_OPT", False) else []
    sources: dict[str, str] = {}

    def amdgcn(source: str, metadata: dict[str, Any]) -> str:
        listing = compile(source, options.arch, filetype="asm", flags=flags).decode()
        sources[listing] = source
        metadata["name"] = listing.partition(".amdhsa_kernel ")[2].partition("\n")[0].strip('"')
        if knobs.amd.dump_amdgcn:
            print(listing)
        return listing

    def hsaco(listing: str, metadata: dict[str, Any]) -> Any:
        # Compiling again is quicker than assembling and linking. Only a listing that the user replaced needs those.
        if listing in sources:
            return compile(sources[listing], options.arch, filetype="hsaco", flags=flags)
        return backend.make_hsaco(listing, metadata, options)

    stages.update(amdgcn=amdgcn, hsaco=hsaco)


def enable() -> None:
    """Compile every later kernel for an AMD GPU with planish. What it cannot compile is an error."""
    if not triton.__version__.startswith("3.9."):
        raise Error(f"planish {__version__} plugs into Triton 3.9, not {triton.__version__}")
    hook = knobs.runtime.add_stages_inspection_hook
    if not isinstance(hook, _Stages):
        knobs.runtime.add_stages_inspection_hook = _Stages(hook)


def disable() -> None:
    """Go back to Triton's own code generator."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Stages):
        knobs.runtime.add_stages_inspection_hook = hook.previous


class View:
    """A numpy array as a kernel's pointer. `dtype` gives it an element type that numpy lacks, such as `tl.bfloat16`.

    It has what Triton, its heuristics and its autotuner ask of a tensor.
    """

    def __init__(self, array: np.ndarray[Any, Any], dtype: Any = None) -> None:
        bits = 8 * array.itemsize
        if array.dtype.kind == "f" and getattr(dtype, "primitive_bitwidth", bits) != bits:
            raise LaunchError(f"an array of {array.dtype} does not hold {dtype}; a view converts nothing")
        self.array, self.shape = array, array.shape
        self.dtype = array.dtype.name if dtype is None else dtype

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def ptr_range(self) -> int:
        start, end = byte_bounds(self.array)
        # Buffer instructions take no negative offset, so a reversed array must seem too large for them.
        return end - start if start == self.data_ptr() else 2**63

    def clone(self) -> "View":
        return View(self.array.copy(), self.dtype)

    def copy_(self, other: "View") -> None:
        self.array[...] = other.array

    def zero_(self) -> None:
        self.array[...] = 0


def _arguments(names: Sequence[str], types: Sequence[Any], values: Sequence[Any]) -> Iterator[Argument]:
    """Hold each value to the kernel's signature, which an annotation may have fixed."""
    for name, ty, value in zip(names, types, values, strict=True):
        if isinstance(ty, tuple):
            yield from _arguments([f"{name}[{index}]" for index in range(len(ty))], ty, value)
        elif ty == "constexpr":
            continue
        elif isinstance(value, View):
            yield _pointer(name, ty, value)
        elif isinstance(value, numbers.Real) and ty[0] != "*":
            yield _number(name, ty, value)
        else:
            raise Error(f"the simulator takes numpy arrays and numbers, not {type(value).__name__} as {ty}")


def _pointer(name: str, ty: str, view: View) -> np.ndarray[Any, Any]:
    given, taken = mangle_type(view).lstrip("*k"), ty.lstrip("*k")
    if ty[0] != "*" or given.replace("u", "i") != taken.replace("u", "i"):
        raise LaunchError(f"{name} is an array of {given}, and the kernel takes {ty}")
    # The kernel may cast its pointer, so Triton's type says all that can be known.
    return (
        view.array
        if view.array.dtype.hasobject or not view.array.dtype.isnative
        else view.array.view(f"V{view.array.itemsize}")
    )


def _number(name: str, ty: str, value: Any) -> bytes:
    if ty == "bf16":
        # Triton's launcher cuts the low half off.
        return np.float32(value).tobytes()[2:]
    if ty in _FLOATS:
        return _FLOATS[ty](value).tobytes()
    if ty[0] not in "iu":
        raise LaunchError(f"{name} has the type {ty}, which the simulator cannot pass")
    bits = int(ty[1:])
    least = -(1 << bits - 1) if ty[0] == "i" and bits > 1 else 0
    if not isinstance(value, numbers.Integral) or not least <= int(value) < least + (1 << bits):
        raise LaunchError(f"{name} is {value!r}, and the kernel takes {ty}")
    return int(value).to_bytes(max(bits // 8, 1), "little", signed=least < 0)


class _Simulator:
    """As much of a Triton driver as a launch needs."""

    def __init__(self, cpu: str, settings: dict[str, Any]) -> None:
        self.cpu, self.settings, self.utils = cpu, settings, self
        self.statistics = Statistics(0, 0, None)

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels by device, so each processor is one."""
        return f"planish:{self.cpu}"

    def get_current_stream(self, device: str) -> None:
        return None

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.cpu, 64 if self.cpu.startswith("gfx9") else 32)

    def get_device_properties(self, device: str) -> dict[str, int]:
        return {"max_shared_mem": _LDS_BYTES.get(self.cpu, 64 << 10)}

    def load_binary(self, name: str, code: bytes, shared: int, device: str) -> tuple[None, bytes, int, int, int]:
        """With no module, Triton asks for a launcher each time and never tries to unload one."""
        return None, code, 0, 0, 1024

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _modelled_cycles

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        def launch(x: int, y: int, z: int, stream: None, code: bytes, *rest: Any) -> None:
            simulator, values = _drivers.simulator, rest[4:]
            sizes = (metadata.global_scratch_size, metadata.profile_scratch_size)
            scratch = [np.zeros(x * y * z * size, np.uint8) if size else None for size in sizes]
            args = [*_arguments(list(source.signature), list(source.signature.values()), values), *scratch]
            lanes = metadata.num_warps * metadata.warp_size
            if x * y * z:
                simulator.statistics = run(
                    code, (x, y, z), lanes, args, dynamic_lds=metadata.shared, **simulator.settings
                )

        return launch


def _modelled_cycles(launch: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
    simulator = _drivers.simulator
    settings, simulator.settings = simulator.settings, {**simulator.settings, "timed": True}
    try:
        launch()
    finally:
        simulator.settings = settings
    return [float(simulator.statistics.cycles or "inf")] * len(quantiles)


class _Drivers:
    """Triton's one driver while any thread simulates. Each such thread sees its simulator, and the others their GPU."""

    def __init__(self) -> None:
        self._lock, self._local = threading.Lock(), threading.local()
        self._users, self._previous = 0, None

    @property
    def simulator(self) -> Any:
        return getattr(self._local, "simulator", None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.simulator or self._previous or triton.runtime.driver.default, name)

    @contextmanager
    def using(self, simulator: _Simulator) -> Iterator[None]:
        driver, outer = triton.runtime.driver, self.simulator
        with self._lock:
            if not self._users:
                # Asking for the active driver would look for a real GPU.
                self._previous = driver._active
                driver.set_active(self)
            self._users += 1
        self._local.simulator = simulator
        try:
            yield
        finally:
            self._local.simulator = outer
            with self._lock:
                self._users -= 1
                if not self._users:
                    driver.set_active(self._previous)


_drivers = _Drivers()


def simulate(
    launch: Callable[..., Any], cpu: str, *, strict: bool = False, timed: bool = False, step_limit: int | None = None
) -> Callable[..., Statistics]:
    """Make `kernel[grid]` take numpy arrays, and run its GPU code in the simulator.

        simulate(add[(4,)], "gfx942")(x, y, out, x.size, BLOCK=256)

    The code is planish's after `enable()`, and otherwise Triton's own. An autotuner compares modelled cycles.
    The keywords are those of `planish.run`.
    """

    def wrapped(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(wrapped, value))
        if isinstance(value, np.generic):
            return value.item()
        return View(value) if isinstance(value, np.ndarray) else value

    def call(*args: Any, **keywords: Any) -> Statistics:
        simulator = _Simulator(cpu, {"strict": strict, "timed": timed, "step_limit": step_limit})
        with _drivers.using(simulator):
            launch(*map(wrapped, args), **{name: wrapped(value) for name, value in keywords.items()})
        return simulator.statistics

    return call
