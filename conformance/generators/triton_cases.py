#!/usr/bin/env python3
"""Write the Triton GPU cases. Needs triton==3.9.0 and numpy; no GPU.

Each kernel is followed by the cases that launch it. Expected values come from numpy.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import triton
import triton.language as tl
from common import BF16, F16, F32, F64, I32, Rng, narrow, normal, softmax, wide
from triton.language.extra import libdevice
from triton_harness import ELEMENT, Case, main


def blank(dtype: Any, *shape: int) -> np.ndarray:
    return narrow(np.full(shape, 77.0), dtype)


@triton.jit
def axpy(x, y, out, alpha, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, alpha * tl.load(x + i, mask=live) + tl.load(y + i, mask=live), mask=live)


def axpy_case(rng: Rng, n: int, small_buffers: bool) -> Case:
    x, y, out = normal(rng, F32, 2048), normal(rng, F32, 2048), blank(F32, 2048)
    want = np.where(np.arange(2048) < n, 1.5 * wide(x) + y, out)
    return Case(
        f"Masked alpha*x+y over {n} floats",
        axpy,
        (2,),
        {"x": x, "y": y, "out": out, "alpha": 1.5, "n": n},
        {"BLOCK": 1024},
        {"out": want},
        ["elementwise"],
        small_buffers=small_buffers,
        lines=small_buffers,
    )


@triton.jit
def bias_gelu(x, bias, out, n, cols, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n).to(tl.float32) + tl.load(bias + i % cols).to(tl.float32)
    exact = 0.5 * v * (1 + tl.erf(v * 0.7071067811865476))
    quick = 0.5 * v * (1 + libdevice.tanh(0.7978845608028654 * (v + 0.044715 * v * v * v)))
    tl.store(out + i, tl.where(i % 2 == 0, exact, quick), mask=i < n)


def bias_gelu_case(rng: Rng) -> Case:
    x, bias = normal(rng, F16, 20, 96), normal(rng, F16, 96)
    v = wide(x) + bias
    exact = 0.5 * v * (1 + np.vectorize(math.erf)(v / math.sqrt(2)))
    quick = 0.5 * v * (1 + np.tanh(0.7978845608028654 * (v + 0.044715 * v**3)))
    return Case(
        "Bias and GELU in f16, with the device library's erf and tanh inlined",
        bias_gelu,
        (2,),
        {"x": x, "bias": bias, "out": blank(F16, 20, 96), "n": 1920, "cols": 96},
        {"BLOCK": 1024},
        {"out": np.where(np.arange(96) % 2 == 0, exact, quick)},
        ["elementwise", "f16", "ocml", "division"],
        (2e-3, 1e-4),
        small_buffers=False,
    )


@triton.jit
def swiglu(x, out, cols, BLOCK: tl.constexpr):
    row, j = tl.program_id(0), tl.arange(0, BLOCK)
    gate = tl.load(x + row * 2 * cols + j, mask=j < cols).to(tl.float32)
    up = tl.load(x + row * 2 * cols + cols + j, mask=j < cols)
    tl.store(out + row * cols + j, (gate * tl.sigmoid(gate)).to(tl.bfloat16) * up, mask=j < cols)


def swiglu_case(rng: Rng) -> Case:
    x = normal(rng, np.uint16, 3, 2, 768)
    gate, up = wide(x[:, 0]), wide(x[:, 1])
    return Case(
        "SwiGLU with a bf16 multiply",
        swiglu,
        (3,),
        {"x": x, "out": blank(np.uint16, 3, 768), "cols": 768},
        {"BLOCK": 1024},
        {"out": wide(narrow(gate / (1 + np.exp(-gate)), BF16)) * up},
        ["elementwise", "bf16"],
        (2e-2, 1e-4),
    )


@triton.jit
def rotary(x, position, out, heads, HALF: tl.constexpr, HEADS: tl.constexpr):
    token, h, j = tl.program_id(0), tl.arange(0, HEADS)[:, None], tl.arange(0, HALF)[None, :]
    angle = tl.load(position + token).to(tl.float32) * tl.exp2(j.to(tl.float32) * (-13.287712379549449 / HALF))
    at = (token * heads + h) * 2 * HALF + j
    a, b = tl.load(x + at, mask=h < heads), tl.load(x + at + HALF, mask=h < heads)
    tl.store(out + at, a * tl.cos(angle) - b * tl.sin(angle), mask=h < heads)
    tl.store(out + at + HALF, b * tl.cos(angle) + a * tl.sin(angle), mask=h < heads)


def rotary_case(rng: Rng) -> Case:
    x, position = normal(rng, F32, 4, 6, 2, 32), np.array([0, 3, 41, 250], np.int64)
    angle = position[:, None, None] * 10000.0 ** (-np.arange(32) / 32)
    a, b = x[:, :, 0], x[:, :, 1]
    want = np.stack([a * np.cos(angle) - b * np.sin(angle), b * np.cos(angle) + a * np.sin(angle)], 2)
    return Case(
        "Rotary embedding with the device library's sin and cos",
        rotary,
        (4,),
        {"x": x, "position": position, "out": blank(F32, *x.shape), "heads": 6},
        {"HALF": 32, "HEADS": 8},
        {"out": want},
        ["elementwise", "ocml"],
        (1e-3, 3e-4),
        small_buffers=False,
        lines=True,
    )


@triton.jit
def row_softmax(x, out, rows, cols, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0)):
        v = tl.load(x + row * cols + j, mask=j < cols, other=-float("inf"))
        e = tl.exp(v - tl.max(v, 0))
        tl.store(out + row * cols + j, e / tl.sum(e, 0), mask=j < cols)


def softmax_case(rng: Rng) -> Case:
    x = normal(rng, F32, 5, 781) * 3
    return Case(
        "Persistent row softmax; reads the grid size",
        row_softmax,
        (2,),
        {"x": x, "out": blank(F32, 5, 781), "rows": 5, "cols": 781},
        {"BLOCK": 1024},
        {"out": softmax(wide(x))},
        ["reduction", "hidden-args"],
        (1e-4, 1e-8),
        small_buffers=False,
        lines=True,
    )


@triton.jit
def layer_norm(x, weight, bias, out, rstd, cols, eps, BLOCK: tl.constexpr):
    base = tl.program_id(0) * cols
    total, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, cols, BLOCK):
        j = start + tl.arange(0, BLOCK)
        v = tl.load(x + base + j, mask=j < cols, other=0.0).to(tl.float32)
        total += v
        squares += v * v
    mean = tl.sum(total, 0) / cols
    scale = 1 / tl.sqrt(tl.sum(squares, 0) / cols - mean * mean + eps)
    tl.store(rstd + tl.program_id(0), scale)
    for start in range(0, cols, BLOCK):
        j = start + tl.arange(0, BLOCK)
        v = tl.load(x + base + j, mask=j < cols, other=0.0).to(tl.float32)
        tl.store(
            out + base + j,
            (v - mean) * scale * tl.load(weight + j, mask=j < cols) + tl.load(bias + j, mask=j < cols),
            mask=j < cols,
        )


def layer_norm_case(rng: Rng) -> Case:
    x, weight, bias = normal(rng, F16, 3, 1280), normal(rng, F16, 1280), normal(rng, F16, 1280)
    rstd = 1 / np.sqrt(wide(x).var(1, keepdims=True) + 1e-5)
    return Case(
        "Two-pass layer norm in f16",
        layer_norm,
        (3,),
        {
            "x": x,
            "weight": weight,
            "bias": bias,
            "out": blank(F16, 3, 1280),
            "rstd": blank(F32, 3),
            "cols": 1280,
            "eps": 1e-5,
        },
        {"BLOCK": 512},
        {"out": (x - wide(x).mean(1, keepdims=True)) * rstd * weight + bias, "rstd": rstd},
        ["reduction", "f16"],
        (2e-3, 1e-4),
        lines=True,
    )


@triton.jit
def rms_norm(x, residual, weight, out, cols, eps, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at, live = tl.program_id(0).to(tl.int64) * cols + j, j < cols
    v = tl.load(x + at, mask=live, other=0.0).to(tl.float32) + tl.load(residual + at, mask=live, other=0.0).to(
        tl.float32
    )
    tl.store(residual + at, v, mask=live)
    tl.store(
        out + at, v * tl.rsqrt(tl.sum(v * v, 0) / cols + eps) * tl.load(weight + j, mask=live).to(tl.float32), mask=live
    )


def rms_norm_case(rng: Rng) -> Case:
    x, residual, weight = normal(rng, np.uint16, 2, 1536), normal(rng, np.uint16, 2, 1536), normal(rng, np.uint16, 1536)
    v = wide(x) + wide(residual)
    return Case(
        "Residual add and RMS norm in bf16, flushing f32 denormals",
        rms_norm,
        (2,),
        {"x": x, "residual": residual, "weight": weight, "out": blank(np.uint16, 2, 1536), "cols": 1536, "eps": 1e-6},
        {"BLOCK": 2048},
        {"residual": v, "out": v / np.sqrt((v * v).mean(1, keepdims=True) + 1e-6) * wide(weight)},
        ["reduction", "bf16", "denormal-flush"],
        (1e-2, 1e-5),
        {"num_warps": 8, "allow_flush_denorm": True},
        small_buffers=False,
    )


@triton.jit
def column_stats(x, total, least, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    j = tl.program_id(0) * BC + tl.arange(0, BC)
    acc, low = tl.zeros([BR, BC], tl.float64), tl.full([BR, BC], float("inf"), tl.float32)
    for start in range(0, rows, BR):
        i = start + tl.arange(0, BR)[:, None]
        live = (i < rows) & (j[None, :] < cols)
        v = tl.load(x + i * cols + j[None, :], mask=live, other=0.0)
        acc += v.to(tl.float64)
        low = tl.where(live, tl.minimum(low, v), low)
    tl.store(total + j, tl.sum(acc, 0), mask=j < cols)
    tl.store(least + j, tl.min(low, 0), mask=j < cols)


def column_stats_case(rng: Rng) -> Case:
    x = normal(rng, F32, 75, 50)
    return Case(
        "Column sums in f64 and column minima",
        column_stats,
        (2,),
        {"x": x, "total": blank(F64, 50), "least": blank(F32, 50), "rows": 75, "cols": 50},
        {"BR": 32, "BC": 32},
        {"total": wide(x).sum(0), "least": x.min(0)},
        ["reduction", "f64"],
        (1e-10, 1e-10),
        small_buffers=False,
    )


@triton.jit
def row_argmax(x, index, cols, BR: tl.constexpr, BC: tl.constexpr):
    i, j = tl.program_id(0) * BR + tl.arange(0, BR), tl.arange(0, BC)[None, :]
    tl.store(index + i, tl.argmax(tl.load(x + i[:, None] * cols + j, mask=j < cols, other=-float("inf")), 1))


def argmax_case(rng: Rng) -> Case:
    x = rng.integers(-90, 90, (8, 400)).astype(F32)
    return Case(
        "Row argmax; ties go to the lowest index",
        row_argmax,
        (2,),
        {"x": x, "index": blank(np.int64, 8), "cols": 400},
        {"BR": 4, "BC": 512},
        {"index": x.argmax(1)},
        ["reduction"],
        (0, 0),
        small_buffers=False,
    )


@triton.jit
def running_sum(x, out, cols, BLOCK: tl.constexpr):
    carry = 0.0
    for start in range(0, cols, BLOCK):
        j = start + tl.arange(0, BLOCK)
        v = tl.load(x + tl.program_id(0) * cols + j, mask=j < cols, other=0.0)
        tl.store(out + tl.program_id(0) * cols + j, carry + tl.cumsum(v, 0), mask=j < cols)
        carry += tl.sum(v, 0)


def cumsum_case(rng: Rng) -> Case:
    x = normal(rng, F32, 2, 1200)
    return Case(
        "Row cumsum carried across blocks",
        running_sum,
        (2,),
        {"x": x, "out": blank(F32, 2, 1200), "cols": 1200},
        {"BLOCK": 512},
        {"out": wide(x).cumsum(1)},
        ["scan"],
        (1e-4, 1e-4),
        small_buffers=False,
        lines=True,
    )


@triton.jit
def dropout(x, out, n, p, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.where(tl.rand(seed, i) > p, tl.load(x + i, mask=i < n) / (1 - p), 0.0), mask=i < n)


def dropout_case(rng: Rng) -> Case:
    x, seed, low = normal(rng, F32, 1504), 0x1234_5678_9ABC_DEF1, 0xFFFFFFFF
    c0, c1, c2, c3 = np.arange(1504, dtype=np.uint64), *[np.zeros(1504, np.uint64)] * 3
    k0, k1 = seed & low, seed >> 32
    for _ in range(10):  # Philox 4x32-10
        p0, p2 = c0 * np.uint64(0xD2511F53), c2 * np.uint64(0xCD9E8D57)
        c0, c1, c2, c3 = (p2 >> 32) ^ c1 ^ k0, p2 & low, (p0 >> 32) ^ c3 ^ k1, p0 & low
        k0, k1 = (k0 + 0x9E3779B9) & low, (k1 + 0xBB67AE85) & low
    signed = c0.astype(np.uint32).view(I32)
    keep = np.where(signed < 0, ~signed, signed) / 2.0**31 > 0.25
    return Case(
        "Dropout with Philox random numbers",
        dropout,
        (3,),
        {"x": x, "out": blank(F32, 1504), "n": 1504, "p": 0.25, "seed": seed},
        {"BLOCK": 512},
        {"out": np.where(keep, wide(x) / 0.75, 0)},
        ["random", "integer"],
        small_buffers=False,
    )


@triton.jit
def bucket_stats(key, x, count, total, peak, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    k, v = tl.load(key + i, mask=i < n, other=0), tl.load(x + i, mask=i < n, other=0.0)
    tl.atomic_add(count + k, 1, mask=i < n, sem="relaxed")
    tl.atomic_add(total + k, v, mask=i < n)
    tl.atomic_max(peak + k, v, mask=i < n, sem="relaxed")


def atomics_case(rng: Rng) -> Case:
    key, x = rng.integers(0, 24, 450).astype(I32), normal(rng, F32, 450)
    return Case(
        "Scatter with integer add, float add and float max atomics",
        bucket_stats,
        (2,),
        {
            "key": key,
            "x": x,
            "count": np.zeros(24, I32),
            "total": np.zeros(24, F32),
            "peak": np.full(24, -9, F32),
            "n": 450,
        },
        {"BLOCK": 256},
        {
            "count": np.bincount(key),
            "total": np.bincount(key, x),
            "peak": np.array([x[key == k].max() for k in range(24)]),
        },
        ["atomics"],
        (1e-5, 1e-5),
        small_buffers=False,
        lines=True,
    )


@triton.jit
def locked_add(x, total, halves, lock, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    v = tl.load(x + tl.program_id(0) * BLOCK + j)
    tl.atomic_add(halves + j, v.to(tl.float16), sem="relaxed")
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + j, tl.load(total + j) + v)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def lock_case(rng: Rng) -> Case:
    x = rng.integers(-20, 20, (3, 512)).astype(F32)
    return Case(
        "Accumulation under a compare-and-swap spin lock, and packed f16 atomic adds",
        locked_add,
        (3,),
        {"x": x, "total": np.zeros(512, F32), "halves": np.zeros(512, F16), "lock": np.zeros(1, I32)},
        {"BLOCK": 512},
        {"total": x.sum(0), "halves": x.sum(0), "lock": np.zeros(1, I32)},
        ["atomics", "f16"],
        (0, 0),
        small_buffers=False,
    )


@triton.jit
def transpose(x, out, rows, cols, B: tl.constexpr):
    i, j = tl.program_id(0) * B + tl.arange(0, B), tl.program_id(1) * B + tl.arange(0, B)
    tile = tl.load(x + i[:, None] * cols + j[None, :], mask=(i[:, None] < rows) & (j[None, :] < cols))
    tl.store(out + j[:, None] * rows + i[None, :], tl.trans(tile), mask=(j[:, None] < cols) & (i[None, :] < rows))


def transpose_case(rng: Rng) -> Case:
    x = normal(rng, F16, 80, 96)
    return Case(
        "Tiled f16 transpose through LDS",
        transpose,
        (2, 2),
        {"x": x, "out": blank(F16, 96, 80), "rows": 80, "cols": 96},
        {"B": 64},
        {"out": x.T.copy()},
        ["lds", "f16"],
        (0, 0),
        small_buffers=False,
    )


@triton.jit
def quantise_fp8(x, out, scale, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i).to(tl.float32)
    top = tl.max(tl.abs(v), 0)
    tl.store(scale + tl.program_id(0), top / 448)
    tl.store(out + i, tl.clamp(v * (448 / top), -448.0, 448.0).to(tl.float8e4nv).to(tl.float16))


def fp8_case(rng: Rng) -> Case:
    x = normal(rng, F16, 2, 1024)
    x[:, 5] = 7  # makes the scale a power of two, so no value rounds twice
    v = wide(x) * 64
    step = 2.0 ** (np.maximum(np.floor(np.log2(np.maximum(abs(v), 1e-9))), -6) - 3)
    return Case(
        "Block quantisation to fp8 e4m3 and back",
        quantise_fp8,
        (2,),
        {"x": x, "out": blank(F16, 2, 1024), "scale": blank(F32, 2)},
        {"BLOCK": 1024},
        {"out": np.round(v / step) * step, "scale": np.full(2, 1 / 64)},
        ["fp8", "casts"],
        (0, 0),
        small_buffers=False,
    )


@triton.jit(noinline=True)
def mix(a, b):
    return (a ^ (b >> 3)) * 40503 + b


@triton.jit
def asm_and_call(x, out, salt, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    turned = tl.inline_asm_elementwise(
        "v_alignbit_b32 $0, $1, $1, 7", "=v,v", [v], dtype=tl.int32, is_pure=True, pack=1
    )
    tl.store(out + i, turned + mix(tl.program_id(0), salt))


def asm_case(rng: Rng) -> Case:
    x = rng.integers(0, 2**32, (2, 512), np.uint32)
    want = ((x >> 7) | (x << 25)) + np.array([[(g ^ (999 >> 3)) * 40503 + 999] for g in range(2)], np.uint32)
    return Case(
        "User inline assembly and a call that is not inlined",
        asm_and_call,
        (2,),
        {"x": x.view(I32), "out": blank(I32, 2, 512), "salt": 999},
        {"BLOCK": 512},
        {"out": want.view(I32)},
        ["inline-asm", "calls"],
        (0, 0),
        small_buffers=False,
    )


@triton.jit
def checked_gather(table, index, out, size, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    k = tl.load(index + i)
    tl.device_assert((k >= 0) & (k < size), "index out of range")
    tl.device_print("k", k)
    tl.store(out + i, tl.load(table + k))


def print_case(rng: Rng) -> Case:
    return Case(
        "device_print and device_assert: the device library's host calls",
        checked_gather,
        (1,),
        {"table": blank(F32, 9), "index": blank(I32, 256), "out": blank(F32, 256), "size": 9},
        {"BLOCK": 256},
        {},
        ["calls", "ockl", "hidden-args"],
        options={"debug": True},
        small_buffers=False,
    )


@triton.jit
def matmul(
    a, b, c, M, N, K, stride_bk, stride_bn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr
):
    pid, tiles_m, tiles_n = tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN)
    first = pid // (GROUP * tiles_n) * GROUP
    height, inside = tl.minimum(tiles_m - first, GROUP), pid % (GROUP * tiles_n)
    i = (first + inside % height) * BM + tl.arange(0, BM)[:, None]
    j = inside // height * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    acc = tl.zeros([BM, BN], tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for start in range(0, K, BK):
        ka, kb = start + k[None, :], start + k[:, None]
        x = tl.load(a + i * K + ka, mask=(i < M) & (ka < K), other=0)
        y = tl.load(b + kb * stride_bk + j * stride_bn, mask=(kb < K) & (j < N), other=0)
        acc = tl.dot(x, y, acc, input_precision="ieee", out_dtype=acc.dtype)
    tl.store(c + i * N + j, acc, mask=(i < M) & (j < N))


def matmul_case(
    dtype: Any,
    shape: tuple[int, int, int],
    tile: tuple[int, int, int],
    *,
    transposed: bool = False,
    lines: bool = False,
    small_buffers: bool = True,
    tags: tuple[str, ...] = (),
    **options: Any,
) -> Callable[[Rng], Case]:
    def make(rng: Rng) -> Case:
        (m, n, k), (bm, bn, bk), name = shape, tile, ELEMENT[np.dtype(dtype).name]
        a, b = (
            rng.integers(-128, 128, s, dtype) if dtype == np.int8 else normal(rng, dtype, *s) for s in ((m, k), (k, n))
        )
        args = {
            "a": a,
            "b": b.T.copy() if transposed else b,
            "c": blank(I32 if dtype == np.int8 else dtype, m, n),
            "M": m,
            "N": n,
            "K": k,
            "stride_bk": 1 if transposed else n,
            "stride_bn": k if transposed else 1,
        }
        tol = {"fp16": (2e-3, 2e-3), "bf16": (1e-2, 1e-2), "fp32": (1e-4, 1e-4), "i8": (0, 0)}[name]
        return Case(
            f"{name} matmul {m}x{n}x{k} in {bm}x{bn}x{bk} tiles, {options}",
            matmul,
            (-(-m // bm) * -(-n // bn),),
            args,
            {"BM": bm, "BN": bn, "BK": bk, "GROUP": 4},
            {"c": wide(a) @ wide(b)},
            ["matmul", name.replace("fp", "f"), *tags],
            tol,
            options,
            small_buffers,
            lines,
        )

    return make


@triton.jit
def matmul_int4(a, packed, scale, zero, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    i, j = tl.program_id(0) * BM + tl.arange(0, BM)[:, None], tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    acc = tl.zeros([BM, BN], tl.float32)
    for group in range(K // BK):
        x = tl.load(a + i * K + group * BK + k[None, :], mask=i < M, other=0.0)
        words = tl.load(packed + (group * (BK // 8) + k[:, None] // 8) * N + j)
        q = (words >> (k[:, None] % 8 * 4)) & 15
        w = (q - tl.load(zero + group * N + j)).to(tl.float16) * tl.load(scale + group * N + j)
        acc = tl.dot(x, w, acc)
    tl.store(c + i * N + j, acc, mask=i < M)


def int4_case(rng: Rng) -> Case:
    a, q = normal(rng, F16, 12, 192), rng.integers(0, 16, (192, 128))
    scale, zero = rng.uniform(0.02, 0.1, (3, 128)).astype(F16), rng.integers(6, 10, (3, 128), np.int8)
    packed = (q.reshape(24, 8, 128) << (4 * np.arange(8))[:, None]).sum(1).astype(np.uint32).view(I32)
    w = (q - zero.repeat(64, 0)).astype(F16) * scale.repeat(64, 0)
    return Case(
        "f16 activations times int4 weights dequantised in the loop",
        matmul_int4,
        (1, 2),
        {"a": a, "packed": packed, "scale": scale, "zero": zero, "c": blank(F16, 12, 128), "M": 12, "N": 128, "K": 192},
        {"BM": 16, "BN": 64, "BK": 64},
        {"c": wide(a) @ wide(w)},
        ["matmul", "quantised", "f16"],
        (2e-3, 2e-3),
        small_buffers=False,
    )


@triton.jit
def attention(
    q, k, v, out, lse, queries, keys, scale, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr, CAUSAL: tl.constexpr
):
    head, i, d = tl.program_id(1), tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    rows = (head * queries + i[:, None]) * D + d[None, :]
    query = tl.load(q + rows, mask=i[:, None] < queries, other=0.0)
    top, total, acc = (
        tl.full([BM], -float("inf"), tl.float32),
        tl.zeros([BM], tl.float32),
        tl.zeros([BM, D], tl.float32),
    )
    end = tl.minimum(keys, (tl.program_id(0) + 1) * BM) if CAUSAL else keys
    for start in range(0, end, BN):
        j = start + tl.arange(0, BN)
        key = tl.load(k + (head * keys + j[None, :]) * D + d[:, None], mask=j[None, :] < keys, other=0.0)
        seen = j[None, :] < keys
        if CAUSAL:
            seen = seen & (j[None, :] <= i[:, None])
        score = tl.where(seen, tl.dot(query, key) * (scale * 1.4426950408889634), -float("inf"))
        new_top = tl.maximum(top, tl.max(score, 1))
        p, fade = tl.exp2(score - new_top[:, None]), tl.exp2(top - new_top)
        value = tl.load(v + (head * keys + j[:, None]) * D + d[None, :], mask=j[:, None] < keys, other=0.0)
        acc = tl.dot(p.to(value.dtype), value, acc * fade[:, None])
        top, total = new_top, total * fade + tl.sum(p, 1)
    tl.store(out + rows, acc / total[:, None], mask=i[:, None] < queries)
    tl.store(lse + head * queries + i, top + tl.log2(total), mask=i < queries)


def attention_case(
    dtype: Any,
    queries: int,
    keys: int,
    d: int,
    bm: int,
    bn: int,
    *,
    causal: bool = False,
    lines: bool = False,
    small_buffers: bool = True,
    tags: tuple[str, ...] = (),
    **options: Any,
) -> Callable[[Rng], Case]:
    def make(rng: Rng) -> Case:
        q, k, v, name = (
            normal(rng, dtype, queries, d),
            normal(rng, dtype, keys, d),
            normal(rng, dtype, keys, d),
            ELEMENT[np.dtype(dtype).name],
        )
        score = wide(q) @ wide(k).T * d**-0.5
        if causal:
            score = np.where(np.tri(queries, keys, dtype=bool), score, -np.inf)
        return Case(
            f"Fused {'causal ' * causal}{name} attention, head size {d}, {bm}x{bn} tiles, {options}",
            attention,
            (-(-queries // bm), 1),
            {
                "q": q,
                "k": k,
                "v": v,
                "out": blank(dtype, queries, d),
                "lse": blank(F32, queries),
                "queries": queries,
                "keys": keys,
                "scale": d**-0.5,
            },
            {"BM": bm, "BN": bn, "D": d, "CAUSAL": causal},
            {"out": softmax(score) @ wide(v), "lse": np.log2(np.exp(score).sum(1))},
            ["attention", "matmul", name.replace("fp", "f"), *tags],
            (3e-3, 2e-3) if dtype == F16 else (2e-2, 1e-2),
            options,
            small_buffers,
            lines,
        )

    return make


HEAVY = ("register-pressure",)
CASES: dict[str, Callable[[Rng], Case]] = {
    "axpy_buffer": lambda rng: axpy_case(rng, 2000, True),
    "axpy_ragged": lambda rng: axpy_case(rng, 1999, False),
    "bias_gelu_f16": bias_gelu_case,
    "swiglu_bf16": swiglu_case,
    "rotary": rotary_case,
    "softmax": softmax_case,
    "layernorm_f16": layer_norm_case,
    "rmsnorm_bf16": rms_norm_case,
    "column_stats": column_stats_case,
    "argmax": argmax_case,
    "cumsum": cumsum_case,
    "dropout_philox": dropout_case,
    "atomics_scatter": atomics_case,
    "atomics_lock": lock_case,
    "transpose_f16": transpose_case,
    "quantise_fp8": fp8_case,
    "asm_and_call": asm_case,
    "print_assert": print_case,
    "matmul_f16_64x64": matmul_case(F16, (80, 64, 96), (64, 64, 32), small_buffers=False, lines=True, num_warps=4),
    "matmul_f16_128x128": matmul_case(F16, (80, 96, 96), (128, 128, 64), transposed=True, num_warps=4, waves_per_eu=2),
    "matmul_bf16_32x64": matmul_case(
        np.uint16, (48, 64, 128), (32, 64, 64), small_buffers=False, num_warps=2, matrix_instr_nonkdim=16
    ),
    "matmul_f32_64x64": matmul_case(F32, (48, 64, 48), (64, 64, 16), small_buffers=False, num_warps=4),
    "matmul_i8_64x64": matmul_case(
        np.int8, (48, 64, 160), (64, 64, 64), transposed=True, small_buffers=False, num_warps=4
    ),
    "matmul_f16_256x256": matmul_case(F16, (80, 96, 80), (256, 256, 64), tags=HEAVY, num_warps=8),
    "matmul_f16_256x128_spill": matmul_case(
        F16, (80, 96, 80), (256, 128, 32), small_buffers=False, tags=HEAVY, num_warps=2
    ),
    "matmul_bf16_256x256_agpr": lambda rng: replace(
        matmul_case(
            np.uint16,
            (80, 96, 80),
            (256, 256, 64),
            transposed=True,
            lines=True,
            tags=HEAVY,
            num_warps=4,
            matrix_instr_nonkdim=16,
        )(rng),
        cpus=("gfx942",),
    ),
    "matmul_int4": int4_case,
    "attention_f16": attention_case(
        F16, 48, 96, 64, 64, 32, small_buffers=False, lines=True, num_warps=4, num_stages=1
    ),
    "attention_causal_bf16": attention_case(np.uint16, 80, 80, 64, 64, 64, causal=True, lines=True, num_warps=4),
    "attention_causal_d128": attention_case(
        F16, 48, 48, 128, 128, 64, causal=True, tags=HEAVY, num_warps=4, num_stages=1, waves_per_eu=2
    ),
}

if __name__ == "__main__":
    main(__doc__, CASES)
