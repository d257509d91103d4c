"""NumPy's `einsum`, as a program that is compiled under `auto`."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sketchsat._arrays import scalar_of
from sketchsat._core import Error
from sketchsat._kernel import Kernel, compile
from sketchsat._subscripts import Shape, cheapest_pair, parse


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
    # NumPy takes any byte but 0 for true, so the kernel reads bytes.
    return kernel(*[x.view(np.uint8) if x.dtype.kind == "b" else x for x in arrays], out=out)


def _as_array(operand: Any) -> Any:
    if hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__"):
        return np.from_dlpack(operand)
    return np.asarray(operand)


@functools.lru_cache(maxsize=1024)
def _kernel_for(subscripts: str, operands: tuple[tuple[np.dtype[Any], Shape], ...]) -> Kernel:
    shapes = [shape for _, shape in operands]
    terms, result = parse(subscripts, shapes)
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
        f"{array.name}: {''.join(f'[n_{x}]' if x else '[1]' for x in array.labels)}"
        + array.scalar.replace("bool", "u8")
        for array in arrays
    ]
    sizes = f"[{', '.join(f'n_{label}' for label in lengths)}]" if lengths else ""
    lines = [f"def einsum{sizes}({', '.join(parameters)}) ="]
    # Half floats are for storage only.
    working = "f32" if scalar in ("f16", "bf16") else scalar
    while first := cheapest_pair([_labels([array]) for array in arrays], result, lengths):
        chosen, kept = first
        pair = [arrays[i] for i in chosen]
        arrays = [array for array in arrays if array not in pair]
        arrays.append(_Array(f"t{len(lines)}", working, tuple(kept)))
        lines.append(f"  let {arrays[-1].name} = {_contraction(pair, kept, working, working)} in")
    return "\n".join([*lines, f"  {_contraction(arrays, result, working, scalar)}\n"])


def _labels(arrays: Iterable[_Array]) -> list[str]:
    return list(dict.fromkeys(label for array in arrays for label in array.labels if label))


def _contraction(arrays: Sequence[_Array], result: list[str], working: str, scalar: str) -> str:
    def element(array: _Array) -> str:
        read = array.name + "".join(f"[{label or 0}]" for label in array.labels)
        read = f"bool({read})" if array.scalar == "bool" else read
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
