"""Telling a variant's real signal from calling errors that differ between cases and controls."""

import numpy as np
from scipy import special

from contra_cli.arrays import Array
from contra_cli.genetics.packed import MISSING
from contra_cli.models.genotype.region import Prediction

LEAST_CHECKED_Z = 3.0
_SIGNAL_Z = 4.0
_LEAST_TELLING_R2 = 0.25
_STRAY_ERRORS = 1.5  # One error says little about the other signals.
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


def log_odds_of_error(prediction: Prediction, scores: Array, own_score: float, z: float) -> float:
    """The log likelihood ratio of a calling error against a real signal, from the scan's scores.

    An error leaves the z-score of the neighbours' prediction at noise, while a real signal carries
    over in proportion to the correlation. Two miscalled variants can vouch for each other, so a
    confirmation counts only as far as it survives the loss of its main witness.
    """

    def evidence(fit: Prediction) -> float:
        carried = fit.weights @ scores[fit.neighbours] / own_score * np.sqrt(fit.gram[-1, -1] / fit.variance)
        ratio = z**2 * np.sqrt(fit.r2) * (np.sqrt(fit.r2) / 2 - carried)
        return float(ratio) if fit.r2 >= _LEAST_TELLING_R2 else 0.0

    if not len(prediction.neighbours):
        return 0.0
    if (odds := evidence(prediction)) >= 0:
        return odds
    witness = int((prediction.weights * scores[prediction.neighbours] / own_score).argmax())
    return max(odds, min(evidence(prediction.without(witness)), 0))


def likely_errors(log_odds: Array, z: Array, suspect: Array, one_per_block: Array) -> Array:
    """Flag the signals that may well be errors, given how common errors are among this trait's signals.

    Where neighbours contradict many signals, one that they cannot confirm is distrusted too.
    """
    signals = one_per_block & (np.abs(z) > _SIGNAL_Z)
    judged = signals & (suspect | (log_odds != 0))
    prior = 0.1
    for _ in range(50):  # Expectation-maximisation of the share of errors.
        chances = special.expit(
            log_odds + special.logit(np.where(suspect, max(prior, _SUSPECT_PRIOR), prior))
        )
        prior = max((chances[judged].sum() - _STRAY_ERRORS) / max(signals.sum(), 1), _LEAST_PRIOR)
    return chances > _TOLERATED_CHANCE
