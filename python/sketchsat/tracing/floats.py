"""Arguments that are floats. Python works out what is made of them, anew at each call."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sketchsat.tracing.graph import CURRENT, Fetch, Trace
from sketchsat.tracing.sizes import plain

FLOAT_TYPES = (float, np.float32, np.float64)


class Float:
    """Stands for a float. Arithmetic is recorded; any other use ties the trace to the value."""

    def __init__(self, trace: Trace, position: int, name: str = "") -> None:
        self._trace, self._value, self._name = trace, trace.leaves[position], name
        self._position = position

    @property
    def _fetch(self) -> Fetch:
        """One that the user kept from an earlier trace is a number."""
        is_current = self._trace is CURRENT.get()
        return operator.itemgetter(self._position) if is_current else _always(self._value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array_"):
            raise AttributeError(name)
        return getattr(revealed(self), name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(revealed(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(type(x).__name__ == "Tracer" for x in (*inputs, *options.get("out", ()))):
            return NotImplemented
        if method == "__call__" and not options and ufunc.nout == 1 and _are_numbers(inputs):
            return _recorded(ufunc, inputs)
        return getattr(ufunc, method)(*revealed(inputs), **revealed(options))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if any(kind.__name__ == "Tracer" for kind in types):
            return NotImplemented
        return function(*revealed(arguments), **revealed(options))


def revealed(value: Any) -> Any:
    """A value, or a nest of them, with the float for each Float."""
    if type(value) in (tuple, list):
        return type(value)(map(revealed, value))
    if type(value) is dict:
        return {key: revealed(item) for key, item in value.items()}
    if type(value) is not Float:
        return value
    if trace := CURRENT.get():
        trace.reads_floats = trace.varies = True
    return value._value


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (Float, int, *FLOAT_TYPES) for value in plain(values))


def _always(value: Any) -> Fetch:
    return lambda leaves: value


def _recorded(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    operands, trace = plain(operands), CURRENT.get()
    try:
        value = function(*(x._value if type(x) is Float else x for x in operands))
    except ArithmeticError:  # the user may catch it, and so branch on the value
        value = None
    if trace is None or type(value) not in FLOAT_TYPES:
        return function(*revealed(operands))
    trace.steps.append((function, [x._fetch if type(x) is Float else _always(x) for x in operands]))
    trace.leaves.append(value)
    return Float(trace, len(trace.leaves) - 1)


def _arithmetic(function: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(self: Float, *others: Any) -> Any:
        operands = (*others, self) if swapped else (self, *others)
        if any(type(x).__name__ == "Tracer" for x in others):
            return NotImplemented
        # A fractional power of a negative number would turn out complex.
        may_change_type = function is operator.pow and type(plain(operands[1])) is not int
        if may_change_type or not _are_numbers(operands):
            return function(*revealed(operands))
        return _recorded(function, operands)

    return method


def _on_value(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*revealed(operands))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Float, f"__{_name}__", _arithmetic(getattr(operator, _name)))
    setattr(Float, f"__r{_name}__", _arithmetic(getattr(operator, _name), swapped=True))
for _name in ("neg", "pos", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Float, f"__{_name}__", _arithmetic(getattr(operator, _name)))
for _function in (bool, int, float, complex, hash, repr, str, format, round, divmod, math.trunc):
    setattr(Float, f"__{_function.__name__}__", _on_value(_function))
setattr(Float, "__rdivmod__", _on_value(lambda b, a: divmod(a, b)))  # noqa: B010
