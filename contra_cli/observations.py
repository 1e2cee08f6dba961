"""What the readers hand to the method."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from contra_cli.arrays import Array, Columnar

UNKNOWN_SEX, MALE, FEMALE = range(3)
HUMAN_AUTOSOMES = 22


class Kind(IntEnum):
    """What a chromosome's name says that it is."""

    autosome = 0
    X = 1
    XY = 2
    Y = 3
    MT = 4
    unplaced = 5


@dataclass(frozen=True, eq=False)
class Trait:
    name: str
    values: Array  # float64 for every sample of the fileset: NaN if missing, and 0 or 1 if binary
    binary: bool


@dataclass(frozen=True, eq=False)
class Covariates:
    names: list[str]
    values: Array  # float64, (samples of the fileset, covariates), NaN if missing


@dataclass(frozen=True, eq=False)
class RelatedPairs(Columnar):
    pairs: Array  # (pairs, 2) sample indices, the lower first
    kinship: Array

    @classmethod
    def none(cls) -> RelatedPairs:
        return cls(np.zeros((0, 2), np.int64), np.zeros(0, np.float32))

    def keys(self) -> Array:
        return self.pairs[:, 0].astype(np.int64) << 32 | self.pairs[:, 1]

    def distinct(self) -> RelatedPairs:
        """Each pair once and in order, with the first kinship that is given for it."""
        return self.where(np.unique(self.keys(), return_index=True)[1])
