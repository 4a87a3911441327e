"""Python runs this as a worker starts. It makes the calls that `planish._workers` left in the environment.

Each waits for the import of the module that it names, so a process that never imports that pays nothing.
"""

import importlib
import importlib.util
import json
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class PlanishWatcher:
    """A finder that finds nothing itself, and sees the end of the imports that the calls wait for."""

    def __init__(self, calls: dict[str, Any]) -> None:
        self.calls, self.depth = calls, 0

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        awaited = any(call["after"] == name for call in self.calls.values())
        # A call cannot be made while the module that holds it is half imported.
        if not (awaited or (self.calls and name.startswith("planish."))):
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                # A namespace package has none.
                spec.loader = spec.loader and _Loader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None

    def make_calls(self) -> None:
        for function, call in list(self.calls.items()):
            if sys.modules.get(call["after"]) and self.calls.pop(function, None):
                module, _, name = function.partition(":")
                if not importlib.util.find_spec("planish"):
                    warnings.warn(f"{sys.executable} has no planish, so it goes on without {function}", stacklevel=1)
                    continue
                getattr(importlib.import_module(module), name)(**call["keywords"])


class _Loader:
    def __init__(self, loader: Any, watcher: PlanishWatcher) -> None:
        self.loader, self.watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.watcher.depth += 1
        try:
            self.loader.exec_module(module)
        finally:
            self.watcher.depth -= 1
        if not self.watcher.depth:
            self.watcher.make_calls()


def _run_the_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec(__name__, [path for path in sys.path if path != os.path.dirname(__file__)])
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, PlanishWatcher(json.loads(os.environ.get("PLANISH_STARTUP", "{}"))))
    _run_the_hidden_sitecustomize()
