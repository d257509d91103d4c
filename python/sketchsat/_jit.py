"""NumPy functions as kernels."""

from __future__ import annotations

import contextlib
import functools
import html
import inspect
import pkgutil
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from sketchsat._core import Error
from sketchsat._kernel import Kernel, compile, warn
from sketchsat._request import words_in
from sketchsat.tracing.capture import describe, describe_arguments
from sketchsat.tracing.graph import CURRENT
from sketchsat.tracing.recording import Recording, record
from sketchsat.tracing.writer import Program

_MOST_PLANS = 512
_NEEDS_NUMPY = object()


class _Plan:
    """How to make the calls that are like one that was traced."""

    def __init__(self, recording: Recording, kernel: Kernel | None, program: Program | None):
        self.kernel = kernel
        self.watches, self._kept = recording.capture.watches, recording.capture.kept
        self._fetches = [recording.trace.inputs[x] for x in program.parameters] if program else []
        self._sizes = program.unseen_sizes if program else {}
        self._limits, self._may_fail = recording.trace.limits, recording.may_fail
        self._tests_identity = recording.capture.tests_identity
        self._steps = recording.trace.steps
        self._build, self._writes = recording.build, recording.writes
        self._has_pair = len(recording.results) > 1

    def holds(self, leaves: list[Any]) -> bool:
        """Checks what the function captures, and adds those arrays to the leaves, and then the
        floats that it computes."""
        for getter, expected in self.watches:
            if describe(getter(), leaves) != expected:
                return False
        try:
            for function, operands in self._steps:
                leaves.append(function(*[fetch(leaves) for fetch in operands]))
        except ArithmeticError:  # a trace will raise it where the function may catch it
            return False
        return not self._limits or all(abs(fetch(leaves)) <= most for fetch, most in self._limits)

    def run(self, leaves: Sequence[Any]) -> Any:
        if self._writes and not self._may_write(leaves):
            return _NEEDS_NUMPY
        if self._tests_identity and _has_an_array_twice(leaves):
            return _NEEDS_NUMPY
        results = []
        if self.kernel:
            result = self.kernel(*[fetch(leaves) for fetch in self._fetches], **self._sizes)
            results = _flattened(result) if self._has_pair else [result]
        if self._may_fail and results[-1]:
            return _NEEDS_NUMPY
        for write in self._writes:
            leaves[write.position][...] = write.value(results, leaves)
        return self._build(results, leaves)

    def _may_write(self, leaves: Sequence[Any]) -> bool:
        """The trace took each array to have memory of its own."""
        for write in self._writes:
            array = leaves[write.position]
            if not array.flags.writeable or (write.must_be_dense and not array.flags.c_contiguous):
                return False
            sharers = [
                x for x in leaves if isinstance(x, np.ndarray) and np.may_share_memory(array, x)
            ]
            if len(sharers) > 1 or _may_overlap_itself(array):
                return False
        return True


def _has_an_array_twice(leaves: Sequence[Any]) -> bool:
    ids = [id(leaf) for leaf in leaves if isinstance(leaf, np.ndarray)]
    return len(set(ids)) < len(ids)


def _may_overlap_itself(array: NDArray[Any]) -> bool:
    if array.flags.forc:
        return False
    covered = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < covered:
            return True
        covered += stride * (length - 1)
    return False


def _flattened(value: Any) -> list[Any]:
    return [x for part in value for x in _flattened(part)] if type(value) is tuple else [value]


