"""What the randomization test needs from a conditional and from a response model.

Tables have a row for each value that the feature can take and a column for each test sample. Several
splits are tested at once, with their columns end to end, so that Python's share of the time stays small.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from contra_cli.arrays import Array
from contra_cli.jit import kernel

BOOTSTRAP_QUANTILES = (0.05, 0.95)  # Chosen.


@dataclass(frozen=True)
class Splits:
    train: Array  # sample indices, which include every split's training samples
    trains_on: Array  # (splits, len(train)), a mask
    test: Array  # sample indices
    edges: Array  # where each split's columns begin, and the last one's end

    @classmethod
    def one(cls, train: Array, test: Array) -> Splits:
        return cls(train, np.ones((1, len(train)), bool), test, np.array([0, len(test)]))

    def sums(self, columns: Array) -> Array:
        """Over each split's columns."""
        return np.add.reduceat(np.append(columns, 0), self.edges[:-1]) * (self.edges[1:] > self.edges[:-1])

    def spread(self, values: Array) -> Array:
        """From a value for each split to one for each column."""
        return values.repeat(self.edges[1:] - self.edges[:-1], axis=-1)

    def training_means(self, values: Array) -> Array:
        """For each column, its split's mean of the `train` samples' values."""
        return self.spread(self.trains_on @ values / self.trains_on.sum(axis=1))


@dataclass(frozen=True)
class Law:
    """The values that one feature could have taken in some samples, given the other features.

    The observed value is always among them. Where the conditional could not draw it, as with
    a histogram's bin medians, it is a row of probability 0. A continuous conditional lists it
    beside fresh draws at equal odds, which is exact because they are exchangeable.
    """

    values: Array  # (K, n), or (K, 1) when the samples share them
    probabilities: Array  # (K, n)
    observed: Array  # (n,), the row of each sample's actual value

    def pick(self, table: Array, rows: Array) -> Array:
        """One entry for each sample, from a table shaped like `values` or `probabilities`."""
        return table[:, 0].take(rows) if table.shape[1] == 1 else table[rows, np.arange(len(rows))]

    def draw(self, rng: np.random.Generator) -> Array:
        """A redrawn value for each sample."""
        return self.pick(self.values, draw_rows(self.probabilities, rng.random(len(self.observed))))

    def expect(self, table: Array) -> Array:
        """Each sample's mean of a table."""
        return np.einsum("ki,ki->i", table, self.probabilities)


@kernel
def draw_rows(probabilities: Array, uniforms: Array) -> Array:
    rows = np.zeros(len(uniforms), np.int64)
    below = np.zeros(len(uniforms))
    for k in range(len(probabilities) - 1):
        for i in range(len(uniforms)):
            below[i] += probabilities[k, i]
            rows[i] += below[i] <= uniforms[i]
    return rows


class Conditional(Protocol):
    """The distribution of one feature given the others. It never sees the response."""

    def law(self, samples: Array) -> Law:
        """The law for these sample indices."""

    def draw(self, samples: Array, rng: np.random.Generator) -> Array:
        """A redrawn value for each sample."""
        return self.law(samples).draw(rng)

    def bootstrap_bounds(self, samples: Array, rng: np.random.Generator) -> Array:
        """(2, K, n): `BOOTSTRAP_QUANTILES` of the likelihood of the law's values, refit over this fit."""


class ResponseModel(Protocol):
    """A model fitted on the training samples that scores the test samples."""

    def losses(self, feature: int, values: Array) -> Array:
        """(K, n): negative log-likelihoods of the test responses with the feature set to `values`."""

    def errors(self, feature: int, values: Array, rng: np.random.Generator) -> Array:
        """(K, n): the same for a drawn response's 0/1 error, or squared error if it is quantitative."""

    def residuals(self, feature: int) -> Array:
        """(n,): the test responses less a prediction that does not use the feature."""

    def refit(self, feature: int, column: Array) -> ResponseModel:
        """The model fitted with this column in place of the feature's values in the `train` samples."""
