"""Runs a HIP program's host side, simulates clang's code for each launch, and keeps a launch of each kernel.

A kept launch is a folder: launch.json, its buffers, expect/ with what they then hold, and clang's stats.json.
"""

import ctypes
import json
import re
import shutil
from collections import Counter
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint, c_void_p
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from lib.harness import scratch
from lib.hip_programs import Program
from lib.process import Command, Failure, run
from numpy.typing import NDArray

Allocate = CFUNCTYPE(c_void_p, c_size_t, c_char_p)
Launch = CFUNCTYPE(None, c_char_p, POINTER(c_uint * 3), POINTER(c_uint * 3), POINTER(c_void_p), c_size_t)
#: rocPRIM's groups signal through volatile memory, and its waves share LDS with no barrier.
RULES = ["--rule=global-race=off"]


class Callbacks(ctypes.Structure):
    """`Recorder` in runtime.cpp."""

    _fields_ = (("allocate", Allocate), ("launch", Launch), ("wave", c_int))


def argument_sizes(code: Path) -> dict[str, list[int]]:
    """Of each kernel's explicit arguments."""
    notes = run("metadata", ["llvm-readelf-22", "--notes", code]).text
    sizes = {}
    for kernel in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        arguments = re.findall(r"\.size: +(\d+)\s+\.value_kind: +(\w+)", kernel)
        name = re.findall(r"^ {4}\.name: +(\S+)", kernel, re.MULTILINE)[0]
        sizes[name] = [int(size) for size, kind in arguments if not kind.startswith("hidden")]
    return sizes


def plain_name(symbol: str) -> str:
    """Without namespaces, template arguments and parameters."""
    return str(re.findall(r"(\w+)[<(]", run("demangle", ["llvm-cxxfilt-22", symbol]).text)[0])


def executed(launch: Path) -> int:
    return int(json.loads((launch / "stats.json").read_text())["instructions"])


def simulate(simulator: Command, code: Path, launch: Path, out: Path, stats: Path) -> None:
    run("run", [*simulator, code, launch / "launch.json", *RULES, "--threads=1", "--out", out, "--stats", stats])


class Recorder:
    def __init__(self, code: Path, simulator: Command, folder: Path) -> None:
        self.code, self.simulator, self.folder = code, simulator, folder
        self.sizes = argument_sizes(code)
        self.arrays: list[NDArray[Any]] = []
        self.names: dict[str, str] = {}
        self.namesakes: Counter[str] = Counter()
        self.failure: Failure | None = None

    def allocate(self, size: int, element: bytes) -> int:
        self.arrays.append(np.zeros(max(size, 8), np.uint8).view(element.decode()))
        return self.arrays[-1].ctypes.data

    def buffers(self, words: set[int]) -> dict[int, NDArray[Any]]:
        """By address, for the words that are pointers. A launch file cannot point into a buffer, so an array is cut at each."""
        pieces = {}
        for array in self.arrays:
            start = array.ctypes.data
            cuts = sorted(word for word in words if 0 <= word - start < array.nbytes)
            for first, end in pairwise([*cuts, start + array.nbytes]):
                pieces[first] = array[(first - start) // array.itemsize : (end - start) // array.itemsize]
        return pieces

    def name(self, symbol: str) -> str:
        """Instances of a template are numbered in the order of their first launches."""
        if symbol not in self.names:
            plain = plain_name(symbol)
            self.namesakes[plain] += 1
            self.names[symbol] = f"{plain}-{self.namesakes[plain]}"
        return self.names[symbol]

    def replay(self, symbol: str, shape: dict[str, object], arguments: list[bytes], work: Path) -> None:
        split = [[argument[at : at + 8] for at in range(0, len(argument), 8)] for argument in arguments]
        buffers = self.buffers({int.from_bytes(word, "little") for words in split for word in words})
        files = {address: f"b{number}.npy" for number, address in enumerate(buffers)}

        def field(word: bytes) -> dict[str, object]:
            file = files.get(int.from_bytes(word, "little"))
            return {"buffer": file} if file else {"bytes": list(word)}

        listed = [field(words[0]) if len(words) == 1 else {"struct": list(map(field, words))} for words in split]
        (work / "launch.json").write_text(json.dumps({"kernel": symbol, **shape, "args": listed}) + "\n")
        for address, buffer in buffers.items():
            np.save(work / files[address], buffer)
        simulate(self.simulator, self.code, work, work / "expect", work / "stats.json")
        for address, buffer in buffers.items():
            buffer[:] = np.load(work / "expect" / files[address])

    def launch(self, kernel: bytes, groups: Any, lanes: Any, pointers: Any, lds: int) -> None:
        """Of a kernel's launches, the longest is kept. An exception cannot pass through the program, so it waits."""
        symbol = kernel.decode()
        shape = {"groups": list(groups.contents), "group_size": list(lanes.contents), "dynamic_lds": lds}
        arguments = [ctypes.string_at(pointers[number], size) for number, size in enumerate(self.sizes[symbol])]
        kept = self.folder / self.name(symbol)
        with scratch() as work:
            try:
                self.replay(symbol, shape, arguments, work)
            except Failure as failure:
                self.failure = self.failure or Failure(f"clang's code for {kept.name}: {failure}")
                return
            if not kept.exists() or executed(work) > executed(kept):
                shutil.rmtree(kept, ignore_errors=True)
                shutil.copytree(work, kept)


def launches(program: Program, simulator: Command) -> list[Path]:
    def record(folder: Path) -> None:
        recorder = Recorder(program.reference_code(), simulator, folder)
        callbacks = Callbacks(Allocate(recorder.allocate), Launch(recorder.launch), program.machine.wave)
        with scratch() as temp:
            ctypes.CDLL(str(program.build_host(temp / "host.so"))).record(ctypes.byref(callbacks))
        if recorder.failure:
            raise recorder.failure

    return sorted(program.product("launches", record).iterdir())
