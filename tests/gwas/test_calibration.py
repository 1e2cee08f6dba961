"""Parts whose job is a calibrated number."""

import numpy as np
import pytest
from scipy import special, stats
from studies import codes_of, variant_model

from contra_cli.genotypes import calls
from contra_cli.gwas.cohort.relationship import moments_from_pairs
from contra_cli.gwas.conditionals.probabilities import GenotypeConditional
from contra_cli.gwas.joint.missingness import differential_missingness
from contra_cli.gwas.testing.relatedness import Relatedness, predicted_by_family
from contra_cli.inference.methods import METHODS, Trial
from contra_cli.inference.randomization import p_values
from contra_cli.observations import RelatedPairs


def conditional_of(dosages, index, groups=None):
    n = len(dosages)
    groups = np.zeros(n, np.int8) if groups is None else groups
    return GenotypeConditional.fit(
        codes_of(dosages),
        index.astype(np.float32),
        groups,
        np.ones(n, bool),
        np.nanmean(dosages),
    )


def test_conditional_recovers_genotype_probabilities_by_sex_and_keeps_missing_calls():
    rng = np.random.default_rng(0)
    index, male = rng.normal(size=40_000), rng.integers(2, size=40_000, dtype=np.int8)
    f = special.expit(1.5 * index - 1)
    dosages = np.where(male, 2 * rng.binomial(1, f), rng.binomial(2, f)).astype(float)
    dosages[:100] = np.nan
    conditional, everyone = conditional_of(dosages, index, male), np.arange(40_000)
    law = conditional.law(everyone)
    truth = np.where(male, [f, 0 * f, 0 * f, 1 - f], [f**2, 0 * f, 2 * f * (1 - f), (1 - f) ** 2])
    assert np.abs(law.probabilities - truth)[:, 100:].mean() < 0.005
    drawn = conditional.draw(everyone, rng)
    assert drawn[:100] == pytest.approx(np.nanmean(dosages))
    assert np.mean(drawn[100:] * index[100:]) == pytest.approx(np.nanmean(dosages * index), abs=0.02)
    assert conditional.variance_ratio == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("together", [True, False])
def test_identical_twins_give_uniform_p_values_only_when_allowed_for(together):
    rng, pairs = np.random.default_rng(0), np.arange(1200).reshape(-1, 2)
    y = np.repeat(rng.normal(size=600), 2) + rng.normal(0, 0.3, 1200)
    held = np.repeat(rng.random(600) < 0.4, 2) if together else rng.random(1200) < 0.4
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    y -= np.where(held, y[test].mean(), y[train].mean())
    sides = [(y * mask / np.linalg.norm(y * mask))[None] for mask in (~held, held)]
    relatedness = Relatedness(moments_from_pairs(*sides, RelatedPairs(pairs, np.full(600, 0.5))))
    plain, allowed = [], []
    for _ in range(1500):
        x = np.repeat(rng.binomial(2, 0.3, 600), 2).astype(float)
        effects = 0.05 * np.sign(x[train] @ y[train]) * calls.centred_levels(np.array(x.mean()))
        model = variant_model(False, y, held, np.zeros(1200), x.mean(), effects)
        trial = Trial(0, model, conditional_of(x, np.zeros(1200)), y, model.splits, rng)
        plain += p_values(trial, METHODS["contra"]).tolist()
        allowed += p_values(trial, METHODS["contra"], dependence=relatedness).tolist()
    assert np.mean(np.array(plain) < 0.05) > 0.09
    assert np.mean(np.array(allowed) < 0.05) < 0.065
    assert stats.kstest(allowed, "uniform").pvalue > 0.001


def test_family_prediction_is_the_best_linear_one():
    residuals, covariance = np.array([1.0, -2, 0.5, 3]), 0.3 + 0.7 * np.eye(2)
    predicted = predicted_by_family(residuals, np.array([0, 0, 0, 1]), 0.3)
    assert predicted[0] == pytest.approx(np.full(2, 0.3) @ np.linalg.solve(covariance, residuals[1:3]))
    assert predicted[3] == 0


@pytest.mark.parametrize("cases", [1000, 10_000, 50_000])
def test_differential_missingness_is_the_binomial_test(cases):
    missing, of_cases = (grid.ravel() for grid in np.meshgrid(np.arange(60, 2000, 7), np.arange(60)))
    counts, case_counts = np.zeros((2, len(missing), 4), int)
    counts[:, calls.MISSING], counts[:, calls.ZERO] = missing, 100_000 - missing
    case_counts[:, calls.MISSING], case_counts[:, calls.ZERO] = of_cases, cases - of_cases
    law = stats.binom(missing, cases / 100_000)
    expected = 2 * np.minimum(law.cdf(of_cases), law.sf(of_cases - 1)) < 1e-6
    assert (differential_missingness(case_counts, counts) == expected).all()
