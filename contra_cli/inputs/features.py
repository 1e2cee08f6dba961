"""A table of features and a target column. Messages name lines and columns, and never quote a cell."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.inputs.repeats import refuse_repeated_people
from contra_cli.inputs.sample_columns import is_numeric
from contra_cli.inputs.tables import Table, first_line_that, read_table
from contra_cli.wording import did_you_mean, listed, shown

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
    groups: Array | None  # a code for each row's group


def read_features(
    path: str,
    target: str,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    group: str | None = None,
) -> FeatureTable:
    """Every column but `target`, `group` and `ignore` is a feature.

    `categorical` names numbers that are labels. Without `group`, no person may have several rows.
    """
    table = _read_with_header(path, target)
    target = _find(table, "--target", target)
    grouping = [] if group is None else [_find(table, "--group", group)]
    if target in grouping:
        raise InputError(f"{path}: --group and --target are both {shown(target)}; group by the person's ID.")
    for flag, names in {"--ignore": ignore, "--categorical": categorical}.items():
        for name in names:
            if name not in table.columns:
                _refuse_unknown(path, flag, name, table.names)
    names = [name for name in table.names if name not in (target, *grouping, *ignore)]
    if not names or not len(table):
        raise InputError(f"{path} has no {'rows' if names else 'features'}; check that it is the right file.")

    rows = _complete_rows([table.columns[name] for name in (target, *names, *grouping)])
    kept = {name: column.take(rows) for name, column in table.columns.items()}
    columns = [kept[name] for name in (target, *names)]
    nominal = np.array([column.name in categorical or not is_numeric(column) for column in columns])
    values = np.column_stack(
        [
            _codes(column) if labels else _numbers(column)
            for column, labels in zip(columns, nominal, strict=True)
        ]
    )
    if not grouping:
        refuse_repeated_people([kept[name] for name in kept if name != target], values, categorical)
    for index in np.flatnonzero(nominal):
        _check_labels(columns[index], values[:, index])
    if nominal[1:].any():
        log.info("Read as categories: %s.", listed(np.array(names)[nominal[1:]].tolist(), 10))
    return FeatureTable(
        names=names,
        values=values[:, 1:],
        nominal=nominal[1:],
        target=values[:, 0],
        target_is_nominal=bool(nominal[0]),
        groups=_codes(kept[grouping[0]]) if grouping else None,
    )


def _read_with_header(path: str, target: str) -> Table:
    """A person's row must not pass for the header, as messages quote the header."""
    table = read_table(
        path,
        find_header=first_line_that(lambda cells: target.lower() in map(str.lower, cells)),
        keep=_distinct,
    )
    found = table.has_header
    if not found:
        table = read_table(path, keep=_distinct)
    is_number = pd.to_numeric(pd.Series(table.names).str.replace(",", "."), errors="coerce").notna()
    words = set(np.array(table.names)[~is_number]) & table.columns.keys()
    # A dummy may be named after its label, but a target is not.
    suspect = [name for name in words if not found or name.lower() == target.lower()]
    recurring = any((table.columns[name].text() == name).any() for name in suspect)
    has_repeats = len(table.columns) < len(table.names)
    if recurring or (is_number.any() and (has_repeats or not found)):
        raise InputError(
            f"{path} has no header with {shown(target)} for --target; check the spelling, and that one "
            "line at the top, and no other, gives each column its own name."
        )
    if has_repeats:
        repeated = sorted(set(table.names) - table.columns.keys())
        raise InputError(f"{path}: the header repeats the name {listed(repeated)}; rename one.")
    return table


def _distinct(names: list[str], _: bool) -> list[str]:
    return [name for name, count in Counter(names).items() if count == 1]


def _find(table: Table, flag: str, name: str) -> str:
    """The column of this name, in any letter case that is not ambiguous."""
    alike = [known for known in table.names if known.lower() == name.lower()]
    name = alike[0] if len(alike) == 1 else name
    if name not in table.columns:
        _refuse_unknown(table.path, flag, name, table.names)
    return name


def _refuse_unknown(path: str, flag: str, name: str, known: list[str]) -> None:
    raise InputError(f"{path} has no column {shown(name)} for {flag}; {did_you_mean(name, known)}")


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
    return pd.factorize(column.text(), sort=True)[0].astype(np.float64)


def _check_labels(column: Column, codes: Array) -> None:
    firsts = column.take(np.unique(codes, return_index=True)[1])
    if len(firsts) > min(_MAX_LABELS, max(10, len(column) / 2)):
        raise InputError(
            f"{column.path}: column {shown(column.name)} has {len(firsts)} different labels; "
            "write it as plain numbers, or leave it out with --ignore."
        )
    plain = pd.Index([normalize("NFKC", label).casefold().rstrip(".") for label in firsts.text()])
    if plain.has_duplicates:  # They may be one label typed two ways, or genotypes such as Aa and AA.
        lines = np.sort(firsts.lines[plain == plain[plain.duplicated()][0]])
        log.warning(
            "%s: column %s has labels that look alike, kept apart, as on lines %d and %d.",
            column.path,
            shown(column.name),
            *lines[:2],
        )


def _numbers(column: Column) -> Array:
    values = column.numbers()
    column.refuse(np.isnan(values), "is not a number; correct it, or write NA")
    column.refuse(np.abs(values) > _LARGEST, "is too large; rescale the column")
    return values
