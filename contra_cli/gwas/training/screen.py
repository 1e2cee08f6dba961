"""Which tests a training set pays for, and their shares of the error budget."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from scipy import special

from contra_cli.arrays import Array

# Tuned: with these, 5 to 10% of simulated null traits have a selection at 0.1, and 14% without.
_RESERVED_SHARE = 0.1
_RESERVED_TESTS = 4
# As z-scores that the test samples must show:
_LEAST_WEIGHT_Z = 2.8  # Tuned, on cohorts that were not recorded. A test that needs more is not run.
_FULL_WEIGHT_Z = 1.9  # Chosen. A test that needs no more gets full weight.
# Chosen:
SCREEN_MARGIN = 0.15  # A variant this far below the threshold may still enter beside the others.
_PLANNING_FDR = 0.13  # 0.1, and a third more for the selections that the test samples will add
_UNSEEN_SELECTIONS = 3  # added to those that training shows
_MOST_NULLS = 30
_LARGEST_BOUNDARY_P = 0.01
_LEAST_THRESHOLD = 1.0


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

    def adapted_to(self, training_z: Array) -> Screen:
        """With the boundary where Benjamini-Hochberg on the blocks' training z-scores puts it."""
        expected = 2 * self.n_tests * special.ndtr(-np.sort(training_z)[::-1])
        passing = np.flatnonzero(expected <= _PLANNING_FDR * np.arange(1, len(expected) + 1))
        selections = passing.max(initial=-1) + 1 + _UNSEEN_SELECTIONS
        return replace(self, nulls=min(_PLANNING_FDR * selections, _MOST_NULLS))

    @property
    def boundary(self) -> float:
        return -NormalDist().inv_cdf(min(self.nulls / self.n_tests, _LARGEST_BOUNDARY_P) / 2)

    @property
    def threshold(self) -> float:
        """The L1 penalty, as a z-score."""
        needed = _LEAST_WEIGHT_Z * math.sqrt(1 - self.train_fraction)
        return max((self.boundary - needed) / math.sqrt(self.train_fraction), _LEAST_THRESHOLD)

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
    """Each test's share of its split's error budget, as in Genovese et al. (2006), Biometrika 93:509.

    One split may spend it all. A mean over splits would then exceed the FDR, by 40% where a split
    has few tests, so each holds some back. tests/gwas/test_reserve.py simulates this.
    """
    total = weights.sum()
    return weights / (total + (1 - 1 / n_splits) * (_RESERVED_SHARE * total + _RESERVED_TESTS))
