"""What a simulated processor tells a program about itself.

Wave size, LDS and registers are the chip's. The rest describes a small card, so that kernels which size their grid
by it stay quick to simulate.
"""

from dataclasses import dataclass

from . import _native
from ._errors import Error


@dataclass(frozen=True)
class Processor:
    name: str
    wave_size: int
    #: The most that one group may use.
    lds_bytes: int
    #: 32-bit vector registers in four SIMDs: a compute unit of CDNA, or a work-group processor of RDNA.
    registers: int
    compute_units: int = 4
    max_group_size: int = 1024
    max_threads_per_unit: int = 2048
    l2_bytes: int = 4 << 20
    memory_bytes: int = 8 << 30
    clock_khz: int = 2_000_000
    memory_clock_khz: int = 1_000_000
    memory_bus_bits: int = 1024

    @property
    def capability(self) -> tuple[int, int]:
        """The major and the minor version in its name."""
        return int(self.name[3:-2]), int(self.name[-2], 16)


PROCESSORS = {name: Processor(name, *facts) for name, *facts in _native.processors()}
_CARDS = {"gfx90a": "MI200", "gfx942": "MI300", "gfx950": "MI350", "gfx1100": "RX 7900", "gfx1201": "RX 9070"}


def processor(name: str) -> Processor:
    if name not in PROCESSORS:
        known = (f"{each} ({_CARDS[each]})" if each in _CARDS else each for each in PROCESSORS)
        raise Error(f"unknown processor {name!r}; the simulator has {', '.join(known)}")
    return PROCESSORS[name]
