"""A table of features and a target column."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import normalize

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.inputs.sample_columns import is_numeric
from contra_cli.inputs.tables import first_line_that, read_table
from contra_cli.wording import listed, shown

log = logging.getLogger(__name__)

_MAX_LABELS = 100
_LARGEST = 1e100  # Sums of squares must stay finite.


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """The complete rows. Labels are coded 0, 1, ... in sorted order."""

    names: list[str]
    values: Array  # (samples, features)
    nominal: Array  # which features are labels
    target: Array
    target_is_nominal: bool


def read_features(
    path: str, target: str, ignore: Sequence[str] = (), categorical: Sequence[str] = ()
) -> FeatureTable:
    """Every column but `target` and `ignore` is a feature. `categorical` names numbers that are labels."""
    table = read_table(
        path, find_header=first_line_that(lambda cells: target.lower() in map(str.lower, cells))
    )
    if not table.has_header:
        _refuse_unknown(path, "--target", target, read_table(path).names)
    alike = [name for name in table.names if name.lower() == target.lower()]
    target = alike[0] if len(alike) == 1 else target
    for flag, names in {"--target": [target], "--ignore": ignore, "--categorical": categorical}.items():
        for name in names:
            if name not in table.columns:
                _refuse_unknown(path, flag, name, table.names)
    names = [name for name in table.names if name != target and name not in ignore]
    if not names or not len(table):
        raise InputError(f"{path} has no {'rows' if names else 'features'}; check that it is the right file.")

    columns = [table.columns[name] for name in (target, *names)]
    rows = _complete_rows(columns)
    columns = [column.take(rows) for column in columns]
    nominal = np.array(
        [column.name in categorical or not is_numeric(column, ~column.missing()) for column in columns]
    )
    values = np.column_stack(
        [
            _codes(column) if labels else _numbers(column)
            for column, labels in zip(columns, nominal, strict=True)
        ]
    )
    if nominal[1:].any():
        log.info("Read as categories: %s.", listed(np.array(names)[nominal[1:]].tolist(), 10))
    return FeatureTable(names, values[:, 1:], nominal[1:], values[:, 0], bool(nominal[0]))


def _refuse_unknown(path: str, flag: str, name: str, known: list[str]) -> None:
    by_lower_case = {column.lower(): column for column in known}
    nearest = get_close_matches(name.lower(), by_lower_case, 1)
    remedy = f"did you mean {shown(by_lower_case[nearest[0]])}?" if nearest else f"it has {listed(known)}."
    raise InputError(f"{path} has no column {shown(name)} for {flag}; {remedy}")


def _complete_rows(columns: list[Column]) -> Array:
    """Nothing is imputed: a filled-in feature would hand its signal to its neighbours."""
    missing = np.array([column.missing() for column in columns])
    path, labelled = columns[0].path, ~missing[0]
    if not labelled.any():
        raise InputError(
            f"{path}: the target {shown(columns[0].name)} is missing in every row; check --target."
        )
    rows = np.flatnonzero(~missing.any(axis=0))
    if 2 * len(rows) < labelled.sum():
        gaps = missing[:, labelled].sum(axis=1)
        worst = [columns[index].name for index in np.argsort(-gaps, kind="stable") if gaps[index]]
        raise InputError(
            f"{path}: only {len(rows)} of {labelled.sum()} rows are complete, with most gaps in "
            f"{listed(worst, 3)}; fill them in, or leave columns out with --ignore."
        )
    if len(rows) < len(labelled):
        log.warning("Left out %d of %d rows for a missing value.", len(labelled) - len(rows), len(labelled))
    return rows


def _codes(column: Column) -> Array:
    codes, labels = pd.factorize(column.text(), sort=True)
    if len(labels) > min(_MAX_LABELS, max(10, len(column) / 2)):
        raise InputError(
            f"{column.path}: column {shown(column.name)} has {len(labels)} different labels, such as "
            f"{shown(labels[0])}; write it as plain numbers, or leave it out with --ignore."
        )
    plain = pd.Index([normalize("NFKC", label).casefold().rstrip(".") for label in labels])
    if plain.has_duplicates:  # They may be one label typed two ways, or genotypes such as Aa and AA.
        alike = listed(labels[plain.duplicated(keep=False)].tolist())
        log.warning(
            "%s: column %s has labels that look alike, kept apart: %s.", column.path, column.name, alike
        )
    return codes.astype(np.float64)


def _numbers(column: Column) -> Array:
    values = column.numbers()
    column.refuse(np.isnan(values), "is not a number; correct it, or write NA")
    column.refuse(np.abs(values) > _LARGEST, "is too large; rescale the column")
    return values
