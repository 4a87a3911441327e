"""PyTorch's own operators on the simulated device."""

import copy
import gc
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import planish
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

GPU = torch.device("cuda", 0)
# As libraries do, before any test runs.
PROPERTIES = torch.cuda.get_device_properties(0)


@pytest.mark.parametrize("device", ["cuda", "cuda:0", 0, torch.device("cuda")])
def test_a_tensor_knows_its_device(device):
    for x in torch.arange(3, device=device), torch.tensor([0, 1, 2], device=device), torch.arange(3).to(device):
        assert type(x) is torch.Tensor and x.is_cuda and x.device == GPU and (x + 1)[1:].device == GPU
        assert x.tolist() == [0, 1, 2] and repr(x) == "tensor([0, 1, 2], device='cuda:0')"
    assert not torch.arange(3).is_cuda


def test_a_move_copies_and_staying_does_not():
    host = torch.zeros(2)
    there = host.cuda()
    back = there.cpu()
    there += 1
    assert host.tolist() == back.tolist() == [0, 0] and there.tolist() == [1, 1]
    assert there.cuda() is there and there.to("cuda") is there
    assert host.pin_memory().to("cuda", non_blocking=True).to("cpu", non_blocking=True).tolist() == [0, 0]


def test_pinned_memory_is_known():
    host = torch.zeros(4)
    assert host.pin_memory()[1:].is_pinned() and torch.empty(4, pin_memory=True).is_pinned()
    assert not any(x.is_pinned() for x in (host, host.cuda(), host.pin_memory().clone()))


def test_what_fails_on_a_gpu_fails():
    x = torch.ones(2, 2, device="cuda")
    for mixed in lambda: x + torch.ones(2), lambda: torch.cat([x, torch.ones(2, 2)]), lambda: nn.Linear(2, 2)(x):
        with pytest.raises(RuntimeError, match="same device"):
            mixed()
    with pytest.raises(TypeError, match="numpy"):
        x.numpy()
    with pytest.raises(RuntimeError, match="no cuda:1"):
        x.to("cuda:1")
    with pytest.raises(RuntimeError, match="dtype"):
        x.half() @ x
    assert (x[torch.tensor([1])] * torch.tensor(3.0)).tolist() == [[3, 3]]


def test_an_operator_on_lists_takes_both_devices():
    tensors = [torch.zeros(2, device="cuda"), torch.zeros(2)]
    torch._foreach_add_(tensors, 1)
    assert [(x.is_cuda, x.tolist()) for x in torch._foreach_mul(tensors, 2)] == [(True, [2, 2]), (False, [2, 2])]


def test_views_share_memory_even_when_it_moves():
    x = torch.arange(4.0, device="cuda")
    view = x[1:3]
    x.resize_(100_000)[2] = 7
    assert view.tolist() == [1, 7] and view.data_ptr() == x.data_ptr() + 4
    out = torch.empty(0, device="cuda")
    assert torch.add(view, 1, out=out) is out and out.tolist() == [2, 8]
    out.set_(x.untyped_storage(), 1, (2,))[0] = 5
    assert view.tolist() == [5, 7]
    x.untyped_storage().resize_(0)
    assert view.untyped_storage().nbytes() == 0


def test_lazy_conjugates_and_wrapped_numbers():
    z = torch.tensor([[1 + 2j]], device="cuda")
    assert (z.conj() @ z).item() == 5 and z.conj().imag.cpu().item() == -2
    x = torch.tensor([5], device="cuda", dtype=torch.int8)
    assert_close((x % 3).cpu(), x.cpu() % 3)
    assert_close((x % 1.5).cpu(), x.cpu() % 1.5)


def test_copies_and_files_keep_the_device():
    x = torch.arange(6.0, device="cuda")[2:]
    file = io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    for other in copy.deepcopy(x), pickle.loads(pickle.dumps(x)), torch.load(file):
        assert other.is_cuda and other.tolist() == [2, 3, 4, 5] and other.data_ptr() != x.data_ptr()


