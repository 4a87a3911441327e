"""A simulated GPU that lasts: what was asked of it, its device, and what has run on it."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from ._device import Device, Kernel
from ._errors import Error
from ._launch import Level, Pointer
from ._processors import processor
from ._progress import Progress

#: Whose code generator: ours, or Triton's own.
Generator: TypeAlias = Literal["planish", "llvm"]
#: Whose optimiser prepares Triton's kernels for our code generator.
Optimizer: TypeAlias = Literal["planish", "llvm"]

_CHOICES = {"generator": ("planish", "llvm"), "optimizer": ("planish", "llvm"), "autotune": ("first", "all")}


def check_choice(name: str, value: str) -> None:
    if value not in _CHOICES[name]:
        raise Error(f"{name} is {' or '.join(map(repr, _CHOICES[name]))}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    cpu: str
    generator: Generator = "planish"
    #: Run every launch with Triton's own code too, and compare what the two store.
    compare: bool = False
    #: Whether an autotuner takes its first configuration that fits, or runs them all.
    autotune: Literal["first", "all"] = "first"
    #: Give Triton's own generator the kernels that planish refuses.
    fallback: bool = False
    strict: bool = False
    rules: Mapping[str, Level] = field(default_factory=dict)
    step_limit: int | None = None
    #: 0 is one for each core.
    threads: int = 0
    optimizer: Optimizer = "planish"

    def __post_init__(self) -> None:
        processor(self.cpu)
        for name in _CHOICES:
            check_choice(name, getattr(self, name))
        if self.generator == "llvm" and (self.compare or self.fallback):
            raise Error("comparing and falling back need planish as the code generator")

    def to_json(self) -> str:
        return json.dumps({**vars(self), "rules": dict(self.rules)})

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls(**json.loads(text))


@dataclass
class KernelRecord:
    """One compiled kernel, and the sums over its launches."""

    name: str
    generator: Generator
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch_bytes: int
    #: Static and dynamic together.
    lds_bytes: int
    #: Waves for each SIMD.
    occupancy: int
    launches: int = 0
    #: The launches that were held against Triton's own code.
    compared: int = 0
    instructions: int = 0
    #: In the simulator, without the runs of Triton's own code for comparing.
    seconds: float = 0.0
    #: Why the last launch that should have been compared was not.
    not_compared: str = ""

    @classmethod
    def of(cls, kernel: Kernel, generator: Generator, group_size: int, dynamic_lds: int = 0) -> "KernelRecord":
        registers = kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.vgpr_spills, kernel.sgpr_spills
        lds_bytes, occupancy = kernel.lds_bytes + dynamic_lds, kernel.occupancy(group_size, dynamic_lds)
        return cls(kernel.name, generator, *registers, kernel.scratch_bytes, lds_bytes, occupancy)

    def add(self, other: "KernelRecord") -> None:
        self.launches += other.launches
        self.compared += other.compared
        self.instructions += other.instructions
        self.seconds += other.seconds
        self.not_compared = other.not_compared or self.not_compared


@dataclass(frozen=True)
class Difference:
    """Memory that planish's code and Triton's own leave differently. The values are those at the first `index`."""

    kernel: str
    argument: str
    index: str
    ours: str
    theirs: str
    count: int

    def __str__(self) -> str:
        return (
            f"{self.kernel}: {self.argument}{self.index} is {self.ours} with planish's code and {self.theirs} with"
            f" Triton's own; {self.count} {'element differs' if self.count == 1 else 'elements differ'}"
        )


class Mismatch(Error):
    """A launch gave other results with planish's code than with Triton's own. Memory holds planish's."""


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.processor = settings, processor(settings.cpu)
        #: All the memory that a kernel may reach through pointers that are not its arguments.
        self.find_memory: Callable[[], Iterable[Pointer]] = tuple
        #: Told the kernel, the groups done and their total during a long launch.
        self.progress: Callable[[str, int, int], None] = lambda kernel, done, total: None
        #: What Triton's driver answers when asked where tensors belong.
        self.torch_device = "cpu"
        #: The device's, when no test has others. A race fails a test unless the user says otherwise.
        self.rules: dict[str, Level] = {"global-race": "error", **settings.rules}
        self.device = Device(
            strict=settings.strict,
            rules=self.rules,
            step_limit=settings.step_limit,
            threads=settings.threads,
            find_memory=lambda: self.find_memory(),
            progress=lambda kernel, done, total: self.progress(kernel, done, total),
        )
        #: By a key that is the same in every process.
        self.kernels: dict[str, KernelRecord] = {}
        self.differences: list[Difference] = []

    def export(self) -> dict[str, Any]:
        """What has run, as plain data for `merge` in another process."""
        return {
            "kernels": {key: asdict(record) for key, record in self.kernels.items()},
            "differences": [asdict(difference) for difference in self.differences],
        }

    def merge(self, exported: Mapping[str, Any]) -> None:
        for key, fields in exported["kernels"].items():
            record = KernelRecord(**fields)
            if key in self.kernels:
                self.kernels[key].add(record)
            else:
                self.kernels[key] = record
        self.differences += [Difference(**fields) for fields in exported["differences"]]


#: That of the whole process, which `planish.use` starts.
_current: Session | None = None


def session() -> Session:
    if _current is None:
        raise Error("no GPU is being simulated")
    return _current


def current() -> Session | None:
    return _current


def start(settings: Settings) -> Session:
    global _current
    if _current is None:
        _current = Session(settings)
        _current.progress = Progress(sys.stderr)
    return _current
