"""Where a GPU's operators differ from the CPU's, these give the GPU's behaviour from the CPU's kernels."""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .._errors import Error
from . import _fused_attention, _lu

Kernel: TypeAlias = Callable[..., Any]
aten = torch.ops.aten

_CPU_KEYS = "CPU", "QuantizedCPU", "SparseCPU", "SparseCsrCPU"
_NARROW = (torch.float16, torch.bfloat16)
_NO_KERNEL_FOR_TYPE = re.compile(r"not implemented for '(Half|BFloat16)'")
#: A GPU computes these in float32 and rounds once, where the CPU rounds on the way or takes far longer.
_IN_FLOAT32 = re.compile(r"(add|badd|addb)?b?mm|(add)?mv|_?convolution(_backward)?|prod|nll_loss(2d)?_forward")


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
                # Resizing to the same shape keeps the strides.
                written[id(after)] = before.resize_(after.shape).copy_(after)

    def rounded(result: Tensor) -> Tensor:
        if id(result) in written:
            return written[id(result)]
        return result.to(dtype) if result.dtype == torch.float32 else result

    return tree_map_only(Tensor, rounded, results)


def _in_float32_if_alike(overload: Any, /, **named: Any) -> Any:
    """Where floats of several types meet, or one is asked for, the kernel itself must promote or refuse them."""
    types = {value.dtype for value in named.values() if isinstance(value, Tensor) and value.is_floating_point()}
    return (_in_float32 if len(types) == 1 and not named.get("dtype") else _call)(overload, **named)


def _in_any_type(overload: Any, /, **named: Any) -> Any:
    try:
        return overload._op(**named)
    except RuntimeError as error:
        if not _NO_KERNEL_FOR_TYPE.search(str(error)):
            raise
    return _in_float32(overload, **named)


def _with_numbers(overload: Any, /, **named: Any) -> Any:
    """The CPU would round the numbers to the tensors' type."""
    has_number = named.get("alpha", 1) != 1 or any(isinstance(named[name], int | float) for name in ("self", "other"))
    return (_in_float32_if_alike if has_number else _call)(overload, **named)


def _softmax(overload: Any, /, self: Tensor, half_to_float: bool, **named: Any) -> Any:
    result = overload(_widened(self), half_to_float=False, **named)
    return result if half_to_float else result.to(self.dtype)


def _softmax_backward(overload: Any, /, grad_output: Tensor, input_dtype: torch.dtype, **named: Any) -> Any:
    return overload(grad_output, input_dtype=grad_output.dtype, **named).to(input_dtype)


def _layer_norm(overload: Any, /, **named: Any) -> Any:
    """The mean and the deviation stay in float32."""
    result, *statistics = overload._op(**tree_map_only(Tensor, _widened, named))
    return result.to(named["input"].dtype), *statistics


def _layer_norm_backward(overload: Any, /, **named: Any) -> Any:
    gradients = overload._op(**tree_map_only(Tensor, _widened, named))
    primals = named["input"], named["weight"], named["bias"]
    return tuple(None if g is None else g.to(primal.dtype) for g, primal in zip(gradients, primals, strict=True))


def _widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in _NARROW else tensor


def _histogram(overload: Any, /, self: Tensor, **named: Any) -> Any:
    """A GPU counts integers too."""
    return overload(self if self.is_floating_point() else self.double(), **named).to(self.dtype)


def _median(overload: Any, /, self: Tensor) -> Any:
    """A GPU takes booleans too."""
    return overload(self.byte()).bool() if self.dtype == torch.bool else overload(self)


def _median_along(overload: Any, /, self: Tensor, values: Tensor, indices: Tensor, **named: Any) -> Any:
    """A GPU takes any type where there is nothing to compute."""
    if self.numel() or values.dtype != self.dtype:
        return overload(self, values=values, indices=indices, **named)
    overload(torch.empty(self.shape), values=torch.empty(0), indices=indices, **named)
    return values.resize_(indices.shape), indices


def _smooth_l1_backward(overload: Any, /, **named: Any) -> Any:
    """With a beta of 0, a GPU divides 0 by 0 where the input meets the target."""
    if named["beta"]:
        return _in_any_type(overload, **named)
    equal = named["self"] == named["target"]
    return _in_any_type(overload, **named).masked_fill_(equal, torch.nan)


