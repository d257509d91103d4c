"""NumPy's `einsum`, as a program that is compiled under `auto`."""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sketchsat._arrays import scalar_of
from sketchsat._core import Error
from sketchsat._kernel import Kernel, compile

Shape = tuple[int, ...]

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


class _Array(NamedTuple):
    name: str
    scalar: str
    labels: tuple[str | None, ...]  # None is a length of 1 that is broadcast


def einsum(subscripts: str, /, *operands: Any, out: Any = None) -> Any:
    """`numpy.einsum`, by a kernel that is chosen for these types and roughly these sizes."""
    if not isinstance(subscripts, str):
        raise Error(f"einsum's subscripts are a text such as 'ij,jk->ik', not {subscripts!r}")
    arrays = [each if type(each) is np.ndarray else _as_array(each) for each in operands]
    kernel = _kernel_for(subscripts, tuple([(each.dtype, each.shape) for each in arrays]))
    return kernel(*arrays, out=out)


def _as_array(operand: Any) -> Any:
    if hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__"):
        return np.from_dlpack(operand)
    return np.asarray(operand)


@functools.lru_cache(maxsize=1024)
def _kernel_for(subscripts: str, operands: tuple[tuple[np.dtype[Any], Shape], ...]) -> Kernel:
    shapes = [shape for _, shape in operands]
    terms, result = _parse(subscripts, shapes)
    lengths = _lengths(terms, shapes)
    arrays = []
    for i, (term, (dtype, shape)) in enumerate(zip(terms, operands, strict=True)):
        labels = [x if n == lengths[x] else None for x, n in zip(term, shape, strict=True)]
        arrays.append(_Array(f"x{i}", scalar_of(dtype), tuple(labels)))
    try:
        scalar = scalar_of(np.result_type(*(dtype for dtype, _ in operands)))
    except TypeError as error:
        raise Error(f"einsum's operands have no common type: {error}") from error
    # Sizes are rounded up to powers of two, so that a few kernels serve them all.
    estimates = {label: 1 << max(n - 1, 0).bit_length() for label, n in lengths.items()}
    return _compiled(_program(arrays, result, scalar, estimates), tuple(estimates.items()))


@functools.lru_cache(maxsize=256)
def _compiled(program: str, estimates: tuple[tuple[str, int], ...]) -> Kernel:
    return compile(program, estimates={f"n_{label}": length for label, length in estimates})


def _parse(subscripts: str, shapes: list[Shape]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. `...` is e0, e1 and so on, from the right."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(shapes):
        raise Error(f"'{subscripts}' is for {len(texts)} operands, not {len(shapes)}")

    def labels(text: str, dots: int) -> list[str]:
        match = _TERM.fullmatch(text)
        if not match:
            raise Error(f"'{text}' in '{subscripts}' is not letters with at most one '...'")
        return [*match[1], *(f"e{i}" for i in reversed(range(dots)) if match[2]), *match[3]]

    terms = []
    for i, (text, shape) in enumerate(zip(texts, shapes, strict=True)):
        terms.append(labels(text, len(shape) - len(labels(text, 0))))
        if len(terms[-1]) != len(shape):
            raise Error(f"operand {i} has the shape {shape}, which does not fit '{text}'")
    every = [label for term in terms for label in term]
    dots = len({label for label in every if len(label) > 1})
    if not arrow:
        right = "..." + "".join(sorted(x for x in every if len(x) == 1 and every.count(x) == 1))
    result = labels(right, dots)
    if dots and "..." not in right:
        raise Error(f"the result of '{subscripts}' needs a '...' for those of the operands")
    for label in result:
        if label not in every or result.count(label) > 1:
            fault = "twice" if label in every else "but no operand has it"
            raise Error(f"the result of '{subscripts}' has '{label}' {fault}")
    return terms, result


def _lengths(terms: list[list[str]], shapes: list[Shape]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for i, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        own: dict[str, int] = {}
        for label, length in zip(term, shape, strict=True):
            known = own.setdefault(label, length)
            if known == length and length != 1 and lengths.get(label, 1) != 1:
                known = lengths[label]
            if known != length:
                name = label if len(label) == 1 else "..."
                raise Error(f"operand {i} has the shape {shape}, but '{name}' is {known} elsewhere")
            if lengths.get(label, 1) == 1:
                lengths[label] = length
    return lengths


def _program(arrays: list[_Array], result: list[str], scalar: str, lengths: dict[str, int]) -> str:
    parameters = [
        f"{array.name}: {''.join(f'[n_{x}]' if x else '[1]' for x in array.labels)}{array.scalar}"
        for array in arrays
    ]
    sizes = f"[{', '.join(f'n_{label}' for label in lengths)}]" if lengths else ""
    lines = [f"def einsum{sizes}({', '.join(parameters)}) ="]
    # Half floats are for storage only.
    working = "f32" if scalar in ("f16", "bf16") else scalar
    while pair := _cheapest_pair(arrays, result, lengths):
        arrays = [array for array in arrays if array not in pair]
        kept = [label for label in _labels(pair) if label in [*result, *_labels(arrays)]]
        arrays.append(_Array(f"t{len(lines)}", working, tuple(kept)))
        lines.append(f"  let {arrays[-1].name} = {_contraction(pair, kept, working, working)} in")
    return "\n".join([*lines, f"  {_contraction(arrays, result, working, scalar)}\n"])


def _labels(arrays: Iterable[_Array]) -> list[str]:
    return list(dict.fromkeys(label for array in arrays for label in array.labels if label))


def _cheapest_pair(
    arrays: list[_Array], result: list[str], lengths: dict[str, int]
) -> tuple[_Array, _Array] | None:
    """Of three or more, the two to contract first: those that take the least work and sum
    something away, if that is less work than one nest over them all."""

    def work(some: Sequence[_Array]) -> int:
        return math.prod(lengths[label] for label in _labels(some))

    def sums(pair: tuple[_Array, _Array]) -> bool:
        needed = {*result, *_labels(array for array in arrays if array not in pair)}
        return not needed.issuperset(_labels(pair))

    pairs = [(a, b) for i, a in enumerate(arrays) for b in arrays[i + 1 :]]
    useful = [pair for pair in pairs if sums(pair) and work(pair) < work(arrays)]
    return min(useful, key=work, default=None)


def _contraction(arrays: Sequence[_Array], result: list[str], working: str, scalar: str) -> str:
    def element(array: _Array) -> str:
        read = array.name + "".join(f"[{label or 0}]" for label in array.labels)
        return read if array.scalar == working else f"{working}({read})"

    if working == "bool":
        times, plus = " && ", r"\some this -> some || this, false"
    else:
        times, plus = " * ", f"add, {working}(0)"
    text = times.join(map(element, arrays))
    for label in reversed([label for label in _labels(arrays) if label not in result]):
        text = f"reduce({plus}, generate(n_{label}, \\{label} -> {text}))"
    if scalar != working:
        text = f"{scalar}({text})"
    for label in reversed(result):
        text = f"generate(n_{label}, \\{label} -> {text})"
    return text
