"""Allowing for relatives in a test statistic.

The test redraws each person alone, but relatives share both genotypes and residual traits. That
widens the statistic's null distribution, and ties it to the training score where a family
straddles the split. Both are quadratic forms of the residuals in the relationship matrix.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.genetics.packed import TWO, ZERO
from contra_cli.genetics.products import Columns
from contra_cli.inference.methods import Trial
from contra_cli.models.genotype.response import VariantModel


def family_resemblance(residuals: Array, families: Array) -> float:
    """The correlation of relatives' residuals, shrunk to 0 where there are few relatives."""
    sizes, squares = np.bincount(families), max(float(residuals @ residuals), 1e-12)
    products = (np.bincount(families, residuals) ** 2 - np.bincount(families, residuals**2))[sizes > 1].sum()
    return float(np.clip(products / (sizes @ (sizes - 1) + 100) / (squares / len(residuals)), 0, 0.9))


def predicted_by_family(residuals: Array, families: Array, resemblance: Array | float) -> Array:
    """The best linear prediction of each residual from the rest of the family's."""
    others = np.bincount(families, residuals)[families] - residuals
    return resemblance * others / (1 + (np.bincount(families)[families] - 2).clip(0) * resemblance)


def moments_from_pairs(train: Array, test: Array, pairs: Array, kinship: Array) -> Array:
    """Over variants, the variances of the training and test z-scores, and their covariance.

    `train` and `test` are residuals of unit length, a row a split, and zero outside their samples.
    """
    a, b = pairs.T

    def form(left: Array, right: Array) -> Array:
        return 2 * (left[:, a] * right[:, b] + left[:, b] * right[:, a]) @ kinship

    return np.c_[1 + form(train, train), 1 + form(test, test), form(train, test)]


def moments_from_markers(train: Array, test: Array, markers: Genotypes, means: Array, scales: Array) -> Array:
    """The same, measured on markers, for pedigrees in which distant kin add up.

    Residuals must be orthogonal to the covariates. `scales` makes a score a z-score.
    """
    columns = Columns(np.vstack([train, test]).T)
    z = np.vstack(
        [columns.centred_sums(Dosages.of(markers.read(rows)), means[rows]) for rows in markers.chunks()]
    )
    z_train, z_test = np.split(z * scales[:, None], 2, axis=1)
    return np.stack([z_train**2, z_test**2, z_train * z_test], axis=2).mean(axis=0)


@dataclass(frozen=True)
class Relatedness:
    """Maps each split's statistic to the value that is as extreme among unrelated people."""

    train_variance: Array
    test_variance: Array
    covariance: Array

    def __call__(self, trial: Trial, terms: Array, observed: Array) -> Array:
        train_variance, test_variance = np.maximum((self.train_variance, self.test_variance), 1)
        splits, means = trial.splits, trial.law.expect(terms)
        expected = splits.sums(means)
        departure = observed - expected
        if self.covariance.any():
            model, training = cast(VariantModel, trial.model), trial.training_law
            predicted = training.expect(training.values)
            residuals = model.training_residuals()
            score = residuals @ (training.pick(training.values, training.observed) - predicted)
            variance = residuals**2 @ (training.expect(training.values**2) - predicted**2)
            direction = np.sign(splits.sums((terms[TWO] - terms[ZERO]) * model.residuals(trial.feature)))
            spread = np.sqrt(splits.sums(trial.law.expect((terms - means) ** 2)) / variance.clip(1e-12))
            departure -= self.covariance / train_variance * direction * score * spread
        remaining = np.maximum(test_variance - self.covariance**2 / train_variance, 1)
        return expected + departure / np.sqrt(remaining)
