"""Runs one library's workloads on a simulated GPU with Triton's own code, and writes a case for each new kernel.

build-triton-corpus starts this. A workload leaves a mark as it starts, so one that ends the process is not tried again.
"""

import argparse
import ctypes
import importlib
import json
import math
import os
import re
import shutil
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import planish
import torch
from common import launch
from lib import triton_corpus
from lib.held_out import is_held_out
from planish.triton._generators import kernel_name
from planish.triton._kernel import LoadedKernel
from planish.triton._tolerance import narrowing
from triton._C.libtriton import llvm
from triton.backends.amd.compiler import HIPBackend, HIPOptions
from triton.compiler import ASTSource
from triton.runtime.autotuner import Autotuner
from triton.runtime.cache import get_cache_manager
from triton_harness import respell

#: A launch of more wave instructions is cut to its first groups.
INSTRUCTIONS = 300_000
CONFIGURATIONS = 6
#: With no matrix instruction for float, a product is unrolled into these. Past so many, LLVM can take minutes.
MULTIPLY_ADDS = 3000


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function with the decorated one, which gets the original as its first argument."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def call(*args: Any, **keywords: Any) -> Any:
            return wrapper(original, *args, **keywords)

        setattr(owner, name, staticmethod(call) if isinstance(vars(owner).get(name), staticmethod) else call)

    return replace


def keep_raw_ir() -> None:
    """Adds to each entry of Triton's cache the IR that LLVM was first given, and what else a case needs to know."""
    seen: dict[str, Any] = {}

    @around(ASTSource, "make_ir")
    def make_ir(original: Any, *args: Any) -> Any:
        start = time.process_time()
        module = original(*args)
        seen.update(raw=None, libraries=[], front_end_seconds=time.process_time() - start)
        return module

    @around(llvm, "link_extern_libs")
    def link(original: Any, module: Any, paths: list[str]) -> None:
        seen.update(raw=str(module), libraries=paths)
        original(module, paths)

    @around(llvm, "optimize_module")
    def optimize(original: Any, module: Any, *args: Any, **keywords: Any) -> None:
        seen["raw"] = seen["raw"] or str(module)
        original(module, *args, **keywords)

    @around(HIPBackend, "make_llir")
    def make_llir(original: Any, module: Any, metadata: dict[str, Any], options: Any) -> Any:
        optimized = original(module, metadata, options)
        get_cache_manager(metadata["hash"]).put(seen.pop("raw"), "raw.ll")
        metadata.update(seen)
        return optimized


def pass_over_huge_kernels() -> None:
    """They make no case, and planish compiles them so that their workload goes on."""

    @around(HIPBackend, "make_amdgcn")
    def make_amdgcn(original: Any, source: str, metadata: dict[str, Any], options: Any) -> Any:
        if source.count("@llvm.fmuladd") <= MULTIPLY_ADDS:
            return original(source, metadata, options)
        metadata.update(name=kernel_name(source), is_huge=True)
        return planish.compile(source, options.arch, filetype="asm").decode()


def prefer_usual_configurations() -> None:
    """The device takes the first configuration that fits, and most lists start with one that no GPU would choose."""

    @around(Autotuner, "prune_configs")
    def prune(original: Any, tuner: Any, keywords: Any) -> list[Any]:
        def oddness(config: Any) -> tuple[float, int]:
            return abs(math.log2(config.num_warps) - 2.1), abs(config.num_stages - 2)

        configs = sorted(original(tuner, keywords), key=oddness)
        middle = sum(oddness(config) == oddness(configs[0]) for config in configs) // 2
        return [configs.pop(middle), *configs][:CONFIGURATIONS]


def family(kernel: str) -> str:
    """The name without the number that Inductor or FlagGems gives to each variant."""
    return re.sub(r"_\d+$", "", kernel)


def first_groups(groups: Sequence[int], instructions: int) -> list[int]:
    kept = list(groups)
    while instructions * math.prod(kept) > INSTRUCTIONS * math.prod(groups) and max(kept) > 1:
        widest = kept.index(max(kept))
        kept[widest] = (kept[widest] + 1) // 2
    return kept


