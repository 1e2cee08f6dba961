"""A run as separate jobs: plan it, run tasks anywhere that shares the files, and finish."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contra_cli import __version__
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import run_tasks, thread_pool
from contra_cli.execution.memory import affordable_threads
from contra_cli.execution.run import open_study, result_paths, run_directory, write_results
from contra_cli.outputs.provenance import portable_settings
from contra_cli.outputs.store import RunDirectory
from contra_cli.pipeline.analysis import STAGES
from contra_cli.pipeline.cohort import input_paths
from contra_cli.pipeline.stage import Stage, Study, key_of
from contra_cli.transcript import Transcript

log = logging.getLogger(__name__)

_MOST_NAMED = 20


@dataclass(frozen=True)
class Schedule:
    """What a driver needs to submit a plan's jobs."""

    plan_id: str
    directory: Path
    tasks: dict[str, int]  # of each stage, in order
    pending: list[str]  # the stages that lack a task's result
    current: bool  # The results on disk are this plan's.


def describe_plan(study: Study) -> dict[str, Any]:
    return {
        "settings": portable_settings(study.settings),
        "keys": [key_of(study, stage) for stage in STAGES],
        "revisions": {
            stage.name: study.planned_revisions.get(stage.name, stage.revision) for stage in STAGES
        },
    }


def _identify(planned: dict[str, Any]) -> str:
    # Naming the directory that it lies in does not make it another plan.
    content = [planned["settings"] | {"work_dir": None}, planned["keys"]]
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=8).hexdigest()


def _file_stamps(study: Study) -> str:
    """Changes with any input or result file, or with the release that would write the results."""
    paths = [*input_paths(study.settings, study.cohort), *result_paths(study)]
    stamps = sorted(
        (status.st_size, status.st_mtime_ns) for status in map(Path.stat, filter(Path.exists, paths))
    )
    return hashlib.blake2b(repr((__version__, stamps)).encode(), digest_size=16).hexdigest()


def _refuse_to_displace(directory: RunDirectory, planned: dict[str, Any]) -> None:
    """An unfinished plan may have jobs in a queue. With the same settings they do what is still wanted."""
    earlier = directory.load_plan()
    if directory.load_receipt().get("plan") == _identify(earlier):
        return
    old, new = portable_settings(Settings(**earlier["settings"])), planned["settings"]
    if changed := sorted(
        name for name in (old | new).keys() - {"work_dir"} if old.get(name) != new.get(name)
    ):
        raise InputError(
            f"{directory.path} holds an unfinished plan with other settings ({', '.join(changed)}); "
            "finish it first, name another --work-dir, or give it up with --replace."
        )


def plan(settings: Settings, config: str | None, replace: bool, dry_run: bool) -> Schedule:
    """Record the settings for `task` and `finish`. A dry run writes nothing, so it displaces no plan."""
    study, directory = open_study(settings, config), run_directory(settings)
    if settings.memory:
        affordable_threads(study)
    planned = describe_plan(study)
    if not dry_run:
        _record(directory, planned, replace)
    return Schedule(
        plan_id=_identify(planned),
        directory=directory.path.absolute(),
        tasks={stage.name: stage.tasks(study) for stage in STAGES},
        pending=[stage.name for stage in STAGES if study.missing(stage)],
        current=directory.load_receipt() == {"plan": _identify(planned), "files": _file_stamps(study)},
    )


def _record(directory: RunDirectory, planned: dict[str, Any], replace: bool) -> None:
    earlier = directory.plan_file.exists()
    if earlier and not replace:
        _refuse_to_displace(directory, planned)
    directory.create()
    if earlier:
        with suppress(InputError):  # A damaged plan can be replaced too.
            if _identify(directory.load_plan()) == _identify(planned):
                return
        log.warning(
            "This plan replaces the one in %s. Stored results are reused where they apply.", directory.path
        )
    directory.save_plan(planned)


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


def _load_plan(directory: RunDirectory, plan_id: str | None) -> dict[str, Any]:
    planned = directory.load_plan()
    if plan_id not in (None, _identify(planned)):
        raise InputError(
            f"This job is for plan {plan_id}, but {directory.path} now holds plan {_identify(planned)}; "
            "submit that plan's jobs, or plan again."
        )
    return planned


def _planned_study(path: Path, plan_id: str | None, **own_settings: Any) -> tuple[Study, str]:
    directory = RunDirectory(path)
    planned = _load_plan(directory, plan_id)
    directory.make_private()
    return study_from_plan(planned, path, **own_settings), _identify(planned)


def run_task(
    directory: Path, name: str, index: int, jobs: int | None, plan_id: str | None, **own_settings: Any
) -> None:
    """Run one task, or with `jobs` the index-th of that many equal shares of the stage."""
    stage = stage_named(name)
    study, _ = _planned_study(directory, plan_id, **own_settings)
    count = stage.tasks(study)
    if index >= (jobs := jobs or count):
        raise InputError(f"There is no task {index} of {name}; they run from 0 to {jobs - 1}.")
    _require(study, stage.with_ancestors()[:-1])
    share = range(count * index // jobs, count * (index + 1) // jobs)
    with thread_pool(study):
        run_tasks(study, stage, [task for task in study.missing(stage) if task in share])


def finish(
    path: Path, plan_id: str | None, transcript: Transcript, **own_settings: Any
) -> dict[str, InputError]:
    study, plan_id = _planned_study(path, plan_id, **own_settings)
    directory = RunDirectory(path)
    _require(study, STAGES)

    with thread_pool(study):
        refused = write_results(study, transcript, last_check=lambda: _load_plan(directory, plan_id))
    # Results that lack a trait are never current, so that a workflow fails again.
    directory.save_receipt({"plan": plan_id, "files": None if refused else _file_stamps(study)})
    return refused
