"""Which tests a training set pays for, and how the splits' p-values combine."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from scipy import special

from contra_cli.arrays import Array

_PLANNING_FDR = 0.13  # 0.1, and a third more for the selections that the test samples will add
_MOST_NULLS = 30
_RESERVED_SHARE, _RESERVED_TESTS = 0.1, 4
_FULL_WEIGHT_Z = 1.9  # A test that needs no more than this from the test samples gets full weight,
_LEAST_WEIGHT_Z = 2.8  # and one that needs more than this is not worth running.


@dataclass(frozen=True)
class Screen:
    """Thresholds on a training z-score.

    Training and test z-scores add up to that of all the samples. On that scale, selection begins
    at the boundary that `nulls` of the `n_tests` distinct tests pass by chance. A training z-score
    thus says how much the test samples must still show, and so what the test is worth.
    """

    n_tests: int
    train_fraction: float
    nulls: float = _MOST_NULLS

    def adapted_to(self, training_z: Array) -> "Screen":
        """With the boundary where Benjamini-Hochberg on the blocks' training z-scores puts it."""
        expected = 2 * self.n_tests * special.ndtr(-np.sort(training_z)[::-1])
        passing = np.flatnonzero(expected <= _PLANNING_FDR * np.arange(1, len(expected) + 1))
        return replace(self, nulls=min(_PLANNING_FDR * (passing.max(initial=-1) + 4), _MOST_NULLS))

    @property
    def boundary(self) -> float:
        return -NormalDist().inv_cdf(min(self.nulls / self.n_tests, 0.01) / 2)

    @property
    def threshold(self) -> float:
        """The L1 penalty, as a z-score."""
        needed = _LEAST_WEIGHT_Z * math.sqrt(1 - self.train_fraction)
        return max((self.boundary - needed) / math.sqrt(self.train_fraction), 1.0)

    @property
    def anchor_threshold(self) -> float:
        """One test passes this by chance. Those past it are fitted first, and the rest scored after."""
        return replace(self, nulls=1).boundary

    def weights(self, training_z: Array) -> Array:
        """In proportion to the test p-value that would bring each z-score to the boundary, and at most 1."""
        shortfall = self.boundary - math.sqrt(self.train_fraction) * training_z
        needed = np.maximum(shortfall / math.sqrt(1 - self.train_fraction), _FULL_WEIGHT_Z)
        return special.ndtr(-needed) / special.ndtr(-_FULL_WEIGHT_Z)


def budget_shares(weights: Array, n_splits: int) -> Array:
    """Each test's share of its split's error budget.

    One split may spend it all. A mean over splits would then exceed the FDR, by 40% where a split
    has few tests, so each holds some back. tests/inference/test_splits.py simulates this.
    """
    total = weights.sum()
    return weights / (total + (1 - 1 / n_splits) * (_RESERVED_SHARE * total + _RESERVED_TESTS))


def harmonic_mean(hypotheses: Array, p: Array, weights: Array, n_hypotheses: int, n_splits: int) -> Array:
    """1 / mean over splits of weight / p, where an untested split adds 0, capped at 1."""
    return 1 / np.maximum(np.bincount(hypotheses, weights / p, n_hypotheses) / n_splits, 1)
