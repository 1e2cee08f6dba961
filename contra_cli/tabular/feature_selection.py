"""Controlled selection on a table: choose the models, test each feature, correct."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from contra_cli.arrays import Array, random_stream
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.inference.fdr import q_values
from contra_cli.inference.methods import METHODS
from contra_cli.inference.reach import warn_if_out_of_reach
from contra_cli.tabular.conditionals.categorical import CategoricalConditional
from contra_cli.tabular.conditionals.conditional import TableConditional
from contra_cli.tabular.conditionals.gaussian import GaussianConditional
from contra_cli.tabular.conditionals.histogram import HistogramConditional
from contra_cli.tabular.conditionals.residual import ResidualConditional
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_tests import feature_p_values, learner_seed, split_samples
from contra_cli.tabular.limited_pool import limited_pool
from contra_cli.tabular.responses.estimator import EstimatorModel
from contra_cli.tabular.responses.forest import ForestModel
from contra_cli.tabular.responses.l1 import L1Model
from contra_cli.tabular.responses.response import TableModel

log = logging.getLogger(__name__)

ModelFactory = Callable[[Features, Response, Array, Array, int], TableModel]

RESPONSE_MODELS: dict[str, ModelFactory] = {"l1": L1Model, "forest": ForestModel}
CONDITIONALS: dict[str, type[TableConditional]] = {
    "auto": ResidualConditional,
    "histogram": HistogramConditional,
    "gaussian": GaussianConditional,
    "categorical": CategoricalConditional,
}
# These are chosen, and checked on the tables of benchmarks/tables.py.
MIN_SAMPLES = 10  # or groups
_DISCRETE_VALUES = 10  # `auto` reads a feature with no more values than this as categorical.
_MAX_CATEGORIES = 100
_VALIDATION_TRAIN_FRACTION = 0.75
_MOST_VALIDATED = 20_000  # rows, on which `auto` compares the models


@dataclass(frozen=True)
class Selection:
    p: Array  # 1 where the feature was not tested
    q: Array
    tested: Array
    response_model: str


def select_features(
    features: Features,
    response: Response,
    settings: Settings,
    response_model: Any = "auto",
    conditional: str = "auto",
    names: Sequence[str] | None = None,
) -> Selection:
    """Test every feature. `response_model` is `auto`, `l1`, `forest` or a scikit-learn estimator."""
    n, n_features = features.values.shape
    n_values = np.array([len(np.unique(column)) for column in features.values.T])
    _check_request(response, settings, response_model, conditional)
    _check_groups(features)
    categorical = features.nominal | (conditional == "categorical")
    _check_categories(np.where(categorical, n_values, 0), names)
    if conditional == "auto":
        categorical |= n_values <= _DISCRETE_VALUES
    warn_if_out_of_reach(settings, n_hypotheses=n_features, n_tests=n_features)

    if isinstance(response_model, str):  # Trees work in single precision, with fixed tolerances.
        features = features.standardised()
        response = response.standardised()
    train = test = np.arange(n)
    if settings.method != "dcrt":
        rng = random_stream(settings.seed, "split")
        train, test = split_samples(train, response, features.groups, settings.train_fraction, rng)
    if min(features.groups.take(part).count for part in (train, test)) < 2:
        raise InputError(
            f"{n} samples split into {len(train)} to train and {len(test)} to test; more are needed."
        )

    def test_feature(feature: int) -> float:
        (p_value,) = feature_p_values(
            model,
            fit_conditional=CONDITIONALS["categorical" if categorical[feature] else conditional],
            feature=feature,
            methods=[settings.method],
            resamples=[settings.resamples],
            seed=settings.seed,
        )
        return p_value

    with limited_pool(settings.threads or 1) as pool:
        name, build = _model_factory(response_model, features, response, train, settings.seed)
        model = build(features, response, train, test, learner_seed(settings.seed, "model")).fit()
        tested = n_values > 1
        # dCRT has no training part to screen on, and CORR-CRT uses no model.
        if settings.screen and settings.method not in ("dcrt", "corr-crt"):
            tested &= np.isin(np.arange(n_features), model.promising())
        log.info("Response model: %s. Testing %d of %d features.", name, tested.sum(), n_features)
        results = pool.map(test_feature, np.flatnonzero(tested).tolist())
        p = np.ones(n_features)
        progress = tqdm(
            results, desc="Testing", total=tested.sum(), leave=False, disable=settings.quiet or None
        )
        p[tested] = list(progress)
    return Selection(p, q_values(p, settings.correction), tested, name)


def _model_factory(
    requested: Any, features: Features, response: Response, train: Array, seed: int
) -> tuple[str, ModelFactory]:
    if not isinstance(requested, str):
        return type(requested).__name__, partial(EstimatorModel, estimator=requested)
    if requested == "auto":
        rng = random_stream(seed, "validation")
        if len(train) > _MOST_VALIDATED:
            train = split_samples(train, response, features.groups, _MOST_VALIDATED / len(train), rng)[0]
        fit, check = split_samples(train, response, features.groups, _VALIDATION_TRAIN_FRACTION, rng)
        losses = {
            name: build(features, response, fit, check, learner_seed(seed, "validation")).fit().test_loss()
            for name, build in RESPONSE_MODELS.items()
            if len(check)
        }
        requested = min(losses, key=losses.__getitem__, default="l1")
    return requested, RESPONSE_MODELS[requested]


def _check_request(response: Response, settings: Settings, response_model: Any, conditional: str) -> None:
    if isinstance(response_model, str) and response_model not in ("auto", *RESPONSE_MODELS):
        raise InputError(
            f"The response model {response_model} is not one of auto, {', '.join(RESPONSE_MODELS)}."
        )
    if conditional not in CONDITIONALS:
        raise InputError(f"The conditional {conditional} is not one of {', '.join(CONDITIONALS)}.")
    if len(response.values) < MIN_SAMPLES:
        raise InputError(f"The table has {len(response.values)} samples; at least {MIN_SAMPLES} are needed.")
    if response.n_classes > 2 and METHODS[settings.method].two_sided:
        raise InputError(
            f"{settings.method} needs a numeric or two-class target, and this one has "
            f"{response.n_classes} classes; choose another method."
        )


def _check_groups(features: Features) -> None:
    if features.group_labels is None:
        return
    groups = features.groups
    if groups.count < MIN_SAMPLES:
        raise InputError(f"The rows form {groups.count} groups; at least {MIN_SAMPLES} are needed.")
    log.info(
        "The rows form %d groups, of %d to %d rows.", groups.count, groups.sizes.min(), groups.sizes.max()
    )


def _check_categories(n_categories: Array, names: Sequence[str] | None) -> None:
    most = int(n_categories.argmax())
    if n_categories[most] > _MAX_CATEGORIES:
        raise InputError(
            f"Feature {names[most] if names else most} has {n_categories[most]} values, and a categorical "
            f"conditional takes {_MAX_CATEGORIES}; leave it out, or use the conditional auto."
        )
