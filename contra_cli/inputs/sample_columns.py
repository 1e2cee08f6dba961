"""What phenotype and covariate files share: named columns, joined to the samples by ID."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.columns import Column
from contra_cli.inputs.headers import ID_PLACES, named_id_columns
from contra_cli.inputs.identities import match_rows, read_people_table
from contra_cli.inputs.samples import Samples
from contra_cli.inputs.tables import Table
from contra_cli.wording import counted, did_you_mean, shown

log = logging.getLogger(__name__)

MINUS_NINE = -9
TableSource = str | Table  # a path, or what was made of a DataFrame


@dataclass(frozen=True)
class Role:
    option: str
    unnamed: str
    """The stem of the names that a file without a header gets."""
    not_data: frozenset[str]
    """Columns that are used only when asked for by name."""
    limit: limits.Limit


@dataclass(frozen=True)
class SampleColumn:
    whole: Column
    """With every row of the file."""
    rows: Array
    """The rows that belong to a sample."""
    samples: Array
    """The sample of each of those rows."""

    @property
    def matched(self) -> Column:
        return self.whole.take(self.rows)

    def spread(self, values: Array, sample_count: int) -> Array:
        """From a value for each of `rows` to one for each sample, NaN for those without a row."""
        spread = np.full((sample_count, *values.shape[1:]), np.nan)
        spread[self.samples] = values
        return spread


def choose_names(available: list[str], asked: Sequence[str], role: Role, path: str) -> list[str]:
    """The columns asked for, where A-C is a range as in PLINK; or all that hold data."""
    for entry in asked:
        if not _expand(entry, available):
            hint = did_you_mean(entry, available)
            raise InputError(f"{path} has no column {shown(entry)} for {role.option}; {hint}")
    chosen = _wanted(available, asked, role)
    role.limit.check(len(chosen), path)
    return chosen


def _wanted(available: list[str], asked: Sequence[str], role: Role) -> list[str]:
    if asked:
        return list(dict.fromkeys(name for entry in asked for name in _expand(entry, available)))
    # After its IDs, an Oxford .sample has each person's share of missing calls.
    not_data = role.not_data | ({"MISSING"} if available[:1] == ["missing"] else set())
    return [name for name in available if name.upper() not in not_data]


def _expand(entry: str, available: list[str]) -> list[str]:
    if entry in available:
        return [entry]
    first, _, last = entry.partition("-")
    if first in available and last in available[available.index(first) :]:
        return available[available.index(first) : available.index(last) + 1]
    return []


def read_sample_columns(
    sources: Sequence[TableSource], asked: Sequence[str], samples: Samples, role: Role
) -> list[SampleColumn]:
    """Several tables add up: their columns, and the rows of columns that share a name."""

    def keep(names: list[str], has_header: bool, path: str) -> list[str]:
        if not asked:  # before any row is parsed
            ids = named_id_columns(names) or names[:ID_PLACES]
            role.limit.check(len(_wanted([name for name in names if name not in ids], asked, role)), path)
        return _wanted(names, asked, role) if has_header and asked else names

    columns: dict[str, SampleColumn] = {}
    available: list[str] = []
    paths, unnamed_count = [], 0
    for source in sources:
        if isinstance(source, Table):
            table = source
        else:
            table = read_people_table(source, samples, partial(keep, path=source))
        paths.append(table.path)
        matches, reading = match_rows(table, samples, has_values=True)
        repeated = pd.Index(matches.samples).duplicated()
        if repeated.any():
            first = repeated.argmax()
            raise InputError(
                f"{table.path} line {table.lines[matches.rows[first]]} repeats the sample "
                f"{samples.label(matches.samples[first])}; keep one row for each."
            )
        data = {name: name for name in table.names if reading.holds_data(name)}
        if not table.has_header:
            data = _numbered(table, list(data), role, after=unnamed_count)
            unnamed_count += len(data)
        if not _wanted(list(data), [], role) and not asked:
            raise InputError(f"{table.path} has IDs but no column of values; add one after the IDs.")
        available += data
        for name in _wanted(list(data), asked, role):
            column = SampleColumn(replace(table.columns[data[name]], name=name), *matches)
            columns[name] = _stacked(columns[name], column, samples) if name in columns else column
    chosen = choose_names(list(dict.fromkeys(available)), asked, role, " and ".join(paths))
    return [columns[name] for name in chosen if name in columns]


def _numbered(table: Table, data: list[str], role: Role, after: int) -> dict[str, str]:
    """Names for the columns of a file without a header. A delimiter that ends each line makes none."""
    while data and not pc.any(pc.not_equal(table.columns[data[-1]].cells, "")).as_py():
        data = data[:-1]
    return {f"{role.unnamed}{after + place + 1}": name for place, name in enumerate(data)}


def _stacked(first: SampleColumn, second: SampleColumn, samples: Samples) -> SampleColumn:
    """One column from two files, which must agree on any sample that both give a value for."""
    codes = [_distinct_values(part.whole) for part in (first, second)]
    if any(
        "0" in low and low <= {"0", "1"} and "2" in high and high <= {"0", "1", "2"}
        for low, high in (codes, codes[::-1])
    ):
        raise InputError(
            f"Of {first.whole.path} and {second.whole.path}, one codes {shown(first.whole.name)} as 0/1 and "
            "the other as 1/2; use one coding in both."
        )
    whole = first.whole.followed_by(second.whole)
    rows = np.append(first.rows, len(first.whole) + second.rows)
    cells = pd.DataFrame({"row": rows, "sample": np.append(first.samples, second.samples)})
    cells = cells.assign(text=whole.text()[rows])[~whole.missing()[rows]].drop_duplicates(["sample", "text"])
    if len(clashes := cells["sample"][cells["sample"].duplicated()]):
        raise InputError(
            f"{first.whole.path} and {second.whole.path} give the sample {samples.label(clashes.iloc[0])} "
            f"different values of {shown(whole.name)}; rename one column, or keep one value."
        )
    return SampleColumn(whole, cells["row"].to_numpy(), cells["sample"].to_numpy())


def _distinct_values(column: Column) -> set[str]:
    return {cell.removesuffix(".0") for cell in pc.unique(column.cells.filter(has_value(column))).to_pylist()}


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
    log.info("%s: -9 is read as missing in %s.", column.name, counted(marked.sum(), "cell"))
    return np.where(marked, np.nan, values)
