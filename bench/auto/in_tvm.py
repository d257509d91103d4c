"""Some of the kernels in TVM, tuned by its MetaSchedule."""

import importlib
import logging
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import tvm
from tvm import te
from tvm.s_tir import meta_schedule

from bench.auto.contest import Entry
from bench.auto.kernels import Kernel, Sizes
from bench.auto.problem import Problem
from bench.common import Failed
from bench.kernels.in_tvm import contender


def matmul(size: Sizes, a: Any, b: Any) -> Any:
    k = te.reduce_axis((0, size.k))
    return te.compute((size.m, size.n), lambda i, j: te.sum(a[i, k] * b[k, j], k), "product")


def conv_nchw(size: Sizes, image: Any, f: Any) -> Any:
    def pixel(c: Any, y: Any, x: Any) -> Any:
        return te.if_then_else(te.all(y > 0, x > 0), image[c, y - 1, x - 1], 0.0)

    padded = te.compute((size.ci, 2 * size.h + 1, 2 * size.w + 1), pixel, "padded")
    c, dy, dx = axes = [te.reduce_axis((0, extent)) for extent in (size.ci, 3, 3)]
    return te.compute(
        (size.co, size.h, size.w),
        lambda o, y, x: te.sum(padded[c, 2 * y + dy, 2 * x + dx] * f[o, c, dy, dx], axes),
        "sums",
    )


def softmax(size: Sizes, rows: Any) -> Any:
    p, q = te.reduce_axis((0, size.n)), te.reduce_axis((0, size.n))
    top = te.compute((size.m,), lambda i: te.max(rows[i, p], p), "top")
    e = te.compute(rows.shape, lambda i, j: te.exp(rows[i, j] - top[i]), "e")
    total = te.compute((size.m,), lambda i: te.sum(e[i, q], q), "total")
    return te.compute(rows.shape, lambda i, j: e[i, j] / total[i], "shares")


ALGORITHMS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (matmul, conv_nchw, softmax)}


def entry(kernel: Kernel, threads: int, trials: int) -> Entry | None:
    if kernel.stem not in ALGORITHMS:
        return None
    example = Problem(kernel, kernel.large)
    inputs = [te.placeholder(array.shape) for array in example.inputs]
    function = te.create_prim_func([*inputs, ALGORITHMS[kernel.stem](example.sizes, *inputs)])
    processor = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": processor, "num-cores": threads})
    logging.disable(logging.WARNING)
    # This takes 10 s, so it is not counted, and is kept from the workers, which need none of it.
    importlib.import_module("tvm.s_tir.tensor_intrin")
    builder = meta_schedule.builder.LocalBuilder(
        f_build=lambda module, target, _: tvm.tirx.build(module, target=target)
    )
    settings = {
        "builder": builder,
        # Two rounds at least, so that its cost model learns from one and steers the next.
        "num_trials_per_iter": min(64, -(-trials // 2)),
        # To breed its usual 512 schedules takes far longer than a few trials do.
        "strategy": meta_schedule.search_strategy.EvolutionarySearch(
            population_size=min(512, max(64, 2 * trials))
        ),
        "num_tuning_cores": len(os.sched_getaffinity(0)),
        "seed": 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        found = meta_schedule.tune_tir(function, target, folder, trials, **settings)
        seconds = time.perf_counter() - start
        schedule = meta_schedule.tir_integration.compile_tir(found, function, target)
    if schedule is None:
        raise Failed("none of its trials ran")
    return Entry(lambda p: contender(schedule, threads, *p.inputs, *p.results), seconds)
