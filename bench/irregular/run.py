"""Scans, lookups and updates under `--auto` beside plain C, at two sizes ten times apart."""

import argparse
import ctypes
import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import timing
from bench.common import EXAMPLES, SKETCHSAT, Failed, Table, figure, machine, run

RANDOM = np.random.default_rng(0)


@dataclass
class Problem:
    sizes: dict[str, int]
    inputs: list[NDArray[Any]]
    result: NDArray[Any]


def floats(*shape: int) -> NDArray[Any]:
    return RANDOM.random(shape, np.float32)


def below(limit: int, *shape: int, dtype: str = "i4") -> NDArray[Any]:
    return RANDOM.integers(0, limit, shape).astype(dtype)


def sparse(rows: int) -> Problem:
    entries = 30 * rows
    starts = np.sort(np.append(below(entries, rows - 1), [0, entries])).astype("i4")
    inputs = [starts, below(rows, entries), floats(entries), floats(rows)]
    return Problem({"m": rows, "n": rows, "z": entries}, inputs, floats(rows))


def triangular(n: int) -> Problem:
    return Problem({"n": n}, [floats(n, n) + n * np.eye(n, dtype="f4"), floats(n)], floats(n))


# Each takes the amount of work, 1 or 10.
PROBLEMS: dict[str, Callable[[int], Problem]] = {
    "argmax": lambda k: Problem({"m": 4, "n": 8000 * k}, [floats(4, 8000 * k)], below(1, 4)),
    "embedding": lambda k: Problem(
        {"t": 64 * k, "v": 8000, "d": 256},
        [below(8000, 64 * k), floats(8000, 256)],
        floats(64 * k, 256),
    ),
    "histeq": lambda k: Problem(
        {"n": 30000 * k}, [below(256, 30000 * k, dtype="u1")], below(1, 30000 * k, dtype="u1")
    ),
    "integral": lambda k: Problem(
        {"h": 32 * k, "w": 500}, [floats(32 * k, 500)], floats(32 * k, 500)
    ),
    "inverse": lambda k: Problem(
        {"n": 15000 * k}, [RANDOM.permutation(15000 * k).astype("i4")], below(1, 15000 * k)
    ),
    "nibbles": lambda k: Problem(
        {"m": 100 * k, "g": 64},
        [below(256, 100 * k, 64, 16, dtype="u1"), floats(100 * k, 64).astype("f2"), floats(64, 32)],
        floats(100 * k),
    ),
    "spmv": lambda k: sparse(1000 * k),
    "stairs": lambda k: Problem({"n": 15000 * k}, [floats(15000 * k)], floats(15000 * k)),
    "trisolv": lambda k: triangular(round(250 * k**0.5)),
}


def chosen_by_auto(name: str, problem: Problem) -> ctypes.CDLL:
    estimate = ",".join(f"{size}={value}" for size, value in problem.sizes.items())
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, "kernel.c")
        program = EXAMPLES / "irregular" / f"{name}.rise"
        run(SKETCHSAT, "opt", program, "--auto", "--cores", "1", "--estimate", estimate, "-o", code)
        return timing.compiled(code)


def measure(name: str, work: int, plain: ctypes.CDLL, seconds: float) -> dict[str, float]:
    problem = PROBLEMS[name](work)
    arguments = [
        timing.pointer(problem.result),
        *map(ctypes.c_int64, problem.sizes.values()),
        *map(timing.pointer, problem.inputs),
    ]
    libraries = {"plain": plain, "auto": chosen_by_auto(name, problem)}
    contenders = {
        label: functools.partial(getattr(library, name), *arguments)
        for label, library in libraries.items()
    }
    contenders["plain"]()
    wanted = problem.result.copy()
    problem.result.fill(0)
    contenders["auto"]()
    tolerance = 1e-3 * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
    if not np.allclose(problem.result, wanted, rtol=0, atol=tolerance):
        raise Failed(f"the result of {name} is wrong")
    first = {label: timing.best_seconds(call, 0) for label, call in contenders.items()}
    return timing.take_turns(contenders, first, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="the rows to measure, by default all")
    parser.add_argument("--seconds", type=float, default=0.3, help="of timing, for each cell")
    options = parser.parse_args()
    print(machine())
    plain = timing.compiled(Path(__file__).with_name("plain.c"))
    headings = ["program", "--auto", "plain C", "--auto, 10x", "plain C, 10x", "growth", "speed-up"]
    table = Table("Microseconds on one thread", headings, first_width=9)
    for name in timing.chosen_rows(options.rows, list(PROBLEMS)):
        small, large = (measure(name, work, plain, options.seconds) for work in (1, 10))
        times = [1e6 * x[label] for x in (small, large) for label in ("auto", "plain")]
        ratios = [large["auto"] / small["auto"], large["plain"] / large["auto"]]
        table.row([name, *map(figure, times + ratios)])


if __name__ == "__main__":
    main()
