"""New arrays. NumPy does not dispatch on a shape, so the function sees `NUMPY` as its `numpy`."""

import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from sketchsat.tracing import views
from sketchsat.tracing.array import Memory, Tracer, checked_call, node, operand, spread, traced
from sketchsat.tracing.functions import shapes
from sketchsat.tracing.functions.common import implements, integers
from sketchsat.tracing.graph import CURRENT, hollow, refuse, supported
from sketchsat.tracing.operands import node_of
from sketchsat.tracing.sizes import Size, plain


def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Tracer:
    extents = integers(shape)
    np.broadcast_to(hollow(np.shape(fill_value)), plain(extents))
    item = operand(fill_value)
    if type(item) in (int, float):  # raises what NumPy would
        np.full(1, item, dtype)
    value = node_of(item, None if dtype is None else supported(dtype))
    return Tracer(Memory(spread(value, extents), is_dense=order == "C"))


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Tracer:
    model = node(a)
    extents = model.shape if shape is None else shape
    return full(extents, fill_value, model.dtype if dtype is None else dtype, "K")


def _filled_like(value: int) -> Callable[..., Tracer]:
    return lambda a, dtype=None, *, shape=None: full_like(a, value, dtype, shape=shape)


def _filled(value: int) -> Callable[..., Tracer]:
    return lambda shape, dtype=None, order="C": full(shape, value, np.dtype(dtype), order)


implements(np.zeros_like, np.empty_like)(_filled_like(0))
implements(np.ones_like)(_filled_like(1))


@implements(np.copyto)
def copyto(dst: Any, src: Any) -> None:
    np.copyto(np.empty(1, dst.dtype), np.ones(1, src.dtype) if type(src) is Tracer else plain(src))
    dst[...] = src


def arange(*bounds: Any, dtype: Any = None) -> Tracer:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if np.dtype(dtype or int).kind == "f" and abs(start) + abs(step) > 2 ** np.finfo(dtype).nmant:
        refuse(f"numpy.arange from {start} in {np.dtype(dtype)}")  # NumPy would round the step
    span = stop - start if step > 0 else start - stop
    values: Any = shapes.counting((max(0, (span + abs(step) - 1) // abs(step)),), 0)
    values = values * step + start if (start, step) != (0, 1) else values
    result: Tracer = values.astype(dtype or np.int64, copy=False)
    return result


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Any:
    return np.triu(np.tril(full((N, N if M is None else M), 1, dtype), k), k)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Any:
    return np.tril(full((N, N if M is None else M), 1, dtype), k)


def array(object: Any, dtype: Any = None, *, copy: bool = True) -> Any:
    if type(object) is not Tracer:
        return shapes.stack([(array if _has_tracer(x) else np.array)(x, dtype) for x in object])
    result = object.astype(object.dtype if dtype is None else dtype, copy=copy)
    return result._seen(views.transposed((), ())) if result._is_scalar else result


def ascontiguousarray(a: Any, dtype: Any = None) -> Tracer:
    source = shapes.at_least(1, array(a, dtype, copy=False))
    source._memory.is_reshaped = True
    return source if source._is_dense else source._maybe_seen(source._node)


def _has_tracer(value: Any) -> bool:
    return any(map(_has_tracer, value)) if type(value) in (tuple, list) else type(value) is Tracer


def _always(values: tuple[Any, ...]) -> bool:
    return True


def _are_sizes(values: tuple[Any, ...]) -> bool:
    kinds = set(map(type, values))
    return Size in kinds and kinds <= {Size, int}


def _replacement(
    original: Any, function: Callable[..., Any], applies: Callable[[tuple[Any, ...]], bool]
) -> Callable[..., Any]:
    @functools.wraps(original)
    def either(*arguments: Any, **options: Any) -> Any:
        if CURRENT.get() and applies(arguments):
            return checked_call(function, f"numpy.{original.__name__}", arguments, options)
        return original(*arguments, **options)

    return either


_TRACED: list[tuple[Any, Callable[..., Any], Callable[[tuple[Any, ...]], bool]]] = [
    (np.zeros, _filled(0), _always),
    (np.empty, _filled(0), _always),
    (np.ones, _filled(1), _always),
    (np.full, full, _always),
    (np.arange, arange, _are_sizes),
    (np.eye, eye, _are_sizes),
    (np.tri, tri, _are_sizes),
    (np.array, array, _has_tracer),
    (np.asarray, functools.partial(array, copy=False), _has_tracer),
    (np.ascontiguousarray, ascontiguousarray, _has_tracer),
    (np.take, lambda a, *rest, **options: np.take(traced(a), *rest, **options), _has_tracer),
]
# By the id of the original.
REPLACEMENTS = {id(row[0]): _replacement(*row) for row in _TRACED}


class _NumPy(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        value = getattr(np, name)
        return REPLACEMENTS.get(id(value), value)


NUMPY = _NumPy("numpy")
