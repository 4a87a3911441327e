import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, size, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + i, mask=i < size) + tl.load(y + i, mask=i < size)
    tl.store(out + i, total)  # The mask is missing.


@pytest.mark.parametrize("size", [1024, 1000])
def test_add(size):
    x, y, out = (torch.rand(size, device="cuda") for _ in range(3))
    add[(triton.cdiv(size, 256),)](x, y, out, size, BLOCK=256)
    torch.testing.assert_close(out, x + y)
