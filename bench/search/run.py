"""The time from files to C with one sketch, beside the time that gcc then takes."""

import argparse
import tempfile
from pathlib import Path

from bench.common import EXAMPLES, SEARCH_HEADINGS, Failed, Table, Word, machine, search_cost
from bench.kernels.workloads import MATMUL, VERSIONS

OTHERS = {
    "blis": "matmul/matmul.rise matmul/blis.sketch",
    "conv": "tensor/conv.rise tensor/conv.sketch",
    "blur-tiled": "stencil/blur.rise stencil/blur-tiled.sketch",
    "jacobi": "stencil/jacobi3d.rise stencil/jacobi3d.sketch",
    "harris": "stencil/harris.rise stencil/harris.sketch",
}


def nest(loops: int) -> str:
    """Matmul's three loops, split in turn until there are this many; their pieces interleave."""
    levels: list[list[str]] = [[] for _ in range(loops)]
    for axis, (loop, size) in enumerate([("map", "m"), ("map", "n"), ("reduceSeq", "k")]):
        splits = (loops - 1 - axis) // 3
        factor = axis + 2  # another for each axis, so that no two loops can be mistaken
        counts = [f"{size}/{factor**splits}" if splits else size, *[str(factor)] * splits]
        for level, count in enumerate(counts):
            levels[level].append(f"{loop} {count}:")
    return " ".join(loop for level in levels for loop in level) + " ? + ? * ?"


def add_row(table: Table, name: object, *arguments: Word) -> None:
    try:
        table.row([name, *search_cost(*arguments).cells()])
    except Failed as error:
        table.row([name, str(error).splitlines()[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-guides", dest="flags", action="append_const", const="--no-guides")
    flags = parser.parse_args().flags or []

    print(machine())
    table = Table("From the last sketch alone", ["sketch", *SEARCH_HEADINGS])
    for name, sketches in VERSIONS.items():
        add_row(table, name, MATMUL, sketches[-1], *flags)
    for name, files in OTHERS.items():
        add_row(table, name, *(EXAMPLES / file for file in files.split()), *flags)

    table = Table("Matmul, tiled ever more deeply", ["loops", *SEARCH_HEADINGS], first_width=5)
    with tempfile.TemporaryDirectory() as folder:
        sketch = Path(folder, "nest.sketch")
        for loops in range(3, 15):
            sketch.write_text(nest(loops))
            add_row(table, loops, MATMUL, sketch, *flags)


if __name__ == "__main__":
    main()
