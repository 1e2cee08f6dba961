"""Which tests a training set pays for, and how the splits' p-values combine."""

import math
import os
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy import special

from contra_cli.arrays import Array

_NULLS_PAST_BOUNDARY = 5  # about what an FDR of 0.1 allows among 50 selections
_FULL_WEIGHT_Z = 1.9  # A test that needs no more than this from the test samples gets full weight,
_LEAST_WEIGHT_Z = float(os.environ.get("LW", 2.8))  # and one that needs more than this is not worth running.


@dataclass(frozen=True)
class Screen:
    """Thresholds on a training z-score, derived from the number of distinct tests.

    Training and test z-scores add up to that of all the samples. Given where selection begins on
    that scale, a training z-score says how much the test samples must still show.
    """

    n_tests: int
    train_fraction: float

    @property
    def boundary(self) -> float:
        return -NormalDist().inv_cdf(min(_NULLS_PAST_BOUNDARY / self.n_tests, 0.01) / 2)

    @property
    def threshold(self) -> float:
        """The L1 penalty, as a z-score."""
        needed = _LEAST_WEIGHT_Z * math.sqrt(1 - self.train_fraction)
        return max((self.boundary - needed) / math.sqrt(self.train_fraction), 1.0)

    @property
    def null_tests(self) -> int:
        """About how many pass the threshold by chance."""
        return math.ceil(2 * NormalDist().cdf(-self.threshold) * self.n_tests)

    @property
    def anchor_threshold(self) -> float:
        """Signals past this are fitted first, nearly unshrunk, and the rest are scored after them."""
        return self.boundary + float(os.environ.get("AN", 0.3))

    def weights(self, training_z: Array) -> Array:
        """In proportion to the test p-value that would bring each z-score to the boundary, with a cap."""
        needed = (self.boundary - math.sqrt(self.train_fraction) * training_z) / math.sqrt(
            1 - self.train_fraction
        )
        return special.ndtr(-np.maximum(needed, _FULL_WEIGHT_Z))


def harmonic_mean(hypotheses: Array, p: Array, weights: Array, n_hypotheses: int, n_splits: int) -> Array:
    """1 / mean over splits of weight / p, where an untested split adds 0, capped at 1."""
    return 1 / np.maximum(np.bincount(hypotheses, weights / p, n_hypotheses) / n_splits, 1)
