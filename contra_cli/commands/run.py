"""`run`, from settings to files."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from contra_cli.commands.results import check_result_paths, run_files, warn_of_few_draws, write_results
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.batches import run_batches, suits_batches
from contra_cli.execution.memory import require_memory_for_pedigree
from contra_cli.execution.threads import TaskRunner, on_threads, run_stages, thread_pool
from contra_cli.outputs.atomic import check_outputs
from contra_cli.outputs.provenance import describe_versions, is_written_config
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_analysis, work_folder
from contra_cli.pipeline.store import RunDirectory
from contra_cli.pipeline.study import Study
from contra_cli.transcript import Transcript

log = logging.getLogger(__name__)


def run_directory(settings: Settings) -> RunDirectory:
    return RunDirectory(work_folder(settings))


def open_study(settings: Settings, config: str | None = None) -> Study:
    """Read the inputs and check the outputs, writing nothing."""
    directory = run_directory(settings)
    own_config = [config] if config and not is_written_config(config) else []
    check_outputs([*run_files(settings.out), directory.plan_file], own_config)
    log.info(describe_versions())
    inputs = load_analysis(settings)
    check_result_paths(inputs)
    inputs.fileset.use_scratch(directory.path)
    return Study(inputs, directory)


@contextmanager
def _working_in(study: Study, directory: RunDirectory) -> Iterator[None]:
    """A new run directory outlives an interruption, but not a refusal, unless another job uses it."""
    is_new = not directory.path.exists()
    directory.create()
    try:
        yield
    except InputError:
        own = {key for stage in stages.STAGES for key in study.keys(stage)}
        is_shared = directory.plan_file.exists() or any(
            path.name not in own for path in directory.path.glob("*/")
        )
        if is_new and not is_shared:
            shutil.rmtree(directory.path, ignore_errors=True)
        raise


def run_analysis(study: Study, runner: TaskRunner = on_threads) -> None:
    """Leave every trait's evidence in the store."""
    if not study.missing(stages.EVIDENCE):
        log.info("Every trait's evidence is stored, so no stage runs.")
        return
    first = stages.stages_for(stages.loci)
    run_stages(study, first, runner)
    require_memory_for_pedigree(study)
    warn_of_few_draws(study.inputs.settings, study.get(stages.loci).n_testable)
    rest = [stage for stage in stages.STAGES if stage not in first]
    if runner is on_threads and suits_batches(study):
        run_stages(study, [stage for stage in rest if not stage.per_trait])
        run_batches(study)
    else:
        run_stages(study, rest, runner)


def run(settings: Settings, config: str | None, transcript: Transcript) -> dict[str, InputError]:
    """Run or resume an analysis. Returns the traits that were refused, with the reasons."""
    study = open_study(settings, config)
    genes = study.inputs.read_genes()
    with _working_in(study, run_directory(settings)), thread_pool(study):
        if settings.scheduler:
            from contra_cli.execution.dask import dask_runner

            with dask_runner(study, run_directory(settings).path) as runner:
                run_analysis(study, runner)
        else:
            run_analysis(study)
        return write_results(study, genes, transcript)
