"""Smooth genotype probabilities along bins of an index, from the counts in each bin."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO
from contra_cli.jit import kernel

# Chosen:
BINS = 256
_KNOT_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_RIDGE = 0.01  # on the knots' log odds
_LARGEST_STEP = 3.0
_LEAST_GAIN = 1e-4  # in deviance
NEWTON_STEPS = 40


@kernel
def probability_table(counts: Array) -> tuple[Array, bool]:
    """Two spline logistics in the index: at least one copy, and two given at least one.

    Also whether they converged.
    """
    table, tallies = np.zeros((4, len(counts) + 1)), np.empty((3, BINS))
    table[MISSING, -1] = 1
    converged = True
    homozygotes, carriers, everyone = tallies[0], tallies[1], tallies[2]
    for first in range(0, len(counts), BINS):
        for b in range(BINS):
            homozygotes[b] = counts[first + b, TWO]
            carriers[b] = homozygotes[b] + counts[first + b, ONE]
            everyone[b] = carriers[b] + counts[first + b, ZERO]
        knots = _knots(everyone)
        some, some_converged = _spline_logistic(carriers, everyone, knots)
        both, both_converged = _spline_logistic(homozygotes, carriers, knots)
        converged &= some_converged and both_converged
        for b in range(BINS):
            table[ZERO, first + b] = 1 - some[b]
            table[ONE, first + b] = some[b] * (1 - both[b])
            table[TWO, first + b] = some[b] * both[b]
    return table, converged


@kernel
def _knots(sizes: Array) -> Array:
    """The first and last bins, and those that hold a knot's quantile."""
    knots = np.empty(BINS, np.int64)
    count = reached = 0
    below, total = 0.0, sizes.sum()
    for b in range(BINS):
        below, before = below + sizes[b], reached
        while reached < len(_KNOT_QUANTILES) and below >= _KNOT_QUANTILES[reached] * total:
            reached += 1
        if reached > before or b == 0 or b == BINS - 1:
            knots[count] = b
            count += 1
    return knots[:count]


@kernel
def _spline_logistic(successes: Array, trials: Array, knots: Array) -> tuple[Array, bool]:
    """Each bin's probability, with log odds linear between knots. The Hessian is then tridiagonal."""
    size = len(knots)
    odds, fitted = np.zeros(size), np.empty(BINS)
    gradient, diagonal, beside = np.empty(size), np.empty(size), np.empty(size)
    for _ in range(NEWTON_STEPS):
        for k in range(size):
            gradient[k], diagonal[k], beside[k] = -_RIDGE * odds[k], _RIDGE, 0
        for k in range(size - 1):
            growth = np.exp((odds[k] - odds[k + 1]) / (knots[k + 1] - knots[k]))
            against = np.exp(-odds[k])
            for b in range(knots[k], BINS if k == size - 2 else knots[k + 1]):
                fitted[b] = p = 1 / (1 + against)
                against *= growth
                right = (b - knots[k]) / (knots[k + 1] - knots[k])
                residual, weight = successes[b] - trials[b] * p, trials[b] * p * (1 - p)
                gradient[k] += (1 - right) * residual
                gradient[k + 1] += right * residual
                diagonal[k] += (1 - right) ** 2 * weight
                diagonal[k + 1] += right**2 * weight
                beside[k] += right * (1 - right) * weight
        gain = 0.0
        for k in range(size):
            if k:
                diagonal[k] -= beside[k - 1] ** 2 / diagonal[k - 1]
                gradient[k] -= beside[k - 1] * gradient[k - 1] / diagonal[k - 1]
            gain += gradient[k] ** 2 / diagonal[k]
        if gain < _LEAST_GAIN:
            return fitted, True
        step = 0.0
        for k in range(size - 1, -1, -1):
            step = (gradient[k] - beside[k] * step) / diagonal[k]
            odds[k] += min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
    return fitted, False
