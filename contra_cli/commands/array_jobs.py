"""A run as separate jobs: plan it, run tasks anywhere that shares the files, and finish."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from contra_cli import __version__
from contra_cli.commands.results import check_result_paths, result_paths, write_results
from contra_cli.commands.run import open_study, run_directory
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.memory import affordable_threads
from contra_cli.execution.threads import run_tasks, thread_pool
from contra_cli.genotypes.decoding.decoder import decode
from contra_cli.gwas.parts import Part
from contra_cli.outputs.provenance import describe_versions
from contra_cli.pipeline.encoding import fingerprint
from contra_cli.pipeline.graph import Stage
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.loading import decoding_folder, decoding_processes, find_genotypes
from contra_cli.pipeline.plan import Plan, load_plan, save_plan
from contra_cli.pipeline.stages import STAGES, stage_named, stages_for
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study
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


def plan(settings: Settings, config: str | None, replace: bool, dry_run: bool) -> Schedule:
    """Record the settings for `task` and `finish`. A dry run writes nothing, so it displaces no plan."""
    study = open_study(settings, config)
    study.inputs.read_genes()  # A bad file is refused now, and not after every job has run.
    directory = run_directory(settings)
    if settings.memory:
        affordable_threads(study)
    planned = Plan.of(study)
    earlier = _earlier_plan(directory, may_be_damaged=replace or dry_run)
    is_same = earlier and earlier.inputs == planned.inputs and not earlier.changed_settings(planned)
    if earlier and is_same:
        study = earlier.study(study.inputs, directory)
        planned = earlier.continued_by(study)
    elif earlier and not (replace or dry_run):
        _refuse_to_displace(directory, earlier, planned)
    if not dry_run:
        directory.create()
        if directory.plan_file.exists() and not is_same:
            directory.forget_receipt()
            log.warning(
                "This plan replaces the one in %s. Stored results are reused where they apply.",
                directory.path,
            )
        if planned != earlier:
            save_plan(directory, planned)
    return Schedule(
        plan_id=planned.id,
        directory=directory.path.absolute(),
        tasks={stage.name: study.count_tasks(stage) for stage in STAGES},
        pending=[stage.name for stage in STAGES if study.missing(stage)],
        current=directory.load_receipt() == {"plan": planned.id, "files": _file_stamps(study.inputs)},
    )


def decode_share(settings: Settings, job: int, jobs: int) -> None:
    """What `plan` or `run` would otherwise decode alone."""
    if job >= jobs:
        raise InputError(f"There is no share {job} of {jobs}; they run from 0 to {jobs - 1}.")
    files = find_genotypes(settings)
    run_directory(settings).create()
    processes = decoding_processes(settings, len(files.samples))
    decode(files.decodings(decoding_folder(settings)), processes, job, jobs)


def _earlier_plan(directory: RunDirectory, *, may_be_damaged: bool) -> Plan | None:
    try:
        return load_plan(directory) if directory.plan_file.exists() else None
    except InputError:
        if may_be_damaged:
            return None
        raise


def _refuse_to_displace(directory: RunDirectory, earlier: Plan, planned: Plan) -> None:
    """An unfinished plan may have jobs in a queue. With the same settings they do what is still wanted."""
    is_finished = directory.load_receipt().get("plan") == earlier.id
    if not is_finished and (changed := earlier.changed_settings(planned)):
        raise InputError(
            f"{directory.path} holds an unfinished plan with other settings ({', '.join(changed)}); "
            "finish it first, name another --work-dir, or give it up with --replace."
        )


def _file_stamps(inputs: Inputs) -> str:
    """Changes with any input or result file, or with the release that would write the results."""
    statuses = [path.stat() for path in (*inputs.paths, *result_paths(inputs)) if path.exists()]
    return fingerprint(__version__, sorted((status.st_size, status.st_mtime_ns) for status in statuses))


def run_task(
    path: Path, name: str, index: int, jobs: int | None, plan_id: str | None, **own_settings: Any
) -> None:
    """Run one task, or with `jobs` the index-th of that many equal shares of the stage."""
    stage = stage_named(name)
    study, _ = _planned_study(RunDirectory(path), plan_id, **own_settings)
    count = study.count_tasks(stage)
    if index >= (jobs := jobs or count):
        raise InputError(f"There is no task {index} of {name}; they run from 0 to {jobs - 1}.")
    share = range(count)[Part(index, jobs).of(count)]
    traits = study.traits_of(stage, share)
    _require(study, stages_for(stage)[:-1], traits)
    with thread_pool(study):
        run_tasks(study, stage, [task for task in study.missing(stage, traits) if task in share])


def finish(
    path: Path, plan_id: str | None, transcript: Transcript, **own_settings: Any
) -> dict[str, InputError]:
    directory = RunDirectory(path)
    study, plan_id = _planned_study(directory, plan_id, **own_settings)
    _require(study, STAGES)
    genes = study.inputs.read_genes()
    with thread_pool(study):
        refused = write_results(
            study, genes, transcript, last_check=lambda: _current_plan(directory, plan_id)
        )
    # Results that lack a trait are never current, so that a workflow fails again.
    directory.save_receipt({"plan": plan_id, "files": None if refused else _file_stamps(study.inputs)})
    return refused


def _current_plan(directory: RunDirectory, plan_id: str | None) -> Plan:
    planned = load_plan(directory)
    if plan_id not in (None, planned.id):
        raise InputError(
            f"This job is for plan {plan_id}, but {directory.path} now holds plan {planned.id}; "
            "submit that plan's jobs, or plan again."
        )
    return planned


def _planned_study(directory: RunDirectory, plan_id: str | None, **own_settings: Any) -> tuple[Study, str]:
    log.info(describe_versions())
    planned = _current_plan(directory, plan_id)
    directory.make_private()
    inputs = planned.load_inputs(directory.path, **own_settings)
    check_result_paths(inputs)
    study = planned.study(inputs, directory)
    continued = planned.continued_by(study)
    if continued != planned:  # After an upgrade. Loading took a while, so another plan may have come.
        directory.create()
        if load_plan(directory) == planned:
            save_plan(directory, continued)
    return study, continued.id


def _require(study: Study, stages: list[Stage], traits: Collection[int] | None = None) -> None:
    if missing := [
        f"{stage.name} {_as_ranges(tasks)}" for stage in stages if (tasks := study.missing(stage, traits))
    ]:
        raise InputError(f"Tasks are missing: {'; '.join(missing)}. Run them with `contra-gwas task`.")


def _as_ranges(tasks: list[int]) -> str:
    runs = np.split(tasks, 1 + np.flatnonzero(np.diff(tasks) > 1))
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ",".join(ranges if len(ranges) <= _MOST_NAMED else [*ranges[:_MOST_NAMED], "..."])
