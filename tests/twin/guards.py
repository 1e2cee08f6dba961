"""The guards against calling errors, which see every sample's trait."""

import numpy as np
from scipy import special, stats

from twin import conditionals, qc, training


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


def log_odds_of_lucky_error(z, predicted_z, r):
    """The error's part of z has a prior variance of 4, and the neighbours share only the rest."""
    z, predicted_z = abs(z), min(predicted_z * np.sign(z), r * abs(z))
    noise = max(1 - r**2, 0.02)
    if_error = stats.norm(r * z / 5, np.sqrt(noise + r**2 * 4 / 5))
    return if_error.logpdf(predicted_z) - stats.norm(r * z, np.sqrt(noise)).logpdf(predicted_z)


def log_odds_of_error(cohort, variant, scores, z):
    """A real signal carries over to the neighbours' prediction of the variant, and an error does not."""

    def evidence(neighbours):
        """The log odds, those of a lucky error, and the main witness."""
        own, predicted, weights = conditionals.regress(cohort, variant, neighbours)
        r = np.corrcoef(own, predicted)[0, 1]
        testimony = weights * scores[neighbours] / scores[variant]
        carried = testimony.sum() * np.linalg.norm(own) / np.linalg.norm(predicted)
        odds = z[variant] ** 2 * r * (r / 2 - carried) if r**2 >= 0.25 else 0.0
        return odds, log_odds_of_lucky_error(z[variant], carried * z[variant], r), testimony.argmax()

    candidates = conditionals.within_reach(cohort, [variant])
    neighbours = conditionals.choose_neighbours(cohort, variant, candidates, most=24)
    odds, lucky, witness = evidence(neighbours)
    if odds >= 0:
        return odds
    without_witness, *_ = evidence(np.delete(neighbours, witness))
    return max(odds, min(max(without_witness, lucky), 0))


def check_contrast(cohort, variant, levels, scan):
    """The z-score of a contrast with dominance, and the log odds that it is an error."""
    candidates = conditionals.within_reach(cohort, [variant])
    chances = conditionals.conditional_on(cohort, variant, candidates, most=24)
    columns = np.array([training.at_calls(levels, cohort.calls[variant]), levels @ chances[:3]])[
        :, scan.known
    ]
    gram = columns @ scan.model.projection @ columns.T
    own, predicted = columns @ scan.residuals / np.sqrt(gram.diagonal() * scan.dispersion)
    r = gram[0, 1] / np.sqrt(gram.diagonal().prod())
    odds = own**2 * r * (r / 2 - predicted / own) if r >= 0.5 else 0.0
    return own, max(odds, min(log_odds_of_lucky_error(own, predicted, r), 0))


def chances_of_error(log_odds, suspect, signals):
    """The prior is the share of errors among the trait's signals, found by iteration."""
    judged = signals & (suspect | (log_odds != 0))
    share = 0.1
    for _ in range(50):
        chances = special.expit(log_odds + special.logit(np.where(suspect, max(share, 0.95), share)))
        by_ld = chances[signals & (log_odds != 0)]
        errors = max(by_ld.sum() - 1.5, 0)
        among_those = errors / (errors + (1 - by_ld).sum() + 0.25)
        share = max((chances[judged].sum() - 1.5) / max(signals.sum(), 1), among_those, 0.002)
    return chances


def guard(cohort, trait, scan, models):
    """Why each variant is set aside, or "" if it is sound."""
    tested = np.isin(np.arange(len(scan.z)), [variant for model in models for variant in model.shares])
    z = scan.z.copy()
    lopsided = differential_missingness(cohort, trait)
    unbalanced = out_of_equilibrium(cohort)
    checked = ~np.isnan(z) & (tested | (lopsided | unbalanced) & (np.abs(z) > 3))
    log_odds = np.zeros(len(z))
    signals = np.zeros(len(z), bool)
    for variant in np.flatnonzero(checked):
        log_odds[variant] = log_odds_of_error(cohort, variant, scan.scores, scan.z)
        terms = [term for model in models for term in model.terms if term.variant == variant]
        if any(term.dominance for term in terms) and not lopsided[variant]:
            levels = sum(term.effects for term in terms)
            if abs((contrast := check_contrast(cohort, variant, levels, scan))[0]) > abs(z[variant]):
                z[variant], log_odds[variant] = contrast
    for variant in np.flatnonzero(checked):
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
    return np.select(list(reasons.values()), list(reasons), "").astype(object)
