"""Folds over axes: reductions, running totals and products of tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import numpy as np

from sketchsat._subscripts import cheapest_pair
from sketchsat.tracing import views
from sketchsat.tracing.code import Code, DType, call, choice, digits, operation, value_type
from sketchsat.tracing.graph import Kind, Node, Place, Shape, refuse
from sketchsat.tracing.operands import BOOL, F16, F32, F64, I32, I64, broadcast, mapped, node_of
from sketchsat.tracing.sizes import index
from sketchsat.tracing.writer import Scope

Labels: TypeAlias = Sequence[Hashable]

_ON_BOOLS = {
    **dict.fromkeys(["add", "maximum", "logical_or", "bitwise_or"], "any"),
    **dict.fromkeys(["multiply", "minimum", "logical_and", "bitwise_and"], "all"),
}
# NumPy sums by halves, which keeps `f32` accurate at any length. Past this one, `f64` does that.
_LONGEST_NARROW_SUM = 2**16


def _limit(dtype: DType, is_highest: bool) -> str:
    if dtype.kind == "f":
        return "inf" if is_highest else "-inf"
    return digits(dtype.type(np.iinfo(dtype).max if is_highest else np.iinfo(dtype).min))


def _fold(name: str, dtype: DType) -> str:
    """The function of an extent and of each index's element that reduces as the ufunc does."""
    if dtype == BOOL and name in _ON_BOOLS:
        return _ON_BOOLS[name]
    if name in ("add", "multiply"):
        return "sum" if name == "add" else "product"
    if name == "maximum":
        return "highest" if dtype.kind == "f" else f"greatest({_limit(dtype, False)})"
    if name == "minimum":
        return "lowest" if dtype.kind == "f" else f"least({_limit(dtype, True)})"
    refuse(f"a reduction by {name}")


def _widely(operate: Callable[[Node], Node], node: Node) -> Node:
    """Accumulates `f16` in `f32`."""
    return node_of(operate(node_of(node, F32)), F16) if node.dtype == F16 else operate(node)


def reduced(name: str, node: Node, axes: Sequence[int]) -> Node:
    """The reduction by the ufunc of that name, in the node's type."""
    kept = [axis for axis in range(node.ndim) if axis not in axes]
    folded = sorted(axes)
    extents = tuple(node.shape[axis] for axis in folded)

    def operate(source: Node) -> Node:
        head = _fold(name, source.dtype)
        marks_nans = head in ("highest", "lowest")

        def element(scope: Scope, outer: Place) -> Code:
            def body(inner: Scope, at: Place) -> Code:
                place = dict(zip(kept + folded, outer + at, strict=True))
                item = inner.read(source, [place[axis] for axis in range(source.ndim)])
                return call("marked", item) if marks_nans else item

            total = scope.loops_over(head, extents, body)
            return call("unmarked", total) if marks_nans else total

        shape = [source.shape[axis] for axis in kept]
        return Node(Kind.COMPUTED, shape, source.dtype, element, reduced=extents)

    # A mean and a variance of one array need the same sum.
    known, key = node.trace.reductions, (name, node, tuple(folded))
    if key not in known:
        is_long = name == "add" and max(extents, default=0) > _LONGEST_NARROW_SUM
        if is_long and node.dtype in (F16, F32):
            known[key] = node_of(operate(node_of(node, F64)), node.dtype)
        else:
            known[key] = _widely(operate, node)
    return known[key]


def position_of(name: str, node: Node, axis: int) -> Node:
    """The first place of the maximum or the minimum. A NaN counts as either."""
    shape = views.replaced(node.shape, axis, 1)
    best = views.View(shape, lambda at: at[:axis] + at[axis + 1 :]).of(reduced(name, node, [axis]))
    test = functools.partial(operation, "same" if node.dtype.kind == "f" else "==")
    places = Node(Kind.VIEW, node.shape, I64, lambda scope, at: scope.size(at[axis]))
    narrow = I32 if node.shape[axis] < 2**31 else I64  # so that more fit in a vector
    none = node_of(node.shape[axis], narrow)
    found = mapped(narrow, choice, mapped(BOOL, test, node, best), node_of(places, narrow), none)
    return node_of(reduced("minimum", found, [axis]), I64)


def accumulated(name: str, node: Node, axis: int) -> Node:
    dtype = node.dtype
    if dtype == BOOL and name in _ON_BOOLS:
        step, start = ("either", "false") if _ON_BOOLS[name] == "any" else ("both", "true")
    elif name in ("add", "multiply"):
        step, start = (
            ("add", "-0.0" if dtype.kind == "f" else "0") if name == "add" else ("mul", "1")
        )
    elif name in ("maximum", "minimum"):
        step, start = name if dtype.kind == "f" else name[:3], _limit(dtype, name == "minimum")
    else:
        refuse(f"a running {name}")
    if dtype != BOOL:
        start = f"{value_type(dtype)}({start})"

    def operate(source: Node) -> Node:
        rows = views.moved(source.shape, axis, source.ndim - 1).of(source)

        def row(scope: Scope, at: Place) -> Code:
            items = scope.loop("generate", rows.shape[-1], lambda s, i: s.read(rows, (*at, i)))
            return call("scan", Code(step), Code(start), items)

        totals = Node(Kind.ROWS, rows.shape, source.dtype, row)
        is_last = axis == source.ndim - 1
        return totals if is_last else views.moved(rows.shape, source.ndim - 1, axis).of(totals)

    return _widely(operate, node)


def contracted(factors: Sequence[tuple[Node, Labels]], result: Labels, dtype: DType) -> Node:
    """Einstein's sum: the product of the factors, summed over the labels that the result lacks."""
    wide = F32 if dtype == F16 else dtype
    rest = [(node_of(node_of(node, dtype), wide), labels) for node, labels in factors]
    extents: dict[Hashable, int] = {}
    for node, labels in rest:
        for label, extent in zip(labels, node.shape, strict=True):
            (extents[label],) = broadcast((extents.get(label, 1),), (extent,))
    while pair := cheapest_pair([labels for _, labels in rest], result, extents):
        chosen, kept = pair
        product = _product([rest[i] for i in chosen], kept, extents)
        rest = [(product, kept), *(rest[i] for i in range(len(rest)) if i not in chosen)]
    return node_of(_product(rest, result, extents), dtype)


def _product(
    factors: Sequence[tuple[Node, Labels]], result: Labels, extents: dict[Hashable, int]
) -> Node:
    dtype = factors[0][0].dtype
    every = dict.fromkeys(label for _, labels in factors for label in labels)
    summed = [label for label in every if label not in result]
    lengths: Shape = tuple(extents[label] for label in summed)
    times = functools.partial(operation, "&&" if dtype == BOOL else "*")

    def element(scope: Scope, outer: Place) -> Code:
        def body(inner: Scope, at: Place) -> Code:
            place = dict(zip([*result, *summed], outer + at, strict=True))
            reads = [
                inner.read(
                    node,
                    [
                        place[label] if extent == extents[label] else index(0)
                        for label, extent in zip(labels, node.shape, strict=True)
                    ],
                )
                for node, labels in factors
            ]
            return functools.reduce(times, reads)

        return scope.loops_over(_fold("add", dtype), lengths, body)

    shape = [extents[label] for label in result]
    return Node(Kind.COMPUTED, shape, dtype, element, reduced=lengths)
