"""Quantized, sparse and nested tensors on the device. The same steps on the CPU give the right values."""

import copy
import io

import pytest
import torch
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning")

DENSE = (torch.arange(24.0).reshape(4, 6) % 5 - 1).relu()


def saved(x):
    file = io.BytesIO()
    torch.save(x, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def assert_alike(steps):
    expected, actual = list(steps("cpu")), list(steps("cuda"))
    assert all(x.is_cuda for x in actual)
    assert_close([x.cpu() for x in actual], expected)


QUANTIZERS = {
    "tensor": lambda x: torch.quantize_per_tensor(x, 0.25, -3, torch.qint8),
    "channel": lambda x: torch.quantize_per_channel(
        x, torch.arange(1, 5, device=x.device) / 8, torch.arange(4, device=x.device), 0, torch.quint8
    ),
}


@pytest.mark.parametrize("quantize", QUANTIZERS.values(), ids=QUANTIZERS)
def test_quantized(quantize):
    def steps(device):
        for q in quantize(DENSE.to(device)), quantize(DENSE).to(device):
            yield from (q, q.clone(), q.int_repr(), q.dequantize(), q.unsqueeze(0), copy.deepcopy(q), saved(q))

    assert_alike(steps)


def test_a_quantized_view_shares_memory_and_a_copy_takes_the_scale():
    def steps(device):
        q = QUANTIZERS["tensor"](DENSE.to(device))
        q[1].fill_(2.0)
        yield q.clone()
        yield q.copy_(torch.quantize_per_tensor(DENSE, 0.5, 7, torch.qint8))
        assert (q.q_scale(), q.q_zero_point()) == (0.5, 7)

    assert_alike(steps)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr], ids=str)
def test_sparse(layout):
    def sparse(x):
        return x.to_sparse(layout=layout, blocksize=(2, 2) if layout == torch.sparse_bsr else None)

    def steps(device):
        for x in sparse(DENSE.to(device)), sparse(DENSE).to(device):
            yield from (x.clone(), x.to_dense(), x * 2, x.t().clone(), saved(x))
            x.values().add_(1)
            yield x.to_dense()
            yield x.zero_().to_dense()

    assert_alike(steps)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_sparse_arithmetic(layout):
    def steps(device):
        dense = DENSE.to(device)
        x = dense.to_sparse(layout=layout)
        yield x @ dense.T
        yield x.add_((1 - dense).to_sparse(layout=layout)).to_dense()
        yield dense.clone().add_(x)

    assert_alike(steps)


def test_a_sparse_gradient_trains_an_embedding():
    def steps(device):
        table = nn.Embedding.from_pretrained(DENSE.to(device, copy=True), freeze=False, sparse=True)
        optimizer = torch.optim.SparseAdam(table.parameters(), lr=0.1)
        for rows in [0, 2, 2], [1, 2]:
            table(torch.tensor(rows, device=device)).square().sum().backward()
            assert table.weight.grad.is_sparse
            optimizer.step()
        yield table.weight.detach()

    assert_alike(steps)


@pytest.mark.parametrize("layout", [torch.jagged, torch.strided], ids=str)
def test_nested(layout):
    def steps(device):
        x = torch.nested.nested_tensor([DENSE[:1], DENSE[1:]], layout=layout, device=device)
        yield from (x.sin() * 2).unbind()
        yield (x + x).to_padded_tensor(9.0)
        yield from x.cpu().to(device).unbind()

    assert_alike(steps)


def test_a_narrow_sparse_tensor_is_scaled_in_place():
    sparse = torch.eye(2, dtype=torch.bfloat16, device="cuda").to_sparse()
    sparse.mul_(3).div_(2).add_(sparse.clone(), alpha=2)
    assert sparse.to_dense().tolist() == [[4.5, 0], [0, 4.5]]
