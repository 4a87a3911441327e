from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from triton.backends.amd.compiler import HIPBackend

from .._errors import LaunchError
from ._release import RELEASE


class View:
    """A numpy array as a kernel's pointer. `dtype` gives it an element type that numpy lacks, such as `tl.bfloat16`.

    It has what Triton, its heuristics, its autotuner and its tensor descriptors ask of a tensor.
    """

    def __init__(self, array: np.ndarray[Any, Any], dtype: Any = None) -> None:
        bits = 8 * array.itemsize
        if array.dtype.kind == "f" and getattr(dtype, "primitive_bitwidth", bits) != bits:
            raise LaunchError(f"an array of {array.dtype} does not hold {dtype}; a view converts nothing")
        if array.dtype.hasobject or not array.dtype.isnative:
            raise LaunchError(f"a kernel cannot read an array of the dtype {array.dtype}")
        self.array, self.shape = array, array.shape
        self.dtype = array.dtype if dtype is None else dtype

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def stride(self) -> tuple[int, ...]:
        return tuple(stride // self.array.itemsize for stride in self.array.strides)

    def ptr_range(self) -> int:
        start, end = byte_bounds(self.array)
        # Buffer instructions take no negative offset, so a reversed array must seem too large for them.
        return end - start if start == self.data_ptr() else 2**63

    def clone(self) -> "View":
        return View(self.array.copy(), self.dtype)

    def copy_(self, other: "View") -> None:
        self.array[...] = other.array

    def zero_(self) -> None:
        self.array[...] = 0


if RELEASE < (3, 8):
    # These import torch before they see that an argument has `ptr_range`, and views must work without it.
    _is_within_2gb = HIPBackend.is_within_2gb
    HIPBackend.is_within_2gb = staticmethod(
        lambda value: value.ptr_range() < 2**31 if isinstance(value, View) else _is_within_2gb(value)
    )
