"""What the traced function holds in place of an array."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from sketchsat.tracing import ufuncs, views
from sketchsat.tracing.code import DType
from sketchsat.tracing.floats import Float, revealed
from sketchsat.tracing.graph import Node, Shape, current, hollow, refuse, supported, users_frame
from sketchsat.tracing.indexing import Subscript
from sketchsat.tracing.operands import (
    BOOL,
    Operand,
    broadcast,
    constant_array,
    leave_to_numpy,
    mapped,
    node_of,
    result_type,
    sample,
)
from sketchsat.tracing.sizes import Size, plain

# What stands for each of NumPy's functions, and for each method of a ufunc. See functions/.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}


class Memory:
    """The elements that an array and its views share. A write gives it a new node."""

    def __init__(self, node: Node, is_dense: bool = False, is_input: bool = False) -> None:
        self.node, self.is_input = node, is_input
        self.is_dense = is_dense or is_input  # known to be row-major; a call checks an input
        self.is_reshaped = False  # so that a write relies on `is_dense`
        # NumPy may or may not have made these views of one another, as their strides allowed.
        self.maybe_shared = [self]
        self.is_in_doubt = False

    def read(self) -> Node:
        if self.node.trace is not current():
            refuse("an array that was kept from another trace")
        if self.is_in_doubt:
            self._refuse_doubt()
        return self.node

    def write(self, node: Node) -> None:
        self.read()
        for other in self.maybe_shared:
            if other is not self:
                other.is_in_doubt = True
                if other.is_input:
                    self._refuse_doubt()
        self.node = node

    @staticmethod
    def _refuse_doubt() -> NoReturn:
        refuse(
            "a write to a result that may be a view or a copy, as that of reshape",
            "call .copy() on it first",
        )


class Tracer:
    """An array or, if `_is_scalar`, one of NumPy's scalars, which a write never changes."""

    def __init__(
        self,
        memory: Memory,
        chain: tuple[views.View, ...] = (),
        is_scalar: bool = False,
        is_dense: bool = True,
    ) -> None:
        self._memory, self._chain, self._is_scalar = memory, chain, is_scalar
        self._is_dense = is_dense and memory.is_dense
        self._origin: tuple[Tracer, object] | None = None  # the array and the key that gave it

    @property
    def _shape(self) -> Shape:
        return (self._chain[-1] if self._chain else self._memory.node).shape

    def _stages(self) -> list[Node]:
        stages = [self._memory.read()]
        for view in self._chain:
            stages.append(view.of(stages[-1]))
        return stages

    @property
    def _node(self) -> Node:
        return self._stages()[-1]

    def _seen(self, view: views.View, is_dense: bool = False) -> Tracer:
        memory = Memory(self._node) if self._is_scalar else self._memory
        return Tracer(memory, (*self._chain, view), is_dense=is_dense)

    def _maybe_seen(self, node: Node) -> Tracer:
        """For a result that NumPy makes a view of this where it can."""
        memory = Memory(node)
        if self._is_scalar:
            return Tracer(memory)
        memory.maybe_shared = self._memory.maybe_shared
        memory.maybe_shared.append(memory)
        return Tracer(memory)

    def _write(self, value: Node) -> None:
        if not all(view.from_base for view in self._chain):
            refuse("a write to a read-only view")
        *bases, own = self._stages()
        value = node_of(value, self.dtype)
        if broadcast(own.shape, value.shape) != own.shape:
            raise ValueError(f"could not broadcast shape {value.shape} into shape {own.shape}")
        if value.shape != own.shape:
            value = spread(value, own.shape)
        for view, base in zip(self._chain[::-1], bases[::-1], strict=True):
            value = view.into(base, value)
        self._memory.write(value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For the user's `isinstance`. Here, a tracer is told by `type`."""
        kind: type = self.dtype.type if self._is_scalar else np.ndarray
        return kind

    def __repr__(self) -> str:
        return f"<traced array of {self.dtype} and shape {self._shape}>"

    @property
    def dtype(self) -> DType:
        return self._memory.node.dtype

    @property
    def shape(self) -> Shape:
        current().varies = True
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tracer]:
        if not self._shape:
            raise TypeError("iteration over a 0-d array")
        current().equate(self._shape[0], int(self._shape[0]))
        return (self[i] for i in range(self._shape[0]))

    def __getitem__(self, key: Any) -> Tracer:
        subscript = self._subscript(key)
        if subscript.arrays:
            result = subscript.gather(self._node)
            # NumPy takes a scalar for a plain integer, which gives a view.
            is_view = not any(ids.ndim for ids in subscript.arrays.values())
            if is_view and (result.ndim or subscript.has_ellipsis):
                return self._maybe_seen(result)
            return computed(result)
        part = self._seen(subscript.view)
        part._origin = (self, key)
        return part if part.ndim or subscript.has_ellipsis else computed(part._node)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._is_scalar:
            raise TypeError(f"'numpy.{self.dtype}' object does not support item assignment")
        if type(value) is Tracer and value._origin and same(value._origin, (self, key)):
            return  # the end of `x[key] += y`, which has written already
        item = operand(value if self.dtype.kind == "f" else revealed(value))
        if type(value) is Tracer and value._is_scalar:
            _check_fits(value, self.dtype)
        if type(item) not in (Node, Float):  # raises what NumPy would
            np.empty(1, self.dtype)[0] = plain(item)
        elif type(value) is not Tracer and type(item) is Node:
            item = constant_array(np.array(plain(value), self.dtype))
        source = node_of(item, self.dtype)
        if type(key) in (Tracer, np.ndarray) and key.dtype == BOOL:
            self._assign_masked(node(key), source)
            return
        subscript = self._subscript(key)
        if subscript.arrays:
            refuse("a write at an array of indices")
        target = self._seen(subscript.view)
        hollow(target._shape).copy()[...] = hollow(source.shape)
        if source.ndim > target.ndim:
            extra = [0] * (source.ndim - target.ndim) + [slice(None)] * target.ndim
            source = views.sliced(source.shape, extra).of(source)
        target._write(source)

    def _assign_masked(self, mask: Node, value: Node) -> None:
        hollow(self._shape)[np.zeros(mask.shape, BOOL)]
        if value.ndim:
            refuse("a write of an array at a mask", "use np.where")
        key = [slice(None)] * mask.ndim + [None] * (self.ndim - mask.ndim)
        self._write(ufuncs.where(views.sliced(mask.shape, key).of(mask), value, self._node))

    def _subscript(self, key: Any) -> Subscript:
        parts = key if type(key) is tuple else (key,)
        return Subscript(self._shape, [x._node if type(x) is Tracer else x for x in parts])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not ufunc.signature:
            return _call_ufunc(ufunc, inputs, **options)
        if method == "__call__":
            return _dispatch(ufunc, ufunc.__name__, inputs, options)
        return _dispatch(method, f"{ufunc.__name__}.{method}", (ufunc, *inputs), options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}"
        return _dispatch(function, name, arguments, options)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        refuse(
            "the use of a traced array as a plain one",
            "convert with .astype, join with np.stack, index with np.take, and make an array to "
            "write to with np.zeros_like",
        )

    def __bool__(self) -> NoReturn:
        refuse("a branch on data", "use np.where, or & and | for `and` and `or`")

    def _as_number(self, *_: object) -> NoReturn:
        refuse("the use of data as a number of Python's", "keep it in an array, as with .astype")

    __int__ = __float__ = __complex__ = __index__ = __round__ = __contains__ = _as_number
    item = tolist = _as_number

    def __format__(self, specification: str) -> str:
        return self._as_number() if specification else repr(self)

    __hash__ = None  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        if name in _METHODS:
            return functools.partial(getattr(np, name), self)
        refuse(f"ndarray.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            refuse(f"an assignment to ndarray.{name}")
        super().__setattr__(name, value)

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    @property
    def real(self) -> Tracer:
        return self

    def conj(self) -> Tracer:
        return self

    conjugate = conj

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def clip(self, min: Any = None, max: Any = None, **options: Any) -> Any:
        return np.clip(self, min, max, **options)

    def copy(self, order: str = "C") -> Tracer:
        return Tracer(Memory(self._node, is_dense=order == "C"), is_scalar=self._is_scalar)

    def __copy__(self, memo: object = None) -> Tracer:
        return self.copy("K")

    __deepcopy__ = __copy__

    def astype(self, dtype: Any, order: str = "K", casting: Any = "unsafe", **options: Any) -> Any:
        target = supported(np.ones(1, self.dtype).astype(dtype, casting=casting).dtype)
        if target == self.dtype and not options.get("copy", True):
            return self if order in "KA" else self._maybe_seen(self._node)
        source = node_of(self._node, target)
        if target != self.dtype:  # a name of its own lets the optimizer convert just once
            source = mapped(target, lambda x: x, source)
        return computed(source, as_scalar=self._is_scalar)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __pow__(self, other: Any) -> Tracer:
        return computed(ufuncs.apply(np.power, [self._node, operand(other)], self._powered))

    def _powered(self, base: Any, exponent: Any) -> Any:
        """`**` has shortcuts that np.power lacks, and a 0-d array takes them too."""
        return (base if self._is_scalar else np.asarray(base)) ** exponent

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return np.floor_divide(self, other), np.remainder(self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return np.floor_divide(other, self), np.remainder(other, self)


# The methods that are NumPy's functions of the same names.
_METHODS = frozenset(
    {"all", "any", "argmax", "argmin", "cumprod", "cumsum", "diagonal", "dot"}
    | {"max", "mean", "min", "prod", "ptp", "ravel", "repeat", "round", "squeeze", "std", "sum"}
    | {"swapaxes", "take", "trace", "var"}
)


def _check_fits(scalar: Tracer, dtype: DType) -> None:
    """NumPy wraps an array that is assigned to narrower integers, but may refuse a scalar."""
    if dtype.kind in "iu" and not np.can_cast(scalar.dtype, dtype):
        number, limits = scalar.astype(np.float64), np.iinfo(dtype)
        leave_to_numpy(node(~((number >= float(limits.min)) & (number < limits.max + 1.0))))


def same(a: Sequence[object], b: Sequence[object]) -> bool:
    return len(a) == len(b) and all(map(operator.is_, a, b))


def computed(result: Node, as_scalar: bool = True) -> Tracer:
    """A new array. As from a ufunc, one with no axes is a scalar."""
    # The user's names make the program readable, and let a sketch speak of its arrays.
    for name, value in users_frame().f_locals.items():
        if type(value) is Tracer and not value._chain and not value._memory.node.name:
            value._memory.node.name = name
    memory = Memory(result, is_dense=result.ndim < 2)
    return Tracer(memory, is_scalar=as_scalar and not result.ndim)


def operand(value: Any) -> Operand:
    if type(value) is Tracer:
        return value._node
    if type(value) in (Float, Size, bool, int, float) or isinstance(value, np.generic):
        return value
    # NumPy would let a subclass, or an array of another library, give a result of its own kind.
    has_a_say = hasattr(value, "__array_ufunc__") or hasattr(value, "__array_priority__")
    if has_a_say and type(value) not in (np.ndarray, np.memmap):
        refuse(f"a {type(value).__name__}")
    array = np.asarray(value)
    supported(array.dtype)
    return constant_array(array) if array.ndim else array[()]


def node(value: Any) -> Node:
    return node_of(operand(value))


def traced(value: Any) -> Tracer:
    """A plain array becomes a constant. A write would not reach it, so it is read-only."""
    if type(value) is Tracer:
        return value
    constant = node(value)
    return Tracer(Memory(constant), (views.View(constant.shape, lambda at: at),))


def spread(source: Node, shape: Shape) -> Node:
    return views.spread(source.shape, shape).of(source)


def written(result: Node, out: Any) -> Tracer:
    """The result of a function that takes `out`."""
    if type(out) is tuple:
        (out,) = out
    if out is None:
        return computed(result)
    if type(out) is not Tracer or out._is_scalar:
        refuse("a write of traced values to a plain array", "make it with np.zeros_like")
    out._write(result)
    return out


def _call_ufunc(
    ufunc: np.ufunc, inputs: Sequence[Any], out: Any = None, where: Any = True, **options: Any
) -> Tracer:
    for name in options.keys() - {"dtype", "casting"}:
        refuse(f"{ufunc.__name__} with {name}=")
    if ufunc.nout != 1 or (options.get("dtype") is not None and ufuncs.is_test(ufunc)):
        refuse(f"this call of {ufunc.__name__}")
    operands = list(map(operand, inputs))
    original = functools.partial(ufunc, **options) if options else None
    result = ufuncs.apply(ufunc, operands, original)
    if out is not None:
        with np.errstate(all="ignore"):  # raises if the result may not be cast
            ufunc(*map(sample, operands), out=np.empty(1, out[0].dtype), **options)
    if where is not True:
        if out is None:
            refuse(f"{ufunc.__name__} with where= but no out=")
        result_type(lambda mask: np.add(1, 1, out=np.empty(1), where=mask), [operand(where)])
        result = ufuncs.where(operand(where), node_of(result, out[0].dtype), node(out[0]))
    return written(result, out)


_signature = functools.cache(inspect.signature)


def _dispatch(key: Any, name: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    if key not in FUNCTIONS:
        refuse(name)
    return checked_call(FUNCTIONS[key], name, arguments, options)


def checked_call(
    function: Callable[..., Any], name: str, arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    """An argument that only NumPy's own function takes is refused."""
    try:
        _signature(function).bind(*arguments, **options)
    except TypeError as error:
        refuse(f"this call of {name}: {error}")
    return function(*arguments, **options)


def _operator(ufunc: np.ufunc, swapped: bool = False) -> Callable[..., Any]:
    def method(self: Tracer, *others: Any) -> Any:
        if ufunc is np.multiply and self._is_scalar and isinstance(others[0], list | tuple):
            self._as_number()  # that of the sequence's copies
        return ufunc(*others, self) if swapped else ufunc(self, *others)

    return method


def _in_place(ufunc: np.ufunc) -> Callable[..., Any]:
    def method(self: Tracer, other: Any) -> Any:
        if self._is_scalar:
            return NotImplemented
        if ufunc is not np.power:
            return ufunc(self, other, out=(self,))
        operands = [self._node, operand(other)]
        result_type(lambda a, b: np.array(a, ndmin=1).__ipow__(b), operands)
        return written((self**other)._node, self)

    return method


_BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
_OTHERS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
for _name, _ufunc in (_BINARY | _OTHERS).items():
    if _name != "pow":
        setattr(Tracer, f"__{_name}__", _operator(_ufunc))
for _name, _ufunc in _BINARY.items():
    setattr(Tracer, f"__r{_name}__", _operator(_ufunc, swapped=True))
    setattr(Tracer, f"__i{_name}__", _in_place(_ufunc))
