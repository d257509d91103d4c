"""The OpenCL commands, and the generated host code as a C program uses it."""

import re
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"
RUN = f"run {MATMUL} examples/opencl/global.sketch --size m=9,n=70,k=5"

# Includes the host code with the calls that create and release counted, and with the call number
# `doomed` made to fail.
DRIVER = r"""
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assert.h>

static _Atomic int alive, calls, builds, buffers, reports;
static int doomed = -1;
static int fails(void) { return calls++ == doomed; }
#define CREATE(made) (fails() ? (error = CL_OUT_OF_RESOURCES, NULL) : (alive++, made))
#define CALL(result) (fails() ? CL_OUT_OF_RESOURCES : result)
#define RELEASE(result) (alive--, result)
#define clCreateContext(...) CREATE(clCreateContext(__VA_ARGS__))
#define clCreateCommandQueue(...) CREATE(clCreateCommandQueue(__VA_ARGS__))
#define clCreateProgramWithSource(...) CREATE(clCreateProgramWithSource(__VA_ARGS__))
#define clCreateKernel(...) CREATE(clCreateKernel(__VA_ARGS__))
#define clCreateBuffer(...) CREATE((buffers++, clCreateBuffer(__VA_ARGS__)))
#define clBuildProgram(...) CALL((builds++, clBuildProgram(__VA_ARGS__)))
#define clGetDeviceInfo(...) CALL(clGetDeviceInfo(__VA_ARGS__))
#define clGetCommandQueueInfo(...) CALL(clGetCommandQueueInfo(__VA_ARGS__))
#define clGetKernelWorkGroupInfo(...) CALL(clGetKernelWorkGroupInfo(__VA_ARGS__))
#define clSetKernelArg(...) CALL(clSetKernelArg(__VA_ARGS__))
#define clEnqueueNDRangeKernel(...) CALL(clEnqueueNDRangeKernel(__VA_ARGS__))
#define clEnqueueReadBuffer(...) CALL(clEnqueueReadBuffer(__VA_ARGS__))
#define clRetainContext(x) CALL((alive++, clRetainContext(x)))
#define clRetainCommandQueue(x) CALL((alive++, clRetainCommandQueue(x)))
#define clReleaseContext(x) RELEASE(clReleaseContext(x))
#define clReleaseCommandQueue(x) RELEASE(clReleaseCommandQueue(x))
#define clReleaseProgram(x) RELEASE(clReleaseProgram(x))
#define clReleaseKernel(x) RELEASE(clReleaseKernel(x))
#define clReleaseMemObject(x) RELEASE(clReleaseMemObject(x))
#define OCL_REPORT(...) (reports++, fprintf(stderr, __VA_ARGS__))
#include "host.c"

static float x[3] = {1, 2, 3};
static bool is_right(const float *out) { return out[0] == 8 && out[1] == 10 && out[2] == 12; }

static void *compute(void *unused) {
  for (int i = 0; i < 20; i++) {
    float out[3] = {0};
    assert(f(out, 3, x) == 0 && is_right(out));
  }
  return unused;
}

static void from_threads(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, compute, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  assert(builds == 1);
}

static void at_odd_sizes(void) {
  assert(f(NULL, 0, NULL) == 0);
  assert(f(NULL, -1, NULL) == 1);
  assert(f(NULL, INT64_MAX, NULL) == 2);
}

// Each context is a new one, even if the driver would give it the last one's address.
static void on_own_queue(int round) {
  cl_int error;
  cl_device_id device = ocl_find_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  cl_command_queue queue =
      clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &error);
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &error);
  cl_mem result = clCreateBuffer(context, 0, sizeof x, NULL, &error);
  assert(f_enqueue(queue, NULL, 0, NULL) == 0);
  assert(f_enqueue(queue, result, 3, in) == 0);
  const int made = buffers;
  for (int i = 0; i < 10; i++) assert(f_enqueue(queue, result, 3, in) == 0);
  assert(buffers == made);
  float out[3];
  assert(clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL) == 0);
  assert(is_right(out) && builds == round);
  assert(!clReleaseMemObject(in) && !clReleaseMemObject(result));
  assert(!clReleaseCommandQueue(queue) && !clReleaseContext(context));
}

static void on_own_queues(void) {
  for (int round = 1; round <= 2; round++) on_own_queue(round);
}

static void with_each_call_failing(void) {
  float out[3];
  for (doomed = 0;; doomed++) {
    calls = reports = 0;
    const int status = f(out, 3, x);
    f_release();
    assert(alive == 0);
    if (calls <= doomed) break;
    assert(status == 3 && reports > 0);
  }
  assert(doomed > 25 && is_right(out));
}

int main(void) {
  void (*tests[])(void) = {from_threads, at_odd_sizes, on_own_queues, with_each_call_failing};
  tests[atoi(getenv("WHICH"))]();
  f_release();
  assert(alive == 0);
}
"""


