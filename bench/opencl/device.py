"""As much of OpenCL as the benchmark needs, through ctypes."""

import ctypes
import re
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from bench.common import SKETCHSAT, Failed, run
from bench.timing import Array, pointer

ALL_DEVICES, READ_WRITE_COPY = 0xFFFFFFFF, 0b100001


class Device:
    """A queue on the device that `sketchsat devices` calls the default."""

    def __init__(self) -> None:
        default = re.search(r"^(\d+): (.*), the default$", run(SKETCHSAT, "devices"), re.MULTILINE)
        if not default:
            raise Failed("SKETCHSAT_DEVICE names no device")
        self.name = default[2]
        self.api = ctypes.CDLL("libOpenCL.so.1")
        devices = [
            device
            for platform in self.listed("clGetPlatformIDs")
            for device in self.listed("clGetDeviceIDs", platform, c_uint64(ALL_DEVICES))
        ]
        device = devices[int(default[1])]
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, device, c_uint64(0))

    def listed(self, function: str, *arguments: Any) -> list[c_void_p]:
        found, count = (c_void_p * 32)(), c_uint()
        self.api[function](*arguments, len(found), found, byref(count))
        return [c_void_p(handle) for handle in found[: count.value]]

    def create(self, function: str, *arguments: Any) -> c_void_p:
        create, error = self.api[function], c_int()
        create.restype = c_void_p
        handle = c_void_p(create(*arguments, byref(error)))
        check(function, error.value)
        return handle

    def upload(self, array: Array) -> c_void_p:
        flags, size = c_uint64(READ_WRITE_COPY), c_size_t(array.nbytes)
        return self.create("clCreateBuffer", self.context, flags, size, pointer(array))

    def download(self, buffer: c_void_p, array: Array) -> None:
        span = (c_size_t(0), c_size_t(array.nbytes), pointer(array))
        check("reading", self.api.clEnqueueReadBuffer(self.queue, buffer, 1, *span, 0, None, None))

    def finish(self) -> None:
        check("clFinish", self.api.clFinish(self.queue))


def check(what: str, status: int) -> None:
    if status != 0:
        raise Failed(f"{what} returned {status}")
