"""Times the simulator on one thread, with its default checks.

It needs planish, built for release, with torch and Triton.

Usage: python simulator.py CPU
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import planish
import torch
import triton
import triton.language as tl

SIZE, TILE, DEPTH = 1024, 128, 64


def multiply(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, size: tl.tensor, tile: tl.constexpr, depth: tl.constexpr
) -> None:
    rows, columns = tl.program_id(0) * tile + tl.arange(0, tile), tl.program_id(1) * tile + tl.arange(0, tile)
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, size, depth):
        inner = start + tl.arange(0, depth)
        left, right = tl.load(a + rows[:, None] * size + inner), tl.load(b + inner[:, None] * size + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * size + columns, total.to(tl.float16))


def bump(x: tl.tensor) -> None:
    at = x + tl.arange(0, 256)
    tl.store(at, tl.load(at) + 1)


def seconds(call: Callable[[], object], repeats: int) -> float:
    """The median CPU time, after a first call that compiles."""

    def once() -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    call()
    return statistics.median(once() for _ in range(repeats))


def time_product(device: str) -> float:
    a, b = torch.randn(2, SIZE, SIZE, dtype=torch.float16, device=device)
    c, kernel = torch.empty_like(a), triton.jit(multiply)[(SIZE // TILE, SIZE // TILE)]
    taken = seconds(lambda: kernel(a, b, c, SIZE, TILE, DEPTH), 3)
    torch.testing.assert_close(c.float(), a.float() @ b.float(), rtol=2e-3, atol=2e-3)
    return taken


def main() -> None:
    if os.environ.get("TRITON_INTERPRET"):
        print(time_product("cpu"))
        return
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    environment = {**os.environ, "TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
    interpreted = float(subprocess.check_output([sys.executable, __file__], env=environment))
    planish.use(sys.argv[1], threads=1)
    simulated = time_product("cuda")
    print(f"product: {simulated:.2f} s; interpreter: {interpreted:.2f} s, {interpreted / simulated:.1f} times as long")
    large, kernel = torch.zeros(1 << 28, device="cuda"), triton.jit(bump)[(1,)]
    print(f"small launch on a tensor of 1 GiB: {1000 * seconds(lambda: kernel(large), 51):.2f} ms")


if __name__ == "__main__":
    main()
