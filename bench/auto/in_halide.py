"""The kernels as Halide algorithms, with no schedule. Indices stand innermost first.

There is no jacobi2d or cholesky: in Halide their steps are updates in place, which have one order.
"""

import itertools
from collections.abc import Callable
from typing import Any

import halide as hl

from bench.auto.kernels import Sizes

x, y, z, c = map(hl.Var, "xyzc")
numbers = itertools.count()


def func(variables: Any, value: Any) -> Any:
    result = hl.Func(f"stage{next(numbers)}")
    result[variables] = value
    return result


def total(variables: Any, term: Any) -> Any:
    """A sum as a stage of its own, which leaves an autoscheduler more freedom than `hl.sum`."""
    result = func(variables, hl.cast(term.type(), 0))
    result[variables] += term
    return result


def steps(*extents: int) -> Any:
    return hl.RDom([(0, extent) for extent in extents])


def product(a: Any, b: Any, depth: int) -> Any:
    k = steps(depth).x
    return total((x, y), a[k, y] * b[x, k])


def matmul(size: Sizes, a: Any, b: Any) -> Any:
    # With a stage after it, a tile of the sums can stay in registers.
    return func((x, y), product(a, b, size.k)[x, y])


def linear_gelu(size: Sizes, a: Any, w: Any, bias: Any) -> Any:
    k = steps(size.k).x
    v = total((x, y), a[k, y] * w[k, x])[x, y] + bias[x]
    u = hl.f32(0.7978845608) * (v + hl.f32(0.044715) * v * v * v)
    # Halide computes `exp` in vectors, but not `tanh`.
    return func((x, y), v / (1 + hl.exp(-2 * u)))


def mm2(size: Sizes, alpha: Any, beta: Any, a: Any, b: Any, right: Any, d: Any) -> Any:
    left = func((x, y), alpha * product(a, b, size.k)[x, y])
    return func((x, y), beta * d[x, y] + product(left, right, size.n)[x, y])


def qgemm(size: Sizes, a: Any, b: Any, bias: Any, scale: Any) -> Any:
    k = steps(size.k).x
    sums = total((x, y), hl.i32(a[k, y]) * hl.i32(b[x, k]))
    scaled = hl.floor(hl.f32(sums[x, y] + bias[x]) * scale[x] + 0.5)
    return func((x, y), hl.i8(hl.clamp(scaled, -128, 127)))


def conv_nchw(size: Sizes, image: Any, f: Any) -> Any:
    # With a stride of 2, only the top and the left of the padding are read.
    pixel = image[hl.max(x, 0), hl.max(y, 0), c]
    padded = func((x, y, c), hl.select((x < 0) | (y < 0), 0, hl.likely(pixel)))
    r = steps(3, 3, size.ci)
    sums = total((x, y, c), padded[2 * x + r.x - 1, 2 * y + r.y - 1, r.z] * f[r.x, r.y, r.z, c])
    return func((x, y, c), sums[x, y, c])


def dwconv(size: Sizes, image: Any, f: Any) -> Any:
    bounds = [(hl.Expr(), hl.Expr()), (0, size.w), (0, size.h)]
    padded = hl.BoundaryConditions.constant_exterior(image, 0, bounds)
    terms = (padded[c, x + i - 1, y + j - 1] * f[c, i, j] for j in range(3) for i in range(3))
    return func((c, x, y), sum(terms))


def softmax_of(rows: Any, length: int) -> Any:
    j = steps(length).x
    top = func(y, hl.f32(-1e30))
    top[y] = hl.max(top[y], rows[j, y])
    e = func((x, y), hl.exp(rows[x, y] - top[y]))
    return func((x, y), e[x, y] / total(y, hl.f32(e[j, y]))[y])


def softmax(size: Sizes, rows: Any) -> Any:
    return softmax_of(rows, size.n)


def causal(size: Sizes, q: Any, k: Any, v: Any) -> Any:
    p = steps(size.d).x
    scores = total((x, y), q[p, y] * k[p, x])[x, y] / hl.f32(size.d**0.5)
    weights = softmax_of(func((x, y), hl.select(x <= y, scores, hl.f32(-1e30))), size.t)
    return func((x, y), product(weights, v, size.t)[x, y])


def rmsnorm(size: Sizes, rows: Any, gain: Any) -> Any:
    j = steps(size.n).x
    squares = total(y, rows[j, y] * rows[j, y])
    scale = func(y, 1 / hl.sqrt(squares[y] / size.n + hl.f32(1e-6)))
    return func((x, y), rows[x, y] * scale[y] * gain[x])


def atax(size: Sizes, a: Any, v: Any) -> Any:
    i, j = steps(size.m).x, steps(size.n).x
    inner = total(y, a[j, y] * v[j])
    return func(x, total(x, a[x, i] * inner[i])[x])


def bicg(size: Sizes, a: Any, p: Any, r: Any) -> Any:
    i, j = steps(size.m).x, steps(size.n).x
    return [func(x, total(x, r[i] * a[x, i])[x]), func(y, total(y, a[j, y] * p[j])[y])]


