"""Running tasks on a Dask cluster. Workers get the plan and a task number, and read the files themselves."""

import json
import logging
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from contra_cli.errors import InputError
from contra_cli.execution.memory import affordable_threads
from contra_cli.execution.threads import TaskRunner, on_threads
from contra_cli.pipeline.graph import Stage
from contra_cli.pipeline.plan import Plan
from contra_cli.pipeline.stages import stage_named
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study
from contra_cli.resources import usable_memory_mb

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 5
_CHECKS_BETWEEN_LINES = 12
_loading = threading.Lock()


@dataclass(frozen=True)
class _Share:
    """What the threads of one worker share."""

    study: Study
    slots: threading.Semaphore  # as many as its memory allows
    shortfall: str | None


def _open_study(plan: Plan, directory: Path, threads: int, memory: int) -> Study:
    study = Study(plan.load_inputs(directory, threads=threads, memory=memory), RunDirectory(directory))
    if Plan.of(study).evidence != plan.evidence:
        raise InputError("It has another version of contra-gwas; install the same one everywhere.")
    return study


@lru_cache(maxsize=1)
def _load_share(plan: str, directory: str, memory: int | None) -> _Share:
    from distributed import get_worker

    worker = get_worker()
    threads, limits = worker.state.nthreads, worker.memory_manager
    cap = memory or usable_memory_mb()
    if limits.memory_limit:  # Dask stops giving a worker tasks before its limit is reached.
        cap = min(cap, int(limits.memory_limit * (limits.memory_pause_fraction or 1)) >> 20)
    threadpool_limits(1)
    try:
        study = _open_study(Plan(**json.loads(plan)), Path(directory), threads=threads, memory=cap)
        allowed = affordable_threads(study)
    except InputError as error:  # Not a refusal, which would discard what other workers have stored.
        raise OSError(0, str(error).removesuffix("."), f"Worker {worker.address}") from None
    shortfall = f"{cap} MB allows {allowed} of a worker's {threads} threads." if allowed < threads else None
    return _Share(study, threading.Semaphore(allowed), shortfall)


def _complete(task: int, plan: str, directory: str, memory: int | None, stage: str) -> str | None:
    with _loading:  # lru_cache alone lets every thread that misses load its own.
        share = _load_share(plan, directory, memory)
    with share.slots:
        share.study.complete(stage_named(stage), task)
    return share.shortfall


def _as_they_end(client: Client, futures: list[Future]) -> Iterator[Future]:
    """Says so while there is no worker. It waits on, since they may be in a queue for hours."""
    ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left, idle_checks = len(futures), 0
    while left:
        try:
            future = ended.get(timeout=_SECONDS_BETWEEN_CHECKS)
        except queue.Empty:
            idle_checks = 0 if client.nthreads() else idle_checks + 1
            if idle_checks % _CHECKS_BETWEEN_LINES == 1:
                level = logging.WARNING if idle_checks == 1 else logging.INFO
                log.log(level, "The Dask scheduler has no workers; waiting for one to join.")
        else:
            left -= 1
            yield future


@contextmanager
def dask_runner(study: Study, directory: Path) -> Iterator[TaskRunner]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("--scheduler needs Dask; install contra-gwas with the extra [dask].") from None
    address = study.inputs.settings.scheduler
    plan = json.dumps(asdict(Plan.of(study)))
    try:
        client = Client(address, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at {address}; check --scheduler.") from None
    shortfalls: set[str] = set()

    def on_workers(study: Study, stage: Stage, tasks: list[int]) -> Iterator[object]:
        if study.count_tasks(stage) == 1:  # Here it can use every thread; a worker would give it one.
            yield from on_threads(study, stage, tasks)
            return
        try:
            futures = client.map(
                _complete,
                tasks,
                plan=plan,
                directory=str(directory.absolute()),
                memory=study.inputs.settings.memory,
                stage=stage.name,
                pure=False,
            )
            for future in _as_they_end(client, futures):
                if (shortfall := future.result()) and shortfall not in shortfalls:
                    shortfalls.add(shortfall)
                    log.warning("%s", shortfall)
                yield None
        except CancelledError, CommClosedError:
            raise OSError(0, "the Dask scheduler was lost; run again to resume", address) from None
        except KilledWorker:
            raise OSError(0, "a task keeps killing its workers; give them more memory", stage.name) from None

    with client:
        yield on_workers
