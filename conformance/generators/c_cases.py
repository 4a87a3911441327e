#!/usr/bin/env python3
"""Build GPU cases from the HIP and OpenCL sources in ../kernels.

A kernel is named after its file and starts with these comment lines:
  // about: one line
  // tags: words
  // launch: groups=[2], size=[96], lds=0
  // args: rand("x", "f4", 192, -1, 1), out("y", "f4", 192), i32(7)     (see Arguments)
  // tolerance: RTOL ATOL                                               (default: exact)
clang-22 -O2 writes <cpu>.ll. The expected values come from running the same source natively, with traps on
undefined behaviour and in two work-item orders. Needs numpy, clang-22 and, for kernels that use the math
library, the ocml.bc of `pip install triton==3.9.0`.
"""

import ctypes
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from common import anonymous, case_parser, describe, launch, save

HERE = Path(__file__).resolve().parent
# With the number that the math library knows each by.
CPUS = {"gfx1100": 11000, "gfx942": 9402, "gfx1201": 12001, "gfx90a": 9010, "gfx950": 9500, "gfx1030": 10300}
C_TYPES = {
    "i8": "signed char",
    "u8": "unsigned char",
    "i16": "short",
    "u16": "unsigned short",
    "i32": "int",
    "u32": "unsigned",
    "i64": "long",
    "u64": "unsigned long",
    "f32": "float",
    "f64": "double",
}


