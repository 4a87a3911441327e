"""The two ways from a kernel's LLVM IR to its code: planish, and Triton's own generator."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from triton import knobs
from triton._C.libtriton import get_cache_invalidating_env_vars, llvm
from triton.backends.amd.compiler import HIPBackend
from triton.runtime.cache import get_cache_manager, triton_key

from .._compile import compile

FUSION = "-fp-contract=fast"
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

    @classmethod
    def of(cls, options: Any) -> "Planish":
        flags = [FUSION] if options.enable_fp_fusion else []
        flags += ["-O0"] if knobs.getenv_bool("DISABLE_LLVM_OPT", False) else []
        return cls(options.arch, tuple(flags))

    def listing(self, source: str) -> str:
        return compile(source, self.arch, filetype="asm", flags=self.flags).decode()

    def code(self, source: str) -> bytes:
        return compile(source, self.arch, filetype="hsaco", flags=self.flags)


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

    def cached_code(self, source: str, target: Any) -> bytes:
        key = triton_key(), backend_hash(HIPBackend(target)), sorted(get_cache_invalidating_env_vars().items()), self
        cache = get_cache_manager(digest(f"{key}{source}".encode()))
        with open(cache.get_file("own.hsaco") or cache.put(self.code(source), "own.hsaco"), "rb") as file:
            return file.read()
