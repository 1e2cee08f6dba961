"""Telling a variant's real signal from calling errors that differ between cases and controls."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genetics.packed import MISSING

LEAST_CHECKED_Z = 3.0
_SIGNAL_Z = 4.0
_MISSINGNESS_P = 1e-6
_LEAST_PRIOR = 0.002
_SUSPECT_PRIOR = 0.95
_TOLERATED_CHANCE = 0.05


def differential_missingness(case_counts: Array, counts: Array) -> Array:
    """Flag variants whose missing calls fall on the cases, or spare them, beyond chance."""
    missing, of_cases = counts[:, MISSING], case_counts[:, MISSING]
    share = case_counts.sum(axis=1) / counts.sum(axis=1)
    # The binomial tail is exact enough and costly, so a loose normal bound goes first.
    rows = np.flatnonzero((of_cases - missing * share) ** 2 > 16 * missing * share * (1 - share))
    arguments = missing[rows], share[rows]
    tail = np.minimum(special.bdtr(of_cases[rows], *arguments), special.bdtrc(of_cases[rows] - 1, *arguments))
    flagged = np.zeros(len(counts), bool)
    flagged[rows] = 2 * tail < _MISSINGNESS_P
    return flagged


def log_odds_of_error(z: Array, neighbour_z: Array, r2: Array) -> Array:
    """The log likelihood ratio of a calling error against a real signal.

    `neighbour_z` is the z-score of the variant as its neighbours predict it. An error leaves that
    at noise, and a real signal carries over in proportion to the correlation.
    """
    expected = np.sqrt(r2) * np.abs(z)
    return expected * (expected / 2 - np.sign(z) * neighbour_z)


def likely_errors(log_odds: Array, z: Array, suspect: Array, one_per_block: Array) -> Array:
    """Flag the signals that may well be errors, given how common errors are among this trait's signals.

    Where neighbours contradict many signals, one that they cannot confirm is distrusted too.
    """
    signals = log_odds[one_per_block & (np.abs(z) > _SIGNAL_Z)]
    prior = 0.1
    for _ in range(50):  # Expectation-maximisation, with a few imagined real signals.
        chances = special.expit(signals + special.logit(prior))
        prior = max(chances.sum() / (len(signals) + 2), _LEAST_PRIOR)
    priors = np.where(suspect, max(prior, _SUSPECT_PRIOR), prior)
    return special.expit(log_odds + special.logit(priors)) > _TOLERATED_CHANCE
