"""The stencils in Halide, each with several schedules, of which the fastest counts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import halide as hl

from bench.halide_jit import contender, parameters
from bench.timing import Array, Contender

x, y, z, yo, yi = (hl.Var(name) for name in ("x", "y", "z", "yo", "yi"))
LANES = hl.get_host_target().natural_vector_size(hl.Float(32))


def strips(result: Any, rows: int, threads: int, lanes: int = LANES) -> None:
    result.split(y, yo, yi, rows).vectorize(x, lanes)
    if threads > 1:
        result.parallel(yo)


def place(stage: Any, result: Any, how: str) -> None:
    """Keeps a stage as a rolling buffer of `lines`, for each `strip`, or not at all."""
    if how == "lines":
        stage.store_at(result, yo).compute_at(result, yi).vectorize(x, LANES)
    elif how == "strip":
        stage.compute_at(result, yo).vectorize(x, LANES)


def blur(image: Any, threads: int, rows: int, how: str) -> Any:
    bx, result = hl.Func("bx"), hl.Func("result")
    bx[x, y] = (image[x, y] + image[x + 1, y] + image[x + 2, y]) / 3
    result[x, y] = (bx[x, y] + bx[x, y + 1] + bx[x, y + 2]) / 3
    strips(result, rows, threads)
    place(bx, result, how)
    if how == "unrolled":
        result.reorder(yi, x, yo).unroll(yi)
    return result


def harris(rgb: Any, threads: int, rows: int, how: str, together: bool) -> Any:
    gray, ix, iy, result = (hl.Func(name) for name in ("gray", "ix", "iy", "result"))
    red, green, blue = (hl.f32(weight) for weight in (0.299, 0.587, 0.114))
    gray[x, y] = red * rgb[x, y, 0] + green * rgb[x, y, 1] + blue * rgb[x, y, 2]

    def sobel(at: Callable[[int, int], Any]) -> Any:
        return at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2)

    def box(a: Any, b: Any) -> Any:
        first, *rest = (a[x + i, y + j] * b[x + i, y + j] for j in range(3) for i in range(3))
        return sum(rest, first)

    ix[x, y] = sobel(lambda i, j: gray[x + i, y + j])
    iy[x, y] = sobel(lambda i, j: gray[x + j, y + i])
    xx, xy, yy = box(ix, ix), box(ix, iy), box(iy, iy)
    result[x, y] = xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)
    strips(result, rows, threads)
    for stage in (gray, ix, iy):
        place(stage, result, how)
    if together:
        ix.compute_with(iy, x)
    return result


def jacobi(grid: Any, threads: int, rows: int | None, lanes: int) -> Any:
    g, result = hl.BoundaryConditions.repeat_edge(grid), hl.Func("result")
    across = g[x, y, z] + g[x, y, z - 1] + g[x, y, z + 1] + g[x, y - 1, z] + g[x, y + 1, z]
    result[x, y, z] = (across + g[x - 1, y, z] + g[x + 1, y, z]) / 7
    if rows:
        strips(result, rows, threads, lanes)
        result.reorder(x, yi, z, yo)
    else:
        result.vectorize(x, lanes)
        if threads > 1:
            result.parallel(z, 16)
    return result


SCHEDULES: dict[str, dict[str, Callable[[Any, int], Any]]] = {
    "blur": {
        "inline": partial(blur, rows=32, how="inline"),
        "inline, 2 rows at once": partial(blur, rows=2, how="unrolled"),
        "inline, 4 rows at once": partial(blur, rows=4, how="unrolled"),
        "strips of 8": partial(blur, rows=8, how="strip"),
        "line buffer": partial(blur, rows=128, how="lines"),
    },
    "harris": {
        "line buffers": partial(harris, rows=128, how="lines", together=False),
        "line buffers, fused": partial(harris, rows=128, how="lines", together=True),
        "strips of 8, fused": partial(harris, rows=8, how="strip", together=True),
        "strips of 32": partial(harris, rows=32, how="strip", together=False),
    },
    "jacobi": {
        "planes": partial(jacobi, rows=None, lanes=LANES),
        "planes, half vectors": partial(jacobi, rows=None, lanes=LANES // 2),
        "columns of 8 rows": partial(jacobi, rows=8, lanes=LANES),
        "columns of 64 rows": partial(jacobi, rows=64, lanes=LANES),
    },
}


def scheduled(stencil: str, schedule: str, out: Array, data: Array, threads: int) -> Contender:
    images = parameters(data)
    return contender(SCHEDULES[stencil][schedule](images[0], threads), images, out, [data])
