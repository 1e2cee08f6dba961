"""The distribution of a sum of independent draws, one from each column of a table."""

import logging
import math

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.exponentials import exp
from contra_cli.jit import kernel
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

SMALLEST_P = 1e-300
# Chosen:
_NEWTON_STEPS = 100
_TOLERANCE = 0.02  # in tilted standard deviations
_NEAR_THE_MEAN = -0.5  # as a z-score; the formula is singular there, and no selection turns on such values
_LOG_STRIDE = 16  # Column totals are multiplied in runs of this many, to share one logarithm.


def lower_tail(terms: Array, probabilities: Array, observed: float) -> float:
    """P(sum <= observed), by the saddlepoint formula of Barndorff-Nielsen (1986), Biometrika 73:307."""
    return float(lower_tails(terms, probabilities, np.array([observed]), np.array([0, terms.shape[1]]))[0])


def lower_tails(terms: Array, probabilities: Array, observed: Array, edges: Array) -> Array:
    """The same for each run of columns between two edges."""
    converged = np.ones(1, bool)
    tails = _lower_tails(terms, probabilities, observed, edges, converged)
    if not converged[0]:
        report_limit(log, "A saddlepoint", _NEWTON_STEPS)
    return tails


@kernel
def _lower_tails(
    terms: Array, probabilities: Array, observed: Array, edges: Array, converged: Array
) -> Array:
    tails = np.empty(len(observed))
    for run in range(len(tails)):
        shape = (len(terms), edges[run + 1] - edges[run])
        excess, chances = np.empty(shape), np.empty(shape)
        for k in range(len(terms)):
            own_terms, own_chances = terms[k, edges[run] :], probabilities[k, edges[run] :]
            for i in range(shape[1]):
                excess[k, i], chances[k, i] = own_terms[i], own_chances[i]
        tails[run] = _saddlepoint(excess, chances, observed[run], converged)
    return tails


