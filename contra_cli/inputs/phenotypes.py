"""Traits, and how case/control status is coded."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import CASE_LABELS, MOST_QUOTED, Column
from contra_cli.inputs.sample_columns import (
    Role,
    SampleColumn,
    TableSource,
    choose_names,
    has_value,
    is_numeric,
    read_sample_columns,
    without_minus_nine,
)
from contra_cli.inputs.samples import PEDIGREE_COLUMNS, Samples
from contra_cli.observations import Trait
from contra_cli.transcript import report
from contra_cli.wording import listed, shown

log = logging.getLogger(__name__)

_ROLE = Role("--pheno-name", "PHENO", PEDIGREE_COLUMNS, limits.TRAITS)
# More zeros among 1s and 2s than both of these are more likely a third level than missing values.
_MOST_MISSING_ZEROS = 5
_LARGEST_ZERO_SHARE = 0.15
_WORRYING_ZERO_SHARE = 0.05


@dataclass(frozen=True)
class Coding:
    """What the user said of codes that can be read in two ways."""

    one_is_case: bool = False
    zero_is_missing: bool = False
    minus_nine: str | None = None


def read_traits(
    sources: Sequence[TableSource], names: Sequence[str], samples: Samples, coding: Coding
) -> tuple[list[Trait], dict[str, InputError]]:
    """The usable traits, and why each other column is not. Without tables, those of the .fam or .psam."""
    columns = read_sample_columns(sources, names, samples, _ROLE) if sources else _embedded(names, samples)
    traits, refusals = [], {}
    for source in columns:
        try:
            values, binary = _decode(source, coding, embedded=not sources)
            _check_variation(source.whole, values, binary, embedded=not sources)
        except InputError as error:
            refusals[source.whole.name] = error
        else:
            traits.append(Trait(source.whole.name, source.spread(values, len(samples)), binary))
    return traits, refusals


def _embedded(names: Sequence[str], samples: Samples) -> list[SampleColumn]:
    if not samples.phenotypes:
        raise InputError(f"{samples.path} has no phenotype column; give a phenotype file with --pheno.")
    chosen = choose_names(list(samples.phenotypes), names, _ROLE, samples.path)
    everyone = np.arange(len(samples))
    return [SampleColumn(samples.phenotypes[name], everyone, everyone) for name in chosen]


def _decode(source: SampleColumn, coding: Coding, *, embedded: bool) -> tuple[Array, bool]:
    """The values, and whether they are binary."""
    column = source.matched
    filled = has_value(column)
    if not is_numeric(column, filled):
        return _from_labels(column, filled), True
    values = without_minus_nine(column, column.numbers(), coding.minus_nine)
    codes = set(np.unique(values[~np.isnan(values)])[:4].tolist())
    if not codes <= {0, 1, 2} or (coding.one_is_case and codes == {0, 1, 2}):
        return values, False
    # The whole file decides: genotyped people may happen to be controls (1) and unknowns (0) only.
    if 2 in codes or (not coding.one_is_case and np.isin(source.whole.text(), ("2", "2.0")).any()):
        if 0 in codes:
            _check_zeros(column, values, settled=coding.zero_is_missing, embedded=embedded)
        return np.where(values == 0, np.nan, values - 1), True
    if codes == {1} and not coding.one_is_case:  # PLINK's control code, for the message that follows.
        return values - 1, True
    if codes:
        log.info("%s: coded 0/1, so 1 = case and 0 = control.", column.name)
    return values, True


def _check_zeros(column: Column, values: Array, *, settled: bool, embedded: bool) -> None:
    """Beside 1 and 2, a 0 is PLINK's missing value. Its own sample files leave no doubt of that."""
    zeros, known = int((values == 0).sum()), int((~np.isnan(values)).sum())
    doubtful = not settled and zeros > max(_MOST_MISSING_ZEROS, _LARGEST_ZERO_SHARE * known)
    if doubtful and not embedded:
        raise InputError(
            f"{column.path}: trait {shown(column.name)} is coded 0, 1 and 2, and {zeros:,} of its {known:,} "
            "values are 0; add --1 if it is a score, or --zero-is-missing if 1 is a control and 2 a case."
        )
    report(
        log,
        f"{column.name}: read as 1 = control, 2 = case, 0 = missing ({zeros:,}).",
        warn=not settled and zeros > _WORRYING_ZERO_SHARE * known,
    )


def _from_labels(column: Column, filled: Array) -> Array:
    codes, labels = pd.factorize(column.text()[filled])
    unknown = np.array([label.lower() not in CASE_LABELS for label in labels], bool)
    if unknown.any():
        line = column.lines[filled][unknown[codes].argmax()]
        fault = f"{column.path} line {line}: column {shown(column.name)} has no number or case/control label"
        remedy = "use 1/2, 0/1, case/control, yes/no or true/false, or pick other columns with --pheno-name."
        seen = f" (the labels are {listed(list(labels), MOST_QUOTED)})" if len(labels) <= MOST_QUOTED else ""
        raise InputError(f"{fault}{seen}; {remedy}", shareable=f"{fault}; {remedy}")
    values = np.full(len(column), np.nan)
    values[filled] = np.array([CASE_LABELS[label.lower()] for label in labels])[codes]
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
