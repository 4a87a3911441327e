"""Which Triton is installed."""

import functools
import re
import warnings

import triton

from .._errors import Error, PlanishWarning
from .._native import VERSION

OLDEST, NEWEST = (3, 6), (3, 9)
RELEASE = tuple(int(number) for number in re.findall(r"\d+", triton.__version__)[:2])

_RANGE = "planish {} plugs into Triton {}.{} to {}.{}".format(VERSION, *OLDEST, *NEWEST)

if RELEASE < OLDEST:
    raise Error(f"{_RANGE}, not {triton.__version__}")


@functools.cache
def warn_if_newer() -> None:
    if RELEASE > NEWEST:
        warnings.warn(f"{_RANGE}; trying {triton.__version__}, which is newer", PlanishWarning, stacklevel=3)
