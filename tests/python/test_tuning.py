"""`tune`, in this process and on executors."""

import itertools
import multiprocessing
import os
import re
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import distributed
import numpy as np
import pytest

import sketchsat
from sketchsat import Error, _core, _host
from sketchsat._tuning import worker

TWICE = r"def twice[n](xs: [n]f32) = xs |> map(\x -> 2.0 * x)"
LANES = "param lanes = 4 in {4, 8, 16}\nmap n/lanes: mapVec lanes: ?"
TILES = """param lanes = 4 in {4, 8, 16}
param tile = 64 in {64, 128}
map n/tile: map tile/lanes: mapVec lanes: ?"""
ALL = {"sizes": {"n": 1000}, "threads": 1, "budget": 1000}
# For a compiler: the second compile kills the worker that asked for it.
KILL_A_WORKER = "mkdir first 2>/dev/null || { mkdir second 2>/dev/null && kill -9 $PPID; }"
# For workers in other processes.
HURRY = "from sketchsat._tuning import worker as w; w._QUICK_SECONDS = w._THOROUGH_SECONDS = 0.001"
ANOTHER_PROCESSOR = "from sketchsat import _host; _host.processor = lambda: 'Z80'"


@pytest.fixture(autouse=True)
def short_timings(monkeypatch):
    monkeypatch.setattr(worker, "_QUICK_SECONDS", 0.001)
    monkeypatch.setattr(worker, "_THOROUGH_SECONDS", 0.002)
    monkeypatch.setenv("CFLAGS", "-O0")


def tried(trials):
    assert [trial.seconds for trial in trials] == sorted(trial.seconds for trial in trials)
    return sorted(tuple(trial.params.values()) for trial in trials if not trial.error)


def test_the_winner_can_be_compiled():
    tuning = sketchsat.tune(TWICE, TILES, params={"tile": 128}, **ALL)
    ((processor, trials),) = tuning.rankings.items()
    assert tried(trials) == [(4, 128), (8, 128), (16, 128)]
    assert tuning.best() == trials[0] and 0 < trials[0].seconds < 1
    assert f"param lanes = {trials[0].params['lanes']} " in tuning.sketch
    assert "1 thread" in processor and processor in repr(tuning)
    assert sketchsat.compile(TWICE, tuning.sketch)([1, 2]).tolist() == [2, 4]


def test_the_nests_of_auto_come_first_and_then_the_params_of_the_fastest(monkeypatch):
    order = []

    def measure(request, *rest):
        order.append(request.sketches[0].text)
        return 1 if order[-1] in order[1:2] else 2

    monkeypatch.setattr(_core, "measure", measure)
    sizes = dict.fromkeys("mnk", 1000)
    program = "examples/kernels/matmul.rise"
    tuning = sketchsat.tune(program, sizes=sizes, threads=4, machine="avx2", budget=2)
    nests = len(set(order))
    assert nests > 1 and len(set(order[:nests])) == nests and order[nests] == order[1]
    assert tuning.best().nest == 2
    a = np.arange(15, dtype=np.float32).reshape(3, 5)
    np.testing.assert_array_equal(sketchsat.compile(program, tuning.sketch)(a, a.T), a @ a.T)


def test_a_wrong_result_is_ranked_last(monkeypatch, compiler):
    spoil = "for f; do case $f in *.c) sed -i 's/2\\.0f/3.0f/' $f;; esac; done"
    monkeypatch.setenv("CC", compiler(f"if mkdir first 2>/dev/null; then {spoil}; fi"))
    (trials,) = sketchsat.tune(TWICE, LANES, **ALL).rankings.values()
    assert tried(trials) == [(8,), (16,)] and trials[-1].error
    monkeypatch.setenv("CC", compiler(spoil))
    with pytest.raises(Error, match="no choice works"):
        sketchsat.tune(TWICE, LANES, params={"lanes": 4}, **ALL)


def test_no_budget_still_gives_a_trial():
    (trials,) = sketchsat.tune(TWICE, TILES, **{**ALL, "budget": 0}).rankings.values()
    assert tried(trials) == [(4, 64)]


