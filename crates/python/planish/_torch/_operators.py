"""ATen's CUDA kernels. Each runs the CPU's kernel on the same memory."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch._C._dynamo import eval_frame

from .._errors import Error
from . import _fused_attention, _generator, _kernels, _memory, _sparse
from ._memory import HOST, key_set
from ._narrow import Kernel

#: To pytest, an operator raises where it was called, as a real one does.
__tracebackhide__ = True
#: Composites that choose a kernel by the device themselves, without the dispatcher.
_BYPASSING = {"copy_", "convolution", "_convolution", "convolution_backward"}
#: The arguments that a GPU's kernel takes from the host too, as it does any tensor with no dimensions.
_FROM_HOST = {"copy_.self", "copy_.src", "qtensor", "indices", "batch_sizes", "scalars"}
_FROM_HOST |= {"targets", "input_lengths", "target_lengths"}
#: Autocast and the transforms have had their turn.
_ABOVE_KERNELS = key_set("AutocastCPU")
_NESTED_KERNEL = key_set("NestedTensorCPU")
_default_generator_lock = threading.Lock()
#: Registrations last as long as their library.
_library = torch._C._dispatch_library("IMPL", "aten", "")


class _Call:
    """Takes one call's arguments to the host, and its results back."""

    def __init__(self) -> None:
        #: Both by the host's object, which is kept so that its id stays its own.
        self.tensors: dict[int, tuple[Tensor, Tensor]] = {}
        self.storages: dict[int, tuple[UntypedStorage, UntypedStorage]] = {}
        self.stray = False

    def to_host(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if not value.is_cuda:
                self.stray |= value.dim() > 0
                self.tensors[id(value)] = value, value
                return value
            host = _twin(value, self.to_host)
            self.tensors[id(host)] = host, value
            return host
        if isinstance(value, list | tuple):
            return [self.to_host(item) for item in value]
        if isinstance(value, UntypedStorage | torch.TypedStorage):
            storage = getattr(value, "_untyped_storage", value)
            if storage.device.type != "cuda":
                raise RuntimeError(f"a tensor on cuda:0 cannot take a storage on {storage.device}")
            host = _memory.host_storage(storage)
            self.storages[id(host)] = host, storage
            return host
        if isinstance(value, torch.device) and value.type == "cuda":
            _memory.check_index(value.index)
            return HOST
        return value

    def to_device(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if known := self.tensors.get(id(value)):
                return known[1]
            return _twin(value, self._device_storage)
        if isinstance(value, list | tuple):
            items = [self.to_device(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return value

    def _device_storage(self, host: UntypedStorage) -> UntypedStorage:
        if id(host) not in self.storages:
            self.storages[id(host)] = host, _memory.device_storage(host)
        return self.storages[id(host)][1]

    def follow(self) -> None:
        """Repeat on the device what the kernel did to the shapes and the storages of its arguments."""
        for _, storage in self.storages.values():
            _memory.follow(storage)
        for host, tensor in self.tensors.values():
            if host is tensor:
                continue
            if host.layout != torch.strided:
                _sparse.assign(tensor, _twin(host, self._device_storage))
            elif host.is_quantized:
                # A copy takes its source's scales.
                tensor.data = _twin(host, self._device_storage)
            else:
                storage = self._device_storage(host.untyped_storage())
                if storage is not tensor.untyped_storage() or _layout(host) != _layout(tensor):
                    _memory.describe(tensor, storage, host)


def _twin(tensor: Tensor, across: Callable[[UntypedStorage], UntypedStorage]) -> Tensor:
    if tensor.is_nested:
        raise Error("planish does not simulate this operator on nested tensors with the strided layout")
    if tensor.layout != torch.strided:
        return _sparse.rebuild(tensor, lambda part: _twin(part, across))
    return _memory.twin(tensor, across(tensor.untyped_storage()))


def _layout(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.storage_offset(), tensor.shape, tensor.stride()


def _as_tensor(value: Any, arguments: Iterable[Any]) -> Any:
    """The dispatcher hands a wrapped number to Python as a number, and few calls take it back as one."""
    if not isinstance(value, int | float | complex):
        return value
    other = next(argument for argument in arguments if isinstance(argument, Tensor))
    return torch.tensor(value, dtype=torch.result_type(other, value))


class _Operator:
    """What a call needs to know of one overload, found at the first."""

    def __init__(self, name: str) -> None:
        self.packet = name.partition(".")[0]
        self.overload = _overload(name)
        schema = self.overload._schema
        self.names = [argument.name for argument in schema.arguments]
        self.mutates = schema.is_mutable
        is_seeded = torch.Tag.nondeterministic_seeded in self.overload.tags
        # Attention draws numbers only for dropout, which is refused.
        self.is_random = is_seeded and name not in _fused_attention.KERNELS
        self.kernel = _kernels.for_host(self.overload)
        takes_numbers = torch._C._should_allow_numbers_as_tensors(self.packet)
        self.tensors = [] if takes_numbers else [a.name for a in schema.arguments if str(a.type) == "Tensor"]

    def run(self, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        call, given = _Call(), dict(zip(self.names, args, strict=False), **keywords)
        named = {name: call.to_host(value) for name, value in given.items()}
        if call.stray:
            # Lists may mix devices, and then the composite kernel takes their tensors one by one.
            if self.packet.startswith("_foreach_"):
                return self.overload.redispatch(_memory.CPU_KERNEL, *args, **keywords)
            self._check_devices(given)
        for name in self.tensors:
            named[name] = _as_tensor(named[name], named.values())
        try:
            result = self._run_random(named) if self.is_random else self.kernel(**named)
        finally:
            if self.mutates:
                call.follow()
        return result if given.get("device") == HOST else call.to_device(result)

    def _check_devices(self, given: dict[str, Any]) -> None:
        for name, value in given.items():
            if name not in _FROM_HOST and f"{self.packet}.{name}" not in _FROM_HOST:
                for item in value if isinstance(value, list | tuple) else [value]:
                    if isinstance(item, Tensor) and not item.is_cuda and item.dim():
                        raise RuntimeError(
                            "Expected all tensors to be on the same device, but found at least two devices, cuda:0"
                            f" and {item.device}! (the argument {name} of {self.overload})"
                        )

    def _run_random(self, named: dict[str, Any]) -> Any:
        seed = _generator.next_seed(named.get("generator"))
        if "generator" in self.names:
            return self.kernel(**{**named, "generator": torch._C.Generator().manual_seed(seed)})
        with _default_generator_lock:
            state = torch.default_generator.get_state()
            torch.default_generator.manual_seed(seed)
            try:
                return self.kernel(**named)
            finally:
                torch.default_generator.set_state(state)


def _overload(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


_operator = functools.cache(_Operator)


def _run_on_host(name: str, /, *args: Any, **keywords: Any) -> Any:
    with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(_ABOVE_KERNELS):
        return _operator(name).run(args, keywords)


def _run_in_place(name: str, keys: Any, /, *args: Any, **keywords: Any) -> Any:
    """The CPU's kernel on the device's own tensors, for one that only describes them."""
    with torch._C.DisableTorchFunction():
        return _overload(name)._handle.redispatch_boxed(keys, *args, **keywords)


def _run_nested(name: str, /, *args: Any, **keywords: Any) -> Any:
    """The CPU's kernels work on a dense buffer through other operators, and so serve any device."""
    types = (str(argument.type) for argument in _overload(name)._schema.arguments)
    given = [_as_tensor(value, args) if kind == "Tensor" else value for kind, value in zip(types, args, strict=False)]
    return _run_in_place(name, _NESTED_KERNEL, *given, **keywords)


def _redispatch_copy(keys: Any, target: Tensor, source: Any, *args: Any, **keywords: Any) -> Any:
    """A library that replaces `copy_` falls back by dispatching to no back end, which would find a real GPU's kernel."""
    if not keys.raw_repr() and (target.is_cuda or getattr(source, "is_cuda", False)):
        return _run_on_host("copy_", target, source, *args, **keywords)
    return _overload("copy_")._handle.redispatch_boxed(keys, target, source, *args, **keywords)


def _hide_from_dynamo(function: Callable[..., Any]) -> None:
    """Between the graphs of a compiled function, Dynamo would compile any Python that runs. A real kernel has none."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


def _register(name: str, key: str, kernel: Kernel) -> None:
    _library.impl(name, getattr(torch._C.DispatchKey, key), kernel, False)


def _register_kind(kind: str, others: set[str]) -> None:
    """The kernels for one kind of tensor, by the start of its dispatch keys' names."""
    on_gpu = _registered(f"{kind}CUDA")
    for name in on_gpu | _registered(f"{kind}CPU") | others:
        if not (_is_view(name) or name in _sparse.DESCRIBING):
            _register(name, f"{kind}CUDA", functools.partial(_run_on_host, name))
        elif name not in on_gpu:
            _register(name, f"{kind}CUDA", functools.partial(_run_in_place, name, key_set(f"{kind}CPU")))


def install() -> None:
    for function in _run_on_host, _run_in_place, _run_nested, _memory.is_pinned, *_kernels.COMPOSITES.values():
        _hide_from_dynamo(function)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        _register_kind("", _BYPASSING | set(filter(_exists, _kernels.DIFFERENT)))
        _register_kind("Quantized", {"copy_"})
        _register_kind("Sparse", set())
        _register_kind("SparseCsr", set())
        for name in _registered("NestedTensorCPU"):
            _register(name, "NestedTensorCUDA", functools.partial(_run_nested, name))
        for name, kernel in _kernels.COMPOSITES.items():
            for key in "AutogradCUDA", "CUDA":
                _register(name, key, kernel)
    _register("is_pinned", "CPU", _memory.is_pinned)
    torch.ops.aten.copy_.default.redispatch = _redispatch_copy
    # These paths need cuDNN, or nested tensors.
    torch.backends.mha.set_fastpath_enabled(False)
    torch._C._set_cudnn_enabled(False)
    torch._use_cudnn_rnn_flatten_weight = lambda: False


def _registered(key: str) -> set[str]:
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return {name.removeprefix("aten::") for name in names if name.startswith("aten::")}


def _exists(name: str) -> bool:
    return bool(torch._C._dispatch_has_kernel(f"aten::{name}"))


def _is_view(name: str) -> bool:
    packet, _, overload = name.partition(".")
    results = torch._C._get_schema(f"aten::{packet}", overload).returns
    return bool(results and results[0].alias_info and not results[0].alias_info.is_write)
