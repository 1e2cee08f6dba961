"""The conditional randomization test, which every method shares."""

from collections.abc import Callable

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.methods import Method, Trial
from contra_cli.inference.tails import drawn_sums, lower_tail

REWEIGHTED_DRAWS = 1000


# Maps an observed sum to the one that is as extreme among independent samples.
Dependence = Callable[[Trial, Array, float], float]


def p_value(
    trial: Trial, method: Method, resamples: int | None = None, dependence: Dependence | None = None
) -> float:
    """The chance that redrawing the feature in the test samples does as well as its actual values.

    The tail is a saddlepoint approximation, unless `resamples` gives a number of draws.
    """
    law = trial.law
    terms = np.ascontiguousarray(method.terms(trial), dtype=np.float64)
    if (terms == terms[0]).all():
        return 1.0
    observed = float(law.pick(terms, law.observed).sum())
    if dependence:
        observed = dependence(trial, terms, observed)
    if resamples or method.reweighted:
        return _drawn_p_value(trial, method, terms, observed, resamples or REWEIGHTED_DRAWS)
    if method.two_sided:
        return min(1.0, sum(lower_tail(t, law.probabilities, -abs(observed)) for t in (terms, -terms)))
    return lower_tail(terms, law.probabilities, observed)


def _drawn_p_value(trial: Trial, method: Method, terms: Array, observed: float, draws: int) -> float:
    tables = terms[None]
    if method.reweighted:
        bounds = trial.conditional.bootstrap_bounds(trial.test, trial.rng)
        tables = np.concatenate([tables, np.log(bounds.clip(1e-12))])
    sums, *log_bounds = drawn_sums(tables, trial.law.probabilities, draws, trial.rng)
    rounding = 1e-12 * np.abs(terms).sum()  # Ties count, however the sums were rounded.
    against = -np.abs(sums) <= rounding - abs(observed) if method.two_sided else sums <= observed + rounding
    weights = np.ones(draws)
    if method.reweighted:  # A draw's weight is the geometric mean of its samples' ratios.
        weights = np.exp(np.where(against, log_bounds[1], log_bounds[0]) / terms.shape[1])
    return float((1 + weights[against].sum()) / (1 + weights.sum()))
