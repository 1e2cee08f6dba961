"""The header of a table about people, whatever it calls its ID columns."""

import re
from itertools import takewhile
from typing import NamedTuple

from contra_cli.inputs.columns import MISSING_WORDS, NUMBER
from contra_cli.inputs.samples import Samples

ID_PLACES = 3
"""IDs without a known name are looked for in this many columns, as row numbers may come first."""

_IID_NAMES = ("ID", "EID", "SAMPLE_ID")
_OTHER_ID_NAME = re.compile(
    r"id_?[12]|taxa|<trait>|(sample|subject|individual|animal|accession|genotype|line|name)s?[ _.]?(id)?",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")


class IdColumns(NamedTuple):
    iid: str
    fid: str | None = None
    sid: str | None = None


def named_id_columns(names: list[str]) -> IdColumns | None:
    """Other names than IID count in the first two columns only."""
    by_capitals = {name.upper().lstrip("#"): name for name in reversed(names)}
    iid = by_capitals.get("IID") or next((name for name in names[:2] if name.upper() in _IID_NAMES), None)
    return IdColumns(iid, by_capitals.get("FID"), by_capitals.get("SID")) if iid else None


def find_header(head: list[list[str]], samples: Samples) -> int | None:
    """Which of a table's first lines is its header. None below a sample's row can be."""
    iids = set(samples.iid)
    strangers = list(takewhile(lambda cells: iids.isdisjoint(cells[:2]), head))
    for row, cells in enumerate(head):
        if "IID" in map(str.upper, cells) or (row < len(strangers) and named_id_columns(cells)):
            return row
    for row, cells in enumerate(strangers):
        below = [other for other in head[row + 1 :] if len(other) == len(cells)]
        if 2 * len(below) > len(head) - row - 1 and _names_columns(cells, below, iids):
            return row
    return None


def _names_columns(cells: list[str], below: list[list[str]], iids: set[str]) -> bool:
    """Whether the line is a header, and no title or row of someone who was not genotyped."""
    columns = [column for column in zip(cells, *below, strict=True) if any(column[1:])]
    if not all(name for name, *_ in columns[1:]):
        return False
    if any(map(_OTHER_ID_NAME.fullmatch, cells[:2])):
        return True
    if not any(map(_DIGIT.search, cells[:2])) and all(map(_DIGIT.search, iids)):
        return not any(cell.lower() in MISSING_WORDS for cell in cells[:2] if cell)
    verdicts = {_stands_out(name, values) for name, *values in columns[1:] if iids.isdisjoint(values)}
    return verdicts - {None} == {True}


def _stands_out(name: str, values: list[str]) -> bool | None:
    """Whether the cell differs in kind from its column, or None where the column is free text."""
    values = [value for value in values if value.lower() not in MISSING_WORDS]
    if name.lower() in MISSING_WORDS:
        return False
    if 2 * sum(bool(re.match(NUMBER, value)) for value in values) > len(values):
        return not re.match(NUMBER, name)
    if 4 * len(set(values)) <= len(values):
        return name not in values
    return None
