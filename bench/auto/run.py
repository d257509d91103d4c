"""`--auto` beside written sketches, plain C, NumPy, and the schedulers of Halide and TVM."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from bench import openblas, timing
from bench.auto import race, ranking
from bench.auto.kernels import GROUPS, KERNELS, Kernel
from bench.auto.sketches import FAMILIES
from bench.common import machine

TVM_ROWS = ["matmul-256", "conv_nchw", "softmax"]


def parse_options() -> argparse.Namespace:
    rows = f"groups: {' '.join(GROUPS)}; rows: {' '.join(KERNELS)}"
    parser = argparse.ArgumentParser(description=__doc__, epilog=rows)
    add = parser.add_argument
    add("rows", nargs="*", help="the rows or groups to measure, by default all")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, help="of timing for each cell: 0.3, or 0.08 with --ranking")
    add("--timeout", type=float, default=120, help="seconds for each run of an autoscheduler")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--tvm", action="store_true", help="race TVM's MetaSchedule in Halide's place")
    part("--ranking", action="store_true", help="hold predicted times against measured ones")
    add("--trials", type=int, default=32, help="of MetaSchedule, for each kernel")
    add("--sketches", type=int, default=32, help="to rank, for each kernel")
    add("--seed", type=int, default=0, help="for drawing those sketches")
    add("--csv", type=Path, help="write their predicted and measured seconds to this file")
    options = parser.parse_args()
    if min(options.threads, options.trials, options.sketches) < 1:
        parser.error("--threads, --trials and --sketches must be at least 1")
    if options.ranking and options.threads != 1:
        parser.error("--ranking is for one thread")
    if options.csv and not options.ranking:
        parser.error("--csv goes with --ranking")
    if options.seconds is None:
        options.seconds = 0.08 if options.ranking else 0.3
    return options


def chosen_kernels(options: argparse.Namespace) -> list[Kernel]:
    if options.ranking:
        return [KERNELS[name] for name in timing.chosen_rows(options.rows, list(FAMILIES))]
    wanted = options.rows or (TVM_ROWS if options.tvm else list(GROUPS))
    names = timing.chosen_rows(wanted, [*GROUPS, *KERNELS])
    return list(dict.fromkeys(k for name in names for k in GROUPS.get(name) or [KERNELS[name]]))


def set_environment(threads: int) -> None:
    """Starts again if that changes anything, since NumPy's OpenBLAS has read it already."""
    before = dict(os.environ)
    openblas.set_environment()
    for library in ("OMP", "OPENBLAS", "HL", "TVM"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    if dict(os.environ) != before:
        os.execv(sys.executable, sys.orig_argv)


def main() -> None:
    options = parse_options()
    kernels = chosen_kernels(options)
    set_environment(options.threads)
    blas = os.environ.get("OPENBLAS_CORETYPE", "default")
    print(f"{machine()}; NumPy {np.__version__} with OpenBLAS's {blas} kernel", flush=True)
    if not (ranking.report if options.ranking else race.report)(kernels, options):
        sys.exit("Some of Sketchsat's code was not built, or was wrong.")


if __name__ == "__main__":
    main()
