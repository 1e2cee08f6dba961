"""Setting aside variants whose calling errors differ between cases and controls.

Guards use every sample's trait, so they only ever discard evidence, which keeps each p-value valid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from contra_cli.arrays import Array, first_in_each
from contra_cli.gwas.cohort.design import Design, Projections
from contra_cli.gwas.cohort.hardy_weinberg import departs_from_equilibrium
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.imputation import find_uneven
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.selection.checks import Checks
from contra_cli.gwas.selection.examination import Examination
from contra_cli.status import Status, first_reason

# Tuned, on cohorts that were not recorded: one error says little about the other signals.
_STRAY_ERRORS = 1.5
# Chosen:
_SIGNAL_Z = 4.0
_MOST_DOUBT = 0.02  # With more, the nearest calls say little of heterozygosity.
_FIRST_PRIOR = 0.1  # that a signal is an error
_LEAST_PRIOR = 0.002
_PRIOR_REAL = 0.25  # signals
_SUSPECT_PRIOR = 0.95
_ROUNDS = 50  # of updating the prior; a fixed part of the rule, not a solver's limit
_TOLERATED_CHANCE = 0.05
_CONTRADICTED_LOG_ODDS = 3.0  # It only picks the status's name.


@dataclass(frozen=True, eq=False)
class Verdict:
    status: Array  # of each passed variant
    checks: Checks
    prior: float  # that a signal is an error

    def status_of(self, checks: Checks) -> Array:
        """Of variants that show no sign of error, by further checks."""
        return _by_checks(_error_chances(checks.log_odds, self.prior) > _TOLERATED_CHANCE, checks.log_odds)


def find_unbalanced(passed: Passed, design: Design, projections: Projections) -> Array:
    """Which variants depart from Hardy-Weinberg proportions beyond what ancestry explains."""
    diploid = ~passed.genotypes.male_haploid & (passed.doubt < _MOST_DOUBT)
    explained = (projections.loadings[diploid, : 1 + design.n_ancestry] ** 2).sum(axis=1)
    unbalanced = np.zeros(len(passed), bool)
    unbalanced[diploid] = departs_from_equilibrium(passed.counts[diploid], explained)
    return unbalanced


def judge_variants(
    marginals: Marginals, examinations: Sequence[Examination], unbalanced: Array, loci: Loci
) -> Verdict:
    """A signal that its neighbours confirm overrides a sign of error."""
    checks = Checks.joined(shard.checks for shard in examinations)
    checked = marginals.where(checks.variant)
    suspect = checked.lopsided | (unbalanced[checks.variant] & checked.departs_in_controls)
    tops_its_block = np.zeros(len(checks), bool)
    tops_its_block[first_in_each(loci.block_of[checks.variant], -np.abs(checks.z))] = True
    prior = _share_of_errors(checks.log_odds, suspect, tops_its_block & (np.abs(checks.z) > _SIGNAL_Z))

    flagged = marginals.lopsided | unbalanced
    flagged[checks.variant] = _error_chances(checks.log_odds, prior, suspect) > _TOLERATED_CHANCE
    reasons = {
        Status.excluded: ~loci.in_scope,
        Status.monomorphic: ~marginals.varies,
        Status.collinear: np.isnan(marginals.z),
        Status.imputation_batch: find_uneven(marginals.doubt_z, marginals.z, loci.block_of),
        Status.differential_missingness: flagged & marginals.lopsided,
        Status.hwe_ancestry: flagged & unbalanced,
    }
    status = first_reason(reasons)
    left = status[checks.variant] == Status.pruned
    status[checks.variant[left]] = _by_checks(flagged[checks.variant], checks.log_odds)[left]
    return Verdict(status, checks, prior)


def _by_checks(flagged: Array, log_odds: Array) -> Array:
    contradicted = flagged & (log_odds > _CONTRADICTED_LOG_ODDS)
    return first_reason({Status.ld_contradicted: contradicted, Status.ld_unconfirmed: flagged})


def _error_chances(log_odds: Array, prior: float, suspect: Array | bool = False) -> Array:
    return special.expit(log_odds + special.logit(np.where(suspect, max(prior, _SUSPECT_PRIOR), prior)))


def _share_of_errors(log_odds: Array, suspect: Array, signals: Array) -> float:
    """By expectation-maximisation. Where it is high, a signal that cannot be confirmed is distrusted too."""
    by_ld = signals & (log_odds != 0)
    judged = by_ld | (signals & suspect)
    prior = _FIRST_PRIOR
    for _ in range(_ROUNDS):
        chances = _error_chances(log_odds, prior, suspect)
        of_all = (chances[judged].sum() - _STRAY_ERRORS) / max(signals.sum(), 1)
        # Where LD finds hardly any real signal, one error in many is confirmed by luck.
        errors, real = max(chances[by_ld].sum() - _STRAY_ERRORS, 0), (1 - chances[by_ld]).sum()
        prior = max(of_all, errors / (errors + real + _PRIOR_REAL), _LEAST_PRIOR)
    return float(prior)
