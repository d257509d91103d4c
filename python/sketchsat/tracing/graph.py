"""What a trace records: arrays that never change, each with the rule for one of its elements."""

from __future__ import annotations

import contextvars
import enum
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from sketchsat._core import Error
from sketchsat.tracing.code import Code, DType
from sketchsat.tracing.sizes import Call, Index, Name, index, size

if TYPE_CHECKING:
    from sketchsat.tracing.writer import Scope

Shape: TypeAlias = tuple[int, ...]
Place: TypeAlias = tuple[Index, ...]
Element: TypeAlias = Callable[["Scope", Place], Code]
# Picks a parameter's value out of the arrays and floats of a call.
Fetch: TypeAlias = Callable[[Sequence[Any]], Any]
# A function, and for each of its operands how to fetch it.
Step: TypeAlias = tuple[Callable[..., Any], list[Fetch]]

MOST_NODES = 4000


class TraceError(Error):
    """The function does something that no kernel can do."""

    may_retry = False  # if it may only have wanted the value of an array that is no argument


class Kind(enum.Enum):
    INPUT = enum.auto()
    VIEW = enum.auto()  # costs nothing, so it is spelled out at each read
    COMPUTED = enum.auto()
    ROWS = enum.auto()  # its rule gives a whole row of the last axis
    TABLE = enum.auto()  # its rule gives the whole array


class Node:
    def __init__(
        self,
        kind: Kind,
        shape: Sequence[int],
        dtype: DType,
        element: Element,
        name: str = "",
        reduced: Shape = (),
    ) -> None:
        self.kind, self.shape, self.dtype, self.element = kind, tuple(shape), dtype, element
        self.name = name  # the user's, if one is known
        self.reduced = reduced  # the extents of the loops within an element
        self.trace = current()
        self.trace.nodes.append(self)
        if len(self.trace.nodes) > MOST_NODES:
            refuse(
                f"more than {MOST_NODES} operations",
                "Python's loops are unrolled, so keep the long ones outside",
            )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def empty(self) -> bool:
        return 0 in self.shape


class Trace:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        # The arrays and floats of the arguments, the captured arrays, and then each step's result.
        self.leaves: list[Any] = []
        self.steps: list[Step] = []  # Python's arithmetic on the floats
        self.inputs: dict[Node, Fetch] = {}
        self.sizes: dict[Name, Index] = {}  # each with what it has been found to equal
        self.equations: list[tuple[Index, Index]] = []  # that no size could be solved from
        self.reductions: dict[tuple[str, Node, Shape], Node] = {}
        self.faults: list[Node] = []  # scalars, true where the data needs NumPy itself
        self.refusal: TraceError | None = None
        # The numbers in the function's source, and whether it has seen any that a call may change.
        self.written: set[float] = {0, 1, math.inf, math.pi, math.e}
        self.varies = False
        self.number_names: dict[int, str] = {}  # by id
        # Of the arguments that are floats: their inputs, the magnitudes up to which the trace
        # holds, and whether it holds only for their present values.
        self.floats: dict[tuple[int, DType], tuple[object, Node]] = {}
        self.limits: list[tuple[Fetch, float]] = []
        self.reads_floats = False

    def new_size(self, text: str, value: int, is_argument: bool = False) -> int:
        name = Name(text, value)
        if is_argument:  # `equate` then replaces this one, and keeps one that a shape tells
            name.order = (0, math.inf, *name.order)
        self.sizes[name] = index(name)
        return size(value, index(name))

    def new_input(self, name: str, shape: Shape, dtype: DType, fetch: Fetch) -> Node:
        extents = [self.new_size(f"{name}_{axis}", n) for axis, n in enumerate(shape)]
        node = Node(Kind.INPUT, extents, dtype, lambda scope, at: Code(), name)
        # NumPy takes any byte but 0 for true, such as the 255 of an image, so a kernel reads bytes.
        is_mask = dtype.kind == "b"
        self.inputs[node] = (lambda leaves: fetch(leaves).view(np.uint8)) if is_mask else fetch
        return node

    def resolve(self, value: Index | int) -> Index:
        """In the sizes that are left. One that the user kept from an earlier trace is a number."""

        def meaning(name: Name) -> Index:
            return self.sizes.get(name) or index(name if name.value < 0 else name.value)

        return index(value).substitute(meaning)

    def equate(self, a: int, b: int) -> None:
        """Makes it a part of the program that two sizes are equal, as they are in this call."""
        if index(a) == index(b):
            return
        left, right = self.resolve(a), self.resolve(b)
        difference = left - right
        names = list(difference.names())
        for name in sorted(set(names), key=lambda name: name.order, reverse=True):
            sign = difference.terms.get((name,))
            if sign in (1, -1) and names.count(name) == 1:
                return self._replace(name, index(name) - difference * sign)
        # As for `n == 2 * (n // 2)`: a size that has a remainder in this call keeps that remainder.
        for factor in itertools.chain.from_iterable(difference.terms):
            if isinstance(factor, Call) and factor.function in ("floor", "mod"):
                inside, divisor = list(factor.operands[0].names()), factor.operands[1].constant
                if len(inside) == 1 and divisor and factor.operands[0].is_linear:
                    (name,) = inside
                    whole = self.new_size(f"{name.text}_by{divisor}", name.value // divisor)
                    self._replace(name, index(divisor * whole + name.value % divisor))
                    return self.equate(a, b)
        if names:
            self.equations.append((left, right))

    def _replace(self, name: Name, form: Index) -> None:
        self.sizes[name] = form
        self.sizes = {other: self.resolve(form) for other, form in self.sizes.items()}


CURRENT: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("trace", default=None)


def current() -> Trace:
    trace = CURRENT.get()
    if trace is None:
        raise placed("this array belongs to a trace that has ended", "return it from the function")
    return trace


def users_frame() -> FrameType:
    """The innermost frame that is neither Sketchsat's nor NumPy's."""
    frame = sys._getframe()
    while frame.f_back and (
        str(frame.f_globals.get("__name__")).partition(".")[0] in ("sketchsat", "numpy")
        or frame.f_code.co_filename.startswith("<__array_function__")
    ):
        frame = frame.f_back
    return frame


def placed(message: str, advice: str, place: tuple[str, int] | None = None) -> TraceError:
    frame = users_frame()
    file, line = place or (frame.f_code.co_filename, frame.f_lineno)
    text = f"{file}:{line}: error: {message}"
    return TraceError(f"{text}\nhelp: {advice}" if advice else text)


def refuse(what: str, advice: str = "") -> NoReturn:
    """Raises, and keeps the error in case NumPy or the user should swallow it."""
    error = placed(f"cannot trace {what}", advice)
    if trace := CURRENT.get():
        trace.refusal = error
    raise error


def is_supported(dtype: DType) -> bool:
    return dtype.isnative and dtype.kind in "biuf" and dtype.itemsize <= 8


def supported(dtype: Any) -> DType:
    result: DType = np.dtype(dtype)
    if not result.isnative:
        refuse(
            f"an array of {result}", "swap its bytes first, with x.astype(x.dtype.newbyteorder())"
        )
    if not is_supported(result):
        refuse(f"an array of {result}", "the types are bool, integers, and floats up to float64")
    return result


def hollow(shape: Sequence[int]) -> Any:
    """An array of that shape in one byte, on which NumPy can make its own checks."""
    return np.ndarray(tuple(shape), np.bool_, b"\0", strides=(0,) * len(shape))
