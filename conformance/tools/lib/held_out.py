"""Which kernels of real code are set aside, so that figures come from code that planish was not tuned on."""

import hashlib


def is_held_out(name: str) -> bool:
    """True for a third of all names. Pass one name for all variants of a kernel, so that they fall on one side."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "big") % 3 == 0