@kernel
def _normal_tail(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


@kernel
def _saddlepoint(excess: Array, probabilities: Array, observed: float, converged: Array) -> float:
    lowest, mean, variance, reach = _subtract_least(excess, probabilities)
    target, rounding = observed - lowest, 1e-9 * reach
    if variance <= (1e-7 * reach) ** 2:  # Less than this is lost to cancellation.
        return 1.0
    least = max(_lowest_atom(excess, probabilities, rounding), SMALLEST_P)
    if target <= rounding:
        return least
    counts = _are_whole(excess)
    if counts:  # A smooth formula would halve the chance of a tie, which is large for a count of errors.
        target = np.floor(target + rounding) + 0.5
    z = (target - mean) / math.sqrt(variance)
    if z > _NEAR_THE_MEAN:
        return _normal_tail(z)

    tilt = (target - mean) / variance
    low, high = -math.inf, 0.0
    for _ in range(_NEWTON_STEPS):
        log_total, slope, curvature = _tilted_moments(excess, probabilities, tilt)
        if abs(target - slope) <= _TOLERANCE * math.sqrt(curvature):
            break
        low, high = (tilt, high) if slope < target else (low, tilt)
        step = tilt + (target - slope) / curvature if curvature > 0 else math.nan
        tilt = step if max(low, 4 * tilt) < step < high else (max(low, 4 * tilt) + high) / 2
    else:
        converged[0] = False
    if curvature <= 0:
        return 1.0
    rate = tilt * target - log_total + (target - slope) ** 2 / (2 * curvature)
    root = -math.sqrt(2 * max(rate, 1e-12))
    score = (2 * math.sinh(max(tilt, -100.0) / 2) if counts else tilt) * math.sqrt(curvature)
    smooth = _normal_tail(root + math.log(score / root) / root)
    chernoff_bound = math.exp(-rate)
    return max(min(smooth, chernoff_bound), least)


@kernel
def _lowest_atom(excess: Array, probabilities: Array, rounding: float) -> float:
    """The chance of the least possible sum, which no lower tail can be below."""
    chance = 1.0
    for i in range(excess.shape[1]):
        share = 0.0
        for k in range(len(excess)):
            share += probabilities[k, i] * (excess[k, i] <= rounding)
        chance *= min(share, 1.0)
        if chance < SMALLEST_P:
            break
    return chance


@kernel
def _are_whole(excess: Array) -> bool:
    for value in excess.flat:  # noqa: SIM110 (numba cannot compile a generator)
        if value != np.floor(value):
            return False
    return True


@kernel
def _subtract_least(terms: Array, probabilities: Array) -> tuple[float, float, float, float]:
    """Leave each term's excess over its column's least possible one, and return the moments of their sum."""
    n_values, n = terms.shape
    least, means = np.zeros(n), np.zeros(n)
    for i in range(n):
        least[i] = np.inf
    for k in range(n_values):
        for i in range(n):
            least[i] = terms[k, i] if (probabilities[k, i] > 0) & (terms[k, i] < least[i]) else least[i]
    squares = 0.0
    for k in range(n_values):
        for i in range(n):
            excess = terms[k, i] - least[i]
            terms[k, i] = excess = excess if probabilities[k, i] > 0 else 0.0
            means[i] += probabilities[k, i] * excess
            squares += probabilities[k, i] * excess**2
    lowest = mean = reach = 0.0
    for i in range(n):
        lowest += least[i]
        mean += means[i]
        squares -= means[i] ** 2
        reach += abs(least[i]) + means[i]
    return lowest, mean, squares, reach / math.sqrt(max(n, 1))


@kernel
def _tilted_moments(excess: Array, probabilities: Array, tilt: float) -> tuple[float, float, float]:
    """The cumulant generating function and its first two derivatives."""
    n_values, n = excess.shape
    total, first, second = np.zeros(n), np.zeros(n), np.zeros(n)
    for k in range(n_values):
        for i in range(n):
            weight = probabilities[k, i] * exp(tilt * excess[k, i])
            total[i] += weight
            first[i] += weight * excess[k, i]
            second[i] += weight * excess[k, i] ** 2
    log_total = slope = curvature = 0.0
    for i in range(n):
        mean = first[i] / total[i]
        slope += mean
        curvature += second[i] / total[i] - mean**2
    for start in range(0, n, _LOG_STRIDE):
        product = 1.0
        for value in total[start : start + _LOG_STRIDE]:
            product *= value
        log_total += math.log(max(product, SMALLEST_P))
    return log_total, slope, curvature


def drawn_sums(tables: Array, probabilities: Array, draws: int, rng: np.random.Generator) -> Array:
    """(tables, draws): the sums of a stack of tables under the same redraws of every sample."""
    n = probabilities.shape[1]
    # A uniform is 32 random bits, which are several times cheaper than a float.
    below = (np.cumsum(probabilities[:-1], axis=0) * 2.0**32).clip(max=2**32 - 1).astype(np.uint32)
    steps, batch = np.diff(tables, axis=1), 2 * max(1, 2**16 // n)
    sums = []
    for done in range(0, draws, batch):
        size = min(batch, draws - done) * n
        uniforms = rng.bit_generator.random_raw(-(-size // 2)).view(np.uint32)[:size]
        sums.append(_sum_steps(steps, below, uniforms.reshape(-1, n)))
    return np.hstack(sums) + tables[:, 0].sum(axis=1)[:, None]


@kernel
def _sum_steps(steps: Array, below: Array, uniforms: Array) -> Array:
    sums = np.zeros((len(steps), len(uniforms)))
    for draw in range(len(uniforms)):
        for table in range(len(steps)):
            for k in range(len(below)):
                total = 0.0
                for i in range(below.shape[1]):
                    total += steps[table, k, i] if below[k, i] <= uniforms[draw, i] else 0.0
                sums[table, draw] += total
    return sums
