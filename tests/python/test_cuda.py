"""The CUDA target, on the emulator, with NumPy's memory offered by DLPack as if on a device."""

import ctypes
import functools
import gc
import mmap
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sketchsat

CPU, CUDA = 1, 2
AXPY = r"""def axpy[m, n](a: f32, x: [m][n]f32, y: [m][n]f32) =
  generate(m, \i -> generate(n, \j -> a * x[i][j] + y[i][j]))"""

pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Relabelled:
    """An array whose DLTensor names another device. That field follows the data's pointer."""

    def __init__(self, held, kind=CUDA, number=0):
        self.held, self.device, self.streams = held, (kind, number), []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None, **_):
        self.streams.append(stream)
        capsule = self.held.__dlpack__()
        (ctypes.c_int32 * 2).from_address(pointer_in(capsule, b"dltensor") + 8)[:] = self.device
        return capsule


def fetched(result):
    assert result.__dlpack_device__() == (CUDA, 0)
    return np.from_dlpack(Relabelled(result, CPU))


@functools.cache
def axpy(target="cuda-cpu"):
    return sketchsat.compile(AXPY, target=target)


X = np.arange(35, dtype=np.float32).reshape(5, 7)


def test_arrays_of_the_host_are_copied():
    assert "mapGlobal" in axpy().sketch and "__global__" in axpy().code
    assert_array_equal(axpy()(2, X.T, X.T), 3 * X.T)


def test_arrays_of_a_device_stay_there():
    x, out = Relabelled(X), Relabelled(np.zeros_like(X))
    assert axpy()(2, x, x, out=out) is out
    assert_array_equal(out.held, 3 * X)
    assert x.streams == [1, 1] and out.streams == [1]
    made = axpy()(1, x, x)
    assert_array_equal(fetched(axpy()(1, made, x)), 3 * X)
    assert fetched(axpy()(1, Relabelled(X[:0]), Relabelled(X[:0]))).shape == (0, 7)


def test_results_outlive_their_kernel():
    program = r"def f[n](x: [n]f64) = (reduce(add, 0.0, x), x |> map(\v -> i16(v)))"
    total, whole = sketchsat.compile(program, target="cuda-cpu")(Relabelled(np.arange(700.0)))
    gc.collect()
    assert_allclose(fetched(total), 699 * 350)
    assert_array_equal(fetched(whole), np.arange(700, dtype=np.int16), strict=True)


def test_what_a_device_cannot_use_is_refused():
    x = Relabelled(X.copy())
    hidden = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE), np.float32)[:35].reshape(5, 7)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(hidden.ctypes.data), mmap.PAGESIZE, 0)
    for y, out, cause in [
        (X, None, "x is on CUDA device 0, but y is not"),
        (Relabelled(X, number=1), None, "but y is not"),
        (x, np.zeros_like(X), "but out is not"),
        (Relabelled(np.asfortranarray(X)), None, "dense and row-major"),
        (Relabelled(X.astype(np.float64)), None, r"holds \[5\]\[7\]f64"),
        (Relabelled(X), x, "must overlap no other"),
        (Relabelled(hidden), None, "cannot reach"),
    ]:
        with pytest.raises(sketchsat.Error, match=cause):
            axpy()(1, x, y, out=out)
    with pytest.raises(sketchsat.Error, match="device failed"):
        axpy()(1, Relabelled(X, number=1), Relabelled(X, number=1))
    with pytest.raises(sketchsat.Error, match="not in the host's memory"):
        axpy("c")(1, x, x)


def test_auto_chooses_for_opencl_too():
    assert "mapGlobal" in axpy("opencl").sketch


def test_without_a_toolkit_or_a_gpu_it_says_so(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(sketchsat.Error, match="no CUDA device|takes the CUDA toolkit"):
        sketchsat.compile(AXPY, target="cuda")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is missing")
def test_nvcc_builds_a_library_that_loads(python):
    """It goes as far as the first call of CUDA's runtime, which finds no GPU."""
    script = f"""
        sketchsat._host.cuda_device = lambda: "none"
        kernel = sketchsat.compile({AXPY!r}, target="cuda")
        kernel(1, np.ones((2, 2), "f4"), np.ones((2, 2), "f4"))"""
    output, _ = python(script, CUDA_VISIBLE_DEVICES="").communicate()
    assert "sketchsat.Error: the device failed" in output, output
