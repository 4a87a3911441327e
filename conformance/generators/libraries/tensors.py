"""Inputs for the workloads. They are made on the CPU, so that making them launches nothing."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

Workloads = dict[str, Callable[[], object]]


def normal(dtype: torch.dtype, *shape: int, scale: float = 1.0) -> torch.Tensor:
    return (scale * torch.randn(shape)).to(dtype).cuda()


def f16(*shape: int, scale: float = 1.0) -> torch.Tensor:
    return normal(torch.float16, *shape, scale=scale)


def bf16(*shape: int, scale: float = 1.0) -> torch.Tensor:
    return normal(torch.bfloat16, *shape, scale=scale)


def f32(*shape: int, scale: float = 1.0) -> torch.Tensor:
    return normal(torch.float32, *shape, scale=scale)


def fractions(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Well inside (0, 1)."""
    return (0.05 + 0.9 * torch.rand(shape)).to(dtype).cuda()


def below(limit: int, *shape: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    return torch.randint(limit, shape).to(dtype).cuda()


def mask(*shape: int) -> torch.Tensor:
    return below(2, *shape, dtype=torch.bool)


def train(function: Callable[..., Any], *args: Any, **keywords: Any) -> None:
    """A forward pass, and a backward pass to every argument of floats."""
    for value in tree_leaves((args, keywords)):
        if torch.is_tensor(value) and value.is_floating_point() and value.is_leaf:
            value.requires_grad_()
    results = [it for it in tree_leaves(function(*args, **keywords)) if torch.is_tensor(it) and it.requires_grad]
    torch.autograd.backward(results, [normal(result.dtype, *result.shape) for result in results])
