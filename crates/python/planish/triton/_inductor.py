"""Inductor keeps compiled kernels in caches of its own, which must not mix code generators either."""

import os
import re
import sys

_VARIABLE = "TORCH_COMPILE_CACHE_KEY_TAG"


def tag_caches(key: str) -> None:
    """Add `key` to whatever tag the user has given, in place of the last one. This imports no torch."""

    def tagged(tag: str) -> str:
        return re.sub(r"<planish-[^>]*>", "", tag) + (f"<{key}>" if key else "")

    if tag := tagged(os.environ.pop(_VARIABLE, "")):
        os.environ[_VARIABLE] = tag
    if config := sys.modules.get("torch.compiler.config"):
        config.cache_key_tag = tagged(config.cache_key_tag)  # type: ignore[attr-defined]
    if utilities := sys.modules.get("torch.utils._triton"):
        utilities.triton_hash_with_backend.cache_clear()
