"""Functions that move elements and compute nothing."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sketchsat.tracing import views
from sketchsat.tracing.array import Tracer, computed, node, operand, traced, written
from sketchsat.tracing.code import Code
from sketchsat.tracing.functions.common import axes_of, axis_of, implements, integers
from sketchsat.tracing.graph import Kind, Node, Place, Shape, current, hollow, refuse
from sketchsat.tracing.indexing import integer
from sketchsat.tracing.operands import I64, mapped, node_of, result_type, uniform
from sketchsat.tracing.sizes import Index, apply, index, plain, size
from sketchsat.tracing.writer import Scope

implements(np.shape)(lambda a: a.shape)
implements(np.ndim)(lambda a: a.ndim)
implements(np.size)(lambda a, axis=None: a.size if axis is None else a.shape[axis])
implements(np.real)(lambda val: val)
implements(np.copy)(lambda a, order="K": traced(a).copy(order)[...])


@implements(np.result_type)
def _result_type(*arrays_and_dtypes: Any) -> Any:
    operands = [x._node if type(x) is Tracer else x for x in arrays_and_dtypes]
    return result_type(np.result_type, operands)


@implements(np.transpose)
def transpose(a: Tracer, axes: Any = None) -> Tracer:
    np.transpose(hollow(a._shape), axes)
    order = axes_of(axes, a.ndim) if axes is not None else range(a.ndim)[::-1]
    return a._seen(views.transposed(a._shape, order)) if a.ndim else a


@implements(np.swapaxes)
def swapaxes(a: Tracer, axis1: int, axis2: int) -> Tracer:
    return transpose(a, _order(np.swapaxes, a, axis1, axis2))


@implements(np.moveaxis)
def moveaxis(a: Tracer, source: Any, destination: Any) -> Tracer:
    return transpose(a, _order(np.moveaxis, a, source, destination))


def _order(function: Callable[..., Any], a: Tracer, *arguments: Any) -> Any:
    """The order that NumPy gives the axes, read off an array whose extents number them."""
    return function(hollow(range(a.ndim)), *plain(arguments)).shape


@implements(np.reshape)
def reshape(a: Tracer, shape: Any = None, order: str = "C", *, newshape: Any = None) -> Tracer:
    if order != "C":
        refuse(f"a reshape in the order {order!r}")
    wanted = integers(newshape if shape is None else shape)
    found = hollow(a._shape).reshape(wanted).shape
    extents = tuple(
        extent if extent >= 0 else size(value, _missing_extent(a._shape, wanted))
        for extent, value in zip(wanted, found, strict=True)
    )
    view = views.reshaped(a._shape, extents)
    if not extents and a._is_scalar:
        return a
    if a._is_dense:
        a._memory.is_reshaped = True
        return a._seen(view, is_dense=True)
    # Any strides allow a view if the reshape only splits axes.
    ends = [
        set(itertools.accumulate(plain(x), int.__mul__, initial=1)) for x in (a._shape, extents)
    ]
    return a._seen(view) if ends[0] <= ends[1] else a._maybe_seen(view.of(a._node))


def _missing_extent(old: Shape, wanted: Shape) -> Index:
    """What -1 stands for. Equal factors cancel first, since a polynomial would hide them."""
    above, below = [current().resolve(extent) for extent in old], index(1)
    for form in (current().resolve(extent) for extent in wanted if extent >= 0):
        if form in above:
            above.remove(form)
        else:
            below *= form
    return functools.reduce(Index.__mul__, above, index(1)) // below


@implements(np.ravel)
def ravel(a: Any, order: str = "C") -> Tracer:
    source = traced(a)
    flat = reshape(source, -1, order)
    return flat if source._is_dense else source._maybe_seen(flat._node)


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Tracer:
    source = traced(a)
    ndim = source.ndim + len(integers(axis))
    new = axes_of(axis, ndim)
    return source[(*(None if x in new else slice(None) for x in range(ndim)), ...)]


@implements(np.squeeze)
def squeeze(a: Tracer, axis: Any = None) -> Tracer:
    np.squeeze(hollow(a._shape), plain(axis))
    gone = [x for x in axes_of(axis, a.ndim) if a._shape[x] == 1] if a.ndim else []
    for x in gone:
        current().equate(a._shape[x], 1)
    return a[(*(0 if x in gone else slice(None) for x in range(a.ndim)), ...)] if gone else a


def at_least(ndim: int, a: Any) -> Tracer:
    source = traced(a)
    return expand_dims(source, range(ndim - source.ndim)) if source.ndim < ndim else source


implements(np.atleast_1d)(lambda a: at_least(1, a))
implements(np.atleast_2d)(lambda a: at_least(2, a))


@implements(np.broadcast_to)
def broadcast_to(array: Tracer, shape: Any) -> Tracer:
    np.broadcast_to(hollow(array._shape), plain(integers(shape)))
    return array._seen(views.spread(array._shape, integers(shape)))


@implements(np.flip)
def flip(m: Tracer, axis: Any = None) -> Tracer:
    axes = axes_of(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if x in axes else 1) for x in range(m.ndim))]


implements(np.flipud)(lambda m: flip(m, 0))
implements(np.fliplr)(lambda m: flip(m, 1))


@implements(sliding_window_view)
def windows(x: Any, window_shape: Any, axis: Any = None) -> Tracer:
    source, lengths = traced(x), integers(window_shape)
    sliding_window_view(hollow(source._shape), plain(lengths), plain(axis))
    axes = range(source.ndim) if axis is None else [int(a) % source.ndim for a in integers(axis)]
    return source._seen(views.windows(source._shape, lengths, axes))


@implements(np.diagonal)
def diagonal(a: Tracer, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tracer:
    np.diagonal(hollow(a._shape), offset, axis1, axis2)
    square = moveaxis(a, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    *batch, rows, columns = square._shape
    length = size(min(rows, columns), apply("min", rows, columns))
    return square._seen(views.View((*batch, length), lambda at: (*at, at[-1])))


@implements(np.roll)
def roll(a: Tracer, shift: Any, axis: Any = None) -> Tracer:
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a._shape).copy()
    shifts, axes = integers(shift), integers(axis)
    (count,) = np.broadcast_shapes(len(shifts), len(axes))
    result = a._node
    for step, which in zip((shifts * count)[:count], (axes * count)[:count], strict=True):
        along = axis_of(which, a.ndim)
        result = views.rolled(result.shape, along, step).of(result)
    return computed(result)


@implements(np.repeat)
def repeat(a: Tracer, repeats: Any, axis: Any = None) -> Tracer:
    if np.ndim(repeats):
        refuse("numpy.repeat with a count for each element")
    source = a._node if axis is not None and a.ndim else ravel(a)._node
    along, count = axis_of(axis or 0, source.ndim), integer(repeats)
    if count < 0:
        raise ValueError("negative dimensions are not allowed")
    extent = source.shape[along] * count
    return computed(views.along(source.shape, along, extent, lambda i: i // count).of(source))


@implements(np.tile)
def tile(A: Tracer, reps: Any) -> Tracer:
    counts = integers(reps)
    hollow(counts)
    source = at_least(len(counts), A)._node
    counts = (1,) * (source.ndim - len(counts)) + counts
    axes = list(zip(source.shape, counts, strict=True))

    def to_base(at: Place) -> list[Index]:
        return [i if count == 1 else i % n for i, (n, count) in zip(at, axes, strict=True)]

    view = views.View(tuple(n * count for n, count in axes), to_base)
    return computed(view.of(source), as_scalar=False)


@implements(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Tracer:
    parts = [node(x if axis is not None else ravel(x)) for x in arrays]
    along = axis_of(axis or 0, parts[0].ndim)
    np.concatenate([hollow(part.shape) for part in parts], along)
    wanted = dtype if out is None else out.dtype
    operands = parts if axis is not None else list(map(operand, arrays))  # scalars, too
    dtype = result_type(lambda *samples: np.concatenate(samples, None, dtype=wanted), operands)
    return written(views.concatenated([node_of(part, dtype) for part in parts], along), out)


@implements(np.stack)
def stack(arrays: Any, axis: int = 0) -> Tracer:
    parts = list(map(traced, arrays))
    if len({part._shape for part in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    return concatenate([expand_dims(part, axis) for part in parts], axis)


@implements(np.hstack)
def hstack(tup: Any) -> Tracer:
    parts = [at_least(1, part) for part in tup]
    return concatenate(parts, min(1, parts[0].ndim - 1))


implements(np.vstack)(lambda tup: concatenate([at_least(2, part) for part in tup]))


@implements(np.column_stack)
def column_stack(tup: Any) -> Tracer:
    parts = map(traced, tup)
    return concatenate([at_least(2, x).T if x.ndim < 2 else x for x in parts], 1)


@implements(np.split)
def split(ary: Tracer, indices_or_sections: Any, axis: int = 0) -> list[Tracer]:
    np.split(hollow(ary._shape), plain(indices_or_sections), axis)
    along = axis_of(axis, ary.ndim)
    if np.iterable(indices_or_sections):
        cuts = [0, *integers(indices_or_sections), None]
    else:
        count = int(indices_or_sections)
        cuts = [ary._shape[along] // count * i for i in range(count + 1)]
    return [ary[(*[slice(None)] * along, slice(a, b))] for a, b in itertools.pairwise(cuts)]


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None) -> Tracer:
    source = at_least(1, a) if axis is not None else ravel(a)
    ids = indices if type(indices) is Tracer else np.asarray(indices)
    ids = ids.astype(np.intp, casting="same_kind") if ids.dtype.kind == "b" else ids
    return source[(*[slice(None)] * axis_of(axis or 0, source.ndim), ids)]


def counting(shape: Shape, axis: int) -> Tracer:
    """Each element's index along an axis."""
    return computed(Node(Kind.VIEW, shape, I64, lambda scope, at: scope.size(at[axis])))


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Tracer:
    source, ids = traced(arr) if axis is not None else ravel(arr), traced(indices)
    if ids.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if source.ndim != ids.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    along = axis_of(axis or 0, source.ndim)
    return source[
        tuple(
            ids if x == along else counting(views.replaced((1,) * source.ndim, x, extent), x)
            for x, extent in enumerate(source._shape)
        )
    ]


