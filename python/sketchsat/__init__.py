"""Sketchsat turns array programs into fast native kernels. docs/python.md is the guide."""

from sketchsat._core import Error
from sketchsat._core import version as __version__
from sketchsat._kernel import Kernel, SketchWarning, compile

__all__ = [
    "Error",
    "Kernel",
    "SketchWarning",
    "__version__",
    "compile",
]
