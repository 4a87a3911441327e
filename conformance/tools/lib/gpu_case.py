"""Compile one GPU case, link it, run it, and compare the results with what it expects."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from lib import gpu
from lib.process import Failure, run

METADATA = {
    "vgprs": "vgpr_count",
    "agprs": "agpr_count",
    "sgprs": "sgpr_count",
    "scratch_bytes": "private_segment_fixed_size",
    "lds_bytes": "group_segment_fixed_size",
}


def code_bytes(code_object: Path) -> int:
    """Check that every function disassembles, and return their total size (padding is not counted)."""
    symbols = run("symbols", ["llvm-objdump-22", "-t", code_object]).text
    spans = {
        (int(at, 16), int(size, 16))
        for at, size in re.findall(r"^(\w{16}) .{6}F \.\S+\s+(\w{16})", symbols, re.MULTILINE)
    }
    listing = run("disassemble", ["llvm-objdump-22", "-d", "-z", code_object]).text
    if "s_endpgm" in listing and not any(size for _, size in spans):
        raise Failure("symbols: no function symbol has a size")
    for found in re.finditer(
        r"^\s*(?:\.long|\.byte|<unknown>|.*/\*\s*[iI]nvalid).*// ([0-9A-F]+):.*", listing, re.MULTILINE
    ):
        if any(at <= int(found[1], 16) < at + size for at, size in spans):
            raise Failure(f"disassemble: unknown instruction: {' '.join(found[0].split())}")
    return sum(size for _, size in spans)


def resources(code_object: Path, kernel: str | None) -> dict[str, int]:
    """What the metadata says of the launched kernel; with no launch, the largest value over all kernels."""
    notes = run("metadata", ["llvm-readelf-22", "--notes", code_object]).text
    entries = [
        dict(re.findall(r"^ {4}\.(\w+): +'?([^'\s]+)", "    " + block, re.MULTILINE))
        for block in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]
    ]
    entries = [e for e in entries if kernel in (None, e.get("name"))]
    if kernel and not entries:
        raise Failure(f"metadata: no kernel {kernel}")
    return {key: max((int(e.get(field, 0)) for e in entries), default=0) for key, field in METADATA.items()}


def waves(cpu: str, vgprs: int) -> int:
    """Waves that fit on a SIMD as far as vector registers go, at the processor's default wave size."""
    most, file, granule = (
        (8, 512, 8) if cpu.startswith("gfx9") else (16, 1024, 16) if cpu in ("gfx1030", "gfx1150") else (16, 1536, 24)
    )
    return min(most, file // (granule * max(1, -(-vgprs // granule))))


def build(source: Path, args: argparse.Namespace, work: Path) -> Path:
    """A loadable code object, by the route that --via names."""
    obj, code, flags = work / "case.o", work / "case.hsaco", [f"-mcpu={args.cpu}", f"-O{args.level}"]
    if args.via == "bitcode" and source.with_suffix(".bc").exists():
        source = source.with_suffix(".bc")
    elif args.via == "bitcode":
        run("llvm-as", ["llvm-as-22", source, "-o", work / "case.bc"])
        source = work / "case.bc"
    kind, out = {"hsaco": ("hsaco", code), "asm": ("asm", work / "case.s")}.get(args.via, ("obj", obj))
    gpu.compile_ir(args.llc, source, flags, kind, out, args.timeout)
    if kind == "asm":
        run("assemble", ["llvm-mc-22", f"-triple={gpu.TRIPLE}", f"-mcpu={args.cpu}", "-filetype=obj", out, "-o", obj])
    return code if kind == "hsaco" else gpu.link([obj], code)


def compare(expected: Path, actual: Path, about: dict[str, Any]) -> None:
    try:
        want, got = np.load(expected), np.load(actual)
    except (OSError, ValueError, EOFError) as error:
        raise Failure(f"{expected.name}: cannot be read: {error}") from None
    if (want.dtype, want.size) != (got.dtype, got.size):
        raise Failure(f"{expected.name}: got {got.size} of {got.dtype}, expected {want.size} of {want.dtype}")
    want, got = want.ravel(), got.ravel()
    if {expected.name, expected.stem} & set(about.get("bf16", [])):
        want, got = ((x.astype(np.uint32) << 16).view(np.float32) for x in (want, got))
    with np.errstate(all="ignore"):
        same = got == want
        if want.dtype.kind == "f":
            rtol, atol = about.get("rtol", 0), about.get("atol", 0)
            same = np.isclose(got.astype(np.float64), want.astype(np.float64), rtol, atol, equal_nan=True)
    if not same.all():
        at = int(np.argmin(same))
        raise Failure(
            f"{expected.name}: {int((~same).sum())} of {same.size} differ, first at [{at}]: got {got[at]}, expected {want[at]}"
        )


def source_of(case: Path, args: argparse.Namespace) -> Path:
    return case / f"{args.cpu}{'.raw' if args.raw else ''}.ll"


def check(case: Path, args: argparse.Namespace, work: Path, record: dict[str, Any]) -> None:
    launch = next((p for p in (case / f"{args.cpu}.launch.json", case / "launch.json") if p.exists()), None)
    linked, stats = build(source_of(case, args), args, work), work / "stats.json"
    record["code_bytes"] = code_bytes(linked)
    record |= resources(linked, json.loads(launch.read_text())["kernel"] if launch else None)
    record["waves"] = waves(args.cpu, record["vgprs"])
    if not launch:
        return
    run("run", [*args.run, linked, launch, "--out", work / "out", "--stats", stats], limit=args.timeout)
    try:
        counts = json.loads(stats.read_text())
        record |= {"instructions": counts["instructions"], "cycles": counts.get("cycles")}
    except (OSError, ValueError, KeyError):
        raise Failure("run: no instruction count in the --stats file") from None
    expected = sorted(case.glob("expect/*.npy"))
    if not expected:
        raise Failure("the case has a launch file but nothing in expect/")
    for file in expected:
        compare(file, work / "out" / file.name, json.loads((case / "case.json").read_text()))
