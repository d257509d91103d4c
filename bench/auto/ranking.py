"""How well predicted times rank the sketches of a kernel."""

import argparse
import csv
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.auto import contest, in_c, sketches
from bench.auto.contest import Builder, Entry, Key
from bench.auto.kernels import Kernel
from bench.auto.problem import Problem
from bench.common import Failed, Table, figure

HEADINGS = ["kernel", "sketches", "Spearman", "first choice ÷ fastest", "slowest ÷ fastest"]


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def spearman(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    if len(set(xs)) < 2 or len(set(ys)) < 2:
        return None
    return statistics.correlation(ranks(xs), ranks(ys))


def predict(kernel: Kernel, sketch: str) -> Entry:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "drawn.sketch")
        file.write_text(sketch)
        flags = ("--machine", "native", "--cores", "1", "--estimate", kernel.large)
        entry = in_c.optimized(kernel, file, *flags)
    if entry.predicted_seconds is None:
        raise Failed("--stats gives no predicted time")
    return entry


def cells(predicted: Sequence[float], measured: Sequence[float]) -> list[object]:
    """What stands under HEADINGS. Of several first choices, the slowest counts."""
    if not measured:
        return [0, "-", "-", "-"]
    choice = max(m for p, m in zip(predicted, measured, strict=True) if p == min(predicted))
    losses = (choice / min(measured), max(measured) / min(measured))
    return [len(measured), *map(figure, (spearman(predicted, measured), *losses))]


def report(kernels: Sequence[Kernel], options: argparse.Namespace) -> bool:
    """Prints the table, and says whether every sketch gave the right result."""
    builders: dict[Key, Builder] = {
        (kernel.name, sketch): partial(predict, kernel, sketch)
        for kernel in kernels
        for sketch in sketches.draw(kernel.name, options.sketches, options.seed)
    }
    entries = contest.build_all(builders)
    table = Table("Predicted times against measured ones, on one thread", HEADINGS)
    records: list[tuple[str, str, float, float]] = []
    for kernel in kernels:
        built = entries[kernel.name]
        times = contest.measure(Problem(kernel, kernel.large), built, options.seconds, threads=1)
        predicted = [built[sketch].predicted_seconds or 0 for sketch in times]
        table.row([kernel.name, *cells(predicted, list(times.values()))])
        records += [(kernel.name, s, p, times[s]) for s, p in zip(times, predicted, strict=True)]
    if options.csv:
        with options.csv.open("w", newline="") as file:
            headings = ("kernel", "sketch", "predicted_seconds", "measured_seconds")
            csv.writer(file, lineterminator="\n").writerows([headings, *records])
    return len(records) == len(builders)
