"""What every check shares: places, options, seeds, folders for its files, and its score."""

import argparse
import hashlib
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from lib.process import Command, Failure, run, words

ROOT = Path(__file__).resolve().parents[3]
CONFORMANCE = ROOT / "conformance"
TOOLS = CONFORMANCE / "tools"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve()
CACHE = Path(os.environ.get("PLANISH_CACHE") or Path.home() / ".cache/planish").resolve()
#: The command under test.
PLANISH = os.path.abspath(os.environ.get("PLANISH") or TARGET / "debug/planish")
REFERENCE = ["llc-22"]

T = TypeVar("T")
U = TypeVar("U")


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def default_seeds(usual: range) -> range:
    """PLANISH_SEEDS is a count or a range, as it is for the Rust tests."""
    text = os.environ.get("PLANISH_SEEDS")
    return usual if not text else seed_range(text) if "-" in text else range(int(text))


class Parser(argparse.ArgumentParser):
    """The options that mean the same in every tool. Each method adds one."""

    def __init__(self, description: str | None, epilog: str | None = None) -> None:
        super().__init__(description=description, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter)

    def command(self, option: str, about: str, flags: str) -> None:
        default, about = f"{shlex.quote(PLANISH)} {flags}", f"{about} (default: $PLANISH {flags})".replace(" )", ")")
        self.add_argument(option, type=words, default=default, metavar="CMD", help=about)

    def compiler(self, flags: str = "-verify-machineinstrs") -> None:
        self.command("--llc", "the compiler under test, which takes llc's flags", flags)

    def simulator(self, flags: str = "run --strict") -> None:
        self.command("--run", "the simulator", flags)

    def level(self, choices: str = "0123") -> None:
        self.add_argument("-O", dest="level", choices=choices, default="2", help="the compiler's level (default -O2)")

    def seeds(self, usual: str, about: str = "both ends included") -> None:
        default = default_seeds(seed_range(usual) if usual else range(0))
        about += f" (default: $PLANISH_SEEDS, or {usual or 'none'})"
        self.add_argument("--seeds", type=seed_range, default=default, metavar="A-B", help=about)

    def seed(self) -> None:
        default = default_seeds(range(1, 2)).start
        self.add_argument("--seed", type=int, default=default, help="default: the first of $PLANISH_SEEDS, or 1")

    def keep(self) -> None:
        about = "leave each case's files under DIR (default: those of failures, in the cache)"
        self.add_argument("--keep", type=Path, metavar="DIR", help=about)


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    """An empty temporary folder, or `keep`, which stays afterwards."""
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        yield keep.resolve()
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)


def preserve(folder: Path, name: str) -> Path:
    """Copies the files of a failure to the cache."""
    kept = CACHE / "failures" / Path(sys.argv[0]).name / re.sub(r"[^\w.]+", "-", name)
    shutil.rmtree(kept, ignore_errors=True)
    return Path(shutil.copytree(folder, kept))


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


def compiled(source: Path, compiler: Command) -> Path:
    """What the command makes of one of the checks' own C files, kept in the cache."""
    name = f"compiled/{source.stem}-{digest(source.read_bytes(), repr(compiler).encode())[:10]}"
    return cached(name, lambda into: run(f"build {source.name}", [*compiler, source, "-o", into / "out"])) / "out"


def object_flags(target: str) -> list[str]:
    """llc's flags for an object. The target is aarch64, or a GPU such as gfx1100."""
    gpu = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    machine = ["-mtriple=aarch64-unknown-linux-gnu"] if target == "aarch64" else gpu
    return [*machine, "-relocation-model=pic", "-filetype=obj"]


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Threads are enough, since the time goes to other programs."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


class Skip(Exception):
    """A case proves nothing; the text says why."""


class Score:
    """Counts the cases, from any thread, and prints those that do not pass."""

    def __init__(self, keep: Path | None = None) -> None:
        self.keep, self.passed, self.failed, self.lock = keep, 0, 0, threading.Lock()

    def record(self, name: str, problem: str | None) -> None:
        with self.lock:
            self.passed, self.failed = self.passed + (not problem), self.failed + bool(problem)
            if problem:
                print(f"FAIL {name}: " + problem.strip().replace("\n", "\n    "))

    @contextmanager
    def case(self, name: str, subfolder: str | None = None) -> Iterator[Path]:
        """Gives a folder to work in. The case passes unless it raises a Failure or a Skip."""
        with scratch(self.keep and self.keep / (subfolder or name)) as folder:
            try:
                yield folder
            except Skip as reason:
                with self.lock:
                    print(f"skip {name}: {reason}")
            except Failure as failure:
                self.record(f"{name} [{folder if self.keep else preserve(folder, name)}]", str(failure))
            else:
                self.record(name, None)

    def finish(self) -> int:
        """Prints the summary and gives the exit status. Checking nothing is not a success."""
        print(f"{self.passed} passed, {self.failed} failed")
        return 0 if self.passed and not self.failed else 1


def start(main: Callable[[], int]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
