"""Threads, forks, signals, and the cache that processes share."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sketchsat
from sketchsat import _cache, _host

TWICE = r"def twice[n](xs: [n]f32) = xs |> map(\x -> 2.0 * x)"
USE_TWICE = f"print(sketchsat.compile({TWICE!r}, None)([1, 2]))"


def printed(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, output
    return output


def wait_for(test):
    deadline = time.monotonic() + 60
    while not test():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def entries():
    return sorted(Path(os.environ["XDG_CACHE_HOME"], "sketchsat", "kernels").iterdir())


@pytest.fixture
def compiles(monkeypatch, compiler):
    """Gives the number of compiles so far."""
    log = Path("log").resolve()
    log.touch()
    monkeypatch.setenv("CC", compiler(f"echo >> {log}"))
    return lambda: len(log.read_text())


def test_the_cache_is_keyed_by_code_compiler_and_processor(monkeypatch, compiles, python):
    sketchsat.compile(TWICE, None)
    sketchsat.compile("# The same code.\n" + TWICE, None)
    assert printed(python(USE_TWICE)) == "[2. 4.]\n"
    assert compiles() == 1
    assert sketchsat.compile(TWICE.replace("2.0", "3.0"), None)([1]) == 3
    monkeypatch.setenv("CFLAGS", "-O1")
    sketchsat.compile(TWICE, None)
    monkeypatch.setattr(_host, "processor", lambda: "another")
    sketchsat.compile(TWICE, None)
    upgraded = Path(os.environ["CC"])
    upgraded.write_text(upgraded.read_text().replace("*--version*)", "*--version*) echo new"))
    sketchsat.compile(TWICE, None)
    assert compiles() == len(entries()) == 5


def test_processes_fill_the_cache_at_once(compiler, python):
    # Each compiler waits for all the others, so that all the processes miss.
    cc = compiler("echo >> log; until [ $(wc -l < log) -ge 4 ]; do sleep 0.01; done")
    processes = [python(USE_TWICE, CC=cc) for _ in range(4)]
    assert [printed(process) for process in processes] == 4 * ["[2. 4.]\n"]
    assert len(entries()) == 1


def test_a_damaged_entry_is_replaced(compiles, python):
    printed(python(USE_TWICE))
    (entry,) = entries()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:5000], whole[:4200] + bytes(500) + whole[4700:]):
        entry.write_bytes(damaged)
        assert printed(python(USE_TWICE)) == "[2. 4.]\n"
    assert compiles() == 4


def test_there_need_be_no_cache(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("file").resolve()))
    kernels = [sketchsat.compile(f"def f(x: i32) = x + {i}", None) for i in (1, 2)]
    assert [kernel(0) for kernel in kernels] == [1, 2]


def test_the_entries_longest_unused_are_dropped(monkeypatch, compiles):
    monkeypatch.setattr(_cache, "MOST_ENTRIES", 3)
    kernels = [sketchsat.compile(f"def f(x: i32) = x + {i}", None) for i in (1, 2, 3, 1, 4, 1)]
    assert (len(entries()), compiles()) == (2, 4)
    assert [kernel(0) for kernel in kernels] == [1, 2, 3, 1, 4, 1]


def test_a_call_releases_the_gil():
    """Another thread sees the result while it is half written."""
    slow = r"""def slow[n, k](x: f32) =
      generate(n, \i -> reduceSeq(\a j -> sin(a + f32(j)), x + f32(i), generate(k, \j -> j)))"""
    kernel, out = sketchsat.compile(slow, None), np.full(200, np.nan, np.float32)
    thread = threading.Thread(target=kernel, args=[1], kwargs={"k": 100_000, "out": out})
    thread.start()
    half_written = False
    while thread.is_alive():
        half_written |= bool(np.isnan(out[-1]) and not np.isnan(out[0]) and np.isnan(out[-1]))
    assert half_written and not np.isnan(out).any()


def test_threads_compile_and_call_at_once():
    program = r"def rows[m, n](a: [m][n]i64) = a |> map(\row -> reduce(add, 0, row))"
    shared = sketchsat.compile(program, "mapPar m: ?")

    def work(seed):
        own = sketchsat.compile(program, None)
        for n in range(1, 200):
            a = np.arange(seed * n * 50).reshape(seed * 10, -1)[:, n % 2 :]
            assert shared(a).tolist() == own(a).tolist() == a.sum(axis=1).tolist()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [1, 2, 3]))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_parallel_loops_run_in_forked_children(python, cc):
    script = f"""
        import os, signal
        kernel = sketchsat.compile({TWICE!r}, "mapPar n/64: map 64: ?")
        x = np.arange(1 << 20, dtype=np.float32)
        threads = lambda: len(os.listdir("/proc/self/task"))

        def generations(count):
            assert (kernel(x) == 2 * x).all() and threads() >= 3
            if count and os.fork() == 0:
                signal.alarm(60)
                generations(count - 1)
                os._exit(0)
            assert not count or os.wait()[1] == 0
            assert (kernel(x) == 2 * x).all()

        generations(2)
        # Its threads outlive the kernel that started them.
        del kernel
        {USE_TWICE}
    """
    assert printed(python(script, CC=cc, OMP_NUM_THREADS="3")) == "[2. 4.]\n"


def test_opencl_refuses_a_forked_child_rather_than_hang(python):
    script = f"""
        import os, signal
        kernel = sketchsat.compile({TWICE!r}, "mapGlobal(0) n: ?")
        kernel([1])
        if os.fork() == 0:
            signal.alarm(60)
            try:
                kernel([1])
            except sketchsat.Error as error:
                print(error)
            os._exit(0)
        assert os.wait()[1] == 0 and kernel([1]) == 2
    """
    assert "OpenCL cannot run in a forked child" in printed(python(script))


def test_ctrl_c_stops_a_search(python):
    names = [f"x{i}" for i in range(30)]
    program = f"def f({', '.join(f'{x}: i32' for x in names)}) = {' + '.join(names)}"
    sketch = "stage endless using commute, associate = contains(? * ?)"
    script = f"""
        import os, threading, time

        def interrupt_once_it_runs():
            while time.process_time() < start + 0.1:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        start = time.process_time()
        threading.Thread(target=interrupt_once_it_runs).start()
        try:
            sketchsat.compile({program!r}, {sketch!r}, rules="examples/algebra/ac.rules",
                              time_limit=1000)
        except KeyboardInterrupt as interrupt:
            print("stopped", interrupt.__context__)
        {USE_TWICE}
    """
    assert printed(python(script)) == "stopped None\n[2. 4.]\n"


def test_ctrl_c_stops_a_compiler(python, compiler):
    process = python(USE_TWICE, CC=compiler("echo $$ > pid; exec sleep 1000"))
    wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0].endswith("KeyboardInterrupt\n")
    assert not Path("/proc", Path("pid").read_text().strip()).exists() and not entries()


def test_python_exits_while_daemons_call_and_search(python):
    script = f"""
        import threading, time
        kernel, x = sketchsat.compile({TWICE!r}, None), np.ones(999, np.float32)

        def repeat(work):
            while True:
                work()

        for work in (lambda: kernel(x), lambda: sketchsat.compile({TWICE!r}, target="interp")):
            threading.Thread(target=repeat, args=[work], daemon=True).start()
        time.sleep(0.3)
    """
    assert printed(python(script)) == ""


def test_a_deep_program_needs_no_stack_of_the_callers(python):
    script = """
        import threading
        threading.stack_size(256 << 10)
        program = "def f(x: i32) = " + "(x + " * 200 + "x" + ")" * 200
        work = lambda: print(sketchsat.compile(program, None, target="interp")(1))
        threading.Thread(target=work).start()
    """
    assert printed(python(script)) == "201\n"
