"""`contra-gwas export`."""

import click

from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import GroupedCommand, finished_run_option, quiet_option
from contra_cli.config import Settings


@click.command(cls=GroupedCommand)
@finished_run_option
@click.option("--pheno-name", multiple=True, metavar="A,B", help="Traits to export.  [default: all]")
@click.option("--assembly", metavar="NAME", help="The genome assembly of the positions, such as GRCh38.")
@click.option("--ancestry", multiple=True, metavar="TEXT", help="An ancestry category, such as European.")
@click.option("--technology", multiple=True, metavar="TEXT", help="Such as 'Genome-wide genotyping array'.")
@quiet_option
def export(
    out: str,
    pheno_name: tuple[str, ...],
    assembly: str | None,
    ancestry: tuple[str, ...],
    technology: tuple[str, ...],
    quiet: bool,
) -> None:
    """Write a run's scan in GWAS-SSF, for LDSC and PLINK.

    Each trait gets OUT.TRAIT.ssf.tsv.gz and its metadata, which says NR (not reported) for any of
    --assembly, --ancestry and --technology that you leave out. It needs no genotypes.

    \b
    Example:
      contra-gwas export --out results/asthma --assembly GRCh38
    """
    settings = Settings(out=out, pheno_name=pheno_name)
    start_logging(quiet)
    from contra_cli.outputs.ssf.exporting import export_scans
    from contra_cli.outputs.ssf.metadata import Declared

    export_scans(settings.out, settings.pheno_name, Declared(assembly, ancestry, technology))
