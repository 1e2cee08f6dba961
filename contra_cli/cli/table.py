"""`contra-gwas table`."""

from dataclasses import replace
from typing import Any

import click

from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import GroupedCommand, settings_from, settings_options
from contra_cli.resources import usable_cores
from contra_cli.tabular import TRAIN_FRACTION

_TEST = ("fdr", "method", "correction", "train_fraction", "resamples", "screen", "seed")


def _split_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


@click.command(cls=GroupedCommand)
@click.option("--data", required=True, metavar="FILE", help="CSV or TSV with a header, a row a sample.")
@click.option("--target", required=True, metavar="COLUMN", help="The response: numbers or class labels.")
@click.option(
    "--group",
    metavar="COLUMN",
    help="The person's ID, if a person has several rows. It is no feature.",
)
@click.option(
    "--ignore",
    multiple=True,
    callback=_split_names,
    metavar="A,B",
    help="Columns that are no features, like IDs.",
)
@click.option(
    "--categorical",
    multiple=True,
    callback=_split_names,
    metavar="A,B",
    help="Columns whose numbers are labels.",
)
@click.option(
    "--response-model",
    type=click.Choice(["auto", "l1", "forest"]),
    default="auto",
    show_default=True,
    help="auto takes the one with the lower validation loss.",
)
@click.option(
    "--conditional",
    type=click.Choice(["auto", "histogram", "gaussian", "categorical"]),
    default="auto",
    show_default=True,
    help="The model of each feature given the others.",
)
@settings_options(*_TEST, "out", "quiet", "threads", train_fraction=TRAIN_FRACTION)
def table(
    data: str,
    target: str,
    group: str | None,
    ignore: list[str],
    categorical: list[str],
    response_model: str,
    conditional: str,
    **options: Any,
) -> None:
    """Select the features of a table that inform a target.

    A feature is selected for what it adds to all the others. Writes OUT.features.tsv.

    In simulations the default conditional held the FDR, with no margin for corr-crt and dcrt. The gaussian
    and histogram conditionals do not hold it where features depend on each other nonlinearly, and with
    histogram, contra and ll-hrt also exceeded it on correlated normal features.
    """
    settings = settings_from(options)
    settings = replace(settings, threads=settings.threads or usable_cores())
    start_logging(settings.quiet)

    from contra_cli.commands.table_file import select_from_file

    select_from_file(
        settings,
        data=data,
        target=target,
        group=group,
        ignore=ignore,
        categorical=categorical,
        response_model=response_model,
        conditional=conditional,
    )
