"""Our code's loops and tiles in TVM. On one thread they have no parallel loop."""

import functools
import os
from typing import Any

import tvm
from tvm import te

from bench.kernels.workloads import REGISTER_COLUMNS, VERSIONS, columns_of
from bench.timing import Array, Contender

# Or TVM pins this thread to one core, for the other contenders too.
os.environ["TVM_BIND_THREADS"] = "0"
# A short spin leaves the next contender its cores.
os.environ.setdefault("TVM_THREAD_POOL_SPIN_COUNT", "10000")


def schedule_of(*tensors: Any) -> Any:
    return tvm.s_tir.Schedule(te.create_prim_func(tensors))


def contender(schedule: Any, threads: int, *arrays: Array) -> Contender:
    if threads > 1:
        os.environ["TVM_NUM_THREADS"] = str(threads)
    target = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()}
    module = tvm.compile(schedule.mod, target=tvm.target.Target(target)).jit()
    return functools.partial(module["main"], *map(tvm.runtime.from_dlpack, arrays))


def published(version: str, a: Any, b: Any, threads: int) -> Any:
    def has(step: str) -> bool:
        return list(VERSIONS).index(version) >= list(VERSIONS).index(step)

    (m, depth), n = a.shape, b.shape[1]
    k, nr = te.reduce_axis((0, depth)), columns_of(version)
    packed = te.compute((n // nr, depth, nr), lambda jo, z, ji: b[z, jo * nr + ji], "packed")

    def element(i: Any, j: Any) -> Any:
        other = packed[j // nr, k, j % nr] if has("array-packing") else b[k, j]
        return te.sum(a[i, k] * other, k)

    s = schedule_of(a, b, te.compute((m, n), element, "product"))
    if not has("blocking"):
        return s
    product = s.get_sblock("product")
    i, j, z = s.get_loops(product)
    (io, ii), (jo, ji), (ko, ki) = (s.split(v, [None, by]) for v, by in ((i, 32), (j, nr), (z, 4)))
    s.reorder(io, jo, ko, *([ii, ki] if has("loop-perm") else [ki, ii]), ji)
    # Each tile accumulates in a buffer of its own, as in our code.
    copy = s.cache_write(product, 0, "local")
    s.reverse_compute_at(copy, jo)
    s.vectorize(s.get_loops(copy)[-1])
    if has("vectorization"):
        s.vectorize(ji)
    if has("array-packing"):
        panels, _, lanes = s.get_loops(s.get_sblock("packed"))
        s.vectorize(lanes)
        if threads > 1:
            s.parallel(panels)
    if has("cache-blocks"):
        s.unroll(ki)
    if has("parallel") and threads > 1:
        s.parallel(io)
    s.decompose_reduction(product, ko)
    return s


def blis(a: Any, b: Any, threads: int) -> Any:
    m, depth, n = int(a.shape[0]), int(a.shape[1]), int(b.shape[1])
    mr, nr = 6, REGISTER_COLUMNS
    mc, kc, nc = 96, min(256, depth), min(1024, -(-n // nr) * nr)
    blocks, rows, columns = -(-depth // kc), -(-m // mc) * mc // mr, -(-n // nc) * nc // nr
    step, block = te.reduce_axis((0, kc)), te.reduce_axis((0, blocks))

    def padded(tensor: Any, i: Any, j: Any) -> Any:
        """Partial tiles are packed with zeros, as BLIS packs them."""
        return te.if_then_else(te.all(i < tensor.shape[0], j < tensor.shape[1]), tensor[i, j], 0.0)

    pa = te.compute(
        (blocks, rows, kc, mr), lambda z, io, k, i: padded(a, io * mr + i, z * kc + k), "pa"
    )
    pb = te.compute(
        (blocks, columns, kc, nr), lambda z, jo, k, j: padded(b, z * kc + k, jo * nr + j), "pb"
    )
    tiles = te.compute(
        (blocks, rows, columns, mr, nr),
        lambda z, io, jo, i, j: te.sum(pa[z, io, step, i] * pb[z, jo, step, j], step),
        "tile",
    )
    product = te.compute(
        (m, n),
        lambda i, j: te.sum(tiles[block, i // mr, j // nr, i % mr, j % nr], block),
        "product",
    )
    s = schedule_of(a, b, product)
    update, tile, pack_a, pack_b = map(s.get_sblock, ("product", "tile", "pa", "pb"))
    i, j, z = s.get_loops(update)
    io, im, ii = s.split(i, [None, mc // mr, mr])
    jo, jm, ji = s.split(j, [None, nc // nr, nr])
    s.reorder(jo, z, io, jm, im, ii, ji)
    s.compute_at(tile, im)
    s.compute_at(pack_a, io)
    s.compute_at(pack_b, z)
    s.set_scope(tile, 0, "local")
    *_, row, lane, k = s.get_loops(tile)
    s.reorder(k, row, lane)
    for loop in (row, ii, s.get_loops(pack_a)[-1]):
        s.unroll(loop)
    for loop in (lane, ji, s.get_loops(pack_b)[-1]):
        s.vectorize(loop)
    if threads > 1:
        s.parallel(io)
        s.parallel(s.get_loops(pack_b)[-3])
    s.decompose_reduction(tile, k)
    return s


def matmul(out: Array, a: Array, b: Array, threads: int, schedule: str) -> Contender:
    left, right = te.placeholder(a.shape), te.placeholder(b.shape)
    if schedule == "blis":
        return contender(blis(left, right, threads), threads, a, b, out)
    return contender(published(schedule, left, right, threads), threads, a, b, out)


def conv(out: Array, image: Array, weights: Array, threads: int, schedule: str) -> Contender:
    pixels, taps = te.placeholder(image.shape), te.placeholder(weights.shape)
    dy, dx, c = axes = [te.reduce_axis((0, extent)) for extent in weights.shape[:3]]
    result = te.compute(
        out.shape,
        lambda y, x, o: te.sum(pixels[y + dy, x + dx, c] * taps[dy, dx, c, o], axes),
        "sum",
    )
    s = schedule_of(pixels, taps, result)
    total = s.get_sblock("sum")
    y, x, o, *steps = s.get_loops(total)
    (xo, xi), (oo, oi) = s.split(x, [None, 4]), s.split(o, [None, REGISTER_COLUMNS])
    s.reorder(xo, oo, *steps, xi, oi)
    copy = s.cache_write(total, 0, "local")
    s.reverse_compute_at(copy, oo)
    for stage in (total, copy):
        s.unroll(s.get_loops(stage)[-2])
        s.vectorize(s.get_loops(stage)[-1])
    if threads > 1:
        s.parallel(y)
    s.decompose_reduction(total, steps[0])
    return contender(s, threads, image, weights, out)


def dot(out: Array, xs: Array, ys: Array, threads: int, schedule: str) -> Contender:
    left, right = te.placeholder(xs.shape), te.placeholder(ys.shape)
    k = te.reduce_axis((0, len(xs)))
    s = schedule_of(left, right, te.compute((), lambda: te.sum(left[k] * right[k], k), "sum"))
    _, inner = s.split(s.get_loops(s.get_sblock("sum"))[0], [None, 32])
    lanes = s.rfactor(inner, 0)
    steps, lane = s.get_loops(lanes)
    s.vectorize(lane)
    s.decompose_reduction(lanes, steps)
    return contender(s, threads, xs, ys, out)
