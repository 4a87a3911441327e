"""Where a GPU's operators differ from the CPU's, these give the GPU's behaviour from the CPU's kernels."""

import functools
import re
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map, tree_map_only

from .._errors import Error
from . import _fused_attention, _lu, _normalization, _recurrent
from ._narrow import Kernel, computed, in_any_type, in_float32_if_alike, into, widened, with_numbers

aten = torch.ops.aten

_CPU_KEYS = "CPU", "QuantizedCPU", "SparseCPU", "SparseCsrCPU"
#: A GPU computes these in float32 and rounds once, where the CPU rounds on the way or takes far longer.
_IN_FLOAT32 = re.compile(
    r"(add|badd|addb)?b?mm|(add)?mv|_?convolution(_backward)?|prod|nll_loss(2d)?_forward"
    r"|_?embedding(_bag)?_dense_backward"
)
#: A GPU gives their results other strides than the CPU does, and compiled code counts on that.
_OTHER_STRIDES = ["_fft_c2c", "_fft_c2r", "_fft_r2c", "_linalg_svd", "linalg_eig", "nonzero_static"]
_OTHER_STRIDES += ["max_unpool2d", "pixel_shuffle", "reflection_pad2d", "replication_pad2d"]


def _with_gpu_strides(overload: Any, /, **named: Any) -> Any:
    """PyTorch's meta kernels take a tensor with no device to be on a GPU."""
    results = in_any_type(overload, **named)
    models = overload._op(**tree_map_only(Tensor, lambda value: value.to("meta"), named))
    return tree_map(lambda result, model: torch.empty_like(model, device="cpu").copy_(result), results, models)


def _embedding_bag(overload: Any, /, indices: Tensor, offsets: Tensor, **named: Any) -> Any:
    """A GPU always gives each index its bag and each offset a size, and the places of maxima only if it takes them."""
    result, _, _, maxima = in_float32_if_alike(overload, indices=indices, offsets=offsets, **named)
    bags = torch.bucketize(torch.arange(len(indices)), offsets[1 : len(result)], right=True)
    sizes = bags[indices != named.get("padding_idx", -1)].bincount(minlength=len(offsets))
    return result, bags.to(maxima.dtype), sizes.to(maxima.dtype), maxima if maxima.dim() == 2 else maxima.new_empty(0)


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
        return in_any_type(overload, **named)
    equal = named["self"] == named["target"]
    return in_any_type(overload, **named).masked_fill_(equal, torch.nan)


def _sign(overload: Any, /, self: Tensor, out: Tensor | None = None) -> Any:
    """A GPU divides each part of a complex number alone, so that an infinite one does not spoil the other."""
    if not self.is_complex():
        return overload._op(self) if out is None else overload._op(self, out=out)
    size = self.abs()
    result = torch.complex(self.real / size, self.imag / size).masked_fill_(size == 0, 0)
    return into(out, result)


def _depthwise_convolution(overload: Any, /, kernel_size: list[int], **named: Any) -> Any:
    return _convolution(overload, groups=named["self"].size(1), **named)


def _convolution(overload: Any, /, self: Tensor, out: Tensor | None = None, **named: Any) -> Any:
    """cuDNN's and MIOpen's. Their hints only choose an algorithm, or allow it less precision."""
    for hint in "benchmark", "deterministic", "allow_tf32":
        named.pop(hint, None)
    named = {"bias": None, "transposed": "output_padding" in named, "output_padding": [0]} | named
    result = in_float32_if_alike(aten.convolution.default, input=self, **named)
    return into(out, result)


def _product(overload: Any, /, out_dtype: torch.dtype, out: Tensor | None = None, **named: Any) -> Any:
    result = overload.overloadpacket.default._op(**tree_map_only(Tensor, widened, named)).to(out_dtype)
    return into(out, result)


#: By the overload's name. Each takes the overload, and its arguments on the host by their names.
DIFFERENT: dict[str, Kernel] = {
    **_normalization.KERNELS,
    **{
        f"{name}{form}": with_numbers
        for name in ("add", "sub", "mul", "div")
        for form in (".Tensor", "_.Tensor", ".out")
    },
    "rsub.Tensor": with_numbers,
    **dict.fromkeys(_OTHER_STRIDES, _with_gpu_strides),
    "_embedding_bag": _embedding_bag,
    "_embedding_bag_forward_only": _embedding_bag,
    "sgn": _sign,
    "sgn.out": _sign,
    "histc": _histogram,
    "median": _median,
    "median.dim_values": _median_along,
    "nanmedian.dim_values": _median_along,
    "smooth_l1_loss_backward.grad_input": _smooth_l1_backward,
    **{f"cudnn_convolution{form}": _convolution for form in ("", ".out", "_transpose")},
    **{f"miopen_{name}": _convolution for name in ("convolution", "convolution_transpose", "depthwise_convolution")},
    **dict.fromkeys(("_conv_depthwise2d", "_conv_depthwise2d.out", "conv_depthwise3d"), _depthwise_convolution),
    "_masked_scale": computed(lambda self, mask, scale: self * mask * scale),
    "_thnn_fused_lstm_cell": computed(_recurrent.lstm_cell),
    "_thnn_fused_lstm_cell_backward_impl": computed(_recurrent.lstm_cell_backward),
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
        return functools.partial(in_float32_if_alike if in_float32 else in_any_type, overload)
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
