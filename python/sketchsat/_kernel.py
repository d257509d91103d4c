"""Programs as functions of Python."""

import dataclasses
import functools
import html
import sys
import warnings
from typing import Any

from sketchsat import _cache, _core
from sketchsat._request import Request, TargetName, Text, Texts, Values


class SketchWarning(UserWarning):
    """A sketch will run badly, or the search has left something untried."""


def warn(message: str) -> None:
    """At the line of the user's that has called this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("sketchsat."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SketchWarning, stacklevel=level)


class Kernel(_core.Caller):
    """A compiled program. `compile` makes one.

    Call it with the program's arrays and scalars. Sizes come from the shapes, or else by keyword,
    and `out=` takes the place for the result. Any number of threads may call it at once.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._found = _core.find(request, False)
        super().__init__(self._found, _cache.load(self._found))

    @property
    def program(self) -> str:
        """The text that was compiled."""
        return self._request.program.decoded()

    @property
    def sketch(self) -> str:
        """The whole sketch of its loops. Given back, it yields the same loops on any machine."""
        return self._found.sketch

    @property
    def code(self) -> str:
        """The generated C or CUDA; for the interpreter, the optimized program."""
        return self._found.code

    @functools.cached_property
    def report(self) -> str:
        """A page of HTML about the search. Recording takes time, so the search is made again."""
        return _core.find(self._request, True).page

    def _variant(self, strided: list[str], in_place: list[str]) -> _core.Function | None:
        """The native call asks once for each way in which it meets arrays that are not dense and
        apart. With None it copies them, as the other targets would anyway."""
        if self._found.target != _core.Target.c:
            return None
        if "out" in [*self._found.sizes, *self._found.parameters]:  # which hides the result
            strided = [name for name in strided if name != "out"]
        passing = dataclasses.replace(self._request, strided=(*strided,), in_place=(*in_place,))
        return _cache.load(_core.find(passing, False))

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._request,)

    def _declaration(self) -> str:
        found = self._found
        sizes = f"[{', '.join(found.sizes)}]" if found.sizes else ""
        parameters = ", ".join(f"{name}: {type_}" for name, type_ in found.parameters.items())
        return f"{found.name}{sizes}({parameters}): {found.result}"

    def __repr__(self) -> str:
        return f"<sketchsat.Kernel {self._declaration()}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's style and the notebook's apart.
        return (
            f"<div><code><b>{html.escape(self._declaration())}</b></code>"
            f"<pre>{html.escape(self.sketch)}</pre>"
            "<details open><summary>Report</summary>"
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.report)}" '
            'style="width: 100%; height: 480px; border: 1px solid #8884; resize: vertical">'
            "</iframe></details></div>"
        )


def compile(
    program: Text,
    sketch: Texts = "auto",
    *,
    params: Values = None,
    rules: Texts = None,
    target: TargetName = None,
    estimates: Values = None,
    machine: Text | None = None,
    cores: int | None = None,
    entry: str | None = None,
    time_limit: float = 10,
) -> Kernel:
    """Optimizes a program to fit its sketches, and compiles it.

    Args:
        program: a text or a path, as are the sketches and the rules.
        sketch: one, or a list whose stages run in order. "auto" chooses the loops, and None leaves
            the program as it stands.
        params: values in place of those of the sketch's `param`s.
        rules: one or a list of rules files.
        target: by default "opencl" if the loops are a GPU's, and else "c". "auto" chooses for it.
            With "cuda", a call also takes arrays on the device, by DLPack.
        estimates: the sizes to choose loops for. The kernel is right at every size.
        machine: the name or the JSON of the machine to choose for, and `cores` its cores.
        entry: the `def` to use rather than the last.
        time_limit: the seconds that the search may take.
    """
    kernel = Kernel(
        Request.of(
            program,
            sketch,
            params=params,
            rules=rules,
            target=target,
            estimates=estimates,
            machine=machine,
            cores=cores,
            entry=entry,
            time_limit=time_limit,
        )
    )
    for warning in kernel._found.warnings:
        warn(warning)
    return kernel
