"""Makes a kernel's `asm["amdgcn"]` when someone reads it, since that costs a second compile."""

import functools
import warnings
from collections.abc import Iterator
from typing import Any

from triton.compiler.compiler import AsmDict, CompiledKernel

from .._errors import PlanishWarning
from ._generators import Llvm, Planish


class _Listings(AsmDict):
    def __init__(self, texts: dict[str, Any], generator: Planish | Llvm) -> None:
        super().__init__(texts, amdgcn=None)
        self._generator = generator

    def __getitem__(self, key: str) -> Any:
        if key == "amdgcn" and super().__getitem__(key) is None:
            self[key] = self._generator.listing(self["llir"])
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        """With this defined, `dict(asm)` and its like go through `__getitem__`."""
        yield from self.keys()

    def __reduce__(self) -> tuple[Any, ...]:
        """Inductor's workers pickle each kernel, which is no reason to list it."""
        return _Listings, ({key: self[key] for key in self if key != "amdgcn"}, self._generator)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key == "amdgcn" else super().get(key, default)

    def items(self) -> Any:
        return dict(self).items()

    def values(self) -> Any:
        return dict(self).values()


@functools.cache
def watch_kernels() -> None:
    """Every kernel passes through `CompiledKernel`, whether it was compiled just now or found in the cache."""
    initialise = CompiledKernel.__init__

    @functools.wraps(initialise)
    def finish(kernel: Any, *arguments: Any, **keywords: Any) -> None:
        initialise(kernel, *arguments, **keywords)
        metadata = kernel.metadata
        if not hasattr(metadata, "planish_flags"):
            return
        generator: Planish | Llvm = Planish.of(metadata._asdict())
        if cause := getattr(metadata, "planish_refusal", None):
            generator = Llvm.of(metadata)
            message = f"{kernel.name} falls back to Triton's own code generator: {cause}"
            warnings.warn(message, PlanishWarning, stacklevel=2)
        if "amdgcn" not in kernel.asm and "llir" in kernel.asm:
            kernel.asm = _Listings(kernel.asm, generator)

    CompiledKernel.__init__ = finish
