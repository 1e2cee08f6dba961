"""The randomization test over the features of a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from contra_cli.arrays import Array, first_in_each, random_stream
from contra_cli.inference.methods import METHODS, Method, Trial
from contra_cli.inference.protocols import Splits
from contra_cli.inference.randomization import p_values
from contra_cli.tabular.conditionals.conditional import Hint, TableConditional
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.dependence import allow_for_groups
from contra_cli.tabular.groups import Groups
from contra_cli.tabular.responses.response import TableModel

ConditionalFactory = Callable[[Features, int, Array, int, Hint], TableConditional]


def learner_seed(seed: int, *purpose: str | int) -> int:
    """A seed that scikit-learn takes, keyed as `random_stream` is."""
    return int(random_stream(seed, *purpose).integers(2**31))


def split_samples(
    samples: Array, response: Response, groups: Groups, train_fraction: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Training and test samples, with no group divided and each class in proportion.

    A group counts as the rarest class among its rows.
    """
    groups = groups.take(samples)
    classes = np.zeros(groups.count)
    if response.n_classes:
        codes = response.values[samples]
        classes = codes[first_in_each(groups.codes, np.bincount(codes)[codes])]
    shuffled = rng.permutation(groups.count)
    strata = [shuffled[classes[shuffled] == label] for label in np.unique(classes)]
    chosen = [stratum[: max(1, round(train_fraction * len(stratum)))] for stratum in strata]
    trains = np.isin(groups.codes, np.concatenate(chosen))
    return samples[trains], samples[~trains]


def feature_p_values(
    model: TableModel,
    fit_conditional: ConditionalFactory,
    feature: int,
    methods: Sequence[str],
    resamples: Sequence[int | None],
    seed: int,
) -> list[float]:
    """A p-value for each method and, within it, each number of draws. They all share their fits."""
    hint = partial(model.predictions_without, feature, random_stream(seed, "hint", feature))
    conditional_seed = learner_seed(seed, "conditional", feature)
    trial = Trial(
        feature=feature,
        model=model,
        conditional=fit_conditional(model.features, feature, model.train, conditional_seed, hint),
        response=model.response.values,
        splits=Splits.one(model.train, model.test),
        rng=random_stream(seed),
    )
    groups = model.features.groups.take(model.test)
    found = []
    for name in methods:
        trial.rng = random_stream(seed, name, feature)  # The same draws whichever methods run beside it.
        method = METHODS[name]
        grouped, terms = allow_for_groups(trial, method.terms(trial), groups)
        found += [p_values(grouped, _with_terms(method, terms), draws).item() for draws in resamples]
    return found


def _with_terms(method: Method, terms: Array) -> Method:
    return replace(method, terms=lambda _: terms)
