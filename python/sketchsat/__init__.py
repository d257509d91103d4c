"""Sketchsat turns array programs into fast native kernels. docs/python.md is the guide."""

from sketchsat._core import Error
from sketchsat._core import version as __version__
from sketchsat._einsum import einsum
from sketchsat._jit import Jitted, jit
from sketchsat._kernel import Kernel, SketchWarning, compile
from sketchsat._tuning.results import Trial, Tuning
from sketchsat._tuning.tuner import tune
from sketchsat.tracing.graph import TraceError

__all__ = [
    "Error",
    "Jitted",
    "Kernel",
    "SketchWarning",
    "TraceError",
    "Trial",
    "Tuning",
    "__version__",
    "compile",
    "einsum",
    "jit",
    "tune",
]
