"""flash-linear-attention: chunked and recurrent attention of many kinds, and the layers round it."""

from collections.abc import Callable

import torch
from fla import modules, ops
from fla.modules import activations
from fla.modules.token_shift import token_shift
from fla.ops import utils

from libraries.tensors import Workloads, below, bf16, f16, f32, fractions, train

VARIANTS = 1
TOKENS, HEADS, WIDTH = 192, 1, 64
#: A recurrent kernel takes one trip for each token.
STEPS = 24


def values(tokens: int = TOKENS, heads: int = HEADS, width: int = WIDTH) -> torch.Tensor:
    return bf16(1, tokens, heads, width)


def keys(tokens: int = TOKENS, heads: int = HEADS, width: int = WIDTH) -> torch.Tensor:
    """Of length one, which keeps the delta rules stable."""
    return torch.nn.functional.normalize(values(tokens, heads, width), dim=-1)


def qkv(tokens: int = TOKENS, heads: int = HEADS) -> list[torch.Tensor]:
    return [keys(tokens, heads), keys(tokens, heads), values(tokens, heads)]


def decay(*shape: int) -> torch.Tensor:
    return fractions(1, *shape or (TOKENS, HEADS)).log() / 8


def beta(*shape: int) -> torch.Tensor:
    return fractions(1, *shape or (TOKENS, HEADS), dtype=torch.bfloat16)


def wide_decay(tokens: int = TOKENS, heads: int = HEADS) -> torch.Tensor:
    return decay(tokens, heads, WIDTH)


def sequences(*ends: int) -> torch.Tensor:
    return torch.tensor([0, *ends]).cuda()


def layer(module: torch.nn.Module, *args: object) -> None:
    train(module.cuda().bfloat16(), *args)


def rwkv7(function: Callable[..., object], tokens: int, heads: int, run: Callable[..., object] = train) -> None:
    r, k, v = qkv(tokens, heads)
    a = keys(tokens, heads)
    run(function, r, wide_decay(tokens, heads).bfloat16(), k, v, -a, a * 0.5)


WORKLOADS: Workloads = {
    "attention": lambda: train(ops.parallel_attn, values(256), values(256), values(256)),
    "gated_delta_rule": lambda: train(
        ops.chunk_gated_delta_rule, *qkv(), decay(), beta(), use_qk_l2norm_in_kernel=True
    ),
    "gla": lambda: train(ops.chunk_gla, *qkv(), wide_decay()),
    "simple_gla": lambda: train(ops.chunk_simple_gla, *qkv(), decay()),
    "delta_rule": lambda: train(ops.chunk_delta_rule, *qkv(), beta(), cu_seqlens=sequences(70, TOKENS)),
    "fused_retention": lambda: train(ops.fused_chunk_retention, *qkv()),
    "parallel_gla": lambda: train(ops.parallel_simple_gla, *qkv(), decay()),
    "kda": lambda: train(ops.chunk_kda, *qkv(), wide_decay(), beta()),
    "rwkv6": lambda: train(ops.chunk_rwkv6, *qkv(), wide_decay(), bf16(HEADS, WIDTH)),
    "rwkv7": lambda: rwkv7(ops.chunk_rwkv7, 96, HEADS),
    "comba": lambda: train(ops.chunk_comba, *qkv(), keys(), decay(), beta()),
    "gsa": lambda: train(ops.chunk_gsa, *qkv(), values(), wide_decay().bfloat16()),
    "based": lambda: train(ops.parallel_based, keys(width=16), keys(width=16), values()),
    "stick_breaking": lambda: train(ops.parallel_stickbreaking_attn, *qkv()),
    "recurrent_gla": lambda: train(ops.fused_recurrent_gla, *qkv(STEPS, 4), wide_decay(STEPS, 4)),
    "recurrent_delta_rule": lambda: train(ops.fused_recurrent_delta_rule, *qkv(STEPS, 2), beta(STEPS, 2)),
    "recurrent_gated": lambda: ops.fused_recurrent_gated_delta_rule(
        *qkv(STEPS, 2), decay(STEPS, 2), beta=beta(STEPS, 2)
    ),
    "recurrent_kda": lambda: ops.fused_recurrent_kda(*qkv(STEPS, 2), wide_decay(STEPS, 2), beta(STEPS, 2)),
    "recurrent_rwkv6": lambda: train(ops.fused_recurrent_rwkv6, *qkv(STEPS, 4), wide_decay(STEPS, 4), bf16(4, WIDTH)),
    "recurrent_rwkv7": lambda: rwkv7(ops.fused_recurrent_rwkv7, STEPS, 2, lambda function, *args: function(*args)),
    "recurrent_hgrn": lambda: train(ops.fused_recurrent_hgrn, bf16(1, STEPS, 512), decay(STEPS, 512)),
    "rms_norm": lambda: layer(modules.RMSNorm(512), bf16(128, 512)),
    "layer_norm": lambda: layer(modules.LayerNorm(2048, bias=True), bf16(32, 2048)),
    "gated_norm": lambda: layer(modules.FusedRMSNormGated(128), bf16(256, 128), bf16(256, 128)),
    "wide_gated_norm": lambda: layer(modules.FusedLayerNormGated(2048), bf16(32, 2048), bf16(32, 2048)),
    "l2_norm": lambda: layer(modules.L2Norm(), bf16(32, 2048)),
    "convolution": lambda: layer(modules.ShortConvolution(256, 4), bf16(1, 128, 256)),
    "rotary": lambda: layer(modules.RotaryEmbedding(64), values(128, 4), values(128, 4)),
    "token_shift": lambda: train(token_shift, bf16(2, 32, 256)),
    "bit_linear": lambda: layer(modules.FusedBitLinear(1024, 64), bf16(32, 1024)),
    "cross_entropy": lambda: train(modules.FusedCrossEntropyLoss(), bf16(4, 32000), below(32000, 4)),
    "linear_loss": lambda: train(
        modules.FusedLinearCrossEntropyLoss(), bf16(1, 8, 32), below(8000, 1, 8), bf16(8000, 32)
    ),
    "swiglu": lambda: train(activations.swiglu, bf16(32, 2048), bf16(32, 2048)),
    "log_sigmoid": lambda: train(activations.logsigmoid, bf16(32, 2048)),
    "powglu": lambda: train(activations.powglu, f16(32, 2048), f16(32, 2048)),
    "cumsum": lambda: [utils.chunk_global_cumsum(x) for x in (f32(2, 2000, 4), f32(1, 200, 4, 64))],
    "pooling": lambda: train(utils.mean_pooling, values(256, 4), 64),
    "matmul": lambda: utils.matmul(f16(256, 256), f16(256, 256), "leaky_relu"),
    "pack": lambda: utils.unpack_sequence(bf16(40, 1024), sequences(10, 24, 40)),
}
