"""Puts planish in place of Triton's last two stages.

A kernel's metadata gains `planish_flags`, and either `planish_code`, the digest of the code that planish made, or
`planish_refusal`, the cause of a fallback.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton.backends.amd.compiler import HIPBackend
from triton.runtime import OutOfResources, jit

from .. import _workers
from .._cache import build_name
from .._errors import CompileError, Error, InternalError
from .._processors import Processor
from . import _generators
from ._generators import Llvm, Planish, backend_hash, digest, kernel_name
from ._inductor import tag_caches
from ._listings import watch_kernels
from ._release import RELEASE, warn_if_newer

_BUILD = build_name(__file__, _generators.__file__)
_ENABLE = "planish.triton:enable"


class _Hook:
    """Triton's hook for its stages. It runs the hook that it replaced afterwards."""

    #: The one that `enable` set last, until `disable`. A later hook of the user's may be calling it.
    enabled: "_Hook | None" = None

    def __init__(self, previous: Callable[..., Any] | None, fallback: bool) -> None:
        self.previous, self.fallback = previous, fallback

    @property
    def key(self) -> str:
        return _BUILD + "-fallback" * self.fallback

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, short = self.previous() if self.previous else ("", "")
            return key + self.key, short + self.key
        backend, stages, options = arguments[:3]
        if backend.target.backend == "hip":
            if _uses_mir():
                raise Error("TRITON_SWAP_MIR and TRITON_DUMP_MIR need LLVM's code generator, and planish is enabled")
            ours = _Stages(options, self.fallback)
            if self._needs_listing(options):
                stages.update(amdgcn=ours.listing, hsaco=ours.code_of_listing)
            else:
                del stages["amdgcn"]
                stages["hsaco"] = ours.code
        if self.previous:
            self.previous(*arguments)
        return None

    def _needs_listing(self, options: Any) -> bool:
        """Whether something may look at the `amdgcn` stage, or replace it, during the compile."""
        other_hooks = self.previous or knobs.runtime.add_stages_inspection_hook is not self
        overrides = knobs.compilation.override or getattr(options, "ir_override", None)
        return bool(other_hooks or overrides or knobs.compilation.dump_ir or knobs.amd.dump_amdgcn)


def _uses_mir() -> bool:
    """Triton 3.6 has only the variable, and no knob."""
    return any(getattr(knobs.amd, knob, os.getenv(f"TRITON_{knob.upper()}")) for knob in ("swap_mir", "dump_mir"))


class _Stages:
    """The stages of one compile."""

    def __init__(self, options: Any, fallback: bool) -> None:
        self.planish, self.llvm = Planish.of(options), Llvm.of(options)
        self.refusals = (CompileError, InternalError) if fallback else ()
        self.sources: dict[str, str] = {}

    def _begin(self, source: str, metadata: dict[str, Any]) -> None:
        # planish would refuse such a kernel, where Triton finds out as it loads it. Autotuners expect this exception.
        if (lanes := metadata["num_warps"] * metadata["warp_size"]) > Processor.max_group_size:
            raise OutOfResources(lanes, Processor.max_group_size, "threads")
        metadata.update(name=kernel_name(source), planish_flags=self.planish.flags)

    def code(self, source: str, metadata: dict[str, Any]) -> bytes:
        self._begin(source, metadata)
        try:
            code = self.planish.code(source)
        except self.refusals as error:
            metadata["planish_refusal"] = str(error)
            return self.llvm.code(source)
        metadata["planish_code"] = digest(code)
        return code

    def listing(self, source: str, metadata: dict[str, Any]) -> str:
        self._begin(source, metadata)
        try:
            listing = self.planish.listing(source)
        except self.refusals as error:
            metadata["planish_refusal"] = str(error)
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


def enable(*, fallback: bool = False) -> None:
    """Compile every later kernel for an AMD GPU with planish, in this process and in those that it starts.

    What planish cannot compile is an error. With `fallback` it is a warning, and Triton's own generator takes over.
    """
    warn_if_newer()
    _extend_cache_keys()
    watch_kernels()
    hook = knobs.runtime.add_stages_inspection_hook
    _Hook.enabled = _Hook(hook.previous if isinstance(hook, _Hook) else hook, fallback)
    _set_hook(_Hook.enabled)
    _workers.inherit(_ENABLE, after="triton", fallback=fallback)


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
    return functools.partial(enable, fallback=hook.fallback) if isinstance(hook, _Hook) else disable
