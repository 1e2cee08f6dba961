"""What the conditionals of a table share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.protocols import BOOTSTRAP_QUANTILES, Conditional, Law
from contra_cli.tabular.dataset import Features

BOOTSTRAPS = 100  # As in Tansey et al., arXiv:1811.00645
FRESH_DRAWS = 63  # Any number is valid. With the observed value among 64, a test loses 1/64 of its signal.
_LARGEST_LOG_RATIO = 30  # Keeps products of ratios finite.

# Gives `TableModel.predictions_without` the feature. It costs a fit, so it waits until it is asked.
Hint = Callable[[], Array | None]


def no_hint() -> None:
    return None


class TableConditional(Conditional, ABC):
    """One feature given the others."""

    def __init__(
        self, features: Features, feature: int, train: Array, seed: int, hint: Hint = no_hint
    ) -> None:
        self.features = features
        self.feature = feature
        self.train = train
        self.seed = seed
        self.hint = hint
        self.column = features.values[:, feature]
        self.prepare()
        self.fit(self.train)

    @abstractmethod
    def prepare(self) -> None:
        """Settle what bootstrap refits keep, such as the bins or a wider `train`."""

    @abstractmethod
    def fit(self, rows: Array) -> Self: ...

    @abstractmethod
    def law(self, samples: Array) -> Law:
        """The same law whenever it is given the same samples."""

    @abstractmethod
    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        """(K, n), for `values` shaped as a law's."""

    def bootstrap_bounds(self, samples: Array, rng: np.random.Generator) -> Array:
        return np.quantile(self.bootstrap_ratios(samples, rng), BOOTSTRAP_QUANTILES, axis=0)

    def bootstrap_ratios(self, samples: Array, rng: np.random.Generator) -> Array:
        values = self.law(samples).values
        refits = (copy(self).fit(self._resample(rng)) for _ in range(BOOTSTRAPS))
        logs = np.array([refit.log_likelihoods(samples, values) for refit in refits])
        log_ratios = logs - self.log_likelihoods(samples, values)
        return np.exp(log_ratios.clip(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO))

    def _resample(self, rng: np.random.Generator) -> Array:
        """Training rows, drawn a group at a time."""
        groups = self.features.groups.take(self.train)
        times = np.bincount(rng.integers(groups.count, size=groups.count), minlength=groups.count)
        return self.train.repeat(times[groups.codes])


def law_of_draws(observed: Array, draws: Array) -> Law:
    """The law of a continuous feature: its observed value and (K, n) fresh draws, at equal odds."""
    values = np.vstack([observed, draws])
    return Law(values, np.full(values.shape, 1 / len(values)), np.zeros(len(observed), np.int64))


def normal_log_density(centred: Array, deviation: float) -> Array:
    """Up to a constant."""
    return -0.5 * (centred / deviation) ** 2 - np.log(deviation)
