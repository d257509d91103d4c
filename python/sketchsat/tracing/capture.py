"""What a function reaches besides its arguments: globals, closures, and the objects in them.

A trace holds only while those stay the same, so each gets a watch, which a call checks. What runs
is a copy of the function that sees a traced array for each one that it can reach, so that new
elements need no new trace. If it reaches something that cannot be watched, the function itself is
traced, at every call.
"""

from __future__ import annotations

import abc
import dis
import enum
import functools
import itertools
import types
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from sketchsat.tracing.array import Memory, Tracer, same
from sketchsat.tracing.floats import FLOAT_TYPES, Float
from sketchsat.tracing.functions.creation import NUMPY, REPLACEMENTS
from sketchsat.tracing.graph import Node, Trace, is_supported, refuse, supported
from sketchsat.tracing.sizes import Size

# Gets a value, and has what `describe` said of it.
Watch: TypeAlias = tuple[Callable[[], Any], Hashable]

ARRAY_TYPES = (np.ndarray, np.memmap)
_ATOMS = frozenset([int, bool, str, bytes, type(None), type(...), range])
_PURE_PACKAGES = frozenset(
    {"builtins", "collections", "enum", "functools", "itertools", "math", "numpy", "operator"}
    | {"typing", "_functools", "_operator"}
)
# With these, the code of pure packages reads what no watch covers.
_IMPURE_NAMES = frozenset(
    {"random", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "datetime64", "open", "input"}
    | {"eval", "exec", "globals", "vars", "dir", "getattr", "hasattr", "setattr", "delattr"}
    | {"super", "attrgetter", "methodcaller", "__dict__", "__import__"}
)
_UNUSED_METHODS = frozenset(
    {"__new__", "__init__", "__post_init__", "__repr__", "__getstate__", "__setstate__"}
    | {"__setattr__", "__delattr__"}
)
_MOST_WATCHES = 500


def describe(value: Any, leaves: list[Any]) -> Any:
    """All that a trace depends on. Arrays are added to `leaves`."""
    kind = type(value)
    if kind is np.ndarray or kind is np.memmap:
        leaves.append(value)
        return value.shape, value.dtype
    if kind in _ATOMS:
        return kind, value
    if kind is float or kind is complex or kind is slice or isinstance(value, np.dtype):
        return kind, repr(value)
    if isinstance(value, np.generic):
        return kind, value.tobytes()
    if _is_sequence(value):
        return kind, *[describe(item, leaves) for item in value]
    if kind is dict:
        return kind, *[describe(item, leaves) for item in value.items()]
    return id(value)


def describe_arguments(arguments: tuple[Any, ...], leaves: list[Any]) -> Hashable:
    """Likewise, but floats are leaves too."""
    key: list[Any] = []
    for value in arguments:
        kind = type(value)
        if kind is np.ndarray:
            leaves.append(value)
            key += value.shape, value.dtype
        elif kind in FLOAT_TYPES:
            leaves.append(value)
            key.append(kind)
        else:
            key.append(describe(value, leaves))
    return tuple(key)


def _is_sequence(value: Any) -> bool:
    kind = type(value)
    return kind is tuple or kind is list or (issubclass(kind, tuple) and hasattr(kind, "_make"))


@dataclass
class _Reach:
    """What a function's code names, with the code within it."""

    globals: dict[str, None] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)
    impure: set[str] = field(default_factory=set)
    tests_identity: bool = False  # by `is`, with anything but a constant


@functools.lru_cache(maxsize=1024)
def _reach(code: types.CodeType) -> _Reach:
    reach, pending = _Reach(), [code]
    while pending:
        item: Any = pending.pop()
        if type(item) in (int, float):
            reach.numbers.add(abs(item))
        elif type(item) is tuple:
            pending += item
        elif type(item) is types.CodeType:
            pending += item.co_consts
            reach.names.update(item.co_names)
            for last, step in itertools.pairwise(dis.get_instructions(item)):
                reach.tests_identity |= step.opname == "IS_OP" and last.opname != "LOAD_CONST"
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    reach.globals[step.argval] = None
                elif (
                    step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")
                    or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
                    or (step.opname == "IMPORT_NAME" and not _is_pure(step.argval))
                ):
                    reach.impure.add(step.argval)
    reach.impure |= reach.names & _IMPURE_NAMES
    return reach


def _is_pure(module: object) -> bool:
    parts = str(module).split(".")
    is_scipys = parts[:2] == ["scipy", "special"]
    return is_scipys or (parts[0] in _PURE_PACKAGES and "random" not in parts)


