"""The randomization test over the features of a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from contra_cli.arrays import Array, random_stream
from contra_cli.inference.methods import METHODS, Method, Trial
from contra_cli.inference.protocols import Splits
from contra_cli.inference.randomization import p_values
from contra_cli.models.tabular.conditional import TableConditional
from contra_cli.models.tabular.dataset import Features, Response
from contra_cli.models.tabular.response import TableModel

ConditionalFactory = Callable[[Features, int, Array, int], TableConditional]


def learner_seed(seed: int, *purpose: str | int) -> int:
    """A seed that scikit-learn takes, keyed as `random_stream` is."""
    return int(random_stream(seed, *purpose).integers(2**31))


def split_samples(
    samples: Array, response: Response, train_fraction: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Training and test samples, with each class in proportion and never absent from training."""
    shuffled = rng.permutation(samples)
    classes = response.values[shuffled] if response.n_classes else np.zeros(len(samples))
    groups = [shuffled[classes == label] for label in np.unique(classes)]
    train = np.concatenate([group[: max(1, round(train_fraction * len(group)))] for group in groups])
    return np.sort(train), np.setdiff1d(samples, train)


def feature_p_values(
    model: TableModel,
    fit_conditional: ConditionalFactory,
    feature: int,
    methods: Sequence[str],
    resamples: Sequence[int | None],
    seed: int,
) -> list[float]:
    """A p-value for each method and, within it, each number of draws. They all share their fits."""
    conditional = fit_conditional(
        model.features, feature, model.train, learner_seed(seed, "conditional", feature)
    )
    splits = Splits.one(model.train, model.test)
    trial = Trial(feature, model, conditional, model.response.values, splits, random_stream(seed))
    found = []
    for method in methods:
        trial.rng = random_stream(seed, method, feature)  # The same draws whichever methods run beside it.
        settled = _with_terms_of(trial, METHODS[method])
        found += [p_values(trial, settled, draws).item() for draws in resamples]
    return found


def _with_terms_of(trial: Trial, method: Method) -> Method:
    terms = method.terms(trial)
    return replace(method, terms=lambda _: terms)
