"""Runs a function on stand-ins, and says how to make its result from that of a program."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sketchsat.tracing import writer
from sketchsat.tracing.array import Tracer
from sketchsat.tracing.capture import Capture, describe
from sketchsat.tracing.code import call, operation
from sketchsat.tracing.floats import Float
from sketchsat.tracing.graph import CURRENT, Kind, Node, Trace, TraceError, placed
from sketchsat.tracing.operands import BOOL, F16, mapped
from sketchsat.tracing.sizes import Size, index, plain

# Makes a value from the program's results and the call's leaves.
Builder: TypeAlias = Callable[[Sequence[Any], Sequence[Any]], Any]

# In a call of this many steps, a short inner axis is worth a kernel of its own.
_LARGE_WORK, _SHORT_AXIS = 100_000, 7


@dataclass
class Write:
    """An array of the caller's that the function changes."""

    position: int  # among the leaves
    value: Builder
    must_be_dense: bool


class Recording:
    """One traced call. If `may_fail`, the last of the `results` says that NumPy must step in."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        options: dict[str, Any],
        with_stand_ins: bool,
    ) -> None:
        self.trace = Trace()
        self.capture = Capture(self.trace)
        self.results: list[Node] = []
        self.name = getattr(function, "__name__", "kernel").strip("<>")
        self._function = function
        self._builders: dict[int, Builder] = {}
        token = CURRENT.set(self.trace)
        try:
            self._finish(self._run(arguments, options, with_stand_ins))
        finally:
            CURRENT.reset(token)

    def _run(self, arguments: Sequence[Any], options: dict[str, Any], with_stand_ins: bool) -> Any:
        capture, function = self.capture, self._function
        names = [*_parameter_names(function, len(arguments)), *options]
        given = [*arguments, *options.values()]
        values = [capture.argument(value, name) for value, name in zip(given, names, strict=True)]
        self._arguments = [node for node, _ in capture.arrays.values()]
        own_leaves, before = len(capture.leaves), describe(given, [])
        stand_ins = [
            capture.reach(x, name)
            for x, name in zip([function, *values], ["", *names], strict=True)
        ]
        capture.remember_copies()
        if with_stand_ins and not capture.unwatched:
            function, *values = stand_ins
        else:
            self.trace.varies |= bool(capture.unwatched)
            capture.watch_contents(own_leaves)
        try:
            result = function(
                *values[: len(arguments)],
                **dict(zip(options, values[len(arguments) :], strict=True)),
            )
        except Exception:
            if not self.trace.refusal:
                raise
        if self.trace.refusal:
            self.trace.refusal.may_retry = function is not self._function and capture.is_as_it_was()
            raise self.trace.refusal
        if describe(given, []) != before:  # a later call must change its list too
            capture.unwatched = capture.unwatched or "an argument"
        # A later call that finds the old state must change it too.
        self.is_repeatable = not capture.unwatched and capture.is_as_it_was()
        if name := capture.changed_copy():
            raise self._error(f"cannot trace a change to `{name}`", "write into its arrays instead")
        return result

    def _error(self, message: str, advice: str) -> TraceError:
        code = getattr(self._function, "__code__", None)
        return placed(message, advice, (code.co_filename, code.co_firstlineno) if code else None)

    def _finish(self, result: Any) -> None:
        self.build = self._builder(result)
        self.writes = [
            Write(position, self._output(array), array._memory.is_reshaped)
            for position, (node, array) in self.capture.arrays.items()
            if array._memory.node is not node
        ]
        self.may_fail = bool(self.trace.faults)
        if self.may_fail:
            fault, *others = self.trace.faults
            for other in others:
                fault = mapped(BOOL, lambda a, b: operation("||", a, b), fault, other)
            self._add_result(fault)
        self.is_large = any(
            math.prod(plain(x.shape + x.reduced)) >= _LARGE_WORK for x in self.trace.nodes
        )

    def _builder(self, value: Any) -> Builder:
        kind = type(value)
        if kind is Tracer:
            for position, (_, array) in self.capture.arrays.items():
                if value is array:
                    return lambda results, leaves: leaves[position]
            return self._output(value)
        if kind is Float:
            fetch = value._fetch
            return lambda results, leaves: fetch(leaves)
        if kind is np.ndarray:
            kept = value.copy()
            return lambda results, leaves: kept.copy()
        if kind is dict:
            parts = {key: self._builder(item) for key, item in value.items()}
            return lambda results, leaves: {key: x(results, leaves) for key, x in parts.items()}
        if isinstance(value, tuple | list):
            items, make = list(map(self._builder, value)), getattr(value, "_make", kind)
            return lambda results, leaves: make([item(results, leaves) for item in items])
        if isinstance(value, int | float | complex | str | np.generic | np.dtype | None):
            return lambda results, leaves: plain(value)
        raise self._error(
            f"cannot trace a function that returns a {kind.__name__}",
            "return arrays and numbers, in tuples, lists or dicts",
        )

    def _output(self, array: Tracer) -> Builder:
        if id(array) not in self._builders:
            self._builders[id(array)] = self._new_output(array._node, array._is_scalar)
        return self._builders[id(array)]

    def _new_output(self, node: Node, is_scalar: bool) -> Builder:
        shape, dtype, position = plain(node.shape), node.dtype, len(self.results)
        if node.empty:
            return lambda results, leaves: np.empty(shape, dtype)
        self._add_result(node)
        if shape or is_scalar:
            return lambda results, leaves: results[position]
        return lambda results, leaves: np.asarray(results[position])

    def _add_result(self, node: Node) -> None:
        if node.dtype == F16:
            node = mapped(F16, lambda x: call("f16", x), node)
        elif node.kind in (Kind.INPUT, Kind.TABLE) or node in self.results:
            node = mapped(node.dtype, lambda x: x, node)
        self.results.append(node)

    def _fix_short_axes(self, spared: Set[str]) -> None:
        """Such as the channels of a pixel or the side of a filter, which can then be unrolled."""
        for node in self.trace.nodes:
            for extent in node.reduced + (node.shape[-1:] if node.kind is Kind.INPUT else ()):
                if type(extent) is Size and extent <= _SHORT_AXIS:
                    names = self.trace.resolve(extent).names()
                    if not any(name.text in spared for name in names):
                        self.trace.equate(extent, int(extent))

    def programs(self, sketch_words: Set[str]) -> Iterator[writer.Program]:
        """Spellings that leave ever less to prove: as it is, clamped, and for just these sizes.

        A size that the user's sketch names stays a name. The sketch may have been saved from a
        large call, so a small one tries the numbers that it would have had too.
        """
        trace = self.trace
        write = functools.partial(writer.write, trace, self.name, self._arguments, self.results)
        if not self.is_large:
            yield write(clamped=False)
            yield write(clamped=True)
        if self.is_large or sketch_words:
            self._fix_short_axes(spared=sketch_words)
            yield write(clamped=False)
            yield write(clamped=True)
        trace.sizes = {name: index(name.value) for name in trace.sizes}
        yield write(clamped=True)


def record(
    function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Recording:
    try:
        return Recording(function, arguments, options, with_stand_ins=True)
    except TraceError as error:
        # It may have wanted the value of a captured array, or of one from `np.zeros`.
        if error.may_retry:
            with contextlib.suppress(TraceError):
                return Recording(function, arguments, options, with_stand_ins=False)
        raise


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    return [*names, *["x"] * count][:count]
