"""The analysis as one Python function."""

import os
from typing import Any

import pandas as pd

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import thread_pool
from contra_cli.execution.run import run_analysis_stages
from contra_cli.inputs.fileset import from_pandas_plink
from contra_cli.inputs.frames import table_of
from contra_cli.inputs.sample_columns import TableSource
from contra_cli.outputs.store import MemoryStore
from contra_cli.pipeline import analysis, summary
from contra_cli.pipeline.selection import TraitResult, select
from contra_cli.pipeline.stage import Study


def run_gwas(
    genotypes: Any = None, *, pheno: Any = None, covar: Any = None, **options: Any
) -> dict[str, TraitResult]:
    """Run `contra-gwas run` in memory, and return each trait's `snps` and `loci` DataFrames by name.

    `genotypes` is a .bed prefix, or an array from pandas-plink's `read_plink1_bin`. Options are
    those of the command, with underscores: `run_gwas("study", pheno="traits.tsv", fdr=0.1)`.
    `pheno` and `covar` may be DataFrames, with the IDs in columns or in the index.
    Bad input, including any trait that cannot be analysed, raises `InputError`.
    """
    is_path = isinstance(genotypes, str | os.PathLike)
    settings = Settings(**options, **({"bfile": genotypes} if is_path else {}))
    fileset = None if is_path or genotypes is None else from_pandas_plink(genotypes, settings.chr_set)
    cohort = analysis.load_analysis(
        settings, fileset, pheno=_sources(pheno, "pheno"), covar=_sources(covar, "covar")
    )
    study = Study(settings, cohort, MemoryStore())
    _refuse(study.cohort.refused_traits)
    with thread_pool(study):
        run_analysis_stages(study)
        _refuse(analysis.refused_traits(study))
        summary.warn_against_pooling(study)
        return {trait.name: select(study, number) for number, trait in enumerate(study.cohort.traits)}


def _sources(given: Any, option: str) -> list[TableSource]:
    items = given if isinstance(given, list | tuple) else [given]
    return [
        table_of(item, f"The {option} DataFrame") if isinstance(item, pd.DataFrame | pd.Series) else str(item)
        for item in items
        if item is not None
    ]


def _refuse(refused: dict[str, InputError]) -> None:
    if refused:
        raise InputError(analysis.describe_refusals(refused))
