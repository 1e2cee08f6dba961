"""CONTRA's test of one variant on one split's held-out samples.

A table has a row for each of 0, 1 and 2 copies and a missing call, and a column for each sample.
"""

import numpy as np
from scipy import optimize, special

from twin import relatives
from twin.training import at_calls


def mean_and_variance(table, chances):
    """Of the sum of one draw from each column."""
    means = (chances * table).sum(axis=0)
    return means.sum(), (chances * (table - means) ** 2).sum()


def observed_sum(table, calls):
    return table[np.nan_to_num(calls, nan=3).astype(int), np.arange(len(calls))].sum()


def z_score(table, chances, calls):
    mean, variance = mean_and_variance(table, chances)
    return (observed_sum(table, calls) - mean) / np.sqrt(variance)


def lower_tail(table, chances, z):
    """The chance that the sum is z standard deviations from its mean or lower, by a saddlepoint."""
    if z > -0.5:
        return special.ndtr(z)
    _, variance = mean_and_variance(table, chances)
    table = (table - (chances * table).sum(axis=0)) / np.sqrt(variance)

    def tilted(tilt):
        """The cumulant generating function, and its first two derivatives."""
        weights = chances * np.exp(tilt * table)
        totals = weights.sum(axis=0)
        return np.log(totals).sum(), *mean_and_variance(table, weights / totals)

    tilt = optimize.brentq(lambda tilt: tilted(tilt)[1] - z, 20 * z, 0, xtol=1e-8)
    cumulant, _, curvature = tilted(tilt)
    rate = tilt * z - cumulant
    w = -np.sqrt(2 * rate)
    u = tilt * np.sqrt(curvature)
    return min(special.ndtr(w + np.log(u / w) / w), np.exp(-rate))


def twin_slope(training, rest, column, penalty):
    """One soft-thresholded Newton step from 0."""
    gradient = training.residuals(rest) @ column
    return np.sign(gradient) * max(abs(gradient) - penalty, 0) / (training.variances(rest) @ column**2)


def p_value(cohort, model, training, held_out, moments, variant, chances, redrawn):
    calls = cohort.calls[variant]
    dosages = np.r_[np.arange(3) - np.nanmean(calls), 0]
    in_block = [term for term in model.terms if cohort.blocks[term.variant] == cohort.blocks[variant]]
    rest = model.eta - sum(at_calls(term.effects, cohort.calls[term.variant]) for term in in_block)
    effects = np.r_[sum(term.effects for term in in_block if term.variant == variant), 0]
    penalty = model.penalty * cohort.deviations[variant]
    twin_effects = dosages * twin_slope(training, rest, at_calls(dosages[:3], redrawn), penalty)

    offset = rest + relatives.family_effects(cohort, model, held_out, rest + effects @ chances)
    noise = 1 if training.binary else np.mean(training.residuals(model.eta)[training.known] ** 2)
    of_model = held_out.losses(offset + effects[:, None]) / noise
    of_twin = held_out.losses(offset + twin_effects[:, None]) / noise
    mixture = np.log(2) - np.logaddexp(-of_model, -of_twin)

    direction = np.sign((mixture[2] - mixture[0]) @ held_out.residuals(offset))
    training_z = direction * z_score(np.outer(dosages, training.residuals(rest)), chances, calls)
    z = relatives.as_if_unrelated(z_score(mixture, chances, calls), training_z, moments)
    return lower_tail(mixture[:, held_out.known], chances[:, held_out.known], z)