def _triangle(m: Tracer, k: int, relation: str, offset: int) -> Tracer:
    source = m._node if m.ndim != 1 else broadcast_to(m, m._shape * 2)._node
    zero = uniform(source.dtype.type(0))

    def element(scope: Scope, at: Place) -> Code:
        test = (at[-1], relation, at[-2] + k + offset)
        return scope.choose([test], lambda s: s.read(source, at), lambda s: s.read(zero, ()))

    return computed(Node(Kind.COMPUTED, source.shape, source.dtype, element))


implements(np.tril)(lambda m, k=0: _triangle(m, integer(k), "<", 1))
implements(np.triu)(lambda m, k=0: _triangle(m, integer(k), ">=", 0))


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Tracer:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        refuse(f"numpy.pad in the mode {mode!r}")
    result = node(array)
    np.pad(hollow([min(n, 1) for n in result.shape]), np.sign(plain(pad_width)), mode)
    widths, values = (_pairs(x, result.ndim) for x in (pad_width, constant_values))
    for axis, (width, value) in enumerate(zip(widths, values, strict=True)):
        before, after = map(integer, width)
        if mode == "constant":
            result = _padded(result, axis, before, after, [_fill(x, result) for x in value])
        elif before or after:
            result = _mirrored(result, axis, before, after, mode)
    # A name of its own lets the optimizer store it.
    return computed(mapped(result.dtype, lambda x: x, result), as_scalar=False)