@pytest.fixture(autouse=True)
def one_kernel_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))
    monkeypatch.delenv("SKETCHSAT_DEVICE", raising=False)


@pytest.fixture(params=["PoCL", "other drivers"])
def devices(request, sketchsat):
    """The numbers of the devices to run on."""
    listed = re.findall(r"^(\d+): (.*)", sketchsat("devices").stdout, re.MULTILINE)
    pocl = request.param == "PoCL"
    numbers = [number for number, name in listed if ("Portable Computing" in name) == pocl]
    if not pocl and not numbers:
        pytest.skip("only PoCL is installed; see CONTRIBUTING.md")
    assert numbers
    return numbers


@pytest.fixture
def drive(sketchsat, monkeypatch):
    Path("f.rise").write_text(
        "def f[n](x: [n]f32) = let y = toMem(x |> mapGlobal(0)(\\v -> 2.0 * v)) in\n"
        "  let total = x |> reduce(add, 0.0) in y |> mapGlobal(0)(\\v -> v + total)"
    )
    sketchsat("opt f.rise --emit opencl-host -o host.c")
    Path("driver.c").write_text(DRIVER)

    def run(which, *launcher):
        monkeypatch.setenv("WHICH", str(which))
        subprocess.run(["gcc", "driver.c", "-o", "driver", "-lOpenCL", "-pthread"], check=True)
        return subprocess.run([*launcher, "./driver"], capture_output=True, text=True, timeout=120)

    return run


@pytest.mark.parametrize("which", range(3), ids=["threads", "odd sizes", "own queue"])
def test_host_code_builds_once_and_releases_all(drive, which, devices):
    for number in devices:
        done = drive(which, "env", f"SKETCHSAT_DEVICE={number}")
        assert done.returncode == 0, done.stderr


def test_launches_share_their_workspace(sketchsat):
    Path("f.rise").write_text(
        r"""def f[t, m, n](ws: [t]f32, x: [m][n]f32) =
              ws |> reduceSeq(\s w -> s |> mapGlobal(0)(\row ->
                let e = row |> mapSeq(\v -> v * w) in
                let total = e |> reduce(add, 0.0) in e |> map(\v -> v / total)), x)"""
    )
    assert "is room for" in sketchsat("opt f.rise --emit opencl").stdout
    Path("count.h").write_text(
        """#define CL_TARGET_OPENCL_VERSION 120
           #include <CL/cl.h>
           #define clCreateBuffer(...) (puts("allocated"), clCreateBuffer(__VA_ARGS__))"""
    )
    counted = {"CFLAGS": "-O0 -include count.h"}
    few, many = (
        sketchsat(f"run f.rise --size t={t},m=3,n=5 --check", env=counted).stderr.count("allocated")
        for t in (2, 30)
    )
    assert few == many > 0


def test_host_code_checks_every_call(drive):
    done = drive(3, "oclgrind", "--check-api")
    assert done.returncode == 0, done.stderr
    assert "Oclgrind" not in done.stderr


def test_a_failed_build_shows_its_log(drive):
    Path("host.c").write_text(Path("host.c").read_text().replace("get_global_id(0)", "misspelt", 1))
    assert "undeclared identifier 'misspelt'" in drive(2).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_host_code_is_clean_c11(sketchsat, compiler):
    sketchsat(f"opt {MATMUL} examples/opencl/packed.sketch --emit opencl-host -o host.c")
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([compiler, *flags, "-c", "host.c"], check=True)


def test_an_argument_does_not_hide_the_function_that_enqueues(sketchsat):
    Path("f.rise").write_text("def f[n](f_enqueue: [n]f32) = f_enqueue |> mapGlobal(0)(abs)")
    sketchsat("opt f.rise --emit opencl-host -o host.c")
    subprocess.run(["gcc", "-fsyntax-only", "host.c"], check=True)


def test_devices_are_chosen_by_number_or_name(sketchsat):
    assert "(Portable Computing Language), the default" in sketchsat("devices").stdout
    assert "GFLOP/s" in sketchsat(f"{RUN} --device PoCL --check --bench").stdout
    assert "there are:\n  0: " in sketchsat(f"{RUN} --device 99", exits=3).stderr
    assert "'abacus'" in sketchsat(RUN, env={"SKETCHSAT_DEVICE": "abacus"}, exits=3).stderr


