"""The header of a table about people, whatever it calls its ID columns."""

import re
from itertools import takewhile
from typing import NamedTuple

from contra_cli.inputs.columns import CASE_LABELS, MISSING_WORDS, NUMBER
from contra_cli.inputs.samples import Samples

ID_PLACES = 3
"""IDs without a known name are looked for in this many columns, as row numbers may come first."""

_IID_NAMES = ("ID", "EID", "SAMPLE_ID")
_OTHER_ID_NAME = re.compile(
    r"fid|id_?[12]|taxa|<trait>|(sample|subject|individual|participant|patient|person|animal|plant|accession"
    r"|genotype|strain|variety|cultivar|entry|line|name)s?[ _.]?(id|name)?",
    re.IGNORECASE,
)


class IdColumns(NamedTuple):
    iid: str
    fid: str | None = None
    sid: str | None = None


def named_id_columns(names: list[str]) -> IdColumns | None:
    """Other names than IID count in the first two columns only."""
    by_capitals = {name.upper().lstrip("#"): name for name in reversed(names)}
    iid = by_capitals.get("IID") or next((name for name in names[:2] if name.upper() in _IID_NAMES), None)
    return IdColumns(iid, by_capitals.get("FID"), by_capitals.get("SID")) if iid else None


def is_id_name(name: str) -> bool:
    return bool(named_id_columns([name]) or _OTHER_ID_NAME.fullmatch(name))


def spelling(cell: str) -> str:
    """The same for IDs that differ only in their numbers."""
    return re.sub("[0-9]+", "0", cell)


def find_header(head: list[list[str]], samples: Samples) -> int | None:
    """Which of a table's first lines is its header. What lies above it is skipped, so is no sample's row."""
    iids = set(samples.iid)

    def names_a_sample(cells: list[str], width: int) -> bool:
        """A title may happen to hold an ID too, but then it is of another width."""
        return not iids.isdisjoint(cells[: 2 if len(cells) == width else 1])

    for row, cells in enumerate(head):
        if any(names_a_sample(above, len(cells)) for above in head[:row]):
            break
        if "IID" in map(str.upper, cells) or (named_id_columns(cells) and iids.isdisjoint(cells[:2])):
            return row
    for row, cells in enumerate(takewhile(lambda cells: iids.isdisjoint(cells[:2]), head)):
        below = [other for other in head[row + 1 :] if len(other) == len(cells)]
        if 2 * len(below) > len(head) - row - 1 and _names_columns(cells, below, iids):
            return row
    return None


def _names_columns(cells: list[str], below: list[list[str]], iids: set[str]) -> bool:
    """Whether the line is a header. If it were a stranger's row, their cells would name the traits."""
    columns = [column for column in zip(cells, *below, strict=True) if any(column[1:])]
    if not all(name for name, *_ in columns[1:]):
        return False
    if any(map(is_id_name, cells[:2])):
        return True
    for name, *values in columns[:2]:
        if not iids.isdisjoint(values) and spelling(name) in map(spelling, values):
            return False
    verdicts = {_stands_out(name, values) for name, *values in columns[1:] if iids.isdisjoint(values)}
    return verdicts - {None} == {True}


def _stands_out(name: str, values: list[str]) -> bool | None:
    """Whether the cell differs in kind from its column, or None where any text might be a value."""

    def is_coded(cell: str) -> bool:
        return bool(re.match(NUMBER, cell)) or cell.lower() in CASE_LABELS

    if name.lower() in MISSING_WORDS:
        return False
    values = [value for value in values if value.lower() not in MISSING_WORDS]
    return not is_coded(name) if 2 * sum(map(is_coded, values)) > len(values) else None
