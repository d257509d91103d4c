"""The slow path of a call: values that are neither plain numbers nor offer their memory."""

import functools
import importlib
import numbers
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchsat._core import Error

_PREFIXES = {"f": "float", "i": "int", "u": "uint"}


@functools.cache
def dtype_of(scalar: str) -> np.dtype[Any]:
    """NumPy's type for one of the language. Without ml_dtypes, a bf16 is its bits."""
    name: Any = _PREFIXES.get(scalar[0], "") + scalar[1:]
    if scalar == "bool":
        name = scalar
    elif scalar == "bf16":
        try:
            name = importlib.import_module("ml_dtypes").bfloat16
        except ImportError:
            name = "uint16"
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype


def scalar_of(dtype: np.dtype[Any]) -> str:
    """The language's name for a type of NumPy's."""
    if dtype.name == "bfloat16":
        return "bf16"
    if dtype.kind == "b":
        return "bool"
    if dtype.kind not in _PREFIXES or dtype.itemsize > 8:
        raise Error(f"the language has no type for {dtype}")
    return f"{dtype.kind}{8 * dtype.itemsize}"


def as_array(value: Any, label: str, scalar: str, to_write: bool) -> NDArray[Any]:
    """An array that has the buffer protocol. Only a list's numbers are converted."""
    if to_write and not isinstance(value, np.ndarray):
        raise Error(f"{label} must be an array to write to, not {reprlib.repr(value)}")
    try:
        array = np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"{label} cannot be read as an array: {error}") from error
    if isinstance(value, list | tuple | range):
        array = _converted(array, label, scalar)
    if array.dtype.name == "bfloat16" and scalar == "bf16":
        return array.view(np.uint16)
    if array.dtype.kind not in "biufc":
        held = array.dtype if array.ndim else type(value).__name__
        raise Error(f"{label} must be an array of {scalar}, not {held}")
    return array


def _converted(array: NDArray[Any], label: str, scalar: str) -> NDArray[Any]:
    dtype = dtype_of(scalar)
    if array.dtype.kind not in "biuf":
        return array
    if scalar == "bf16" and dtype.kind == "u":
        raise Error(f"{label} is a list, which takes the package ml_dtypes to become bf16")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if dtype.kind in "biu" and converted.tolist() != array.tolist():
        raise Error(f"{label} holds a number that is no {scalar}")
    return converted


def as_number(value: Any) -> int | float | None:
    """Python's own number for any real one."""
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None
