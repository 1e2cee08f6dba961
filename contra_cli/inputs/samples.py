"""The people of a fileset, and the rows of other files that belong to them."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.inputs.tables import EmptyFileError, Table, read_table
from contra_cli.inputs.text import listed, shown

log = logging.getLogger(__name__)

NO_ID = "0"
_FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
PEDIGREE_COLUMNS = frozenset({"FID", "IID", "SID", "PAT", "MAT", "SEX"})
_SEX_CODES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}
_IID_NAMES = ["IID", "ID", "EID", "SAMPLE_ID"]


@dataclass(frozen=True, eq=False)
class Samples:
    """IDs are object arrays of str. A missing family or parent is "0"."""

    fid: Array
    iid: Array
    father: Array
    mother: Array
    sex: Array
    """int8: 1 male, 2 female, 0 unknown."""
    phenotypes: dict[str, Column] = field(default_factory=dict)
    path: str = "the genotypes"

    def __post_init__(self) -> None:
        repeated = self._full_ids[self._full_ids.duplicated()].unique()
        if len(repeated):
            names = listed([name.replace("\t", " ") for name in repeated])
            raise InputError(f"{self.path} has duplicate sample IDs: {names}; give each sample its own.")

    def __len__(self) -> int:
        return len(self.iid)

    @cached_property
    def founder(self) -> Array:
        """As in PLINK 2: no parent is named, whether or not the parents are in the file."""
        return (self.father == NO_ID) & (self.mother == NO_ID)

    @cached_property
    def _full_ids(self) -> pd.Index:
        return pd.Index(self.fid + "\t" + self.iid, dtype=object)

    def label(self, index: int) -> str:
        return shown(f"{self.fid[index]} {self.iid[index]}")

    def locate(self, fid: Array | None, iid: Array, path: str) -> Array:
        """The sample index of each ID, or -1. FIDs count only where both sides have them."""
        if fid is not None:
            fid = np.where(fid == "", NO_ID, fid)
        if fid is not None and (fid != NO_ID).any() and (self.fid != NO_ID).any():
            return self._full_ids.get_indexer(pd.Index(fid + "\t" + iid, dtype=object))
        ours, theirs = pd.Index(self.iid, dtype=object), pd.Index(iid, dtype=object)
        shared = ours.duplicated(keep=False)
        ambiguous = theirs.isin(ours[shared])
        if ambiguous.any() and fid is not None:
            return self._full_ids.get_indexer(pd.Index(fid + "\t" + iid, dtype=object))
        if ambiguous.any():
            raise InputError(
                f"{path}: the IID {shown(iid[ambiguous.argmax()])} is in several families of {self.path}; "
                "add an FID column."
            )
        return np.append(np.flatnonzero(~shared), -1)[ours[~shared].get_indexer(theirs)]


def sex_codes(cells: Array) -> Array:
    codes, words = pd.factorize(cells, use_na_sentinel=False)
    return np.array([_SEX_CODES.get(str(word).lower(), 0) for word in words], np.int8)[codes]


def read_samples(path: str | Path) -> Samples:
    """Read a .fam or a .psam."""
    table = read_table(
        path,
        is_header=lambda cells: cells[0] == "IID" or cells[:2] == ["FID", "IID"],
        keep=lambda names, has_header: names if has_header else names[: len(_FAM_COLUMNS)],
        plink_layout=True,
    )
    columns = table.columns
    if not table.has_header:
        if len(columns) < 5:
            raise InputError(
                f"{path} line {table.lines[0]} has {len(columns)} column(s); it needs FID, IID, father, "
                "mother and sex."
            )
        columns = dict(zip(_FAM_COLUMNS, columns.values(), strict=False))
    if not len(table):
        raise InputError(f"{path} lists no samples; check that it is the right file.")

    def text(name: str) -> Array:
        return columns[name].text() if name in columns else np.full(len(table), NO_ID, object)

    phenotypes = {
        name: replace(column, name=name) for name, column in columns.items() if name not in PEDIGREE_COLUMNS
    }
    return Samples(
        text("FID"), text("IID"), text("PAT"), text("MAT"), sex_codes(text("SEX")), phenotypes, str(path)
    )


def id_columns(names: list[str]) -> tuple[str | None, str | None]:
    """The FID and IID columns of a header. Other names than IID count in the first columns only."""
    by_capitals = {name.upper().lstrip("#"): name for name in reversed(names)}
    iid = by_capitals.get("IID") or next((name for name in names[:2] if name.upper() in _IID_NAMES), None)
    return by_capitals.get("FID"), iid


def is_id_header(cells: list[str]) -> bool:
    return id_columns(cells)[1] is not None


def match_rows(table: Table, samples: Samples) -> tuple[Array, list[str]]:
    """The sample index of each row (-1 for a stranger), and the names of the ID columns."""
    if not len(table):
        raise EmptyFileError(f"{table.path} has a header but no rows; check that it is the right file.")
    fid_name, iid_name = id_columns(table.names) if table.has_header else _unnamed_id_columns(table, samples)
    assert iid_name is not None
    fid = table.columns[fid_name].text() if fid_name else None
    iid = table.columns[iid_name].text()
    indices = samples.locate(fid, iid, table.path)
    found = len(np.unique(indices[indices >= 0]))
    if not found:
        theirs = shown(iid[0] if fid is None else f"{fid[0]} {iid[0]}")
        raise InputError(
            f"{table.path} shares no sample with {samples.path}: line {table.lines[0]} has {theirs}, and the "
            f"genotypes have {samples.label(0)}; IDs must match exactly, under a header FID IID or IID."
        )
    log.info(
        "%s: %d of %d samples found; %d row(s) name nobody in the genotypes.",
        *(table.path, found, len(samples), (indices < 0).sum()),
    )
    return indices, [name for name in (fid_name, iid_name) if name]


def _unnamed_id_columns(table: Table, samples: Samples) -> tuple[str | None, str]:
    """FID and IID, as in PLINK, unless it is the first column that holds the IIDs."""
    if len(table.names) == 1:
        return None, "1"
    known = set(samples.iid)
    first, second = (len(known.intersection(table.columns[name].text())) for name in ("1", "2"))
    return (None, "1") if first > second else ("1", "2")


def read_sample_list(path: str | Path, samples: Samples) -> Array:
    """Which samples a --keep or --remove file names. An empty file names nobody."""
    mask = np.zeros(len(samples), bool)
    try:
        table = read_table(
            path,
            is_header=is_id_header,
            keep=lambda names, has_header: list(filter(None, id_columns(names))) if has_header else names[:2],
        )
        indices, _ = match_rows(table, samples)
    except EmptyFileError:
        log.info("%s lists no samples.", path)
        return mask
    mask[indices[indices >= 0]] = True
    return mask
