"""torch.compile: what Inductor writes for the parts of common models."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch._inductor import config
from torch.nn import functional
from torch.nn.attention.flex_attention import flex_attention

from libraries.tensors import Workloads, below, bf16, f16, f32, fractions, mask, train

VARIANTS = 2
config.compile_threads = 1


def infer(function: Callable[..., Any], *args: Any, **options: Any) -> None:
    with torch.no_grad():
        torch.compile(function, dynamic=options.pop("dynamic", False), options=options)(*args)


def learn(function: Callable[..., Any], *args: Any) -> None:
    if isinstance(function, nn.Module):
        function.to("cuda", args[0].dtype)
    train(torch.compile(function, dynamic=False), *args)


def decoder(x: Any, gain: Any, mixer: Any, up: Any, cos: Any, sin: Any) -> Any:
    q, k, v = (functional.rms_norm(x, [256], gain) @ mixer).view(64, 3, 4, 64).permute(1, 2, 0, 3)
    q, k = (it * cos + torch.cat([-it[..., 32:], it[..., :32]], -1) * sin for it in (q, k))
    future = torch.ones(64, 64, dtype=torch.bool, device=x.device).triu(1)
    shares = (q @ k.mT / 8).masked_fill(future, -torch.inf).softmax(-1)
    x = x + (shares @ v).transpose(0, 1).reshape(64, 256)
    gate, value = (functional.rms_norm(x, [256], gain) @ up).chunk(2, -1)
    return functional.silu(gate) * value


def encoder(ids: Any, words: Any, places: Any, gain: Any, bias: Any) -> Any:
    x = functional.layer_norm(functional.embedding(ids, words) + places, [768], gain, bias)
    return functional.gelu(functional.dropout(x, 0.1))


def adam(weight: Any, gradient: Any, mean: Any, square: Any, step: Any) -> None:
    gradient = gradient * (1 / (gradient.norm() + 1e-6)).clamp(max=1)
    mean.lerp_(gradient, 0.1)
    square.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
    weight.mul_(0.99).sub_(1e-3 * mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8))


def lstm_cell(gates: Any, state: Any) -> Any:
    enter, forget, new, leave = gates.chunk(4, 1)
    state = forget.sigmoid() * state + enter.sigmoid() * new.tanh()
    return leave.sigmoid() * state.tanh(), state


def sample(logits: Any) -> Any:
    ordered, order = logits.softmax(-1).sort(-1, descending=True)
    kept = ordered * (ordered.cumsum(-1) < 0.9)
    return order.gather(-1, (kept / torch.empty_like(kept).exponential_()).argmax(-1, keepdim=True))


def overlaps(a: Any, b: Any) -> Any:
    shared = (torch.minimum(a[:, None, 2:], b[:, 2:]) - torch.maximum(a[:, None, :2], b[:, :2])).clamp(min=0).prod(-1)
    area_a, area_b = ((it[:, 2:] - it[:, :2]).prod(-1).abs() for it in (a, b))
    return (shared / (area_a[:, None] + area_b + 1e-3)).max(1)


def quantize(x: Any) -> Any:
    scale = x.abs().amax(-1, keepdim=True).float() / 127
    return (x / scale).round().clamp(-128, 127).to(torch.int8), scale


def unpack(packed: Any, scales: Any, x: Any) -> Any:
    weights = torch.stack([packed & 15, packed >> 4], -1).view(64, -1, 64).to(x.dtype) - 8
    return ((weights * scales).view(64, -1) * x).sum(-1)


def windows(x: Any) -> Any:
    return x.roll((-3, -3), (1, 2)).view(2, 2, 7, 2, 7, 96).permute(0, 1, 3, 2, 4, 5).reshape(-1, 49, 96) * 2


def messages(nodes: Any, sources: Any, targets: Any, weights: Any) -> Any:
    return torch.zeros_like(nodes).index_add(0, targets, nodes[sources] * weights[:, None]).relu()


def focal_loss(logits: Any, targets: Any) -> Any:
    loss = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (loss * (1 - (-loss).exp()) ** 1.5).mean()


def timesteps(times: Any) -> Any:
    angles = times[:, None] * (torch.arange(256, device=times.device) / -32).exp()
    return torch.cat([angles.cos(), angles.sin()], -1)


def capped_attention(q: Any, k: Any, v: Any) -> Any:
    return flex_attention(
        q, k, v, lambda score, batch, head, row, column: 20 * (score / 20).tanh() - (row - column) / 64
    )


def residual_block() -> nn.Module:
    layers = nn.Conv2d(8, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    return nn.Sequential(*layers, nn.Conv2d(16, 16, 1), nn.Hardswish(), nn.AdaptiveAvgPool2d(1))


def upsampling_block() -> nn.Module:
    return nn.Sequential(
        nn.GroupNorm(4, 16), nn.SiLU(), nn.Upsample(scale_factor=2, mode="bilinear"), nn.ReflectionPad2d(1)
    )


TEMPLATES = {"max_autotune_gemm": True, "max_autotune_gemm_backends": "TRITON", "test_configs.max_mm_configs": 1}
WORKLOADS: Workloads = {
    "decoder": lambda: learn(
        decoder,
        bf16(64, 256),
        bf16(256),
        bf16(256, 768, scale=0.06),
        bf16(256, 512, scale=0.06),
        bf16(64, 64),
        bf16(64, 64),
    ),
    "encoder": lambda: learn(encoder, below(100, 2, 16), f32(100, 768), f32(16, 768), f32(768), f32(768)),
    "residual_block": lambda: learn(residual_block(), f32(4, 8, 24, 24)),
    "upsampling_block": lambda: learn(upsampling_block(), f16(2, 16, 16, 16)),
    "cross_entropy": lambda: learn(functional.cross_entropy, bf16(8, 10000), below(10000, 8)),
    "focal_loss": lambda: learn(focal_loss, f32(400, 80), fractions(400, 80)),
    "lstm_cell": lambda: learn(lstm_cell, f16(32, 2048), f16(32, 512)),
    "messages": lambda: learn(messages, f32(200, 64), below(200, 500), below(200, 500), f32(500)),
    "adam": lambda: infer(adam, f32(30000), f32(30000), f32(30000), fractions(30000), fractions() + 3),
    "sample": lambda: infer(sample, f32(16, 256)),
    "overlaps": lambda: infer(overlaps, fractions(64, 4), fractions(500, 4)),
    "quantize": lambda: infer(quantize, bf16(16, 4096)),
    "unpack": lambda: infer(unpack, below(256, 64, 1024, dtype=torch.uint8), f16(64, 32, 1), f16(2048)),
    "windows": lambda: infer(windows, f16(2, 14, 14, 96)),
    "timesteps": lambda: infer(timesteps, fractions(32) * 1000),
    "warp": lambda: infer(
        lambda x, to: functional.grid_sample(x, to, align_corners=False), f32(2, 4, 32, 32), f32(2, 32, 32, 2)
    ),
    "pooling": lambda: infer(
        lambda x, on: (x * on).sum(1) / on.sum(1), f16(4, 100, 384), mask(4, 100, 1), dynamic=True
    ),
    "transpose": lambda: infer(lambda x, y: (x.mT + y).contiguous(), f32(3, 100, 130), f32(3, 130, 100), dynamic=True),
    "long_softmax": lambda: infer(lambda x: x.softmax(-1), f16(8, 9000), dynamic=True),
    "scan": lambda: infer(lambda x: x.logcumsumexp(-1), f32(8, 3000)),
    "buckets": lambda: infer(torch.bucketize, f32(20000), f32(100).sort()[0]),
    "statistics": lambda: infer(lambda x: (x.var(0), x.abs().lgamma().mean(0)), f32(200, 64).double()),
    "linear": lambda: infer(lambda x, w: functional.gelu(x @ w), f16(128, 256), f16(256, 128), **TEMPLATES),
    "batched": lambda: infer(lambda x, w: (x @ w).relu(), bf16(2, 100, 200), bf16(2, 200, 72), **TEMPLATES),
    "flex_attention": lambda: learn(capped_attention, *(f16(1, 1, 256, 64) for _ in "qkv")),
}
