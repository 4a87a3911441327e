"""Triton with planish as its AMD code generator, and with the simulator as its GPU."""

from . import _release  # noqa: F401 (It refuses an old Triton before another import fails in it.)
from ._install import install as install
from ._install import simulate
from ._install import uninstall as uninstall
from ._stages import disable, enable
from ._view import View

__all__ = ["View", "disable", "enable", "simulate"]
