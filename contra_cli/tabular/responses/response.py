"""Turns any learner's predictions into the loss tables that the randomization test reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from contra_cli.arrays import Array
from contra_cli.tabular.dataset import Features, Response

# Derived: a class that no training sample suggests is given the chance of half a sample.
_UNSEEN_COUNT = 0.5


class TableModel(ABC):
    """A response model. Predictions estimate `Response.targets`, and have those on their last axis."""

    def __init__(self, features: Features, response: Response, train: Array, test: Array, seed: int) -> None:
        self.features = features
        self.response = response
        self.train = train
        self.test = test
        self.seed = seed

    @abstractmethod
    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        """Fit on the training samples, with one feature's column replaced if given."""

    @abstractmethod
    def predict(self, feature: int, values: Array) -> Array:
        """(K, n, targets): predictions for the test samples with the feature set to (K, n) `values`."""

    @abstractmethod
    def training_predictions(self) -> Array:
        """(n, targets): predictions for the training samples that leave their noise in the residuals."""

    def promising(self) -> Array:
        """The features that are worth a test, judged by the training samples alone."""
        return np.arange(self.features.values.shape[1])

    def training_values(self, replaced: tuple[int, Array] | None) -> Array:
        values = self.features.values[self.train]
        if replaced:
            values[:, replaced[0]] = replaced[1]
        return values

    def out_of_fold(self, predict_fold: Callable[[Array], Array]) -> Array:
        """The training samples' predictions, from a function that takes a mask of those held out."""
        predicted = np.empty((len(self.train), self.response.targets.shape[1]))
        for fold in self.features.groups.take(self.train).folds(self.seed):
            predicted[fold] = predict_fold(fold)
        return predicted

    def predictions_without(self, feature: int, rng: np.random.Generator) -> Array | None:
        """(samples, targets): what the model learns of the response with the feature shuffled.

        None if it trains on the test samples, whose responses must not shape the null.
        """
        if np.isin(self.test, self.train).any():
            return None
        # A constant would break estimators that need each column to vary.
        column = self.features.values[self.train, feature]
        blind = self.refit(feature, rng.permutation(column))
        predicted = np.empty(self.response.targets.shape)
        predicted[self.train] = blind.training_predictions()
        predicted[self.test] = blind.predict(feature, rng.choice(column, (1, len(self.test))))[0]
        return predicted

    def refit(self, feature: int, column: Array) -> Self:
        return copy(self).fit((feature, column))

    def losses(self, feature: int, values: Array) -> Array:
        predicted = self._predict_all(feature, values)
        actual = self.response.values[self.test]
        if not self.response.n_classes:
            # A fitted variance would be a forest's training error, which is far too small.
            variance = self.response.values[self.train].var() or 1.0
            return (actual - predicted[..., 0]) ** 2 / (2 * variance)
        chance = _class_probabilities(predicted)[:, np.arange(len(actual)), actual]
        return -np.log(chance.clip(_UNSEEN_COUNT / len(self.train)))

    def errors(self, feature: int, values: Array, rng: np.random.Generator) -> Array:
        if not self.response.n_classes:
            return self.losses(feature, values)
        actual = self.response.values[self.test]
        chance = _class_probabilities(self._predict_all(feature, values))[:, np.arange(len(actual)), actual]
        # One uniform a sample serves every value. Noise that differed by value would not cancel.
        return (rng.random(len(actual)) >= chance).astype(np.float64)

    def residuals(self, feature: int) -> Array:
        """Only for a model that was given the same samples to train on and to test."""
        blank = np.full(len(self.train), self.features.values[:, feature].min())
        return (self.response.targets[self.train] - self.refit(feature, blank).training_predictions())[:, 0]

    def test_loss(self) -> float:
        return float(self.losses(0, self.features.values[None, self.test, 0]).mean())

    def _predict_all(self, feature: int, values: Array) -> Array:
        return self.predict(feature, np.broadcast_to(values, (len(values), len(self.test))))


def _class_probabilities(predicted: Array) -> Array:
    return np.concatenate([1 - predicted.sum(axis=-1, keepdims=True), predicted], axis=-1)
