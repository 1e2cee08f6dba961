"""Telling a variant's real signal from calling errors that differ between cases and controls.

Guards use every sample's trait, so they only ever discard evidence, which keeps each p-value valid.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array, Columnar, first_in_each, within
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.hardy_weinberg import departs_from_equilibrium
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.conditionals.neighbourhoods import Neighbourhoods
from contra_cli.gwas.conditionals.region import Prediction
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.status import Status, first_reason

_STRAY_ERRORS = (
    1.5  # Tuned, on cohorts that were not recorded: one error says little about the other signals.
)
# Chosen:
_LEAST_CHECKED_Z = 3.0
_SIGNAL_Z = 4.0
_LEAST_TELLING_R2 = 0.25
_FIRST_PRIOR = 0.1  # that a signal is an error
_LEAST_PRIOR = 0.002
_SUSPECT_PRIOR = 0.95
_ROUNDS = 50  # of updating the prior; a fixed part of the rule, not a solver's limit
_TOLERATED_CHANCE = 0.05
_CONTRADICTED_LOG_ODDS = 3.0  # It only picks the status's name.


@dataclass(frozen=True, eq=False)
class Checks(Columnar):
    variant: Array
    log_odds: Array  # of a calling error


def find_unbalanced(passed: Passed, design: Design, projections: Projections) -> Array:
    """Which variants depart from Hardy-Weinberg proportions beyond what ancestry explains."""
    diploid = ~passed.genotypes.male_haploid
    explained = (projections.loadings[diploid, : 1 + design.n_ancestry] ** 2).sum(axis=1)
    unbalanced = np.zeros(len(passed), bool)
    unbalanced[diploid] = departs_from_equilibrium(passed.counts[diploid], explained)
    return unbalanced


class Checker:
    """Asks the neighbours of each signal that is tested, or shows a sign of error, to confirm it."""

    def __init__(self, marginals: Marginals, unbalanced: Array, tested: Array) -> None:
        doubtful = marginals.lopsided | unbalanced
        doubtful[tested] = True
        self._variants = np.flatnonzero(doubtful & (np.abs(marginals.z) > _LEAST_CHECKED_Z))
        self._scores = marginals.score
        self._z = marginals.z

    def variants(self, span: slice) -> Array:
        return self._variants[within(self._variants, span.start, span.stop)]

    def check(self, span: slice, nearby: Neighbourhoods) -> Checks:
        variants = self.variants(span)
        log_odds = [
            self._log_odds(variant, nearby.predict_from_all(variant)) for variant in variants.tolist()
        ]
        return Checks(variants, np.array(log_odds, float))

    def _log_odds(self, variant: int, prediction: Prediction) -> float:
        """The log likelihood ratio of a calling error against a real signal, from the scan's scores.

        An error leaves the z-score of the neighbours' prediction at noise, while a real signal carries
        over in proportion to the correlation. Two miscalled variants can vouch for each other, so a
        confirmation counts only as far as it survives the loss of its main witness.
        """
        own_score = self._scores[variant]

        def evidence(fit: Prediction) -> float:
            if fit.r2 < _LEAST_TELLING_R2:
                return 0.0
            carried = (
                fit.weights
                @ self._scores[fit.neighbours]
                / own_score
                * np.sqrt(fit.gram[-1, -1] / fit.variance)
            )
            return float(self._z[variant] ** 2 * np.sqrt(fit.r2) * (np.sqrt(fit.r2) / 2 - carried))

        if (odds := evidence(prediction)) >= 0:
            return odds
        witness = int((prediction.weights * self._scores[prediction.neighbours] / own_score).argmax())
        return max(odds, min(evidence(prediction.without(witness)), 0))


def judge_variants(marginals: Marginals, checks: Checks, unbalanced: Array, loci: Loci) -> Array:
    """Each passed variant's status for the trait. A signal that its neighbours confirm overrides a sign."""
    checked = marginals.where(checks.variant)
    tops_its_block = np.zeros(len(checks), bool)
    tops_its_block[first_in_each(loci.block_of[checks.variant], -np.abs(checked.z))] = True
    flagged = marginals.lopsided | unbalanced
    flagged[checks.variant] = _likely_errors(
        checks.log_odds,
        suspect=checked.lopsided | (unbalanced[checks.variant] & checked.departs_in_controls),
        signals=tops_its_block & (np.abs(checked.z) > _SIGNAL_Z),
    )
    contradicted = np.zeros(len(flagged), bool)
    contradicted[checks.variant] = checks.log_odds > _CONTRADICTED_LOG_ODDS
    return first_reason(
        {
            Status.excluded: ~loci.in_scope,
            Status.monomorphic: ~marginals.varies,
            Status.collinear: np.isnan(marginals.z),
            Status.differential_missingness: flagged & marginals.lopsided,
            Status.hwe_ancestry: flagged & unbalanced,
            Status.ld_contradicted: flagged & contradicted,
            Status.ld_unconfirmed: flagged,
        }
    )


def _likely_errors(log_odds: Array, *, suspect: Array, signals: Array) -> Array:
    """Where neighbours contradict many signals, one that they cannot confirm is distrusted too."""
    judged = signals & (suspect | (log_odds != 0))
    prior = _FIRST_PRIOR
    for _ in range(_ROUNDS):  # Expectation-maximisation of the share of errors.
        priors = np.where(suspect, max(prior, _SUSPECT_PRIOR), prior)
        chances = special.expit(log_odds + special.logit(priors))
        prior = max((chances[judged].sum() - _STRAY_ERRORS) / max(signals.sum(), 1), _LEAST_PRIOR)
    return chances > _TOLERATED_CHANCE
