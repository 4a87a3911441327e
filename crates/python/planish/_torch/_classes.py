"""Stand-ins for the classes of `torch._C` whose constructors would reach for a real GPU."""

from collections.abc import Callable
from typing import Any

import torch


def stand_in(real: type, construct: Callable[..., Any]) -> None:
    """Replace `torch.X`. A call gives what `construct` returns, unless that is None, and the rest is as before."""

    class Same(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real) if cls is public else type.__instancecheck__(cls, instance)

        def __subclasscheck__(cls, subclass: type) -> bool:
            return issubclass(subclass, real) if cls is public else type.__subclasscheck__(cls, subclass)

    def new(cls: type, *args: Any, **keywords: Any) -> Any:
        if cls is not public:
            return real.__new__(cls, *args, **keywords)
        return construct(*args, **keywords) or real(*args, **keywords)

    public = Same(real.__name__, (real,), {"__new__": new, "__module__": "torch"})
    setattr(torch, real.__name__, public)


def is_cuda(device: Any) -> bool:
    return bool(torch.device(device).type == "cuda")
