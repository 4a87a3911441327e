"""`torch.compile` on the simulated GPU. Inductor writes what it would for a real one, and Triton's driver runs it.

Inductor takes seconds to import, so each of its modules is adapted only once something else has imported it.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

from .. import _session, _workers
from ._generator import DeviceGenerator
from ._memory import DEVICE

#: The folder of Inductor's cache that holds one for each kind of session.
_FOLDER = "planish"


def install() -> None:
    torch._C._dynamo.guards._empty_strided_cuda = _empty_strided
    for module, function in {
        "torch._dynamo.trace_rules": skip_our_frames,
        "torch._dynamo.variables.builder": leave_generators_to_python,
        "torch._inductor.config": launch_through_triton,
        "torch._inductor.runtime.cache_dir_utils": keep_caches_apart,
        "torch._inductor.runtime.benchmarking": benchmark_by_the_model,
        "torch._inductor.runtime.triton_heuristics": cut_tuning_short,
        "torch._inductor.compile_fx": leave_out_cuda_graphs,
    }.items():
        _workers.call(f"{__name__}:{function.__name__}", after=module)


def _empty_strided(size: Any, stride: Any, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(size, stride, dtype=dtype, device=DEVICE)


def skip_our_frames() -> None:
    from torch._dynamo.trace_rules import add

    add("planish")


def leave_generators_to_python() -> None:
    """Dynamo breaks the graph where a generator is used, and tells one by its exact type."""
    from torch._dynamo.variables.builder import VariableBuilder

    wrap = VariableBuilder._wrap

    def wrap_any(builder: Any, value: Any) -> Any:
        return builder.wrap_user_defined(value) if type(value) is DeviceGenerator else wrap(builder, value)

    VariableBuilder._wrap = wrap_any


def launch_through_triton() -> None:
    """Inductor's own launcher calls the GPU's runtime. A setting would hold in one thread only, so change its default."""
    from torch._inductor.config import _config

    _config["use_static_cuda_launcher"].default = False


def keep_caches_apart() -> None:
    """What is chosen here must never be taken for a real GPU's choice, nor for that of other settings."""
    from torch._inductor.runtime.cache_dir_utils import default_cache_dir

    settings = _session.session().settings
    base = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or default_cache_dir()
    # A worker inherits the folder of its parent.
    if os.path.basename(os.path.dirname(base)) == _FOLDER and os.path.basename(base).startswith("gfx"):
        base = os.path.dirname(os.path.dirname(base))
    kind = f"{settings.cpu}-{settings.generator}-{settings.autotune}"
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(base, _FOLDER, kind)
    # A program may still name another folder, or a cache on a server.
    torch.compiler.config._config["cache_key_tag"].default += f"{_FOLDER}-{kind}"


def benchmark_by_the_model() -> None:
    """Inductor would run each choice hundreds of times. When all take equally long, it keeps the first."""
    from torch._inductor.runtime.benchmarking import benchmarker

    def benchmark_gpu(call: Callable[[], Any], **_: Any) -> float:
        if _session.session().settings.autotune == "first":
            return 1.0
        from triton.runtime import driver

        # The operators of PyTorch itself take no modelled time, and Inductor divides by this.
        return float(driver.active.get_benchmarker()(call)) or 1e-9

    benchmarker.benchmark_gpu = benchmarker.benchmark_gpu_with_cuda_graph = benchmark_gpu


def cut_tuning_short() -> None:
    """Compile configurations only until one fits."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner, OutOfResources

    session, compile_all = _session.session(), CachingAutotuner._precompile_worker
    if session.settings.autotune == "all":
        return

    def fits(tuner: Any, config: Any) -> bool:
        try:
            return bool(tuner._precompile_config(config).kernel.metadata.shared <= session.processor.lds_bytes)
        except OutOfResources:
            return False

    @functools.wraps(compile_all)
    def compile_first(tuner: Any) -> None:
        if tuner.configs and not tuner.compile_results:
            *others, last = tuner.configs
            tuner.configs = [next((config for config in others if fits(tuner, config)), last)]
        compile_all(tuner)

    CachingAutotuner._precompile_worker = compile_first
    CachingAutotuner._dynamic_scale_rblock = lambda tuner: None
    CachingAutotuner._coordinate_descent_tuning = _keep_configuration


def _keep_configuration(tuner: Any, launcher: Any, *args: Any, **keywords: Any) -> Any:
    launcher.config.found_by_coordesc = True
    return launcher


def leave_out_cuda_graphs() -> None:
    """They only save the time of launching, so the compiled function does the same without them."""
    from torch._inductor import compile_fx

    compile_fx.cudagraphify = lambda model, *args, **keywords: model
