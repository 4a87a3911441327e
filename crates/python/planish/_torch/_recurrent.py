"""The fused step of an LSTM, which only a GPU has."""

from typing import Any

import torch
from torch import Tensor


def lstm_cell(cx: Tensor, **terms: Tensor | None) -> Any:
    """The terms of the gates are summed. The last result keeps the gates for the backward step."""
    sums = torch.stack(torch.broadcast_tensors(*(term for term in terms.values() if term is not None))).sum(0)
    admit, keep, candidate, emit = sums.chunk(4, 1)
    admit, keep, candidate, emit = gates = admit.sigmoid(), keep.sigmoid(), candidate.tanh(), emit.sigmoid()
    cy = keep * cx + admit * candidate
    return emit * cy.tanh(), cy, torch.cat(gates, 1)


def lstm_cell_backward(
    grad_hy: Tensor | None, grad_cy: Tensor | None, cx: Tensor, cy: Tensor, workspace: Tensor, has_bias: bool
) -> Any:
    if grad_hy is None and grad_cy is None:
        return None, None, None
    grad_hy, grad_cy = (torch.zeros_like(cy) if grad is None else grad for grad in (grad_hy, grad_cy))
    sigmoid, tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
    admit, keep, candidate, emit = workspace.chunk(4, 1)
    cell = tanh(grad_hy * emit, cy.tanh()) + grad_cy
    by_gate = (
        sigmoid(cell * candidate, admit),
        sigmoid(cell * cx, keep),
        tanh(cell * admit, candidate),
        sigmoid(grad_hy * cy.tanh(), emit),
    )
    gates = torch.cat(by_gate, 1)
    return gates, cell * keep, gates.sum(0) if has_bias else None
