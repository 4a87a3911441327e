"""The real programs of conformance/aarch64: their sources, and their IR in the cache."""

import os
import tarfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from lib.aarch64 import TRIPLE, emit_ir
from lib.harness import CONFORMANCE, Parser, cached, digest, scratch
from lib.process import Failure, run

CORPUS = CONFORMANCE / "aarch64"
RUST_VERSION = "1.94.0"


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

        return cached(f"aarch64/crates/{stem}", unpack) / stem / self.root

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
        return sorted(cached(f"aarch64/programs/{self.name}-{front_opt}-{key}", build).glob("*.ll"))


def emit_rust_ir(source: Path, ir: Path, front_opt: str) -> None:
    """One module that, by LTO, also holds all that the program uses of the standard library."""
    target = "aarch64-unknown-linux-gnu"
    install = ["micromamba", "create", "-y", "-q", "--no-deps", "-c", "conda-forge"]
    install += [f"rust={RUST_VERSION}", f"rust-std-{target}={RUST_VERSION}"]
    toolchain = cached(f"aarch64/rust-{RUST_VERSION}", lambda into: run("install rust", [*install, "-p", into / "env"]))
    flags = ["--edition=2021", f"--target={target}", "-Clto=fat", "-Ccodegen-units=1"]
    flags += ["-Copt-level=2", "-Cno-prepopulate-passes"] if front_opt == "raw" else [f"-Copt-level={front_opt[1]}"]
    # rustc only brings in the standard library's bitcode when it also links.
    flags += ["--emit=llvm-ir,link", f"-Clinker={TRIPLE}-gcc"]
    with scratch() as temp:
        run("rustc", [toolchain / "env/bin/rustc", source.name, *flags, "--out-dir", temp], source.parent)
        run("strip debug information", ["opt-22", "-S", "--strip-debug", ir.name, "-o", ir], temp)


def find_programs(folder: Path, names: list[str]) -> list[Program]:
    known = {p.parent.name: p for p in sorted(folder.resolve().glob("*/program.toml"))}
    if not known or set(names) - set(known):
        raise Failure(f"no such program; {folder} has: {' '.join(known) or 'none'}")
    return [Program(known[n].parent, **tomllib.loads(known[n].read_text())) for n in names or known]


def add_program_options(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every program")
    parser.add_argument("--programs", type=Path, default=CORPUS, metavar="DIR", help="another folder of programs")
