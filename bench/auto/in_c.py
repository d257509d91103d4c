"""The contenders that gcc compiles: Sketchsat's code, and plain C."""

import functools
import json
import tempfile
import time
from pathlib import Path

from bench import timing
from bench.auto.contest import Entry
from bench.auto.kernels import Kernel
from bench.common import SKETCHSAT, Word, wall_seconds


def optimized(kernel: Kernel, *flags: Word, repeats: int = 1) -> Entry:
    """The code of `sketchsat opt`, whose time is that of the whole process, at its best."""
    with tempfile.TemporaryDirectory() as folder:
        code, stats = Path(folder, "kernel.c"), Path(folder, "stats.json")
        outputs = ("--name", "kernel", "-o", code, "--stats", stats)
        seconds = wall_seconds(SKETCHSAT, "opt", kernel.program, *flags, *outputs, repeats=repeats)
        predicted = json.loads(stats.read_text()).get("predicted_seconds")
        start = time.perf_counter()
        function = timing.compiled(code).kernel
        gcc_seconds = time.perf_counter() - start
    return Entry(lambda problem: problem.bind(function), seconds, gcc_seconds, predicted)


plain_library = functools.cache(lambda: timing.compiled(Path(__file__).with_name("plain.c")))


def plain(kernel: Kernel) -> Entry:
    function = getattr(plain_library(), kernel.stem)
    return Entry(lambda problem: problem.bind(function))
