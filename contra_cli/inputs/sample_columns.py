"""What phenotype and covariate files share: named columns, joined to the samples by ID."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import Column
from contra_cli.inputs.samples import Samples, id_columns, is_id_header, match_rows
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import listed, shown

log = logging.getLogger(__name__)

MINUS_NINE = -9


@dataclass(frozen=True)
class Role:
    option: str
    unnamed: str
    """The stem of the names that a file without a header gets."""
    not_data: frozenset[str]
    """Columns that are used only when asked for by name."""
    limit: limits.Limit


@dataclass(frozen=True)
class SampleColumns:
    columns: list[Column]
    """With every row of the file."""
    rows: Array
    """The rows that belong to a sample."""
    indices: Array
    """The sample of each of those rows."""
    sample_count: int

    def spread(self, values: Array) -> Array:
        """From a value for each of `rows` to one for each sample, NaN for those without a row."""
        spread = np.full((self.sample_count, *values.shape[1:]), np.nan)
        spread[self.indices] = values
        return spread


def choose_names(available: list[str], asked: Sequence[str], role: Role, path: str) -> list[str]:
    """The columns asked for, where A-C is a range as in PLINK; or all that hold data."""
    chosen = [name for entry in asked for name in _expand(entry, available, role, path)]
    if not asked:
        chosen = [name for name in available if name.upper() not in role.not_data]
    role.limit.check(len(chosen), path)
    return list(dict.fromkeys(chosen))


def _expand(entry: str, available: list[str], role: Role, path: str) -> list[str]:
    if entry in available:
        return [entry]
    first, _, last = entry.partition("-")
    if first in available and last in available[available.index(first) :]:
        return available[available.index(first) : available.index(last) + 1]
    by_lower_case = {name.lower(): name for name in available}
    near = difflib.get_close_matches(entry.lower(), by_lower_case, 1)
    hint = (
        f"did you mean {shown(by_lower_case[near[0]])}?"
        if near
        else f"it has {listed(available, 10) or 'none'}."
    )
    raise InputError(f"{path} has no column {shown(entry)} for {role.option}; {hint}")


def read_sample_columns(path: str, asked: Sequence[str], samples: Samples, role: Role) -> SampleColumns:
    def keep(names: list[str], has_header: bool) -> list[str]:
        if has_header:
            ids = [name for name in id_columns(names) if name]
            return ids + choose_names([name for name in names if name not in ids], asked, role, path)
        # Whether one column or two hold IDs is known only from the rows, so allow for both.
        stems = [f"{role.unnamed}{name}" for name in names[:-1]]
        places = [int(name.removeprefix(role.unnamed)) for name in choose_names(stems, asked, role, path)]
        return names[:2] + [name for place in places for name in names[place : place + 2]]

    table = read_table(path, is_header=is_id_header, keep=keep)
    indices, ids = match_rows(table, samples)
    rows = np.flatnonzero(indices >= 0)
    repeated = pd.Index(indices[rows]).duplicated()
    if repeated.any():
        row = rows[repeated.argmax()]
        raise InputError(
            f"{path} line {table.lines[row]} repeats the sample {samples.label(indices[row])}; "
            "keep one row for each."
        )
    data = [name for name in table.names if name not in ids]
    labels = data if table.has_header else [f"{role.unnamed}{place + 1}" for place in range(len(data))]
    source = dict(zip(labels, data, strict=True))
    columns = [
        replace(table.columns[source[name]], name=name) for name in choose_names(labels, asked, role, path)
    ]
    if not table.has_header and not asked:  # A delimiter at the end of each line makes no column.
        columns = [column for column in columns if pc.any(pc.not_equal(column.cells, "")).as_py()]
    if not columns:
        raise InputError(f"{path} has IDs but no column of values; add one after the IDs.")
    return SampleColumns(columns, rows, indices[rows], len(samples))


def has_value(column: Column) -> Array:
    """Which cells hold something other than a missing word or PLINK's -9."""
    return ~column.missing() & pc.not_equal(column.cells, str(MINUS_NINE)).to_numpy(zero_copy_only=False)


def is_numeric(column: Column, filled: Array | None = None) -> bool:
    """Whether the column is one of numbers, perhaps with a stray word, and not one of labels."""
    filled = ~column.missing() if filled is None else filled
    is_number = column.is_number()[filled]
    if 2 * is_number.sum() >= len(is_number):
        return True
    cells = column.cells.filter(filled)
    distinct = pc.unique(cells)
    if 2 * len(pc.unique(cells.filter(is_number))) > len(distinct):
        return True
    # Amounts such as 12.5%, 70 kg or $1,200 are numbers spelt badly, not hundreds of labels.
    amounts = pc.match_substring_regex(
        distinct, r"^[-+(<>$€£' ]*\d[\d.,'\x{2019} \x{a0}\x{202f}]*[^\d]{0,6}$"
    )
    return len(distinct) > 10 and bool(pc.all(amounts).as_py())


def without_minus_nine(column: Column, values: Array, minus_nine: str | None) -> Array:
    """PLINK's -9 is missing, unless it could as well be a measurement; then the user decides."""
    marked = values == MINUS_NINE
    if minus_nine == "value" or not marked.any():
        return values
    gaps = values[~marked] - MINUS_NINE
    if minus_nine is None and ((np.abs(gaps) <= 1).any() or ((gaps < 0).any() and (gaps > 0).any())):
        column.refuse(
            marked,
            "is ambiguous, as other values lie near it; add --minus-nine missing or --minus-nine value",
        )
    log.info("%s: -9 is read as missing in %d cell(s).", column.name, marked.sum())
    return np.where(marked, np.nan, values)
