"""Debian 13 for the slow tests: as a virtual machine with its own kernel, or as a root directory.

The `debian` script beside this file makes both on first use, under build/debian.
"""

from .debian import Layer, package
from .machine import BYSTANDER, Machine

__all__ = ["BYSTANDER", "Layer", "Machine", "package"]
