"""The guards against calling errors, which see every sample's trait."""

import numpy as np
from scipy import special, stats

from twin import conditionals, pcs, qc
from twin.regression import fit_ridge


def scan(cohort, trait):
    """Each variant's score and z-score in the ordinary scan. A collinear variant's z-score is NaN."""
    eta = cohort.basis @ fit_ridge(trait, cohort.basis)
    residuals = trait.residuals(eta)[trait.known]
    roots = np.sqrt(trait.variances(eta)[trait.known])
    x = qc.centred(cohort.calls[:, trait.known])
    basis, _ = np.linalg.qr(cohort.basis[trait.known] * roots[:, None])
    information = (pcs.adjusted(x * roots, basis) ** 2).sum(axis=1)
    information[information <= 1e-4 * (x**2 @ roots**2)] = np.nan
    scores = x @ residuals
    if trait.binary:
        return scores, scores / np.sqrt(information)
    noise = (residuals @ residuals - scores**2 / information) / (len(basis) - basis.shape[1] - 1)
    return scores, scores / np.sqrt(information * noise)


def differential_missingness(cohort, trait):
    if not trait.binary:
        return np.zeros(len(cohort.calls), bool)
    missing = np.isnan(cohort.calls)
    in_cases = missing[:, trait.values == 1].sum(axis=1)
    by_chance = stats.binom(missing[:, trait.known].sum(axis=1), np.nanmean(trait.values))
    return 2 * np.minimum(by_chance.cdf(in_cases), by_chance.sf(in_cases - 1)) < 1e-6


def heterozygotes(calls):
    """How many each variant has, and how many Hardy-Weinberg proportions would give it."""
    frequency = np.nanmean(calls, axis=1) / 2
    return (calls == 1).sum(axis=1), (~np.isnan(calls)).sum(axis=1) * 2 * frequency * (1 - frequency)


def out_of_equilibrium(cohort):
    n = (~np.isnan(cohort.calls)).sum(axis=1)
    seen, pooled = heterozygotes(cohort.calls)
    by_ancestry = ((cohort.centred @ cohort.ancestry) ** 2).sum(axis=1) / 2
    inbreeding = 1 - seen / np.clip(seen, pooled - by_ancestry, pooled)
    testable = n * qc.minor_frequency(cohort.calls) ** 2 >= 5
    z = np.abs(inbreeding - np.median(inbreeding[testable])) * np.sqrt(n)
    return testable & (z > 6 * max(1, 1.4826 * np.median(z[testable])))


def controls_depart_too(cohort, trait):
    if not trait.binary:
        return np.ones(len(cohort.calls), bool)

    def inbreeding(samples):
        seen, expected = heterozygotes(cohort.calls[:, samples])
        return 1 - seen / expected.clip(1e-9)

    overall = inbreeding(trait.known)
    return inbreeding(trait.values == 0) * overall > 0.7 * overall**2


def log_odds_of_error(cohort, variant, scores, z):
    """A real signal carries over to the neighbours' prediction of the variant, and an error does not."""

    def evidence(neighbours):
        """The log odds, and the main witness."""
        own, predicted, weights = conditionals.regress(cohort, variant, neighbours)
        r = np.corrcoef(own, predicted)[0, 1]
        testimony = weights * scores[neighbours] / scores[variant]
        carried = testimony.sum() * np.linalg.norm(own) / np.linalg.norm(predicted)
        odds = z[variant] ** 2 * r * (r / 2 - carried) if r**2 >= 0.25 else 0.0
        return odds, testimony.argmax()

    candidates = conditionals.within_reach(cohort, [variant])
    neighbours = conditionals.choose_neighbours(cohort, variant, candidates, most=24)
    odds, witness = evidence(neighbours)
    if odds >= 0:
        return odds
    without_witness, _ = evidence(np.delete(neighbours, witness))
    return max(odds, min(without_witness, 0))


def chances_of_error(log_odds, suspect, signals):
    """The prior is the share of errors among the trait's signals, found by iteration."""
    judged = signals & (suspect | (log_odds != 0))
    share = 0.1
    for _ in range(50):
        chances = special.expit(log_odds + special.logit(np.where(suspect, max(share, 0.95), share)))
        share = max((chances[judged].sum() - 1.5) / max(signals.sum(), 1), 0.002)
    return chances


def guard(cohort, trait, tested):
    """Why each variant is set aside, or "" if it is sound; and the scan's z-scores."""
    scores, z = scan(cohort, trait)
    lopsided = differential_missingness(cohort, trait)
    unbalanced = out_of_equilibrium(cohort)
    checked = (tested | lopsided | unbalanced) & (np.abs(z) > 3)
    log_odds = np.zeros(len(z))
    signals = np.zeros(len(z), bool)
    for variant in np.flatnonzero(checked):
        log_odds[variant] = log_odds_of_error(cohort, variant, scores, z)
        strongest = np.abs(z[checked & (cohort.blocks == cohort.blocks[variant])]).max()
        signals[variant] = abs(z[variant]) == strongest > 4
    suspect = lopsided | (unbalanced & controls_depart_too(cohort, trait))
    flagged = np.where(checked, chances_of_error(log_odds, suspect, signals) > 0.05, lopsided | unbalanced)
    reasons = {
        "monomorphic": qc.is_constant(cohort.calls[:, trait.known]),
        "collinear": np.isnan(z),
        "differential_missingness": flagged & lopsided,
        "hwe_ancestry": flagged & unbalanced,
        "ld_contradicted": flagged & (log_odds > 3),
        "ld_unconfirmed": flagged,
    }
    return np.select(list(reasons.values()), list(reasons), "").astype(object), z
