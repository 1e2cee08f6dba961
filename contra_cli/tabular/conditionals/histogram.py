"""The paper's conditional: a neural network's softmax over 20 bins."""

import logging
from copy import deepcopy
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.neural_network import MLPClassifier

from contra_cli.arrays import Array
from contra_cli.inference.protocols import Law
from contra_cli.tabular.conditionals.conditional import TableConditional

log = logging.getLogger(__name__)

# The paper's (Sudarshan et al., AISTATS 2021)
N_BINS = 20
_BINNED_QUANTILES = (0.05, 0.95)
_HIDDEN_LAYERS = (32, 32)
# The paper does not give these. They are chosen, and docs/paper.md measures the result.
_BATCH = 200
_WEIGHT_DECAY = 1.0
_LEARNING_RATE = 0.1
_VALIDATION_SHARE = 0.15
_PATIENCE = 4
_MAX_EPOCHS = 300
_SMALLEST_PROBABILITY = 1e-12


class HistogramConditional(TableConditional):
    """A draw is the median of the training values in the drawn bin."""

    def prepare(self) -> None:
        training = self.column[self.train]
        low, high = np.quantile(training, _BINNED_QUANTILES)
        self.edges = np.linspace(low, high, N_BINS - 1)
        bins = np.digitize(training, self.edges)
        self.filled = np.unique(bins)
        self.medians = np.array([np.median(training[bins == filled]) for filled in self.filled])
        self.inputs = self.features.others(self.feature).astype(np.float32)

    def fit(self, rows: Array) -> Self:
        """Train until held-out cross-entropy stops falling. scikit-learn's own rule watches accuracy."""
        bins = np.digitize(self.column, self.edges)
        groups = self.features.groups.codes
        distinct = np.random.default_rng(self.seed).permutation(np.unique(groups[rows]))
        is_held_out = np.isin(groups[rows], distinct[: max(1, int(_VALIDATION_SHARE * len(distinct)))])
        held_out = np.unique(rows[is_held_out])
        rows = rows[~is_held_out]
        network = self.network = MLPClassifier(
            _HIDDEN_LAYERS,
            solver="sgd",
            alpha=_WEIGHT_DECAY,
            batch_size=min(_BATCH, len(rows)),
            learning_rate_init=_LEARNING_RATE,
            random_state=np.random.RandomState(self.seed),
        )
        best = network
        best_fit = -np.inf
        best_epoch = 0
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for epoch in range(_MAX_EPOCHS):
                network.partial_fit(self.inputs[rows], bins[rows], classes=np.arange(N_BINS))
                fit = self.log_likelihoods(held_out, self.column[None, held_out]).mean()
                if fit > best_fit:
                    best = deepcopy(network)
                    best_fit = fit
                    best_epoch = epoch
                elif epoch - best_epoch >= _PATIENCE:
                    break
            else:
                log.warning(
                    "The histogram of feature %d was still improving at its limit of %d epochs.",
                    self.feature + 1,
                    _MAX_EPOCHS,
                )
        self.network = best
        return self

    def law(self, samples: Array) -> Law:
        chances = self._bin_probabilities(samples)[self.filled]
        n_bins, n = chances.shape
        return Law(
            np.vstack([np.broadcast_to(self.medians[:, None], chances.shape), self.column[samples]]),
            np.vstack([chances / chances.sum(axis=0), np.zeros(n)]),
            np.full(n, n_bins),
        )

    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        bins = np.digitize(values, self.edges)
        return np.log(np.take_along_axis(self._bin_probabilities(samples), bins, axis=0))

    def _bin_probabilities(self, samples: Array) -> Array:
        chances = self.network.predict_proba(self.inputs[samples])
        return np.ascontiguousarray(chances.T, np.float64).clip(_SMALLEST_PROBABILITY)
