"""`contra-gwas reproduce`."""

import logging
from pathlib import Path
from typing import Any

import click

from contra_cli.cli.options import GroupedCommand, settings_from, settings_options
from contra_cli.paper import EXPERIMENT_NAMES, RUNS_PER_STUDY
from contra_cli.resources import usable_cores

_PAPER_RUNS, _QUICK_RUNS = 100, 2


@click.command(cls=GroupedCommand)
@click.option(
    "--experiment",
    type=click.Choice(EXPERIMENT_NAMES),
    multiple=True,
    help="Run only this one. It can be repeated.",
)
@click.option(
    "--runs",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help=f"Runs of each; celiac simulates one study for every {RUNS_PER_STUDY}.  [default: {_PAPER_RUNS}]",
)
@click.option("--quick", is_flag=True, help=f"Small data and {_QUICK_RUNS} runs, to see that it works.")
@settings_options("seed", "out", "work_dir", "threads", out="paper")
def reproduce(experiment: tuple[str, ...], runs: int | None, quick: bool, **options: Any) -> None:
    """Repeat the CONTRA paper's experiments on simulated data.

    Prints each experiment's table and writes it to OUT.EXPERIMENT.tsv, with every run's seed and results
    in OUT.EXPERIMENT.runs.tsv and any figure in OUT.EXPERIMENT.png. In full it takes about 90 minutes of
    one core. Running the same command again resumes it.
    """
    settings = settings_from(options)
    # The analyses would warn about the paper's settings, which are not the user's to change.
    logging.getLogger("contra_cli").addHandler(logging.NullHandler())

    from contra_cli.outputs.atomic import check_outputs
    from contra_cli.outputs.names import output_path
    from contra_cli.paper.reproduction import Reproduction

    names = experiment or EXPERIMENT_NAMES
    work_dir = Path(settings.work_dir or output_path(settings.out, "work"))
    check_outputs([work_dir / "runs.tsv", *(output_path(settings.out, f"{name}.tsv") for name in names)], [])
    runs = runs or (_QUICK_RUNS if quick else _PAPER_RUNS)
    threads = settings.threads or usable_cores()
    reproduction = Reproduction(settings.out, work_dir, runs, quick, settings.seed, threads)
    for name in names:
        summary = reproduction.run(name).to_string(index=False, float_format="{:.3g}".format, na_rep="NA")
        click.echo(f"{name}\n{summary}\n")
