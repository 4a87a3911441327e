"""GemLite: products with quantised weights. It has few kernels, and each is very different for each format."""

from collections.abc import Callable
from functools import partial

import gemlite
import torch
from gemlite import helper

from libraries.tensors import Workloads, below, fractions, normal

VARIANTS = 8
INPUTS, OUTPUTS, GROUP = 1024, 256, 64
#: The rows of the input for which each kernel is meant.
ROWS = {"GEMV": 1, "GEMV_REVSPLITK": 1, "GEMV_SPLITK": 1, "GEMM_SPLITK": 16, "GEMM": 128}

gemlite.set_autotune("fast")
# It prepares weights under torch.compile, which would record Inductor's kernels as its own.
torch.compiler.set_stance("force_eager")


def grouped(kind: type, bits: int, dtype: torch.dtype) -> torch.nn.Module:
    scales, zeros = (fractions(OUTPUTS * INPUTS // GROUP, 1, dtype=dtype) for _ in range(2))
    weights = below(1 << bits, OUTPUTS, INPUTS, dtype=torch.uint8)
    return kind(dtype=dtype).from_weights(weights, scales / 16, zeros * (1 << bits))


def converted(kind: type, dtype: torch.dtype) -> torch.nn.Module:
    return kind(dtype=dtype).from_linear(torch.nn.Linear(INPUTS, OUTPUTS, dtype=dtype).cuda())


def multiply(make: Callable[[torch.dtype], torch.nn.Module], dtype: torch.dtype, kernel: str) -> None:
    make(dtype).forward_manual(normal(dtype, ROWS[kernel], INPUTS, scale=0.1), kernel)


FORMATS = {
    "w4": (partial(grouped, helper.A16W4_HQQ_INT, 4), torch.float16, "GEMM GEMM_SPLITK GEMV GEMV_REVSPLITK"),
    "w2": (partial(grouped, helper.A16W2_HQQ_INT, 2), torch.bfloat16, "GEMM GEMM_SPLITK GEMV_REVSPLITK"),
    "w1": (partial(grouped, helper.A16W1_HQQ_INT, 1), torch.float16, "GEMM_SPLITK GEMV"),
    "w8": (partial(converted, helper.A16W8_INT8), torch.float16, "GEMM GEMM_SPLITK GEMV_SPLITK"),
    "int8": (partial(converted, helper.A8W8_int8_dynamic), torch.float16, "GEMM GEMM_SPLITK GEMV_SPLITK"),
    "fp8": (partial(converted, helper.A8W8_fp8_dynamic), torch.bfloat16, "GEMM GEMM_SPLITK"),
    "mxfp4": (partial(converted, helper.A16W4_MXFP), torch.bfloat16, "GEMM GEMM_SPLITK"),
    "a4w4": (partial(converted, helper.A4W4_MXFP_dynamic), torch.bfloat16, "GEMM_SPLITK"),
}
WORKLOADS: Workloads = {
    f"{name}_{kernel.lower()}": partial(multiply, make, dtype, kernel)
    for name, (make, dtype, kernels) in FORMATS.items()
    for kernel in kernels.split()
}
