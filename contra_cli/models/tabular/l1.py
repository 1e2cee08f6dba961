"""L1-penalised linear and logistic regression, with the penalty chosen by cross-validation."""

import threading
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression

from contra_cli.arrays import Array
from contra_cli.models.tabular.response import TableModel

_FOLDS = 5
_PATH = 0.65 ** np.arange(1, 17)  # Shares of the least penalty that leaves no coefficient
_INTERCEPT_SCALING = 10  # liblinear penalises the intercept, by this much less.
_LIBLINEAR = threading.Lock()  # Its random generator is global, so threads would change its results.


class L1Model(TableModel):
    """With more than two classes, each is fitted against the rest."""

    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        self._design = self.features.design[self.train]
        if replaced:
            self._design[:, self.features.owners == replaced[0]] = self.features.encode(*replaced)
        self.slopes, self.intercepts = self._solve(self._design, self._targets, self.penalty)
        return self

    def predict(self, feature: int, values: Array) -> Array:
        own = self.features.owners == feature
        rest = self.features.design[self.test] @ (self.slopes * ~own[:, None]) + self.intercepts
        return self._link(rest + self.features.encode(feature, values) @ self.slopes[own])

    def training_predictions(self) -> Array:
        return self._link(self._design @ self.slopes + self.intercepts)

    def promising(self) -> Array:
        return np.unique(self.features.owners[self.slopes.any(axis=1)])

    @cached_property
    def penalty(self) -> float:
        """Walk down the path until the error has risen twice. Refits keep the result."""
        design, targets = self.features.design[self.train], self._targets
        largest = np.abs(design.T @ (targets - targets.mean(axis=0))).max() / len(design) or 1.0
        folds = np.random.default_rng(self.seed).permutation(len(design)) % _FOLDS
        errors: list[float] = []
        for penalty in largest * _PATH:
            predicted = np.empty(targets.shape)
            for fold in np.unique(folds):
                slopes, intercepts = self._solve(design[folds != fold], targets[folds != fold], penalty)
                predicted[folds == fold] = design[folds == fold] @ slopes + intercepts
            errors.append(((self._link(predicted) - self.response.targets[self.train]) ** 2).sum())
            if len(errors) - np.argmin(errors) > 2:
                break
        return float(largest * _PATH[np.argmin(errors)])

    @cached_property
    def _targets(self) -> Array:
        targets = self.response.targets[self.train]
        return np.column_stack([1 - targets.sum(axis=1), targets]) if self.response.n_classes > 2 else targets

    def _link(self, linear: Array) -> Array:
        if self.response.n_classes <= 2:
            return expit(linear) if self.response.n_classes else linear
        chances = expit(linear)
        return chances[..., 1:] / chances.sum(axis=-1, keepdims=True)

    def _solve(self, design: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
        slopes, intercepts = np.zeros((design.shape[1], targets.shape[1])), np.zeros(targets.shape[1])
        for k, target in enumerate(targets.T):
            if not self.response.n_classes:
                learner = Lasso(penalty, max_iter=5000, tol=1e-3).fit(design, target)
            elif target.min() == target.max():  # A fold can lose a rare class.
                intercepts[k] = (2 * target[0] - 1) * np.log(2 * len(target))
                continue
            else:
                with _LIBLINEAR:
                    learner = LogisticRegression(
                        C=1 / (penalty * len(target)),
                        solver="liblinear",
                        intercept_scaling=_INTERCEPT_SCALING,
                        random_state=self.seed,
                        l1_ratio=1.0,
                    ).fit(design, target)
            slopes[:, k], intercepts[k] = learner.coef_.ravel(), np.ravel(learner.intercept_)[0]
        return slopes, intercepts