def test_only_running_needs_a_driver(sketchsat, build):
    Path("vendors").mkdir()
    bare = {"OCL_ICD_VENDORS": "vendors"}
    for command in ("devices", RUN):
        assert "pocl-opencl-icd" in sketchsat(command, env=bare, exits=3).stderr
    sketchsat(f"{RUN} --target interp", env=bare)
    sketchsat(f"opt {MATMUL} examples/opencl/tiled.sketch --emit opencl-host", env=bare)
    assert b"OpenCL" not in subprocess.check_output(["ldd", build / "bin" / "sketchsat"])


def install_driver(source, *flags):
    """Makes a library of this C the only driver. It hands all calls on to PoCL."""
    pocl = Path("/etc/OpenCL/vendors/pocl.icd").read_text().strip()
    Path("driver.c").write_text(source)
    linking = ["-Wl,--no-as-needed,-z,now", f"-l:{pocl}", *flags]
    subprocess.run(["gcc", "-shared", "-fPIC", "driver.c", "-o", "driver.so", *linking], check=True)
    Path("vendors").mkdir()
    Path("vendors/driver.icd").write_text(f"{Path.cwd()}/driver.so\n")
    return {"OCL_ICD_VENDORS": "vendors"}


def test_a_driver_may_bring_a_newer_tbb(sketchsat):
    Path("tbb.c").write_text("void newer(void) {}")
    naming = ["-Wl,-soname,libtbb.so.12", "-o", "libtbb.so.12"]
    subprocess.run(["gcc", "-shared", "-fPIC", "tbb.c", *naming], check=True)
    source = "void newer(void); void use(void) { newer(); }"
    env = install_driver(source, "libtbb.so.12", "-Wl,-rpath,$ORIGIN")
    assert "check: ok" in sketchsat(f"{RUN} --check", env=env).stdout


def test_a_driver_that_does_not_load_is_named(sketchsat):
    env = install_driver("void absent(void); void use(void) { absent(); }")
    why = re.compile(r"driver\.so' does not load: .*undefined symbol: absent")
    for command in ("devices", RUN):
        assert why.search(sketchsat(command, env=env, exits=3).stderr)
    Path("vendors/pocl.icd").symlink_to("/etc/OpenCL/vendors/pocl.icd")
    assert why.search(sketchsat("devices", env=env).stderr)
    assert why.search(sketchsat(f"{RUN} --device gpu", env=env, exits=3).stderr)


def test_a_driver_that_crashes_is_an_error(sketchsat):
    env = install_driver("__attribute__((constructor)) void start(void) { __builtin_trap(); }")
    assert "driver crashed" in sketchsat("devices", env=env, exits=3).stderr


@pytest.mark.parametrize("tile", ["300000", "k"])
def test_too_much_local_memory_is_named(sketchsat, tile):
    outer = "" if tile == "k" else f"reduceSeq k/{tile}:"
    Path("s.sketch").write_text(
        f"mapWorkGroup(0) m: {outer} store local {{ mapLocal(0) {tile}: a }} mapLocal(0) n: ?"
    )
    command = ["oclgrind", "sketchsat", "run", MATMUL, "s.sketch", "--size", "m=1,n=1,k=300000"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 3
    assert "needs 1200000 bytes of local memory, but the device has 32768" in done.stderr


def test_tune_times_kernels(sketchsat):
    Path("s.sketch").write_text("param t = 2 in {2, 4}  mapGlobal(0) m/t: mapUnroll t: ?")
    done = sketchsat(f"tune {MATMUL} s.sketch --size m=9,n=8,k=7", env={"CFLAGS": "-O0"})
    best = done.stdout.splitlines()[-1]
    assert best in ("--param t=2", "--param t=4")


def test_tune_tells_devices_of_one_number_apart(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")
    monkeypatch.setenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    Path("s.sketch").write_text("param t = 2 in {2}  mapGlobal(0) m/t: mapUnroll t: ?")
    tune = ["sketchsat", "tune", MATMUL, "s.sketch", "--size", "m=2,n=2,k=2", "--device", "0"]
    for launcher, cached in (([], 0), (["oclgrind"], 0), ([], 1)):
        done = subprocess.run([*launcher, *tune], capture_output=True, text=True, timeout=120)
        assert f"{cached} of them from the cache" in done.stderr
