"""Operators and arguments that PyTorch has only on a GPU, against what its other operators give on the CPU."""

import planish
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def flash(query, key, value, **options):
    return aten._scaled_dot_product_flash_attention(query, key, value, **options)[:2]


def flash_by_position(query, key, value, is_causal=False, dropout_p=0.0, **options):
    inputs = [tensor.transpose(1, 2) for tensor in (query, key, value)]
    lengths = query.size(2), key.size(2)
    results = aten._flash_attention_forward(*inputs, None, None, *lengths, dropout_p, is_causal, False, **options)
    return results[0].transpose(1, 2), results[1]


def efficient(query, key, value, bias=None, **options):
    return aten._scaled_dot_product_efficient_attention(query, key, value, bias, True, **options)[:2]


def attention_inputs(queries=5, keys=5, key_heads=4, dtype=torch.float16):
    shapes = (2, 4, queries, 8), (2, key_heads, keys, 8), (2, key_heads, keys, 8)
    return [torch.randn(shape, dtype=dtype, device="cuda", requires_grad=True) for shape in shapes]


def on_cpu(tensors):
    return [tensor.detach().cpu().double().requires_grad_() for tensor in tensors]


def assert_same_with_gradients(result, inputs, expected, references, tolerance):
    gradient = torch.randn_like(result)
    ours = result, *torch.autograd.grad(result, inputs, gradient)
    theirs = expected, *torch.autograd.grad(expected, references, gradient.cpu().double())
    assert all(tensor.is_cuda and tensor.dtype == inputs[0].dtype for tensor in ours)
    assert_close([tensor.cpu().double() for tensor in ours], theirs, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("operator", [flash, flash_by_position, efficient])
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(("queries", "keys", "key_heads", "scale"), [(5, 5, 4, None), (3, 7, 2, 0.5), (7, 3, 1, None)])
def test_fused_attention(operator, is_causal, queries, keys, key_heads, scale):
    inputs = attention_inputs(queries, keys, key_heads)
    state = torch.cuda.get_rng_state()
    out, logsumexp = operator(*inputs, is_causal=is_causal, scale=scale)
    assert torch.equal(state, torch.cuda.get_rng_state())

    seen = torch.ones(queries, keys, dtype=torch.bool)
    if is_causal:
        seen = seen.tril(0 if operator is efficient else keys - queries)
    query, key, _ = references = on_cpu(inputs)
    expected = functional.scaled_dot_product_attention(*references, seen, scale=scale, enable_gqa=True)
    assert_same_with_gradients(out, inputs, expected, references, 3e-3)
    scores = query @ key.repeat_interleave(4 // key_heads, 1).mT * (scale or 8**-0.5)
    assert_close(logsumexp.cpu(), (scores.exp() * seen).sum(3).log().where(seen.any(1), torch.inf).float())


def test_efficient_attention_adds_a_bias():
    bias = torch.randn(2, 1, 3, 7, device="cuda")
    bias[0, 0, 1], bias[..., 2] = -torch.inf, -torch.inf
    inputs = [*attention_inputs(3, 7, dtype=torch.float32), bias.requires_grad_()]
    references = on_cpu(inputs)
    expected = functional.scaled_dot_product_attention(*references)
    assert_same_with_gradients(efficient(*inputs)[0], inputs, expected, references, 1e-5)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "operator",
    [flash, flash_by_position, efficient, lambda *x: aten._scaled_dot_product_efficient_attention(*x, None, False)[:2]],
)
def test_attention_has_the_layout_that_compilers_expect(operator, transposed):
    def layouts():
        x = torch.ones(2, 3, 5, 8, dtype=torch.bfloat16, device="cuda")
        x = x.transpose(1, 2) if transposed else x
        return [(result.shape, result.stride(), result.dtype) for result in operator(x, x, x)]

    with FakeTensorMode():
        expected = layouts()
    assert layouts() == expected


def test_attention_refuses_what_it_does_not_compute():
    query, key, value = inputs = attention_inputs()
    ones = torch.ones(4, device="cuda")
    for operator, name, given in [
        *((operator, "dropout_p", 0.1) for operator in (flash, flash_by_position, efficient)),
        (flash, "return_debug_mask", True),
        (flash_by_position, "window_size_left", 0),
        (flash_by_position, "alibi_slopes", ones),
        (flash_by_position, "seqused_k", ones[:2].int()),
    ]:
        with pytest.raises(planish.Error, match=name):
            operator(*inputs, **{name: given})
    starts = torch.tensor([0, 4], dtype=torch.int32, device="cuda")
    with pytest.raises(planish.Error, match="cum_seq_q"):
        aten._flash_attention_forward(query[0], key[0], value[0], starts, starts, 4, 4, 0.0, False, False)
    with pytest.raises(RuntimeError, match=r"not torch\.float32"):
        flash(*attention_inputs(dtype=torch.float32))
    with pytest.raises(RuntimeError, match="do not fit"):
        flash(query, key[:1], value[:1])


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("library", ["cudnn", "miopen"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_library_s_convolution(rank, library, transposed):
    shapes = [(2, 4, *[6] * rank), (4, 2, *[2] * rank)] + [(4,)] * (library == "miopen")
    inputs = [torch.randn(shape, device="cuda", requires_grad=True) for shape in shapes]
    options = {"padding": [1] * rank, "stride": [2] * rank, "dilation": [3] * rank, "groups": 2}
    options |= {"output_padding": [1] * rank} if transposed else {}
    hints = {"benchmark": False, "deterministic": True} | ({"allow_tf32": False} if library == "cudnn" else {})
    form = "_transpose" if transposed else ""
    result = getattr(torch, f"{library}_convolution{form}")(*inputs, **options, **hints)
    references = on_cpu(inputs)
    expected = getattr(functional, f"conv{form}{rank}d")(*references, **options)
    assert_same_with_gradients(result, inputs, expected, references, 1e-4)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("shape", [(4, 4), (2, 3, 5), (2, 5, 3), (0, 3)])
def test_lu_without_pivoting(shape, dtype):
    matrices = torch.randn(shape, dtype=dtype, device="cuda")
    permutation, lower, upper = torch.linalg.lu(matrices, pivot=False)
    assert permutation.shape == (0,) and lower.equal(lower.tril()) and upper.equal(upper.triu())
    assert_close(lower @ upper, matrices)
    out = torch.linalg.lu_factor_ex(matrices)
    assert_close(torch.linalg.lu_factor_ex(matrices, pivot=False, out=out), out)
    assert_close(torch.linalg.lu_factor_ex(matrices, pivot=False), out)
    identity, *factors = torch.lu_unpack(out.LU, out.pivots)
    assert_close(factors, [lower, upper])
    assert (identity.diagonal(0, -2, -1) == 1).all() and not out.info.any()


def test_lu_without_pivoting_reports_the_first_zero_pivot():
    matrices = torch.tensor([[[1.0, 2], [3, 4]], [[1, 2], [2, 4]], [[0, 1], [1, 0]], [[0, 0], [0, 0]]], device="cuda")
    factors, _, info = torch.linalg.lu_factor_ex(matrices, pivot=False)
    assert info.tolist() == [0, 2, 1, 1] and factors[0].tolist() == [[1, 2], [3, -2]]
    assert factors.isfinite().flatten(1).all(1).tolist() == [True, True, False, True]
    with pytest.raises(RuntimeError, match="zero"):
        torch.linalg.lu_factor_ex(matrices[2], pivot=False, check_errors=True)


def test_smooth_l1_with_no_beta_has_no_gradient_at_the_target():
    x = torch.tensor([-2.0, 0, 3], device="cuda")
    for beta, middle in (0.0, torch.nan), (1.0, 0):
        gradient = aten.smooth_l1_loss_backward(torch.ones_like(x), x, torch.zeros_like(x), 0, beta)
        assert_close(gradient.cpu(), torch.tensor([-1.0, middle, 1]), equal_nan=True)


@pytest.mark.parametrize("median", [torch.median, torch.nanmedian])
def test_an_empty_median_takes_any_type(median):
    empty = torch.empty(3, 0, 5, dtype=torch.complex64, device="cuda")
    values, indices = median(empty, 2)
    assert values.shape == indices.shape == (3, 0) and values.dtype == torch.complex64
    assert median(torch.tensor([[5, 1, 3]], device="cuda"), 1, keepdim=True).indices.tolist() == [[2]]
    with pytest.raises(IndexError, match="non-zero size"):
        median(empty, 1)


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device="cuda")


def image():
    return normal(2, 4, 3, 5).contiguous(memory_format=torch.channels_last)


def integers(*values):
    return torch.tensor(values, device="cuda")


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.fft.rfftn(normal(3, 4, 6), dim=(0, 1)),
        lambda: torch.linalg.svd(normal(4, 5)),
        lambda: torch.linalg.eig(normal(4, 4)),
        lambda: torch.nonzero_static(normal(3, 4), size=5),
        lambda: functional.pixel_shuffle(image(), 2),
        lambda: aten.reflection_pad2d(image(), [1, 1, 1, 1]),
        lambda: aten.native_batch_norm(image().half(), None, None, None, None, True, 0.1, 1e-5)[1:],
        lambda: aten.native_batch_norm(image(), None, None, normal(4), normal(4), False, 0.1, 1e-5)[1:],
        lambda: aten._embedding_bag(normal(5, 3), integers(1, 2, 3, 4), integers(0, 1)),
        lambda: aten._embedding_bag(normal(5, 3), integers(1, 2), integers(0, 1, 2), mode=2, include_last_offset=True),
    ],
)
def test_results_have_the_layout_that_compilers_expect(call):
    def layouts():
        return [(result.shape, result.stride(), result.dtype) for result in tree_leaves(call())]

    with FakeTensorMode():
        expected = layouts()
    assert layouts() == expected


