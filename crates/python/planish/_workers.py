"""Repeats a call, such as `planish.triton.enable()`, in the Python processes that this one starts.

A worker may import Triton and never planish. So the calls go into the environment, and PYTHONPATH gains a folder whose
`sitecustomize` makes them. A program that has asked for nothing has neither.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ._startup.sitecustomize import PlanishWatcher

_VARIABLE = "PLANISH_STARTUP"
_FOLDER = str(Path(__file__).with_name("_startup"))


def inherit(function: str, /, *, after: str, **keywords: Any) -> None:
    """Have each later worker call `function`, "module:name", as soon as it has imported the module `after`."""
    _publish({**_calls(), function: {"after": after, "keywords": keywords}})


def call(function: str, /, *, after: str, **keywords: Any) -> None:
    """Make such a call in this process: now, if it has imported the module already."""
    # That of a worker is of the same class, from the module under its other name.
    known = [finder for finder in sys.meta_path if type(finder).__name__ == PlanishWatcher.__name__]
    watcher: Any = known[0] if known else PlanishWatcher({})
    sys.meta_path[:] = [watcher, *(finder for finder in sys.meta_path if finder is not watcher)]
    watcher.calls[function] = {"after": after, "keywords": keywords}
    watcher.make_calls()


def forget(function: str) -> None:
    _publish({name: call for name, call in _calls().items() if name != function})


def _calls() -> dict[str, Any]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))


def _publish(calls: dict[str, Any]) -> None:
    if calls == _calls():
        return
    folder = [_FOLDER] if calls else []
    others = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path != _FOLDER]
    _set(_VARIABLE, json.dumps(calls) if calls else "")
    _set("PYTHONPATH", os.pathsep.join(folder + (others if any(others) else [])))
    # Inductor makes its workers' PYTHONPATH from sys.path. The folder must come before any other `sitecustomize`.
    sys.path[:] = folder + [path for path in sys.path if path != _FOLDER]
    # It also keeps its workers, which would go on as they were started. It starts new ones when it needs them.
    if inductor := sys.modules.get("torch._inductor.async_compile"):
        inductor.shutdown_compile_workers()


def _set(variable: str, value: str) -> None:
    if value:
        os.environ[variable] = value
    else:
        os.environ.pop(variable, None)
