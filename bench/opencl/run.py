"""Matmul from the OpenCL sketches beside CLBlast, on one device and on data that stays there."""

import argparse
import ctypes
import tempfile
from collections.abc import Sequence
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path

from bench import timing
from bench.common import EXAMPLES, SKETCHSAT, Table, Word, figure, machine, run
from bench.kernels.workloads import MATMUL, matmul
from bench.opencl.device import Device, check

SKETCHES = ["global", "tiled", "packed", "tuned"]
SHAPES = {"1024": (1024, 1024, 1024), "1001": (1001, 1001, 1001), "256": (256, 256, 256)}
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def ours(
    files: Sequence[Word], device: Device, sizes: Sequence[int], buffers: Sequence[c_void_p]
) -> timing.Contender:
    with tempfile.TemporaryDirectory() as folder:
        code, shared = Path(folder, "host.c"), Path(folder, "host.so")
        run(SKETCHSAT, "opt", MATMUL, *files, "--emit", "opencl-host", "-o", code)
        run("gcc", "-O2", "-shared", "-fPIC", code, "-o", shared, "-lOpenCL")
        enqueue = ctypes.CDLL(str(shared)).matmul_enqueue
    out, a, b = buffers
    return lambda: check("matmul", enqueue(device.queue, out, *map(c_int64, sizes), a, b))


def clblast(device: Device, sizes: Sequence[int], buffers: Sequence[c_void_p]) -> timing.Contender:
    gemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    m, n, k = map(c_size_t, sizes)
    (out, a, b), start = buffers, c_size_t(0)
    shape = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, m, n, k)
    operands = (c_float(1), a, start, k, b, start, n, c_float(0), out, start, n)
    return lambda: check("CLBlastSgemm", gemm(*shape, *operands, byref(device.queue), None))


def speeds(
    device: Device, sizes: tuple[int, int, int], sketches: dict[str, list[Word]], seconds: float
) -> list[float | None]:
    """The GFLOP/s of each sketch and then of CLBlast, from the call until the queue is empty."""
    work = matmul(*sizes)
    inputs = [device.upload(array) for array in work.inputs]
    results = {name: device.upload(work.out) for name in [*sketches, "CLBlast"]}

    def make(name: str) -> timing.Contender:
        buffers = [results[name], *inputs]
        maker = partial(ours, sketches[name]) if name in sketches else clblast
        enqueue = maker(device, sizes, buffers)

        def call() -> None:
            enqueue()
            device.finish()

        call()  # builds the kernels
        return call

    def is_right(name: str) -> bool:
        device.download(results[name], work.out)
        return work.is_right(name)

    makers: dict[str, timing.Maker] = {name: partial(make, name) for name in results}
    times = timing.race(makers, work.out, is_right, seconds)
    return [work.flops / times[name] / 1e9 if name in times else None for name in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {' '.join(SHAPES)}")
    timing.add_flags(parser)
    options = parser.parse_args()
    files = (
        [options.sketch] if options.sketch else [EXAMPLES / f"opencl/{s}.sketch" for s in SKETCHES]
    )
    sketches = {file.stem: [file, *options.flags] for file in files}

    device = Device()
    print(f"{machine()}; {device.name}")
    table = Table("f32 matmul, GFLOP/s", ["size", *sketches, "CLBlast"])
    for name in timing.chosen_rows(options.rows, list(SHAPES)):
        row = speeds(device, SHAPES[name], sketches, options.seconds)
        table.row([f"{name}³", *map(figure, row)])


if __name__ == "__main__":
    main()