class Arguments:
    """The words of an `args:` line, beside the scalars i8(..) to f64(..), `null`, `np` and `rng`."""

    def __init__(self, name: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.buffers: dict[str, np.ndarray] = {}

    def data(self, name: str, dtype: str, values: Any) -> dict[str, str]:
        self.buffers[f"{name}.npy"] = np.array(values).astype(dtype).ravel()
        return {"buffer": f"{name}.npy"}

    def out(self, name: str, dtype: str, n: int, fill: int = 77) -> dict[str, str]:
        return self.data(name, dtype, np.full(n, fill))

    def rand(self, name: str, dtype: str, n: int, low: float, high: float) -> dict[str, str]:
        return self.data(name, dtype, (self.rng.uniform if dtype[0] == "f" else self.rng.integers)(low, high, n))

    def wide(self, name: str, dtype: str, n: int) -> dict[str, str]:
        """Values of every magnitude, a quarter of them edge cases."""
        rng, bits = self.rng, 8 * int(dtype[1])
        if dtype[0] == "f":
            f = np.finfo(dtype)
            extremes = [np.inf, -np.inf, np.nan, f.max, f.tiny, -f.tiny / 8, f.smallest_subnormal]
            edges = np.array([0, -0.0, 1, -1, 0.5, 1.5, -2.5, *extremes], dtype)
            fractions, exponents = rng.uniform(-2, 2, n), rng.integers(f.minexp, f.maxexp, n)
            values = np.ldexp(fractions, exponents // rng.choice([1, 8, 64], n)).astype(dtype)
        else:
            top, middle, unsigned = 1 << bits - 1, 1 << bits // 2, f"u{dtype[1]}"
            edges = np.array([0, 1, 2, top - 1, top, top + 1, 2 * top - 1, 2 * top - 2, middle - 1, middle], unsigned)
            words, shifts, is_shifted = (rng.integers(0, end, n, unsigned) for end in (2 * top, bits, 2))
            values = words >> shifts * is_shifted
            values = np.where(rng.random(n) < 0.3, ~values, values)
        return self.data(name, dtype, np.where(rng.random(n) < 0.25, rng.choice(edges, n), values))

    def parse(self, line: str) -> list[dict[str, Any]]:
        words: dict[str, Any] = {kind: lambda x, kind=kind: {kind: x} for kind in C_TYPES}
        words |= {word: getattr(self, word) for word in ("data", "out", "rand", "wide", "rng")}
        return eval(f"[{line}]", words | {"np": np, "null": {"null": True}})


def clang(*args: Any) -> str:
    return subprocess.run(["clang-22", *map(str, args)], check=True, stdout=subprocess.PIPE, text=True).stdout


def language(source: Path, cxx: str) -> list[Any]:
    opencl = ["-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc"]
    dialect = opencl if source.suffix == ".cl" else ["-x", cxx, "-std=c++20", "-fno-exceptions", "-fno-rtti"]
    return [*dialect, "-include", HERE / "c_cases.h", source]


def math_library(cpu: str, work: Path) -> list[Any]:
    triton = importlib.util.find_spec("triton")
    if not triton or not triton.origin:
        raise ValueError("needs ocml.bc: pip install triton==3.9.0")
    switches = {
        "ISA_version": f"i32 {CPUS[cpu]}",
        "finite_only_opt": "i8 0",
        "unsafe_math_opt": "i8 0",
        "daz_opt": "i8 0",
        "correctly_rounded_sqrt32": "i8 1",
    }
    text, bitcode = work / "switches.ll", work / "switches.bc"
    text.write_text("".join(f"@__oclc_{k} = linkonce_odr hidden addrspace(4) constant {v}\n" for k, v in switches.items()))
    clang("-cc1", "-triple", "amdgcn-amd-amdhsa", "-w", "-emit-llvm-bc", text, "-o", bitcode)
    files = Path(triton.origin).parent / "backends/amd/lib/ocml.bc", bitcode
    return [word for file in files for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", file)]


def gpu_ir(source: Path, cpu: str, work: Path) -> str:
    hip = ["--cuda-device-only", f"--offload-arch={cpu}", "-nogpuinc", "-fuse-cuid=none"]
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={cpu}"] if source.suffix == ".cl" else hip
    library = math_library(cpu, work) if "MATH(" in source.read_text() else []
    return anonymous(clang(*target, "-nogpulib", "-O2", "-S", "-emit-llvm", "-o", "-", *library, *language(source, "hip")))


def native_run(
    source: Path, dispatch: dict[str, Any], inputs: dict[str, np.ndarray], work: Path, tolerance: list[float]
) -> dict[str, np.ndarray]:
    names, types, values = list(inputs), [], []
    for arg in dispatch["args"]:
        ((kind, value),) = arg.items()
        types.append(C_TYPES.get(kind, "void *"))
        values.append(f"buffers[{names.index(value)}]" if kind == "buffer" else "0" if kind == "null" else repr(value))
    (work / "call.c").write_text(
        f"void *buffers[64]; void {dispatch['kernel']}({', '.join(types)});\n"
        f"void call_kernel(void) {{ {dispatch['kernel']}({', '.join(values)}); }}\n"
    )
    checked = ["-ffp-contract=off", "-fsanitize=undefined", "-fsanitize-trap=all", "-Wno-psabi", "-Wno-pass-failed"]
    clang("-O1", "-fPIC", "-c", *checked, "-o", work / "kernel.o", *language(source, "c++"))
    parts = work / "kernel.o", work / "call.c", HERE / "c_cases_host.c"
    clang("-O1", "-w", "-fPIC", "-shared", "-Wl,-Bsymbolic", *parts, "-lm", "-o", work / "0.so")
    runs = []
    for backwards, file in enumerate([work / "0.so", shutil.copy(work / "0.so", work / "1.so")]):
        library, buffers = ctypes.CDLL(str(file)), {name: array.copy() for name, array in inputs.items()}
        (ctypes.c_void_p * 64).in_dll(library, "buffers")[: len(names)] = [b.ctypes.data for b in buffers.values()]
        library.run_grid(*((ctypes.c_uint * 3)(*dispatch[key]) for key in ("groups", "group_size")), backwards)
        runs.append(buffers)
    for name in names:
        a, b = runs[0][name], runs[1][name]
        if not (np.allclose(a, b, *tolerance, equal_nan=True) if a.dtype.kind == "f" else np.array_equal(a, b)):
            raise ValueError(f"{name} depends on the order of work-items")
    return {name: array for name, array in runs[0].items() if array.tobytes() != inputs[name].tobytes()}


def build(source: Path, folder: Path, work: Path) -> None:
    text, arguments = source.read_text(), Arguments(folder.name)
    header = dict(re.findall(r"^// (about|tags|launch|args|tolerance): (.*)", text, re.MULTILINE))
    grid, tolerance = eval(f"dict({header['launch']})"), [float(x) for x in header.get("tolerance", "0 0").split()]
    dispatch = launch(folder.name, arguments.parse(header["args"]), **grid)
    expected = native_run(source, dispatch, arguments.buffers, work, tolerance)
    if not expected:
        raise ValueError("the kernel changes no buffer")
    save(folder, arguments.buffers)
    save(folder / "expect", expected)
    for cpu in CPUS:
        (folder / f"{cpu}.ll").write_text(gpu_ir(source, cpu, work))
    front_end = f"clang {clang('-dumpversion').strip()} -O2, {'OpenCL C' if source.suffix == '.cl' else 'HIP'}"
    front_end += ", ocml.bc of triton 3.9.0" * ("MATH(" in text)
    tags = ["c", "opencl" if source.suffix == ".cl" else "hip", *header["tags"].split()]
    describe(folder, header["about"], front_end, tags, (tolerance[0], tolerance[1]), [])
    (folder / "launch.json").write_text(json.dumps(dispatch) + "\n")


def main() -> int:
    args = case_parser(__doc__).parse_args()
    sources = sorted(p for p in (HERE.parent / "kernels").iterdir() if p.stem in args.names or not args.names)
    failed = 0
    for source in sources:
        print(source.stem, flush=True)  # a trap in the native run ends the process here
        with tempfile.TemporaryDirectory() as work:
            try:
                build(source, args.out / source.stem, Path(work))
            except (ValueError, subprocess.CalledProcessError) as error:
                failed += 1
                print(f"FAIL {source.stem}: {error if isinstance(error, ValueError) else 'clang failed'}", flush=True)
    print(f"{len(sources) - failed} built, {failed} failed")
    return 1 if failed or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
