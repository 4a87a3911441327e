"""An ordinary script for a GPU, which says nothing of planish."""

import torch
import triton
import triton.language as tl


@triton.jit
def double(x, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(x + i, 2 * tl.load(x + i))


x = torch.arange(4, device="cuda")
double[(1,)](x, N=4)
print(x)
