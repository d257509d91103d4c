"""Ways to see an array's elements in other places, and to write through them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sketchsat.tracing.code import Code
from sketchsat.tracing.graph import Kind, Node, Place, Shape, current
from sketchsat.tracing.operands import broadcast, stretched
from sketchsat.tracing.sizes import Index, index
from sketchsat.tracing.writer import Scope

Test: TypeAlias = tuple[Index | int, str, Index | int]


@dataclass
class View:
    shape: Shape
    to_base: Callable[[Place], Sequence[Index | int]]
    # Whether the view holds an element of the base, and where. A read-only view has none.
    from_base: Callable[[Place], tuple[Sequence[Test], Sequence[Index | int]]] | None = None

    def of(self, base: Node) -> Node:
        def element(scope: Scope, at: Place) -> Code:
            return scope.read(base, self.to_base(at))

        return Node(Kind.VIEW, self.shape, base.dtype, element)

    def into(self, base: Node, value: Node) -> Node:
        """The base after `value` has been written to the view."""

        def element(scope: Scope, at: Place) -> Code:
            assert self.from_base
            tests, place = self.from_base(at)
            return scope.choose(tests, lambda s: s.read(value, place), lambda s: s.read(base, at))

        return base if value.empty else Node(Kind.COMPUTED, base.shape, base.dtype, element)


def transposed(shape: Shape, axes: Sequence[int]) -> View:
    return View(
        tuple(shape[axis] for axis in axes),
        lambda at: [at[axes.index(axis)] for axis in range(len(shape))],
        lambda at: ([], [at[axis] for axis in axes]),
    )


def moved(shape: Shape, source: int, destination: int) -> View:
    axes = [axis for axis in range(len(shape)) if axis != source]
    axes.insert(destination, source)
    return transposed(shape, axes)


def along(shape: Shape, axis: int, extent: int, to_base: Callable[[Index], Index]) -> View:
    """Changes just one axis."""
    return View(
        replaced(shape, axis, extent), lambda at: (*at[:axis], to_base(at[axis]), *at[axis + 1 :])
    )


def rolled(shape: Shape, axis: int, shift: int) -> View:
    return along(shape, axis, shape[axis], lambda i: (i - shift) % shape[axis])


def spread(shape: Shape, full: Shape) -> View:
    broadcast(shape, full)
    return View(full, lambda at: stretched(shape, full, at))


def replaced(shape: Shape, axis: int, *extents: int) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def sliced(shape: Shape, key: Sequence[int | slice | None]) -> View:
    """`key` has an integer or a slice for each axis, and None for each new one."""
    result: list[int] = []
    axes: list[tuple[int, int, int | None]] = []  # each one's start, step, and axis in the result
    for part in key:
        if part is None:
            result.append(1)
            continue
        extent = shape[len(axes)]
        if isinstance(part, slice):
            start, step, length = _range(part, extent)
            axes.append((start, step, len(result)))
            result.append(length)
        else:
            axes.append((part + extent if part < 0 else part, 0, None))

    def to_base(at: Place) -> list[Index | int]:
        return [start if axis is None else at[axis] * step + start for start, step, axis in axes]

    def from_base(at: Place) -> tuple[list[Test], list[Index | int]]:
        tests: list[Test] = []
        place: list[Index | int] = [0] * len(result)
        for i, extent, (start, step, axis) in zip(at, shape, axes, strict=True):
            if axis is None:
                tests.append((i, "==", start))
                continue
            low, high = sorted([start, start + (result[axis] - 1) * step])
            if index(low).constant != 0:
                tests.append((i, ">=", low))
            if index(high + 1) != index(extent):
                tests.append((i, "<", high + 1))
            distance = i - start if step > 0 else start - i
            tests.append((distance % abs(step), "==", 0))
            place[axis] = distance // abs(step)
        return tests, place

    return View(tuple(result), to_base, from_base)


def _range(part: slice, extent: int) -> tuple[int, int, int]:
    """What `slice.indices` finds, but in Sizes: the start, the step and the length."""
    step = 1 if part.step is None else int(part.step)
    first, last = (0, extent) if step > 0 else (extent - 1, -1)

    def bound(value: int | None, default: int) -> int:
        if value is None:
            return default
        position = value + extent if value < 0 else value
        return min(max(position, min(first, last)), max(first, last))

    start, stop = bound(part.start, first), bound(part.stop, last)
    span = stop - start if step > 0 else start - stop
    return start, step, (span + abs(step) - 1) // abs(step) if span > 0 else 0


def reshaped(old: Shape, new: Shape) -> View:
    if 0 in old:
        return View(new, lambda at: [0] * len(old), lambda at: ([], [0] * len(new)))
    groups = _groups(old, new)
    for sources, targets in groups:
        current().equate(*(math.prod(s[a] for a in x) for s, x in ((old, sources), (new, targets))))
    backwards = [(targets, sources) for sources, targets in groups]
    return View(
        new,
        lambda at: _regrouped(at, new, old, backwards),
        lambda at: ([], _regrouped(at, old, new, groups)),
    )


def _groups(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of axes of the two shapes that hold the same elements."""
    sources, targets = (
        [axis for axis, n in enumerate(shape) if index(n).constant != 1] for shape in (old, new)
    )
    groups = []
    while sources or targets:
        left, right = sources[:1], targets[:1]
        while (a := math.prod(old[x] for x in left)) != (b := math.prod(new[x] for x in right)):
            left, right = (
                (sources[: len(left) + 1], right) if a < b else (left, targets[: len(right) + 1])
            )
        groups.append((left, right))
        sources, targets = sources[len(left) :], targets[len(right) :]
    return groups


def _regrouped(
    at: Place, shape: Shape, other: Shape, groups: Sequence[tuple[list[int], list[int]]]
) -> list[Index]:
    place = [index(0)] * len(other)
    for sources, targets in groups:
        flat = index(0)
        for axis in sources:
            flat = flat * shape[axis] + at[axis]
        for axis in reversed(targets[1:]):
            flat, place[axis] = flat // other[axis], flat % other[axis]
        if targets:
            place[targets[0]] = flat
    return place


def windows(shape: Shape, lengths: Shape, axes: Sequence[int]) -> View:
    trimmed = list(shape)
    for axis, length in zip(axes, lengths, strict=True):
        trimmed[axis] -= length - 1

    def to_base(at: Place) -> list[Index]:
        place = list(at[: len(shape)])
        for axis, offset in zip(axes, at[len(shape) :], strict=True):
            place[axis] += offset
        return place

    return View((*trimmed, *lengths), to_base)


def concatenated(parts: Sequence[Node], axis: int) -> Node:
    """The parts have one type, and one shape but for the axis."""
    for part in parts[1:]:
        for other, (a, b) in enumerate(zip(parts[0].shape, part.shape, strict=True)):
            if other != axis:
                current().equate(a, b)
    filled = [part for part in parts if part.shape[axis]] or parts[:1]

    starts = list(itertools.accumulate((part.shape[axis] for part in filled), initial=0))

    def element(scope: Scope, at: Place, first: int = 0, end: int = len(filled)) -> Code:
        if end - first == 1:
            place = (*at[:axis], at[axis] - starts[first], *at[axis + 1 :])
            return scope.read(filled[first], place)
        middle = (first + end) // 2
        return scope.choose(
            [(at[axis], "<", starts[middle])],
            lambda s: element(s, at, first, middle),
            lambda s: element(s, at, middle, end),
        )

    shape = replaced(parts[0].shape, axis, starts[-1])
    return Node(Kind.COMPUTED, shape, parts[0].dtype, element)