class Attention(nn.Module):
    def forward(self, x):
        mask = torch.ones(6, 6, dtype=torch.bool, device=x.device).tril()
        return functional.scaled_dot_product_attention(x, x, x, mask)


@pytest.mark.parametrize(
    "layer",
    [nn.Linear(8, 3), nn.Conv1d(6, 6, 3, groups=6), nn.BatchNorm1d(6), nn.LayerNorm(8), nn.RMSNorm(8), Attention()]
    + [nn.GRU(8, 4), nn.LSTM(8, 4)],
    ids=lambda layer: type(layer).__name__,
)
def test_a_layer_learns_as_on_the_host(layer):
    x = torch.randn(2, 6, 8, generator=torch.Generator().manual_seed(1))

    def step(device):
        model, given = copy.deepcopy(layer).to(device), x.to(device, copy=True).requires_grad_()
        result = model(given)[0]
        result.sin().sum().backward()
        tensors = [result, given.grad, *(parameter.grad for parameter in model.parameters())]
        assert all(tensor.device.type == device for tensor in tensors)
        return [tensor.cpu() for tensor in tensors]

    assert_close(step("cuda"), step("cpu"))


def test_other_threads_have_the_device():
    def gradient(scale):
        x = torch.ones(2, device="cuda", requires_grad=True)
        (x * x * scale).sum().backward()
        return x.grad.device, x.grad.tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(gradient, [1, 2])) == [(GPU, [2, 2]), (GPU, [4, 4])]


def test_autocast_follows_the_rules_of_a_gpu():
    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(context, x):
            return x @ x

    x = torch.ones(2, 2, device="cuda", requires_grad=True)
    with torch.autocast("cuda"):
        product = x @ x
        assert product.dtype == torch.float16 and (x.cpu() @ x.cpu()).dtype == torch.float32
        assert product.softmax(0).dtype == Square.apply(product).dtype == torch.float32
        product.log_softmax(0)[0, 0].backward()
    assert x.grad.tolist() == [[0.5, 0.5], [-0.5, -0.5]]
    assert torch.mm(product.detach(), product.detach(), out_dtype=torch.float32).dtype == torch.float32


def test_empty_memory_can_be_poisoned():
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.empty(3, device="cuda").isnan().all()
    finally:
        torch.use_deterministic_algorithms(False)


def test_modes_hold():
    with torch.device("cuda"):
        assert nn.Linear(2, 2).weight.is_cuda and torch.rand(2).is_cuda
    with torch.inference_mode():
        assert torch.ones(1, device="cuda").is_inference()
    assert not torch.ones(1, device="cuda").is_inference()
    assert torch.vmap(torch.func.grad(torch.square))(torch.arange(3.0, device="cuda")).tolist() == [0, 2, 4]


