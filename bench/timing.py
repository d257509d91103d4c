"""Times implementations of one computation against each other, in this process."""

import argparse
import ctypes
import math
import mmap
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import SKETCHSAT, Failed, Word, run

Array = NDArray[np.float32]
AnyArray = NDArray[Any]
# Computes the result into the array that it was made for.
Contender = Callable[[], object]
Maker = Callable[[], Contender]


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rows", nargs="*", help="the rows to measure, by default all")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing, for each cell")
    parser.add_argument("--sketch", type=Path, help="use this sketch for the rows")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for `opt`")


def chosen_rows(wanted: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    if set(wanted) - set(names):
        sys.exit(f"The rows are: {' '.join(names)}")
    return wanted or names


def zeros(*shape: int) -> Array:
    """An array that starts on a page, in huge pages where there are some, as NumPy's are."""
    memory = mmap.mmap(-1, 4 * math.prod(shape), flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(shape)


def random(*shape: int, seed: int) -> Array:
    array = zeros(*shape)
    np.random.default_rng(seed).random(dtype=np.float32, out=array)
    array -= 0.5
    return array


def pointer(array: AnyArray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def compiled(code: Path) -> ctypes.CDLL:
    """A C file, compiled as `sketchsat run` compiles it."""
    compiler = shlex.split(os.environ.get("CC", "gcc"))
    flags = ["-O3", "-march=native", "-fopenmp", *shlex.split(os.environ.get("CFLAGS", ""))]
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, "kernel.so")
        run(*compiler, *flags, "-shared", "-fPIC", code, "-o", shared, "-lm")
        return ctypes.CDLL(str(shared))


def sketchsat(
    files: Sequence[Word],
    out: AnyArray,
    sizes: Sequence[int],
    inputs: Sequence[AnyArray],
    threads: int,
) -> Contender:
    """The code of `sketchsat opt`."""
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, "kernel.c")
        run(SKETCHSAT, "opt", *files, "--name", "kernel", "-o", code)
        library = compiled(code)
    if hasattr(library, "omp_set_num_threads"):
        library.omp_set_num_threads(threads)
    arguments = [pointer(out), *map(ctypes.c_int64, sizes), *map(pointer, inputs)]
    function = library.kernel
    return lambda: function(*arguments)


def best_seconds(contender: Contender, seconds: float) -> float:
    best, end = math.inf, time.perf_counter() + seconds
    while best == math.inf or time.perf_counter() < end:
        start = time.perf_counter()
        contender()
        best = min(best, time.perf_counter() - start)
    return best


def race(
    makers: Mapping[str, Maker], out: Array, is_right: Callable[[str], bool], seconds: float
) -> dict[str, float]:
    """The best time of each contender. One that cannot run, or is wrong, is named and left out."""
    contenders, times = {}, {}
    for name, make in makers.items():
        try:
            contender = make()
            out.fill(np.nan)
            first = best_seconds(contender, 0)
            if not is_right(name):
                raise Failed("its result is wrong")
            contenders[name], times[name] = contender, first
        except Exception as error:  # each peer has errors of its own
            print(f"{name} is left out: {error}", file=sys.stderr)
    return take_turns(contenders, times, seconds)


def take_turns(
    contenders: Mapping[str, Contender],
    first: Mapping[str, float],
    seconds: float,
    pause: float = 0.03,
) -> dict[str, float]:
    """Improves on each one's first time. Turns share out a slow spell of the machine's."""
    times, rounds = dict(first), 4
    for turn in range(rounds):
        for name, contender in contenders.items():
            # A very slow one sits out the later turns, or all of them.
            if times[name] * max(turn, 0.25) < seconds:
                time.sleep(pause)  # for the threads of the one before to stop spinning
                times[name] = min(times[name], best_seconds(contender, seconds / rounds))
    return times


def close(got: Array, want: AnyArray) -> bool:
    return bool(np.abs(got - want).max() <= 1e-3 * np.abs(want).max())
