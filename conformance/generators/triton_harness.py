"""Compile a Triton case, and write it as a folder of the corpus.

Triton 3.9 prints LLVM 24 syntax. `<cpu>.ll` is its `llir` stage respelled for LLVM 22 (see `respell`).
Arguments are specialised as Triton's launcher does it.
"""

import json
import math
import os
import re
import struct
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import triton
from common import BF16, F16, F32, F64, Rng, anonymous, build, case_parser, describe, launch, narrow, save
from triton._C.libtriton import llvm
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

WAVE = {"gfx1100": 32, "gfx942": 64, "gfx1201": 32, "gfx90a": 64, "gfx950": 64}  # Triton has no gfx1030
ELEMENT = {
    "float16": "fp16",
    "float32": "fp32",
    "float64": "fp64",
    "int8": "i8",
    "uint8": "u8",
    "int32": "i32",
    "uint32": "u32",
    "int64": "i64",
    "uint16": "bf16",
}


@dataclass
class Case:
    """One launch. A uint16 array is a bf16 buffer. An empty `expect` makes the case compile-only."""

    about: str
    kernel: Any
    grid: tuple[int, ...]
    args: dict[str, Any]
    consts: dict[str, Any]
    expect: dict[str, np.ndarray]
    tags: list[str]
    tol: tuple[float, float] = (1e-5, 1e-6)
    options: dict[str, Any] = field(default_factory=dict)
    small_buffers: bool = True  # known to be under 2 GiB, so Triton may use buffer loads and stores
    lines: bool = False
    cpus: tuple[str, ...] = tuple(WAVE)


# ---- LLVM 24 text to LLVM 22 text

LITERAL = re.compile(
    r"(?<![\w.%@!\"#-])(f0x[0-9A-F]+|[+-](?:inf|qnan|nan\(0x[0-9A-F]+\))|-?\d+\.\d+(?:e[+-]\d+)?)(?![\w.])"
)
FLOAT_TYPE = re.compile(r"(?<![\w.%])(half|bfloat|float|double)\b")


def old_literal(token: str, ty: str) -> str:
    if token.startswith("f0x"):
        bits = int(token[3:], 16)
    else:
        token, _, payload = token.rstrip(")").partition("(")
        value = np.array([float(token.replace("qnan", "nan"))])
        narrowed = narrow(value, {"half": F16, "bfloat": BF16, "float": F32, "double": F64}[ty])
        bits = int.from_bytes(narrowed.tobytes(), "little") | int(payload or "0", 16)
    if ty in ("half", "bfloat"):
        return f"0x{'H' if ty == 'half' else 'R'}{bits:04X}"
    if ty == "float":
        bits = struct.unpack("<Q", struct.pack("<d", struct.unpack("<f", struct.pack("<I", bits))[0]))[0]
    value64 = struct.unpack("<d", struct.pack("<Q", bits))[0]
    return f"{value64:e}" if math.isfinite(value64) and float(f"{value64:e}") == value64 else f"0x{bits:016X}"


def neutral(llir: str) -> str:
    llir = re.sub(r'directory: "[^"]*"', 'directory: "."', anonymous(llir))
    return re.sub(r'filename: "\w*_cases\.py"', 'filename: "kernels.py"', llir)


def respell(llir: str) -> str:
    """Respell for LLVM 22, and add the `contract` flags that Triton adds on the way to its code generator."""
    out = []
    for line in llir.splitlines():
        if line.startswith(("  ", "@")):
            line = LITERAL.sub(lambda m, s=line: old_literal(m[0], FLOAT_TYPE.findall(s[: m.start()])[-1]), line)
            if " contract " not in line and " fast " not in line:
                line = re.sub(r"= (fadd|fsub|fmul) ", r"= \1 contract ", line)
        elif line.startswith("target triple"):
            line = 'target triple = "amdgcn-amd-amdhsa"'
        elif line.startswith("attributes"):
            line = re.sub(r'"uniform-work-group-size"(?!=)', '"uniform-work-group-size"="true"', line)
        out.append(line)
    return "\n".join(out) + "\n"


# ---- compiling and writing


def compile_case(case: Case, cpu: str) -> tuple[Any, list[dict[str, Any]]]:
    """Return the compiled kernel and its launch arguments."""
    signature, consts, attrs, args = {}, dict(case.consts), {}, []
    for index, name in enumerate(case.kernel.arg_names):
        value = case.args.get(name)
        if isinstance(value, np.ndarray):
            signature[name] = "*" + ELEMENT[value.dtype.name]
            attrs[(index,)] = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * case.small_buffers
            args.append({"buffer": f"{name}.npy"})
        elif isinstance(value, float):
            signature[name] = "fp32"
            args.append({"f32": value})
        elif value is None or value == 1:
            signature[name] = "constexpr"
            consts.setdefault(name, value)
        else:
            signature[name] = "i32" if value < 2**31 else "i64"
            if value % 16 == 0:
                attrs[(index,)] = [["tt.divisibility", 16]]
            args.append({signature[name]: value})
    os.environ["TRITON_DISABLE_LINE_INFO"] = "0" if case.lines else "1"
    compiled = triton.compile(
        ASTSource(case.kernel, signature, consts, attrs),
        target=GPUTarget("hip", cpu, WAVE[cpu]),
        options={"enable_fp_fusion": True, **case.options},
    )
    assert not compiled.metadata.global_scratch_size and not compiled.metadata.profile_scratch_size
    return compiled, args + [{"null": True}] * 2  # Triton appends the global and profile scratch pointers


def write_case(folder: Path, case: Case, native: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for cpu in native or case.cpus:
        compiled, args = compile_case(case, cpu)
        llir, meta = neutral(compiled.asm["llir"]), compiled.metadata
        assert meta.shared <= (163840 if cpu == "gfx950" else 65536), (
            f"{folder.name} needs {meta.shared} bytes of LDS on {cpu}"
        )
        if native:
            (folder / f"{cpu}.bc").write_bytes(llvm.to_bitcode(llir, True))
        elif "llvm.amdgcn.asyncmark" in llir:  # LLVM 22 has no asynchronous LDS loads
            continue
        (folder / f"{cpu}.ll").write_text(llir if native else respell(llir))
        if case.expect:
            dispatch = launch(meta.name, args, case.grid, [meta.num_warps * WAVE[cpu]], meta.shared)
            (folder / f"{cpu}.launch.json").write_text(json.dumps(dispatch) + "\n")
    buffers = {k: v for k, v in case.args.items() if isinstance(v, np.ndarray) and case.expect}
    save(folder, buffers)
    for name, value in case.expect.items():
        stored = value if value.dtype == buffers[name].dtype else narrow(value, buffers[name].dtype)
        save(folder / "expect", {name: stored.reshape(buffers[name].shape)})
    bf16 = [name for name, value in buffers.items() if value.dtype == BF16]
    tags = case.tags + ["line-info"] * case.lines
    describe(folder, case.about, f"triton {triton.__version__}", tags, case.tol, bf16)


def main(description: str, cases: dict[str, Callable[[Rng], Case]]) -> None:
    parser = case_parser(description)
    about = "write LLVM 24 text and bitcode, as Triton does, for these processors"
    parser.add_argument("--native", type=lambda text: text.split(","), default=[], metavar="CPU,CPU", help=about)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        for name in args.names or cases:
            write_case(args.out / name, build(name, cases[name]), args.native)
    print(f"wrote {len(args.names or cases)} Triton cases")
