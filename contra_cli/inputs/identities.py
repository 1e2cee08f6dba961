"""Which columns of a table hold IDs, and which samples its rows name."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.headers import (
    ID_PLACES,
    IdColumns,
    find_header,
    is_id_name,
    named_id_columns,
    spelling,
)
from contra_cli.inputs.samples import Ids, Matches, Samples
from contra_cli.inputs.tables import EmptyFileError, Table, read_table
from contra_cli.transcript import report
from contra_cli.wording import counted, shown

log = logging.getLogger(__name__)

ROW_NAMES = "(row names)"
_NEARLY_ALL = 0.9


class Reading(NamedTuple):
    """One way to take a table's IDs."""

    ids: IdColumns
    passed_over: Sequence[str] = ()  # columns before the IDs, which hold no data either

    def holds_data(self, name: str) -> bool:
        return name not in (*self.ids, *self.passed_over, ROW_NAMES)


def read_people_table(path: str, samples: Samples, keep: Callable[[list[str], bool], list[str]]) -> Table:
    """With the columns that `keep` picks, and all that may hold IDs."""

    def with_ids(names: list[str], has_header: bool) -> list[str]:
        return [*names[:ID_PLACES], *filter(None, named_id_columns(names) or ()), *keep(names, has_header)]

    return read_table(
        path, find_header=partial(find_header, samples=samples), keep=with_ids, corner=ROW_NAMES
    )


def match_rows(
    table: Table, samples: Samples, *, has_values: bool, may_name_nobody: bool = False
) -> tuple[Matches, Reading]:
    """`has_values` says that a column of data must be left after the IDs."""
    if not len(table):
        raise EmptyFileError(f"{table.path} has a header but no rows; check that it is the right file.")
    reading = _choose_reading(table, samples, has_values)
    iid, fid, sid = reading.ids
    ids = Ids(
        iid=table.columns[iid].text(),
        fid=table.columns[fid].text() if fid else None,
        sid=table.columns[sid].text() if sid else None,
    )
    matches = samples.match(ids, table.path)
    fid_only_fills = ids.fid is not None and np.array_equal(ids.fid, ids.iid)
    if not len(matches.rows) and fid_only_fills and not len(samples.shared_iids):
        matches = samples.match(ids._replace(fid=None), table.path)
    found = len(np.unique(matches.samples))
    if not found and not may_name_nobody:
        theirs = shown(ids.iid[0] if ids.fid is None else f"{ids.fid[0]} {ids.iid[0]}")
        raise InputError(
            f"{table.path} shares no sample with {samples.path}: line {table.lines[0]} has {theirs}, and the "
            f"genotypes have {samples.label(0)}; IDs must match exactly, under a header FID IID or IID."
        )
    unmatched = np.delete(ids.iid, matches.rows)
    other_family = np.count_nonzero(_are_iids(unmatched, samples)) if len(unmatched) else 0
    report(
        log,
        f"{table.path}: {found:,} of {len(samples):,} samples found; "
        f"{counted(len(unmatched), 'row names', 'rows name')} nobody in the genotypes"
        + (f", though {other_family:,} match by IID alone." if other_family else "."),
        warn=bool(other_family) or 2 * found < min(len(table), len(samples)),
    )
    return matches, reading


def read_sample_lists(paths: Sequence[str], samples: Samples, *, may_name_nobody: bool = False) -> Array:
    """Which samples any of the --keep or --remove files names."""
    mask = np.zeros(len(samples), bool)
    for path in paths:
        try:
            table = read_people_table(path, samples, keep=lambda *_: [])
            matches, _ = match_rows(table, samples, has_values=False, may_name_nobody=may_name_nobody)
        except EmptyFileError:
            report(log, f"{path} lists no samples.")
        else:
            mask[matches.samples] = True
    return mask


