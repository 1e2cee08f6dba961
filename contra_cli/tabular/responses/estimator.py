"""Any scikit-learn estimator as the response model."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from contra_cli.arrays import Array
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.responses.response import TableModel


class EstimatorModel(TableModel):
    """The estimator sees the user's own column names and labels, as its parameters may name them.

    A classifier without `predict_proba` is read as sure of its predictions.
    """

    def __init__(
        self, features: Features, response: Response, train: Array, test: Array, seed: int, estimator: Any
    ) -> None:
        super().__init__(features, response, train, test, seed)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self.template = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))

    def fit(self, replaced: tuple[int, Array] | None = None) -> Self:
        self._training = self.training_values(replaced)
        self.estimator = self._fit_rows(np.arange(len(self.train)))
        return self

    def predict(self, feature: int, values: Array) -> Array:
        rows = self.features.values[self.test]
        is_feature = np.arange(rows.shape[1]) == feature
        return np.array(
            [self._ask(self.estimator, np.where(is_feature, row[:, None], rows)) for row in values]
        )

    def training_predictions(self) -> Array:
        return self.out_of_fold(lambda fold: self._ask(self._fit_rows(~fold), self._training[fold]))

    def _fit_rows(self, rows: Array) -> Any:
        x = self.features.as_given(self._training[rows])
        y = self.response.as_given(self.response.values[self.train][rows])
        return clone(self.template).fit(x, y)

    def _ask(self, estimator: Any, rows: Array) -> Array:
        x = self.features.as_given(rows)
        if not self.response.n_classes:
            return np.asarray(estimator.predict(x)).reshape(-1, 1)
        labels = self.response.as_given(np.arange(1, self.response.n_classes))
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(x) @ np.equal.outer(estimator.classes_, labels)
        return np.equal.outer(estimator.predict(x), labels).astype(np.float64)
