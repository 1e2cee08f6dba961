"""`run`, from settings to files."""

import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import TaskRunner, on_threads, run_stages, thread_pool
from contra_cli.outputs.atomic import check_outputs, output_path, staged_files
from contra_cli.outputs.names import trait_labels, trait_tables
from contra_cli.outputs.provenance import describe_versions, is_written_config, write_config
from contra_cli.outputs.report.findings import Findings, TraitDigest, drawn_traits
from contra_cli.outputs.stale import outdated_files, set_aside, stale_folder
from contra_cli.outputs.store import RunDirectory
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline import analysis, loci, summary
from contra_cli.pipeline.cohort import input_paths
from contra_cli.pipeline.selection import select
from contra_cli.pipeline.stage import Study, key_of
from contra_cli.transcript import Transcript

log = logging.getLogger(__name__)

_RUN_FILES = ("report.html", "summary.json", "config.yaml", "log")


def run_directory(settings: Settings) -> RunDirectory:
    return RunDirectory(Path(settings.work_dir or output_path(settings.out, "work")))


def _trait_stems(study: Study) -> dict[str, str]:
    """The prefix of each trait's files, whether or not it is refused."""
    settings, cohort = study.settings, study.cohort
    names = [*(trait.name for trait in cohort.traits), *cohort.refused_traits]
    if not settings.pheno and len(names) == 1:
        return {names[0]: settings.out}
    return {name: f"{settings.out}.{label}" for name, label in zip(names, trait_labels(names), strict=True)}


def result_paths(study: Study) -> list[Path]:
    tables = [path for stem in _trait_stems(study).values() for path in trait_tables(stem)]
    return [*(output_path(study.settings.out, name) for name in _RUN_FILES), *tables]


def open_study(settings: Settings, config: str | None = None) -> Study:
    """Read the inputs and check the outputs, writing nothing."""
    directory, run_files = run_directory(settings), [output_path(settings.out, name) for name in _RUN_FILES]
    check_outputs(
        [*run_files, directory.plan_file], [config] if config and not is_written_config(config) else []
    )
    log.info(describe_versions())
    study = Study(settings, analysis.load_analysis(settings), directory)
    check_outputs(result_paths(study), input_paths(settings, study.cohort))
    return study


@contextmanager
def _working_in(study: Study, directory: RunDirectory) -> Iterator[None]:
    """A new run directory outlives an interruption, but not a refusal, unless another job uses it."""
    new = not directory.path.exists()
    directory.create()
    try:
        yield
    except InputError:
        own = {key_of(study, stage) for stage in analysis.STAGES}
        if (
            new
            and all(path.name in own for path in directory.path.glob("*/"))
            and not directory.plan_file.exists()
        ):
            shutil.rmtree(directory.path, ignore_errors=True)
        raise


def run_analysis_stages(study: Study, runner: TaskRunner = on_threads) -> None:
    first = loci.blocks.with_ancestors()
    run_stages(study, first, runner)
    analysis.refused_traits(study)
    analysis.warn_if_out_of_reach(study)
    run_stages(study, [stage for stage in analysis.STAGES if stage not in first], runner)


def run(settings: Settings, config: str | None, transcript: Transcript) -> dict[str, InputError]:
    """Run or resume an analysis. Returns the traits that were refused, with the reasons."""
    study = open_study(settings, config)
    with _working_in(study, run_directory(settings)), thread_pool(study):
        if settings.scheduler:
            from contra_cli.execution.dask import dask_runner

            with dask_runner(study) as runner:
                run_analysis_stages(study, runner)
        else:
            run_analysis_stages(study)
        return write_results(study, transcript)


def write_results(
    study: Study, transcript: Transcript, last_check: Callable[[], object] = lambda: None
) -> dict[str, InputError]:
    """Write every file under a temporary name, and only then replace earlier results."""
    settings, stems, started = study.settings, _trait_stems(study), time.perf_counter()
    refused = analysis.refused_traits(study)
    analysis.warn_if_out_of_reach(study)
    numbers = {trait.name: k for k, trait in enumerate(study.cohort.traits) if trait.name not in refused}
    paths = {name: trait_tables(stems[name]) for name in numbers}
    entries = [
        summary.summarise_trait(study, k) | {"snps": paths[name][0].name, "loci": paths[name][1].name}
        for name, k in numbers.items()
    ]
    failed = {name: error.shareable for name, error in refused.items()}
    overview = summary.summarise_run(study) | {"traits": entries, "failed_traits": failed}
    report, counts, config, log_file = (output_path(settings.out, name) for name in _RUN_FILES)
    lines: dict[str, list[str]] = {}
    with staged_files() as stage:

        def write_trait(entry: dict[str, Any]) -> TraitDigest:
            name = entry["name"]
            result, (snps, loci) = select(study, numbers[name]), paths[name]
            write_tsv(result.snps, stage(snps))
            write_tsv(result.loci, stage(loci))
            lines[name] = summary.describe_selection(entry, result, settings.fdr)
            return TraitDigest.of(
                Findings.of(result.snps, result.loci, settings.fdr), name in drawn_traits(overview)
            )

        digests = study.ordered_map(write_trait, entries)  # on the pool, while this thread draws
        from contra_cli.outputs.report.page import draw_report

        drawn = draw_report(overview, digests)
        log.info("Tables and report: %.2f s", time.perf_counter() - started)
        for line in (line for name in numbers for line in lines[name]):
            log.info("%s", line)
        for reason in failed.values():
            log.info("Not analysed: %s", reason)
        summary.warn_against_pooling(study)
        staged = {stems[name]: [stage(path) for path in tables] for name, tables in paths.items()}
        if stale := outdated_files(settings.out, [stems[name] for name in refused], staged):
            log.info(
                "Moved %d outdated file(s) of an earlier run to %s.", len(stale), stale_folder(settings.out)
            )
        overview |= {"warnings": transcript.warnings(), "notes": transcript.notes()}
        drawn.write(settings.out, stage(report), overview, settings.fdr)
        stage(counts).write_text(json.dumps(overview) + "\n")
        write_config(stage(config), settings)
        written = (
            next(iter(paths.values())) if len(paths) == 1 else (f"{settings.out}.TRAIT.snps.tsv", "loci.tsv")
        )
        log.info("Results: %s and %s. Report: %s. Log: %s.", *written, report, log_file)
        stage(log_file).write_text(transcript.text(), encoding="utf-8")
        last_check()
        set_aside(settings.out, stale)
    return refused
