"""What a Dask worker loads and runs at once. The cluster is in this process, where it can be watched."""

import logging
import threading
from contextlib import contextmanager, suppress

import pytest
from studies import invoke, succeed

from contra_cli.execution import dask, memory
from contra_cli.pipeline.study import Study

distributed = pytest.importorskip("distributed")
MB = 2**20


@contextmanager
def cluster(workers, **options):
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=workers, threads_per_worker=3, processes=False, **local, **options
    ) as made:
        yield made


@pytest.fixture
def options(wide, tmp_path):
    return ["run", *wide[:2], "--splits", 1, "--pcs", 0, "--threads", 1, "--out", tmp_path / "o"]


class Overlap:
    """Wraps a function. Its first calls on workers wait for company, so that all that may overlap do."""

    def __init__(self, function):
        self.function, self.calls, self.inside, self.most = function, 0, 0, 0
        self.lock, self.company = threading.Lock(), threading.Barrier(3, timeout=1)

    def __call__(self, *arguments, **keywords):
        if threading.current_thread() is threading.main_thread():
            return self.function(*arguments, **keywords)
        with self.lock:
            self.calls += 1
            self.inside += 1
            self.most = max(self.most, self.inside)
        with suppress(threading.BrokenBarrierError):
            self.company.wait()
        try:
            return self.function(*arguments, **keywords)
        finally:
            with self.lock:
                self.inside -= 1


@pytest.mark.parametrize(("cap", "limit"), [(["--memory", 80_000], 0), ([], 100_000 * MB)])
def test_a_worker_loads_once_and_runs_what_its_memory_allows(options, monkeypatch, cap, limit):
    loads, tasks = Overlap(dask._open_study), Overlap(Study.complete)
    monkeypatch.setattr(dask, "_open_study", loads)
    monkeypatch.setattr(Study, "complete", lambda *arguments: tasks(*arguments))
    monkeypatch.setattr(memory, "estimate_bytes", lambda _: (0, 50_000 * MB))
    for module in (dask, memory):
        monkeypatch.setattr(module, "usable_memory_mb", lambda: 10**6)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 10**6 * MB)
    with cluster(1, memory_limit=limit) as workers:
        said = succeed(*options, *cap, "--scheduler", workers.scheduler_address).stderr
    assert (loads.calls, tasks.most) == (1, 1)
    assert said.count("80000 MB allows 1 of a worker's 3 threads") == 1


def test_a_worker_that_is_too_small_is_named(options, tmp_path):
    # Dask itself would pause it, as it counts this whole process.
    with (
        pytest.importorskip("dask").config.set({"distributed.worker.memory.pause": False}),
        cluster(1, memory_limit=100 * MB) as workers,
    ):
        line = invoke(*options, "--scheduler", workers.scheduler_address).stderr.splitlines()[-1]
    assert "Worker tcp://127.0.0.1" in line and "may use 100 MB" in line
    assert (tmp_path / "o.work").exists()


@pytest.fixture
def when_told_of_no_workers(monkeypatch):
    """Takes what to do then. A run that stays silent gets it after a minute, and fails instead of hanging."""
    monkeypatch.setattr(dask, "_SECONDS_BETWEEN_CHECKS", 0.05)
    told = threading.Event()
    handler = logging.Handler()
    handler.emit = lambda _: told.set()
    monkeypatch.setattr(dask.log, "handlers", [handler])

    def act(action):
        threading.Thread(target=lambda: (told.wait(60), action()), daemon=True).start()

    return act


def test_a_run_says_that_it_waits_for_workers(options, when_told_of_no_workers):
    with cluster(0) as workers:
        when_told_of_no_workers(lambda: workers.scale(1))
        said = succeed(*options, "--quiet", "--scheduler", workers.scheduler_address).stderr
    assert said.count("has no workers") == 1


def test_a_lost_scheduler_ends_the_run_in_one_line(options, when_told_of_no_workers):
    with cluster(0) as workers:
        when_told_of_no_workers(workers.close)
        result = invoke(*options, "--scheduler", workers.scheduler_address)
    assert result.exit_code == 1 and "scheduler was lost" in result.stderr.splitlines()[-1]
