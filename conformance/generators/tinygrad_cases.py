#!/usr/bin/env python3
"""Write the tinygrad GPU cases. Needs tinygrad==0.14.0, numpy, clang-22 and opt-22; no GPU."""

import os
from collections.abc import Callable
from typing import Any

# tinygrad reads these as it is imported.
os.environ.update(DEV="CPU", CCACHE="0", CACHELEVEL="0", PARALLEL="0", NO_COLOR="1")
os.environ.setdefault("CC", "clang-22")

import numpy as np
from common import BF16, F16, F32, F64, I32, Rng, narrow, normal, softmax, wide
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Tensor, Variable, dtypes
from tinygrad.codegen.opt import Opt, OptOps
from tinygrad_harness import Case, main


def windows(x: np.ndarray, size: int, pad: int, stride: int = 1, fill: float = 0) -> np.ndarray:
    padded = np.pad(wide(x), ((0, 0), (0, 0), (pad, pad), (pad, pad)), constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def matmul(
    dtype: Any, m: int, n: int, k: int, about: str, tags: list[str], tol: tuple[float, float], **extra: Any
) -> Callable[[Rng], Case]:
    def make(rng: Rng) -> Case:
        a, b = (
            rng.integers(-11, 12, s, dtype) if dtype == np.int8 else normal(rng, dtype, *s) for s in ((m, k), (k, n))
        )
        return Case(
            f"{about}, {m}x{n}x{k}",
            [a, b],
            lambda x, y: x.matmul(y, dtype=dtypes.int32 if dtype == np.int8 else dtypes.float32),
            wide(a) @ wide(b),
            ["matmul", *tags],
            tol,
            **extra,
        )

    return make


def conv3x3(rng: Rng) -> Case:
    x, w, b = normal(rng, F32, 1, 8, 12, 12), normal(rng, F32, 16, 8, 3, 3), normal(rng, F32, 16)
    want = np.maximum(np.einsum("nchwij,ocij->nohw", windows(x, 3, 1), w) + b[:, None, None], 0)
    return Case(
        "Padded 3x3 convolution, bias and ReLU: a branch around each masked load",
        [x, w, b],
        lambda x, w, b: x.conv2d(w, b, padding=1).relu(),
        want,
        ["conv"],
        (1e-4, 1e-4),
    )


def depthwise(rng: Rng) -> Case:
    x, w = normal(rng, F16, 1, 8, 18, 18), normal(rng, F16, 8, 1, 5, 5)
    return Case(
        "Strided 5x5 depthwise convolution in f16",
        [x, w],
        lambda x, w: x.conv2d(w, groups=8, stride=2, padding=2),
        np.einsum("nchwij,cij->nchw", windows(x, 5, 2, 2), w[:, 0]),
        ["conv", "f16"],
        (4e-3, 1e-2),
    )


def conv_weight_gradient(rng: Rng) -> Case:
    x, w, g = normal(rng, F32, 4, 4, 10, 10), normal(rng, F32, 8, 4, 3, 3), normal(rng, F32, 4, 8, 10, 10)
    return Case(
        "Gradient of a convolution with respect to its weights",
        [x, w, g],
        lambda x, w, g: x.conv2d(w, padding=1).gradient(w, gradient=g)[0],
        np.einsum("nchwij,nohw->ocij", windows(x, 3, 1), g),
        ["conv", "reduction"],
        (1e-4, 2e-4),
    )


def max_pool(rng: Rng) -> Case:
    x = normal(rng, F32, 2, 4, 17, 17)
    return Case(
        "Padded 3x3 max pool with stride 2",
        [x],
        lambda x: x.max_pool2d(3, stride=2, padding=1),
        windows(x, 3, 1, 2, -np.inf).max((4, 5)),
        ["pool"],
        (0, 0),
    )


def softmax_step(kernel: int, about: str) -> Callable[[Rng], Case]:
    def make(rng: Rng) -> Case:
        x = normal(rng, F32, 12, 320) * 3
        return Case(
            f"Softmax: {about}", [x], lambda x: x.softmax(), softmax(wide(x)), ["softmax"], (1e-4, 1e-9), kernel
        )

    return make


def layer_norm(rng: Rng) -> Case:
    x = normal(rng, F32, 8, 384)
    return Case(
        "Layer norm: the variance and reciprocal square root",
        [x],
        lambda x: x.layernorm(),
        (x - wide(x).mean(1, keepdims=True)) / np.sqrt(wide(x).var(1, keepdims=True) + 1e-5),
        ["reduction"],
        kernel=1,
    )


def attention_step(kernel: int, about: str) -> Callable[[Rng], Case]:
    def make(rng: Rng) -> Case:
        q, k, v = (normal(rng, F16, 1, 2, 32, 64) for _ in range(3))
        want = softmax(np.where(np.tri(32, dtype=bool), wide(q) @ wide(k).swapaxes(2, 3) / 8, -np.inf)) @ wide(v)
        return Case(
            f"Causal f16 attention: {about}",
            [q, k, v],
            lambda q, k, v: q.scaled_dot_product_attention(k, v, is_causal=True),
            want,
            ["attention", "f16"],
            (4e-3, 4e-3),
            kernel,
        )

    return make


def cache_readout(rng: Rng) -> Case:
    p, v = normal(rng, F32, 4, 1, 48), normal(rng, F16, 4, 48, 64)
    n = Variable("length", 1, 48).bind(37)
    return Case(
        "Weights times a value cache whose length is a kernel argument",
        [p, v],
        lambda p, v: p[:, :, :n] @ v[:, :n].float(),
        wide(p[:, :, :37]) @ wide(v[:, :37]),
        ["attention", "symbolic", "f16"],
    )


def casts(rng: Rng) -> Case:
    x, n = normal(rng, F32, 512) * 30, rng.integers(-(2**40), 2**40, 512)
    x = np.clip(x, -120, 120)
    want = (
        x.astype(np.int8).astype(F64)
        + abs(x).astype(np.uint8)
        + x.astype(F16)
        + wide(narrow(x, BF16))
        + (x > 0)
        + (x * 2**30).astype(np.int64) / 2**30
        + n.astype(F32).astype(F64) / 2**35
        + n.astype(np.int16)
    )

    def expression(x: Tensor, n: Tensor) -> Tensor:
        parts = [
            x.cast(dtypes.int8),
            x.abs().cast(dtypes.uint8),
            x.half(),
            x.cast(dtypes.bfloat16).float(),
            x > 0,
            (x * 2**30).cast(dtypes.int64).double() / 2**30,
            n.float().double() / 2**35,
            n.cast(dtypes.int16),
        ]
        return sum((p.double() for p in parts[1:]), parts[0].double())

    return Case(
        "Conversions among bool, i8, u8, i16, i64, f16, bf16, f32 and f64",
        [x, n],
        expression,
        want,
        ["casts", "f64"],
        (1e-12, 1e-9),
    )


def activations(rng: Rng) -> Case:
    x = normal(rng, F32, 1024) * 2
    v = wide(x)
    want = (
        0.5 * v * (1 + np.tanh(0.7978845608 * (v + 0.044715 * v**3)))
        + np.log1p(np.exp(v))
        + np.sqrt(abs(v))
        + 1 / (1 + np.exp(-v))
    )
    return Case(
        "GELU, softplus, square root and sigmoid",
        [x],
        lambda x: x.gelu() + x.softplus() + x.abs().sqrt() + x.sigmoid(),
        want,
        ["transcendental"],
    )


def sine(rng: Rng) -> Case:
    x = (rng.standard_normal(512) * 10.0 ** rng.integers(-1, 6, 512)).astype(F32)
    return Case(
        "Sine with Payne-Hanek range reduction in 64-bit integers",
        [x],
        lambda x: x.sin(),
        np.sin(wide(x)),
        ["transcendental", "integer"],
        (1e-4, 1e-4),
    )


def exp_log_f64(rng: Rng) -> Case:
    x = rng.uniform(0.01, 9, 256)
    return Case(
        "exp, log, square root and division in f64",
        [x],
        lambda x: x.exp() / x.sqrt() + x.log(),
        np.exp(x) / np.sqrt(x) + np.log(x),
        ["transcendental", "f64"],
        (1e-7, 1e-7),
    )


def matvec_q8(rng: Rng) -> Case:
    w, scale, x = (
        rng.integers(-127, 128, (64, 8, 32), np.int8),
        rng.uniform(0.01, 0.03, (64, 8, 1)).astype(F16),
        normal(rng, F32, 256),
    )
    return Case(
        "Matrix-vector product with int8 weights and a scale a block",
        [w, scale, x],
        lambda w, s, x: (w.float() * s.float()).reshape(64, 256) @ x,
        (w * wide(scale)).reshape(64, 256) @ x,
        ["quantised", "matvec"],
        (1e-4, 1e-4),
    )


def matvec_q4(rng: Rng) -> Case:
    blocks, x = rng.integers(0, 256, (64, 16, 18), np.uint8), normal(rng, F32, 512)
    scale = rng.uniform(0.01, 0.1, (64, 16, 1)).astype(F16)
    blocks[:, :, :2] = scale.view(np.uint8)
    w = (np.concatenate([blocks[:, :, 2:] & 15, blocks[:, :, 2:] >> 4], 2) - 8.0) * scale

    def expression(b: Tensor, x: Tensor) -> Tensor:
        nibbles = (b[:, :, 2:] & 15).cat(b[:, :, 2:] >> 4, dim=2)
        half = (b[:, :, 0:1].cast(dtypes.uint16) | (b[:, :, 1:2].cast(dtypes.uint16) << 8)).bitcast(dtypes.half)
        return ((nibbles.float() - 8) * half.float()).reshape(64, 512) @ x

    return Case(
        "Matrix-vector product with 18-byte blocks of 4-bit weights",
        [blocks, x],
        expression,
        w.reshape(64, 512) @ x,
        ["quantised", "matvec"],
        (1e-4, 1e-4),
    )


def threefry(rng: Rng) -> Case:
    counter, key = rng.integers(0, 2**64, 512, np.uint64), rng.integers(0, 2**64, 1, np.uint64)
    k = [key.astype(np.uint32), (key >> 32).astype(np.uint32)]
    k.append(k[0] ^ k[1] ^ 0x1BD11BDA)
    a, b = counter.astype(np.uint32) + k[0], (counter >> 32).astype(np.uint32) + k[1]
    for step in range(20):  # Threefry 2x32-20
        turn = (13, 15, 26, 6, 17, 29, 16, 24)[step % 8]
        a = a + b
        b = ((b << turn) | (b >> (32 - turn))) ^ a
        if step % 4 == 3:
            n = step // 4 + 1
            a, b = a + k[n % 3], b + k[(n + 1) % 3] + n

    def expression(counter: Tensor, key: Tensor) -> Tensor:
        bits = counter.threefry(key.expand(512))
        return (((bits.cast(dtypes.uint32) ^ (bits >> 32).cast(dtypes.uint32)) >> 9) | 0x3F800000).bitcast(
            dtypes.float32
        ) - 1

    return Case(
        "Uniform random numbers from Threefry",
        [counter, key],
        expression,
        ((a ^ b) >> 9) / 2.0**23,
        ["random", "integer"],
        (0, 0),
    )


def reshuffle(rng: Rng) -> Case:
    x = normal(rng, F32, 7, 11, 13)
    want = np.pad(x.transpose(2, 0, 1).reshape(77, 13).T.reshape(11, 91)[:, ::-1], ((1, 1), (2, 3))).reshape(24, 52).T
    return Case(
        "Permutes, reshapes, a flip and padding: division and remainder by constants",
        [x],
        lambda x: x.permute(2, 0, 1).reshape(77, 13).T.reshape(11, 91).flip(1).pad(((1, 1), (2, 3))).reshape(24, 52).T,
        want,
        ["indexing", "division"],
        (0, 0),
    )


def divide(rng: Rng) -> Case:
    a, b = (
        rng.integers(-(2**31) + 1, 2**31, 256, I32),
        (rng.integers(1, 5000, 256) * rng.choice([-1, 1], 256)).astype(I32),
    )
    c = rng.integers(-(2**50), 2**50, 256)
    return Case(
        "Floor division and remainder by run-time values, in 32 and 64 bits",
        [a, b, c],
        lambda a, b, c: (a // b + a % b) + c // b + c % 1000003,
        (a // b + a % b) + c // b + c % 1000003,
        ["integer", "division"],
        (0, 0),
    )


def embedding(rng: Rng) -> Case:
    table, index = normal(rng, F16, 100, 64), rng.integers(0, 100, 24, I32)
    return Case(
        "Embedding look-up: a data-dependent masked load",
        [table, index],
        lambda t, i: t[i],
        table[index],
        ["indexing", "f16"],
        (0, 0),
    )


def argmax(rng: Rng) -> Case:
    x = rng.integers(-99, 99, (6, 500)).astype(F32)
    return Case(
        "Row argmax: an integer reduction through LDS",
        [x],
        lambda x: x.argmax(1),
        x.argmax(1),
        ["reduction", "integer"],
        (0, 0),
    )


def full_size(
    about: str,
    shapes: list[tuple[int, ...]],
    dtype: Any,
    expression: Callable[..., Tensor],
    tags: list[str],
    **extra: Any,
) -> Callable[[Rng], Case]:
    return lambda rng: Case(
        about, [np.zeros(s, dtype) for s in shapes], expression, None, tags + ["full-size"], **extra
    )


BIG_TILE = (
    Opt(OptOps.UPCAST, 0, 8),
    Opt(OptOps.UPCAST, 1, 8),
    Opt(OptOps.LOCAL, 1, 8),
    Opt(OptOps.LOCAL, 0, 8),
    Opt(OptOps.UNROLL, 0, 8),
)
CASES: dict[str, Callable[[Rng], Case]] = {
    "matmul_f32": matmul(F32, 48, 64, 80, "f32 matmul without tensor cores", [], (1e-4, 1e-4)),
    "matmul_f32_8x8": matmul(
        F32, 64, 64, 64, "f32 matmul with 64 accumulators a thread", ["register-pressure"], (1e-4, 1e-4), opts=BIG_TILE
    ),
    "matmul_f16_tc": matmul(F16, 64, 64, 128, "f16 matmul on tensor cores", ["tensor-core", "f16"], (2e-3, 2e-2)),
    "matmul_bf16_tc": matmul(BF16, 32, 64, 128, "bf16 matmul on tensor cores", ["tensor-core", "bf16"], (1e-2, 1e-1)),
    "matmul_i8": matmul(
        np.int8, 32, 64, 128, "int8 matmul, on tensor cores where the renderer has them", ["integer"], (0, 0)
    ),
    "conv3x3": conv3x3,
    "conv_depthwise_f16": depthwise,
    "conv_weight_gradient": conv_weight_gradient,
    "max_pool": max_pool,
    "softmax_sum": softmax_step(1, "the sum of exponentials, reduced through LDS"),
    "softmax_scale": softmax_step(2, "the last, elementwise kernel"),
    "layernorm_variance": layer_norm,
    "attention_scores": attention_step(0, "the masked scores"),
    "attention_values": attention_step(-1, "the probabilities times the values"),
    "cache_readout": cache_readout,
    "casts": casts,
    "activations": activations,
    "sine": sine,
    "exp_log_f64": exp_log_f64,
    "matvec_q8": matvec_q8,
    "matvec_q4": matvec_q4,
    "threefry": threefry,
    "reshuffle": reshuffle,
    "divide": divide,
    "embedding": embedding,
    "argmax": argmax,
    "full_matmul_f16": full_size(
        "f16 matmul on tensor cores, 2048 cubed",
        [(2048, 2048)] * 2,
        F16,
        lambda a, b: a @ b,
        ["matmul", "tensor-core", "f16"],
    ),
    "full_conv7x7": full_size(
        "The 7x7 stem convolution of ResNet",
        [(8, 3, 224, 224), (64, 3, 7, 7)],
        F32,
        lambda x, w: x.conv2d(w, stride=2, padding=3).relu(),
        ["conv"],
    ),
}

if __name__ == "__main__":
    main(__doc__, CASES)
