"""Covariates as numbers, with categories as indicator columns."""

import logging
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import Column
from contra_cli.inputs.sample_columns import (
    Role,
    TableSource,
    has_value,
    is_numeric,
    read_sample_columns,
    without_minus_nine,
)
from contra_cli.inputs.samples import PEDIGREE_COLUMNS, Samples
from contra_cli.observations import Covariates
from contra_cli.wording import counted, shown

log = logging.getLogger(__name__)

_ROLE = Role("--covar-name", "COVAR", PEDIGREE_COLUMNS - {"SEX"}, limits.COVARIATES)


def read_covariates(
    sources: Sequence[TableSource], names: Sequence[str], samples: Samples, *, minus_nine: str | None = None
) -> Covariates:
    if not sources:
        if names:
            raise InputError("--covar-name picks columns of a covariate file; give that file with --covar.")
        return Covariates([], np.empty((len(samples), 0)))
    labels: list[str] = []
    parts = []
    for source in read_sample_columns(sources, names, samples, _ROLE):
        column = source.matched
        filled = has_value(column)
        if not filled.any():
            raise InputError(
                f"{column.path}: covariate {shown(column.name)} is missing for every sample; "
                "leave it out with --covar-name."
            )
        if is_numeric(column, filled) and not column.is_categorical:
            added, values = [column.name], without_minus_nine(column, column.numbers(), minus_nine)[:, None]
        else:
            added, values = _indicators(column, filled)
        labels += added
        limits.COVARIATES.check(len(labels), column.path)
        parts.append(source.spread(values, len(samples)))
    return Covariates(labels, np.hstack(parts))


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def _indicators(column: Column, filled: Array) -> tuple[list[str], Array]:
    """A column for each level but the first in sorted order, so that row order does not matter."""
    place = f"{column.path}: covariate {shown(column.name)}"
    codes = np.full(len(column), -1)
    typed, spellings = pd.factorize(column.text()[filled], sort=True)
    level_of, _ = pd.factorize(np.array([_folded(spelling) for spelling in spellings], object), sort=True)
    codes[filled] = level_of[typed]
    levels = spellings[np.unique(level_of, return_index=True)[1]]
    if len(levels) < len(spellings):
        log.info("%s: labels that differ only in case, spacing or a full stop are one level.", column.name)
    limits.LEVELS.check(len(levels), place)
    if len(levels) > max(10, filled.sum() / 2):
        raise InputError(
            f"{place} is text with {len(levels)} levels in {filled.sum()} samples; "
            "write it as plain numbers, or leave it out with --covar-name."
        )
    log.info("%s: categorical, with %s.", column.name, counted(len(levels), "level"))
    first = min(1, len(levels) - 1)  # A lone level stays, to be dropped and logged like any constant.
    values = (codes[:, None] == np.arange(first, len(levels))).astype(np.float64)
    values[~filled] = np.nan
    # By number, since a rare label could single a person out in the log or the report.
    return [f"{column.name}=level {level + 1}" for level in range(first, len(levels))], values
