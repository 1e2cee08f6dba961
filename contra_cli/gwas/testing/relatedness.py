"""Allowing for relatives in a test statistic.

The test redraws each person alone, but relatives share both genotypes and residual traits. That
widens the statistic's null distribution, and ties it to the training score where a family
straddles the split. Both are quadratic forms of the residuals in the relationship matrix.
Structure that the PCs leave does the same, and is corrected with them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import TWO, ZERO
from contra_cli.gwas.cohort.relationship import Moments, Relationship
from contra_cli.gwas.parts import Part
from contra_cli.gwas.phenotype import Phenotype
from contra_cli.gwas.testing.variant_model import VariantModel
from contra_cli.gwas.training.models import SplitModel
from contra_cli.inference.methods import Trial


def predicted_by_family(residuals: Array, families: Array, resemblance: Array | float) -> Array:
    """The best linear prediction of each residual from the rest of the family's."""
    others = np.bincount(families, residuals)[families] - residuals
    return resemblance * others / (1 + (np.bincount(families)[families] - 2).clip(0) * resemblance)


def measure_relatedness(
    part: Part, phenotype: Phenotype, models: Sequence[list[SplitModel]], relationship: Relationship
) -> Moments:
    """From each model's training residuals, and its test residuals less their family effects."""
    train, test = [], []
    for model in models[part.number]:
        held_out = model.held_out
        residuals = phenotype.known * (phenotype.scores - phenotype.family.mean(model.eta))
        families = relationship.families.labels[held_out]
        residuals[held_out] -= predicted_by_family(residuals[held_out], families, model.resemblance)
        train.append(residuals * ~held_out)
        test.append(residuals * held_out)
    return relationship.moments(np.stack(train), np.stack(test))


@dataclass(frozen=True, eq=False)
class Relatedness:
    """Maps each split's statistic to the value that is as extreme among unrelated people."""

    moments: Moments

    def __call__(self, trial: Trial, terms: Array, observed: Array) -> Array:
        train_variance = np.maximum(self.moments.train_variance, 1)
        test_variance = np.maximum(self.moments.test_variance, 1)
        covariance = self.moments.covariance
        splits = trial.splits
        means = trial.law.expect(terms)
        expected = splits.sums(means)
        departure = observed - expected
        if covariance.any():
            model = cast(VariantModel, trial.model)
            training = trial.training_law
            predicted = training.expect(training.values)
            residuals = model.training_residuals()
            score = residuals @ (training.pick(training.values, training.observed) - predicted)
            variance = residuals**2 @ (training.expect(training.values**2) - predicted**2)
            direction = np.sign(splits.sums((terms[TWO] - terms[ZERO]) * model.residuals(trial.feature)))
            spread = np.sqrt(splits.sums(trial.law.expect((terms - means) ** 2)) / variance.clip(1e-12))
            departure -= covariance / train_variance * direction * score * spread
        remaining = np.maximum(test_variance - covariance**2 / train_variance, 1)
        return expected + departure / np.sqrt(remaining)
