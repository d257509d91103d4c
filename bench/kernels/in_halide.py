"""Our code's loops and tiles in Halide. On one thread they have no parallel loop."""

from typing import Any

import halide as hl

from bench.halide_jit import contender, parameters
from bench.kernels.workloads import REGISTER_COLUMNS, VERSIONS, columns_of
from bench.timing import Array, Contender

x, y, z, xo, yo, xm, ym, xi, yi = map(hl.Var, ("x", "y", "z", "xo", "yo", "xm", "ym", "xi", "yi"))
ko, ki = hl.RVar("ko"), hl.RVar("ki")


def published(version: str, a: Any, b: Any, depth: int, threads: int) -> Any:
    def has(step: str) -> bool:
        return list(VERSIONS).index(version) >= list(VERSIONS).index(step)

    k, columns = hl.RDom([(0, depth)]), columns_of(version)
    packed, product, result = hl.Func("packed"), hl.Func("product"), hl.Func("result")
    packed[xi, y, xo] = b[xo * columns + xi, y]
    product[x, y] = hl.f32(0)
    product[x, y] += a[k.x, y] * (
        packed[x % columns, k.x, x // columns] if has("array-packing") else b[x, k.x]
    )
    result[x, y] = product[x, y]
    if not has("blocking"):
        return result
    # Each tile accumulates in a buffer of its own, as in our code.
    result.tile(x, y, xo, yo, xi, yi, columns, 32).vectorize(xi)
    update = product.compute_at(result, xo).vectorize(x, columns).update().split(k.x, ko, ki, 4)
    update.reorder(*([x, ki, y, ko] if has("loop-perm") else [x, y, ki, ko]))
    if has("vectorization"):
        update.vectorize(x, columns)
    if has("array-packing"):
        packed.compute_root().bound(xi, 0, columns).vectorize(xi)
        if threads > 1:
            packed.parallel(xo)
    if has("cache-blocks"):
        update.unroll(ki)
    if has("parallel") and threads > 1:
        result.parallel(yo)
    return result


def blis(a: Any, b: Any, m: int, n: int, depth: int, threads: int) -> Any:
    mr, nr = 6, REGISTER_COLUMNS
    mc, kc, nc = 96, min(256, depth), min(1024, -(-n // nr) * nr)
    step, block = hl.RDom([(0, kc)]), hl.RDom([(0, -(-depth // kc))])
    packed_a, packed_b, tile, result = (hl.Func(name) for name in ("pa", "pb", "tile", "result"))
    # Partial tiles are packed with zeros, as BLIS packs them.
    padded = hl.BoundaryConditions.constant_exterior
    packed_a[yi, z, yo] = padded(a, 0, [(0, depth), (0, m)])[z, yo * mr + yi]
    packed_b[xi, z, xo] = padded(b, 0, [(0, n), (0, depth)])[xo * nr + xi, z]
    k = z * kc + step.x
    tile[xi, yi, xo, yo, z] = hl.f32(0)
    tile[xi, yi, xo, yo, z] += packed_a[yi, k, yo] * packed_b[xi, k, xo]
    result[x, y] = hl.f32(0)
    result[x, y] += tile[x % nr, y % mr, x // nr, y // mr, block.x]

    guarded = hl.TailStrategy.GuardWithIf
    update = result.vectorize(x, nr).update().tile(x, y, xm, ym, xi, yi, nr, mr, guarded)
    update.tile(xm, ym, xo, yo, xm, ym, nc // nr, mc // mr, guarded)
    update.reorder(xi, yi, ym, xm, yo, block.x, xo).vectorize(xi).unroll(yi)
    tile.compute_at(result, ym).bound(xi, 0, nr).bound(yi, 0, mr).vectorize(xi).unroll(yi)
    tile.update().reorder(xi, yi, step.x).vectorize(xi).unroll(yi)
    packed_a.compute_at(result, yo).bound(yi, 0, mr).unroll(yi)
    packed_b.compute_at(result, block.x).bound(xi, 0, nr).vectorize(xi)
    if threads > 1:
        result.parallel(y, mc, guarded)
        update.parallel(yo)
        packed_b.parallel(xo)
    return result


def matmul(out: Array, a: Array, b: Array, threads: int, schedule: str) -> Contender:
    images = parameters(a, b)
    (m, depth), n = a.shape, b.shape[1]
    if schedule == "blis":
        result = blis(images[0], images[1], m, n, depth, threads)
    else:
        result = published(schedule, images[0], images[1], depth, threads)
    return contender(result, images, out, (a, b))


def conv(out: Array, image: Array, weights: Array, threads: int, schedule: str) -> Contender:
    pixels, taps = images = parameters(image, weights)
    r = hl.RDom([(0, image.shape[2]), (0, 3), (0, 3)])
    total, result = hl.Func("total"), hl.Func("result")
    total[z, x, y] = hl.f32(0)
    total[z, x, y] += pixels[r.x, x + r.y, y + r.z] * taps[z, r.x, r.y, r.z]
    result[z, x, y] = total[z, x, y]
    result.tile(z, x, xm, xo, xi, yi, REGISTER_COLUMNS, 4).vectorize(xi).unroll(yi)
    total.compute_at(result, xm).vectorize(z).unroll(x)
    total.update().reorder(z, x, r.x, r.y, r.z).vectorize(z).unroll(x)
    if threads > 1:
        result.parallel(y)
    return contender(result, images, out, (image, weights))


def dot(out: Array, xs: Array, ys: Array, threads: int, schedule: str) -> Contender:
    left, right = images = parameters(xs, ys)
    r = hl.RDom([(0, len(xs))])
    result = hl.Func("result")
    result[()] = hl.f32(0)
    result[()] += left[r.x] * right[r.x]
    lanes = result.update().split(r.x, ko, ki, 32).rfactor(ki, x)
    lanes.compute_root().vectorize(x).update().reorder(x, ko).vectorize(x)
    return contender(result, images, out, (xs, ys))
