"""Builds contenders, several at once, and later checks and times them while nothing else runs."""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import timing
from bench.auto.problem import Problem

# A kernel's name and a contender's.
Key = tuple[str, str]


@dataclass
class Entry:
    bind: Callable[[Problem], timing.Contender]
    scheduling_seconds: float | None = None
    gcc_seconds: float | None = None
    predicted_seconds: float | None = None


# Its result is the one that the others are held against.
NUMPY = Entry(lambda problem: problem.in_numpy)

# Gives None for a kernel that the contender has no version of.
Builder = Callable[[], Entry | None]


def leave_out(kernel: str, contender: str, why: object) -> None:
    print(f"{kernel}: {contender} is left out: {why}", file=sys.stderr)


def build_all(builders: Mapping[Key, Builder]) -> dict[str, dict[str, Entry]]:
    """Each kernel's entries. As many are built at once as there are cores."""

    def attempt(key: Key) -> Entry | None:
        try:
            return builders[key]()
        except Exception as error:  # each peer has errors of its own
            leave_out(*key, error)
            return None

    entries: dict[str, dict[str, Entry]] = {kernel: {} for kernel, _ in builders}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for (kernel, name), entry in zip(builders, pool.map(attempt, builders), strict=True):
            if entry:
                entries[kernel][name] = entry
    return entries


def measure(
    problem: Problem, entries: Mapping[str, Entry], seconds: float, threads: int
) -> dict[str, float]:
    """The best time of each entry. One that is wrong is named and left out."""
    contenders, first = {}, {}
    for name, entry in entries.items():
        contender = entry.bind(problem)
        problem.spoil_results()
        elapsed = timing.best_seconds(contender, 0)
        if entry is NUMPY or problem.is_solved():
            contenders[name], first[name] = contender, elapsed
        else:
            leave_out(problem.kernel.name, name, "its result is wrong")
    return timing.take_turns(contenders, first, seconds, pause=0.03 if threads > 1 else 0)
