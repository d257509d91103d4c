"""What `jit` promises: NumPy's values, few kernels, and errors at the user's line."""

import dataclasses
import enum
import functools
import gc
import inspect
import math
import pickle
import types
import typing
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import sketchsat

# What the tracer writes shows in the interpreter too, which needs no C compiler.
interpreted = functools.partial(sketchsat.jit, sketch=None, target="interp")


def data(*shape, dtype="f4"):
    return (np.random.default_rng(shape).standard_normal(shape) * 3).astype(dtype)


def agrees(jitted, *arguments, **options):
    """Holds the result, and what becomes of the arguments, against NumPy's."""
    own = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
    want = jitted.__wrapped__(*own, **options)
    same((jitted(*arguments, **options), *arguments), (want, *own))


def same(got, want):
    assert type(got) is type(want)
    if isinstance(want, dict):
        same(list(got.items()), list(want.items()))
    elif isinstance(want, tuple | list):
        for ours, theirs in zip(got, want, strict=True):
            same(ours, theirs)
    elif isinstance(want, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            slack = 100 * float(np.finfo(want.dtype).eps)
            np.testing.assert_allclose(got, want, rtol=slack, atol=10 * slack)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer(x, w, bias):
    return np.maximum(x @ w + bias, 0)


def attention(q, k, v):
    return softmax(q @ k.T / np.sqrt(np.float32(q.shape[-1]))) @ v


def pooled(x):
    h, w = x.shape
    return x.reshape(h // 2, 2, w // 2, 2).max(axis=(1, 3))


def filtered(image, weights):
    padded = np.pad(image, 1, mode="edge")
    return np.einsum("hwij,ij->hw", sliding_window_view(padded, weights.shape), weights)


def relaxed(u):
    new = np.zeros(u.shape, u.dtype)
    new[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return new


def causal(scores):
    n = len(scores)
    return softmax(np.where(np.arange(n)[:, None] >= np.arange(n), scores, -np.inf))


def heads(x):
    n, d = x.shape
    parts = np.pad(x, ((1, 2), (0, 0)), "reflect").reshape(n + 3, 2, -1).transpose(1, 0, 2)
    return (parts[:, ::2] @ parts.transpose(0, 2, 1) @ parts / 99).transpose(1, 0, 2).reshape(-1, d)


def ranked(x):
    best = x.argmax(axis=1)
    return best, x[np.arange(len(x)), best], x.cumsum(axis=0)


@pytest.mark.parametrize(
    "function, first, second",
    [
        (layer, [(5, 7), (7, 3), (3,)], [(70, 33), (33, 130), (130,)]),
        (attention, [(5, 3), (6, 3), (6, 2)], [(1, 20), (37, 20), (37, 19)]),
        (pooled, [(4, 6)], [(38, 70)]),
        (filtered, [(5, 6), (3, 3)], [(20, 41), (2, 4)]),
        (relaxed, [(5, 6)], [(33, 70)]),
        (causal, [(5, 5)], [(35, 35)]),
        (heads, [(4, 6)], [(9, 40)]),
        (ranked, [(5, 6)], [(21, 90)]),
    ],
)
def test_one_kernel_serves_other_sizes(function, first, second):
    jitted = sketchsat.jit(function)
    agrees(jitted, *(data(*shape) for shape in first))
    kernel = jitted.kernel
    agrees(jitted, *(data(*shape) for shape in second))
    assert jitted.kernel is kernel


def test_shows_its_program_sketch_and_code():
    jitted = sketchsat.jit(sketch="map x_0: map w_1/8: reduceSeq x_1: mapVec 8: ?")(layer)
    assert "layer" in jitted._repr_html_()
    with pytest.raises(sketchsat.Error, match="until the function has been called"):
        _ = jitted.code
    agrees(jitted, data(5, 7), data(7, 19), data(19))
    assert (
        "def layer[x_0, x_1, w_1](x: [x_0][x_1]f32, w: [x_1][w_1]f32, bias: [w_1]f32)"
        in jitted.program
    )
    assert "reduceSeq x_1" in jitted.sketch and "int layer(" in jitted.code
    assert "reduceSeq x_1" in jitted._repr_html_()
    assert inspect.signature(jitted) == inspect.signature(layer)


def test_a_sketch_names_the_functions_variables():
    @sketchsat.jit(sketch="inline rows: map ?: map ?: ?")
    def blur(image):
        rows = np.exp(image[:, 1:]) + image[:, :-1]
        return rows[1:] + rows[:-1]

    agrees(blur, data(6, 9))
    assert "let rows" in blur.program and "store" not in blur.sketch
    with pytest.raises(sketchsat.Error, match="<sketch>:1"):
        sketchsat.jit(sketch="reduceSeq x_0: ?")(lambda x: x + 1)(data(3))


def test_a_warning_is_at_the_call():
    jitted = sketchsat.jit(lambda x: x + 1, sketch="map x_0/8: map x_1: mapVec 8: ?")
    with pytest.warns(sketchsat.SketchWarning, match="one element at a time") as caught:
        jitted(data(9, 9))
    assert {warning.filename for warning in caught} == {__file__}


def test_any_name_will_do():
    def gamma(sum, f32, i, out, größe, _):
        let = sum * f32
        max = let + let[::-1]
        return (max[:, None] * i * größe * _).sum(0) + out

    agrees(sketchsat.jit(gamma), data(4), data(4), data(4, 1), 2, data(3), 0.5)


def test_a_large_call_fixes_its_short_inner_axes():
    jitted = interpreted(lambda x: x.sum(-1))
    agrees(jitted, data(40000, 3))
    assert "[x_0][3]f32" in jitted.program
    agrees(jitted, data(40000, 4))


@pytest.mark.filterwarnings("ignore::sketchsat.SketchWarning")
@pytest.mark.parametrize("first, second", [((40000, 9), (40000, 3)), ((40000, 3), (5, 3))])
def test_a_saved_sketch_serves_calls_that_fix_other_axes(first, second):
    chosen = sketchsat.jit(lambda x, taps: np.correlate(x, taps))
    chosen(*map(data, first))
    pinned = sketchsat.jit(chosen.__wrapped__, sketch=chosen.sketch)
    agrees(pinned, *map(data, second))
    assert pinned.program == chosen.program


def test_sizes_that_python_reads_give_a_kernel_each():
    @interpreted
    def rows(x):
        total = x[0] * math.log(len(x))
        for i in range(1, len(x)):
            total = total + x[i] if x.shape[1] > 2 else total - x[i]
        return total, x.shape

    for shape in [(2, 3), (4, 3), (4, 2), (2, 3), (1, 1)]:
        agrees(rows, data(*shape))


def test_sizes_of_one_and_none():
    jitted = interpreted(lambda a, b: ((a + b).sum(0), (a * b).T, a[1:]))
    for a, b in [
        ((3, 4), (3, 4)),
        ((1, 4), (3, 1)),
        ((1, 1), (1, 1)),
        ((0, 4), (1, 4)),
        ((3, 0), ()),
    ]:
        agrees(jitted, data(*a), np.asarray(data(*b)))
    with pytest.raises(ValueError, match="broadcast"):
        jitted(data(3, 4), data(2, 4))
    with pytest.raises(ValueError, match="zero-size"):
        interpreted(lambda x: x.max(0))(data(0, 3))


def test_nan_spreads_in_compiled_code():
    @sketchsat.jit
    def extremes(x):
        return x.max(1), x.min(0), x.argmax(1), x.argmin(0), np.maximum(x, 0), np.minimum(x, x[0])

    x = data(70, 70)
    x[np.arange(0, 60, 2), np.arange(69, 9, -2)] = np.nan
    x[1], x[3, :2], x[4, 50] = -np.inf, (np.inf, -np.inf), np.nan
    agrees(extremes, x)


def test_indices_are_checked_and_not_clamped():
    jitted = sketchsat.jit(lambda table, ids: table[ids] * 2)
    table = data(5, 3)
    agrees(jitted, table, np.array([0, -1, 4, -5]))
    for wrong in (5, -6, 2**40):
        with pytest.raises(IndexError, match=f"index {wrong} is out of bounds"):
            jitted(table, np.array([0, wrong, 1, 2]))
    with pytest.raises(IndexError):
        interpreted(lambda x: x[7])(table)


def test_scalar_arguments_need_no_new_kernel():
    @interpreted
    def blend(x, y, share, row=0, *, scale=1.0):
        return (share * x + (1 - share) * y)[row] * math.exp(scale) + row

    x, y = data(4, 5), data(5)
    agrees(blend, x, y, 0.25, 1, scale=2.5)
    kernel = blend.kernel
    for share, row, scale in [(0.5, 3, 2.5), (-7.0, 0, 0.125), (math.nan, 2, 3.5)]:
        same(blend(x, y, share, row, scale=scale), blend.__wrapped__(x, y, share, row, scale=scale))
        assert blend.kernel is kernel
    with np.errstate(all="ignore"):
        for share in (1e300, 3, -2, True, np.float64(0.5), np.int8(2)):
            agrees(blend, x, y, share)


def test_python_may_branch_on_scalars():
    jitted = interpreted(lambda x, a, how: x / (1 / a) if a > 0 and how == "scale" else x - a)
    for a, how in [(2.0, "scale"), (-2.0, "scale"), (3.0, "scale"), (3.0, None), (-0.0, "scale")]:
        agrees(jitted, data(3), a, how)
    inverse = interpreted(lambda x, a: x * (1 / a))
    agrees(inverse, data(3), 2.0)
    with pytest.raises(ZeroDivisionError):
        inverse(data(3), 0.0)


def test_data_may_decide_a_type():
    """It does before NumPy 2."""
    jitted = interpreted(lambda small, large: small + large.sum())
    for total in (3, 300, -3, 2**40):
        agrees(jitted, np.arange(3, dtype="u1"), np.array([total]))
    for total in (3.0, 1e300):
        agrees(jitted, data(3), np.array([total]))


def test_a_size_promotes_as_an_int():
    agrees(interpreted(lambda x: (x / len(x), x * (np.float32(2) * len(x)), x + x.size)), data(4))


def test_writes_reach_views_and_arguments():
    @sketchsat.jit
    def step(u, v):
        old, row, first = u.copy(), u[1], u[0, 0]
        u[1:, ::2] += u[:-1, ::2]
        row *= 2
        u.T[0] = v[: len(u)]
        v[v < 0] = 0
        return u, old, row, first

    u, v = data(4, 5), data(6)
    agrees(step, u, v)
    assert step(u, v)[0] is u


def test_arguments_that_overlap_or_are_read_only():
    @interpreted
    def shift(a, b):
        a += 1
        a.reshape(-1)[0] = 7
        return a + b

    for view in (lambda x: (x, x), lambda x: (x[1:], x[:-1]), lambda x: (x.T, np.float32(1))):
        ours, theirs = data(4, 4), data(4, 4)
        same((shift(*view(ours)), ours), (shift.__wrapped__(*view(theirs)), theirs))
    with pytest.raises(ValueError, match="read-only"):
        shift(np.broadcast_to(data(4), (4, 4)), data(4))
    with pytest.raises(TypeError, match="Cannot cast"):
        interpreted(lambda x: x.__iadd__(0.5))(np.arange(3))


WEIGHTS, SCALE = data(3, 4), 2.0


def project(x):
    return x @ WEIGHTS.T * SCALE + WEIGHTS.sum()


def test_globals_may_change(monkeypatch):
    monkeypatch.setitem(globals(), "WEIGHTS", data(3, 4))
    jitted, x = interpreted(lambda x: project(x)), data(2, 4)
    agrees(jitted, x)
    kernel = jitted.kernel
    WEIGHTS[0] = 5
    agrees(jitted, x)
    for name, value in [("WEIGHTS", data(6, 4)), ("SCALE", 3.5)]:
        monkeypatch.setitem(globals(), name, value)
        agrees(jitted, x)
    assert jitted.kernel is kernel
    monkeypatch.setitem(globals(), "project", np.tanh)
    agrees(jitted, x)


def test_closures_and_containers_may_change():
    taps, state = np.array([1.0, 0, 2]), {"bias": data(4), "powers": [1, 2]}
    settings = types.SimpleNamespace(gain=2)

    @interpreted
    def branching(x):
        return sum(taps[i] * x[i:][:2] for i in range(3) if taps[i])

    @interpreted
    def nested(x):
        state["bias"][0] += 1
        return sum(x**p for p in state["powers"]) * settings.gain

    x = data(4)
    for change in (lambda: taps.fill(3), lambda: state["powers"].append(3), lambda: None):
        agrees(branching, x)
        before = state["bias"][0]
        same(nested(x), sum(x**p for p in state["powers"]) * settings.gain)
        assert state["bias"][0] == before + np.float32(1)
        change()
        settings.gain += 1


@dataclasses.dataclass
class Linear:
    weights: np.ndarray

    @property
    def norm(self):
        return np.abs(self.weights).max() * SCALE

    def __call__(self, x):
        return x @ self.weights / self.norm


class Model:
    def __init__(self):
        self.layers = [Linear(data(4, 5)), Linear(data(5, 2))]
        self.unused = np.random.default_rng()

    @interpreted
    def forward(self, x):
        for each in self.layers:
            x = np.tanh(each(x))
        return x


def test_methods_see_their_objects_change(monkeypatch):
    model, x = Model(), data(3, 4)
    for change in (
        lambda: None,
        lambda: model.layers[0].weights.fill(1),
        lambda: setattr(model.layers[1], "weights", data(5, 3)),
        lambda: model.layers.pop(),
        lambda: monkeypatch.setitem(globals(), "SCALE", 7.5),
    ):
        change()
        same(model.forward(x), Model.forward.__wrapped__(model, x))


def test_what_cannot_be_watched_runs_at_every_call():
    draws, count = np.random.default_rng(1), 0

    @interpreted
    def noisy(x):
        nonlocal count
        count += 1
        return x + draws.random(len(x)) + count

    again = np.random.default_rng(1)
    for step in (1, 2, 3):
        with pytest.warns(sketchsat.SketchWarning, match="traced at every call, since `count`"):
            same(noisy(data(4)), data(4) + again.random(4) + step)
    shaken = interpreted(lambda x: x + np.random.rand())
    with pytest.warns(sketchsat.SketchWarning, match="`random`"):
        assert shaken(np.zeros(1)) != shaken(np.zeros(1))


def test_a_repeated_call_is_not_traced_again(capsys):
    @interpreted
    def loud(x, gain, model):
        print("traced")
        return project(model.forward(x).sum() * x) * (1 - gain)

    model = Model()
    for gain in (0.5, 1.5, 2.5):
        model.layers[0].weights = data(4, 5) * np.float32(gain)
        loud(data(2, 4), gain, model)
    assert capsys.readouterr().out == "traced\n"


def test_nests_of_arguments_and_results():
    @interpreted
    def nests(parts, table):
        total = np.concatenate(parts).sum() * table["scale"]
        return {"total": total, "more": [np.where(total > 0, 1, 2), None, np.arange(3), 2.5]}

    agrees(nests, [data(2), data(3)], {"scale": np.asarray(np.float32(2))})
    assert interpreted(lambda a: a + 1)(1.5) == 2.5


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "u8", "f2", "f8"])
def test_arguments_with_no_axes(dtype):
    jitted = interpreted(lambda x, s: (x * s, s + s, s))
    for scalar in (np.ones((), dtype), np.ones((), dtype)[()]):
        agrees(jitted, data(3), scalar)


def test_long_loops():
    @interpreted
    def rows(x):
        out = np.empty_like(x)
        for i in range(len(x)):
            out[i] = x[i] * i + out[i - 1] * 0.5 if i else 0
        return out, np.stack([row.sum() for row in x])

    agrees(rows, data(100, 3))


@pytest.mark.filterwarnings("ignore::sketchsat.SketchWarning")
def test_an_argument_that_is_a_list_may_grow():
    jitted = interpreted(lambda x, log: log.append(len(log)) or -x)
    for log in ([], []):
        jitted(data(2), log)
        assert log == [0]


def test_it_takes_the_branch_for_arrays():
    agrees(interpreted(lambda x: x + 1 if isinstance(x, np.ndarray) else x), data(3))


@sketchsat.jit
def doubled(x):
    return 2 * x


def test_threads_and_pickles():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    agrees(pickle.loads(pickle.dumps(interpreted(softmax))), data(3))
    with ThreadPoolExecutor(4) as pool:
        arrays = [data(n) for n in range(2, 30)]
        same(list(pool.map(doubled, arrays)), [2 * x for x in arrays])


def swallowing(x):
    try:
        return x if x.sum() > 0 else -x
    except Exception:
        return x


def into_plain(x):
    plain = np.linspace(0, 1, 9).reshape(3, 3)
    plain[0] = x[0]
    return plain


def through_reshape(x):
    flat = x.T.reshape(-1)
    flat[0] = 1
    return x


@pytest.mark.parametrize(
    "function, line, message",
    [
        (lambda x: x if x[0, 0] > 0 else -x, 0, "a branch on data"),
        (lambda x: max(x[0]), 0, "a branch on data"),
        (lambda x: x[x > 0], 0, "a mask"),
        (lambda x: x * float(x.sum()), 0, "as a number"),
        (lambda x: x[: x.argmax()], 0, "as a number"),
        (lambda x: [0.0] * x.argmax(), 0, "as a number"),
        (lambda x: f"{x.sum():.2f}", 0, "as a number"),
        (lambda x: np.round(x, 40), 0, "to 40 decimals"),
        (lambda x: np.einsum("ij,kl", x > 0, x, optimize=True), 0, "optimize="),
        (lambda x: np.sort(x), 0, "numpy.sort"),
        (lambda x: x.tobytes(), 0, "ndarray.tobytes"),
        (lambda x: np.sum(x, where=x > 0), 0, "where"),
        (lambda x: x * 1j, 0, "complex"),
        (lambda x: np.pad(x, 1, "median"), 0, "median"),
        (lambda x: np.nextafter(x, x), 0, "nextafter"),
        (lambda x: x.__setitem__([0, 1], 2), 0, "an array of indices"),
        (lambda x: [x := x + 1 for _ in range(5000)], 0, "more than 4000"),
        (lambda x: types.SimpleNamespace(x=x), 0, "returns a SimpleNamespace"),
        (swallowing, 2, "a branch on data"),
        (into_plain, 2, "as a plain one"),
        (through_reshape, 2, "a view or a copy"),
    ],
)
def test_errors_name_the_line(function, line, message):
    with pytest.raises(sketchsat.TraceError, match=message) as raised:
        interpreted(function)(data(3, 3))
    assert str(raised.value).startswith(f"{__file__}:{function.__code__.co_firstlineno + line}: ")


def test_errors_of_state_and_arguments():
    holder = types.SimpleNamespace(last=data(3))
    kept = []

    def store(x):
        holder.last = holder.last + x

    with pytest.raises(sketchsat.TraceError, match="a change to `holder`"):
        interpreted(store)(data(3))
    interpreted(lambda x: kept.append(x))(data(3))
    with pytest.raises(sketchsat.TraceError, match="has ended"):
        kept[0] + 1
    for argument in (np.ones(2, complex), np.ma.ones(2), np.ones(2, ">f4")):
        with pytest.raises(sketchsat.TraceError, match="cannot trace an? "):
            doubled(argument)


def test_an_error_in_arithmetic_on_floats_may_be_caught():
    def scaled(x, a):
        try:
            return x * (1 / a)
        except ZeroDivisionError:
            return x + divmod(7, a + 2)[1]

    for values in ([0.0, 2.0], [2.0, 0.0, 4.0]):
        jitted = interpreted(scaled)
        for a in values:
            agrees(jitted, data(3), a)


def test_long_arithmetic_on_floats():
    @interpreted
    def grown(x, rate):
        total = rate
        for _ in range(2000):
            total = total + total * rate
        return x * total

    for rate in (1e-3, 2e-3):
        agrees(grown, data(3), rate)


def test_a_float_may_outlive_its_trace():
    kept = []
    interpreted(lambda a: kept.append(a * 2))(1.5)
    assert kept[0] + 1 == 4
    assert interpreted(lambda x, a: x * (a + kept[0]))(np.ones(1), 10.0) == 13


def test_long_arithmetic_on_integers():
    @interpreted
    def mixed(x, a, b):
        gap = a - b
        for _ in range(60):
            a, b = b // 2 + b % 7, (a * b + a) % 1000
        return x + b, x + gap * gap * gap * gap

    for a, b in [(5, 7), (2**31 - 1, 2**31 - 5)]:
        agrees(mixed, np.arange(3), a, b)


@pytest.mark.parametrize(
    "step, count",
    [
        (lambda x: x[::-1], 601),
        (lambda x: np.roll(x, 1, 1), 101),
        (lambda x: x.T.reshape(x.shape), 14),
        (lambda x: x.T.reshape(x.shape) + 1, 14),
    ],
)
def test_views_of_views(step, count):
    jitted = interpreted(lambda x: functools.reduce(lambda y, _: step(y), range(count), x))
    agrees(jitted, data(4, 5))


class Gain(typing.NamedTuple):
    weights: np.ndarray

    def squashed(self, x):
        return np.tanh(x * self.weights)

    def scaled(self, x):
        return x * SCALE


class Mode(enum.Enum):
    LOUD = 1

    @property
    def gain(self):
        return SCALE


@functools.wraps(np.sum)
def disguised(x):
    return x * SCALE


VECTORIZED, UFUNC = np.vectorize(lambda i: i * SCALE), np.frompyfunc(lambda i: i * SCALE, 1, 1)


@pytest.mark.filterwarnings("ignore::sketchsat.SketchWarning")
@pytest.mark.parametrize(
    "function",
    [
        lambda x, gain: gain.scaled(x),
        lambda x, gain: x * Mode.LOUD.gain,
        lambda x, gain: disguised(x),
        lambda x, gain: x * VECTORIZED(np.arange(3)),
        lambda x, gain: x * UFUNC(2),
    ],
)
def test_a_global_that_is_read_out_of_sight(monkeypatch, function):
    jitted = interpreted(function)
    for scale in (2.0, 3.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        agrees(jitted, data(3), Gain(data(3)))


def test_methods_that_reach_only_constants_are_traced_once(capsys):
    @interpreted
    def loud(x, gain, mode):
        print("traced")
        return Gain(gain.squashed(x)).squashed(x) if mode is Mode.LOUD else x

    for weights in (data(3), -data(3)):
        same(loud(data(3), Gain(weights), Mode.LOUD), np.tanh(data(3) * np.tanh(data(3) * weights)))
    assert capsys.readouterr().out == "traced\n"


def test_code_and_builtins_may_be_replaced(monkeypatch):
    def helper(x):
        return x + 1

    jitted = interpreted(lambda x: abs(helper(x)))
    agrees(jitted, data(9))
    helper.__code__ = (lambda x: x + 2).__code__
    agrees(jitted, data(9))
    monkeypatch.setitem(globals(), "abs", np.negative)
    agrees(jitted, data(9))


def test_classes_may_change_but_not_in_a_trace():
    class Base:
        gain = 2

    class Heir(Base):
        pass

    def count(model, x):
        type(model).gain += 1

    jitted, model = interpreted(lambda model, x: x * model.gain), Heir()
    agrees(jitted, model, data(3))
    Heir.gain = 3
    agrees(jitted, model, data(3))
    with pytest.raises(sketchsat.TraceError, match="a change to `Heir`"):
        interpreted(count)(model, data(3))


def test_an_effect_is_repeated_once_it_has_been_undone():
    log = []
    jitted = interpreted(lambda x: log.append("called") or -x)
    for _ in range(2):
        jitted(data(2))
        assert log.pop() == "called"


def test_an_argument_is_not_kept_alive():
    jitted = interpreted(lambda model, x: model(x))
    for scale in range(1, 5):  # a new object may well have the id of the last
        weights = data(3, 3) + np.float32(scale)
        agrees(jitted, Linear(weights), data(3))
        freed, weights = weakref.ref(weights), None
        gc.collect()
        assert freed() is None


def test_one_array_may_be_given_twice():
    jitted, x = interpreted(lambda a, b: a + 1 if a is b else a - b), data(3)
    same([jitted(x, x.copy()), jitted(x, x)], [x - x, x + 1])


def test_type_sees_through_stand_ins():
    @interpreted
    def typed(x, n, a):
        kinds = [type(value).__name__ for value in (x, x.sum(), n, a, len(x))]
        return kinds, np.full(2, 1, type(n)), x * type(a)(2), isinstance(int, type)

    agrees(typed, data(3), 2, 0.5)


def test_a_write_to_an_array_that_overlaps_itself():
    memory = np.zeros(3)
    interpreted(lambda x: x[0].fill(5))(as_strided(memory, (2, 2), (8, 8)))
    assert memory.tolist() == [5, 5, 0]


def test_a_wrong_option_is_named_at_once():
    with pytest.raises(sketchsat.Error, match="no option 'sktch'"):
        sketchsat.jit(sktch="auto")


def test_a_large_cross_entropy():
    """`auto` must get past a pick from each row, beside the tests of its indices."""

    @sketchsat.jit
    def loss(logits, labels):
        z = logits - logits.max(1, keepdims=True)
        logs = z - np.log(np.exp(z).sum(1, keepdims=True))
        return -logs[np.arange(len(labels)), labels].mean()

    agrees(loss, data(1400, 73), np.arange(1400) % 73)