class Arguments:
    """Those of a launch, as they are before it. Each address gets a buffer, which ends where its storage does."""

    def __init__(self, args: Sequence[Any]) -> None:
        self.buffers: dict[str, np.ndarray] = {}
        self.elements: dict[str, str] = {}
        self.names: dict[int, str] = {}
        self.listed = [self.entry(arg) for arg in args]

    def entry(self, arg: Any) -> dict[str, Any]:
        if isinstance(arg, bytes):
            return {f"u{8 * len(arg)}": int.from_bytes(arg, "little")}
        if not isinstance(arg, planish.Pointer) or not arg.size:
            return {"null": True}
        if arg.address not in self.names:
            name = self.names[arg.address] = re.sub(r"\W+", "_", arg.name) + ".npy"
            content = ctypes.string_at(arg.address, arg.start + arg.size - arg.address)
            self.buffers[name] = np.frombuffer(content, f"u{arg.itemsize}", len(content) // arg.itemsize)
            self.elements[name] = getattr(arg, "element", "scratch")
        return {"buffer": self.names[arg.address]}


class Recorder:
    def __init__(self, cpu: str, library: str, most_variants: int) -> None:
        self.cpu, self.library, self.most_variants = cpu, library, most_variants
        cases = [case for part in triton_corpus.PARTS for case in triton_corpus.cases(part, cpu, library)]
        self.hashes = {case.about["hash"] for case in cases}
        self.variants = Counter(case.about["family"] for case in cases)
        self.workload = ""

    def launch(self, original: Any, kernel: Any, source: Any, metadata: Any, groups: Any, args: Any, *rest: Any) -> Any:
        name = family(metadata.name)
        is_new = metadata.hash not in self.hashes and self.variants[name] < self.most_variants
        arguments = Arguments(args) if is_new and not hasattr(metadata, "is_huge") else None
        statistics = original(kernel, source, metadata, groups, args, *rest)
        if arguments:
            self.hashes.add(metadata.hash)
            self.variants[name] += 1
            part = "held-out" if is_held_out(name) else "tuning"
            folder = triton_corpus.folder(part, self.cpu) / self.library / f"{name}.{self.variants[name]}"
            partial = triton_corpus.WORK / self.cpu / self.library / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            self.write(partial, source, metadata, first_groups(groups, statistics.instructions), arguments)
            folder.parent.mkdir(parents=True, exist_ok=True)
            partial.rename(folder)
        return statistics

    def write(self, folder: Path, source: Any, metadata: Any, groups: list[int], arguments: Arguments) -> None:
        cache = Path(get_cache_manager(metadata.hash).cache_dir)
        stem = source.name[:150]
        folder.mkdir()
        shutil.copy(cache / "raw.ll", folder / f"{self.cpu}.raw.ll")
        for stage, name in {"source": "source.mlir", "llir": f"{self.cpu}.o3.ll", "hsaco": "triton.hsaco"}.items():
            shutil.copy(cache / f"{stem}.{stage}", folder / name)
        (folder / f"{self.cpu}.ll").write_text(respell((cache / f"{stem}.llir").read_text()))
        for name, content in arguments.buffers.items():
            np.save(folder / name, content)
        lanes = [metadata.num_warps * metadata.warp_size]
        dispatch = launch(metadata.name, arguments.listed, groups, lanes, metadata.shared)
        (folder / "launch.json").write_text(json.dumps(dispatch) + "\n")
        for library in map(Path, metadata.libraries):
            if not (triton_corpus.ROOT / library.name).exists():
                shutil.copy(library, triton_corpus.ROOT)
        options = [name for name in HIPOptions.__dataclass_fields__ if name != "extern_libs"]
        about = {
            "family": family(metadata.name),
            "workload": self.workload,
            "hash": metadata.hash,
            "libraries": [Path(library).name for library in metadata.libraries],
            "elements": arguments.elements,
            "narrowing": narrowing((cache / f"{stem}.ttgir").read_text()),
            "front_end_seconds": metadata.front_end_seconds,
            "options": {name: getattr(metadata, name) for name in options},
        }
        (folder / "case.json").write_text(json.dumps(about, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpu")
    parser.add_argument("library")
    parser.add_argument("only", type=re.compile, help="of the workloads' names")
    args = parser.parse_args()
    work = triton_corpus.WORK / args.cpu / args.library
    work.mkdir(parents=True, exist_ok=True)
    for variable in "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "FLAGGEMS_CACHE_DIR":
        os.environ[variable] = str(work / variable.lower())
    # What a kernel does wrong shows when its case is run. Here it would only hide the kernels that follow it.
    lenient = "global-race", "lds-race", "unwritten-value", "out-of-bounds-read", "hazard", "barrier-wait"
    planish.use(args.cpu, generator="llvm", rules=dict.fromkeys(lenient, "off"), threads=1)
    torch.set_num_threads(1)
    keep_raw_ir()
    pass_over_huge_kernels()
    prefer_usual_configurations()
    library = importlib.import_module(f"libraries.{args.library}")
    recorder = Recorder(args.cpu, args.library, library.VARIANTS)
    around(LoadedKernel, "launch")(recorder.launch)

    for name, workload in library.WORKLOADS.items():
        started = work / f"{name}.started"
        if started.exists() or not args.only.search(name):
            continue
        started.touch()
        recorder.workload, before, start, outcome = name, len(recorder.hashes), time.process_time(), ""
        torch.manual_seed(0)
        try:
            workload()
        except KeyboardInterrupt:
            started.unlink()
            raise
        except Exception as error:  # noqa: BLE001 (a library may raise anything)
            outcome = f", then {type(error).__name__}"
            started.with_suffix(".failed").write_text(traceback.format_exc())
        seconds = time.process_time() - start
        print(
            f"{args.cpu} {args.library} {name}: {len(recorder.hashes) - before} in {seconds:.1f} s{outcome}", flush=True
        )


if __name__ == "__main__":
    main()
