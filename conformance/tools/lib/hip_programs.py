"""The programs of conformance/hip, and what clang makes of them. Each product is built on first use, in the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lib.gpu import TRIPLE, Machine
from lib.harness import CONFORMANCE, cached, digest, scratch
from lib.process import Command, Failure, run

FOLDER = CONFORMANCE / "hip"
PACKAGES = ["libamdhip64-dev=5.2.3-8", "librocprim-dev=5.3.3-4", "librocrand-dev=5.3.3-4"]
DEVICE_LIBRARIES = "rocm-device-libs=6.4.3"
CLANG = "clang++-22"
#: What hipcc passes.
LEVEL = "-O3"
UNOPTIMISED = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]


def rocm() -> Path:
    """Debian's headers under usr, and conda-forge's device libraries under env."""

    def install(into: Path) -> None:
        with scratch() as temp:
            run("download the headers", ["apt-get", "download", *PACKAGES], temp)
            for package in temp.glob("*.deb"):
                run("unpack", ["dpkg-deb", "-x", package, into])
        create = ["micromamba", "create", "-y", "-q", "--no-deps", "-c", "conda-forge"]
        run("install the device libraries", [*create, DEVICE_LIBRARIES, "-p", into / "env"])

    return cached("hip/rocm-" + digest(repr([*PACKAGES, DEVICE_LIBRARIES]).encode())[:10], install)


@dataclass(frozen=True)
class Program:
    name: str
    machine: Machine

    @property
    def source(self) -> Path:
        return FOLDER / "programs" / f"{self.name}.hip"

    def flags(self) -> Command:
        root = rocm()
        flags = ["-std=c++17", "-w", f"--offload-arch={self.machine.cpu}", "-fuse-cuid=none"]
        flags += [f"--rocm-path={root}/usr", f"--rocm-device-lib-path={root}/env/lib/amdgcn/bitcode"]
        flags += ["-isystem", f"{root}/usr/include", "-include", f"{FOLDER}/old_headers.h"]
        return [*flags, f"-D__AMDGCN_WAVEFRONT_SIZE={self.machine.wave}"]

    def device_compile(self) -> Command:
        """The arguments with which clang, or what stands in for it, makes a code object."""
        return [*self.flags(), LEVEL, "--cuda-device-only", "--no-gpu-bundle-output", "-c", self.source]

    def product(self, name: str, build: Callable[[Path], object]) -> Path:
        """The file or folder `name`, which `build` writes. It is built again when a source changes."""
        inputs = [self.source, FOLDER / "arrays.h", FOLDER / "old_headers.h"]
        key = digest(rocm().name.encode(), *(file.read_bytes() for file in inputs))[:10]
        return cached(f"hip/{self.machine}/{self.name}-{key}/{Path(name).stem}", lambda into: build(into / name)) / name

    def raw_ir(self) -> Path:
        """With the device libraries linked, and no pass run."""
        command = [CLANG, *self.device_compile(), *UNOPTIMISED]
        return self.product("raw.bc", lambda out: run("clang's front end", [*command, "-o", out]))

    def optimised_ir(self) -> Path:
        command = ["opt-22", LEVEL, f"-mtriple={TRIPLE}", f"-mcpu={self.machine.cpu}", "-amdgpu-internalize-symbols"]
        return self.product("optimised.bc", lambda out: run("opt", [*command, self.raw_ir(), "-o", out]))

    def reference_code(self) -> Path:
        return self.product("clang.hsaco", lambda out: run("clang", [CLANG, *self.device_compile(), "-o", out]))

    def build_host(self, library: Path) -> Path:
        """The host's side as a shared library, with runtime.cpp in place of HIP's runtime."""
        host = library.with_suffix(".o")
        run(
            "compile the host's side",
            [CLANG, *self.flags(), "--cuda-host-only", "-fPIC", "-c", self.source, "-o", host],
        )
        runtime = ["-D__HIP_PLATFORM_AMD__", "-isystem", f"{rocm()}/usr/include", str(FOLDER / "runtime.cpp")]
        run(
            "link the host's side", [CLANG, "-shared", "-fPIC", "-Wl,-z,defs,-Bsymbolic", host, *runtime, "-o", library]
        )
        return library


def find_programs(names: list[str], machines: list[Machine]) -> list[Program]:
    known = sorted(source.stem for source in FOLDER.glob("programs/*.hip"))
    if set(names) - set(known):
        raise Failure(f"no such program; there are: {' '.join(known)}")
    return [Program(name, machine) for machine in machines for name in names or known]
