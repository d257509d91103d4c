"""What tuning gives."""

import dataclasses

from sketchsat._core import Error


@dataclasses.dataclass(frozen=True)
class Trial:
    """One candidate on one processor."""

    processor: str
    nest: int  # which of `auto`'s, from 1; a sketch of your own is 1
    params: dict[str, int]
    sketch: str  # whole, with those values: give it to `compile`
    seconds: float  # of one call; infinite if it failed
    error: str = ""


@dataclasses.dataclass(frozen=True)
class Tuning:
    """For each processor, its trials: the fastest first, and those that failed last."""

    rankings: dict[str, list[Trial]]

    def best(self, processor: str = "") -> Trial:
        """The fastest trial on the one processor whose name holds this text."""
        names = [name for name in self.rankings if processor in name]
        if len(names) != 1:
            listed = "".join(f"\n  {name}" for name in self.rankings)
            raise Error(f"times from different processors do not compare; name one of{listed}")
        trial = self.rankings[names[0]][0]
        if trial.error:
            raise Error(f"no choice works on {names[0]}; the first: {trial.error}")
        return trial

    @property
    def sketch(self) -> str:
        """The winner's, if there was one processor."""
        return self.best().sketch

    def __repr__(self) -> str:
        lines = []
        for processor, trials in self.rankings.items():
            lines.append(processor)
            for trial in trials:
                time = "failed" if trial.error else f"{trial.seconds * 1e3:.4g} ms"
                values = [f"{name}={value}" for name, value in trial.params.items()]
                cause = trial.error.splitlines()[:1]
                lines.append(" ".join([f"{time:>14}  nest {trial.nest}", *values, *cause]))
        return "\n".join(lines)
