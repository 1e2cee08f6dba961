"""What relatives share: residual traits, and so the z-scores of variants."""

from typing import NamedTuple

import numpy as np

from twin import pcs


class Moments(NamedTuple):
    """Of a null variant's training and test z-scores."""

    train_variance: float
    test_variance: float
    covariance: float


def unit(residuals):
    return residuals / np.linalg.norm(residuals)


def z_scores(cohort, residuals):
    adjusted = pcs.adjusted(unit(residuals), cohort.basis)
    return cohort.centred[cohort.markers] @ adjusted / cohort.deviations[cohort.markers]


def covariance(cohort, left, right):
    """Of a null variant's z-scores against two vectors of residuals, as far as known relatives explain it."""
    if cohort.pedigreed:
        return np.mean(z_scores(cohort, left) * z_scores(cohort, right))
    return unit(left) @ unit(right) + 2 * unit(left) @ cohort.kinship @ unit(right)


def excess(cohort, left, right, whole):
    """What the markers add to that, without those that are clear signals."""
    sizes = np.abs(z_scores(cohort, whole))
    ordinary = sizes <= 3.5 * max(1.4826 * np.median(sizes), 1)
    products = z_scores(cohort, left) * z_scores(cohort, right)
    return products[ordinary].mean() - covariance(cohort, left, right)


def most_confounding(cohort, residuals):
    """The excess variance that the agreement of the genome's halves allows."""
    rows = np.flatnonzero(cohort.markers)
    cuts = 1 + np.flatnonzero(np.diff(cohort.chromosomes[rows]))
    adjusted = pcs.adjusted(unit(residuals), cohort.basis)
    images = []
    for half in np.split(rows, [cuts[np.abs(cuts - len(rows) / 2).argmin()]]):
        standard = pcs.adjusted(cohort.centred[half], cohort.basis) / cohort.deviations[half, None]
        image = standard.T @ (standard @ adjusted) / len(half)
        images.append(image - image @ unit(adjusted) * unit(adjusted))
    products = images[0] * images[1]
    error = np.linalg.norm(products)
    return np.sqrt(max(4 * (products.sum() - 1.28 * error), error / 9))


def inflation(cohort, residuals):
    variance = covariance(cohort, residuals, residuals)
    if not cohort.pedigreed and (more := excess(cohort, residuals, residuals, residuals)) > 0.1:
        more = min(more, most_confounding(cohort, residuals))
        variance += more * (more > 0.1)
    return np.sqrt(max(variance, 1))


def unlisted(cohort, sides):
    """What the markers add to the three moments of a round, from each split's training and test residuals."""
    excesses = []
    overall = []
    for train, test in sides:
        whole = train + test
        excesses.append(
            [excess(cohort, *pair, whole) for pair in [(train, train), (test, test), (train, test)]]
        )
        overall.append(excess(cohort, whole, whole, whole))
    if cohort.pedigreed or np.mean(overall) <= 0.05:
        return np.zeros(3)
    allowed = min(np.mean(overall), np.mean([most_confounding(cohort, sum(pair)) for pair in sides]))
    return np.mean(excesses, axis=0).clip(0) * allowed / np.mean(overall) * (allowed > 0.05)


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


def residuals_of(cohort, model, training, held_out):
    test = held_out.known
    of_training = training.residuals(model.eta)
    of_test = held_out.residuals(model.eta)
    of_test[test] -= predicted_by_family(of_test[test], cohort.families[test], model.resemblance)
    return of_training, of_test


def moments(cohort, sides):
    """For each split of a round."""
    more = unlisted(cohort, sides)
    return [
        Moments(
            train_variance=max(covariance(cohort, train, train) + more[0], 1),
            test_variance=max(covariance(cohort, test, test) + more[1], 1),
            covariance=covariance(cohort, train, test) + more[2],
        )
        for train, test in sides
    ]


def as_if_unrelated(test_z, training_z, moments):
    """The test z-score given the training one, at unit variance."""
    slope = moments.covariance / moments.train_variance
    variance = moments.test_variance - slope * moments.covariance
    return (test_z - slope * training_z) / np.sqrt(max(variance, 1))
