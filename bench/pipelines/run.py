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
VECTORIZED = "mapPar h: map w/16: mapVec 16: ?"

Text = Callable[[int], str]  # of a file, from the number of stages


def piped(stage: str) -> Text:
    return lambda stages: "def f[n](xs: [n]f32) = xs" + f" |> {stage}" * stages


def blurs(stages: int) -> str:
    lets = "".join(f"let s{i + 1} = blur(s{i}) in " for i in range(stages))
    return f"def f[h, w](s0: [h+{2 * stages}][w+{2 * stages}]f32) = {lets}s{stages}"


def all_vectorized(stages: int) -> str:
    stores = (f"store {{ mapPar ?: map ?: mapVec 16: s{i} }}\n" for i in range(1, stages))
    return "".join(stores) + VECTORIZED


PIPELINES: dict[str, tuple[Text, Text | None]] = {
    "maps": (piped("scale"), None),
    "padded stencils": (piped("smooth"), None),
    "normalisations": (piped("normalise"), None),
    "named 3x3 blurs": (blurs, None),
    "blurs, last sketched": (blurs, lambda _: VECTORIZED),
    "blurs, all sketched": (blurs, all_vectorized),
}


def main() -> None:
    print(machine())
    table = Table("Pipelines", ["pipeline", "stages", *SEARCH_HEADINGS[:3]], first_width=20)
    with tempfile.TemporaryDirectory() as folder:
        for name, (program, sketch) in PIPELINES.items():
            for stages in (20, 200):
                files = [Path(folder, "pipeline.rise")]
                files[0].write_text(DEFS + program(stages))
                if sketch:
                    files.append(Path(folder, "pipeline.sketch"))
                    files[1].write_text(sketch(stages))
                table.row([name, stages, *search_cost(*files).cells()[:3]])


if __name__ == "__main__":
    main()