def test_each_processor_times_all_and_has_its_own_winner(monkeypatch):
    meeting, met = threading.Barrier(2), set()

    def name():
        return threading.current_thread().name

    def measure(request, *rest):
        if name() not in met:
            met.add(name())
            meeting.wait(60)
        lanes = request.params["lanes"]
        return lanes if name() == "cpu_0" else 1000 / lanes

    monkeypatch.setattr(_host, "processor", name)
    monkeypatch.setattr(_host, "cache_folder", lambda name: None)
    monkeypatch.setattr(_core, "measure", measure)
    with ThreadPoolExecutor(2, "cpu") as pool:
        tuning = sketchsat.tune(TWICE, TILES, executor=pool, **ALL)
    assert [len(tried(trials)) for trials in tuning.rankings.values()] == [6, 6]
    assert [tuning.best(name).params["lanes"] for name in ("cpu_0", "cpu_1")] == [4, 16]
    with pytest.raises(Error, match="different processors do not compare"):
        tuning.best()


def test_processors_that_take_tasks_by_turns_miss_no_choice(monkeypatch):
    """Each could be handed, for ever, the task that holds the other's last candidate."""
    names = itertools.cycle("ab")
    monkeypatch.setattr(worker, "_IDLE_SECONDS", 0.005)
    monkeypatch.setattr(worker, "_processor", lambda *setting: next(names))
    monkeypatch.setattr(_core, "measure", lambda request, *rest: request.params["lanes"])
    with ThreadPoolExecutor(1) as pool:
        tuning = sketchsat.tune(TWICE, TILES, executor=pool, **ALL)
    assert [len(tried(trials)) for trials in tuning.rankings.values()] == [6, 6]


def test_workers_on_the_same_cores_take_turns(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler("mkdir busy || exit 1; sleep 0.1; rmdir busy"))
    with ThreadPoolExecutor(3) as pool:
        tuning = sketchsat.tune(TWICE, LANES, executor=pool, **{**ALL, "threads": None})
    assert [tried(trials) for trials in tuning.rankings.values()] == [[(4,), (8,), (16,)]]


def test_a_task_that_the_executor_loses_is_handed_out_again():
    def lose(token):
        raise ConnectionResetError

    class Lossy(ThreadPoolExecutor):
        count = 0

        def submit(self, task, *arguments):
            self.count += 1
            return super().submit(lose if self.count % 2 else task, *arguments)

    with Lossy(1) as pool:
        (trials,) = sketchsat.tune(TWICE, LANES, executor=pool, **ALL).rankings.values()
    assert tried(trials) == [(4,), (8,), (16,)]
    with pytest.raises(Error, match="no worker timed anything.*shutdown"):
        sketchsat.tune(TWICE, LANES, executor=pool, **ALL)


@pytest.fixture
def a_worker_dies(monkeypatch, compiler, scratch):
    monkeypatch.setenv("CC", compiler(KILL_A_WORKER))
    monkeypatch.setenv("TMPDIR", str(scratch / "left by the dead"))
    Path(os.environ["TMPDIR"]).mkdir()
    yield
    assert Path("second").exists()


def test_a_pool_that_breaks_leaves_what_it_had(a_worker_dies):
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    with pool, pytest.warns(sketchsat.SketchWarning, match="ended early.*BrokenProcessPool"):
        (trials,) = sketchsat.tune(TWICE, LANES, executor=pool, **ALL).rankings.values()
    assert tried(trials) == [(4,)]


def test_on_dask(a_worker_dies, scratch):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # which only serves its health
        local_directory=str(scratch),
    )
    with cluster, distributed.Client(cluster) as client:
        client.run(exec, HURRY)
        before = set(client.run(os.getpid).values())
        tuning = sketchsat.tune(TWICE, TILES, executor=client.get_executor(), **ALL)
        (trials,) = tuning.rankings.values()
        assert tried(trials) == [(lanes, tile) for lanes in (4, 8, 16) for tile in (64, 128)]
        client.wait_for_workers(2)
        workers = client.run(os.getpid)
        assert len(before - set(workers.values())) == 1

        client.run(exec, HURRY)
        client.run(exec, ANOTHER_PROCESSOR, workers=[min(workers)])
        tuning = sketchsat.tune(TWICE, LANES, executor=client, **ALL)
    assert sorted(name.startswith("Z80") for name in tuning.rankings) == [False, True]
    for processor, trials in tuning.rankings.items():
        assert trials and {trial.processor for trial in trials} == {processor}
    with pytest.raises(Error, match="do not compare"):
        tuning.sketch  # noqa: B018


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sketch": "map n: ?"}, "there is nothing to tune"),
        ({"sizes": None}, "the size 'n' has no value"),
        ({"target": "interp"}, "only compiled code"),
        ({"budget": -1}, "budget takes"),
        ({"executor": 4}, "executor takes"),
    ],
)
def test_faults(options, message):
    with pytest.raises(Error, match=re.escape(message)):
        sketchsat.tune(TWICE, **{"sketch": LANES, **ALL, **options})
