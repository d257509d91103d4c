"""Hands tasks to an executor, and gathers their times."""

import concurrent.futures as futures
import dataclasses
import math
import time
import uuid
from collections.abc import Callable
from typing import Any

from sketchsat import _core
from sketchsat._kernel import warn
from sketchsat._request import (
    Request,
    Source,
    TargetName,
    Text,
    Texts,
    Values,
    seconds,
    whole_number,
    whole_numbers,
)
from sketchsat._tuning.climb import Candidate, Climb, Knobs
from sketchsat._tuning.results import Tuning
from sketchsat._tuning.worker import Answer, Job, Task

Submit = Callable[[Task, str], futures.Future[Answer]]

# Of the budget, for new candidates. The rest is for timing the leaders again.
_EXPLORING_SHARE = 0.85
# How long past the budget an answer is waited for.
_GRACE_SECONDS = 300
# It gives up when this many tasks in a row, for each that is under way, have timed nothing.
_PATIENCE = 4


def tune(
    program: Text,
    sketch: Texts = "auto",
    *,
    sizes: Values = None,
    executor: futures.Executor | None = None,
    budget: float = 30,
    threads: int | None = None,
    params: Values = None,
    rules: Texts = None,
    target: TargetName = None,
    machine: Text | None = None,
    entry: str | None = None,
    time_limit: float = 10,
) -> Tuning:
    """Compiles, checks and times the choices of a sketch's `param`s, and the nests of `auto`.

    Args:
        sizes: those to time at, on random data.
        executor: where to do so; by default in this process. Its workers need this package.
        budget: the seconds from the first answer after which no choice is handed out.
        threads: of the generated code; by default one for each core of the worker.
        params: those to hold still.

    The other arguments are those of `compile`.
    """
    if target == "interp":
        raise _core.Error("only compiled code can be tuned, not the interpreter")
    budget, submit = seconds(budget, "budget"), _submitter(executor)
    request = Request.of(
        program,
        sketch,
        params=params,
        rules=rules,
        target=target,
        estimates=whole_numbers(sizes, "sizes"),
        machine=machine,
        cores=None if threads is None else whole_number(threads, "threads"),
        entry=entry,
        time_limit=time_limit,
    )
    found = _core.find(request, False)
    found.check_sizes(request.estimates)
    if not found.proposals and not found.knobs:
        raise _core.Error(
            "there is nothing to tune; list a param's choices in the sketch, as in "
            "`param tile = 16 in {8, 16, 32}`, or leave the loops to `auto`"
        )
    nests = [_following(request, found, text) for text in found.proposals] or [request]
    job = Job(nests, request.estimates, request.cores, found.target)
    knobs = [_core.find(nest, False).knobs for nest in nests]
    return _Tuner(job, knobs, submit, budget).run()


def _following(request: Request, found: _core.Found, proposal: str) -> Request:
    """A nest of `auto`'s as a sketch of its own, so that every worker builds the same one."""
    return dataclasses.replace(
        request,
        sketches=(Source(b"auto", proposal.encode()),),
        choose_loops=False,
        params={},
        machine=Source(b"machine", found.machine.encode()) if found.machine else None,
    )


def _submitter(executor: Any) -> Submit:
    if hasattr(executor, "get_executor"):  # a Client of Dask's
        executor = executor.get_executor()
    if executor is not None and not hasattr(executor, "submit"):
        raise _core.Error(f"executor takes a concurrent.futures.Executor, not {executor!r}")
    return _run_here if executor is None else executor.submit


def _run_here(task: Task, token: str) -> futures.Future[Answer]:
    """In this thread, where Ctrl-C reaches it."""
    future: futures.Future[Answer] = futures.Future()
    future.set_result(task(token))
    return future


class _Tuner:
    def __init__(self, job: Job, knobs: list[Knobs], submit: Submit, budget: float) -> None:
        self._job = job
        self._knobs = knobs
        self._submit = submit
        self._budget = budget
        self._climbs: dict[str, Climb] = {}
        self._workers: set[object] = set()
        # A candidate is claimed only while its task is here, so a lost one is offered again.
        self._pending: dict[futures.Future[Answer], Task] = {}
        self._fruitless = 0  # tasks in a row
        self._failure: BaseException | None = None  # the executor's, since the last time came in
        self._start = math.inf  # a cluster may be long in coming, so the clock waits for it

    def run(self) -> Tuning:
        try:
            while self._hand_out():
                left = self._budget + _GRACE_SECONDS - self._elapsed()
                done, _ = futures.wait(self._pending, min(left, 1), futures.FIRST_COMPLETED)
                for future in done:
                    self._take(future)
                if left <= 0:
                    self._failure = TimeoutError("the workers have stopped answering")
                    break
        finally:
            for future in self._pending:
                future.cancel()
        rankings = {name: r for name, climb in self._climbs.items() if (r := climb.ranking())}
        if not rankings:
            raise _core.Error(f"no worker timed anything: {self._failure!r}") from self._failure
        if self._failure:
            warn(f"tuning has ended early, with what it had: {self._failure!r}")
        tuning = Tuning(rankings)
        if all(trials[0].error for trials in rankings.values()):
            tuning.best(next(iter(rankings)))  # which raises the cause
        return tuning

    def _elapsed(self) -> float:
        return max(0, time.monotonic() - self._start)

    def _hand_out(self) -> bool:
        """Whether there is anything to wait for."""
        # An executor does not tell its size, so the number grows with the workers that answer.
        width = 1 if self._submit is _run_here else 2 * max(len(self._workers), 1)
        in_time = not self._climbs or self._elapsed() < self._budget
        while in_time and len(self._pending) < width and self._fruitless < _PATIENCE * width:
            task = self._next_task()
            if task is None:
                break
            try:
                self._pending[self._submit(task, uuid.uuid4().hex)] = task
            except RuntimeError as error:  # it is broken, or shut down
                self._failure = error
                break
        return bool(self._pending)

    def _next_task(self) -> Task | None:
        def next_for(processor: str, climb: Climb, explore: bool) -> Candidate | None:
            claimed = {c for task in self._pending.values() if (c := task.candidate_for(processor))}
            candidate = climb.next(claimed, explore)
            # While tasks land where they have nothing to do, those that claim this processor's last
            # candidates may do so too. Then every task offers it one.
            return candidate or (climb.next(set(), explore) if self._fruitless else None)

        explore = self._elapsed() < _EXPLORING_SHARE * self._budget
        offers = {name: next_for(name, climb, explore) for name, climb in self._climbs.items()}
        otherwise = next_for("", Climb(self._knobs), True)
        has_work = any(offers.values()) if offers else otherwise is not None
        return Task(self._job, offers, otherwise) if has_work else None

    def _take(self, future: futures.Future[Answer]) -> None:
        task = self._pending.pop(future)
        self._fruitless += 1
        try:
            worker, processor, trial = future.result()
        except Exception as error:
            self._failure = error
            return
        self._start = min(self._start, time.monotonic())
        self._workers.add(worker)
        climb = self._climbs.setdefault(processor, Climb(self._knobs))
        if trial and (candidate := task.candidate_for(processor)):
            climb.record(candidate, trial)
            self._fruitless, self._failure = 0, None
