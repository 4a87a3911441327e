"""Ordinary tests of two Triton kernels. The second kernel has a race, so its test fails on the simulator."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_rows(rows, total, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.atomic_add(total + i, tl.load(rows + tl.program_id(0) * N + i))


@triton.jit
def add_rows_racing(rows, total, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(total + i, tl.load(total + i) + tl.load(rows + tl.program_id(0) * N + i))


def check(kernel):
    rows, total = torch.rand(8, 256, device="cuda"), torch.zeros(256, device="cuda")
    kernel[(8,)](rows, total, N=256)
    torch.testing.assert_close(total, rows.sum(0))


def test_with_an_atomic():
    check(add_rows)


def test_without_one():
    check(add_rows_racing)
