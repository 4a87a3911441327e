"""What the writers of cases share: arrays, where a uint16 is a bf16; a case's seed; its files; the options."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

F16, F32, F64, I32, BF16 = np.float16, np.float32, np.float64, np.int32, np.uint16
Rng = np.random.Generator
T = TypeVar("T")


def narrow(x: np.ndarray, dtype: Any) -> np.ndarray:
    if dtype != BF16:
        return x.astype(dtype)
    bits = x.astype(F32).view(np.uint32)
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).astype(BF16)


def wide(x: np.ndarray) -> np.ndarray:
    return ((x.astype(np.uint32) << 16).view(F32) if x.dtype == BF16 else x).astype(F64)


def normal(rng: Rng, dtype: Any, *shape: int) -> np.ndarray:
    return narrow(rng.standard_normal(shape), dtype)


def softmax(x: np.ndarray) -> np.ndarray:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def build(name: str, make: Callable[[Rng], T]) -> T:
    return make(np.random.default_rng(list(name.encode())))


def anonymous(ir: str) -> str:
    return re.sub(r"(?m)^(; ModuleID|source_filename).*\n", "", ir)


def launch(kernel: str, args: list[Any], groups: Sequence[int], size: Sequence[int], lds: int = 0) -> dict[str, Any]:
    shape = {"groups": [*groups, 1, 1][:3], "group_size": [*size, 1, 1][:3]}
    return {"kernel": kernel, **shape, "dynamic_lds": lds, "args": args}


def save(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, array)


def describe(folder: Path, about: str, source: str, tags: list[str], tol: tuple[float, float], bf16: list[str]) -> None:
    info = {"about": about, "source": source, "tags": tags, "rtol": tol[0], "atol": tol[1], "bf16": bf16}
    (folder / "case.json").write_text(json.dumps(info, indent=1) + "\n")


def case_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="folder that receives one folder a case")
    parser.add_argument("names", nargs="*", help="cases to write (default: all)")
    return parser
