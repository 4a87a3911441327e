import hashlib
from pathlib import Path

from . import _native


def build_name(*plug_in: str) -> str:
    """Name the compiler and the plug-in's files, which choose its flags, for the key of a cache of code."""
    digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in plug_in)).hexdigest()[:16]
    return f"planish-{_native.revision()}-{digest}"