def test_a_custom_operator_takes_its_cuda_kernel():
    @torch.library.custom_op("planish_tests::where_am_i", mutates_args=(), device_types="cpu")
    def where_am_i(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    where_am_i.register_kernel("cuda")(lambda x: x + 2)
    assert where_am_i(torch.zeros(())).item() == 1 and where_am_i(torch.zeros((), device="cuda")).item() == 2


def test_a_library_may_replace_an_operator_and_fall_back():
    composite, calls = torch._C.DispatchKeySet(torch._C.DispatchKey.CompositeExplicitAutograd), []

    def copy_(target, source, non_blocking=False):
        calls.append(source.device.type)
        return torch.ops.aten.copy_.default.redispatch(composite, target, source)

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("copy_", copy_, "CUDA")
        x = torch.ones(2).cuda()
    assert x.cpu().tolist() == [1, 1] and calls == ["cpu"]


def test_narrow_types_are_rounded_once():
    x = torch.ones(1, dtype=torch.bfloat16, device="cuda")
    assert_close(torch.add(x, x, alpha=-0.999), x * 0.001)
    assert_close(x.clone().sub_(x, alpha=0.999), x * 0.001)
    x = torch.linspace(0.5, 1.5, 64, device="cuda").bfloat16().view(8, 8)
    for function in lambda x: x + 0.3, lambda x: 0.3 - x, lambda x: x.log_softmax(1), lambda x: x.prod(0):
        assert torch.equal(function(x), function(x.float()).bfloat16())
    for scaled in torch.ops.aten.mul_.Scalar(x.clone(), 0.3), torch.mul(0.3, x), x * 0.3:
        assert torch.equal(scaled, (x.float() * 0.3).bfloat16())
    assert torch.equal(torch.div(0.3, x), (torch.div(0.3, x.float())).bfloat16())
    assert x.prod(0, dtype=torch.float32).dtype == (x + x.float()).dtype == torch.float32


def test_types_that_only_a_gpu_takes():
    x = torch.tensor([0, 3, 3], device="cuda")
    assert x.histc(2).tolist() == [1, 2] and x.bool().median().item() is True
    assert functional.avg_pool3d(x.half().view(1, 1, 1, 3), (1, 1, 3)).tolist() == [[[[2]]]]


def test_seeds_repeat_and_leave_the_host_alone():
    def draw(**keywords):
        return torch.rand(4, device="cuda", **keywords).tolist()

    torch.manual_seed(5)
    host = torch.get_rng_state()
    first, state = draw(), torch.cuda.get_rng_state()
    assert state.view(torch.int64).tolist() == [5, 4]
    second = draw()
    functional.dropout(torch.ones(4, device="cuda"))
    assert first != second and torch.equal(host, torch.get_rng_state())
    torch.cuda.set_rng_state(state)
    assert draw() == second

    generator = torch.Generator("cuda").manual_seed(5)
    assert isinstance(generator, torch.Generator) and isinstance(torch.default_generator, torch.Generator)
    assert generator.device.type == "cuda" and draw(generator=generator) == first
    assert draw(generator=copy.deepcopy(generator)) == second
    with pytest.raises(RuntimeError, match="generator"):
        draw(generator=torch.Generator())


def test_a_checkpoint_drops_the_same_elements_again():
    x = torch.ones(64, device="cuda", requires_grad=True)
    result = checkpoint(functional.dropout, x, use_reentrant=False)
    result.sum().backward()
    assert torch.equal(result, x.grad) and 0 < result.count_nonzero() < 64


def test_the_gpu_describes_itself(pytestconfig):
    cpu = pytestconfig.getoption("planish")
    assert torch.version.hip and not torch.version.cuda and torch.cuda.is_bf16_supported()
    assert torch.cuda.is_available() and torch.cuda.device_count() == torch.accelerator.device_count() == 1
    assert PROPERTIES.gcnArchName == cpu and PROPERTIES.warp_size == (64 if cpu.startswith("gfx9") else 32)
    assert torch.accelerator.current_accelerator().type == "cuda"
    with torch.cuda.device(0):
        assert torch.cuda.current_device() == torch.accelerator.current_device_index() == 0


@pytest.mark.parametrize("module", [torch.cuda, torch])
def test_streams_and_events(module):
    stream, (start, end) = module.Stream(), (module.Event(enable_timing=True) for _ in range(2))
    start.record()
    with stream:
        assert torch.cuda.current_stream() == torch.accelerator.current_stream() == stream
        torch.ones(1, device="cuda").record_stream(stream)
    stream.record_event(end).synchronize()
    torch.cuda.current_stream().wait_stream(stream)
    torch.accelerator.synchronize()
    assert torch.cuda.current_stream() == torch.cuda.default_stream() != stream and start.elapsed_time(end) > 0


def test_memory_is_counted_and_freed():
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    view = torch.empty(1000, device="cuda")[:1]
    assert torch.cuda.memory_allocated() == torch.accelerator.memory_allocated() == before + 4000
    del view
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 4000)
    assert torch.cuda.mem_get_info() == (PROPERTIES.total_memory - before, PROPERTIES.total_memory)


def test_what_is_not_simulated_is_refused_by_name():
    with pytest.raises(planish.Error, match="CUDA graphs"):
        torch.cuda.CUDAGraph()
    with pytest.raises(planish.Error, match="nested"):
        torch._nested_tensor_from_mask(torch.ones(1, 2, 2, device="cuda"), torch.ones(1, 2, device="cuda").bool())
