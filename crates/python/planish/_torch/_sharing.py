"""Tensors that `torch.multiprocessing` sends to another process. Their host storage goes, as that of a CPU's does."""

import threading
from typing import Any

import torch
from torch import UntypedStorage

from . import _memory

#: A queue sends on a thread of its own.
_lock = threading.Lock()


def _send(storage: UntypedStorage) -> tuple[Any, ...]:
    """The device, the handle, the size and the offset. A GPU's counters and events follow, which are not needed."""
    with _lock:
        host = _memory.host_storage(storage)
        if not host.is_shared():
            host = torch.UntypedStorage._new_shared(host.nbytes()).copy_(host)
            _memory.relocate(storage, host)
    return 0, host, host.nbytes(), 0, None, 0, None, False


def _receive(device: int, host: UntypedStorage, *_: Any) -> UntypedStorage:
    return _memory.device_storage(host)


def install() -> None:
    UntypedStorage._share_cuda_ = _send
    UntypedStorage._new_shared_cuda = staticmethod(_receive)
    UntypedStorage._release_ipc_counter_cuda = staticmethod(lambda *_: None)
