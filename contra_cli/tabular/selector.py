"""The test as a scikit-learn feature selector."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from contra_cli.arrays import Array
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.tabular import TRAIN_FRACTION
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_selection import MIN_SAMPLES, select_features
from contra_cli.tabular.frame_layout import FrameLayout


class ContraSelector(SelectorMixin, BaseEstimator):
    """Keep the features that inform the response beyond all the others, at a false discovery rate.

    Parameters
    ----------
    estimator : "auto", "l1", "forest" or a scikit-learn estimator
        The response model. "auto" takes the better of the two by validation loss. A classifier or a
        regressor also decides what kind of response `y` is. Otherwise text and two values are classes,
        and other numbers are quantities. An estimator sees the class labels and column names as given.
    fdr : float
        The false discovery rate to hold.
    method : "contra", "ll-hrt", "01-hrt", "corr-crt", "calibrated-hrt" or "dcrt"
    conditional : "auto", "histogram", "gaussian" or "categorical"
        The model of each feature given the others.
    correction : "bh" or "by"
    train_fraction : float
        The share of samples that trains the response model.
    resamples : int or None
        Draw this many times, in place of the saddlepoint approximation.
    screen : bool
        Test only the features that an "l1" or "forest" model finds useful in training.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads, OpenMP's and BLAS's included. The result does not depend on them.

    Attributes
    ----------
    pvalues_ : one for each feature; 1 where it was not tested
    qvalues_ : the least `fdr` at which each feature is selected
    response_model_ : the name of the response model that was used
    """

    def __init__(
        self,
        estimator: Any = "auto",
        *,
        fdr: float = 0.05,
        method: str = "contra",
        conditional: str = "auto",
        correction: str = "bh",
        train_fraction: float = TRAIN_FRACTION,
        resamples: int | None = None,
        screen: bool = True,
        random_state: int | np.random.RandomState | None = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.fdr = fdr
        self.method = method
        self.conditional = conditional
        self.correction = correction
        self.train_fraction = train_fraction
        self.resamples = resamples
        self.screen = screen
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Test each column of `X`: a numeric array, or a DataFrame of numbers, text and categories.

        If a person has several rows, `groups` must give each row's person.
        """
        layout = FrameLayout.of(X) if isinstance(X, pd.DataFrame) else None
        coded = layout.encode(X) if layout else X
        values, y = validate_data(self, coded, y, dtype=np.float64, ensure_min_samples=MIN_SAMPLES)
        check_consistent_length(values, groups)
        features = Features(
            values,
            nominal=layout.nominal if layout else np.zeros(values.shape[1], bool),
            group_labels=None if groups is None else _group_codes(groups),
            layout=layout,
        )
        seed = self.random_state
        settings = Settings(
            fdr=self.fdr,
            method=self.method,
            correction=self.correction,
            train_fraction=self.train_fraction,
            resamples=self.resamples,
            screen=self.screen,
            seed=int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)),
            threads=effective_n_jobs(self.n_jobs),
            quiet=True,
        )
        found = select_features(
            features,
            self._response(y),
            settings,
            response_model=self.estimator,
            conditional=self.conditional,
            names=list(map(str, layout.columns)) if layout else None,
        )
        self.pvalues_ = found.p
        self.qvalues_ = found.q
        self.response_model_ = found.response_model
        return self

    def _response(self, y: Array) -> Response:
        type_of_target(y, input_name="y", raise_unknown=True)
        given = not isinstance(self.estimator, str)
        if given and is_regressor(self.estimator):
            return Response(y.astype(np.float64), 0)
        return Response.of(y, labels=y.dtype.kind not in "fiu" or (given and is_classifier(self.estimator)))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.qvalues_ <= self.fdr

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _group_codes(groups: Any) -> Array:
    codes, _ = pd.factorize(column_or_1d(np.asarray(groups, object)), sort=True)
    if (codes < 0).any():
        raise InputError(f"groups is missing for {(codes < 0).sum()} rows; fill it in, or leave them out.")
    return codes
