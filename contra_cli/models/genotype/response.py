"""A fitted sparse model as the randomization test sees it, for one variant."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.packed import centred_levels
from contra_cli.jit import kernel
from contra_cli.models.genotype.glm import Family
from contra_cli.models.genotype.lasso import soft_threshold


@kernel
def without_effect(eta: Array, effects: Array, codes: Array, samples: Array) -> Array:
    """The samples' predictor less one variant's part."""
    rest = np.empty(len(samples), np.float32)
    for i in range(len(samples)):
        rest[i] = eta[i] - effects[codes[samples[i]]]
    return rest


@dataclass(frozen=True)
class HeldOut:
    """One split of one trait."""

    family: Family
    y: Array
    train: Array  # sample indices
    test: Array
    residual_variance: float  # in training
    penalty: float  # on a variant of unit variance

    @cached_property
    def y_train(self) -> Array:
        return self.y[self.train].astype(np.float32)

    @cached_property
    def y_test(self) -> Array:
        return self.y[self.test]


@dataclass(frozen=True)
class VariantModel:
    """The predictor is `rest`, which uses nothing of the variant's block, plus the effect of its code.

    A genotype's law always lists the four codes in order, so `values` need not be looked at.
    """

    split: HeldOut
    rest_train: Array
    rest_test: Array
    mean: float
    deviation: float
    effects: Array

    def _predictor(self) -> Array:
        return (
            self.rest_test + self.effects[:, None]
            if self.effects.any()
            else self.rest_test[None].astype(float)
        )

    def losses(self, feature: int, values: Array) -> Array:
        split = self.split
        losses = split.family.loss(self._predictor(), split.y_test)
        losses = losses if split.family.binary else losses / split.residual_variance
        return np.broadcast_to(losses, (len(values), len(split.test)))

    def errors(self, feature: int, values: Array, rng: np.random.Generator) -> Array:
        split = self.split
        means = split.family.mean(self.rest_test + self.effects[:, None])
        if split.family.binary:
            return (rng.random(len(split.test)) < means) != split.y_test
        noise = np.sqrt(split.residual_variance) * rng.standard_normal(len(split.test))
        return (means + noise - split.y_test) ** 2

    def residuals(self, feature: int) -> Array:
        return self.split.y_test - self.split.family.mean(self.rest_test)

    def training_residuals(self) -> Array:
        return self.split.y_train - self.split.family.mean(self.rest_train)

    def refit(self, feature: int, column: Array) -> "VariantModel":
        """Refit the one coefficient, from the others as they stand: a redrawn column barely moves them."""
        x = column - np.float32(self.mean)
        penalty = self.split.penalty * self.deviation
        slope = soft_threshold(float(x @ self.training_residuals()), penalty)
        if slope:
            slope /= float(x**2 @ self.split.family.variance(self.split.family.mean(self.rest_train)))
        return replace(self, effects=slope * centred_levels(np.array(self.mean)) if slope else np.zeros(4))
