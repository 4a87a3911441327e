"""FlagGems: PyTorch's operators in Triton, and some fused ones for inference."""

import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from libraries.tensors import Workloads, below, bf16, f16, f32, fractions, mask, normal, train

# This release takes NVIDIA's math library for AMD's, passes constants as Triton 3.9 wants only if it sees 3.6, and
# prefers block pointers, which 3.9 lacks.
os.environ["GEMS_VENDOR"] = "amd"
sys.modules["triton.language.extra.cuda.libdevice"] = importlib.import_module("triton.language.extra.hip.libdevice")
gems = importlib.import_module("flag_gems")
sys.modules["flag_gems.utils.libentry"].minor_version = 6
sys.modules["flag_gems.utils.codegen_config_utils"].get_codegen_config().prefer_block_pointer = False

VARIANTS = 2
SHAPE = 32, 1000
IMAGE = 2, 8, 32, 32


def run(function: Callable[..., Any], *args: Any, **keywords: Any) -> None:
    with gems.use_gems():
        function(*args, **keywords)


def both_ways(function: Callable[..., Any], *args: Any, **keywords: Any) -> None:
    run(train, function, *args, **keywords)


def integers(*shape: int) -> torch.Tensor:
    return below(1000, *shape or SHAPE, dtype=torch.int32) + 1


def elementwise(name: str, dtype: torch.dtype, operands: int) -> None:
    function = getattr(torch, name, None) or getattr(functional, name, None) or getattr(torch.special, name)
    run(function, *(fractions(*SHAPE, dtype=dtype) for _ in range(operands)))


def reduction(name: str, dtype: torch.dtype) -> None:
    for axis in (), (1,):
        run(getattr(torch, name), normal(dtype, 32, 3000), *axis)


def resized(mode: str, x: torch.Tensor, **keywords: Any) -> None:
    run(functional.interpolate, x, scale_factor=1.5, mode=mode, **keywords)


def experts() -> None:
    weights, chosen = f32(48, 4).softmax(-1).topk(2)
    up, down = bf16(4, 256, 256, scale=0.1), bf16(4, 256, 128, scale=0.1)
    gems.fused_experts_impl(bf16(48, 256), up, down, weights, chosen.int())


def cache() -> None:
    slots, one = torch.randperm(64)[:32].cuda(), torch.ones(()).cuda()
    key, value = f16(32, 8, 64), f16(32, 8, 64)
    gems.reshape_and_cache(key, value, f16(4, 8, 8, 16, 8), f16(4, 8, 64, 16), slots, "auto", one, one)
    gems.reshape_and_cache_flash(key, value, f16(4, 16, 8, 64), f16(4, 16, 8, 64), slots, "auto", one, one)


ELEMENTWISE = {
    (torch.float32, 1): "acos erf expm1 i0 log10 logit sin tan round i1",
    (torch.float16, 1): "atan celu cosh softplus rsqrt",
    (torch.bfloat16, 1): "logsigmoid selu hardsigmoid",
    (torch.float32, 2): "atan2 pow hypot remainder floor_divide isclose",
    (torch.bfloat16, 2): "div logaddexp maximum",
    (torch.float64, 1): "exp cos",
}
REDUCTIONS = {torch.float16: "sum max argmax", torch.float32: "mean prod argmin var_mean std", torch.bfloat16: "min"}

