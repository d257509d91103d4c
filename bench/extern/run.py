"""Code that calls externs, beside the same without them and beside oneDNN."""

import argparse
import ctypes
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import openblas, timing
from bench.common import EXAMPLES, SKETCHSAT, Failed, Table, Word, figure, machine, run

EXTERN = EXAMPLES / "extern"
SIZES = [256, 1000, 1024]
# `mapSeq` keeps two tiles from being paired, which would make it another nest.
NESTS = {
    "extern": "map m/6: tile",
    "the same nest": "mapSeq m/6: reduceSeq k: mapUnroll 6: mapVec 16: ?",
    "with tiles paired": "map m/6: reduceSeq k: mapUnroll 6: mapVec 16: ?",
}
WITH_BLAS = {
    "kernels/mm2": "m=800,n=900,k=1100,l=1200",
    "kernels/covariance": "m=1200,n=1400",
    "kernels/atax": "m=1900,n=2100",
    "tensor/batched": "p=32,m=200,n=200,k=200",
    "polybench/gemm": "m=1000,n=1100,k=1200",
    "polybench/3mm": "m=800,n=900,k=1000,l=1100,q=1200",
}


def one_dnn(out: timing.AnyArray, a: timing.AnyArray, b: timing.AnyArray) -> timing.Contender:
    """The product alone, into 32 bits."""
    (m, k), n = a.shape, b.shape[1]
    size, zero = ctypes.c_int64, ctypes.c_int8(0)
    arguments = (
        *(ctypes.c_char(letter) for letter in b"NNF"),
        *(size(m), size(n), size(k), ctypes.c_float(1)),
        *(timing.pointer(a), size(k), zero, timing.pointer(b), size(n), zero),
        *(ctypes.c_float(0), timing.pointer(out), size(n), ctypes.byref(ctypes.c_int32(0))),
    )
    gemm = ctypes.CDLL("libdnnl.so.2").dnnl_gemm_s8s8s32
    return lambda: gemm(*arguments)


def best_times(contenders: dict[str, timing.Contender], seconds: float) -> list[float]:
    first = {name: timing.best_seconds(each, 0) for name, each in contenders.items()}
    return list(timing.take_turns(contenders, first, seconds).values())


def bytes_table(seconds: float) -> None:
    isa = os.environ.get("ONEDNN_MAX_CPU_ISA", "all that it finds")
    headings = ["m = n = k", "--auto", "with int8.rules", "oneDNN", "gain"]
    table = Table(f"qgemm, in 10⁹ operations a second; oneDNN's instructions: {isa}", headings)
    random = np.random.default_rng(1)
    for n in SIZES:
        a, b = random.integers(-128, 128, (2, n, n), dtype=np.int8)
        inputs = [a, b, np.zeros(n, np.int32), np.full(n, 2.0**-14, np.float32)]
        outs, sums = np.zeros((2, n, n), np.int8), np.zeros((n, n), np.int32)
        auto: list[Word] = [EXAMPLES / "kernels/qgemm.rise", "--auto", "--cores", "1"]
        auto += ["--estimate", f"m={n},n={n},k={n}"]
        rules: list[Word] = ["--rules", EXTERN / "int8.rules"]
        contenders = {
            "without": timing.sketchsat(auto, outs[0], [n] * 3, inputs, 1),
            "with": timing.sketchsat(auto + rules, outs[1], [n] * 3, inputs, 1),
            "oneDNN": one_dnn(sums, a, b),
        }
        times = best_times(contenders, seconds)
        wanted = np.clip(np.floor(sums * 2.0**-14 + 0.5), -128, 127)
        if not (outs == wanted).all():
            raise Failed("the three results differ")
        table.row([n, *(figure(2e-9 * n**3 / each) for each in times), figure(times[0] / times[1])])


def tile_table(seconds: float) -> None:
    table = Table("Matmul through tiles of 6 by 16, in GFLOP/s", ["m = n = k", *NESTS])
    for n in SIZES:
        a, b = timing.random(n, n, seed=1), timing.random(n, n, seed=2)
        outs = [timing.zeros(n, n) for _ in NESTS]
        contenders = {}
        with tempfile.TemporaryDirectory() as folder:
            for (name, nest), out in zip(NESTS.items(), outs, strict=True):
                sketch = Path(folder, "nest.sketch")
                sketch.write_text(f"map n/16: store {{ map k: mapVec 16: b }} {nest}")
                files: list[Word] = [EXAMPLES / "kernels/matmul.rise", sketch]
                files += ["--rules", EXTERN / "tile.rules"]
                contenders[name] = timing.sketchsat(files, out, [n] * 3, [a, b], 1)
        times = best_times(contenders, seconds)
        if not all(timing.close(out, a.astype(np.float64) @ b) for out in outs):
            raise Failed("a result is wrong")
        table.row([n, *(figure(2e-9 * n**3 / each) for each in times)])


def milliseconds(words: Sequence[Word]) -> float:
    line = run(SKETCHSAT, "run", *words, "--bench", env={"LDLIBS": "-lopenblas"})
    value, unit = line.split("time: ")[1].split()[:2]
    return float(value) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit.strip(",")]


def blas_table() -> None:
    headings = ["program", "own loops", "all calls", "--auto with blas.rules", "which calls"]
    table = Table(f"Milliseconds, with {openblas.describe()}", headings, first_width=18)
    with tempfile.TemporaryDirectory() as folder:
        # At no cost, each call that is found is made.
        free = Path(folder, "free.rules")
        text = (EXTERN / "blas.rules").read_text().replace('"blas.h"', f'"{EXTERN / "blas.h"}"')
        free.write_text(text.replace("/ vector_bytes", "/ vector_bytes / 100"))
        for name, sizes in WITH_BLAS.items():
            auto: list[Word] = [EXAMPLES / f"{name}.rise", "--auto", "--cores=1", "--size", sizes]
            chosen: list[Word] = [*auto, "--rules", EXTERN / "blas.rules"]
            words = run(SKETCHSAT, "opt", *chosen, "--emit", "sketch").replace(";", " ").split()
            times = map(milliseconds, [auto, [*auto, "--rules", free], chosen])
            table.row([name, *map(figure, times), " ".join(w for w in words if "gem" in w) or "-"])


def main() -> None:
    tables = ["bytes", "tile", "blas"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"the tables, by default all: {' '.join(tables)}")
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing, for each cell")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    openblas.set_environment()
    print(f"{machine()}; one thread")
    wanted = timing.chosen_rows(options.rows, tables)
    if "bytes" in wanted:
        bytes_table(options.seconds)
    if "tile" in wanted:
        tile_table(options.seconds)
    if "blas" in wanted:
        blas_table()


if __name__ == "__main__":
    main()
