"""`run`, and the same analysis as array jobs: `plan`, `task` and `finish`."""

import shlex
from pathlib import Path
from typing import Any

import click

from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import GENOTYPES, SETTINGS, GroupedCommand, settings_from, settings_options
from contra_cli.errors import InputError

ANALYSIS = [name for name in SETTINGS if name != "make_bed"]
_PER_JOB = ("threads", "memory", "quiet")
_run_directory = click.argument("directory", type=click.Path(path_type=Path, readable=False))
_plan_id = click.option(
    "--plan", "plan_id", metavar="ID", help="Stop unless DIRECTORY still holds this plan."
)


def _fail_if_any(refused: dict[str, InputError]) -> None:
    if refused:
        from contra_cli.pipeline.loading import describe_refusals

        raise InputError(f"{describe_refusals(refused)} The other traits' results are written.")


@click.command(cls=GroupedCommand)
@settings_options(*ANALYSIS)
def run(config: str | None, **options: Any) -> None:
    """Select the loci behind each trait, with FDR control.

    Runs QC, pruning, PCs and a search for relatives, then tests LD blocks. Writes OUT.snps.tsv,
    OUT.loci.tsv and OUT.report.html. Running the same command again resumes it.

    \b
    Examples:
      contra-gwas run --bfile study --fdr 0.05
      contra-gwas run --bfile study --pheno traits.tsv --covar covariates.tsv --out results/study
      contra-gwas run --config results/study.config.yaml --fdr 0.1
    """
    settings, transcript = settings_from(options), start_logging(options["quiet"])
    from contra_cli.commands import run

    _fail_if_any(run.run(settings, config, transcript))


@click.command(cls=GroupedCommand)
@click.argument("index", type=click.IntRange(0), default=0)
@click.option("--of", "jobs", type=click.IntRange(1), default=1, metavar="N", help="The number of shares.")
@settings_options(*GENOTYPES, "out", "work_dir", *_PER_JOB)
def decode(config: str | None, index: int, jobs: int, **options: Any) -> None:
    """Decode share INDEX of a VCF, BCF or BGEN, as one of N array jobs.

    `plan` and `run` decode whatever is left, so this only spreads that work over nodes.

    \b
    Example:
      contra-gwas decode $SLURM_ARRAY_TASK_ID --of 20 --bgen-list chromosomes.txt --out study
    """
    settings = settings_from(options)
    start_logging(settings.quiet)
    from contra_cli.commands import array_jobs

    array_jobs.decode_share(settings, index, jobs)


@click.command(cls=GroupedCommand)
@click.option("--replace", is_flag=True, help="Give up an unfinished plan with other settings.")
@click.option("--dry-run", is_flag=True, help="Print the plan, and write nothing but decoded genotypes.")
@click.option("--shell", is_flag=True, help="Print it as shell variables, for scripts that submit jobs.")
@settings_options(*(name for name in ANALYSIS if name not in ("scheduler", "threads")))
def plan(config: str | None, replace: bool, dry_run: bool, shell: bool, **options: Any) -> None:
    """Plan a run as array jobs. Takes the options of `run`.

    Prints each stage's name and number of tasks. A stage needs those above it to be complete.

    \b
    Example:
      contra-gwas plan --bfile-list chromosomes.txt --pheno traits.tsv --out study
      contra-gwas task study.work samples 0
      contra-gwas finish study.work
    """
    settings = settings_from(options)
    start_logging(settings.quiet)
    from contra_cli.commands import array_jobs

    schedule = array_jobs.plan(settings, config, replace=replace, dry_run=dry_run)
    stages = "\n".join(f"{name}\t{count}" for name, count in schedule.tasks.items())
    variables = {
        "plan": schedule.plan_id,
        "directory": str(schedule.directory),
        "out": str(Path(settings.out).absolute()),
        "stages": stages,
        "pending": " ".join(schedule.pending),
        "current": "yes" if schedule.current else "no",
    }
    assignments = "\n".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    click.echo(assignments if shell else stages)


@click.command(cls=GroupedCommand)
@_run_directory
@click.argument("stage")
@click.argument("index", type=click.IntRange(0))
@click.option(
    "--of", "jobs", type=click.IntRange(1), metavar="N", help="Run share INDEX of N shares of the stage."
)
@_plan_id
@settings_options(*_PER_JOB)
def task(
    directory: Path,
    stage: str,
    index: int,
    jobs: int | None,
    plan_id: str | None,
    config: str | None,
    **options: Any,
) -> None:
    """Run task INDEX, counting from 0, of a planned STAGE."""
    start_logging(options["quiet"])
    from contra_cli.commands import array_jobs

    array_jobs.run_task(directory, stage, index, jobs, plan_id, **options)


@click.command(cls=GroupedCommand)
@_run_directory
@_plan_id
@settings_options(*_PER_JOB)
def finish(directory: Path, plan_id: str | None, config: str | None, **options: Any) -> None:
    """Write a planned run's results, or name its missing tasks."""
    transcript = start_logging(options["quiet"])
    from contra_cli.commands import array_jobs

    _fail_if_any(array_jobs.finish(directory, plan_id, transcript, **options))
