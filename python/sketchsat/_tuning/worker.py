"""What runs on a worker: one candidate is compiled, checked and timed."""

import contextlib
import dataclasses
import fcntl
import hashlib
import math
import os
import platform
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from sketchsat import _core, _host
from sketchsat._request import Request
from sketchsat._tuning.climb import Candidate
from sketchsat._tuning.results import Trial

_QUICK_SECONDS = 0.15
_THOROUGH_SECONDS = 0.6
_IDLE_SECONDS = 0.2
_DRIVER_VARIABLES = ("OMP_", "GOMP_", "KMP_", "POCL_")


class Job(NamedTuple):
    nests: list[Request]
    sizes: dict[str, int]
    threads: int | None
    target: _core.Target

    @property
    def on_device(self) -> bool:
        return self.target in (_core.Target.opencl, _core.Target.cuda)


class Answer(NamedTuple):
    worker: tuple[str, int, int]
    processor: str
    trial: Trial | None  # None if the task had nothing for that processor


class Task:
    """An executor does not say where a task will run, so it holds a candidate for each processor
    that is known, and one for any other."""

    def __init__(
        self, job: Job, offers: dict[str, Candidate | None], otherwise: Candidate | None
    ) -> None:
        self._job = job
        self._offers = offers
        self._otherwise = otherwise

    def candidate_for(self, processor: str) -> Candidate | None:
        return self._offers.get(processor, self._otherwise)

    def __call__(self, token: str) -> Answer:
        """`token` is unique, or Dask would take equal tasks for one."""
        worker = (platform.node(), os.getpid(), threading.get_ident())
        cores = sorted(os.sched_getaffinity(0))
        threads = self._job.threads or len(cores)
        processor = _processor(min(threads, len(cores)), threads, self._job)
        candidate = self.candidate_for(processor)
        if candidate is None:
            # While this worker is busy, the next task goes to another.
            time.sleep(_IDLE_SECONDS)
            return Answer(worker, processor, None)
        with _turn(cores, 1 if self._job.on_device else max(1, len(cores) // threads)):
            return Answer(worker, processor, self._time(candidate, processor, threads))

    def _time(self, candidate: Candidate, processor: str, threads: int) -> Trial:
        nest, params = self._job.nests[candidate.nest], dict(candidate.params)
        request = dataclasses.replace(nest, params=nest.params | params)
        duration = _THOROUGH_SECONDS if candidate.thorough else _QUICK_SECONDS
        sketch, seconds, error = "", math.inf, ""
        try:
            sketch = _core.find(request, False).sketch
            seconds = _core.measure(request, self._job.sizes, threads, duration)
        except _core.Error as failure:
            error = str(failure)
        return Trial(processor, candidate.nest + 1, params, sketch, seconds, error)


def _processor(cores: int, threads: int, job: Job) -> str:
    """A name that differs if anything does that a time depends on."""
    facts = [_core.device_identity(job.target)] if job.on_device else []
    facts += [_host.processor(), f"{threads} thread{'s' * (threads > 1)}"]
    facts.append(_host.compiler(_core.compiler(job.target)))
    settings = sorted(
        f"{name}={value}"
        for name, value in os.environ.items()
        if name.startswith(_DRIVER_VARIABLES) and name != "OMP_NUM_THREADS"
    )
    digest = _digest([*facts, *settings, cores, _core.version])
    return ", ".join(fact.partition("\n")[0] for fact in facts) + f" [{digest}]"


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]


@contextlib.contextmanager
def _turn(cores: list[int], places: int) -> Iterator[None]:
    """Workers on the same cores would spoil each other's times, so only `places` go at once. The
    system frees the place of one that dies."""
    folder = _host.cache_folder("turns")
    stem = _digest([platform.node(), cores])
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # as on a file system that has no locks
            paths = [folder / f"{stem}-{place}" for place in range(places)] if folder else []
            files = [stack.enter_context(path.open("a")) for path in paths]
            while files and not any(_lock(file.fileno(), stack) for file in files):
                time.sleep(0.02)
        yield


def _lock(descriptor: int, stack: contextlib.ExitStack) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    # Closing it would not do, if a child that was forked meanwhile has it open too.
    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
    return True
