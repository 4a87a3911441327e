"""The arguments of `planish.use` as flags, for pytest and for `python -m planish`."""

import argparse
from collections.abc import Iterable
from typing import Any

from ._errors import Error


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


#: By their names, for `add_argument`. One that is not given is None.
OPTIONS: dict[str, dict[str, Any]] = {
    "compare": {"action": "store_true", "help": "run each launch with Triton's own code too, and fail if they differ"},
    "autotune": {"choices": ["first", "all"], "help": "run an autotuner's first configuration that fits, or all"},
    "generator": {"choices": ["planish", "llvm"], "help": "whose code to run: planish's, or Triton's own"},
    "optimizer": {"choices": ["planish", "llvm"], "help": "who optimises Triton's kernels for planish's generator"},
    "fallback": {"action": "store_true", "help": "give Triton's own generator the kernels that planish refuses"},
    "strict": {"action": "store_true", "help": "turn the simulator's strict checks on"},
    "rule": {"action": "append", "metavar": "NAME=LEVEL", "help": "make a rule 'error', 'warn' or 'off'"},
    "step-limit": {"type": _count, "metavar": "N", "help": "stop a launch after so many instructions"},
    "threads": {"type": _count, "metavar": "N", "help": "threads for each launch; 0 is one for each core"},
    "kernels": {"type": _count, "metavar": "N", "help": "kernels to list in the summary; 0 is all"},
}


def given(arguments: argparse.Namespace, prefix: str = "") -> dict[str, Any]:
    """The options that were given, by their names."""
    values = {name: getattr(arguments, (prefix + name).replace("-", "_")) for name in OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def keywords(options: dict[str, Any], standing_rules: Iterable[str] = ()) -> dict[str, Any]:
    """For `planish.use`."""
    plain = {name.replace("-", "_"): value for name, value in options.items() if name not in ("rule", "kernels")}
    return {**plain, "rules": rules([*standing_rules, *options.get("rule", [])])}


def rules(settings: Iterable[str]) -> dict[str, Any]:
    """The last setting of a rule holds."""
    levels = {}
    for setting in settings:
        name, _, level = (part.strip() for part in str(setting).partition("="))
        if level not in ("error", "warn", "off"):
            raise Error(f"a rule is set by NAME=error, NAME=warn or NAME=off, not by {setting!r}")
        levels[name] = level
    return levels
