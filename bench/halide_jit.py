"""Compiles a Halide pipeline for this machine and for the exact sizes of its arrays."""

import functools
from collections.abc import Sequence
from typing import Any

import halide as hl

from bench.timing import Array, Contender


def fix_layout(image: Any, array: Array) -> None:
    for dim, (extent, stride) in enumerate(
        zip(array.shape[::-1], array.strides[::-1], strict=True)
    ):
        image.dim(dim).set_bounds(0, extent).set_stride(stride // array.itemsize)


def parameters(*arrays: Array) -> list[Any]:
    """Halide lists dimensions innermost first: a[y][x] is a[x, y]."""
    images = [hl.ImageParam(hl.Buffer(array).type(), array.ndim) for array in arrays]
    for image, array in zip(images, arrays, strict=True):
        fix_layout(image, array)
    return images


def target() -> Any:
    return hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)


def contender(result: Any, images: Sequence[Any], out: Array, inputs: Sequence[Array]) -> Contender:
    fix_layout(result.output_buffer(), out)
    for variable, extent in zip(result.args(), out.shape[::-1], strict=True):
        result.bound(variable, 0, extent)
    function = result.compile_to_callable(list(images), target())
    return functools.partial(function, *(hl.Buffer(array) for array in (*inputs, out)))
