"""The paper's conditional: a neural network's softmax over 20 bins."""

from copy import deepcopy
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.neural_network import MLPClassifier

from contra_cli.arrays import Array
from contra_cli.inference.protocols import Law
from contra_cli.models.tabular.conditional import TableConditional

N_BINS = 20
_HIDDEN_LAYERS = (32, 32)
_BATCH = 200
_VALIDATION_SHARE = 0.15
_PATIENCE = 4
_MAX_EPOCHS = 300
_SMALLEST_PROBABILITY = 1e-12


class HistogramConditional(TableConditional):
    """A draw is the median of the training values in the drawn bin."""

    def prepare(self) -> None:
        training = self.column[self.train]
        low, high = np.quantile(training, [0.05, 0.95])
        self.edges = np.linspace(low, high, N_BINS - 1)
        bins = np.digitize(training, self.edges)
        self.filled = np.unique(bins)
        self.medians = np.array([np.median(training[bins == filled]) for filled in self.filled])
        self.inputs = self.features.others(self.feature).astype(np.float32)

    def fit(self, rows: Array) -> Self:
        """Train until held-out cross-entropy stops falling. scikit-learn's own rule watches accuracy."""
        bins = np.digitize(self.column, self.edges)
        distinct = np.random.default_rng(self.seed).permutation(np.unique(rows))
        held_out = distinct[: max(1, int(_VALIDATION_SHARE * len(distinct)))]
        rows = rows[~np.isin(rows, held_out)]
        network = self.network = MLPClassifier(
            _HIDDEN_LAYERS,
            solver="sgd",
            alpha=1.0,
            batch_size=min(_BATCH, len(rows)),
            learning_rate_init=0.1,
            random_state=np.random.RandomState(self.seed),
        )
        best, best_fit, best_epoch = network, -np.inf, 0
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for epoch in range(_MAX_EPOCHS):
                network.partial_fit(self.inputs[rows], bins[rows], classes=np.arange(N_BINS))
                fit = self.log_likelihoods(held_out, self.column[None, held_out]).mean()
                if fit > best_fit:
                    best, best_fit, best_epoch = deepcopy(network), fit, epoch
                elif epoch - best_epoch >= _PATIENCE:
                    break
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
