"""f32 and f16 matmul beside cuBLAS, and a row softmax beside a copy, on an NVIDIA GPU."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.common import EXAMPLES, SKETCHSAT, Failed, Table, figure, run

KERNELS = {
    "matmul": ("matmul/matmul.rise", "cuda/fast-matmul.sketch"),
    "half_matmul": ("cuda/half.rise", "cuda/fast-half-matmul.sketch"),
    "softmax": ("tensor/softmax.rise", "cuda/fast-softmax.sketch"),
}
# Code for the A100 and the H100; the driver compiles it for any later GPU.
ARCHITECTURES = [
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_90,code=[sm_90,compute_90]",
]
NO_GPU = 3


def build(nvcc: str, folder: Path, auto: bool) -> Path:
    sources = [Path(__file__).with_name("race.cu")]
    for name, (program, sketch) in KERNELS.items():
        loops = "--auto" if auto else EXAMPLES / sketch
        sources.append(folder / f"{name}.cu")
        opt = (SKETCHSAT, "opt", EXAMPLES / program, loops, "--target", "cuda", "--name", name)
        run(*opt, "-o", sources[-1])
        run(*opt, "--emit", "header", "-o", folder / f"{name}.h")
    libraries = Path(nvcc).resolve().parents[1] / "lib64"
    linking = ("-lcublas", "-Xlinker", f"-rpath={libraries}")
    run(nvcc, "-O3", *ARCHITECTURES, f"-I{folder}", *sources, "-o", folder / "race", *linking)
    return folder / "race"


def report(output: str, n: int) -> None:
    device, *races = output.splitlines()
    print(device)
    rows = {
        "f32": ("f32 matmul, TFLOP/s", "cuBLAS", 2e-12 * n**3),
        "f16": ("f16 matmul, TFLOP/s", "cuBLAS", 2e-12 * n**3),
        "softmax": ("row softmax, GB/s", "a copy", 2e-9 * 4 * 4 * n**2),
    }
    table = Table(f"n = {n}", ["kernel", "Sketchsat", "peer", "which is", "ratio"], 20)
    for name, ours, theirs in map(str.split, races):
        title, peer, work = rows[name]
        speeds = [work / float(ours), work / float(theirs)]
        table.row([title, *map(figure, speeds), peer, figure(speeds[0] / speeds[1])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096, help="the side of the matrices")
    parser.add_argument("--auto", action="store_true", help="take auto's loops, not the sketches")
    options = parser.parse_args()
    nvcc = shutil.which(os.environ.get("NVCC", "nvcc")) or shutil.which("/usr/local/cuda/bin/nvcc")
    if nvcc is None:
        print("Nothing was measured: this takes the CUDA toolkit, and nvcc is not on the path.")
        return
    with tempfile.TemporaryDirectory() as folder:
        race = build(nvcc, Path(folder), options.auto)
        done = subprocess.run([race, str(options.size)], capture_output=True, text=True)
    if done.returncode == NO_GPU:
        print(f"There is no GPU: {done.stderr.strip()}.")
        print("The benchmark was compiled and linked, but nothing was measured.")
    elif done.returncode != 0:
        raise Failed(done.stderr.strip() or f"the race exited with {done.returncode}")
    else:
        report(done.stdout, options.size)


if __name__ == "__main__":
    main()
