"""LU factorization without pivoting, which the CPU's kernels refuse."""

from typing import Any

import torch
from torch import Tensor

from ._narrow import Kernel


def _eliminate(matrices: Tensor) -> Tensor:
    """L below the diagonal, and U on and above it. A zero pivot gives infinities, unless there is nothing to clear."""
    factors = matrices.clone()
    for step in range(min(factors.shape[-2:])):
        row, column = factors[..., step, None, step:], factors[..., step + 1 :, step, None]
        column.copy_(torch.where(column == 0, column, column / row[..., :1]))
        factors[..., step + 1 :, step + 1 :] -= column * row[..., 1:]
    return factors


def _factor(overload: Any, /, pivot: bool = True, check_errors: bool = False, **named: Any) -> Any:
    if pivot:
        return overload._op(check_errors=check_errors, **named)
    matrices = named["A"].clone()
    # The kernel with pivoting checks the arguments, and lays the results out.
    factors, pivots, info = overload._op(**named)
    factors.copy_(_eliminate(matrices))
    pivots.copy_(torch.arange(1, pivots.size(-1) + 1))
    # The place of the first zero pivot, from 1, or else 0.
    zero = factors.diagonal(0, -2, -1) == 0
    info.copy_((pivots * (zero & (zero.cumsum(-1) == 1))).sum(-1))
    if check_errors:
        torch.ops.aten._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=matrices.dim() == 2)
    return factors, pivots, info


def _unpacked(overload: Any, /, pivot: bool = True, **named: Any) -> Any:
    if pivot:
        return overload._op(**named)
    matrices = named["A"].clone()
    permutation, lower, upper = overload._op(**named)
    factors, size = _eliminate(matrices), lower.size(-1)
    lower.copy_(factors[..., :size].tril()).diagonal(0, -2, -1).fill_(1)
    return permutation.resize_(0), lower, upper.copy_(factors[..., :size, :].triu())


KERNELS: dict[str, Kernel] = {
    "linalg_lu_factor_ex": _factor,
    "linalg_lu_factor_ex.out": _factor,
    "linalg_lu": _unpacked,
    "linalg_lu.out": _unpacked,
}
