"""NumPy functions under `sketchsat.jit`, beside NumPy itself, Numba and JAX."""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import types
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bench import openblas, timing
from bench.common import ROOT, Failed, Table, figure, machine
from bench.python import functions

BY_NAME = {function.__name__: function for function in functions.FUNCTIONS}


def in_sketchsat(name: str, arrays: Sequence[Any]) -> timing.Contender:
    return partial(importlib.import_module("sketchsat").jit(BY_NAME[name]), *arrays)


def in_numpy(name: str, arrays: Sequence[Any]) -> timing.Contender:
    return partial(BY_NAME[name], *arrays)


def in_numba(name: str, arrays: Sequence[Any]) -> timing.Contender:
    return partial(getattr(importlib.import_module("bench.python.in_numba"), name), *arrays)


def in_jax(name: str, arrays: Sequence[Any]) -> timing.Contender:
    """The same text with `jax.numpy` for `np`, on arrays that are JAX's already."""
    jax = importlib.import_module("jax")
    scope: dict[str, Any] = {"np": jax.numpy}
    for key, value in vars(functions).items():
        if isinstance(value, types.FunctionType):
            scope[key] = types.FunctionType(value.__code__, scope)
    jitted, own = jax.jit(scope[name]), [jax.device_put(array) for array in arrays]
    return lambda: jitted(*own).block_until_ready()


PEERS = {"NumPy": in_numpy, "Numba": in_numba, "JAX": in_jax}


def measure(name: str, peers: Sequence[str], seconds: float) -> tuple[float, dict[str, float]]:
    """The time of our first call, and each one's best."""
    shapes = functions.FUNCTIONS[BY_NAME[name]]
    arrays = [timing.random(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    want = BY_NAME[name](*(array.astype(float) for array in arrays))
    contenders, times, first_calls = {}, {}, {}
    for who, make in {"Sketchsat": in_sketchsat, **{peer: PEERS[peer] for peer in peers}}.items():
        try:
            contender, start = make(name, arrays), time.perf_counter()
            got = np.asarray(contender())
            first_calls[who] = time.perf_counter() - start
            if got.shape != want.shape or not timing.close(got, want):
                raise Failed("its result is wrong")
        except Exception as error:  # each peer has errors of its own
            if who == "Sketchsat":
                raise
            print(f"{who} is left out of {name}: {error}", file=sys.stderr)
        else:
            contenders[who], times[who] = contender, timing.best_seconds(contender, 0)
    return first_calls["Sketchsat"], timing.take_turns(contenders, times, seconds)


def print_table(options: argparse.Namespace) -> None:
    threads, peers = len(os.sched_getaffinity(0)), options.peers
    table = Table(
        f"Microseconds on {threads} thread{'s' * (threads > 1)}, and our speed over each peer's",
        ["function", "first call, ms", "Sketchsat", *peers, *(f"over {peer}" for peer in peers)],
        first_width=14,
    )
    gains: dict[str, list[float]] = {peer: [] for peer in peers}
    for name in timing.chosen_rows(options.rows, list(BY_NAME)):
        first, times = measure(name, peers, options.seconds)
        row = {peer: times[peer] / times["Sketchsat"] for peer in peers if peer in times}
        for peer, gain in row.items():
            gains[peer].append(gain)
        cells = [1e6 * times[who] if who in times else None for who in ["Sketchsat", *peers]]
        table.row([name, *map(figure, [1e3 * first, *cells, *map(row.get, peers)])])
    summaries: dict[str, Any] = {"geometric mean": statistics.geometric_mean, "least": min}
    for label, summary in summaries.items():
        cells = [summary(values) if values else None for values in gains.values()]
        table.row([label, *[""] * (len(peers) + 2), *map(figure, cells)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(BY_NAME)}")
    parser.add_argument("rows", nargs="*", help="the functions to measure, by default all")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=0.25, help="of timing, for each cell")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print_table(options)
        return

    timing.chosen_rows(options.rows, list(BY_NAME))
    print(f"{machine()}; NumPy {np.__version__}", flush=True)
    openblas.set_environment()
    cores = sorted(os.sched_getaffinity(0))
    for threads in options.threads:
        # Each library counts its threads as it starts, and JAX goes only by the cores that it has.
        os.sched_setaffinity(0, cores[:threads])
        counts = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "NUMBA")}
        with tempfile.TemporaryDirectory() as cache:  # so that each first call compiles
            places = {"PYTHONPATH": str(ROOT / "build" / "python"), "XDG_CACHE_HOME": cache}
            subprocess.run(
                [sys.executable, "-m", "bench.python.run", *sys.argv[1:], "--child"],
                env=os.environ | counts | places | {"JAX_PLATFORMS": "cpu"},
                check=True,
            )


if __name__ == "__main__":
    main()
