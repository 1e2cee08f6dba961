"""Running tasks on a Dask cluster. Workers get the plan and a task number, and read the files themselves."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from contra_cli.errors import InputError
from contra_cli.execution.array_jobs import describe_plan, stage_named, study_from_plan
from contra_cli.execution.local import TaskRunner, on_threads
from contra_cli.execution.run import run_directory
from contra_cli.pipeline.stage import Stage, Study


@lru_cache(maxsize=1)
def _worker_study(plan: str, directory: str) -> Study:
    threadpool_limits(1)
    return study_from_plan(json.loads(plan), Path(directory))


def _complete(task: int, plan: str, directory: str, stage: str) -> None:
    _worker_study(plan, directory).complete(stage_named(stage), task)


@contextmanager
def dask_runner(study: Study) -> Iterator[TaskRunner]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; install contra-gwas with the extra [dask].") from None
    address, plan = study.settings.scheduler, json.dumps(describe_plan(study))
    directory = str(run_directory(study.settings).path.absolute())
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}; check --scheduler.") from None

    def on_workers(study: Study, stage: Stage, tasks: list[int]) -> Iterator[object]:
        if stage.tasks(study) == 1:  # Here it can use every thread; a worker would give it one.
            yield from on_threads(study, stage, tasks)
            return
        futures = client.map(_complete, tasks, plan=plan, directory=directory, stage=stage.name, pure=False)
        try:
            yield from (future.result() for future in as_completed(futures, loop=client.loop))
        except KilledWorker:
            raise OSError(0, "a task keeps killing its workers; give them more memory", stage.name) from None

    with client:
        yield on_workers
