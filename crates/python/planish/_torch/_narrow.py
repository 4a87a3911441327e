"""Half precision as a GPU has it: every operator takes it, computes in float32, and rounds once."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

Kernel: TypeAlias = Callable[..., Any]

_NARROW = (torch.float16, torch.bfloat16)
_NO_KERNEL_FOR_TYPE = re.compile(r"not implemented for '(Half|BFloat16)'")


def widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in _NARROW else tensor


def into(out: Tensor | None, result: Tensor) -> Tensor:
    """The result, in `out` if there is one. A sparse tensor has no `resize_`, even to its own shape."""
    if out is None:
        return result
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _call(overload: Any, /, **named: Any) -> Any:
    return overload._op(**named)


def _in_float32(overload: Any, /, **named: Any) -> Any:
    narrow = {value.dtype for value in tree_leaves(named) if isinstance(value, Tensor) and value.dtype in _NARROW}
    if len(narrow) != 1:
        return overload._op(**named)
    (dtype,) = narrow
    wide = tree_map_only(Tensor, lambda value: value.float() if value.dtype == dtype else value, named)
    results = overload._op(**wide)
    written = {}
    for argument in overload._schema.arguments:
        if argument.alias_info and argument.alias_info.is_write:
            befores, afters = (tree_leaves(values[argument.name]) for values in (named, wide))
            for before, after in zip(befores, afters, strict=True):
                written[id(after)] = into(before, after)

    def rounded(result: Tensor) -> Tensor:
        if id(result) in written:
            return written[id(result)]
        return result.to(dtype) if result.dtype == torch.float32 else result

    return tree_map_only(Tensor, rounded, results)


def in_float32_if_alike(overload: Any, /, **named: Any) -> Any:
    """Where floats of several types meet, or one is asked for, the kernel itself must promote or refuse them."""
    types = {value.dtype for value in named.values() if isinstance(value, Tensor) and value.is_floating_point()}
    return (_in_float32 if len(types) == 1 and not named.get("dtype") else _call)(overload, **named)


def in_any_type(overload: Any, /, **named: Any) -> Any:
    try:
        return overload._op(**named)
    except RuntimeError as error:
        if not _NO_KERNEL_FOR_TYPE.search(str(error)):
            raise
    return _in_float32(overload, **named)


def with_numbers(overload: Any, /, **named: Any) -> Any:
    """The CPU would round the numbers to the tensors' type."""
    has_number = named.get("alpha", 1) != 1 or any(isinstance(named[name], int | float) for name in ("self", "other"))
    return (in_float32_if_alike if has_number else _call)(overload, **named)


def computed(formula: Kernel) -> Kernel:
    """The kernel of an operator that only a GPU has, and whose floats are all of one type. It rounds once."""

    def kernel(overload: Any, /, **named: Any) -> Any:
        dtype = next((value.dtype for value in named.values() if isinstance(value, Tensor)), None)
        results = formula(**tree_map_only(Tensor, widened, named))
        return tree_map_only(Tensor, lambda result: result.to(dtype), results)

    return kernel
