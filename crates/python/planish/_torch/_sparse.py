"""Sparse tensors. Each is made of dense ones, so it crosses between the host and the device as they do."""

from collections.abc import Callable

import torch
from torch import Tensor

from . import _c10

aten = torch.ops.aten

#: These only put parts together or ask about them, so the CPU's kernels serve any device.
DESCRIBING = {"_nnz", "sparse_dim", "dense_dim", "_dimI", "_dimV", "is_coalesced", "_coalesced_"}
DESCRIBING |= {"_sparse_coo_tensor_with_dims", "_sparse_coo_tensor_with_dims_and_tensors"}


def _parts(tensor: Tensor) -> tuple[Tensor, ...]:
    if tensor.is_sparse:
        return tensor._indices(), tensor._values()
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    return tensor.ccol_indices(), tensor.row_indices(), tensor.values()


def rebuild(tensor: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    """The same tensor, from what `move` makes of each part."""
    parts = [move(part) for part in _parts(tensor)]
    options = {"dtype": tensor.dtype, "layout": tensor.layout, "device": parts[0].device}
    if tensor.is_sparse:
        return aten._sparse_coo_tensor_unsafe(*parts, tensor.shape, is_coalesced=tensor.is_coalesced(), **options)
    return aten._sparse_compressed_tensor_unsafe(*parts, tensor.shape, **options)


def assign(tensor: Tensor, source: Tensor) -> None:
    """Give a tensor the shape and the parts of another."""
    if tensor.is_sparse:
        tensor.data = source
    else:
        _c10.set_compressed_parts(tensor, _parts(source), source.shape)
