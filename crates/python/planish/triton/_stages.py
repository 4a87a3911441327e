"""Puts planish in place of Triton's optimiser, linker and code generator. A kernel's metadata gains:

planish_flags       the flags of its compile
planish_libraries   the names of the `extern_libs` that planish links
planish_lowered     whether its LLVM IR came from `_passes`, and not from Triton's stage or an override
planish_code        the digest of the code that planish made, or else
planish_refusal     the cause of a fallback
"""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

from triton import knobs
from triton.backends.amd.compiler import HIPBackend
from triton.runtime import OutOfResources, jit

from .. import _workers
from .._cache import build_name
from .._errors import CompileError, Error, InternalError
from .._processors import Processor
from .._session import Optimizer, check_choice
from . import _generators, _passes, _vouching
from ._generators import FUSION, OPTIMIZE, Llvm, Planish, backend_hash, digest, kernel_name, own_llir
from ._inductor import tag_caches
from ._listings import watch_kernels
from ._release import RELEASE, warn_if_newer

_BUILD = build_name(__file__, _generators.__file__, _passes.__file__, _vouching.__file__)
_ENABLE = "planish.triton:enable"
T = TypeVar("T")


class _Hook:
    """Triton's hook for its stages. It runs the hook that it replaced afterwards."""

    #: The one that `enable` set last, until `disable`. A later hook of the user's may be calling it.
    enabled: "_Hook | None" = None

    def __init__(self, previous: Callable[..., Any] | None, fallback: bool, optimizer: Optimizer) -> None:
        self.previous, self.fallback, self.optimizer = previous, fallback, optimizer

    @property
    def key(self) -> str:
        return _BUILD + "-fallback" * self.fallback + "-llvm" * (self.optimizer == "llvm")

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, short = self.previous() if self.previous else ("", "")
            return key + self.key, short + self.key
        backend, stages, options = arguments[:3]
        if backend.target.backend == "hip":
            if _uses_mir():
                raise Error("TRITON_SWAP_MIR and TRITON_DUMP_MIR need LLVM's code generator, and planish is enabled")
            ours = _Stages(backend, options, self.fallback)
            # Another hook may give the LLVM IR to Triton's generator, which cannot link it.
            if self.optimizer == "planish" and self._is_alone() and _vouching.can_vouch(backend, options):
                if "ttir" in stages and RELEASE >= (3, 9):
                    stages["ttir"] = lambda module, _: _passes.make_ttir(module)
                    stages["ttgir"] = functools.partial(_passes.make_ttgir, options=options)
                stages["llir"] = ours.llir
            if self._needs_listing(options):
                stages.update(amdgcn=ours.listing, hsaco=ours.code_of_listing)
            else:
                del stages["amdgcn"]
                stages["hsaco"] = ours.code
        if self.previous:
            self.previous(*arguments)
        return None

    def _is_alone(self) -> bool:
        return not self.previous and knobs.runtime.add_stages_inspection_hook is self

    def _needs_listing(self, options: Any) -> bool:
        """Whether something may look at the `amdgcn` stage, or replace it, during the compile."""
        overrides = knobs.compilation.override or getattr(options, "ir_override", None)
        return bool(not self._is_alone() or overrides or knobs.compilation.dump_ir or knobs.amd.dump_amdgcn)


def _uses_mir() -> bool:
    """Triton 3.6 has only the variable, and no knob."""
    return any(getattr(knobs.amd, knob, os.getenv(f"TRITON_{knob.upper()}")) for knob in ("swap_mir", "dump_mir"))


