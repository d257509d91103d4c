"""NumPy's functions of elements."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sketchsat.tracing.code import Code, DType, choice, operation
from sketchsat.tracing.floats import Float, revealed
from sketchsat.tracing.graph import Node, refuse
from sketchsat.tracing.operands import (
    BOOL,
    F16,
    F32,
    F64,
    U64,
    Operand,
    converted,
    is_fixed,
    leave_to_numpy,
    mapped,
    node_of,
    result_type,
    sample,
    uniform,
)
from sketchsat.tracing.sizes import Size

_ITSELF = ""
# Each ufunc's operator or function in the language, for the kinds of type that it computes in.
_SPELLINGS: dict[str, dict[str, str]] = {
    "add": {"iuf": "+", "b": "||"},
    "subtract": {"iuf": "-"},
    "multiply": {"iuf": "*", "b": "&&"},
    "divide": {"f": "/"},
    "negative": {"iuf": "-"},
    "positive": {"iuf": _ITSELF},
    "conjugate": {"iuf": _ITSELF},
    "absolute": {"if": "abs", "bu": _ITSELF},
    "fabs": {"f": "abs"},
    "square": {"iuf": "square"},
    "sign": {"iuf": "sign"},
    "maximum": {"f": "maximum", "iu": "max", "b": "||"},
    "minimum": {"f": "minimum", "iu": "min", "b": "&&"},
    "fmax": {"f": "fmax", "iu": "max", "b": "||"},
    "fmin": {"f": "fmin", "iu": "min", "b": "&&"},
    "floor_divide": {"i": "floorDivide", "u": "/"},
    "remainder": {"i": "remainder", "u": "%"},
    "fmod": {"iu": "%"},
    "floor": {"f": "floor", "biu": _ITSELF},
    "ceil": {"f": "ceiling", "biu": _ITSELF},
    "trunc": {"f": "trunc", "biu": _ITSELF},
    "rint": {"f": "round"},
    "deg2rad": {"f": "radians"},
    "rad2deg": {"f": "degrees"},
    "bitwise_and": {"iu": "bitAnd", "b": "&&"},
    "bitwise_or": {"iu": "bitOr", "b": "||"},
    "bitwise_xor": {"iu": "bitXor", "b": "!="},
    "invert": {"iu": "bitNot", "b": "!"},
    "logical_and": {"b": "&&"},
    "logical_or": {"b": "||"},
    "logical_xor": {"b": "!="},
    "logical_not": {"b": "!"},
}
for _name in (
    *("reciprocal", "sqrt", "cbrt", "hypot", "copysign", "heaviside", "radians", "degrees"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "erf", "expit"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
):
    _SPELLINGS[_name] = {"f": _name}

_RELATIONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_TESTS = ("isnan", "isinf", "isfinite", "signbit")
# Before NumPy 1.25, an int64 and a uint64 are compared as floats.
_COMPARES_EXACTLY = bool(np.less(np.array([2**62], "i8"), np.array([2**62 + 1], "u8"))[0])


def _name_of(ufunc: np.ufunc) -> str:
    name = ufunc.__name__
    is_scipys = name in ("erf", "expit")
    return name if is_scipys or getattr(np, name, None) is ufunc else f"{name}, a foreign ufunc,"


def is_test(ufunc: np.ufunc) -> bool:
    return ufunc.__name__ in _RELATIONS or ufunc.__name__ in _TESTS


def arithmetic(dtype: DType, rule: str | Callable[..., Code], *nodes: Node) -> Node:
    """Like `mapped`, but rounds a result that is to be an `f16`."""
    exact = _spelled(rule) if isinstance(rule, str) else rule
    if dtype == F16:
        return mapped(dtype, lambda *xs: converted(exact(*xs), F32, F16), *nodes)
    return mapped(dtype, exact, *nodes)


def apply(
    ufunc: np.ufunc, operands: Sequence[Operand], original: Callable[..., Any] | None = None
) -> Node:
    """`original` is the call as the user wrote it, which has the last word on the type."""
    name, original = _name_of(ufunc), original or ufunc
    if name in _RELATIONS:
        return _compare(ufunc, operands)
    dtype = result_type(original, operands)
    if name in _TESTS:
        return _test(ufunc, node_of(operands[0]))
    if name in ("power", "float_power"):
        return _power(dtype, operands[0], operands[1], original)
    if name in ("left_shift", "right_shift"):
        return _shift(name, dtype, *operands)
    if name in ("maximum", "minimum") and dtype.kind == "f":
        for x, bound in (operands, operands[::-1]):
            if _is_literal(bound) and bound == bound:
                limit = "atLeast" if name == "maximum" else "atMost"
                return mapped(dtype, _spelled(limit), node_of(x, dtype), node_of(bound, dtype))
    nodes = [node_of(operand, dtype) for operand in operands]
    if name in ("fmod", "remainder", "floor_divide") and dtype.kind == "f":
        return _divide_floats(name, dtype, *nodes)
    for kinds, spelling in _SPELLINGS.get(name, {}).items():
        if dtype.kind in kinds:
            return arithmetic(dtype, spelling, *nodes) if spelling else nodes[0]
    refuse(f"{name} of {dtype}")


def _spelled(name: str) -> Callable[..., Code]:
    return functools.partial(operation, name)


def _is_literal(operand: Operand) -> bool:
    return type(operand) not in (Node, Float, Size) and is_fixed(np.asarray(operand).item())


def _test(ufunc: np.ufunc, node: Node) -> Node:
    if node.dtype.kind != "f":
        node = node_of(node, F32)
    if ufunc is np.signbit:  # the sign of a NaN cannot be read
        leave_to_numpy(mapped(BOOL, _spelled("isnan"), node))
    return mapped(BOOL, _spelled(ufunc.__name__), node)


def _compare(ufunc: np.ufunc, operands: Sequence[Operand]) -> Node:
    relation = _spelled(_RELATIONS[ufunc.__name__])
    samples = [sample(operand) for operand in operands]
    with np.errstate(all="ignore"):
        outcome = np.asarray(ufunc(*samples)).flat[0]
    are_integers = all(type(x) is int or np.asarray(x).dtype.kind in "biu" for x in samples)
    if not are_integers or not (_COMPARES_EXACTLY or np.result_type(*samples).kind != "f"):
        dtype = result_type(np.result_type, operands)
        return mapped(BOOL, relation, *(node_of(operand, dtype) for operand in operands))

    # Integers compare by their values, whatever types hold them.
    arrays = [operand for operand in operands if type(operand) is Node]
    if len(arrays) == 1:
        dtype = np.dtype("u1") if arrays[0].dtype == BOOL else arrays[0].dtype
        number = int(samples[operands[0] is arrays[0]])
        if not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
            return uniform(outcome, arrays[0].shape)
    else:
        dtype = np.promote_types(arrays[0].dtype, arrays[1].dtype)
        dtype = np.dtype("u1") if dtype == BOOL else dtype
    if dtype.kind != "f":
        return mapped(BOOL, relation, *(node_of(operand, dtype) for operand in operands))
    signed = next(node for node in arrays if node.dtype.kind == "i")
    if_negative = uniform(ufunc(*(-1 if node is signed else 0 for node in arrays)))
    as_unsigned = mapped(BOOL, relation, *(node_of(node, U64) for node in arrays))
    return mapped(BOOL, choice, _compare(np.less, [signed, 0]), if_negative, as_unsigned)


def _shift(name: str, dtype: DType, value: Operand, count: Operand) -> Node:
    width, nodes = 8 * dtype.itemsize, (node_of(value, dtype), node_of(count, dtype))
    is_left = name == "left_shift"
    if _is_literal(count) and 0 <= count < width:
        return mapped(dtype, _spelled("shiftLeft" if is_left else "shiftRight"), *nodes)
    function = _spelled("leftShift" if is_left else "rightShift")
    return mapped(dtype, function, uniform(dtype.type(width)), *nodes)


def _divide_floats(name: str, dtype: DType, a: Node, b: Node) -> Node:
    wide = node_of(a, F64), node_of(b, F64)
    leave_to_numpy(mapped(BOOL, _spelled("inexact"), *wide))
    rest = node_of(mapped(F64, _spelled("fmod"), *wide), dtype)
    if name == "remainder":
        return arithmetic(dtype, "floatRemainder", rest, b)
    return arithmetic(dtype, "floatQuotient", a, b, rest) if name == "floor_divide" else rest


def _power(dtype: DType, base: Operand, exponent: Operand, original: Callable[..., Any]) -> Node:
    x = node_of(base, dtype)
    if type(exponent) is not Node:
        number = np.asarray(revealed(exponent)).item()
        if dtype.kind != "f":
            return _repeated(x, int(number))
        if abs(number) <= (0.5 if dtype == F16 else 8) and 2 * number == int(2 * number):
            return _half_power(x, number, _takes_root(original, base, exponent))
    y = node_of(exponent, dtype)
    if dtype.kind == "f":
        return arithmetic(dtype, "pow", x, y)
    if dtype.kind == "i":  # NumPy raises an error
        leave_to_numpy(_compare(np.less, [y, 0]))
    return mapped(dtype, _spelled("power"), x, y)


def _takes_root(original: Callable[..., Any], base: Operand, exponent: Operand) -> bool:
    """Whether NumPy takes a square root here, which is not quite a power: at -inf it is NaN."""
    if sample(exponent) != 0.5 or type(base) is not Node or base.dtype.kind != "f":
        return False
    with np.errstate(all="ignore"):
        return bool(np.isnan(original(sample(base) * base.dtype.type(-np.inf), sample(exponent))))


def _repeated(x: Node, count: int) -> Node:
    if count < 2:
        return x if count else uniform(x.dtype.type(1), x.shape)
    even = arithmetic(x.dtype, "square", _repeated(x, count // 2))
    return arithmetic(x.dtype, "*", even, x) if count % 2 else even


def _half_power(x: Node, exponent: float, takes_root: bool) -> Node:
    """Products and a root, which are quicker than `pow`."""
    whole = int(abs(exponent))
    if whole == abs(exponent):
        power = _repeated(x, whole)
    else:
        power = arithmetic(x.dtype, "sqrt" if takes_root else "root", x)
        if whole:
            power = arithmetic(x.dtype, "*", _repeated(arithmetic(x.dtype, "abs", x), whole), power)
    return arithmetic(x.dtype, "reciprocal", power) if exponent < 0 else power


def where(test: Operand, yes: Operand, no: Operand) -> Node:
    dtype = result_type(lambda a, b: np.where(True, a, b), [yes, no])
    return mapped(dtype, choice, node_of(test, BOOL), node_of(yes, dtype), node_of(no, dtype))