WORKLOADS: Workloads = {
    "mm": lambda: run(torch.mm, f16(256, 256), f16(256, 256)),
    "bmm": lambda: run(torch.bmm, bf16(2, 128, 256), bf16(2, 256, 128)),
    "addmm": lambda: run(torch.addmm, f16(200), f16(130, 250), f16(250, 200)),
    "softmax": lambda: [both_ways(torch.softmax, x, 1) for x in (f16(*SHAPE), f32(2, 300, 64))],
    "layer_norm": lambda: both_ways(functional.layer_norm, bf16(32, 2048), [2048], bf16(2048), bf16(2048)),
    "gelu": lambda: both_ways(functional.gelu, f16(*SHAPE)),
    "attention": lambda: train(gems.scaled_dot_product_attention, *(f16(1, 1, 256, 64) for _ in "qkv"), is_causal=True),
    "flash": lambda: gems.flash_attention_forward(
        *(bf16(1, 256, 2, 64) for _ in "qkv"), None, None, 256, 256, 0.0, True, False
    ),
    "bmm_f32": lambda: run(torch.bmm, f32(1, 64, 160), f32(1, 160, 64)),
    "baddbmm": lambda: run(torch.baddbmm, f16(2, 128, 128), f16(2, 128, 192), f16(2, 192, 128)),
    "mv": lambda: run(torch.mv, f16(128, 1024), f16(1024)),
    "addmv": lambda: run(torch.addmv, f32(128), f32(128, 1000), f32(1000)),
    "dot": lambda: run(torch.dot, f32(50000), f32(50000)),
    "kron": lambda: run(torch.kron, f32(12, 20), f32(9, 16)),
    "conv2d": lambda: train(gems.conv2d, f16(2, 32, 12, 12), f16(32, 32, 3, 3), None, 1, 1),
    "conv3d": lambda: gems.conv3d(f16(1, 16, 6, 8, 8), f16(32, 16, 3, 3, 3)),
    "log_softmax": lambda: both_ways(torch.log_softmax, f32(*SHAPE), 1),
    "long_layer_norm": lambda: run(functional.layer_norm, f16(8, 10000), [10000], f16(10000), f16(10000)),
    "rms_norm": lambda: train(gems.rms_norm, f16(32, 2048), [2048], f16(2048)),
    "group_norm": lambda: both_ways(functional.group_norm, f32(*IMAGE), 4, f32(8), f32(8)),
    "batch_norm": lambda: both_ways(functional.batch_norm, f32(*IMAGE), None, None, f32(8), f32(8), True),
    "instance_norm": lambda: train(gems.instance_norm, f32(*IMAGE), f32(8), f32(8)),
    "weight_norm": lambda: both_ways(torch._weight_norm_interface, f32(*SHAPE), f32(32, 1)),
    "vector_norm": lambda: [run(torch.linalg.vector_norm, f32(*SHAPE), order, 1) for order in (2, 3)],
    "cross_entropy": lambda: train(gems.cross_entropy_loss, f32(16, 4000), below(4000, 16)),
    "nll_loss": lambda: both_ways(functional.nll_loss, f32(512, 100), below(100, 512)),
    "mse_loss": lambda: run(functional.mse_loss, f16(*SHAPE), f16(*SHAPE)),
    "cumsum": lambda: [gems.cumsum(x, 1) for x in (f32(8, 5000), integers(4, 200, 8))],
    "cummax": lambda: run(torch.cummax, f32(8, 1000), 1),
    "sort": lambda: run(torch.sort, f16(2, 2000)),
    "topk": lambda: run(torch.topk, f32(2, 1024), 8),
    "unique": lambda: run(torch.unique, integers(2000), return_inverse=True),
    "isin": lambda: run(torch.isin, integers(4000), integers(100)),
    "nonzero": lambda: run(torch.nonzero, mask(*SHAPE)),
    "count_nonzero": lambda: run(torch.count_nonzero, integers(), 1),
    "any": lambda: run(torch.any, mask(*SHAPE), 1),
    "bincount": lambda: run(torch.bincount, below(100, 10000)),
    "masked_select": lambda: run(torch.masked_select, f32(*SHAPE), mask(*SHAPE)),
    "masked_fill": lambda: run(torch.masked_fill, f16(*SHAPE), mask(*SHAPE), 2.0),
    "where": lambda: run(torch.where, mask(32, 1), bf16(*SHAPE), bf16(1000)),
    "gather": lambda: run(torch.gather, f32(*SHAPE), 1, below(1000, 32, 500)),
    "index": lambda: run(lambda x, i: x[i], f16(*SHAPE), below(32, 20)),
    "index_select": lambda: run(torch.index_select, f32(*SHAPE), 1, below(1000, 300)),
    "index_add": lambda: run(torch.index_add, f32(*SHAPE), 0, below(32, 16), f32(16, 1000)),
    "embedding": lambda: both_ways(functional.embedding, below(100, 64), f32(100, 512)),
    "cat": lambda: run(torch.cat, [f16(32, 300), f16(32, 500), f16(32, 77)], 1),
    "stack": lambda: run(torch.stack, [f32(32, 300), f32(32, 300)], 1),
    "pad": lambda: run(functional.pad, f32(*IMAGE), (1, 2, 3, 4)),
    "reflect": lambda: run(functional.pad, f16(*IMAGE), (2, 2, 2, 2), "reflect"),
    "flip": lambda: run(torch.flip, f32(*IMAGE), (1, 3)),
    "roll": lambda: run(torch.roll, f16(*SHAPE), 7, 1),
    "tile": lambda: run(torch.tile, f32(20, 100), (3, 4)),
    "triu": lambda: run(torch.triu, f32(200, 200)),
    "max_pool": lambda: both_ways(functional.max_pool2d, f16(*IMAGE), 3, 2, 1),
    "avg_pool": lambda: both_ways(functional.avg_pool2d, f32(*IMAGE), 3, 2, 1),
    "nearest": lambda: resized("nearest", f16(*IMAGE)),
    "bicubic": lambda: [resized("bicubic", f32(1, 3, 32, 32), antialias=smooth) for smooth in (False, True)],
    "linear": lambda: resized("linear", f32(2, 8, 1000)),
    "dropout": lambda: gems.dropout(f16(*SHAPE), 0.1, True),
    "randn": lambda: run(torch.randn, SHAPE, device="cuda"),
    "exponential": lambda: run(torch.Tensor.exponential_, f32(*SHAPE)),
    "multinomial": lambda: run(torch.multinomial, fractions(4, 1000), 500, True),
    "integer_division": lambda: run(torch.floor_divide, integers() - 500, integers()),
    "long_remainder": lambda: run(torch.remainder, below(1 << 50, *SHAPE), below(1 << 35, *SHAPE) + 1),
    "silu": lambda: both_ways(functional.silu, bf16(*SHAPE)),
    "glu": lambda: both_ways(functional.glu, f16(*SHAPE)),
    "hadamard": lambda: gems.hadamard_transform(f16(32, 256)),
    "quantize": lambda: gems.per_token_group_quant_fp8(bf16(8, 1024), 128),
    "add_rms_norm": lambda: gems.fused_add_rms_norm(bf16(32, 2048), bf16(32, 2048), [2048], bf16(2048)),
    "skip_layer_norm": lambda: gems.skip_layer_norm(f16(*SHAPE), f16(*SHAPE), [1000], f16(1000), f16(1000)),
    "rotary": lambda: gems.apply_rotary_pos_emb(bf16(1, 16, 8, 128), bf16(1, 16, 2, 128), bf16(16, 64), bf16(16, 64)),
    "gelu_and_mul": lambda: gems.gelu_and_mul(bf16(*SHAPE), bf16(*SHAPE), "tanh"),
    "grouped_topk": lambda: gems.grouped_topk(f32(16, 256), 8, 4, 8, True, 2.5, f32(256), 1),
    "experts": experts,
    "cache": cache,
    **{name: partial(reduction, name, dtype) for dtype, names in REDUCTIONS.items() for name in names.split()},
    **{name: partial(elementwise, name, *kind) for kind, names in ELEMENTWISE.items() for name in names.split()},
}
