"""PyTorch's "cuda" device with no GPU.

Its tensors are PyTorch's own CUDA tensors, whose storage lies in host memory. So the dispatcher, autograd, autocast and
the compilers treat them as they would on a GPU, on every thread, and a view costs no Python. Only the bottom layer is
replaced: the kernels of ATen, the allocator, the generator and the runtime's calls.
"""

import re
import warnings
from importlib.util import find_spec

import torch

from .._errors import Error, PlanishWarning
from .._session import Session
from . import _c10, _generator, _inductor, _memory, _operators, _runtime, _sharing

_OLDEST, _NEWEST = (2, 10), (2, 16)


def install(session: Session) -> None:
    """There is no way back, since the device's tensors may live on."""
    release = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
    if release < _OLDEST:
        refusal = f"planish simulates a GPU for torch 2.10 and later, not {torch.__version__}"
        if not find_spec("tinygrad"):
            raise Error(refusal)
        # tinygrad's tests pin an older one, and want only its values on the CPU.
        warnings.warn(refusal, PlanishWarning, stacklevel=1)
        return
    if release > _NEWEST:
        warnings.warn(f"planish has not been tested with torch {torch.__version__}", PlanishWarning, stacklevel=1)
    if torch.cuda.is_initialized():
        raise Error("torch has already started a real GPU; call planish.use before anything uses it")
    _c10.install()
    _runtime.install(session)
    _memory.install()
    _sharing.install()
    _generator.install()
    _operators.install()
    _inductor.install()
    # Only the main thread sees Ctrl-C, so a backward pass must not wait there for the engine's own.
    torch.autograd.set_multithreading_enabled(False)
    session.torch_device, session.find_memory = str(_memory.DEVICE), _memory.live_memory