def _is_constant(value: Any) -> bool:
    """Whether it never changes, and calling it gives the same each time."""
    if isinstance(value, np.ufunc):
        return not value.__name__.endswith("(vectorized)")  # as `frompyfunc` names the user's
    if isinstance(value, types.ModuleType):
        return _is_pure(value.__name__)
    if type(value) is object:
        return True
    owner = getattr(value, "__self__", None)
    is_function = callable(value) and isinstance(owner, types.ModuleType | None)
    is_named = hasattr(value, "__name__") and value.__name__ not in _IMPURE_NAMES
    # A wrapper may have taken the module's name from what it wraps.
    module = getattr(value, "__module__", None)
    home = getattr(value, "__globals__", {}).get("__name__", module)
    is_pure = _is_pure(module) and _is_pure(home) and not isinstance(value, np.vectorize)
    return is_function and is_named and is_pure


def _frozen_class(value: Any) -> type | None:
    """The enumeration or the class of named tuples that this is, or is one of."""
    kind = value if isinstance(value, type) else type(value)
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_make")
    return kind if is_named_tuple or issubclass(kind, enum.Enum) else None


def _is_plain(kind: type) -> bool:
    """Whether an instance's state is all in its `__dict__`, and a subclass behaves the same."""
    hooks = {"__getattr__", "__getattribute__", "__init_subclass__", "__new__", "__del__"}
    return type(kind) in (type, abc.ABCMeta) and all(
        not hooks & vars(base).keys() and not vars(base).get("__slots__") and _is_pythons(base)
        for base in kind.__mro__[:-1]
    )


def _is_pythons(kind: type) -> bool:
    return bool(kind.__flags__ & (1 << 9)) and not kind.__flags__ & (1 << 8)  # on the heap, mutable