class Jitted:
    """A NumPy function that runs as a kernel. `jit` makes one."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._options = options
        self._plans: dict[Hashable, _Plan] = {}
        self._kernels: dict[str, Kernel] = {}  # by their programs
        self._last: Kernel | None = None

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        if CURRENT.get():  # it becomes a part of the trace of its caller
            return self.__wrapped__(*arguments, **options)
        leaves: list[Any] = []
        key = describe_arguments((*arguments, *options.values()) if options else arguments, leaves)
        if options:
            key = key, *options
        count = len(leaves)
        plan = self._plans.get(key) or self._plans.get(_with_floats(key, leaves))
        if not plan or not plan.holds(leaves):
            plan, leaves = self._trace(arguments, options, key, leaves[:count])
        self._last = plan.kernel
        result = plan.run(leaves)
        return self.__wrapped__(*arguments, **options) if result is _NEEDS_NUMPY else result

    def _trace(
        self, arguments: Sequence[Any], options: dict[str, Any], key: Hashable, leaves: list[Any]
    ) -> tuple[_Plan, list[Any]]:
        recording = record(self.__wrapped__, arguments, options)
        plan = _Plan(recording, *(self._compile(recording) if recording.results else (None, None)))
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans.pop(key, None)
        if unwatched := recording.capture.unwatched:
            warn(f"{recording.name} is traced at every call, since `{unwatched}` may change unseen")
        elif recording.is_repeatable:
            self._plans[_with_floats(key, leaves) if recording.trace.reads_floats else key] = plan
        # The recording lives until the next collection of garbage, and the arrays should not.
        leaves = recording.trace.leaves.copy()
        recording.trace.leaves.clear()
        return plan, leaves

    @functools.cached_property
    def _sketch_words(self) -> set[str]:
        return words_in(self._options.get("sketch")) - {"auto"}

    def _compile(self, recording: Recording) -> tuple[Kernel, Program]:
        """The optimizer may fail to show that an index is in bounds, or need more than is so."""
        errors: dict[str, Error] = {}
        for program in recording.programs(self._sketch_words):
            try:
                if program.text not in errors:
                    return self._kernel(program, recording.is_large), program
            except Error as error:
                errors[program.text] = error
        raise next(iter(errors.values()))

    def _kernel(self, program: Program, is_large: bool) -> Kernel:
        if program.text not in self._kernels:
            # The sizes of a small call would give loops that are poor for the large ones after it.
            options: dict[str, Any] = {"estimates": program.sizes if is_large else None}
            self._kernels[program.text] = compile(program.text, **options | self._options)
        kernel = self._kernels[program.text]
        kernel._found.check_sizes(program.sizes)
        return kernel

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By its name, as a function is, if it has taken the function's place."""
        name = getattr(self, "__qualname__", "")
        with contextlib.suppress(AttributeError, ImportError, ValueError):
            if pkgutil.resolve_name(f"{self.__module__}:{name}") is self:
                return name
        return Jitted, (self.__wrapped__, self._options)

    @property
    def kernel(self) -> Kernel:
        """The kernel of the last call."""
        if self._last is None:
            raise Error("there is no kernel until the function has been called to compute an array")
        return self._last

    @property
    def program(self) -> str:
        return self.kernel.program

    @property
    def sketch(self) -> str:
        return self.kernel.sketch

    @property
    def code(self) -> str:
        return self.kernel.code

    def __repr__(self) -> str:
        return f"<sketchsat.jit of {self.__wrapped__!r}>"

    def _repr_html_(self) -> str:
        if self._last is None:
            return f"<code>{html.escape(repr(self))}</code>"
        return f"<pre>{html.escape(self.program)}</pre>{self._last._repr_html_()}"


def _with_floats(key: Hashable, leaves: Sequence[Any]) -> Hashable:
    return key, *[float(leaf).hex() for leaf in leaves if not isinstance(leaf, np.ndarray)], None


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> Jitted: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a NumPy function run as one fused kernel, which is compiled at the first call.

    Use it as `@jit`, or as `@jit(sketch=...)` with any of the options of `compile`. What cannot be
    traced raises `TraceError` at its line.
    """
    if unknown := options.keys() - list(inspect.signature(compile).parameters)[1:]:
        raise Error(f"jit has no option '{min(unknown)}'; it takes those of sketchsat.compile")
    if function is None:
        return functools.partial(jit, **options)
    if not callable(function):
        raise Error(f"jit takes a function, not {type(function).__name__}; write jit(sketch=...)")
    return Jitted(function, options)
