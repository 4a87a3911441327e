"""Random numbers. As on a GPU, a generator's state is a seed and an offset, which Triton kernels read and advance.

An operator draws from a CPU generator that both determine. So runs repeat, though not with a real GPU's numbers.
"""

import hashlib
import secrets
import struct
import threading
import weakref
from typing import Any, Self

import torch

from ._classes import is_cuda, stand_in
from ._memory import DEVICE, HOST, check_index

_Base: Any = torch._C.Generator
_STATE = struct.Struct("=Qq")
#: One round of Philox gives four numbers, and offsets are multiples of that.
_ROUND = 4
_lock = threading.Lock()
#: By the address of their C++ object, which the dispatcher may hand to a kernel in a new Python object.
_generators: "weakref.WeakValueDictionary[int, DeviceGenerator]" = weakref.WeakValueDictionary()


class DeviceGenerator(_Base):
    device = DEVICE

    def __init__(self) -> None:
        _generators[self._cdata] = self
        self.manual_seed(_Base.initial_seed(self))

    def manual_seed(self, seed: int) -> Self:
        _Base.manual_seed(self, seed)
        self._offset = 0
        return self

    def seed(self) -> int:
        self.manual_seed(seed := secrets.randbits(53))
        return seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Self:
        if offset % _ROUND:
            raise RuntimeError(f"offset must be a multiple of {_ROUND}")
        self._offset = offset
        return self

    def get_state(self) -> torch.Tensor:
        with torch.utils._python_dispatch._disable_current_modes(), torch._C._DisableFuncTorch():
            return torch.tensor(list(self._packed()), dtype=torch.uint8, device=HOST)

    def set_state(self, state: torch.Tensor) -> Self:
        if state.dtype != torch.uint8 or not state.is_cpu:
            raise TypeError("RNG state must be a torch.ByteTensor")
        if state.numel() != _STATE.size:
            raise RuntimeError("RNG state is wrong size")
        with torch.utils._python_dispatch._disable_current_modes(), torch._C._DisableFuncTorch():
            seed, offset = _STATE.unpack(bytes(state.tolist()))
        return self.manual_seed(seed).set_offset(offset)

    def clone_state(self) -> "DeviceGenerator":
        return DeviceGenerator().set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceGenerator, (), self.get_state()

    def __setstate__(self, state: torch.Tensor) -> None:
        self.set_state(state)

    def _packed(self) -> bytes:
        return _STATE.pack(self.initial_seed(), self._offset)


default = DeviceGenerator()
default.seed()


def next_seed(generator: Any) -> int:
    """The seed of the CPU generator for one operator."""
    generator = default if generator is None else _generators.get(generator._cdata, generator)
    if generator.device != DEVICE:
        raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{generator.device.type}'")
    with _lock:
        state = generator._packed()
        generator._offset += _ROUND
    return int.from_bytes(hashlib.blake2b(state, digest_size=8).digest())


def _construct(device: Any = None) -> DeviceGenerator | None:
    if device is None or not is_cuda(device):
        return None
    check_index(torch.device(device).index)
    return DeviceGenerator()


def install() -> None:
    # A seed that was set before planish was asked for is still waiting for the device to start.
    torch.cuda.default_generators = (default,)
    for seeding in filter(None, torch.cuda._lazy_seed_tracker.get_calls()):
        seeding[0]()
    torch._C._accelerator_getDefaultGenerator = lambda index: default
    stand_in(_Base, _construct)
