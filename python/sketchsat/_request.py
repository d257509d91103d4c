"""The arguments of a search, checked, and with their files read."""

import contextlib
import dataclasses
import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, SupportsFloat, SupportsIndex

from sketchsat._core import Error, Target

Text = str | os.PathLike[str]
Texts = Text | Sequence[Text] | None
Values = Mapping[str, SupportsIndex] | None
TargetName = Literal["c", "opencl", "cuda", "cuda-cpu", "interp"] | None

_SUFFIXES = (".rise", ".sketch", ".rules", ".json")
_MOST_BYTES = 64 << 20  # so that a device is not read for ever


class Source(NamedTuple):
    name: bytes
    text: bytes

    @staticmethod
    def of(given: Text, role: str) -> "Source":
        """A file if it is a path, or one line that ends as a file's name does; else the text."""
        if isinstance(given, str) and ("\n" in given or not given.endswith(_SUFFIXES)):
            if re.fullmatch(r"[\w-]*[./][\w./-]*", given) and os.path.isfile(given):
                raise Error(
                    f"the {role} '{given}' is taken for a text, since it ends in none of "
                    f"{', '.join(_SUFFIXES)}\nhelp: give a pathlib.Path"
                )
            return Source(f"<{role}>".encode(), given.encode(errors="replace"))
        if not isinstance(given, str | os.PathLike):
            message = f"the {role} must be a text or a path, not {type(given).__name__}"
            if hasattr(type(given), role):  # as a kernel has, and the result of tuning
                message += f"\nhelp: give its .{role}"
            elif callable(given) and role == "program":
                message += "\nhelp: sketchsat.jit compiles a NumPy function"
            raise Error(message)
        try:
            with Path(given).open("rb") as file:
                text = file.read(_MOST_BYTES + 1)
        except OSError as error:
            raise Error(f"cannot read '{os.fspath(given)}': {error.strerror}") from error
        if len(text) > _MOST_BYTES:
            raise Error(f"'{os.fspath(given)}' is larger than {_MOST_BYTES >> 20} MiB")
        return Source(os.fsencode(given), text)

    def headers(self) -> Iterator["Source"]:
        """Those that a rules file names. The search reports one that cannot be read."""
        folder = Path(os.fsdecode(self.name)).parent
        for name in dict.fromkeys(re.findall(r'#.*|\bextern\s*"([^"\n\0]*)"', self.decoded())):
            with contextlib.suppress(Error):
                yield Source.of(folder / name, "header")

    def decoded(self) -> str:
        for encoding in ("utf-32", "utf-16"):
            if self.text.startswith(tuple("\ufeff".encode(f"{encoding}-{e}e") for e in "lb")):
                return self.text.decode(encoding, errors="replace")
        return self.text.decode("utf-8-sig", errors="replace")


@dataclasses.dataclass(frozen=True)
class Request:
    """It holds texts and no paths, so it means the same on another machine."""

    program: Source
    entry: str
    sketches: tuple[Source, ...]
    choose_loops: bool
    rules: tuple[Source, ...]
    params: dict[str, int]
    estimates: dict[str, int]
    target: Target
    machine: Source | None
    cores: int | None
    time_limit: float
    strided: tuple[str, ...] = ()
    in_place: tuple[str, ...] = ()
    headers: tuple[Source, ...] = ()  # of the externs among the rules

    @staticmethod
    def of(
        program: Text,
        sketch: Texts,
        *,
        params: Values,
        rules: Texts,
        target: TargetName,
        estimates: Values,
        machine: Text | None,
        cores: int | None,
        entry: str | None,
        time_limit: float,
    ) -> "Request":
        sketches = _listed(sketch)
        # That is --auto, which holds even if the program has something called `auto`.
        choose_loops = sketches[-1:] == ["auto"]
        if choose_loops:
            sketches.pop()
        if target not in (None, "c", "opencl", "cuda", "cuda-cpu", "interp"):
            raise Error(
                f"there is no target {target!r}; "
                "there are 'c', 'opencl', 'cuda', 'cuda-cpu' and 'interp'"
            )
        if not isinstance(entry, str | None):
            raise Error(f"entry takes the name of a `def`, not {entry!r}")
        rule_files = tuple(Source.of(each, "rules") for each in _listed(rules))
        return Request(
            program=Source.of(program, "program"),
            entry=entry or "",
            sketches=tuple(Source.of(each, "sketch") for each in sketches),
            choose_loops=choose_loops,
            rules=rule_files,
            headers=tuple(header for each in rule_files for header in each.headers()),
            params=whole_numbers(params, "params"),
            estimates=whole_numbers(estimates, "estimates"),
            target=Target[(target or "automatic").replace("-", "_")],
            machine=_machine(machine),
            cores=None if cores is None else min(whole_number(cores, "cores"), 1 << 30),
            time_limit=seconds(time_limit, "time_limit"),
        )


def seconds(value: object, role: str) -> float:
    if isinstance(value, SupportsFloat) and float(value) >= 0:
        return float(value)
    raise Error(f"{role} takes a number of seconds, not {value!r}")


def whole_number(value: SupportsIndex, role: str) -> int:
    try:
        if 0 <= (number := operator.index(value)) < 1 << 63:
            return number
    except TypeError:
        pass
    raise Error(f"{role} takes a whole number that is not negative, not {value!r}")


def whole_numbers(values: Values, role: str) -> dict[str, int]:
    if not isinstance(values, Mapping | None):
        raise Error(f"{role} takes names and numbers, as in {{'n': 64}}, not {values!r}")
    return {str(name): whole_number(n, f"{role}[{name!r}]") for name, n in (values or {}).items()}


def words_in(sketch: Texts) -> set[str]:
    texts = (Source.of(each, "sketch").decoded() for each in _listed(sketch))
    return set(re.findall(r"\w+", " ".join(texts)))


def _listed(texts: Texts) -> list[Text]:
    if texts is None:
        return []
    return list(texts) if isinstance(texts, list | tuple) else [texts]  # type: ignore[list-item]


def _machine(given: Text | None) -> Source | None:
    if isinstance(given, str) and given.isalnum():
        return Source(given.encode(), b"")
    return None if given is None else Source.of(given, "machine")