class _Stages:
    """The stages of one compile."""

    def __init__(self, backend: Any, options: Any, fallback: bool) -> None:
        self.backend, self.options, self.llvm = backend, options, Llvm.of(options)
        self.refusals = (CompileError, InternalError) if fallback else ()
        self.lowered: str | None = None
        self.sources: dict[str, str] = {}
        self.codes: dict[str, bytes] = {}

    def llir(self, module: Any, metadata: dict[str, Any]) -> str:
        # Lowering uses the module up.
        ttgir = str(module) if self.refusals else ""
        source = self.lowered = _passes.make_llir(module, metadata, self.options)
        if source is None:
            return str(self.backend.make_llir(module, metadata, self.options))
        # The IR that the cache keeps must suit the generator, so a fallback is decided here.
        if self.refusals:
            try:
                self.codes[source] = self._planish(source, metadata).code(source)
            except self.refusals as error:
                self.lowered = None
                metadata.update(planish_refusal=str(error), planish_libraries=[])
                return own_llir(ttgir, metadata)
        return source

    def code(self, source: str, metadata: dict[str, Any]) -> bytes:
        code = self.codes.get(source) or self._try(Planish.code, source, metadata)
        if code is None:
            return self.llvm.code(source)
        metadata["planish_code"] = digest(code)
        return code

    def listing(self, source: str, metadata: dict[str, Any]) -> str:
        listing = self._try(Planish.listing, source, metadata)
        if listing is None:
            return self.llvm.listing(source)
        self.sources[listing] = source
        if knobs.amd.dump_amdgcn:
            print(listing)
        return listing

    def code_of_listing(self, listing: str, metadata: dict[str, Any]) -> bytes:
        # Compiling again is quicker than assembling and linking. Only a listing that is not ours needs those.
        if listing in self.sources:
            return self.code(self.sources[listing], metadata)
        return self.llvm.assemble(listing)

    def _try(self, make: Callable[[Planish, str], T], source: str, metadata: dict[str, Any]) -> T | None:
        """None if Triton's own generator is to take over."""
        planish = self._planish(source, metadata)
        try:
            return None if "planish_refusal" in metadata else make(planish, source)
        except self.refusals as error:
            # An override may need them, and Triton's generator would leave their symbols undefined.
            if planish.libraries:
                raise
            metadata["planish_refusal"] = str(error)
            return None

    def _planish(self, source: str, metadata: dict[str, Any]) -> Planish:
        # planish would refuse such a kernel, where Triton finds out as it loads it. Autotuners expect this exception.
        if (lanes := metadata["num_warps"] * metadata["warp_size"]) > Processor.max_group_size:
            raise OutOfResources(lanes, Processor.max_group_size, "threads")
        flags = [FUSION] if self.options.enable_fp_fusion else []
        flags += [OPTIMIZE] if self.lowered else []
        flags += ["-O0"] if knobs.getenv_bool("DISABLE_LLVM_OPT", False) else []
        metadata.update(name=kernel_name(source), planish_flags=flags, planish_lowered=source == self.lowered)
        metadata.setdefault("planish_libraries", [])
        return Planish.of(metadata)


def _key() -> str:
    """What a cache of code must know of the hook that is in force."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        return hook.key
    return f"{_Hook.enabled.key}-wrapped" if hook and _Hook.enabled else ""


@functools.cache
def _extend_cache_keys() -> None:
    """Triton 3.6 asks the hook for no key, and Inductor and the autotuner never do. All ask the back end."""
    HIPBackend.hash = lambda backend: backend_hash(backend) + _key()
    if RELEASE < (3, 7):
        in_memory = jit.compute_cache_key
        jit.compute_cache_key = lambda *arguments: in_memory(*arguments) + _key()


def _set_hook(hook: Callable[..., Any] | None) -> None:
    knobs.runtime.add_stages_inspection_hook = hook
    tag_caches(_key())


def enable(*, fallback: bool = False, optimizer: Optimizer = "planish") -> None:
    """Compile every later kernel for an AMD GPU with planish, in this process and in those that it starts.

    What planish cannot compile is an error. With `fallback` it is a warning, and Triton's own generator takes over.
    With `optimizer="llvm"`, Triton's LLVM links and optimises each kernel first.
    """
    check_choice("optimizer", optimizer)
    warn_if_newer()
    _extend_cache_keys()
    watch_kernels()
    hook = knobs.runtime.add_stages_inspection_hook
    _Hook.enabled = _Hook(hook.previous if isinstance(hook, _Hook) else hook, fallback, optimizer)
    _set_hook(_Hook.enabled)
    _workers.inherit(_ENABLE, after="triton", fallback=fallback, optimizer=optimizer)


def disable() -> None:
    """Go back to Triton's own code generator."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        _Hook.enabled = None
        _set_hook(hook.previous)
    _workers.forget(_ENABLE)


def restorer() -> Callable[[], None]:
    """A call that brings back the code generator that is in force now."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        return functools.partial(enable, fallback=hook.fallback, optimizer=hook.optimizer)
    return disable
