"""A run as separate jobs: plan it, run tasks anywhere that shares the files, and finish."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import run_tasks, thread_pool
from contra_cli.execution.memory import affordable_threads
from contra_cli.execution.run import open_study, run_directory, write_results
from contra_cli.outputs.provenance import portable_settings
from contra_cli.outputs.store import RunDirectory
from contra_cli.pipeline.analysis import STAGES
from contra_cli.pipeline.stage import Stage, Study, key_of

_MOST_NAMED = 20


def describe_plan(study: Study) -> dict[str, Any]:
    return {
        "settings": portable_settings(study.settings),
        "keys": [key_of(study, stage) for stage in STAGES],
        "revisions": {
            stage.name: study.planned_revisions.get(stage.name, stage.revision) for stage in STAGES
        },
    }


def plan(settings: Settings, config: str | None) -> list[tuple[str, int]]:
    """Record the settings, and return each stage's name and number of tasks, in order."""
    study, directory = open_study(settings, config), run_directory(settings)
    if settings.memory:
        affordable_threads(study)
    directory.create()
    directory.save_plan(describe_plan(study))
    return [(stage.name, stage.tasks(study)) for stage in STAGES]


def study_from_plan(planned: dict[str, Any], directory: Path, **own_settings: Any) -> Study:
    study = open_study(Settings(**planned["settings"] | own_settings | {"work_dir": directory}))
    study.planned_revisions = {stage.name: 1 for stage in STAGES} | planned.get("revisions", {})
    if describe_plan(study)["keys"] != planned["keys"]:
        raise InputError(
            f"The inputs or the method have changed since {directory} was planned; plan it again."
        )
    return study


def stage_named(name: str) -> Stage:
    for stage in STAGES:
        if stage.name == name:
            return stage
    raise InputError(f"There is no stage {name}; the stages are {', '.join(stage.name for stage in STAGES)}.")


def _require(study: Study, stages: list[Stage]) -> None:
    def ranges(tasks: list[int]) -> str:
        gaps = [k for k in range(1, len(tasks)) if tasks[k] != tasks[k - 1] + 1]
        runs = [(tasks[a], tasks[b - 1]) for a, b in zip([0, *gaps], [*gaps, len(tasks)], strict=True)]
        return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in runs[:_MOST_NAMED]) + ",..." * (
            len(runs) > _MOST_NAMED
        )

    if missing := [f"{stage.name} {ranges(tasks)}" for stage in stages if (tasks := study.missing(stage))]:
        raise InputError(f"Tasks are missing: {'; '.join(missing)}. Run them with `contra-gwas task`.")


def _planned_study(path: Path, **own_settings: Any) -> Study:
    directory = RunDirectory(path)
    planned = directory.load_plan()
    directory.make_private()
    return study_from_plan(planned, path, **own_settings)


def run_task(directory: Path, name: str, index: int, jobs: int | None, **own_settings: Any) -> None:
    """Run one task, or with `jobs` the index-th of that many equal shares of the stage."""
    stage = stage_named(name)
    study = _planned_study(directory, **own_settings)
    count = stage.tasks(study)
    if index >= (jobs := jobs or count):
        raise InputError(f"There is no task {index} of {name}; they run from 0 to {jobs - 1}.")
    _require(study, stage.with_ancestors()[:-1])
    share = range(count * index // jobs, count * (index + 1) // jobs)
    with thread_pool(study):
        run_tasks(study, stage, [task for task in study.missing(stage) if task in share])


def finish(directory: Path, transcript: Callable[[], str], **own_settings: Any) -> dict[str, str]:
    study = _planned_study(directory, **own_settings)
    _require(study, STAGES)
    with thread_pool(study):
        return write_results(study, transcript)
