"""Softmax and the norms, where a GPU keeps some results in float32."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ._narrow import Kernel, widened


def _softmax(overload: Any, /, self: Tensor, half_to_float: bool, **named: Any) -> Any:
    result = overload(widened(self), half_to_float=False, **named)
    return result if half_to_float else result.to(self.dtype)


def _softmax_backward(overload: Any, /, grad_output: Tensor, input_dtype: torch.dtype, **named: Any) -> Any:
    return overload(grad_output, input_dtype=grad_output.dtype, **named).to(input_dtype)


def _layer_norm(overload: Any, /, **named: Any) -> Any:
    """The mean and the deviation stay in float32."""
    result, *statistics = overload._op(**tree_map_only(Tensor, widened, named))
    return result.to(named["input"].dtype), *statistics


def _batch_norm(overload: Any, /, **named: Any) -> Any:
    """The mean and the inverse deviation are in float32, and are given outside training too."""
    wide = tree_map_only(Tensor, widened, named)
    result, *statistics = overload._op(**wide)
    if not named["training"]:
        statistics = [wide["running_mean"].clone(), (wide["running_var"] + named["eps"]).rsqrt()]
    elif named["running_mean"] is not None:
        for name in "running_mean", "running_var":
            named[name].copy_(wide[name])
    return result.to(named["input"].dtype), *statistics


def _norm_backward(overload: Any, /, **named: Any) -> Any:
    """Each gradient has the type of its argument. Batch norm is not given its bias, which is like its weight."""
    gradients = overload._op(**tree_map_only(Tensor, widened, named))
    primals = named["input"], named["weight"], named.get("bias", named["weight"])
    return tuple(g if g is None or p is None else g.to(p.dtype) for g, p in zip(gradients, primals, strict=True))


KERNELS: dict[str, Kernel] = {
    "_softmax": _softmax,
    "_log_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax_backward_data": _softmax_backward,
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _norm_backward,
    "native_batch_norm": _batch_norm,
    "native_batch_norm_backward": _norm_backward,
}
