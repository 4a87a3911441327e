"""What the AArch64 tools share: make IR, compile it, link it, run it under qemu."""

import argparse
import shutil
from pathlib import Path

from lib.harness import Parser
from lib.process import Command, Done, Failure, run

TRIPLE = "aarch64-linux-gnu"
CLANG = ["clang-22", f"--target={TRIPLE}"]
QEMU = [shutil.which("qemu-aarch64") or "qemu-aarch64", "-L", f"/usr/{TRIPLE}"]
#: Without optnone, unoptimised IR still goes through the back end's -O2 path when asked to.
FRONT_ENDS = {"O0": "-O0 -Xclang -disable-O0-optnone", "O2": "-O2", "raw": "-O2 -Xclang -disable-llvm-passes"}


def add_front_opt(parser: Parser) -> None:
    about = "how far the front end optimises the IR; raw is -O2 with no pass run, for -optimize-ir (default O2)"
    parser.add_argument("--front-opt", choices=FRONT_ENDS, default="O2", help=about)


def compiler_for(args: argparse.Namespace) -> Command:
    """The compiler under test, with what it needs to be told of the front end."""
    return [*args.llc, *["-optimize-ir"] * (args.front_opt == "raw")]


def parser(description: str | None) -> Parser:
    """For a tool that runs C programs."""
    parser = Parser(description)
    parser.compiler()
    parser.level("02")
    parser.keep()
    add_front_opt(parser)
    return parser


def emit_ir(source: Path, ir: Path, front_opt: str, flags: Command, cwd: Path | None = None) -> None:
    common = [*FRONT_ENDS.get(front_opt, f"-{front_opt}").split(), "-fPIC", "-S", "-emit-llvm", "-Wno-everything"]
    run(f"clang {source.name}", [*CLANG, *common, *flags, source, "-o", ir], cwd)


def compile_ir(llc: Command, ir: Path, obj: Path, limit: int = 300, model: str = "pic") -> Done:
    obj.unlink(missing_ok=True)
    flags = [f"-mtriple={TRIPLE}", f"-relocation-model={model}", "-filetype=obj"]
    done = run(f"compile {ir.name}", [*llc, ir, *flags, "-o", obj], limit=limit)
    if not obj.is_file():
        raise Failure(f"compile {ir.name}: no object written")
    return done


def link(inputs: Command, exe: Path, flags: Command = ("-lm",), driver: str = "gcc") -> None:
    run("link", [f"{TRIPLE}-{driver}", *inputs, *flags, "-o", exe])


def emulate(
    exe: Path, args: Command = (), cwd: Path | None = None, limit: int = 60, qemu: Command = (), given: bytes = b""
) -> bytes:
    """The standard output of an AArch64 executable, run with an empty environment."""
    return run("run", ["env", "-i", *QEMU, "-0", exe.name, *qemu, exe, *args], cwd or exe.parent, limit, given).output


def run_module(llc: Command, ir: Path, folder: Path, limit: int, driver: str = "gcc") -> bytes:
    """Compile, link and run a program that is a single module."""
    compile_ir(llc, ir, folder / "test.o", limit=60)
    link([folder / "test.o"], folder / "test", driver=driver)
    return emulate(folder / "test", limit=limit)


def run_with_driver(llc: Command, module: str, driver: str, folder: Path, *objects: Path, model: str = "static") -> str:
    """Compile a module, and run it from a `main` in C that gcc compiles."""
    (folder / "test.ll").write_text(module)
    (folder / "main.c").write_text(driver)
    compile_ir(llc, folder / "test.ll", folder / "test.o", 900, model)
    link([folder / "main.c", folder / "test.o", *objects], folder / "test", ["-O1", "-static"])
    return emulate(folder / "test", limit=120).decode()


def expect_output(got: bytes, wanted: bytes) -> None:
    if got != wanted:
        pairs = zip(got.split(b"\n") + [b"<end>"], wanted.split(b"\n") + [b"<end>"])
        number, (ours, theirs) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        raise Failure(f"output line {number}: {ours[:120]!r}, expected {theirs[:120]!r}")
