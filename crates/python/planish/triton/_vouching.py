"""Whether `_passes` may stand in for Triton's stages. Whatever it does not know of keeps Triton's own."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any

from triton import knobs
from triton.backends.amd import compiler

from .._processors import PROCESSORS
from ._release import RELEASE

#: Digests of the stages' source in the releases that `_passes` was tested with. A fork's may run other passes.
_STAGES = {
    "4abbaed280510940": (3, 6),
    "ab92465495ad7731": (3, 7),
    "222d4be38e7b2500": (3, 8),
    "2cbeb3d20af9c698": (3, 9),
}
#: These speak to LLVM's optimiser, or want one run of passes for each stage.
_VARIABLES = (
    "DISABLE_LLVM_OPT",
    "LLVM_ENABLE_TIMING",
    "LLVM_IR_ENABLE_DUMP",
    "LLVM_PASS_PLUGIN_PATH",
    "TRITON_ENABLE_LLVM_DEBUG",
    "TRITON_LLVM_DEBUG_ONLY",
    "TRITON_REPRODUCER_PATH",
)
#: A release that lacks one of these does not have its feature.
_KNOBS = (
    (knobs.compilation, "enable_asan"),
    (knobs.compilation, "dump_ir_extract_di_local_variables"),
    (knobs.amd, "scalarize_packed_fops"),
    (knobs.amd, "use_coexec_scheduler"),
    (knobs.amd, "use_expert_scheduling"),
)


def stages_digest(source: str) -> str:
    stages = source[source.find("def make_ttir") : source.find("def make_amdgcn")]
    return hashlib.sha256(stages.encode()).hexdigest()[:16]


@functools.cache
def _is_known_release() -> bool:
    try:
        return _STAGES.get(stages_digest(Path(compiler.__file__).read_text("utf-8"))) == RELEASE
    except (OSError, UnicodeError):
        return False


def _is_tritons_own(backend: Any) -> bool:
    """A subclass or a patch may have put its own code in a stage."""
    stages = backend.make_ttir, backend.make_ttgir, backend.make_llir
    files = {getattr(getattr(stage, "__code__", None), "co_filename", None) for stage in stages}
    return type(backend) is compiler.HIPBackend and files == {compiler.HIPOptions.hash.__code__.co_filename}


def _is_instrumented(backend: Any, options: Any) -> bool:
    if RELEASE >= (3, 9):
        from triton._instrumentation import _callbacks as has_extension
    else:
        has_extension = backend.instrumentation
    return bool(options.instrumentation_mode or has_extension)


def can_vouch(backend: Any, options: Any) -> bool:
    return (
        _is_known_release()
        and _is_tritons_own(backend)
        and options.arch in PROCESSORS
        and options.num_ctas == 1
        and options.schedule_hint.lower() in ("", "none")
        and not getattr(options, "llvm_fn_attrs", ())
        and not _is_instrumented(backend, options)
        and not any(getattr(group, name, False) for group, name in _KNOBS)
        and all(os.getenv(name, "").lower() in ("", "0", "false", "off") for name in _VARIABLES)
    )