def covariance(size: Sizes, data: Any) -> Any:
    i = steps(size.n).x
    mean = func(x, total(x, hl.f32(data[x, i]))[x] / size.n)
    centred = func((x, y), data[x, y] - mean[x])
    return func((x, y), total((x, y), centred[y, i] * centred[x, i])[x, y] / (size.n - 1))


def syrk(size: Sizes, alpha: Any, beta: Any, a: Any, old: Any) -> Any:
    k = steps(size.k).x
    sums = total((x, y), a[k, y] * a[k, x])
    return func((x, y), hl.select(x <= y, beta * old[x, y] + alpha * sums[x, y], old[x, y]))


def nbody(size: Sizes, xs: Any, ys: Any, zs: Any, mass: Any) -> Any:
    j = steps(size.n).x
    deltas = [v[j] - v[x] for v in (xs, ys, zs)]
    r2 = sum(d * d for d in deltas) + hl.f32(0.01)
    pull = mass[j] / (r2 * hl.sqrt(r2))
    sums = func(x, (hl.f32(0),) * 3)
    sums[x] = tuple(sums[x][axis] + pull * d for axis, d in enumerate(deltas))
    return func(x, tuple(sums[x][axis] for axis in range(3)))


def gradients(g: Any) -> tuple[Any, Any]:
    across = [g[x + 2, y + d] - g[x, y + d] for d in range(3)]
    down = [g[x + d, y + 2] - g[x + d, y] for d in range(3)]
    return across[0] + 2 * across[1] + across[2], down[0] + 2 * down[1] + down[2]


def sobel(_: Sizes, image: Any) -> Any:
    padded = hl.BoundaryConditions.repeat_edge(image)
    gx, gy = gradients(func((x, y), hl.i16(padded[x - 1, y - 1])))
    return func((x, y), hl.u8(hl.min(hl.abs(gx) + hl.abs(gy), 255)))


def brightness(red: Any, green: Any, blue: Any) -> Any:
    return hl.f32(0.299) * red + hl.f32(0.587) * green + hl.f32(0.114) * blue


def harris(_: Sizes, rgb: Any) -> Any:
    def box(a: Any, b: Any) -> Any:
        p = func((x, y), a[x, y] * b[x, y])
        return sum(p[x + i, y + j] for j in range(3) for i in range(3))

    g = func((x, y), brightness(*(hl.f32(rgb[i, x, y]) for i in range(3))) / 256)
    ix, iy = (func((x, y), gradient) for gradient in gradients(g))
    xx, xy, yy = box(ix, ix), box(ix, iy), box(iy, iy)
    return func((x, y), xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))


def unsharp(_: Sizes, image: Any) -> Any:
    taps = list(enumerate(hl.f32(tap / 16) for tap in (1, 4, 6, 4, 1)))
    g = func((x, y), brightness(*(image[x, y, i] for i in range(3))))
    rows = func((x, y), sum(tap * g[x, y + d] for d, tap in taps))
    blurred, centre = sum(tap * rows[x + d, y] for d, tap in taps), g[x + 2, y + 2]
    ratio = func((x, y), (2 * centre - blurred) / centre)
    return func((x, y, c), ratio[x, y] * image[x + 2, y + 2, c])


def gray(_: Sizes, rgb: Any) -> Any:
    red, green, blue = (hl.u16(rgb[i, x, y]) for i in range(3))
    return func((x, y), hl.u8((77 * red + 150 * green + 29 * blue + 128) >> 8))


def maxpool(_: Sizes, image: Any) -> Any:
    block = (image[2 * x + i, 2 * y + j, c] for j in range(2) for i in range(2))
    return func((x, y, c), hl.max(*block))


def rope(_: Sizes, v: Any, cos: Any, sin: Any) -> Any:
    a, b = v[0, x, y, z], v[1, x, y, z]
    turned = hl.select(c == 0, a * cos[x, z] - b * sin[x, z], a * sin[x, z] + b * cos[x, z])
    return func((c, x, y, z), turned)


def rope_half(size: Sizes, v: Any, cos: Any, sin: Any) -> Any:
    i = x % size.d
    a, b = v[i, y, z], v[i + size.d, y, z]
    turned = hl.select(x < size.d, a * cos[i, z] - b * sin[i, z], a * sin[i, z] + b * cos[i, z])
    return func((x, y, z), turned)


def transp(_: Sizes, a: Any) -> Any:
    # The stage between lets an autoscheduler load a tile along its rows.
    return func((x, y), func((x, y), a[x, y])[y, x])


# Each takes the sizes and the inputs, and gives the result's Func, or a list of them.
ALGORITHMS: dict[str, Callable[..., Any]] = {
    algorithm.__name__: algorithm
    for algorithm in (
        *(matmul, linear_gelu, mm2, qgemm, conv_nchw, dwconv, causal, softmax, rmsnorm, atax, bicg),
        *(covariance, syrk, nbody, sobel, harris, unsharp, gray, maxpool, rope, rope_half, transp),
    )
}
