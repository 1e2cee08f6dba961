"""`prune` and `pca`."""

from typing import Any

import click

from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import (
    COMMON,
    FILTERS,
    GENOTYPES,
    PRUNING,
    GroupedCommand,
    settings_from,
    settings_options,
)
from contra_cli.config import PCA_COMMAND_PCS


@click.command(cls=GroupedCommand)
@settings_options(
    *GENOTYPES,
    *(name for name in FILTERS if name != "min_info"),
    *PRUNING,
    "make_bed",
    "work_dir",
    *COMMON,
    maf=0.0,
    geno=1.0,
    mind=1.0,
)
def prune(**options: Any) -> None:
    """Prune variants by LD, as plink2 --indep-pairwise does.

    Writes OUT.prune.in and OUT.prune.out. No QC filter applies unless you ask for it.

    \b
    Examples:
      contra-gwas prune --bfile study --window 500kb --r2 0.2
      contra-gwas prune --bfile study --window 50 --step 5 --maf 0.01 --make-bed --out pruned
    """
    settings = settings_from(options | {"pcs": 0})
    start_logging(settings.quiet)
    from contra_cli.commands import prune

    prune.prune(settings)


@click.command(cls=GroupedCommand)
@settings_options(*GENOTYPES, *FILTERS, *PRUNING, "pcs", "work_dir", *COMMON, pcs=PCA_COMMAND_PCS)
def pca(**options: Any) -> None:
    """Find genetic principal components, as `run` does.

    Applies QC and prunes first. Writes OUT.eigenvec, OUT.eigenval and the variants used, OUT.pca.in.

    \b
    Example:
      contra-gwas pca --bfile study --pcs 10
    """
    settings = settings_from(options)
    start_logging(settings.quiet)
    from contra_cli.commands import components

    components.pca(settings)
