"""The speed of our code beside OpenBLAS, and beside the same schedules in Halide and TVM."""

import argparse
import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import openblas, timing
from bench.common import EXAMPLES, ROOT, Table, figure, machine
from bench.kernels.workloads import VERSIONS, Workload, conv, dot, matmul

PEERS = ["OpenBLAS", "Halide", "TVM"]
RESULTS = ROOT / "build" / "kernels.json"


@dataclass
class Row:
    workload: Callable[[], Workload]
    sketches: list[Path]
    schedule: str | None  # for Halide and TVM


BLIS, TUNED = ([EXAMPLES / "matmul" / f"{name}.sketch"] for name in ("blis", "tuned"))
SQUARE = partial(matmul, 1024, 1024, 1024)
ROWS = {
    **{name: Row(SQUARE, sketches, name) for name, sketches in VERSIONS.items()},
    "blis": Row(SQUARE, BLIS, "blis"),
    **{f"blis-{n}": Row(partial(matmul, n, n, n), BLIS, "blis") for n in (1001, 256, 4096)},
    "blis-tall": Row(partial(matmul, 16384, 64, 256), BLIS, "blis"),
    "tuned": Row(SQUARE, TUNED, None),
    **{f"tuned-{n}": Row(partial(matmul, n, n, n), TUNED, None) for n in (1001, 256, 4096)},
    "tuned-tall": Row(partial(matmul, 16384, 64, 256), TUNED, None),
    "conv": Row(partial(conv, 56, 56, 64, 64), [EXAMPLES / "tensor" / "conv.sketch"], "conv"),
    "dot": Row(partial(dot, 1 << 20), [EXAMPLES / "tensor" / "dot.sketch"], "dot"),
}


def scheduled(peer: str, work: Workload, threads: int, schedule: str) -> timing.Contender:
    make = getattr(importlib.import_module(f"bench.kernels.in_{peer.lower()}"), work.kind)
    contender: timing.Contender = make(work.out, *work.inputs, threads, schedule)
    return contender


def measure(row: Row, threads: int, options: argparse.Namespace) -> dict[str, float]:
    """The GFLOP/s of each contender."""
    work = row.workload()
    files = [work.program, *([options.sketch] if options.sketch else row.sketches), *options.flags]
    makers: dict[str, timing.Maker] = {
        "Sketchsat": partial(timing.sketchsat, files, work.out, work.sizes, work.inputs, threads)
    }
    for peer in options.peers:
        if peer == "OpenBLAS" and hasattr(openblas, work.kind):
            makers[peer] = partial(getattr(openblas, work.kind), work.out, *work.inputs, threads)
        elif peer != "OpenBLAS" and row.schedule:
            makers[peer] = partial(scheduled, peer, work, threads, row.schedule)
    times = timing.race(makers, work.out, work.is_right, options.seconds)
    return {name: work.flops / seconds / 1e9 for name, seconds in times.items()}


def share(speeds: dict[str, float], *peers: str) -> float | None:
    """Our speed over the best of these peers'."""
    best = max((speeds[peer] for peer in peers if peer in speeds), default=None)
    return speeds["Sketchsat"] / best if best and "Sketchsat" in speeds else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(ROWS)}")
    timing.add_flags(parser)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--plot", type=Path, help="draw the latest figures of every row, as SVG")
    options = parser.parse_args()
    names = timing.chosen_rows(options.rows, list(ROWS))

    print(f"{machine()}; {openblas.describe()}")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for threads in options.threads:
        headings = ["f32", "Sketchsat", *PEERS, "÷ OpenBLAS", "÷ Halide, TVM"]
        table = Table(f"GFLOP/s on {threads} thread{'s' * (threads > 1)}", headings)
        for name in names:
            speeds = measure(ROWS[name], threads, options)
            shares = [share(speeds, "OpenBLAS"), share(speeds, "Halide", "TVM")]
            table.row([name, *map(figure, [*map(speeds.get, ["Sketchsat", *PEERS]), *shares])])
            results.setdefault(str(threads), {})[name] = speeds
    RESULTS.write_text(json.dumps(results, indent=2))
    if options.plot:
        from bench.kernels.plot import plot

        plot(results, list(ROWS), options.plot)


if __name__ == "__main__":
    main()
