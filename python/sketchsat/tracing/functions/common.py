"""What the functions share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sketchsat.tracing.array import FUNCTIONS
from sketchsat.tracing.graph import Shape, hollow
from sketchsat.tracing.indexing import integer

Function = TypeVar("Function", bound=Callable[..., Any])


def implements(*originals: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(originals, function))
        return function

    return register


def integers(value: Any) -> Shape:
    """One integer or several, as for a shape."""
    return tuple(map(integer, value if np.iterable(value) else [value]))


def axes_of(axis: Any, ndim: int) -> list[int]:
    if axis is None:
        return list(range(ndim))
    axes = [int(x) for x in integers(axis)]
    np.flip(hollow((1,) * ndim), tuple(axes))  # raises if one is out of range, or repeated
    return [x % ndim for x in axes]


def axis_of(axis: Any, ndim: int) -> int:
    return axes_of(integer(axis), ndim)[0]
