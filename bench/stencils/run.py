"""Blur, Harris and Jacobi beside the best of several Halide schedules, and beside a copy."""

import argparse
import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as windows
from numpy.typing import NDArray

from bench import timing
from bench.common import EXAMPLES, Table, figure, machine
from bench.timing import Array

Exact = NDArray[np.float64]
# Results are checked on this many rows or planes at each end.
EDGE = 40


def correlate(image: Exact, weights: Exact) -> Exact:
    result: Exact = np.einsum("hwij,ij->hw", windows(image, (3, 3)), weights)
    return result


def blur(image: Exact) -> Exact:
    return correlate(image, np.ones((3, 3)) / 9)


def harris(rgb: Exact) -> Exact:
    gray = np.einsum("c,chw->hw", [0.299, 0.587, 0.114], rgb)
    sobel = np.outer([1.0, 2, 1], [-1.0, 0, 1])
    ix, iy = correlate(gray, sobel), correlate(gray, sobel.T)
    xx, xy, yy = (correlate(p, np.ones((3, 3))) for p in (ix * ix, ix * iy, iy * iy))
    response: Exact = xx * yy - xy * xy - 0.04 * (xx + yy) ** 2
    return response


def jacobi(grid: Exact) -> Exact:
    padded = np.pad(grid, 1, mode="edge")
    moved = [np.roll(padded, by, axis)[1:-1, 1:-1, 1:-1] for axis in range(3) for by in (-1, 1)]
    return sum(moved, grid) / 7


@dataclass
class Stencil:
    program: str
    sketches: list[str]
    sizes: tuple[int, ...]
    input_shape: tuple[int, ...]
    reference: Callable[[Exact], Exact]
    axis: int = 0  # of the input, that the result's first runs along

    def is_right(self, out: Array, data: Array) -> bool:
        ends = (np.arange(2 * EDGE), np.arange(-2 * EDGE, 0))
        first, last = (self.reference(data.take(end, self.axis).astype(float)) for end in ends)
        return timing.close(out[:EDGE], first[:EDGE]) and timing.close(out[-EDGE:], last[-EDGE:])


def sketches(prefix: str) -> list[str]:
    return sorted(path.stem for path in (EXAMPLES / "stencil").glob(f"{prefix}*.sketch"))


STENCILS = {
    "blur": Stencil("blur", sketches("blur"), (4096, 4096), (4098, 4098), blur),
    "harris": Stencil("harris", sketches("harris"), (4096, 4096), (3, 4100, 4100), harris, axis=1),
    "jacobi": Stencil("jacobi3d", sketches("jacobi"), (256,) * 3, (256,) * 3, jacobi),
}


def copy(out: Array, data: Array, threads: int) -> timing.Contender:
    """memcpy of as many bytes as the result has."""
    pool, share = ThreadPoolExecutor(threads), out.nbytes // threads

    def part(i: int) -> None:
        ctypes.memmove(out.ctypes.data + i * share, data.ctypes.data + i * share, share)

    return lambda: list(pool.map(part, range(threads)))


def halide_makers(name: str, out: Array, data: Array, threads: int) -> dict[str, timing.Maker]:
    try:
        from bench.stencils.in_halide import SCHEDULES, scheduled
    except ImportError as error:
        print(f"Halide is left out: {error}", file=sys.stderr)
        return {}
    return {how: partial(scheduled, name, how, out, data, threads) for how in SCHEDULES[name]}


def add_rows(table: Table, name: str, threads: int, options: argparse.Namespace) -> None:
    stencil, folder = STENCILS[name], EXAMPLES / "stencil"
    data, out = timing.random(*stencil.input_shape, seed=1), timing.zeros(*stencil.sizes)
    files = (
        [options.sketch] if options.sketch else [folder / f"{s}.sketch" for s in stencil.sketches]
    )
    ours: dict[str, timing.Maker] = {}
    for file in files:
        arguments = [folder / f"{stencil.program}.rise", file, *options.flags]
        ours[file.stem] = partial(timing.sketchsat, arguments, out, stencil.sizes, [data], threads)
    theirs = {} if options.no_halide else halide_makers(name, out, data, threads)
    times = timing.race(
        {**ours, **theirs, "memcpy": partial(copy, out, data, threads)},
        out,
        lambda who: who == "memcpy" or stencil.is_right(out, data),
        options.seconds,
    )
    best = min((how for how in theirs if how in times), key=times.__getitem__, default=None)
    rows = {who: who for who in ours if who in times} | ({f"Halide: {best}": best} if best else {})
    for label, who in (rows | {"memcpy": "memcpy"}).items():
        ratios = [times[who] / times[other] if other else None for other in (best, "memcpy")]
        table.row(
            [
                f"{name}, {label}" if who not in ours else label,
                *map(figure, [1e3 * times[who], *ratios]),
            ]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(STENCILS)}")
    timing.add_flags(parser)
    parser.add_argument("--no-halide", action="store_true")
    parser.set_defaults(seconds=0.4)
    options = parser.parse_args()

    print(machine())
    for threads in options.threads:
        title = f"Time on {threads} thread{'s' * (threads > 1)}, at 4096² or 256³"
        table = Table(title, ["f32", "ms", "÷ Halide", "÷ memcpy"], first_width=38)
        for name in timing.chosen_rows(options.rows, list(STENCILS)):
            add_rows(table, name, threads, options)


if __name__ == "__main__":
    main()
