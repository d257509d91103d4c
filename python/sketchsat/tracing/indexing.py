"""Subscripts: integers, slices, None, and arrays of integers."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sketchsat.tracing import views
from sketchsat.tracing.code import Code, call, operation
from sketchsat.tracing.graph import Kind, Node, Place, Shape, hollow, refuse
from sketchsat.tracing.operands import (
    BOOL,
    I64,
    broadcast,
    constant_array,
    leave_to_numpy,
    mapped,
    node_of,
    stretched,
    uniform,
)
from sketchsat.tracing.sizes import Index, Size
from sketchsat.tracing.writer import Scope


def integer(value: Any) -> int:
    return value if type(value) is Size else operator.index(value)


class Subscript:
    """A key, with a Node for each traced array in it, checked against a shape."""

    def __init__(self, shape: Shape, key: Sequence[Any]) -> None:
        parts = [item for part in key for item in _parts(part)]
        hollow(shape)[tuple(map(_stand_in, key))]  # raises what NumPy would
        self.has_ellipsis = any(part is Ellipsis for part in parts)
        indexed = sum(part is not None and part is not Ellipsis for part in parts)
        basic: list[int | slice | None] = []
        self.arrays: dict[int, Node] = {}  # by the axis of the view that each one indexes
        self._checked: set[int] = set()
        picks: list[int] = []
        self._front = 0
        for position, part in enumerate(parts if self.has_ellipsis else [*parts, Ellipsis]):
            axis = sum(not isinstance(item, int) for item in basic)
            if part is Ellipsis:
                basic += [slice(None)] * (len(shape) - indexed)
            elif part is None or isinstance(part, slice):
                basic.append(part)
            else:
                self._front = self._front if picks else axis
                picks.append(position)
                basic.append(part if isinstance(part, int) else slice(None))
                if type(part) is Node:
                    self.arrays[axis] = part
                elif not isinstance(part, int):
                    self.arrays[axis] = constant_array(part)
                    self._checked.add(axis)
        # The arrays' axes stand where the arrays did if those are side by side, and else in front.
        if picks and picks[-1] - picks[0] >= len(picks):
            self._front = 0
        self.view = views.sliced(shape, basic)
        self._is_whole = all(part == slice(None) for part in basic)

    def gather(self, base: Node) -> Node:
        source = base if self._is_whole else self.view.of(base)
        common = broadcast(*(node.shape for node in self.arrays.values()))
        others = [axis for axis in range(source.ndim) if axis not in self.arrays]
        shape = [source.shape[axis] for axis in others]
        shape[self._front : self._front] = common
        ids = {axis: self._positions(axis, source.shape[axis]) for axis in self.arrays}
        if source.empty:
            return uniform(source.dtype.type(0), tuple(shape))

        def element(scope: Scope, at: Place) -> Code:
            first, last = self._front, self._front + len(common)
            place: dict[int, Index | Code] = dict(zip(others, at[:first] + at[last:], strict=True))
            for axis, node in ids.items():
                place[axis] = scope.read(node, stretched(node.shape, common, at[first:last]))
            return scope.look_up(source, [place[axis] for axis in range(source.ndim)])

        return Node(Kind.COMPUTED, shape, source.dtype, element)

    def added(self, base: Node, values: Node) -> Node:
        """The base with each of the values, of its type, added at its index."""
        if list(self.arrays) != [0] or not self._is_whole:
            refuse("add.at with anything but one array of indices", "add at those of a flat array")
        ids, row = self._positions(0, base.shape[0]), base.shape[1:]
        shape, count = (*ids.shape, *row), math.prod(ids.shape)
        if broadcast(shape, values.shape) != shape:
            raise ValueError("array is not broadcastable to correct shape")
        if 0 in shape:
            return base
        keys = views.reshaped(ids.shape, (count,)).of(ids)
        rows = views.reshaped(shape, (count, *row)).of(views.spread(values.shape, shape).of(values))

        def whole(scope: Scope, at: Place) -> Code:
            def array(node: Node) -> Code:
                return scope.loops_over("generate", node.shape, lambda s, i: s.read(node, i))

            plus = Code("elementwise(" * len(row) + "add" + ")" * len(row))
            return call("reduceByIndex", plus, array(base), array(keys), array(rows))

        return Node(Kind.TABLE, base.shape, base.dtype, whole)

    def _positions(self, axis: int, extent: int) -> Node:
        ids, length = node_of(self.arrays[axis], I64), node_of(extent, I64)
        if axis not in self._checked:
            leave_to_numpy(mapped(BOOL, functools.partial(operation, "outside"), ids, length))
        if self.arrays[axis].dtype.kind == "u" and self.arrays[axis].dtype.itemsize < 8:
            return self.arrays[axis]
        return mapped(I64, functools.partial(operation, "wrapped"), ids, length, free=True)


def _parts(part: Any) -> list[Any]:
    if part is None or part is Ellipsis:
        return [part]
    if isinstance(part, slice):
        bounds = (part.start, part.stop, part.step)
        return [slice(*(None if bound is None else integer(bound) for bound in bounds))]
    if type(part) is Node:
        if part.dtype == BOOL:
            refuse("a mask whose data decides the size of the result", "use np.where")
        return [part]
    if type(part) is Size:
        return [part]
    array = np.asarray(part)
    if array.dtype == BOOL:
        return list(array.nonzero()) if array.ndim else refuse("True or False as an index")
    if array.dtype.kind not in "iu" and array.size:
        return []  # NumPy's check has the error for it
    return [array.astype(np.intp) if array.ndim or isinstance(part, np.ndarray) else int(array)]


def _stand_in(part: Any) -> Any:
    return np.broadcast_to(part.dtype.type(0), part.shape) if type(part) is Node else part
