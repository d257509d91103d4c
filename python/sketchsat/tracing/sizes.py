"""Sizes and indices as polynomials, and integers that remember which polynomial they are."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

_serials = itertools.count()
# A loop of Python's can double a polynomial at each step, so one is not let grow past this.
_MOST_FACTORS = 48


class Name:
    """A size of the program, with its value in the traced call, or a loop's index, with -1."""

    def __init__(self, text: str, value: int) -> None:
        self.text, self.value = text, value
        self.order: tuple[Any, ...] = (0, next(_serials))


@dataclass(frozen=True)
class Call:
    """What a polynomial cannot say: `floor` of a quotient, `mod`, `min`, `max` or `abs`."""

    function: str
    operands: tuple[Index, ...]

    @property
    def order(self) -> tuple[Any, ...]:
        return (1, self.function, [operand.order for operand in self.operands])

    @property
    def text(self) -> str:
        if self.function == "floor":
            return f"floor({' / '.join(operand.bracketed for operand in self.operands)})"
        return f"{self.function}({', '.join(operand.text for operand in self.operands)})"


Product: TypeAlias = tuple[Name | Call, ...]


class Index:
    """A polynomial with integer coefficients."""

    def __init__(self, terms: Iterable[tuple[Product, int]]) -> None:
        sums: dict[Product, int] = {}
        for product, coefficient in terms:
            sums[product] = sums.get(product, 0) + coefficient
        self.terms = {product: total for product, total in sums.items() if total}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Index | int) -> Index:
        return Index([*self.terms.items(), *index(other).terms.items()])

    def __mul__(self, other: Index | int) -> Index:
        return Index(
            (tuple(sorted(left + right, key=lambda factor: factor.order)), a * b)
            for left, a in self.terms.items()
            for right, b in index(other).terms.items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Index:
        return Index((product, -coefficient) for product, coefficient in self.terms.items())

    def __sub__(self, other: Index | int) -> Index:
        return self + -index(other)

    def __rsub__(self, other: int) -> Index:
        return -self + other

    def __floordiv__(self, other: Index | int) -> Index:
        return apply("floor", self, other)

    def __mod__(self, other: Index | int) -> Index:
        return apply("mod", self, other)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def name(self) -> Name | None:
        """The name that this is, if it is just that."""
        match list(self.terms.items()):
            case [((Name() as name,), 1)]:
                return name
        return None

    @property
    def is_linear(self) -> bool:
        return all(not p or (len(p) == 1 and isinstance(p[0], Name)) for p in self.terms)

    @property
    def is_unwieldy(self) -> bool:
        return self._factor_count() > _MOST_FACTORS

    def _factor_count(self) -> int:
        return sum(
            1 + (sum(x._factor_count() for x in factor.operands) if type(factor) is Call else 0)
            for factor in itertools.chain.from_iterable(self.terms)
        )

    @property
    def magnitude(self) -> int:
        """A bound on the numbers that working it out meets in the traced call."""

        def bound(factor: Name | Call) -> int:
            if isinstance(factor, Name):
                return max(factor.value, 1)
            return max(operand.magnitude for operand in factor.operands)

        return sum(abs(c) * math.prod(map(bound, product)) for product, c in self.terms.items())

    def names(self) -> Iterator[Name]:
        for factor in itertools.chain.from_iterable(self.terms):
            if isinstance(factor, Name):
                yield factor
            else:
                for operand in factor.operands:
                    yield from operand.names()

    def substitute(self, meaning: Callable[[Name], Index]) -> Index:
        total = index(0)
        for product, coefficient in self.terms.items():
            term = index(coefficient)
            for factor in product:
                if isinstance(factor, Name):
                    term *= meaning(factor)
                else:
                    term *= apply(
                        factor.function, *(x.substitute(meaning) for x in factor.operands)
                    )
            total += term
        return total

    def over(self, divisor: Index) -> Index | None:
        """The quotient, if the divisor is one term that divides each of these."""
        if self == divisor:
            return index(1)
        if len(divisor.terms) != 1:
            return None
        ((factors, scale),) = divisor.terms.items()
        terms = []
        for product, coefficient in self.terms.items():
            rest = list(product)
            for factor in factors:
                if factor not in rest:
                    return None
                rest.remove(factor)
            if coefficient % scale:
                return None
            terms.append((tuple(rest), coefficient // scale))
        return Index(terms)

    @property
    def order(self) -> list[Any]:
        return sorted(([x.order for x in product], c) for product, c in self.terms.items())

    @property
    def text(self) -> str:
        def place(product: Product) -> tuple[Any, ...]:
            return not product, self.terms[product] < 0, [factor.order for factor in product]

        text = ""
        for product in sorted(self.terms, key=place):
            coefficient = self.terms[product]
            scale = [str(abs(coefficient))] if abs(coefficient) != 1 or not product else []
            text += "-" if coefficient < 0 else "+"
            text += "*".join(scale + [factor.text for factor in product])
        return text.removeprefix("+") or "0"

    @property
    def bracketed(self) -> str:
        return self.text if self.text.isalnum() or self.name else f"({self.text})"


def index(value: Index | Name | int) -> Index:
    if isinstance(value, Index):
        return value
    if isinstance(value, Name):
        return Index([((value,), 1)])
    return value.form if isinstance(value, Size) else Index([((), int(value))])


_FUNCTIONS: Mapping[str, Callable[..., int]] = {
    "floor": int.__floordiv__,
    "mod": int.__mod__,
    "min": min,
    "max": max,
    "abs": abs,
}


def apply(function: str, *operands: Index | int) -> Index:
    forms = tuple(map(index, operands))
    constants = [form.constant for form in forms]
    if None not in constants:
        return index(_FUNCTIONS[function](*constants))
    if function in ("floor", "mod"):
        dividend, divisor = forms
        rest = dividend.terms.get((), 0) if divisor.constant else 0
        if (quotient := (dividend - rest).over(divisor)) is not None:
            part = apply(function, rest, divisor) if rest else index(0)
            return quotient + part if function == "floor" else part
        scale = math.gcd(*dividend.terms.values(), *divisor.terms.values())
        factors: list[Name | int] = [*divisor.names(), *([scale] if scale > 1 else [])]
        for common in map(index, factors if function == "floor" else ()):
            if (above := dividend.over(common)) and (below := divisor.over(common)):
                return apply(function, above, below)
    return Index([((Call(function, forms),), 1)])


class Size(int):
    """An extent, which the traced function takes for the `int` that it is.

    Whatever forgets the form leaves a constant in the program. That is still right for this call,
    and a call with other sizes is traced again.
    """

    form: Index

    def __add__(self, other: int) -> Any:
        return _combined(int.__add__, Index.__add__, self, other)

    def __sub__(self, other: int) -> Any:
        return _combined(int.__sub__, Index.__sub__, self, other)

    def __rsub__(self, other: int) -> Any:
        return _combined(int.__sub__, Index.__sub__, other, self)

    def __mul__(self, other: int) -> Any:
        return _combined(int.__mul__, Index.__mul__, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __floordiv__(self, other: int) -> Any:
        if _is_int(other) and other <= 0:
            return int(self) // int(other)
        return _combined(int.__floordiv__, Index.__floordiv__, self, other)

    def __mod__(self, other: int) -> Any:
        if _is_int(other) and other <= 0:
            return int(self) % int(other)
        return _combined(int.__mod__, Index.__mod__, self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)

    # NumPy 2 would promote a subclass of int as an int64, so it must be given the plain int.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(type(x).__name__ == "Tracer" for x in (*inputs, *options.get("out", ()))):
            return NotImplemented
        return getattr(ufunc, method)(*plain(inputs), **plain(options))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if any(kind.__name__ == "Tracer" for kind in types):
            return NotImplemented
        return function(*plain(arguments), **plain(options))


def size(value: int, form: Index) -> int:
    if form.constant is not None or form.is_unwieldy or form.magnitude >= 2**62:
        return int(value)
    result = Size(value)
    result.form = form
    return result


def plain(value: Any) -> Any:
    """A value, or a nest of them, with an `int` for each Size."""
    if type(value) in (tuple, list):
        return type(value)(map(plain, value))
    if type(value) is dict:
        return {key: plain(item) for key, item in value.items()}
    return int(value) if type(value) is Size else value


def _is_int(value: object) -> bool:
    return type(value) in (int, bool, Size)


def _combined(
    on_values: Callable[[int, int], int], on_forms: Callable[[Index, Index], Index], a: int, b: int
) -> Any:
    if not (_is_int(a) and _is_int(b)):
        return NotImplemented
    return size(on_values(a, b), on_forms(index(a), index(b)))
