"""Pairs of relatives from a .kin0 of PLINK 2 or KING."""

import logging
from pathlib import Path

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.samples import Samples
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import shown

log = logging.getLogger(__name__)

_ROLES = {"ID1": "IID1", "ID2": "IID2"} | {
    name: name for name in ("FID", "FID1", "FID2", "IID1", "IID2", "KINSHIP")
}


def _by_role(names: list[str]) -> dict[str, str]:
    return {_ROLES[name.upper()]: name for name in names if name.upper() in _ROLES}


def read_kinship(path: str | Path, samples: Samples) -> tuple[Array, Array, Array]:
    """(first, second, kinship) for each pair of genotyped samples: once, sorted, with first < second."""
    table = read_table(
        path,
        is_header=lambda cells: {"IID1", "IID2", "KINSHIP"} <= _by_role(cells).keys(),
        keep=lambda names, _: list(_by_role(names).values()),
        rows=limits.PAIRS,
    )
    if not table.has_header:
        raise InputError(
            f"{path} has no header with IID1, IID2 and KINSHIP; write it with plink2 --make-king-table."
        )
    columns = {role: table.columns[name] for role, name in _by_role(table.names).items()}

    def locate(side: int) -> Array:
        fid = columns.get(f"FID{side}", columns.get("FID"))
        return samples.locate(None if fid is None else fid.text(), columns[f"IID{side}"].text(), table.path)

    first, second = np.sort([locate(1), locate(2)], axis=0)
    if len(table) and (second < 0).all():
        raise InputError(
            f"{path} shares no sample with {samples.path}: it has {shown(columns['IID1'].text()[0])}, and "
            f"the genotypes have {samples.label(0)}; IDs must match exactly."
        )
    kinship = columns["KINSHIP"].numbers()
    usable = np.flatnonzero((first >= 0) & (first != second) & ~np.isnan(kinship))
    usable = usable[np.unique(first[usable] * len(samples) + second[usable], return_index=True)[1]]
    log.info("%s: %d of %d rows are distinct pairs of genotyped samples.", path, len(usable), len(table))
    return first[usable], second[usable], kinship[usable]
