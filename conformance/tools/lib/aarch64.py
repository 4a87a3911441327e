"""What the AArch64 tools share: make IR, compile it, link it, run it under qemu."""

import argparse
import hashlib
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[2] / "aarch64"
CACHE = Path(os.environ.get("PLANISH_CACHE") or Path.home() / ".cache/planish").resolve() / "aarch64"
TRIPLE = "aarch64-linux-gnu"
REFERENCE = "llc-22"
RUST_VERSION = "1.94.0"

Command = Sequence[str | Path]


class Failure(Exception):
    """A step went wrong; the text says which and how."""


class TimedOut(Failure):
    """A step used up its time."""


@dataclass
class Done:
    output: bytes
    cpu_seconds: float
    peak_mib: float


def run(step: str, command: Command, cwd: Path | None = None, limit: int = 900) -> Done:
    """Run a command for at most `limit` CPU seconds, so that a busy machine causes no time-out."""
    line = ["prlimit", f"--cpu={limit}:{limit + 1}", "--core=0", *map(str, command)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(line, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        deadlock = threading.Timer(30 + 10 * limit, os.kill, (child.pid, signal.SIGKILL))
        deadlock.daemon = True
        deadlock.start()
        _, status, usage = os.wait4(child.pid, 0)
        expired = deadlock.finished.is_set()
        deadlock.cancel()
        child.returncode = code = os.waitstatus_to_exitcode(status)
        cpu = usage.ru_utime + usage.ru_stime
        if code and (expired or code == -signal.SIGXCPU or cpu >= limit):
            raise TimedOut(f"{step}: timed out (limit {limit} CPU s)")
        if code:
            err.seek(0)
            said = " | ".join(err.read(4000).decode(errors="replace").splitlines()[:3])[:400]
            how = f"exit {code}" if code > 0 else signal.strsignal(-code)
            raise Failure(f"{step}: {how}: {said}")
        out.seek(0)
        return Done(out.read(), cpu, usage.ru_maxrss / 1024)


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    """An empty temporary folder, or `keep`, which stays afterwards."""
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        yield keep.resolve()
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache folder `name`, filled on first use. It appears whole or not at all."""
    folder = CACHE / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as temp:
            partial = Path(temp) / "content"
            partial.mkdir()
            fill(partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise a parallel run got there first
                    raise
    return folder


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


def emit_ir(source: Path, ir: Path, front_opt: str, flags: Command, cwd: Path | None = None) -> None:
    # Without optnone, unoptimised IR still goes through the back end's -O2 path when asked to.
    run(
        f"clang {source.name}",
        [
            "clang-22",
            f"--target={TRIPLE}",
            f"-{front_opt}",
            "-Xclang",
            "-disable-O0-optnone",
            "-fPIC",
            "-S",
            "-emit-llvm",
            "-Wno-everything",
            *flags,
            source,
            "-o",
            ir,
        ],
        cwd,
    )


def compile_ir(llc: str, level: str, ir: Path, obj: Path, limit: int = 300) -> Done:
    obj.unlink(missing_ok=True)
    done = run(
        f"compile {ir.name}",
        [
            *shlex.split(llc),
            ir,
            f"-mtriple={TRIPLE}",
            f"-O{level}",
            "-relocation-model=pic",
            "-filetype=obj",
            "-o",
            obj,
        ],
        limit=limit,
    )
    if not obj.is_file():
        raise Failure(f"compile {ir.name}: no object written")
    return done


def link(objects: Command, exe: Path, flags: Command = ("-lm",), driver: str = "gcc") -> None:
    run("link", [f"{TRIPLE}-{driver}", *objects, *flags, "-o", exe])


def emulate(exe: Path, args: Command = (), cwd: Path | None = None, limit: int = 60, qemu: Command = ()) -> bytes:
    """The standard output of an AArch64 executable, run with an empty environment."""
    emulator = shutil.which("qemu-aarch64") or "qemu-aarch64"
    line = ["env", "-i", emulator, "-L", f"/usr/{TRIPLE}", "-0", exe.name, *qemu, exe, *args]
    return run("run", line, cwd or exe.parent, limit).output


def run_module(llc: str, level: str, ir: Path, folder: Path, limit: int) -> bytes:
    """Compile, link and run a C program that is a single module."""
    compile_ir(llc, level, ir, folder / "test.o", limit=60)
    link([folder / "test.o"], folder / "test")
    return emulate(folder / "test", limit=limit)


def expect_output(got: bytes, wanted: bytes) -> None:
    if got != wanted:
        pairs = zip(got.split(b"\n") + [b"<end>"], wanted.split(b"\n") + [b"<end>"])
        number, (ours, theirs) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        raise Failure(f"output line {number}: {ours[:120]!r}, expected {theirs[:120]!r}")


@dataclass
class Program:
    """A folder with a program.toml; conformance/aarch64/README.md explains the keys."""

    folder: Path
    about: str
    crate: str = ""
    sha256: str = ""
    root: str = "."
    sources: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    cflags: list[str] = field(default_factory=list)
    link: list[str] = field(default_factory=list)
    linker: str = "gcc"
    args: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.name

    def own_sources(self) -> list[Path]:
        return sorted(p for p in self.folder.iterdir() if p.suffix in (".c", ".cpp", ".rs"))

    def source_root(self) -> Path:
        """The folder that `sources` and `cflags` are relative to; downloads the crate if need be."""
        if not self.crate:
            return self.folder
        stem = self.crate.replace("@", "-")

        def unpack(into: Path) -> None:
            run(f"download {self.crate}", ["cargo", "info", self.crate], into)
            home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
            for archive in home.glob(f"registry/cache/*/{stem}.crate"):
                if digest(archive.read_bytes()) == self.sha256:
                    with tarfile.open(archive) as tar:
                        return tar.extractall(into)
            raise Failure(f"download {self.crate}: no archive with the pinned sha256")

        return cached(f"crates/{stem}", unpack) / stem / self.root

    def all_sources(self) -> list[Path]:
        root = self.source_root()
        found = sorted({p.relative_to(root) for pattern in self.sources for p in root.glob(pattern)})
        return self.own_sources() + [p for p in found if not any(map(p.match, self.exclude))]

    def flags(self) -> list[str]:
        return ["-I.", f"-I{CORPUS}", *self.cflags]

    def modules(self, front_opt: str) -> list[Path]:
        """The program's .ll files, built on first use and whenever its definition changes."""

        def build(into: Path) -> None:
            for source in self.all_sources():
                parts = [source.stem] if source.is_absolute() else source.with_suffix("").parts
                ir = into / ("-".join(parts) + ".ll")
                if source.suffix == ".rs":
                    emit_rust_ir(source, ir, front_opt)
                else:
                    emit_ir(source, ir, front_opt, self.flags(), self.source_root())

        inputs = [self.folder / "program.toml", CORPUS / "workload.h", *self.own_sources()]
        key = digest(*(p.read_bytes() for p in inputs))[:10]
        return sorted(cached(f"programs/{self.name}-{front_opt}-{key}", build).glob("*.ll"))


def emit_rust_ir(source: Path, ir: Path, front_opt: str) -> None:
    """One module that, by LTO, also holds all that the program uses of the standard library."""
    target = "aarch64-unknown-linux-gnu"
    toolchain = cached(
        f"rust-{RUST_VERSION}",
        lambda into: run(
            "install rust",
            [
                "micromamba",
                "create",
                "-y",
                "-q",
                "--no-deps",
                "-p",
                into / "env",
                "-c",
                "conda-forge",
                f"rust={RUST_VERSION}",
                f"rust-std-{target}={RUST_VERSION}",
            ],
        ),
    )
    with scratch() as temp:
        # rustc only brings in the standard library's bitcode when it also links.
        run(
            "rustc",
            [
                toolchain / "env/bin/rustc",
                source.name,
                "--edition=2021",
                f"--target={target}",
                f"-Copt-level={front_opt[1]}",
                "-Clto=fat",
                "-Ccodegen-units=1",
                "--emit=llvm-ir,link",
                f"-Clinker={TRIPLE}-gcc",
                "--out-dir",
                temp,
            ],
            source.parent,
        )
        run("strip debug information", ["opt-22", "-S", "--strip-debug", ir.name, "-o", ir], temp)


def find_programs(folder: Path, names: list[str]) -> list[Program]:
    known = {p.parent.name: p for p in sorted(folder.resolve().glob("*/program.toml"))}
    if not known or set(names) - set(known):
        raise Failure(f"no such program; {folder} has: {' '.join(known) or 'none'}")
    return [Program(known[n].parent, **tomllib.loads(known[n].read_text())) for n in names or known]


def seeds(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def add_front_opt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--front-opt", choices=["O0", "O2"], default="O2", help="how far the front end optimises the IR (default O2)"
    )


def add_program_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every program")
    parser.add_argument("--programs", type=Path, default=CORPUS, metavar="DIR", help="another folder of programs")


def add_check_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--llc", required=True, metavar="CMD", help="the compiler under test, with any extra flags")
    parser.add_argument("-O", dest="level", choices=["0", "2"], default="2", help="its level (default -O2)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave objects and executables in DIR/NAME")
    add_front_opt(parser)


def finish(passed: int, failed: int) -> int:
    """Print the summary line and give the exit status; checking nothing is not a success."""
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


def start(main: Callable[[], int]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
