"""Triton kernels on the device's tensors, launched by hand and by `torch.compile`."""

import copy
import os
from types import SimpleNamespace

import pytest
import torch
import triton
import triton.language as tl
from torch import nn
from torch.nn import functional
from torch.testing import assert_close


@triton.jit
def scale(source, target, size, factor, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + index, tl.load(source + index, index < size) * factor, index < size)


tuned_scale = triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["size"])(scale)


def tripled(x):
    result = torch.empty_like(x)
    tuned_scale[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, result, x.numel(), 3.0)
    return result


@torch.library.triton_op("planish_tests::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    result = torch.empty_like(x)
    torch.library.wrap_triton(scale)[(triton.cdiv(x.numel(), 64),)](x, result, x.numel(), 2.0, 64)
    return result


doubled.register_autograd(lambda context, gradient: doubled(gradient.contiguous()))


def test_a_kernel_works_in_place_on_a_view(launched):
    x = torch.arange(6.0, device=triton.runtime.driver.active.get_active_torch_device())
    scale[(1,)](x[4:], x[1:], 2, 10.0, 64)
    assert x.is_cuda and x.tolist() == [0, 40, 50, 3, 4, 5] and launched() == ["scale"]


def test_a_kernel_takes_an_object_that_only_knows_an_address():
    x = torch.arange(4.0, device="cuda")
    upper_half = SimpleNamespace(dtype=x.dtype, data_ptr=x[2:].data_ptr, untyped_storage=x.untyped_storage)
    result = torch.empty(2, device="cuda")
    scale[(1,)](upper_half, result, 2, 10.0, 64)
    assert result.tolist() == [20, 30]


def test_a_tensor_of_the_host_is_refused_as_on_a_gpu():
    with pytest.raises(ValueError, match="source is on cpu"):
        tripled(torch.ones(4))


def test_a_kernel_follows_a_table_of_pointers():
    @triton.jit
    def number(table):
        row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.int32))
        tl.store(row + tl.arange(0, 2), tl.program_id(0) + 1)

    rows = [torch.zeros(2, dtype=torch.int32, device="cuda") for _ in range(3)]
    number[(3,)](torch.tensor([row.data_ptr() for row in rows], device="cuda"))
    assert [row.tolist() for row in rows] == [[1, 1], [2, 2], [3, 3]]


def test_a_triton_operator_runs_backward(launched):
    x = torch.ones(70, device="cuda", requires_grad=True)
    doubled(x).square().sum().backward()
    assert x.grad.tolist() == [8] * 70 and set(launched()) == {"scale"}


def test_compiled_code_launches_the_users_kernels_and_its_own(launched):
    x = torch.arange(100.0, device="cuda")
    assert_close(torch.compile(lambda x: doubled(tripled(x + 1)) - 1, fullgraph=True)(x), 6 * x + 5)
    assert {name.partition("_")[0] for name in launched()} == {"scale", "triton"}


def test_compiled_code_may_break_its_graph_and_ask_for_cuda_graphs(launched):
    @torch.compile(mode="reduce-overhead")
    def function(x, generator):
        assert x.is_cuda
        y = x.sin()
        torch.rand(1, device="cuda", generator=generator.manual_seed(1))
        return torch.compiler.disable(tripled, recursive=False)(y).sum()

    for value in range(3):
        x = torch.full((10,), float(value), device="cuda")
        assert_close(function(x, torch.Generator("cuda")), 30 * x[0].sin())
    assert len(launched()) == 3
    torch.compiler.reset()


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.mix, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x):
        query, key, value = self.mix(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def test_a_compiled_transformer_block_trains_as_the_eager_one_on_the_host(launched):
    torch.manual_seed(0)
    block, batches, targets = Block(32, 2), torch.randn(3, 2, 16, 32), torch.randint(32, (3, 32))

    def train(device, wrap):
        model, losses = copy.deepcopy(block).to(device), []
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
        loss_of = wrap(lambda batch, target: functional.cross_entropy(model(batch).flatten(0, 1), target))
        for batch, target in zip(batches.to(device), targets.to(device), strict=True):
            optimizer.zero_grad()
            losses.append(loss_of(batch, target))
            forward = len(launched())
            losses[-1].backward()
            assert device == "cpu" or len(losses) > 1 or 3 < forward < len(launched()) - 3
            optimizer.step()
        return [tensor.detach().cpu() for tensor in (*losses, *model.parameters())]

    assert_close(train("cuda", torch.compile(fullgraph=True)), train("cpu", lambda function: function))
    assert all(name.startswith("triton_") for name in launched())


def test_inductor_has_a_cache_of_its_own(pytestconfig):
    from torch._inductor.runtime.cache_dir_utils import cache_dir

    assert os.path.join("planish", pytestconfig.getoption("planish")) in cache_dir()
    assert cache_dir().count(os.path.join("planish", "gfx")) == 1