class Capture:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.leaves = trace.leaves
        self.arrays: dict[int, tuple[Node, Tracer]] = {}  # by their places among the leaves
        self.watches: list[Watch] = []
        self.unwatched = ""  # the name of something that cannot be watched
        self.tests_identity = False
        self._seen: dict[Hashable, Any] = {}
        self._met: list[Any] = []
        self._weak: set[int] = set()  # the ids of those whose watches fail once they are gone
        self._names: set[str] = set()
        # For each attribute that no code has named yet, what to do if some does.
        self._pending: list[tuple[str, Callable[[], None]]] = []
        self._copies: list[tuple[str, Any, list[Any]]] = []

    @property
    def kept(self) -> list[Any]:
        """What must outlive the watches, so that no other object takes its id."""
        return [item for item in self._met if id(item) not in self._weak]

    def argument(self, value: Any, name: str) -> Any:
        """The stand-in for an argument, with no object replaced. All come before `reach`."""
        first = len(self.leaves)
        describe_arguments((value,), self.leaves)
        if type(value) in FLOAT_TYPES:
            return Float(self.trace, first, name)
        if type(value) is int and 0 <= value < 2**31:
            self.trace.varies = True
            return self.trace.new_size(name, value, is_argument=True)
        for leaf in self.leaves[first:]:
            supported(leaf.dtype)
        if isinstance(value, np.ndarray) and type(value) not in ARRAY_TYPES:
            refuse(f"a {type(value).__name__}")
        return self._with_arrays(value, name, iter(range(first, len(self.leaves))))

    def reach(self, value: Any, name: str) -> Any:
        """The stand-in for something whose arrays have theirs already."""
        result = self._with_objects(value, name)
        while due := [entry for entry in self._pending if entry[0] in self._names]:
            self._pending = [entry for entry in self._pending if entry[0] not in self._names]
            for _, visit in due:
                visit()
        return result

    def watch_contents(self, first: int) -> None:
        """For a trace that sees the captured arrays themselves: the leaves from `first` on."""
        if len(self.leaves) > first:
            getters = [getter for getter, _ in self.watches]

            def contents() -> list[bytes]:
                leaves: list[Any] = []
                for getter in getters:
                    describe(getter(), leaves)
                return [leaf.tobytes() for leaf in leaves]

            self.watches.append((contents, describe(contents(), [])))
            self.trace.varies = True

    def remember_copies(self) -> None:
        self._copies = [(name, copy, _contents(copy)) for name, copy, _ in self._copies]

    def changed_copy(self) -> str | None:
        """The name of an object that the function has changed, though only in its stand-in."""
        return next((name for name, x, old in self._copies if not same(_contents(x), old)), None)

    def is_as_it_was(self) -> bool:
        return all(describe(getter(), []) == expected for getter, expected in self.watches)

    def _give_up(self, name: str) -> None:
        self.unwatched = self.unwatched or name or "the function"

    def _with_arrays(self, value: Any, name: str, positions: Iterator[int]) -> Any:
        def leaf(item: Any, name: str) -> Any:
            if type(item) in (int, float) or isinstance(item, np.number):
                self.trace.varies = True
                self.trace.number_names[id(item)] = name
            if type(item) not in ARRAY_TYPES:
                return item
            position = next(positions)
            if not is_supported(item.dtype):
                self._give_up(name)
                return item
            node = self.trace.new_input(name, item.shape, item.dtype, lambda x: x[position])
            self.arrays[position] = node, Tracer(Memory(node, is_input=True))
            return self.arrays[position][1]

        return self._mapped(value, name, leaf)

    def _with_objects(self, value: Any, name: str) -> Any:
        def leaf(item: Any, name: str) -> Any:
            kind = type(item)
            if kind in _ATOMS or kind.__module__.startswith("sketchsat.tracing") or kind is slice:
                return item
            if isinstance(item, float | complex | np.generic | np.dtype):
                return item
            if id(item) not in self._seen:
                self._met.append(item)
                self._seen[id(item)] = self._object(item, name)
            return self._seen[id(item)]

        return self._mapped(value, name, leaf)

    def _mapped(self, value: Any, name: str, leaf: Callable[[Any, str], Any]) -> Any:
        """A nest with its leaves replaced. A part in which none is replaced is not copied."""
        if type(value) is dict:
            old = [part for item in value.items() for part in item]
            names = [key if type(key) is str else name for key in value for _ in range(2)]
        elif _is_sequence(value):
            old = list(value)
            if kind := _frozen_class(value):
                self._check_methods(kind)
            names = list(getattr(value, "_fields", [name] * len(old)))
        else:
            return leaf(value, name)
        new = [self._mapped(item, name, leaf) for item, name in zip(old, names, strict=True)]
        if same(old, new):
            return value
        make = getattr(value, "_make", type(value))
        copy = dict(zip(new[::2], new[1::2], strict=True)) if type(value) is dict else make(new)
        self._copies.append((name, copy, []))
        return copy

    def _watched(self, getter: Callable[[], Any], name: str) -> Any:
        value, first = getter(), len(self.leaves)
        try:
            self.watches.append((getter, describe(value, self.leaves)))
        except RecursionError:  # it holds itself
            self._give_up(name)
        if len(self.watches) > _MOST_WATCHES:
            self._give_up(name)
        if self.unwatched:
            return value
        positions = iter(range(first, len(self.leaves)))
        return self._with_objects(self._with_arrays(value, name, positions), name)

    def _object(self, value: Any, name: str) -> Any:
        kind = type(value)
        if value is np:
            return NUMPY
        if kind.__module__ == "sketchsat._jit":
            return self._with_objects(value.__wrapped__, name)
        if frozen := _frozen_class(value):
            self._check_methods(frozen)
            return value
        if _is_constant(value):
            return REPLACEMENTS.get(id(value), value)
        if kind is types.FunctionType:
            return self._function(value)
        if kind is types.MethodType:
            return types.MethodType(*self._with_objects((value.__func__, value.__self__), name))
        if kind is functools.partial:
            call, arguments, options = self._watched(
                lambda: (value.func, value.args, value.keywords), name
            )
            return functools.partial(call, *arguments, **options)
        if kind in (staticmethod, classmethod, property):
            return kind(
                self._with_objects(value.fget if kind is property else value.__func__, name)
            )
        if kind in (types.ModuleType, types.SimpleNamespace) and "__getattr__" not in vars(value):
            return self._with_attributes(value, types.SimpleNamespace(), name)
        if _is_plain(kind) and hasattr(value, "__dict__"):
            return self._with_attributes(value, object.__new__(self._subclass(kind)), name)
        self._give_up(name)
        return value

    def _function(self, function: types.FunctionType) -> Any:
        code, reach = function.__code__, _reach(function.__code__)
        self.tests_identity |= reach.tests_identity
        if reach.impure or vars(function).keys() - {"__wrapped__"}:
            self._give_up(min(reach.impure, default=function.__name__))
        if self.unwatched:
            return function
        self._names |= reach.names
        self.trace.written |= reach.numbers
        cells = function.__closure__ or ()
        namespace, closure = dict(function.__globals__), tuple(types.CellType() for _ in cells)
        copy = types.FunctionType(code, namespace, function.__name__, None, closure)
        self._seen[id(function)] = copy  # it may call itself

        def once(key: Hashable, getter: Callable[[], Any], name: str) -> Any:
            if key not in self._seen:
                self._seen[key] = self._watched(getter, name)
            return self._seen[key]

        for name in reach.globals:
            if name in namespace:
                getter = functools.partial(function.__globals__.get, name)
                namespace[name] = once((id(function.__globals__), name), getter, name)
        builtins = [name for name in reach.globals if name not in namespace]
        namespace.setdefault("len", _length)
        namespace.setdefault("type", _Type)

        def is_the_same() -> bool:
            """A notebook's autoreload swaps the code, and a new global may hide a builtin."""
            return function.__code__ is code and function.__globals__.keys().isdisjoint(builtins)

        self.watches.append((is_the_same, describe(True, [])))
        for name, cell, new in zip(code.co_freevars, cells, closure, strict=True):
            new.cell_contents = once((id(cell), name), functools.partial(_in_cell, cell), name)
        if function.__defaults__ or function.__kwdefaults__:
            defaults = self._watched(lambda: (function.__defaults__, function.__kwdefaults__), "c")
            copy.__defaults__, copy.__kwdefaults__ = defaults
        return copy

    def _check_methods(self, kind: type) -> None:
        """For a class that can have no stand-in: those that are named must reach only constants."""

        def visit(base: type, key: str) -> None:
            function = _function_of(vars(base)[key])
            if function is None or _is_constant(function):
                return
            reach = _reach(function.__code__)
            self._names |= reach.names
            self.tests_identity |= reach.tests_identity
            reached = [function.__globals__[x] for x in reach.globals if x in function.__globals__]
            reached += map(_in_cell, function.__closure__ or ())
            for value in reached:
                if isinstance(value, type) and (frozen := _frozen_class(value)):
                    self._check_methods(frozen)
                elif not _is_constant(value):
                    self._give_up(key)
            if reach.impure:
                self._give_up(key)

        if ("methods", kind) not in self._seen:
            self._seen["methods", kind] = None
            self._visit_members(kind, visit)

    def _with_attributes(self, value: Any, copy: Any, name: str) -> Any:
        """Only the attributes that some code names are watched."""
        self._seen[id(value)] = copy
        vars(copy).update(vars(value))
        self._copies.append((name, vars(copy), []))
        try:  # or a loop that makes a new object for each call would keep all of their arrays
            owner: Callable[[], Any] = weakref.ref(value)
            self._weak.add(id(value))
        except TypeError:
            owner = itertools.repeat(value).__next__

        def count() -> int | None:
            alive = owner()
            return None if alive is None else len(vars(alive))

        def visit(key: str) -> None:
            vars(copy)[key] = self._watched(lambda: getattr(owner(), "__dict__", {}).get(key), key)

        self.watches.append((count, describe(count(), [])))
        self._pending += [(key, functools.partial(visit, key)) for key in vars(copy)]
        return copy

    def _subclass(self, kind: type) -> type:
        if ("class", kind) not in self._seen:
            subclass = self._seen["class", kind] = type(kind)(kind.__name__, (kind,), {})
            self._copies.append((kind.__name__, vars(subclass), []))
            if heirs := [vars(base) for base in kind.__mro__[:-2]]:  # which may override later
                self._watched(lambda: sum(map(len, heirs)), kind.__name__)

            def visit(base: type, key: str) -> None:
                # A pure package's method gets no copy, but it reads the attributes too.
                if function := _function_of(vars(base)[key]):
                    self._names |= _reach(function.__code__).names
                setattr(subclass, key, self._watched(lambda: vars(base).get(key), key))

            self._visit_members(kind, visit)
        result: type = self._seen["class", kind]
        return result

    def _visit_members(self, kind: type, visit: Callable[[type, str], None]) -> None:
        """Each that some code names, with the class that it comes from."""
        owners = {key: base for base in kind.__mro__[-2::-1] for key in vars(base)}
        for key, base in owners.items():
            if key.startswith("__"):
                if type(vars(base)[key]) is not types.FunctionType or key in _UNUSED_METHODS:
                    continue
                self._names.add(key)  # an operator calls it by no name
            self._pending.append((key, functools.partial(visit, base, key)))


def _function_of(member: Any) -> types.FunctionType | None:
    """That of a method or a property."""
    function = member.fget if type(member) is property else getattr(member, "__func__", member)
    return function if type(function) is types.FunctionType else None


def _length(value: Any) -> int:
    """`len` itself would make a plain int of a Size."""
    return value.__len__() if type(value) is Tracer else len(value)


class _LikeType(type):
    def __call__(cls, *arguments: Any) -> Any:
        kind: type = type(*arguments)
        return arguments[0].__class__ if kind in (Tracer, Float) else int if kind is Size else kind

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, type)


class _Type(type, metaclass=_LikeType):
    """`type`, for which a stand-in is what it stands for."""


def _in_cell(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it has no value yet
        return None


def _contents(container: Any) -> list[Any]:
    is_mapping = isinstance(container, Mapping)
    return [*container, *container.values()] if is_mapping else list(container)
