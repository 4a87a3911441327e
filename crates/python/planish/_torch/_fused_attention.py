"""The flash and memory-efficient attention operators, computed unfused in float32 and rounded once.

The results have the shapes and strides that torch's meta functions give for ROCm. Flash attention aligns a causal mask
with the last query and key, and efficient attention with the first: `torch.nn.attention.bias` relies on both.
"""

from typing import Any

import torch
from torch import Tensor

from .._errors import Error
from ._narrow import Kernel

#: What a backward operator takes only for dropout, or for sequences of several lengths.
_UNUSED = {"max_q", "max_k", "philox_seed", "philox_offset", "rng_state", "unused"}
_OFF_AT_ZERO = {"dropout_p", "return_debug_mask"}
_BY_POSITION = {"query", "key", "value", "out", "grad_out"}


class _Attention:
    """One call's scores. Tensors are indexed by batch, head, position and feature."""

    def __init__(
        self,
        overload: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_bias: Tensor | None = None,
        is_causal: bool = False,
        scale: float | None = None,
        **others: Any,
    ) -> None:
        for name, given in others.items():
            if name not in _UNUSED and (given if name in _OFF_AT_ZERO else given is not None):
                raise Error(f"planish does not simulate the argument {name} of {overload}")
        is_flash = "flash" in overload.name()
        _check(overload, query, key, value, is_flash)
        #: So many heads of the query share each head of the key and the value.
        self.group = query.size(1) // key.size(1)
        self.scale = query.size(3) ** -0.5 if scale is None else scale
        self.query = query.float()
        self.key, self.value = (tensor.float().repeat_interleave(self.group, 1) for tensor in (key, value))
        self.scores = self.query @ self.key.mT * self.scale
        if attn_bias is not None:
            if attn_bias.dtype not in (query.dtype, torch.float32):
                raise RuntimeError(f"{overload} takes a bias of the query's type, not {attn_bias.dtype}")
            self.scores += attn_bias
        if is_causal:
            queries, keys = self.scores.shape[2:]
            future = torch.ones(queries, keys, dtype=torch.bool).triu(1 + (keys - queries if is_flash else 0))
            self.scores.masked_fill_(future, -torch.inf)

    def forward(self) -> tuple[Tensor, Tensor]:
        """A query that sees no key gets zeros, and a logsumexp of +inf, which keeps its weights at zero going back."""
        logsumexp = self.scores.logsumexp(3)
        blind = logsumexp.isneginf()
        weights = self.scores.softmax(3).masked_fill_(blind[..., None], 0)
        return weights @ self.value, logsumexp.masked_fill_(blind, torch.inf)

    def backward(self, grad_out: Tensor, out: Tensor, logsumexp: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For query, key, value and scores. `out` and `logsumexp` may cover more keys than these, as in a ring."""
        grad_out = grad_out.float()
        weights = (self.scores - logsumexp[..., None]).exp()
        scores = weights * (grad_out @ self.value.mT - (grad_out * out).sum(3, keepdim=True))
        shared = scores.mT @ self.query * self.scale, weights.mT @ grad_out
        key, value = (gradient.unflatten(1, (-1, self.group)).sum(2) for gradient in shared)
        return scores @ self.key * self.scale, key, value, scores


def _check(overload: Any, query: Tensor, key: Tensor, value: Tensor, is_flash: bool) -> None:
    types = (torch.float16, torch.bfloat16) + (() if is_flash else (torch.float32,))
    if not query.dtype == key.dtype == value.dtype or query.dtype not in types:
        raise RuntimeError(f"{overload} takes one type of {types}, not {query.dtype}, {key.dtype} and {value.dtype}")
    if not (
        query.dim() == key.dim() == value.dim() == 4
        and key.shape[:3] == value.shape[:3]
        and (query.size(0), query.size(3)) == (key.size(0), key.size(3))
        and key.size(1)
        and query.size(1) % key.size(1) == 0
    ):
        raise RuntimeError(f"{overload}: the shapes {query.shape}, {key.shape} and {value.shape} do not fit together")


def _like(model: Tensor, values: Tensor) -> Tensor:
    """With the type of `model`, and its order of dimensions in memory."""
    order = sorted(range(4), key=model.stride, reverse=True)
    return torch.empty_permuted(values.shape, order, dtype=model.dtype).copy_(values)


def _positions_first(values: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.empty_permuted(values.shape, (0, 2, 1, 3), dtype=dtype).copy_(values)


def _seed_and_offset() -> tuple[Tensor, Tensor]:
    return torch.zeros((), dtype=torch.int64), torch.zeros((), dtype=torch.int64)


def _flash(overload: Any, /, **named: Any) -> Any:
    query, key = named["query"], named["key"]
    out, logsumexp = _Attention(overload, **named).forward()
    return _like(query, out), logsumexp, None, None, query.size(2), key.size(2), *_seed_and_offset(), query.new_empty(0)


def _flash_backward(overload: Any, /, grad_out: Tensor, out: Tensor, logsumexp: Tensor, **named: Any) -> Any:
    query, key, value, _ = _Attention(overload, **named).backward(grad_out, out, logsumexp)
    return _like(named["query"], query), _like(named["key"], key), _like(named["value"], value)


def _transposed(named: dict[str, Any]) -> dict[str, Any]:
    """`_flash_attention_forward` and its backward index positions before heads."""
    return named | {name: named[name].transpose(1, 2) for name in named.keys() & _BY_POSITION}


def _flash_by_position(overload: Any, /, **named: Any) -> Any:
    out, logsumexp, *_, seed, offset, debug_mask = _flash(overload, **_transposed(named))
    return out.transpose(1, 2), logsumexp, seed, offset, debug_mask


def _flash_by_position_backward(overload: Any, /, **named: Any) -> Any:
    return tuple(gradient.transpose(1, 2) for gradient in _flash_backward(overload, **_transposed(named)))


def _efficient(overload: Any, /, compute_log_sumexp: bool, **named: Any) -> Any:
    out, logsumexp = _Attention(overload, **named).forward()
    if not compute_log_sumexp:
        logsumexp = logsumexp.new_empty(*logsumexp.shape[:2], 0)
    return _positions_first(out, named["query"].dtype), logsumexp, *_seed_and_offset()


def _efficient_backward(
    overload: Any, /, grad_out_: Tensor, out: Tensor, logsumexp: Tensor, grad_input_mask: list[bool], **named: Any
) -> Any:
    if logsumexp.shape != out.shape[:3]:
        raise RuntimeError(f"{overload} needs the logsumexp that compute_log_sumexp=True gives")
    *gradients, scores = _Attention(overload, **named).backward(grad_out_, out, logsumexp)
    bias, grad_bias = named["attn_bias"], None
    if bias is not None and grad_input_mask[3]:
        # Its rows are padded to a multiple of 16 elements.
        *rows, keys = bias.shape
        grad_bias = bias.new_empty(*rows, keys + -keys % 16)[..., :keys].copy_(scores.sum_to_size(bias.shape))
    return *(_positions_first(gradient, out.dtype) for gradient in gradients), grad_bias


KERNELS: dict[str, Kernel] = {
    "_scaled_dot_product_flash_attention": _flash,
    "_scaled_dot_product_flash_attention_backward": _flash_backward,
    "_flash_attention_forward": _flash_by_position,
    "_flash_attention_backward": _flash_by_position_backward,
    "_scaled_dot_product_efficient_attention": _efficient,
    "_scaled_dot_product_efficient_attention_backward": _efficient_backward,
}
