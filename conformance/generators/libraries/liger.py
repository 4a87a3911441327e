"""Liger Kernel: the norms, activations and losses of language models, forward and backward."""

from collections.abc import Callable

import torch
from liger_kernel.ops.fused_moe import LigerFusedMoEFunction
from liger_kernel.transformers import functional as liger
from liger_kernel.transformers.experimental.embedding import LigerEmbedding
from liger_kernel.transformers.grpo_loss import triton_grpo_loss
from liger_kernel.transformers.llama4_rope import liger_llama4_text_rotary_pos_emb

from libraries.tensors import Workloads, below, bf16, f16, f32, fractions, train

VARIANTS = 2
ROWS, HIDDEN, WORDS = 32, 2048, 20000


def hidden() -> torch.Tensor:
    return bf16(2, ROWS // 2, HIDDEN)


def heads(count: int) -> torch.Tensor:
    return bf16(1, 16, count, 128).transpose(1, 2)


def log_shares() -> torch.Tensor:
    return f32(4, WORDS).log_softmax(-1)


def experts() -> None:
    weights, chosen = f32(96, 4).softmax(-1).topk(2)
    up, down = bf16(4, 256, 256, scale=0.1), bf16(4, 256, 128, scale=0.1)
    train(LigerFusedMoEFunction.apply, bf16(96, 256), up, down, chosen.int(), weights.bfloat16())


def hyper_connections() -> None:
    def layer(x: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        pre, post, residual = liger.liger_mhc_coeffs(x, *parameters)
        return liger.liger_mhc_post_res(x, liger.liger_mhc_pre(x, pre).to(x.dtype), post, residual)

    train(layer, bf16(1, 32, 4, 256), bf16(1024, 24, scale=0.05), f32(24), f32(), f32(), f32())


def grpo() -> None:
    old, reference, kept = -fractions(2, 3), -fractions(2, 3), below(1, 2, 3, dtype=torch.int32) + 1
    ids, advantages = below(WORDS, 2, 3), f32(2)
    train(lambda logits: triton_grpo_loss(logits, old, reference, ids, advantages, kept), bf16(2, 4, WORDS))


def rotated(function: Callable[..., object], *args: object) -> None:
    train(lambda q, k: function(q, k, *args), heads(16), heads(4))


WORKLOADS: Workloads = {
    "rms_norm": lambda: train(liger.liger_rms_norm, hidden(), bf16(HIDDEN), 1e-6),
    "rms_norm_gemma": lambda: train(liger.liger_rms_norm, f16(ROWS, 1152), f16(1152), 1e-6, 1.0, "gemma"),
    "layer_norm": lambda: train(liger.liger_layer_norm, hidden(), bf16(HIDDEN), bf16(HIDDEN), 1e-6),
    "swiglu": lambda: train(liger.liger_swiglu, hidden(), hidden()),
    "geglu": lambda: train(liger.liger_geglu, hidden(), hidden()),
    "rope": lambda: rotated(liger.liger_rope, bf16(1, 16, 128), bf16(1, 16, 128)),
    "cross_entropy": lambda: train(liger.liger_cross_entropy, bf16(4, 40000), below(40000, 4)),
    "softmax": lambda: train(liger.liger_softmax, f32(ROWS, 1000)),
    "experts": experts,
    "neighborhood": lambda: train(liger.liger_fused_neighborhood_attention, *(f32(1, 2, 128, 64) for _ in "qkv")),
    "group_norm": lambda: train(liger.liger_group_norm, f32(4, 16, 512), f32(16), f32(16), 16, 4, 1e-6),
    "add_rms_norm": lambda: train(liger.liger_fused_add_rms_norm, hidden(), hidden(), bf16(HIDDEN), 1e-6),
    "modulated_norm": lambda: train(liger.liger_modulated_rms_norm, hidden(), bf16(HIDDEN), hidden(), hidden()),
    "poly_norm": lambda: train(liger.liger_poly_norm, hidden(), bf16(3), bf16()),
    "dyt": lambda: train(liger.liger_dyt, hidden(), bf16(1), bf16(HIDDEN), bf16(HIDDEN)),
    "relu_squared": lambda: train(liger.liger_relu_squared, hidden()),
    "mrope": lambda: rotated(liger.liger_qwen2vl_mrope, bf16(3, 1, 16, 128), bf16(3, 1, 16, 128), [16, 24, 24]),
    "llama4_rope": lambda: liger_llama4_text_rotary_pos_emb(
        bf16(1, 8, 8, 128), bf16(1, 8, 2, 128), torch.view_as_complex(f32(8, 64, 2))
    ),
    "smoothed_loss": lambda: train(
        liger.liger_fused_linear_cross_entropy,
        f32(4, 32),
        f32(WORDS, 32, scale=0.2),
        below(WORDS, 4),
        label_smoothing=0.1,
        lse_square_scale=1e-4,
        softcap=30.0,
    ),
    "jsd": lambda: train(liger.liger_jsd, log_shares(), log_shares()),
    "kl_div": lambda: train(liger.liger_kl_div, log_shares(), log_shares().exp()),
    "linear_kl_div": lambda: train(liger.liger_fused_linear_kl_div, f32(4, 32), f32(WORDS, 32), log_shares().exp()),
    "tvd": lambda: train(liger.liger_tvd, log_shares().exp(), log_shares().exp()),
    "sparsemax": lambda: train(liger.liger_sparsemax, f32(16, 1000)),
    "multi_token": lambda: train(liger.liger_multi_token_attention, f32(1, 2, 96, 96), f32(2, 2, 3, 3), padding=1),
    "attention_residual": lambda: train(liger.liger_attn_res, bf16(4, 1, 16, 1024), bf16(1024, scale=0.03), bf16(1024)),
    "embedding": lambda: train(LigerEmbedding(200, 256).cuda(), below(200, 256)),
    "hyper_connections": hyper_connections,
    "grpo": grpo,
}
