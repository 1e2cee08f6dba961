"""The conditional of a feature with few values: multinomial logistic regression."""

from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from contra_cli.arrays import Array
from contra_cli.inference.protocols import Law
from contra_cli.tabular.conditionals.conditional import TableConditional
from contra_cli.tabular.conditionals.predictors import PredictorSearch
from contra_cli.tabular.conditionals.ridge import ridge_index

_WEAK_PENALTY = 1e-3  # Chosen, to keep a separable fit finite


class CategoricalConditional(TableConditional):
    """It never sees a test sample's response, so it is fitted on every sample."""

    def prepare(self) -> None:
        self.train = np.arange(len(self.column))
        self.levels, self.codes = np.unique(self.column, return_inverse=True)
        targets = np.eye(len(self.levels))[self.codes, 1:]
        if len(self.levels) > 2 and not self.features.nominal[self.feature]:
            targets = self.codes[:, None] ** np.array([1.0, 2.0])  # Ordered values pool their evidence.
        index = ridge_index(self.features, self.feature, targets, self.seed)
        search = PredictorSearch(self.features, self.feature, targets, index, self.seed)
        search.add_products()
        search.finish(self.hint())
        self.predictors = search.predictors

    def fit(self, rows: Array) -> Self:
        seen = np.unique(self.codes[rows])
        self.probabilities = np.zeros((len(self.levels), len(self.codes)))
        self.probabilities[seen] = 1.0
        if len(seen) > 1:
            learner = LogisticRegression(
                alpha=_WEAK_PENALTY, solver="newton-cg", tol=1e-6, fit_intercept=False
            )
            learner.fit(self.predictors[rows], self.codes[rows])
            self.probabilities[seen] = learner.predict_proba(self.predictors).T
        return self

    def law(self, samples: Array) -> Law:
        return Law(self.levels[:, None], self.probabilities.take(samples, axis=1), self.codes[samples])

    def log_likelihoods(self, samples: Array, values: Array) -> Array:
        return np.log(self.probabilities[:, samples].clip(1e-12))
