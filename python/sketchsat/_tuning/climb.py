"""The order in which one processor tries the candidates."""

import math
from collections.abc import Iterator, Set
from typing import NamedTuple

from sketchsat._tuning.results import Trial

Knobs = dict[str, list[int]]  # each param's values, of which the first is tried first

_LEADERS = 4


class Candidate(NamedTuple):
    nest: int  # from 0
    params: tuple[tuple[str, int], ...]
    thorough: bool = False  # whether it is a leader, to be timed again for longer


class Climb:
    """First each nest as it stands. Then the choice that differs in one param from the fastest
    that has such a neighbour left, so it backs out of a local optimum. Last, the leaders again."""

    def __init__(self, nests: list[Knobs]) -> None:
        self._nests = nests
        self._trials: dict[Candidate, Trial] = {}
        self._confirmed: set[Candidate] = set()

    def record(self, candidate: Candidate, trial: Trial) -> None:
        if candidate.thorough:
            self._confirmed.add(candidate)
        candidate = candidate._replace(thorough=False)
        # Noise only ever adds time. But code that has once gone wrong is not to be trusted.
        earlier = self._trials.get(candidate, trial)
        self._trials[candidate] = min(earlier, trial, key=lambda x: -1 if x.error else x.seconds)

    def ranking(self) -> list[Trial]:
        return [self._trials[candidate] for candidate in self._ranked()]

    def next(self, claimed: Set[Candidate], explore: bool) -> Candidate | None:
        """What to time besides those `claimed`, which are under way."""
        for candidate in self._in_order(claimed) if explore else ():
            if candidate not in self._trials and candidate not in claimed:
                return candidate
        if len(self._trials) < 2 or not all(candidate.thorough for candidate in claimed):
            return None
        for leader in self._ranked()[:_LEADERS]:
            again = leader._replace(thorough=True)
            is_due = again not in claimed and again not in self._confirmed
            if is_due and self._trials[leader].seconds < math.inf:
                return again
        return None

    def _ranked(self) -> list[Candidate]:
        return sorted(self._trials, key=lambda candidate: self._trials[candidate].seconds)

    def _in_order(self, claimed: Set[Candidate]) -> Iterator[Candidate]:
        for nest, knobs in enumerate(self._nests):
            yield Candidate(nest, tuple((name, values[0]) for name, values in knobs.items()))
        for nest, params, _ in [*self._ranked(), *sorted(claimed)]:
            turns = []
            for i, (name, now) in enumerate(params):
                nearest = sorted((abs(value - now), value) for value in self._nests[nest][name])
                turns += [(step, i, name, value) for step, (_, value) in enumerate(nearest)]
            # Each param turns a little before any turns much.
            for _, i, name, value in sorted(turns):
                yield Candidate(nest, (*params[:i], (name, value), *params[i + 1 :]))
