"""A variant's genotype probabilities, given the covariates and the variants outside its block."""

import math

import numpy as np
from scipy import special

from twin import pcs
from twin.blocks import LD_SAMPLES
from twin.regression import Trait, fit_ridge

BINS = 256
KNOT_QUANTILES = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]


def within_reach(cohort, inside):
    """The variants around a run of them: those within 1 Mb, but from 200 to 2,000 on each side."""
    first, last = inside[0], inside[-1]
    variants = np.arange(len(cohort.positions))
    steps = np.maximum(first - variants, variants - last)
    near = (cohort.positions >= cohort.positions[first] - 1e6) & (
        cohort.positions < cohort.positions[last] + 1e6
    )
    flanking = (cohort.chromosomes == cohort.chromosomes[first]) & (steps > 0)
    return variants[flanking & (steps <= 2000) & (near | (steps <= 200))]


def choose_neighbours(cohort, variant, candidates, most):
    """Up to two thirds by correlation and the rest by distance, skipping near copies."""
    n_samples = cohort.calls.shape[1]
    most = min(most, max(2, n_samples // 30))
    r2 = cohort.r2[variant]
    correlated = candidates[r2[candidates] > 12 / min(n_samples, LD_SAMPLES)]
    by_r2 = sorted(correlated, key=lambda other: -r2[other])
    by_distance = sorted(candidates, key=lambda other: abs(other - variant))
    chosen = []
    for ranking, quota in ((by_r2, math.ceil(2 * most / 3)), (by_distance, most)):
        for other in ranking:
            if len(chosen) < quota and other not in chosen and (cohort.r2[other, chosen] < 0.95).all():
                chosen.append(other)
    return np.array(chosen, int)


def regress(cohort, variant, neighbours):
    """After the covariates: the variant, its ridge prediction, and the neighbours' weights."""
    own = pcs.adjusted(cohort.centred[variant], cohort.basis)
    others = pcs.adjusted(cohort.centred[neighbours], cohort.basis)
    gram = others @ others.T
    weights = np.linalg.solve(gram + np.diag(1 + 0.001 * np.diag(gram)), others @ own)
    return own, weights @ others, weights


def spline_logistic(splines, outcome, among):
    trait = Trait(1.0 * outcome, binary=True).only(among)
    return special.expit(splines @ fit_ridge(trait, splines, ridge=0.01))


def conditional(cohort, variant):
    """(4, samples): the chances of 0, 1 and 2 copies, and of a missing call, which stays as it is."""
    block = np.flatnonzero(cohort.blocks == cohort.blocks[variant])
    return conditional_on(cohort, variant, within_reach(cohort, block), most=64)


def conditional_on(cohort, variant, candidates, most):
    neighbours = choose_neighbours(cohort, variant, candidates, most)
    own, predicted, _ = regress(cohort, variant, neighbours)
    index = cohort.centred[variant] - own + predicted
    bins = np.floor((BINS - 0.5) * (index - index.min()) / np.ptp(index))

    calls = cohort.calls[variant]
    called = ~np.isnan(calls)
    knots = np.unique([0, *np.quantile(bins[called], KNOT_QUANTILES, method="inverted_cdf"), BINS - 1])
    splines = np.column_stack([np.interp(bins, knots, heights) for heights in np.eye(len(knots))])
    some = spline_logistic(splines, calls >= 1, among=called)
    both = spline_logistic(splines, calls == 2, among=calls >= 1)
    return np.vstack([called * np.array([1 - some, some * (1 - both), some * both]), ~called])


def redraw(chances, uniforms):
    calls = 1.0 * (uniforms < chances[2]) + (uniforms < chances[2] + chances[1])
    return np.where(chances[3] == 1, np.nan, calls)
