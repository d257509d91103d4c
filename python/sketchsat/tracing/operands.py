"""Brings the operands of an operation to one type and one shape, as NumPy does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sketchsat.tracing.code import Code, DType, call, digits, literal, operation, value_type
from sketchsat.tracing.floats import Float, revealed
from sketchsat.tracing.graph import Kind, Node, Place, Shape, current, supported
from sketchsat.tracing.sizes import Size, index, plain
from sketchsat.tracing.writer import Scope

# A Node, a Float, or a scalar of Python's or NumPy's.
Operand: TypeAlias = Any

BOOL, I32, I64, U64, F16, F32, F64 = map(np.dtype, ["?", "i4", "i8", "u8", "f2", "f4", "f8"])
# Before NumPy 2, the value of a scalar can widen the type of a result.
VALUES_PROMOTE = np.result_type(np.ones(1, "i1"), np.int64(1)) == np.int8
_LARGEST_TABLE = 32  # elements of a constant that are written into the program


def is_fixed(value: Any) -> bool:
    """Whether a number will be the same in other calls, as far as can be told."""
    trace = current()
    return not trace.varies or value != value or abs(plain(value)) in trace.written


def constant_array(array: Any) -> Node:
    dtype, kept = supported(array.dtype), np.array(array, order="C")
    if 0 < kept.size <= _LARGEST_TABLE and kept.ndim and all(map(is_fixed, kept.ravel().tolist())):
        return Node(Kind.TABLE, kept.shape, dtype, lambda scope, at: _table(kept), "table")
    return current().new_input("table", kept.shape, dtype, lambda leaves: kept)


def _table(array: Any) -> Code:
    def rows(part: Any) -> str:
        return f"[{', '.join(map(rows, part))}]" if part.ndim else digits(part)

    extents = "".join(f"[{extent}]" for extent in array.shape)
    return Code(f"({rows(array)} :: {extents}{value_type(array.dtype)})")


def uniform(value: Any, shape: Shape = ()) -> Node:
    """A NumPy scalar, written into the program."""
    return Node(Kind.VIEW, shape, value.dtype, lambda scope, at: literal(value))


def converted(code: Code, source: DType, target: DType) -> Code:
    if target == F16 and source != F16:
        return call("f32", call("f16", code if source.kind == "f" else call("f32", code)))
    if value_type(source) == value_type(target):
        return code
    if source.kind == "f" and target.kind in "iu" and target not in (I32, I64):
        # As the processor does it for NumPy, by way of a wider integer: -1.0 becomes 255.
        if target == U64:
            return call("toUnsigned", code)
        code = call("i64" if target.itemsize == 4 else "i32", code)
    return call(value_type(target), code)


def node_of(operand: Operand, dtype: DType | None = None) -> Node:
    """The operand in that type, or in its own."""
    trace = current()
    if type(operand) is Node:
        source = operand
    elif type(operand) is Size:
        source = Node(Kind.VIEW, (), I64, lambda scope, at: scope.size(operand))
    else:
        is_float = type(operand) is Float
        value = np.asarray(operand._value if is_float else operand)
        dtype = supported(dtype or value.dtype)
        if is_float:
            return _float_input(operand, dtype)
        with np.errstate(all="ignore"):
            number = value.astype(dtype)[()]
        if dtype == BOOL or is_fixed(value.item()):
            return uniform(number)
        name = trace.number_names.get(id(operand), "c")
        return _scalar_input(name, dtype, lambda leaves: number)
    if dtype is None or dtype == source.dtype:
        return source
    return mapped(supported(dtype), lambda x: converted(x, source.dtype, dtype), source, free=True)


def _scalar_input(name: str, dtype: DType, fetch: Callable[[Sequence[Any]], Any]) -> Node:
    if dtype != F16:
        return current().new_input(name, (), dtype, fetch)
    return node_of(current().new_input(name, (), F64, lambda leaves: float(fetch(leaves))), F16)


def _float_input(number: Float, dtype: DType) -> Node:
    if dtype.kind != "f":
        return node_of(revealed(number), dtype)
    known = current().floats
    if (id(number), dtype) not in known:
        known[id(number), dtype] = number, _scalar_input(number._name or "c", dtype, number._fetch)
    return known[id(number), dtype][1]


def broadcast(*shapes: Shape) -> Shape:
    common = list(np.broadcast_shapes(*plain(shapes)))
    for axis in range(-len(common), 0):
        extents = [shape[axis] for shape in shapes if len(shape) >= -axis]
        first = next((n for n in extents if n == common[axis] and not _is_one(n)), 1)
        for extent in extents:
            if not _is_one(extent):
                current().equate(extent, first if extent == first else 1)
        common[axis] = first
    return tuple(common)


def _is_one(extent: int) -> bool:
    return type(extent) is not Size and extent == 1


def stretched(own: Shape, shape: Shape, at: Place) -> Place:
    """Where an array is read for a place in the shape that it is broadcast to."""
    skipped = len(shape) - len(own)
    return tuple(
        index(0) if _is_one(extent) or extent != full else i
        for extent, full, i in zip(own, shape[skipped:], at[skipped:], strict=True)
    )


def mapped(dtype: DType, rule: Callable[..., Code], *nodes: Node, free: bool = False) -> Node:
    """A rule on scalars, applied to nodes that broadcast. If `free`, each reader repeats it."""
    shape = broadcast(*(node.shape for node in nodes))

    def element(scope: Scope, at: Place) -> Code:
        return rule(*(scope.read(node, stretched(node.shape, shape, at)) for node in nodes))

    return Node(Kind.VIEW if free else Kind.COMPUTED, shape, dtype, element)


def leave_to_numpy(faulty: Node) -> None:
    """Has NumPy run the function in a call in which any of these elements is true."""

    def element(scope: Scope, at: Place) -> Code:
        return scope.loops_over("any", faulty.shape, lambda s, place: s.read(faulty, place))

    if not faulty.empty:
        current().faults.append(Node(Kind.COMPUTED, (), BOOL, element, reduced=faulty.shape))


def sample(operand: Operand) -> Any:
    """What NumPy promotes as it would the operand."""
    if type(operand) is Node:
        return np.ones(1, operand.dtype) if operand.ndim else operand.dtype.type(1)
    return operand._value if type(operand) is Float else plain(operand)


def result_type(function: Callable[..., Any], operands: Sequence[Operand]) -> DType:
    """The type that NumPy's own function gives, or its error."""

    def type_for(samples: Sequence[Any]) -> Any:
        with np.errstate(all="ignore"):
            result = function(*samples)
        return result if isinstance(result, np.dtype) else np.asarray(result).dtype

    samples = list(map(sample, operands))
    dtype = supported(type_for(samples))
    if VALUES_PROMOTE and any(type(x) is Node and x.ndim for x in operands):
        for position, operand in enumerate(operands):

            def keeps_type(value: Any, position: int = position) -> bool:
                others = [*samples[:position], type(samples[position])(value)]
                try:
                    return bool(type_for(others + samples[position + 1 :]) == dtype)
                except (TypeError, ValueError):
                    return False

            if type(operand) is Float:
                _bound_float(operand, keeps_type)
            elif type(operand) is Node and not operand.ndim and operand.dtype != BOOL:
                _bound_scalar(operand, keeps_type)
    return dtype


