"""PolyBench's kernels under `--auto`, beside plain C from gcc and from clang with Polly."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import timing
from bench.auto.contest import leave_out
from bench.common import SKETCHSAT, Failed, Table, figure, machine, run
from bench.polybench import peers
from bench.polybench.kernels import KERNELS, Kernel
from bench.polybench.problem import Problem, agrees

OURS = "--auto"


def optimized(kernel: Kernel) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, "kernel.c")
        flags = ["--auto", "--cores", "1", "--size", kernel.large, "--name", "kernel"]
        run(SKETCHSAT, "opt", kernel.program, *flags, "-o", code)
        return timing.compiled(code).kernel


def build(kernels: Sequence[Kernel]) -> dict[str, dict[str, Any]]:
    """Each kernel's function from each contender. One that cannot be built is left out."""
    futures = {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for kernel in kernels:
            futures[kernel.name, OURS] = pool.submit(optimized, kernel)
            for peer, command in peers.PEERS.items():
                futures[kernel.name, peer] = pool.submit(
                    peers.compiled, command, kernel.name, kernel.large
                )
    functions: dict[str, dict[str, Any]] = {kernel.name: {} for kernel in kernels}
    for (name, contender), future in futures.items():
        try:
            functions[name][contender] = future.result()
        except (Failed, OSError) as error:
            leave_out(name, contender, error)
    return functions


def measure(kernel: Kernel, functions: dict[str, Any], seconds: float) -> dict[str, float]:
    """The best time of each contender that agrees with gcc, whose source the tests check."""
    if OURS not in functions or "gcc" not in functions:
        return {}
    problem = Problem(kernel, kernel.large)
    contenders = {
        name: (problem.generated if name == OURS else problem.plain)(function)
        for name, function in functions.items()
    }
    wanted = problem.solve(contenders["gcc"])
    for name in [name for name in contenders if name != "gcc"]:
        if not all(map(agrees, problem.solve(contenders[name]), wanted)):
            leave_out(kernel.name, name, "its result is wrong")
            del contenders[name]
    first = {name: timing.best_seconds(contender, 0) for name, contender in contenders.items()}
    return timing.take_turns(contenders, first, seconds, pause=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(KERNELS)}")
    parser.add_argument("rows", nargs="*", help="the kernels to measure, by default all")
    parser.add_argument("--seconds", type=float, default=0.6, help="of timing, for each cell")
    options = parser.parse_args()
    kernels = [KERNELS[name] for name in timing.chosen_rows(options.rows, list(KERNELS))]
    print(machine(), flush=True)
    functions = build(kernels)

    names = [OURS, *peers.PEERS]
    headings = ["kernel", *names, *(f"over {peer}" for peer in peers.PEERS)]
    table = Table("Milliseconds on one thread, and our speed over each peer's", headings)
    speeds: dict[str, list[float]] = {peer: [] for peer in peers.PEERS}
    complete = True
    for kernel in kernels:
        times = measure(kernel, functions[kernel.name], options.seconds)
        complete &= OURS in times
        over = {peer: times[peer] / times[OURS] for peer in speeds if {peer, OURS} <= set(times)}
        for peer, speed in over.items():
            speeds[peer].append(speed)
        cells = [f"{1e3 * times[name]:.3g}" if name in times else "-" for name in names]
        table.row([kernel.name, *cells, *(figure(over.get(peer)) for peer in speeds)])
    means = [statistics.geometric_mean(all_) if all_ else None for all_ in speeds.values()]
    table.row(["geometric mean", *("" for _ in names), *map(figure, means)])
    if not complete:
        sys.exit("Some of Sketchsat's code was not built, or was wrong.")


if __name__ == "__main__":
    main()