def _pairs(value: Any, ndim: int) -> list[Sequence[Any]]:
    """What is for before and after each axis, broadcast as NumPy does, but with its Sizes kept."""
    items: list[Any] = []

    def numbered(part: Any) -> Any:
        if type(part) in (tuple, list) or np.ndim(part):
            return [numbered(item) for item in part]
        items.append(part)
        return len(items) - 1

    picks = np.array(numbered(value))
    if picks.size <= 2 and picks.shape != (2, 1):
        picks = picks.ravel()
    return [(items[before], items[after]) for before, after in np.broadcast_to(picks, (ndim, 2))]


def _fill(value: Any, source: Node) -> Node:
    item = operand(value)
    if type(item) in (int, float):  # raises what NumPy would
        np.pad(np.zeros(1, source.dtype), 1, constant_values=item)
    return node_of(item, source.dtype)


def _padded(source: Node, axis: int, before: int, after: int, values: Sequence[Node]) -> Node:
    ends = [
        views.spread((), views.replaced(source.shape, axis, width)).of(value)
        for value, width in zip(values, (before, after), strict=True)
    ]
    return _between(ends, source, axis)


def _mirrored(source: Node, axis: int, before: int, after: int, mode: str) -> Node:
    n, widest = source.shape[axis], max(before, after)
    # Each mirror stands on the end element, or half a step outside it.
    gap = int(mode == "symmetric")

    def part(extent: int, to_base: Callable[[Index], Index]) -> Node:
        return views.along(source.shape, axis, extent, to_base).of(source)

    def folded(position: Index) -> Index:
        i = (position - before) % (2 * (n - 1 + gap))
        return apply("min", i, 2 * (n - 1) + gap - i)

    if mode == "wrap":
        if widest > n:  # NumPy's versions differ in what that gives
            refuse("numpy.pad that wraps around more than once")
        ends = part(before, lambda i: i + n - before), part(after, lambda i: i)
    elif mode == "edge" or n == 1:
        return part(before + n + after, lambda i: apply("max", 0, apply("min", i - before, n - 1)))
    elif widest > n - 1 + gap:
        return part(before + n + after, folded)
    else:
        ends = part(before, lambda i: before - gap - i), part(after, lambda i: n - 2 + gap - i)
    return _between(ends, source, axis)


def _between(ends: Sequence[Node], source: Node, axis: int) -> Node:
    padded = views.concatenated([ends[0], source, ends[1]], axis)
    padded.kind = Kind.VIEW
    return padded
