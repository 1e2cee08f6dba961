"""L1-penalised linear and logistic regression, with the penalty chosen by cross-validation."""

from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression

from contra_cli.arrays import Array
from contra_cli.tabular.responses.response import TableModel

# These four trade time for precision, and are chosen. The FDR does not rest on them.
_PATH = 0.65 ** np.arange(1, 17)  # Shares of the least penalty that leaves no coefficient
_PATIENCE = 2  # steps along the path without a lower error
_LASSO_TOLERANCE = 1e-3
_LASSO_STEPS = 5000  # scikit-learn warns if it reaches them.


class L1Model(TableModel):
    """With more than two classes, each is fitted against the rest."""

    slopes: Array

    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        self._design = self.features.design[self.train]
        likely = None
        if replaced:
            self._design[:, self.features.owners == replaced[0]] = self.features.encode(*replaced)
            likely = self.slopes.any(axis=1) | (self.features.owners == replaced[0])
        self.slopes, self.intercepts = self._solve(self._design, self._targets, self.penalty, likely)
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
        """Walk down the path until the error stops falling. Refits keep the result."""
        design = self.features.design[self.train]
        centred = self._targets - self._targets.mean(axis=0)
        largest = np.abs(design.T @ centred).max() / len(design) or 1.0
        errors: list[float] = []
        for penalty in largest * _PATH:
            predicted = self.out_of_fold(partial(self._predict_fold, design, penalty))
            errors.append(((predicted - self.response.targets[self.train]) ** 2).sum())
            if len(errors) - np.argmin(errors) > _PATIENCE:
                break
        return float(largest * _PATH[np.argmin(errors)])

    def _predict_fold(self, design: Array, penalty: float, fold: Array) -> Array:
        slopes, intercepts = self._solve(design[~fold], self._targets[~fold], penalty)
        return self._link(design[fold] @ slopes + intercepts)

    @cached_property
    def _targets(self) -> Array:
        targets = self.response.targets[self.train]
        return np.column_stack([1 - targets.sum(axis=1), targets]) if self.response.n_classes > 2 else targets

    def _link(self, linear: Array) -> Array:
        if self.response.n_classes <= 2:
            return expit(linear) if self.response.n_classes else linear
        chances = expit(linear)
        return chances[..., 1:] / chances.sum(axis=-1, keepdims=True)

    def _solve(
        self, design: Array, targets: Array, penalty: float, likely: Array | None = None
    ) -> tuple[Array, Array]:
        """Given the `likely` columns, the others join only when their gradients pass the penalty."""
        slopes = np.zeros((design.shape[1], targets.shape[1]))
        intercepts = np.zeros(targets.shape[1])
        for k, target in enumerate(targets.T):
            used = np.ones(len(slopes), bool) if likely is None else likely.copy()
            while True:
                slopes[used, k], intercepts[k] = self._solve_one(design.compress(used, 1), target, penalty)
                linear = design @ slopes[:, k] + intercepts[k]
                residuals = target - (expit(linear) if self.response.n_classes else linear)
                if not (missed := ~used & (np.abs(residuals @ design) > penalty * len(target))).any():
                    break
                used |= missed
        return slopes, intercepts

    def _solve_one(self, design: Array, target: Array, penalty: float) -> tuple[Array, float]:
        if not self.response.n_classes:
            learner = Lasso(penalty, max_iter=_LASSO_STEPS, tol=_LASSO_TOLERANCE).fit(design, target)
        elif target.min() == target.max():  # A fold can lose a rare class.
            return np.zeros(design.shape[1]), np.log(2 * len(target)) * (1 if target[0] else -1)
        else:
            learner = LogisticRegression(alpha=penalty * len(target), l1_ratio=1.0).fit(design, target)
        return learner.coef_.ravel(), np.ravel(learner.intercept_)[0]
