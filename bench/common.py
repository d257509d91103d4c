"""What the benchmarks share: running Sketchsat, and printing tables."""

import json
import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
SKETCHSAT = os.environ.get("SKETCHSAT", str(ROOT / "build" / "bin" / "sketchsat"))

Word = str | Path


class Failed(Exception):
    pass


def run(*command: Word, env: dict[str, str] | None = None) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    if done.returncode != 0:
        raise Failed(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout


def wall_seconds(*command: Word, repeats: int = 5) -> float:
    """The least time that a command takes, from its start to its exit."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run(*command)
        times.append(time.perf_counter() - start)
    return min(times)


SEARCH_HEADINGS = ["to C, ms", "gcc -O2, ms", "peak MiB", "e-nodes", "applications"]


@dataclass
class SearchCost:
    seconds: float  # of the process: from files to C
    gcc_seconds: float  # that `gcc -O2` then takes
    stats: dict[str, Any]  # what --stats wrote

    def cells(self) -> list[object]:
        """What stands under SEARCH_HEADINGS."""
        stages = self.stats["stages"]
        return [
            figure(1e3 * self.seconds),
            figure(1e3 * self.gcc_seconds),
            figure(self.stats["peak_rss_bytes"] / 2**20),
            max((stage["enodes"] for stage in stages), default=0),
            sum(stage["rule_applications"] for stage in stages),
        ]


def search_cost(*arguments: Word) -> SearchCost:
    """Measures `sketchsat opt` with these arguments, and gcc on its output."""
    with tempfile.TemporaryDirectory() as folder:
        code, stats = Path(folder, "kernel.c"), Path(folder, "stats.json")
        seconds = wall_seconds(SKETCHSAT, "opt", *arguments, "-o", code, "--stats", stats)
        gcc = ("gcc", "-O2", "-march=native", "-fopenmp", "-c")
        gcc_seconds = wall_seconds(*gcc, code, "-o", code.with_suffix(".o"), repeats=2)
        return SearchCost(seconds, gcc_seconds, json.loads(stats.read_text()))


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    compiler = run(os.environ.get("CC", "gcc"), "--version").splitlines()[0]
    return f"{model[1] if model else platform.machine()}, {cores} cores; {compiler}"


class Table:
    """Prints Markdown a row at a time, so that a long benchmark shows how far it is."""

    def __init__(self, title: str, headings: Sequence[str], first_width: int = 16) -> None:
        self.widths = [max(len(headings[0]), first_width), *(max(len(h), 6) for h in headings[1:])]
        print(f"\n{title}\n")
        self.row(headings)
        self.row(["-" * self.widths[0], *("-" * (width - 1) + ":" for width in self.widths[1:])])

    def row(self, cells: Iterable[object]) -> None:
        first, *rest = (str(cell) for cell in cells)
        padded = [cell.rjust(width) for cell, width in zip(rest, self.widths[1:], strict=False)]
        print("|", " | ".join([first.ljust(self.widths[0]), *padded]), "|", flush=True)


def figure(value: float | None) -> str:
    """Three significant digits, or a dash for what was not measured."""
    if value is None:
        return "-"
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"
