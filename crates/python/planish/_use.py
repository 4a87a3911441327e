"""The simulated GPU of this process, which each front end takes up as it is imported."""

from collections.abc import Mapping
from typing import Literal

from . import _workers
from ._errors import Error
from ._session import Generator, Optimizer, Session, Settings, current, session, start


def use(
    cpu: str,
    *,
    compare: bool = False,
    autotune: Literal["first", "all"] = "first",
    generator: Generator = "planish",
    optimizer: Optimizer = "planish",
    fallback: bool = False,
    strict: bool = False,
    rules: Mapping[str, Literal["error", "warn", "off"]] | None = None,
    step_limit: int | None = None,
    threads: int = 0,
) -> Session:
    """Make a simulated `cpu` the GPU of PyTorch, Triton and tinygrad, in this process and in those that it starts.

    It lasts until the process ends. Call it before importing code that asks which GPU there is.
    """
    settings = Settings(
        cpu, generator, compare, autotune, fallback, strict, dict(rules or {}), step_limit, threads, optimizer
    )
    first = current() is None
    if start(settings).settings != settings:
        raise Error(f"this process already simulates a GPU, with other settings: {session().settings}")
    if first:
        for module, take_up in {"torch": take_up_torch, "triton": take_up_triton, "tinygrad": take_up_tinygrad}.items():
            function = f"{__name__}:{take_up.__name__}"
            _workers.inherit(function, after=module, settings=settings.to_json())
            _workers.call(function, after=module, settings=settings.to_json())
    return session()


def take_up_torch(settings: str) -> None:
    from ._torch import install

    install(start(Settings.from_json(settings)))


def take_up_triton(settings: str) -> None:
    from .triton import install

    install(start(Settings.from_json(settings)))


def take_up_tinygrad(settings: str) -> None:
    from .tinygrad import install

    install(start(Settings.from_json(settings)))
