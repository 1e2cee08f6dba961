"""The people of a fileset."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.inputs.tables import first_line_that, read_table
from contra_cli.observations import FEMALE, MALE, UNKNOWN_SEX
from contra_cli.wording import counted, listed, shown

NO_ID = "0"
_FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
PEDIGREE_COLUMNS = frozenset({"FID", "IID", "SID", "PAT", "MAT", "SEX"})
_SEX_CODES = dict.fromkeys(("1", "m", "male"), MALE) | dict.fromkeys(("2", "f", "female"), FEMALE)


class Ids(NamedTuple):
    """The ID columns of a file, as object arrays of str."""

    iid: Array
    fid: Array | None = None
    sid: Array | None = None

    @property
    def has_families(self) -> bool:
        return self.fid is not None and bool(((self.fid != NO_ID) & (self.fid != "")).any())

    def keys(self, *, with_fid: bool, with_sid: bool) -> pd.Index:
        keys = self.iid
        if with_fid and self.fid is not None:
            keys = np.where(self.fid == "", NO_ID, self.fid) + "\t" + keys
        if with_sid and self.sid is not None:
            keys = keys + "\t" + self.sid
        return pd.Index(keys, dtype=object)


class Matches(NamedTuple):
    """Rows of a file, in order, and the sample that each names. A row may name several, or none."""

    rows: Array
    samples: Array


@dataclass(frozen=True, eq=False)
class Samples:
    """IDs are object arrays of str. A missing family or parent is "0"."""

    fid: Array
    iid: Array
    father: Array
    mother: Array
    sex: Array
    """As recorded, in int8."""
    phenotypes: dict[str, Column] = field(default_factory=dict)
    path: str = "the genotypes"
    sid: Array | None = None
    """Tells several samples of one person apart."""

    def __post_init__(self) -> None:
        keys = self.ids.keys(with_fid=True, with_sid=True)
        repeated = keys[keys.duplicated()].unique()
        if len(repeated):
            names = listed([name.replace("\t", " ") for name in repeated])
            raise InputError(f"{self.path} has duplicate sample IDs: {names}; give each sample its own.")

    @classmethod
    def named(cls, iids: list[str], path: Path, fids: Array | None = None) -> Samples:
        """Of unknown sex and parents."""
        none = np.full(len(iids), NO_ID, object)
        sex = np.full(len(iids), UNKNOWN_SEX, np.int8)
        return cls(none if fids is None else fids, np.array(iids, object), none, none, sex, path=str(path))

    def __len__(self) -> int:
        return len(self.iid)

    @property
    def ids(self) -> Ids:
        return Ids(self.iid, self.fid, self.sid)

    @cached_property
    def founder(self) -> Array:
        """As in PLINK 2: no parent is named, whether or not the parents are in the file."""
        return (self.father == NO_ID) & (self.mother == NO_ID)

    @cached_property
    def shared_iids(self) -> pd.Index:
        """Those that occur in several families."""
        iids = pd.Index(self.iid, dtype=object)
        if iids.is_unique:
            return iids[:0]
        people = iids[~self.ids.keys(with_fid=True, with_sid=False).duplicated()]
        return people[people.duplicated()].unique()

    def label(self, index: int) -> str:
        return shown(f"{self.fid[index]} {self.iid[index]}")

    def id_columns(self, chosen: Array) -> dict[str, Array]:
        """The columns that name these samples in a table."""
        columns = {"FID": self.fid, "IID": self.iid, "SID": self.sid}
        return {name: column[chosen] for name, column in columns.items() if column is not None}

    def match(self, ids: Ids, path: str) -> Matches:
        """FIDs and SIDs count where both sides have them. Without an SID, a row names all of a person's."""
        ambiguous = pd.Index(ids.iid, dtype=object).isin(self.shared_iids)
        if ambiguous.any() and ids.fid is None:
            raise InputError(
                f"{path}: the IID {shown(ids.iid[ambiguous.argmax()])} is in several families of "
                f"{self.path}; add an FID column."
            )
        with_fid = bool(ambiguous.any()) or (ids.has_families and self.ids.has_families)
        with_sid = ids.sid is not None and self.sid is not None
        ours = self.ids.keys(with_fid=with_fid, with_sid=with_sid)
        theirs = ids.keys(with_fid=with_fid, with_sid=with_sid)
        named = pd.Series(np.arange(len(ours)), ours)
        rows = np.flatnonzero(theirs.isin(ours))
        repeats = 1 if ours.is_unique else ours.value_counts().loc[theirs[rows]].to_numpy()
        return Matches(rows.repeat(repeats), named.loc[theirs[rows]].to_numpy())

    def locate(self, ids: Ids, path: str) -> Array:
        """The sample that each row names, or one of them, or -1."""
        matches = self.match(ids, path)
        located = np.full(len(ids.iid), -1)
        located[matches.rows] = matches.samples
        return located


def sex_codes(cells: Array) -> Array:
    codes, words = pd.factorize(cells, use_na_sentinel=False)
    return np.array([_SEX_CODES.get(str(word).lower(), UNKNOWN_SEX) for word in words], np.int8)[codes]


def read_samples(path: str | Path) -> Samples:
    """Read a .fam or a .psam."""
    table = read_table(
        path,
        find_header=first_line_that(lambda cells: cells[0] == "IID" or cells[:2] == ["FID", "IID"]),
        keep=lambda names, has_header: names if has_header else names[: len(_FAM_COLUMNS)],
        plink_layout=True,
    )
    columns = table.columns
    if not table.has_header:
        if len(columns) < 5:
            raise InputError(
                f"{path} line {table.lines[0]} has {counted(len(columns), 'column')}; it needs FID, IID, "
                "father, mother and sex."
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
        fid=text("FID"),
        iid=text("IID"),
        father=text("PAT"),
        mother=text("MAT"),
        sex=sex_codes(text("SEX")),
        phenotypes=phenotypes,
        path=str(path),
        sid=text("SID") if "SID" in columns else None,
    )
