"""Tiles in time, fusion and wavefronts, each beside the best nests that do without."""

import argparse
import ctypes
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench import timing
from bench.common import EXAMPLES, SKETCHSAT, Failed, Table, Word, figure, machine, run

FOLDER = EXAMPLES / "reshape"
UNTILED = {
    "rows": "reduceSeq t: mapPar n: map n/16: mapVec 16: ?",
    "blocks": "reduceSeq t: mapPar n/256: map n/4096: map 256: map 4096/16: mapVec 16: ?",
    "auto in each step": "reduceSeq t: auto",
}
Times = dict[str, float]


def kernel(
    program: str,
    sketch: str,
    sizes: dict[str, int],
    arrays: tuple[Sequence[timing.Array], Sequence[timing.Array]],
    threads: int,
    *flags: Word,
) -> timing.Contender:
    """The code for a sketch's text, on these results and inputs."""
    estimate = ",".join(f"{name}={value}" for name, value in sizes.items())
    with tempfile.TemporaryDirectory() as folder:
        code, text = Path(folder, "kernel.c"), Path(folder, "kernel.sketch")
        text.write_text(sketch)
        choice = ["--machine", "native", "--cores", str(threads), "--estimate", estimate]
        source = FOLDER / f"{program}.rise"
        run(SKETCHSAT, "opt", source, text, *choice, *flags, "--name", "kernel", "-o", code)
        library = timing.compiled(code)
    if hasattr(library, "omp_set_num_threads"):
        library.omp_set_num_threads(threads)
    results, inputs = ([timing.pointer(x) for x in group] for group in arrays)
    return functools.partial(
        library.kernel, *results, *map(ctypes.c_int64, sizes.values()), *inputs
    )


def example(name: str) -> str:
    return (FOLDER / f"{name}.sketch").read_text()


def race(
    contenders: dict[str, timing.Contender], results: Sequence[timing.Array], seconds: float
) -> Times:
    """The best time of each. All must give what the first gives."""
    first, wanted = {}, None
    for name, contender in contenders.items():
        for result in results:
            result.fill(np.nan)
        first[name] = timing.best_seconds(contender, 0)
        wanted = wanted or [result.copy() for result in results]
        if not all(map(timing.close, results, wanted)):
            raise Failed(f"the result of `{name}` is wrong")
    return timing.take_turns(contenders, first, seconds)


def stencil(name: str, others: dict[str, str], sizes: dict[str, int], side: int) -> "Row":
    def measure(threads: int, seconds: float) -> Times:
        start, result = timing.random(side, side, seed=1), timing.zeros(side, side)
        sketches = {"sketch": example(name), "auto": "auto", **others}
        contenders = {
            label: kernel(name, sketch, sizes, ([result], [start]), threads)
            for label, sketch in sketches.items()
        }
        return race(contenders, [result], seconds)

    return measure


def bicg(threads: int, seconds: float) -> Times:
    """Two passes are two functions, since the back end lets the nests of one take turns."""
    sizes = {"m": 32768, "n": 8192}
    m, n = sizes.values()
    a, p, r = timing.random(m, n, seed=1), timing.random(n, seed=2), timing.random(m, seed=3)
    s, q = timing.zeros(n), timing.zeros(m)

    def two_passes(columns: str, rows: str) -> timing.Contender:
        first = kernel("bicg", columns, sizes, ([s], [a, r]), threads, "--entry", "by_columns")
        second = kernel("bicg", rows, sizes, ([q], [a, p]), threads, "--entry", "by_rows")
        return lambda: (first(), second())

    contenders = {
        "sketch": kernel("bicg", example("bicg"), sizes, ([s, q], [a, p, r]), threads),
        "auto": kernel("bicg", "auto", sizes, ([s, q], [a, p, r]), threads),
        "auto for each pass": two_passes("auto", "auto"),
        "the sketch's two nests": two_passes(
            "reduceSeq m/4: map n/16: reduceSeqUnroll 4: mapVec 16: ?",
            "map m/4: reduceSeq n/16: mapUnroll 4: mapVec 16: ?",
        ),
    }
    return race(contenders, [s, q], seconds)


Row = Callable[[int, float], Times]
# Each with its number of threads.
ROWS: dict[str, tuple[Row, int]] = {
    "jacobi": (stencil("jacobi", UNTILED, {"t": 64, "n": 16384}, 16384), 2),
    "bicg": (bicg, 1),
    "seidel": (stencil("seidel", {"as written": "?"}, {"t": 2, "n": 4000}, 4002), 2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="the rows to measure, by default all")
    parser.add_argument("--threads", type=int, help="instead of each row's own number")
    parser.add_argument("--seconds", type=float, default=2.0, help="of timing, for each cell")
    options = parser.parse_args()
    print(machine())
    headings = ["program", "threads", "sketch", "--auto", "best without", "speed-up", "which is"]
    table = Table("Milliseconds", headings, first_width=7)
    for name in timing.chosen_rows(options.rows, list(ROWS)):
        measure, threads = ROWS[name]
        threads = options.threads or threads
        times = measure(threads, options.seconds)
        sketch, auto = times.pop("sketch"), times.pop("auto")
        best = min(times, key=times.__getitem__)
        cells = [1e3 * sketch, 1e3 * auto, 1e3 * times[best], times[best] / sketch]
        table.row([name, threads, *map(figure, cells), best])


if __name__ == "__main__":
    main()
