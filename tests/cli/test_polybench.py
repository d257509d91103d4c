"""The programs of examples/polybench, and the plain C that they are timed beside, against NumPy."""

import numpy as np
import pytest

from bench.polybench import peers
from bench.polybench.kernels import KERNELS
from bench.polybench.problem import Problem, agrees


@pytest.fixture(params=KERNELS)
def problem(request, build):
    kernel = KERNELS[request.param]
    return Problem(kernel, kernel.small, build / "bin" / "sketchsat")


def test_every_program_is_listed(root):
    assert {path.stem for path in root.glob("examples/polybench/*.rise")} == set(KERNELS)
    assert len(KERNELS) == 30


@pytest.mark.parametrize("auto", [False, True], ids=["written", "auto"])
def test_the_program(sketchsat, problem, auto):
    kernel = problem.kernel
    words = f"run examples/polybench/{kernel.name}.rise --size {kernel.small}"
    if auto:
        words += f" --auto --cores 2 --estimate {kernel.large}"
    for name, value in problem.inputs.items():
        np.save(name, value)
        words += f" --in {name}={name}.npy"
    wanted = problem.in_numpy()
    words += "".join(f" --out result{i}.npy" for i in range(len(wanted)))
    sketchsat(words, env={"CFLAGS": "-DPARALLEL_WORK=0 -Wall -Wextra -Werror"})
    for i, want in enumerate(wanted):
        assert agrees(np.load(f"result{i}.npy"), want)


def test_the_plain_c(problem):
    plain = peers.compiled(
        ["gcc", "-O1", "-Wall", "-Wextra", "-Werror"], problem.kernel.name, problem.kernel.small
    )
    for got, want in zip(problem.solve(problem.plain(plain)), problem.in_numpy(), strict=True):
        assert agrees(got, want)