def _choose_reading(table: Table, samples: Samples, has_values: bool) -> Reading:
    named = named_id_columns(table.names) if table.has_header else None
    if named and (named.iid.upper() == "IID" or _count_iids(table.columns[named.iid].text(), samples)):
        first = table.names[0]
        if not named.fid and table.names[1:2] == [named.iid] and _are_pairs(table, first, named.iid, samples):
            return Reading(named._replace(fid=first))
        return Reading(named)
    names = table.names[: max(1, len(table.names) - has_values)][:ID_PLACES]
    ids = _ids_by_content(table, names[:2], samples, has_values)
    if not ids and len(names) > 2 and _counts_rows(table.columns[names[0]].text()):
        ids = _ids_by_content(table, names[1:], samples, has_values)
    if not ids:  # Nothing matches, so the convention stands.
        return Reading(named or IdColumns(*reversed(names[:2])))
    if ids.iid.upper() == "FID":
        raise InputError(f"{table.path} has a column FID, but none named IID; list each sample's IID too.")
    return Reading(ids, passed_over=names[: names.index(ids.iid)])


def _counts_rows(cells: Array) -> bool:
    return any(cells.tolist() == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _ids_by_content(table: Table, names: list[str], samples: Samples, has_values: bool) -> IdColumns | None:
    """Of one column or two: FID and IID if their pairs match, or else the one that holds the IIDs."""
    columns = [table.columns[name].text() for name in names]
    found = [_count_iids(cells, samples) for cells in columns]
    if len(names) == 1:
        return IdColumns(names[0]) if found[0] else None
    first, second = names
    pair = IdColumns(iid=second, fid=first)
    if _are_pairs(table, first, second, samples):
        return pair
    if found[1] and is_id_name(second) and not is_id_name(first) and _counts_rows(columns[0]):
        return IdColumns(second)
    has_families = samples.ids.has_families and not np.array_equal(samples.fid, samples.iid)
    if has_families and not found[0] and _are_spelt_as(columns[0], samples.fid):
        return pair if found[1] else None  # The same IID in another family is someone else.
    # A list may name only strangers, but such a table would be of no use.
    is_ruled_out = (has_values and not found[1]) or (is_id_name(first) and not is_id_name(second))
    second_may_be_iids = (
        not is_ruled_out and _are_distinct(columns[1]) and _are_spelt_as(columns[1], samples.iid)
    )
    first_may_be_fids = (
        has_families and not (has_values or is_ruled_out) and set(columns[0]) <= set(samples.fid)
    )
    if second_may_be_iids and (first_may_be_fids or not _are_distinct(columns[0])):
        return pair if has_families else IdColumns(second)
    if found[0] and (second_may_be_iids or first_may_be_fids):
        raise InputError(
            f"{table.path}: either of the columns {shown(first)} and {shown(second)} could hold the "
            "samples' IIDs; add a header that says which, such as FID IID."
        )
    return IdColumns(names[int(np.argmax(found))]) if any(found) else None


def _are_pairs(table: Table, first: str, second: str, samples: Samples) -> bool:
    """Numbers can make a known pair by chance, but not in most of the rows that could."""
    ids = Ids(iid=table.columns[second].text(), fid=table.columns[first].text())
    if table.columns[first].cells.equals(table.columns[second].cells):
        return bool(pd.Index(ids.iid, dtype=object).isin(samples.iid).any())
    if not samples.ids.has_families:
        return False
    could = pd.Index(ids.fid, dtype=object).isin(samples.fid) & pd.Index(ids.iid, dtype=object).isin(
        samples.iid
    )
    pairs = ids.keys(with_fid=True, with_sid=False)
    return bool(2 * pairs.isin(samples.ids.keys(with_fid=True, with_sid=False)).sum() > could.sum())


def _are_iids(cells: Array, samples: Samples) -> Array:
    """Which cells name one person without an FID."""
    index = pd.Index(cells, dtype=object)
    return index.isin(samples.iid) & ~index.isin(samples.shared_iids)


def _count_iids(cells: Array, samples: Samples) -> int:
    return len(set(cells[_are_iids(cells, samples)]))


def _are_distinct(cells: Array) -> bool:
    return len(set(cells)) >= _NEARLY_ALL * len(cells)


def _are_spelt_as(cells: Array, ids: Array) -> bool:
    """Whether most of the cells differ from some of the IDs only in their numbers."""
    spellings = set(map(spelling, set(ids)))
    return 2 * sum(spelling(cell) in spellings for cell in cells) >= len(cells)