def _convolution(overload: Any, /, self: Tensor, out: Tensor | None = None, **named: Any) -> Any:
    """cuDNN's and MIOpen's. Their hints only choose an algorithm, or allow it less precision."""
    for hint in "benchmark", "deterministic", "allow_tf32":
        named.pop(hint, None)
    named = {"bias": None, "transposed": "output_padding" in named, "output_padding": [0]} | named
    result = _in_float32_if_alike(aten.convolution.default, input=self, **named)
    return result if out is None else out.resize_(result.shape).copy_(result)


def _product(overload: Any, /, out_dtype: torch.dtype, out: Tensor | None = None, **named: Any) -> Any:
    result = overload.overloadpacket.default._op(**tree_map_only(Tensor, _widened, named)).to(out_dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


#: By the overload's name. Each takes the overload, and its arguments on the host by their names.
DIFFERENT: dict[str, Kernel] = {
    "_softmax": _softmax,
    "_log_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax_backward_data": _softmax_backward,
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    **{
        f"{name}{form}": _with_numbers
        for name in ("add", "sub", "mul", "div")
        for form in (".Tensor", "_.Tensor", ".out")
    },
    "rsub.Tensor": _with_numbers,
    "histc": _histogram,
    "median": _median,
    "median.dim_values": _median_along,
    "nanmedian.dim_values": _median_along,
    "smooth_l1_loss_backward.grad_input": _smooth_l1_backward,
    **{f"cudnn_convolution{form}": _convolution for form in ("", ".out", "_transpose")},
    **{f"miopen_{name}": _convolution for name in ("convolution", "convolution_transpose", "depthwise_convolution")},
    **_fused_attention.KERNELS,
    **_lu.KERNELS,
    # The CPU's has no storage.
    "_efficientzerotensor": lambda overload, /, **named: aten.zeros.default(**named),
    "record_stream": lambda overload, /, **named: None,
    **{
        f"_use_{library}_ctc_loss{form}": lambda overload, /, **named: False
        for library in ("cudnn", "miopen")
        for form in ("", ".Tensor")
    },
    **{f"{name}.{form}": _product for name in ("mm", "bmm", "addmm", "baddbmm") for form in ("dtype", "dtype_out")},
}


def for_host(overload: Any) -> Kernel:
    """What computes a GPU's operator, given its arguments on the host by their names."""
    name = overload.name().removeprefix("aten::")
    if name in DIFFERENT:
        return functools.partial(DIFFERENT[name], overload)
    if any(torch._C._dispatch_has_computed_kernel_for_dispatch_key(overload.name(), key) for key in _CPU_KEYS):
        in_float32 = _IN_FLOAT32.fullmatch(name.partition(".")[0])
        return functools.partial(_in_float32_if_alike if in_float32 else _in_any_type, overload)
    if decomposition := torch._decomp.decomposition_table.get(overload):
        return lambda **named: decomposition(*named.values())
    raise Error(f"planish does not simulate {overload}, which has no kernel for the CPU")


def _attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, *args: Any, **keywords: Any
) -> Tensor:
    """Always the unfused form, which PyTorch has on every device."""
    if not query.dtype == key.dtype == value.dtype:
        raise RuntimeError(
            f"Expected query, key, and value to have the same dtype, but got {query.dtype}, {key.dtype}, {value.dtype}"
        )
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.zeros_like(attn_mask, dtype=query.dtype).masked_fill(~attn_mask, -torch.inf)
    return aten._scaled_dot_product_attention_math.default(query, key, value, attn_mask, *args, **keywords)[0]


def _by_copying(overload: Any) -> Kernel:
    def kernel(*args: Any, **keywords: Any) -> Any:
        args, keywords = tree_map_only(Tensor, Tensor.cpu, (args, keywords))
        return tree_map_only(Tensor, Tensor.cuda, overload(*args, **keywords))

    return kernel


#: Composites that would choose a fused kernel which only a GPU has. Autograd sees what these do in their place.
COMPOSITES: dict[str, Kernel] = {
    "scaled_dot_product_attention": _attention,
    **{
        overload.name().removeprefix("aten::"): _by_copying(overload)
        for overload in (aten.lstm.input, aten.lstm.data, aten.gru.input, aten.gru.data)
        + (aten.lstm_cell.default, aten.gru_cell.default)
    },
}
