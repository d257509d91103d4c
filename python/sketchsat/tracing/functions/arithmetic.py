"""Functions that compute: selections, reductions and products."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from sketchsat._subscripts import parse
from sketchsat.tracing import reductions, ufuncs
from sketchsat.tracing.array import Tracer, computed, node, operand, traced, written
from sketchsat.tracing.floats import Float
from sketchsat.tracing.functions import creation, shapes
from sketchsat.tracing.functions.common import axes_of, axis_of, implements
from sketchsat.tracing.graph import Node, current, hollow, refuse, supported
from sketchsat.tracing.indexing import integer
from sketchsat.tracing.operands import (
    BOOL,
    F16,
    F32,
    F64,
    VALUES_PROMOTE,
    leave_to_numpy,
    node_of,
    result_type,
    sample,
)
from sketchsat.tracing.sizes import plain


@implements(np.where)
def where(condition: Any, x: Any = None, y: Any = None) -> Tracer:
    if x is None or y is None:
        refuse("numpy.where of one argument, whose data decides the size of the result")
    return computed(ufuncs.where(*map(operand, (condition, x, y))), as_scalar=False)


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> Tracer:
    low, high = bounds.pop("min", a_min), bounds.pop("max", a_max)
    for name in bounds:
        refuse(f"numpy.clip with {name}=")
    operands = [None if x is None else operand(x) for x in (a, low, high)]
    dtype = result_type(np.clip, operands)
    if out is not None:
        x, least, most = map(sample, operands)
        np.clip(x, least, most, out=np.empty(1, out.dtype))
    result = node_of(operands[0], dtype)
    for ufunc, bound in ((np.maximum, operands[1]), (np.minimum, operands[2])):
        if isinstance(bound, int) and dtype.kind in "iu":
            if not np.iinfo(dtype).min <= bound <= np.iinfo(dtype).max:
                continue  # NumPy has raised unless it bounds nothing
        elif bound is not None and VALUES_PROMOTE and _may_be_a_nan(bound):
            leave_to_numpy(ufuncs.apply(np.isnan, [node_of(bound)]))  # 1.24 takes it for no bound
        if bound is not None:
            result = ufuncs.apply(ufunc, [result, bound], lambda *_: dtype)
    return written(result, out)


def _may_be_a_nan(bound: Any) -> bool:
    if type(bound) is Node:
        return bound.dtype.kind == "f" and not bound.ndim
    return type(bound) is Float or bool(bound != bound)


@implements(np.round, np.around)
def around(a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind in "iu" and decimals >= 0:
        return a if a._is_scalar else a._maybe_seen(a._node)
    if not decimals:
        return np.rint(a)
    if a.dtype.kind != "f" or abs(decimals) > math.log10(np.finfo(a.dtype).max):
        refuse(f"numpy.round of {a.dtype} to {decimals} decimals")
    scale = a.dtype.type(10.0 ** abs(decimals))
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@implements(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = x.copy()
    if x.dtype.kind == "f":
        largest = np.finfo(x.dtype).max
        high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
        for test, value in ((np.isnan(x), nan), (x == np.inf, high), (x == -np.inf, low)):
            result = np.where(test, traced(value).astype(x.dtype), result)
    return result[()] if not x.ndim else result


@implements("reduce")
def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
) -> Tracer:
    source = node(array)
    if out is not None:
        refuse("a reduction with out=", "assign the result, as in out[...] = x.sum(0)")
    start = {} if initial is None else {"initial": sample(operand(initial))}
    model = np.ones([min(extent, 1) for extent in source.shape], source.dtype)
    dtype = supported(np.asarray(ufunc.reduce(model, plain(axis), dtype, **start)).dtype)
    axes = axes_of(axis, source.ndim) if source.ndim else []
    result = reductions.reduced(ufunc.__name__, node_of(source, dtype), axes)
    if initial is not None:
        result = ufuncs.apply(ufunc, [result, node_of(operand(initial), dtype)], lambda *_: dtype)
    return _kept(computed(result), axes, keepdims)


def _kept(result: Tracer, axes: Sequence[int], keepdims: bool) -> Tracer:
    return shapes.expand_dims(result, axes) if keepdims and axes else result


def _typed_reduction(ufunc: np.ufunc) -> Callable[..., Tracer]:
    return lambda a, axis=None, dtype=None, out=None, keepdims=False, initial=None: reduce(
        ufunc, a, axis, dtype, out, keepdims, initial
    )


def _reduction(ufunc: np.ufunc) -> Callable[..., Tracer]:
    return lambda a, axis=None, out=None, keepdims=False, initial=None: reduce(
        ufunc, a, axis, None, out, keepdims, initial
    )


implements(np.sum)(_typed_reduction(np.add))
implements(np.prod)(_typed_reduction(np.multiply))
implements(np.max, np.amax)(_reduction(np.maximum))
implements(np.min, np.amin)(_reduction(np.minimum))
implements(np.any)(_reduction(np.logical_or))
implements(np.all)(_reduction(np.logical_and))


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims))


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    # From NumPy 2.0 to 2.2, that gives an `int`, which promotes as no traced scalar does.
    whole_count: object = np.count_nonzero(1)
    if axis is None and not (keepdims or VALUES_PROMOTE) and type(whole_count) is int:
        refuse("numpy.count_nonzero of a whole array", "write (x != 0).sum()")
    return a.astype(BOOL).sum(axis, keepdims=keepdims)


@implements(np.nansum)
def nansum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return np.where(np.isnan(a), a.dtype.type(0), a).sum(axis, dtype, keepdims=keepdims)


def _divided(total: Tracer, count: int) -> Tracer:
    """In the total's own type, as NumPy's `mean` does."""
    dtype = total.dtype if total.dtype.kind == "f" else F64
    quotient = ufuncs.arithmetic(dtype, "/", node_of(total._node, dtype), node_of(count, dtype))
    return computed(node_of(quotient, total.dtype))


def _count(a: Tracer, axis: Any) -> int:
    return math.prod(a._shape[x] for x in axes_of(axis, a.ndim))


@implements(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    own = np.dtype(dtype or (a.dtype if a.dtype.kind == "f" else F64))
    result = _divided(a.sum(axis, F32 if own == F16 else own), _count(a, axis))
    return _kept(result.astype(own, copy=False), axes_of(axis, a.ndim), keepdims)


@implements(np.var)
def var(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False
) -> Any:
    squares = np.square(a - mean(a, axis, dtype, keepdims=True))
    result = _divided(squares.sum(axis, dtype), max(_count(a, axis) - ddof, 0))
    return _kept(result, axes_of(axis, a.ndim), keepdims)


@implements(np.std)
def std(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False
) -> Any:
    variance = var(a, axis, dtype, ddof=ddof, keepdims=keepdims)
    return np.sqrt(variance).astype(variance.dtype, copy=False)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    np.linalg.norm(np.ones((1,) * x.ndim), ord, plain(axis))
    values = x if x.dtype.kind == "f" else x.astype(F64)
    is_vector = len(axes_of(axis, x.ndim)) == 1
    if ord in (None, "fro") or (is_vector and ord == 2):
        return np.sqrt(np.square(values).sum(axis, keepdims=keepdims))
    if is_vector and ord == 1:
        return abs(values).sum(axis, keepdims=keepdims)
    if is_vector and ord == np.inf and _count(x, axis):
        return abs(values).max(axis, keepdims=keepdims)
    refuse(f"numpy.linalg.norm of the order {ord!r}")


def _position(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Tracer:
    np.argmax(hollow([min(extent, 1) for extent in a._shape]), plain(axis))
    source = a._node if axis is not None and a.ndim else shapes.ravel(a)._node
    result = computed(reductions.position_of(name, source, axis_of(axis or 0, source.ndim)))
    return _kept(result, axes_of(axis, a.ndim) if a.ndim else [], keepdims)


implements(np.argmax)(functools.partial(_position, "maximum"))
implements(np.argmin)(functools.partial(_position, "minimum"))


@implements("accumulate")
def accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None) -> Tracer:
    source = node(array)
    model = np.ones((1,) * source.ndim, source.dtype)
    source = node_of(source, supported(ufunc.accumulate(model, plain(axis), dtype).dtype))
    return computed(reductions.accumulated(ufunc.__name__, source, axis_of(axis or 0, source.ndim)))


def _running(ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None) -> Tracer:
    return accumulate(
        ufunc, a if axis is not None and a.ndim else shapes.ravel(a), axis or 0, dtype
    )


implements(np.cumsum)(functools.partial(_running, np.add))
implements(np.cumprod)(functools.partial(_running, np.multiply))


@implements("at")
def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    if ufunc is not np.add:
        refuse(f"{ufunc.__name__}.at")
    target, values = traced(a), node(b)
    # NumPy converts each sum back, which for other types differs from converting the values.
    kinds = target.dtype.kind + np.promote_types(target.dtype, values.dtype).kind
    if target.dtype not in (F32, F64) and not set(kinds) <= {"i", "u"}:
        refuse(f"add.at of {values.dtype} to {target.dtype}")
    written(target._subscript(indices).added(target._node, node_of(values, target.dtype)), a)


@implements(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Tracer:
    ids, amounts, length = traced(x), traced(1 if weights is None else weights), integer(minlength)
    models = [np.zeros([min(n, 1) for n in part._shape], part.dtype) for part in (ids, amounts)]
    dtype = np.bincount(models[0], None if weights is None else models[1], min(length, 1)).dtype
    if weights is not None and amounts._shape != ids._shape:
        raise ValueError("The weights and list don't have the same length.")
    if not length:
        refuse("numpy.bincount whose data decides the size of the result", "give it a minlength")
    ids, counts = ids.astype(np.int64), creation.full(length, 0, dtype)
    leave_to_numpy(node(np.less(ids, 0)))
    at(np.add, counts, ids, amounts.astype(dtype))
    return counts


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    np.diff(hollow((1,) * a.ndim), n, axis)
    for _ in range(n):
        before = [slice(None)] * axis_of(axis, a.ndim)
        subtract = np.not_equal if a.dtype == BOOL else np.subtract
        a = subtract(a[(*before, slice(1, None))], a[(*before, slice(None, -1))])
    return a


@implements("outer")
def ufunc_outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    return ufunc(traced(a)[(..., *[None] * np.ndim(b))], traced(b))


implements(np.outer)(lambda a, b: ufunc_outer(np.multiply, shapes.ravel(a), shapes.ravel(b)))


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return shapes.diagonal(a, offset, axis1, axis2).sum(-1)


def _product(
    a: Node, b: Node, summed: Sequence[tuple[int, int]], batch: int = 0, dtype: Any = None
) -> Node:
    """Sums over pairs of axes. The other axes follow each other, but for a common `batch`."""
    first: list[Hashable] = [("a", axis) for axis in range(a.ndim)]
    second: list[Hashable] = [("b", axis) for axis in range(b.ndim)]
    second[:batch] = first[:batch]
    for left, right in summed:
        if a.shape[left] != b.shape[right]:
            raise ValueError(
                f"shapes {a.shape} and {b.shape} not aligned: "
                f"{a.shape[left]} (dim {left}) != {b.shape[right]} (dim {right})"
            )
        current().equate(a.shape[left], b.shape[right])
        first[left] = second[right] = left
    kept = [label for label in dict.fromkeys(first + second) if not isinstance(label, int)]
    dtype = dtype or np.promote_types(a.dtype, b.dtype)
    return reductions.contracted([(a, first), (b, second)], kept, dtype)


@implements(np.matmul)
def matmul(a: Any, b: Any, out: Any = None) -> Tracer:
    left, right = traced(a), traced(b)
    if not left.ndim or not right.ndim:
        raise ValueError("matmul: an operand does not have enough dimensions")
    batch = max(left.ndim, right.ndim) - 2 if min(left.ndim, right.ndim) > 1 else 0
    x, y = (shapes.at_least(batch + 2 if batch else 1, part)._node for part in (left, right))
    target = None if out is None else np.empty((1, 1), out[0].dtype)
    np.matmul(np.ones((1, 1), x.dtype), np.ones((1, 1), y.dtype), out=target)
    return written(_product(x, y, [(x.ndim - 1, max(y.ndim - 2, 0))], batch), out)


def _dot(original: Callable[..., Any], axis: int, a: Any, b: Any) -> Any:
    x, y = node(a), node(b)
    if not x.ndim or not y.ndim:
        operands = [operand(a), operand(b)]
        return computed(ufuncs.apply(np.multiply, operands, original))
    return computed(_product(x, y, [(x.ndim - 1, max(y.ndim + axis, 0))]))


implements(np.dot)(functools.partial(_dot, np.dot, -2))
implements(np.inner)(functools.partial(_dot, np.inner, -1))
implements(np.vdot)(lambda a, b: _dot(np.dot, -1, shapes.ravel(a), shapes.ravel(b)))


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Tracer:
    x, y = node(a), node(b)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    summed = zip(axes_of(first, x.ndim), axes_of(second, y.ndim), strict=True)
    return computed(_product(x, y, list(summed)), as_scalar=False)


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Any, dtype: Any = None, optimize: Any = False) -> Tracer:
    if not isinstance(subscripts, str):
        refuse("numpy.einsum with lists of labels", "give it a string")
    nodes = list(map(node, operands))
    models = [np.ones((1,) * x.ndim, x.dtype) for x in nodes]
    np.einsum(subscripts, *models, dtype=dtype)  # raises if the subscripts are malformed
    types = {x.dtype for x in nodes}
    if optimize and len(types) > 1 and any(x.kind != "f" for x in types):
        # NumPy then takes each step in the type of its own operands, which may overflow.
        refuse("numpy.einsum with optimize= on integers among other types", "convert them first")

    def ranked(*samples: Any) -> Any:
        parts = (m if m.ndim else s for m, s in zip(models, samples, strict=True))
        return np.einsum(subscripts, *parts, dtype=dtype)

    own = result_type(ranked, list(map(operand, operands)))
    terms, kept = parse(subscripts, [x.shape for x in nodes])
    factors = list(zip(nodes, terms, strict=True))
    for x, labels in factors:
        if len(set(zip(labels, x.shape, strict=True))) > len(set(labels)):
            raise ValueError("dimensions in an operand for collapsing an index don't match")
    result = reductions.contracted(factors, kept, own)
    if len(nodes) == 1 and result.ndim and not result.reduced:
        return traced(operands[0])._maybe_seen(result)
    return computed(result)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    signal, weights = traced(a), traced(v)
    first, second = (np.ones([min(n, 1) for n in x._shape]) for x in (signal, weights))
    np.correlate(first, second, mode)
    (m,), (n,) = signal._shape, weights._shape
    if m < n:
        return correlate(weights, signal, mode)[::-1]
    before, after = {"valid": (0, 0), "same": (n // 2, n - 1 - n // 2), "full": (n - 1,) * 2}[mode]
    if before or after:
        # The padding stands for steps that NumPy leaves out, but zero times infinity is NaN.
        leave_to_numpy(node(~np.isfinite(weights)))
        signal = shapes.pad(signal, (before, after))
    return matmul(shapes.windows(signal, n), weights)


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    signal, weights = shapes.at_least(1, a), shapes.at_least(1, v)
    if signal._shape < weights._shape:
        signal, weights = weights, signal
    return correlate(signal, weights[::-1], mode)
