"""A kernel through Triton's own optimiser and generator, as a judge of planish's code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from triton.runtime.cache import get_cache_manager

from .._device import Kernel
from .._errors import KernelFault, LaunchError
from .._launch import Argument, Change, Pointer
from .._session import Difference, Session
from ._arguments import live_tensors
from ._compare import Comparison, undone
from ._generators import FUSION, Llvm, Planish, digest, own_llir
from ._tolerance import narrowing


class Dispatch(NamedTuple):
    groups: tuple[int, int, int]
    lanes: int
    #: The last two are scratch memory.
    args: Sequence[Argument]
    lds: int


class Rival:
    def __init__(self, session: Session, source: Any, metadata: Any) -> None:
        self._session, self._metadata = session, metadata
        self._cache, self._stem = get_cache_manager(metadata.hash), source.name[:150]
        self._kernel: Kernel | None = None
        self._obstacle = "Triton's cache does not hold its LLVM IR."
        if self._stage("llir"):
            try:
                self._kernel = self._load_own(Llvm.of(metadata))
            except (RuntimeError, LaunchError) as error:
                self._obstacle = f"Triton's own generator gives no code that runs: {error}"

    def rehearse(self, dispatch: Dispatch) -> tuple[list[Change] | None, str]:
        """What it would store, or else why that is not known."""
        if self._kernel is None:
            return None, self._obstacle
        try:
            return self._rehearse(self._kernel, dispatch), ""
        except (KernelFault, LaunchError) as fault:
            return None, f"Triton's own code faults: {fault}"

    def differences(self, ours: list[Change], theirs: list[Change], dispatch: Dispatch) -> list[Difference]:
        if ours == theirs:
            return []
        parts = dispatch.args[:-2], dispatch.args[-2:]
        pointers, scratch = ([arg for arg in part if isinstance(arg, Pointer)] for part in parts)
        comparison = Comparison(self._metadata.name, ours, theirs, self._narrowed)
        return list(comparison.differences(pointers, scratch, self._other_memory))

    def agrees_without_fusion(self, made: list[Change], dispatch: Dispatch) -> bool:
        """A kernel can amplify one rounding past any tolerance. `made` is what the launch has changed."""
        if not self._unfused:
            return False
        with undone(made):
            try:
                ours, theirs = (self._rehearse(kernel, dispatch) for kernel in self._unfused)
            except KernelFault:
                return False
            return not self.differences(ours, theirs, dispatch)

    @cached_property
    def _unfused(self) -> tuple[Kernel, ...]:
        """planish's and Triton's, if the kernel allows fusion."""
        metadata, ir = self._metadata, self._stage("llir")
        if not (metadata.enable_fp_fusion and ir):
            return ()
        ours = Planish.of(metadata._asdict())
        ours = replace(ours, flags=tuple(flag for flag in ours.flags if flag != FUSION))
        return self._load(ours.code(ir)), self._load_own(Llvm(metadata.arch, False))

    def _load_own(self, generator: Llvm) -> Kernel:
        metadata, ir = self._metadata, self._stage("llir")

        def source() -> str:
            options = {**metadata._asdict(), "enable_fp_fusion": generator.enable_fp_fusion}
            return own_llir(self._stage("ttgir"), options) if metadata.planish_lowered else ir

        # The LLVM IR may lack its libraries, so it does not settle the code.
        libraries = [Path(path).read_bytes() for path in Planish.of(metadata._asdict()).libraries]
        name = self._stage("ttgir") + ir + digest(b"".join(libraries))
        return self._load(generator.cached_code(name, source, metadata.target))

    @cached_property
    def _narrowed(self) -> float:
        return narrowing(self._stage("ttgir"))

    def _stage(self, name: str) -> str:
        path = self._cache.get_file(f"{self._stem}.{name}")
        return Path(path).read_text() if path else ""

    def _load(self, code: bytes) -> Kernel:
        return self._session.device.load(code).kernels[self._metadata.name]

    def _rehearse(self, kernel: Kernel, dispatch: Dispatch) -> list[Change]:
        groups, lanes, args, lds = dispatch
        return self._session.device.rehearse(kernel, groups, lanes, args, dynamic_lds=lds)

    def _other_memory(self) -> Iterator[Pointer]:
        yield from live_tensors(self._session.torch_device)
        yield from self._session.find_memory()
