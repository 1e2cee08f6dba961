"""The statistics. Each is a table of per-sample terms whose sum is low when the feature matters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.exponentials import LOG_2, softplus
from contra_cli.inference.protocols import Conditional, Law, ResponseModel, Splits
from contra_cli.jit import kernel


@dataclass
class Trial:
    """One feature in some splits. Methods given the same trial share its tables."""

    feature: int
    model: ResponseModel
    conditional: Conditional
    response: Array  # of every sample
    splits: Splits
    rng: np.random.Generator

    @cached_property
    def law(self) -> Law:
        return self.conditional.law(self.splits.test)

    @cached_property
    def training_law(self) -> Law:
        return self.conditional.law(self.splits.train)

    @cached_property
    def losses(self) -> Array:
        return self.model.losses(self.feature, self.law.values)


def contrarian_mixture(trial: Trial) -> Array:
    """The loss of an even mixture of the model and a twin that was trained on a redrawn feature."""
    null_model = trial.model.refit(trial.feature, trial.conditional.draw(trial.splits.train, trial.rng))
    null_losses = null_model.losses(trial.feature, trial.law.values)
    return _mixture_losses(trial.losses.ravel(), null_losses.ravel()).reshape(null_losses.shape)


@kernel
def _mixture_losses(first: Array, second: Array) -> Array:
    mixed = np.empty(len(first))
    for i in range(len(first)):
        mixed[i] = min(first[i], second[i]) + (LOG_2 - softplus(-abs(first[i] - second[i])))
    return mixed


def log_loss(trial: Trial) -> Array:
    return trial.losses


def error_rate(trial: Trial) -> Array:
    return trial.model.errors(trial.feature, trial.law.values, trial.rng)


def covariance(trial: Trial) -> Array:
    training, splits = trial.training_law, trial.splits
    feature = trial.law.values - splits.training_means(training.pick(training.values, training.observed))
    return feature * (trial.response[splits.test] - splits.training_means(trial.response[splits.train]))


def distilled_product(trial: Trial) -> Array:
    law = trial.law
    return (law.values - law.expect(law.values)) * trial.model.residuals(trial.feature)


@dataclass(frozen=True)
class Method:
    terms: Callable[[Trial], Array]
    two_sided: bool = False  # The statistic is the sum's absolute value.
    reweighted: bool = False  # Draws are weighted by bootstrap likelihood ratios.


METHODS = {
    "contra": Method(contrarian_mixture),
    "ll-hrt": Method(log_loss),
    "01-hrt": Method(error_rate),
    "corr-crt": Method(covariance, two_sided=True),
    "calibrated-hrt": Method(log_loss, reweighted=True),
    "dcrt": Method(distilled_product, two_sided=True),
}
