"""Traits, and how case/control status is coded."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import Column
from contra_cli.inputs.sample_columns import (
    Role,
    SampleColumns,
    choose_names,
    has_value,
    is_numeric,
    read_sample_columns,
    without_minus_nine,
)
from contra_cli.inputs.samples import PEDIGREE_COLUMNS, Samples
from contra_cli.inputs.text import listed, shown

log = logging.getLogger(__name__)

_ROLE = Role("--pheno-name", "PHENO", PEDIGREE_COLUMNS, limits.TRAITS)
_LABELS = {"case": 1.0, "control": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Trait:
    name: str
    values: Array
    """float64 for every sample of the fileset: NaN if missing, and 0 or 1 if binary."""
    binary: bool


def read_traits(
    path: str | None,
    names: Sequence[str],
    samples: Samples,
    *,
    one_is_case: bool = False,
    minus_nine: str | None = None,
) -> tuple[list[Trait], dict[str, str]]:
    """The usable traits, and why each other column is not. Without a path, those of the .fam or .psam."""
    source = _embedded(names, samples) if path is None else read_sample_columns(path, names, samples, _ROLE)
    traits, refusals = [], {}
    for column in source.columns:
        try:
            values, binary = _decode(column, source.rows, one_is_case, minus_nine)
            _check_variation(column, values, binary, embedded=path is None)
        except InputError as error:
            refusals[column.name] = str(error)
        else:
            traits.append(Trait(column.name, source.spread(values), binary))
    return traits, refusals


def _embedded(names: Sequence[str], samples: Samples) -> SampleColumns:
    if not samples.phenotypes:
        raise InputError(f"{samples.path} has no phenotype column; give a phenotype file with --pheno.")
    chosen = choose_names(list(samples.phenotypes), names, _ROLE, samples.path)
    everyone = np.arange(len(samples))
    return SampleColumns([samples.phenotypes[name] for name in chosen], everyone, everyone, len(samples))


def _decode(whole: Column, rows: Array, one_is_case: bool, minus_nine: str | None) -> tuple[Array, bool]:
    column = whole.take(rows)
    filled = has_value(column)
    if not is_numeric(column, filled):
        return _from_labels(column, filled), True
    values = without_minus_nine(column, column.numbers(), minus_nine)
    codes = set(np.unique(values[~np.isnan(values)])[:4].tolist())
    if not codes <= {0, 1, 2} or (one_is_case and codes == {0, 1, 2}):
        return values, False
    # The whole file decides: genotyped people may happen to be controls (1) and unknowns (0) only.
    if 2 in codes or (not one_is_case and (whole.text() == "2").any()):
        if 0 in codes:
            log.info("%s: read as 1 = control, 2 = case, 0 = missing (%d).", column.name, (values == 0).sum())
        return np.where(values == 0, np.nan, values - 1), True
    if codes == {1} and not one_is_case:  # PLINK's control code, for the message that follows.
        return values - 1, True
    if codes:
        log.info("%s: coded 0/1, so 1 = case and 0 = control.", column.name)
    return values, True


def _from_labels(column: Column, filled: Array) -> Array:
    codes, labels = pd.factorize(column.text()[filled])
    others = [label for label in labels if label.lower() not in _LABELS]
    if others:
        column.refuse(
            filled & pd.Index(column.text(), dtype=object).isin(others),
            f"is no number or case/control label (the labels are {listed(list(labels), 8)}); "
            "use 1/2, 0/1, case/control, yes/no or true/false",
        )
    values = np.full(len(column), np.nan)
    values[filled] = np.array([_LABELS[label.lower()] for label in labels])[codes]
    return values


def _check_variation(column: Column, values: Array, binary: bool, *, embedded: bool) -> None:
    known = values[~np.isnan(values)]
    place = f"{column.path}: trait {shown(column.name)}"
    remedy = "give a phenotype file with --pheno" if embedded else "check its coding and the IDs"
    if not len(known):
        raise InputError(f"{place} is missing for every sample; {remedy}.")
    if known.min() < known.max():
        return
    if binary:
        cases = int(known.sum())
        raise InputError(
            f"{place} has one class only ({cases} cases, {len(known) - cases} controls); {remedy}."
        )
    raise InputError(f"{place} has the same value for all {len(known)} samples; {remedy}.")
