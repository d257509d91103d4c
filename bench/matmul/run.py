"""The seven published versions of matmul: the cost of finding each, and its speed at 1024³."""

import argparse
from functools import partial

from bench import openblas, timing
from bench.common import SEARCH_HEADINGS, Table, figure, machine, search_cost
from bench.kernels.workloads import MATMUL, VERSIONS, matmul


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(VERSIONS)}")
    timing.add_flags(parser)
    parser.set_defaults(threads=[1])
    options = parser.parse_args()

    print(f"{machine()}; {openblas.describe()}")
    work = matmul(1024, 1024, 1024)
    for threads in options.threads:
        title = f"From the staged sketches; GFLOP/s on {threads} thread{'s' * (threads > 1)}"
        table = Table(title, ["version", *SEARCH_HEADINGS, "GFLOP/s", "OpenBLAS"])
        for name in timing.chosen_rows(options.rows, list(VERSIONS)):
            sketches = [options.sketch] if options.sketch else VERSIONS[name]
            files = [MATMUL, *sketches, *options.flags]
            cost = search_cost(*files)
            makers: dict[str, timing.Maker] = {
                name: partial(timing.sketchsat, files, work.out, work.sizes, work.inputs, threads),
                "OpenBLAS": partial(openblas.matmul, work.out, *work.inputs, threads),
            }
            times = timing.race(makers, work.out, work.is_right, options.seconds)
            speeds = [work.flops / times[who] / 1e9 if who in times else None for who in makers]
            table.row([name, *cost.cells(), *map(figure, speeds)])


if __name__ == "__main__":
    main()
