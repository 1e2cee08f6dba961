"""`contra-gwas report`."""

import click

from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import GroupedCommand, finished_run_option, quiet_option
from contra_cli.config import Settings
from contra_cli.wording import counted


@click.command(cls=GroupedCommand)
@finished_run_option
@click.option("--fdr", type=float, metavar="X", help="Select at this rate.  [default: the run's]")
@click.option(
    "--pheno-name", multiple=True, metavar="A,B", help="Traits to draw.  [default: the six with most loci]"
)
@click.option(
    "--genes",
    multiple=True,
    type=click.Path(readable=False),
    metavar="FILE",
    help="Genes (GTF, GFF3 or BED).  [default: the run's]",
)
@click.option("--figures", type=click.Choice(["png", "pdf"]), help="Also write each figure as a file.")
@quiet_option
def report(
    out: str,
    fdr: float | None,
    pheno_name: tuple[str, ...],
    genes: tuple[str, ...],
    figures: str | None,
    quiet: bool,
) -> None:
    """Redraw OUT.report.html from a run's tables, or export its figures.

    It needs no genotypes and leaves the tables as they are.

    \b
    Example:
      contra-gwas report --out results/asthma --fdr 0.1 --figures pdf
    """
    settings = Settings(out=out, fdr=Settings.fdr if fdr is None else fdr, pheno_name=pheno_name, genes=genes)
    start_logging(quiet)
    from contra_cli.outputs.report.redrawing import redraw

    page, *figure_files = redraw(settings.out, fdr, settings.pheno_name, figures, settings.genes)
    if not quiet:
        beside = f" and {counted(len(figure_files), f'.{figures} figure')} beside it" if figure_files else ""
        click.echo(f"Wrote {page}{beside}.", err=True)