def agrees_with_cpu(function, *inputs):
    def outcome(tensors):
        result = function(*tensors)
        return result, *torch.autograd.grad(result.square().sum(), tensors)

    found = outcome([tensor.requires_grad_() for tensor in inputs])
    assert_close([tensor.cpu().double() for tensor in found], list(outcome(on_cpu(inputs))), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("last", [False, True])
def test_embedding_bags(mode, last):
    def bags(weight):
        indices, offsets = integers(1, 2, 0, 4, 1).to(weight.device), integers(0, 1, 1, 5).to(weight.device)
        return functional.embedding_bag(indices, weight, offsets, mode=mode, include_last_offset=last, padding_idx=0)

    agrees_with_cpu(bags, normal(5, 3))


def test_an_embedding_bag_tells_where_each_index_went():
    _, bags, sizes, _ = aten._embedding_bag(normal(5, 3), integers(1, 2, 3, 4), integers(0, 1, 1))
    assert bags.tolist() == [0, 2, 2, 2]
    assert sizes.tolist() == [1, 0, 3]


@pytest.mark.parametrize("training", [False, True])
def test_batch_norm_in_a_narrow_type(training):
    narrow, wide = (torch.nn.BatchNorm2d(4).train(training).to(dtype) for dtype in (torch.half, torch.float))
    x = image().half().requires_grad_()
    y = x.detach().cpu().float().requires_grad_()
    results = narrow.cuda()(x), wide(y)
    for result in results:
        result[0].square().sum().backward()
    found = results[0], x.grad, narrow.weight.grad, narrow.running_var
    assert {tensor.dtype for tensor in found} == {torch.half}
    expected = results[1], y.grad, wide.weight.grad, wide.running_var
    assert_close(tuple(tensor.cpu().float() for tensor in found), expected, rtol=4e-3, atol=4e-3)


def test_depthwise_convolution():
    x, weight, bias = image(), normal(8, 1, 2, 2), normal(8)
    found = aten._conv_depthwise2d(x, weight, [2, 2], bias, [1, 2], [1, 0], [1, 1])
    assert_close(found.cpu(), functional.conv2d(x.cpu(), weight.cpu(), bias.cpu(), [1, 2], [1, 0], groups=4))


@pytest.mark.parametrize("results", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_the_fused_step_of_an_lstm(results):
    def step(x, h, c, x_weight, h_weight, *biases):
        if x.is_cuda:
            return torch.cat(aten._thnn_fused_lstm_cell(x @ x_weight.T, h @ h_weight.T, c, *biases)[results])
        return torch.cat(torch.lstm_cell(x, (h, c), x_weight, h_weight, *biases)[results])

    agrees_with_cpu(
        step, normal(2, 5), normal(2, 3), normal(2, 3), normal(12, 5), normal(12, 3), normal(12), normal(12)
    )


def test_masked_scale():
    assert aten._masked_scale(integers(1, 2, 3).half(), integers(1, 0, 1).byte(), 0.5).tolist() == [0.5, 0, 1.5]


def test_the_sign_of_a_complex_number_has_two_independent_parts():
    signs = torch.tensor([complex(torch.inf, 1), 0, 3 - 4j], device="cuda").sgn()
    assert_close(torch.view_as_real(signs).cpu(), torch.tensor([[torch.nan, 0], [0, 0], [0.6, -0.8]]), equal_nan=True)
    assert integers(-3, 0, 2).sgn().tolist() == [-1, 0, 1]
