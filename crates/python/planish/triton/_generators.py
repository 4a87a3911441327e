"""The two ways from a kernel's LLVM IR to its code: planish, and Triton's own generator."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from triton._C.libtriton import get_cache_invalidating_env_vars, ir, llvm
from triton.backends.amd.compiler import HIPBackend, HIPOptions
from triton.compiler.compiler import parse
from triton.runtime.cache import get_cache_manager, triton_key

from .._compile import compile

FUSION, OPTIMIZE = "-fp-contract=fast", "-optimize-ir"
#: Triton's own, which does not name planish.
backend_hash = HIPBackend.hash


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def kernel_name(source: str) -> str:
    match = re.search(r'^define [^@\n]*\bamdgpu_kernel [^@\n]*@(?:"([^"]*)"|([-\w$.]+))', source, re.MULTILINE)
    return (match[1] or match[2]) if match else ""


@dataclass(frozen=True)
class Planish:
    arch: str
    flags: tuple[str, ...]
    libraries: tuple[str, ...]

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> "Planish":
        # A cached kernel may come from a Triton whose own libraries lay elsewhere.
        paths = dict(HIPOptions(arch=metadata["arch"], extern_libs=metadata["extern_libs"]).extern_libs)
        libraries = tuple(paths[name] for name in metadata["planish_libraries"])
        return cls(metadata["arch"], tuple(metadata["planish_flags"]), libraries)

    def listing(self, source: str) -> str:
        return self._compile(source, "asm").decode()

    def code(self, source: str) -> bytes:
        return self._compile(source, "hsaco")

    def _compile(self, source: str, filetype: Literal["asm", "hsaco"]) -> bytes:
        return compile(source, self.arch, filetype=filetype, flags=[*self.flags, "-j0"], libraries=self.libraries)


def _complete_wmma_layouts(ttgir: str) -> str:
    """Triton prints neither the rank of such a layout nor a single warp's empty basis. Its parser aborts without them."""

    def complete(layout: re.Match[str]) -> str:
        name, bases = layout["name"], layout["bases"]
        if basis := re.search(r"\[\[(.*?)\]", bases):
            rank = basis[1].count(",") + 1
        else:
            shape = re.search(rf"tensor<((?:\d+x)+)\w+, {name}>", ttgir)
            rank = shape[1].count("x") if shape else 2
        if "warp" not in bases:
            bases = ", ".join(filter(None, [bases, "warp = []"]))
        return f"{layout['head']}rank = {rank}, ctaLayout = {{{bases}}}"

    pattern = r"^(?P<head>(?P<name>#\w+) = #ttg\.amd_wmma<(?!.*\brank\b).*)ctaLayout = \{(?P<bases>.*?)\}"
    return re.sub(pattern, complete, ttgir, flags=re.MULTILINE)


def own_llir(ttgir: str, metadata: dict[str, Any]) -> str:
    """What Triton's own stage makes of the text, linked and optimised. It updates the metadata as that stage does."""
    backend, context = HIPBackend(metadata["target"]), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    options = HIPOptions(**{name: metadata[name] for name in HIPOptions.__dataclass_fields__})
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "kernel.ttgir")).write_text(_complete_wmma_layouts(ttgir))
        return str(backend.make_llir(parse(str(file), "ttgir", context), metadata, options))


@dataclass(frozen=True)
class Llvm:
    """Its fields are the options that Triton's last two stages read."""

    arch: str
    enable_fp_fusion: bool

    @classmethod
    def of(cls, options: Any) -> "Llvm":
        return cls(options.arch, options.enable_fp_fusion)

    def listing(self, source: str) -> str:
        # After a cache hit, no earlier stage has done this.
        llvm.init_targets()
        return str(HIPBackend.make_amdgcn(source, {}, self))

    def assemble(self, listing: str) -> bytes:
        return bytes(HIPBackend.make_hsaco(listing, {}, self))

    def code(self, source: str) -> bytes:
        return self.assemble(self.listing(source))

    def cached_code(self, name: str, source: Callable[[], str], target: Any) -> bytes:
        """`name` must settle the source."""
        key = triton_key(), backend_hash(HIPBackend(target)), sorted(get_cache_invalidating_env_vars().items()), self
        cache = get_cache_manager(digest(f"{key}{name}".encode()))
        with open(cache.get_file("own.hsaco") or cache.put(self.code(source()), "own.hsaco"), "rb") as file:
            return file.read()
