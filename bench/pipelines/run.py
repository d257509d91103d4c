"""How the time and the memory from a file to C grow with the length of a pipeline."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.common import SEARCH_HEADINGS, Table, machine, search_cost

DEFS = r"""
def scale = map(\x -> 0.5 * x + 1.0)
def smooth = padClamp(1, 1) >> slide(3, 1) >> map(reduce(add, 0.0))
def normalise(xs) = let total = reduce(add, 0.0, xs) in map(\x -> x / total, xs)
def blur = map(slide(3, 1)) >> slide(3, 1) >> map(transpose >> map(join >> reduce(add, 0.0)))
"""


def piped(stage: str) -> Callable[[int], str]:
    return lambda stages: "def f[n](xs: [n]f32) = xs" + f" |> {stage}" * stages


def blurs(stages: int) -> str:
    lets = "".join(f"let s{i + 1} = blur(s{i}) in " for i in range(stages))
    return f"def f[h, w](s0: [h+{2 * stages}][w+{2 * stages}]f32) = {lets}s{stages}"


PIPELINES = {
    "maps": piped("scale"),
    "padded stencils": piped("smooth"),
    "normalisations": piped("normalise"),
    "named 3x3 blurs": blurs,
}


def main() -> None:
    print(machine())
    table = Table("Pipelines with no sketch", ["pipeline", "stages", *SEARCH_HEADINGS[:3]])
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "pipeline.rise")
        for name, text in PIPELINES.items():
            for stages in (20, 200):
                program.write_text(DEFS + text(stages))
                table.row([name, stages, *search_cost(program).cells()[:3]])


if __name__ == "__main__":
    main()
