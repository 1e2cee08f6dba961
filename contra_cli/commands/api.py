"""The analysis as one Python function."""

import os
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from contra_cli.commands.results import tables_of, warn_against_pooling
from contra_cli.commands.run import run_analysis
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.threads import thread_pool
from contra_cli.genotypes.fileset import from_pandas_plink
from contra_cli.gwas.selection.discoveries import TraitResult
from contra_cli.inputs.frames import table_of
from contra_cli.inputs.sample_columns import TableSource
from contra_cli.pipeline import stages
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.loading import describe_refusals, load_analysis
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study


def run_gwas(
    genotypes: Any = None, *, pheno: Any = None, covar: Any = None, **options: Any
) -> dict[str, TraitResult]:
    """Run `contra-gwas run` in memory, and return each trait's `snps`, `loci` and `signals` by name.

    `genotypes` is a .bed prefix, or an array from pandas-plink's `read_plink1_bin`. Options are
    those of the command, with underscores: `run_gwas("study", pheno="traits.tsv", fdr=0.1)`.
    `pheno` and `covar` may be DataFrames, with the IDs in columns or in the index.
    Bad input, including any trait that cannot be analysed, raises `InputError`.
    """
    is_path = isinstance(genotypes, str | os.PathLike)
    settings = Settings(**options, **({"bfile": genotypes} if is_path else {}))
    fileset = None if is_path or genotypes is None else from_pandas_plink(genotypes, settings.chr_set)
    with ExitStack() as stack:
        if settings.needs_decoding and not settings.work_dir:
            settings = replace(settings, work_dir=stack.enter_context(TemporaryDirectory()))
        tables = {"pheno": _sources(pheno, "pheno"), "covar": _sources(covar, "covar")}
        return _analyse(load_analysis(settings, fileset, **tables))


def _analyse(inputs: Inputs) -> dict[str, TraitResult]:
    if inputs.refused_traits:
        raise InputError(describe_refusals(inputs.refused_traits))
    genes = inputs.read_genes()
    study = Study(inputs, MemoryStore())
    with thread_pool(study):
        run_analysis(study)
    evidence = [study.get(stages.evidence, number) for number in range(len(inputs.traits))]
    warn_against_pooling(inputs, evidence[0])
    return {own.trait.name: tables_of(inputs, own, genes) for own in evidence}


def _sources(given: Any, option: str) -> list[TableSource]:
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return [source for item in given for source in _sources(item, option)]
    if isinstance(given, pd.DataFrame | pd.Series):
        return [table_of(given, f"The {option} DataFrame")]
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    raise InputError(f"{option} is of type {type(given).__name__}; give a path, or a DataFrame with the IDs.")
