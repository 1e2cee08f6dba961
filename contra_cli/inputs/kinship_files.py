"""Pairs of relatives from a .kin0 of PLINK 2 or KING, or a .kin of KING."""

import logging
from collections.abc import Sequence

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.samples import Ids, Samples
from contra_cli.inputs.tables import first_line_that, read_table
from contra_cli.observations import RelatedPairs
from contra_cli.transcript import report
from contra_cli.wording import shown

log = logging.getLogger(__name__)

_ROLES = {"ID1": "IID1", "ID2": "IID2"} | {
    name: name for name in ("FID", "FID1", "FID2", "IID1", "IID2", "SID1", "SID2", "KINSHIP")
}


def read_kinship(paths: Sequence[str], samples: Samples) -> RelatedPairs:
    """The pairs of genotyped samples in any of the files."""
    return RelatedPairs.joined(_read_pairs(path, samples) for path in paths).distinct()


def _by_role(names: list[str]) -> dict[str, str]:
    return {_ROLES[name.upper()]: name for name in names if name.upper() in _ROLES}


def _read_pairs(path: str, samples: Samples) -> RelatedPairs:
    table = read_table(
        path,
        find_header=first_line_that(lambda cells: {"IID1", "IID2", "KINSHIP"} <= _by_role(cells).keys()),
        keep=lambda names, _: list(_by_role(names).values()),
        rows=limits.PAIRS,
    )
    if not table.has_header:
        raise InputError(
            f"{path} has no header with IID1, IID2 and KINSHIP; write it with plink2 --make-king-table."
        )
    columns = {role: table.columns[name] for role, name in _by_role(table.names).items()}

    def text(*roles: str) -> Array | None:
        return next((columns[role].text() for role in roles if role in columns), None)

    def locate(side: int) -> Array:
        ids = Ids(columns[f"IID{side}"].text(), fid=text(f"FID{side}", "FID"), sid=text(f"SID{side}"))
        return samples.locate(ids, table.path)

    first, second = np.sort([locate(1), locate(2)], axis=0)
    if len(table) and (second < 0).all():
        raise InputError(
            f"{path} shares no sample with {samples.path}: it has {shown(columns['IID1'].text()[0])}, and "
            f"the genotypes have {samples.label(0)}; IDs must match exactly."
        )
    kinship = columns["KINSHIP"].numbers(finite=False)  # PLINK writes -inf for someone without heterozygotes.
    genotyped = (first >= 0) & (first != second)
    report(
        log,
        f"{path}: {genotyped.sum():,} of {len(table):,} rows are pairs of genotyped samples.",
        warn=2 * genotyped.sum() < len(table),
    )
    return RelatedPairs(np.c_[first, second], kinship).where(genotyped & np.isfinite(kinship))
