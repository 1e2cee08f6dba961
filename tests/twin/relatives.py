"""What relatives share: residual traits, and so the z-scores of variants."""

from typing import NamedTuple

import numpy as np

from twin import pcs


class Moments(NamedTuple):
    """Of a null variant's training and test z-scores."""

    train_variance: float
    test_variance: float
    covariance: float


def covariance(cohort, left, right):
    """Of a null variant's z-scores against two vectors of residuals."""
    left = left / np.linalg.norm(left)
    right = right / np.linalg.norm(right)
    if not cohort.pedigreed:
        return left @ right + 2 * left @ cohort.kinship @ right
    z = cohort.centred @ pcs.adjusted(np.array([left, right]), cohort.basis).T / cohort.deviations[:, None]
    return np.mean(z[cohort.markers, 0] * z[cohort.markers, 1])


def resemblance(residuals, families):
    """The correlation of relatives' residuals, shrunk as if by 100 more pairs with none."""
    products = 0.0
    pairs = 0
    for family in np.flatnonzero(np.bincount(families) > 1):
        own = residuals[families == family]
        products += own.sum() ** 2 - own @ own
        pairs += len(own) * (len(own) - 1)
    return np.clip(products / (pairs + 100) / np.mean(residuals**2), 0, 0.9)


def predicted_by_family(residuals, families, resemblance):
    """The best linear prediction of each residual from those of the rest of the family."""
    kin = (families[:, None] == families) & ~np.eye(len(families), dtype=bool)
    return resemblance * (kin @ residuals) / (1 + (kin.sum(axis=1) - 1) * resemblance)


def family_effects(cohort, model, held_out, eta):
    """That prediction for the test samples, on the scale of the predictor."""
    test = held_out.known
    effects = np.zeros(len(eta))
    effects[test] = predicted_by_family(
        held_out.residuals(eta)[test], cohort.families[test], model.resemblance
    )
    return effects / held_out.variances(eta)[test].mean()


def moments(cohort, model, training, held_out):
    test = held_out.known
    of_training = training.residuals(model.eta)
    of_test = held_out.residuals(model.eta)
    of_test[test] -= predicted_by_family(of_test[test], cohort.families[test], model.resemblance)
    return Moments(
        train_variance=max(covariance(cohort, of_training, of_training), 1),
        test_variance=max(covariance(cohort, of_test, of_test), 1),
        covariance=covariance(cohort, of_training, of_test),
    )


def as_if_unrelated(test_z, training_z, moments):
    """The test z-score given the training one, at unit variance."""
    slope = moments.covariance / moments.train_variance
    variance = moments.test_variance - slope * moments.covariance
    return (test_z - slope * training_z) / np.sqrt(max(variance, 1))
