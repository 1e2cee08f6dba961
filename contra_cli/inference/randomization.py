"""The conditional randomization test, which every method shares."""

from collections.abc import Callable

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.methods import Method, Trial
from contra_cli.inference.tails import drawn_sums, lower_tails
from contra_cli.jit import kernel

REWEIGHTED_DRAWS = 1000  # Chosen.


# Maps each split's observed sum to the one that is as extreme among independent samples.
Dependence = Callable[[Trial, Array, Array], Array]


def p_values(
    trial: Trial, method: Method, resamples: int | None = None, dependence: Dependence | None = None
) -> Array:
    """For each split, the chance that redrawing the feature in its test samples does as well as the data.

    The tail is a saddlepoint approximation, unless `resamples` gives a number of draws.
    """
    law, edges = trial.law, trial.splits.edges
    terms = np.ascontiguousarray(method.terms(trial), dtype=np.float64)
    observed, matters = _observe(terms, law.observed, edges)
    p = np.ones(len(observed))
    if not matters.any():
        return p
    if dependence:
        observed = dependence(trial, terms, observed)
    if resamples or method.reweighted:
        for k in np.flatnonzero(matters):
            columns = slice(edges[k], edges[k + 1])
            p[k] = _drawn_p_value(trial, method, terms, columns, observed[k], resamples or REWEIGHTED_DRAWS)
    elif method.two_sided:
        p[:] = sum(lower_tails(side, law.probabilities, -np.abs(observed), edges) for side in (terms, -terms))
    else:
        p = lower_tails(terms, law.probabilities, observed, edges)
    return np.where(matters, np.minimum(p, 1), 1)


@kernel
def _observe(terms: Array, rows: Array, edges: Array) -> tuple[Array, Array]:
    """Each split's sum at the feature's actual values, and whether other values could change it."""
    sums, matters = np.zeros(len(edges) - 1), np.zeros(len(edges) - 1, np.bool_)
    for split in range(len(sums)):
        total, varies = 0.0, False
        for i in range(np.uint64(edges[split]), np.uint64(edges[split + 1])):
            total += terms[np.uint64(rows[i]), i]
            if not varies:
                for k in range(1, len(terms)):
                    varies |= terms[k, i] != terms[0, i]
        sums[split], matters[split] = total, varies
    return sums, matters


def _drawn_p_value(
    trial: Trial, method: Method, terms: Array, columns: slice, observed: float, draws: int
) -> float:
    tables = terms[None, :, columns]
    if method.reweighted:
        bounds = trial.conditional.bootstrap_bounds(trial.splits.test[columns], trial.rng)
        tables = np.concatenate([tables, np.log(bounds.clip(1e-12))])
    sums, *log_bounds = drawn_sums(tables, trial.law.probabilities[:, columns], draws, trial.rng)
    rounding = 1e-12 * np.abs(tables[0]).sum()  # Ties count, however the sums were rounded.
    against = -np.abs(sums) <= rounding - abs(observed) if method.two_sided else sums <= observed + rounding
    weights = np.ones(draws)
    if method.reweighted:  # A draw's weight is the geometric mean of its samples' ratios.
        weights = np.exp(np.where(against, log_bounds[1], log_bounds[0]) / tables.shape[2])
    return float((1 + weights[against].sum()) / (1 + weights.sum()))
