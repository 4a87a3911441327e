import hashlib
from pathlib import Path

from . import _native


def build_name(plug_in: str) -> str:
    """Name the compiler and the plug-in's file, which chooses its flags, for the key of a cache of code."""
    digest = hashlib.sha256(Path(plug_in).read_bytes()).hexdigest()[:16]
    return f"planish-{_native.revision()}-{digest}"