def _furthest(steps: Sequence[Any], keeps_type: Callable[[Any], bool]) -> Any:
    """The last of the steps that, like all before it, keeps the type; or else zero."""
    reached = 0
    for step in steps:
        if not keeps_type(step):
            break
        reached = step
    return reached


def _float_limit(dtype: DType, keeps_type: Callable[[Any], bool]) -> float:
    largest = float(np.finfo(dtype).max)
    limit = _furthest([x for x in (64000.0, 3.3e38) if x < largest] + [largest], keeps_type)
    return math.inf if limit == largest else float(limit)


def _bound_float(number: Float, keeps_type: Callable[[Any], bool]) -> None:
    limit = _float_limit(np.asarray(number._value).dtype, keeps_type)
    if not abs(number._value) <= limit or not limit:
        revealed(number)
    elif limit < math.inf:
        current().limits.append((number._fetch, limit))


def _bound_scalar(node: Node, keeps_type: Callable[[Any], bool]) -> None:
    """The trace has the type for a small value, and leaves a value that widens it to NumPy."""
    if node.dtype.kind == "f":
        high: Any = _float_limit(node.dtype, keeps_type)
        low, is_bounded = -high, high < math.inf
    else:
        least, most = int(np.iinfo(node.dtype).min), int(np.iinfo(node.dtype).max)
        highs = [2**bits - 1 for bits in (7, 8, 15, 16, 31, 32, 63, 64)]
        high = _furthest([x for x in highs if x <= most], keeps_type)
        low = _furthest([-x - 1 for x in highs[::2] if -x > least], keeps_type)
        is_bounded = (low, high) != (least, most)

    def is_outside(x: Code, again: Code) -> Code:
        below = operation("<", x, literal(node.dtype.type(low)))
        return operation("||", below, operation(">", again, literal(node.dtype.type(high))))

    if is_bounded:
        leave_to_numpy(mapped(BOOL, is_outside, node, node))
