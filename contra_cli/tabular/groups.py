"""Which rows belong together, as one person's visits do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from contra_cli.arrays import Array

FOLDS = 5  # Conventional, not tuned


@dataclass(frozen=True)
class Groups:
    """Groups are independent of each other. Rows within one may depend on each other in any way."""

    codes: Array  # for each row: 0, 1, ..., with none unused

    @classmethod
    def of(cls, labels: Array) -> Groups:
        return cls(np.unique(labels, return_inverse=True)[1])

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def repeated(self) -> bool:
        """Whether any group has several rows."""
        return self.count < len(self.codes)

    def take(self, rows: Array) -> Groups:
        return Groups.of(self.codes[rows])

    def first_rows(self) -> Array:
        return np.unique(self.codes, return_index=True)[1]

    def folds(self, seed: int) -> list[Array]:
        """A mask of each fold's rows. No group is divided."""
        folds = np.random.default_rng(seed).permutation(self.count)[self.codes] % FOLDS
        return [folds == fold for fold in np.unique(folds)]

    def sums(self, values: Array) -> Array:
        """Over each group's rows, with the groups in any order."""
        if not self.repeated:
            return values
        n = len(self.codes)
        return csr_array((np.ones(n), (self.codes, np.arange(n)))) @ values

    def correlations(self, values: Array) -> Array:
        """Each column's correlation between two rows of one group, from 0 to 1."""
        if not self.repeated:
            return np.zeros(values.shape[1:])
        centred = values - values.mean(axis=0)
        squares = centred**2
        products = (self.sums(centred) ** 2).sum(axis=0) - squares.sum(axis=0)
        if_identical = (self.sizes[self.codes] - 1) @ squares
        return (products / np.maximum(if_identical, np.finfo(float).tiny)).clip(0, 1)

    def design_effect[Value: (Array, float)](self, correlation: Value) -> Value:
        """How many rows are worth one independent row (Kish 1965, Survey Sampling).

        For a regression slope, `correlation` is the predictor's times the residuals' (Moulton 1986,
        Journal of Econometrics 32:385).
        """
        return 1 + (float(self.sizes[self.codes].mean()) - 1) * correlation
